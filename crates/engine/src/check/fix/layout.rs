//! Edits that add whole lines, with the file's own indentation and line ends.

use std::ops::Range;

use bstr::ByteSlice;
use testvet_python::{Node, Source};

use crate::check::finding::Edit;

/// A physical line, in parts.
pub(super) struct Line<'m> {
    pub(super) number: u32,
    pub(super) start: usize,
    pub(super) indentation: &'m [u8],
    /// What stands between its indentation and its line end.
    pub(super) content: &'m [u8],
    /// Where its line end starts.
    pub(super) end: usize,
    pub(super) line_end: &'m [u8],
}

pub(super) fn line_at(source: &Source, offset: usize) -> Line<'_> {
    numbered_line(source, source.line_index().line_of(offset))
}

pub(super) fn numbered_line(source: &Source, number: u32) -> Line<'_> {
    let ending = |number| {
        let text = &source.text()[source.line_range(number)];
        &text[text.trim_end_with(|it| matches!(it, '\r' | '\n')).len()..]
    };
    let range = source.line_range(number);
    let (start, end) = (range.start, range.end - ending(number).len());
    let text = &source.text()[start..end];
    // The last line may have no line end of its own.
    let endings = [ending(number), ending(1)];
    let line_end = endings.into_iter().find(|ending| !ending.is_empty()).unwrap_or(b"\n");
    let (indentation, content) =
        text.split_at(text.find_not_byteset(" \t\x0c").unwrap_or(text.len()));
    Line { number, start, indentation, content, end, line_end }
}

pub(super) fn line_above<'m>(source: &'m Source, line: &Line) -> Option<Line<'m>> {
    if line.number > 1 { Some(numbered_line(source, line.number - 1)) } else { None }
}

pub(super) fn line_below<'m>(source: &'m Source, line: &Line) -> Option<Line<'m>> {
    let next = source.line_range(line.number).end;
    if next < source.text().len() { Some(line_at(source, next)) } else { None }
}

/// Whether the line holds nothing but a comment. In a string, `#` starts none.
pub(super) fn is_comment(source: &Source, line: &Line) -> bool {
    let start = line.start + line.indentation.len();
    source.comments().binary_search_by_key(&start, |comment| comment.start).is_ok()
}

/// The first of the comment lines directly above a line, or else the line itself.
pub(super) fn with_comments_above<'m>(source: &'m Source, mut line: Line<'m>) -> Line<'m> {
    while let Some(above) = line_above(source, &line)
        && is_comment(source, &above)
    {
        line = above;
    }
    line
}

pub(crate) fn starts_line(source: &Source, offset: usize) -> bool {
    let line = line_at(source, offset);
    line.start + line.indentation.len() == offset
}

/// From the start of the logical line that a node starts in to the end of the one it ends in.
pub(super) fn logical_span(node: Node) -> Range<usize> {
    let (source, range) = (node.module(), node.range());
    let line = |offset| Some(source.logical_lines()[source.logical_line_at(offset)?].range());
    let start = line(range.start).map_or(range.start, |first| first.start);
    start..line(range.end.saturating_sub(1)).map_or(range.end, |last| last.end)
}

/// Adds a line above the code at `offset`, if that starts its line.
pub(crate) fn line_before(source: &Source, offset: usize, text: &[u8]) -> Option<Edit> {
    if !starts_line(source, offset) {
        return None;
    }
    let line = line_at(source, offset);
    let text = [line.indentation, text, line.line_end].concat();
    Some(Edit::new(source, line.start..line.start, text))
}

/// Adds a line below some code, indented as its start is.
pub(crate) fn line_after(source: &Source, code: Range<usize>, text: &[u8]) -> Edit {
    let (first, mut last) = (line_at(source, code.start), line_at(source, code.end));
    // A final backslash joins the blank line below to the statement.
    if source.text()[code].ends_with(b"\\") {
        last = line_below(source, &last).unwrap_or(last);
    }
    Edit::new(source, last.end..last.end, [last.line_end, first.indentation, text].concat())
}
