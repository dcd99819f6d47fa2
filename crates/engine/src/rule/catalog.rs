//! The rule and library files that are loaded, selected or not.

use std::path::Path;
use std::sync::Arc;

use super::RuleSource;
use crate::document::{Document, Texts};
use crate::problem::Problem;
use crate::query::LibrarySource;

#[derive(Clone, Default)]
pub(crate) struct Catalog {
    pub(crate) rules: Vec<Arc<RuleSource>>,
    pub(crate) libraries: Vec<Arc<LibrarySource>>,
}

impl Catalog {
    /// From the name and text of each file.
    pub(crate) fn built_in(files: &[(&str, &str)]) -> Result<Self, Problem> {
        let mut catalog = Self::default();
        for (name, text) in files {
            catalog.push(Document::new(name.into(), text), true)?;
        }
        Ok(catalog)
    }

    /// One file, or those at any depth in a folder.
    pub(crate) fn read(path: &Path, texts: Texts) -> Result<Self, Problem> {
        let unreadable = |error| Problem::in_file(path, format!("cannot read the rules: {error}"));
        let mut walk = ignore::WalkBuilder::new(path);
        walk.standard_filters(false).hidden(true).follow_links(true).sort_by_file_name(Ord::cmp);
        let mut catalog = Self::default();
        for entry in walk.build() {
            let entry = entry.map_err(unreadable)?;
            let is_toml =
                entry.path().extension().is_some_and(|it| it.eq_ignore_ascii_case("toml"));
            if (is_toml || entry.depth() == 0) && texts.has(entry.path()) {
                catalog.push(texts.read(entry.path())?, false)?;
            }
        }
        Ok(catalog)
    }

    fn push(&mut self, document: Document, is_built_in: bool) -> Result<(), Problem> {
        if LibrarySource::is_library(&document) {
            self.libraries.push(Arc::new(LibrarySource::parse(document, is_built_in)?));
        } else {
            self.rules.push(Arc::new(RuleSource::parse(document, is_built_in)?));
        }
        Ok(())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.rules.is_empty() && self.libraries.is_empty()
    }

    pub(crate) fn add_libraries(&mut self, libraries: Vec<Arc<LibrarySource>>) {
        for new in libraries {
            if self.libraries.iter().all(|known| known.document.path != new.document.path) {
                self.libraries.push(new);
            }
        }
    }

    /// Refuses a project's row whose `kind` no query spells, since nothing would report it.
    pub(crate) fn refuse_unasked_kinds(&self) -> Result<(), Problem> {
        let shared = self.libraries.iter().flat_map(|it| it.file.queries.values());
        let queries = shared.map(|it| it.query.get_ref());
        let texts: Vec<_> = self.rules.iter().map(|it| &it.document.text).chain(queries).collect();
        let is_asked_for = |predicate: &str, kind: &str| {
            let uses =
                texts.iter().flat_map(|it| it.split("(#")).filter(|it| it.contains(predicate));
            uses.flat_map(|it| it.split(|c: char| c.is_whitespace() || matches!(c, '"' | ')')))
                .any(|it| it == kind)
        };
        for source in self.libraries.iter().filter(|it| !it.is_built_in) {
            let states = source.file.state.iter().map(|it| ("leaves-changed", &it.kind));
            let resources = source.file.resource.iter().map(|it| ("leaves-open", &it.kind));
            let mut kinds =
                states.chain(resources).filter_map(|(by, kind)| Some((by, kind.as_ref()?)));
            if let Some((_, kind)) = kinds.find(|(by, kind)| !is_asked_for(by, kind)) {
                let message = format!("no rule asks for the kind `{kind}` of such a row");
                let help = "leave `kind` out, and the built-in rules report it".to_owned();
                return Err(source.document.problem_with_string(message).with_help(help));
            }
        }
        Ok(())
    }

    /// Adds a project's files.
    pub(crate) fn add(&mut self, other: Self) -> Result<(), Problem> {
        self.add_libraries(other.libraries);
        other.rules.into_iter().try_for_each(|rule| self.add_rule(Arc::unwrap_or_clone(rule)))
    }

    /// A project's name wins over a built-in one, so that a new built-in rule breaks no project.
    fn add_rule(&mut self, mut new: RuleSource) -> Result<(), Problem> {
        let mut own = self.rules.iter().filter(|known| !known.is_built_in);
        if own.any(|known| known.document.path == new.document.path) {
            return Ok(());
        }
        let mut kept = Vec::new();
        for mut known in std::mem::take(&mut self.rules) {
            let takes_id = known.id() == new.id() || new.pack() == Some(known.id());
            let takes_pack = known.pack() == Some(new.id());
            if (takes_id || takes_pack) && (!known.is_built_in || known.is_raised_by_engine()) {
                return Err(clash(&new, &known));
            }
            if takes_id {
                new.replaces = Some(format!("the built-in rule `{}`", known.id()));
                continue;
            }
            if takes_pack {
                new.replaces = Some(format!("the name of the built-in pack `{}`", new.id()));
                Arc::make_mut(&mut known).file.pack = None;
            }
            kept.push(known);
        }
        self.rules = kept;
        self.rules.push(Arc::new(new));
        Ok(())
    }
}

fn clash(new: &RuleSource, known: &RuleSource) -> Problem {
    let other = if known.is_built_in {
        "a rule that testvet raises itself".to_owned()
    } else {
        format!("`{}` or its pack", known.document.path.display())
    };
    let message = format!("duplicate id: `{}` or its pack has the same name as {other}", new.id());
    new.document.problem(new.file.id.span(), message)
}
