//! The files around a checked file: the test tree, its conftests and its helpers.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use elsa::sync::FrozenMap;
use rustc_hash::FxHashMap;

use super::Folder;
use crate::limits::{Effort, Refusal};
use crate::syntax::Module;

/// Unsaved text, by absolute path. It stands in for the file on disk.
pub type Overlay = HashMap<PathBuf, Vec<u8>>;

/// Keeps each helper that a run needs, for any number of threads. All paths are absolute.
pub struct Project {
    pub(super) working_directory: PathBuf,
    pub(super) helper_paths: Vec<PathBuf>,
    max_file_size: u32,
    overlay: Arc<Overlay>,
    /// Keyed by strings, which hash and compare much faster than paths.
    folders: Mutex<FxHashMap<OsString, Arc<Folder>>>,
    helpers: FrozenMap<OsString, Box<OnceLock<Option<Module>>>>,
    refused_helpers: Mutex<Vec<(PathBuf, Refusal)>>,
}

/// What the analysis of one file works with.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub project: &'a Project,
    pub checked: &'a Module,
    pub effort: &'a Effort,
}

impl Project {
    pub fn new(
        working_directory: PathBuf,
        helper_paths: Vec<PathBuf>,
        max_file_size: u32,
        overlay: Arc<Overlay>,
    ) -> Self {
        let (folders, helpers, refused_helpers) = Default::default();
        Self {
            working_directory,
            helper_paths,
            max_file_size,
            overlay,
            folders,
            helpers,
            refused_helpers,
        }
    }

    /// Reads a file afresh.
    pub fn read(&self, path: &Path) -> Result<Module, Refusal> {
        let too_large = Refusal::TooLarge(self.max_file_size);
        let unreadable = |error: std::io::Error| Refusal::Unreadable(error.to_string());
        let text = match self.overlay.get(path) {
            Some(text) => text.clone(),
            None => {
                let metadata = path.metadata().map_err(unreadable)?;
                if !metadata.is_file() {
                    return Err(Refusal::Unreadable("it is not a regular file".into()));
                }
                if metadata.len() > self.max_file_size.into() {
                    return Err(too_large);
                }
                let mut text = Vec::with_capacity(metadata.len() as usize + 1);
                std::fs::File::open(path)
                    .and_then(|mut file| file.read_to_end(&mut text))
                    .map_err(unreadable)?;
                text
            }
        };
        if text.len() > self.max_file_size as usize {
            return Err(too_large);
        }
        Module::new(path.to_owned(), text)
    }

    fn helper(&self, path: &Path) -> Option<&Module> {
        let slot = self
            .helpers
            .get(path.as_os_str())
            .unwrap_or_else(|| self.helpers.insert(path.into(), Box::default()));
        slot.get_or_init(|| self.read_helper(path)).as_ref()
    }

    /// Reads a helper afresh, without keeping it. If it is refused, that is remembered.
    pub fn read_helper(&self, path: &Path) -> Option<Module> {
        self.read(path)
            .map_err(|refusal| lock(&self.refused_helpers).push((path.to_owned(), refusal)))
            .ok()
    }

    /// The helpers and conftests that were needed and could not be read.
    pub fn refused_helpers(&self) -> Vec<(PathBuf, Refusal)> {
        lock(&self.refused_helpers).clone()
    }

    /// Whether pytest would collect the file, or it is a conftest, or lies under a `tests` or `test` folder.
    pub fn is_in_test_tree(&self, path: &Path) -> bool {
        let folder = self.folder_of(path);
        folder.is_under_tests || path.ends_with("conftest.py") || folder.pytest.collects_file(path)
    }

    /// Whether functions in this file count as tests. Like pytest, take any file that can only have been named outright.
    pub(crate) fn holds_tests(&self, path: &Path) -> bool {
        self.folder_of(path).pytest.collects_file(path)
            || !self.is_in_test_tree(path) && !self.is_in_helper_path(path)
    }

    /// The pytest configuration file for a path, and what is wrong with it, if it can't be read.
    pub fn pytest_settings_error(&self, path: &Path) -> Option<(PathBuf, String)> {
        self.folder_of(path).pytest.error.clone()
    }

    pub(super) fn is_in_helper_path(&self, path: &Path) -> bool {
        self.helper_paths.iter().any(|helpers| path.starts_with(helpers))
    }

    pub(super) fn is_file(&self, path: &Path) -> bool {
        self.overlay.contains_key(path) || path.is_file()
    }

    pub(crate) fn folder_of(&self, file: &Path) -> Arc<Folder> {
        self.folder(file.parent().unwrap_or(file))
    }

    pub(super) fn folder(&self, path: &Path) -> Arc<Folder> {
        if let Some(known) = lock(&self.folders).get(path.as_os_str()) {
            return known.clone();
        }
        let folder = Folder::new(self, path, path.parent().map(|parent| self.folder(parent)));
        lock(&self.folders).entry(path.into()).or_insert(Arc::new(folder)).clone()
    }
}

impl<'a> Context<'a> {
    pub fn module(self, path: &Path) -> Option<&'a Module> {
        if path.as_os_str() == self.checked.path().as_os_str() {
            Some(self.checked)
        } else {
            self.project.helper(path)
        }
    }

    /// The conftests that apply to a file, nearest first.
    pub(crate) fn conftests(self, module: &Module) -> Vec<&'a Module> {
        let folder = self.project.folder_of(module.path());
        folder.conftests.iter().filter_map(|path| self.module(path)).collect()
    }
}

/// A panic is reported for its own file, and leaves these caches valid for the others.
pub(super) fn lock<T>(cache: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    cache.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
