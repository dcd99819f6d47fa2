//! One Python file: its source, and its syntax, which is parsed a piece at a time.

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::Node;
use super::unit::Unit;
use crate::limits::Refusal;
use crate::source::bindings::Usage;
use crate::source::imports::Import;
use crate::source::pieces::{Piece, PieceKind};
use crate::source::scan::LogicalLine;
use crate::source::{LineIndex, Position, Source};

pub struct Module {
    path: PathBuf,
    pub(crate) source: Source,
    /// One for each piece.
    units: Vec<OnceLock<Box<Unit>>>,
    whole: OnceLock<Box<Unit>>,
}

impl Module {
    pub fn new(path: PathBuf, text: Vec<u8>) -> Result<Self, Refusal> {
        let source = Source::new(text)?;
        let units = source.pieces.iter().map(|_| OnceLock::new()).collect();
        Ok(Self { path, source, units, whole: OnceLock::new() })
    }

    #[cfg(test)]
    pub(crate) fn of(text: &str) -> Self {
        Self::new(PathBuf::new(), text.into()).unwrap()
    }

    /// Tells modules apart for as long as they are borrowed.
    pub(crate) fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn text(&self) -> &[u8] {
        &self.source.text
    }

    pub fn comments(&self) -> &[Range<usize>] {
        &self.source.comments
    }

    pub fn logical_lines(&self) -> &[LogicalLine] {
        &self.source.lines
    }

    pub fn pieces(&self) -> &[Piece] {
        &self.source.pieces
    }

    /// The pieces directly in a class piece, or at the top of the module, with their indices.
    pub(crate) fn members_of(&self, class: Option<usize>) -> impl Iterator<Item = (usize, &Piece)> {
        let later = self.pieces().iter().enumerate().skip(class.map_or(0, |class| class + 1));
        let inside = later.take_while(move |(_, piece)| piece.class >= class);
        inside.filter(move |(_, piece)| piece.class == class)
    }

    pub fn line_index(&self) -> &LineIndex {
        self.source.line_index()
    }

    pub fn position(&self, offset: usize) -> Position {
        self.line_index().position(self.text(), offset)
    }

    /// The bytes of a physical line, its line end included.
    pub fn line_range(&self, line: u32) -> Range<usize> {
        self.line_index().line_range(self.text(), line)
    }

    /// The index of the last logical line that starts at or before `offset`.
    pub fn logical_line_at(&self, offset: usize) -> Option<usize> {
        self.source.line_at(offset)
    }

    pub fn piece_of_line(&self, line: usize) -> usize {
        self.source.piece_of_line(line)
    }

    pub fn span_of_lines(&self, lines: Range<usize>) -> Range<usize> {
        self.source.span_of_lines(lines)
    }

    pub fn piece_text(&self, piece: &Piece) -> &[u8] {
        &self.text()[self.span_of_lines(piece.lines.clone())]
    }

    /// A definition's decorators and header, or a statement's first line.
    pub fn piece_head(&self, piece: &Piece) -> &[u8] {
        &self.text()[self.span_of_lines(piece.lines.start..piece.header + 1)]
    }

    pub fn piece_name(&self, piece: &Piece) -> &[u8] {
        &self.text()[piece.name.clone()]
    }

    /// Calls `visit` with each name that a piece mentions at its own level, and whether it may
    /// bind it.
    pub fn each_name_in<'a>(&'a self, piece: &Piece, mut visit: impl FnMut(&'a [u8], bool)) {
        if piece.kind != PieceKind::Statement {
            return visit(self.piece_name(piece), true);
        }
        for line in piece.lines.clone() {
            self.source.each_usage(line, |at, usage| {
                if usage != Usage::BindsInside {
                    visit(self.source.lexeme_text(at), usage.binds());
                }
            });
        }
    }

    /// The names of the definitions around an offset, outermost first.
    pub fn definitions_around(&self, offset: usize) -> Vec<&[u8]> {
        let Some(line) = self.logical_line_at(offset) else { return Vec::new() };
        let outline = self.source.outline();
        // Stored baselines rest on this: only an outermost definition counts in its own decorators.
        let piece = &self.pieces()[self.piece_of_line(line)];
        let line = line.max(piece.header);
        let own = outline.headed_by(line).filter(|&id| outline.get(id).header == line);
        let around =
            std::iter::successors(own.or(outline.scope_of(line)), |&id| outline.get(id).parent);
        let mut names: Vec<_> =
            around.map(|id| self.source.lexeme_text(outline.get(id).name)).collect();
        names.reverse();
        names
    }

    /// A copy of some source, with spaces in place of its comments.
    pub fn without_comments(&self, range: Range<usize>) -> Vec<u8> {
        self.source.without_comments(range)
    }

    /// A logical line as one physical line of the same length, without comments.
    pub fn flattened(&self, line: &LogicalLine) -> Cow<'_, [u8]> {
        self.source.flattened(line)
    }

    /// Where statements may start in a logical line after the first, as in `if a: b; c`.
    /// The ranges are relative to the line.
    pub fn later_statements(&self, line: &LogicalLine) -> Vec<Range<usize>> {
        self.source.later_statements(line)
    }

    /// Every import in the file, at any depth.
    pub fn imports(&self) -> impl Iterator<Item = Import<'_>> {
        self.source.imports()
    }

    pub fn imports_in(&self, line: &LogicalLine) -> Vec<Import<'_>> {
        let Some(index) = self.logical_line_at(line.range().start) else { return Vec::new() };
        self.source.imports_on(index..index + 1).collect()
    }

    /// A piece's imports, if it is one import statement.
    pub fn as_import(&self, piece: &Piece) -> Option<Vec<Import<'_>>> {
        let line = &self.source.lines[piece.lines.start];
        if piece.lines.len() > 1 || line.is_divided {
            return None;
        }
        Some(self.imports_in(line)).filter(|imports| !imports.is_empty())
    }

    /// The syntax of one piece, parsed on first use.
    pub fn syntax(&self, piece: usize) -> Node<'_> {
        let lines = self.pieces()[piece].lines.clone();
        let parse = || Box::new(Unit::parse(&self.source, lines, Some(piece)));
        Node::root(self, self.units[piece].get_or_init(parse))
    }

    /// The syntax of the whole file as one tree, for patterns that span definitions.
    pub fn whole_syntax(&self) -> Node<'_> {
        let parse = || Box::new(Unit::parse(&self.source, 0..self.source.lines.len(), None));
        Node::root(self, self.whole.get_or_init(parse))
    }

    /// The innermost named node that has exactly these bytes.
    pub fn node_at(&self, range: Range<usize>) -> Option<Node<'_>> {
        let root = self.syntax(self.piece_of_line(self.logical_line_at(range.start)?));
        root.starting_at(range.start).filter(|node| node.is_named() && node.range() == range).last()
    }

    /// For a node of the whole file's tree, the roots of the pieces in it after the first.
    pub fn pieces_within<'a>(&'a self, node: Node<'a>) -> impl Iterator<Item = Node<'a>> {
        let piece_at =
            |offset| self.logical_line_at(offset).map_or(0, |line| self.piece_of_line(line));
        let (first, last) = (node.range().start, node.range().end.saturating_sub(1));
        (piece_at(first) + 1..piece_at(last) + 1).map(|piece| self.syntax(piece))
    }

    /// The pieces that have been parsed so far.
    pub fn parsed(&self) -> impl Iterator<Item = Node<'_>> {
        self.units.iter().filter_map(|unit| Some(Node::root(self, unit.get()?)))
    }
}
