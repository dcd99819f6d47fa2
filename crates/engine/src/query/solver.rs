//! Searches for one way to satisfy a pattern's predicates, in three-valued logic.
//!
//! Each predicate calls `next` once for each way that it holds, so a capture that it binds is tried
//! with every possible value.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use testvet_python::{Assumption, Budget, Caller, Fact, Field, Node, NodeKey, Role, StepId};
use testvet_python::{Suite, Trace, Truth, deeper};

use super::bindings::{Binding, Bindings};
use super::compile::{Capture, Needs, Pattern, Predicate, Queries};
use super::pattern::Match;
use super::sites::Sites;

pub(super) type Next<'n, 's, 'a> =
    &'n mut dyn FnMut(&mut Solver<'s, 'a>, &Bindings<'_, 'a>) -> Truth;

/// The calls that lead to a site, and then the site.
pub(crate) type Route = Vec<NodeKey>;

pub(crate) fn route(callers: &[Caller], site: Node) -> Route {
    callers.iter().map(|caller| caller.node.key()).chain([site.key()]).collect()
}

/// The same entry, followed under each assumption that a rule has made.
#[derive(Default)]
pub(crate) struct Assumed<'a>(FxHashMap<Assumption, AssumedRun<'a>>);

struct AssumedRun<'a> {
    trace: Trace<'a>,
    /// The case that it last followed, and that case's steps by node.
    case: Option<usize>,
    steps: FxHashMap<NodeKey, Vec<StepId>>,
}

/// How much of what happens around a site a rule takes one run to show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    /// A fixture's tests may add to it.
    WholeTest,
    /// A fixture answers for itself.
    Entry,
}

pub(crate) struct Solver<'s, 'a> {
    pub(crate) suite: &'s Suite<'a>,
    pub(crate) queries: &'s Queries,
    pub(crate) extent: Extent,
    pub(crate) sites: &'s mut Sites<'a>,
    pub(crate) trace: &'s mut Trace<'a>,
    pub(crate) assumed: &'s mut Assumed<'a>,
    /// The step at which the main query's site is judged.
    pub(crate) step: Option<StepId>,
    pub(crate) repeats: Vec<Vec<Node<'a>>>,
    pub(crate) said: Vec<Arc<str>>,
}

