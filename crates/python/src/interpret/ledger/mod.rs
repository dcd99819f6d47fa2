//! The ledger: which shared places a run has changed, and what has become of each change.
//!
//! ```python
//! saved = os.getcwd()    # remembers when it was read
//! os.chdir(folder)       # a change, in force
//! assert works()         # on the path where this fails, the change is noted as cut short by it
//! os.chdir(saved)        # undoes each change of that place since `saved` was read
//! ```
//!
//! A change's state is a cell of the store, so it parts and meets with the paths, and passes
//! through `finally` and teardown. At the end, this one is undone where the test passes, and in
//! force where the `assert` failed. A write under a guard that ends by itself, such as a `with
//! patch(...)`, is no change at all. `trace::leaks` then asks what unseen code might have done.

mod calls;
mod checks;
mod cover;
mod guards;
mod index;
mod modules;
mod raising;
mod setters;
mod ways_back;
mod writes;

pub(crate) use raising::has_to_raise;
pub(crate) use writes::Evidence;

use rustc_hash::FxHashMap;

use self::guards::Guarding;
use self::index::Index;
use super::{Interpreter, Phase};
use crate::heap::shared::{Address, Part, covers};
use crate::heap::store::{Cell, Tick};
use crate::heap::{Atom, Heap, StepId, SymbolId, Value};
use crate::models;
use crate::syntax::Node;
use crate::truth::Truth;

/// The kind of any place that no model names.
pub(crate) const ATTRIBUTE: &str = "attribute";

#[derive(Default)]
pub(crate) struct Change<'a> {
    pub(crate) address: Address,
    pub(crate) kind: &'a str,
    /// The model of its state, if it has one.
    pub(crate) state: Option<&'a models::State>,
    /// For a setter of the project's own, the places that its code writes to.
    stores: Vec<Address>,
    pub(crate) step: StepId,
    /// Unset for a removal.
    pub(crate) value: Value<'a>,
    /// Where the interpreter keeps that value.
    field: Option<Cell>,
    /// What the place held, if that can be seen.
    old_value: Option<Value<'a>>,
    /// How many unseen calls came before it.
    pub(crate) calls_before: usize,
    /// Just before it.
    tick: Tick,
    /// The guard that made it, and that has to be stopped.
    pub(crate) patcher: Option<SymbolId>,
    /// The step that has patched a place which may be this one.
    pub(crate) possible_guard: Option<StepId>,
    /// The context managers and decorators around it that no model knows.
    pub(crate) wrappers: Vec<Atom>,
    /// The checks that ran while it was in force.
    pub(crate) checks: Vec<(StepId, Tick)>,
    /// The first step since its last check that may have put it back.
    pub(crate) undone_by: Option<StepId>,
    /// The last step that may have, at any time.
    pub(crate) last_undone_by: Option<StepId>,
    /// That step wrote a constant.
    is_reset: bool,
    /// The surest sort of code that takes it back on some path.
    pub(crate) way_back: WayBack,
    /// Only a method's name suggests it, which is not enough unless the test also takes it back.
    pub(crate) is_guess: bool,
    /// The name of the table in one of whose entries it lies, as `CACHES` in `CACHES["a"]["b"] = 1`.
    pub(crate) table: Option<Part>,
}

impl Change<'_> {
    /// Whether it is the reset of a row whose setters each have their own place, and another change
    /// is by one of those in the same package.
    pub(crate) fn resets(&self, other: &Self) -> bool {
        let has_own_places = |it: &&models::State| it.place.is_none() && !it.reset_by.is_empty();
        let states = self.state.filter(has_own_places).zip(other.state);
        states.is_some_and(|(own, others)| std::ptr::eq(own, others))
            && self.address.first() == other.address.first()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    InForce,
    Undone,
    /// A value or a key that is not known was written there.
    MaybeUndone,
    /// Another constant was written there. That is the default, unless the test goes on to check it.
    Reset,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum WayBack {
    #[default]
    Other,
    /// A variable's old value is put back if it had one, and it may well have had none.
    OldValueIfAny,
    Removal,
}

/// What has become of a change on some paths.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Fate {
    pub(crate) status: Status,
    /// The index of the change's check that failed on those paths.
    pub(crate) failed: Option<usize>,
}

impl Fate {
    pub(crate) const NEW: Self = Self { status: Status::InForce, failed: None };

    fn atom(self) -> Atom {
        Atom::Int(self.status as i64 + 4 * self.failed.map_or(0, |check| check as i64 + 1))
    }

    fn of(atom: Atom) -> Option<Self> {
        let number = atom.integer()? as usize;
        let status =
            [Status::InForce, Status::Undone, Status::MaybeUndone, Status::Reset][number % 4];
        Some(Self { status, failed: (number / 4).checked_sub(1) })
    }
}

