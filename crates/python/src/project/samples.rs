//! Python files that tests only read, as those of a formatter or a linter do. Their faults are meant.

use super::names::is_standard_module;
use super::roles::has_test_function;
use super::{Project, Sought};
use crate::source::first_word;

impl Project<'_> {
    /// Whether the checked file has no tie to the suite: it lies apart from the tests, has none of its
    /// own, imports nothing that could be tested, and no other file imports it.
    pub fn is_sample(&self) -> bool {
        let (path, Ok(source)) = (self.path(), self.checked_source()) else { return false };
        let stem = path.file_stem().unwrap_or_default().as_encoded_bytes();
        let is_plain = |module: &[u8]| {
            let package = first_word(module);
            !module.starts_with(b".") && package != b"unittest" && is_standard_module(package)
        };
        let has_tests = || has_test_function(source) && source.spells(b"assert");
        self.surroundings(path).is_apart_from_tests
            && !matches!(stem, b"conftest" | b"__init__")
            && source.imports().iter().all(|it| is_plain(&it.module))
            && !has_tests()
            && !self.is_in_other_file(path, stem, Sought::Import)
    }

    /// Whether the checked file is no test file, and lies where pytest is told not to look.
    pub fn is_set_aside(&self) -> bool {
        let surroundings = self.surroundings(self.path());
        surroundings.is_left_out && !surroundings.holds_tests
    }
}
