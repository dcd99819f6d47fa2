//! Changes and ways back in code that is meant to raise, and so doesn't run to its end.

use bstr::ByteSlice;

use super::Bookkeeper;
use crate::syntax::{Field, Kind, Node};

/// What a write or a setter itself may raise.
const OWN_ERRORS: [&str; 4] = ["TypeError", "AttributeError", "OSError", "FileNotFoundError"];

impl Bookkeeper<'_, '_> {
    /// Whether the current step stands in a raises block after its last call into a library, and
    /// can't be what raises. The test passes only if it never runs.
    pub(super) fn is_after_what_raises(&self) -> bool {
        let step = self.run.steps.current.filter(|_| self.run.here.expecting > 0);
        let Some(statement) = step.and_then(|it| self.run.steps.get(it).node.statement()) else {
            return false;
        };
        let block = statement.parent().and_then(Node::parent);
        let items = block.filter(|it| it.kind() == Kind::WithStatement).and_then(Node::first_child);
        let Some(items) = items.map(Node::text).filter(|it| it.contains_str("aises")) else {
            return false;
        };
        let may_be_own =
            OWN_ERRORS.iter().chain(&["KeyError", "(Exception"]).any(|it| items.contains_str(it));
        let mut calls = self.run.ledger.unseen_calls.iter().rev();
        let last = calls.find(|it| !self.run.heap.is_standard(it.callee));
        let raiser = last.and_then(|it| self.run.steps.get(it.step).node.statement());
        let is_plain = |it: Node| {
            it.kind() == Kind::DeleteStatement || it.descendants().all(|it| it.kind() != Kind::Call)
        };
        !may_be_own
            && !self.is_cleanup()
            && raiser.is_some_and(|it| it != statement && it.parent() == statement.parent())
            && statement.later_siblings().all(is_plain)
    }
}

/// Whether a statement fails the test outright.
fn gives_up(statement: Node) -> bool {
    let callee = statement.first_child().and_then(|it| it.child(Field::Function));
    match statement.kind() {
        Kind::AssertStatement => statement.first_child().is_some_and(|it| it.kind() == Kind::False),
        Kind::RaiseStatement => {
            callee.or(statement.first_child()).is_some_and(|it| it.text() == b"AssertionError")
        }
        _ => callee.is_some_and(|it| it.text().ends_with(b".fail")),
    }
}

/// Whether code in a raises block may be what raises: the error could be its own, or no call follows.
pub(super) fn may_be_what_raises(node: Node) -> bool {
    let Some(statement) = node.statement() else { return false };
    let may_raise = |it: Node| !gives_up(it) && it.descendants().any(|it| it.kind() == Kind::Call);
    let block =
        statement.parent().and_then(Node::parent).filter(|it| it.kind() == Kind::WithStatement);
    let items = block.and_then(Node::first_child).map(Node::text);
    let is_own = |items: &[u8]| {
        OWN_ERRORS.iter().any(|it| items.contains_str(it))
            || node.kind() == Kind::Call && items.contains_str("ValueError")
    };
    items.is_none_or(is_own) || !statement.later_siblings().any(may_raise)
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
    attempt.children_of_kind(Kind::ExceptClause).next().is_some() && next.is_some_and(gives_up)
}
