//! The files around a checked file: which of them make up the test suite, and their text.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use elsa::sync::FrozenMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::folder::EntryKind;
use super::{Folder, Input, Journal, lock};
use crate::limits::Refusal;
use crate::source::pieces::PieceKind;
use crate::syntax::Module;

/// Unsaved text, by absolute path. It stands in for the file on disk.
pub type Overlay = HashMap<PathBuf, Vec<u8>>;

/// The names of a module's fixtures.
#[derive(Default)]
pub(crate) struct FixtureNames {
    pub(crate) all: FxHashSet<Box<[u8]>>,
    /// Those with `autouse`, in pytest's order.
    pub(crate) automatic: Vec<Box<[u8]>>,
}

/// Keeps each module that a run needs, for any number of threads. All paths are absolute.
pub struct Files {
    pub(super) working_directory: PathBuf,
    pub(super) helper_paths: Vec<PathBuf>,
    max_file_size: u32,
    pub(super) overlay: Arc<Overlay>,
    /// Keyed by strings, which hash and compare much faster than paths.
    pub(super) folders: Mutex<FxHashMap<OsString, Arc<Folder>>>,
    pub(super) modules: FrozenMap<OsString, Box<OnceLock<Option<Arc<Module>>>>>,
    /// Of the library under test.
    pub(super) skeletons: FrozenMap<OsString, Box<OnceLock<Option<Module>>>>,
    /// The size of the text of those two.
    kept_bytes: AtomicUsize,
    /// What an earlier view of the same files had read. Each is used again if its text is the same.
    earlier: FxHashMap<OsString, Arc<Module>>,
    pub(super) refused_helpers: Mutex<Vec<(PathBuf, Refusal)>>,
    /// Whether unittest would find tests, for the files of which that was asked.
    pub(super) unittest_files: Mutex<FxHashMap<OsString, bool>>,
    /// By the address of a kept module. They go stale when any module is dropped.
    pub(crate) fixture_names: Mutex<FxHashMap<usize, Arc<FixtureNames>>>,
    pub(crate) words: crate::suite::WordIndex,
    /// Only a server keeps one.
    pub(crate) journal: Option<Arc<Journal>>,
}

impl Files {
    pub fn new(
        working_directory: PathBuf,
        helper_paths: Vec<PathBuf>,
        max_file_size: u32,
        overlay: Arc<Overlay>,
    ) -> Self {
        let (folders, modules, skeletons, earlier, refused_helpers) = Default::default();
        Self {
            working_directory,
            helper_paths,
            max_file_size,
            overlay,
            folders,
            modules,
            skeletons,
            kept_bytes: AtomicUsize::new(0),
            earlier,
            fixture_names: Mutex::default(),
            refused_helpers,
            unittest_files: Mutex::default(),
            words: Default::default(),
            journal: None,
        }
    }

    /// Offers the modules that another view has read, with whatever was parsed of them.
    pub fn reuse_modules_of(&mut self, other: &Self) {
        for path in other.modules.keys_cloned() {
            let module = other.modules.get(&path).and_then(|slot| slot.get()?.clone());
            self.earlier.extend(module.map(|module| (path, module)));
        }
    }

    pub(super) fn note_input(&self, path: &Path, input: Input) {
        if let Some(journal) = &self.journal {
            journal.note_input(path, input);
        }
    }

    pub(crate) fn text(&self, path: &Path) -> Result<Vec<u8>, Refusal> {
        self.note_input(path, Input::Python);
        let too_large = Refusal::TooLarge(self.max_file_size);
        if let Some(text) = self.overlay.get(path) {
            return if text.len() > self.max_file_size as usize {
                Err(too_large)
            } else {
                Ok(text.clone())
            };
        }
        let unreadable = |error: std::io::Error| Refusal::Unreadable(error.to_string());
        let metadata = path.metadata().map_err(unreadable)?;
        if !metadata.is_file() {
            return Err(Refusal::Unreadable("it is not a regular file".into()));
        }
        if metadata.len() > self.max_file_size.into() {
            return Err(too_large);
        }
        let mut text = Vec::with_capacity(metadata.len() as usize + 1);
        let file = std::fs::File::open(path).map_err(unreadable)?;
        file.take(self.max_file_size.into()).read_to_end(&mut text).map_err(unreadable)?;
        Ok(text)
    }

    /// Reads a file afresh.
    pub fn read(&self, path: &Path) -> Result<Module, Refusal> {
        Module::new(path.to_owned(), self.text(path)?)
    }

