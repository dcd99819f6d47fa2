//! Finds the file behind an import, as pytest's `sys.path` would.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use smallvec::SmallVec;

use super::folder::EntryKind;
use super::names::is_standard_module;
use super::{Files, Folder, lock};
use crate::source::imports::Import;
use crate::source::tag::Tag;
use crate::syntax::{Module, Skim};

/// A module or package on disk.
#[derive(Clone)]
pub(crate) struct Place {
    /// The module's file, or the package's `__init__.py`.
    pub(super) file: Option<Arc<Path>>,
    folder: Option<Arc<Folder>>,
    /// It was found beside a test or a conftest, so it belongs to the suite whatever its name.
    is_beside_tests: bool,
    is_in_suite: bool,
}

impl Place {
    /// Its file, if that belongs to the test suite. The library under test is never followed.
    pub(crate) fn file_in_suite(&self) -> Option<&Arc<Path>> {
        if self.is_beside_tests || self.is_in_suite { self.file.as_ref() } else { None }
    }

    /// Whether it is a module or a folder of the test suite.
    pub(crate) fn is_in_suite(&self) -> bool {
        self.is_beside_tests
            || self.is_in_suite
            || self.folder.as_ref().is_some_and(|it| it.is_under_tests)
    }

    /// Tells apart two modules of the same name.
    pub(crate) fn identity(&self) -> usize {
        let folder = self.folder.as_ref().map(|folder| Arc::as_ptr(folder).addr());
        folder.or(self.file.as_ref().map(|file| Arc::as_ptr(file).addr())).unwrap_or(0)
    }
}

/// A dotted name that starts at a top-level module.
#[derive(Clone)]
pub(crate) struct Imported {
    pub(crate) path: Vec<u8>,
    /// Set if the name is a module or package of the project.
    pub(crate) place: Option<Place>,
}

impl Imported {
    pub(crate) fn last_part(&self) -> &[u8] {
        self.path.rsplit(|&byte| byte == b'.').next().unwrap_or_default()
    }

    /// Whether it is a module or a folder of the test suite.
    pub(crate) fn is_in_suite(&self) -> bool {
        self.place.as_ref().is_some_and(Place::is_in_suite)
    }

    pub(crate) fn is_standard(&self) -> bool {
        is_standard_module(crate::source::first_word(&self.path))
    }
}

impl Files {
    fn place_in(&self, folder: &Folder, name: &[u8]) -> Option<Place> {
        if let Some(known) = lock(&folder.children).get(name) {
            return known.clone();
        }
        let stem = str::from_utf8(name).ok()?;
        let file = [stem, ".py"].concat();
        let (is_folder, is_file) =
            (folder.has(stem, EntryKind::Folder), folder.has(&file, EntryKind::File));
        if !is_folder && !is_file {
            return None;
        }
        let package = if is_folder { Some(self.folder(&folder.path.join(stem))) } else { None };
        let place = match package {
            Some(package) if package.is_package || !is_file => self.package(package),
            _ => self.place(Some(folder.path.join(file)), None),
        };
        lock(&folder.children).entry(name.into()).or_insert(Some(place)).clone()
    }

    fn package(&self, folder: Arc<Folder>) -> Place {
        let file = if folder.is_package { Some(folder.path.join("__init__.py")) } else { None };
        self.place(file, Some(folder))
    }

    fn place(&self, file: Option<PathBuf>, folder: Option<Arc<Folder>>) -> Place {
        let is_in_suite = file.as_ref().is_some_and(|file| self.is_in_suite(file));
        Place { file: file.map(Arc::from), folder, is_beside_tests: false, is_in_suite }
    }

    /// `owner.name`, taken for a submodule.
    pub(crate) fn submodule(&self, owner: &Imported, name: &[u8]) -> Imported {
        let path = [&owner.path[..], b".", name].concat();
        Imported { path, place: self.inner_place(owner, name) }
    }

    /// Where that is, if it is one.
    pub(crate) fn inner_place(&self, owner: &Imported, name: &[u8]) -> Option<Place> {
        let package = owner.place.as_ref()?;
        let found = self.place_in(package.folder.as_ref()?, name)?;
        Some(Place { is_beside_tests: package.is_beside_tests, ..found })
    }

