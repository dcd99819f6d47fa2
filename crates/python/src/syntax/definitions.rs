//! What the nodes of functions and classes can tell of themselves.

use super::{Field, Kind, Node};
use crate::source::pieces::PieceKind;

impl<'a> Node<'a> {
    /// The index of the piece that this class is the header of. A class inside a statement has
    /// none.
    pub(crate) fn class_piece(self) -> Option<usize> {
        Some(self.piece()).filter(|&piece| self.module().pieces()[piece].kind == PieceKind::Class)
    }

    /// The class that a definition is a direct member of.
    pub(crate) fn owning_class(self) -> Option<Node<'a>> {
        match self.enclosing_scopes().next() {
            Some(scope) => Some(scope).filter(|scope| scope.kind() == Kind::ClassDefinition),
            None => {
                self.module().syntax(self.module().pieces()[self.piece()].class?).first_definition()
            }
        }
    }

    pub(crate) fn first_definition(self) -> Option<Node<'a>> {
        let first = self.first_child()?;
        Some(first.child(Field::Definition).unwrap_or(first))
            .filter(|node| matches!(node.kind(), Kind::FunctionDefinition | Kind::ClassDefinition))
    }

    pub(crate) fn has_decorator(self, suffix: &[u8]) -> bool {
        self.decorators().any(|decorator| decorator.text().ends_with(suffix))
    }

    pub(crate) fn is_static_method(self) -> bool {
        self.has_decorator(b"staticmethod")
    }

    /// Whether calling the function runs none of its body. A decorator that can't be told from its
    /// name may well drive it, as Twisted's `inlineCallbacks` does.
    pub(crate) fn waits_to_be_driven(self) -> bool {
        let is_inert = |decorator: Self| {
            let names = [&b"contextmanager"[..], b"staticmethod", b"classmethod"];
            names.iter().any(|name| decorator.text().ends_with(name))
        };
        (self.is_generator() || self.text().starts_with(b"async"))
            && self.decorators().all(is_inert)
    }
}