    /// Remembers that a file of the suite was needed and could not be read.
    pub(crate) fn note_refusal(&self, path: &Path, refusal: Refusal) {
        if self.is_in_suite(path) {
            lock(&self.refused_helpers).push((path.to_owned(), refusal));
        }
    }

    pub fn refused_helpers(&self) -> Vec<(PathBuf, Refusal)> {
        lock(&self.refused_helpers).clone()
    }

    /// A module that is read once and kept.
    pub fn module(&self, path: &Path) -> Option<&Module> {
        if let Some(journal) = &self.journal {
            journal.note_module(path);
        }
        let key = path.as_os_str();
        let slot = self
            .modules
            .get(key)
            .unwrap_or_else(|| self.modules.insert(key.into(), Box::default()));
        let load = || {
            let text = self.text(path)?;
            self.kept_bytes.fetch_add(text.len(), Ordering::Relaxed);
            match self.earlier.get(key) {
                Some(module) if module.text() == text => Ok(module.clone()),
                _ => Module::new(path.to_owned(), text).map(Arc::new),
            }
        };
        slot.get_or_init(|| load().map_err(|refusal| self.note_refusal(path, refusal)).ok())
            .as_deref()
    }

    /// The same for a module of the library under test, of which only the outline is of any use.
    pub(super) fn skeleton(&self, path: &Path) -> Option<&Module> {
        if let Some(journal) = &self.journal {
            journal.note_module(path);
        }
        let (key, slots) = (path.as_os_str(), &self.skeletons);
        let slot = slots.get(key).unwrap_or_else(|| slots.insert(key.into(), Box::default()));
        let load = || {
            let text = self.read(path)?.source.skeleton();
            self.kept_bytes.fetch_add(text.len(), Ordering::Relaxed);
            Module::new(path.to_owned(), text)
        };
        slot.get_or_init(|| load().ok()).as_ref()
    }

    /// Drops all the kept modules if their text is larger than this. Returns whether it did.
    pub(crate) fn drop_modules_over(&mut self, bytes: usize) -> bool {
        if *self.kept_bytes.get_mut() <= bytes {
            return false;
        }
        (self.modules, self.skeletons, self.fixture_names, self.kept_bytes) = Default::default();
        true
    }

    /// Whether `python_files` takes the file, and it is not just a library's.
    pub(crate) fn is_pytest_file(&self, path: &Path) -> bool {
        let folder = self.folder_of(path);
        folder.pytest.collects_file(path)
            && (folder.is_under_tests || !folder.pytest.is_library_file(path))
    }

