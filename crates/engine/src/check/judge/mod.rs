//! Judges each site in every context that reaches it, and decides where to report it.

mod relations;
mod solve;

use std::collections::BTreeMap;
use std::rc::Rc;

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};
use testvet_python::{
    Caller, Collector, Context, Entry, Kind, Node, NodeKey, Phase, Refusal, Role, Run, StepId,
};

use self::solve::{Assumed, Solver};
use crate::check::sites::{Match, Sites, Stop, is_anchor};
use crate::rule::Report;
use crate::rule::set::RuleSet;
use crate::rule::template::Slot;

/// A site whose predicates hold.
pub(crate) struct Hit<'a> {
    pub(crate) rule: usize,
    /// Absent for a rule that doesn't follow calls.
    pub(crate) entry: Option<Entry<'a>>,
    pub(crate) callers: Vec<Caller<'a>>,
    pub(crate) site: Node<'a>,
    /// The code behind each of the rule's captures.
    pub(crate) captures: Vec<Option<Node<'a>>>,
}

/// The calls that lead to a site, and then the site.
type Route = Vec<NodeKey>;

fn route(callers: &[Caller], site: Node) -> Route {
    callers.iter().map(|caller| caller.node.key()).chain([site.key()]).collect()
}

impl<'a> Hit<'a> {
    /// The function that the finding is in.
    pub(crate) fn function(&self) -> Option<Node<'a>> {
        let start = self.entry.map_or(self.site, |entry| entry.node);
        start.ancestors().find(|node| node.kind() == Kind::FunctionDefinition)
    }

    pub(crate) fn slot(&self, slot: Slot) -> Option<Node<'a>> {
        match slot {
            Slot::Test => self.function().map(Node::name),
            Slot::Capture(capture) => self.captures[capture.0],
        }
    }

    /// Where the finding goes.
    pub(crate) fn place(&self, rules: &RuleSet, context: Context) -> Node<'a> {
        let outermost = self.callers.first().map_or(self.site, |caller| caller.node);
        let Some(entry) = self.entry else { return outermost };
        let place = if rules.rules[self.rule].report == Report::Test {
            entry.node.name()
        } else {
            outermost
        };
        // A test that is inherited from another file is reported at the class that inherits it.
        entry.class.filter(|_| !place.is_in(context.checked)).map_or(place, Node::name)
    }
}

struct Judge<'a> {
    context: Context<'a>,
    rules: &'a RuleSet,
    sites: Sites<'a>,
    collector: Collector<'a>,
    /// For a function and a rule, the routes that the function decides without its callers.
    decided_alone: FxHashMap<(NodeKey, usize), Rc<FxHashSet<Route>>>,
}

/// Finds the hits in the checked file. `triggered` gives the rules for each piece that needs any.
pub(crate) fn hits<'a>(
    context: Context<'a>,
    rules: &'a RuleSet,
    triggered: &BTreeMap<usize, FixedBitSet>,
) -> Result<Vec<Hit<'a>>, Stop> {
    let Some(&first_piece) = triggered.keys().next() else { return Ok(Vec::new()) };
    let active = triggered.values().fold(FixedBitSet::new(), |all, rules| &all | rules);
    let (sites, collector) = (Sites::new(rules, active.clone()), Collector::new(context));
    let mut judge = Judge { context, rules, sites, collector, decided_alone: FxHashMap::default() };
    let mut hits = Vec::new();
    let mut entered = FxHashSet::default();
    for (&piece, piece_rules) in triggered {
        let root = context.checked.syntax(piece);
        root.tree_sitter_root().map_err(Stop::Refused)?;
        let (following, lexical): (Vec<_>, Vec<_>) =
            piece_rules.ones().partition(|&rule| rules.rules[rule].follows_calls);
        hits.extend(judge.in_place(root, &lexical, false));
        for entry in if following.is_empty() { Vec::new() } else { judge.collector.entries(root) } {
            let is_new = |&rule: &usize| {
                entered.insert((entry.role, entry.node.key(), entry.class.map(Node::key), rule))
            };
            let applicable = following
                .iter()
                .copied()
                .filter(|&rule| starts_from(rules.rules[rule].report, entry.role));
            let found = judge.along_runs(entry, &applicable.filter(is_new).collect::<Vec<_>>());
            hits.extend(found.into_iter().filter(|hit| judge.belongs_to_entry(hit, entry)));
        }
        judge.check_limits()?;
    }
    let lexical: Vec<_> = active.ones().filter(|&rule| !rules.rules[rule].follows_calls).collect();
    hits.extend(judge.in_place(context.checked.syntax(first_piece), &lexical, true));
    judge.check_limits().map(|()| hits)
}

fn starts_from(report: Report, role: Role) -> bool {
    match report {
        Report::Site => true,
        Report::Entry => role != Role::Helper,
        Report::Test => role == Role::Test,
    }
}

impl<'a> Judge<'a> {
    fn check_limits(&mut self) -> Result<(), Stop> {
        let exhausted =
            || self.context.effort.is_exhausted().then_some(Stop::Refused(Refusal::TooMuchEffort));
        self.sites.stop.take().or_else(exhausted).map_or(Ok(()), Err)
    }

