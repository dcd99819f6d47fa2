//! How pytest and pytest-run-parallel see the code: tests, fixtures, marks and parameters.

mod collect;
mod fixtures;
mod marks;
mod parallel;
mod plan;

use crate::settings::Settings;
pub use collect::{Collector, Entry, Role};
pub(crate) use plan::Plan;
