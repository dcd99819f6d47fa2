//! The predicates that look for a sub-query's match somewhere relative to a capture.

use testvet_python::{Kind, Node, StepId};

use super::solve::{Binding, Bindings, Next, Solver, Truth, any};
use crate::check::sites::{Match, is_anchor};
use crate::rule::predicate::Relation;
use crate::rule::query::{Pattern, QueryId};

fn function_around(node: Node) -> Option<Node> {
    node.ancestors().skip(1).find(|outer| outer.kind().is_function())
}

impl<'s, 'a> Solver<'s, 'a> {
    pub(super) fn related(
        &mut self,
        subject: Binding<'a>,
        relation: Relation,
        query: QueryId,
        outer: &Bindings<'a>,
        next: Next<'_, 's, 'a>,
    ) -> Truth {
        let node = subject.node?;
        // A sub-query's captures are visible afterwards, unless they would hide the user's own.
        let mut is_later_unknown = false;
        let mut resume = |solver: &mut Self, inner: &Bindings<'a>| {
            let merged: Vec<_> =
                outer.iter().zip(inner).map(|(outer, inner)| outer.or(*inner)).collect();
            let answer = next(solver, &merged);
            is_later_unknown |= answer.is_none();
            answer
        };
        let queries = &self.rule().queries;
        let mut is_cut_off = false;
        let answer = any(queries.named(query), |pattern| {
            let mut search = Search {
                pattern,
                is_whole: queries.shapes[pattern.shape].spans_definitions,
                outer,
                next: &mut resume,
            };
            match relation {
                Relation::Is => self.is(&mut search, node.without_parentheses(), subject.near),
                Relation::Inside => self.inside(&mut search, node, subject.near),
                Relation::Contains => {
                    let function = subject.value.and_then(|value| self.run.definition_of(value));
                    any([node].into_iter().chain(function), |node| {
                        self.contains(&mut search, node, subject.near)
                    })
                }
                Relation::PrecededBy | Relation::FollowedBy => {
                    self.beside(&mut search, node, subject.near, relation)
                }
                Relation::RunsInside => {
                    let callers = self
                        .run
                        .callers(subject.near?)
                        .into_iter()
                        .rev()
                        .filter_map(|caller| Some((caller.node, Some(caller.step?))));
                    any([(node, subject.near)].into_iter().chain(callers), |(node, near)| {
                        self.inside(&mut search, node, near)
                    })
                }
                Relation::Reaches | Relation::RunsAfter | Relation::RunsBefore => {
                    let steps = self.steps_around(node, subject.near?, relation);
                    is_cut_off |= steps.iter().any(|&step| self.run.is_cut_off(step));
                    any(steps, |step| self.at_step(&mut search, step))
                }
            }
        });
        // A search counts only sure matches: code that can't be seen is no guard. Code past the call bound may be one.
        match answer {
            None if relation != Relation::Is
                && !is_later_unknown
                && !is_cut_off
                && !self.context.effort.is_exhausted() =>
            {
                Some(false)
            }
            Some(false) if is_cut_off => None,
            answer => answer,
        }
    }

    fn try_match(
        &mut self,
        search: &mut Search<'_, 's, 'a>,
        found: &Match<'a>,
        near: Option<StepId>,
    ) -> Truth {
        self.context.effort.spend(1).then_some(())?;
        self.pattern(search.pattern, found, near, search.outer, search.next)
    }

    fn is(
        &mut self,
        search: &mut Search<'_, 's, 'a>,
        node: Node<'a>,
        near: Option<StepId>,
    ) -> Truth {
        any(self.sites.around(node, search.is_whole).at(node), |found| {
            self.try_match(search, found, near)
        })
    }

    /// A block around a nested function doesn't enclose its body when that runs, so only definitions count beyond it.
    fn inside(
        &mut self,
        search: &mut Search<'_, 's, 'a>,
        node: Node<'a>,
        near: Option<StepId>,
    ) -> Truth {
        let node = if search.is_whole { node.in_whole_file() } else { node.in_piece() }?;
        let matches = self.sites.around(node, search.is_whole);
        let mut is_beyond = false;
        any(node.ancestors(), |outer| {
            self.context.effort.spend(1).then_some(())?;
            let counts = !is_beyond
                || outer.kind().is_function()
                || matches!(outer.kind(), Kind::ClassDefinition | Kind::Module);
            is_beyond |= outer.kind().is_function() && outer != node;
            any(matches.at(outer).filter(|_| counts), |found| self.try_match(search, found, near))
        })
    }

    fn contains(
        &mut self,
        search: &mut Search<'_, 's, 'a>,
        node: Node<'a>,
        near: Option<StepId>,
    ) -> Truth {
        // A class's members are pieces of their own.
        let members = node.module().pieces_within(node);
        any([node].into_iter().chain(members), |part| {
            let matches = self.sites.around(part, search.is_whole);
            let within = matches
                .starting_in(part.range())
                .iter()
                .filter(|found| found.site.range().end <= part.range().end);
            any(within, |found| self.try_match(search, found, near))
        })
    }

    fn beside(
        &mut self,
        search: &mut Search<'_, 's, 'a>,
        node: Node<'a>,
        near: Option<StepId>,
        relation: Relation,
    ) -> Truth {
        let function = function_around(node);
        let (own, scope) = (node.range(), function.unwrap_or(node.tree_root()).range());
        let range = if relation == Relation::PrecededBy {
            scope.start..own.start
        } else {
            own.end..scope.end
        };
        any(self.sites.around(node, search.is_whole).starting_in(range.clone()), |found| {
            let is_beside =
                found.site.range().end <= range.end && function_around(found.site) == function;
            self.context.effort.spend(1).then_some(())?;
            if is_beside { self.try_match(search, found, near) } else { Some(false) }
        })
    }

    fn steps_around(&mut self, node: Node<'a>, near: StepId, relation: Relation) -> Vec<StepId> {
        // A block has no step of its own; its statements do.
        let own = self.run.step_of(node, near);
        let steps: Vec<_> = if own.is_some() {
            Vec::from_iter(own)
        } else {
            node.children().filter_map(|part| self.run.step_of(part, near)).collect()
        };
        let steps = match relation {
            Relation::RunsAfter => self.run.steps_before(steps.first().copied().unwrap_or(near)),
            Relation::RunsBefore => self.run.steps_after(steps.last().copied().unwrap_or(near)),
            _ => steps.into_iter().flat_map(|step| self.run.steps_during(step)).collect(),
        };
        self.context.effort.spend(steps.len() / 4);
        steps
    }

    fn at_step(&mut self, search: &mut Search<'_, 's, 'a>, step: StepId) -> Truth {
        let node = self.run.node(step);
        if !is_anchor(node) {
            return Some(false);
        }
        any(self.sites.around(node, search.is_whole).anchored_at(node), |found| {
            self.try_match(search, found, Some(step))
        })
    }
}

/// One pattern of a sub-query, and what to do with each match that holds.
struct Search<'n, 's, 'a> {
    pattern: &'a Pattern,
    is_whole: bool,
    outer: &'n Bindings<'a>,
    next: Next<'n, 's, 'a>,
}
