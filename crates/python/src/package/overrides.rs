//! Whether the test that a question is about replaces what a base class or a conftest has.
//!
//! ```python
//! class Base:
//!     client_class = AsyncClient
//!     def setUp(self): self.client = self.client_class()
//!
//! class TestBlocking(Base):
//!     client_class = Client          # so `self.client` is not known here
//! ```

use super::referent::Inference;
use crate::pytest::Subject;
use crate::syntax::Definition;

impl<'a> Inference<'_, 'a> {
    /// Each way in which the asking function runs: in its own class, or in those that inherit it.
    fn runs(self) -> Vec<Subject<'a>> {
        let suite = self.package.suite;
        let is_here = |it: &Definition| !it.is_class() && it.node().is_in(suite.resolver.checked);
        let Some(asker) = self.asker.filter(is_here) else { return Vec::new() };
        let mut runs = suite.runs_as(asker);
        suite.resolver.budget.spend(runs.len());
        if runs.is_empty() {
            runs.push(Subject::of(asker));
        }
        runs
    }

    /// Whether the asker runs in a subclass that has another member of that name.
    pub(super) fn is_overridden_member(self, class: Definition<'a>, name: &'a [u8]) -> bool {
        let (suite, resolver) = (self.package.suite, self.package.resolver);
        if !suite.is_followed(class) {
            return false;
        }
        let has_it = |&it: &Definition<'a>| resolver.own_member(it, name).is_some();
        let owner = |class| suite.ancestry(class).classes.iter().copied().find(has_it);
        let mut classes = self.runs().into_iter().filter_map(|it| it.class);
        classes.any(|own| {
            own != class
                && suite.ancestry(own).classes.contains(&class)
                && owner(own) != owner(class)
        })
    }

    /// Whether the asker gets a parameter or another fixture in place of this one.
    pub(super) fn is_overridden_fixture(self, fixture: Definition<'a>, name: &[u8]) -> bool {
        let suite = self.package.suite;
        self.runs().into_iter().any(|run| {
            suite.levels(run).definitions(name).next().is_some_and(|it| it.function != fixture)
                || suite.requests(run).direct.iter().any(|it| **it == *name)
        })
    }
}
