//! The record of a run: each statement and expression, each time that it was passed.

use std::ops::Range;
use std::rc::Rc;

use super::store::{Cell, Tick};
use super::symbols::Symbol;
use super::value::{Atom, Value};
use super::{Arguments, FrameId, Phase, Run};
use crate::limits::{MAX_RUN_STEPS, deeper};
use crate::syntax::Node;

const NEARBY_STEPS: usize = 32;

/// Steps are numbered in the order that they start.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct StepId(u32);

pub(super) struct Step<'a> {
    pub(super) node: Node<'a>,
    pub(super) frame: FrameId,
    /// For a call, the moment after its arguments are evaluated; otherwise its start.
    pub(super) at: Tick,
    pub(super) done: Tick,
    /// The first step that is not part of it.
    after: u32,
    pub(super) value: Value<'a>,
    pub(super) arguments: Option<Rc<Arguments<'a>>>,
}

#[derive(Default)]
pub(super) struct Steps<'a> {
    all: Vec<Step<'a>>,
    /// The innermost step under way.
    pub(super) current: Option<StepId>,
    /// Calls into helpers that a bound kept the run from following.
    cut_off: rustc_hash::FxHashSet<StepId>,
    /// How many steps belong to the run itself, once it is over. Later ones only answer questions.
    own: usize,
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

impl<'a> Steps<'a> {
    pub(super) fn get(&self, id: StepId) -> &Step<'a> {
        &self.all[id.0 as usize]
    }

    pub(super) fn note_call(&mut self, arguments: Rc<Arguments<'a>>, at: Tick) {
        if let Some(id) = self.current {
            let step = &mut self.all[id.0 as usize];
            (step.arguments, step.at) = (Some(arguments), at);
        }
    }

    pub(super) fn note_cut_off(&mut self) {
        self.cut_off.extend(self.current);
    }

    /// Most questions are about a call's own parts, which need no index.
    fn find_inside(&self, node: Node<'a>, outer: StepId) -> Option<StepId> {
        let frame = self.get(outer).frame;
        let mut nearby = (outer.0..self.get(outer).after).take(NEARBY_STEPS).map(StepId);
        nearby.find(|&step| self.get(step).frame == frame && self.get(step).node == node)
    }

    /// The step that evaluated `node` in the frame of `near`: the last before `near` ended, or else the first.
    pub(super) fn find(&mut self, node: Node<'a>, near: StepId) -> Option<StepId> {
        if let Some(inner) = self.find_inside(node, near) {
            return Some(inner);
        }
        let all = &self.all;
        let place =
            |index: u32| (all[index as usize].frame.0, all[index as usize].node.range().start);
        if self.by_place.is_empty() {
            self.by_place = (0..self.own as u32).collect();
            self.by_place.sort_by_cached_key(|&index| place(index));
        }
        let in_frame = |frame: u32| {
            let wanted = (frame, node.range().start);
            let there = self.by_place
                [self.by_place.partition_point(|&index| place(index) < wanted)..]
                .iter()
                .copied();
            let steps = there
                .take_while(|&index| place(index) == wanted)
                .filter(|&index| all[index as usize].node == node);
            steps
                .reduce(|best, index| if index < self.get(near).after { index } else { best })
                .map(StepId)
        };
        // The entry's decorators are evaluated in the first frame.
        in_frame(self.get(near).frame.0).or_else(|| in_frame(0))
    }
}

