//! The state of a run: variables, fields and what is assumed of conditions.
//!
//! A branch is run in place and then undone, so it costs what it changes, not what exists.
//! Every write is kept, so that a rule can ask what a field held at any step.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::heap::symbols::USUAL_COUNT;
use crate::heap::{Atom, FrameId, SymbolId, TextId, Value};
use crate::syntax::ModuleId;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Cell {
    /// A name in a scope, which is given by its node's index.
    Variable(FrameId, u32, TextId),
    /// The object that set-up has put in a variable which it declares `global`.
    Global(ModuleId, TextId),
    /// An attribute, or an entry of a dict.
    Field(SymbolId, Atom),
    /// Who may have added fields to an object.
    Exposure(SymbolId),
    /// A list's items, as a tuple.
    Items(SymbolId),
    /// The way that an undecided condition went on this path.
    Truth(SymbolId),
    /// Where a generator stopped, as an offset. `None` once it is running or done.
    Progress(SymbolId),
    /// What the `with` item, `yield from` or default value at an offset holds on to.
    Held(FrameId, u32),
    /// What a cached function has returned for an argument.
    Cached(SymbolId, Atom),
    /// Whether the cleanup that a symbol stands for is still to run.
    Registered(SymbolId),
    /// What has become of one of the ledger's changes.
    Change(u32),
    /// Whether one of the ledger's guards is in force.
    Guarding(u32),
    /// Whether a module, or one whose name is computed, has been taken out of `sys.modules`.
    Unloaded(Option<TextId>),
    /// Whether a function imported this while a guard would put `sys.modules` back.
    Temporary(SymbolId),
    /// Whether this path depends on the run's assumption.
    Doubt,
}

impl Cell {
    /// The object that it is part of.
    pub(crate) fn object(self) -> Option<SymbolId> {
        match self {
            Self::Field(object, _) | Self::Exposure(object) | Self::Items(object) => Some(object),
            _ => None,
        }
    }
}

/// A moment in a run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Tick(u32);

/// A point that the store can go back to.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mark {
    trail: usize,
    journal: usize,
    /// How many frames there were.
    frames: usize,
}

/// A cell that has been written.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SlotId(u32);

/// A value in the store. Paths part and meet by passing these around, and most meet unchanged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ValueId(u32);

impl ValueId {
    pub(crate) const UNSET: Self = Self(0);
}

/// Some cells, each once, with a value.
pub(crate) type Changes = Vec<(SlotId, ValueId)>;

struct Slot {
    cell: Cell,
    current: ValueId,
    history: SmallVec<[(Tick, ValueId); 2]>,
    /// The last call of `first_writes` that met it.
    last_listing: std::cell::Cell<u32>,
}

pub(crate) struct Store<'a> {
    slot_ids: FxHashMap<Cell, SlotId>,
    slots: Vec<Slot>,
    values: Vec<Value<'a>>,
    /// Each write that can still be undone, with the value before it.
    trail: Vec<(SlotId, ValueId)>,
    /// The same for every write, undone or undoing.
    journal: Vec<(SlotId, ValueId)>,
    /// For each frame, whether nothing can read its variables once its function has been left.
    pub(super) is_private: Vec<bool>,
    now: Tick,
    /// When a variable or an object was last written to.
    pub(crate) last_change: Tick,
    listings: std::cell::Cell<u32>,
}

impl Default for Store<'_> {
    fn default() -> Self {
        let mut values = Vec::with_capacity(USUAL_COUNT);
        values.push(Atom::Unset.into());
        Self {
            slot_ids: FxHashMap::with_capacity_and_hasher(USUAL_COUNT, Default::default()),
            slots: Vec::with_capacity(USUAL_COUNT),
            values,
            trail: Vec::with_capacity(USUAL_COUNT),
            journal: Vec::with_capacity(USUAL_COUNT),
            is_private: vec![false],
            now: Tick::default(),
            last_change: Tick::default(),
            listings: std::cell::Cell::new(0),
        }
    }
}

impl<'a> Store<'a> {
    pub(crate) fn now(&self) -> Tick {
        self.now
    }

    /// How many writes it has kept.
    pub(crate) fn len(&self) -> usize {
        self.now.0 as usize
    }

    fn slot(&self, id: SlotId) -> &Slot {
        &self.slots[id.0 as usize]
    }

    pub(crate) fn cell_of(&self, slot: SlotId) -> Cell {
        self.slot(slot).cell
    }

    pub(crate) fn current(&self, slot: SlotId) -> ValueId {
        self.slot(slot).current
    }

