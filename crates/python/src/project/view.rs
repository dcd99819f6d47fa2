//! The project as the check of one file sees it.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use elsa::FrozenMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::files::Loaded;
use super::helpers::Followed;
use super::reads::Digested;
use super::roles::Surroundings;
use super::search::Scope;
use super::{Digest, Files, Imported, Question, Reads, Sought, digest_of};
use crate::limits::Refusal;
use crate::source::{Import, Source};
use crate::syntax::Module;

/// The file that doesn't count, the word, and how it has to be used.
type Search = (PathBuf, Vec<u8>, Sought);

/// How many more files than are wanted may seem to have a word, and still be read.
const MISTAKEN_CLAIMS: usize = 20;

type Sources = Arc<[Arc<Source>]>;
type WordAndLimit = (Vec<u8>, usize);

/// A check's only way to other files. Each method that asks [`Files`] notes the question.
pub struct Project<'f> {
    files: &'f Files,
    path: PathBuf,
    /// Absent if nobody will ask for them.
    reads: Option<RefCell<FxHashMap<Question, Digest>>>,
    /// These are kept to the end of the check, so that it sees one text of each.
    loaded: FrozenMap<OsString, Arc<Loaded>, FxBuildHasher>,
    surroundings: FrozenMap<OsString, Arc<Digested<Surroundings>>, FxBuildHasher>,
    /// The checked file, and all the files whose code it can get to.
    pub(super) followed: OnceCell<Followed>,
    /// What each import loads, by its file and its dotted name.
    imports: FrozenMap<Vec<u8>, Arc<Digested<Vec<Imported>>>, FxBuildHasher>,
    names: FrozenMap<Vec<u8>, Box<[u8]>, FxBuildHasher>,
    refused: RefCell<BTreeMap<PathBuf, Refusal>>,
    has_met_a_mistake: Cell<bool>,
    /// Every test of a file may ask for the same search.
    searches: RefCell<FxHashMap<Search, bool>>,
    package_files: RefCell<FxHashMap<WordAndLimit, Option<Sources>>>,
    requirements: OnceCell<Vec<String>>,
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

impl<'f> Project<'f> {
    pub fn new(files: &'f Files, checked: &Path) -> Self {
        let (loaded, surroundings, followed, names, refused) = Default::default();
        Self {
            files,
            path: checked.to_owned(),
            reads: None,
            loaded,
            surroundings,
            followed,
            names,
            refused,
            has_met_a_mistake: Cell::new(false),
            imports: FrozenMap::default(),
            searches: RefCell::default(),
            package_files: RefCell::default(),
            requirements: OnceCell::new(),
        }
    }

    /// Has it keep a record of what it reads.
    pub fn recording(self) -> Self {
        Self { reads: Some(RefCell::default()), ..self }
    }

    /// The checked file's.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The checked file, without parsing it.
    pub fn checked_source(&self) -> Result<&Source, Refusal> {
        self.load(&self.path).source.as_deref().map_err(Refusal::clone)
    }

    pub fn checked_module(&self) -> Result<&Module, Refusal> {
        self.load(&self.path).module()
    }

    /// A copy of a name that lasts as long as the check.
    pub(crate) fn keep(&self, name: &[u8]) -> &[u8] {
        self.names.get(name).unwrap_or_else(|| self.names.insert(name.to_vec(), name.into()))
    }

    pub fn into_reads(self) -> Reads {
        self.reads.into_iter().flat_map(RefCell::into_inner).collect()
    }

    /// The files of the suite that were needed, and could not be read.
    pub fn refused_helpers(&self) -> BTreeMap<PathBuf, Refusal> {
        self.refused.borrow().clone()
    }

    /// Whether some other file that was needed doesn't parse, or could not be read.
    pub fn has_met_broken_code(&self) -> bool {
        self.has_met_a_mistake.get() || !self.refused.borrow().is_empty()
    }

    /// Notes a question whose answer stays the same for as long as the [`Files`] live.
    fn note(&self, question: Question) {
        if let Some(reads) = &self.reads {
            reads.borrow_mut().entry(question).or_insert_with_key(|it| self.files.answer(it));
        }
    }

    fn note_answer(&self, question: Question, digest: Digest) {
        if let Some(reads) = &self.reads {
            reads.borrow_mut().insert(question, digest);
        }
    }

    fn load(&self, path: &Path) -> &Loaded {
        self.loaded.get(path.as_os_str()).unwrap_or_else(|| {
            // Other checks seldom need a test file.
            let is_shared = path != self.path || !self.surroundings(path).holds_tests;
            let loaded = self.files.load(path, is_shared);
            self.note_answer(Question::Text { file: path.into() }, loaded.digest);
            self.loaded.insert(path.into(), loaded)
        })
    }

    fn note_refusal(&self, path: &Path, refusal: Refusal) {
        if self.surroundings(path).is_in_suite {
            self.refused.borrow_mut().insert(path.to_owned(), refusal);
        }
    }

    pub(crate) fn source(&self, path: &Path) -> Option<Arc<Source>> {
        self.load(path).source.clone().map_err(|refusal| self.note_refusal(path, refusal)).ok()
    }

