//! The `json` format.

use std::path::Path;

use serde_json::{Value, json};
use testvet_engine::{Finding, Fix, Location, Position, Problem, StoppedTest, Unjudged};

use super::console::{is_control, relative};
use super::unjudged::{describe_doubt, remedy};
use super::{Report, level};

/// JSON itself escapes only the ASCII control characters.
pub(super) fn to_text(value: &Value) -> String {
    let mut text = String::new();
    for character in format!("{value:#}\n").chars() {
        if character != '\n' && is_control(character) {
            text += &format!("\\u{:04x}", u32::from(character));
        } else {
            text.push(character);
        }
    }
    text
}

fn with_span(mut object: Value, start: Position, end: Position) -> Value {
    object["line"] = start.line.into();
    object["column"] = start.column.into();
    object["end_line"] = end.line.into();
    object["end_column"] = end.column.into();
    object
}

fn with_location(mut object: Value, location: &Location, folder: &Path) -> Value {
    object["path"] = relative(&location.path, folder).into();
    with_span(object, location.start, location.end)
}

fn fix(fix: &Fix) -> Value {
    let edits = fix.edits.iter().map(|edit| {
        with_span(json!({ "text": String::from_utf8_lossy(&edit.text) }), edit.start, edit.end)
    });
    json!({ "title": fix.title, "safe": fix.is_safe, "edits": edits.collect::<Value>() })
}

fn finding(finding: &Finding, folder: &Path) -> Value {
    let words = json!({
        "rule": finding.rule,
        "severity": level(finding.severity),
        "message": finding.message,
        "help": finding.help,
    });
    let mut object = with_location(words, &finding.location, folder);
    let related = finding.related.iter().map(|related| {
        with_location(json!({ "message": related.message }), &related.location, folder)
    });
    object["related"] = related.collect();
    object["fix"] = finding.fix.as_ref().map(fix).into();
    object
}

fn unjudged(Unjudged { rule, location, doubt }: &Unjudged, folder: &Path) -> Value {
    let words = json!({
        "rule": rule,
        "cause": doubt.cause,
        "name": doubt.name,
        "message": describe_doubt(doubt),
        "remedy": remedy(doubt),
    });
    with_location(words, location, folder)
}

fn stopped_test(StoppedTest { path, name, why }: &StoppedTest, folder: &Path) -> Value {
    json!({ "test": format!("{}::{name}", relative(path, folder)), "why": why })
}

fn error(problem: &Problem, folder: &Path) -> Value {
    let start = problem.location.as_ref().map(|location| location.start);
    json!({
        "message": problem.message,
        "help": problem.help,
        "path": problem.path.as_ref().map(|path| relative(path, folder)),
        "line": start.map(|start| start.line),
        "column": start.map(|start| start.column),
    })
}

pub(super) fn report(report: &Report, folder: &Path) -> Value {
    // Paths that start with `..` sort differently once they are relative.
    let mut findings: Vec<_> = report.findings().map(|found| finding(found, folder)).collect();
    findings.sort_by(|a, b| a["path"].as_str().cmp(&b["path"].as_str()));
    let errors: Value = report.problems.iter().map(|problem| error(problem, folder)).collect();
    let unjudged: Value = report.unjudged().map(|it| unjudged(it, folder)).collect();
    let mut object = json!({ "findings": findings, "errors": errors, "unjudged": unjudged });
    if let Some(tests) = &report.stopped {
        object["stopped_tests"] = tests.iter().map(|it| stopped_test(it, folder)).collect();
    }
    object
}
