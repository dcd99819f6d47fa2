//! Whether pytest looks into the checked file at all.

use std::path::Path;

use glob::Pattern;

use super::{Reason, Suite, Verdict};
use crate::settings::{covers, fnmatch};
use crate::syntax::{Kind, Module, Node};
use crate::truth::Truth;

const FILE_HOOKS: [&[u8]; 2] = [b"pytest_collect_file", b"pytest_pycollect_makemodule"];

impl Suite<'_> {
    pub(super) fn file_verdict(&self) -> Verdict {
        *self.known.file_verdict.get_or_init(|| {
            if self.is_ignored() {
                Verdict::PassedOver(Reason::Ignored)
            } else if self.surroundings().holds_tests {
                Verdict::Collected
            } else if self.has_hook(&FILE_HOOKS) {
                Verdict::Unknown
            } else {
                Verdict::PassedOver(Reason::File)
            }
        })
    }

    /// Whether pytest looks for tests in the checked file.
    pub fn is_test_module(&self) -> Truth {
        match self.file_verdict() {
            Verdict::Collected => (!self.module_opts_out(self.resolver.checked)).into(),
            Verdict::Unknown => Truth::Unknown,
            Verdict::PassedOver(_) => Truth::No,
        }
    }

    /// Whether the settings or a conftest tell pytest to leave the file out.
    fn is_ignored(&self) -> bool {
        let checked = self.resolver.checked;
        self.surroundings().is_left_out
            || self
                .resolver
                .conftests(checked)
                .iter()
                .any(|it| covers(&ignored_by(it), checked.path()))
    }
}

/// The paths in a conftest's `collect_ignore` and `collect_ignore_glob`.
fn ignored_by(conftest: &Module) -> Vec<Pattern> {
    let folder = conftest.path().parent().unwrap_or(Path::new(""));
    let folder = Pattern::escape(&folder.to_string_lossy());
    let names = [&b"collect_ignore"[..], b"collect_ignore_glob"].into_iter();
    let mentions = names.flat_map(|name| conftest.root().mentions(name)).map(|(name, _)| name);
    // A file that is only sometimes ignored runs the other times.
    let statements = mentions.filter(|name| !name.is_conditional()).filter_map(Node::statement);
    let code = statements.flat_map(|it| it.descendants_outside(|it| it.kind() == Kind::Block));
    let entries = code.filter_map(Node::string).filter(|text| !text.is_empty());
    let pattern = |entry: Vec<u8>| {
        let path = path_clean::clean(Path::new(&folder).join(&*String::from_utf8_lossy(&entry)));
        fnmatch(&path.to_string_lossy())
    };
    entries.map(pattern).collect()
}

#[cfg(test)]
mod tests {
    use super::super::testing::with_suite;
    use super::*;

    #[test]
    fn settings_and_conftests_decide() {
        let ignored = Verdict::PassedOver(Reason::Ignored);
        for (file, other, expected) in [
            ("tests/old/test_a.py", ("pytest.ini", "[pytest]\nnorecursedirs = old"), ignored),
            ("tests/old/test_a.py", ("tests/conftest.py", "collect_ignore = ['old']"), ignored),
            ("tests/a_test.py", ("conftest.py", "collect_ignore_glob = ['*_test.py']"), ignored),
            (
                "tests/test_a.py",
                ("tests/conftest.py", "collect_ignore = ['old']"),
                Verdict::Collected,
            ),
            (
                "test_a.py",
                ("conftest.py", "if old:\n collect_ignore = ['test_a.py']"),
                Verdict::Collected,
            ),
            ("tests/a.py", ("conftest.py", ""), Verdict::PassedOver(Reason::File)),
            ("tests/a.py", ("conftest.py", "def pytest_collect_file(): pass"), Verdict::Unknown),
        ] {
            assert_eq!(
                with_suite(&[(file, ""), other], |suite| suite.file_verdict()),
                expected,
                "{other:?}"
            );
        }
    }
}
