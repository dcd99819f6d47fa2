//! tree-sitter's own query engine.

use std::ops::ControlFlow;
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};
use testvet_python::KindId;
use testvet_python::{ModuleId, Node, language};
use tree_sitter::{Query, QueryCursor, QueryCursorOptions, QueryCursorState, StreamingIterator};

use super::grammar::name_of;
use super::{Match, Shape, Slot};

/// Partial matches that a query may hold at once. Its cost grows with their square.
const MAX_PARTIAL_MATCHES: u32 = 4096;
const MAX_MATCHES: usize = 4_000_000;
/// tree-sitter reports its progress once in so much work, so this limit is not one of time.
const MAX_REPORTS: usize = 20_000_000;

/// Some shapes, compiled when first run.
pub(crate) struct Reference {
    texts: Vec<String>,
    /// `None` if tree-sitter refuses one of them.
    merged: OnceLock<Option<Query>>,
    alone: Vec<OnceLock<Option<Query>>>,
    /// For the address of each shape, the index of its text.
    indices: FxHashMap<usize, usize>,
}

impl Reference {
    pub(crate) fn new<'s>(shapes: impl Iterator<Item = &'s Shape>) -> Self {
        let mut by_text = FxHashMap::default();
        let (mut texts, mut indices) = (Vec::new(), FxHashMap::default());
        for shape in shapes {
            let index = *by_text.entry(shape.root.to_string()).or_insert_with_key(|text| {
                texts.push(text.clone());
                texts.len() - 1
            });
            indices.insert(std::ptr::from_ref(shape).addr(), index);
        }
        Self {
            alone: texts.iter().map(|_| OnceLock::new()).collect(),
            texts,
            merged: OnceLock::new(),
            indices,
        }
    }

    pub(crate) fn index_of(&self, shape: &Shape) -> usize {
        self.indices[&std::ptr::from_ref(shape).addr()]
    }

    /// The matches of every shape under a module's root, by index. `None` if that is too much for one query.
    pub(crate) fn all_in<'a>(&self, root: Node<'a>) -> Option<Vec<Vec<Match<'a>>>> {
        let compile = || Query::new(&language(), &self.texts.join("\n")).ok();
        run(self.merged.get_or_init(compile).as_ref()?, root)
    }

    /// The matches of one. `None` if that is too much, and none if tree-sitter calls it impossible.
    pub(crate) fn one_in<'a>(&self, index: usize, root: Node<'a>) -> Option<Vec<Match<'a>>> {
        match self.alone[index].get_or_init(|| Query::new(&language(), &self.texts[index]).ok()) {
            Some(query) => run(query, root)?.pop(),
            None => Some(Vec::new()),
        }
    }
}

fn run<'a>(query: &Query, root: Node<'a>) -> Option<Vec<Vec<Match<'a>>>> {
    let slots: Vec<_> =
        query.capture_names().iter().map(|name| Slot(name.parse().unwrap_or(0))).collect();
    let mut reports = 0;
    let mut count_report = |_: &QueryCursorState| {
        reports += 1;
        if reports < MAX_REPORTS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let mut cursor = QueryCursor::new();
    cursor.set_match_limit(MAX_PARTIAL_MATCHES);
    let options = QueryCursorOptions::new().progress_callback(&mut count_report);
    // Shapes have no text predicates, so the query needs no text.
    let mut matches =
        cursor.matches_with_options(query, root.module().tree_sitter_root(), &[][..], options);
    let mut all = vec![Vec::new(); query.pattern_count()];
    let mut count = 0;
    while count < MAX_MATCHES
        && let Some(found) = matches.next()
    {
        let captures = found
            .captures()
            .iter()
            .map(|it| Some((slots[it.index as usize], root.module().node_for(it.node)?)));
        all[found.pattern_index].extend(captures.collect::<Option<_>>().and_then(Match::new));
        count += 1;
    }
    drop(matches);
    // A cancelled query, and one that dropped matches, both look like one that finished.
    let is_complete =
        reports < MAX_REPORTS && count < MAX_MATCHES && !cursor.did_exceed_match_limit();
    if is_complete { Some(all) } else { None }
}

/// Which nodes stand for a supertype, such as `expression`. Only tree-sitter's tree knows.
#[derive(Default)]
pub(super) struct Supertypes(FxHashMap<(KindId, ModuleId), FxHashSet<u32>>);

impl Supertypes {
    pub(super) fn has(&mut self, supertype: KindId, node: Node) -> bool {
        static QUERIES: OnceLock<Vec<(u16, Query)>> = OnceLock::new();
        let compile = |&id: &u16| {
            let text = format!("({}) @0", name_of(KindId(id)));
            Some((id, Query::new(&language(), &text).ok()?))
        };
        let find = || {
            let queries = QUERIES
                .get_or_init(|| language().supertypes().iter().filter_map(compile).collect());
            let found = queries
                .iter()
                .filter(|(id, _)| *id == supertype.0)
                .filter_map(|(_, it)| run(it, node.module().root()));
            found.flatten().flatten().map(|found| found.site().index()).collect()
        };
        self.0.entry((supertype, node.module().id())).or_insert_with(find).contains(&node.index())
    }
}
