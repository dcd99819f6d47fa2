//! One configuration file, checked and put to work.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{Glob, GlobSet};
use testvet_python::{NamePattern, Project};

use crate::check::Check;
use crate::check::baseline::Baseline;
use crate::config::file::{Code, Config};
use crate::config::selection::{self, Selection};
use crate::problem::{Document, Problem, suggestion};
use crate::rule::set::RuleSet;
use crate::rule::{Additions, RuleInfo, RuleSource, Text};
use crate::triggers::Helpers;
use crate::workspace::Workspace;

pub(crate) struct Settings {
    /// The folder that globs are anchored at.
    root: PathBuf,
    /// Every rule that is loaded, selected or not.
    pub(crate) sources: Vec<Arc<RuleSource>>,
    additions: Additions,
    pub(crate) rules: Arc<RuleSet>,
    include: GlobSet,
    exclude: GlobSet,
    /// With the indices of the selected rules that each turns off.
    per_file_ignores: Vec<(GlobSet, Vec<usize>)>,
    pub(crate) baseline: Option<Baseline>,
    pub(crate) project: Project,
    helpers: Helpers,
}

fn plain(texts: &[Text]) -> Vec<String> {
    texts.iter().map(|text| text.get_ref().clone()).collect()
}

impl Settings {
    pub(crate) fn new(
        workspace: &Workspace,
        config: &Config,
        document: &Document,
    ) -> Result<Self, Problem> {
        let options = &workspace.options;
        let root = document.path.parent().unwrap_or(&options.working_directory).to_owned();
        let existing = |path: &Text| {
            let absolute = path_clean::clean(root.join(path.get_ref()));
            absolute.exists().then_some(absolute).ok_or_else(|| {
                document.problem(path.span(), format!("`{}` doesn't exist", path.get_ref()))
            })
        };
        let mut sources = workspace.built_in_rules()?;
        for path in &config.rule_paths {
            let found = read_rules(&existing(path)?)?;
            if found.is_empty() {
                return Err(document.problem(
                    path.span(),
                    format!("`{}` holds no `.toml` rule file", path.get_ref()),
                ));
            }
            found.into_iter().try_for_each(|source| add_rule(&mut sources, source))?;
        }
        let all_lists = [&config.extend_select, &config.ignore]
            .into_iter()
            .chain(&config.select)
            .chain(config.per_file_ignores.values());
        for selector in all_lists.flatten() {
            if let Some((message, help)) =
                selection::complaint(selector.get_ref(), sources.iter().map(|source| &**source))
            {
                return Err(document.problem(selector.span(), message).with_help(help));
            }
        }
        let additions = additions(config, document, &sources)?;
        let selection = Selection {
            select: config.select.as_deref().map(plain),
            extend_select: plain(&config.extend_select),
            ignore: plain(&config.ignore),
        };
        let is_on = |source: &&Arc<RuleSource>| {
            options.selection.applied_to(
                source,
                selection.applied_to(source, source.file.default && !source.file.opt_in),
            )
        };
        let (mut selected, others): (Vec<_>, Vec<_>) = sources.iter().partition(is_on);
        // A project's rule is checked at load even while it is off.
        others
            .iter()
            .filter(|source| !source.is_built_in)
            .try_for_each(|source| source.compile(&additions).map(drop))?;
        if let Some(query) = &workspace.query {
            selected = vec![query];
        }
        let rules = workspace.compile(&selected, &additions)?;

        let mut per_file_ignores = Vec::new();
        for (glob, selectors) in &config.per_file_ignores {
            let is_named = |&rule: &usize| {
                selectors
                    .iter()
                    .any(|selector| selection::names(selector.get_ref(), selected[rule]))
            };
            per_file_ignores.push((
                globs(std::slice::from_ref(glob), document)?,
                (0..selected.len()).filter(is_named).collect(),
            ));
        }
        let configured_baseline =
            config.baseline.as_ref().map(|path| path_clean::clean(root.join(path)));
        let baseline = options
            .baseline
            .clone()
            .or(configured_baseline)
            .filter(|_| !options.ignores_baseline && workspace.query.is_none());
        let helper_paths = config.helper_paths.iter().map(existing).collect::<Result<_, _>>()?;
        Ok(Self {
            include: globs(&config.include, document)?,
            exclude: globs(&config.exclude, document)?,
            per_file_ignores,
            baseline: baseline.map(|path| Baseline::read(&path)).transpose()?,
            project: Project::new(
                options.working_directory.clone(),
                helper_paths,
                config.max_file_size,
                options.overlay.clone(),
            ),
            helpers: Helpers::default(),
            root,
            sources,
            additions,
            rules,
        })
    }

    /// Whether a glob matches the path or a folder that it is in.
    fn covers(&self, globs: &GlobSet, path: &Path) -> bool {
        !globs.is_empty()
            && path.strip_prefix(&self.root).is_ok_and(|relative| {
                relative
                    .ancestors()
                    .any(|part| !part.as_os_str().is_empty() && globs.is_match(part))
            })
    }

