//! What each capture is bound to. Changes are made in place, and undone when the search turns back.

use super::sketch::SkimId;
use crate::query::{Call, Capture};

#[derive(Clone, Copy)]
pub(super) enum Bound {
    Anything,
    /// That node or, if its kind is not known, any in it.
    Code(SkimId),
    /// A value that is made of what the code means.
    Value(SkimId),
    /// The code's own value.
    ValueOf(SkimId),
    /// The attribute or entry that the code names or, if its kind is not known, any that it writes.
    Place(SkimId),
}

#[derive(Default)]
pub(super) struct Bounds {
    /// The captures of the rule, and then those of each shared query that is under way.
    slots: Vec<Option<Bound>>,
    /// Where the current query's captures start.
    frame: usize,
    /// Each slot that was changed, with what it held before.
    changes: Vec<(usize, Option<Bound>)>,
}

/// A state to go back to.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    slots: usize,
    frame: usize,
    changes: usize,
}

impl Bounds {
    /// Makes room for a rule's captures. Between searches, all are unbound.
    pub(super) fn reserve(&mut self, captures: usize) {
        self.slots.resize(self.slots.len().max(captures), None);
    }

    pub(super) fn get(&self, capture: Capture) -> Option<Bound> {
        self.slots[self.frame + capture.0]
    }

    pub(super) fn set(&mut self, capture: Capture, bound: Option<Bound>) {
        let slot = self.frame + capture.0;
        if bound.is_none() && self.slots[slot].is_none() {
            return;
        }
        self.changes.push((slot, std::mem::replace(&mut self.slots[slot], bound)));
    }

    pub(super) fn mark(&self) -> Mark {
        Mark { slots: self.slots.len(), frame: self.frame, changes: self.changes.len() }
    }

    pub(super) fn undo(&mut self, mark: Mark) {
        while self.changes.len() > mark.changes
            && let Some((slot, before)) = self.changes.pop()
        {
            self.slots[slot] = before;
        }
        self.slots.truncate(mark.slots);
        self.frame = mark.frame;
    }

    /// As [`Call::enter`].
    pub(super) fn enter(&mut self, call: &Call) {
        let Some((size, parameters)) = &call.query.frame else { return };
        let frame = self.slots.len();
        self.slots.resize(frame + size, None);
        for (parameter, &argument) in parameters.iter().zip(&call.arguments) {
            self.slots[frame + parameter.0] = self.get(argument);
        }
        self.frame = frame;
    }

    /// As [`Call::leave`], for a call that was entered in the state `start`.
    pub(super) fn leave(&mut self, call: &Call, start: Mark) {
        let inner = std::mem::replace(&mut self.frame, start.frame);
        if let Some((_, parameters)) = &call.query.frame {
            for (parameter, &argument) in parameters.iter().zip(&call.arguments) {
                self.set(argument, self.get(argument).or(self.slots[inner + parameter.0]));
            }
            return;
        }
        // Only a slot's first change tells what the user had in it.
        let made = start.changes..self.changes.len();
        for index in made.clone() {
            let (slot, before) = self.changes[index];
            let is_users = before.is_some() && (self.frame..start.slots).contains(&slot);
            if is_users && self.changes[made.start..index].iter().all(|it| it.0 != slot) {
                self.set(Capture(slot - self.frame), before);
            }
        }
    }
}
