//! Judges each site in every context that reaches it.

pub(crate) mod explain;
mod ownership;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use testvet_python::{Budget, Entry, Node, NodeKey, Role, StepId};
use testvet_python::{Field, Phase, Preview, Suite, Trace, is_anchor};

use super::hit::Hit;
use super::limits::{Overrun, Spender, Spending};
use super::rule_set::RuleSet;
use crate::query::pattern::Match;
use crate::query::{Assumed, Extent, Pattern, Requirement, Route, Sites, Solver, anchor};
use crate::rule::{Report, Rule};

/// One pattern of a rule's main query.
#[derive(Clone, Copy)]
pub(super) struct Sought<'r> {
    pub(super) rule: usize,
    pub(super) pattern: &'r Pattern,
}

/// What the predicates of one entry, or of code that is judged where it stands, are asked of.
struct Context<'a> {
    trace: Trace<'a>,
    assumed: Assumed<'a>,
}

pub(super) struct Judge<'a> {
    suite: Suite<'a>,
    rules: &'a [Rule],
    sites: Sites<'a>,
    /// The patterns that are judged along runs.
    following: Vec<Sought<'a>>,
    /// Steps that only save time are taken.
    takes_shortcuts: bool,
    /// A test is being followed for the sake of its fixture.
    is_confirming: bool,
    spending: Spending,
    /// For a function and a rule, the routes that the function decides without its callers.
    decided_alone: FxHashMap<(Role, NodeKey, usize), Rc<Routes>>,
    /// The line that is to be explained, and what has been said of it.
    explaining: Option<&'a explain::Explaining>,
}

/// Each route has whether it is in doubt.
type Routes = FxHashSet<(Route, bool)>;

fn starts_from(rule: &Rule, role: Role) -> bool {
    match rule.report {
        _ if role == Role::Import && rule.includes_import => true,
        Report::Site => true,
        Report::Entry => role != Role::Helper,
        Report::Nearest => matches!(role, Role::Test | Role::Fixture),
        Report::Test => role == Role::Test,
    }
}

impl<'a> Judge<'a> {
    pub(super) fn new(
        suite: Suite<'a>,
        rules: &'a RuleSet,
        is_exhaustive: bool,
        explaining: Option<&'a explain::Explaining>,
    ) -> Self {
        let takes_shortcuts = !is_exhaustive && explaining.is_none();
        let reference = is_exhaustive.then(|| rules.reference());
        Self {
            sites: Sites::new(reference, suite.resolver.budget, takes_shortcuts),
            suite,
            rules: &rules.rules,
            following: Vec::new(),
            takes_shortcuts,
            is_confirming: false,
            spending: Spending::default(),
            decided_alone: FxHashMap::default(),
            explaining,
        }
    }

