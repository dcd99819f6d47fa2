//! Changes and ways back in code that is meant to raise, and so doesn't run to its end.

use super::{Bookkeeper, Change};
use crate::heap::Atom;
use crate::interpret::RaisesBlock;
use crate::syntax::{Claim, Field, Kind, Node};

/// What a write or a setter itself may raise.
const OWN_ERRORS: [&str; 4] =
    ["TypeError", "AttributeError", "FileNotFoundError", "PermissionError"];

impl<'a> Bookkeeper<'_, 'a> {
    fn expects(&self, block: RaisesBlock<'a>, errors: &[&str]) -> bool {
        self.run.suite.package().expects_one_of(block.maker, errors)
    }

    /// Whether the current step stands in a raises block after its last call into a library, and
    /// can't be what raises. The test passes only if it never runs.
    pub(super) fn is_after_what_raises(&self) -> bool {
        let Some(block) = self.run.here.expecting else { return false };
        let statement = self.run.steps.current_node().and_then(Node::statement);
        let Some(statement) = statement.filter(|it| it.ancestors().nth(2) == block.statement)
        else {
            return false;
        };
        let may_be_own = self.expects(block, &OWN_ERRORS)
            || self.run.suite.package().catches(block.maker, b"KeyError").is_yes();
        let mut calls = self.run.ledger.unseen_calls.iter().rev();
        let is_of_a_guard = |callee| self.is_guard(self.run.heap.receiver_of(callee));
        let last =
            calls.find(|it| !self.run.heap.is_standard(it.callee) && !is_of_a_guard(it.callee));
        let raiser = last.and_then(|it| self.run.steps.get(it.step).node.statement());
        let is_plain = |it: Node| {
            it.kind() == Kind::DeleteStatement || it.descendants().all(|it| it.kind() != Kind::Call)
        };
        !may_be_own
            && !self.is_cleanup()
            && raiser.is_some_and(|it| it != statement && it.parent() == statement.parent())
            && statement.later_siblings().all(is_plain)
    }

    /// Whether a change in a raises block, or in a helper that it calls, may never be made: the error
    /// could be its own, no call follows, or one comes before it in the helper.
    pub(super) fn may_be_cut_short(&self, change: &Change<'a>, block: RaisesBlock<'a>) -> bool {
        let node = self.run.steps.get(change.step).node;
        let may_be_own = match node.kind() {
            // The environment takes any text.
            _ if change.kind == "environment"
                && matches!(change.value.only(), Some(Atom::Text(_))) =>
            {
                false
            }
            Kind::Call => self.expects(block, &OWN_ERRORS) || self.expects(block, &["ValueError"]),
            _ => self.expects(block, &["TypeError", "AttributeError"]),
        };
        let may_raise = |it: Node| !gives_up(it) && it.has(Kind::Call);
        let Some(statement) = node.statement() else { return false };
        let is_in_a_helper = node.ancestors().all(|it| Some(it) != block.statement);
        let siblings = statement.parent().into_iter().flat_map(Node::children);
        let mut earlier = siblings.take_while(|&it| it != statement);
        may_be_own
            || !statement.later_siblings().any(may_raise)
            || is_in_a_helper && earlier.any(may_raise)
    }
}

/// Whether a statement fails the test outright.
fn gives_up(statement: Node) -> bool {
    let callee = statement.first_child().and_then(|it| it.child(Field::Function));
    match statement.kind() {
        _ if Claim::of(statement).is_some_and(Claim::never_holds) => true,
        Kind::RaiseStatement => {
            callee.or(statement.first_child()).is_some_and(|it| it.text() == b"AssertionError")
        }
        _ => callee.is_some_and(|it| it.last_name() == b"fail"),
    }
}

/// Whether code is the last step of a `try` that fails the test unless that raises.
pub(crate) fn has_to_raise(node: Node) -> bool {
    let Some(statement) = node.statement() else { return false };
    let attempt =
        statement.parent().and_then(Node::parent).filter(|it| it.kind() == Kind::TryStatement);
    let Some(attempt) = attempt else { return false };
    let otherwise =
        attempt.children_of_kind(Kind::ElseClause).filter_map(|it| it.child(Field::Body));
    let next = statement.later_siblings().chain(otherwise.flat_map(Node::children)).next();
    attempt.has_handler() && next.is_some_and(gives_up)
}
