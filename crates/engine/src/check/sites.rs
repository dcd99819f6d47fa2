//! Runs the merged query over a tree, once, and indexes its matches.

use std::ops::ControlFlow;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use testvet_python::{Field, Kind, Node, NodeKey, Refusal};
use tree_sitter::{QueryCursor, QueryCursorOptions, QueryCursorState, StreamingIterator};

use crate::rule::set::{Merged, Purpose, RuleSet};

/// Partial matches that a query may hold at once. Its cost grows with their square.
const MAX_PARTIAL_MATCHES: u32 = 2048;
const MAX_MATCHES: usize = 2_000_000;
/// For all the queries over one checked file. tree-sitter reports no measure of its work, so this one is time.
const MAX_QUERY_TIME: Duration = Duration::from_secs(5);

/// Why the check of a file was given up.
pub(crate) enum Stop {
    Refused(Refusal),
    SlowQuery { rules: Vec<usize> },
    SlowPredicates { rule: usize },
}

pub(crate) struct Match<'a> {
    pub(crate) shape: usize,
    pub(crate) site: Node<'a>,
    /// By their numbers in the shape. Of a repeated capture, the first.
    pub(crate) captures: SmallVec<[(usize, Node<'a>); 2]>,
}

#[derive(Default)]
pub(crate) struct Matches<'a> {
    /// In the order of their sites.
    pub(crate) all: Vec<Match<'a>>,
    by_anchor: FxHashMap<NodeKey, Vec<usize>>,
}

impl<'a> Matches<'a> {
    /// Those whose sites start in a range.
    pub(crate) fn starting_in(&self, range: std::ops::Range<usize>) -> &[Match<'a>] {
        let later =
            &self.all[self.all.partition_point(|found| found.site.range().start < range.start)..];
        &later[..later.partition_point(|found| found.site.range().start < range.end)]
    }

    pub(crate) fn at(&self, node: Node<'a>) -> impl Iterator<Item = &Match<'a>> {
        self.starting_in(node.range().start..node.range().start + 1)
            .iter()
            .filter(move |found| found.site == node)
    }

    /// Those that are judged when a run passes this node.
    pub(crate) fn anchored_at(&self, node: Node<'a>) -> impl Iterator<Item = &Match<'a>> {
        self.by_anchor.get(&node.key()).into_iter().flatten().map(|&index| &self.all[index])
    }
}

pub(crate) fn is_anchor(node: Node) -> bool {
    node.kind() == Kind::Call
        || node.kind().is_function()
        || node.is_statement()
        || node.kind() == Kind::ClassDefinition
}

/// The call, statement or function that a run passes when it passes this node.
fn anchor(site: Node) -> Node {
    let outer = site
        .ancestors()
        .find(|&node| is_anchor(node))
        .or_else(|| site.children().next())
        .unwrap_or(site);
    outer.child(Field::Definition).unwrap_or(outer)
}

/// The matches in each tree that the check of one file has needed.
pub(crate) struct Sites<'a> {
    rules: &'a RuleSet,
    /// The rules that were triggered in the file.
    active: FixedBitSet,
    /// For a piece's tree, and for a whole file's.
    queries: [Option<Arc<Merged>>; 2],
    found: FxHashMap<(NodeKey, bool), Rc<Matches<'a>>>,
    time_left: Duration,
    /// Once set, every tree seems empty, and the file's results must be thrown away.
    pub(crate) stop: Option<Stop>,
}

impl<'a> Sites<'a> {
    pub(crate) fn new(rules: &'a RuleSet, active: FixedBitSet) -> Self {
        let mut sites = Self {
            rules,
            active,
            queries: [None, None],
            found: FxHashMap::default(),
            time_left: MAX_QUERY_TIME,
            stop: None,
        };
        sites.queries = [false, true].map(|is_whole| {
            let shapes = sites.shapes(sites.active.ones(), is_whole);
            (!shapes.is_clear()).then(|| rules.merged(&shapes, is_whole))
        });
        sites
    }

    fn shapes(&self, rules: impl Iterator<Item = usize>, is_whole: bool) -> FixedBitSet {
        let all = rules.flat_map(|rule| &self.rules.shapes_of[rule]).copied();
        all.filter(|&shape| self.rules.shapes[shape].spans_definitions == is_whole).collect()
    }

