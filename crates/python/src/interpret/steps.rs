//! The record of a run: each statement and expression, each time that it was passed.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::paths::{Point, When};
use super::run::Role;
use crate::heap::store::Tick;
use crate::heap::{Arguments, FrameId, StepId, Value};
use crate::interpret::{Interpreter, Phase, Write};
use crate::limits::{MAX_RUN_STEPS, deeper};
use crate::pytest::FixtureScope;
use crate::syntax::{Definition, Kind, Node};

const NEARBY_STEPS: usize = 32;
const USUAL_STEPS: usize = 256;

pub(crate) struct Step<'a> {
    pub(crate) node: Node<'a>,
    frame: FrameId,
    pub(crate) phase: Option<Phase>,
    /// For a call, the moment after its arguments are evaluated; otherwise its start.
    pub(crate) at: Tick,
    pub(crate) done: Tick,
    /// The same two as points. Only a call, a statement or a function has points of its own.
    pub(crate) points: Range<Point>,
    /// It is under a branch that was not decided.
    pub(crate) is_conditional: bool,
    /// The first step that is not part of it.
    pub(crate) after: u32,
    pub(crate) value: Value<'a>,
    pub(crate) arguments: Option<Rc<Arguments<'a>>>,
}

#[derive(Default)]
pub(crate) struct Steps<'a> {
    all: Vec<Step<'a>>,
    /// The innermost step under way.
    pub(crate) current: Option<StepId>,
    /// Calls into helpers that a bound kept the run from following.
    pub(crate) cut_off: FxHashSet<StepId>,
    /// For a context manager's step, the steps that ran when it was entered or left.
    pub(crate) continuations: FxHashMap<StepId, Vec<Range<u32>>>,
    pub(crate) writes: FxHashMap<StepId, Vec<Write<'a>>>,
    /// The steps of the run itself, once it is over. Later ones only answer questions, and earlier
    /// ones are of set-up that it shares.
    pub(crate) own: Range<u32>,
    /// Every step of the run, by frame and then by position in the source. Built on first use.
    by_place: Vec<u32>,
}

/// A link in the chain from a run's entry to a step.
#[derive(Clone, Copy)]
pub struct Caller<'a> {
    /// The call or, for a fixture, the parameter that asks for it.
    pub node: Node<'a>,
    /// The call's step. A fixture has none.
    pub step: Option<StepId>,
    /// The function that it enters.
    pub function: Node<'a>,
}

/// Whether a site is judged when a run passes this node: a call, a statement or a function.
pub fn is_anchor(node: Node) -> bool {
    matches!(node.kind(), Kind::Call | Kind::ClassDefinition)
        || node.kind().is_function()
        || node.is_statement()
}

impl<'a> Steps<'a> {
    /// Starts afresh, in the same memory.
    pub(crate) fn clear(&mut self) {
        self.all.clear();
        self.all.reserve(USUAL_STEPS);
        self.start_afresh();
    }

    /// Starts another run, after the steps so far.
    pub(crate) fn start_afresh(&mut self) {
        let own = self.next().0..self.next().0;
        *self = Self { all: std::mem::take(&mut self.all), own, ..Self::default() };
    }

    pub(crate) fn truncate(&mut self, count: u32) {
        self.all.truncate(count as usize);
    }

    /// The code of the innermost step under way.
    pub(crate) fn current_node(&self) -> Option<Node<'a>> {
        self.current.map(|it| self.get(it).node)
    }

    pub(crate) fn get(&self, id: StepId) -> &Step<'a> {
        &self.all[id.0 as usize]
    }

    /// The id that the next step will get.
    pub(crate) fn next(&self) -> StepId {
        StepId(self.all.len() as u32)
    }

    /// The step and those that are part of it.
    pub(crate) fn span(&self, step: StepId) -> Range<u32> {
        step.0..self.get(step).after
    }

    /// The step that evaluated `node` in the frame of `near`: the last before `near` ended, or else
    /// the first.
    pub(crate) fn find(&mut self, node: Node<'a>, near: StepId) -> Option<StepId> {
        // Most questions are about a call's own parts, which need no index.
        let frame = self.get(near).frame;
        let mut nearby = self.span(near).take(NEARBY_STEPS).map(StepId);
        if let Some(inner) =
            nearby.find(|&it| self.get(it).frame == frame && self.get(it).node == node)
        {
            return Some(inner);
        }
        let all = &self.all;
        let place =
            |index: u32| (all[index as usize].frame, all[index as usize].node.range().start);
        if self.by_place.is_empty() {
            self.by_place = self.own.clone().collect();
            self.by_place.sort_by_cached_key(|&index| place(index));
        }
        let in_frame = |frame: FrameId| {
            let wanted = (frame, node.range().start);
            let later = &self.by_place[self.by_place.partition_point(|&it| place(it) < wanted)..];
            let there = later.iter().copied().take_while(|&index| place(index) == wanted);
            let steps = there.filter(|&index| all[index as usize].node == node);
            steps.reduce(|best, index| if index < self.get(near).after { index } else { best })
        };
        in_frame(frame).or_else(|| in_frame(FrameId::FIRST)).map(StepId)
    }
}

