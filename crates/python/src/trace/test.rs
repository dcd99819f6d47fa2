//! Questions about the test or fixture that a trace is of.

use super::{Fact, Provenance, Trace};
use crate::heap::StepId;
use crate::interpret::run::Role;
use crate::project::names::{NamePattern, QualifiedName};
use crate::pytest::FixtureScope;
use crate::syntax::Definition;
use crate::syntax::{Field, Kind, Node};
use crate::truth::Truth;

/// Something around a test whose code can't be seen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unseen {
    Fixture,
    Base,
    Decorator,
    Manager,
}

impl<'a> Trace<'a> {
    /// The test's marks of some names, each with whether it surely applies. Only a test can tell.
    pub fn marks(&mut self, names: &[String]) -> Option<Vec<(Fact<'a>, Truth)>> {
        let marks = self.run.planner().marks_named(names)?.into_iter();
        let now = self.run.heap.store.now();
        Some(
            marks
                .filter_map(|(mark, applies)| {
                    Some((self.facts(&mark.atom.into(), now).pop()?, applies))
                })
                .collect(),
        )
    }

    pub fn runs_in_parallel(&mut self) -> Truth {
        self.run.planner().runs_in_parallel()
    }

    /// How often the code of a step runs: once for each test, class, module, package or session.
    pub fn scope(&self, step: StepId) -> Option<FixtureScope> {
        self.run.scope(step)
    }

    /// Whether the entry is a teardown that keeps a base's from running.
    pub fn is_teardown_that_skips_a_base(&self) -> bool {
        let Some(entry) = self.entry().filter(|it| it.role == Role::Fixture) else { return false };
        let found = entry.class.and_then(|it| self.run.suite.skipped_teardown(Definition::of(it)?));
        found.is_some_and(|(own, _)| own.node() == entry.node)
    }

    /// The decorators of a function and, if it is the entry, of the class that it runs in.
    pub fn decorators(&self, function: Node<'a>) -> Vec<Node<'a>> {
        let entry = self.entry().filter(|entry| entry.node == function);
        let class = entry.map_or(function.owning_class(), |entry| entry.class);
        function.decorators().chain(class.into_iter().flat_map(Node::decorators)).collect()
    }

    /// Whether something of a kind that can't be seen is around a step, other than `known` names.
    pub fn has_unseen(&mut self, step: StepId, kind: Unseen, known: &[NamePattern]) -> Truth {
        let Some(plan) = self.run.plan.clone() else { return Truth::Unknown };
        match (kind, &plan.setup) {
            (Unseen::Manager, _) => self.has_unseen_manager(step, known).into(),
            (_, None) => Truth::Unknown,
            (Unseen::Fixture, Some(setup)) => {
                let mut unseen = setup.unseen(&plan.requests).map(QualifiedName::imported);
                unseen.any(|name| !name.matches_any(known).is_yes()).into()
            }
            (Unseen::Base, _) => {
                let class = plan.entry.class.and_then(Definition::of);
                class.is_some_and(|class| self.run.suite.has_unseen_base(class, known)).into()
            }
            (Unseen::Decorator, _) => {
                let mut decorators = self.decorators(plan.entry.node).into_iter();
                decorators
                    .any(|it| self.is_unseen(it.child(Field::Function).unwrap_or(it), None, known))
                    .into()
            }
        }
    }

    fn has_unseen_manager(&mut self, step: StepId, known: &[NamePattern]) -> bool {
        let calls = self.callers(step).into_iter().filter_map(|caller| caller.step);
        calls.chain([step]).any(|near| {
            let in_function = self.node(near).ancestors().take_while(|it| !it.kind().is_function());
            let statements =
                in_function.filter(|it| it.kind() == Kind::Block).filter_map(Node::parent);
            let mut items = statements
                .flat_map(|it| it.children_of_kind(Kind::WithClause))
                .flat_map(Node::children);
            items.any(|item| self.is_unseen(item, Some(near), known))
        })
    }

    /// Whether an expression is, or is made by, code that is neither the suite's nor Python's.
    fn is_unseen(&mut self, node: Node<'a>, near: Option<StepId>, known: &[NamePattern]) -> bool {
        self.values(node, near).into_iter().any(|value| {
            let maker = self.maker(value);
            let is_seen = matches!(
                self.provenance(maker),
                Some(Provenance::TestTree | Provenance::StandardLibrary)
            );
            !is_seen
                && !self.run.heap.is_pytest(maker.atom)
                && !self.resolves_to(maker, known).is_yes()
        })
    }
}