    pub(crate) fn info(&self, source: &RuleSource) -> RuleInfo {
        source.info(&self.additions, self.rules.position(source.id()).is_some())
    }

    pub(crate) fn excludes(&self, path: &Path) -> bool {
        self.covers(&self.exclude, path)
    }

    /// Whether a Python file is one that a folder gives.
    pub(crate) fn includes(&self, path: &Path) -> bool {
        (self.project.is_in_test_tree(path) || self.covers(&self.include, path))
            && !self.excludes(path)
    }

    pub(crate) fn check_for(&self, path: &Path, is_exhaustive: bool) -> Check<'_> {
        let ignored = self
            .per_file_ignores
            .iter()
            .filter(|(globs, _)| self.covers(globs, path))
            .flat_map(|(_, rules)| rules);
        let ignored: Vec<_> = ignored.collect();
        Check {
            rules: &self.rules,
            enabled: (0..self.rules.rules.len()).filter(|rule| !ignored.contains(&rule)).collect(),
            known_ids: self.sources.iter().map(|source| source.id()).collect(),
            project: &self.project,
            helpers: &self.helpers,
            is_exhaustive,
        }
    }
}

/// The rule in a file, or those at any depth in a folder.
pub(crate) fn read_rules(path: &Path) -> Result<Vec<Arc<RuleSource>>, Problem> {
    let mut sources = Vec::new();
    for entry in ignore::WalkBuilder::new(path)
        .standard_filters(false)
        .hidden(true)
        .follow_links(true)
        .sort_by_file_name(Ord::cmp)
        .build()
    {
        let entry = entry
            .map_err(|error| Problem::in_file(path, format!("cannot read the rules: {error}")))?;
        let is_rule = entry.depth() == 0
            || entry
                .path()
                .extension()
                .is_some_and(|extension| extension.eq_ignore_ascii_case("toml"));
        if is_rule && entry.path().is_file() {
            sources.push(Arc::new(RuleSource::parse(Document::read(entry.path())?, false)?));
        }
    }
    Ok(sources)
}

fn add_rule(sources: &mut Vec<Arc<RuleSource>>, new: Arc<RuleSource>) -> Result<(), Problem> {
    if sources.iter().any(|known| known.document.path == new.document.path) {
        return Ok(());
    }
    let clashes = |known: &&Arc<RuleSource>| {
        known.id() == new.id() || known.pack() == Some(new.id()) || new.pack() == Some(known.id())
    };
    if let Some(known) = sources.iter().find(clashes) {
        let other = if known.is_built_in {
            "a built-in rule".to_owned()
        } else {
            format!("`{}`", known.document.path.display())
        };
        return Err(new.document.problem(
            new.file.id.span(),
            format!(
                "duplicate id: `{}` or its pack has the same name as {other} or its pack",
                new.id()
            ),
        ));
    }
    sources.push(new);
    Ok(())
}

fn additions(
    config: &Config,
    document: &Document,
    sources: &[Arc<RuleSource>],
) -> Result<Additions, Problem> {
    let require =
        |name: &Text, what: &str, known: Vec<&String>| match known.contains(&name.get_ref()) {
            true => Ok(name.get_ref().clone()),
            false => Err(document
                .problem(name.span(), format!("no rule has a {what} `{}`", name.get_ref()))
                .with_help(suggestion(name.get_ref(), known))),
        };
    let mut additions = Additions::default();
    for (name, entries) in &config.names {
        let name = require(
            name,
            "name list",
            sources.iter().flat_map(|source| source.file.names.keys()).collect(),
        )?;
        // Only the rule knows whether a list holds Python names or other words, so let it try each entry that isn't one.
        for entry in entries.iter().filter(|entry| NamePattern::new(entry.get_ref()).is_none()) {
            let trial = Additions {
                names: [(name.clone(), vec![entry.get_ref().clone()])].into(),
                ..Additions::default()
            };
            let mut users = sources.iter().filter(|source| {
                source.file.names.contains_key(&name)
                    && source.compile(&Additions::default()).is_ok()
            });
            if let Some(problem) = users.find_map(|source| source.compile(&trial).err()) {
                return Err(document
                    .problem(entry.span(), problem.message)
                    .with_help(problem.help));
            }
        }
        additions.names.insert(name, plain(entries));
    }
    for (name, value) in &config.values {
        let name = require(
            name,
            "value",
            sources.iter().flat_map(|source| source.file.values.keys()).collect(),
        )?;
        additions.values.insert(
            name,
            match value {
                Code::Text(code) => code.clone(),
                Code::Integer(number) => number.to_string(),
            },
        );
    }
    Ok(additions)
}

fn globs(patterns: &[Text], document: &Document) -> Result<GlobSet, Problem> {
    let compile = |pattern: &Text| {
        let anchored = pattern.get_ref().trim_start_matches("./").trim_matches('/');
        Glob::new(anchored).map_err(|error| {
            document.problem(pattern.span(), format!("invalid glob: {}", error.kind()))
        })
    };
    let globs = patterns.iter().map(compile).collect::<Result<Vec<_>, _>>()?;
    GlobSet::new(globs).map_err(|error| Problem::in_file(&document.path, error))
}
