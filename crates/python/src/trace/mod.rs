//! The questions that rules ask about a run: its steps, its values and its paths.
//!
//! A [`Trace`] holds one entry, followed for one parameter case at a time. Its answers are about
//! that case, and what it can't tell is `Truth::Unknown` or `None`.

mod command;
mod doubts;
mod leaks;
mod paths;
mod places;
mod preview;
mod resources;
mod restorers;
mod reveal;
mod summary;
mod test;
#[cfg(test)]
mod tests;
mod values;

pub use self::doubts::{Cause, Doubt, Remark};
pub use self::leaks::{Leak, Outcome};
pub use self::paths::PathKind;
pub use self::preview::Preview;
pub use self::test::Unseen;
pub use self::values::{Fact, Provenance};
use crate::heap::store::Cell;
use crate::heap::{Atom, StepId};
use crate::interpret::run::Entry;
use crate::interpret::{Assumption, Caller, Interpreter, Phase};
use crate::pytest::Suite;
use crate::syntax::Node;

/// What earlier cases left is dropped once it has grown by this much, so memory stays flat.
const MAX_LEFTOVERS: usize = 20_000;
/// And by this much more for each case, since a fresh start works out all their values again.
const LEFTOVERS_A_CASE: usize = 40;

const MAX_LEXICAL_STEPS: u32 = 4_000;

pub struct Trace<'a> {
    run: Interpreter<'a>,
    /// The interpreter's size before any case.
    prepared_size: usize,
    graph: Option<paths::Graph>,
    /// It only tells which tests are worth a whole run, so it may say "yes" too often.
    is_preview: bool,
    /// The first doubt that a question has met since this was last taken.
    pub doubt: Option<Doubt>,
    /// Answers are given as if the code in doubt did nothing.
    pub ignores_unseen: bool,
    /// What lies behind the last answer that had something to say.
    pub remark: Option<Remark<'a>>,
}

impl<'a> Trace<'a> {
    fn new(run: Interpreter<'a>) -> Self {
        Self {
            prepared_size: run.size(),
            run,
            graph: None,
            is_preview: false,
            doubt: None,
            ignores_unseen: false,
            remark: None,
        }
    }

    /// A trace of nothing. It resolves names on demand, and never follows a call.
    pub fn lexical(suite: Suite<'a>) -> Self {
        let mut run = Interpreter::new(suite, None);
        run.follows_calls = false;
        Self::new(run)
    }

    /// Whether a lexical trace would answer as a fresh one does, and is still small.
    pub fn is_as_new(&self) -> bool {
        !self.run.heap.has_lasting_objects && self.run.steps.next().0 < MAX_LEXICAL_STEPS
    }

    /// Prepares to follow an entry. Nothing has run until [`Self::follow_case`].
    pub fn of(suite: Suite<'a>, entry: Entry<'a>, assumption: Option<Assumption>) -> Self {
        let mut run = Interpreter::new(suite, assumption);
        run.planner().plan_for(entry);
        Self::new(run)
    }

    pub fn entry(&self) -> Option<Entry<'a>> {
        self.run.plan.as_ref().map(|plan| plan.entry)
    }

    pub fn case(&self) -> usize {
        self.run.case
    }

    pub fn case_count(&self) -> usize {
        self.run.plan.as_ref().map_or(0, |plan| plan.case_count())
    }

    /// Whether a case differs from an earlier one in nothing that the run or a question read.
    pub fn is_repeat(&mut self, case: usize) -> bool {
        self.run.planner().is_repeat(case)
    }

    /// Follows the entry with one set of parameters, in place of any earlier one.
    pub fn follow_case(&mut self, case: usize) {
        let allowed = MAX_LEFTOVERS + LEFTOVERS_A_CASE * self.case_count();
        if self.run.size() > 2 * self.prepared_size + allowed
            && let Some(entry) = self.entry()
        {
            let fresh = Self::of(self.run.suite.clone(), entry, self.run.assumption.clone()).run;
            self.run.watch = std::mem::replace(&mut self.run, fresh).watch;
        }
        self.graph = None;
        self.run.runner().follow_case(case);
    }

    pub fn steps(&self) -> impl Iterator<Item = StepId> + use<> {
        self.run.steps.own.clone().map(StepId)
    }

    pub fn node(&self, step: StepId) -> Node<'a> {
        self.run.steps.get(step).node
    }

    pub fn phase(&self, step: StepId) -> Option<Phase> {
        self.run.steps.get(step).phase
    }

    /// The step that evaluated `node`, in the same activation as `near`.
    pub fn step_of(&mut self, node: Node<'a>, near: StepId) -> Option<StepId> {
        self.run.steps.find(node, near)
    }

    /// The chain from the run's entry to a step, outermost first.
    pub fn callers(&self, step: StepId) -> Vec<Caller<'a>> {
        self.run.callers(step)
    }

    /// Whether a step belongs to a fixture or set-up function that the entry gets.
    pub fn is_in_fixture(&self, step: StepId) -> bool {
        self.run.is_in_fixture(step)
    }

    /// The steps that are part of one, through its calls. For a context manager, those of its entry
    /// and exit too.
    pub fn steps_during(&self, step: StepId) -> Vec<StepId> {
        let later =
            self.run.steps.continuations.get(&step).into_iter().flatten().cloned().flatten();
        self.run.steps.span(step).chain(later).map(StepId).collect()
    }

    /// The steps of fixtures and of the entry that ended before this one started.
    pub fn steps_before(&self, step: StepId) -> Vec<StepId> {
        let is_import = |step| self.phase(step) == Some(Phase::Import);
        let earlier = (0..step.0).map(StepId).filter(|&it| self.run.steps.get(it).after <= step.0);
        earlier.filter(|&other| !is_import(other) || is_import(step)).collect()
    }

    /// The steps that start after this one has ended.
    pub fn steps_after(&self, step: StepId) -> Vec<StepId> {
        (self.run.steps.get(step).after..self.run.steps.own.end).map(StepId).collect()
    }

    /// Whether getting to the step depends on an assumed value that is unknown.
    pub fn is_doubtful(&self, step: StepId) -> bool {
        self.run.heap.store.get_at(Cell::Doubt, self.run.steps.get(step).at).has(Atom::Bool(true))
    }
}
