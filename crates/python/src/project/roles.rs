//! Which files are tests, which are their helpers, and which are the library under test.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Files;
use super::files::remember;
use super::folder::{EntryKind, Folder, is_python};
use super::reads::Digested;
use crate::settings::Settings;
use crate::source::{Source, first_word};

/// The parts of a module's name that say that it is there for tests.
const SUPPORT_WORDS: [&str; 6] = ["test", "fixture", "helper", "mock", "fake", "factories"];

/// The methods that run around each test, and that other classes seldom have.
const HOOKS: [&[u8]; 6] =
    [b"setUp", b"tearDown", b"asyncSetUp", b"asyncTearDown", b"setup_method", b"teardown_method"];

const MIN_FILES_OF_A_RUNNER: usize = 3;

/// What the folders around a file mean for it.
#[derive(Hash)]
pub(crate) struct Surroundings {
    /// Nearest first.
    pub(crate) conftests: Vec<Arc<Path>>,
    pub(crate) pytest: Arc<Settings>,
    pub(super) entry_points: Vec<String>,
    /// The folder that holds its whole suite.
    pub(crate) top: PathBuf,
    /// How many packages it is nested in.
    pub(crate) packages: usize,
    pub(crate) is_in_suite: bool,
    /// Its functions count as tests. Like pytest, take any file that can only have been named
    /// outright.
    pub(crate) holds_tests: bool,
    /// pytest's settings tell it to leave the file out.
    pub(crate) is_left_out: bool,
    /// It lies below a test folder, in one that has no test file.
    pub(crate) is_apart_from_tests: bool,
}

/// What a file's own text says of its role.
#[derive(Clone, Copy, Default)]
pub(super) struct Signs {
    has_unittest_class: bool,
    has_test_function: bool,
    imports_test_framework: bool,
    /// It has a fixture, or a class that sets tests up or tears them down.
    sets_up_tests: bool,
}

/// How many files with tests a folder holds, at any depth.
#[derive(Clone, Copy, Default)]
pub(super) struct Census {
    collected: usize,
    others: usize,
}

impl Signs {
    fn of(source: &Source) -> Self {
        let is_framework = |module| matches!(first_word(module), b"pytest" | b"unittest" | b"mock");
        Self {
            has_unittest_class: has_unittest_class(source),
            has_test_function: has_test_function(source),
            imports_test_framework: source.imports().iter().any(|it| is_framework(&it.module)),
            sets_up_tests: code_of_lines(source).any(sets_up_tests),
        }
    }
}

/// Each sign has one of these in it. Most of a library has none, and need not be split into lines.
fn may_have_signs(text: &[u8]) -> bool {
    let parts = ["test", "mock", "fixture", "etUp", "earDown", "up_method", "down_method"];
    parts.iter().any(|it| memchr::memmem::find(text, it.as_bytes()).is_some())
}

fn code_of_lines(source: &Source) -> impl Iterator<Item = &[u8]> {
    source.logical_lines().iter().map(|it| &source.text()[it.range()])
}

/// The name of the function that a line defines.
fn function_defined_by(line: &[u8]) -> Option<&[u8]> {
    let mut words = crate::source::words(line).skip_while(|&word| word == b"async");
    if words.next()? == b"def" { words.next() } else { None }
}

pub(super) fn has_test_function(source: &Source) -> bool {
    code_of_lines(source).any(defines_test)
}

fn defines_test(line: &[u8]) -> bool {
    function_defined_by(line).is_some_and(|name| name.starts_with(b"test"))
}

/// As `@pytest.fixture`, `@fixture(scope="module")` and `@pytest_asyncio.fixture` do.
fn makes_a_fixture(line: &[u8]) -> bool {
    let decorator = line.strip_prefix(b"@").and_then(|it| it.split(|&byte| byte == b'(').next());
    decorator.is_some_and(|it| it.ends_with(b"fixture"))
}

