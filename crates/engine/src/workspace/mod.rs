//! One run's view of the file system: configuration and helpers are read once, when first needed.

pub(crate) mod add_ignores;
mod cache;
pub(crate) mod change;
pub(crate) mod collect;
mod discover;
pub(crate) mod editor;
pub(crate) mod examples;
pub(crate) mod git;
pub(crate) mod idle;
mod settings;
mod tree;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;
use testvet_python::{Digest, Overlay, Shelf, lock};

use crate::check::Selected;
use crate::check::checked::Checked;
use crate::check::finding::Finding;
use crate::check::judge::explain::{Explained, Explaining};
use crate::config::file::Config;
use crate::config::selection::{self, Selection};
use crate::document::{Document, Texts};
use crate::problem::{Problem, suggestion};
use crate::rule::{Catalog, RuleInfo, RuleSource};
use crate::workspace::settings::Settings;

/// Paths are absolute.
#[derive(Clone, Default)]
pub struct Options {
    pub working_directory: PathBuf,
    /// The name and text of each rule file that needs no configuration to be found.
    pub built_in_rules: Vec<(&'static str, &'static str)>,
    pub config: ConfigSource,
    /// Applied after the configuration's own.
    pub selection: Selection,
    /// In place of the configuration's.
    pub baseline: Option<PathBuf>,
    pub ignores_baseline: bool,
    /// Where results are kept between runs. With none, they are not.
    pub cache_folder: Option<PathBuf>,
    /// Stands for testvet's own code and built-in rules, since another build may give other results.
    pub build: &'static str,
    /// The files are those of an earlier commit, whose results must not push out today's.
    pub is_past: bool,
    /// Take no shortcut.
    pub is_exhaustive: bool,
    pub overlay: Arc<Overlay>,
    /// Files on disk that are taken not to be there.
    pub absent: Arc<std::collections::HashSet<PathBuf>>,
    /// The overlay stands in for configuration and rule files too.
    pub overlays_rules: bool,
    /// Each result names its file's tests.
    pub lists_tests: bool,
    /// A query's matches show their values.
    pub reveals_values: bool,
    /// Globs in place of the configuration's `exclude`.
    pub exclude: Option<Vec<String>>,
    pub extend_exclude: Vec<String>,
}

impl Options {
    pub fn absolute(&self, path: &Path) -> PathBuf {
        path_clean::clean(self.working_directory.join(path))
    }
}

#[derive(Clone, Default)]
pub enum ConfigSource {
    /// The file nearest to each checked file.
    #[default]
    Nearest,
    File(PathBuf),
    None,
}

type Loaded = Result<Arc<Settings>, Problem>;

pub struct Workspace {
    pub(crate) options: Options,
    /// Replaces the selected rules.
    pub(crate) query: Option<Arc<RuleSource>>,
    compiled: Compiled,
    by_folder: Mutex<FxHashMap<PathBuf, Loaded>>,
    /// For files with no configuration of their own.
    fallback: OnceLock<Loaded>,
    shelf: Arc<Shelf>,
}

/// What depends only on the rules' text, so it can't go stale.
#[derive(Default)]
struct Compiled {
    built_in: OnceLock<Result<Catalog, Problem>>,
    rule_sets: Mutex<FxHashMap<Digest, Arc<Selected>>>,
}

impl Workspace {
    pub fn new(options: Options) -> Self {
        Self {
            options,
            query: None,
            compiled: Compiled::default(),
            by_folder: Mutex::default(),
            fallback: OnceLock::new(),
            shelf: Arc::default(),
        }
    }

    /// A workspace whose only rule reports each match of a query.
    pub fn for_query(options: Options, query: &str) -> Result<Self, Problem> {
        let source = RuleSource::of_query(query, options.reveals_values)?;
        let workspace = Self { query: Some(Arc::new(source)), ..Self::new(options) };
        workspace.settings_in(&workspace.options.working_directory)?;
        Ok(workspace)
    }

