//! The selected rules, with their patterns merged into tree-sitter queries on demand.

use std::sync::{Arc, OnceLock};

use fixedbitset::FixedBitSet;
use tree_sitter::Query;

use crate::rule::Rule;
use crate::rule::shape::{KIND_CHECK, Shape};
use crate::triggers::Triggers;

pub(crate) struct RuleSet {
    pub(crate) rules: Vec<Rule>,
    pub(crate) triggers: Triggers,
    /// Each distinct shape of any rule.
    pub(crate) shapes: Vec<Shape>,
    /// For each rule, the indices in `shapes` of its own.
    pub(crate) shapes_of: Vec<Vec<usize>>,
    merged: [[OnceLock<Arc<Merged>>; 2]; 2],
}

/// One query that finds several shapes in a single pass.
pub(crate) struct Merged {
    pub(crate) shapes: FixedBitSet,
    compiled: OnceLock<Compiled>,
}

pub(crate) struct Compiled {
    pub(crate) query: Query,
    /// For each of the query's patterns, its shape.
    pub(crate) shapes: Vec<usize>,
    /// What each of the query's captures is for.
    pub(crate) captures: Vec<Purpose>,
}

#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    /// The capture with this number in its shape.
    Numbered(usize),
    /// The match only counts if the node has the kind with this id.
    Kind(u16),
}

impl RuleSet {
    pub(crate) fn new(rules: Vec<Rule>) -> Self {
        let mut shapes: Vec<Shape> = Vec::new();
        let mut index_of = |shape: &Shape| {
            shapes.iter().position(|known| known == shape).unwrap_or_else(|| {
                shapes.push(shape.clone());
                shapes.len() - 1
            })
        };
        let shapes_of = rules
            .iter()
            .map(|rule| rule.queries.shapes.iter().map(&mut index_of).collect())
            .collect();
        Self {
            triggers: Triggers::new(&rules),
            rules,
            shapes,
            shapes_of,
            merged: Default::default(),
        }
    }

    pub(crate) fn position(&self, id: &str) -> Option<usize> {
        self.rules.iter().position(|rule| rule.id == id)
    }

    /// A query with at least these shapes. A compile costs as much as searching dozens of definitions, so there are
    /// at most two for each kind of tree: what the first file needs, which is all when it is the only one, and everything.
    pub(crate) fn merged(&self, shapes: &FixedBitSet, is_whole: bool) -> Arc<Merged> {
        let [first, everything] = &self.merged[usize::from(is_whole)];
        let first = first.get_or_init(|| Self::exactly(shapes));
        let all = || {
            (0..self.shapes.len())
                .filter(|&shape| self.shapes[shape].spans_definitions == is_whole)
                .collect()
        };
        if first.shapes.is_superset(shapes) {
            first
        } else {
            everything.get_or_init(|| Self::exactly(&all()))
        }
        .clone()
    }

    pub(crate) fn exactly(shapes: &FixedBitSet) -> Arc<Merged> {
        Arc::new(Merged { shapes: shapes.clone(), compiled: OnceLock::new() })
    }

    pub(crate) fn compiled<'m>(&self, merged: &'m Merged) -> &'m Compiled {
        merged.compiled.get_or_init(|| {
            let shapes: Vec<_> = merged.shapes.ones().collect();
            let text = shapes
                .iter()
                .map(|&shape| self.shapes[shape].text.as_str())
                .collect::<Vec<_>>()
                .join("\n");
            let language = testvet_python::language();
            let query = Query::new(&language, &text).expect("each shape compiled alone");
            let purpose = |name: &&str| match name.strip_prefix(KIND_CHECK) {
                Some(kind) => Purpose::Kind(language.id_for_node_kind(kind, true)),
                None => {
                    Purpose::Numbered(name.parse().expect("a shape's other captures are numbers"))
                }
            };
            Compiled {
                captures: query.capture_names().iter().map(purpose).collect(),
                query,
                shapes,
            }
        })
    }
}
