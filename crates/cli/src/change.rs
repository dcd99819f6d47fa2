//! `--since` and `--affected`: a report, less what an earlier commit already had.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use testvet_engine::{Checked, Past, Problem, Workspace, drop_old_findings, stopped_tests};

use crate::args::CheckArgs;
use crate::report::Report;

/// What the findings are compared with. The past is checked once, though `--fix` compares again.
pub(crate) enum Comparison {
    Since(Since),
    Affected(Affected),
}

pub(crate) struct Since {
    earlier: Workspace,
    /// The paths that are checked, which under `--affected` are more than were named.
    paths: Vec<PathBuf>,
    /// Changed files outside the paths, which a test or a finding may have moved to or from.
    bystanders: Vec<Checked>,
    /// The results at the merge base, and how many files could not be checked there.
    before: OnceCell<(Vec<Checked>, usize)>,
}

pub(crate) struct Affected {
    earlier: Workspace,
    /// The files that keep their old findings too.
    named: HashSet<PathBuf>,
    before: OnceCell<Vec<Checked>>,
}

impl Comparison {
    /// Adds any other files that need a check to `files`.
    pub(crate) fn new(
        args: &CheckArgs,
        workspace: &Workspace,
        files: &mut Vec<PathBuf>,
    ) -> Result<Option<Self>, Problem> {
        let here = workspace.absolute(".".as_ref());
        let mut paths: Vec<_> = args.paths.iter().map(|path| workspace.absolute(path)).collect();
        if let Some(name) = &args.since {
            let past = Past::since(&here, name)?;
            if args.affected {
                add_files_in(&here, workspace, files)?;
            }
            let mut bystanders = Vec::new();
            if paths.is_empty() || args.affected {
                paths.push(here);
            } else {
                let mut changed = workspace.changed_files(&past);
                changed.retain(|file| !is_under(file, &paths));
                bystanders = Report::of(workspace, &changed).files;
            }
            let (earlier, before) = (workspace.in_past(past, false), OnceCell::new());
            return Ok(Some(Self::Since(Since { earlier, paths, bystanders, before })));
        }
        if args.affected
            && !paths.is_empty()
            && let Some(past) = Past::of_files(&here, &paths).filter(|it| !it.is_same())
        {
            let named = files.iter().cloned().collect();
            add_files_in(&here, workspace, files)?;
            // A change to the rules is no mistake of the branch's, but its author wants to see what it does.
            let (earlier, before) = (workspace.in_past(past, true), OnceCell::new());
            return Ok(Some(Self::Affected(Affected { earlier, named, before })));
        }
        Ok(None)
    }

    pub(crate) fn apply(&self, files: &[PathBuf], report: &mut Report) {
        match self {
            Self::Since(since) => since.apply(files, report),
            Self::Affected(affected) => affected.apply(files, report),
        }
    }
}

fn add_files_in(
    folder: &Path,
    workspace: &Workspace,
    files: &mut Vec<PathBuf>,
) -> Result<(), Problem> {
    files.extend(workspace.discover(&[folder.to_owned()], false)?.0);
    files.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    files.dedup();
    Ok(())
}

fn is_under(file: &Path, paths: &[PathBuf]) -> bool {
    paths.iter().any(|path| file.starts_with(path))
}

impl Since {
    fn apply(&self, files: &[PathBuf], report: &mut Report) {
        let (before, unchecked) = self.before.get_or_init(|| {
            let bystanders = self.bystanders.iter().map(|it| &it.path);
            let today: Vec<_> = files.iter().chain(bystanders).cloned().collect();
            let files = self.earlier.discover_past(&self.paths, &today);
            let checked = Report::of(&self.earlier, &files).files;
            let unchecked = files.len() - checked.len();
            (checked, unchecked)
        });
        let (own_files, all_findings) = (report.files.len(), report.findings().count());
        report.files.extend(self.bystanders.iter().cloned());
        drop_old_findings(before, &mut report.files);
        let mut stopped = stopped_tests(before, &report.files);
        // Nothing is known of the tests in a file that is refused.
        let is_refused =
            |path: &PathBuf| files.contains(path) && report.files.iter().all(|it| it.path != *path);
        stopped.retain(|test| is_under(&test.path, &self.paths) && !is_refused(&test.path));
        report.files.truncate(own_files);
        report.stopped = Some(stopped);
        report.old = all_findings - report.findings().count();
        report.unchecked_before = *unchecked;
    }
}

impl Affected {
    fn apply(&self, files: &[PathBuf], report: &mut Report) {
        let is_named = |path: &PathBuf| self.named.contains(path);
        // What is not the change's doing is not shown, and not counted.
        let mut others: Vec<_> = report.files.extract_if(.., |it| !is_named(&it.path)).collect();
        let before = self.before.get_or_init(|| {
            let faulty = others.iter().filter(|it| !it.findings.is_empty());
            let faulty = Vec::from_iter(faulty.map(|it| it.path.clone()));
            let mut before = Report::of(&self.earlier, &faulty).files;
            // A file that was excluded had no findings.
            if let Ok((included, _)) = self.earlier.discover(&faulty, true) {
                for file in before.iter_mut().filter(|it| !included.contains(&it.path)) {
                    file.findings.clear();
                }
            }
            before
        });
        drop_old_findings(before, &mut others);
        // Nor is a file that could not be checked before, since its findings may be old.
        others.retain(|file| {
            !file.findings.is_empty() && before.iter().any(|it| it.path == file.path)
        });
        report.add_files(others);
        report.problems.retain(|problem| {
            problem.path.as_ref().is_none_or(|it| is_named(it) || !files.contains(it))
        });
    }
}
