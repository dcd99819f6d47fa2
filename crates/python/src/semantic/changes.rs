//! What a change to one path outdates in a view of the files.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::folder::list;
use super::{Files, Folder, Overlay, lock};
use crate::syntax::Module;

/// Beside settings files, these give a folder a meaning for all that it holds.
const LANDMARKS: [&str; 4] = [".git", "__init__.py", "conftest.py", "setup.py"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outdated {
    Nothing,
    /// A module that was kept.
    Module,
    /// Which files there are, or which of them make up the suite.
    Everything,
}

impl Files {
    /// Takes in other unsaved text, and drops the module of a path if its text has changed.
    pub(crate) fn refresh(&mut self, overlay: &Arc<Overlay>, path: &Path) -> Outdated {
        self.overlay = overlay.clone();
        let key = path.as_os_str();
        for folder in path.ancestors().take(2) {
            let known = lock(&self.folders).get(folder.as_os_str()).cloned();
            if known.is_some_and(|known| self.has_other_entries(&known)) {
                return Outdated::Everything;
            }
        }
        let had_tests = lock(&self.unittest_files).get(key).copied();
        if had_tests.is_some_and(|had_tests| had_tests != self.has_unittest_class(path)) {
            return Outdated::Everything;
        }
        let is_current = |slot: &OnceLock<Option<Arc<Module>>>| match slot.get() {
            Some(Some(module)) => self.text(path).is_ok_and(|text| text == module.text()),
            _ => false,
        };
        if self.modules.get(key).is_none_or(is_current) && self.skeletons.get(key).is_none() {
            return Outdated::Nothing;
        }
        self.modules.as_mut().remove(key);
        self.skeletons.as_mut().remove(key);
        lock(&self.fixture_names).clear();
        lock(&self.refused_helpers).retain(|(refused, _)| refused != path);
        Outdated::Module
    }

    /// Whether an entry that matters has come or gone since the folder was listed.
    fn has_other_entries(&self, folder: &Folder) -> bool {
        let (before, now) = (&folder.entries, list(self, &folder.path));
        let mut changed =
            before.keys().chain(now.keys()).filter(|&it| before.get(it) != now.get(it));
        changed.any(|name| self.entry_matters(&folder.path, name))
    }

    fn entry_matters(&self, folder: &Path, name: &OsStr) -> bool {
        let extension = Path::new(name).extension().and_then(OsStr::to_str);
        if matches!(extension, Some("toml" | "ini" | "cfg"))
            || LANDMARKS.iter().any(|it| name == *it)
        {
            return true;
        }
        // Each run of pytest may leave caches.
        if name == "__pycache__" || extension.is_none() && name.as_encoded_bytes().starts_with(b".")
        {
            return false;
        }
        // Much comes and goes in a home or temporary folder, which only an import could reach.
        let stem = Path::new(name).file_stem().unwrap_or(name).as_encoded_bytes();
        !self.is_above_suites(folder)
            || lock(&self.folders).values().any(|it| lock(&it.imports).contains_key(stem))
    }

    /// Whether the folder lies around the suite of an unsaved file, and in that of none.
    fn is_above_suites(&self, folder: &Path) -> bool {
        let tops: Vec<_> = self.overlay.keys().map(|file| self.top_of_suite(file)).collect();
        tops.iter().any(|top| top.starts_with(folder))
            && !tops.iter().chain(&self.helper_paths).any(|top| folder.starts_with(top))
    }
}
