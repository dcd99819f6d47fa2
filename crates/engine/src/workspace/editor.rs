//! Checks of the files that are open in an editor, again and again.

use std::path::Path;

use testvet_python::{Digest, Reads};

use super::Workspace;
use super::checking::contain_panic;
use crate::check::checked::Checked;
use crate::check::fix::fix_until_stable;
use crate::problem::Problem;

/// What a file's last check gave, and all that this rests on.
pub struct LastCheck {
    settings: Digest,
    reads: Reads,
    result: Result<Checked, Problem>,
}

impl Workspace {
    /// Checks a file's unsaved text, unless all that its last check read is still the same. An
    /// editor opens library code too, so only a file that a folder would give has any finding.
    pub fn check_open_file(
        &self,
        path: &Path,
        last: &mut Option<LastCheck>,
    ) -> Result<Checked, Problem> {
        contain_panic(path, || {
            if !self.options.overlay.contains_key(path) || path.is_dir() {
                return Ok(Checked::default());
            }
            let (files, mut problems) = self.discover(&[path.to_owned()], true)?;
            if files.is_empty() {
                return problems.pop().map_or(Ok(Checked::default()), Err);
            }
            let settings = self.settings_to_check(path)?;
            last.take_if(|last| {
                last.settings != settings.digest
                    || last.reads.iter().any(|(it, answer)| settings.files.answer(it) != *answer)
            });
            let last = last.get_or_insert_with(|| {
                let (result, reads) = settings.check_and_record(path);
                LastCheck { settings: settings.digest, reads, result }
            });
            Ok(settings.finish(last.result.clone()?))
        })
    }

    /// What `--fix` would make of a file, if anything.
    pub fn safely_fixed(&self, checked: Checked) -> Option<Vec<u8>> {
        let path = checked.path.clone();
        let check_again = |texts| Vec::from_iter(self.with_texts(texts).check(&path));
        Some(fix_until_stable(vec![checked], false, check_again).changes.remove(&path)?.after)
    }
}
