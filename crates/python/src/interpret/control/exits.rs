//! Jumps out of a block, and the code that they pass through on their way.

use rustc_hash::FxHashMap;

use super::branches::Path;
use crate::heap::Value;
use crate::heap::store::{Changes, Mark, SlotId, Store};
use crate::interpret::Interpreter;
use crate::interpret::paths::{Point, When};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Jump {
    Return,
    Break,
    Continue,
    Raise,
    /// A skip, an xfail or an exit, which handlers for `Exception` let through.
    Abort,
    Yield,
    /// To the end of a long `elif` chain.
    EndOfChain,
}

/// The jumps that pass through `finally` and `__exit__`.
const LEAVING: [Jump; 5] = [Jump::Return, Jump::Break, Jump::Continue, Jump::Raise, Jump::Abort];

/// The jumps that end a test early.
const FAILING: [Jump; 2] = [Jump::Raise, Jump::Abort];

/// For each kind of jump, the places that it could go to, innermost last.
#[derive(Default)]
pub(crate) struct Exits<'a>([Vec<Target<'a>>; 7]);

/// Gathers the paths that jump to one place, joining each as it arrives.
#[derive(Default)]
pub(crate) struct Target<'a> {
    pub(super) mark: Mark,
    pub(crate) value: Value<'a>,
    pub(super) point: Option<Point>,
    joined: Changes,
    positions: FxHashMap<SlotId, usize>,
    /// When the last path arrived. The next can differ from it only in what was written since.
    last_arrival: Option<Mark>,
    /// It is where an error ends the whole test.
    is_failure: bool,
    arrivals: usize,
}

impl<'a> Target<'a> {
    fn receive(&mut self, store: &mut Store<'a>) {
        self.arrivals += 1;
        let Some(last) = self.last_arrival.replace(store.mark()) else {
            self.joined = store.changes_since(self.mark);
            return;
        };
        if store.is_untouched_since(last) {
            return;
        }
        let unlisted = self.joined.iter().enumerate().skip(self.positions.len());
        self.positions.extend(unlisted.map(|(position, (slot, _))| (*slot, position)));
        for (slot, before) in store.touched_since(last, self.mark) {
            let position = *self.positions.entry(slot).or_insert(self.joined.len());
            if position == self.joined.len() {
                self.joined.push((slot, before));
            }
            let value = &mut self.joined[position].1;
            *value = store.join(*value, store.current(slot));
        }
    }

    /// The paths that arrived, as one.
    pub(super) fn into_path(self) -> Option<Path> {
        Some(Path { point: self.point?, changes: self.joined, guard: None })
    }
}

impl<'a> Interpreter<'a> {
    fn open(&mut self, jump: Jump) {
        let target = Target { mark: self.heap.store.mark(), ..Target::default() };
        self.here.exits.0[jump as usize].push(target);
    }

