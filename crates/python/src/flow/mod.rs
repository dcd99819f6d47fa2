//! Follows code through its branches and helpers, on values that may be only partly known.
//!
//! A [`Run`] leaves a list of steps, one for each statement and expression that it passed, and a
//! store that remembers its own past. Rules ask their questions afterwards, of any step.

mod assign;
mod branches;
mod calls;
mod classes;
mod command;
mod conditions;
mod containers;
mod expressions;
mod facts;
mod library;
mod lookup;
mod naming;
mod objects;
mod operators;
pub(crate) mod pytest;
mod statements;
mod steps;
mod store;
mod strings;
mod symbols;
mod value;

use std::rc::Rc;

use rustc_hash::FxHashMap;

pub(crate) use self::calls::Arguments;
pub use self::facts::{Constant, Fact, Provenance};
pub use self::steps::{Caller, StepId};
pub(crate) use self::symbols::{Symbol, SymbolId, Traits};
pub(crate) use self::value::{Atom, Value};
use crate::flow::pytest::Plan;
use crate::semantic::Context;
pub(crate) use crate::syntax::parameters::{ParameterKind, parameters};
use crate::syntax::{Node, NodeKey};

/// When code runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Import,
    Fixture,
    Test,
}

/// Pretends that every attribute with one of these names has this value.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Assumption {
    pub attributes: Vec<String>,
    /// With none, the value is unknown, and the run notes which code depends on it.
    pub value: Option<Constant>,
}

/// One test, fixture, helper or module-level statement, followed for one parameter case at a time.
pub struct Run<'a> {
    pub(crate) context: Context<'a>,
    pub(crate) plan: Option<Rc<Plan<'a>>>,
    /// The index of the current parameter case.
    pub(crate) case: usize,
    /// The fixtures that have run in this case.
    pub(crate) fixture_values: FxHashMap<SymbolId, Value<'a>>,
    pub(crate) assumption: Option<Assumption>,
    pub(crate) symbols: symbols::Symbols<'a>,
    /// Whether the current path is still running.
    pub(crate) is_live: bool,
    follows_calls: bool,
    is_recording: bool,
    is_in_condition: bool,
    store: store::Store<'a>,
    steps: steps::Steps<'a>,
    frames: Vec<Frame<'a>>,
    frame: FrameId,
    exits: branches::Exits<'a>,
    known: lookup::Known<'a>,
    entries: FxHashMap<NodeKey, u32>,
    /// The product of the lengths of the loops that are being run item by item.
    rounds: usize,
    /// How many `aside`s are under way.
    asides: usize,
    /// How many paths have ended on a condition that depends on the assumption.
    doubtful_ends: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct FrameId(u32);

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
    /// Unknown in a helper that is judged alone.
    phase: Option<Phase>,
    depth: usize,
}

impl<'a> Run<'a> {
    /// A run that executes nothing. It resolves names on demand, and never follows a call.
    pub fn lexical(context: Context<'a>) -> Self {
        Self { follows_calls: false, ..Self::new(context, None) }
    }

    pub(crate) fn new(context: Context<'a>, assumption: Option<Assumption>) -> Self {
        Self {
            context,
            plan: None,
            case: 0,
            fixture_values: FxHashMap::default(),
            assumption,
            symbols: symbols::Symbols::default(),
            is_live: true,
            follows_calls: true,
            is_recording: true,
            is_in_condition: false,
            store: store::Store::default(),
            steps: steps::Steps::default(),
            frames: vec![Frame { phase: Some(Phase::Import), ..Frame::default() }],
            frame: FrameId(0),
            exits: branches::Exits::default(),
            known: lookup::Known::default(),
            entries: FxHashMap::default(),
            rounds: 1,
            asides: 0,
            doubtful_ends: 0,
        }
    }

    /// Forgets the last case's steps and effects, ready for the next.
    pub(crate) fn restart(&mut self) {
        self.store.undo(store::Mark::default());
        self.store.keep(store::Mark::default());
        self.steps = steps::Steps::default();
        self.entries.clear();
        self.known.expressions.clear();
        self.fixture_values.clear();
        self.is_live = true;
    }

    fn frame(&self, id: FrameId) -> &Frame<'a> {
        &self.frames[id.0 as usize]
    }

    fn in_frame<T>(&mut self, frame: Frame<'a>, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.frame, FrameId(self.frames.len() as u32));
        self.frames.push(frame);
        let result = work(self);
        self.frame = outer;
        result
    }

    /// Works something out that doesn't belong to the current path, such as a module's constant.
    /// It leaves no steps, and what it builds outlives the branch that first needed it.
    pub(crate) fn aside<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let path = (self.is_live, self.is_recording, self.is_in_condition, self.rounds);
        (self.is_live, self.is_recording, self.is_in_condition, self.rounds) =
            (true, false, false, 1);
        let (exits, doubt, mark) =
            (std::mem::take(&mut self.exits), self.is_in_doubt(), self.store.mark());
        self.asides += 1;
        let result = self.in_frame(Frame::default(), work);
        self.asides -= 1;
        self.set_doubt(doubt);
        self.store.keep(mark);
        self.exits = exits;
        (self.is_live, self.is_recording, self.is_in_condition, self.rounds) = path;
        result
    }
}
