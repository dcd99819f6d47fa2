//! `--since` and `--affected`: a report, less what an earlier commit already had.

use std::collections::HashSet;
use std::path::PathBuf;

use testvet_engine::{Checked, Past, Problem, Workspace, drop_old_findings, stopped_tests};

use crate::args::CheckArgs;
use crate::check::{check_files, discover};
use crate::output::Report;

/// What the findings are compared with.
pub(crate) struct Comparison {
    earlier: Workspace,
    /// The paths that are checked, which under `--affected` are more than were named.
    paths: Vec<PathBuf>,
    /// The files that keep their old findings too.
    named: HashSet<PathBuf>,
    /// Changed files outside the paths, which a test or a finding may have moved to or from.
    bystanders: Vec<Checked>,
    before: Option<Vec<Checked>>,
    /// How many files could not be checked then.
    unchecked_before: usize,
    lists_tests: bool,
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
        let (past, named) = match &args.since {
            Some(name) => (Past::since(&here, name)?, HashSet::new()),
            None if args.affected && !paths.is_empty() => match Past::of_files(&here, &paths) {
                Some(past) if !past.is_same() => (past, files.iter().cloned().collect()),
                _ => return Ok(None),
            },
            None => return Ok(None),
        };
        if paths.is_empty() || args.affected {
            paths.push(here.clone());
        }
        if args.affected {
            files.extend(discover(workspace, vec![here], false)?.0);
            files.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
            files.dedup();
        }
        let mut bystanders = Vec::new();
        if !args.paths.is_empty() && !args.affected {
            let mut changed = workspace.changed_files(&past);
            changed.retain(|file| !paths.iter().any(|path| file.starts_with(path)));
            bystanders = check_files(workspace, &changed).files;
        }
        // A change to the rules is no mistake of the branch's, but its author wants to see what it does.
        let earlier = workspace.in_past(past, args.since.is_none());
        Ok(Some(Self {
            earlier,
            paths,
            named,
            bystanders,
            before: None,
            unchecked_before: 0,
            lists_tests: args.since.is_some(),
        }))
    }

    pub(crate) fn apply(&mut self, files: &[PathBuf], report: &mut Report) {
        let is_named = |file: &Checked| self.named.contains(&file.path);
        let (mut named, mut others): (Vec<_>, Vec<_>) =
            std::mem::take(&mut report.files).into_iter().partition(is_named);
        let before = self.before.get_or_insert_with(|| {
            let files = if self.lists_tests {
                let others = self.bystanders.iter().map(|it| it.path.clone());
                self.earlier.discover_past(&self.paths, &[files, &Vec::from_iter(others)].concat())
            } else {
                others
                    .iter()
                    .filter(|it| !it.findings.is_empty())
                    .map(|it| it.path.clone())
                    .collect()
            };
            let earlier = check_files(&self.earlier, &files);
            self.unchecked_before = files.len() - earlier.checked;
            earlier.files
        });
        let count = |files: &[Checked]| files.iter().map(|it| it.findings.len()).sum::<usize>();
        let (own_files, all_findings) = (others.len(), count(&others));
        others.extend(self.bystanders.iter().cloned());
        drop_old_findings(before, &mut others);
        if self.lists_tests {
            let mut stopped = stopped_tests(before, &others);
            others.truncate(own_files);
            let old = all_findings - count(&others);
            stopped.retain(|test| self.paths.iter().any(|path| test.path.starts_with(path)));
            (report.old, report.stopped) = (old, Some(stopped));
            report.unchecked_before = self.unchecked_before;
        } else {
            // What is not the change's doing is not shown, and not counted.
            // Nor is a file that could not be checked before, since its findings may be old.
            others.retain(|file| {
                !file.findings.is_empty() && before.iter().any(|it| it.path == file.path)
            });
            report.checked = named.len() + others.len();
            report.problems.retain(|problem| {
                problem
                    .path
                    .as_ref()
                    .is_none_or(|it| self.named.contains(it) || !files.contains(it))
            });
        }
        named.append(&mut others);
        named.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        report.files = named;
    }
}
