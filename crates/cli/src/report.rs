//! The results for many files, and the parallel check that gives them.

use std::path::PathBuf;

use rayon::prelude::*;
use testvet_engine::{Checked, Finding, Idleness, Problem, StoppedTest, Unjudged, Workspace};

use crate::output::Progress;

#[derive(Default)]
pub(crate) struct Report {
    /// Those that could be checked, in order.
    pub(crate) files: Vec<Checked>,
    pub(crate) problems: Vec<Problem>,
    /// How many findings were fixed.
    pub(crate) fixed: usize,
    /// How many findings `--since` left out.
    pub(crate) old: usize,
    /// How many files it could not check at the merge base.
    pub(crate) unchecked_before: usize,
    /// Under `--since`, the tests that no longer run.
    pub(crate) stopped: Option<Vec<StoppedTest>>,
    /// The selected packs that could not have found anything.
    pub(crate) idle_packs: Vec<(String, Idleness)>,
}

impl Report {
    /// Checks files in parallel.
    pub(crate) fn of(workspace: &Workspace, files: &[PathBuf]) -> Self {
        let progress = Progress::new(files.len());
        let check = |file: &PathBuf| {
            let result = workspace.check(file);
            progress.advance();
            result
        };
        let results: Vec<_> = match files {
            // An editor's or hook's single file needn't wait for a thread pool.
            [file] => vec![check(file)],
            _ => files.par_iter().with_max_len(1).map(check).collect(),
        };
        progress.finish();
        workspace.save_cache();
        let (mut report, mut problems) = (Self::default(), Vec::new());
        for result in results {
            match result {
                Ok(mut checked) => {
                    problems.append(&mut checked.problems);
                    report.files.push(checked);
                }
                Err(problem) => problems.push(problem),
            }
        }
        report.add_problems(problems);
        report
    }

    pub(crate) fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.files.iter().flat_map(|file| &file.findings)
    }

    /// Whether the run has come across nothing at all.
    pub(crate) fn is_empty(&self) -> bool {
        let is_clean = |file: &Checked| {
            file.findings.is_empty() && file.stale.is_empty() && file.accepted.is_empty()
        };
        self.files.iter().all(is_clean) && self.problems.is_empty() && self.fixed + self.old == 0
    }

    pub(crate) fn unjudged(&self) -> impl Iterator<Item = &Unjudged> {
        self.files.iter().flat_map(|file| &file.unjudged)
    }

    pub(crate) fn add_files(&mut self, files: Vec<Checked>) {
        self.files.extend(files);
        self.files.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
    }

    /// One broken configuration fails each of its files, and is listed once.
    pub(crate) fn add_problems(&mut self, problems: Vec<Problem>) {
        self.problems.extend(problems);
        self.problems.sort_by_cached_key(|problem| {
            let start = problem.location.as_ref().map(|place| place.start);
            (problem.path.clone(), start, problem.message.clone())
        });
        self.problems.dedup();
    }
}
