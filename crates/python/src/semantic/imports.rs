//! Finds the file behind an import, as pytest's `sys.path` would.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::files::lock;
use super::{Context, Folder, Project};
use crate::semantic::names::is_standard_module;
use crate::source::imports::Import;
use crate::syntax::Module;

/// A module or package on disk.
#[derive(Clone)]
pub(crate) struct Place {
    /// The module's file, or the package's `__init__.py`.
    file: Option<Arc<Path>>,
    folder: Option<Arc<Folder>>,
    /// It was found beside a test or a conftest, so it belongs to the suite whatever its folder is called.
    is_beside_tests: bool,
    /// It is in the test tree or a helper folder.
    is_in_suite: bool,
}

impl Place {
    /// Its file, if that belongs to the test suite. The library under test is never read.
    fn file_in_suite(&self) -> Option<&Arc<Path>> {
        self.file.as_ref().filter(|_| self.is_beside_tests || self.is_in_suite)
    }

    /// Tells apart two modules of the same name.
    pub(crate) fn identity(&self) -> usize {
        let folder = self.folder.as_ref().map(|folder| Arc::as_ptr(folder).addr());
        folder.or(self.file.as_ref().map(|file| Arc::as_ptr(file).addr())).unwrap_or(0)
    }
}

impl Project {
    fn place_in(&self, folder: &Folder, name: &[u8]) -> Option<Place> {
        let mut children = lock(&folder.children);
        if let Some(known) = children.get(name) {
            return known.clone();
        }
        let path = folder.path.join(str::from_utf8(name).ok()?);
        let package = path.is_dir().then(|| self.package(self.folder(&path)));
        let module = Some(path.with_extension("py")).filter(|file| self.is_file(file));
        let module = module.map(|file| self.place(Some(file), None));
        let place = package.clone().filter(|package| package.file.is_some()).or(module).or(package);
        children.insert(name.into(), place.clone());
        place
    }

    fn package(&self, folder: Arc<Folder>) -> Place {
        self.place(folder.is_package.then(|| folder.path.join("__init__.py")), Some(folder))
    }

    fn place(&self, file: Option<PathBuf>, folder: Option<Arc<Folder>>) -> Place {
        let is_in_suite = file
            .as_ref()
            .is_some_and(|file| self.is_in_helper_path(file) || self.is_in_test_tree(file));
        Place { file: file.map(Arc::from), folder, is_beside_tests: false, is_in_suite }
    }

    pub(crate) fn submodule(&self, package: &Place, name: &[u8]) -> Option<Place> {
        let found = self.place_in(package.folder.as_ref()?, name)?;
        Some(Place { is_beside_tests: package.is_beside_tests, ..found })
    }

    /// Where `import name` leads from a file.
    pub(crate) fn top_level(&self, importer: &Path, name: &[u8]) -> Option<Place> {
        if is_standard_module(name) {
            return None;
        }
        let start = self.folder_of(importer);
        if let Some(known) = lock(&start.imports).get(name) {
            return known.clone();
        }
        let in_project =
            start.ancestors().take_while(|folder| folder.project_root == start.project_root);
        let ancestors =
            in_project.filter(|folder| !folder.is_package || folder.is_project_root()).cloned();
        let outside_package = start.ancestors().find(|folder| !folder.is_package).cloned();
        let helper_roots = self.helper_paths.iter().flat_map(|path| path.ancestors().take(2));
        let configured =
            start.pytest.pythonpath.iter().map(|path| path.as_path()).chain(helper_roots);
        let search_path =
            ancestors.chain(outside_package).chain(configured.map(|path| self.folder(path)));
        let found: Vec<Place> = search_path
            .filter_map(|folder| {
                let place = self.place_in(&folder, name)?;
                let holds_tests = Arc::ptr_eq(&folder, &start)
                    || folder.conftests.first().and_then(|file| file.parent())
                        == Some(&folder.path);
                // A package at the top of a project is the library under test.
                let is_top = folder.is_project_root()
                    || folder.project_root.is_none() && folder.path == self.working_directory;
                Some(Place {
                    is_beside_tests: holds_tests && (place.folder.is_none() || !is_top),
                    ..place
                })
            })
            .collect();
        // As in Python, a folder without `__init__.py` is the last resort.
        let place = found.iter().find(|place| place.file.is_some()).or(found.first()).cloned();
        lock(&start.imports).entry(name.into()).or_insert(place).clone()
    }