/// Whether to import a member of a module, or `*`, may bring in a fixture, a hook or a list of plugins.
pub(super) fn is_for_pytest(source: &Source, member: &[u8]) -> bool {
    if memchr::memmem::find(source.text(), b"pytest").is_none() {
        return false;
    }
    // A hook or a list of plugins counts only under its own name. A fixture may come with a class.
    if member != b"*" && !member.starts_with(b"pytest_") {
        return code_of_lines(source).any(makes_a_fixture);
    }
    let is_hook = |line| function_defined_by(line).is_some_and(|it| it.starts_with(b"pytest_"));
    source.spells(b"fixture")
        || source.spells(b"pytest_plugins")
        || code_of_lines(source).any(is_hook)
}

fn sets_up_tests(line: &[u8]) -> bool {
    makes_a_fixture(line)
        || line.starts_with(b"@pytest.mark.usefixtures")
        || function_defined_by(line).is_some_and(|name| HOOKS.contains(&name))
}

/// Whether a class that has bases has a method named as a test.
fn has_unittest_class(source: &Source) -> bool {
    // For each depth down to the current line's, whether its last line starts such a class.
    let mut is_derived_class = Vec::new();
    source.logical_lines().iter().any(|line| {
        let code = &source.text()[line.range()];
        is_derived_class.resize(usize::from(line.depth), false);
        let is_member = is_derived_class.last() == Some(&true);
        is_derived_class.push(first_word(code) == b"class" && code.ends_with(b"):"));
        is_member && defines_test(code)
    })
}

fn stem_of(path: &Path) -> Cow<'_, str> {
    path.file_stem().unwrap_or_default().to_string_lossy()
}

/// As `tests`, `tests_unit`, `unit_tests` and `testing` are, and `test_data` is not.
pub(super) fn is_named_for_tests(folder: &Path) -> bool {
    let name = stem_of(folder).to_ascii_lowercase();
    name.starts_with("tests")
        || matches!(name.rsplit(['_', '-']).next(), Some("test" | "tests" | "testing"))
}

pub(super) fn has_support_name(module: &Path) -> bool {
    stem_of(module).split('_').any(|word| SUPPORT_WORDS.iter().any(|it| word.starts_with(it)))
}

impl Folder {
    /// The packages around it, itself included, whose names start or end with `test`.
    fn packages_named_for_tests(self: &Arc<Self>) -> impl Iterator<Item = &Arc<Self>> {
        let packages = self.ancestors().take_while(|it| it.is_package && !it.is_project_root());
        packages.filter(|it| {
            it.name().to_ascii_lowercase().starts_with(b"test") || is_named_for_tests(&it.path)
        })
    }

    /// Whether a test file here is named after a module, which is then the code under test.
    pub(super) fn has_test_of(&self, module: &str) -> bool {
        let module = module.trim_start_matches('_');
        let names = [format!("test_{module}.py"), format!("{module}_test.py")];
        names.iter().any(|name| self.has(name, EntryKind::File))
    }
}

impl Files {
    pub(super) fn surroundings(&self, file: &Path) -> Arc<Digested<Surroundings>> {
        remember(&self.surroundings, file.as_os_str(), || {
            Arc::new(Digested::new(self.find_surroundings(file)))
        })
    }

    fn find_surroundings(&self, file: &Path) -> Surroundings {
        let (folder, is_in_suite) = (self.folder_of(file), self.is_in_suite(file));
        let holds_tests = !is_in_suite || self.is_test_file(file);
        let is_below_tests = folder.parent.as_ref().is_some_and(|it| it.is_under_tests);
        Surroundings {
            conftests: folder.conftests.clone(),
            pytest: folder.pytest.clone(),
            entry_points: folder.entry_points.clone(),
            top: self.top_of_suite(file),
            packages: folder.ancestors().take_while(|it| it.is_package).count(),
            is_in_suite,
            holds_tests,
            is_left_out: folder.pytest.ignores(file) || self.is_never_entered(&folder),
            is_apart_from_tests: is_below_tests && !holds_tests && !self.has_test_files(&folder),
        }
    }

