//! One run's view of the file system: configuration and helpers are read once, when first needed.

pub(crate) mod add_ignores;
pub(crate) mod collect;
mod discover;
pub(crate) mod examples;
pub(crate) mod idle;
pub(crate) mod session;
mod settings;
mod tree;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;
use testvet_python::{Input, Journal, drop_helpers_over, keep_journal, lock};
use testvet_python::{Module, Overlay};

use crate::check::RuleSet;
use crate::check::checked::Checked;
use crate::config::file::Config;
use crate::config::selection::{self, Selection};
use crate::problem::{Document, Problem, suggestion};
use crate::query::Library;
use crate::rule::{Additions, Catalog, RuleInfo, RuleSource};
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
    /// Take no shortcut.
    pub is_exhaustive: bool,
    pub overlay: Arc<Overlay>,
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
    /// What the view before this one had loaded, for the sake of its modules.
    earlier: Vec<Arc<Settings>>,
    /// Only a session keeps one.
    journal: Option<Arc<Journal>>,
}

/// What depends only on the rules' text, so it can't go stale.
#[derive(Default)]
struct Compiled {
    built_in: OnceLock<Result<Catalog, Problem>>,
    rule_sets: Mutex<FxHashMap<RuleSetKey, Arc<RuleSet>>>,
}

type RuleSetKey = (Vec<Document>, Additions);

impl Workspace {
    pub fn new(options: Options) -> Self {
        Self {
            options,
            query: None,
            compiled: Compiled::default(),
            by_folder: Mutex::default(),
            fallback: OnceLock::new(),
            earlier: Vec::new(),
            journal: None,
        }
    }

    /// A workspace whose only rule reports each match of a query.
    pub fn for_query(options: Options, query: &str) -> Result<Self, Problem> {
        let source = RuleSource::of_query(query, options.reveals_values)?;
        let workspace = Self { query: Some(Arc::new(source)), ..Self::new(options) };
        workspace.settings_in(&workspace.options.working_directory)?;
        Ok(workspace)
    }

    /// A fresh view of the files, with other unsaved text. Rules that haven't changed stay
    /// compiled, and helpers that haven't changed stay parsed.
    pub fn renewed(&self, overlay: Overlay) -> Self {
        self.renewed_with(Arc::new(overlay))
    }

    /// Only what this view has used is handed on, so a line of views takes no more memory than two.
    fn renewed_with(&self, overlay: Arc<Overlay>) -> Self {
        let mut earlier = self.loaded();
        if earlier.is_empty() {
            earlier.clone_from(&self.earlier);
        }
        let mut rule_sets = lock(&self.compiled.rule_sets).clone();
        rule_sets.retain(|_, rules| earlier.iter().any(|it| Arc::ptr_eq(&it.rules, rules)));
        let compiled =
            Compiled { built_in: self.compiled.built_in.clone(), rule_sets: Mutex::new(rule_sets) };
        let options = Options { overlay, ..self.options.clone() };
        Self { query: self.query.clone(), compiled, earlier, ..Self::new(options) }
    }

    pub fn absolute(&self, path: &Path) -> PathBuf {
        self.options.absolute(path)
    }

    pub(crate) fn built_in(&self) -> Result<Catalog, Problem> {
        self.compiled
            .built_in
            .get_or_init(|| Catalog::built_in(&self.options.built_in_rules))
            .clone()
    }

    pub(crate) fn compile(
        &self,
        sources: &[&Arc<RuleSource>],
        additions: &Additions,
        library: &Library,
    ) -> Result<Arc<RuleSet>, Problem> {
        let own_libraries = library.sources.iter().filter(|it| !it.is_built_in);
        let mut documents: Vec<_> = own_libraries.map(|it| it.document.clone()).collect();
        for source in sources {
            // A built-in file's text never changes.
            let text = if source.is_built_in { "" } else { &source.document.text };
            documents.push(Document::new(source.document.path.clone(), text));
        }
        let key = (documents, additions.clone());
        let mut known = lock(&self.compiled.rule_sets);
        if let Some(rules) = known.get(&key) {
            return Ok(rules.clone());
        }
        let rules = sources
            .iter()
            .map(|source| source.compile(additions, library))
            .collect::<Result<_, _>>()?;
        Ok(known.entry(key).or_insert(Arc::new(RuleSet::new(rules))).clone())
    }

    pub(crate) fn settings_in(&self, folder: &Path) -> Loaded {
        if !matches!(self.options.config, ConfigSource::Nearest) {
            return self.fallback_settings();
        }
        if let Some(known) = lock(&self.by_folder).get(folder) {
            return known.clone();
        }
        let loaded = Config::in_folder(folder).and_then(|own| match (own, folder.parent()) {
            (Some((config, document)), _) => self.load(&config, &document),
            (None, Some(parent)) => self.settings_in(parent),
            (None, None) => self.fallback_settings(),
        });
        lock(&self.by_folder).entry(folder.to_owned()).or_insert(loaded).clone()
    }

    pub(crate) fn settings_for(&self, file: &Path) -> Loaded {
        self.settings_in(file.parent().unwrap_or(file))
    }

    fn fallback_settings(&self) -> Loaded {
        let load = || {
            let (config, document) = match &self.options.config {
                ConfigSource::File(path) => Config::read(path)?.ok_or_else(|| {
                    Problem::in_file(path, "the file has no `[tool.testvet]` table")
                })?,
                _ => (Config::default(), Document::new(PathBuf::new(), "")),
            };
            self.load(&config, &document)
        };
        self.fallback.get_or_init(load).clone()
    }

