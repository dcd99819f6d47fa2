//! Python and pytest as facts: source, syntax, names, values, tests, marks and fixtures.
//!
//! This crate knows no rule, and no library but Python's own, pytest and its plugins' conventions.
//! A [`Module`] is one file, [`Files`] finds and keeps its helpers, and a [`Trace`] follows one
//! [`Entry`] through the code that it reaches, without executing any of it.

// Each of these uses only those above it.
mod limits;

mod truth;

mod source;

mod syntax;

mod settings;

mod semantic;

mod suite;

mod flow;

mod trace;

mod refresh;

pub use flow::pytest::{Entry, Role};
pub use flow::state::steps::is_anchor;
pub use flow::{Assumption, Caller, Constant, Moment, StepId};
pub use limits::{Effort, Refusal, deeper};
pub use refresh::{changes_a_search, drop_helpers_over, keep_journal, note_helpers, refresh};
pub use semantic::names::NamePattern;
pub use semantic::{
    Definition, Dependencies, Files, Input, Journal, Outdated, Overlay, Resolver, is_sidecar, lock,
};
pub use source::imports::Import;
pub use source::pieces::{Piece, PieceKind};
pub use source::scan::LogicalLine;
pub use source::{LineIndex, Position, is_word_byte, words};
pub use suite::editing::{
    Availability, Origin, is_read, local_scope, names_bound_by, running_scope,
};
pub use suite::{FixtureScope, Listed, Reach, Reason, Subject, Suite, Supplier, Verdict};
pub use syntax::grammar::{FieldId, GrammarNode, KindId, NODE_TYPES};
pub use syntax::{Field, Kind, Module, Node, NodeKey, language};
pub use trace::{Fact, PathKind, Provenance, Trace, Unseen};
pub use truth::Truth;
