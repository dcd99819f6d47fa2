//! The state of a run: variables, fields and what is assumed of conditions.
//!
//! A branch is run in place and then undone, so it costs what it changes, not what exists.
//! Every write is kept, so that a rule can ask what a field held at any step.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::FrameId;
use super::symbols::{SymbolId, TextId};
use super::value::{Atom, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Cell {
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
    /// Whether this path depends on the run's assumption.
    Doubt,
}

/// A moment in a run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Tick(u32);

/// A point that the store can go back to.
#[derive(Clone, Copy, Default)]
pub(super) struct Mark {
    trail: usize,
    journal: usize,
}

pub(super) type Changes<'a> = Vec<(Cell, Value<'a>)>;

pub(super) struct Store<'a> {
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
    pub(super) fn now(&self) -> Tick {
        self.now
    }

    pub(super) fn get(&self, cell: Cell) -> Value<'a> {
        self.get_at(cell, self.now)
    }

    pub(super) fn get_at(&self, cell: Cell, tick: Tick) -> Value<'a> {
        let writes = self.history.get(&cell).map_or(&[][..], SmallVec::as_slice);
        let earlier = &writes[..writes.partition_point(|(written, _)| *written <= tick)];
        earlier.last().map_or_else(|| Atom::Unset.into(), |(_, value)| value.clone())
    }

    pub(super) fn was_ever_set(&self, cell: Cell) -> bool {
        self.history.contains_key(&cell)
    }

    pub(super) fn set(&mut self, cell: Cell, value: Value<'a>) {
        self.trail.push((cell, self.now));
        self.write(cell, value);
    }

    fn write(&mut self, cell: Cell, value: Value<'a>) {
        self.journal.push((cell, self.now));
        self.now.0 += 1;
        self.history.entry(cell).or_default().push((self.now, value));
    }

    pub(super) fn mark(&self) -> Mark {
        Mark { trail: self.trail.len(), journal: self.journal.len() }
    }

    pub(super) fn writes_since(&self, mark: Mark) -> usize {
        self.trail.len() - mark.trail
    }

    pub(super) fn changes_since(&self, mark: Mark) -> Changes<'a> {
        first_writes(&self.trail[mark.trail..])
            .into_iter()
            .map(|(cell, _)| (cell, self.get(cell)))
            .collect()
    }

    /// Each cell that any path has written since a mark, with the value that it had then.
    pub(super) fn touched_since(&self, mark: Mark) -> Changes<'a> {
        first_writes(&self.journal[mark.journal..])
            .into_iter()
            .map(|(cell, before)| (cell, self.get_at(cell, before)))
            .collect()
    }

    pub(super) fn undo(&mut self, mark: Mark) {
        for (cell, before) in first_writes(&self.trail[mark.trail..]) {
            self.write(cell, self.get_at(cell, before));
        }
        self.trail.truncate(mark.trail);
    }

    /// Makes the writes since a mark permanent, as if they had always been there.
    pub(super) fn keep(&mut self, mark: Mark) {
        self.trail.truncate(mark.trail);
        self.journal.truncate(mark.journal);
    }
}

fn first_writes(writes: &[(Cell, Tick)]) -> Vec<(Cell, Tick)> {
    let mut seen = FxHashSet::with_capacity_and_hasher(writes.len(), Default::default());
    writes.iter().copied().filter(|&(cell, _)| seen.insert(cell)).collect()
}
