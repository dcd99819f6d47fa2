//! The matches that the check of one file has needed, found on demand.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use testvet_python::{Budget, Field, Module, ModuleId, Node, NodeKey, is_anchor};

use super::bindings::Bindings;
use super::compile::Pattern;
use super::pattern::{Match, Matcher, Reference, Slot, put_in_order};
use super::regexes::Regexes;

/// They are all kept, so this bounds memory.
const MAX_MATCHES: usize = 1_000_000;

type Few<'a> = SmallVec<[Match<'a>; 1]>;

/// The matches of one pattern in some code.
#[derive(Default)]
pub(crate) struct Matches<'a> {
    /// In the order of their sites.
    pub(crate) all: Vec<Match<'a>>,
    by_anchor: std::cell::OnceCell<FxHashMap<NodeKey, SmallVec<[usize; 2]>>>,
}

impl<'a> Matches<'a> {
    /// Those whose sites start in a range.
    pub(crate) fn starting_in(&self, range: Range<usize>) -> &[Match<'a>] {
        let later =
            &self.all[self.all.partition_point(|it| it.site().range().start < range.start)..];
        &later[..later.partition_point(|found| found.site().range().start < range.end)]
    }

    /// Those that are judged when a run passes this node.
    pub(crate) fn anchored_at(&self, node: Node<'a>) -> impl Iterator<Item = &Match<'a>> {
        let by_anchor = self.by_anchor.get_or_init(|| {
            let mut by_anchor = FxHashMap::<_, SmallVec<_>>::default();
            for (index, found) in self.all.iter().enumerate() {
                by_anchor.entry(anchor(found.site()).key()).or_default().push(index);
            }
            by_anchor
        });
        by_anchor.get(&node.key()).into_iter().flatten().map(|&index| &self.all[index])
    }
}

/// The call, statement or function that a run passes when it passes this node.
pub(crate) fn anchor(site: Node) -> Node {
    let outer = site.ancestors().find(|&node| is_anchor(node));
    let outer = outer.or_else(|| site.children().next()).unwrap_or(site);
    outer.child(Field::Definition).unwrap_or(outer)
}

pub(crate) struct Sites<'a> {
    /// With this, tree-sitter's engine finds the matches.
    reference: Option<&'a Reference>,
    /// Matches that fail their first predicate may be left out.
    sifts: bool,
    budget: &'a Budget,
    matcher: Option<Box<Matcher<'a>>>,
    /// By the code that was searched, and the address of the pattern.
    found: FxHashMap<(NodeKey, usize), Rc<Matches<'a>>>,
    /// What tree-sitter's engine found in each module, unless that was too much for one query.
    merged: FxHashMap<ModuleId, Option<Vec<Vec<Match<'a>>>>>,
    /// The answers that hold for a whole module, by that and the address of the question.
    answers: FxHashMap<(ModuleId, usize), bool>,
    /// The search for one pattern used up the budget.
    pub(crate) has_slow_pattern: bool,
}

impl<'a> Sites<'a> {
    pub(crate) fn new(reference: Option<&'a Reference>, budget: &'a Budget, sifts: bool) -> Self {
        Self {
            reference,
            sifts,
            budget,
            matcher: None,
            found: FxHashMap::default(),
            merged: FxHashMap::default(),
            answers: FxHashMap::default(),
            has_slow_pattern: false,
        }
    }

