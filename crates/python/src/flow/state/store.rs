//! The state of a run: variables, fields and what is assumed of conditions.
//!
//! A branch is run in place and then undone, so it costs what it changes, not what exists.
//! Every write is kept, so that a rule can ask what a field held at any step.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::flow::FrameId;
use crate::flow::state::symbols::{SymbolId, TextId};
use crate::flow::state::value::{Atom, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Cell {
    /// A name in a scope, which is told from the frame's other scopes by where it ends.
    Variable(FrameId, u32, TextId),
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
    /// What the `with` item or `yield from` at an offset holds on to.
    Held(FrameId, u32),
    /// Whether the cleanup that a symbol stands for is still to run.
    Registered(SymbolId),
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
}

pub(crate) type Changes<'a> = Vec<(Cell, Value<'a>)>;

pub(crate) struct Store<'a> {
    history: FxHashMap<Cell, SmallVec<[(Tick, Value<'a>); 1]>>,
    /// Each write that can still be undone, with the moment before it.
    trail: Vec<(Cell, Tick)>,
    /// The same for every write, undone or undoing.
    journal: Vec<(Cell, Tick)>,
    now: Tick,
}

impl Default for Store<'_> {
    fn default() -> Self {
        // Enough for a typical test, which would otherwise regrow the table five times.
        let history = FxHashMap::with_capacity_and_hasher(200, Default::default());
        Self { history, trail: Vec::new(), journal: Vec::new(), now: Tick::default() }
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

    pub(crate) fn get(&self, cell: Cell) -> Value<'a> {
        let last = self.history.get(&cell).and_then(|writes| writes.last());
        last.map_or_else(|| Atom::Unset.into(), |(_, value)| value.clone())
    }

    pub(crate) fn get_at(&self, cell: Cell, tick: Tick) -> Value<'a> {
        let writes = self.history.get(&cell).map_or(&[][..], SmallVec::as_slice);
        let earlier = &writes[..writes.partition_point(|(written, _)| *written <= tick)];
        earlier.last().map_or_else(|| Atom::Unset.into(), |(_, value)| value.clone())
    }

    pub(crate) fn was_ever_set(&self, cell: Cell) -> bool {
        self.history.contains_key(&cell)
    }

    pub(crate) fn set(&mut self, cell: Cell, value: Value<'a>) {
        self.trail.push((cell, self.now));
        self.write(cell, value);
    }

    fn write(&mut self, cell: Cell, value: Value<'a>) {
        self.journal.push((cell, self.now));
        self.now.0 += 1;
        self.history.entry(cell).or_default().push((self.now, value));
    }

    pub(crate) fn mark(&self) -> Mark {
        Mark { trail: self.trail.len(), journal: self.journal.len() }
    }

    pub(crate) fn writes_since(&self, mark: Mark) -> usize {
        self.trail.len() - mark.trail
    }

    pub(crate) fn changes_since(&self, mark: Mark) -> Changes<'a> {
        first_writes(&self.trail[mark.trail..])
            .into_iter()
            .map(|(cell, _)| (cell, self.get(cell)))
            .collect()
    }

    /// Each cell that this path has written since a mark, with the value that it had then.
    pub(crate) fn values_before(&self, mark: Mark) -> Changes<'a> {
        let writes = first_writes(&self.trail[mark.trail..]).into_iter();
        writes.map(|(cell, before)| (cell, self.get_at(cell, before))).collect()
    }

    /// Each cell that any path has written since a mark, with the value that it had then.
    pub(crate) fn touched_since(&self, mark: Mark) -> Changes<'a> {
        first_writes(&self.journal[mark.journal..])
            .into_iter()
            .map(|(cell, before)| (cell, self.get_at(cell, before)))
            .collect()
    }

    pub(crate) fn undo(&mut self, mark: Mark) {
        for (cell, before) in first_writes(&self.trail[mark.trail..]) {
            self.write(cell, self.get_at(cell, before));
        }
        self.trail.truncate(mark.trail);
    }

    /// Makes the writes since a mark permanent, as if they had always been there.
    pub(crate) fn keep(&mut self, mark: Mark) {
        self.trail.truncate(mark.trail);
        self.journal.truncate(mark.journal);
    }
}

fn first_writes(writes: &[(Cell, Tick)]) -> SmallVec<[(Cell, Tick); 8]> {
    let mut first = SmallVec::<[(Cell, Tick); 8]>::new();
    if writes.len() > 16 {
        let mut seen = FxHashSet::with_capacity_and_hasher(writes.len(), Default::default());
        return writes.iter().copied().filter(|&(cell, _)| seen.insert(cell)).collect();
    }
    for &write in writes {
        if first.iter().all(|&(cell, _)| cell != write.0) {
            first.push(write);
        }
    }
    first
}
