//! `testvet check`.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use rayon::prelude::*;
use testvet_engine::{Baseline, Checked, Options, Overlay, Problem, Selection, Workspace};

use crate::args::CheckArgs;
use crate::output::{Console, Report, counted};
use crate::{Status, fix};

/// A run that ends sooner shows no progress bar.
const PROGRESS_DELAY: Duration = Duration::from_millis(500);

pub(crate) fn run(
    args: &CheckArgs,
    options: Options,
    console: &mut Console,
) -> Result<Status, Problem> {
    let mut options = args.config.applied_to(options);
    let listed = |selectors: &[String]| {
        selectors.iter().filter(|selector| !selector.trim().is_empty()).cloned().collect()
    };
    options.selection = Selection {
        select: args.select.as_deref().map(listed),
        extend_select: listed(&args.extend_select),
        ignore: listed(&args.ignore),
    };
    options.baseline = args.baseline.as_ref().map(|path| options.absolute(path));
    options.ignores_baseline = args.write_baseline.is_some();
    options.is_exhaustive = args.exhaustive;
    let stdin = stdin_path(args)?.map(|path| options.absolute(path));
    let unsaved = stdin
        .iter()
        .map(|path| Ok((path.clone(), read_stdin()?)))
        .collect::<Result<Overlay, Problem>>()?;
    options.overlay = Arc::new(unsaved.clone());

    let workspace = Workspace::new(options);
    let paths = stdin.clone().map_or_else(|| args.paths.clone(), |path| vec![path]);
    let (files, problems) = discover(&workspace, paths, args.force_exclude)?;
    if let Some(path) = &args.write_baseline {
        // A clean file matters here too: its old entries go.
        let mut report = check_keeping(&workspace, &files, |_| true);
        report.add_problems(problems);
        Baseline::write(&workspace.absolute(path), &report.files)?;
        report.problems.iter().for_each(|problem| console.problem(problem));
        let (findings, files) =
            (counted(report.findings().count(), "finding"), counted(report.checked, "file"));
        console.note(&format!("Recorded {findings} from {files} in {}.", path.display()));
        return Ok(exit_status(args, false, &report));
    }
    let mut report = check_files(&workspace, &files);
    if args.fix || args.diff {
        let changes =
            fix::until_stable(&workspace, &files, unsaved.clone(), &mut report, args.unsafe_fixes);
        if args.diff {
            report.add_problems(problems);
            return Ok(exit_status(args, fix::show_diff(&changes, &report, console), &report));
        }
        if let Some(path) = &stdin {
            // The fixed source takes standard output, as a formatter's would.
            console.print_bytes(changes.get(path).map_or(&unsaved[path], |change| &change.after));
            console.divert_to_stderr();
            report.fixed = changes.values().map(|change| change.count).sum();
        } else {
            fix::write(&workspace, &changes, &mut report);
        }
    }
    report.add_problems(problems);
    report.show(args, &workspace, console)?;
    Ok(exit_status(args, report.findings().next().is_some(), &report))
}

fn exit_status(args: &CheckArgs, has_findings: bool, report: &Report) -> Status {
    match (report.problems.is_empty(), has_findings && !args.exit_zero) {
        (false, _) => Status::Trouble,
        (true, true) => Status::Findings,
        (true, false) => Status::Clean,
    }
}

fn stdin_path(args: &CheckArgs) -> Result<Option<&Path>, Problem> {
    let is_dash = |path: &PathBuf| path.as_os_str() == "-";
    match &args.stdin_filename {
        Some(_) if !args.paths.iter().all(is_dash) => Err(Problem::new(
            "`--stdin-filename` checks standard input, so it can't be used with paths",
        )),
        None if args.paths.iter().any(is_dash) => {
            Err(Problem::new("to check standard input, give its path with `--stdin-filename`"))
        }
        path => Ok(path.as_deref()),
    }
}

fn read_stdin() -> Result<Vec<u8>, Problem> {
    let mut text = Vec::new();
    std::io::stdin()
        .read_to_end(&mut text)
        .map_err(|error| Problem::new(format!("cannot read standard input: {error}")))?;
    Ok(text)
}

pub(crate) fn discover(
    workspace: &Workspace,
    paths: Vec<PathBuf>,
    filters_named_files: bool,
) -> Result<(Vec<PathBuf>, Vec<Problem>), Problem> {
    workspace
        .discover(&if paths.is_empty() { vec![".".into()] } else { paths }, filters_named_files)
}

/// Checks files in parallel. The report keeps those that have something to show.
pub(crate) fn check_files(workspace: &Workspace, files: &[PathBuf]) -> Report {
    check_keeping(workspace, files, |file| {
        !file.findings.is_empty() || !file.stale.is_empty() || file.hidden > 0
    })
}

fn check_keeping(
    workspace: &Workspace,
    files: &[PathBuf],
    is_kept: impl Fn(&Checked) -> bool + Sync,
) -> Report {
    let style = ProgressStyle::with_template("Checking {pos}/{len} files {wide_bar}")
        .expect("the template is valid");
    let progress =
        ProgressBar::with_draw_target(Some(files.len() as u64), ProgressDrawTarget::hidden())
            .with_style(style);
    let show_progress = std::sync::Once::new();
    let check = |file: &PathBuf| {
        let result = workspace.check(file);
        if progress.elapsed() > PROGRESS_DELAY {
            // This target draws only on a terminal.
            show_progress.call_once(|| progress.set_draw_target(ProgressDrawTarget::stderr()));
        }
        progress.inc(1);
        Some(result).filter(|result| result.as_ref().map_or(true, &is_kept))
    };
    let results: Vec<Result<Checked, Problem>> = match files {
        // An editor's or hook's single file needn't wait for a thread pool.
        [file] => Vec::from_iter(check(file)),
        _ => files.par_iter().with_max_len(1).filter_map(check).collect(),
    };
    progress.finish_and_clear();
    let mut problems = Vec::new();
    let kept = results
        .into_iter()
        .filter_map(|result| result.map_err(|problem| problems.push(problem)).ok())
        .collect();
    let mut report =
        Report { files: kept, checked: files.len() - problems.len(), ..Report::default() };
    report.add_problems([problems, workspace.helper_problems()].concat());
    report
}
