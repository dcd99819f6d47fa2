//! One file's syntax. This is the only folder that runs the parser or knows its grammar's gaps.
//!
//! A [`Node`] is part of a real tree, which is parsed a piece at a time on first use. A [`Skim`] is
//! a rough reading of the same code that needs no parse, and only serves to rule things out.

mod definitions;
pub(crate) mod grammar;
mod kind;
pub(crate) mod literal;
mod module;
mod node;
pub(crate) mod parameters;
mod repair;
pub(crate) mod scopes;
mod skim;
mod unit;

pub use kind::{Field, Kind};
pub use module::Module;
pub use node::{Node, NodeKey};
pub use skim::Skim;

/// The grammar that queries are written against.
pub fn language() -> tree_sitter::Language {
    tree_sitter_python::LANGUAGE.into()
}
