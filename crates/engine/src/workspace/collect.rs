//! The tests that pytest would collect from a file, and those that it would pass over.

use std::path::Path;

use bstr::ByteSlice;
use testvet_python::{Budget, Project, Reason, Suite, Verdict};

use super::Workspace;
use super::checking::contain_panic;
use crate::problem::Problem;

pub struct ListedTest {
    /// As in `TestPool::test_size`.
    pub name: String,
    /// Absent if it is collected.
    pub why_not: Option<&'static str>,
    /// In the order in which they are set up, as far as they can be seen.
    pub fixtures: Vec<String>,
}

fn why_not(verdict: Verdict) -> Option<&'static str> {
    Some(match verdict {
        Verdict::Collected => return None,
        Verdict::Unknown => {
            "unknown: a hook, a runner, a decorator or a base that can't be seen has a say"
        }
        Verdict::PassedOver(Reason::Ignored) => "pytest is told to ignore the path",
        Verdict::PassedOver(Reason::Nested) => "it is defined inside a function",
        Verdict::PassedOver(Reason::Fixture) => "it is a fixture, or a set-up or teardown function",
        Verdict::PassedOver(Reason::OptedOut) => "`__test__` is false, or only a script defines it",
        Verdict::PassedOver(Reason::Abstract) => "the class is abstract",
        Verdict::PassedOver(Reason::Name) => "its name matches no pattern for tests",
        Verdict::PassedOver(Reason::Constructor) => "the class has `__init__` or `__new__`",
        Verdict::PassedOver(Reason::Shadowed) => "a later definition takes its name",
        Verdict::PassedOver(Reason::Class) => "no class that has it is collected",
        Verdict::PassedOver(Reason::File) => "the file's name matches no pattern for test files",
    })
}

impl Workspace {
    pub fn collect(&self, path: &Path) -> Result<Vec<ListedTest>, Problem> {
        contain_panic(path, || {
            let settings = self.settings_to_check(path)?;
            let (project, budget) = (&Project::new(&settings.files, path), &Budget::default());
            let checked =
                project.checked_module().map_err(|refusal| Problem::in_file(path, refusal))?;
            let suite = Suite::new(project, checked, budget);
            let mut tests = Vec::new();
            for listed in suite.list() {
                let fixtures = listed.subject.map(|it| suite.fixture_order(it)).unwrap_or_default();
                tests.push(ListedTest {
                    name: listed.names.join(&b"::"[..]).to_str_lossy().into_owned(),
                    why_not: why_not(listed.verdict),
                    fixtures: fixtures.iter().map(|it| it.to_str_lossy().into_owned()).collect(),
                });
            }
            Ok(tests)
        })
    }
}
