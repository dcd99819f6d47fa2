//! The `github` format: workflow commands, and the step summary.

use std::io::Write;
use std::path::Path;

use testvet_engine::{Finding, Location, Problem};

use super::console::relative;
use super::{Report, clean, counted, level};

/// GitHub drops a larger summary whole.
const MAX_SUMMARY_SIZE: usize = 1 << 20;
/// Kept free for the line that says how many findings didn't fit.
const SUMMARY_RESERVE: usize = 200;

fn data(text: &str) -> String {
    clean(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A"))
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

fn command(
    level: &str,
    title: &str,
    file: Option<String>,
    place: Option<&Location>,
    message: &str,
) -> String {
    let mut properties = vec![format!("title={}", property(title))];
    properties.extend(file.map(|file| format!("file={}", property(&file))));
    if let Some(Location { start, end, .. }) = place {
        properties.push(format!("line={},endLine={}", start.line, end.line));
        // GitHub takes columns only within one line.
        if start.line == end.line {
            properties.push(format!("col={},endColumn={}", start.column, end.column));
        }
    }
    format!("::{level} {}::{}\n", properties.join(","), data(message.trim_end()))
}

fn place(location: &Location, root: &Path) -> String {
    format!("{}:{}:{}", relative(&location.path, root), location.start.line, location.start.column)
}

fn annotation(finding: &Finding, root: &Path) -> String {
    let Finding { rule, message, location, .. } = finding;
    // The log shows only the message, so it repeats the place.
    let mut text = format!("{}: {rule} {message}\n", place(location, root));
    for related in &finding.related {
        text += &format!("{}: {}\n", place(&related.location, root), related.message);
    }
    text += &finding.help;
    let (title, file) = (format!("testvet ({rule})"), relative(&location.path, root));
    command(level(finding.severity), &title, Some(file), Some(location), &text)
}

pub(super) fn annotations(report: &Report, root: &Path) -> String {
    let mut text = String::new();
    for problem in &report.problems {
        let file = problem.path.as_ref().map(|path| relative(path, root));
        let message = describe(problem, root);
        text += &command("error", "testvet", file, problem.location.as_deref(), &message);
    }
    for finding in report.findings() {
        text += &annotation(finding, root);
    }
    for (path, message) in report.stale_entries() {
        text += &command("warning", "testvet", Some(relative(path, root)), None, &message);
    }
    text
}

fn describe(problem: &Problem, root: &Path) -> String {
    let path =
        problem.path.as_ref().map(|path| format!("{}: ", relative(path, root))).unwrap_or_default();
    format!("{path}{}\n{}", problem.message, problem.help.as_deref().unwrap_or_default())
}

/// Text for a table cell in which nothing is markup.
fn cell(text: &str) -> String {
    let escape = |character: char| {
        if character.is_ascii_punctuation() {
            format!("\\{character}")
        } else {
            character.to_string()
        }
    };
    clean(text.trim_end()).chars().map(escape).collect()
}

/// GitHub shows only the first few annotations, so the summary lists everything that fits.
pub(super) fn write_step_summary(report: &Report, root: &Path) -> Result<(), Problem> {
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else {
        return Ok(());
    };
    let failed = |error| {
        Problem::in_file(Path::new(&path), format!("cannot write the step summary: {error}"))
    };
    let mut file =
        std::fs::File::options().create(true).append(true).open(&path).map_err(failed)?;
    let room = MAX_SUMMARY_SIZE.saturating_sub(file.metadata().map_err(failed)?.len() as usize);

    let mut rows = Vec::new();
    for problem in &report.problems {
        rows.push(format!("| | error | {} |\n", cell(&describe(problem, root))));
    }
    for Finding { rule, message, location, .. } in report.findings() {
        rows.push(format!("| {} | `{rule}` | {} |\n", cell(&place(location, root)), cell(message)));
    }
    for test in report.stopped.iter().flatten() {
        let name = format!("{}::{}", relative(&test.path, root), test.name);
        rows.push(format!("| {} | no longer runs | {} |\n", cell(&name), test.why));
    }
    let mut text = format!("\n### testvet\n\n{}\n\n", super::text::summary(report, false));
    if !rows.is_empty() {
        text += "| Place | Rule | Message |\n|---|---|---|\n";
    }
    for (index, row) in rows.iter().enumerate() {
        if text.len() + row.len() + SUMMARY_RESERVE > room {
            text += &format!(
                "\n{} did not fit here; the log has them all.\n",
                counted(rows.len() - index, "more row")
            );
            break;
        }
        text += row;
    }
    if text.len() <= room { file.write_all(text.as_bytes()).map_err(failed) } else { Ok(()) }
}
