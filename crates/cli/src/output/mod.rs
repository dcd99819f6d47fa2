//! A check's results, in each output format.

mod console;
mod github;
mod json;
mod progress;
mod sarif;
mod snippet;
mod text;
mod unjudged;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use testvet_engine::{Problem, RuleInfo, Severity, Workspace, checkout_top};

pub(crate) use self::console::{Console, clean, clean_lines, counted};
pub(crate) use self::progress::Progress;
pub(crate) use self::snippet::Snippet;
pub(crate) use self::unjudged::describe_doubt;
use crate::args::{CheckArgs, Format};
use crate::report::Report;

/// The documentation of each rule that has a finding.
type Rules = BTreeMap<String, RuleInfo>;

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
    }
}

/// The folder that GitHub takes paths to be relative to.
fn repository_root(working_directory: &Path) -> PathBuf {
    let workspace =
        std::env::var_os("GITHUB_WORKSPACE").and_then(|path| dunce::canonicalize(path).ok());
    workspace
        .filter(|workspace| working_directory.starts_with(workspace))
        .unwrap_or_else(|| checkout_top(working_directory).unwrap_or(working_directory).to_owned())
}

impl Report {
    fn rules(&self, workspace: &Workspace) -> Result<Rules, Problem> {
        let mut rules = Rules::new();
        for finding in self.findings() {
            if !rules.contains_key(&finding.rule) {
                let folder = finding.location.path.parent().unwrap_or(&finding.location.path);
                rules.insert(finding.rule.clone(), workspace.rule(folder, &finding.rule)?);
            }
        }
        Ok(rules)
    }

    /// For each stale baseline entry, its file and what to say of it.
    fn stale_entries(&self) -> impl Iterator<Item = (&Path, String)> {
        self.files.iter().flat_map(|file| {
            file.stale.iter().map(|entry| (file.path.as_path(), text::stale_entry(entry)))
        })
    }

    pub(crate) fn show(
        &self,
        args: &CheckArgs,
        workspace: &Workspace,
        console: &mut Console,
    ) -> Result<(), Problem> {
        let is_for_people = matches!(args.output_format, Format::Full | Format::Concise);
        let root = repository_root(&console.working_directory);
        console.print(match args.output_format {
            _ if is_for_people && args.statistics => text::statistics(self),
            Format::Full => text::full(self, &self.rules(workspace)?, console),
            Format::Concise => {
                self.findings().map(|finding| text::concise(finding, console)).collect()
            }
            Format::Json => json::to_text(&json::report(self, &console.working_directory)),
            Format::Sarif => json::to_text(&sarif::report(self, &self.rules(workspace)?, &root)),
            Format::Github => github::annotations(self, &root),
        });
        if args.output_format == Format::Github {
            github::write_step_summary(self, &root)?;
        } else {
            console.problems(&self.problems);
            for (path, message) in self.stale_entries() {
                console.note(&format!("warning: {}: {message}", console.shown_path(path)));
            }
        }
        if self.unchecked_before > 0 && self.findings().next().is_some() {
            let files = counted(self.unchecked_before, "file");
            console.note(&format!("warning: {files} could not be checked at the merge base, so old findings may count as new"));
        }
        if args.quiet {
            return Ok(());
        }
        let mut closing = String::new();
        if args.show_unjudged {
            closing += &unjudged::by_cause(self, console);
        }
        closing += &text::stopped_tests(self, console);
        closing += &text::idle_packs(self);
        closing += &text::summary(self, args.unsafe_fixes);
        closing += "\n";
        if is_for_people && !self.files.is_empty() {
            console.print(closing);
            return Ok(());
        }
        let statistics = if args.statistics { text::statistics(self) } else { String::new() };
        for line in statistics.lines().chain(closing.lines()) {
            console.note(line);
        }
        Ok(())
    }
}
