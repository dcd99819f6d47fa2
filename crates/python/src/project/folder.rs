//! What holds for every file in one folder.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::imports::Place;
use super::plugins::{DECLARING_FILES, entry_points_in};
use super::reads::Digested;
use super::{Files, Imported};
use crate::settings::{Settings, may_add_lines};
use crate::syntax::Module;

type ByName<T> = Mutex<FxHashMap<Vec<u8>, T>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum EntryKind {
    File,
    Folder,
    Other,
}

/// The files from which a distribution is built.
const MANIFESTS: [&str; 2] = ["pyproject.toml", "setup.py"];

/// Whether a file is of a sort that a folder's listing keeps, and whose changes git is asked for.
pub fn is_python_or_settings(path: &Path) -> bool {
    matches!(path.extension().and_then(OsStr::to_str), Some("py" | "toml" | "ini" | "cfg"))
}

pub(super) struct Folder {
    pub(super) path: PathBuf,
    pub(super) parent: Option<Arc<Folder>>,
    /// One listing answers every later question about what exists here.
    entries: FxHashMap<OsString, EntryKind>,
    pub(super) is_package: bool,
    /// The top of the repository or, without one, the outermost folder with a project's files.
    pub(super) project_root: Option<PathBuf>,
    pub(super) is_under_tests: bool,
    /// Nearest first.
    pub(super) conftests: Vec<Arc<Path>>,
    pub(super) pytest: Arc<Settings>,
    /// The plugins that the project gives pytest by being installed.
    pub(super) entry_points: Vec<String>,
    pub(super) has_test_files: OnceLock<bool>,
    pub(super) census: OnceLock<super::roles::Census>,
    /// For a project's root, the other folders that hold its packages.
    pub(super) source_roots: OnceLock<Vec<PathBuf>>,
    pub(super) files_of_commands: OnceLock<Vec<PathBuf>>,
    /// The modules and packages in it, as far as they were asked for.
    pub(super) children: ByName<Option<Place>>,
    /// The same for top-level names imported by its files.
    pub(super) imports: ByName<Option<Place>>,
    /// The modules that each dotted name loads when one of its files imports it.
    pub(super) loaded: ByName<Arc<Digested<Vec<Imported>>>>,
}

/// Whether a file is the lock or the metadata that Emacs or macOS keeps beside another.
pub fn is_sidecar(name: &OsStr) -> bool {
    matches!(name.as_encoded_bytes(), [b'.', b'#' | b'_', ..])
}

pub(super) fn is_python(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "py")
}

/// The entries that could matter: Python and settings files, folders, and `.git`.
fn list(files: &Files, folder: &Path) -> FxHashMap<OsString, EntryKind> {
    let mut entries = FxHashMap::default();
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let kind = match entry.file_type() {
            Ok(kind) if kind.is_symlink() => entry.path().metadata().map(|it| it.file_type()),
            kind => kind,
        };
        let name = entry.file_name();
        let kind = match kind {
            _ if is_sidecar(&name) => continue,
            Ok(kind) if kind.is_dir() => EntryKind::Folder,
            Ok(kind) if kind.is_file() && is_python_or_settings(Path::new(&name)) => {
                EntryKind::File
            }
            _ if name == ".git" => EntryKind::Other,
            _ => continue,
        };
        entries.insert(name, kind);
    }
    for below in files.overlay.keys().filter_map(|file| file.strip_prefix(folder).ok()) {
        let kind = if below.iter().count() > 1 { EntryKind::Folder } else { EntryKind::File };
        entries.extend(below.iter().next().map(|name| (name.into(), kind)));
    }
    if !files.absent.is_empty() {
        entries.retain(|name, _| !files.absent.contains(&folder.join(name)));
    }
    entries
}

