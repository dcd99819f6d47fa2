//! Python and pytest as facts: source, syntax, names, values, tests, marks and fixtures.
//!
//! This crate knows no rule, and no library but Python's own, pytest and pytest-run-parallel.
//! A [`Module`] is one file, a [`Project`] finds and keeps its helpers, and a [`Run`] follows one
//! [`Entry`] through the code that it reaches, without executing any of it.

mod command;
mod flow;
mod limits;
mod mentions;
mod module;
mod names;
mod project;
mod pytest;
mod source;
mod syntax;

pub use flow::{Assumption, Caller, Constant, Fact, Phase, Provenance, Run, StepId};
pub use limits::{Effort, Refusal};
pub use module::Module;
pub use names::NamePattern;
pub use project::{Context, Overlay, Project};
pub use pytest::{Collector, Entry, Role};
pub use source::imports::Import;
pub use source::outline::{Piece, PieceKind};
pub use source::scan::LogicalLine;
pub use source::{LineIndex, Position, is_word_byte, words};
pub use syntax::{Field, Kind, Node, NodeKey, language};