    /// Those of the rules whose main query needs this kind of tree.
    fn needing(&self, rules: &[usize], is_whole: bool) -> Vec<usize> {
        let needs = |&rule: &usize| {
            let queries = &self.rules.rules[rule].queries;
            queries
                .main
                .iter()
                .any(|pattern| queries.shapes[pattern.shape].spans_definitions == is_whole)
        };
        rules.iter().copied().filter(needs).collect()
    }

    /// Judges each site in a tree once, where it stands.
    fn in_place(&mut self, node: Node<'a>, rules: &[usize], is_whole: bool) -> Vec<Hit<'a>> {
        let rules = self.needing(rules, is_whole);
        if rules.is_empty() {
            return Vec::new();
        }
        let (mut run, mut assumed) = (Run::lexical(self.context), Assumed::default());
        let matches = self.sites.around(node, is_whole);
        matches
            .all
            .iter()
            .flat_map(|found| self.judge(found, &rules, &mut run, None, &mut assumed))
            .collect()
    }

    /// Judges the sites that an entry reaches, in each of its parameter cases.
    fn along_runs(&mut self, entry: Entry<'a>, rules: &[usize]) -> Vec<Hit<'a>> {
        if rules.is_empty() {
            return Vec::new();
        }
        let by_tree = [false, true].map(|is_whole| (is_whole, self.needing(rules, is_whole)));
        let (mut run, mut assumed) = (Run::of(self.context, entry, None), Assumed::default());
        let mut hits = Vec::new();
        let mut seen = FxHashSet::default();
        for case in 0..run.case_count() {
            if self.context.effort.is_exhausted() {
                break;
            }
            run.follow_case(case);
            for step in run.steps() {
                // What a function's decorators do belongs to the import of its module.
                let is_borrowed =
                    entry.role != Role::Import && run.phase(step) == Some(Phase::Import);
                let node = run.node(step);
                for (is_whole, rules) in by_tree
                    .iter()
                    .filter(|(_, rules)| !rules.is_empty() && !is_borrowed && is_anchor(node))
                {
                    for found in self.sites.around(node, *is_whole).anchored_at(node) {
                        let found = self.judge(found, rules, &mut run, Some(step), &mut assumed);
                        let identity = |hit: &Hit| {
                            (
                                hit.rule,
                                route(&hit.callers, hit.site),
                                hit.captures
                                    .iter()
                                    .flatten()
                                    .map(|node| node.key())
                                    .collect::<Vec<_>>(),
                            )
                        };
                        hits.extend(found.into_iter().filter(|hit| seen.insert(identity(hit))));
                    }
                }
            }
        }
        hits
    }

    fn judge(
        &mut self,
        found: &Match<'a>,
        rules: &[usize],
        run: &mut Run<'a>,
        step: Option<StepId>,
        assumed: &mut Assumed<'a>,
    ) -> Vec<Hit<'a>> {
        let mut hits = Vec::new();
        let all = self.rules;
        let has_shape = |&&rule: &&usize| {
            all.rules[rule]
                .queries
                .main
                .iter()
                .any(|pattern| all.shapes_of[rule][pattern.shape] == found.shape)
        };
        for &rule in rules.iter().filter(has_shape).filter(|_| !found.site.has_error()) {
            let had_effort = !self.context.effort.is_exhausted();
            let mut solver = Solver {
                context: self.context,
                rules: self.rules,
                rule,
                sites: &mut self.sites,
                run,
                assumed,
                step,
            };
            if let Some(captures) = solver.solve(found) {
                let callers = step.map(|step| run.callers(step)).unwrap_or_default();
                hits.push(Hit { rule, entry: run.entry(), callers, site: found.site, captures });
            }
            if had_effort && self.context.effort.is_exhausted() {
                self.sites.stop.get_or_insert(Stop::SlowPredicates { rule });
            }
        }
        hits
    }

    /// Whether this entry is the one to report a hit, and not a helper or fixture on the way.
    fn belongs_to_entry(&mut self, hit: &Hit<'a>, entry: Entry<'a>) -> bool {
        match self.rules.rules[hit.rule].report {
            Report::Test => true,
            Report::Entry => hit.callers.first().is_none_or(|first| first.step.is_some()),
            Report::Site => {
                let inherited = Some((entry.node, &hit.callers[..]))
                    .filter(|_| !entry.node.is_in(self.context.checked));
                let helpers = hit
                    .callers
                    .iter()
                    .enumerate()
                    .rev()
                    .map(|(index, caller)| (caller.function, &hit.callers[index + 1..]));
                !helpers.chain(inherited).any(|(function, rest)| {
                    self.routes_alone(function, hit.rule).contains(&route(rest, hit.site))
                })
            }
        }
    }

    fn routes_alone(&mut self, function: Node<'a>, rule: usize) -> Rc<FxHashSet<Route>> {
        if let Some(known) = self.decided_alone.get(&(function.key(), rule)) {
            return known.clone();
        }
        let entry = self.collector.alone(function);
        let routes = self
            .along_runs(entry, &[rule])
            .iter()
            .map(|hit| route(&hit.callers, hit.site))
            .collect();
        self.decided_alone.entry((function.key(), rule)).or_insert(Rc::new(routes)).clone()
    }
}
