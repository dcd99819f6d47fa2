//! Tells the code under test from a helper, where it lies beside a test or a conftest.
//!
//! ```text
//! backend/conftest.py     often only a way to put this folder on `sys.path`
//! backend/app/            the code under test
//! backend/fakes.py        a helper
//! backend/tests/
//! ```

use std::path::Path;

use bstr::ByteSlice;

use super::Files;
use super::folder::{EntryKind, Folder};
use super::imports::Place;
use super::plugins::DECLARING_FILES;
use super::roles::{has_support_name, is_named_for_tests};
use crate::source::{first_word, words};

/// A folder of such a name is all test code, even if it has a `tests` of its own.
const KINDS_OF_TESTS: [&[u8]; 5] = [b"e2e", b"qa", b"integration", b"acceptance", b"functional"];
/// No application goes by one of these.
const SHARED_CODE: [&str; 5] = ["common", "shared", "support", "util", "utils"];

impl Files {
    pub(super) fn is_under_test(&self, folder: &Folder, name: &[u8], place: &Place) -> bool {
        let name = String::from_utf8_lossy(name);
        folder.has_test_of(&name)
            || match &place.folder {
                Some(package) => {
                    self.holds_library(folder)
                        || self.is_an_application(&self.folder(package), folder)
                }
                None => self.keeps_tests_apart(folder) && self.is_part_of_a_program(&name, folder),
            }
    }

    /// Whether any package in a folder is the code under test.
    fn holds_library(&self, folder: &Folder) -> bool {
        let is_top_of_a_part = folder.has_manifest() || folder.name() == b"src";
        folder.is_project_root()
            || folder.project_root.is_none() && folder.path == self.working_directory
            || is_top_of_a_part && !folder.is_under_tests && !self.has_test_files(folder)
    }

    fn is_an_application(&self, package: &Folder, folder: &Folder) -> bool {
        let has_its_own_tests = || {
            let mut parts = self.entered_subfolders(package);
            self.keeps_tests_apart(package)
                || parts.any(|it| self.keeps_tests_apart(&self.folder(&it)))
        };
        let is_for_tests = |it: &Path| !self.is_test_file(it) && self.imports_test_framework(it);
        !is_all_test_code(folder)
            && !is_named_as_a_helper(&package.path)
            && (self.keeps_tests_apart(folder) || has_its_own_tests())
            && !package.python_files().any(|it| is_for_tests(&it))
    }

    fn keeps_tests_apart(&self, folder: &Folder) -> bool {
        !is_all_test_code(folder)
            && (folder.has("manage.py", EntryKind::File)
                || folder.paths_of(EntryKind::Folder).any(|it| is_named_for_tests(&it)))
    }

    /// Whether a module has a test file in a subfolder, or a manifest or another module that is no test code names it.
    fn is_part_of_a_program(&self, name: &str, folder: &Folder) -> bool {
        let mut tests = folder.paths_of(EntryKind::Folder).filter(|it| is_named_for_tests(it));
        let imports_it = |file: &Path| {
            self.read(file).is_ok_and(|source| {
                source.imports().iter().any(|it| first_word(&it.module) == name.as_bytes())
            })
        };
        let is_test_code = |it: &Path| {
            self.is_in_suite(it) || has_support_name(it) || self.imports_test_framework(it)
        };
        let is_declared_in = |manifest: &&str| {
            let text = self.text(&folder.path.join(manifest)).0.unwrap_or_default();
            // A distribution's name has `-` for its module's `_`.
            words(&text.replace("-", "_")).any(|it| it == name.as_bytes())
        };
        tests.any(|it| self.folder(&it).has_test_of(name))
            || !is_named_as_a_helper(Path::new(name)) && DECLARING_FILES.iter().any(is_declared_in)
            || folder.python_files().any(|it| !is_test_code(&it) && imports_it(&it))
    }
}

fn is_named_as_a_helper(module: &Path) -> bool {
    has_support_name(module) || SHARED_CODE.iter().any(|it| module.ends_with(it))
}

fn is_all_test_code(folder: &Folder) -> bool {
    let is_named_so = is_named_for_tests(&folder.path) || KINDS_OF_TESTS.contains(&folder.name());
    folder.is_under_tests || is_named_so && !folder.is_project_root()
}
