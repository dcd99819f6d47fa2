//! What names mean, across files: the one place that turns an import into a file.
//!
//! Everything here works from outlines, and parses nothing. Code outside the test suite is read
//! only for the outline of a base class.

mod changes;
mod definition;
mod files;
mod folder;
mod imports;
mod journal;
pub(crate) mod names;
mod resolver;

pub use changes::Outdated;
pub use definition::Definition;
pub(crate) use definition::HeaderParameter;
pub(crate) use files::FixtureNames;
pub use files::{Files, Overlay};
pub(crate) use folder::Folder;
pub use folder::is_sidecar;
pub(crate) use imports::IMPORTING_CALLS;
pub(crate) use imports::{Imported, Place};
pub use journal::{Dependencies, Input, Journal};
pub(crate) use journal::{Sought, WordSearch};
pub use resolver::Resolver;
pub(crate) use resolver::{Meaning, assigned_value};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic is reported for its own file, and leaves the caches valid for the others.
pub fn lock<T>(cache: &Mutex<T>) -> MutexGuard<'_, T> {
    cache.lock().unwrap_or_else(PoisonError::into_inner)
}
