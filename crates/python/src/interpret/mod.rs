//! Follows code through its branches and helpers, on values that may be only partly known.
//!
//! The [`Interpreter`] executes nothing. Whatever really can happen is among what it finds, or it
//! says "unknown". It leaves steps, the paths between them, and a store that remembers its own
//! past, for `trace` to ask about. `eval` works out values, `control` the
//! order of things, and `run` runs a test as pytest would.

mod control;
mod eval;
pub(crate) mod ledger;
pub(crate) mod paths;
pub(crate) mod run;
pub(crate) mod steps;

use std::rc::Rc;

use rustc_hash::FxHashMap;

use self::control::{Cleanup, Exits, Resumption};
pub(crate) use self::eval::Write;
use self::ledger::Ledger;
use self::paths::Paths;
use self::run::{Plan, Watch, Wrapped};
pub use self::steps::Caller;
use self::steps::Steps;
use crate::heap::store::Mark;
use crate::heap::{Constant, Frame, FrameId, Heap, SymbolId, Value};
use crate::limits::Budget;
use crate::project::Resolver;
use crate::pytest::Suite;
pub(crate) use crate::syntax::parameters::{ParameterKind, parameters};
use crate::syntax::{Definition, Node, NodeKey};

/// When code runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Import,
    Setup,
    Test,
    Teardown,
}

/// Pretends that every attribute with one of these names has this value.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Assumption {
    pub attributes: Vec<String>,
    /// With none, the value is unknown, and the run notes which code depends on it.
    pub value: Option<Constant>,
}

pub(crate) struct Interpreter<'a> {
    pub(crate) suite: Suite<'a>,
    pub(crate) resolver: Resolver<'a>,
    pub(crate) budget: &'a Budget,
    pub(crate) assumption: Option<Assumption>,
    pub(crate) follows_calls: bool,

    pub(crate) heap: Heap<'a>,
    pub(crate) steps: Steps<'a>,
    pub(crate) paths: Paths,
    pub(crate) ledger: Ledger<'a>,

    pub(crate) known: eval::Known<'a>,

    here: Here<'a>,
    /// How often helpers have entered each function.
    entries: FxHashMap<NodeKey, u32>,
    cleanups: Vec<Cleanup<'a>>,

    /// How many paths have ended on a condition that depends on the assumption.
    doubtful_ends: usize,

    pub(crate) plan: Option<Rc<Plan<'a>>>,
    /// The index of the current parameter case.
    pub(crate) case: usize,
    pub(crate) watch: Watch,
    wrapped: Option<Wrapped>,
    /// The fixtures that have run in this case.
    fixture_values: FxHashMap<Definition<'a>, Value<'a>>,
    /// How often `getfixturevalue` has been called.
    late_requests: usize,
    /// The `self` of each class's tests.
    instances: FxHashMap<SymbolId, SymbolId>,
}

/// Where the current path is. An `aside` has one of its own.
struct Here<'a> {
    is_live: bool,
    is_recording: bool,
    is_in_condition: bool,
    frame: FrameId,
    /// Unknown in a helper that is judged alone.
    phase: Option<Phase>,
    /// The step from which calls are no longer followed.
    last_step: u32,
    exits: Exits<'a>,
    /// The product of the rounds of the loops that are under way.
    rounds: usize,
    /// How many undecided branches are under way.
    forks: usize,
    /// How many `finally` clauses, handlers, exits and cleanups are under way.
    cleaning: usize,
    /// The innermost block that has to raise.
    expecting: Option<RaisesBlock<'a>>,
    /// Set while a generator's statements are skipped, up to the `yield` that it stopped at.
    resuming: Option<Resumption<'a>>,
}

/// A block that has to raise for the test to pass.
#[derive(Clone, Copy)]
struct RaisesBlock<'a> {
    /// The `with` statement.
    statement: Option<Node<'a>>,
    /// The code that made its manager, such as `pytest.raises(KeyError)`.
    maker: Node<'a>,
}

impl Default for Here<'_> {
    fn default() -> Self {
        Self {
            is_live: true,
            is_recording: true,
            is_in_condition: false,
            frame: FrameId::FIRST,
            phase: Some(Phase::Import),
            last_step: u32::MAX,
            exits: Exits::default(),
            rounds: 1,
            forks: 0,
            cleaning: 0,
            expecting: None,
            resuming: None,
        }
    }
}

impl<'a> Interpreter<'a> {
    pub(crate) fn new(suite: Suite<'a>, assumption: Option<Assumption>) -> Self {
        Self {
            resolver: suite.resolver,
            budget: suite.resolver.budget,
            heap: Heap::new(suite.resolver),
            suite,
            assumption,
            follows_calls: true,

            steps: Steps::default(),
            paths: Paths::default(),
            ledger: Ledger::default(),

            known: eval::Known::default(),
            here: Here::default(),
            entries: FxHashMap::default(),
            cleanups: Vec::new(),

            doubtful_ends: 0,
            plan: None,
            case: 0,
            watch: Watch::default(),
            wrapped: None,
            fixture_values: FxHashMap::default(),
            late_requests: 0,
            instances: FxHashMap::default(),
        }
    }

    /// Forgets the last case's steps and effects, ready for the next.
    fn restart(&mut self) {
        self.heap.store.undo(Mark::default());
        self.heap.store.keep(Mark::default());
        self.steps.clear();
        self.paths.clear();
        self.ledger.truncate(Default::default());
        self.here = Here::default();
        self.entries.clear();
        self.cleanups.clear();
        self.known.expressions.clear();
        self.fixture_values.clear();
    }

    /// Whether the tests that get the entry's fixture or set-up can get hold of an object.
    pub(crate) fn hands_out(&mut self, object: SymbolId) -> bool {
        let Some(plan) = &self.plan else { return false };
        let result = Definition::of(plan.entry.node).and_then(|it| self.fixture_values.get(&it));
        let given = result.into_iter().cloned().chain(plan.instance.map(Value::from));
        let given = given.fold(Value::default(), |all, it| all.join(&it));
        self.heap.all_reachable(&given).contains(&object)
    }

    /// How much it has kept of all the cases so far.
    pub(crate) fn size(&self) -> usize {
        self.heap.symbols.len() + self.heap.store.len() + self.heap.frames.len()
    }

    /// Runs code that is there to run whether the test passes or fails.
    fn cleaning_up(&mut self, work: impl FnOnce(&mut Self)) {
        self.here.cleaning += 1;
        work(self);
        self.here.cleaning -= 1;
    }

    fn in_frame<T>(&mut self, frame: FrameId, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.here.frame, frame);
        let result = work(self);
        self.here.frame = outer;
        result
    }

    /// Works something out that doesn't belong to the current path, such as a module's constant.
    /// It leaves no steps, and what it builds outlives the branch that first needed it.
    pub(crate) fn aside<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.aside_in(Frame::default(), work)
    }

    fn aside_in<T>(&mut self, frame: Frame<'a>, work: impl FnOnce(&mut Self) -> T) -> T {
        let frame = self.heap.add_frame(frame);
        let own = Here { is_recording: false, frame, phase: None, ..Here::default() };
        let (doubt, mark) = (self.is_in_doubt(), self.heap.store.mark());
        let outer = std::mem::replace(&mut self.here, own);
        let (step, point) = (self.steps.current.take(), self.paths.current);
        self.heap.asides += 1;
        let result = work(self);
        self.heap.asides -= 1;
        self.set_doubt(doubt);
        self.heap.store.keep(mark);
        (self.here, self.steps.current, self.paths.current) = (outer, step, point);
        result
    }
}
