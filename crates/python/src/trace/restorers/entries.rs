//! A change below an entry of a table. The run knows an entry only by its literal key.

use rustc_hash::FxHashSet;

use super::Search;
use crate::heap::StepId;
use crate::heap::shared::Part;
use crate::syntax::{Definition, Field, Kind, Node};

impl Search<'_, '_> {
    /// Whether the run gets at the table in another way, as with `get` or a loop, or calls code of the
    /// project that writes to it or hands out an entry.
    pub(super) fn by_another_way_to_its_entry(&mut self) -> bool {
        let Some(Part::Name(table)) = self.change().table else { return false };
        let (run, table) = (&self.trace.run, self.trace.run.heap.symbols.text(table));
        let steps = (0..run.steps.next().0).map(|it| run.steps.get(StepId(it)).node);
        let functions: FxHashSet<_> = steps.filter_map(Definition::around).collect();
        if functions.iter().any(|it| uses_without_a_literal_key(*it, &table)) {
            return true;
        }
        let callees: Vec<_> = run.ledger.unseen_calls.iter().map(|it| it.callee).collect();
        let mut called = callees.into_iter().filter_map(|it| self.definition_of(it));
        called.any(|it| it.descendants().any(|it| writes_or_gives_an_entry(it, &table)))
    }
}

fn uses_without_a_literal_key(function: Definition, table: &[u8]) -> bool {
    let is_a_use =
        |it: Node| (it.is_read() || it.kind() == Kind::Attribute) && it.last_name() == table;
    function.spells(table)
        && function.node().descendants().any(|it| is_a_use(it) && !has_a_literal_key(it))
}

/// Whether code is the `table` in `table["a"]` or `table[0]`.
fn has_a_literal_key(table: Node) -> bool {
    let key = table.parent().and_then(|it| it.child(Field::Subscript));
    table.field() == Field::Value
        && key.is_some_and(|it| matches!(it.kind(), Kind::String | Kind::Integer))
}

/// As `table[a][b] = c` and `return table[a]` do.
fn writes_or_gives_an_entry(code: Node, table: &[u8]) -> bool {
    let is_table = |it: Node| it.last_name() == table;
    match code.kind() {
        Kind::Assignment => {
            code.child(Field::Left).is_some_and(|it| it.descendants().any(is_table))
        }
        Kind::DeleteStatement | Kind::ForStatement => code.descendants().any(is_table),
        Kind::ReturnStatement => {
            code.first_child().and_then(|it| it.child(Field::Value)).is_some_and(is_table)
        }
        _ => false,
    }
}
