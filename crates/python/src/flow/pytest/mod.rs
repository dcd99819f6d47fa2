//! Runs a test as pytest would: its marks, parameters and fixtures, its body, and its teardown.

mod cases;
mod entries;
mod marks;
mod parallel;
mod plan;
mod preview;
mod runner;

pub(crate) use cases::Watch;
pub use entries::{Entry, Role};
pub(crate) use plan::Plan;
pub(crate) use preview::SharedSetup;