    /// A fresh look at the files, with other unsaved text. Rules that haven't changed stay
    /// compiled, and helpers that haven't changed stay parsed.
    pub fn renewed(&self, overlay: Overlay) -> Self {
        let (loaded, mut rule_sets) = (self.loaded(), lock(&self.compiled.rule_sets).clone());
        if !loaded.is_empty() {
            rule_sets.retain(|_, rules| loaded.iter().any(|it| Arc::ptr_eq(&it.rules, rules)));
        }
        let compiled =
            Compiled { built_in: self.compiled.built_in.clone(), rule_sets: Mutex::new(rule_sets) };
        let options = Options { overlay: Arc::new(overlay), ..self.options.clone() };
        Self {
            query: self.query.clone(),
            compiled,
            shelf: self.shelf.clone(),
            ..Self::new(options)
        }
    }

    /// The same, with some more unsaved text than this one has.
    pub fn with_texts(&self, texts: Overlay) -> Self {
        self.renewed(Overlay::clone(&self.options.overlay).into_iter().chain(texts).collect())
    }

    pub fn absolute(&self, path: &Path) -> PathBuf {
        self.options.absolute(path)
    }

    pub(crate) fn rule_texts(&self) -> Texts<'_> {
        let Options { overlay, absent, overlays_rules, .. } = &self.options;
        if *overlays_rules { Texts::Overlaid { overlay, absent } } else { Texts::Disk }
    }

    pub(crate) fn built_in(&self) -> Result<Catalog, Problem> {
        self.compiled
            .built_in
            .get_or_init(|| Catalog::built_in(&self.options.built_in_rules))
            .clone()
    }

    /// The same rules as they are already known, if they are, so that they are compiled once.
    pub(crate) fn shared(&self, rules: Selected) -> Arc<Selected> {
        lock(&self.compiled.rule_sets).entry(rules.digest).or_insert(Arc::new(rules)).clone()
    }

    pub(crate) fn settings_in(&self, folder: &Path) -> Loaded {
        if !matches!(self.options.config, ConfigSource::Nearest) {
            return self.fallback_settings();
        }
        if let Some(known) = lock(&self.by_folder).get(folder) {
            return known.clone();
        }
        let loaded = Config::in_folder(folder, self.rule_texts()).and_then(|own| {
            match (own, folder.parent()) {
                (Some((config, document)), _) => self.load(&config, &document),
                (None, Some(parent)) => self.settings_in(parent),
                (None, None) => self.fallback_settings(),
            }
        });
        lock(&self.by_folder).entry(folder.to_owned()).or_insert(loaded).clone()
    }

    pub(crate) fn settings_for(&self, file: &Path) -> Loaded {
        self.settings_in(file.parent().unwrap_or(file))
    }

    fn fallback_settings(&self) -> Loaded {
        let load = || {
            let (config, document) = match &self.options.config {
                ConfigSource::File(path) => {
                    Config::read(path, self.rule_texts())?.ok_or_else(|| {
                        Problem::in_file(path, "the file has no `[tool.testvet]` table")
                    })?
                }
                _ => (Config::default(), Document::new(PathBuf::new(), "")),
            };
            self.load(&config, &document)
        };
        self.fallback.get_or_init(load).clone()
    }

    fn load(&self, config: &Config, document: &Document) -> Loaded {
        Settings::new(self, config, document).map(Arc::new)
    }

    /// Each configuration that has been loaded so far, once, in the order of their addresses.
    fn loaded(&self) -> Vec<Arc<Settings>> {
        let mut all: Vec<_> =
            lock(&self.by_folder).values().chain(self.fallback.get()).flatten().cloned().collect();
        all.sort_by_key(Arc::as_ptr);
        all.dedup_by(|a, b| Arc::ptr_eq(a, b));
        all
    }

    /// A selector from the command line has to name a rule under some loaded configuration.
    pub(crate) fn check_selection(&self) -> Result<(), Problem> {
        let loaded = self.loaded();
        if loaded.is_empty() {
            return Ok(());
        }
        let rules: Vec<_> = loaded.iter().flat_map(|it| &it.catalog.rules).cloned().collect();
        self.options.selection.selectors().try_for_each(|it| selection::check(it, &rules))
    }

    /// The baseline that the working directory's configuration names.
    pub fn configured_baseline(&self) -> Result<Option<PathBuf>, Problem> {
        Ok(self.settings_in(&self.options.working_directory)?.configured_baseline.clone())
    }

    /// The rules that are loaded for a folder.
    pub fn rules(&self, folder: &Path) -> Result<Vec<RuleInfo>, Problem> {
        let settings = self.settings_in(folder)?;
        Ok(settings.catalog.rules.iter().map(|source| settings.info(source)).collect())
    }

    /// The name and summary of each sub-query that the rules of a folder can use.
    pub fn public_queries(&self, folder: &Path) -> Result<Vec<(String, String)>, Problem> {
        Ok(self.settings_in(folder)?.public_queries())
    }

    pub fn rule(&self, folder: &Path, id: &str) -> Result<RuleInfo, Problem> {
        let settings = self.settings_in(folder)?;
        let unknown = || {
            Problem::new(format!("there is no rule `{id}`"))
                .with_help(suggestion(id, settings.catalog.rules.iter().map(|source| source.id())))
        };
        let source = settings
            .catalog
            .rules
            .iter()
            .find(|source| source.id().eq_ignore_ascii_case(id))
            .ok_or_else(unknown)?;
        Ok(settings.info(source))
    }

    /// Checks one file. A panic is a problem with that file, and the others can still be checked.
    pub fn check(&self, path: &Path) -> Result<Checked, Problem> {
        contain_panic(path, || {
            let settings = self.settings_to_check(path)?;
            Ok(settings.finish(settings.check_or_recall(path)?))
        })
    }

    /// Checks a file, and says what became of each match on a line of it, or of one of its helpers.
    pub fn explain(
        &self,
        file: &Path,
        target: &Path,
        line: u32,
    ) -> Result<(Checked, Explained), Problem> {
        contain_panic(file, || {
            let (settings, explaining) =
                (self.settings_to_check(file)?, Explaining::new(target.to_owned(), line));
            let checked = settings.explain(file, &explaining)?;
            let (all, mut explained) = (checked.findings.clone(), explaining.found.take());
            let shown = settings.finish(checked);
            let is_shown = |it: &Finding| {
                shown
                    .findings
                    .iter()
                    .any(|other| (&other.rule, &other.location) == (&it.rule, &it.location))
            };
            explained
                .hidden
                .extend(all.into_iter().filter(|it| !is_shown(it)).map(|it| (it, "the baseline")));
            Ok((shown, explained))
        })
    }

    fn settings_to_check(&self, path: &Path) -> Loaded {
        let settings = self.settings_for(path)?;
        settings.check_pytest_settings(path.parent().unwrap_or(path))?;
        Ok(settings)
    }

    /// Keeps the results so far for later runs, if there is a cache.
    pub fn save_cache(&self) {
        for settings in self.loaded() {
            settings.save_cache();
        }
    }
}