impl<'a> Interpreter<'a> {
    /// Does the work of one statement or expression, and records it.
    pub(crate) fn step(
        &mut self,
        node: Node<'a>,
        work: impl FnOnce(&mut Self) -> Value<'a>,
    ) -> Value<'a> {
        let is_too_long = self.steps.all.len() >= MAX_RUN_STEPS;
        if !self.budget.spend(if is_too_long { usize::MAX } else { 1 }) || !self.here.is_live {
            return Value::unknown();
        }
        let id = if self.here.is_recording { Some(self.begin_step(node)) } else { None };
        let outer = std::mem::replace(&mut self.steps.current, id);
        let mut value = deeper(|| work(self));
        self.steps.current = outer;
        if value.0.is_empty() {
            value = Value::unknown();
        }
        for alternative in &mut value.0 {
            alternative.origin = alternative.origin.or(Some(node));
        }
        if let Some(id) = id {
            self.end_step(id, &value);
        }
        value
    }

    fn begin_step(&mut self, node: Node<'a>) -> StepId {
        if is_anchor(node) {
            self.paths.advance(When::Always);
        }
        let (id, at, point) = (self.steps.next(), self.heap.store.now(), self.paths.current);
        self.steps.all.push(Step {
            node,
            frame: self.here.frame,
            phase: self.here.phase,
            at,
            done: at,
            points: point..point,
            is_conditional: self.here.forks > 0,
            after: 0,
            value: Value::default(),
            arguments: None,
        });
        id
    }

    fn end_step(&mut self, id: StepId, value: &Value<'a>) {
        let end = match (self.here.is_live, is_anchor(self.steps.get(id).node)) {
            (false, _) => self.paths.point(),
            (true, true) => self.paths.advance(When::Always),
            (true, false) => self.paths.current,
        };
        let after = self.steps.next().0;
        let step = &mut self.steps.all[id.0 as usize];
        (step.after, step.done, step.points.end, step.value) =
            (after, self.heap.store.now(), end, value.clone());
    }

    /// Notes that the current step is a call, whose arguments have now been evaluated.
    pub(crate) fn note_call(&mut self, arguments: Rc<Arguments<'a>>) {
        if let Some(id) = self.steps.current {
            let step = &mut self.steps.all[id.0 as usize];
            (step.arguments, step.at) = (Some(arguments), self.heap.store.now());
            step.points.start = self.paths.advance(When::Always);
        }
    }

    /// Counts the steps of `work` as part of an earlier step too.
    pub(crate) fn continuing(&mut self, earlier: Option<StepId>, work: impl FnOnce(&mut Self)) {
        let first = self.steps.next().0;
        work(self);
        let steps = first..self.steps.next().0;
        if let Some(earlier) = earlier {
            self.steps.continuations.entry(earlier).or_default().push(steps);
        }
    }

    /// Evaluates an expression out of any context, without following calls.
    pub(crate) fn evaluate_alone(&mut self, node: Node<'a>) -> Option<StepId> {
        let step = self.steps.next();
        let follows_calls = std::mem::take(&mut self.follows_calls);
        self.aside(|run| {
            run.here.is_recording = true;
            run.paths.current = run.paths.point();
            run.evaluate(node);
        });
        self.follows_calls = follows_calls;
        if self.steps.next() == step { None } else { Some(step) }
    }

    /// The chain from the run's entry to a step, outermost first.
    pub(crate) fn callers(&self, step: StepId) -> Vec<Caller<'a>> {
        let link = |step: StepId| {
            let frame = self.heap.frame(self.steps.get(step).frame);
            let node = frame.caller.map(|call| self.steps.get(call).node).or(frame.request)?;
            Some(Caller { node, step: frame.caller, function: frame.function? })
        };
        let mut chain: Vec<_> = std::iter::successors(link(step), |it| link(it.step?)).collect();
        chain.reverse();
        chain
    }

    /// How often the code of a step runs: once for each test, class, module, package or session.
    pub(crate) fn scope(&self, step: StepId) -> Option<FixtureScope> {
        let entry = self.plan.as_ref()?.entry;
        let fixture =
            self.callers(step).first().filter(|it| it.step.is_none()).map(|it| it.function);
        let function = match entry.role {
            Role::Test if fixture.is_none() => return Some(FixtureScope::Function),
            Role::Test | Role::Fixture => Definition::of(fixture.unwrap_or(entry.node))?,
            Role::Helper | Role::Import => return None,
        };
        self.suite.as_fixture(function).map_or(self.suite.hook_scope(function), |it| it.scope)
    }

    /// Whether a step is of a session's fixture, and another is not. Such a fixture ends after the
    /// last test, so what it then puts back has been there for all the others.
    pub(crate) fn ends_too_late_for(&self, step: StepId, change: StepId) -> bool {
        let is_of_session = |it| self.scope(it) == Some(FixtureScope::Session);
        self.is_in_fixture(step) && is_of_session(step) && !is_of_session(change)
    }

    pub(crate) fn is_in_fixture(&self, mut step: StepId) -> bool {
        loop {
            let frame = self.heap.frame(self.steps.get(step).frame);
            match frame.caller {
                Some(caller) => step = caller,
                None => return frame.request.is_some(),
            }
        }
    }

    /// The current function, and those that called it.
    pub(crate) fn running_functions(&self) -> impl Iterator<Item = Node<'a>> {
        let caller = |&frame: &FrameId| Some(self.steps.get(self.heap.frame(frame).caller?).frame);
        std::iter::successors(Some(self.here.frame), caller)
            .filter_map(|it| self.heap.frame(it).function)
    }

    /// The results of the calls that `work` makes, through helpers too. Its effects are undone.
    pub(crate) fn results_of(&mut self, work: impl FnOnce(&mut Self)) -> Vec<Value<'a>> {
        let first = self.steps.all.len();
        self.attempt(When::Always, work);
        let calls = self.steps.all[first..].iter().filter(|step| step.arguments.is_some());
        calls.map(|step| step.value.clone()).collect()
    }
}
