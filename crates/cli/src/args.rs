//! The command line. The doc comments here are the `--help` text.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::FalseyValueParser;
use clap::{Parser, Subcommand, ValueEnum};
use testvet_engine::{ConfigSource, Options};

/// Finds the mistakes that make Python tests flaky, exhaust a machine, or never fail.
#[derive(Parser)]
#[command(
    name = "testvet",
    version,
    after_help = "Exit status: 0 clean, 1 findings, 2 something could not be done."
)]
pub(crate) struct Args {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Check test files, or the test trees in folders
    Check(Box<CheckArgs>),
    /// Say why a line has a finding, or why it has none
    Explain(ExplainArgs),
    /// Print the tests that pytest would collect, without their parameters
    Collect(CollectArgs),
    /// List the rules, or explain one
    Rule(RuleArgs),
    /// Run the examples in rule and library files
    Test(TestArgs),
    /// Show the matches of a query, predicates included
    Query(QueryArgs),
    /// Print the syntax tree that queries see
    Tree {
        /// A Python file
        file: PathBuf,
    },
    /// Run the language server on stdio
    Server {
        /// Changes nothing; some editors pass it
        #[arg(long)]
        stdio: bool,
    },
    /// Print the JSON Schema of rule files, library files or configuration
    Schema { kind: SchemaKind },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(clap::Args)]
pub(crate) struct CheckArgs {
    /// Files and folders [default: .]
    pub(crate) paths: Vec<PathBuf>,
    /// Run only these rules or packs, or `all`
    #[arg(long, value_name = "RULES", value_delimiter = ',')]
    pub(crate) select: Option<Vec<String>>,
    /// Run these rules or packs too
    #[arg(long, value_name = "RULES", value_delimiter = ',')]
    pub(crate) extend_select: Vec<String>,
    /// Don't run these rules or packs
    #[arg(long, value_name = "RULES", value_delimiter = ',')]
    pub(crate) ignore: Vec<String>,
    /// How to show findings
    #[arg(long, value_name = "FORMAT", default_value = "full", overrides_with = "output_format")]
    pub(crate) output_format: Format,
    /// Apply the safe fixes
    #[arg(long)]
    pub(crate) fix: bool,
    /// Include the fixes that may change what a test does
    #[arg(long)]
    pub(crate) unsafe_fixes: bool,
    /// Print the fixes as a diff and write nothing. Exits 1 if there is any
    #[arg(long)]
    pub(crate) diff: bool,
    /// Hide the findings recorded in this file
    #[arg(long, value_name = "FILE")]
    pub(crate) baseline: Option<PathBuf>,
    /// Record the current findings in this file
    #[arg(long, value_name = "FILE")]
    #[arg(conflicts_with_all = ["baseline", "fix", "diff", "stdin_filename"])]
    pub(crate) write_baseline: Option<PathBuf>,
    /// Drop the baseline's entries whose findings are gone, and add none
    #[arg(long, conflicts_with_all = ["write_baseline", "fix", "diff", "stdin_filename", "add_ignore", "since", "affected"])]
    pub(crate) prune_baseline: bool,
    /// Report only the findings that the merge base of this commit and HEAD didn't have
    #[arg(long, value_name = "REF", conflicts_with_all = ["write_baseline", "stdin_filename"])]
    pub(crate) since: Option<String>,
    /// Also report what the named files' changes since HEAD cause in other files
    #[arg(long, conflicts_with_all = ["write_baseline", "stdin_filename"])]
    pub(crate) affected: bool,
    /// List the places where unseen code kept a rule from deciding, and how to settle them
    #[arg(long)]
    pub(crate) show_unjudged: bool,
    /// Hide the current findings with comments in the files
    #[arg(long, conflicts_with_all = ["fix", "diff", "write_baseline", "stdin_filename"])]
    pub(crate) add_ignore: bool,
    /// Check standard input as if it were this file
    #[arg(long, value_name = "PATH")]
    pub(crate) stdin_filename: Option<PathBuf>,
    /// Leave out these paths, names or globs, in place of the configuration's `exclude`
    #[arg(long, value_name = "GLOBS", value_delimiter = ',')]
    pub(crate) exclude: Option<Vec<String>>,
    /// Leave out these too
    #[arg(long, value_name = "GLOBS", value_delimiter = ',')]
    pub(crate) extend_exclude: Vec<String>,
    /// Print the files that would be checked, and check none
    #[arg(long, conflicts_with_all = ["statistics", "stdin_filename", "write_baseline"])]
    pub(crate) show_files: bool,
    /// Filter the files that are named outright as a folder's files are
    #[arg(long)]
    pub(crate) force_exclude: bool,
    #[command(flatten)]
    pub(crate) config: ConfigArgs,
    /// Neither use nor keep the results of earlier runs
    #[arg(long, env = "TESTVET_NO_CACHE", value_parser = FalseyValueParser::new(), hide_env_values = true)]
    pub(crate) no_cache: bool,
    /// Keep results in this folder [default: `testvet` in the user's cache folder]
    #[arg(long, value_name = "FOLDER", env = "TESTVET_CACHE_DIR", hide_env_values = true)]
    pub(crate) cache_dir: Option<OsString>,
    /// Take no shortcut. It is slow and finds the same, and is the reference for testvet's tests
    #[arg(long)]
    pub(crate) exhaustive: bool,
    /// Show how many findings each rule has
    #[arg(long, conflicts_with = "diff")]
    pub(crate) statistics: bool,
    /// Print findings and errors, and nothing else
    #[arg(short, long)]
    pub(crate) quiet: bool,
    /// Exit 0 even with findings
    #[arg(long)]
    pub(crate) exit_zero: bool,
}