    /// The matches in the tree that holds a node: that of its piece, or of its whole file.
    pub(crate) fn around(&mut self, node: Node<'a>, is_whole: bool) -> Rc<Matches<'a>> {
        let root = if is_whole {
            Some(node.module().whole_syntax())
        } else {
            node.in_piece().map(Node::tree_root)
        };
        let (Some(root), Some(merged), None) =
            (root, self.queries[usize::from(is_whole)].clone(), &self.stop)
        else {
            return Rc::default();
        };
        if let Some(known) = self.found.get(&(root.key(), is_whole)) {
            return known.clone();
        }
        let found = self.search(root, &merged).or_else(|stop| match stop {
            Stop::SlowQuery { .. } => self.search_rule_by_rule(root, is_whole),
            refused => Err(refused),
        });
        let mut all = found.map_err(|stop| self.stop = Some(stop)).unwrap_or_default();
        all.sort_by_key(|found| (found.site.range().start, found.shape));
        let mut by_anchor = FxHashMap::<_, Vec<_>>::default();
        all.iter().enumerate().for_each(|(index, found)| {
            by_anchor.entry(anchor(found.site).key()).or_default().push(index)
        });
        self.found
            .entry((root.key(), is_whole))
            .or_insert(Rc::new(Matches { all, by_anchor }))
            .clone()
    }

    /// The merged query can't say whose pattern was slow, and may hold patterns that this file doesn't need.
    fn search_rule_by_rule(
        &mut self,
        root: Node<'a>,
        is_whole: bool,
    ) -> Result<Vec<Match<'a>>, Stop> {
        let was_out_of_time = self.time_left.is_zero();
        let mut all = Vec::new();
        let mut slowest = (Duration::ZERO, Vec::new());
        for shape in self.shapes(self.active.ones(), is_whole).ones() {
            let rules: Vec<_> = self
                .active
                .ones()
                .filter(|&rule| self.rules.shapes_of[rule].contains(&shape))
                .collect();
            let merged = RuleSet::exactly(&[shape].into_iter().collect());
            self.rules.compiled(&merged);
            let (budget, before) = (MAX_QUERY_TIME / 5, self.time_left);
            self.time_left = budget;
            all.append(
                &mut self
                    .search(root, &merged)
                    .map_err(|_| Stop::SlowQuery { rules: rules.clone() })?,
            );
            let spent = budget - self.time_left;
            self.time_left = before.saturating_sub(spent);
            slowest = slowest.max((spent, rules));
        }
        if was_out_of_time { Err(Stop::SlowQuery { rules: slowest.1 }) } else { Ok(all) }
    }

    fn search(&mut self, root: Node<'a>, merged: &Merged) -> Result<Vec<Match<'a>>, Stop> {
        let tree = root.tree_sitter_root().map_err(Stop::Refused)?;
        let compiled = self.rules.compiled(merged);
        let started = Instant::now();
        let allowed = self.time_left;
        let mut check_time = |_: &QueryCursorState| {
            if started.elapsed() < allowed {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        };
        let mut cursor = QueryCursor::new();
        cursor.set_match_limit(MAX_PARTIAL_MATCHES);
        // Shapes have no text predicates, so the query needs no text.
        let options = QueryCursorOptions::new().progress_callback(&mut check_time);
        let mut matches = cursor.matches_with_options(&compiled.query, tree, &[][..], options);
        let mut all = Vec::new();
        while let Some(found) = matches.next().filter(|_| all.len() < MAX_MATCHES) {
            let purposes = found
                .captures()
                .iter()
                .map(|capture| (compiled.captures[capture.index as usize], capture.node));
            if purposes
                .clone()
                .any(|(purpose, node)| matches!(purpose, Purpose::Kind(id) if id != node.kind_id()))
            {
                continue;
            }
            let numbered = purposes.filter_map(|(purpose, node)| match purpose {
                Purpose::Numbered(number) => Some((number, root.captured(node)?)),
                Purpose::Kind(_) => None,
            });
            let mut captures: SmallVec<[_; 2]> = numbered.collect();
            captures.sort_by_key(|&(number, _)| number);
            captures.dedup_by_key(|&mut (number, _)| number);
            if let Some(&(0, site)) = captures.first() {
                all.push(Match { shape: compiled.shapes[found.pattern_index], site, captures });
            }
        }
        drop(matches);
        self.time_left = allowed.saturating_sub(started.elapsed());
        // A cancelled query, and one that dropped matches, both look like one that finished.
        let is_complete = !self.time_left.is_zero()
            && !cursor.did_exceed_match_limit()
            && all.len() < MAX_MATCHES;
        if is_complete { Ok(all) } else { Err(Stop::SlowQuery { rules: Vec::new() }) }
    }
}
