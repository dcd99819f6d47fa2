//! `testvet collect`.

use rayon::prelude::*;
use testvet_engine::{Options, Problem, Workspace};

use crate::Status;
use crate::args::CollectArgs;
use crate::check::discover;
use crate::output::{Console, clean, counted};

pub(crate) fn run(
    args: &CollectArgs,
    options: Options,
    console: &mut Console,
) -> Result<Status, Problem> {
    let workspace = Workspace::new(args.config.applied_to(options));
    let (files, mut problems) = discover(&workspace, &args.paths, false)?;
    let results: Vec<_> = files.par_iter().map(|file| workspace.collect(file)).collect();
    let mut count = 0;
    for (file, result) in files.iter().zip(results) {
        let path = console.shown_path(file);
        let tests = result.unwrap_or_else(|problem| {
            problems.push(problem);
            Vec::new()
        });
        for test in tests {
            count += usize::from(test.why_not.is_none());
            let note = match test.why_not {
                Some(why) if args.passed_over => format!("  # passed over: {why}"),
                Some(_) => continue,
                None if args.fixtures && !test.fixtures.is_empty() => {
                    format!("  # fixtures: {}", test.fixtures.join(", "))
                }
                None => String::new(),
            };
            console.print(format!("{path}::{}\n", clean(&(test.name + &note))));
        }
    }
    problems.dedup();
    console.problems(&problems);
    console.note(&format!("{} in {}.", counted(count, "test"), counted(files.len(), "file")));
    Ok(if problems.is_empty() { Status::Clean } else { Status::Trouble })
}