    fn load(&self, config: &Config, document: &Document) -> Loaded {
        let mut settings = Settings::new(self, config, document)?;
        for earlier in &self.earlier {
            settings.project.reuse_modules_of(&earlier.project);
        }
        if let Some(journal) = &self.journal {
            keep_journal(&mut settings.project, journal.clone());
            for path in self.inputs_of(&settings.catalog, config, document) {
                journal.note_input(&path, Input::Configuration);
            }
        }
        Ok(Arc::new(settings))
    }

    /// The files that a configuration was made from, and the folders in which rules may turn up.
    fn inputs_of(&self, catalog: &Catalog, config: &Config, document: &Document) -> Vec<PathBuf> {
        let root = document.path.parent().unwrap_or(&self.options.working_directory);
        let absolute = |path: &Path| path_clean::clean(root.join(path));
        let rule_paths: Vec<_> =
            config.rule_paths.iter().map(|it| absolute(it.get_ref().as_ref())).collect();
        let mut inputs = vec![document.path.clone()];
        inputs.extend(config.baseline.iter().map(|it| absolute(it.as_ref())));
        inputs.extend(self.options.baseline.clone());
        let rules = catalog.rules.iter().map(|it| &it.document);
        for file in rules.chain(catalog.libraries.iter().map(|it| &it.document)) {
            let is_searched = |path: &&Path| rule_paths.iter().any(|it| path.starts_with(it));
            inputs.extend(file.path.ancestors().take_while(is_searched).map(Path::to_owned));
        }
        inputs
    }

    fn has_broken_configuration(&self) -> bool {
        lock(&self.by_folder).values().chain(self.fallback.get()).any(Result::is_err)
    }

    /// Changes each loaded configuration in place. Returns whether none was in use elsewhere.
    fn change_settings(&mut self, mut change: impl FnMut(&mut Settings)) -> bool {
        let mut all = self.loaded();
        // An `Arc` gives access only to its one owner, so the caches hold indices meanwhile.
        let index =
            |own: Arc<Settings>| all.partition_point(|it| Arc::as_ptr(it) < Arc::as_ptr(&own));
        let by_folder: Vec<_> =
            lock(&self.by_folder).drain().map(|(folder, it)| (folder, it.map(index))).collect();
        let fallback = self.fallback.take().map(|it| it.map(index));
        let mut is_done = true;
        for settings in &mut all {
            match Arc::get_mut(settings) {
                Some(settings) => change(settings),
                None => is_done = false,
            }
        }
        let settings = |index: usize| all[index].clone();
        lock(&self.by_folder)
            .extend(by_folder.into_iter().map(|(path, it)| (path, it.map(settings))));
        self.fallback = fallback.map_or_else(OnceLock::new, |it| it.map(settings).into());
        is_done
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
        let sources =
            loaded.iter().flat_map(|settings| &settings.catalog.rules).map(|source| &**source);
        if loaded.is_empty() {
            return Ok(());
        }
        self.options
            .selection
            .selectors()
            .find_map(|selector| selection::complaint(selector, sources.clone()))
            .map_or(Ok(()), |(message, help)| Err(Problem::new(message).with_help(help)))
    }

    /// The rules that are loaded for a folder.
    pub fn rules(&self, folder: &Path) -> Result<Vec<RuleInfo>, Problem> {
        let settings = self.settings_in(folder)?;
        Ok(settings.catalog.rules.iter().map(|source| settings.info(source)).collect())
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
            let (settings, module) = self.read(path)?;
            self.check_module(&settings, &module)
        })
    }

    /// A file to check, read afresh, and its configuration.
    fn read(&self, path: &Path) -> Result<(Arc<Settings>, Module), Problem> {
        let settings = self.settings_for(path)?;
        settings.check_pytest_settings(path.parent().unwrap_or(path))?;
        let module = settings.project.read(path).map_err(|it| Problem::in_file(path, it))?;
        Ok((settings, module))
    }

    fn check_module(&self, settings: &Settings, module: &Module) -> Result<Checked, Problem> {
        let check = settings.check_for(module.path(), self.options.is_exhaustive);
        let mut checked = Checked {
            path: module.path().to_owned(),
            findings: check.run(module)?,
            source: None,
            hidden: 0,
            stale: Vec::new(),
            rules: settings.rules.clone(),
            enabled: check.enabled,
        };
        if let Some(baseline) = &settings.baseline {
            baseline.apply(&mut checked);
        }
        if checked.findings.iter().any(|finding| finding.fix.is_some()) {
            checked.source = Some(module.text().to_vec());
        }
        Ok(checked)
    }

    /// The helpers and conftests that checks so far have needed and could not read.
    pub fn helper_problems(&self) -> Vec<Problem> {
        let refused = self.loaded().into_iter().flat_map(|settings| {
            settings
                .project
                .refused_helpers()
                .into_iter()
                .filter(move |(path, _)| !settings.excludes(path))
        });
        refused.map(|(path, refusal)| Problem::in_file(&path, refusal)).collect()
    }
}

/// Between checks, lets go of the helpers once they take much room, so that memory doesn't grow
/// with the tree. Any that a later file needs is read again.
pub fn limit_memory(workspace: &mut Workspace) {
    /// What is worked out of them takes some fifteen times as much.
    const MAX_HELPER_BYTES: usize = 2 << 20;
    workspace.change_settings(|settings| {
        drop_helpers_over(&mut settings.project, MAX_HELPER_BYTES);
    });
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
