//! What the functions, attributes and fixtures of some name may give.

use super::{Givers, Key, Origins};
use crate::clues::{Pedigree, Source};
use crate::semantic::Definition;
use crate::semantic::names::QualifiedName;
use crate::source::tag::Tag;
use crate::syntax::{Field, Module, Skim};

impl<'a> Origins<'_, 'a> {
    pub(super) fn definition(&mut self, definition: Definition<'a>) -> Pedigree {
        let name = QualifiedName::defined(self.suite.resolver.files, definition);
        let own = name.parts.iter().map(|it| self.spelling(it)).collect();
        if definition.is_class() || matches!(self.givers, Givers::Nobody) {
            return Pedigree::OWN.with(own).returned();
        }
        let (module, extent) = (definition.module, definition.extent());
        self.once(Key::Binder(module.address(), extent.name + 1), |origins| {
            let (lexemes, outline) = (module.source.lexemes(), module.source.outline());
            let gives = |&at: &usize| matches!(lexemes.tag(at), Tag::Return | Tag::Yield);
            let mut results = Vec::new();
            for at in definition.lexemes().filter(gives) {
                let line = Skim::of_line(module, lexemes.line_of(at));
                let is_own = line.line() == extent.header
                    || outline.scope_of(line.line()) == Some(definition.id);
                if is_own && at + 1 < line.lexemes().end {
                    results.push(line.expression(at + 1..line.lexemes().end));
                }
            }
            Pedigree::from_iter(results.into_iter().map(|it| origins.of(it))).returned().with(own)
        })
    }

    /// What any attribute, method or fixture of some name may give.
    pub(super) fn member(&mut self, name: &'a [u8]) -> Pedigree {
        self.once(Key::Member(name), |origins| match &origins.givers {
            Givers::Nobody => Pedigree::OWN.returned(),
            // `request.param`.
            Givers::Modules(modules) if name != b"param" => origins.given_in(&modules(), name),
            Givers::Anybody if origins.is_set_by_helper(name) => origins.member_in_helper(name),
            _ => Pedigree::ANY,
        })
    }

    /// The same for an object that unseen code has made. In a helper, no caller has had it yet.
    pub(super) fn member_of_unseen(&mut self, name: &'a [u8]) -> Pedigree {
        match self.givers {
            Givers::Anybody => self.member_in_helper(name),
            _ => self.member(name),
        }
    }

    /// The same for a method. A helper's callers may override those of `self`, but any other that
    /// it calls is taken to be from a module that it uses.
    pub(super) fn method_of(&mut self, receiver: Skim<'a>, name: &'a [u8]) -> Pedigree {
        if !matches!(self.givers, Givers::Anybody) || matches!(receiver.text(), b"self" | b"cls") {
            return self.member(name);
        }
        self.once(Key::MethodNearHelper(name), |origins| {
            let modules = origins.suite.near(origins.reading.module);
            origins.given_in(&modules, name)
        })
    }

    /// What `self.name` is if its own function has, on every path, given it a new object.
    pub(super) fn made_in_its_function(&mut self, attribute: Skim<'a>) -> Option<Pedigree> {
        let (source, start) = (&attribute.module.source, attribute.lexemes().start);
        let lexemes = source.lexemes();
        if attribute.lexemes().len() != 3 || source.lexeme_text(start) != b"self" {
            return None;
        }
        let function = source.outline().scope_of(attribute.line())?;
        let header = source.outline().get(function).header;
        let own = Definition { module: attribute.module, id: function }.lexemes();
        let is_target = |&at: &usize| {
            own.contains(&at)
                && matches!(lexemes.tag(at + 1), Tag::Assign | Tag::Colon | Tag::Comma)
        };
        let mut targets = lexemes.occurrences(lexemes.word_at(start + 2)?).filter(is_target);
        let (target, None) = (targets.next()?, targets.next()) else { return None };
        let line = Skim::of_line(attribute.module, lexemes.line_of(target));
        let is_sure = line.line() < attribute.line()
            && source.lines[line.line()].depth == source.lines[header].depth + 1
            && line.lexemes().start + 2 == target
            && source.lexeme_text(target - 2) == b"self";
        let made = if is_sure { self.once_assigned(line, target) } else { return None };
        if made.source == Source::Opaque { Some(made) } else { None }
    }

    fn once_assigned(&mut self, line: Skim<'a>, target: usize) -> Pedigree {
        self.once(Key::Binder(line.module.address(), target), |it| it.assigned_on(line, target))
    }

    fn member_in_helper(&mut self, name: &'a [u8]) -> Pedigree {
        self.once(Key::MemberInHelper(name), |it| it.given_in(&[it.reading.module], name))
    }

    fn given_in(&mut self, modules: &[&'a Module], name: &'a [u8]) -> Pedigree {
        let places = occurrences_in(modules, name);
        Pedigree::from_iter(places.map(|(module, at)| self.given_at(module, at)))
            .with(self.spelling(name))
    }

    /// An attribute that a helper's own methods set is taken to be that helper's business.
    fn is_set_by_helper(&self, name: &[u8]) -> bool {
        let (source, lexemes) = (&self.reading.module.source, self.reading.lexemes());
        let is_set = |at: usize| {
            at > 1
                && lexemes.tag_before(at) == Tag::Dot
                && source.lexeme_text(at - 2) == b"self"
                && matches!(lexemes.tag(at + 1), Tag::Assign | Tag::Colon)
        };
        source.find_word(name).is_some_and(|word| lexemes.occurrences(word).any(is_set))
    }

    /// What one occurrence of a member's name binds it to, if it does.
    fn given_at(&mut self, module: &'a Module, at: usize) -> Pedigree {
        let (source, lexemes) = (&module.source, module.source.lexemes());
        let (before, after) = (lexemes.tag_before(at), lexemes.tag(at + 1));
        let is_quoted = lexemes.tag(at) == Tag::QuotedName;
        let may_bind = matches!(after, Tag::Assign | Tag::Colon | Tag::Comma)
            || matches!(before, Tag::Def | Tag::Class);
        if !may_bind && !is_quoted {
            return Pedigree::PLAIN;
        }
        let line = Skim::of_line(module, lexemes.line_of(at));
        if is_quoted {
            let sets = line.lexemes().any(|it| source.lexeme_text(it) == b"setattr");
            return if sets { Pedigree::ANY } else { Pedigree::PLAIN };
        }
        let outline = source.outline();
        if let Some(id) = outline.headed_by(line.line())
            && source.header_colon(line.lexemes()).is_none_or(|colon| at < colon)
        {
            let is_its_name = outline.get(id).name == at;
            return if is_its_name {
                self.definition(Definition { module, id })
            } else {
                Pedigree::PLAIN
            };
        }
        let is_outermost = lexemes.outermost(line.lexemes()).any(|it| it == at);
        if !is_outermost && after == Tag::Assign {
            return self.given_by_keyword(line, at);
        }
        let is_local = outline.scope_of(line.line()).is_some_and(|it| !outline.get(it).is_class);
        let is_target = source.separators(line.lexemes(), Tag::Assign).any(|sign| sign > at);
        if is_target && (before == Tag::Dot || !is_local) {
            self.assigned_on(line, at)
        } else {
            Pedigree::PLAIN
        }
    }

    /// A class of the suite may make a field of a keyword argument.
    fn given_by_keyword(&mut self, line: Skim<'a>, keyword: usize) -> Pedigree {
        let mut innermost = None;
        line.each_call(|call| {
            let is_its = |it: &Skim| it.lexemes().start == keyword;
            let arguments = call.child(Field::Arguments).and_then(Skim::children);
            let own =
                arguments.into_iter().flatten().find(is_its).and_then(|it| it.child(Field::Value));
            innermost = innermost.or(call.child(Field::Function).zip(own));
        });
        match innermost {
            Some((callee, _)) if self.result(callee).source == Source::Opaque => Pedigree::PLAIN,
            Some((_, value)) => self.of(value),
            None => Pedigree::ANY,
        }
    }
}

/// Each lexeme of some modules that is this word.
pub(super) fn occurrences_in<'a>(
    modules: &[&'a Module],
    name: &[u8],
) -> impl Iterator<Item = (&'a Module, usize)> {
    modules.iter().flat_map(move |&module| {
        let word = module.source.find_word(name).into_iter();
        word.flat_map(|it| module.source.lexemes().occurrences(it)).map(move |at| (module, at))
    })
}
