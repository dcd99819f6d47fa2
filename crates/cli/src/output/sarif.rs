//! The `sarif` format, version 2.1.0.

use std::collections::HashMap;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use testvet_engine::{Finding, Location, Problem, RuleInfo};

use super::console::relative;
use super::{Report, Rules, level};

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";
const ESCAPED_IN_URI: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'_').remove(b'-').remove(b'~');

/// In any of SARIF's texts, `{0}` would be a placeholder.
fn without_placeholders(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

/// In a message, `[text](target)` would be a link.
fn without_links(text: &str) -> String {
    text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]")
}

fn message(text: &str) -> Value {
    let text = if text.contains("](") { without_links(text) } else { text.to_owned() };
    json!({ "text": without_placeholders(&text) })
}

/// GitHub shows only the related locations that the message links to.
fn linking_message(finding: &Finding) -> Value {
    if finding.related.is_empty() {
        return message(&finding.message);
    }
    let mut text = without_links(&finding.message);
    for (id, related) in (1..).zip(&finding.related) {
        text += &format!("\n[{}]({id})", without_links(&related.message));
    }
    json!({ "text": without_placeholders(&text) })
}

fn file(path: &Path, root: &Path) -> Value {
    let uri = utf8_percent_encode(&relative(path, root), ESCAPED_IN_URI).to_string();
    json!({ "physicalLocation": { "artifactLocation": { "uri": uri, "uriBaseId": "%SRCROOT%" } } })
}

fn location(location: &Location, root: &Path) -> Value {
    let mut object = file(&location.path, root);
    object["physicalLocation"]["region"] = json!({
        "startLine": location.start.line,
        "startColumn": location.start.column,
        "endLine": location.end.line,
        "endColumn": location.end.column,
    });
    object
}

fn rule(rule: &RuleInfo) -> Value {
    let join = |parts: &[&str]| {
        let parts: Vec<_> = parts.iter().copied().filter(|part| !part.is_empty()).collect();
        without_placeholders(&parts.join("\n\n"))
    };
    let first_paragraph = rule.why.split("\n\n").next().unwrap_or_default();
    let help = join(&[&rule.summary, &rule.why, &rule.help]);
    json!({
        "id": rule.id,
        "shortDescription": { "text": join(&[&rule.summary]) },
        "fullDescription": { "text": join(&[&rule.summary, first_paragraph]) },
        "help": { "text": help, "markdown": help },
        "defaultConfiguration": { "level": level(rule.severity) },
    })
}

fn notification(problem: &Problem, root: &Path) -> Value {
    let places = match (&problem.location, &problem.path) {
        (Some(place), _) => vec![location(place, root)],
        (None, Some(path)) => vec![file(path, root)],
        (None, None) => Vec::new(),
    };
    json!({ "level": "error", "message": message(&problem.message), "locations": places })
}

fn results(report: &Report, rules: &Rules, root: &Path) -> Vec<Value> {
    let mut seen = HashMap::<_, usize>::new();
    let mut results = Vec::new();
    for finding in report.findings() {
        let (path, fingerprint) = (relative(&finding.location.path, root), finding.fingerprint());
        let occurrence = seen.entry((path.clone(), fingerprint.clone())).or_default();
        *occurrence += 1;
        let related = (1..).zip(&finding.related).map(|(id, related)| {
            let mut object = location(&related.location, root);
            object["id"] = json!(id);
            object["message"] = message(&related.message);
            object
        });
        results.push(json!({
            "ruleId": finding.rule,
            "ruleIndex": rules.keys().position(|id| *id == finding.rule),
            "level": level(finding.severity),
            "message": linking_message(finding),
            "locations": [location(&finding.location, root)],
            "relatedLocations": related.collect::<Value>(),
            "partialFingerprints": {
                "testvet/v1": format!("{path}:{fingerprint}:{occurrence}"),
                // GitHub tells alerts apart by this one alone.
                "primaryLocationLineHash": format!("{}:{occurrence}", &fingerprint[..16]),
            },
        }));
    }
    results
}

pub(super) fn report(report: &Report, rules: &Rules, root: &Path) -> Value {
    let described: Value = rules.values().map(rule).collect();
    let notifications: Value =
        report.problems.iter().map(|problem| notification(problem, root)).collect();
    let driver =
        json!({ "name": "testvet", "version": env!("CARGO_PKG_VERSION"), "rules": described });
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": driver },
            "invocations": [{
                "executionSuccessful": report.problems.is_empty(),
                "toolExecutionNotifications": notifications,
            }],
            "columnKind": "unicodeCodePoints",
            "results": results(report, rules, root),
        }],
    })
}
