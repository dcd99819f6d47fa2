//! `testvet test` and `testvet query`, for those who write rules.

use miette::Severity;
use similar::TextDiff;
use testvet_engine::{ExampleFailure, Mismatch, Options, Problem, Workspace};

use crate::Status;
use crate::args::{QueryArgs, TestArgs};
use crate::check::discover;
use crate::output::{Console, Snippet, clean, clean_lines, counted};
use crate::report::Report;

pub(crate) fn test(
    args: &TestArgs,
    options: Options,
    console: &mut Console,
) -> Result<Status, Problem> {
    let mut status = Status::Clean;
    let (mut passed, mut failed) = (0, 0);
    for result in Workspace::new(args.config.applied_to(options)).test_rules(&args.paths)? {
        let outcome = match result {
            Ok(test) if test.failures.is_empty() => {
                let examples = counted(test.examples, "example");
                console.print(format!("ok      {} ({examples})\n", test.id));
                Status::Clean
            }
            Ok(test) => {
                console.print(format!("FAILED  {}\n", test.id));
                for failure in &test.failures {
                    show_failure(failure, console);
                }
                Status::Findings
            }
            Err(problem) => {
                console.problem(&problem);
                Status::Trouble
            }
        };
        if outcome == Status::Clean {
            passed += 1;
        } else {
            failed += 1;
        }
        status = status.max(outcome);
    }
    console.print(format!("{passed} passed, {failed} failed\n"));
    Ok(status)
}

fn show_failure(failure: &ExampleFailure, console: &mut Console) {
    let message = match &failure.mismatch {
        Mismatch::NothingExpected => {
            "no example has an `# expect:` comment for a rule that is tested, so nothing shows that this works"
                .to_owned()
        }
        Mismatch::Missed(_) => "missed: this line expects a finding, and has none".to_owned(),
        Mismatch::Surplus(message) => {
            format!("surplus: this line expects no finding, and has: {message}")
        }
        Mismatch::UnknownRule(id) => format!("`{id}` is the id of no other rule"),
        Mismatch::Unparsed => "this example doesn't parse as Python".to_owned(),
        Mismatch::Fixed { .. } => "the fixes give other text than `fixed`".to_owned(),
    };
    let snippet =
        Snippet { severity: Severity::Error, message: &message, location: &failure.location };
    console.print(snippet.render(console));
    if let Mismatch::Missed(explanations) = &failure.mismatch {
        console.print(crate::explain::describe(explanations, console));
    }
    if let Mismatch::Fixed { expected, actual } = &failure.mismatch {
        let diff = TextDiff::from_lines(expected, actual);
        console.print(clean_lines(&diff.unified_diff().header("fixed", "actual").to_string()));
    }
}

/// Exits 0 whether or not anything matches: a match is no finding.
pub(crate) fn query(
    args: &QueryArgs,
    options: Options,
    console: &mut Console,
) -> Result<Status, Problem> {
    let workspace =
        Workspace::for_query(args.config.applied_to(options), &args.query, args.values)?;
    let (files, problems) = discover(&workspace, &args.paths, false)?;
    let mut report = Report::of(&workspace, &files);
    report.add_problems(problems);
    for found in report.findings() {
        console.print(format!("{}: {}\n", console.place(&found.location), clean(&found.message)));
        for related in &found.related {
            let place = console.place(&related.location);
            console.print(format!("    {place}: {}\n", clean(&related.message)));
        }
    }
    console.problems(&report.problems);
    let matches = report.findings().count();
    let noun = if matches == 1 { "match" } else { "matches" };
    console.note(&format!("{matches} {noun} in {}.", counted(report.files.len(), "file")));
    Ok(if report.problems.is_empty() { Status::Clean } else { Status::Trouble })
}
