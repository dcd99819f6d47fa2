//! Groups logical lines into the pieces that are parsed one at a time.

use std::ops::Range;

use super::first_word;
use super::scan::LogicalLine;
use super::tokens::tokens;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PieceKind {
    Function,
    /// A class's decorators and header. Its members are pieces of their own.
    Class,
    Statement,
}

/// A statement at the top of a module or of a class there.
pub struct Piece {
    pub kind: PieceKind,
    /// Indices of its logical lines.
    pub lines: Range<usize>,
    /// The index of the class piece that it is a member of.
    pub class: Option<usize>,
    /// The index of its first line that is not a decorator.
    pub(crate) header: usize,
    pub(crate) name: Range<usize>,
}

pub(super) fn pieces(text: &[u8], lines: &[LogicalLine]) -> Vec<Piece> {
    let code = |index: usize| &text[lines[index].range()];
    let mut pieces: Vec<Piece> = Vec::new();
    let mut open_classes: Vec<(usize, u8)> = Vec::new();
    let mut first = 0;
    while first < lines.len() {
        let depth = lines[first].depth;
        while open_classes.last().is_some_and(|&(_, class_depth)| class_depth >= depth) {
            open_classes.pop();
        }
        let class = open_classes.last().map(|&(index, _)| index);
        let mut header = first;
        while header + 1 < lines.len() && code(header).starts_with(b"@") {
            header += 1;
        }
        let (kind, name) =
            definition(text, lines[header].range()).unwrap_or((PieceKind::Statement, 0..0));
        let continues = |&index: &usize| {
            let is_clause =
                || matches!(first_word(code(index)), b"else" | b"elif" | b"except" | b"finally");
            lines[index].depth > depth || lines[index].depth == depth && is_clause()
        };
        let mut end = header + 1;
        if kind == PieceKind::Class {
            open_classes.push((pieces.len(), depth));
        } else {
            end += (end..lines.len()).take_while(continues).count();
        }
        pieces.push(Piece { kind, lines: first..end, class, header, name });
        first = end;
    }
    pieces
}

/// The kind and name of the definition that a line starts, if it starts one.
pub(crate) fn definition(text: &[u8], line: Range<usize>) -> Option<(PieceKind, Range<usize>)> {
    let mut words = tokens(&text[line.clone()]).skip_while(|token| token.text == b"async");
    let kind = match words.next()?.text {
        b"def" => PieceKind::Function,
        b"class" => PieceKind::Class,
        _ => return None,
    };
    words.next().map(|name| (kind, line.start + name.start..line.start + name.end()))
}

#[cfg(test)]
mod tests {
    use crate::source::Source;

    #[test]
    fn members_are_pieces_and_clauses_stay_with_their_statement() {
        let source = Source::of("@a\nclass C:\n  def f(s):\n    x\n  y\ntry: a\nexcept: b\nz");
        let found: Vec<_> = source.pieces.iter().map(|it| (it.lines.clone(), it.class)).collect();
        assert_eq!(
            found,
            [(0..2, None), (2..4, Some(0)), (4..5, Some(0)), (5..7, None), (7..8, None)]
        );
    }
}
