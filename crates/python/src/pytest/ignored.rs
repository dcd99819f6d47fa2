//! Whether pytest looks into the checked file at all.

use super::ignore_lists::{IGNORE_LISTS, is_listed};
use super::{Reason, Suite, Verdict};
use crate::settings::fnmatch;
use crate::source::words::Context;
use crate::syntax::{Field, Kind, Node};
use crate::truth::Truth;

const IGNORE_HOOK: &[u8] = b"pytest_ignore_collect";
const FILE_HOOKS: [&[u8]; 2] = [b"pytest_collect_file", b"pytest_pycollect_makemodule"];

impl Suite<'_> {
    pub(super) fn file_verdict(&self) -> Verdict {
        *self.known.file_verdict.get_or_init(|| {
            if self.is_ignored() {
                Verdict::PassedOver(Reason::Ignored)
            } else if self.surroundings().holds_tests {
                Verdict::Collected
            } else if self.has_hook(&FILE_HOOKS)
                || self.may_change_setting(b"python_files")
                || self.may_be_ignored_by_hook()
                || self.resolver.project.has_own_runner()
            {
                Verdict::Unknown
            } else {
                Verdict::PassedOver(Reason::File)
            }
        })
    }

    /// Whether a conftest or a plugin names a setting, other than to add a line that is applied.
    pub(super) fn may_change_setting(&self, key: &[u8]) -> bool {
        self.conftests_and_plugins().any(|module| {
            let names = module.occurrences(key).filter(|it| it.context == Context::QuotedName);
            names.map(|it| module.token_at(it.offset())).any(|name| {
                let call = name.ancestors().find(|it| it.kind() == Kind::Call);
                let line = call.and_then(|it| it.argument("line", Some(1))?.string());
                let is_applied = line.is_some() && module.path().ends_with("conftest.py");
                !is_applied
            })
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
        let conftests = self.resolver.conftests(checked);
        self.surroundings().is_left_out
            || IGNORE_LISTS.iter().any(|list| is_listed(checked.path(), &conftests, list))
    }

    /// Whether a `pytest_ignore_collect` hook, or code that works out a list of ignored paths, has a
    /// string that fits the file's path.
    pub(super) fn may_be_ignored_by_hook(&self) -> bool {
        *self.known.may_be_ignored.get_or_init(|| self.fits_a_hook())
    }

    fn fits_a_hook(&self) -> bool {
        let path = String::from_utf8_lossy(&self.path_in_project()).into_owned();
        let fits = |text: Vec<u8>| {
            let text = String::from_utf8_lossy(&text).into_owned();
            // One that fits every test singles none out.
            let pattern = fnmatch(&format!("*{text}*"));
            pattern.matches(&path) && !pattern.matches("tests/test_.py")
        };
        self.conftests_and_plugins().any(|module| {
            let hooks = module.root().binders(IGNORE_HOOK).filter_map(Node::parent);
            let lists = IGNORE_LISTS.iter().flat_map(|list| module.root().mentions(list));
            let computed = lists.map(|(name, _)| name.top_level()).filter(|it| is_computed(*it));
            hooks.chain(computed).any(|hook| {
                // It may take its strings from a constant.
                let names = hook.descendants().filter(|it| it.is_read());
                let constants = names.filter_map(|it| self.resolver.literal(it));
                let code = constants.chain([hook]).flat_map(Node::descendants);
                code.filter_map(Node::string).any(fits)
            })
        })
    }
}

/// Whether a statement finds its paths in a loop or a search.
fn is_computed(statement: Node) -> bool {
    statement.descendants().any(|it| {
        matches!(it.kind(), Kind::ForStatement | Kind::ForInClause)
            || it.field() == Field::Function && it.text().ends_with(b"glob")
    })
}

#[cfg(test)]
mod tests {
    use super::super::testing::with_suite;
    use super::*;

    #[test]
    fn a_folder_of_uncollected_tests_has_its_own_runner() {
        let test = "def test_a(): pass";
        let mut files =
            vec![("tests/own/a.py", test), ("tests/own/b.py", test), ("tests/own/c/d.py", test)];
        assert_eq!(with_suite(&files, |suite| suite.file_verdict()), Verdict::Unknown);
        files.push(("tests/own/test_e.py", test));
        assert_eq!(
            with_suite(&files, |suite| suite.file_verdict()),
            Verdict::PassedOver(Reason::File)
        );
    }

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
            (
                "a/b/test_a.py",
                ("conftest.py", "collect_ignore = [os.path.join('a', 'b')]"),
                ignored,
            ),
            (
                "a/test_a.py",
                ("conftest.py", "collect_ignore = [os.path.join('a', 'b')]"),
                Verdict::Collected,
            ),
            (
                "a/test_a.py",
                ("conftest.py", "collect_ignore = [f('a'), 'a' + b]"),
                Verdict::Collected,
            ),
            (
                "a/test_a.py",
                (
                    "conftest.py",
                    "collect_ignore = []\ncollect_ignore.append(str(Path('a') / 'test_a.py'))",
                ),
                ignored,
            ),
            (
                "tests/past/a.py",
                ("conftest.py", "def pytest_ignore_collect(p): return 'past' in p"),
                Verdict::Unknown,
            ),
            (
                "tests/a.py",
                ("conftest.py", "def pytest_ignore_collect(p): return 'past' in p"),
                Verdict::PassedOver(Reason::File),
            ),
            (
                "a/test_a.py",
                (
                    "conftest.py",
                    "HERE = Path(__file__).resolve().parent\ncollect_ignore = [str(HERE / 'a')]",
                ),
                ignored,
            ),
            (
                "a/test_a.py",
                (
                    "conftest.py",
                    "d = dirname(abspath(__file__))\nd = join(d, 'a')\ncollect_ignore = [d]",
                ),
                ignored,
            ),
            (
                "tests/a.py",
                ("conftest.py", "for it in more: config.addinivalue_line('python_files', it)"),
                Verdict::Unknown,
            ),
            ("test_a.py", ("conftest.py", "collect_ignore = ['test_*.py']"), Verdict::Collected),
            (
                "a/test_a.py",
                ("conftest.py", "collect_ignore = ['a']\nif b: collect_ignore.remove('a')"),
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
