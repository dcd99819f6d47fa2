//! Keeps a project up to date while its files are edited, and tells what an edit affects.

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::semantic::{Dependencies, Journal, Outdated, Overlay};
use crate::suite::has_sought;
use crate::{Files, Module};

/// From now on, the project notes in the journal what it reads.
pub fn keep_journal(files: &mut Files, journal: Arc<Journal>) {
    files.journal = Some(journal);
}

/// Takes in other unsaved text, and the change that a file or folder may have had.
pub fn refresh(files: &mut Files, overlay: &Arc<Overlay>, path: &Path) -> Outdated {
    files.words.forget(path);
    files.refresh(overlay, path)
}

/// Drops the helpers that were kept, if their text is larger than this. Returns whether it did.
pub fn drop_helpers_over(files: &mut Files, bytes: usize) -> bool {
    files.drop_modules_over(bytes)
}

/// Notes every helper that a module leads to. A check may not ask for them all, since what they
/// carry is kept from earlier checks.
pub fn note_helpers(files: &Files, module: &Module) {
    let mut seen = FxHashSet::default();
    let mut waiting = files.used_by(module);
    while let Some(path) = waiting.pop() {
        if seen.insert(path.clone())
            && let Some(helper) = files.module(&path)
        {
            waiting.extend(files.used_by(helper));
        }
    }
}

/// Whether a check's searches of its suite could end otherwise, now that a file has changed.
/// `module` is its new text, if it can be read.
pub fn changes_a_search(of: &Dependencies, path: &Path, module: Option<&Module>) -> bool {
    of.searches.iter().any(|search| {
        let is_found = || module.is_some_and(|it| has_sought(it, &search.word, search.sought));
        match &search.witness {
            Some(witness) => witness == path && !is_found(),
            None => is_found(),
        }
    })
}