fn contain_panic<T>(path: &Path, work: impl FnOnce() -> Result<T, Problem>) -> Result<T, Problem> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let why = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied())
            .unwrap_or("no reason given");
        Err(Problem::in_file(path, format!("internal error: {why}"))
            .with_help("this is a bug in testvet; please report it with the file".to_owned()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_renewed_view_keeps_the_rules_in_use_and_drops_the_others() {
        let folder = tempfile::tempdir().unwrap();
        let write =
            |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
        write("testvet.toml", "rule-paths = ['rule.toml']");
        let mut workspace = Workspace::new(Options::default());
        let mut compiled = Vec::new();
        for id in ["a", "b", "c", "c", "c"] {
            write(
                "rule.toml",
                &format!("id = '{id}'\nsummary = ''\nmessage = ''\nquery = '(call)'"),
            );
            workspace = workspace.renewed(Overlay::new());
            compiled.push(Arc::downgrade(&workspace.settings_in(folder.path()).unwrap().rules));
        }
        assert!(compiled[0].upgrade().is_none() && compiled[1].upgrade().is_none());
        assert!(compiled[2].ptr_eq(&compiled[4]));
    }

    #[test]
    fn a_panic_becomes_a_problem_with_its_file() {
        let problem =
            contain_panic::<()>(Path::new("/test_a.py"), || panic!("index {} is out of range", 3))
                .unwrap_err();
        assert_eq!(problem.path.as_deref(), Some(Path::new("/test_a.py")));
        assert_eq!(problem.message, "internal error: index 3 is out of range");
    }
}
