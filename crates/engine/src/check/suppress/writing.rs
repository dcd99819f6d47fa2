//! Writes comments that hide findings.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use bstr::ByteSlice;
use testvet_python::Source;

use super::notes::{directive, notes, plain};
use crate::check::finding::{Edit, Finding};
use crate::check::fix::layout;
use crate::rule::UNUSED_SUPPRESSION;

/// An edit that puts a comment on the line above a finding's statement.
pub(crate) fn edit_for(source: &Source, finding: &Finding) -> Option<Edit> {
    let line = &source.logical_lines()[source.logical_line_at(finding.location.range.start)?];
    let comment = format!("# testvet: ignore[{}] -- reason", finding.rule);
    layout::line_before(source, line.range().start, comment.as_bytes())
}

/// The text with a comment at the end of each statement's first line that has a finding, and how
/// many findings those hide. The findings are in source order.
pub(crate) fn with_comments(source: &Source, findings: &[Finding]) -> (Vec<u8>, usize) {
    let mut statements = BTreeMap::<usize, Vec<&Finding>>::new();
    // A comment that hides nothing wants removing, not another comment.
    for finding in findings.iter().filter(|it| it.rule != UNUSED_SUPPRESSION) {
        let offset = finding.location.range.start;
        if let Some(line) = source.logical_line_at(offset)
            && source.logical_lines()[line].range().contains(&offset)
        {
            statements.entry(line).or_default().push(finding);
        }
    }
    let (mut text, mut done, mut count) = (Vec::new(), 0, 0);
    for (line, findings) in statements {
        let statement = source.logical_lines()[line].range();
        let Some(end) = place(source, statement, findings[0].location.range.start) else {
            continue;
        };
        let ids: BTreeSet<_> = findings.iter().map(|finding| finding.rule.as_str()).collect();
        let ids = Vec::from_iter(ids).join(", ");
        let (offset, addition) = match end_of_list(source, end) {
            Some(bracket) => (bracket, format!(", {ids}")),
            None => (end, format!("  # testvet: ignore[{ids}]")),
        };
        text.extend(&source.text()[done..offset]);
        text.extend(addition.as_bytes());
        done = offset;
        count += findings.len();
    }
    text.extend(&source.text()[done..]);
    (text, count)
}

/// Where the line of an offset ends, before any trailing space.
fn line_end(source: &Source, offset: usize) -> usize {
    let line = source.line_range(source.line_index().line_of(offset));
    line.start + source.text()[line].trim_ascii_end().len()
}

/// The end of the finding's line or, if that may be in a string or be continued, the statement's.
fn place(source: &Source, statement: Range<usize>, finding: usize) -> Option<usize> {
    let text = source.text();
    let is_continued =
        |end: usize| text[..end].ends_with(b"\\") && comment_to(source, end).is_none();
    let own = line_end(source, finding);
    let before = text.get(statement.start..own)?;
    if !before.contains_str("'''") && !before.contains_str("\"\"\"") && !is_continued(own) {
        return Some(own);
    }
    let last = line_end(source, statement.end - 1);
    if is_continued(last) { None } else { Some(last) }
}

/// The comment that runs to the end of a line, without trailing space.
fn comment_to(source: &Source, line_end: usize) -> Option<Range<usize>> {
    let comments = source.comments();
    let comment = comments[..comments.partition_point(|it| it.start < line_end)].last()?;
    if comment.end < line_end { None } else { Some(comment.start..line_end) }
}

/// The closing bracket of the `ignore[...]` that a line has already.
fn end_of_list(source: &Source, line_end: usize) -> Option<usize> {
    let comment = comment_to(source, line_end)?;
    let mut start = comment.start + 1;
    for note in notes(&source.text()[comment]) {
        if directive(&plain(note)).is_some_and(|it| !it.is_for_file && !it.ids.is_empty()) {
            return Some(start + note.find_byte(b']')?);
        }
        start += note.len() + 1;
    }
    None
}
