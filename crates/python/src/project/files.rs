//! One look at the disk, for any number of checks and threads. All paths are absolute.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::hash::Hash;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::folder::Folder;
use super::reads::Digested;
use super::search::{Scope, SuiteIndex};
use super::{Digest, Surroundings, digest_of, lock};
use crate::limits::Refusal;
use crate::source::Source;
use crate::syntax::Module;

/// How much text the shelf holds. Once parsed, it takes some fifteen times as much.
const MAX_SHELF_BYTES: usize = 8 << 20;

/// Unsaved text, by absolute path. It stands in for the file on disk.
pub type Overlay = HashMap<PathBuf, Vec<u8>>;

/// Keyed by strings, which hash and compare much faster than paths.
type ByPath<T> = Mutex<FxHashMap<OsString, T>>;

/// The lock is not held during the work, which may ask for more.
pub(super) fn remember<K, T>(
    known: &Mutex<FxHashMap<K::Owned, T>>,
    key: &K,
    work: impl FnOnce() -> T,
) -> T
where
    K: ?Sized + Hash + Eq + ToOwned<Owned: Hash + Eq>,
    T: Clone,
{
    if let Some(found) = lock(known).get(key) {
        return found.clone();
    }
    let found = work();
    lock(known).entry(key.to_owned()).or_insert(found).clone()
}

/// One text of one file. It is parsed on first use.
pub(super) struct Loaded {
    pub(super) digest: Digest,
    pub(super) source: Result<Arc<Source>, Refusal>,
    module: OnceLock<Result<Module, Refusal>>,
}

impl Loaded {
    pub(super) fn module(&self) -> Result<&Module, Refusal> {
        let parse = || Module::parse(self.source.clone()?);
        self.module.get_or_init(parse).as_ref().map_err(Refusal::clone)
    }
}

/// The helpers that have been read. One is used again only while its text is the same, so a shelf
/// can outlive a look at the disk.
#[derive(Default)]
pub struct Shelf(Mutex<Shelved>);

#[derive(Default)]
struct Shelved {
    files: FxHashMap<OsString, Arc<Loaded>>,
    bytes: usize,
}

impl Shelf {
    fn get(&self, path: &Path) -> Option<Arc<Loaded>> {
        lock(&self.0).files.get(path.as_os_str()).cloned()
    }

    /// Returns the one to use, since another thread may have been quicker.
    fn put(&self, path: &Path, new: Arc<Loaded>) -> Arc<Loaded> {
        let mut shelved = lock(&self.0);
        match shelved.files.get(path.as_os_str()) {
            Some(known) if known.digest == new.digest => return known.clone(),
            _ if shelved.bytes > MAX_SHELF_BYTES => *shelved = Shelved::default(),
            _ => {}
        }
        shelved.bytes += new.source.as_ref().map_or(0, |source| source.text().len());
        shelved.files.insert(path.into(), new.clone());
        new
    }
}

#[derive(Default)]
pub struct Files {
    pub(super) working_directory: PathBuf,
    pub(super) helper_paths: Vec<PathBuf>,
    max_file_size: u32,
    pub(super) overlay: Arc<Overlay>,
    /// Files on disk that are taken not to be there.
    pub(super) absent: Arc<HashSet<PathBuf>>,
    shelf: Arc<Shelf>,
    folders: ByPath<Arc<Folder>>,
    digests: ByPath<Digest>,
    /// What the text of a file says of its role, for those of which that was asked.
    pub(super) roles: ByPath<super::roles::Signs>,
    pub(super) surroundings: ByPath<Arc<Digested<Surroundings>>>,
    /// The files of the suite that each helper leads to.
    pub(super) leads: ByPath<Arc<Digested<Vec<Arc<Path>>>>>,
    pub(super) suites: Mutex<FxHashMap<Scope, Arc<OnceLock<Arc<SuiteIndex>>>>>,
    has_seen_a_change: AtomicBool,
}

impl Files {
    pub fn new(
        working_directory: PathBuf,
        helper_paths: Vec<PathBuf>,
        max_file_size: u32,
        overlay: Arc<Overlay>,
        shelf: Arc<Shelf>,
    ) -> Self {
        Self { working_directory, helper_paths, max_file_size, overlay, shelf, ..Self::default() }
    }

    pub fn without(self, absent: Arc<HashSet<PathBuf>>) -> Self {
        Self { absent, ..self }
    }

    /// The text that stands in for a file, or for the one that it is a link to.
    fn overlaid(&self, path: &Path) -> Option<&Vec<u8>> {
        if self.overlay.is_empty() {
            return None;
        }
        self.overlay.get(path).or_else(|| self.overlay.get(&dunce::canonicalize(path).ok()?))
    }

    pub(super) fn bytes(&self, path: &Path) -> Result<Vec<u8>, Refusal> {
        let too_large = Refusal::TooLarge(self.max_file_size);
        if let Some(text) = self.overlaid(path) {
            let fits = text.len() <= self.max_file_size as usize;
            return if fits { Ok(text.clone()) } else { Err(too_large) };
        }
        if self.absent.contains(path) {
            return Err(Refusal::Unreadable("there is no such file".into()));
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
    pub(super) fn text(&self, path: &Path) -> (Result<Vec<u8>, Refusal>, Digest) {
        let text = self.bytes(path);
        let digest = text.as_deref().map_or_else(digest_of, xxhash_rust::xxh3::xxh3_64);
        if lock(&self.digests).insert(path.into(), digest).is_some_and(|known| known != digest) {
            self.has_seen_a_change.store(true, Ordering::Relaxed);
        }
        (text, digest)
    }

    /// Whether a file changed between two reads, so that some result may rest on both its texts.
    pub fn has_seen_a_change(&self) -> bool {
        self.has_seen_a_change.load(Ordering::Relaxed)
    }

    pub(super) fn digest(&self, path: &Path) -> Digest {
        let known = lock(&self.digests).get(path.as_os_str()).copied();
        known.unwrap_or_else(|| self.text(path).1)
    }

    pub fn read(&self, path: &Path) -> Result<Source, Refusal> {
        Source::new(path.to_owned(), self.text(path).0?)
    }

    /// A file from the shelf or else from disk. `is_shared` puts it on the shelf for other checks.
    pub(super) fn load(&self, path: &Path, is_shared: bool) -> Arc<Loaded> {
        if let Some(shelved) = self.shelf.get(path)
            && shelved.digest == self.digest(path)
        {
            return shelved;
        }
        let (text, digest) = self.text(path);
        let source = text.and_then(|text| Source::new(path.to_owned(), text)).map(Arc::new);
        let loaded = Arc::new(Loaded { digest, source, module: OnceLock::new() });
        if is_shared { self.shelf.put(path, loaded) } else { loaded }
    }

    /// What is wrong with the pytest settings that apply in a folder, and their file.
    pub fn settings_error(&self, folder: &Path) -> Option<(PathBuf, String)> {
        self.folder(folder).pytest.error.clone()
    }

    pub(super) fn folder_of(&self, file: &Path) -> Arc<Folder> {
        self.folder(file.parent().unwrap_or(file))
    }

    pub(super) fn folder(&self, path: &Path) -> Arc<Folder> {
        remember(&self.folders, path.as_os_str(), || {
            let parent = path.parent().map(|parent| crate::limits::deeper(|| self.folder(parent)));
            Arc::new(Folder::new(self, path, parent))
        })
    }
}