    pub(crate) fn value(&self, id: ValueId) -> &Value<'a> {
        &self.values[id.0 as usize]
    }

    pub(crate) fn add_value(&mut self, value: Value<'a>) -> ValueId {
        self.values.push(value);
        ValueId(self.values.len() as u32 - 1)
    }

    /// As [`Value::join`].
    pub(crate) fn join(&mut self, first: ValueId, second: ValueId) -> ValueId {
        if first == second || self.value(first).covers(self.value(second)) {
            return first;
        }
        self.add_value(self.value(first).clone().join(self.value(second)))
    }

    pub(crate) fn peek(&self, cell: Cell) -> &Value<'a> {
        self.value(self.slot_ids.get(&cell).map_or(ValueId::UNSET, |&slot| self.current(slot)))
    }

    pub(crate) fn get(&self, cell: Cell) -> Value<'a> {
        self.peek(cell).clone()
    }

    pub(crate) fn get_at(&self, cell: Cell, tick: Tick) -> Value<'a> {
        let writes = self.slot_ids.get(&cell).map_or(&[][..], |&it| &self.slot(it).history);
        let earlier = &writes[..writes.partition_point(|(written, _)| *written <= tick)];
        self.value(earlier.last().map_or(ValueId::UNSET, |&(_, id)| id)).clone()
    }

    pub(crate) fn was_ever_set(&self, cell: Cell) -> bool {
        self.slot_ids.contains_key(&cell)
    }

    pub(crate) fn set(&mut self, cell: Cell, value: Value<'a>) {
        let slot = *self.slot_ids.entry(cell).or_insert_with(|| {
            let (history, last_listing) = Default::default();
            self.slots.push(Slot { cell, current: ValueId::UNSET, history, last_listing });
            SlotId(self.slots.len() as u32 - 1)
        });
        let value = self.add_value(value);
        self.set_slot(slot, value);
    }

    pub(crate) fn set_slot(&mut self, slot: SlotId, value: ValueId) {
        self.trail.push((slot, self.current(slot)));
        self.write(slot, value);
    }

    fn write(&mut self, id: SlotId, value: ValueId) {
        let slot = &mut self.slots[id.0 as usize];
        self.journal.push((id, std::mem::replace(&mut slot.current, value)));
        self.now.0 += 1;
        slot.history.push((self.now, value));
        if slot.cell.object().is_some() || matches!(slot.cell, Cell::Variable(..)) {
            self.last_change = self.now;
        }
    }

    pub(crate) fn mark(&self) -> Mark {
        Mark { trail: self.trail.len(), journal: self.journal.len(), frames: self.is_private.len() }
    }

    pub(crate) fn writes_since(&self, mark: Mark) -> usize {
        self.trail.len() - mark.trail
    }

    pub(crate) fn changes_since(&self, mark: Mark) -> Changes {
        let mut changes = self.first_writes(&self.trail[mark.trail..], mark);
        for (slot, value) in &mut changes {
            *value = self.current(*slot);
        }
        changes
    }

    /// Each cell that this path has written since a mark, with the value that it had then.
    pub(crate) fn values_before(&self, mark: Mark) -> Vec<(Cell, Value<'a>)> {
        let writes = self.first_writes(&self.trail[mark.trail..], mark).into_iter();
        writes.map(|(slot, before)| (self.cell_of(slot), self.value(before).clone())).collect()
    }

    pub(crate) fn is_untouched_since(&self, mark: Mark) -> bool {
        self.journal.len() == mark.journal
    }

    /// Each cell that any path has written since a mark, with the value that it had then, as far as
    /// it matters to the code at an earlier one.
    pub(crate) fn touched_since(&self, mark: Mark, earlier: Mark) -> Changes {
        self.first_writes(&self.journal[mark.journal..], earlier)
    }

    pub(crate) fn undo(&mut self, mark: Mark) {
        if self.trail.len() == mark.trail {
            return;
        }
        for (slot, before) in self.first_writes(&self.trail[mark.trail..], mark) {
            self.write(slot, before);
        }
        self.trail.truncate(mark.trail);
    }

    /// Makes the writes since a mark permanent, as if they had always been there.
    pub(crate) fn keep(&mut self, mark: Mark) {
        self.trail.truncate(mark.trail);
        self.journal.truncate(mark.journal);
    }

    /// The variables of the calls since a mark are left out. Those are over when paths meet there.
    fn first_writes(&self, writes: &[(SlotId, ValueId)], mark: Mark) -> Changes {
        let listing = self.listings.get() + 1;
        self.listings.set(listing);
        let is_gone = |cell| match cell {
            Cell::Variable(FrameId(frame), ..) | Cell::Held(FrameId(frame), _) => {
                frame as usize >= mark.frames && self.is_private[frame as usize]
            }
            _ => false,
        };
        let counts = |&(id, _): &(SlotId, ValueId)| {
            let slot = self.slot(id);
            slot.last_listing.replace(listing) != listing && !is_gone(slot.cell)
        };
        writes.iter().copied().filter(counts).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_undone_write_stays_in_the_past() {
        let mut store = Store::default();
        store.set(Cell::Doubt, Atom::Int(1).into());
        let mark = store.mark();
        store.set(Cell::Doubt, Atom::Int(2).into());
        let then = store.now();
        store.set(Cell::Doubt, Atom::Int(3).into());
        let [(_, last)] = store.changes_since(mark)[..] else { panic!("one cell has changed") };
        store.undo(mark);

        let values = [&store.get(Cell::Doubt), &store.get_at(Cell::Doubt, then), store.value(last)];
        assert_eq!(values.map(Value::only), [1, 2, 3].map(|it| Some(Atom::Int(it))));
    }
}
