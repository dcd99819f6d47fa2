//! `--fix` and `--diff`. Fixes are made in memory, and written only once they have all settled.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use similar::TextDiff;
use testvet_engine::{Checked, Overlay, Problem, Workspace, apply_fixes, write_fixed};

use crate::check::check_files;
use crate::output::{Console, Report, counted};

/// A fix may uncover another finding, or have to wait for one that it overlaps.
const MAX_PASSES: usize = 10;

pub(crate) struct Change {
    before: Vec<u8>,
    pub(crate) after: Vec<u8>,
    pub(crate) count: usize,
}

pub(crate) type Changes = BTreeMap<PathBuf, Change>;

/// Fixes and checks again until nothing changes. `report` is left describing the fixed text.
pub(crate) fn until_stable(
    workspace: &Workspace,
    files: &[PathBuf],
    mut unsaved: Overlay,
    report: &mut Report,
    includes_unsafe: bool,
) -> Changes {
    let mut changes = Changes::new();
    let mut unsettled = BTreeMap::new();
    for pass in 1.. {
        let mut dropped = Vec::new();
        let mut has_changed = false;
        for file in &report.files {
            let Some(source) = &file.source else { continue };
            let fixed = apply_fixes(source, &file.findings, includes_unsafe);
            dropped.extend(fixed.dropped);
            if fixed.text == *source || unsettled.contains_key(&file.path) {
                continue;
            }
            has_changed = true;
            let (before, count) = match changes.remove(&file.path) {
                Some(earlier) => (earlier.before, earlier.count + fixed.count),
                None => (source.clone(), fixed.count),
            };
            if pass > MAX_PASSES {
                unsettled.insert(file.path.clone(), never_settles(file));
                unsaved.insert(file.path.clone(), before);
            } else {
                unsaved.insert(file.path.clone(), fixed.text.clone());
                changes.insert(file.path.clone(), Change { before, after: fixed.text, count });
            }
        }
        if !has_changed {
            report.add_problems(dropped);
            break;
        }
        *report = check_files(&mut workspace.renewed(unsaved.clone()), files);
    }
    report.add_problems(unsettled.into_values().collect());
    changes
}

fn never_settles(file: &Checked) -> Problem {
    let fixable = file.findings.iter().filter(|finding| finding.fix.is_some());
    let rules: BTreeSet<_> = fixable.map(|finding| format!("`{}`", finding.rule)).collect();
    let rules = Vec::from_iter(rules).join(", ");
    let why = format!("they never settle: {rules} still wants a change");
    Problem::in_file(&file.path, format!("the fixes were dropped, because {why}"))
}

pub(crate) fn write(workspace: &Workspace, changes: &Changes, report: &mut Report) {
    for (path, change) in changes {
        let Err(problem) = write_fixed(path, &change.before, &change.after) else {
            report.fixed += change.count;
            continue;
        };
        report.add_problems(vec![problem]);
        // Report what is really on disk.
        let on_disk =
            check_files(&mut workspace.renewed(Overlay::new()), std::slice::from_ref(path));
        report.files.retain(|file| file.path != *path);
        report.files.extend(on_disk.files);
        report.files.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
    }
}

/// Returns whether there is any change.
pub(crate) fn show_diff(changes: &Changes, report: &Report, console: &mut Console) -> bool {
    for (path, change) in changes {
        let name = console.shown_path(path);
        let mut patch = Vec::new();
        let diff = TextDiff::from_lines(&change.before, &change.after);
        diff.unified_diff()
            .header(&name, &name)
            .to_writer(&mut patch)
            .expect("writing to memory can't fail");
        console.print_source(&patch);
    }
    console.problems(&report.problems);
    let count = changes.values().map(|change| change.count).sum();
    console.note(&format!(
        "Would fix {} in {}.",
        counted(count, "finding"),
        counted(changes.len(), "file")
    ));
    !changes.is_empty()
}
