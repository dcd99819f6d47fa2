//! The engine's results in the protocol's terms.

use std::path::PathBuf;

use lsp_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, NumberOrString, Range, TextEdit,
    Url,
};
use testvet_engine::{Checked, Edit, Finding, Position, Problem, Severity};

/// Other schemes have paths too: VS Code opens a file's old version under `git:`.
pub(crate) fn path(uri: &Url) -> Option<PathBuf> {
    if uri.scheme() != "file" {
        return None;
    }
    Some(uri.to_file_path().ok()?.components().collect())
}

/// The protocol counts from 0, and columns in UTF-16 units.
pub(crate) fn range(start: Position, end: Position) -> Range {
    let position =
        |position: Position| lsp_types::Position::new(position.line - 1, position.utf16_column - 1);
    Range::new(position(start), position(end))
}

fn with_help(message: &str, help: &str) -> String {
    format!("{message}\n{help}").trim_end().to_owned()
}

/// A file's findings, and a note for each rule that was given up there.
pub(crate) fn diagnostics(checked: &Checked) -> Vec<Diagnostic> {
    let own = checked.problems.iter().filter(|it| it.path.as_ref() == Some(&checked.path));
    checked.findings.iter().map(diagnostic).chain(own.map(not_checked)).collect()
}

pub(crate) fn diagnostic(finding: &Finding) -> Diagnostic {
    let related = finding.related.iter().filter_map(|related| {
        let (uri, place) = (Url::from_file_path(&related.location.path).ok()?, &related.location);
        let location = lsp_types::Location::new(uri, range(place.start, place.end));
        Some(DiagnosticRelatedInformation { location, message: related.message.clone() })
    });
    Diagnostic {
        range: range(finding.location.start, finding.location.end),
        severity: Some(match finding.severity {
            Severity::Error => DiagnosticSeverity::ERROR,
            Severity::Warning => DiagnosticSeverity::WARNING,
        }),
        code: Some(NumberOrString::String(finding.rule.clone())),
        source: Some("testvet".into()),
        message: with_help(&finding.message, &finding.help),
        related_information: Some(related.collect()),
        ..Default::default()
    }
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
pub(crate) fn not_checked(problem: &Problem) -> Diagnostic {
    Diagnostic {
        severity: Some(DiagnosticSeverity::WARNING),
        source: Some("testvet".into()),
        message: format!("not checked: {}", describe(problem)),
        ..Default::default()
    }
}

pub(crate) fn edit(edit: &Edit) -> TextEdit {
    TextEdit::new(range(edit.start, edit.end), String::from_utf8_lossy(&edit.text).into())
}
