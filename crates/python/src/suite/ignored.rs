//! Whether pytest looks into the checked file at all.

use std::path::Path;

use glob::Pattern;

use super::{Reason, Suite, Verdict};
use crate::semantic::Resolver;
use crate::settings::{covers, fnmatch};
use crate::source::tag::Tag;
use crate::syntax::{Module, Skim};
use crate::truth::Truth;

const FILE_HOOKS: [&[u8]; 2] = [b"pytest_collect_file", b"pytest_pycollect_makemodule"];

impl Suite<'_> {
    pub(super) fn file_verdict(&self) -> Verdict {
        let Resolver { files, checked, .. } = self.resolver;
        *self.known.file_verdict.get_or_init(|| {
            if self.is_ignored() {
                Verdict::PassedOver(Reason::Ignored)
            } else if files.holds_tests(checked.path()) {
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
        let Resolver { files, checked, .. } = self.resolver;
        let (path, settings) = (checked.path(), self.settings());
        let folder = files.folder_of(path);
        let is_top =
            |folder: &Path| Some(folder) == settings.root.as_deref() || files.is_start(folder);
        let entered = folder.ancestors_in_project().take_while(|it| !is_top(&it.path));
        let mut entered = entered.filter(|it| Some(&it.path) != it.project_root.as_ref());
        settings.ignores(path)
            || entered
                .any(|it| settings.stays_out_of(&it.path) && !settings.names_testpath(&it.path))
            || self.resolver.conftests(checked).iter().any(|it| covers(&ignored_by(it), path))
    }
}

/// The paths in a conftest's `collect_ignore` and `collect_ignore_glob`.
fn ignored_by(conftest: &Module) -> Vec<Pattern> {
    let (source, mut patterns) = (&conftest.source, Vec::new());
    let folder = conftest.path().parent().unwrap_or(Path::new(""));
    for name in [&b"collect_ignore"[..], b"collect_ignore_glob"] {
        // A file that is only sometimes ignored runs the other times.
        for mention in source
            .mentions(None, name)
            .iter()
            .filter(|it| !source.outline().is_conditional(it.line))
        {
            let line = Skim::of_line(conftest, mention.line);
            for at in line.lexemes().filter(|&at| source.lexemes().tag(at) == Tag::String) {
                let text =
                    line.expression(at..source.lexemes().after(at)).string().unwrap_or_default();
                let escaped = Pattern::escape(&folder.to_string_lossy());
                let path =
                    path_clean::clean(Path::new(&escaped).join(&*String::from_utf8_lossy(&text)));
                if !text.is_empty() {
                    patterns.push(fnmatch(&path.to_string_lossy()));
                }
            }
        }
    }
    patterns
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