    /// Where `import name` leads from a folder.
    fn top_level(&self, start: &Arc<Folder>, name: &[u8]) -> Option<Place> {
        if is_standard_module(name) {
            return None;
        }
        if let Some(known) = lock(&start.imports).get(name) {
            return known.clone();
        }
        let ancestors =
            start.ancestors_in_project().filter(|it| !it.is_package || it.is_project_root());
        let outside_package = start.ancestors().find(|folder| !folder.is_package);
        let helper_roots = self.helper_paths.iter().flat_map(|path| path.ancestors().take(2));
        let configured = start.pytest.pythonpath.iter().map(PathBuf::as_path).chain(helper_roots);
        let with_sources =
            start.ancestors_in_project().filter(|it| it.has("src", EntryKind::Folder));
        let search_path = (ancestors.chain(outside_package).cloned())
            .chain(configured.map(|path| self.folder(path)))
            .chain(with_sources.map(|folder| self.folder(&folder.path.join("src"))));
        let mut best = None;
        for folder in search_path {
            let Some(place) = self.place_in(&folder, name) else { continue };
            let holds_tests =
                Arc::ptr_eq(&folder, start) || folder.has("conftest.py", EntryKind::File);
            // A package at the top of a project is the library under test.
            let is_top = folder.is_project_root()
                || folder.project_root.is_none() && folder.path == self.working_directory;
            let is_beside_tests = holds_tests && (place.folder.is_none() || !is_top);
            let place = Place { is_beside_tests, ..place };
            // As in Python, a folder without `__init__.py` is the last resort.
            if place.file.is_some() {
                best = Some(place);
                break;
            }
            best.get_or_insert(place);
        }
        lock(&start.imports).entry(name.into()).or_insert(best).clone()
    }

    /// The modules that an import statement loads, outermost first, without its member.
    pub(crate) fn loaded_by(&self, importer: &Path, import: &Import) -> Arc<[Imported]> {
        let start = self.folder_of(importer);
        let mut spelling = SmallVec::<[u8; 128]>::from_elem(b'.', import.level);
        for part in &import.module {
            spelling.extend_from_slice(part);
            spelling.push(b'.');
        }
        if let Some(known) = lock(&start.loaded).get(&spelling[..]) {
            return known.clone();
        }
        let loaded = self.find_loaded(&start, import);
        lock(&start.loaded).entry(spelling[..].into()).or_insert(loaded).clone()
    }

    fn find_loaded(&self, start: &Arc<Folder>, import: &Import) -> Arc<[Imported]> {
        let mut names = import.module.iter();
        let first = match import.level {
            0 => names
                .next()
                .map(|it| Imported { path: it.to_vec(), place: self.top_level(start, it) }),
            level => start.ancestors().nth(level - 1).map(|folder| {
                let outer = folder.ancestors().skip(1).take_while(|outer| outer.is_package);
                let mut parts: Vec<_> =
                    [folder].into_iter().chain(outer).map(|it| it.name()).collect();
                parts.reverse();
                Imported { path: parts.join(&b'.'), place: Some(self.package(folder.clone())) }
            }),
        };
        std::iter::successors(first, |outer| Some(self.submodule(outer, names.next()?))).collect()
    }

    /// The module that an import binds, or takes its member from.
    pub(crate) fn imported(&self, importer: &Path, import: &Import) -> Option<Imported> {
        let loaded = self.loaded_by(importer, import);
        let binds_first = import.member.is_none() && import.alias.is_none();
        if binds_first { loaded.first() } else { loaded.last() }.cloned()
    }

    /// The module that a string such as `"a.b"` names.
    pub(crate) fn named(&self, importer: &Path, dotted: &[u8]) -> Option<Imported> {
        let module = dotted.split(|&byte| byte == b'.').collect();
        self.loaded_by(importer, &Import { level: 0, module, member: None, alias: None })
            .last()
            .cloned()
    }

    /// The module that one of the [`IMPORTING_CALLS`], at this lexeme, is given by a literal.
    pub(crate) fn imported_by_call(&self, module: &Module, callee: usize) -> Option<Imported> {
        let (lexemes, argument) = (module.source.lexemes(), callee + 2);
        if lexemes.tag(argument) != Tag::String {
            return None;
        }
        let literal = Skim::of_line(module, lexemes.line_of(argument))
            .expression(argument..lexemes.after(argument));
        self.named(module.path(), &literal.string()?)
    }