    /// Whether unittest and Django would find tests in the file.
    fn is_unittest_file(&self, path: &Path) -> bool {
        if !path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b"test") {
            return false;
        }
        if let Some(&known) = lock(&self.unittest_files).get(path.as_os_str()) {
            return known;
        }
        let has_tests = self.has_unittest_class(path);
        lock(&self.unittest_files).insert(path.into(), has_tests);
        has_tests
    }

    pub(super) fn has_unittest_class(&self, path: &Path) -> bool {
        let Ok(module) = self.read(path) else { return false };
        module.pieces().iter().any(|piece| {
            let has_bases =
                |class: usize| module.piece_head(&module.pieces()[class]).ends_with(b"):");
            piece.kind == PieceKind::Function
                && module.piece_name(piece).starts_with(b"test")
                && piece.class.is_some_and(has_bases)
        })
    }

    /// Whether some runner would look for tests in the file.
    pub(crate) fn is_test_file(&self, path: &Path) -> bool {
        self.is_pytest_file(path) || self.is_unittest_file(path)
    }

    pub fn is_in_test_tree(&self, path: &Path) -> bool {
        self.folder_of(path).is_under_tests
            || path.ends_with("conftest.py")
            || self.is_test_file(path)
    }

    /// Whether functions in this file count as tests. Like pytest, take any file that can only have
    /// been named outright.
    pub(crate) fn holds_tests(&self, path: &Path) -> bool {
        self.is_test_file(path) || !self.is_in_suite(path)
    }

    /// Whether calls are followed into the file, wherever they come from.
    pub(crate) fn is_in_suite(&self, path: &Path) -> bool {
        self.is_in_test_tree(path)
            || self.helper_paths.iter().any(|helpers| path.starts_with(helpers))
            || self.is_package_of_tests(&self.folder_of(path))
    }

    /// Whether the folder is a package of tests, or is in one that is named for that. A library's
    /// package may hold a few test files too, or a module that only looks like one.
    fn is_package_of_tests(&self, folder: &Arc<Folder>) -> bool {
        let is_named_so = |folder: &Folder| folder.name().to_ascii_lowercase().starts_with(b"test");
        let has_test_files = |folder: &Folder| {
            let is_test_file = |name: &OsString| self.is_pytest_file(&folder.path.join(name));
            *folder.has_test_files.get_or_init(|| {
                let files = || folder.entries.iter().filter(|(_, kind)| **kind == EntryKind::File);
                let count = files().filter(|(name, _)| is_test_file(name)).count();
                let has_own_tests =
                    ["tests", "test"].iter().any(|it| folder.has(it, EntryKind::Folder));
                count > 0 && (is_named_so(folder) || !has_own_tests && 5 * count >= files().count())
            })
        };
        let mut packages =
            folder.ancestors().take_while(|it| it.is_package && !it.is_project_root());
        packages.any(|package| {
            (Arc::ptr_eq(package, folder) || is_named_so(package)) && has_test_files(package)
        })
    }

    /// Whether a search for tests leaves out this folder and all that it holds.
    pub fn is_passed_over(&self, path: &Path) -> bool {
        let outer = self.folder_of(path);
        let folder = self.folder(path);
        let is_kept =
            outer.is_under_tests || folder.is_package || outer.pytest.is_in_testpaths(path);
        folder.is_foreign() || outer.pytest.stays_out_by_default(path) && !is_kept
    }

    /// The files of the suite that a file belongs to, in no order.
    pub(crate) fn suite_files(&self, top: &Path) -> Vec<PathBuf> {
        let mut found = Vec::new();
        let mut waiting: Vec<PathBuf> =
            self.helper_paths.iter().filter(|it| !it.starts_with(top)).cloned().collect();
        waiting.push(top.to_owned());
        while let Some(path) = waiting.pop() {
            for (name, kind) in &self.folder(&path).entries {
                let path = path.join(name);
                let is_python = path.extension().is_some_and(|extension| extension == "py");
                match kind {
                    EntryKind::File if is_python && self.is_in_suite(&path) => found.push(path),
                    EntryKind::Folder if !self.is_passed_over(&path) && !path.is_symlink() => {
                        waiting.push(path)
                    }
                    _ => {}
                }
            }
        }
        found
    }

    /// Whether a folder is in no project, and is the working directory or lies around it.
    pub(crate) fn is_start(&self, folder: &Path) -> bool {
        self.working_directory.starts_with(folder) && self.folder(folder).project_root.is_none()
    }

    /// The folder that holds the whole suite of a file.
    pub(crate) fn top_of_suite(&self, file: &Path) -> PathBuf {
        let folder = self.folder_of(file);
        let outermost_tests =
            folder.ancestors().take_while(|it| it.is_under_tests || it.is_package).last();
        folder
            .project_root
            .clone()
            .unwrap_or_else(|| outermost_tests.unwrap_or(&folder).path.clone())
    }

    /// What is wrong with the pytest settings that apply in a folder, and their file.
    pub fn settings_error(&self, folder: &Path) -> Option<(PathBuf, String)> {
        self.folder(folder).pytest.error.clone()
    }

    pub(crate) fn folder_of(&self, file: &Path) -> Arc<Folder> {
        self.folder(file.parent().unwrap_or(file))
    }

    pub(crate) fn folder(&self, path: &Path) -> Arc<Folder> {
        if let Some(known) = lock(&self.folders).get(path.as_os_str()) {
            return known.clone();
        }
        let parent = path.parent().map(|parent| crate::limits::deeper(|| self.folder(parent)));
        let folder = Folder::new(self, path, parent);
        lock(&self.folders).entry(path.into()).or_insert(Arc::new(folder)).clone()
    }
}

impl Drop for Files {
    /// A folder holds its parent, and its places hold other folders. Such a ring would never be
    /// freed, and a server makes a new view for each change of configuration.
    fn drop(&mut self) {
        for folder in lock(&self.folders).values() {
            lock(&folder.children).clear();
            lock(&folder.imports).clear();
            lock(&folder.loaded).clear();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frees_the_folders_that_an_import_led_through() {
        let root = tempfile::tempdir().unwrap();
        let package = root.path().join("helpers");
        std::fs::create_dir(&package).unwrap();
        std::fs::write(package.join("__init__.py"), "").unwrap();
        let files = Files::new(root.path().into(), Vec::new(), 1000, Arc::default());
        let imported = files.named(&root.path().join("test_a.py"), b"helpers");
        assert!(imported.is_some_and(|it| it.place.is_some()));

        let folder = Arc::downgrade(&files.folder(&package));
        drop(files);
        assert!(folder.upgrade().is_none());
    }
}
