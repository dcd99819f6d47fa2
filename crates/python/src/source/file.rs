//! One file's bytes, with its lines, comments and imports.

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::imports::{self, Import};
use super::scan::{LogicalLine, Scan, scan};
use super::vocabulary::Vocabulary;
use super::{LineIndex, Position, first_word};
use crate::limits::Refusal;

pub struct Source {
    path: PathBuf,
    text: Vec<u8>,
    pub(super) scan: Scan,
    line_index: OnceLock<LineIndex>,
    imports: OnceLock<Vec<Import>>,
    /// The indices of those that import `*`.
    stars: OnceLock<Vec<usize>>,
    /// The indices of those that rename a member, by the new name.
    aliases: OnceLock<FxHashMap<Vec<u8>, usize>>,
    pub(super) vocabulary: OnceLock<Vocabulary>,
}

impl Source {
    pub fn new(path: PathBuf, text: Vec<u8>) -> Result<Self, Refusal> {
        if memchr::memchr(0, &text).is_some() {
            return Err(Refusal::NotText);
        }
        let (line_index, imports, stars, aliases, vocabulary) = Default::default();
        Ok(Self { path, scan: scan(&text)?, text, line_index, imports, stars, aliases, vocabulary })
    }

    #[cfg(test)]
    pub(crate) fn of(text: &str) -> Self {
        Self::new(PathBuf::new(), text.into()).unwrap()
    }

    /// Whether a triple-quoted string is never closed.
    pub fn ends_in_an_open_string(&self) -> bool {
        let last = self.scan.strings.last().map_or(&[][..], |it| &self.text[it.clone()]);
        [b"'''", b"\"\"\""]
            .iter()
            .any(|&quotes| last.strip_prefix(quotes).is_some_and(|rest| !rest.ends_with(quotes)))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn text_without_bom(&self) -> &[u8] {
        &self.text[super::start_of_text(&self.text)..]
    }

    pub fn comments(&self) -> &[Range<usize>] {
        &self.scan.comments
    }

    pub fn logical_lines(&self) -> &[LogicalLine] {
        &self.scan.lines
    }

    pub(crate) fn code_of(&self, line: usize) -> &[u8] {
        &self.text[self.scan.lines[line].range()]
    }

    /// The logical lines that open the blocks around an offset, innermost first. A one-line
    /// function is around its own code.
    pub(crate) fn headers_around(&self, offset: usize) -> Vec<usize> {
        let Some(own) = self.logical_line_at(offset) else { return Vec::new() };
        let mut headers = Vec::new();
        if matches!(first_word(self.code_of(own)), b"def" | b"class") {
            headers.push(own);
        }
        let mut depth = self.scan.lines[own].depth;
        for (index, line) in self.scan.lines[..own].iter().enumerate().rev() {
            if depth == 0 {
                break;
            } else if line.depth < depth {
                depth = line.depth;
                headers.push(index);
            }
        }
        headers
    }

    /// The index of the last logical line that starts at or before `offset`.
    pub fn logical_line_at(&self, offset: usize) -> Option<usize> {
        self.scan.lines.partition_point(|line| line.range().start <= offset).checked_sub(1)
    }

    /// The bytes of that line.
    pub fn logical_span_at(&self, offset: usize) -> Range<usize> {
        self.logical_line_at(offset).map_or(0..0, |line| self.scan.lines[line].range())
    }

    pub fn span_of_lines(&self, lines: Range<usize>) -> Range<usize> {
        self.scan.lines[lines.start].range().start..self.scan.lines[lines.end - 1].range().end
    }

    pub fn line_index(&self) -> &LineIndex {
        self.line_index.get_or_init(|| LineIndex::new(&self.text))
    }

    pub fn position(&self, offset: usize) -> Position {
        self.line_index().position(&self.text, offset)
    }

    /// The bytes of a physical line, its line end included.
    pub fn line_range(&self, line: u32) -> Range<usize> {
        self.line_index().line_range(&self.text, line)
    }

    /// A copy of some source, with spaces in place of its comments.
    pub fn without_comments(&self, range: Range<usize>) -> Vec<u8> {
        let mut copy = self.text[range.clone()].to_vec();
        let first = self.scan.comments.partition_point(|comment| comment.start < range.start);
        for comment in self.scan.comments[first..].iter().take_while(|it| it.start < range.end) {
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

    pub(crate) fn vocabulary(&self) -> &Vocabulary {
        self.vocabulary.get_or_init(|| Vocabulary::new(self))
    }

    /// Every import in the file, at any depth, in source order.
    pub(crate) fn imports(&self) -> &[Import] {
        self.imports.get_or_init(|| imports::read_all(self))
    }

    /// Those whose names are bound within some bytes.
    pub(crate) fn imports_in(&self, range: Range<usize>) -> &[Import] {
        let all = self.imports();
        let later = &all[all.partition_point(|it| it.offset < range.start)..];
        &later[..later.partition_point(|it| it.offset < range.end)]
    }

    /// The `name` in the first `from module import name as alias`.
    pub(crate) fn member_imported_as(&self, alias: &[u8]) -> Option<&[u8]> {
        let all = self.imports();
        let aliases = self.aliases.get_or_init(|| {
            let renaming = all.iter().enumerate().rev().filter(|(_, it)| it.member.is_some());
            renaming.filter_map(|(index, it)| Some((it.alias.clone()?, index))).collect()
        });
        all[*aliases.get(alias)?].member.as_deref()
    }

    pub(crate) fn star_imports(&self) -> impl Iterator<Item = &Import> {
        let all = self.imports();
        let stars =
            self.stars.get_or_init(|| (0..all.len()).filter(|&it| all[it].is_star()).collect());
        stars.iter().map(move |&index| &all[index])
    }
}
