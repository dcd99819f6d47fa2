//! A workspace that lives through edits, for the language server.
//!
//! An edit of a Python file drops only what was read from that file. A change to configuration, or
//! to which files there are, starts a fresh view, which keeps the compiled rules and the modules.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use testvet_python::{
    Dependencies, Input, Journal, Outdated, changes_a_search, note_helpers, refresh,
};
use testvet_python::{Module, Overlay};

use super::{Options, Workspace, contain_panic};
use crate::check::finding::Finding;
use crate::check::fix::apply_fixes;
use crate::problem::Problem;

/// In a file's folder or any above it, these have a say in whether and how it is checked.
const SETTINGS_FILES: [&str; 3] = ["testvet.toml", "pyproject.toml", ".gitignore"];
/// As on the command line: a fix may uncover a finding, or wait for another that it overlaps.
const MAX_FIX_PASSES: usize = 10;

/// What is kept of a file's last check.
#[derive(Default)]
struct LastCheck {
    dependencies: Dependencies,
}

pub struct Session {
    workspace: Workspace,
    journal: Arc<Journal>,
    /// The files whose last check no change elsewhere has outdated.
    current: BTreeMap<PathBuf, LastCheck>,
}

impl Session {
    pub fn new(options: Options) -> Self {
        let journal = Arc::<Journal>::default();
        let workspace = Workspace { journal: Some(journal.clone()), ..Workspace::new(options) };
        Self { workspace, journal, current: BTreeMap::new() }
    }

    /// Takes in the unsaved text, and whatever has changed on disk. `touched` has at least each
    /// path whose unsaved text is new or gone. Returns the files whose last check no longer holds.
    pub fn update(&mut self, unsaved: &Arc<Overlay>, touched: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
        self.workspace.options.overlay = unsaved.clone();
        let mut changed = touched.clone();
        changed.extend(self.journal.changed_inputs());
        let mut outdated = Vec::new();
        for path in &changed {
            match self.refresh(path) {
                Outdated::Everything => return [outdated, self.renew()].concat(),
                extent => outdated.extend(self.take_affected(path, extent)),
            }
        }
        // What a broken configuration lacks could turn up anywhere.
        if self.workspace.has_broken_configuration() {
            outdated.extend(self.renew());
        }
        outdated
    }

    fn refresh(&mut self, path: &Path) -> Outdated {
        if self.journal.input_at(path) == Some(Input::Configuration) {
            return Outdated::Everything;
        }
        let overlay = self.workspace.options.overlay.clone();
        let mut widest = Outdated::Nothing;
        let is_done = self.workspace.change_settings(|settings| {
            let outdated = refresh(&mut settings.project, &overlay, path);
            widest = widest.max(outdated);
        });
        if is_done { widest } else { Outdated::Everything }
    }

    fn renew(&mut self) -> Vec<PathBuf> {
        self.journal = Arc::default();
        let renewed = self.workspace.renewed_with(self.workspace.options.overlay.clone());
        self.workspace = Workspace { journal: Some(self.journal.clone()), ..renewed };
        std::mem::take(&mut self.current).into_keys().collect()
    }

    /// Removes and returns the checked files that a change to one Python file affects.
    fn take_affected(&mut self, changed: &Path, extent: Outdated) -> Vec<PathBuf> {
        let module = self.read_suite_file(changed);
        let mut affected = Vec::new();
        self.current.retain(|path, LastCheck { dependencies, .. }| {
            // A file's own edits are the caller's to follow, and its text on disk is not read.
            let is_affected = path != changed
                && (extent == Outdated::Module && dependencies.has_module(changed)
                    || changes_a_search(dependencies, changed, module.as_ref()));
            if is_affected {
                affected.push(path.clone());
            }
            !is_affected
        });
        affected
    }

    /// The file, if a search of some suite may have read it.
    fn read_suite_file(&self, path: &Path) -> Option<Module> {
        let is_known = self.workspace.options.overlay.contains_key(path)
            || self.journal.input_at(path) == Some(Input::Python);
        if !is_known {
            return None;
        }
        self.workspace.loaded().iter().find_map(|settings| settings.project.read(path).ok())
    }

    /// The findings in a file's unsaved text. An editor opens library code too, so only what a
    /// folder would give has any.
    pub fn check(&mut self, path: &Path) -> Result<Vec<Finding>, Problem> {
        for folder in path.ancestors().skip(1) {
            for name in SETTINGS_FILES {
                self.journal.note_input(&folder.join(name), Input::Configuration);
            }
        }
        self.journal.take_dependencies();
        let findings = contain_panic(path, || self.findings_in(path));
        let dependencies = self.journal.take_dependencies();
        self.current.insert(path.to_owned(), LastCheck { dependencies });
        findings
    }

    fn findings_in(&self, path: &Path) -> Result<Vec<Finding>, Problem> {
        if !self.workspace.options.overlay.contains_key(path) || path.is_dir() {
            return Ok(Vec::new());
        }
        let (files, mut problems) = self.workspace.discover(&[path.to_owned()], true)?;
        if let Some(problem) = problems.pop() {
            return Err(problem);
        }
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let (settings, module) = self.workspace.read(path)?;
        note_helpers(&settings.project, &module);
        Ok(self.workspace.check_module(&settings, &module)?.findings)
    }

    /// The helpers and conftests that a file's last check needed and could not read.
    pub fn helper_problems(&self, path: &Path) -> Vec<Problem> {
        let Some(LastCheck { dependencies, .. }) = self.current.get(path) else {
            return Vec::new();
        };
        let mut problems = self.workspace.helper_problems();
        problems.retain(|it| it.path.as_ref().is_some_and(|path| dependencies.has_module(path)));
        problems
    }

    /// Stops following a file that was closed.
    pub fn forget(&mut self, path: &Path) {
        self.current.remove(path);
    }

    /// What `--fix` would make of a file's unsaved text, given the findings of its last check.
    pub fn safely_fixed(&self, path: &Path, findings: &[Finding]) -> Option<Vec<u8>> {
        let source = self.workspace.options.overlay.get(path)?;
        let settings = self.workspace.settings_for(path).ok()?;
        let mut text = apply_fixes(source, findings, false).text;
        if text == *source {
            return None;
        }
        for _ in 0..MAX_FIX_PASSES {
            let module = Module::new(path.to_owned(), text).ok()?;
            let checked = contain_panic(path, || self.workspace.check_module(&settings, &module));
            text = apply_fixes(module.text(), &checked.ok()?.findings, false).text;
            if text == module.text() {
                return Some(text);
            }
        }
        None
    }
}
