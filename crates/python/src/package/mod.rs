//! Facts about the project's own package, which is read on demand and never followed.
//!
//! They come from syntax alone, with no regard to the order of events. Each is either sure or
//! absent, except `reach` and `raisers`, which err towards "may".

mod callbacks;
mod copies;
mod definitions;
mod dotted;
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

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

pub use self::copies::Importer;
pub use self::outcomes::skipped_by_error;
use crate::project::Resolver;
use crate::pytest::{Memo, Suite};
use crate::source::Source;
use crate::syntax::{Definition, Node};

/// Answers questions about the package, for the check of one file.
#[derive(Clone, Copy)]
pub struct Package<'s, 'a> {
    pub(crate) suite: &'s Suite<'a>,
    pub(crate) resolver: Resolver<'a>,
    pub(crate) known: &'s Known<'a>,
}

/// The answers that many questions need.
#[derive(Default)]
pub(crate) struct Known<'a> {
    near_modules: OnceCell<Vec<Arc<Source>>>,
    assignments: Memo<Member<'a>, Rc<[Node<'a>]>>,
    handovers: Memo<Definition<'a>, Option<Vec<callbacks::Handover<'a>>>>,
    imported_before: Memo<ModuleAndFiles, bool>,
}

/// A dotted name, and the files from which a search for its import starts.
type ModuleAndFiles = (Vec<u8>, Vec<Arc<std::path::Path>>);

/// A class, and the name of an attribute.
type Member<'a> = (Definition<'a>, &'a [u8]);
