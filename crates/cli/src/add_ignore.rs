//! `--add-ignore`.

use rayon::prelude::*;
use testvet_engine::Workspace;

use crate::output::{Console, counted};
use crate::report::Report;

/// Writes comments that hide a report's findings, and says what was done.
pub(crate) fn run(workspace: &Workspace, report: &mut Report, console: &Console) {
    let faulty = report.files.par_iter().filter(|file| !file.findings.is_empty());
    let results: Vec<_> =
        faulty.map(|file| workspace.add_ignores(&file.path, &file.findings)).collect();
    let (mut hidden, mut files, mut problems) = (0, 0, Vec::new());
    for result in results {
        match result {
            Ok(0) => {}
            Ok(count) => (hidden, files) = (hidden + count, files + 1),
            Err(problem) => problems.push(problem),
        }
    }
    report.add_problems(problems);
    console.problems(&report.problems);
    let (findings, files) = (counted(hidden, "finding"), counted(files, "file"));
    console.note(&format!("Added ignore comments for {findings} in {files}."));
    let left = report.findings().count().saturating_sub(hidden);
    if left > 0 {
        let left = counted(left, "finding");
        console.note(&format!("{left} got no comment; run `testvet check` to see which."));
    }
}
