//! Python and pytest as facts: source, syntax, names, values, tests, marks and fixtures.
//!
//! This crate knows no rule, and no library but Python's own, pytest and its plugins' conventions.
//! A [`Module`] is one file, a [`Project`] finds its helpers, and a [`Trace`] follows one
//! [`Entry`] through the code that it reaches, without executing any of it.

// Each of these uses only those above it.
mod limits;

mod truth;

mod source;

mod syntax;

mod settings;

mod project;

mod models;

mod pytest;

mod package;

mod heap;

mod interpret;

mod trace;

pub use heap::{Constant, StepId};
pub use interpret::run::{Entry, Role};
pub use interpret::steps::is_anchor;
pub use interpret::{Assumption, Caller, Phase};
pub use limits::{Budget, MAX_RUN_STEPS, MAX_STEPS, Refusal, deeper};
pub use models::{GuardRow, Models, ResetRow, ResourceRow, Rows, StateRow};
pub use package::{Importer, Package, skipped_by_error};
pub use project::names::NamePattern;
pub use project::{Digest, Files, Overlay, Project, Question, Reads, Resolver, Shelf, Sought};
pub use project::{digest_of, is_python_or_settings, is_sidecar, lock};
pub use pytest::editing::{Availability, Origin, names_bound_by};
pub use pytest::{FixtureScope, Listed, Reach, Reason, Subject, Suite, Supplier, Verdict};
pub use source::scan::LogicalLine;
pub use source::{LineIndex, Position, Source, is_word_byte, words};
pub use syntax::grammar::{FieldId, KindId, NODE_TYPES};
pub use syntax::{Claim, Definition, Field, Kind, Module, ModuleId, Node, NodeKey, language};
pub use trace::{
    Cause, Doubt, Fact, Leak, Outcome, PathKind, Preview, Provenance, Remark, Trace, Unseen,
};
pub use truth::Truth;
