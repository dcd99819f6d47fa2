//! The `sarif` format, version 2.1.0.

use std::collections::HashMap;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use testvet_engine::{Location, Problem, RuleInfo};

use super::console::relative;
use super::{Report, Rules, level};

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";
const ESCAPED_IN_URI: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'_').remove(b'-').remove(b'~');

/// In a message, `[text](target)` would be a link.
fn message(text: &str) -> Value {
    let is_link = text.contains("](");
    json!({ "text": if is_link { text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]") } else { text.to_owned() } })
}

fn file(path: &Path, root: &Path) -> Value {
    let uri = utf8_percent_encode(&relative(path, root), ESCAPED_IN_URI).to_string();
    json!({ "physicalLocation": { "artifactLocation": { "uri": uri, "uriBaseId": "%SRCROOT%" } } })
}

fn location(location: &Location, root: &Path) -> Value {
    let (mut object, start, end) = (file(&location.path, root), location.start, location.end);
    object["physicalLocation"]["region"] = json!({ "startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column });
    object
}

fn rule(rule: &RuleInfo) -> Value {
    let join = |parts: &[&str]| {
        parts.iter().copied().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
    };
    let help = join(&[&rule.summary, &rule.why, &rule.help]);
    json!({
        "id": rule.id,
        "shortDescription": { "text": rule.summary },
        "fullDescription": { "text": join(&[&rule.summary, rule.why.split("\n\n").next().unwrap_or_default()]) },
        "help": { "text": help, "markdown": help },
        "defaultConfiguration": { "level": level(rule.severity) },
    })
}

fn notification(problem: &Problem, root: &Path) -> Value {
    let place = problem
        .location
        .as_ref()
        .map(|place| location(place, root))
        .or_else(|| Some(file(problem.path.as_ref()?, root)));
    json!({ "level": "error", "message": message(&problem.message), "locations": Vec::from_iter(place) })
}

pub(super) fn report(report: &Report, rules: &Rules, root: &Path) -> Value {
    let mut seen = HashMap::<_, usize>::new();
    let results = report.findings().map(|finding| {
        let (path, fingerprint) = (relative(&finding.location.path, root), finding.fingerprint());
        let occurrence = seen
            .entry((path.clone(), fingerprint.clone()))
            .and_modify(|count| *count += 1)
            .or_insert(1);
        let related = finding.related.iter().enumerate().map(|(index, related)| {
            let mut object = location(&related.location, root);
            (object["id"], object["message"]) = ((index + 1).into(), message(&related.message));
            object
        });
        json!({
            "ruleId": finding.rule,
            "ruleIndex": rules.keys().position(|id| *id == finding.rule),
            "level": level(finding.severity),
            "message": message(&finding.message),
            "locations": [location(&finding.location, root)],
            "relatedLocations": related.collect::<Value>(),
            "partialFingerprints": { "testvet/v1": format!("{path}:{fingerprint}:{occurrence}") },
        })
    });
    let results: Value = results.collect();
    let rules: Value = rules.values().map(|(info, _)| rule(info)).collect();
    let notifications: Value =
        report.problems.iter().map(|problem| notification(problem, root)).collect();
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "testvet", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "invocations": [{ "executionSuccessful": report.problems.is_empty(), "toolExecutionNotifications": notifications }],
            "columnKind": "unicodeCodePoints",
            "results": results,
        }],
    })
}
