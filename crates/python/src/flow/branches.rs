//! Paths that part and meet again.

use rustc_hash::FxHashMap;

use super::Run;
use super::conditions::Condition;
use super::store::{Cell, Changes, Mark, Store};
use super::value::{Atom, Guard, Value};

/// How a path that is still running differs from the point where it parted.
pub(super) struct Path<'a> {
    changes: Changes<'a>,
    guard: Option<Guard>,
}

/// Gathers the paths that jump to one place, joining each as it arrives.
#[derive(Default)]
pub(super) struct Target<'a> {
    pub(super) mark: Mark,
    pub(super) value: Value<'a>,
    joined: Changes<'a>,
    positions: FxHashMap<Cell, usize>,
    /// When the last path arrived. The next can differ from it only in what was written since.
    last_arrival: Option<Mark>,
}

impl<'a> Target<'a> {
    fn receive(&mut self, store: &Store<'a>) {
        let Some(last) = self.last_arrival.replace(store.mark()) else {
            self.joined = store.changes_since(self.mark);
            return;
        };
        self.positions.extend(
            self.joined
                .iter()
                .enumerate()
                .skip(self.positions.len())
                .map(|(position, (cell, _))| (*cell, position)),
        );
        for (cell, before) in store.touched_since(last) {
            let position = *self.positions.entry(cell).or_insert_with(|| {
                self.joined.push((cell, before));
                self.joined.len() - 1
            });
            let value = &mut self.joined[position].1;
            *value = std::mem::take(value).join(&store.get(cell));
        }
    }

    /// The paths that arrived, as one.
    pub(super) fn into_path(self) -> Option<Path<'a>> {
        self.last_arrival.map(|_| Path { changes: self.joined, guard: None })
    }
}

/// The places that the current path could jump to, innermost last.
#[derive(Default)]
pub(super) struct Exits<'a> {
    pub(super) returns: Vec<Target<'a>>,
    pub(super) breaks: Vec<Target<'a>>,
    pub(super) continues: Vec<Target<'a>>,
    /// The ends of long `elif` chains.
    pub(super) chain_ends: Vec<Target<'a>>,
    /// The bodies of `try` statements, and of context managers that swallow errors.
    pub(super) catchers: Vec<Target<'a>>,
}

pub(super) type Stack<'a> = for<'e> fn(&'e mut Exits<'a>) -> &'e mut Vec<Target<'a>>;

