//! Follows code through its branches and helpers, on values that may be only partly known.
//!
//! The [`Interpreter`] executes nothing. Whatever really can happen is among what it finds, or it
//! says "unknown". It leaves steps, the paths between them, and a store that remembers its own
//! past, for `trace` to ask about. `state` holds those; `eval` works out values, `control` the
//! order of things, and `pytest` runs a test as pytest would.

mod control;
mod eval;
pub(crate) mod pytest;
pub(crate) mod state;

use std::rc::Rc;

use rustc_hash::FxHashMap;

use self::control::{Cleanup, Exits, Resumption};
pub(crate) use self::eval::{Arguments, Place, Write};
use self::pytest::{Plan, Watch};
use self::state::paths::Paths;
use self::state::steps::Steps;
pub use self::state::steps::{Caller, StepId};
use self::state::store::{Mark, Store};
pub(crate) use self::state::symbols::{Symbol, SymbolId, Symbols, Traits};
pub(crate) use self::state::value::{Atom, Value};
use crate::limits::Effort;
use crate::project::Resolver;
use crate::suite::Suite;
use crate::syntax::Definition;
pub(crate) use crate::syntax::parameters::{ParameterKind, parameters};
use crate::syntax::{Node, NodeKey};

/// When code runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    Import,
    Setup,
    Test,
    Teardown,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Constant {
    None,
    Bool(bool),
    Int(i64),
    Text(String),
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
    pub(crate) effort: &'a Effort,
    pub(crate) assumption: Option<Assumption>,
    pub(crate) follows_calls: bool,

    pub(crate) symbols: Symbols<'a>,
    pub(crate) store: Store<'a>,
    pub(crate) steps: Steps<'a>,
    pub(crate) paths: Paths,
    frames: Vec<Frame<'a>>,
    pub(crate) known: eval::Known<'a>,

    here: Here<'a>,
    /// How often helpers have entered each function.
    entries: FxHashMap<NodeKey, u32>,
    cleanups: Vec<Cleanup<'a>>,
    /// How many `aside`s are under way.
    asides: usize,
    /// How many paths have ended on a condition that depends on the assumption.
    doubtful_ends: usize,

    pub(crate) plan: Option<Rc<Plan<'a>>>,
    /// The index of the current parameter case.
    pub(crate) case: usize,
    pub(crate) watch: Watch,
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
    moment: Option<Moment>,
    exits: Exits<'a>,
    /// The product of the rounds of the loops that are under way.
    rounds: usize,
    /// How many undecided branches are under way.
    forks: usize,
    /// Set while a generator's statements are skipped, up to the `yield` that it stopped at.
    resuming: Option<Resumption<'a>>,
}

impl Default for Here<'_> {
    fn default() -> Self {
        Self {
            is_live: true,
            is_recording: true,
            is_in_condition: false,
            frame: FrameId::FIRST,
            moment: Some(Moment::Import),
            exits: Exits::default(),
            rounds: 1,
            forks: 0,
            resuming: None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FrameId(u32);

impl FrameId {
    /// Where an entry's decorators are evaluated.
    const FIRST: Self = Self(0);
}

/// One activation of a function, or a scratch space for code outside any.
#[derive(Clone, Copy, Default)]
struct Frame<'a> {
    function: Option<Node<'a>>,
    /// The frame that the function was defined in.
    closure: Option<FrameId>,
    /// The step that called it.
    caller: Option<StepId>,
    /// For a fixture, the name by which the entry asks for it.
    request: Option<Node<'a>>,
    depth: usize,
    on_yield: control::OnYield,
}

impl<'a> Interpreter<'a> {
    pub(crate) fn new(suite: Suite<'a>, assumption: Option<Assumption>) -> Self {
        Self {
            resolver: suite.resolver,
            effort: suite.resolver.effort,
            suite,
            assumption,
            follows_calls: true,
            symbols: Symbols::default(),
            store: Store::default(),
            steps: Steps::default(),
            paths: Paths::default(),
            frames: vec![Frame::default()],
            known: eval::Known::default(),
            here: Here::default(),
            entries: FxHashMap::default(),
            cleanups: Vec::new(),
            asides: 0,
            doubtful_ends: 0,
            plan: None,
            case: 0,
            watch: Watch::default(),
            fixture_values: FxHashMap::default(),
            late_requests: 0,
            instances: FxHashMap::default(),
        }
    }

    /// Forgets the last case's steps and effects, ready for the next.
    fn restart(&mut self) {
        self.store.undo(Mark::default());
        self.store.keep(Mark::default());
        self.steps.clear();
        self.paths.clear();
        self.here = Here::default();
        self.entries.clear();
        self.cleanups.clear();
        self.known.expressions.clear();
        self.fixture_values.clear();
    }

    /// How much it has kept of all the cases so far.
    pub(crate) fn size(&self) -> usize {
        self.symbols.len() + self.store.len() + self.frames.len()
    }

    fn frame(&self, id: FrameId) -> &Frame<'a> {
        &self.frames[id.0 as usize]
    }

    fn add_frame(&mut self, frame: Frame<'a>) -> FrameId {
        self.frames.push(frame);
        FrameId(self.frames.len() as u32 - 1)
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
        let frame = self.add_frame(frame);
        let own = Here { is_recording: false, frame, moment: None, ..Here::default() };
        let (doubt, mark) = (self.is_in_doubt(), self.store.mark());
        let outer = std::mem::replace(&mut self.here, own);
        let (step, point) = (self.steps.current.take(), self.paths.current);
        self.asides += 1;
        let result = work(self);
        self.asides -= 1;
        self.set_doubt(doubt);
        self.store.keep(mark);
        (self.here, self.steps.current, self.paths.current) = (outer, step, point);
        result
    }
}
