//! Paths that part and meet again.

use rustc_hash::FxHashMap;

use crate::flow::Interpreter;
use crate::flow::eval::Condition;
use crate::flow::state::paths::{Point, When};
use crate::flow::state::store::{Cell, Changes, Mark};
use crate::flow::state::value::{Atom, Guard, Value};

/// How a path that is still running differs from the point where it parted.
pub(crate) struct Path<'a> {
    pub(super) changes: Changes<'a>,
    pub(super) guard: Option<Guard>,
    pub(super) point: Point,
}

/// One cell, as the paths that changed it left it.
struct Merged<'a> {
    cell: Cell,
    value: Value<'a>,
    paths: usize,
    first_guard: Option<Guard>,
}

impl<'a> Interpreter<'a> {
    /// The current path, unless it has ended.
    pub(super) fn path_since(&self, mark: Mark) -> Option<Path<'a>> {
        if !self.here.is_live {
            return None;
        }
        self.effort.spend(self.store.writes_since(mark) / 4);
        Some(Path {
            changes: self.store.changes_since(mark),
            guard: None,
            point: self.paths.current,
        })
    }

    /// Runs one possible path and takes it back. Returns it, unless it ended.
    pub(crate) fn attempt(&mut self, when: When, work: impl FnOnce(&mut Self)) -> Option<Path<'a>> {
        let (mark, was_live, point) = (self.store.mark(), self.here.is_live, self.paths.current);
        if self.here.is_recording {
            self.paths.advance(when);
        }
        self.here.forks += 1;
        work(self);
        self.here.forks -= 1;
        let path = self.path_since(mark);
        self.store.undo(mark);
        (self.here.is_live, self.paths.current) = (was_live, point);
        path
    }

    /// Goes on from all of these paths at once. With none, the current path ends.
    pub(super) fn merge(&mut self, paths: Vec<Path<'a>>) {
        self.here.is_live = !paths.is_empty();
        if self.here.is_recording {
            self.paths.current = self.paths.point();
            for path in &paths {
                self.paths.link(path.point, self.paths.current, When::Always);
            }
        }
        let total = paths.len();
        let guards: Vec<_> = paths.iter().filter_map(|path| path.guard).collect();
        for Merged { cell, mut value, paths, first_guard } in merge_cells(paths) {
            let before = self.store.get(cell);
            if paths < total {
                let unchanged_under =
                    first_guard.map(Guard::opposite).filter(|it| guards.contains(it));
                value = value.join(&before.clone().guarded(unchanged_under));
            }
            if matches!(cell, Cell::Truth(_)) && value.only().is_none() {
                value = Atom::Unset.into();
            }
            if !value.is_same_as(&before) {
                self.store.set(cell, value);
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
        self.assumption.is_some() && self.store.get(Cell::Doubt).has(Atom::Bool(true))
    }

    pub(crate) fn set_doubt(&mut self, is_in_doubt: bool) {
        if is_in_doubt != self.is_in_doubt() {
            self.store.set(Cell::Doubt, Atom::Bool(is_in_doubt).into());
        }
    }
}

fn merge_cells(paths: Vec<Path<'_>>) -> Vec<Merged<'_>> {
    let is_single = paths.len() == 1;
    let mut cells: Vec<Merged> = Vec::new();
    let mut positions = FxHashMap::default();
    for Path { changes, guard, .. } in paths {
        for (cell, value) in changes {
            let position =
                if is_single { cells.len() } else { *positions.entry(cell).or_insert(cells.len()) };
            if position == cells.len() {
                cells.push(Merged { cell, value: Value::default(), paths: 0, first_guard: guard });
            }
            let merged = &mut cells[position];
            let value = if is_single { value } else { value.guarded(guard) };
            merged.value = std::mem::take(&mut merged.value).join(&value);
            merged.paths += 1;
        }
    }
    cells
}
