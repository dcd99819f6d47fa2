//! The clues of whatever a name of a module or class is bound to, through any number of bindings.

use rustc_hash::FxHashMap;

use super::{Clues, Vocabulary};
use crate::limits::deeper;
use crate::semantic::names::is_builtin;
use crate::semantic::{Definition, IMPORTING_CALLS, Meaning};
use crate::source::bindings::{Mention, Usage};
use crate::source::imports::Import;
use crate::source::lexemes::WordId;
use crate::source::tag::Tag;
use crate::source::words;
use crate::suite::Suite;
use crate::syntax::{Module, Skim};

/// What a walk remembers, for the module at some address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key<'a> {
    Global(WordId),
    Starred(&'a [u8]),
    Line(usize),
}

enum State {
    /// Its place among those that are still being worked out.
    Open(usize),
    Done(Clues),
}

pub(super) struct Walk<'v, 'a> {
    suite: &'v Suite<'a>,
    vocabulary: &'v Vocabulary,
    states: FxHashMap<(usize, Key<'a>), State>,
    open: Vec<(usize, Key<'a>)>,
    /// The first open key that the current work has led back to.
    cycle_start: usize,
}

impl<'v, 'a> Walk<'v, 'a> {
    pub(super) fn new(suite: &'v Suite<'a>, vocabulary: &'v Vocabulary) -> Self {
        Self { suite, vocabulary, states: FxHashMap::default(), open: Vec::new(), cycle_start: 0 }
    }

    /// Works each key out once. All the keys of a cycle get the clues of its first, as in Tarjan's
    /// search for strongly connected components.
    fn once(
        &mut self,
        module: &Module,
        key: Key<'a>,
        work: impl FnOnce(&mut Self) -> Clues,
    ) -> Clues {
        let (key, place) = ((module.address(), key), self.open.len());
        match self.states.get(&key) {
            Some(&State::Done(clues)) => return clues,
            Some(&State::Open(earlier)) => {
                self.cycle_start = self.cycle_start.min(earlier);
                return Clues::NONE;
            }
            None => {}
        }
        self.states.insert(key, State::Open(place));
        self.open.push(key);
        let outer = std::mem::replace(&mut self.cycle_start, place);
        let clues = deeper(|| work(self));
        if self.cycle_start == place {
            self.states.extend(self.open.drain(place..).map(|key| (key, State::Done(clues))));
        }
        self.cycle_start = self.cycle_start.min(outer);
        clues
    }

    fn spelled(&self, text: &[u8]) -> Clues {
        words(text).map(|word| self.vocabulary.clues_of(word)).collect()
    }

    /// `None` if the module doesn't bind the name.
    pub(super) fn global(&mut self, module: &'a Module, name: &'a [u8]) -> Option<Clues> {
        let mentions = module.source.mentions(None, name);
        if let Some(first) = mentions.iter().find(|mention| mention.usage.binds()) {
            let work = |walk: &mut Self| walk.mentions(module, mentions);
            return Some(self.once(module, Key::Global(first.word), work));
        }
        if module.source.bindings().stars.is_empty() {
            return None;
        }
        let clues = self.once(module, Key::Starred(name), |walk| {
            let sources = walk.suite.star_modules(module);
            walk.suite.resolver.effort.spend(sources.len() / 8);
            sources.iter().filter_map(|source| walk.global(source, name)).collect()
        });
        if clues.is_empty() { None } else { Some(clues) }
    }

    pub(super) fn mentions(&mut self, module: &'a Module, mentions: &[Mention]) -> Clues {
        let is_assigned =
            mentions.iter().any(|it| matches!(it.usage, Usage::Assigns { .. } | Usage::Rebinds));
        let mut clues = Clues::NONE;
        for mention in mentions {
            clues |= match mention.usage {
                Usage::Defines(id) if (Definition { module, id }).is_class() => {
                    Clues::DEFINED | Clues::LOOSE | Clues::OWNER
                }
                Usage::Defines(_) => Clues::DEFINED | Clues::LOOSE,
                Usage::Imports => {
                    self.import_line(module, mention.line, module.source.spelling(mention.word))
                }
                Usage::Touches if !is_assigned => Clues::NONE,
                _ => {
                    let work = |walk: &mut Self| walk.line_of(module, mention);
                    Clues::VARIABLE | self.once(module, Key::Line(mention.line), work)
                }
            };
        }
        clues
    }

    pub(super) fn import_line(&mut self, module: &'a Module, line: usize, name: &[u8]) -> Clues {
        let imports = module.source.imports_binding(line, name);
        imports.map(|import| self.import(module, &import)).collect()
    }

    pub(super) fn import(&mut self, importer: &'a Module, import: &Import<'a>) -> Clues {
        let resolver = self.suite.resolver;
        let loaded = resolver.files.loaded_by(importer.path(), import);
        let Some(source) = loaded.last() else { return Clues::IMPORTED };
        let mut is_in_suite = source.is_in_suite();
        let mut clues = Clues::IMPORTED | self.spelled(&source.path);
        if let Some(member) = import.member {
            clues |= self.spelled(member);
            if let Some(module) = resolver.enter(source) {
                clues |= looseness_of(module);
                if let Some(bound) = self.global(module, member) {
                    return clues | bound;
                }
            }
            is_in_suite =
                resolver.files.inner_place(source, member).is_some_and(|it| it.is_in_suite());
        }
        if is_in_suite { clues | Clues::OWNER } else { clues }
    }

    fn line_of(&mut self, module: &'a Module, mention: &Mention) -> Clues {
        let (source, lexemes) = (&module.source, module.source.lexemes());
        let mut clues = Clues::NONE;
        for at in lexemes.of_line(mention.line).filter(|&at| lexemes.tag(at).is_word()) {
            let word = source.lexeme_text(at);
            clues |= self.vocabulary.clues_of(word);
            if imports_suite_module(self.suite, module, at) {
                clues |= Clues::OWNER;
            }
            if lexemes.tag(at) != Tag::Name || lexemes.tag_before(at) == Tag::Dot {
                continue;
            }
            if mention.scope.is_some() {
                clues |= self.mentions(module, source.mentions(mention.scope, word));
            }
            match self.global(module, word) {
                Some(own) if own.has_any(Clues::OWNER) => {
                    clues |= own | self.attributes(module, at)
                }
                Some(own) => clues |= own,
                None if is_builtin(word) => {}
                None => clues |= Clues::LOOSE,
            }
        }
        clues
    }

    /// What the attributes after a name mean, where that is a module or class of the suite.
    pub(super) fn attributes(&mut self, module: &'a Module, root: usize) -> Clues {
        let (resolver, lexemes) = (self.suite.resolver, module.source.lexemes());
        let mut clues = Clues::NONE;
        let mut end = root + 1;
        while lexemes.tag(end) == Tag::Dot && lexemes.tag(end + 1) == Tag::Name {
            let name = module.source.lexeme_text(end + 1);
            let owner = Skim::of_line(module, lexemes.line_of(root)).expression(root..end);
            match resolver.meaning(owner) {
                Meaning::Imported(owner) if owner.place.is_some() => {
                    if let Some(inner) = resolver.enter(&owner) {
                        clues |= looseness_of(inner) | self.global(inner, name).unwrap_or_default();
                    }
                }
                Meaning::Definition(class) => clues |= self.class_member(class, name),
                _ => break,
            }
            end += 2;
        }
        clues
    }

    pub(super) fn class_member(&mut self, class: Definition<'a>, name: &'a [u8]) -> Clues {
        let ancestry = self.suite.ancestry(class);
        let in_base = |base: &Definition<'a>| {
            self.mentions(base.module, base.module.source.mentions(Some(base.id), name))
        };
        ancestry.classes.iter().map(in_base).collect()
    }
}

/// A module that imports `*` may have any member without a binding that can be seen.
fn looseness_of(module: &Module) -> Clues {
    if module.source.bindings().stars.is_empty() { Clues::NONE } else { Clues::LOOSE }
}

/// Whether a lexeme is the callee in `importorskip("name")` or its kin, of a module of the suite.
pub(super) fn imports_suite_module(suite: &Suite, module: &Module, at: usize) -> bool {
    IMPORTING_CALLS.iter().any(|it| it.as_bytes() == module.source.lexeme_text(at))
        && suite.resolver.files.imported_by_call(module, at).is_some_and(|it| it.is_in_suite())
}
