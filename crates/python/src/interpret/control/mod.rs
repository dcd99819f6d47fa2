//! The order in which things happen: statements, branches, loops, and every way out of a block.

mod branches;
mod cleanups;
mod exits;
mod generators;
mod handlers;
mod loops;
mod managers;
mod statements;

pub(super) use cleanups::{Action, Cleanup, Owner};
pub(super) use exits::{Exits, Jump};
pub(super) use generators::Resumption;
pub(super) use managers::{Entered, alias_of};
