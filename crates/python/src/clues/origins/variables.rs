//! What a variable or a parameter is bound to.

use smallvec::SmallVec;

use super::members::occurrences_in;
use super::{Givers, Key, Origins};
use crate::clues::{Clues, Pedigree, Source};
use crate::semantic::locals::Binder;
use crate::semantic::names::is_builtin;
use crate::semantic::{Definition, HeaderParameter};
use crate::source::bindings::{Mention, Usage};
use crate::source::tag::{Tag, Tags};
use crate::suite::Hook;
use crate::syntax::{Field, Kind, Module, Skim};

impl<'a> Origins<'_, 'a> {
    fn binders(&self, module: &'a Module, line: usize, at: usize) -> SmallVec<[Binder<'a>; 2]> {
        let Some(word) = module.source.lexemes().word_at(at) else { return SmallVec::new() };
        self.suite.locals(module, module.piece_of_line(line)).binders(word)
    }

    /// Whether some code is anything but a dotted name that starts outside its function.
    pub(super) fn is_variable(&mut self, code: Skim<'a>) -> bool {
        let is_part = |at| matches!(code.module.source.lexemes().tag(at), Tag::Name | Tag::Dot);
        !code.lexemes().all(is_part)
            || !self.binders(code.module, code.line(), code.lexemes().start).is_empty()
    }

    pub(super) fn variable(&mut self, name: Skim<'a>) -> Pedigree {
        let (module, source) = (name.module, &name.module.source);
        let mut binders = self.binders(module, name.line(), name.lexemes().start);
        drop_overwritten(&mut binders, name);
        if binders.is_empty() {
            let mentions = source.mentions(None, name.text());
            if mentions.is_empty() && is_builtin(name.text()) {
                return Pedigree::PLAIN.with(self.spelling(name.text()));
            }
            // A helper's variables count as imported by those who use it.
            let is_assigned = |it: &Mention| matches!(it.usage, Usage::Assigns { .. });
            let is_shared = !std::ptr::eq(module, self.suite.resolver.checked)
                && mentions.iter().any(is_assigned);
            if is_shared && is_literal_constant(name, mentions) {
                return self.imported(self.spelling(name.text()) | Clues::LOOSE);
            }
            if is_shared
                || mentions.iter().all(|it| matches!(it.usage, Usage::Imports | Usage::Touches))
            {
                let bound =
                    self.reading.walk(|it| it.global(module, name.text()).unwrap_or(Clues::LOOSE));
                return self.imported(bound | self.spelling(name.text()));
            }
            for mention in mentions.iter().filter(|it| it.usage.binds()) {
                let lexeme = match mention.usage {
                    Usage::Defines(id) => source.outline().get(id).name,
                    Usage::Assigns { value: (start, _) } => start as usize - 2,
                    _ => return Pedigree::ANY,
                };
                binders.push(Binder { module, line: mention.line, lexeme, is_import: false });
            }
            if binders.is_empty() || source.bindings().is_declared_global(mentions[0].word) {
                return Pedigree::ANY;
            }
        }
        Pedigree::from_iter(binders.into_iter().map(|binder| {
            self.once(Key::Binder(module.address(), binder.lexeme), |it| it.bound_by(binder))
        }))
    }

    fn bound_by(&mut self, binder: Binder<'a>) -> Pedigree {
        let (source, lexemes) = (&binder.module.source, binder.module.source.lexemes());
        let line = Skim::of_line(binder.module, binder.line);
        if let Some(definition) = binder.header() {
            let is_its_name = definition.extent().name == binder.lexeme;
            return if is_its_name {
                self.definition(definition)
            } else {
                self.parameter(binder, definition)
            };
        }
        if binder.is_import {
            let name = source.lexeme_text(binder.lexeme);
            return self.imported(
                self.reading.walk(|it| it.import_line(binder.module, binder.line, name)),
            );
        }
        if !lexemes.is_balanced(binder.line) {
            return Pedigree::ANY;
        }
        if lexemes.tag_before(binder.lexeme) == Tag::As {
            let header = line.headed_at(binder.line);
            let items = header.children().and_then(|it| it.first()?.children()).unwrap_or_default();
            let item = items.into_iter().find(|it| it.lexemes().end == binder.lexeme + 1);
            return match (header.kind, item) {
                (Some(Kind::ExceptClause), _) => Pedigree::OWN,
                (Some(Kind::WithStatement), Some(item)) => {
                    let manager = line.expression(item.lexemes().start..binder.lexeme - 1);
                    let manager = self.of(manager);
                    if manager.source == Source::Opaque {
                        return manager;
                    }
                    manager.or(self.member(b"__enter__").or(self.member(b"__aenter__")).called())
                }
                _ => Pedigree::ANY,
            };
        }
        match binder.value() {
            Some(value) if value.kind.is_some() => self.of(value),
            _ if lexemes.tag(line.lexemes().start) == Tag::For
                && !source.lines[binder.line].is_divided =>
            {
                let items = line.headed_at(binder.line).child(Field::Right);
                items.map_or(Pedigree::ANY, |it| self.of(it).of_its_items())
            }
            _ => self.assigned_on(line, binder.lexeme),
        }
    }

    /// What a line assigns to the target that ends at a lexeme.
    pub(super) fn assigned_on(&mut self, line: Skim<'a>, target: usize) -> Pedigree {
        let (source, end) = (&line.module.source, line.lexemes().end);
        let last_sign = source.separators(line.lexemes(), Tag::Assign).last();
        let next = source.lexemes().tag(target + 1);
        match last_sign {
            _ if line.tags().has_any(Tags::of(&[Tag::Semicolon, Tag::Walrus])) => Pedigree::ANY,
            Some(sign) if sign > target => {
                let value = self.of(line.expression(sign + 1..end));
                if matches!(next, Tag::Assign | Tag::Colon) { value } else { value.of_its_items() }
            }
            _ if next == Tag::Update || source.lexemes().tag_before(target) == Tag::Del => {
                Pedigree::OWN
            }
            _ => Pedigree::ANY,
        }
    }

    fn parameter(&mut self, binder: Binder<'a>, function: Definition<'a>) -> Pedigree {
        let (source, lexemes) = (&binder.module.source, binder.module.source.lexemes());
        let (name, offset) =
            (source.lexeme_text(binder.lexeme), lexemes.range(binder.lexeme).start);
        if binder.is_receiver_of(function) {
            return Pedigree::OWN.with(Clues::LOOSE);
        }
        let Some(own) = function.parameters().into_iter().find(|it| it.offset == offset) else {
            let is_starred =
                matches!(lexemes.tag_before(binder.lexeme), Tag::Star | Tag::DoubleStar);
            return if is_starred { Pedigree::OWN } else { Pedigree::ANY };
        };
        if let Some(patch) = self.suite.injected(function, offset) {
            return self.of(patch);
        }
        if matches!(self.givers, Givers::Nobody) {
            return Pedigree::PLAIN;
        }
        let is_plain = !function.is_decorated() && !self.suite.has_tests(function);
        let Givers::Modules(modules) = &self.givers else {
            // A helper's private method is taken to be called only from its own module.
            if is_plain && function.takes_self() && function.name().starts_with(b"_") {
                return self.given_by_callers(function, &own, &[binder.module]);
            }
            return Pedigree::ANY;
        };
        if is_plain {
            return self.given_by_callers(function, &own, &modules());
        }
        let is_called =
            |word| lexemes.occurrences(word).any(|at| lexemes.tag_before(at) != Tag::Def);
        let is_run_by_pytest = self.suite.is_fixture(function)
            || self.suite.has_tests(function)
                && !function.is_local()
                && !lexemes.word_at(function.extent().name).is_some_and(is_called);
        if own.default.is_some()
            || !is_run_by_pytest
            || modules().iter().any(|it| may_supply(it, name))
        {
            return Pedigree::ANY;
        }
        self.member(name).called()
    }

    /// What a plain function's default and callers may give one of its parameters.
    fn given_by_callers(
        &mut self,
        function: Definition<'a>,
        parameter: &HeaderParameter<'a>,
        modules: &[&'a Module],
    ) -> Pedigree {
        // These are called without being named.
        if function.name().starts_with(b"__") || Hook::scope_of(function.name()).is_some() {
            return Pedigree::ANY;
        }
        let place = function.parameters().iter().position(|it| it.offset == parameter.offset);
        let mut given = parameter.default.map_or(Pedigree::PLAIN, |it| self.of(it));
        for (module, at) in occurrences_in(modules, function.name()) {
            let lexemes = module.source.lexemes();
            if lexemes.tag_before(at) == Tag::Def || lexemes.tag(at) == Tag::Prose {
                continue;
            }
            let line = lexemes.line_of(at);
            if lexemes.tag(at + 1) != Tag::Parenthesis || !lexemes.is_balanced(line) {
                return Pedigree::ANY;
            }
            let call = Skim::of_line(module, line).expression(at..lexemes.after(at + 1));
            let Some(arguments) = call.child(Field::Arguments).and_then(Skim::children) else {
                return Pedigree::ANY;
            };
            // Any receiver but `self` may be the class, whose call passes the instance itself.
            let is_bound = function.takes_self()
                && at > 1
                && lexemes.tag_before(at) == Tag::Dot
                && module.source.lexeme_text(at - 2) == b"self";
            for (index, argument) in arguments.into_iter().enumerate() {
                let may_fill = !is_bound && Some(index) == place
                    || function.takes_self() && Some(index + 1) == place
                    || matches!(lexemes.tag(argument.lexemes().start), Tag::Star | Tag::DoubleStar);
                given =
                    given.or(match argument.child(Field::Name).zip(argument.child(Field::Value)) {
                        Some((keyword, value)) if keyword.text() == parameter.name => {
                            self.of(value)
                        }
                        None if may_fill => self.of(argument),
                        _ => Pedigree::PLAIN,
                    });
                if given == Pedigree::ANY {
                    return given;
                }
            }
        }
        given
    }
}

