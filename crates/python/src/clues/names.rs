//! The clues of a name: its own spelling, and that of whatever it is bound to.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::walk::{Walk, imports_suite_module};
use super::{Clues, Vocabulary};
use crate::semantic::locals::{Binder, Locals};
use crate::semantic::names::{NamePattern, QualifiedName, is_builtin};
use crate::semantic::{Definition, IMPORTING_CALLS, Meaning};
use crate::source::bindings::Usage;
use crate::source::lexemes::{Lexemes, WordId};
use crate::source::tag::{Tag, Tags};
use crate::source::words;
use crate::suite::Suite;
use crate::syntax::{Kind, Module, Skim};
use crate::truth::Truth;

/// How a rule comes by the values of a function's variables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bindings {
    /// From the statements that bind them.
    Lexical,
    /// By running it, so they may hold whatever is passed around.
    Followed,
}

/// What an expression could mean.
#[derive(Clone, Copy, Default)]
pub struct Meant {
    /// The clues of all of its words.
    pub all: Clues,
    /// Those of its last part, if it is an attribute.
    pub last: Clues,
    /// Those of the name that it starts with.
    pub first: Clues,
    /// It may also be anything that is passed around.
    pub is_open: bool,
}

/// One module, read for the words of a vocabulary.
pub struct Reading<'v, 'a> {
    pub suite: &'v Suite<'a>,
    pub module: &'a Module,
    pub(super) vocabulary: &'v Vocabulary,
    walk: RefCell<Walk<'v, 'a>>,
    /// For each word, the clues of its spelling and of what classes here bind it to.
    dotted: Vec<Clues>,
    /// The same for the word as a name of the module, on first use.
    bare: Vec<Cell<Option<Clues>>>,
    /// What the suite's modules and classes bind their members to.
    members: RefCell<FxHashMap<(usize, &'a [u8]), Clues>>,
    /// For the piece that was last asked about.
    locals: RefCell<Option<(usize, Rc<Locals<'a>>)>>,
    /// What the statements of a piece bind a variable to.
    variables: RefCell<FxHashMap<(usize, WordId), Clues>>,
}

impl<'v, 'a> Reading<'v, 'a> {
    pub fn new(suite: &'v Suite<'a>, module: &'a Module, vocabulary: &'v Vocabulary) -> Self {
        let source = &module.source;
        let dotted: Vec<_> =
            source.lexemes().words().map(|it| vocabulary.clues_of(source.spelling(it))).collect();
        let (members, locals, variables) = Default::default();
        let mut reading = Self {
            suite,
            module,
            vocabulary,
            walk: RefCell::new(Walk::new(suite, vocabulary)),
            bare: vec![Cell::new(None); dotted.len()],
            dotted,
            members,
            locals,
            variables,
        };
        for mention in
            source.bindings().all().iter().filter(|it| it.scope.is_some() && it.usage.binds())
        {
            let clues = match mention.usage {
                Usage::Defines(id) if !source.outline().get(id).is_class => {
                    Clues::DEFINED | Clues::LOOSE
                }
                _ => reading.walk(|walk| walk.mentions(module, std::slice::from_ref(mention))),
            };
            reading.dotted[mention.word.index()] |= clues;
        }
        reading
    }

    pub fn is_checked(&self) -> bool {
        std::ptr::eq(self.module, self.suite.resolver.checked)
    }

    pub fn lexemes(&self) -> &'a Lexemes {
        self.module.source.lexemes()
    }

    pub(super) fn walk(&self, work: impl FnOnce(&mut Walk<'v, 'a>) -> Clues) -> Clues {
        work(&mut self.walk.borrow_mut())
    }

    pub(super) fn dotted(&self, word: WordId) -> Clues {
        self.dotted[word.index()]
    }

    pub(super) fn bare(&self, word: WordId) -> Clues {
        let known = &self.bare[word.index()];
        known.get().unwrap_or_else(|| {
            let (source, mut clues) = (&self.module.source, self.dotted(word));
            if !source.bindings().stars.is_empty() || !source.bindings().of(None, word).is_empty() {
                let name = source.spelling(word);
                clues |= self.walk(|walk| walk.global(self.module, name).unwrap_or_default());
            }
            known.set(Some(clues));
            clues
        })
    }

    /// The clues of one lexeme, which for an attribute may come from another module.
    pub(super) fn at(&self, at: usize) -> Clues {
        let lexemes = self.lexemes();
        let Some(word) = lexemes.word_at(at) else { return Clues::NONE };
        match lexemes.tag(at) {
            Tag::Name if lexemes.tag_before(at) == Tag::Dot => {
                self.dotted(word) | self.member(at, word)
            }
            Tag::Name | Tag::QuotedName => self.bare(word),
            _ => self.dotted(word),
        }
    }

    /// What an attribute is bound to in a module or class of the suite that its owner names.
    fn member(&self, at: usize, word: WordId) -> Clues {
        let (source, lexemes) = (&self.module.source, self.lexemes());
        let mut root = at;
        while lexemes.tag_before(root) == Tag::Dot && lexemes.tag(root.wrapping_sub(2)) == Tag::Name
        {
            root -= 2;
        }
        let name = source.spelling(word);
        let Some(first) = lexemes.word_at(root) else { return Clues::NONE };
        if root < at && self.bare(first).has_any(Clues::OWNER) {
            let owner =
                Skim::of_line(self.module, lexemes.line_of(at)).expression(root..at - 1).text();
            let key = (source.find_word(owner).map_or(owner.as_ptr().addr(), WordId::index), name);
            return self.remembered(key, |walk| walk.attributes(self.module, root));
        }
        let is_own = root + 2 == at && matches!(source.spelling(first), b"self" | b"cls")
            || root == at && at >= 4 && source.lexeme_text(at - 4) == b"super";
        if !is_own || !self.suite.has_bases_elsewhere(self.module) {
            return Clues::NONE;
        }
        let mut around =
            std::iter::successors(Definition::around(self.module, lexemes.range(at).start), |it| {
                it.parent()
            });
        let Some(class) = around.find(|it| it.is_class()) else { return Clues::NONE };
        self.remembered((usize::MAX - class.id.index(), name), |walk| {
            walk.class_member(class, name)
        })
    }

    fn remembered(
        &self,
        key: (usize, &'a [u8]),
        work: impl FnOnce(&mut Walk<'v, 'a>) -> Clues,
    ) -> Clues {
        if let Some(&known) = self.members.borrow().get(&key) {
            return known;
        }
        let clues = self.walk(work);
        *self.members.borrow_mut().entry(key).or_insert(clues)
    }

    /// The clues of all the words among some lexemes, with no regard to local names.
    pub fn of_lexemes(&self, range: Range<usize>) -> Clues {
        range.map(|at| self.at(at)).collect()
    }

    /// The clues of the words that a piece has itself, whatever they are bound to.
    pub fn spelled_in(&self, piece: usize) -> Clues {
        let words = words(self.module.piece_text(&self.module.pieces()[piece]));
        words.fold(Clues::NONE, |clues, word| clues | self.vocabulary.clues_of(word))
    }

    /// The clues of a piece, with those of its local imports and of its classes' decorators.
    pub fn of_piece(&self, index: usize) -> Clues {
        let (source, lexemes) = (&self.module.source, self.lexemes());
        let piece = &source.pieces[index];
        let mut clues = self.of_lexemes(lexemes.of_lines(piece.lines.clone()));
        let tags = lexemes.tags_of_lines(piece.lines.clone());
        if tags.has_any(Tags::of(&[Tag::Class])) && tags.has_any(Tags::of(&[Tag::At])) {
            clues |= Clues::DECORATED_CLASS;
        }
        for import in source.imports_on(piece.lines.clone()) {
            clues |= self.walk(|walk| walk.import(self.module, &import));
        }
        if piece.kind == crate::PieceKind::Function && self.has_local_module(piece.lines.clone()) {
            return Clues::ALL;
        }
        for class in std::iter::successors(piece.class, |&class| source.pieces[class].class) {
            let class = &source.pieces[class];
            clues |= self.of_lexemes(lexemes.of_lines(class.lines.start..class.header));
        }
        clues
    }

    /// Whether a function imports a whole module of the suite, whose members could be anything.
    fn has_local_module(&self, lines: Range<usize>) -> bool {
        let source = &self.module.source;
        let own = self.lexemes().of_lines(lines.clone());
        let callees = IMPORTING_CALLS.iter().filter_map(|it| source.find_word(it.as_bytes()));
        let mut calls =
            callees.flat_map(|word| self.lexemes().occurrences(word)).filter(|at| own.contains(at));
        calls.any(|at| imports_suite_module(self.suite, self.module, at))
            || source.imports_on(lines).any(|import| {
                let clues = self.walk(|walk| walk.import(self.module, &import));
                clues.has_any(Clues::OWNER) && !clues.has_any(Clues::DEFINED)
            })
    }

    /// Each place in its piece that binds the name at a lexeme.
    pub(super) fn binders_of(&self, at: usize, line: usize) -> SmallVec<[Binder<'a>; 2]> {
        let Some(word) = self.lexemes().word_at(at) else { return SmallVec::new() };
        let mut known = self.locals.borrow_mut();
        known.take_if(|(piece, _)| !self.module.pieces()[*piece].lines.contains(&line));
        let (_, locals) = known.get_or_insert_with(|| {
            let piece = self.module.piece_of_line(line);
            (piece, self.suite.locals(self.module, piece))
        });
        locals.binders(word)
    }

    /// Whether the name at a lexeme is bound by an import inside its function.
    pub(super) fn is_imported_locally(&self, at: usize, line: usize) -> bool {
        self.binders_of(at, line).iter().any(|it| it.is_import)
    }

    /// False if a dotted name surely is an import from outside the suite that fits none of these.
    pub fn may_resolve_to(&self, name: Skim<'a>, patterns: &[NamePattern]) -> bool {
        let source = &self.module.source;
        let mut binders = source
            .mentions(None, source.lexeme_text(name.lexemes().start))
            .iter()
            .filter(|it| it.usage.binds());
        let is_one_import =
            binders.next().is_some_and(|it| it.usage == Usage::Imports) && binders.next().is_none();
        if !is_one_import
            || !self.is_global_chain(name)
            || self
                .of_lexemes(name.lexemes())
                .has_any(Clues::LOOSE | Clues::VARIABLE | Clues::OWNER)
        {
            return true;
        }
        match self.suite.resolver.meaning(name) {
            Meaning::Imported(it) => {
                QualifiedName::imported(&it.path).matches_any(patterns) != Truth::No
            }
            _ => true,
        }
    }

    pub fn meant_by(&self, expression: Skim<'a>, bindings: Bindings) -> Meant {
        let (lexemes, range) = (self.lexemes(), expression.lexemes());
        let mut meant = Meant::default();
        for at in range.clone() {
            let mut clues = self.at(at);
            let is_bare = lexemes.tag(at) == Tag::QuotedName
                || lexemes.tag(at) == Tag::Name && lexemes.tag_before(at) != Tag::Dot;
            if is_bare {
                clues |= self.local(at, expression.line(), bindings, &mut Vec::new());
            }
            meant.is_open |= clues.has_any(Clues::VARIABLE)
                || clues.has_any(Clues::DEFINED)
                    && lexemes.tag(at + 1) == Tag::Parenthesis
                    && at + 1 < range.end;
            if at == range.start {
                meant.first = clues;
            }
            meant.all |= clues;
            meant.last = clues;
        }
        if !expression.is(Kind::Attribute) || meant.all == Clues::ALL {
            meant.last = meant.all;
        } else if meant.all.has_any(Clues::OWNER) {
            // It may be a method of an object that a class of another module made.
            meant.last |= Clues::DEFINED;
        }
        meant.is_open &= bindings == Bindings::Followed;
        meant
    }

    /// The clues that a name gets from the function which it is used in.
    fn local(&self, at: usize, line: usize, bindings: Bindings, visited: &mut Vec<usize>) -> Clues {
        let (source, lexemes) = (&self.module.source, self.lexemes());
        let Some(word) = lexemes.word_at(at) else { return Clues::NONE };
        if matches!(source.spelling(word), b"self" | b"cls" | b"super") {
            return Clues::LOOSE | Clues::VARIABLE;
        }
        let binders = self.binders_of(at, line);
        if binders.is_empty() {
            let is_bound =
                self.bare(word).has_any(Clues::IMPORTED | Clues::DEFINED | Clues::VARIABLE);
            let is_unbound =
                !is_bound && lexemes.tag(at) == Tag::Name && !is_builtin(source.spelling(word));
            return if is_unbound { Clues::LOOSE } else { Clues::NONE };
        }
        let key = (source.piece_of_line(line), word);
        let is_kept = bindings == Bindings::Lexical && visited.is_empty();
        if bindings == Bindings::Lexical
            && let Some(&known) = self.variables.borrow().get(&key)
        {
            return known;
        }
        let clues = self.bound_by(&binders, bindings, visited);
        if is_kept {
            self.variables.borrow_mut().insert(key, clues);
        }
        clues
    }

    fn bound_by(&self, binders: &[Binder], bindings: Bindings, visited: &mut Vec<usize>) -> Clues {
        let mut clues = Clues::VARIABLE;
        for &Binder { line, lexeme: binder, is_import, .. } in binders {
            if is_import {
                let name = self.module.source.lexeme_text(binder);
                clues |= self.walk(|walk| walk.import_line(self.module, line, name));
                if clues.has_any(Clues::OWNER) && !clues.has_any(Clues::DEFINED) {
                    return Clues::ALL;
                }
            } else if bindings == Bindings::Lexical && !visited.contains(&binder) {
                visited.push(binder);
                if visited.len() > 64 {
                    return Clues::ALL;
                }
                clues |= self.bound_at(binder, line, visited);
            }
        }
        clues
    }

    fn bound_at(&self, binder: usize, line: usize, visited: &mut Vec<usize>) -> Clues {
        let lexemes = self.lexemes();
        let offset = lexemes.range(binder).start;
        if let Some(definition) = Definition::headed_at(self.module, offset) {
            return match self.suite.injected(definition, offset) {
                _ if definition.extent().name == binder => Clues::DEFINED | Clues::LOOSE,
                Some(patch) if std::ptr::eq(patch.module, self.module) => {
                    self.of_lexemes(patch.lexemes()) | Clues::LOOSE
                }
                Some(_) => Clues::ALL,
                None if self.module.source.lines[line].is_divided => {
                    self.of_lexemes(lexemes.of_line(line))
                }
                None => Clues::NONE,
            };
        }
        let mut clues = Clues::NONE;
        for at in lexemes.of_line(line) {
            if lexemes.tag(at).is_word() && imports_suite_module(self.suite, self.module, at) {
                return Clues::ALL;
            }
            clues |= self.at(at);
            if lexemes.tag(at) == Tag::Name && lexemes.tag_before(at) != Tag::Dot {
                clues |= self.local(at, line, Bindings::Lexical, visited);
            }
        }
        clues
    }
}
