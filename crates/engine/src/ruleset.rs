//! The selected rules, with their patterns merged into tree-sitter queries on demand.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use fixedbitset::FixedBitSet;
use tree_sitter::Query;

use crate::rule::Rule;
use crate::rule::query::Shape;
use crate::triggers::Triggers;

pub(crate) struct RuleSet {
    pub(crate) rules: Vec<Rule>,
    pub(crate) triggers: Triggers,
    /// Each distinct shape of any rule.
    pub(crate) shapes: Vec<Shape>,
    /// For each rule, the indices in `shapes` of its own.
    pub(crate) shapes_of: Vec<Vec<usize>>,
    merged: Mutex<Vec<Arc<Merged>>>,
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
    /// For each of the query's captures, its number in a shape.
    pub(crate) numbers: Vec<usize>,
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
        let shapes_of = rules.iter().map(|rule| rule.queries.shapes.iter().map(&mut index_of).collect()).collect();
        Self { triggers: Triggers::new(&rules), rules, shapes, shapes_of, merged: Mutex::default() }
    }

    pub(crate) fn position(&self, id: &str) -> Option<usize> {
        self.rules.iter().position(|rule| rule.id == id)
    }

    /// A query with at least these shapes. Compiling costs more than a few needless patterns, so any superset will do.
    pub(crate) fn merged(&self, shapes: &FixedBitSet) -> Arc<Merged> {
        let mut known = self.merged.lock().unwrap_or_else(PoisonError::into_inner);
        let smallest = known
            .iter()
            .filter(|merged| merged.shapes.is_superset(shapes))
            .min_by_key(|merged| merged.shapes.count_ones(..));
        smallest.cloned().unwrap_or_else(|| {
            let merged = Self::exactly(shapes);
            known.push(merged.clone());
            merged
        })
    }

    pub(crate) fn exactly(shapes: &FixedBitSet) -> Arc<Merged> {
        Arc::new(Merged { shapes: shapes.clone(), compiled: OnceLock::new() })
    }

    pub(crate) fn compiled<'m>(&self, merged: &'m Merged) -> &'m Compiled {
        merged.compiled.get_or_init(|| {
            let shapes: Vec<_> = merged.shapes.ones().collect();
            let text = shapes.iter().map(|&shape| self.shapes[shape].text.as_str()).collect::<Vec<_>>().join("\n");
            let query = Query::new(&testvet_python::language(), &text).expect("each shape compiled alone");
            let numbers = query
                .capture_names()
                .iter()
                .map(|name| name.parse().expect("a shape's captures are numbers"))
                .collect();
            Compiled { query, shapes, numbers }
        })
    }
}
