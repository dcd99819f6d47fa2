//! Fixes and checks again, in memory, until nothing changes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use testvet_python::Overlay;

use super::apply::apply_fixes;
use crate::check::checked::Checked;
use crate::problem::Problem;

/// A fix may uncover another finding, or have to wait for one that it overlaps.
const MAX_PASSES: usize = 10;

pub struct Change {
    pub before: Vec<u8>,
    pub after: Vec<u8>,
    /// How many findings were fixed.
    pub count: usize,
}

pub struct Fixed {
    pub changes: BTreeMap<PathBuf, Change>,
    /// The results for the fixed text.
    pub checked: Vec<Checked>,
    /// The fixes that were dropped.
    pub problems: Vec<Problem>,
}

/// `check_again` is given the new text of the files, and checks all that it may bear on.
pub fn fix_until_stable(
    mut checked: Vec<Checked>,
    includes_unsafe: bool,
    mut check_again: impl FnMut(Overlay) -> Vec<Checked>,
) -> Fixed {
    let (mut changes, mut texts) = (BTreeMap::<_, Change>::new(), Overlay::new());
    let (mut unsettled, mut problems) = (BTreeMap::new(), Vec::new());
    for pass in 1.. {
        problems.clear();
        let mut has_changed = false;
        for file in &checked {
            let Some(source) = &file.source else { continue };
            let applied = apply_fixes(source, &file.findings, includes_unsafe);
            problems.extend(applied.dropped);
            if applied.text == *source || unsettled.contains_key(&file.path) {
                continue;
            }
            has_changed = true;
            let (before, count) = match changes.remove(&file.path) {
                Some(earlier) => (earlier.before, earlier.count + applied.count),
                None => (source.clone(), applied.count),
            };
            if pass > MAX_PASSES {
                unsettled.insert(file.path.clone(), never_settles(file));
                texts.insert(file.path.clone(), before);
            } else {
                texts.insert(file.path.clone(), applied.text.clone());
                changes.insert(file.path.clone(), Change { before, after: applied.text, count });
            }
        }
        if !has_changed {
            break;
        }
        checked = check_again(texts.clone());
    }
    problems.extend(unsettled.into_values());
    Fixed { changes, checked, problems }
}

fn never_settles(file: &Checked) -> Problem {
    let fixable = file.findings.iter().filter(|finding| finding.fix.is_some());
    let rules: BTreeSet<_> = fixable.map(|finding| format!("`{}`", finding.rule)).collect();
    let rules = Vec::from_iter(rules).join(", ");
    let why = format!("they never settle: {rules} still wants a change");
    Problem::in_file(&file.path, format!("the fixes were dropped, because {why}"))
}
