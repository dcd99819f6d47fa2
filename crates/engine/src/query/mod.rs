//! The query language: tree-sitter's patterns, each followed by testvet's predicates.
//!
//! `pattern` matches syntax. `predicates` has one entry for each predicate, and the [`Solver`]
//! searches for a way to satisfy them. Nothing here knows what a rule file looks like, or where a
//! finding goes.

mod arguments;
mod compile;
mod hint;
mod library;
pub(crate) mod pattern;
mod predicates;
mod prospect;
mod regexes;
mod sites;
mod solver;
mod tokens;

pub(crate) use arguments::{Lists, expand};
pub(crate) use compile::{Call, Capture, Needs, Pattern, Predicate, Queries, QueryFile};
pub(crate) use hint::{Hint, NameUse, Relation, Span};
pub use library::library_schema;
pub(crate) use library::{Library, LibrarySource};
pub(crate) use prospect::Prospect;
pub(crate) use regexes::regex;
pub(crate) use sites::{Engine, Sites, Stop};
pub(crate) use solver::{Assumed, Extent, Route, Solver, route};
