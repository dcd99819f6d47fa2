//! The engine's results in the protocol's terms.

use lsp_types::{
    CodeAction, CodeActionKind, Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity,
    NumberOrString, Range, TextEdit, Url, WorkspaceEdit,
};
use testvet_engine::{Edit, Finding, Position, Problem, Severity};

/// The protocol counts from 0, and columns in UTF-16 units.
fn range(start: Position, end: Position) -> Range {
    let position =
        |position: Position| lsp_types::Position::new(position.line - 1, position.utf16_column - 1);
    Range::new(position(start), position(end))
}

fn with_help(message: &str, help: &str) -> String {
    format!("{message}\n{help}").trim_end().to_owned()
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

/// The finding's fix, and then its suppression.
pub(crate) fn actions(uri: &Url, finding: &Finding) -> Vec<CodeAction> {
    let action = |title: String, edits: &[Edit], is_preferred: bool| {
        let edit = |edit: &Edit| {
            TextEdit::new(range(edit.start, edit.end), String::from_utf8_lossy(&edit.text).into())
        };
        CodeAction {
            title,
            kind: Some(CodeActionKind::QUICKFIX),
            diagnostics: Some(vec![diagnostic(finding)]),
            edit: Some(WorkspaceEdit::new(
                [(uri.clone(), edits.iter().map(edit).collect())].into(),
            )),
            is_preferred: Some(is_preferred),
            ..Default::default()
        }
    };
    let fix = finding.fix.iter().map(|fix| {
        let caution = if fix.is_safe { "" } else { " (unsafe)" };
        action(format!("testvet: {}{caution}", fix.title), &fix.edits, fix.is_safe)
    });
    let suppress = |edit| {
        action(
            format!("testvet: Ignore `{}` here", finding.rule),
            std::slice::from_ref(edit),
            false,
        )
    };
    fix.chain(finding.suppression.iter().map(suppress)).collect()
}
