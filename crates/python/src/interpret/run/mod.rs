//! Runs a test as pytest would: its marks, parameters and fixtures, its body, and its teardown.

mod cases;
mod entries;
mod marks;
mod parallel;
mod plan;
mod preview;
mod runner;
mod wrappers;

pub(crate) use cases::Watch;
pub use entries::{Entry, Role};
pub(crate) use plan::Plan;
pub(crate) use preview::SharedSetup;
pub(crate) use wrappers::Wrapped;

use super::Interpreter;

/// Works out a test's marks, parameter cases and set-up.
pub(crate) struct Planner<'r, 'a> {
    run: &'r mut Interpreter<'a>,
}

/// Drives the interpreter through set-up, body and teardown.
pub(crate) struct Runner<'r, 'a> {
    run: &'r mut Interpreter<'a>,
}

impl<'a> Interpreter<'a> {
    pub(crate) fn planner(&mut self) -> Planner<'_, 'a> {
        Planner { run: self }
    }

    pub(crate) fn runner(&mut self) -> Runner<'_, 'a> {
        Runner { run: self }
    }
}
