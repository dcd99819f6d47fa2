//! `testvet check`.

use std::io::Read;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use testvet_engine::{Baseline, Options, Problem, Selection, Workspace};

use crate::args::CheckArgs;
use crate::change::Comparison;
use crate::output::{Console, Progress, clean, counted};
use crate::report::Report;
use crate::{Status, add_ignore, fix};

pub(crate) fn run(
    args: &CheckArgs,
    options: Options,
    console: &mut Console,
) -> Result<Status, Problem> {
    if args.quiet {
        console.be_quiet();
        Progress::turn_off();
    }
    if args.select.as_ref().is_some_and(|all| all.iter().all(|it| it.trim().is_empty())) {
        return Err(Problem::new("`--select` names no rule, so nothing would be checked"));
    }
    let mut options = with_arguments(options, args);
    let mut paths = args.paths.clone();
    let mut stdin = None;
    if let Some(path) = stdin_path(args)? {
        let (path, text) = (options.absolute(path), read_stdin()?);
        options.overlay = Arc::new([(path.clone(), text.clone())].into());
        paths = vec![path.clone()];
        stdin = Some((path, text));
    }

    // The process ends with this command, which frees it all at once.
    let workspace = ManuallyDrop::new(Workspace::new(options));
    let (mut files, problems) = discover(&workspace, &paths, args.force_exclude)?;
    if args.show_files {
        let mut report = Report::default();
        report.add_problems(problems);
        show_files(&files, &report, console);
        return Ok(exit_status(args, false, &report));
    }
    let comparison = Comparison::new(args, &workspace, &mut files)?;
    let check = |workspace: &Workspace| {
        let mut report = Report::of(workspace, &files);
        if let Some(comparison) = &comparison {
            comparison.apply(&files, &mut report);
        }
        report.add_problems(problems.clone());
        report
    };
    let mut report = check(&workspace);
    if args.write_baseline.is_some() || args.prune_baseline {
        write_baseline(args, &workspace, &report, console)?;
        return Ok(exit_status(args, false, &report));
    }
    if args.add_ignore {
        add_ignore::run(&workspace, &mut report, console);
        return Ok(exit_status(args, false, &report));
    }
    if args.fix || args.diff {
        let changes = fix::until_stable(&workspace, check, &mut report, args.unsafe_fixes);
        if args.diff {
            let has_changes = fix::show_diff(&changes, &report, args.unsafe_fixes, console);
            return Ok(exit_status(args, has_changes, &report));
        }
        if let Some((path, text)) = &stdin {
            // The fixed source takes standard output, as a formatter's would.
            console.print_bytes(changes.get(path).map_or(text, |change| &change.after));
            console.divert_to_stderr();
            report.fixed = changes.values().map(|change| change.count).sum();
        } else {
            fix::write(&workspace, &changes, &mut report);
        }
    }
    for complaint in workspace.misnamed_rows(&files) {
        console.note(&format!("warning: {complaint}"));
    }
    if report.is_empty() && !args.quiet {
        report.idle_packs = workspace.idle_packs(&files);
        if workspace.selects_nothing(&files) {
            console.note("No rule is selected, so nothing could be found.");
        }
    }
    report.show(args, &workspace, console)?;
    Ok(exit_status(args, report.findings().next().is_some(), &report))
}

fn with_arguments(options: Options, args: &CheckArgs) -> Options {
    let mut options = args.config.applied_to(options);
    let listed = |selectors: &[String]| {
        selectors.iter().filter(|selector| !selector.trim().is_empty()).cloned().collect()
    };
    options.selection = Selection {
        select: args.select.as_deref().map(listed),
        extend_select: listed(&args.extend_select),
        ignore: listed(&args.ignore),
    };
    options.exclude = args.exclude.as_deref().map(listed);
    options.extend_exclude = listed(&args.extend_exclude);
    options.baseline = args.baseline.as_ref().map(|path| options.absolute(path));
    options.ignores_baseline =
        args.write_baseline.is_some() || args.prune_baseline || args.show_files;
    options.lists_tests = args.since.is_some();
    options.cache_folder = cache_folder(args).map(|folder| options.absolute(&folder));
    options.is_exhaustive = args.exhaustive;
    options
}

/// By default the user's own, so that a checkout can't bring results with it.
fn cache_folder(args: &CheckArgs) -> Option<PathBuf> {
    if args.no_cache {
        return None;
    }
    let named = args.cache_dir.as_ref().filter(|folder| !folder.is_empty());
    named.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("testvet")))
}

fn show_files(files: &[PathBuf], report: &Report, console: &mut Console) {
    console.print(files.iter().map(|it| clean(&it.to_string_lossy()) + "\n").collect::<String>());
    console.problems(&report.problems);
    if files.is_empty() {
        console.note("No files would be checked.");
    }
}

fn write_baseline(
    args: &CheckArgs,
    workspace: &Workspace,
    report: &Report,
    console: &Console,
) -> Result<(), Problem> {
    let paths = match args.write_baseline.as_ref().or(args.baseline.as_ref()) {
        Some(named) => [workspace.absolute(named)].into(),
        None => workspace.configured_baselines()?,
    };
    if paths.is_empty() {
        let help = "name it with `--baseline FILE`, or with the key `baseline`".to_owned();
        return Err(Problem::new("there is no baseline to prune").with_help(help));
    }
    console.problems(&report.problems);
    let findings = counted(report.findings().count(), "finding");
    let files = counted(report.files.len(), "file");
    let here = &console.working_directory;
    for path in paths {
        let (gained, lost) = Baseline::write(&path, here, &report.files, args.prune_baseline)?;
        let path = console.shown_path(&path);
        console.note(&if args.prune_baseline {
            format!("Dropped {} from {path}.", counted(lost, "finding"))
        } else {
            format!("Recorded {findings} from {files} in {path}: {gained} new, {lost} dropped.")
        });
    }
    Ok(())
}

fn exit_status(args: &CheckArgs, has_findings: bool, report: &Report) -> Status {
    if !report.problems.is_empty() {
        Status::Trouble
    } else if has_findings && !args.exit_zero {
        Status::Findings
    } else {
        Status::Clean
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

/// The files that some paths stand for or, with none, those of the working directory.
pub(crate) fn discover(
    workspace: &Workspace,
    paths: &[PathBuf],
    filters_named_files: bool,
) -> Result<(Vec<PathBuf>, Vec<Problem>), Problem> {
    let here = [PathBuf::from(".")];
    workspace.discover(if paths.is_empty() { &here } else { paths }, filters_named_files)
}
