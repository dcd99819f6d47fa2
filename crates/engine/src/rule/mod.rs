//! Rules: as written in a file, and as compiled and checked.
//!
//! A [`RuleSource`] is one parsed file, and a [`Catalog`] all those that a project has loaded.
//! Compiling a source checks it, and gives the [`Rule`] that checks run. Nothing here reads Python.

mod catalog;
mod file;
mod info;
mod recipe;
pub(crate) mod template;

use std::collections::BTreeMap;
use std::path::PathBuf;

use toml::Spanned;

pub(crate) use self::catalog::Catalog;
pub(crate) use self::file::{Example, Report};
use self::file::{Keep, RuleFile};
pub use self::file::{Severity, rule_schema};
pub use self::info::RuleInfo;
pub(crate) use self::recipe::{Action, FixRecipe};
use self::template::Template;
use crate::document::{Document, Text};
use crate::problem::{Problem, suggestion};
use crate::query::{Capture, Library, Lists, Needs, Queries, QueryFile};

/// The two rules that the engine raises itself. Their files hold only their words.
pub(crate) const UNPARSED_CODE: &str = "unparsed-code";
pub(crate) const UNUSED_SUPPRESSION: &str = "unused-suppression";

/// What a project's configuration adds to its rules.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Additions {
    pub(crate) names: Lists,
    pub(crate) values: BTreeMap<String, String>,
}

#[derive(Clone)]
pub(crate) struct RuleSource {
    pub(crate) document: Document,
    pub(crate) file: RuleFile,
    /// testvet's own tests check a built-in rule's patterns, which saves every run the time.
    pub(crate) is_built_in: bool,
    /// What it hides of the built-in rules, in words.
    replaces: Option<String>,
    /// Its findings show the value of their site.
    reveals: bool,
}

pub(crate) struct Rule {
    pub(crate) id: String,
    pub(crate) pack: Option<String>,
    pub(crate) is_built_in: bool,
    pub(crate) severity: Severity,
    pub(crate) report: Report,
    pub(crate) follows_calls: bool,
    pub(crate) includes_import: bool,
    pub(crate) markers: Vec<String>,
    pub(crate) one_per: Option<Group>,
    /// The last finding of such a group stands for it, and not the first.
    pub(crate) keeps_last: bool,
    pub(crate) yields_to: Vec<String>,
    pub(crate) reveals: bool,
    pub(crate) message: Template,
    pub(crate) help: Template,
    pub(crate) queries: Queries,
    pub(crate) related: Vec<(Capture, String)>,
    pub(crate) fixes: Vec<FixRecipe>,
}

/// What the findings that are merged into one have in common.
#[derive(Clone, Copy)]
pub(crate) enum Group {
    File,
    Capture(Capture),
    Spelling(Capture),
}

