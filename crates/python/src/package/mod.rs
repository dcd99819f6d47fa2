//! Facts about the project's own package, which is read on demand and never followed.
//!
//! They come from syntax alone, with no regard to the order of events. Each is either sure or
//! absent, except `reach` and `raisers`, which err towards "may".

mod callbacks;
mod copies;
mod exceptions;
mod holders;
mod import_order;
mod instances;
mod look_ups;
mod memory;
mod mocks;
mod outcomes;
mod overrides;
mod raisers;
mod reach;
mod referent;
mod variables;

pub use self::copies::Importer;
pub use self::outcomes::skipped_by_error;
use crate::project::Resolver;
use crate::pytest::Suite;

/// Answers questions about the package, for the check of one file.
#[derive(Clone, Copy)]
pub struct Package<'s, 'a> {
    suite: &'s Suite<'a>,
    resolver: Resolver<'a>,
}

impl<'a> Suite<'a> {
    pub fn package(&self) -> Package<'_, 'a> {
        Package { suite: self, resolver: self.resolver }
    }
}