impl<'s, 'a> Solver<'s, 'a> {
    pub(super) fn budget(&self) -> &'a Budget {
        self.suite.resolver.budget
    }

    /// A binding that holds words in place of code.
    pub(super) fn say(&mut self, text: Arc<str>) -> Binding<'a> {
        self.said.push(text);
        let said = Some(self.said.len() as u32 - 1);
        Binding { node: None, near: None, value: None, repeats: None, said }
    }

    pub(crate) fn said_by(&self, binding: &Binding) -> Option<Arc<str>> {
        Some(self.said[binding.said? as usize].clone())
    }

    /// If a match of the main query holds, what each capture is bound to.
    pub(crate) fn solve(
        &mut self,
        pattern: &Pattern,
        found: &Match<'a>,
    ) -> Option<Vec<Option<Binding<'a>>>> {
        let mut solution = None;
        let captures = (0..self.queries.capture_names.len()).map(Capture);
        self.pattern(pattern, found, self.step, &Bindings::none(), &mut |_, bindings| {
            solution = Some(captures.clone().map(|it| bindings.get(it)).collect());
            Truth::Yes
        });
        solution
    }

    /// Whether a match may pass the predicates that come before any about the rest of the run.
    pub(crate) fn passes_first_predicates(&mut self, pattern: &Pattern, found: &Match<'a>) -> bool {
        let count = pattern.predicates.iter().take_while(|it| it.needs < Needs::Run).count();
        self.trace.doubt = None;
        self.holds_up_to(count, pattern, found).is_yes() || self.trace.doubt.is_some()
    }

    /// Whether a match passes some of its pattern's first predicates.
    pub(crate) fn holds_up_to(
        &mut self,
        count: usize,
        pattern: &Pattern,
        found: &Match<'a>,
    ) -> Truth {
        let first = &pattern.predicates[..count];
        self.with_captures(pattern, found, self.step, &Bindings::none(), &mut |solver, bindings| {
            solver.all(first, bindings, &mut |_, _| Truth::Yes)
        })
    }

    pub(super) fn pattern(
        &mut self,
        pattern: &Pattern,
        found: &Match<'a>,
        near: Option<StepId>,
        outer: &Bindings<'_, 'a>,
        next: Next<'_, 's, 'a>,
    ) -> Truth {
        self.with_captures(pattern, found, near, outer, &mut |solver, bindings| {
            solver.all(&pattern.predicates, bindings, next)
        })
    }

    /// Goes on with the captures of a match bound.
    fn with_captures(
        &mut self,
        pattern: &Pattern,
        found: &Match<'a>,
        near: Option<StepId>,
        outer: &Bindings<'_, 'a>,
        next: Next<'_, 's, 'a>,
    ) -> Truth {
        let mut own = SmallVec::<[_; 3]>::new();
        for nodes in found.captures.chunk_by(|a, b| a.0 == b.0) {
            let (slot, first) = nodes[0];
            let mut binding = Binding::code(first, near);
            if nodes.len() > 1 {
                binding.repeats = Some(self.repeats.len() as u32);
                self.repeats.push(nodes.iter().map(|&(_, node)| node).collect());
            }
            own.push((pattern.captures[usize::from(slot.0)], binding));
        }
        let mut bindings = outer.copy();
        for &capture in &pattern.captures {
            bindings.set(capture, own.iter().find(|it| it.0 == capture).map(|it| &it.1));
        }
        deeper(|| next(self, &bindings))
    }

    pub(super) fn all(
        &mut self,
        predicates: &[Predicate],
        bindings: &Bindings<'_, 'a>,
        next: Next<'_, 's, 'a>,
    ) -> Truth {
        let Some((first, rest)) = predicates.split_first() else { return next(self, bindings) };
        self.predicate(first, bindings, &mut |solver, bindings| solver.all(rest, bindings, next))
    }

    pub(super) fn predicate(
        &mut self,
        predicate: &Predicate,
        bindings: &Bindings<'_, 'a>,
        next: Next<'_, 's, 'a>,
    ) -> Truth {
        if !self.budget().spend(1) {
            return Truth::Unknown;
        }
        if !predicate.is_negated {
            return (predicate.judge)(self, bindings, next);
        }
        let holds = !(predicate.judge)(self, bindings, &mut |_, _| Truth::Yes);
        self.go_on(holds, bindings, next)
    }

    /// Goes on only if something is known to hold.
    pub(super) fn go_on(
        &mut self,
        holds: Truth,
        bindings: &Bindings<'_, 'a>,
        next: Next<'_, 's, 'a>,
    ) -> Truth {
        if holds.is_yes() { deeper(|| next(self, bindings)) } else { holds }
    }

    /// Goes on with a capture bound, if the predicate was given one to bind.
    pub(super) fn go_on_with(
        &mut self,
        capture: Option<Capture>,
        binding: Binding<'a>,
        bindings: &Bindings<'_, 'a>,
        next: Next<'_, 's, 'a>,
    ) -> Truth {
        let mut bindings = bindings.copy();
        if let Some(capture) = capture {
            bindings.set(capture, Some(&binding));
        }
        deeper(|| next(self, &bindings))
    }

    pub(crate) fn values(&mut self, binding: Binding<'a>) -> Vec<Fact<'a>> {
        match (binding.value, binding.node) {
            (Some(value), _) => vec![value],
            (None, Some(node)) => self.trace.values(node, binding.near),
            (None, None) => Vec::new(),
        }
    }

    /// Whether a test holds for some value of a capture.
    pub(super) fn any_value(
        &mut self,
        binding: Option<Binding<'a>>,
        mut test: impl FnMut(&mut Self, Fact<'a>) -> Truth,
    ) -> Truth {
        let Some(binding) = binding else { return Truth::Unknown };
        Truth::any(self.values(binding), |value| test(self, value))
    }

    /// Whether the run holds everything that could guard the site. A helper's or fixture's users
    /// may add more.
    pub(super) fn has_whole_context(&self) -> bool {
        let is_whole =
            |entry: testvet_python::Entry| matches!(entry.role, Role::Test | Role::Import);
        self.extent == Extent::Entry || self.trace.entry().is_some_and(is_whole)
    }

    /// Follows the same case again under an assumption. Says whether it gets to the site: surely,
    /// only in doubt, or not at all. `None` if there is no run.
    pub(super) fn reached_under(&mut self, assumption: &Assumption) -> Option<Truth> {
        let (entry, step, case) = (self.trace.entry()?, self.step?, self.trace.case());
        // Hooks are not run, and this one may skip the test on what is assumed.
        if entry
            .subject()
            .is_some_and(|it| self.suite.may_be_skipped_by_a_hook(it, &assumption.attributes))
        {
            return None;
        }
        let other = self.assumed.0.entry(assumption.clone()).or_insert_with(|| AssumedRun {
            trace: Trace::of(self.suite.clone(), entry, Some(assumption.clone())),
            case: None,
            steps: FxHashMap::default(),
        });
        if other.case.replace(case) != Some(case) {
            other.trace.follow_case(case);
            other.steps.clear();
            for step in other.trace.steps() {
                other.steps.entry(other.trace.node(step).key()).or_default().push(step);
            }
        }
        let route_to = |trace: &Trace, step| route(&trace.callers(step), trace.node(step));
        let wanted = route_to(self.trace, step);
        let candidates =
            other.steps.get(&self.trace.node(step).key()).map_or(&[][..], Vec::as_slice);
        self.suite.resolver.budget.spend(candidates.len());
        let mut same = candidates.to_vec();
        same.retain(|&it| route_to(&other.trace, it) == wanted);
        let choices = choices_at(self.trace, step);
        Some(Truth::any(same, |it| {
            let is_sure =
                !other.trace.is_doubtful(it) && choices_at(&mut other.trace, it) == choices;
            if is_sure { Truth::Yes } else { Truth::Unknown }
        }))
    }
}

/// What a call may call, and how many values each argument may have. A condition that picks among
/// those guards the call as well as one around it does.
fn choices_at(trace: &mut Trace, step: StepId) -> Option<(String, Vec<usize>)> {
    let call = trace.node(step);
    let callees = trace.values(call.child(Field::Function)?, Some(step));
    let arguments = call.child(Field::Arguments)?.children();
    let values = arguments.map(|it| trace.values(it.child(Field::Value).unwrap_or(it), Some(step)));
    let counts = values.map(|it| it.len()).collect();
    Some((trace.reveal(&callees), counts))
}
