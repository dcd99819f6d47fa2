//! The checks and skips that may end a test while a change is in force.

use super::{Bookkeeper, Change, Fate, Ledger, Status, fates};
use crate::heap::store::{Cell, Changes};
use crate::heap::{Atom, StepId};
use crate::interpret::Phase;
use crate::interpret::paths::When;
use crate::syntax::{Field, Kind, Node};

/// Later checks count as the last of these, which keeps a change's states few.
const MAX_CHECKS: usize = 4;

/// Whether a statement is a `with` whose failure is reported, and lets the test go on after it.
fn is_subtest(statement: Node) -> bool {
    let items = statement.first_child().filter(|_| statement.kind() == Kind::WithStatement);
    let mut callees =
        items.into_iter().flat_map(Node::descendants).filter_map(|it| it.child(Field::Function));
    callees.any(|it| it.text().ends_with(b".subTest") || it.text() == b"subtests.test")
}

impl Bookkeeper<'_, '_> {
    /// Notes that the current step is a check, which may fail the test.
    pub(crate) fn check(&mut self) {
        let Some(step) = self.run.steps.current else { return };
        if self.run.here.phase == Some(Phase::Teardown) {
            return self.check_in_teardown(step);
        }
        if !self.run.ledger.has_own_changes() && !self.run.ledger.has_resets
            || self.run.here.phase != Some(Phase::Test)
        {
            return;
        }
        self.run.budget.spend(self.run.ledger.changes.len());
        // A constant that any check comes after, even one in a handler, was one more input.
        for change in self.run.ledger.changes.iter_mut().filter(|it| it.is_reset) {
            change.undone_by = None;
        }
        if self.is_cleanup() {
            return;
        }
        let mut in_force = Vec::new();
        let subtest = self.run.steps.get(step).node.ancestors().find(|&it| is_subtest(it));
        let first = if self.run.ledger.has_resets { 0 } else { self.run.ledger.shared_changes };
        for change in first..self.run.ledger.changes.len() {
            if self.is_over(change) {
                continue;
            }
            let made_at = self.run.steps.get(self.run.ledger.changes[change].step).node;
            if subtest.is_some_and(|block| !made_at.ancestors().any(|it| it == block)) {
                continue;
            }
            self.update(change, |it| {
                if it.status == Status::Reset { Fate { status: Status::InForce, ..it } } else { it }
            });
            if self.is_in_force(change) {
                in_force.push(change);
            }
        }
        self.may_fail(step, in_force);
    }

    /// Notes that the current step skips the test. Unlike a check, that is meant to happen in set-up
    /// too, whose own teardown then doesn't run.
    pub(crate) fn skip(&mut self) {
        let in_setup = self.run.here.phase == Some(Phase::Setup) && !self.is_cleanup();
        let Some(step) = self.run.steps.current.filter(|_| in_setup) else { return self.check() };
        let in_force = (0..self.run.ledger.changes.len()).filter(|&it| self.is_in_force(it));
        self.may_fail(step, in_force.collect());
    }

    /// A failed check ends only its own teardown, so that leaves what its own set-up has changed.
    fn check_in_teardown(&mut self, step: StepId) {
        // The checks of a base's teardown or of a helper are a net that no test expects to fail.
        if self.run.heap.frame(self.run.here.frame).depth > 0 {
            return;
        }
        let Ledger { changes, shared_changes, .. } = &self.run.ledger;
        self.run.budget.spend(changes.len());
        let is_left = |&change: &usize| {
            self.run.steps.get(changes[change].step).phase == Some(Phase::Setup)
                && fates(&self.run.heap, change)[..] == [Fate::NEW]
        };
        let in_force = (*shared_changes..changes.len()).filter(is_left).collect();
        self.may_fail(step, in_force);
    }

    /// Raises on a copy of the path, where some changes are noted as cut short by a check.
    fn may_fail(&mut self, step: StepId, in_force: Vec<usize>) {
        if in_force.is_empty() {
            return;
        }
        self.run.attempt(When::Always, |run| {
            for change in in_force {
                let Change { checks, undone_by, .. } = &mut run.ledger.changes[change];
                *undone_by = None;
                if checks.len() < MAX_CHECKS {
                    checks.push((step, run.heap.store.now()));
                }
                let failed = Some(checks.len() - 1);
                run.books().update(change, |it| Fate { failed, ..it });
            }
            run.may_raise();
        });
    }

    /// Carries on what a failed check has left changed, from a teardown that it ended.
    pub(crate) fn join_failed_checks(&mut self, mut writes: Changes) {
        self.keep_failed_checks(&mut writes);
        let store = &mut self.run.heap.store;
        for (slot, value) in writes {
            let (cell, failed) = (store.cell_of(slot), store.value(value).clone().where_set());
            if let (Cell::Change(_), Some(failed)) = (cell, failed) {
                store.set(cell, store.get(cell).join(&failed));
            }
        }
    }

    /// Of the paths on which a test ends early, only those of a failed check say anything.
    pub(crate) fn keep_failed_checks(&mut self, writes: &mut Changes) {
        let store = &mut self.run.heap.store;
        for (slot, value) in writes {
            if matches!(store.cell_of(*slot), Cell::Change(_)) {
                let is_failed = |atom| Fate::of(atom).is_some_and(|it| it.failed.is_some());
                let kept = store
                    .value(*value)
                    .map(|it| if is_failed(it) { it } else { Atom::Unset }.into());
                *value = store.add_value(kept);
            }
        }
    }
}