/// Why a write is no change.
#[derive(Clone)]
pub(crate) enum Guarded<'a> {
    /// By what this step entered or patched.
    Since(StepId),
    /// The same, under a key that is not known.
    Perhaps(StepId),
    Decorator(Node<'a>),
    Fixture(std::rc::Rc<[u8]>),
    Base,
}

/// A call whose code was not followed.
pub(crate) struct UnseenCall {
    pub(crate) step: StepId,
    pub(crate) callee: Atom,
    pub(crate) is_cleanup: bool,
}

#[derive(Default)]
pub(crate) struct Ledger<'a> {
    pub(crate) changes: Vec<Change<'a>>,
    index: Index,
    pub(crate) unseen_calls: Vec<UnseenCall>,
    /// The writes that were no change, each with what guarded it.
    pub(crate) guarded: Vec<(StepId, Guarded<'a>)>,
    guardings: Vec<Guarding>,
    /// For an object whose methods were called, the guards that it is.
    guards: FxHashMap<SymbolId, Vec<&'a models::Guard>>,
    guards_by_maker: FxHashMap<Atom, Option<&'a models::Guard>>,
    decorators: FxHashMap<crate::NodeKey, Value<'a>>,
    /// Those of them that are sure to end: fixtures, tests, and what a `with` has entered.
    self_ending: rustc_hash::FxHashSet<SymbolId>,
    /// What stands for each unseen fixture that `getfixturevalue` has set up.
    pub(crate) requested: rustc_hash::FxHashSet<SymbolId>,
    /// Whether each callee is a check.
    checks: FxHashMap<Atom, bool>,
    /// The conditions that ask whether a changed key is there, each with its place.
    presences: FxHashMap<SymbolId, Address>,
    meanings: FxHashMap<SymbolId, calls::Meaning<'a>>,
    /// How many changes are of set-up that a preview asks nothing about.
    pub(crate) shared_changes: usize,
    /// Some change has been [`Status::Reset`].
    has_resets: bool,
    /// When the cleanup that is running was registered. It doesn't run after an earlier failure.
    pub(crate) registered_at: Tick,
}

/// How much a ledger held at some time.
#[derive(Clone, Copy, Default)]
pub(crate) struct Length([usize; 3]);

impl Ledger<'_> {
    pub(crate) fn length(&self) -> Length {
        Length([self.changes.len(), self.unseen_calls.len(), self.guardings.len()])
    }

    /// How many entries each write is compared with.
    pub(crate) fn rows(&self) -> usize {
        self.changes.len() + self.guardings.len()
    }

    /// What the guards' methods have patched.
    pub(crate) fn patched_places(&self) -> impl Iterator<Item = &Address> {
        self.guardings.iter().filter_map(|it| it.address.as_ref())
    }

    pub(crate) fn has_own_changes(&self) -> bool {
        self.changes.len() > self.shared_changes
    }

    pub(crate) fn truncate(&mut self, Length([changes, calls, guardings]): Length) {
        self.guarded.clear();
        self.index.remove(self.changes.get(changes..).unwrap_or_default());
        self.changes.truncate(changes);
        self.unseen_calls.truncate(calls);
        self.guardings.truncate(guardings);
    }
}

pub(crate) fn fates(heap: &Heap, change: usize) -> smallvec::SmallVec<[Fate; 4]> {
    heap.read(Cell::Change(change as u32)).atoms().filter_map(Fate::of).collect()
}

/// Keeps the ledger of a run.
pub(crate) struct Bookkeeper<'r, 'a> {
    run: &'r mut Interpreter<'a>,
}

impl<'a> Interpreter<'a> {
    pub(crate) fn books(&mut self) -> Bookkeeper<'_, 'a> {
        Bookkeeper { run: self }
    }
}

