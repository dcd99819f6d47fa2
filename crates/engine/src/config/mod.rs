//! Configuration, and which rules it selects.

mod additions;
pub(crate) mod exclusion;
pub(crate) mod file;
pub(crate) mod selection;

pub(crate) use self::additions::additions;
