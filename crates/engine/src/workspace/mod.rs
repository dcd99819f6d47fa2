//! One run's view of the file system: configuration and helpers are read once, when first needed.

mod add_ignores;
mod cache;
pub(crate) mod change;
mod checking;
pub(crate) mod collect;
mod discover;
pub(crate) mod editor;
pub(crate) mod examples;
pub(crate) mod idle;
mod rule_docs;
mod settings;
mod tree;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;
use testvet_python::{Digest, Overlay, Shelf, lock};

use self::settings::Settings;
use crate::check::Selected;
use crate::config::file::Config;
use crate::config::selection::{self, Selection};
use crate::document::{Document, Texts};
use crate::problem::Problem;
use crate::rule::{Catalog, RuleSource};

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
    pub absent: Arc<HashSet<PathBuf>>,
    /// The overlay stands in for configuration and rule files too.
    pub overlays_rules: bool,
    /// Each result names its file's tests.
    pub lists_tests: bool,
    /// Globs in place of the configuration's `exclude`.
    pub exclude: Option<Vec<String>>,
    pub extend_exclude: Vec<String>,
}

impl Options {
    /// A shell's `$PWD` may lead to the project through a symlink. Such a path is spelt as the
    /// working directory is, so that it equals those from git and from a walk.
    pub fn absolute(&self, path: &Path) -> PathBuf {
        let whole = path_clean::clean(self.working_directory.join(path));
        if whole.starts_with(&self.working_directory) {
            return whole;
        }
        let respelt = whole.ancestors().find_map(|start| {
            let real = dunce::canonicalize(start).ok()?;
            let rest = whole.strip_prefix(start).ok()?;
            self.working_directory.starts_with(&real).then(|| path_clean::clean(real.join(rest)))
        });
        respelt.unwrap_or(whole)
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

#[derive(Default)]
pub struct Workspace {
    options: Arc<Options>,
    /// Replaces the selected rules.
    query: Option<Arc<RuleSource>>,
    built_in: OnceLock<Result<Catalog, Problem>>,
    /// By the digest of the rules' text, so none can go stale.
    rule_sets: Mutex<FxHashMap<Digest, Arc<Selected>>>,
    by_folder: Mutex<FxHashMap<PathBuf, Loaded>>,
    /// For files with no configuration of their own.
    fallback: OnceLock<Loaded>,
    shelf: Arc<Shelf>,
}

impl Workspace {
    pub fn new(options: Options) -> Self {
        Self { options: Arc::new(options), ..Self::default() }
    }

    /// A workspace whose only rule reports each match of a query, and perhaps its value.
    pub fn for_query(options: Options, query: &str, reveals_values: bool) -> Result<Self, Problem> {
        let source = RuleSource::of_query(query, reveals_values)?;
        let workspace = Self { query: Some(Arc::new(source)), ..Self::new(options) };
        workspace.settings_in(&workspace.options.working_directory)?;
        Ok(workspace)
    }

    /// A fresh look at the files, with other unsaved text. Rules that haven't changed stay
    /// compiled, and helpers that haven't changed stay parsed.
    pub fn renewed(&self, overlay: Overlay) -> Self {
        self.with_options(Options { overlay: Arc::new(overlay), ..Options::clone(&self.options) })
    }

    fn with_options(&self, options: Options) -> Self {
        let (loaded, mut rule_sets) = (self.loaded(), lock(&self.rule_sets).clone());
        if !loaded.is_empty() {
            rule_sets.retain(|_, rules| loaded.iter().any(|it| Arc::ptr_eq(&it.rules, rules)));
        }
        Self {
            query: self.query.clone(),
            built_in: self.built_in.clone(),
            rule_sets: Mutex::new(rule_sets),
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

    fn rule_texts(&self) -> Texts<'_> {
        if self.options.overlays_rules { self.overlaid_texts() } else { Texts::Disk }
    }

    fn overlaid_texts(&self) -> Texts<'_> {
        Texts::Overlaid { overlay: &self.options.overlay, absent: &self.options.absent }
    }

    fn built_in(&self) -> Result<Catalog, Problem> {
        self.built_in.get_or_init(|| Catalog::built_in(&self.options.built_in_rules)).clone()
    }

    /// The same rules as they are already known, if they are, so that they are compiled once.
    fn shared(&self, rules: Selected) -> Arc<Selected> {
        lock(&self.rule_sets).entry(rules.digest).or_insert(Arc::new(rules)).clone()
    }

    fn settings_in(&self, folder: &Path) -> Loaded {
        if !matches!(self.options.config, ConfigSource::Nearest) {
            return self.fallback_settings();
        }
        if let Some(known) = lock(&self.by_folder).get(folder) {
            return known.clone();
        }
        let load = |texts| {
            let own = Config::in_folder(folder, texts)?;
            own.map(|(config, document)| Settings::load(self, &config, &document)).transpose()
        };
        // A folder that has moved since took its configuration along. That is of no use if the
        // files which it names went too.
        let has_moved = self.options.is_past && !folder.exists();
        let own = if has_moved {
            Ok(load(self.overlaid_texts()).unwrap_or(None))
        } else {
            load(self.rule_texts())
        };
        let loaded = own.transpose().unwrap_or_else(|| match folder.parent() {
            Some(parent) => self.settings_in(parent),
            None => self.fallback_settings(),
        });
        lock(&self.by_folder).entry(folder.to_owned()).or_insert(loaded).clone()
    }

    fn settings_for(&self, file: &Path) -> Loaded {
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
                _ => {
                    // The defaults are those of an empty file. `Config::default` lacks `max-file-size`.
                    let empty = Document::new(PathBuf::new(), "");
                    (empty.parse()?, empty)
                }
            };
            Settings::load(self, &config, &document)
        };
        self.fallback.get_or_init(load).clone()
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
    fn check_selection(&self) -> Result<(), Problem> {
        let loaded = self.loaded();
        if loaded.is_empty() {
            return Ok(());
        }
        let rules: Vec<_> = loaded.iter().flat_map(|it| &it.catalog.rules).cloned().collect();
        self.options.selection.selectors().try_for_each(|it| selection::check(it, &rules))
    }

    /// The baselines that the configurations of the working directory and the checked files name.
    pub fn configured_baselines(&self) -> Result<BTreeSet<PathBuf>, Problem> {
        self.settings_in(&self.options.working_directory)?;
        Ok(self.loaded().iter().filter_map(|it| it.configured_baseline.clone()).collect())
    }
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
}