    /// Matches that include all those in a node, and in the top-level statement around it.
    pub(crate) fn around(&mut self, pattern: &Pattern, node: Node<'a>) -> Rc<Matches<'a>> {
        let is_local = pattern.shape.is_local && self.reference.is_none();
        let root = if is_local { node.top_level() } else { node.module().root() };
        let key = (root.key(), std::ptr::from_ref(pattern).addr());
        if let Some(known) = self.found.get(&key) {
            return known.clone();
        }
        let had_budget = !self.budget.is_exhausted();
        let mut all = if had_budget { self.search(pattern, root) } else { Vec::new() };
        self.has_slow_pattern |= had_budget && self.budget.is_exhausted();
        put_in_order(&mut all);
        self.found.entry(key).or_insert(Rc::new(Matches { all, ..Matches::default() })).clone()
    }

    /// True only if no match has its site at or around a node. That saves a look at each ancestor.
    pub(crate) fn has_none_around(&mut self, pattern: &Pattern, node: Node<'a>) -> bool {
        !pattern.shape.is_site_root && self.around(pattern, node).all.is_empty()
    }

    /// The matches whose site is this node.
    pub(crate) fn at(&mut self, pattern: &Pattern, node: Node<'a>) -> Few<'a> {
        let shape = &pattern.shape;
        // Many sites may ask about their module, so that answer is kept.
        if self.reference.is_none() && shape.is_site_root && node.parent().is_some() {
            let (mut found, budget) = (Few::new(), self.budget);
            self.sifting(pattern, |matcher, mut sieve| {
                matcher.at(shape, node, budget, &mut sieve, &mut |it| found.push(it))
            });
            if found.len() > 1 {
                let mut all = found.into_vec();
                put_in_order(&mut all);
                return all.into();
            }
            return found;
        }
        let start = node.range().start;
        let near = self.around(pattern, node);
        near.starting_in(start..start + 1).iter().filter(|it| it.site() == node).cloned().collect()
    }

    /// The matches that are judged when a run passes this node.
    pub(crate) fn anchored_at(&mut self, pattern: &Pattern, node: Node<'a>) -> Few<'a> {
        if self.reference.is_none() && pattern.shape.is_own_anchor {
            return self.at(pattern, node);
        }
        self.around(pattern, node).anchored_at(node).cloned().collect()
    }

    pub(super) fn file_matches(&mut self, regexes: &Regexes, module: &Module) -> bool {
        // A BOM would come between `^` and the first line.
        self.once(module, regexes, || regexes.is_match(module.text_without_bom()))
    }

    /// Answers a question about a whole module only the first time that it is asked. A question is
    /// known by its address, so it must be part of a compiled rule, and stand for one answer only.
    pub(super) fn once<Q>(
        &mut self,
        module: &Module,
        question: &Q,
        answer: impl FnOnce() -> bool,
    ) -> bool {
        let key = (module.id(), std::ptr::from_ref(question).addr());
        *self.answers.entry(key).or_insert_with(answer)
    }

    fn search(&mut self, pattern: &Pattern, root: Node<'a>) -> Vec<Match<'a>> {
        let (mut all, budget) = (Vec::new(), self.budget);
        if let Some(reference) = self.reference {
            let index = reference.index_of(&pattern.shape);
            let merged =
                self.merged.entry(root.module().id()).or_insert_with(|| reference.all_in(root));
            let found = match merged {
                Some(merged) => Some(merged[index].clone()),
                None => reference.one_in(index, root),
            };
            if found.is_none() {
                budget.spend(usize::MAX);
            }
            return found.unwrap_or_default();
        }
        let mut keep = |found| {
            if all.len() == MAX_MATCHES {
                budget.spend(usize::MAX);
            } else if pattern.may_hold(&found, &Bindings::none()) {
                all.push(found);
            }
        };
        self.sifting(pattern, |matcher, mut sieve| {
            matcher.within(&pattern.shape, root, budget, &mut sieve, &mut keep)
        });
        all
    }

    /// Lends out a matcher, and the pattern's sieve. That may start a search of its own.
    fn sifting(
        &mut self,
        pattern: &Pattern,
        search: impl FnOnce(&mut Matcher<'a>, &mut dyn FnMut(Slot, Node<'a>) -> bool),
    ) {
        let mut matcher = self.matcher.take().unwrap_or_default();
        search(&mut matcher, &mut |slot, node| {
            !self.sifts || pattern.passes_sieve(slot, node, self)
        });
        self.matcher = Some(matcher);
    }
}