impl<'a> Run<'a> {
    pub(super) fn path_since(&self, mark: Mark) -> Path<'a> {
        self.context.effort.spend(self.store.writes_since(mark) / 4);
        Path { changes: self.store.changes_since(mark), guard: None }
    }

    /// Runs one possible path and takes it back. Returns it, unless it ended.
    pub(super) fn attempt(&mut self, work: impl FnOnce(&mut Self)) -> Option<Path<'a>> {
        let (mark, was_live) = (self.store.mark(), self.is_live);
        work(self);
        let path = self.is_live.then(|| self.path_since(mark));
        self.store.undo(mark);
        self.is_live = was_live;
        path
    }

    /// Goes on from all of these paths at once. With none, the current path ends.
    pub(super) fn merge(&mut self, paths: Vec<Path<'a>>) {
        self.is_live = !paths.is_empty();
        let total = paths.len();
        let guards: Vec<_> = paths.iter().map(|path| path.guard).collect();
        let mut cells: Vec<(Cell, Value<'a>, usize, Option<Guard>)> = Vec::new();
        let mut positions = FxHashMap::default();
        for Path { changes, guard } in paths {
            for (cell, value) in changes {
                let position = *positions.entry(cell).or_insert_with(|| {
                    cells.push((cell, Value::default(), 0, guard));
                    cells.len() - 1
                });
                let (_, merged, count, _) = &mut cells[position];
                *merged = std::mem::take(merged).join(&value.guarded(guard.filter(|_| total > 1)));
                *count += 1;
            }
        }
        for (cell, mut merged, count, changed_under) in cells {
            let before = self.store.get(cell);
            if count < total {
                let unchanged_under = changed_under
                    .map(Guard::opposite)
                    .filter(|&guard| guards.contains(&Some(guard)));
                merged = merged.join(&before.clone().guarded(unchanged_under));
            }
            if matches!(cell, Cell::Truth(_)) && merged.only().is_none() {
                merged = Atom::Unset.into();
            }
            if !merged.is_same_as(&before) {
                self.store.set(cell, merged);
            }
        }
    }

    /// Runs the side that a condition picks or, if it is undecided, both.
    pub(super) fn branch(
        &mut self,
        condition: &Condition<'a>,
        mut side: impl FnMut(&mut Self, bool) -> Value<'a>,
    ) -> Value<'a> {
        if !self.is_live {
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
            let path = self.attempt(|run| {
                run.learn(condition, holds);
                let result = side(run, holds);
                if run.is_live {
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

    /// Runs `work` once for each of several possibilities, as separate paths.
    pub(super) fn each<T>(
        &mut self,
        options: Vec<T>,
        mut work: impl FnMut(&mut Self, T) -> Value<'a>,
    ) -> Value<'a> {
        if options.len() == 1 || !self.is_live {
            return options
                .into_iter()
                .next()
                .map_or_else(Value::unknown, |option| work(self, option));
        }
        let mut value = Value::default();
        let attempt = |option| {
            self.attempt(|run| {
                let result = work(run, option);
                if run.is_live {
                    value = std::mem::take(&mut value).join(&result);
                }
            })
        };
        let paths = options.into_iter().filter_map(attempt).collect();
        self.merge(paths);
        value
    }

    /// Runs `work` with a new innermost target on one of the stacks, and returns what jumped to it.
    pub(super) fn gather(&mut self, stack: Stack<'a>, work: impl FnOnce(&mut Self)) -> Target<'a> {
        stack(&mut self.exits).push(Target { mark: self.store.mark(), ..Target::default() });
        work(self);
        stack(&mut self.exits).pop().expect("targets are pushed and popped in pairs")
    }

    /// Goes on from the current path together with those that jumped.
    pub(super) fn land(&mut self, mut target: Target<'a>) {
        if target.last_arrival.is_some() {
            if self.is_live {
                target.receive(&self.store);
            }
            self.store.undo(target.mark);
            self.merge(Vec::from_iter(target.into_path()));
        }
    }

    /// Sends a copy of the current path to the innermost target of a stack.
    pub(super) fn send(&mut self, stack: Stack<'a>, value: &Value<'a>) {
        if let Some(target) = stack(&mut self.exits).last_mut().filter(|_| self.is_live) {
            target.receive(&self.store);
            target.value = std::mem::take(&mut target.value).join(value);
        }
    }

    /// Ends the current path, as a skip or an error does.
    pub(crate) fn end_path(&mut self) {
        self.doubtful_ends += usize::from(self.is_live && self.is_in_doubt());
        self.is_live = false;
    }

    /// Notes that an exception could be raised here. A handler starts from the first such place or a later state.
    pub(super) fn may_raise(&mut self) {
        for catcher in self
            .exits
            .catchers
            .iter_mut()
            .rev()
            .take_while(|catcher| self.is_live && catcher.last_arrival.is_none())
        {
            catcher.receive(&self.store);
            // The exception could as well come from another branch.
            catcher.joined.retain(|(cell, _)| !matches!(cell, Cell::Truth(_)));
        }
    }

    pub(super) fn is_in_doubt(&self) -> bool {
        self.assumption.is_some()
            && self.store.get(Cell::Doubt).atoms().any(|atom| atom == Atom::Bool(true))
    }

    pub(crate) fn set_doubt(&mut self, is_in_doubt: bool) {
        if is_in_doubt != self.is_in_doubt() {
            self.store.set(Cell::Doubt, Atom::Bool(is_in_doubt).into());
        }
    }
}
