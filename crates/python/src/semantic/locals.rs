//! Where the functions of a piece bind their variables.

use smallvec::SmallVec;

use super::Definition;
use crate::source::bindings::Usage;
use crate::source::lexemes::WordId;
use crate::source::tag::Tag;
use crate::syntax::{Module, Skim};

/// A place that binds a name.
#[derive(Clone, Copy)]
pub(crate) struct Binder<'a> {
    pub(crate) module: &'a Module,
    pub(crate) line: usize,
    pub(crate) lexeme: usize,
    pub(crate) is_import: bool,
}

/// All the functions of a piece count as one scope, which can only give a name too many binders.
#[derive(Default)]
pub(crate) struct Locals<'a>(Vec<(WordId, Binder<'a>)>);

impl<'a> Locals<'a> {
    pub(crate) fn new(module: &'a Module, piece: usize) -> Self {
        let (source, outline) = (&module.source, module.source.outline());
        let mut all = Vec::new();
        for line in source.pieces[piece].lines.clone() {
            if !source.may_bind(line) {
                continue;
            }
            let is_in_function = outline.scope_of(line).is_some_and(|it| !outline.get(it).is_class);
            source.each_usage(line, |lexeme, usage| {
                if usage == Usage::BindsInside || usage.binds() && is_in_function {
                    let binder =
                        Binder { module, line, lexeme, is_import: usage == Usage::Imports };
                    all.extend(source.lexemes().word_at(lexeme).map(|word| (word, binder)));
                }
            });
        }
        all.sort_by_key(|it| it.0);
        Self(all)
    }

    pub(crate) fn each(&self, word: WordId) -> impl Iterator<Item = Binder<'a>> {
        let later = &self.0[self.0.partition_point(|it| it.0 < word)..];
        later.iter().take_while(move |it| it.0 == word).map(|it| it.1)
    }

    pub(crate) fn binders(&self, word: WordId) -> SmallVec<[Binder<'a>; 2]> {
        self.each(word).collect()
    }
}

impl<'a> Binder<'a> {
    /// The function or class in whose header it is.
    pub(crate) fn header(self) -> Option<Definition<'a>> {
        let id = self.module.source.outline().headed_by(self.line)?;
        Some(Definition { module: self.module, id })
    }

    /// Whether it is the first parameter of a function.
    pub(crate) fn is_receiver_of(self, function: Definition) -> bool {
        self.lexeme == function.extent().name + 2 && function.takes_self()
    }

    /// The value in a line that is just `name = value`.
    pub(crate) fn value(self) -> Option<Skim<'a>> {
        let (whole, lexemes) =
            (Skim::of_line(self.module, self.line), self.module.source.lexemes());
        let is_plain = whole.lexemes().start == self.lexeme
            && lexemes.tag(self.lexeme + 1) == Tag::Assign
            && lexemes.is_balanced(self.line);
        if is_plain { Some(whole.expression(self.lexeme + 2..whole.lexemes().end)) } else { None }
    }
}