impl Folder {
    pub(super) fn new(files: &Files, path: &Path, parent: Option<Arc<Folder>>) -> Self {
        let entries = list(files, path);
        let has = |name: &str| entries.get(OsStr::new(name)) == Some(&EntryKind::File);
        let read = |name: &str| if has(name) { files.bytes(&path.join(name)).ok() } else { None };

        let own_settings = Settings::in_folder(path, read);
        let outer_root = parent.as_ref().and_then(|parent| parent.project_root.clone());
        let is_outermost = outer_root.is_none();
        let is_repository = entries.contains_key(OsStr::new(".git"));
        let is_checkout = is_repository || is_outermost && MANIFESTS.into_iter().any(has);
        let is_root =
            is_checkout || is_outermost && (own_settings.is_some() || has("testvet.toml"));
        // Without a repository, the working directory is the best sign of where the project starts.
        let is_start = path == files.working_directory;
        let is_below_start = path.starts_with(&files.working_directory) && !is_start;
        let is_boundary = is_repository || is_outermost && !is_below_start && (is_root || is_start);

        // A `tests` folder may hold its own pytest.ini, but a checkout that is named so is not one.
        let name = path.file_name().unwrap_or_default();
        let is_tests = name.eq_ignore_ascii_case("tests") || name.eq_ignore_ascii_case("test");
        let is_under_tests = is_tests && !is_checkout
            || !is_boundary && parent.as_ref().is_some_and(|parent| parent.is_under_tests);

        // Run from the top, pytest loads the top conftest even for a folder with its own settings.
        let mut conftests: Vec<Arc<Path>> = Vec::new();
        if has("conftest.py") {
            conftests.push(path.join("conftest.py").into());
        }
        let declaring = DECLARING_FILES.into_iter().filter_map(read);
        let mut entry_points: Vec<_> = declaring.flat_map(|it| entry_points_in(&it)).collect();
        if !is_root && let Some(parent) = &parent {
            conftests.extend(parent.conftests.iter().cloned());
            entry_points.extend(parent.entry_points.iter().cloned());
        }

        let outer_settings = || parent.as_ref().map(|it| it.pytest.clone()).unwrap_or_default();
        let mut pytest = own_settings.map_or_else(outer_settings, Arc::new);
        if let Some(text) = read("conftest.py")
            && may_add_lines(&text)
            && let Ok(conftest) = Module::new(path.join("conftest.py"), text)
        {
            pytest = Arc::new(pytest.with_lines_of(&conftest));
        }
        Self {
            path: path.to_owned(),
            is_package: has("__init__.py"),
            project_root: if is_root { Some(path.to_owned()) } else { outer_root },
            is_under_tests,
            conftests,
            pytest,
            entry_points,
            census: OnceLock::new(),
            source_roots: OnceLock::new(),
            files_of_commands: OnceLock::new(),
            has_test_files: OnceLock::new(),
            children: Mutex::default(),
            imports: Mutex::default(),
            loaded: Mutex::default(),
            entries,
            parent,
        }
    }

    pub(super) fn has(&self, name: impl AsRef<OsStr>, kind: EntryKind) -> bool {
        self.entries.get(name.as_ref()) == Some(&kind)
    }

    /// The paths of its entries of one kind, in no order.
    pub(super) fn paths_of(&self, kind: EntryKind) -> impl Iterator<Item = PathBuf> {
        let entries = self.entries.iter().filter(move |(_, own)| **own == kind);
        entries.map(|(name, _)| self.path.join(name))
    }

    /// In no order.
    pub(super) fn python_files(&self) -> impl Iterator<Item = PathBuf> {
        self.paths_of(EntryKind::File).filter(|it| is_python(it))
    }

    /// The folder itself, then its parents.
    pub(super) fn ancestors(self: &Arc<Self>) -> impl Iterator<Item = &Arc<Self>> {
        std::iter::successors(Some(self), |folder| folder.parent.as_ref())
    }

    /// Those of them that are in the same project.
    pub(super) fn ancestors_in_project(self: &Arc<Self>) -> impl Iterator<Item = &Arc<Self>> {
        let root = |folder: &'_ Self| folder.project_root.as_ref().map(|it| it.as_os_str().len());
        self.ancestors().take_while(move |folder| root(folder) == root(self))
    }

    pub(super) fn is_project_root(&self) -> bool {
        self.project_root.as_ref().is_some_and(|root| root.as_os_str() == self.path.as_os_str())
    }

    pub(super) fn has_manifest(&self) -> bool {
        MANIFESTS.iter().any(|it| self.has(it, EntryKind::File))
    }

    pub(super) fn name(&self) -> &[u8] {
        self.path.file_name().unwrap_or_default().as_encoded_bytes()
    }

    /// Whether it holds other people's code or a tool's own files.
    pub(super) fn is_foreign(&self) -> bool {
        self.name().starts_with(b".")
            || matches!(self.name(), b"site-packages" | b"node_modules" | b"__pycache__")
            || self.has("pyvenv.cfg", EntryKind::File)
            || self.has("conda-meta", EntryKind::Folder)
    }
}