    /// Whether `norecursedirs` keeps pytest from getting down to a folder.
    fn is_never_entered(&self, folder: &Arc<Folder>) -> bool {
        let settings = &folder.pytest;
        let is_top = |path: &Path| Some(path) == settings.root.as_deref() || self.is_start(path);
        let entered = folder.ancestors_in_project().take_while(|it| !is_top(&it.path));
        let mut entered = entered.filter(|it| !it.is_project_root());
        entered.any(|it| settings.stays_out_of(&it.path) && !settings.names_testpath(&it.path))
    }

    fn signs(&self, path: &Path) -> Signs {
        let read = || {
            let text = self.text(path).0.ok().filter(|it| may_have_signs(it));
            let source = text.and_then(|it| Source::new(path.to_owned(), it).ok());
            source.map(|it| Signs::of(&it)).unwrap_or_default()
        };
        remember(&self.roles, path.as_os_str(), read)
    }

    /// Whether `python_files` takes the file, and it is not just a library's.
    fn is_pytest_file(&self, path: &Path) -> bool {
        let folder = self.folder_of(path);
        folder.pytest.collects_file(path)
            && (folder.is_under_tests
                || !folder.pytest.takes_only_by_catch_all(path)
                || folder.pytest.looks_at(path) && self.signs(path).has_test_function)
    }

