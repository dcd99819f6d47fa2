//! The files around a checked file, and what names mean across them.
//!
//! [`Files`] is one look at the disk, which all checks share. A check sees it only through its own
//! [`Project`], which notes each question and a digest of the answer. Those [`Reads`] are all that
//! the check's result rests on: while they hold, it need not be made again.

mod application;
mod files;
mod folder;
mod helpers;
mod imports;
mod jobs;
pub(crate) mod names;
mod plugins;
mod reads;
mod resolver;
mod roles;
mod samples;
mod search;
mod sought;
mod view;

pub use files::{Files, Overlay, Shelf};
pub use folder::{is_python_or_settings, is_sidecar};
pub(crate) use imports::Imported;
pub use reads::{Digest, Question, Reads, digest_of};
pub use resolver::Resolver;
pub(crate) use resolver::{Exports, Meaning};
pub(crate) use roles::Surroundings;
pub use sought::Sought;
pub(crate) use sought::is_used;
pub use view::Project;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic is reported for its own file, and leaves the caches valid for the others.
pub fn lock<T>(cache: &Mutex<T>) -> MutexGuard<'_, T> {
    cache.lock().unwrap_or_else(PoisonError::into_inner)
}