/// Whether a module binds a name only to strings and numbers, which hold nothing and can't change.
fn is_literal_constant(name: Skim, mentions: &[Mention]) -> bool {
    let is_literal = |mention: &Mention| {
        let Usage::Assigns { value: (start, end) } = mention.usage else { return false };
        let value =
            Skim::of_line(name.module, mention.line).expression(start as usize..end as usize);
        matches!(value.kind, Some(Kind::String | Kind::Integer))
    };
    !name.module.source.bindings().is_declared_global(mentions[0].word)
        && mentions.iter().filter(|it| it.usage.binds()).all(is_literal)
}

/// Whether a module may have this name as that of a parameter, or as a fixture's other name.
fn may_supply(module: &Module, name: &[u8]) -> bool {
    let (source, lexemes) = (&module.source, module.source.lexemes());
    let Some(word) = source.find_word(name) else { return false };
    let has_parameters = source.find_word(b"parametrize").is_some();
    lexemes.occurrences(word).filter(|&at| lexemes.tag(at).is_quoted()).any(|at| {
        let line = lexemes.line_of(at);
        let is_outside_bodies =
            source.outline().scope_of(line).is_none_or(|it| source.outline().get(it).is_class);
        let is_on = |word: &[u8]| lexemes.of_line(line).any(|it| source.lexeme_text(it) == word);
        has_parameters && is_outside_bodies || is_on(b"parametrize") || is_on(b"fixture")
    })
}

/// Drops the binders of a variable that come before one which every path to its use passes.
fn drop_overwritten(binders: &mut SmallVec<[Binder; 2]>, name: Skim) {
    let source = &name.module.source;
    let Some(function) = source.outline().scope_of(name.line()) else { return };
    if binders.len() < 2 || source.find_word(b"nonlocal").is_some() {
        return;
    }
    let depth = source.lines[source.outline().get(function).header].depth + 1;
    let overwrites = |binder: &&Binder| {
        let (line, first) =
            (&source.lines[binder.line], source.lexemes().of_line(binder.line).start);
        binder.line < name.line()
            && line.depth == depth
            && !line.is_divided
            && source.outline().scope_of(binder.line) == Some(function)
            && (binder.lexeme, source.lexemes().tag(first + 1)) == (first, Tag::Assign)
    };
    if let Some(last) = binders.iter().filter(overwrites).map(|it| it.line).max() {
        binders.retain(|binder| binder.line >= last);
    }
}
