//! Byte offsets as lines and columns.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::start_of_text;

/// A place in a file. All three count from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub line: u32,
    /// In characters. A byte that is not UTF-8 counts as one.
    pub column: u32,
    pub utf16_column: u32,
}

/// Where each physical line starts. As in Python, LF, CRLF and a lone CR each end a line.
pub struct LineIndex {
    starts: Vec<u32>,
    is_ascii: bool,
}

impl LineIndex {
    pub fn new(text: &[u8]) -> Self {
        let first = start_of_text(text);
        let later =
            memchr::memchr2_iter(b'\n', b'\r', text).filter(|&at| !text[at..].starts_with(b"\r\n"));
        let starts =
            [first].into_iter().chain(later.map(|at| at + 1)).map(|at| at as u32).collect();
        Self { starts, is_ascii: text[first..].is_ascii() }
    }

    pub fn line_of(&self, offset: usize) -> u32 {
        self.starts.partition_point(|&start| start as usize <= offset).max(1) as u32
    }

    /// The bytes of a line, its line end included.
    pub fn line_range(&self, text: &[u8], line: u32) -> Range<usize> {
        let start_of =
            |index: usize| self.starts.get(index).map_or(text.len(), |&start| start as usize);
        start_of(line as usize - 1)..start_of(line as usize)
    }

    pub fn position(&self, text: &[u8], offset: usize) -> Position {
        let line = self.line_of(offset);
        let before = text.get(self.starts[line as usize - 1] as usize..offset).unwrap_or_default();
        let (mut characters, mut units) = (before.len(), before.len());
        if !self.is_ascii {
            for chunk in before.utf8_chunks() {
                characters -= chunk.valid().len() - chunk.valid().chars().count();
                units -= chunk.valid().len() - chunk.valid().encode_utf16().count();
            }
        }
        Position { line, column: characters as u32 + 1, utf16_column: units as u32 + 1 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn position_of_x(text: &[u8]) -> (u32, u32, u32) {
        let found = LineIndex::new(text).position(text, memchr::memchr(b'x', text).unwrap());
        (found.line, found.column, found.utf16_column)
    }

    #[test]
    fn every_line_end_counts_once() {
        assert_eq!(position_of_x(b"a\nb\r\nc\r x"), (4, 2, 2));
    }

    #[test]
    fn columns_count_characters_and_skip_the_bom() {
        assert_eq!(position_of_x("\u{feff}é😀x".as_bytes()), (1, 3, 4));
        assert_eq!(position_of_x(b"\xe9\xe9x"), (1, 3, 3));
    }
}
