//! Finds the file behind an import, as pytest's `sys.path` would.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::files::remember;
use super::folder::{EntryKind, Folder};
use super::names::is_standard_module;
use super::reads::Digested;
use super::{Digest, Files, digest_of};

/// A module or package on disk.
#[derive(Clone, Hash)]
pub(crate) struct Place {
    /// The module's file, or the package's `__init__.py`.
    pub(super) file: Option<Arc<Path>>,
    pub(super) folder: Option<Arc<Path>>,
    /// It was found beside a test or a conftest, so it belongs to the suite whatever its name.
    pub(super) is_beside_tests: bool,
    is_in_suite: bool,
    /// Tells apart two modules of the same name.
    pub(crate) identity: Digest,
}

impl Place {
    pub(crate) fn file(&self) -> Option<&Arc<Path>> {
        self.file.as_ref()
    }

    /// Its file, if that belongs to the test suite. The library under test is never followed.
    pub(crate) fn file_in_suite(&self) -> Option<&Arc<Path>> {
        if self.is_beside_tests || self.is_in_suite { self.file.as_ref() } else { None }
    }
}

/// A dotted name that starts at a top-level module.
#[derive(Clone, Hash)]
#[expect(clippy::derived_hash_with_manual_eq, reason = "the hash is only for digests")]
pub(crate) struct Imported {
    pub(crate) path: Vec<u8>,
    /// Set if the name is a module or package of the project.
    pub(crate) place: Option<Place>,
}

impl Imported {
    pub(crate) fn last_part(&self) -> &[u8] {
        self.path.rsplit(|&byte| byte == b'.').next().unwrap_or_default()
    }

    pub(crate) fn is_standard(&self) -> bool {
        is_standard_module(crate::source::first_word(&self.path))
    }

    /// `self.name`. `find` looks for a module of that name in a package's folder.
    pub(super) fn inner(&self, name: &[u8], find: impl FnOnce(&Path) -> Option<Place>) -> Self {
        let place = self.place.as_ref().and_then(|package| {
            let found = find(package.folder.as_ref()?)?;
            Some(Place { is_beside_tests: package.is_beside_tests, ..found })
        });
        Self { path: [&self.path[..], b".", name].concat(), place }
    }
}

/// One module may have two names, as when a relative import starts in a namespace package. And in a
/// repository of several projects, two may have one.
impl PartialEq for Imported {
    fn eq(&self, other: &Self) -> bool {
        match (&self.place, &other.place) {
            (Some(own), Some(other)) => own.identity == other.identity,
            _ => self.path == other.path,
        }
    }
}

impl Folder {
    /// Whether it is the folder of the importing file, or has a conftest.
    fn holds_tests_for(&self, start: &Self) -> bool {
        std::ptr::eq(self, start) || self.has("conftest.py", EntryKind::File)
    }
}

impl Files {
    /// The module or package of some name in a folder.
    pub(super) fn submodule(&self, folder: &Path, name: &[u8]) -> Option<Place> {
        self.place_in(&self.folder(folder), name)
    }

    fn place_in(&self, folder: &Folder, name: &[u8]) -> Option<Place> {
        remember(&folder.children, name, || {
            let stem = str::from_utf8(name).ok()?;
            let file = [stem, ".py"].concat();
            let is_file = folder.has(&file, EntryKind::File);
            if folder.has(stem, EntryKind::Folder) {
                let package = self.folder(&folder.path.join(stem));
                if package.is_package || !is_file {
                    return Some(self.package(&package));
                }
            }
            is_file.then(|| self.place(Some(folder.path.join(file)), None))
        })
    }

    fn package(&self, folder: &Folder) -> Place {
        let file = if folder.is_package { Some(folder.path.join("__init__.py")) } else { None };
        self.place(file, Some(&folder.path))
    }

    fn place(&self, file: Option<PathBuf>, folder: Option<&Path>) -> Place {
        Place {
            is_in_suite: file.as_ref().is_some_and(|file| self.is_in_suite(file)),
            identity: digest_of(folder.or(file.as_deref()).map(Path::as_os_str)),
            file: file.map(Arc::from),
            folder: folder.map(Arc::from),
            is_beside_tests: false,
        }
    }