impl<'a> Run<'a> {
    /// Does the work of one statement or expression, and records it.
    pub(super) fn step(
        &mut self,
        node: Node<'a>,
        work: impl FnOnce(&mut Self) -> Value<'a>,
    ) -> Value<'a> {
        let is_too_long = self.steps.all.len() >= MAX_RUN_STEPS;
        if !self.context.effort.spend(if is_too_long { usize::MAX } else { 1 }) || !self.is_live {
            return Value::unknown();
        }
        let id = self.is_recording.then_some(StepId(self.steps.all.len() as u32));
        if id.is_some() {
            let (frame, at) = (self.frame, self.store.now());
            self.steps.all.push(Step {
                node,
                frame,
                at,
                done: at,
                after: 0,
                value: Value::default(),
                arguments: None,
            });
        }
        let outer = std::mem::replace(&mut self.steps.current, id);
        let mut value = deeper(|| work(self));
        self.steps.current = outer;
        if value.0.is_empty() {
            value = Value::unknown();
        }
        value
            .0
            .iter_mut()
            .for_each(|alternative| alternative.origin = alternative.origin.or(Some(node)));
        if let Some(id) = id {
            let after = self.steps.all.len() as u32;
            let step = &mut self.steps.all[id.0 as usize];
            (step.after, step.done, step.value) = (after, self.store.now(), value.clone());
        }
        value
    }

    pub(crate) fn finish(&mut self) {
        self.steps.own = self.steps.all.len();
    }

    /// Evaluates an expression out of any context, without following calls.
    pub(super) fn evaluate_alone(&mut self, node: Node<'a>) -> Option<StepId> {
        let step = StepId(self.steps.all.len() as u32);
        let follows_calls = std::mem::take(&mut self.follows_calls);
        self.aside(|run| {
            run.is_recording = true;
            run.evaluate(node);
        });
        self.follows_calls = follows_calls;
        Some(step).filter(|step| (step.0 as usize) < self.steps.all.len())
    }

    pub fn steps(&self) -> impl Iterator<Item = StepId> + use<> {
        (0..self.steps.own as u32).map(StepId)
    }

    pub fn node(&self, step: StepId) -> Node<'a> {
        self.steps.get(step).node
    }

    pub fn phase(&self, step: StepId) -> Option<Phase> {
        self.frame(self.steps.get(step).frame).phase
    }

    /// The step that evaluated `node`, in the same activation as `near`.
    pub fn step_of(&mut self, node: Node<'a>, near: StepId) -> Option<StepId> {
        self.steps.find(node, near)
    }

    /// The chain from the run's entry to a step, outermost first.
    pub fn callers(&self, step: StepId) -> Vec<Caller<'a>> {
        let link = |step: StepId| {
            let frame = self.frame(self.steps.get(step).frame);
            let node = frame.caller.map(|call| self.node(call)).or(frame.request)?;
            Some(Caller { node, step: frame.caller, function: frame.function? })
        };
        let mut chain: Vec<_> =
            std::iter::successors(link(step), |caller| link(caller.step?)).collect();
        chain.reverse();
        chain
    }

    /// The steps that are part of one, through its calls. For a context manager, those of its body too.
    pub fn steps_during(&self, step: StepId) -> Vec<StepId> {
        let generators =
            self.steps.get(step).value.symbols().into_iter().filter_map(|id| {
                match self.symbols.get(id) {
                    Symbol::Generator { call, .. } => {
                        call.filter(|call| (call.0 as usize) < self.steps.own)
                    }
                    _ => None,
                }
            });
        let own = self.span(step);
        let earlier =
            generators.filter(|call| !own.contains(&call.0)).flat_map(|call| self.span(call));
        own.clone().chain(earlier).map(StepId).collect()
    }

    /// The steps of fixtures and of the entry that ended before this one started.
    pub fn steps_before(&self, step: StepId) -> Vec<StepId> {
        let earlier =
            (0..step.0).map(StepId).filter(|&other| self.steps.get(other).after <= step.0);
        earlier
            .filter(|&other| {
                self.phase(other) != Some(Phase::Import) || self.phase(step) == Some(Phase::Import)
            })
            .collect()
    }

    /// The steps that start after this one has ended.
    pub fn steps_after(&self, step: StepId) -> Vec<StepId> {
        (self.steps.get(step).after..self.steps.own as u32).map(StepId).collect()
    }

    /// Whether the step is a call into a helper that a bound kept the run from following.
    pub fn is_cut_off(&self, step: StepId) -> bool {
        self.steps.cut_off.contains(&step)
    }

    /// Whether getting to the step depends on an assumed value that is unknown.
    pub fn is_doubtful(&self, step: StepId) -> bool {
        self.store
            .get_at(Cell::Doubt, self.steps.get(step).at)
            .atoms()
            .any(|atom| atom == Atom::Bool(true))
    }

    /// The results of the calls that `work` makes, through helpers too. Its effects are undone.
    pub(crate) fn results_of(&mut self, work: impl FnOnce(&mut Self)) -> Vec<Value<'a>> {
        let first = self.steps.all.len();
        self.attempt(work);
        self.steps.all[first..]
            .iter()
            .filter(|step| step.arguments.is_some())
            .map(|step| step.value.clone())
            .collect()
    }

    fn span(&self, step: StepId) -> Range<u32> {
        step.0..self.steps.get(step).after
    }
}
