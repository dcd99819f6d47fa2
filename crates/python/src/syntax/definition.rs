//! Functions and classes.

use std::hash::{Hash, Hasher};

use super::parameters::{Parameter, ParameterKind, parameters};
use super::{Field, Kind, Module, Node};

/// A `def` or `class` statement.
#[derive(Clone, Copy, PartialEq)]
pub struct Definition<'a>(Node<'a>);

impl Eq for Definition<'_> {}

impl Hash for Definition<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.key().hash(state);
    }
}

impl<'a> Definition<'a> {
    /// In source order.
    pub fn all_in(module: &'a Module) -> impl Iterator<Item = Self> {
        module.scopes().definitions.iter().map(|&index| Self(module.root().at(index)))
    }

    pub fn of(node: Node<'a>) -> Option<Self> {
        if node.kind().is_definition() { Some(Self(node)) } else { None }
    }

    /// The definition that a node is, or is in the decorators or the header of.
    pub fn headed_by(node: Node<'a>) -> Option<Self> {
        let statement =
            node.ancestors().find(|it| it.is_statement() || it.kind() == Kind::Block)?;
        Self::of(statement.child(Field::Definition).unwrap_or(statement))
    }

    /// The innermost definition that holds a node.
    pub(crate) fn around(node: Node<'a>) -> Option<Self> {
        Self::headed_by(node).or_else(|| node.ancestors().find_map(Self::of))
    }

    pub fn node(self) -> Node<'a> {
        self.0
    }

    pub fn module(self) -> &'a Module {
        self.0.module()
    }

    pub fn name(self) -> &'a [u8] {
        self.0.name().text()
    }

    pub fn is_class(self) -> bool {
        self.0.kind() == Kind::ClassDefinition
    }

    pub fn parent(self) -> Option<Self> {
        self.0.ancestors().skip(1).find_map(Self::of)
    }

    /// The class that it is a direct member of.
    pub fn class(self) -> Option<Self> {
        self.parent().filter(|parent| parent.is_class())
    }

    /// Whether it is inside a function, at any depth.
    pub fn is_local(self) -> bool {
        self.0.ancestors().skip(1).any(|outer| outer.kind() == Kind::FunctionDefinition)
    }

    /// The expressions of its decorators, outermost first.
    pub(crate) fn decorators(self) -> impl Iterator<Item = Node<'a>> {
        self.0.decorators()
    }

    /// The same, innermost first.
    pub(crate) fn decorators_outward(self) -> impl Iterator<Item = Node<'a>> {
        self.decorators().collect::<Vec<_>>().into_iter().rev()
    }

    pub(crate) fn is_decorated(self) -> bool {
        self.0.decorated() != self.0
    }

    /// What a class's header lists, without keywords such as `metaclass=`.
    pub(crate) fn bases(self) -> impl Iterator<Item = Node<'a>> {
        let arguments = self.0.child(Field::Superclasses).into_iter().flat_map(Node::children);
        arguments.filter(|it| it.kind() != Kind::KeywordArgument)
    }

    pub(crate) fn metaclass(self) -> Option<Node<'a>> {
        let mut keywords =
            self.0.child(Field::Superclasses)?.children_of_kind(Kind::KeywordArgument);
        keywords.find(|it| it.name().text() == b"metaclass")?.child(Field::Value)
    }

    /// A function's parameters, without `*args` and `**kwargs`.
    pub(crate) fn parameters(self) -> Vec<Parameter<'a>> {
        let mut all = parameters(self.0);
        all.retain(|it| {
            matches!(it.kind, ParameterKind::Positional(_) | ParameterKind::KeywordOnly)
        });
        all
    }

    pub(crate) fn takes_self(self) -> bool {
        self.class().is_some() && !self.0.is_static_method()
    }

    /// Whether the word occurs anywhere in it, strings included.
    pub(crate) fn spells(self, word: &[u8]) -> bool {
        self.module().occurrences_in(self.0.decorated().range(), word).next().is_some()
    }
}

impl Module {
    /// The body of the innermost definition around an offset.
    pub fn body_around(&self, offset: usize) -> Option<Node<'_>> {
        Definition::around(self.token_at(offset))?.0.child(Field::Body)
    }
}

impl Node<'_> {
    /// The class that a function or class is a direct member of.
    pub(crate) fn owning_class(self) -> Option<Self> {
        Some(self.scope()).filter(|scope| scope.kind() == Kind::ClassDefinition)
    }

    pub(crate) fn has_decorator(self, suffix: &[u8]) -> bool {
        self.decorators().any(|decorator| decorator.last_name().ends_with(suffix))
    }

    pub(crate) fn is_static_method(self) -> bool {
        self.has_decorator(b"staticmethod")
    }

    /// Whether calling the function runs none of its body. A decorator that can't be told from its
    /// name may well drive it, as Twisted's `inlineCallbacks` does.
    pub(crate) fn waits_to_be_driven(self) -> bool {
        let is_inert = |decorator: Self| {
            let names = [&b"contextmanager"[..], b"staticmethod", b"classmethod"];
            names.iter().any(|name| decorator.last_name().ends_with(name))
        };
        (self.is_generator() || self.is_async()) && self.decorators().all(is_inert)
    }
}
