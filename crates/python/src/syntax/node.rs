//! A handle on one node of a file's syntax.

use std::ops::Range;

use super::grammar::{GrammarNode, KindId};
use super::scopes::Scopes;
use super::unit::{FlatNode, Unit};
use super::{Field, Kind};
use crate::limits::Refusal;
use crate::syntax::Module;

#[derive(Clone, Copy)]
pub struct Node<'a> {
    module: &'a Module,
    pub(super) unit: &'a Unit,
    pub(super) index: u32,
}

/// Names a node by file, byte range and kind, whichever parse it came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct NodeKey {
    module: usize,
    start: u32,
    end: u32,
    kind: KindId,
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl<'a> Node<'a> {
    pub(super) fn root(module: &'a Module, unit: &'a Unit) -> Self {
        Self { module, unit, index: 0 }
    }

    pub(super) fn flat(self) -> &'a FlatNode {
        &self.unit.nodes[self.index as usize]
    }

    pub(super) fn at(self, index: u32) -> Self {
        Self { index, ..self }
    }

    pub(super) fn scopes(self) -> &'a Scopes {
        self.unit.scopes.get_or_init(|| Scopes::new(self.at(0)))
    }

    pub(super) fn tree_size(self) -> usize {
        self.unit.nodes.len()
    }

    pub fn key(self) -> NodeKey {
        let FlatNode { start, end, kind_id, .. } = *self.flat();
        // A class's header is parsed with or without its members, so its end says nothing.
        let may_be_class = matches!(self.kind(), Kind::ClassDefinition | Kind::DecoratedDefinition);
        let end = if may_be_class { 0 } else { end };
        NodeKey { module: self.module.address(), start, end, kind: kind_id }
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
        self.parent().filter(|parent| parent.kind() == Kind::DecoratedDefinition).unwrap_or(self)
    }

    /// The expressions of a definition's decorators, outermost first.
    pub(crate) fn decorators(self) -> impl Iterator<Item = Self> {
        self.decorated().children_of_kind(Kind::Decorator).filter_map(Self::first_child)
    }

    /// The index of the piece that holds the node.
    pub(crate) fn piece(self) -> usize {
        let line = || self.module.logical_line_at(self.range().start).unwrap_or(0);
        self.unit.piece.unwrap_or_else(|| self.module.piece_of_line(line()))
    }

    /// The same node in the tree of its own piece, if it fits in one.
    pub fn in_piece(self) -> Option<Self> {
        match self.unit.piece {
            Some(_) => Some(self),
            None if self.module.pieces().is_empty() => None,
            None => self.module.syntax(self.piece()).find(self.key()),
        }
    }

    /// The same node in the tree of the whole file.
    pub fn in_whole_file(self) -> Option<Self> {
        self.module.whole_syntax().find(self.key())
    }

    pub(crate) fn starting_at(self, start: usize) -> impl Iterator<Item = Self> {
        let first = self.unit.nodes.partition_point(|node| (node.start as usize) < start);
        let nodes = (first..self.tree_size()).map(move |index| self.at(index as u32));
        nodes.take_while(move |node| node.range().start == start)
    }

    fn find(self, key: NodeKey) -> Option<Self> {
        self.starting_at(key.start as usize).find(|node| node.key() == key)
    }

    pub fn tree_root(self) -> Self {
        self.at(0)
    }

    /// tree-sitter's own tree. [`Self::captured`] maps its nodes back to these.
    pub fn tree_sitter_root(self) -> Result<tree_sitter::Node<'a>, Refusal> {
        self.check_depth()?;
        Ok(self.unit.tree().root_node())
    }

    pub fn captured(self, node: tree_sitter::Node) -> Option<Self> {
        let offset = |at: usize| (self.unit.base + at).min(self.module.text().len());
        let (start, end, kind) =
            (offset(node.start_byte()), offset(node.end_byte()), node.kind_id());
        self.starting_at(start).find(|found| found.range().end == end && found.kind_id().0 == kind)
    }

    /// The innermost node at the first place where the code doesn't parse.
    pub fn first_error(self) -> Option<Self> {
        let inner = |node: &Self| node.tokens().find(|child| child.has_error());
        std::iter::successors(Some(self).filter(|node| node.has_error()), inner).last()
    }
}
