//! Configuration, and which rules it selects.

pub(crate) mod file;
pub(crate) mod selection;
