//! What each test reaches in a class that inherits it.
//!
//! A class can inherit hundreds of tests, of which few matter to a rule. One of them reaches what
//! it does in its own module, the fixtures that it names, and what all of the class's tests share.

use rustc_hash::FxHashMap;

use super::Clues;
use super::carried::{Carried, Link};
use super::graph::{Graph, METHODS};
use super::reach::Imports;
use crate::semantic::Definition;
use crate::source::tag::Tag;
use crate::suite::Suite;
use crate::syntax::Node;

/// What has been carried to the pieces of the checked file.
pub struct Reached {
    /// For a class, all that any of its tests reach.
    pub by_piece: Vec<Carried>,
    /// The address of that file.
    module: usize,
    shared_by_class: FxHashMap<usize, Carried>,
    /// By the address of another module, and a piece.
    by_inherited_method: FxHashMap<(usize, usize), Carried>,
}

impl Reached {
    /// What a run reaches from one of a piece's entries, which a class may have inherited.
    pub fn by_entry(&self, piece: usize, entry: Node) -> Carried {
        let (module, home) = (entry.module().address(), entry.piece());
        let own = if module == self.module {
            self.by_piece.get(home)
        } else {
            self.by_inherited_method.get(&(module, home))
        };
        let (Some(&own), Some(&shared)) = (own, self.shared_by_class.get(&piece)) else {
            return self.by_piece[piece];
        };
        let carried = Carried::from_iter([own, shared]);
        if carried.words.has_any(Clues::CALLS_A_TEST) { self.by_piece[piece] } else { carried }
    }
}

/// A test of another name counts as a helper, which only costs time.
pub(super) fn is_named_as_test(name: &[u8]) -> bool {
    name.starts_with(b"test")
}

impl<'a> Graph<'a> {
    pub(super) fn reached(&self) -> Reached {
        let pieces = 0..self.module.source.pieces.len();
        let shared = |&class: &usize| (class, self.carried[self.shared(class)]);
        let inherited = self.inherited.iter().map(|(&key, &vertex)| (key, self.carried[vertex]));
        Reached {
            by_piece: pieces.map(|piece| self.carried[self.entry(piece)]).collect(),
            module: self.module.address(),
            shared_by_class: self.classes.keys().map(shared).collect(),
            by_inherited_method: inherited.collect(),
        }
    }

    /// `self.test_other()` may run a method that the caller's module knows nothing of.
    pub(super) fn note_calls_of_tests(&mut self) {
        let (source, lexemes) = (&self.module.source, self.module.source.lexemes());
        let receivers = [&b"self"[..], b"cls"].into_iter().filter_map(|it| source.find_word(it));
        for at in receivers.flat_map(|word| lexemes.occurrences(word)) {
            let next = [1, 2, 3].map(|offset| lexemes.tag(at + offset));
            if next == [Tag::Dot, Tag::Name, Tag::Parenthesis]
                && is_named_as_test(source.lexeme_text(at + 2))
            {
                let piece = source.piece_of_line(lexemes.line_of(at));
                self.carried[1 + piece].words |= Clues::CALLS_A_TEST;
            }
        }
    }

    /// A method from another module gets this one's fixtures, though nothing here names them.
    pub(super) fn link_inherited_members(&mut self, suite: &Suite<'a>, imports: &Imports) {
        let module = self.module;
        if !suite.has_bases_elsewhere(module) {
            return;
        }
        for class in Definition::all_in(module).filter(|it| it.is_class() && !it.is_local()) {
            let piece = module.piece_of_line(class.extent().header);
            let shared = self.classes.get(&piece).map_or(1 + piece, |_| self.shared(piece));
            let ancestry = suite.ancestry(class);
            let bases = ancestry.classes.iter().filter(|it| !std::ptr::eq(it.module, module));
            let methods = bases.flat_map(|base| base.members()).filter(|it| !it.is_class());
            for method in methods.filter(|&it| suite.is_followed(it)) {
                let vertex = self.inherited_method(method, imports);
                if is_named_as_test(method.name()) {
                    self.link(vertex, self.entry(piece), Link::Use);
                } else {
                    self.link(vertex, shared, Link::Fixture);
                }
            }
        }
    }

    /// A vertex with all that the names in a method's decorators and header stand for here.
    fn inherited_method(&mut self, method: Definition<'a>, imports: &Imports) -> usize {
        let (source, header) = (&method.module.source, method.extent().header);
        let key = (method.module.address(), source.piece_of_line(header));
        let vertex = match self.inherited.get(&key) {
            // Only a class inside another statement has several methods in one piece.
            Some(&vertex) if source.pieces[key.1].header == header => return vertex,
            Some(&vertex) => vertex,
            None => self.vertices(1),
        };
        self.inherited.insert(key, vertex);
        for at in method.lexemes().start..source.lexemes().of_line(header).end {
            if !matches!(source.lexemes().tag(at), Tag::Name | Tag::QuotedName) {
                continue;
            }
            let name = source.lexeme_text(at);
            let offset = if at == method.extent().name { METHODS } else { 0 };
            match self.module.source.find_word(name).and_then(|word| self.words.get(&word)) {
                Some(&named) => self.link(named + offset, vertex, Link::Use),
                None => {
                    let exports = imports.named(name).filter(|it| it.0 == offset);
                    self.carried[vertex].add(exports.map(|it| it.1).collect());
                }
            }
        }
        vertex
    }
}
