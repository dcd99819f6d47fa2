//! Parameters that a function treats alike, so that it doesn't matter which is which.

use super::{Field, Kind, Node};

impl<'a> Node<'a> {
    /// Whether each statement with one parameter has a twin with the other, at the same point of the test.
    pub fn is_used_like(self, other: Self) -> bool {
        let (own, others) = (self.statements_with_it(), other.statements_with_it());
        let is_twin = |(&one, &twin): (&Self, &Self)| {
            let swapped = leaves(one).map(|it| if it == self.text() { other.text() } else { it });
            swapped.eq(leaves(twin)) && nothing_runs_between(one, twin)
        };
        own.len() == others.len() && own.iter().zip(&others).all(is_twin)
    }

    fn statements_with_it(self) -> Vec<Self> {
        let body = self.ancestors().find_map(|it| it.child(Field::Body));
        let names = body.into_iter().flat_map(Self::descendants);
        names
            .filter(|it| it.is_read() && it.text() == self.text())
            .filter_map(Self::statement)
            .collect()
    }
}

fn leaves(code: Node<'_>) -> impl Iterator<Item = &[u8]> {
    code.subtree().filter(|it| it.tokens().next().is_none()).map(Node::text)
}

fn nothing_runs_between(one: Node, other: Node) -> bool {
    let Some(block) = one.parent().filter(|&it| other.parent() == Some(it)) else { return false };
    let between = one.index().min(other.index()) + 1..one.index().max(other.index());
    let runs_code = |statement: Node| {
        let mut callees = statement.descendants().filter_map(|it| it.child(Field::Function));
        statement.kind() != Kind::AssertStatement
            && callees.any(|it| !it.last_name().starts_with(b"assert"))
    };
    !block.children().filter(|it| between.contains(&it.index())).any(runs_code)
}
