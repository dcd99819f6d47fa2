//! A span of a file, with what every output format needs to show it.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use testvet_python::{LineIndex, Module, Node, Position};

/// An excerpt keeps this many lines, and this many bytes of each.
const EXCERPT_LINES: u32 = 6;
const EXCERPT_WIDTH: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    /// Absolute.
    pub path: PathBuf,
    pub start: Position,
    pub end: Position,
    pub excerpt: Excerpt,
    pub(crate) range: Range<usize>,
}

/// The first lines of a span, cut to a size that is quick to show. They are still the source's own
/// bytes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Excerpt {
    /// Lines are joined by LF.
    pub text: Vec<u8>,
    pub highlight: Range<usize>,
}

impl Location {
    pub(crate) fn of(node: Node) -> Self {
        Self::in_module(node.module(), node.range())
    }

    pub(crate) fn in_module(module: &Module, range: Range<usize>) -> Self {
        Self::new(module.path(), module.text(), module.line_index(), range)
    }

    pub(crate) fn in_text(path: &Path, text: &[u8], range: Range<usize>) -> Self {
        let range = range.start.min(text.len())..range.end.min(text.len());
        Self::new(path, text, &LineIndex::new(text), range)
    }

    fn new(path: &Path, text: &[u8], lines: &LineIndex, range: Range<usize>) -> Self {
        let (start, end) = (lines.position(text, range.start), lines.position(text, range.end));
        let mut excerpt = Excerpt { text: Vec::new(), highlight: 0..0 };
        for line in start.line..=end.line.min(start.line + EXCERPT_LINES - 1) {
            let whole = lines.line_range(text, line);
            let length = text[whole.clone()].trim_ascii_end().len();
            let is_first = line == start.line;
            let skipped = if is_first && length > EXCERPT_WIDTH {
                range.start.saturating_sub(whole.start + EXCERPT_WIDTH / 4)
            } else {
                0
            };
            let shown = whole.start + skipped.min(length)
                ..whole.start + length.min(skipped + EXCERPT_WIDTH);
            let place = |offset: usize| offset.clamp(shown.start, shown.end) - shown.start;
            if is_first {
                excerpt.highlight.start = place(range.start);
            } else {
                excerpt.text.push(b'\n');
            }
            excerpt.highlight.end = excerpt.text.len() + place(range.end);
            excerpt.text.extend(&text[shown]);
        }
        Self { path: path.to_owned(), start, end, excerpt, range }
    }
}
