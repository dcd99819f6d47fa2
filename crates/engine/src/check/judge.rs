//! Judges each site in every context that reaches it, and decides which context reports it.

use std::rc::Rc;

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};
use testvet_python::{Entry, Node, NodeKey, Refusal, Role, StepId};
use testvet_python::{GrammarNode, Moment, Suite, Trace, is_anchor};

use super::hit::Hit;
use super::rule_set::RuleSet;
use crate::query::pattern::Match;
use crate::query::{Assumed, Engine, Extent, Pattern, Route, Sites, Solver, Stop, route};
use crate::rule::Report;

/// Why the check of a file was given up, and the rule that was being judged.
pub(super) struct Failure {
    pub(super) stop: Stop,
    pub(super) rule: Option<usize>,
}

/// What the predicates of one entry, or of code that is judged where it stands, are asked of.
struct Context<'a> {
    trace: Trace<'a>,
    assumed: Assumed<'a>,
}

pub(super) struct Judge<'a> {
    suite: Suite<'a>,
    rules: &'a RuleSet,
    sites: Sites<'a>,
    is_exhaustive: bool,
    /// A test is being followed for the sake of its fixture.
    is_confirming: bool,
    /// The rule that used up the file's effort.
    slow_rule: Option<usize>,
    /// For a function and a rule, the routes that the function decides without its callers.
    decided_alone: FxHashMap<(NodeKey, usize), Rc<FxHashSet<Route>>>,
}

/// Whether a fixture answers for its own sites, and its tests don't.
fn is_per_entry(report: Report) -> bool {
    matches!(report, Report::Entry | Report::Nearest)
}

fn starts_from(report: Report, role: Role) -> bool {
    match report {
        Report::Site => true,
        Report::Entry => role != Role::Helper,
        Report::Nearest => matches!(role, Role::Test | Role::Fixture),
        Report::Test => role == Role::Test,
    }
}

impl<'a> Judge<'a> {
    pub(super) fn new(suite: Suite<'a>, rules: &'a RuleSet, is_exhaustive: bool) -> Self {
        let engine = if is_exhaustive { rules.reference() } else { &Engine::Own };
        let sites = Sites::new(engine, &suite);
        let (slow_rule, decided_alone) = Default::default();
        Self { suite, rules, sites, is_exhaustive, is_confirming: false, slow_rule, decided_alone }
    }

