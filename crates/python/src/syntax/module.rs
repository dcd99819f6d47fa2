//! One Python file: its bytes, its outline, and its syntax, which is parsed a piece at a time.

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::limits::Refusal;
use crate::source::imports::{self, Import};
use crate::source::mentions::Mentions;
use crate::source::outline::{self, Piece};
use crate::source::scan::{LogicalLine, Scan, scan};
use crate::source::tokens::tokens;
use crate::source::{LineIndex, Position};
use crate::syntax::{Node, Unit};

pub struct Module {
    path: PathBuf,
    text: Vec<u8>,
    scan: Scan,
    pieces: Vec<Piece>,
    line_index: OnceLock<LineIndex>,
    pub(crate) mentions: OnceLock<Mentions>,
    /// The lines that may hold an import.
    import_lines: OnceLock<Vec<LogicalLine>>,
    /// The names of the special fixtures that it imports from helpers.
    pub(crate) imported_fixtures: OnceLock<Vec<Box<[u8]>>>,
    whole: OnceLock<Unit>,
}

impl Module {
    pub fn new(path: PathBuf, text: Vec<u8>) -> Result<Self, Refusal> {
        if memchr::memchr(0, &text).is_some() {
            return Err(Refusal::NotText);
        }
        let scan = scan(&text)?;
        let pieces = outline::pieces(&text, &scan.lines);
        let (line_index, mentions, import_lines, imported_fixtures, whole) = Default::default();
        Ok(Self {
            path,
            text,
            scan,
            pieces,
            line_index,
            mentions,
            import_lines,
            imported_fixtures,
            whole,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn comments(&self) -> &[Range<usize>] {
        &self.scan.comments
    }

    pub fn logical_lines(&self) -> &[LogicalLine] {
        &self.scan.lines
    }

    pub fn pieces(&self) -> &[Piece] {
        &self.pieces
    }

    /// The pieces directly in a class piece, or at the top of the module, with their indices.
    pub(crate) fn members_of(&self, class: Option<usize>) -> impl Iterator<Item = (usize, &Piece)> {
        let later = self.pieces.iter().enumerate().skip(class.map_or(0, |class| class + 1));
        later
            .take_while(move |(_, piece)| piece.class >= class)
            .filter(move |(_, piece)| piece.class == class)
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

    /// The index of the last logical line that starts at or before `offset`.
    pub fn logical_line_at(&self, offset: usize) -> Option<usize> {
        self.scan.lines.partition_point(|line| line.range().start <= offset).checked_sub(1)
    }

    pub fn piece_of_line(&self, line: usize) -> usize {
        self.pieces.partition_point(|piece| piece.lines.end <= line)
    }

    pub fn span_of_lines(&self, lines: Range<usize>) -> Range<usize> {
        self.scan.lines[lines.start].range().start..self.scan.lines[lines.end - 1].range().end
    }

    pub fn piece_text(&self, piece: &Piece) -> &[u8] {
        &self.text[self.span_of_lines(piece.lines.clone())]
    }

    /// A definition's decorators and header, or a statement's first line.
    pub fn piece_head(&self, piece: &Piece) -> &[u8] {
        &self.text[self.span_of_lines(piece.lines.start..piece.header + 1)]
    }

    pub fn piece_name(&self, piece: &Piece) -> &[u8] {
        &self.text[piece.name.clone()]
    }

    /// The names of the definitions around an offset, outermost first.
    pub fn definitions_around(&self, offset: usize) -> Vec<&[u8]> {
        let Some(line) = self.logical_line_at(offset) else { return Vec::new() };
        let piece = &self.pieces[self.piece_of_line(line)];
        let mut depth = u8::MAX;
        let mut names = Vec::new();
        for line in self.scan.lines[piece.header..=line.max(piece.header)].iter().rev() {
            if line.depth < depth {
                depth = line.depth;
                names.extend(
                    outline::definition(&self.text, line.range()).map(|(_, name)| &self.text[name]),
                );
            }
        }
        let classes = std::iter::successors(piece.class, |&class| self.pieces[class].class);
        names.extend(classes.map(|class| self.piece_name(&self.pieces[class])));
        names.reverse();
        names
    }

    /// A copy of some source, with spaces in place of its comments.
    pub fn without_comments(&self, range: Range<usize>) -> Vec<u8> {
        let mut copy = self.text[range.clone()].to_vec();
        let first = self.scan.comments.partition_point(|comment| comment.start < range.start);
        for comment in
            self.scan.comments[first..].iter().take_while(|comment| comment.start < range.end)
        {
            copy[comment.start - range.start..comment.end.min(range.end) - range.start].fill(b' ');
        }
        copy
    }

    /// A logical line as one physical line of the same length, without comments.
    pub fn flattened(&self, line: &LogicalLine) -> Cow<'_, [u8]> {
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

    /// Where statements may start in a logical line after the first, as in `if a: b; c`. Relative to the line.
    pub fn later_statements(&self, line: &LogicalLine) -> Vec<Range<usize>> {
        if !line.is_divided {
            return Vec::new();
        }
        let text = &self.text[line.range()];
        let mut statements: Vec<Range<usize>> = Vec::new();
        let mut at_start = false;
        for token in tokens(text) {
            let divides = token.depth == 0 && matches!(token.text, b":" | b";");
            if at_start {
                statements.push(token.start..token.end());
            } else if let Some(statement) = statements.last_mut().filter(|_| !divides) {
                statement.end = token.end();
            }
            at_start = divides;
        }
        statements
    }

    pub fn imports_in(&self, line: &LogicalLine) -> Vec<Import<'_>> {
        let text = &self.text[line.range()];
        let mut found = imports::read(text);
        found.extend(
            self.later_statements(line)
                .into_iter()
                .flat_map(|statement| imports::read(&text[statement])),
        );
        found
    }

    /// A piece's imports, if it is one import statement.
    pub fn as_import(&self, piece: &Piece) -> Option<Vec<Import<'_>>> {
        let line = &self.scan.lines[piece.lines.start];
        (piece.lines.len() == 1 && !line.is_divided)
            .then(|| self.imports_in(line))
            .filter(|imports| !imports.is_empty())
    }

    /// The syntax of one piece, parsed on first use.
    pub fn syntax(&self, piece: usize) -> Node<'_> {
        let lines = self.pieces[piece].lines.clone();
        Node::root(
            self,
            self.pieces[piece].unit.get_or_init(|| Box::new(Unit::parse(self, lines, Some(piece)))),
        )
    }

    /// The syntax of the whole file as one tree, for patterns that span definitions.
    pub fn whole_syntax(&self) -> Node<'_> {
        Node::root(
            self,
            self.whole.get_or_init(|| Unit::parse(self, 0..self.scan.lines.len(), None)),
        )
    }

    /// For a node of the whole file's tree, the roots of the pieces in it after the first.
    pub fn pieces_within<'a>(&'a self, node: Node<'a>) -> impl Iterator<Item = Node<'a>> {
        let piece_at =
            |offset| self.logical_line_at(offset).map_or(0, |line| self.piece_of_line(line));
        let pieces =
            piece_at(node.range().start) + 1..piece_at(node.range().end.saturating_sub(1)) + 1;
        pieces.map(|piece| self.syntax(piece))
    }

    /// The pieces that have been parsed so far.
    pub fn parsed(&self) -> impl Iterator<Item = Node<'_>> {
        self.pieces.iter().filter_map(|piece| Some(Node::root(self, piece.unit.get()?)))
    }

    /// Every import in the file, at any depth.
    pub fn imports(&self) -> impl Iterator<Item = Import<'_>> {
        let lines = self.import_lines.get_or_init(|| {
            self.scan
                .lines
                .iter()
                .filter(|line| line.is_divided || imports::starts_import(&self.text[line.range()]))
                .copied()
                .collect()
        });
        lines.iter().flat_map(|line| self.imports_in(line))
    }
}
