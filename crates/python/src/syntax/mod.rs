//! One file's syntax. This is the only folder that runs the parser or knows its grammar's gaps.
//!
//! A [`Module`] is parsed once. A [`Node`] is a place in its tree, and knows its scope
//! and what binds a name there.

mod annotations;
mod brackets;
mod broken;
mod claims;
mod definition;
pub(crate) mod grammar;
mod identifiers;
mod kind;
pub(crate) mod literal;
mod module;
mod node;
mod outline;
pub(crate) mod parameters;
mod parse;
mod pieces;
mod repair;
mod scopes;
mod symmetry;
mod tautology;
mod tidy;

pub use claims::Claim;
pub use definition::Definition;
pub use kind::{Field, Kind};
pub use module::{Module, ModuleId};
pub use node::{Node, NodeKey};

/// The grammar that queries are written against.
pub fn language() -> tree_sitter::Language {
    tree_sitter_python::LANGUAGE.into()
}
