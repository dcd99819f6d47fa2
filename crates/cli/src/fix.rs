//! `--fix` and `--diff`. Fixes are made in memory, and written only once they have all settled.

use std::collections::BTreeMap;
use std::path::PathBuf;

use similar::TextDiff;
use testvet_engine::{Change, Overlay, Workspace, fix_until_stable, write_fixed};

use crate::output::{Console, counted};
use crate::report::Report;

pub(crate) type Changes = BTreeMap<PathBuf, Change>;

/// `report` is left describing the fixed text.
pub(crate) fn until_stable(
    workspace: &Workspace,
    check: impl Fn(&Workspace) -> Report,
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
        let on_disk = Report::of(&workspace.renewed(Overlay::new()), std::slice::from_ref(path));
        report.files.retain(|file| file.path != *path);
        report.add_files(on_disk.files);
    }
}

/// Returns whether there is any change.
pub(crate) fn show_diff(
    changes: &Changes,
    report: &Report,
    includes_unsafe: bool,
    console: &mut Console,
) -> bool {
    for (path, change) in changes {
        let name = console.shown_path(path);
        // As git does, end a name that has a space, or `patch` would stop at that.
        let end = if name.contains(' ') { "\t" } else { "" };
        let header = format!("--- {name}{end}\n+++ {name}{end}\n");
        console.print_source(&[header.into_bytes(), hunks(change)].concat());
    }
    console.problems(&report.problems);
    let count = changes.values().map(|change| change.count).sum();
    let (findings, files) = (counted(count, "finding"), counted(changes.len(), "file"));
    console.note(&format!("Would fix {findings} in {files}."));
    let fixes = report.findings().filter_map(|it| it.fix.as_ref());
    let left = fixes.filter(|fix| !fix.is_safe).count();
    if left > 0 && !includes_unsafe {
        let left = counted(left, "finding");
        console.note(&format!("{left} can be fixed only with `--unsafe-fixes`."));
    }
    !changes.is_empty()
}

/// The file's own bytes, as `patch` reads them: only LF ends a line.
fn hunks(change: &Change) -> Vec<u8> {
    let [before, after] = [&change.before, &change.after]
        .map(|text| Vec::from_iter(text.split_inclusive(|&byte| byte == b'\n')));
    let mut patch = Vec::new();
    for hunk in TextDiff::from_slices(&before, &after).unified_diff().iter_hunks() {
        patch.extend(format!("{}\n", hunk.header()).bytes());
        for line in hunk.iter_changes() {
            patch.extend(line.tag().to_string().bytes());
            patch.extend(line.value());
            if !line.value().ends_with(b"\n") {
                patch.extend(b"\n\\ No newline at end of file\n");
            }
        }
    }
    patch
}
