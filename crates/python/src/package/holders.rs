//! The code that holds a patch's mock, or the object that it returns.
//!
//! ```python
//! @pytest.fixture
//! def feed():
//!     with patch("shop.Feed") as made:
//!         yield made.return_value      # `made`, and `made.return_value`
//!
//! def test_total(feed):
//!     total([feed])                    # `feed`, and `[feed]`
//! ```

use super::Package;
use super::callbacks::uses_of;
use crate::syntax::{Definition, Field, Kind, Node};

/// The search ends once it has found this many.
const MAX_HOLDERS: usize = 500;

impl<'a> Package<'_, 'a> {
    /// The uses of each name that a patch or its mock gets in its file, and what is made of those.
    pub fn holders_of_mock(self, patch: Node<'a>) -> Vec<Node<'a>> {
        let mut given = patch;
        while let Some(outer) = started(given) {
            given = outer;
        }
        let mut holders = self.next_holders(given);
        let mut done = 0;
        while let Some(&code) = holders.get(done).filter(|_| done < MAX_HOLDERS) {
            let mut next = started(code).map_or_else(|| self.next_holders(code), |it| vec![it]);
            self.resolver.budget.spend(next.len() * holders.len() / 16 + 1);
            next.retain(|it| !holders.contains(it));
            holders.extend(next);
            done += 1;
        }
        holders.retain(|&it| started(it).is_none());
        holders
    }

    fn next_holders(self, code: Node<'a>) -> Vec<Node<'a>> {
        let Some(parent) = code.parent() else { return Vec::new() };
        let uses = |target: Option<Node<'a>>| target.map(uses_of_target).unwrap_or_default();
        match parent.kind() {
            Kind::Assignment if code.field() == Field::Right => uses(parent.child(Field::Left)),
            Kind::AsPattern => uses(parent.child(Field::Alias).and_then(Node::first_child)),
            Kind::Attribute if parent.text().ends_with(b".return_value") => vec![parent],
            Kind::List | Kind::Tuple | Kind::ExpressionList | Kind::Dictionary | Kind::Pair => {
                vec![parent]
            }
            Kind::Decorator => self
                .uses_of_parameters(code, |it, name| self.suite.injected(it, name) == Some(code)),
            Kind::ReturnStatement | Kind::Yield => {
                let fixture = Definition::around(code).and_then(|it| self.suite.as_fixture(it));
                let Some(fixture) = fixture else { return Vec::new() };
                let everywhere = code.module().root();
                self.uses_of_parameters(everywhere, |_, name| *name.text() == *fixture.name)
            }
            _ => Vec::new(),
        }
    }

    /// The uses of some parameters, of the functions in the statement around some code or in a module.
    fn uses_of_parameters(
        self,
        code: Node<'a>,
        is_meant: impl Fn(Definition<'a>, Node<'a>) -> bool,
    ) -> Vec<Node<'a>> {
        let within = code.statement().unwrap_or(code);
        self.resolver.budget.spend(within.size() / 16);
        let mut uses = Vec::new();
        for function in within.descendants().filter_map(Definition::of) {
            let names = function.parameters().into_iter().map(|it| it.name);
            uses.extend(names.filter(|&it| is_meant(function, it)).flat_map(uses_of));
        }
        uses
    }
}

/// The call that starts a patcher, and so gives its mock.
fn started(patcher: Node<'_>) -> Option<Node<'_>> {
    let call = patcher.parent()?.parent().filter(|it| it.kind() == Kind::Call)?;
    let method = call.child(Field::Function)?.child(Field::Attribute)?.text();
    let starts = match patcher.field() {
        Field::Object => method == b"start",
        _ => matches!(method, b"enterContext" | b"enter_context" | b"enterClassContext"),
    };
    starts.then_some(call)
}

/// Where a variable is read, or an attribute of `self` is anywhere in its class.
fn uses_of_target(target: Node<'_>) -> Vec<Node<'_>> {
    if target.kind() == Kind::Identifier {
        return uses_of(target);
    }
    let is_own =
        |it: Node| it.child(Field::Object).is_some_and(|it| matches!(it.text(), b"self" | b"cls"));
    let class = Definition::around(target).and_then(Definition::class);
    let Some((class, name)) = class.zip(target.child(Field::Attribute)).filter(|_| is_own(target))
    else {
        return Vec::new();
    };
    let module = class.module();
    let words = module.occurrences_in(class.node().range(), name.text());
    let attributes = words.filter_map(|it| module.token_at(it.offset()).parent());
    attributes.filter(|&it| is_own(it) && it.field() != Field::Left).collect()
}
