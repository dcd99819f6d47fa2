//! Fixes: working out their edits, applying them to text, and writing it back.

mod apply;
mod fitting;
pub(crate) mod layout;
mod moves;
mod needs;
mod passes;
mod recipes;
mod write;

pub use self::passes::{Change, Fixed, fix_until_stable};
pub(crate) use self::recipes::for_hit;
pub use self::write::write_fixed;
pub(crate) use self::write::write_safely;
