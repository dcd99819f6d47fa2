//! What is known of an entry before any of its code runs.

use super::Planner;
use std::rc::Rc;

use super::cases::{Axes, Axis, Passing};
use super::marks::Mark;
use super::{Entry, Role};
use crate::heap::{Symbol, SymbolId, Traits};
use crate::pytest::{Requests, Setup, Subject, Suite};
use crate::syntax::Node;
use crate::truth::Truth;

pub(crate) struct Plan<'a> {
    pub(crate) entry: Entry<'a>,
    /// The function's own marks, and then those of its classes and module.
    marks: [Vec<Mark<'a>>; 2],
    pub(crate) requests: Requests,
    /// Absent for a helper or an import.
    pub(crate) setup: Option<Rc<Setup<'a>>>,
    pub(super) axes: Axes<'a>,
    /// `self`, in a method.
    pub(crate) instance: Option<SymbolId>,
}

impl<'a> Plan<'a> {
    /// The marks in one case, closest first.
    pub(crate) fn marks(&self, case: usize) -> impl Iterator<Item = &Mark<'a>> {
        let of_parameters = self.axes.chosen(case).flat_map(|(_, case)| &case.marks);
        self.marks[0].iter().chain(of_parameters).chain(&self.marks[1])
    }

    pub(super) fn needs_fixture(&self, name: &[u8]) -> bool {
        self.setup.iter().flat_map(|it| it.names()).any(|needed| needed == name)
    }

    /// Whether the entry is a set-up function or an automatic fixture, or one that those ask for.
    pub(crate) fn is_part_of_its_set_up(&self, suite: &Suite<'a>) -> bool {
        let mut fixtures = self.setup.iter().flat_map(|it| &it.fixtures);
        self.entry.subject().is_some_and(|it| suite.hook_scope(it.function).is_some())
            || fixtures.any(|it| it.function.node() == self.entry.node)
    }

    /// The code that asks for a fixture or a hook. Nothing asks for the entry itself.
    pub(super) fn request_for(&self, function: Node<'a>, request: Node<'a>) -> Option<Node<'a>> {
        (function != self.entry.node).then_some(request)
    }

    pub(crate) fn case_count(&self) -> usize {
        self.axes.case_count()
    }
}

impl<'a> Planner<'_, 'a> {
    /// Prepares to follow an entry. Nothing has run until [`Self::follow_case`].
    pub(crate) fn plan_for(&mut self, entry: Entry<'a>) {
        let (marks, requests, axes) = Default::default();
        let mut plan = Plan { entry, marks, requests, setup: None, axes, instance: None };
        (self.run.plan, self.run.watch) = Default::default();
        if let (Role::Test | Role::Fixture, Some(subject)) = (entry.role, entry.subject()) {
            self.prepare(&mut plan, subject);
        }
        self.run.plan = Some(Rc::new(plan));
    }

    fn prepare(&mut self, plan: &mut Plan<'a>, subject: Subject<'a>) {
        if let Some(class) = plan.entry.class {
            let class = self.run.heap.definition(class, None);
            let instance =
                || self.run.heap.symbols.add(Symbol::Instance { class }, Traits::default());
            plan.instance = Some(*self.run.instances.entry(class).or_insert_with(instance));
        }
        if let (Some(instance), Some(class)) = (plan.instance, subject.class) {
            self.run.books().instance(instance, class);
        }
        if plan.entry.role == Role::Test {
            plan.marks = [self.decorator_marks(plan.entry.node), self.outer_marks(plan.entry)];
        }
        for mark in plan.marks.iter().flatten() {
            match &*mark.name {
                b"parametrize" => plan.axes.0.extend(self.parametrize(mark)),
                b"usefixtures" => {
                    let names = mark
                        .arguments
                        .positional
                        .iter()
                        .filter_map(|it| self.run.heap.exact_text(it));
                    plan.requests.asked.extend(names);
                }
                _ => {}
            }
        }
        let own = self.run.suite.as_fixture(subject.function);
        let asked = self.run.suite.asked_by(subject);
        plan.requests.asked.extend(
            asked
                .iter()
                .copied()
                .filter(|&name| own.as_ref().is_none_or(|it| *it.name != *name))
                .map(Rc::from),
        );
        let names = plan.axes.0.iter().flat_map(|axis| &axis.names);
        plan.requests.direct =
            names.filter(|(_, how)| *how == Passing::Direct).map(|it| it.0.clone()).collect();

        let setup = self.run.suite.setup(subject, &plan.requests);
        for fixture in own.iter().chain(&setup.fixtures) {
            if let Some(params) = fixture.params
                && plan.axes.parameter(0, &fixture.name, Passing::Indirect).is_none()
            {
                let params = self.run.evaluate_written(params);
                let names = vec![(fixture.name.clone(), Passing::Indirect)];
                plan.axes.0.push(Axis { cases: self.cases(&params, false), names });
            }
        }
        plan.setup = Some(setup);
    }

    /// Whether a case would go as one that has been followed did, in all that was asked of it.
    pub(crate) fn is_repeat(&mut self, case: usize) -> bool {
        self.run.plan.as_ref().is_some_and(|plan| self.run.watch.is_repeat(&plan.axes, case))
    }

    /// The test's marks of some names in the current case, each with whether it surely applies.
    /// Only a test can tell.
    pub(crate) fn marks_named(&self, names: &[String]) -> Option<Vec<(Mark<'a>, Truth)>> {
        let plan = self.run.plan.clone().filter(|plan| plan.entry.role == Role::Test)?;
        let named = plan
            .marks(self.run.case)
            .filter(|mark| names.iter().any(|it| *it.as_bytes() == *mark.name));
        let applies = |mark: &Mark<'a>| {
            let conditions = self.conditions_of(mark);
            let is_off = *mark.name == *b"xfail"
                && !conditions.is_empty()
                && conditions.iter().all(|it| self.run.heap.truth(it) == Some(false));
            let applies = if mark.is_certain { Truth::Yes } else { Truth::Unknown };
            (mark.clone(), if is_off { Truth::No } else { applies })
        };
        Some(named.map(applies).collect())
    }
}