impl<'a> Bookkeeper<'_, 'a> {
    /// A helper that is judged alone has no ledger, and nor has an aside.
    fn is_open(&self) -> bool {
        self.run.here.phase.is_some() && self.run.here.is_live && self.run.steps.current.is_some()
    }

    /// Whether the current code is there to run whether the test passes or fails.
    pub(crate) fn is_cleanup(&self) -> bool {
        self.run.here.cleaning > 0 || self.run.here.phase == Some(Phase::Teardown)
    }

    fn is_in_force(&self, change: usize) -> bool {
        fates(&self.run.heap, change).iter().any(|it| it.status == Status::InForce)
    }

    /// Whether a change is undone on every path.
    fn is_over(&self, change: usize) -> bool {
        let mut atoms = self.run.heap.store.peek(Cell::Change(change as u32)).atoms();
        atoms.all(|it| Fate::of(it).is_none_or(|it| it.status == Status::Undone))
    }

    /// Whether a change from some point on is still in force on any path.
    pub(crate) fn has_changes_since(&self, Length([first, ..]): Length) -> bool {
        (first..self.run.ledger.changes.len()).any(|change| self.is_in_force(change))
    }

    /// Those that are no longer in force on the current path.
    pub(crate) fn changes_taken_back(&self) -> Vec<usize> {
        let count = if self.is_open() { self.run.ledger.changes.len() } else { 0 };
        self.run.budget.spend(count / 4);
        (0..count)
            .filter(|&it| !fates(&self.run.heap, it).is_empty() && !self.is_in_force(it))
            .collect()
    }

    /// Notes that some changes may have been undone.
    pub(crate) fn doubt(&mut self, mut changes: Vec<usize>) {
        changes.retain(|&it| self.is_in_force(it));
        for change in changes {
            self.settle(change, Status::MaybeUndone);
        }
    }

    fn new_change(&self, address: Address, kind: &'a str, value: Value<'a>) -> Option<Change<'a>> {
        let (step, tick) = (self.run.steps.current?, self.run.heap.store.now());
        let calls_before = self.run.ledger.unseen_calls.len();
        Some(Change { calls_before, address, kind, step, value, tick, ..Change::default() })
    }

    /// Notes a change, unless it is meant to raise.
    fn add(&mut self, change: Change<'a>) {
        let node = self.run.steps.get(change.step).node;
        let is_meant_to_raise = match self.run.here.expecting {
            Some(block) => self.may_be_cut_short(&change, block),
            None => raising::has_to_raise(node),
        };
        if is_meant_to_raise {
            return;
        }
        let cell = Cell::Change(self.run.ledger.changes.len() as u32);
        self.run.heap.store.set(cell, Fate::NEW.atom().into());
        self.run.ledger.index.add(self.run.ledger.changes.len(), &change);
        self.run.ledger.changes.push(change);
    }

    fn update(&mut self, change: usize, new: impl Fn(Fate) -> Fate) {
        let cell = Cell::Change(change as u32);
        let old = self.run.heap.read(cell);
        let value = old.map(|atom| Fate::of(atom).map_or(atom, |it| new(it).atom()).into());
        if !value.is_same_as(&old) {
            self.run.heap.store.set(cell, value);
        }
    }

    fn settle(&mut self, change: usize, status: Status) {
        let step = self.run.ledger.changes[change].step;
        if self.run.steps.current.is_some_and(|it| self.run.ends_too_late_for(it, step)) {
            return;
        }
        if self.is_after_what_raises() {
            return;
        }
        self.run.ledger.has_resets |= status == Status::Reset;
        let ledger = &self.run.ledger;
        let checks = ledger.changes[change].checks.iter();
        let earlier = checks.take_while(|(_, tick)| *tick < ledger.registered_at).count();
        let own = &mut self.run.ledger.changes[change];
        own.undone_by = own.undone_by.or(self.run.steps.current);
        own.last_undone_by = self.run.steps.current;
        own.is_reset = status == Status::Reset;
        self.update(change, |fate| match fate.status {
            _ if fate.failed.is_some_and(|check| check < earlier) => fate,
            Status::Undone if status != Status::InForce => fate,
            _ => Fate { status, ..fate },
        });
    }

    /// Each change in a place, with whether it surely lies there.
    fn changes_in(&self, address: &[Part]) -> Vec<(usize, Truth)> {
        let Ledger { changes, index, .. } = &self.run.ledger;
        let candidates = match address.last() {
            Some(&Part::Name(name)) => index.candidates(name),
            _ => (0..changes.len()).collect(),
        };
        self.run.budget.spend(candidates.len() / 4);
        let meets = |store: &Address| covers(address, store).or(covers(store, address));
        let is_there = |change: &Change| {
            covers(address, &change.address)
                .or(Truth::any(&change.stores, meets).min(Truth::Unknown))
        };
        let all = candidates.into_iter().map(|number| (number, is_there(&changes[number])));
        all.filter(|(_, is_there)| *is_there != Truth::No).collect()
    }

    /// Puts a place back to how it was at some time.
    fn restore(&mut self, address: &[Part], tick: Tick, is_sure: Truth) {
        for (change, is_there) in self.changes_in(address) {
            if self.run.ledger.changes[change].tick >= tick && self.is_over(change) {
                continue;
            }
            let then = self.run.heap.store.get_at(Cell::Change(change as u32), tick);
            let status = match (then.has(Fate::NEW.atom()), is_there.min(is_sure)) {
                (true, _) if is_there.is_yes() => Status::InForce,
                (true, _) => continue,
                (false, Truth::Yes) => Status::Undone,
                (false, _) if self.is_passed_over(change) => continue,
                (false, _) => Status::MaybeUndone,
            };
            self.settle(change, status);
        }
    }
}