    /// The folders that may be on `sys.path` for the files of a folder, in order.
    fn search_path<'s>(
        &'s self,
        start: &'s Arc<Folder>,
        name: &'s [u8],
    ) -> impl Iterator<Item = Arc<Folder>> {
        let ancestors =
            start.ancestors_in_project().filter(|it| !it.is_package || it.is_project_root());
        // The project's root is there only by the way pytest is run, unless it has the test or a conftest.
        let (sure, likely): (Vec<_>, Vec<_>) =
            ancestors.partition(|it| !it.is_project_root() || it.holds_tests_for(start));
        let outside_package = start.ancestors().find(|folder| !folder.is_package);
        let helper_roots = self.helper_paths.iter().flat_map(|path| path.ancestors().take(2));
        let configured = start.pytest.pythonpath.iter().map(PathBuf::as_path).chain(helper_roots);
        let with_sources =
            start.ancestors_in_project().filter(|it| it.has("src", EntryKind::Folder));
        // A namespace package around the file is on the path somehow, wherever it lies.
        let namespaces = start.ancestors_in_project().filter(move |it| {
            it.name() == name && !it.is_package && !it.is_under_tests && !it.is_project_root()
        });
        (sure.into_iter().chain(outside_package.filter(|it| !it.is_project_root())).cloned())
            .chain(configured.map(|path| self.folder(path)))
            .chain(likely.into_iter().cloned())
            .chain(with_sources.map(|folder| self.folder(&folder.path.join("src"))))
            .chain(namespaces.filter_map(|it| it.parent.clone()))
            .chain(start.pytest.appended_paths.iter().map(|path| self.folder(path)))
    }

    /// Where `import name` leads from a folder.
    fn top_level(&self, start: &Arc<Folder>, name: &[u8]) -> Option<Place> {
        let mut namespaces = Vec::new();
        for folder in self.search_path(start, name) {
            let Some(place) = self.place_in(&folder, name) else { continue };
            let is_beside_tests =
                folder.holds_tests_for(start) && !self.is_under_test(&folder, name, &place);
            let place = Place { is_beside_tests, ..place };
            if place.file.is_some() {
                return Some(place);
            }
            namespaces.push(place);
        }
        // As in Python, a folder without `__init__.py` is the last resort. One of tests only mirrors the package.
        let folder_of = |it: &Place| it.folder.as_ref().map(|it| self.folder(it));
        let is_mirror = |it: &Place| folder_of(it).is_some_and(|it| self.has_test_files(&it));
        let namespace = namespaces.into_iter().min_by_key(is_mirror);
        match namespace.as_ref().and_then(folder_of) {
            Some(folder) if self.is_surely_a_namespace_package(&folder) => namespace,
            _ => self.in_source_root(start, name).or(namespace),
        }
    }

    /// Such a folder goes before a member's package of its name, as each member may have its own `tests`.
    fn is_surely_a_namespace_package(&self, folder: &Folder) -> bool {
        let has_modules = folder.python_files().next().is_some() && !folder.has_manifest();
        matches!(folder.name(), b"tests" | b"test") || has_modules && !self.has_test_files(folder)
    }

    /// The only package of a name in `python`, `lib` or a member of the project, which would be installed.
    fn in_source_root(&self, start: &Folder, name: &[u8]) -> Option<Place> {
        let root = self.folder(start.project_root.as_ref()?);
        let folders = root.source_roots.get_or_init(|| self.source_roots(&root)).iter();
        let mut packages = folders
            .filter_map(|it| self.submodule(it, name))
            .filter(|it| it.file.is_some() && it.folder.is_some());
        packages.next().filter(|_| packages.next().is_none())
    }

    /// A member lies one or two folders down, as in `backend` or `packages/core`.
    fn source_roots(&self, root: &Folder) -> Vec<PathBuf> {
        let inner = |folder: &Folder| {
            let all = self.entered_subfolders(folder).map(|it| self.folder(&it));
            Vec::from_iter(all.filter(|it| !it.is_package && !it.is_under_tests))
        };
        let children = inner(root);
        let members = children.iter().flat_map(|it| inner(it)).chain(children.clone());
        let members = members.filter(|it| it.has_manifest());
        let mut roots = vec![root.path.join("python"), root.path.join("lib")];
        roots.extend(members.flat_map(|it| [it.path.join("src"), it.path.clone()]));
        roots.sort_unstable();
        roots.dedup();
        roots
    }

    /// The modules that a folder's files load with a name such as `a.b` or `..a`, outermost first.
    pub(super) fn loaded_by(&self, folder: &Path, dotted: &[u8]) -> Arc<Digested<Vec<Imported>>> {
        let start = self.folder(folder);
        remember(&start.loaded, dotted, || {
            Arc::new(Digested::new(self.find_loaded(&start, dotted)))
        })
    }

    fn find_loaded(&self, start: &Arc<Folder>, dotted: &[u8]) -> Vec<Imported> {
        let mut names = dotted.split(|&byte| byte == b'.').filter(|name| !name.is_empty());
        let first = match dotted.iter().take_while(|&&byte| byte == b'.').count() {
            0 => names.next().map(|name| {
                let find = || remember(&start.imports, name, || self.top_level(start, name));
                let place = if is_standard_module(name) { None } else { find() };
                Imported { path: name.to_vec(), place }
            }),
            dots => start.ancestors().nth(dots - 1).map(|folder| {
                let outer = folder.ancestors().skip(1).take_while(|outer| outer.is_package);
                let mut parts: Vec<_> =
                    [folder].into_iter().chain(outer).map(|it| it.name()).collect();
                parts.reverse();
                Imported { path: parts.join(&b'.'), place: Some(self.package(folder)) }
            }),
        };
        let next = |outer: &Imported| {
            let name = names.next()?;
            Some(outer.inner(name, |folder| self.submodule(folder, name)))
        };
        std::iter::successors(first, next).collect()
    }

    /// Whether `name` is the package that a folder lies in, or another that its project holds.
    pub(super) fn is_own_package(&self, folder: &Path, name: &[u8]) -> bool {
        let start = self.folder(folder);
        let is_found_in_the_project = || {
            let loaded = self.loaded_by(folder, name);
            let place = loaded.value.first().and_then(|it| it.place.as_ref());
            let file = place.filter(|it| it.file_in_suite().is_none()).and_then(Place::file);
            file.zip(start.project_root.as_ref()).is_some_and(|(it, root)| it.starts_with(root))
        };
        let packages =
            start.ancestors_in_project().filter(|it| it.is_package && !it.is_under_tests);
        if let Some(package) = packages.last() {
            // A Django site's apps are one program. Other packages side by side may be strangers.
            let is_an_app =
                package.ancestors_in_project().any(|it| it.has("manage.py", EntryKind::File));
            return package.name() == name || is_an_app && is_found_in_the_project();
        }
        let Some(root) = &start.project_root else { return false };
        let holds = |path: &Path| {
            self.place_in(&self.folder(path), name).is_some_and(|it| it.file.is_some())
        };
        holds(root)
            || holds(&root.join("src"))
            || self.in_source_root(&start, name).is_some()
            || is_found_in_the_project()
    }
}
