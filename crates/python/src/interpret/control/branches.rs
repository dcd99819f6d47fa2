//! Paths that part and meet again.

use rustc_hash::FxHashMap;

use crate::heap::store::{Cell, Changes, Mark, SlotId, Store, ValueId};
use crate::heap::{Atom, Guard, Value};
use crate::interpret::Interpreter;
use crate::interpret::eval::Condition;
use crate::interpret::paths::{Point, When};

/// How a path that is still running differs from the point where it parted.
pub(crate) struct Path {
    pub(super) changes: Changes,
    pub(super) guard: Option<Guard>,
    pub(super) point: Point,
}

/// One cell, as the paths that changed it left it.
struct Merged {
    slot: SlotId,
    value: ValueId,
    paths: usize,
    first_guard: Option<Guard>,
}

impl<'a> Interpreter<'a> {
    /// The current path, unless it has ended.
    pub(super) fn path_since(&self, mark: Mark) -> Option<Path> {
        if !self.here.is_live {
            return None;
        }
        self.budget.spend(self.heap.store.writes_since(mark) / 4);
        Some(Path {
            changes: self.heap.store.changes_since(mark),
            guard: None,
            point: self.paths.current,
        })
    }

    /// Runs one possible path and takes it back. Returns it, unless it ended.
    pub(crate) fn attempt(&mut self, when: When, work: impl FnOnce(&mut Self)) -> Option<Path> {
        let (mark, was_live, point) =
            (self.heap.store.mark(), self.here.is_live, self.paths.current);
        if self.here.is_recording {
            self.paths.advance(when);
        }
        self.here.forks += 1;
        work(self);
        self.here.forks -= 1;
        let path = self.path_since(mark);
        self.heap.store.undo(mark);
        (self.here.is_live, self.paths.current) = (was_live, point);
        path
    }

    /// Goes on from all of these paths at once. With none, the current path ends.
    pub(super) fn merge(&mut self, paths: Vec<Path>) {
        self.here.is_live = !paths.is_empty();
        if self.here.is_recording {
            self.paths.current = self.paths.point();
            for path in &paths {
                self.paths.link(path.point, self.paths.current, When::Always);
            }
        }
        let total = paths.len();
        let guards: Vec<_> = paths.iter().filter_map(|path| path.guard).collect();
        let store = &mut self.heap.store;
        for Merged { slot, mut value, paths, first_guard } in merge_cells(paths, store) {
            let before = store.current(slot);
            if paths < total {
                let unchanged_under =
                    first_guard.map(Guard::opposite).filter(|it| guards.contains(it));
                let unchanged = guarded(store, before, unchanged_under);
                value = store.join(value, unchanged);
            }
            if matches!(store.cell_of(slot), Cell::Truth(_)) && store.value(value).only().is_none()
            {
                value = ValueId::UNSET;
            }
            if !store.value(value).is_same_as(store.value(before)) {
                store.set_slot(slot, value);
            }
        }
    }

    /// Runs the side that a condition picks or, if it is undecided, both.
    pub(crate) fn branch(
        &mut self,
        condition: &Condition<'a>,
        mut side: impl FnMut(&mut Self, bool) -> Value<'a>,
    ) -> Value<'a> {
        if !self.here.is_live {
            return Value::unknown();
        }
        if let Some(holds) = condition.truth {
            return side(self, holds);
        }
        let was_in_doubt = self.is_in_doubt();
        let mut value = Value::default();
        let mut paths = Vec::new();
        for holds in [true, false] {
            let guard = condition.guard.map(|guard| if holds { guard } else { guard.opposite() });
            let path = self.attempt(When::Branch { guard, condition: condition.step }, |run| {
                run.learn(condition, holds);
                run.books().learn(guard);
                let result = side(run, holds);
                if run.here.is_live {
                    value = std::mem::take(&mut value).join(&result.guarded(guard));
                }
            });
            paths.extend(path.map(|path| Path { guard, ..path }));
        }
        let both_go_on = paths.len() == 2;
        self.merge(paths);
        if condition.is_assumed && both_go_on {
            self.set_doubt(was_in_doubt);
        }
        value
    }

    /// Runs `work` on the paths where a condition holds.
    pub(crate) fn only_if(&mut self, condition: &Condition<'a>, mut work: impl FnMut(&mut Self)) {
        self.branch(condition, |run, holds| {
            if holds {
                work(run);
            }
            Value::default()
        });
    }

    /// Runs `work` once for each of several possibilities, as separate paths.
    pub(crate) fn each<T>(
        &mut self,
        options: Vec<T>,
        mut work: impl FnMut(&mut Self, T) -> Value<'a>,
    ) -> Value<'a> {
        if options.len() == 1 || !self.here.is_live {
            return options.into_iter().next().map_or_else(Value::unknown, |it| work(self, it));
        }
        let mut value = Value::default();
        let mut paths = Vec::new();
        for option in options {
            paths.extend(self.attempt(When::Doubtful, |run| {
                let result = work(run, option);
                if run.here.is_live {
                    value = std::mem::take(&mut value).join(&result);
                }
            }));
        }
        self.merge(paths);
        value
    }

    pub(crate) fn is_in_doubt(&self) -> bool {
        self.assumption.is_some() && self.heap.store.get(Cell::Doubt).has(Atom::Bool(true))
    }

    pub(crate) fn set_doubt(&mut self, is_in_doubt: bool) {
        if is_in_doubt != self.is_in_doubt() {
            self.heap.store.set(Cell::Doubt, Atom::Bool(is_in_doubt).into());
        }
    }
}

fn guarded(store: &mut Store, value: ValueId, guard: Option<Guard>) -> ValueId {
    if guard.is_none() { value } else { store.add_value(store.value(value).clone().guarded(guard)) }
}

fn merge_cells(paths: Vec<Path>, store: &mut Store) -> Vec<Merged> {
    let is_single = paths.len() == 1;
    let mut cells: Vec<Merged> = Vec::new();
    let mut positions = FxHashMap::default();
    for Path { changes, guard, .. } in paths.into_iter().filter(|it| !it.changes.is_empty()) {
        // A path has no cell twice, so its cells are listed only once another path comes.
        let unlisted = cells.iter().enumerate().skip(positions.len());
        positions.extend(unlisted.map(|(position, merged)| (merged.slot, position)));
        cells.reserve(changes.len());
        for (slot, value) in changes {
            let value = if is_single { value } else { guarded(store, value, guard) };
            match positions.get(&slot) {
                Some(&position) => {
                    let merged: &mut Merged = &mut cells[position];
                    merged.value = store.join(merged.value, value);
                    merged.paths += 1;
                }
                None => cells.push(Merged { slot, value, paths: 1, first_guard: guard }),
            }
        }
    }
    cells
}
