//! A handle on one node of a file's syntax.

use std::ops::Range;

use super::parse::FlatNode;
use super::{Field, Kind, Module, ModuleId};

#[derive(Clone, Copy)]
pub struct Node<'a> {
    module: &'a Module,
    pub(super) index: u32,
}

/// Names a node without borrowing its module.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct NodeKey(ModuleId, u32);

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index && self.is_in(other.module)
    }
}

impl<'a> Node<'a> {
    pub(super) fn new(module: &'a Module, index: u32) -> Self {
        Self { module, index }
    }

    pub(super) fn flat(self) -> &'a FlatNode {
        &self.module.nodes[self.index as usize]
    }

    pub(super) fn at(self, index: u32) -> Self {
        Self { index, ..self }
    }

    pub fn key(self) -> NodeKey {
        NodeKey(self.module.id(), self.index)
    }

    /// Its number in its module. Nodes are numbered in source order, parents first.
    pub fn index(self) -> u32 {
        self.index
    }

    pub fn module(self) -> &'a Module {
        self.module
    }

    pub fn is_in(self, module: &Module) -> bool {
        std::ptr::eq(self.module, module)
    }

    pub fn kind(self) -> Kind {
        self.flat().kind
    }

    pub fn field(self) -> Field {
        self.flat().field
    }

    pub fn range(self) -> Range<usize> {
        self.flat().start as usize..self.flat().end as usize
    }

    pub fn text(self) -> &'a [u8] {
        &self.module.text()[self.range()]
    }

    pub fn is_named(self) -> bool {
        self.flat().is_named
    }

    pub fn has_error(self) -> bool {
        self.flat().has_error
    }

    pub fn parent(self) -> Option<Self> {
        if self.index == 0 { None } else { Some(self.at(self.flat().parent)) }
    }

    pub(crate) fn parent_of_kind(self, kind: Kind) -> Option<Self> {
        self.parent().filter(|parent| parent.kind() == kind)
    }

    pub(crate) fn is_child_of(self, kind: Kind) -> bool {
        self.parent_of_kind(kind).is_some()
    }

    /// The node itself, then its parents.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |node| node.parent())
    }

    /// Its children, punctuation and keywords included.
    pub fn tokens(self) -> impl Iterator<Item = Self> {
        let (mut next, end) = (self.index + 1, self.flat().after);
        std::iter::from_fn(move || {
            if next >= end {
                return None;
            }
            let child = self.at(next);
            next = child.flat().after;
            Some(child)
        })
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        self.tokens().filter(|child| child.flat().is_named)
    }

    pub fn child(self, field: Field) -> Option<Self> {
        self.tokens().find(|child| child.field() == field)
    }

    /// The named children of its parent that follow it, such as the rest of a statement's block.
    pub(crate) fn later_siblings(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.next_token(), |it| it.next_token()).filter(|it| it.is_named())
    }

    pub(crate) fn first_child(self) -> Option<Self> {
        self.children().next()
    }

    pub(crate) fn children_of_kind(self, kind: Kind) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.kind() == kind)
    }

    /// The node itself and every named node in it, in source order.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        self.subtree().filter(|node| node.is_named())
    }

    pub(crate) fn descendants_of_kind(self, kind: Kind) -> impl Iterator<Item = Self> {
        self.descendants().filter(move |node| node.kind() == kind)
    }

    /// Whether it is or holds a node of some kind.
    pub(crate) fn has(self, kind: Kind) -> bool {
        self.descendants_of_kind(kind).next().is_some()
    }

    /// The tokens in it that have a word, strings included.
    pub(crate) fn tokens_with(self, word: &[u8]) -> impl Iterator<Item = Self> {
        let found = self.module.occurrences_in(self.range(), word);
        found.map(move |it| self.module.token_at(it.offset()))
    }

    /// Its descendants, without some nodes and all that is in them.
    pub(crate) fn descendants_outside(
        self,
        is_left_out: impl Fn(Self) -> bool,
    ) -> impl Iterator<Item = Self> {
        let (mut next, end) = (self.index, self.flat().after);
        std::iter::from_fn(move || {
            while next < end {
                let node = self.at(next);
                if node.is_named() && !is_left_out(node) {
                    next += 1;
                    return Some(node);
                }
                next = node.flat().after;
            }
            None
        })
    }

    /// The tokens that spell the node.
    pub fn leaves(self) -> impl Iterator<Item = Self> {
        self.subtree().filter(|node| {
            node.flat().after == node.index + 1 || node.kind() == Kind::StringContent
        })
    }

    pub fn is_statement(self) -> bool {
        self.parent().is_some_and(|parent| matches!(parent.kind(), Kind::Block | Kind::Module))
    }

    pub fn without_parentheses(mut self) -> Self {
        while self.kind() == Kind::ParenthesizedExpression
            && let Some(inner) = self.first_child()
        {
            self = inner;
        }
        self
    }

    /// A definition's name; any other node stands for itself.
    pub fn name(self) -> Self {
        self.child(Field::Name).unwrap_or(self)
    }

    /// A definition together with its decorators.
    pub fn decorated(self) -> Self {
        self.parent_of_kind(Kind::DecoratedDefinition).unwrap_or(self)
    }

    /// The expressions of a definition's decorators, outermost first.
    pub(crate) fn decorators(self) -> impl Iterator<Item = Self> {
        self.decorated().children_of_kind(Kind::Decorator).filter_map(Self::first_child)
    }

    /// The statement that the node is or is in, with its decorators if it has any.
    pub fn statement(self) -> Option<Self> {
        self.ancestors().find(|node| node.is_statement())
    }

    /// Whether it is the module, a statement of it, or the body or a member of a class there.
    pub fn is_top_level(self) -> bool {
        self.flat().is_top_level
    }

    /// The innermost top-level node around it, with its decorators if it has any.
    pub fn top_level(self) -> Self {
        self.ancestors().find(|node| node.is_top_level()).unwrap_or(self).decorated()
    }

    /// Whether it is under an `if`, a `try` or some other block within its own function or class.
    pub(crate) fn is_conditional(self) -> bool {
        let holder = self.statement().and_then(Self::parent).and_then(Self::parent);
        holder.is_some_and(|it| !it.kind().is_definition())
    }

    /// Whether it is a `try` with an `except` clause.
    pub(crate) fn has_handler(self) -> bool {
        self.children_of_kind(Kind::ExceptClause).next().is_some()
    }

    /// Whether it is a call of a bare name, such as `len`.
    pub(crate) fn is_call_of(self, name: &[u8]) -> bool {
        self.child(Field::Function).is_some_and(|callee| callee.text() == name)
    }

    pub(crate) fn is_attribute_of_self(self) -> bool {
        self.child(Field::Object).is_some_and(|owner| owner.text() == b"self")
    }

    /// For a function, whether it is an `async def`.
    pub(crate) fn is_async(self) -> bool {
        self.text().starts_with(b"async")
    }

    /// Whether it is under `if TYPE_CHECKING:`, and so never runs.
    pub(crate) fn is_for_type_checkers(self) -> bool {
        let blocks = self.ancestors().filter(|it| it.field() == Field::Consequence);
        let mut conditions = blocks.filter_map(|it| it.parent()?.child(Field::Condition));
        conditions.any(|it| it.last_name() == b"TYPE_CHECKING")
    }

    pub(crate) fn starting_at(self, start: usize) -> impl Iterator<Item = Self> {
        let all = &self.module.nodes;
        let first = all.partition_point(|node| (node.start as usize) < start);
        let nodes = (first..all.len()).map(move |index| self.at(index as u32));
        nodes.take_while(move |node| node.range().start == start)
    }

    /// Whether another has the same tokens, whatever its layout and comments.
    pub fn is_spelt_as(self, other: Self) -> bool {
        self.leaves().map(Self::text).eq(other.leaves().map(Self::text))
    }

    /// A call's argument, by keyword or position.
    pub fn argument(self, keyword: &str, position: Option<usize>) -> Option<Self> {
        let list = self.child(Field::Arguments).filter(|it| it.kind() == Kind::ArgumentList)?;
        for (index, argument) in list.children().enumerate() {
            if argument.kind() != Kind::KeywordArgument {
                if position == Some(index) {
                    return Some(argument);
                }
            } else if argument.name().text() == keyword.as_bytes() {
                return argument.child(Field::Value);
            }
        }
        None
    }
}