    fn close(&mut self, jump: Jump) -> Target<'a> {
        self.here.exits.0[jump as usize].pop().expect("targets are opened and closed in pairs")
    }

    /// Runs `work` with a new innermost target for one kind of jump, and returns what jumped to it.
    pub(crate) fn gather(&mut self, jump: Jump, work: impl FnOnce(&mut Self)) -> Target<'a> {
        self.open(jump);
        work(self);
        self.close(jump)
    }

    /// Goes on from the current path together with those that jumped.
    pub(crate) fn land(&mut self, mut target: Target<'a>) {
        let Some(point) = target.point else { return };
        let is_still_here =
            target.last_arrival.is_some_and(|it| self.heap.store.is_untouched_since(it));
        if !self.here.is_live && target.arrivals == 1 && is_still_here {
            // As at the end of most functions, the one path that jumped has left the store as it is.
            return self.merge(vec![Path { point, changes: Changes::new(), guard: None }]);
        }
        if self.here.is_live {
            target.receive(&mut self.heap.store);
            let meeting = self.paths.advance(When::Always);
            self.paths.link(point, meeting, When::Always);
            target.point = Some(meeting);
        }
        self.heap.store.undo(target.mark);
        self.merge(Vec::from_iter(target.into_path()));
    }

    /// Sends a copy of the current path to the innermost target of a jump.
    pub(crate) fn send(&mut self, jump: Jump, value: &Value<'a>) {
        if !self.here.is_live {
            return;
        }
        let Some(target) = self.here.exits.0[jump as usize].last_mut() else { return };
        let from = self.paths.current;
        // With no cleanup to run, the state in which a test fails doesn't matter.
        if target.is_failure && self.cleanups.is_empty() && !self.ledger.has_own_changes() {
            let failed = self.paths.point();
            self.paths.link(from, failed, When::Raising);
            return self.paths.link(failed, Point::END, When::Failing);
        }
        target.receive(&mut self.heap.store);
        target.value = std::mem::take(&mut target.value).join(value);
        let to = *target.point.get_or_insert_with(|| self.paths.point());
        self.paths.link(from, to, if jump == Jump::Raise { When::Raising } else { When::Always });
    }

    pub(crate) fn jump(&mut self, jump: Jump, value: &Value<'a>) {
        if matches!(jump, Jump::Raise | Jump::Abort) && self.here.is_live && self.is_in_doubt() {
            self.doubtful_ends += 1;
        }
        self.send(jump, value);
        self.here.is_live = false;
    }

    /// Notes that an exception could be raised here.
    pub(crate) fn may_raise(&mut self) {
        self.send(Jump::Raise, &Value::default());
    }

    /// Goes on with a jump that a cleanup held up.
    pub(super) fn resume_jump(&mut self, jump: Jump, value: &Value<'a>) {
        self.send(jump, value);
        self.here.is_live = false;
    }

    /// Runs `body`, and then `cleanup` once for each way in which that is left. `cleanup` is told
    /// of a jump, and has to go on with it unless it swallows it.
    pub(super) fn protect(
        &mut self,
        body: impl FnOnce(&mut Self),
        mut cleanup: impl FnMut(&mut Self, Option<(Jump, &Value<'a>)>),
    ) {
        let mark = self.heap.store.mark();
        for jump in LEAVING {
            self.open(jump);
        }
        body(self);
        let targets = LEAVING.map(|jump| (jump, self.close(jump)));
        if self.here.is_live {
            cleanup(self, None);
        }
        if targets.iter().all(|(_, target)| target.point.is_none()) {
            return;
        }
        let mut paths = Vec::from_iter(self.path_since(mark));
        for (jump, mut target) in targets {
            let value = std::mem::take(&mut target.value);
            let Some(path) = target.into_path() else { continue };
            self.heap.store.undo(mark);
            self.merge(vec![path]);
            cleanup(self, Some((jump, &value)));
            paths.extend(self.path_since(mark));
        }
        self.heap.store.undo(mark);
        self.merge(paths);
    }

    /// Runs a test, and then its teardown: once where it passed, and once for all the paths on which
    /// it failed or was skipped. So what a failure leaves half done says nothing of a passing run.
    pub(crate) fn whatever_happens(
        &mut self,
        test: impl FnOnce(&mut Self),
        mut tear_down: impl FnMut(&mut Self),
    ) {
        let mark = self.heap.store.mark();
        for jump in FAILING {
            let target = Target { mark, is_failure: true, ..Target::default() };
            self.here.exits.0[jump as usize].push(target);
        }
        test(self);
        let failures = FAILING.map(|jump| self.close(jump).into_path());
        let mut failures: Vec<_> = failures.into_iter().flatten().collect();
        tear_down(self);
        if !failures.is_empty() {
            let mut ends = Vec::from_iter(self.path_since(mark));
            for path in &mut failures {
                self.books().keep_failed_checks(&mut path.changes);
                self.paths.current = path.point;
                path.point = self.paths.advance(When::Failing);
            }
            self.heap.store.undo(mark);
            self.merge(failures);
            tear_down(self);
            ends.extend(self.path_since(mark));
            self.heap.store.undo(mark);
            self.merge(ends);
        }
        if self.here.is_live {
            self.paths.link(self.paths.current, Point::END, When::Always);
        }
        self.steps.own.end = self.steps.next().0;
    }
}
