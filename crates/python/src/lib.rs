//! Python and pytest as facts: source, syntax, names, values, tests, marks and fixtures.
//!
//! This crate knows no rule, and no library but Python's own, pytest and pytest-run-parallel.
//! A [`Module`] is one file, a [`Project`] finds and keeps its helpers, and a [`Run`] follows one
//! [`Entry`] through the code that it reaches, without executing any of it.

mod flow;
mod limits;
mod semantic;
mod settings;
mod source;
mod syntax;
mod truth;

pub use flow::pytest::{Collector, Entry, Role};
pub use flow::{Assumption, Caller, Constant, Fact, Phase, Provenance, Run, StepId};
pub use limits::{Effort, Refusal};
pub use semantic::names::NamePattern;
pub use semantic::{Context, Overlay, Project};
pub use source::imports::Import;
pub use source::pieces::{Piece, PieceKind};
pub use source::scan::LogicalLine;
pub use source::{LineIndex, Position, is_word_byte, words};
pub use syntax::Module;
pub use syntax::{Field, Kind, Node, NodeKey, language};