    fn budget(&self) -> &'a Budget {
        self.suite.resolver.budget
    }

    /// Finds the hits of some patterns in the checked file.
    pub(super) fn hits(mut self, sought: &[Sought<'a>]) -> Result<Vec<Hit<'a>>, Overrun> {
        let (following, in_place): (Vec<_>, Vec<_>) =
            sought.iter().partition(|it| self.rules[it.rule].follows_calls);
        let mut hits = self.in_place(&in_place);
        if !following.is_empty() {
            self.following = following;
            hits.extend(self.along_entries());
        }
        if self.budget().is_exhausted() {
            let is_in_pattern = self.sites.has_slow_pattern;
            return Err(Overrun { spender: self.spending.largest(), is_in_pattern });
        }
        Ok(hits)
    }

    /// Judges each site once, where it stands.
    fn in_place(&mut self, sought: &[Sought<'a>]) -> Vec<Hit<'a>> {
        let root = self.suite.resolver.checked.root();
        let mut matches = Vec::new();
        for &it in sought {
            let search = |judge: &mut Self| judge.sites.around(it.pattern, root);
            matches.push((it, self.charging(Spender::Rule(it.rule), search)));
        }
        let mut sites = Vec::new();
        for (it, matches) in &matches {
            for found in &matches.all {
                sites.push((found.site().top_level().index(), *it, found));
            }
        }
        sites.sort_by_key(|&(statement, ..)| statement);
        let mut hits = Vec::new();
        let mut context =
            Context { trace: Trace::lexical(self.suite.clone()), assumed: Assumed::default() };
        for sites in sites.chunk_by(|a, b| a.0 == b.0) {
            // What is worked out for one top-level statement must not bear on another.
            if !self.takes_shortcuts || !context.trace.is_as_new() {
                context.trace = Trace::lexical(self.suite.clone());
            }
            for &(_, it, found) in sites {
                hits.extend(self.judge(it, found, &mut context, None));
            }
        }
        hits
    }

    /// Follows each test, fixture, helper and top-level statement.
    fn along_entries(&mut self) -> Vec<Hit<'a>> {
        let mut hits = Vec::new();
        let mut entered = FxHashSet::default();
        let is_whole_test = |it: &Sought| !self.rules[it.rule].report.is_per_entry();
        let new_preview =
            || Preview::new(self.suite.clone(), self.following.iter().any(is_whole_test));
        // Statements have their own, so that the tests between them keep their set-up in place.
        let (mut of_functions, mut of_statements) = (new_preview(), new_preview());
        // An import has no steps but its own, which is neither a call nor a write.
        let may_be_import = |it: &Sought| it.pattern.site_requirement.is_met(&mut |_| false);
        let skips_imports = self.takes_shortcuts && !self.following.iter().any(may_be_import);
        for statement in self.suite.resolver.checked.top_level_statements() {
            if skips_imports && statement.kind().is_import() {
                continue;
            }
            for entry in self.suite.entries(statement) {
                if !entered.insert((entry.role, entry.node.key(), entry.class.map(Node::key))) {
                    continue;
                }
                let preview =
                    if entry.role == Role::Import { &mut of_statements } else { &mut of_functions };
                if entry.role != Role::Helper
                    && self.takes_shortcuts
                    && !self.may_have_hit(entry, preview)
                {
                    continue;
                }
                let all = self.rules;
                let mut found = self.along_runs(entry, |rule| starts_from(&all[rule], entry.role));
                found.retain(|hit| self.belongs_to_entry(hit, entry));
                hits.extend(self.confirmed(found, entry));
            }
        }
        hits
    }

    /// False if an entry gets to no site that passes the first predicates of its pattern.
    fn may_have_hit(&mut self, entry: Entry<'a>, preview: &mut Preview<'a>) -> bool {
        let budget = self.budget();
        budget.allow_for_entry();
        let (sought, before) = (self.following.clone(), budget.used());
        let mut judging = 0;
        let is_found = preview.finds_site(entry, |trace| {
            let start = budget.used();
            let is_found = self.sites_in(trace, &sought).into_iter().any(|(step, it, found)| {
                self.charging(Spender::Rule(it.rule), |judge| {
                    let assumed = &mut Assumed::default();
                    let mut solver = judge.solver(it.rule, trace, assumed, Some(step));
                    solver.passes_first_predicates(it.pattern, &found)
                })
            });
            judging += budget.used() - start;
            is_found || budget.is_exhausted()
        });
        self.spending.add(Spender::Interpreter, budget.used() - before - judging);
        is_found
    }

    /// Does some work, and notes whose steps it took.
    fn charging<T>(&mut self, spender: Spender, work: impl FnOnce(&mut Self) -> T) -> T {
        let budget = self.budget();
        let before = budget.used();
        if before == 0 {
            self.spending.clear();
        }
        let result = work(self);
        self.spending.add(spender, budget.used().saturating_sub(before));
        result
    }

    /// Judges the sites that an entry reaches, in each of its parameter cases.
    fn along_runs(&mut self, entry: Entry<'a>, is_wanted: impl Fn(usize) -> bool) -> Vec<Hit<'a>> {
        let sought: Vec<_> =
            self.following.iter().copied().filter(|it| is_wanted(it.rule)).collect();
        if sought.is_empty() || self.budget().is_exhausted() {
            return Vec::new();
        }
        self.budget().allow_for_entry();
        let trace =
            self.charging(Spender::Interpreter, |it| Trace::of(it.suite.clone(), entry, None));
        let mut context = Context { trace, assumed: Assumed::default() };
        let mut hits = Vec::new();
        let mut seen = FxHashSet::default();
        for case in 0..context.trace.case_count() {
            if self.budget().is_exhausted() {
                break;
            }
            if self.takes_shortcuts && context.trace.is_repeat(case) {
                continue;
            }
            self.charging(Spender::Interpreter, |_| context.trace.follow_case(case));
            for (step, it, found) in self.sites_in(&mut context.trace, &sought) {
                let Some(hit) = self.judge(it, &found, &mut context, Some(step)) else { continue };
                let captures: Vec<_> = hit.captures.iter().flatten().map(|it| it.key()).collect();
                let key = (hit.rule, hit.route(), captures, hit.value.clone(), hit.doubt.is_some());
                if seen.insert(key) {
                    hits.push(hit);
                }
            }
        }
        hits
    }

    /// The matches that a run passes, in order.
    fn sites_in(
        &mut self,
        trace: &mut Trace<'a>,
        sought: &[Sought<'a>],
    ) -> Vec<(StepId, Sought<'a>, Match<'a>)> {
        let writers: FxHashSet<_> = trace.writers().map(|it| anchor(it).key()).collect();
        let changers: FxHashSet<_> = trace.changers().map(|it| anchor(it).key()).collect();
        let mut may_have = |part: &Requirement| match part {
            Requirement::SiteWrites => !writers.is_empty(),
            Requirement::SiteChanges => !changers.is_empty(),
            _ => true,
        };
        let is_possible = |it: &&Sought| {
            !self.takes_shortcuts || it.pattern.site_requirement.is_met(&mut may_have)
        };
        let sought: Vec<_> = sought.iter().filter(is_possible).copied().collect();
        if sought.is_empty() {
            return Vec::new();
        }
        let is_import = trace.entry().is_some_and(|entry| entry.role == Role::Import);
        // A teardown that skips its base's answers for what the set-up then leaves.
        let answers_for_fixtures = self.is_confirming || trace.is_teardown_that_skips_a_base();
        let mut sites = Vec::new();
        for step in trace.steps() {
            let node = trace.node(step);
            // What a function's decorators do belongs to the import of its module.
            if !is_anchor(node) || !is_import && trace.phase(step) == Some(Phase::Import) {
                continue;
            }
            let is_left_to_fixture = !answers_for_fixtures && trace.is_in_fixture(step);
            let writes = writers.contains(&node.key());
            let callee = node
                .child(Field::Function)
                .map(|it| it.child(Field::Attribute).unwrap_or(it).text());
            for &it in &sought {
                let shape = &it.pattern.shape;
                let mut has = |part: &Requirement| match part {
                    Requirement::SiteWrites => writes,
                    Requirement::SiteChanges => changers.contains(&node.key()),
                    _ if !shape.is_own_anchor => true,
                    Requirement::CalleeName(names) => {
                        callee.is_some() && trace.calls_any(step, names)
                    }
                    Requirement::CalleeWord(words) => {
                        words.iter().any(|it| Some(it.as_bytes()) == callee)
                    }
                    _ => true,
                };
                if is_left_to_fixture && self.rules[it.rule].report.is_per_entry()
                    || shape.is_own_anchor && !shape.may_start_at(node.kind_id())
                    || self.takes_shortcuts && !it.pattern.site_requirement.is_met(&mut has)
                {
                    continue;
                }
                let found = self.charging(Spender::Rule(it.rule), |judge| {
                    judge.sites.anchored_at(it.pattern, node)
                });
                sites.extend(found.into_iter().map(|found| (step, it, found)));
            }
        }
        sites
    }

    fn solver<'s>(
        &'s mut self,
        rule: usize,
        trace: &'s mut Trace<'a>,
        assumed: &'s mut Assumed<'a>,
        step: Option<StepId>,
    ) -> Solver<'s, 'a> {
        let rule = &self.rules[rule];
        Solver {
            suite: &self.suite,
            queries: &rule.queries,
            extent: if rule.report.is_per_entry() { Extent::Entry } else { Extent::WholeTest },
            sites: &mut self.sites,
            trace,
            assumed,
            step,
            repeats: Vec::new(),
            said: Vec::new(),
        }
    }

    /// The hit that a match gives, if any, at its rule's cost.
    fn judge(
        &mut self,
        sought: Sought,
        found: &Match<'a>,
        context: &mut Context<'a>,
        step: Option<StepId>,
    ) -> Option<Hit<'a>> {
        self.charging(Spender::Rule(sought.rule), |it| it.solve(sought, found, context, step))
    }

    fn solve(
        &mut self,
        sought: Sought,
        found: &Match<'a>,
        context: &mut Context<'a>,
        step: Option<StepId>,
    ) -> Option<Hit<'a>> {
        let (Sought { rule, pattern }, site) = (sought, found.site());
        if site.has_error() {
            return None;
        }
        self.explain(sought, found, context, step);
        let Context { trace, assumed } = context;
        let mut solver = self.solver(rule, trace, assumed, step);
        solver.trace.doubt = None;
        let mut doubt = None;
        let mut bindings = solver.solve(pattern, found);
        if bindings.is_none() {
            // It may be a hit as long as some unseen code does nothing.
            doubt = Some(solver.trace.doubt.take()?);
            solver.trace.ignores_unseen = true;
            bindings = solver.solve(pattern, found);
            solver.trace.ignores_unseen = false;
        }
        let bindings = bindings?;
        let captures = bindings.iter().map(|it| it.as_ref()?.node).collect();
        let said = bindings.iter().map(|it| solver.said_by(it.as_ref()?)).collect();
        let mut value = None;
        if self.rules[rule].reveals {
            let facts = trace.values(site, step);
            value = Some(trace.reveal(&facts));
        }
        let callers = step.map(|step| trace.callers(step)).unwrap_or_default();
        Some(Hit { rule, entry: trace.entry(), callers, site, captures, said, value, doubt })
    }
}
