//! What a view of the files has read, so that a server can tell what a change has outdated.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use rustc_hash::{FxHashMap, FxHashSet};

use super::lock;

/// What a path was read as. A change to a later kind outdates more.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    Python,
    Folder,
    Configuration,
}

/// A path's time of change and size, if it exists.
type Stamp = Option<(SystemTime, u64)>;

fn stamp(path: &Path) -> Stamp {
    let metadata = path.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

/// What is looked for in the other files of a suite.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Sought {
    Use,
    /// A use that is not of the other file's own function or class.
    UseFromOutside,
}

/// One search of a suite for a word.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct WordSearch {
    pub(crate) word: Vec<u8>,
    pub(crate) sought: Sought,
    /// The file in which it was found.
    pub(crate) witness: Option<PathBuf>,
}

/// What the check of one file took from other Python files.
#[derive(Default)]
pub struct Dependencies {
    modules: FxHashSet<OsString>,
    pub(crate) searches: FxHashSet<WordSearch>,
}

impl Dependencies {
    pub fn has_module(&self, path: &Path) -> bool {
        self.modules.contains(path.as_os_str())
    }
}

/// It serves one check at a time.
#[derive(Default)]
pub struct Journal {
    inputs: Mutex<FxHashMap<OsString, (Input, Stamp)>>,
    dependencies: Mutex<Dependencies>,
}

impl Journal {
    /// Call it before the read, so that a write between the two is not missed.
    pub fn note_input(&self, path: &Path, input: Input) {
        let mut inputs = lock(&self.inputs);
        let (known, _) = inputs.entry(path.into()).or_insert_with(|| (input, stamp(path)));
        *known = input.max(*known);
    }

    pub fn input_at(&self, path: &Path) -> Option<Input> {
        lock(&self.inputs).get(path.as_os_str()).map(|&(input, _)| input)
    }

    /// The inputs that have changed on disk since they were noted, or since the last call.
    pub fn changed_inputs(&self) -> Vec<PathBuf> {
        let mut changed = Vec::new();
        for (path, (_, known)) in lock(&self.inputs).iter_mut() {
            let current = stamp(Path::new(path));
            if current != *known {
                *known = current;
                changed.push(path.into());
            }
        }
        changed
    }

    pub(crate) fn note_module(&self, path: &Path) {
        let mut dependencies = lock(&self.dependencies);
        if !dependencies.has_module(path) {
            dependencies.modules.insert(path.into());
        }
    }

    pub(crate) fn note_search(&self, search: WordSearch) {
        lock(&self.dependencies).searches.insert(search);
    }

    /// Those that were noted since the last call.
    pub fn take_dependencies(&self) -> Dependencies {
        std::mem::take(&mut lock(&self.dependencies))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_change_on_disk_is_told_once() {
        let folder = tempfile::tempdir().unwrap();
        let (path, journal) = (folder.path().join("pytest.ini"), Journal::default());
        journal.note_input(&path, Input::Configuration);
        assert!(journal.changed_inputs().is_empty());
        for text in ["made", "made longer"] {
            std::fs::write(&path, text).unwrap();
            assert_eq!(journal.changed_inputs(), [path.as_path()]);
            assert!(journal.changed_inputs().is_empty());
        }
        std::fs::remove_file(&path).unwrap();
        assert_eq!(journal.changed_inputs(), [path]);
    }
}
