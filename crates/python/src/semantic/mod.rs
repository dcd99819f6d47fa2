//! What names mean across files.

mod files;
mod folder;
mod imports;
pub(crate) mod names;

pub use files::{Context, Overlay, Project};
pub(crate) use folder::Folder;
pub(crate) use imports::Place;