#[derive(clap::Args)]
pub(crate) struct ConfigArgs {
    /// Use this configuration for every file
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Use no testvet configuration
    #[arg(long, conflicts_with = "config")]
    isolated: bool,
}

impl ConfigArgs {
    pub(crate) fn applied_to(&self, mut options: Options) -> Options {
        options.config = match &self.config {
            Some(path) => ConfigSource::File(options.absolute(path)),
            None if self.isolated => ConfigSource::None,
            None => ConfigSource::Nearest,
        };
        options
    }
}

#[derive(clap::Args)]
pub(crate) struct ExplainArgs {
    /// The line, as in `tests/test_cart.py:12`
    #[arg(value_name = "FILE:LINE")]
    pub(crate) place: String,
    /// Explain these rules or packs too
    #[arg(long, value_name = "RULES", value_delimiter = ',')]
    pub(crate) extend_select: Vec<String>,
    #[command(flatten)]
    pub(crate) config: ConfigArgs,
}

#[derive(clap::Args)]
pub(crate) struct CollectArgs {
    /// Files and folders [default: .]
    pub(crate) paths: Vec<PathBuf>,
    /// Also print what looks like a test and is not collected, and why
    #[arg(long)]
    pub(crate) passed_over: bool,
    /// Print each test's fixtures, in the order in which they are set up
    #[arg(long)]
    pub(crate) fixtures: bool,
    #[command(flatten)]
    pub(crate) config: ConfigArgs,
}

#[derive(clap::Args)]
pub(crate) struct RuleArgs {
    /// The rule to explain, or the pack to list
    pub(crate) id: Option<String>,
    /// Explain every rule, as Markdown
    #[arg(long, conflicts_with = "id")]
    pub(crate) all: bool,
    #[command(flatten)]
    pub(crate) config: ConfigArgs,
}

#[derive(clap::Args)]
pub(crate) struct TestArgs {
    /// Rule files and folders [default: every loaded rule]
    pub(crate) paths: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) config: ConfigArgs,
}

#[derive(clap::Args)]
pub(crate) struct QueryArgs {
    /// tree-sitter patterns, each followed by its predicates
    pub(crate) query: String,
    /// Files and folders [default: .]
    pub(crate) paths: Vec<PathBuf>,
    /// Show what testvet knows of each match's value
    #[arg(long)]
    pub(crate) values: bool,
    #[command(flatten)]
    pub(crate) config: ConfigArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    Full,
    Concise,
    Json,
    Github,
    Sarif,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum SchemaKind {
    Rule,
    Library,
    Config,
}
