//! Code actions: each finding's fix and suppression, and all of a file's safe fixes at once.

use std::path::PathBuf;
use std::time::Duration;

use lsp_types::{Position, Range, TextEdit};
use serde_json::{Value, from_value, json};
use similar::{DiffTag, TextDiff};
use testvet_engine::{Checked, Edit, Finding, Workspace};

use crate::convert::{self, Forms};
use crate::documents::Document;

pub(crate) const QUICK_FIX: &str = "quickfix";
pub(crate) const FIX_ALL: &str = "source.fixAll.testvet";

/// Past this, a diff is still right but has larger edits.
const DIFF_TIME: Duration = Duration::from_millis(200);

/// A request for code actions.
pub(crate) struct Request {
    pub(crate) id: Value,
    /// Absent if the document is no file.
    pub(crate) path: Option<PathBuf>,
    pub(crate) range: Range,
    only: Vec<String>,
}

impl Request {
    pub(crate) fn read(id: Value, params: &Value) -> serde_json::Result<Self> {
        let uri = from_value(params["textDocument"]["uri"].clone())?;
        let range = from_value(params["range"].clone())?;
        // Fixing a whole file takes several checks, too many for each move of the cursor.
        let only: Option<_> = from_value(params["context"]["only"].clone())?;
        let only = only.unwrap_or_else(|| vec![QUICK_FIX.to_owned()]);
        Ok(Self { id, path: convert::path(&uri), range, only })
    }

    pub(crate) fn asks_for(&self, kind: &str) -> bool {
        is_asked_for(kind, &self.only)
    }
}

/// Kinds are a hierarchy: `source` asks for `source.fixAll.testvet` too.
fn is_asked_for(kind: &str, only: &[String]) -> bool {
    only.iter().any(|wanted| {
        let rest = kind.strip_prefix(wanted.as_str());
        wanted.is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    })
}

fn action(title: String, kind: &str, uri: &str, edits: Vec<TextEdit>) -> Value {
    json!({ "title": title, "kind": kind, "edit": { "changes": { uri: edits } } })
}

/// For each finding on some lines, its fix and then its suppression. They go by line, so that the
/// cursor needn't be on the very word.
pub(crate) fn quick_fixes(document: &Document, range: Range, open: &Forms) -> Vec<Value> {
    let is_near = |finding: &&Finding| {
        finding.location.start.line - 1 <= range.end.line
            && range.start.line < finding.location.end.line
    };
    let mut actions = Vec::new();
    for finding in document.checked.findings.iter().filter(is_near) {
        let mut add = |title: String, edits: &[Edit], is_preferred: bool| {
            let edits = edits.iter().map(|it| document.form.edit(it)).collect();
            let mut action = action(title, QUICK_FIX, &document.form.uri, edits);
            action["diagnostics"] = json!([convert::diagnostic(finding, open)]);
            action["isPreferred"] = is_preferred.into();
            actions.push(action);
        };
        if let Some(fix) = &finding.fix {
            let caution = if fix.is_safe { "" } else { " (unsafe)" };
            add(format!("testvet: {}{caution}", fix.title), &fix.edits, fix.is_safe);
        }
        if let Some(edit) = &finding.suppression {
            let title = format!("testvet: Ignore `{}` here", finding.rule);
            add(title, std::slice::from_ref(edit), false);
        }
    }
    actions
}

pub(crate) fn fix_all(workspace: &Workspace, uri: &str, checked: Checked) -> Option<Value> {
    let text = String::from_utf8(checked.source.clone()?).ok()?;
    let fixed = String::from_utf8(workspace.safely_fixed(checked)?).ok()?;
    Some(action("testvet: Apply all safe fixes".into(), FIX_ALL, uri, changed_lines(&text, &fixed)))
}

/// Edits of only the lines that differ, so that the cursor and marks elsewhere stay put.
fn changed_lines(before: &str, after: &str) -> Vec<TextEdit> {
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(before, after);
    let lines = diff.old_slices();
    let start_of = |line: usize| match lines[..line].last() {
        Some(last) if !last.ends_with(['\n', '\r']) => {
            Position::new(line as u32 - 1, last.encode_utf16().count() as u32)
        }
        _ => Position::new(line as u32, 0),
    };
    let (mut edits, mut line) = (Vec::new(), 0);
    for step in diff.ops() {
        let end = line + step.old_range().len();
        if step.tag() != DiffTag::Equal {
            let text = diff.new_slices()[step.new_range()].concat();
            edits.push(TextEdit::new(Range::new(start_of(line), start_of(end)), text));
        }
        line = end;
    }
    edits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_is_asked_for_by_itself_or_a_parent() {
        let answers = ["source", "source.fixAll", FIX_ALL, "source.fix", "source.fixAll.ruff"]
            .map(|wanted| is_asked_for(FIX_ALL, &[wanted.to_owned()]));
        assert_eq!(answers, [true, true, true, false, false]);
    }

    #[test]
    fn edits_cover_the_changed_lines_and_end_inside_the_text() {
        let edit = |start: (u32, u32), end: (u32, u32), text: &str| {
            let range = Range::new(Position::new(start.0, start.1), Position::new(end.0, end.1));
            TextEdit::new(range, text.to_owned())
        };
        assert_eq!(
            changed_lines("a\r\nb\r😀", "a\r\nnew\r\nb\r😀!"),
            [edit((1, 0), (1, 0), "new\r\n"), edit((2, 0), (2, 2), "😀!")]
        );
    }
}
