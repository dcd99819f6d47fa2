//! A function or class, known from its header alone.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use crate::source::definitions::{DefinitionId, Extent};
use crate::source::tag::Tag;
use crate::syntax::{Field, Kind, Module, Node, Skim};

#[derive(Clone, Copy)]
pub struct Definition<'a> {
    pub module: &'a Module,
    pub(crate) id: DefinitionId,
}

impl PartialEq for Definition<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.module, other.module) && self.id == other.id
    }
}

impl Eq for Definition<'_> {}

impl Hash for Definition<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.module.address(), self.id).hash(state);
    }
}

/// A named parameter in a header.
#[derive(Clone, Copy)]
pub(crate) struct HeaderParameter<'a> {
    pub(crate) name: &'a [u8],
    pub(crate) offset: usize,
    pub(crate) default: Option<Skim<'a>>,
}

impl<'a> Definition<'a> {
    pub fn all_in(module: &'a Module) -> impl Iterator<Item = Self> {
        module.source.outline().ids().map(move |id| Self { module, id })
    }

    /// The definition that has this offset in its decorators or its header.
    pub fn headed_at(module: &'a Module, offset: usize) -> Option<Self> {
        let id = module.source.outline().headed_by(module.logical_line_at(offset)?)?;
        Some(Self { module, id })
    }

    /// The innermost definition that holds this offset.
    pub fn around(module: &'a Module, offset: usize) -> Option<Self> {
        let (outline, line) = (module.source.outline(), module.logical_line_at(offset)?);
        Some(Self { module, id: outline.headed_by(line).or(outline.scope_of(line))? })
    }

    /// The definition behind a `def` or `class` node.
    pub(crate) fn of(node: Node<'a>) -> Option<Self> {
        if !matches!(node.kind(), Kind::FunctionDefinition | Kind::ClassDefinition) {
            return None;
        }
        Self::headed_at(node.module(), node.range().start)
    }

    /// Parses the piece that it is in.
    pub fn node(self) -> Option<Node<'a>> {
        self.name_node()?.parent()
    }

    pub fn skim(self) -> Skim<'a> {
        Skim::of_line(self.module, self.extent().header).headed_at(self.extent().header)
    }

    pub fn name_node(self) -> Option<Node<'a>> {
        self.module.node_at(self.name_range())
    }

    pub(crate) fn extent(self) -> &'a Extent {
        self.module.source.outline().get(self.id)
    }

    pub fn name(self) -> &'a [u8] {
        &self.module.text()[self.name_range()]
    }

    pub fn name_range(self) -> Range<usize> {
        self.module.source.lexemes().range(self.extent().name)
    }

    pub fn is_class(self) -> bool {
        self.extent().is_class
    }

    pub fn parent(self) -> Option<Self> {
        Some(Self { id: self.extent().parent?, ..self })
    }

    /// The class that it is a direct member of.
    pub fn class(self) -> Option<Self> {
        self.parent().filter(|parent| parent.is_class())
    }

    /// Whether it is inside a function, at any depth.
    pub fn is_local(self) -> bool {
        std::iter::successors(self.parent(), |it| it.parent()).any(|outer| !outer.is_class())
    }

    /// The definitions directly in it.
    pub(crate) fn members(self) -> impl Iterator<Item = Self> {
        let inside =
            self.module.source.outline().within(self.extent().header + 1..self.extent().lines.end);
        inside.map(move |id| Self { id, ..self }).filter(move |it| it.parent() == Some(self))
    }

    /// From its first decorator to the end of its body.
    pub(crate) fn lexemes(self) -> Range<usize> {
        self.module.source.lexemes().of_lines(self.extent().lines.clone())
    }

    /// The expressions of its decorators, outermost first.
    pub fn decorators(self) -> impl DoubleEndedIterator<Item = Skim<'a>> {
        (self.extent().lines.start..self.extent().header).map(move |line| {
            let line = Skim::of_line(self.module, line);
            line.expression(line.lexemes().start + 1..line.lexemes().end)
        })
    }

    pub(crate) fn is_decorated(self) -> bool {
        self.extent().lines.start < self.extent().header
    }

    pub(crate) fn has_plain_decorator(self, name: &[u8]) -> bool {
        self.decorators().any(|decorator| decorator.text().ends_with(name))
    }

    /// The brackets after its name.
    fn brackets(self, kind: Kind) -> Option<Skim<'a>> {
        let lexemes = self.module.source.lexemes();
        let mut open = self.extent().name + 1;
        if lexemes.tag(open) == Tag::Bracket {
            open = lexemes.after(open);
        }
        if lexemes.tag(open) != Tag::Parenthesis || !lexemes.is_balanced(self.extent().header) {
            return None;
        }
        let mut brackets =
            Skim::anywhere_in(self.module, open..lexemes.after(open), self.extent().header);
        brackets.kind = Some(kind);
        Some(brackets)
    }

    /// What a class's header lists, keywords such as `metaclass=` included.
    pub(crate) fn class_arguments(self) -> Vec<Skim<'a>> {
        let list = self.brackets(Kind::ArgumentList).and_then(Skim::children);
        list.unwrap_or_default().into_vec()
    }

    pub(crate) fn metaclass(self) -> Option<Skim<'a>> {
        let is_metaclass =
            |it: &Skim| it.is(Kind::KeywordArgument) && it.text().starts_with(b"metaclass");
        self.class_arguments().into_iter().find(is_metaclass)?.child(Field::Value)
    }

    /// A function's parameters, without `*args` and `**kwargs`.
    pub(crate) fn parameters(self) -> Vec<HeaderParameter<'a>> {
        let source = &self.module.source;
        let list = self.brackets(Kind::Parameters).and_then(Skim::children).unwrap_or_default();
        let named =
            list.into_iter().filter(|it| source.lexemes().tag(it.lexemes().start) == Tag::Name);
        let describe = |parameter: Skim<'a>| HeaderParameter {
            name: source.lexeme_text(parameter.lexemes().start),
            offset: parameter.range().start,
            default: (source.separators(parameter.lexemes(), Tag::Assign).next())
                .map(|sign| parameter.expression(sign + 1..parameter.lexemes().end)),
        };
        named.map(describe).collect()
    }

    pub(crate) fn takes_self(self) -> bool {
        self.class().is_some() && !self.has_plain_decorator(b"staticmethod")
    }

    /// Whether another has the same code, decorators included, whatever its layout and comments.
    pub fn is_spelt_as(self, other: Self) -> bool {
        let spelling = |it: Self| it.lexemes().map(move |at| it.module.source.lexeme_text(at));
        spelling(self).eq(spelling(other))
    }

    pub(crate) fn spells_in_string(self, word: &[u8]) -> bool {
        let source = &self.module.source;
        self.lexemes()
            .any(|at| source.lexemes().tag(at).is_quoted() && source.lexeme_text(at) == word)
    }

    /// Whether the word occurs anywhere in it, strings included.
    pub(crate) fn spells(self, word: &[u8]) -> bool {
        let (source, own) = (&self.module.source, self.lexemes());
        let Some(word) = source.find_word(word) else { return false };
        own.into_iter().any(|at| source.lexemes().word_at(at) == Some(word))
    }
}
