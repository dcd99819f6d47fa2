//! The engine's results in the protocol's terms.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lsp_types::{DiagnosticSeverity, Range, TextEdit, Url};
use serde_json::{Value, json};
use testvet_engine::{Checked, Edit, Finding, Location, Position, Problem, Severity};

/// Other schemes have paths too: VS Code opens a file's old version under `git:`.
pub(crate) fn path(uri: &Url) -> Option<PathBuf> {
    if uri.scheme() != "file" {
        return None;
    }
    Some(uri.to_file_path().ok()?.components().collect())
}

/// How the editor sent a document, which is how it expects to hear of it.
#[derive(Clone, Default)]
pub(crate) struct Form {
    /// Parsing a URI changes its spelling, by which some editors look their documents up.
    pub(crate) uri: String,
    /// The editor counts a byte order mark as a column, and the engine doesn't.
    pub(crate) has_bom: bool,
}

/// Those of all the open documents.
pub(crate) type Forms = BTreeMap<PathBuf, Form>;

impl Form {
    fn of(path: &Path, open: &Forms) -> Option<Self> {
        let closed = || Some(Self { uri: Url::from_file_path(path).ok()?.into(), has_bom: false });
        open.get(path).cloned().or_else(closed)
    }

    /// The protocol counts from 0, and columns in UTF-16 units.
    fn range(&self, start: Position, end: Position) -> Range {
        let position = |Position { line, utf16_column, .. }| {
            let shift = u32::from(self.has_bom && line == 1);
            lsp_types::Position::new(line - 1, utf16_column - 1 + shift)
        };
        Range::new(position(start), position(end))
    }

    pub(crate) fn edit(&self, edit: &Edit) -> TextEdit {
        TextEdit::new(self.range(edit.start, edit.end), String::from_utf8_lossy(&edit.text).into())
    }
}

fn location(place: &Location, open: &Forms) -> Value {
    let form = Form::of(&place.path, open);
    json!(form.map(|it| json!({ "uri": it.uri, "range": it.range(place.start, place.end) })))
}

fn with_help(message: &str, help: &str) -> String {
    format!("{message}\n{help}").trim_end().to_owned()
}

/// A file's findings, and a note for each rule that was given up there.
pub(crate) fn diagnostics(checked: &Checked, open: &Forms) -> Vec<Value> {
    let own = checked.problems.iter().filter(|it| it.path.as_ref() == Some(&checked.path));
    checked.findings.iter().map(|it| diagnostic(it, open)).chain(own.map(not_checked)).collect()
}

pub(crate) fn diagnostic(finding: &Finding, open: &Forms) -> Value {
    let related = finding.related.iter();
    let related = related
        .map(|it| json!({ "location": location(&it.location, open), "message": it.message }));
    let severity = match finding.severity {
        Severity::Error => DiagnosticSeverity::ERROR,
        Severity::Warning => DiagnosticSeverity::WARNING,
    };
    json!({
        "range": location(&finding.location, open)["range"],
        "severity": severity,
        "code": finding.rule,
        "source": "testvet",
        "message": with_help(&finding.message, &finding.help),
        "relatedInformation": related.collect::<Vec<_>>(),
    })
}

/// Names the cause and the place, since it is shown in a file other than the one at fault.
pub(crate) fn describe(problem: &Problem) -> String {
    let line =
        problem.location.as_ref().map(|place| format!(":{}", place.start.line)).unwrap_or_default();
    let place =
        problem.path.as_ref().map(|path| format!("{}{line}: ", path.display())).unwrap_or_default();
    with_help(&format!("{place}{}", problem.message), problem.help.as_deref().unwrap_or_default())
}

/// Says in a document that it was not checked, so that it doesn't look clean.
pub(crate) fn not_checked(problem: &Problem) -> Value {
    json!({
        "range": Range::default(),
        "severity": DiagnosticSeverity::WARNING,
        "source": "testvet",
        "message": format!("not checked: {}", describe(problem)),
    })
}