    /// Finds the hits in the checked file.
    pub(super) fn hits(mut self, rules: &FixedBitSet) -> Result<Vec<Hit<'a>>, Failure> {
        let module = self.suite.resolver.checked;
        let mut hits = Vec::new();
        let mut entered = FxHashSet::default();
        for piece in 0..module.pieces().len() {
            let root = module.syntax(piece);
            root.check_depth().map_err(|it| Failure { stop: Stop::Refused(it), rule: None })?;
            hits.extend(self.in_place(root, rules));
            let following: Vec<_> =
                rules.ones().filter(|&it| self.rules.rules[it].follows_calls).collect();
            for entry in if following.is_empty() { Vec::new() } else { self.suite.entries(root) } {
                let key = (entry.role, entry.node.key(), entry.class.map(Node::key));
                let mut rules = following.clone();
                rules.retain(|&it| {
                    starts_from(self.rules.rules[it].report, entry.role)
                        && entered.insert((key, it))
                });
                let mut found = self.along_runs(entry, &rules);
                found.retain(|hit| self.belongs_to_entry(hit, entry));
                hits.extend(self.confirmed(found, entry));
            }
            self.check_limits()?;
        }
        hits.extend(self.in_place(module.whole_syntax(), rules));
        self.check_limits()?;
        Ok(hits)
    }

    fn check_limits(&mut self) -> Result<(), Failure> {
        let stop = match self.sites.stop.take() {
            Some(stop) => stop,
            None if self.suite.resolver.effort.is_exhausted() => {
                Stop::Refused(Refusal::TooMuchEffort)
            }
            None => return Ok(()),
        };
        Err(Failure { stop, rule: self.slow_rule })
    }

    /// Judges each site in a tree once, where it stands, for the rules that don't follow calls.
    fn in_place(&mut self, root: Node<'a>, rules: &FixedBitSet) -> Vec<Hit<'a>> {
        let mut context =
            Context { trace: Trace::lexical(self.suite.clone()), assumed: Assumed::default() };
        let mut hits = Vec::new();
        for rule in rules.ones().filter(|&it| !self.rules.rules[it].follows_calls) {
            for pattern in &self.rules.rules[rule].queries.main {
                if pattern.shape.spans_definitions != root.is_in_whole_tree() {
                    continue;
                }
                self.on_behalf_of(rule, |judge| {
                    for found in &judge.sites.around(pattern, root).all {
                        hits.extend(judge.judge(rule, pattern, found, &mut context, None));
                    }
                });
            }
        }
        hits
    }

    /// Notes the rule if its work passes a limit.
    fn on_behalf_of(&mut self, rule: usize, work: impl FnOnce(&mut Self)) {
        let has_stopped =
            |judge: &Self| judge.sites.stop.is_some() || judge.suite.resolver.effort.is_exhausted();
        if has_stopped(self) {
            return;
        }
        work(self);
        if has_stopped(self) {
            self.slow_rule.get_or_insert(rule);
        }
    }

    /// Judges the sites that an entry reaches, in each of its parameter cases.
    fn along_runs(&mut self, entry: Entry<'a>, rules: &[usize]) -> Vec<Hit<'a>> {
        if rules.is_empty() {
            return Vec::new();
        }
        let trace = Trace::of(self.suite.clone(), entry, None);
        let mut context = Context { trace, assumed: Assumed::default() };
        let mut hits = Vec::new();
        let mut seen = FxHashSet::default();
        for case in 0..context.trace.case_count() {
            if self.suite.resolver.effort.is_exhausted() {
                break;
            }
            if !self.is_exhaustive && context.trace.is_repeat(case) {
                continue;
            }
            context.trace.follow_case(case);
            for step in context.trace.steps() {
                // What a function's decorators do belongs to the import of its module.
                let is_borrowed = entry.role != Role::Import
                    && context.trace.moment(step) == Some(Moment::Import);
                let node = context.trace.node(step);
                if is_borrowed || !is_anchor(node) {
                    continue;
                }
                for hit in self.at_step(rules, &mut context, step) {
                    let captures: Vec<_> =
                        hit.captures.iter().flatten().map(|it| it.key()).collect();
                    if seen.insert((hit.rule, hit.route(), captures, hit.value.clone())) {
                        hits.push(hit);
                    }
                }
            }
        }
        hits
    }

    fn at_step(
        &mut self,
        rules: &[usize],
        context: &mut Context<'a>,
        step: StepId,
    ) -> Vec<Hit<'a>> {
        let (all, node) = (self.rules, context.trace.node(step));
        let mut hits = Vec::new();
        for &rule in rules {
            self.on_behalf_of(rule, |judge| {
                for pattern in &all.rules[rule].queries.main {
                    for found in judge.sites.anchored_at(pattern, node) {
                        hits.extend(judge.judge(rule, pattern, &found, context, Some(step)));
                    }
                }
            });
        }
        hits
    }

    fn judge(
        &mut self,
        rule: usize,
        pattern: &Pattern,
        found: &Match<'a>,
        context: &mut Context<'a>,
        step: Option<StepId>,
    ) -> Option<Hit<'a>> {
        let (site, own) = (found.site(), &self.rules.rules[rule]);
        if site.has_error() {
            return None;
        }
        let Context { trace, assumed } = context;
        let is_in_fixture = |step| trace.callers(step).first().is_some_and(|it| it.step.is_none());
        if is_per_entry(own.report) && !self.is_confirming && step.is_some_and(is_in_fixture) {
            return None;
        }
        let mut solver = Solver {
            suite: &self.suite,
            queries: &own.queries,
            extent: if is_per_entry(own.report) { Extent::Entry } else { Extent::WholeTest },
            sites: &mut self.sites,
            trace,
            assumed,
            step,
            repeats: Vec::new(),
            said: Vec::new(),
        };
        let bindings = solver.solve(pattern, found)?;
        let captures = bindings.iter().map(|it| it.as_ref()?.node).collect();
        let said = bindings.iter().map(|it| solver.said_by(it.as_ref()?)).collect();
        let mut value = None;
        if own.reveals {
            let facts = trace.values(site, step);
            value = Some(trace.reveal(&facts));
        }
        let callers = step.map(|step| trace.callers(step)).unwrap_or_default();
        Some(Hit { rule, entry: trace.entry(), callers, site, captures, said, value })
    }

    /// Whether this entry is the one to report a hit, and not a helper or fixture on the way.
    fn belongs_to_entry(&mut self, hit: &Hit<'a>, entry: Entry<'a>) -> bool {
        match self.rules.rules[hit.rule].report {
            Report::Test | Report::Entry | Report::Nearest => true,
            Report::Site => {
                let helpers = hit.callers.iter().enumerate().rev();
                let mut functions: Vec<_> =
                    helpers.map(|(index, it)| (it.function, &hit.callers[index + 1..])).collect();
                if !entry.node.is_in(self.suite.resolver.checked) {
                    functions.push((entry.node, &hit.callers));
                }
                !functions.into_iter().any(|(function, rest)| {
                    self.routes_alone(function, hit.rule).contains(&route(rest, hit.site))
                })
            }
        }
    }

    fn routes_alone(&mut self, function: Node<'a>, rule: usize) -> Rc<FxHashSet<Route>> {
        if let Some(known) = self.decided_alone.get(&(function.key(), rule)) {
            return known.clone();
        }
        let hits = self.along_runs(self.suite.alone(function), &[rule]);
        let routes = hits.iter().map(Hit::route).collect();
        self.decided_alone.entry((function.key(), rule)).or_insert(Rc::new(routes)).clone()
    }

    /// Drops a fixture's hits that none of its tests in this file has, since each of them gets
    /// another fixture that mends it.
    fn confirmed(&mut self, mut hits: Vec<Hit<'a>>, entry: Entry<'a>) -> Vec<Hit<'a>> {
        let all = self.rules;
        let needs_test = |hit: &Hit| is_per_entry(all.rules[hit.rule].report);
        if entry.role != Role::Fixture || !hits.iter().any(needs_test) {
            return hits;
        }
        let mut doubted: Vec<_> = hits.extract_if(.., |hit| needs_test(hit)).collect();
        let mut has_tests = false;
        for test in self.suite.users_of(entry.node) {
            has_tests = true;
            let mut rules: Vec<_> = doubted.iter().map(|hit| hit.rule).collect();
            rules.sort_unstable();
            rules.dedup();
            self.is_confirming = true;
            let again = self.along_runs(test, &rules);
            self.is_confirming = false;
            let is_found = |hit: &mut Hit| {
                again.iter().any(|it| it.rule == hit.rule && it.route().ends_with(&hit.route()))
            };
            hits.extend(doubted.extract_if(.., is_found));
            if doubted.is_empty() {
                break;
            }
        }
        if !has_tests {
            hits.append(&mut doubted);
        }
        hits
    }
}