    pub(crate) fn module(&self, path: &Path) -> Option<&Module> {
        let module = self.load(path).module().map_err(|it| self.note_refusal(path, it)).ok()?;
        self.has_met_a_mistake.update(|has| has || !module.mistakes().is_empty());
        Some(module)
    }

    /// The file of a module of the project.
    pub(crate) fn source_of(&self, module: &Imported) -> Option<Arc<Source>> {
        self.source(module.place.as_ref()?.file.as_ref()?)
    }

    pub(crate) fn module_of(&self, module: &Imported) -> Option<&Module> {
        self.module(module.place.as_ref()?.file.as_ref()?)
    }

    pub(crate) fn surroundings(&self, file: &Path) -> &Surroundings {
        let found = self.surroundings.get(file.as_os_str()).unwrap_or_else(|| {
            let found = self.files.surroundings(file);
            self.note_answer(Question::Surroundings { file: file.into() }, found.digest);
            self.surroundings.insert(file.into(), found)
        });
        &found.value
    }

    /// The files of the suite that a helper leads to.
    pub(super) fn leads_of_helper(&self, file: &Path) -> Vec<Arc<Path>> {
        let found = self.files.leads(file);
        self.note_answer(Question::Leads { file: file.into() }, found.digest);
        found.value.clone()
    }

    /// The modules that a file loads with a name such as `a.b` or `..a`, outermost first.
    pub(super) fn loaded_by(&self, importer: &Path, dotted: &[u8]) -> &[Imported] {
        let mut key = SmallVec::<[u8; 256]>::from_slice(importer.as_os_str().as_encoded_bytes());
        key.push(0);
        key.extend_from_slice(dotted);
        let loaded = self.imports.get(&key[..]).unwrap_or_else(|| {
            let folder = folder_of(importer);
            let loaded = self.files.loaded_by(folder, dotted);
            if !super::names::is_standard_module(crate::source::first_word(dotted)) {
                let question = Question::Import { folder: folder.into(), dotted: dotted.to_vec() };
                self.note_answer(question, loaded.digest);
            }
            self.imports.insert(key.to_vec(), loaded)
        });
        &loaded.value
    }

    /// The module that a string such as `"a.b"` names.
    pub(crate) fn named(&self, importer: &Path, dotted: &[u8]) -> Option<Imported> {
        self.loaded_by(importer, dotted).last().cloned()
    }

    /// The module that an import binds, or takes its member from.
    pub(crate) fn imported(&self, importer: &Path, import: &Import) -> Option<Imported> {
        let loaded = self.loaded_by(importer, &import.module);
        let binds_first = import.member.is_none() && import.alias.is_none();
        if binds_first { loaded.first() } else { loaded.last() }.cloned()
    }

    /// `owner.name`, taken for a submodule.
    pub(crate) fn submodule(&self, owner: &Imported, name: &[u8]) -> Imported {
        owner.inner(name, |folder| {
            self.note(Question::Submodule { folder: folder.into(), name: name.to_vec() });
            self.files.submodule(folder, name)
        })
    }

    /// Whether `name` is the package that the checked file is in, or one that its project holds.
    pub(crate) fn is_own_package(&self, name: &[u8]) -> bool {
        let folder = folder_of(&self.path);
        self.note(Question::OwnPackage { folder: folder.into(), name: name.to_vec() });
        self.files.is_own_package(folder, name)
    }

    /// Whether the project's `pyproject.toml` lists a dependency that is named as a module is.
    pub(crate) fn requires(&self, module: &[u8]) -> bool {
        let mut names = self.requirements.get_or_init(|| self.read_requirements()).iter();
        names.any(|it| crate::source::first_word(it.as_bytes()).eq_ignore_ascii_case(module))
    }

    fn read_requirements(&self) -> Vec<String> {
        let path = self.surroundings(self.path()).top.join("pyproject.toml");
        self.note(Question::Text { file: path.clone().into() });
        let text =
            String::from_utf8_lossy(&self.files.bytes(&path).unwrap_or_default()).into_owned();
        let Ok(manifest) = text.parse::<toml::Table>() else { return Vec::new() };
        let listed = manifest.get("project").and_then(|it| it.get("dependencies")?.as_array());
        listed.into_iter().flatten().filter_map(|it| Some(it.as_str()?.replace('-', "_"))).collect()
    }

    pub(super) fn python_files_in(&self, folder: &Path) -> Vec<Arc<Path>> {
        self.note(Question::Listing { folder: folder.into() });
        self.files.python_files_in(folder)
    }

