//! Nodes in the grammar's own terms, which are those of queries.

use std::num::NonZeroU16;
use std::sync::LazyLock;

use super::{Field, Kind, Node, language};
use crate::limits::Refusal;

/// The grammar's description of which nodes may hold which, as JSON.
pub const NODE_TYPES: &str = tree_sitter_python::NODE_TYPES;

/// Any kind of node, keywords and punctuation included.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KindId(pub u16);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct FieldId(pub NonZeroU16);

impl KindId {
    pub fn kind(self) -> Kind {
        static BY_ID: LazyLock<Vec<Kind>> = LazyLock::new(|| {
            let language = language();
            let kind = |id| match language.node_kind_for_id(id) {
                Some(name) if language.node_kind_is_named(id) => Kind::from_name(name),
                _ => Kind::Other,
            };
            (0..language.node_kind_count() as u16).map(kind).collect()
        });
        BY_ID.get(usize::from(self.0)).copied().unwrap_or(Kind::Error)
    }
}

impl FieldId {
    pub fn field(self) -> Field {
        static BY_ID: LazyLock<Vec<Field>> = LazyLock::new(|| {
            let language = language();
            let field = |id| language.field_name_for_id(id).map_or(Field::Other, Field::from_name);
            (0..=language.field_count() as u16).map(field).collect()
        });
        BY_ID[usize::from(self.0.get())]
    }
}

/// What a matcher needs of a [`Node`], beyond its released methods.
pub trait GrammarNode: Copy {
    fn kind_id(self) -> KindId;
    fn field_id(self) -> Option<FieldId>;
    /// The parser made it up, to recover from an error.
    fn is_missing(self) -> bool;
    /// The next child of its parent, named or not.
    fn next_token(self) -> Option<Self>;
    /// The node itself and everything in it, named or not, in source order.
    fn subtree(self) -> impl Iterator<Item = Self>;
    /// Tells apart the nodes of all trees, for as long as those are borrowed.
    fn address(self) -> usize;
    /// Whether it is from the tree of the whole file.
    fn is_in_whole_tree(self) -> bool;
    /// Fails if its tree is too deep to be analysed.
    fn check_depth(self) -> Result<(), Refusal>;
}

impl GrammarNode for Node<'_> {
    fn kind_id(self) -> KindId {
        self.flat().kind_id
    }

    fn field_id(self) -> Option<FieldId> {
        self.flat().field_id
    }

    fn is_missing(self) -> bool {
        self.has_error() && self.range().is_empty() && self.flat().after == self.index + 1
    }

    fn next_token(self) -> Option<Self> {
        let next = self.flat().after;
        if next < self.parent()?.flat().after { Some(self.at(next)) } else { None }
    }

    fn subtree(self) -> impl Iterator<Item = Self> {
        (self.index..self.flat().after).map(move |index| self.at(index))
    }

    fn address(self) -> usize {
        std::ptr::from_ref(self.flat()).addr()
    }

    fn is_in_whole_tree(self) -> bool {
        self.unit.piece.is_none()
    }

    fn check_depth(self) -> Result<(), Refusal> {
        if self.unit.is_too_deep {
            return Err(Refusal::TooDeep(self.module().line_index().line_of(self.unit.base)));
        }
        Ok(())
    }
}
