//! Python and pytest as facts: source, syntax, names, values, tests, marks and fixtures.
//!
//! This crate knows no rule, and no library but Python's own, pytest and its plugins' conventions.
//! A [`Module`] is one file, a [`Project`] finds and keeps its helpers, and a [`Run`] follows one
//! [`Entry`] through the code that it reaches, without executing any of it.

// Each of these uses only those above it.
mod limits;

mod truth;

mod source;

mod syntax;

mod settings;

mod semantic;

mod suite;

mod clues;

mod flow;

mod trace;

mod released;

mod refresh;

#[doc(hidden)]
pub mod internal;

pub use flow::pytest::{Entry, Role};
pub use flow::{Assumption, Caller, Constant, StepId};
pub use limits::{Effort, Refusal};
pub use released::{Collector, Context, Phase, Project, Run};
pub use semantic::Overlay;
pub use semantic::names::NamePattern;
pub use source::imports::Import;
pub use source::pieces::{Piece, PieceKind};
pub use source::scan::LogicalLine;
pub use source::{LineIndex, Position, is_word_byte, words};
pub use syntax::{Field, Kind, Module, Node, NodeKey, language};
pub use trace::{Fact, Provenance};
