//! `--fix` and `--diff`. Fixes are made in memory, and written only once they have all settled.

use std::collections::BTreeMap;
use std::path::PathBuf;

use similar::TextDiff;
use testvet_engine::{Change, Overlay, Workspace, fix_until_stable, write_fixed};

use crate::check::check_files;
use crate::output::{Console, Report, counted};

pub(crate) type Changes = BTreeMap<PathBuf, Change>;

/// `report` is left describing the fixed text.
pub(crate) fn until_stable(
    workspace: &Workspace,
    mut check: impl FnMut(&Workspace) -> Report,
    report: &mut Report,
    includes_unsafe: bool,
) -> Changes {
    let fixed = fix_until_stable(std::mem::take(&mut report.files), includes_unsafe, |texts| {
        *report = check(&workspace.with_texts(texts));
        std::mem::take(&mut report.files)
    });
    report.files = fixed.checked;
    report.add_problems(fixed.problems);
    fixed.changes
}

pub(crate) fn write(workspace: &Workspace, changes: &Changes, report: &mut Report) {
    for (path, change) in changes {
        let Err(problem) = write_fixed(path, &change.before, &change.after) else {
            report.fixed += change.count;
            continue;
        };
        report.add_problems(vec![problem]);
        // Report what is really on disk.
        let on_disk = check_files(&workspace.renewed(Overlay::new()), std::slice::from_ref(path));
        report.files.retain(|file| file.path != *path);
        report.files.extend(on_disk.files);
        report.files.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
    }
}

/// Returns whether there is any change.
pub(crate) fn show_diff(changes: &Changes, report: &Report, console: &mut Console) -> bool {
    for (path, change) in changes {
        let name = console.shown_path(path);
        // As git does, end a name that has a space, or `patch` would stop at that.
        let end = if name.contains(' ') { "\t" } else { "" };
        let mut patch = format!("--- {name}{end}\n+++ {name}{end}\n").into_bytes();
        // Only a hunk is written byte for byte.
        for hunk in TextDiff::from_lines(&change.before, &change.after).unified_diff().iter_hunks()
        {
            hunk.to_writer(&mut patch).expect("writing to memory can't fail");
        }
        console.print_source(&patch);
    }
    console.problems(&report.problems);
    let count = changes.values().map(|change| change.count).sum();
    console.note(&format!(
        "Would fix {} in {}.",
        counted(count, "finding"),
        counted(changes.len(), "file")
    ));
    if let left @ 1.. =
        report.findings().filter(|it| it.fix.as_ref().is_some_and(|fix| !fix.is_safe)).count()
    {
        console.note(&format!(
            "{} can be fixed only with `--unsafe-fixes`.",
            counted(left, "finding")
        ));
    }
    !changes.is_empty()
}
