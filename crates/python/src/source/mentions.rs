//! Which pieces of a module mention a name, found without parsing them.

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use crate::source::imports::Import;
use crate::source::outline::{self, Piece, PieceKind};
use crate::source::tokens::tokens;
use crate::source::{first_word, words};
use crate::syntax::Module;

const KEYWORDS: [&[u8]; 12] = [
    b"if", b"elif", b"else", b"try", b"except", b"finally", b"for", b"in", b"with", b"as", b"not",
    b"del",
];

/// A piece that may bind a name, or change the object that it names.
#[derive(Clone, Copy)]
pub(crate) struct Mention {
    pub(crate) piece: usize,
    pub(crate) may_bind: bool,
}

#[derive(Default)]
pub(crate) struct Mentions {
    by_name: FxHashMap<Box<[u8]>, Vec<Mention>>,
    /// Names that a function declares `global` (true), or starts a statement by reaching into (false).
    in_functions: FxHashMap<Box<[u8]>, bool>,
    /// Lines that import `*`.
    stars: Vec<usize>,
    /// Pieces with a decorator that may make a fixture automatic or rename it.
    special_fixtures: Vec<usize>,
}

impl Module {
    /// Calls `visit` with each name that a piece mentions at its own level, and whether it may bind it.
    pub fn each_name_in<'a>(&'a self, piece: &Piece, mut visit: impl FnMut(&'a [u8], bool)) {
        if piece.kind != PieceKind::Statement {
            return visit(self.piece_name(piece), true);
        }
        for line in &self.logical_lines()[piece.lines.clone()] {
            let text = &self.text()[line.range()];
            let imports = self.imports_in(line);
            imports.iter().for_each(|import| visit(import.bound_name(), true));
            if let Some((_, name)) = outline::definition(self.text(), line.range()) {
                visit(&self.text()[name], true);
            } else if imports.is_empty() || line.is_divided {
                let binds_anywhere = matches!(first_word(text), b"for" | b"with" | b"del")
                    || text.contains_str(":=");
                let equals = tokens(text).filter(|token| token.depth == 0 && token.text == b"=");
                let is_comparison = |at: usize| {
                    text[at..].starts_with(b"==") || b"=!<>".contains(&text[at.saturating_sub(1)])
                };
                let targets = equals
                    .filter(|token| !is_comparison(token.start))
                    .last()
                    .filter(|_| !binds_anywhere);
                let names = tokens(targets.map_or(text, |equals| &text[..equals.start]));
                for name in names.filter(|token| token.is_word() && !KEYWORDS.contains(&token.text))
                {
                    visit(name.text, binds_anywhere || targets.is_some());
                }
            }
        }
    }

    fn mentions(&self) -> &Mentions {
        self.mentions.get_or_init(|| {
            let mut mentions = Mentions::default();
            for (index, piece) in self.pieces().iter().enumerate() {
                self.each_name_in(piece, |name, may_bind| {
                    let known = mentions.by_name.entry(name.into()).or_default();
                    match known.last_mut().filter(|last| last.piece == index) {
                        Some(last) => last.may_bind |= may_bind,
                        None => known.push(Mention { piece: index, may_bind }),
                    }
                });
                let head = if piece.kind == PieceKind::Function {
                    self.piece_head(piece)
                } else {
                    self.piece_text(piece)
                };
                if head.contains_str("fixture")
                    && words(head).any(|word| matches!(word, b"autouse" | b"name"))
                {
                    mentions.special_fixtures.push(index);
                }
                for line in piece.lines.clone() {
                    let text = &self.text()[self.logical_lines()[line].range()];
                    let first = first_word(text);
                    if first == b"global" {
                        mentions
                            .in_functions
                            .extend(words(text).skip(1).map(|name| (name.into(), true)));
                    } else if piece.kind == PieceKind::Function {
                        if matches!(text.get(first.len()), Some(b'.' | b'['))
                            && !mentions.in_functions.contains_key(first)
                        {
                            mentions.in_functions.insert(first.into(), false);
                        }
                    } else if text.ends_with(b"*") {
                        mentions.stars.push(line);
                    }
                }
            }
            mentions
        })
    }

    pub(crate) fn mentions_of(&self, name: &[u8]) -> &[Mention] {
        self.mentions().by_name.get(name).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn is_declared_global(&self, name: &[u8]) -> bool {
        self.mentions().in_functions.get(name) == Some(&true)
    }

    pub(crate) fn may_be_changed_by_a_function(&self, name: &[u8]) -> bool {
        self.mentions().in_functions.contains_key(name)
    }

    pub(crate) fn special_fixtures(&self) -> &[usize] {
        &self.mentions().special_fixtures
    }

    pub(crate) fn star_imports(&self) -> Vec<Import<'_>> {
        let imports = self
            .mentions()
            .stars
            .iter()
            .flat_map(|&line| self.imports_in(&self.logical_lines()[line]));
        imports.filter(Import::is_star).collect()
    }
}
