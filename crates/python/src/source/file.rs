//! One file's bytes, with its lines, pieces and imports.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use super::LineIndex;
use super::bindings::Bindings;
use super::definitions::Outline;
use super::import_table::ImportTable;
use super::imports;
use super::lexemes::Lexemes;
use super::pieces::{self, Piece};
use super::scan::{LogicalLine, scan};
use super::tokens::tokens;
use crate::limits::Refusal;

pub(crate) struct Source {
    pub(crate) text: Vec<u8>,
    pub(crate) lines: Vec<LogicalLine>,
    pub(crate) comments: Vec<Range<usize>>,
    pub(crate) pieces: Vec<Piece>,
    line_index: OnceLock<LineIndex>,
    lexemes: OnceLock<Lexemes>,
    outline: OnceLock<Outline>,
    bindings: OnceLock<Bindings>,
    import_table: OnceLock<ImportTable>,
}

impl Source {
    pub(crate) fn new(text: Vec<u8>) -> Result<Self, Refusal> {
        if memchr::memchr(0, &text).is_some() {
            return Err(Refusal::NotText);
        }
        let scan = scan(&text)?;
        Ok(Self {
            pieces: pieces::pieces(&text, &scan.lines),
            lines: scan.lines,
            comments: scan.comments,
            text,
            line_index: OnceLock::new(),
            lexemes: OnceLock::new(),
            outline: OnceLock::new(),
            bindings: OnceLock::new(),
            import_table: OnceLock::new(),
        })
    }

    #[cfg(test)]
    pub(crate) fn of(text: &str) -> Self {
        Self::new(text.into()).unwrap()
    }

    pub(crate) fn line_index(&self) -> &LineIndex {
        self.line_index.get_or_init(|| LineIndex::new(&self.text))
    }

    pub(crate) fn lexemes(&self) -> &Lexemes {
        self.lexemes.get_or_init(|| Lexemes::new(&self.text, &self.lines))
    }

    pub(crate) fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| Outline::new(self))
    }

    pub(crate) fn bindings(&self) -> &Bindings {
        self.bindings.get_or_init(|| Bindings::new(self))
    }

    pub(super) fn import_table(&self) -> &ImportTable {
        self.import_table.get_or_init(|| ImportTable::new(self))
    }

    /// The index of the last logical line that starts at or before `offset`.
    pub(crate) fn line_at(&self, offset: usize) -> Option<usize> {
        self.lines.partition_point(|line| line.range().start <= offset).checked_sub(1)
    }

    pub(crate) fn piece_of_line(&self, line: usize) -> usize {
        self.pieces.partition_point(|piece| piece.lines.end <= line)
    }

    pub(crate) fn span_of_lines(&self, lines: Range<usize>) -> Range<usize> {
        self.lines[lines.start].range().start..self.lines[lines.end - 1].range().end
    }

    /// A copy of some source, with spaces in place of its comments.
    pub(crate) fn without_comments(&self, range: Range<usize>) -> Vec<u8> {
        let mut copy = self.text[range.clone()].to_vec();
        let first = self.comments.partition_point(|comment| comment.start < range.start);
        for comment in self.comments[first..].iter().take_while(|it| it.start < range.end) {
            copy[comment.start - range.start..comment.end.min(range.end) - range.start].fill(b' ');
        }
        copy
    }

    /// A logical line as one physical line of the same length, without comments.
    pub(crate) fn flattened(&self, line: &LogicalLine) -> Cow<'_, [u8]> {
        if !line.is_wrapped {
            return Cow::Borrowed(&self.text[line.range()]);
        }
        let mut copy = self.without_comments(line.range());
        for at in memchr::memchr2_iter(b'\n', b'\r', &self.text[line.range()]) {
            copy[at] = b' ';
            if at > 0 && copy[at - 1] == b'\\' {
                copy[at - 1] = b' ';
            }
        }
        Cow::Owned(copy)
    }

    /// Where statements may start in a logical line after the first, as in `if a: b; c`.
    /// The ranges are relative to the line.
    pub(crate) fn later_statements(&self, line: &LogicalLine) -> Vec<Range<usize>> {
        let mut statements: Vec<Range<usize>> = Vec::new();
        if !line.is_divided {
            return statements;
        }
        let mut at_start = false;
        for token in tokens(&self.text[line.range()]) {
            let divides = token.depth == 0 && matches!(token.text, b":" | b";");
            if at_start {
                statements.push(token.start..token.end());
            } else if !divides && let Some(statement) = statements.last_mut() {
                statement.end = token.end();
            }
            at_start = divides;
        }
        statements
    }

    pub(crate) fn may_import(&self, line: usize) -> bool {
        let line = &self.lines[line];
        let text = &self.text[line.range()];
        matches!(text.first(), Some(b'i' | b'f' | b'l')) && imports::starts_import(text)
            || line.is_divided
                && self
                    .later_statements(line)
                    .into_iter()
                    .any(|it| imports::starts_import(&text[it]))
    }
}