    /// Whether unittest and Django would find tests in the file.
    fn is_unittest_file(&self, path: &Path) -> bool {
        path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b"test")
            && self.signs(path).has_unittest_class
    }

    /// Whether some runner would look for tests in the file.
    pub(super) fn is_test_file(&self, path: &Path) -> bool {
        self.is_pytest_file(path) || self.is_unittest_file(path)
    }

    /// Whether a walk through a folder checks the file.
    pub fn is_checked(&self, path: &Path) -> bool {
        self.is_in_test_tree(path) || self.offers_set_up(path)
    }

    fn is_in_test_tree(&self, path: &Path) -> bool {
        self.folder_of(path).is_under_tests
            || path.ends_with("conftest.py")
            || self.is_test_file(path)
    }

    /// Whether calls are followed into the file, wherever they come from.
    pub(super) fn is_in_suite(&self, path: &Path) -> bool {
        self.is_in_test_tree(path)
            || self.helper_paths.iter().any(|helpers| path.starts_with(helpers))
            || self.is_helper_in_package(path)
    }

    /// A package outside the test tree may hold tests and their helpers, or a library with its
    /// tests beside it.
    fn is_helper_in_package(&self, path: &Path) -> bool {
        let folder = self.folder_of(path);
        let is_beside_tests = || {
            folder.is_package
                && !folder.is_project_root()
                && self.has_test_files(&folder)
                && !folder.has_test_of(&stem_of(path))
        };
        // Such as `shop/testing.py`. The name comes first, so that no other module is read.
        let is_test_support =
            || stem_of(path).starts_with("test") && self.signs(path).imports_test_framework;
        folder.packages_named_for_tests().any(|it| self.has_test_files(it))
            || self.offers_set_up(path)
            || is_test_support()
            || is_beside_tests()
                && (has_support_name(path) || self.signs(path).imports_test_framework)
    }

    pub(super) fn imports_test_framework(&self, path: &Path) -> bool {
        self.signs(path).imports_test_framework
    }

    /// Whether a module outside the test tree has fixtures or a base class for tests. Only one that is
    /// named for tests is read to see.
    fn offers_set_up(&self, path: &Path) -> bool {
        let is_named_so = has_support_name(path)
            || ["pytest", "plugin"].iter().any(|it| stem_of(path).starts_with(it))
            || self.folder_of(path).packages_named_for_tests().next().is_some();
        is_named_so && self.signs(path).sets_up_tests
    }

    /// A library may have a module that is only named as one, such as `testing/test_case.py`.
    pub(super) fn has_test_files(&self, folder: &Folder) -> bool {
        let has_tests =
            |path: PathBuf| self.is_pytest_file(&path) && self.signs(&path).has_test_function;
        *folder.has_test_files.get_or_init(|| folder.paths_of(EntryKind::File).any(has_tests))
    }

    fn census(&self, folder: &Folder) -> Census {
        *folder.census.get_or_init(|| {
            let mut census = Census::default();
            for path in self.entered_subfolders(folder) {
                let inner = self.census(&self.folder(&path));
                census.collected += inner.collected;
                census.others += inner.others;
            }
            for path in folder.paths_of(EntryKind::File) {
                if is_python(&path) && self.is_test_file(&path) {
                    census.collected += 1;
                } else if self.signs(&path).has_test_function {
                    census.others += 1;
                }
            }
            census
        })
    }

    /// Whether a file is among several with tests, none of which has a test file's name. That is no
    /// slip: something else loads them.
    pub(super) fn has_own_runner(&self, file: &Path) -> bool {
        let folder = self.folder_of(file);
        let around =
            folder.ancestors().take_while(|it| it.is_under_tests).map(|it| self.census(it));
        around.take_while(|it| it.collected == 0).any(|it| it.others >= MIN_FILES_OF_A_RUNNER)
    }

    /// Whether a search for tests leaves out this folder and all that it holds.
    pub fn is_passed_over(&self, path: &Path) -> bool {
        let outer = self.folder_of(path);
        let folder = self.folder(path);
        let is_kept =
            outer.is_under_tests || folder.is_package || outer.pytest.is_in_testpaths(path);
        folder.is_foreign() || outer.pytest.stays_out_by_default(path) && !is_kept
    }

    /// The folders in a folder that a search for tests goes into.
    pub(super) fn entered_subfolders(&self, folder: &Folder) -> impl Iterator<Item = PathBuf> {
        folder.paths_of(EntryKind::Folder).filter(|it| !self.is_passed_over(it) && !it.is_symlink())
    }

    /// Whether a folder is in no project, and is the working directory or lies around it.
    fn is_start(&self, folder: &Path) -> bool {
        self.working_directory.starts_with(folder) && self.folder(folder).project_root.is_none()
    }

    /// The folder that holds the whole suite of a file.
    fn top_of_suite(&self, file: &Path) -> PathBuf {
        let folder = self.folder_of(file);
        let outermost_tests =
            folder.ancestors().take_while(|it| it.is_under_tests || it.is_package).last();
        folder.project_root.clone().unwrap_or_else(|| {
            // With nothing that marks a project, the package lies beside the tests, where the run starts.
            let tests = &outermost_tests.unwrap_or(&folder).path;
            let start = tests.parent().filter(|&it| it == self.working_directory);
            start.unwrap_or(tests).to_owned()
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::project::Files;
    use crate::pytest::testing::write_project;

    #[test]
    fn a_module_beside_tests_is_a_helper_only_by_its_own_role() {
        let roles = [
            ("shop/__init__.py", "", false),
            ("shop/cart.py", "import unittest.mock", false),
            ("shop/cart_test.py", "def test_a(): pass", true),
            ("shop/prices.py", "import os", false),
            ("shop/checks.py", "from unittest import TestCase", true),
            ("shop/db_fixtures.py", "", true),
            ("lib/__init__.py", "", false),
            ("lib/testing.py", "class Case:\n  def tearDown(self): pass", true),
            ("lib/mock_server.py", "import unittest", false),
            ("shop/testing/__init__.py", "", true),
            ("shop/testing/test_it.py", "def test_a(): pass", true),
            ("shop/testing/data.py", "", true),
        ];
        let folder = write_project(&roles.map(|(name, text, _)| (name, text)));
        let (overlay, shelf) = Default::default();
        let files = Files::new(folder.path().into(), Vec::new(), u32::MAX, overlay, shelf);
        for (name, _, is_in_suite) in roles {
            assert_eq!(files.is_in_suite(&folder.path().join(name)), is_in_suite, "{name}");
        }
    }
}
