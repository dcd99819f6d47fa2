//! Nodes in the grammar's own terms, which are those of queries.

use std::num::NonZeroU16;
use std::sync::LazyLock;

use super::parse::FlatNode;
use super::{Field, Kind, Node, language};

/// The grammar's description of which nodes may hold which, as JSON.
pub const NODE_TYPES: &str = tree_sitter_python::NODE_TYPES;

/// Any kind of node, keywords and punctuation included.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KindId(pub u16);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct FieldId(pub NonZeroU16);

impl KindId {
    pub(super) const ERROR: Self = Self(u16::MAX);

    pub(super) fn is_named(self) -> bool {
        static BY_ID: LazyLock<Vec<bool>> = LazyLock::new(|| {
            let ids = 0..language().node_kind_count() as u16;
            ids.map(|id| language().node_kind_is_named(id)).collect()
        });
        BY_ID.get(usize::from(self.0)).copied().unwrap_or(true)
    }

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

/// The indices of a module's nodes, sorted by kind.
pub(super) struct KindIndex {
    indices: Vec<u32>,
    /// Where those of each kind end.
    ends: Vec<u32>,
}

impl KindIndex {
    /// An error's kind is the highest number, and so comes first here.
    fn position(kind: KindId) -> usize {
        usize::from(kind.0.wrapping_add(1))
    }

    /// A counting sort: `next` holds where each kind starts, and once it is filled, where it ends.
    pub(super) fn new(nodes: &[FlatNode]) -> Self {
        let mut next = vec![0; language().node_kind_count() + 2];
        for node in nodes {
            next[Self::position(node.kind_id) + 1] += 1;
        }
        for at in 1..next.len() {
            next[at] += next[at - 1];
        }
        let mut indices = vec![0; nodes.len()];
        for (index, node) in (0..).zip(nodes) {
            let next = &mut next[Self::position(node.kind_id)];
            indices[*next as usize] = index;
            *next += 1;
        }
        Self { indices, ends: next }
    }

    pub(super) fn get(&self, kind: KindId) -> &[u32] {
        let position = Self::position(kind);
        let start = if position == 0 { 0 } else { self.ends[position - 1] };
        &self.indices[start as usize..self.ends[position] as usize]
    }
}

impl<'a> Node<'a> {
    pub fn kind_id(self) -> KindId {
        self.flat().kind_id
    }

    pub fn field_id(self) -> Option<FieldId> {
        self.flat().field_id
    }

    /// The parser made it up, to recover from an error.
    pub fn is_missing(self) -> bool {
        self.has_error() && self.range().is_empty() && self.flat().after == self.index + 1
    }

    /// The next child of its parent, named or not.
    pub fn next_token(self) -> Option<Self> {
        let next = self.flat().after;
        if next < self.parent()?.flat().after { Some(self.at(next)) } else { None }
    }

    /// How many nodes its subtree has, named or not.
    pub(crate) fn size(self) -> usize {
        (self.flat().after - self.index) as usize
    }

    /// The node itself and everything in it, named or not, in source order.
    pub fn subtree(self) -> impl Iterator<Item = Self> {
        (self.index..self.flat().after).map(move |index| self.at(index))
    }

    /// Those of them that are of one kind.
    pub fn subtree_of_kind(self, kind: KindId) -> impl Iterator<Item = Self> + use<'a> {
        let all = self.module().indices_of_kind(kind);
        let later = &all[all.partition_point(|&index| index < self.index)..];
        let inside = later.iter().take_while(move |&&index| index < self.flat().after);
        inside.map(move |&index| self.at(index))
    }
}
