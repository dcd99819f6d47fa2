//! Syntax trees. This is the only place that runs the parser or knows its grammar's gaps.

mod kind;
pub(crate) mod literal;
mod module;
mod node;
mod repair;
pub(crate) mod scopes;
mod unit;

pub use kind::{Field, Kind};
pub use module::Module;
pub use node::{Node, NodeKey};
pub(crate) use unit::Unit;

/// The grammar that queries are written against.
pub fn language() -> tree_sitter::Language {
    tree_sitter_python::LANGUAGE.into()
}