    /// A file's folders and stem, and the index from which they are its importable name.
    pub(crate) fn dotted_path<'p>(&self, file: &'p Path) -> (Vec<&'p [u8]>, usize) {
        let folders = file.parent().into_iter().flatten();
        let stem = file.file_stem().filter(|&stem| stem != "__init__");
        let parts: Vec<_> = folders.chain(stem).map(|part| part.as_encoded_bytes()).collect();
        let packages = self.folder_of(file).ancestors().take_while(|it| it.is_package).count();
        let importable = parts.len().saturating_sub(packages + usize::from(stem.is_some()));
        (parts, importable)
    }

    /// Whether `name` is the package that a file lies in or, for a test tree outside any, one that
    /// its project holds.
    pub(crate) fn is_own_package(&self, file: &Path, name: &[u8]) -> bool {
        let start = self.folder_of(file);
        let packages =
            start.ancestors_in_project().filter(|it| it.is_package && !it.is_under_tests);
        if let Some(package) = packages.last() {
            return package.name() == name;
        }
        let Some(root) = &start.project_root else { return false };
        let holds = |path: &Path| {
            self.place_in(&self.folder(path), name).is_some_and(|it| it.file.is_some())
        };
        holds(root) || holds(&root.join("src"))
    }

    /// The project's modules that a file loads as plugins. A conftest may also do so with
    /// `import *`.
    pub(crate) fn plugins_of(&self, module: &Module) -> Vec<Arc<Path>> {
        let lexemes = module.source.lexemes();
        let mut plugins = Vec::new();
        for mention in module.source.mentions(None, b"pytest_plugins") {
            let line = Skim::of_line(module, mention.line);
            for at in line.lexemes().filter(|&at| lexemes.tag(at) == Tag::String) {
                let name = line.expression(at..lexemes.after(at)).string().unwrap_or_default();
                plugins.extend(self.plugin(module.path(), &name));
            }
        }
        if module.path().ends_with("conftest.py") {
            let lines = module.source.bindings().stars.iter();
            let stars = lines.flat_map(|&line| module.source.imports_binding(line, b"*"));
            let places = stars.filter_map(|import| self.imported(module.path(), &import)?.place);
            plugins
                .extend(places.filter(|it| it.file_in_suite().is_none()).filter_map(|it| it.file));
        }
        plugins
    }

    /// The same for the plugins that pytest's settings load for a file.
    pub(crate) fn configured_plugins(&self, file: &Path) -> Vec<Arc<Path>> {
        self.folder_of(file)
            .pytest
            .plugins
            .iter()
            .filter_map(|it| self.plugin(file, it.as_bytes()))
            .collect()
    }

    /// A plugin belongs to the suite wherever it lies.
    fn plugin(&self, user: &Path, name: &[u8]) -> Option<Arc<Path>> {
        self.named(user, name)?.place?.file
    }

    /// The helpers, conftests and plugins that a file uses directly.
    pub fn used_by(&self, module: &Module) -> Vec<Arc<Path>> {
        self.used_with(module, &self.folder_of(module.path()).conftests)
    }

    /// The same, without the conftests that a nearer one leads to.
    pub(crate) fn first_used_by(&self, module: &Module) -> Vec<Arc<Path>> {
        let conftests = &self.folder_of(module.path()).conftests;
        let leads_on =
            |it: &Arc<Path>| it.as_os_str() != module.path() && self.module(it).is_some();
        let count = conftests.iter().position(leads_on).map_or(conftests.len(), |last| last + 1);
        self.used_with(module, &conftests[..count])
    }

    fn used_with(&self, module: &Module, conftests: &[Arc<Path>]) -> Vec<Arc<Path>> {
        let mut helpers = Vec::new();
        let mut add = |place: Option<&Place>| {
            helpers.extend(place.and_then(Place::file_in_suite).cloned());
        };
        for import in module.imports() {
            let modules = self.loaded_by(module.path(), &import);
            if let (Some(package), Some(name)) = (modules.last(), import.member) {
                add(self.inner_place(package, name).as_ref());
            }
            for loaded in modules.iter() {
                add(loaded.place.as_ref());
            }
        }
        for callee in IMPORTING_CALLS.iter().filter_map(|it| module.source.find_word(it.as_bytes()))
        {
            for at in module.source.lexemes().occurrences(callee) {
                add(self.imported_by_call(module, at).and_then(|it| it.place).as_ref());
            }
        }
        let plugins = [self.plugins_of(module), self.configured_plugins(module.path())].concat();
        let mut files: Vec<_> =
            helpers.into_iter().chain(conftests.iter().cloned()).chain(plugins).collect();
        files.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        files.dedup_by(|a, b| a.as_os_str() == b.as_os_str());
        files
    }
}

/// The functions that import the module which their first argument names.
pub const IMPORTING_CALLS: [&str; 2] = ["importorskip", "import_module"];
