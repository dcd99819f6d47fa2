//! The `testvet` command.

mod add_ignore;
mod allocator;
mod args;
mod authoring;
mod change;
mod check;
mod collect;
mod explain;
mod fix;
mod output;
mod report;
mod rule_docs;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use include_dir::{Dir, include_dir};
use testvet_engine::{Options, Problem, Workspace};

use crate::args::{Args, Command, SchemaKind};
use crate::output::Console;

static RULES: Dir = include_dir!("$CARGO_MANIFEST_DIR/rules");
static MODELS: Dir = include_dir!("$CARGO_MANIFEST_DIR/models");

/// The exit status.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Clean = 0,
    Findings = 1,
    Trouble = 2,
}

fn main() -> ExitCode {
    allocator::share_with_tree_sitter();
    let args = Args::parse_from(std::env::args_os().map(as_path_if_a_file));
    let mut console = Console::new(std::env::current_dir().unwrap_or_default());
    let status = run(args.command, &mut console).unwrap_or_else(|problem| {
        console.problem(&problem);
        Status::Trouble
    });
    ExitCode::from(console.finish(status) as u8)
}

/// pre-commit gives no `--` before its files, so one named `-x.py` would be taken for options.
fn as_path_if_a_file(argument: std::ffi::OsString) -> std::ffi::OsString {
    let path = std::path::Path::new(&argument);
    let is_file = argument.as_encoded_bytes().starts_with(b"-")
        && path.extension().is_some()
        && path.is_file();
    if is_file { std::path::Path::new(".").join(path).into() } else { argument }
}

fn run(command: Command, console: &mut Console) -> Result<Status, Problem> {
    let working_directory = std::env::current_dir()
        .map_err(|error| Problem::new(format!("cannot find the working directory: {error}")))?;
    let files = RULES.dirs().flat_map(Dir::files).chain(MODELS.files());
    let built_in_rules =
        files.filter_map(|file| file.path().to_str().zip(file.contents_utf8())).collect();
    let build = env!("TESTVET_BUILD");
    let options = Options { working_directory, built_in_rules, build, ..Options::default() };
    match command {
        Command::Check(args) => return check::run(&args, options, console),
        Command::Explain(args) => explain::run(&args, options, console)?,
        Command::Collect(args) => return collect::run(&args, options, console),
        Command::Rule(args) => rule_docs::run(&args, options, console)?,
        Command::Test(args) => return authoring::test(&args, options, console),
        Command::Query(args) => return authoring::query(&args, options, console),
        Command::Tree { file } => {
            let workspace = Workspace::new(options);
            console.print(workspace.syntax_tree(&workspace.absolute(&file))?);
        }
        Command::Server { .. } => {
            if let Err(error) = testvet_lsp::serve(options) {
                console.problem(&Problem::new(error));
                // The protocol asks for 1 from a server that ends without a shutdown.
                return Ok(Status::Findings);
            }
        }
        Command::Schema { kind } => {
            let schema = match kind {
                SchemaKind::Rule => testvet_engine::rule_schema(),
                SchemaKind::Library => testvet_engine::library_schema(),
                SchemaKind::Config => testvet_engine::config_schema(),
            };
            console.print(format!("{schema:#}\n"));
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "testvet", &mut script);
            console.print_bytes(&script);
        }
    }
    Ok(Status::Clean)
}