    /// If a dotted name goes into a module of the project that nowhere spells its next part: both.
    pub fn missing_part<'n>(&self, dotted: &'n str) -> Option<(String, &'n str)> {
        let mut parts = dotted.split('.');
        let mut module = self.named(self.path(), parts.next()?.as_bytes())?;
        for part in parts {
            let inner = self.submodule(&module, part.as_bytes());
            if inner.place.is_none() {
                let source = self.source_of(&module)?;
                let is_open =
                    source.star_imports().next().is_some() || source.spells(b"__getattr__");
                let is_missing = !is_open && !source.spells(part.as_bytes());
                return is_missing.then(|| (String::from_utf8_lossy(&module.path).into(), part));
            }
            module = inner;
        }
        None
    }

    /// Whether something other than pytest seems to load the tests of the checked file.
    pub(crate) fn has_own_runner(&self) -> bool {
        self.note(Question::OwnRunner { file: self.path().into() });
        self.files.has_own_runner(self.path())
    }

    /// Whether another file under the same settings of pytest's would be imported under the
    /// checked file's name.
    pub fn has_namesake(&self) -> bool {
        let around = self.surroundings(self.path());
        let scope = self.scope_around(self.path(), false);
        let others = self.files.namesakes(&scope, self.path());
        self.note(Question::Suite(scope));
        let clashes =
            |other: &Surroundings| other.packages == 0 && other.pytest.root == around.pytest.root;
        around.packages == 0 && others.iter().any(|it| clashes(self.surroundings(it)))
    }

    /// Whether a Makefile, a CI job or the like names the checked file.
    pub(crate) fn is_named_in_jobs(&self) -> bool {
        let is_named = self.files.is_named_in_jobs(self.path());
        self.note_answer(Question::NamedInJobs { file: self.path().into() }, digest_of(is_named));
        is_named
    }

    fn scope_around(&self, file: &Path, has_library: bool) -> Scope {
        Scope { top: self.surroundings(file).top.clone().into(), has_library }
    }

    /// Whether some file of a file's suite, other than itself, has what is sought.
    pub(crate) fn is_in_other_file(&self, own: &Path, word: &[u8], sought: Sought) -> bool {
        let mut searches = self.searches.borrow_mut();
        let known = searches.entry((own.to_owned(), word.to_vec(), sought));
        *known.or_insert_with(|| self.search(own, word, sought).is_some())
    }

    /// The first file other than `own` that has what is sought.
    pub(crate) fn search(&self, own: &Path, word: &[u8], sought: Sought) -> Option<PathBuf> {
        let scope = self.scope_around(own, sought.is_in_library());
        let found = self.files.search(&scope, own, word, sought);
        // For these it matters which file comes first, and a new one may.
        if found.is_none() || matches!(sought, Sought::InConftest | Sought::FirstUse) {
            self.note(Question::Suite(scope.clone()));
        }
        let found = found?;
        self.note(Question::Text { file: found.clone().into() });
        self.note(Question::Searched { scope, file: found.clone().into() });
        Some(found)
    }

    /// The files outside the test suite that spell a word, unless there are more than `limit`.
    pub(crate) fn package_files_with(&self, word: &[u8], limit: usize) -> Option<Sources> {
        let mut known = self.package_files.borrow_mut();
        let entry = known.entry((word.to_vec(), limit));
        entry.or_insert_with(|| self.find_in_package(word, limit)).clone()
    }

    /// Whether any file outside the test suite spells a word.
    pub(crate) fn package_spells(&self, word: &[u8]) -> bool {
        self.package_files_with(word, 1).is_none_or(|it| !it.is_empty())
    }

    fn find_in_package(&self, word: &[u8], limit: usize) -> Option<Sources> {
        let scope = self.scope_around(self.path(), true);
        let paths = self.files.package_files_that_may_have(&scope, word);
        self.note(Question::Suite(scope));
        // A vocabulary sometimes claims a word that its file lacks, and a package may have thousands.
        if paths.len() > 2 * limit + MISTAKEN_CLAIMS {
            return None;
        }
        let sources = paths.iter().filter_map(|path| self.source(path));
        let found = sources.filter(|it| it.occurrences(word).next().is_some()).take(limit + 1);
        Some(found.collect::<Sources>()).filter(|it| it.len() <= limit)
    }

    /// Whether other files' tests may run the code at an offset: it is in a conftest, or in a
    /// definition that another file of the suite names.
    pub fn is_used_by_others(&self, module: &Module, offset: usize) -> bool {
        let is_named =
            |name: &[u8]| self.is_in_other_file(module.path(), name, Sought::UseFromOutside);
        let next = module.logical_lines().iter().find(|line| offset < line.range().end);
        let mut around = [offset]
            .into_iter()
            .chain(next.map(|line| line.range().start))
            .flat_map(|it| module.definitions_around(it));
        around.any(|name| module.path().ends_with("conftest.py") || is_named(name))
    }

    /// A file's folders and stem, and the index from which they are its importable name.
    pub(crate) fn dotted_path<'p>(&self, file: &'p Path) -> (Vec<&'p [u8]>, usize) {
        let folders = file.parent().into_iter().flatten();
        let stem = file.file_stem().filter(|&stem| stem != "__init__");
        let parts: Vec<_> = folders.chain(stem).map(|part| part.as_encoded_bytes()).collect();
        let own = self.surroundings(file).packages + usize::from(stem.is_some());
        let importable = parts.len().saturating_sub(own);
        (parts, importable)
    }
}
