//! The query language: tree-sitter's patterns, each followed by testvet's predicates.
//!
//! `pattern` matches syntax. `predicates` has one entry for each predicate, and the [`Solver`]
//! searches for a way to satisfy them. Nothing here knows what a rule file looks like, or where a
//! finding goes.

mod arguments;
mod bindings;
mod compile;
mod library;
pub(crate) mod pattern;
mod predicates;
mod regexes;
mod requirement;
mod sites;
mod solver;
mod tokens;

pub(crate) use arguments::Lists;
pub(crate) use compile::{Capture, Needs, Pattern, Queries, QueryFile};
pub use library::library_schema;
pub(crate) use library::{Library, LibrarySource};
pub(crate) use requirement::Requirement;
pub(crate) use sites::{Sites, anchor};
pub(crate) use solver::{Assumed, Extent, Route, Solver, route};