fn is_usable_name(text: &str) -> bool {
    text != "all"
        && text.starts_with(|first: char| first.is_ascii_lowercase())
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

impl RuleSource {
    pub(crate) fn parse(document: Document, is_built_in: bool) -> Result<Self, Problem> {
        let file: RuleFile =
            if is_built_in { document.without_examples().parse()? } else { document.parse()? };
        let names = [&file.id].into_iter().chain(&file.pack).map(|it| (it.get_ref(), it.span()));
        let markers = file
            .marker
            .iter()
            .flat_map(|it| it.get_ref().all().iter().map(|word| (word, it.span())));
        if let Some((text, span)) = names.chain(markers).find(|(text, _)| !is_usable_name(text)) {
            let rule = "an id, pack or marker is lower-case letters, digits and hyphens";
            let message = format!("`{text}` can't be used: {rule}, and not `all`");
            return Err(document.problem(span, message));
        }
        Ok(Self { document, file, is_built_in, replaces: None, reveals: false })
    }

    /// A rule that reports each match of a query, and perhaps its value.
    pub(crate) fn of_query(query: &str, reveals: bool) -> Result<Self, Problem> {
        let template =
            Document::new(PathBuf::new(), "id = 'query'\nsummary = 'A match.'\nmessage = '{site}'");
        let document = Document::new("query".into(), query);
        let mut file: RuleFile = template.parse()?;
        file.query = Some(Spanned::new(0..document.text.len(), document.text.clone()));
        Ok(Self { document, file, is_built_in: false, replaces: None, reveals })
    }

    pub(crate) fn id(&self) -> &str {
        self.file.id.get_ref()
    }

    pub(crate) fn pack(&self) -> Option<&str> {
        self.file.pack.as_ref().map(|pack| pack.get_ref().as_str())
    }

    /// Whether it is on when nothing selects or ignores it.
    pub(crate) fn is_default(&self) -> bool {
        self.file.default && !self.file.opt_in
    }

    pub(crate) fn is_raised_by_engine(&self) -> bool {
        [UNPARSED_CODE, UNUSED_SUPPRESSION].contains(&self.id())
    }

    pub(crate) fn examples(&self) -> Vec<Example> {
        self.document.parse::<RuleFile>().map(|file| file.example).unwrap_or_default()
    }

    /// Its own lists and values, with what the configuration has for them.
    fn with(&self, additions: &Additions) -> Additions {
        let (mut names, mut values) = (self.file.names.clone(), self.file.values.clone());
        for (name, list) in &mut names {
            list.extend(additions.names.get(name).into_iter().flatten().cloned());
        }
        for (name, value) in &mut values {
            if let Some(replacement) = additions.values.get(name) {
                value.clone_from(replacement);
            }
        }
        Additions { names, values }
    }

    pub(crate) fn compile(
        &self,
        additions: &Additions,
        library: &Library,
    ) -> Result<Rule, Problem> {
        let (file, document) = (&self.file, &self.document);
        let Additions { names, values } = self.with(additions);
        let query_file = QueryFile {
            document,
            sub_queries: &file.queries,
            lists: &names,
            library,
            is_built_in: self.is_built_in,
            allows: if file.follow_calls { Needs::Run } else { Needs::Values },
        };
        let queries = match &file.query {
            Some(query) => query_file.compile(query, &[])?,
            None if self.is_raised_by_engine() => Queries::default(),
            None => return Err(document.problem(file.id.span(), "missing key `query`")),
        };
        if !file.follow_calls && file.report != Report::Site {
            let message = "with `follow-calls = false`, `report` can only be `site`";
            return Err(document.problem(file.id.span(), message));
        }
        let one_per = match &file.one_per {
            None => None,
            Some(name) if name.get_ref() == "file" => Some(Group::File),
            Some(name) if file.by_spelling => Some(Group::Spelling(self.capture(name, &queries)?)),
            Some(name) => Some(Group::Capture(self.capture(name, &queries)?)),
        };
        let template = |text| Template::compile(self, text, &queries, &values);
        let related = file
            .related
            .iter()
            .map(|(name, label)| Ok((self.capture(name, &queries)?, label.clone())));
        let fixes = file.fix.iter().map(|fix| self.fix(fix, &queries, &values));
        // Syntax is the same in every context, so there is nothing to follow.
        let needs_context = queries.needs > Needs::File || file.report != Report::Site;
        Ok(Rule {
            is_built_in: self.is_built_in,
            id: self.id().to_owned(),
            pack: self.pack().map(str::to_owned),
            severity: file.severity,
            report: file.report,
            includes_import: file.includes_import,
            follows_calls: file.follow_calls && (needs_context || self.reveals),
            markers: file.marker.as_ref().map(|it| it.get_ref().all().to_vec()).unwrap_or_default(),
            one_per,
            keeps_last: one_per.is_some() && file.keep == Keep::Last,
            yields_to: file.yields_to.clone(),
            reveals: self.reveals,
            message: template(&file.message)?,
            help: file.help.as_ref().map(template).transpose()?.unwrap_or_default(),
            related: related.collect::<Result<_, _>>()?,
            fixes: fixes.collect::<Result<_, _>>()?,
            queries,
        })
    }

    fn capture(&self, name: &Text, queries: &Queries) -> Result<Capture, Problem> {
        let plain = name.get_ref().trim_start_matches('@');
        queries.bound_capture(plain).ok_or_else(|| {
            let message = format!("the query binds no capture `@{plain}`");
            let help = suggestion(plain, queries.bound_names());
            self.document.problem(name.span(), message).with_help(help)
        })
    }
}
