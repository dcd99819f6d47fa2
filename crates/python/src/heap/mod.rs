//! The values of a run: constants, objects and variables, and what can be done with them.
//!
//! Nothing here runs code or chooses a path. A [`Value`] is a few [`Atom`]s, one for each path. An
//! atom that is no constant is a [`Symbol`], whose changing parts are cells of the [`Store`].

mod arguments;
mod dicts;
mod exposure;
mod frames;
mod naming;
mod objects;
mod operators;
mod places;
pub(crate) mod sequences;
pub(crate) mod shared;
pub(crate) mod store;
mod strings;
mod symbols;
mod truth;
mod value;

pub(crate) use self::arguments::Arguments;
pub use self::frames::StepId;
pub(crate) use self::frames::{Frame, FrameId, OnYield, local_scope};
pub(crate) use self::places::Place;
pub(crate) use self::sequences::Items;
use self::store::Store;
pub(crate) use self::symbols::{Identity, Symbol, SymbolId, Symbols, TextId, Traits};
pub(crate) use self::value::{Alternative, Atom, Guard, Value};
use crate::limits::Budget;
use crate::project::Resolver;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Constant {
    None,
    Bool(bool),
    Int(i64),
    Text(String),
}

pub(crate) struct Heap<'a> {
    resolver: Resolver<'a>,
    budget: &'a Budget,
    pub(crate) symbols: Symbols<'a>,
    pub(crate) store: Store<'a>,
    pub(crate) frames: Vec<Frame<'a>>,
    /// How many values from outside the run, such as a module's constants, are being worked out.
    /// What is built for one outlives the test.
    pub(crate) asides: usize,
    /// It holds an object of a module that may be changed, or a module or class that has been.
    pub(crate) has_lasting_objects: bool,
    /// The walk that last exposed a receiver, and when the store had then last changed.
    last_exposure: Option<(u32, store::Tick)>,
}

impl<'a> Heap<'a> {
    pub(crate) fn new(resolver: Resolver<'a>) -> Self {
        Self {
            resolver,
            budget: resolver.budget,
            symbols: Symbols::default(),
            store: Store::default(),
            frames: vec![Frame::default()],
            asides: 0,
            has_lasting_objects: false,
            last_exposure: None,
        }
    }
}