    /// The package that `level` leading dots name in a file, with its dotted name.
    pub(crate) fn relative_package(
        &self,
        importer: &Path,
        level: usize,
    ) -> Option<(Place, Vec<Vec<u8>>)> {
        let folder = self.folder_of(importer).ancestors().nth(level - 1)?.clone();
        let outer = folder.ancestors().skip(1).take_while(|outer| outer.is_package);
        let mut name: Vec<_> =
            [&folder].into_iter().chain(outer).map(|package| package.name().to_vec()).collect();
        name.reverse();
        Some((self.package(folder), name))
    }

    /// A file's folders and stem, and the index from which they are its importable name.
    pub(crate) fn dotted_path<'p>(&self, file: &'p Path) -> (Vec<&'p [u8]>, usize) {
        let folders = file.parent().into_iter().flatten();
        let stem = file.file_stem().filter(|&stem| stem != "__init__");
        let parts: Vec<_> = folders.chain(stem).map(|part| part.as_encoded_bytes()).collect();
        let packages =
            self.folder_of(file).ancestors().take_while(|folder| folder.is_package).count();
        let importable = parts.len().saturating_sub(packages + usize::from(stem.is_some()));
        (parts, importable)
    }

    /// Whether `name` is the package that a file lies in or, for a test tree outside any, one that its project holds.
    pub(crate) fn is_own_package(&self, file: &Path, name: &[u8]) -> bool {
        let start = self.folder_of(file);
        let in_project =
            || start.ancestors().take_while(|folder| folder.project_root == start.project_root);
        if let Some(package) =
            in_project().filter(|folder| folder.is_package && !folder.is_under_tests).last()
        {
            return package.name() == name;
        }
        let holds =
            |folder: &Folder| self.place_in(folder, name).is_some_and(|place| place.file.is_some());
        in_project().any(|folder| {
            folder.is_project_root()
                && (holds(folder) || holds(&self.folder(&folder.path.join("src"))))
        })
    }

    /// The files of the test suite that an import statement loads, outermost package first.
    fn imported_files(&self, importer: &Module, import: &Import) -> Vec<Arc<Path>> {
        let mut names = import.module.iter().chain(&import.member);
        let first = match import.level {
            0 => names.next().and_then(|name| self.top_level(importer.path(), name)),
            level => self.relative_package(importer.path(), level).map(|(place, _)| place),
        };
        let places = std::iter::successors(first, |place| self.submodule(place, names.next()?));
        places.filter_map(|place| place.file_in_suite().cloned()).collect()
    }

    /// The files of the test suite that a file's `pytest_plugins` names.
    fn plugin_files(&self, module: &Module) -> Vec<Arc<Path>> {
        let declarations = module.pieces().iter().map(|piece| module.piece_text(piece));
        let declarations = declarations.filter(|text| text.starts_with(b"pytest_plugins"));
        let strings = declarations.flat_map(crate::source::tokens::tokens).filter_map(|token| {
            match token.text {
                [b'"' | b'\'', name @ .., _] => Some(name),
                _ => None,
            }
        });
        let find = |name: &[u8]| {
            let path = name.split(|&byte| byte == b'.').collect();
            self.imported_files(
                module,
                &Import { level: 0, module: path, member: None, alias: None },
            )
            .pop()
        };
        strings.filter_map(find).collect()
    }

    /// The helpers, conftests and plugins that a file uses directly.
    pub fn files_used_by(&self, module: &Module) -> Vec<Arc<Path>> {
        let imported = module.imports().flat_map(|import| self.imported_files(module, &import));
        imported
            .chain(self.folder_of(module.path()).conftests.iter().cloned())
            .chain(self.plugin_files(module))
            .collect()
    }
}

impl<'a> Context<'a> {
    pub(crate) fn enter(self, place: &Place) -> Option<&'a Module> {
        self.module(place.file_in_suite()?)
    }

    /// The innermost module of the test suite that an import statement loads.
    pub(crate) fn imported_module(self, importer: &Module, import: &Import) -> Option<&'a Module> {
        self.module(&self.project.imported_files(importer, import).pop()?)
    }

    pub(crate) fn plugins(self, module: &Module) -> Vec<&'a Module> {
        self.project.plugin_files(module).iter().filter_map(|path| self.module(path)).collect()
    }
}
