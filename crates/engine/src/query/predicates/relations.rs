//! The predicates that look for a sub-query's match somewhere relative to a capture.

use testvet_python::{Kind as NodeKind, Node, StepId};
use testvet_python::{PathKind, Truth, is_anchor};

use super::{Arguments, Binding, Bindings, Compiled, Kind, Needs, Next, Solver, kind, searches};
use crate::query::compile::Call;
use crate::query::pattern::Match;
use crate::query::{Pattern, Requirement};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Relation {
    Is,
    Inside,
    Contains,
    /// Without nested functions and classes.
    DirectlyContains,
    InFile,
    PrecededBy,
    FollowedBy,
    RunsInside,
    Reaches,
    RunsAfter,
    RunsBefore,
    OnEveryPath(PathKind),
}

const USAGE: &str = "@capture \"query\" [@capture...]";

pub(super) const KINDS: &[Kind] = &[
    kind("is", USAGE, Needs::Syntax, |it| related(it, Relation::Is)),
    kind("inside", USAGE, Needs::Syntax, |it| related(it, Relation::Inside)),
    kind("contains", USAGE, Needs::Syntax, |it| related(it, Relation::Contains)),
    kind("directly-contains", USAGE, Needs::Syntax, |it| related(it, Relation::DirectlyContains)),
    kind("in-file", USAGE, Needs::Syntax, |it| related(it, Relation::InFile)),
    kind("preceded-by", USAGE, Needs::Syntax, |it| related(it, Relation::PrecededBy)),
    kind("followed-by", USAGE, Needs::Syntax, |it| related(it, Relation::FollowedBy)),
    kind("runs-inside", USAGE, Needs::Run, |it| related(it, Relation::RunsInside)),
    kind("reaches", USAGE, Needs::Run, |it| related(it, Relation::Reaches)),
    kind("runs-after", USAGE, Needs::Run, |it| related(it, Relation::RunsAfter)),
    kind("runs-before", USAGE, Needs::Run, |it| related(it, Relation::RunsBefore)),
    kind("always-followed-by", USAGE, Needs::Run, |it| {
        related(it, Relation::OnEveryPath(PathKind::After))
    }),
    kind("followed-when-passing-by", USAGE, Needs::Run, |it| {
        related(it, Relation::OnEveryPath(PathKind::Passing))
    }),
    kind("followed-on-failure-by", USAGE, Needs::Run, |it| {
        related(it, Relation::OnEveryPath(PathKind::Failing))
    }),
    kind("always-preceded-by", USAGE, Needs::Run, |it| {
        related(it, Relation::OnEveryPath(PathKind::Before))
    }),
];

fn related(arguments: &mut Arguments, relation: Relation) -> Compiled {
    let (subject, calls) = (arguments.capture()?, arguments.calls()?);
    // Where there is no path at all, anything is on every path.
    if !matches!(relation, Relation::OnEveryPath(_)) {
        let patterns = calls.iter().flat_map(|call| &call.query.patterns);
        let inner = Requirement::any(patterns.map(|it| it.requirement.clone()));
        let is_same_site = relation == Relation::Is && arguments.is_site(subject);
        arguments.require(if is_same_site { inner } else { inner.elsewhere() });
    }
    if matches!(relation, Relation::Is | Relation::Inside) {
        let own = calls.clone();
        arguments.sift(subject, move |node, sites| {
            let mut patterns = own.iter().flat_map(|call| &call.query.patterns);
            patterns.any(|it| {
                may_be_related(it, node, relation)
                    && (relation == Relation::Is || !sites.around(it, node).all.is_empty())
            })
        });
    }
    Ok(searches(move |solver, bindings, next| match (bindings.get(subject), relation) {
        (Some(subject), Relation::OnEveryPath(kind)) => {
            let holds = solver.on_every_path(subject, kind, &calls, bindings);
            solver.go_on(holds, bindings, next)
        }
        (Some(subject), _) => {
            Truth::any(&calls, |call| solver.related(subject, relation, call, bindings, next))
        }
        (None, _) => Truth::Unknown,
    }))
}

/// False if the kinds of a node and of those around it rule out any match there.
fn may_be_related(pattern: &Pattern, node: Node, relation: Relation) -> bool {
    let shape = &pattern.shape;
    match relation {
        Relation::Is if shape.is_site_root => {
            shape.may_start_at(node.without_parentheses().kind_id())
        }
        Relation::Inside if shape.is_rooted => {
            node.ancestors().any(|it| shape.may_start_at(it.kind_id()))
        }
        _ => true,
    }
}

fn scope_around(node: Node) -> Option<Node> {
    node.ancestors().skip(1).find(|outer| outer.kind().is_function())
}

/// One pattern of a sub-query, and what to do with each match that holds.
struct Search<'n, 'b, 's, 'a> {
    pattern: &'n Pattern,
    outer: &'n Bindings<'b, 'a>,
    next: Next<'n, 's, 'a>,
}

impl<'s, 'a> Solver<'s, 'a> {
    fn related(
        &mut self,
        subject: Binding<'a>,
        relation: Relation,
        call: &Call,
        outer: &Bindings<'_, 'a>,
        next: Next<'_, 's, 'a>,
    ) -> Truth {
        let Some(node) = subject.node else { return Truth::Unknown };
        let steps = match relation {
            Relation::Reaches
            | Relation::RunsAfter
            | Relation::RunsBefore
            | Relation::RunsInside
                if subject.near.is_none() =>
            {
                return Truth::Unknown;
            }
            Relation::Reaches | Relation::RunsAfter | Relation::RunsBefore => {
                self.steps_around(subject, relation)
            }
            _ => Vec::new(),
        };
        let is_cut_off = self.trace.is_cut_off(&steps);
        let mut is_later_unknown = false;
        let mut resume = |solver: &mut Self, inner: &Bindings<'_, 'a>| {
            let answer = next(solver, &outer.leaving(call, inner));
            is_later_unknown |= answer == Truth::Unknown;
            answer
        };
        let start = outer.entering(call);
        let patterns = call.query.patterns.iter().filter(|it| may_be_related(it, node, relation));
        let answer = Truth::any(patterns, |pattern| {
            let search = &mut Search { pattern, outer: &start, next: &mut resume };
            match relation {
                Relation::Is => self.is(search, node.without_parentheses(), subject.near),
                Relation::Inside => self.inside(search, node, subject.near),
                Relation::Contains | Relation::DirectlyContains => {
                    let function =
                        subject.value.and_then(|value| self.trace.wrapped_function(value));
                    Truth::any([node].into_iter().chain(function), |it| {
                        self.contains(search, it, subject.near, relation)
                    })
                }
                Relation::InFile => {
                    self.contains(search, node.module().root(), None, Relation::Contains)
                }
                Relation::PrecededBy | Relation::FollowedBy => {
                    self.beside(search, node, subject.near, relation)
                }
                Relation::RunsInside => {
                    let callers =
                        subject.near.map(|near| self.trace.callers(near)).unwrap_or_default();
                    let calls = callers
                        .into_iter()
                        .rev()
                        .filter(|it| it.step.is_some())
                        .map(|it| (it.node, it.step));
                    Truth::any([(node, subject.near)].into_iter().chain(calls), |(node, near)| {
                        self.inside(search, node, near)
                    })
                }
                _ => Truth::any(&steps, |&step| self.at_step(search, step)),
            }
        });
        // A search counts only sure matches: code that can't be seen is no guard. Code past the
        // bound on calls may be one.
        let stays_unknown =
            relation == Relation::Is || is_later_unknown || self.budget().is_exhausted();
        match answer {
            Truth::Yes => Truth::Yes,
            _ if is_cut_off => Truth::Unknown,
            Truth::Unknown if stays_unknown => Truth::Unknown,
            _ => Truth::No,
        }
    }

    fn on_every_path(
        &mut self,
        subject: Binding<'a>,
        kind: PathKind,
        calls: &[Call],
        outer: &Bindings<'_, 'a>,
    ) -> Truth {
        let (Some(node), Some(near)) = (subject.node, subject.near) else { return Truth::Unknown };
        let own = self.trace.step_of(node, near).filter(|&step| is_anchor(self.trace.node(step)));
        let relation =
            if kind == PathKind::Before { Relation::RunsAfter } else { Relation::RunsBefore };
        let mut counting = Vec::new();
        for step in self.steps_around(subject, relation) {
            let matches = Truth::any(calls, |call| {
                let outer = &outer.entering(call);
                Truth::any(&call.query.patterns, |pattern| {
                    self.at_step(&mut Search { pattern, outer, next: &mut |_, _| Truth::Yes }, step)
                })
            });
            if matches.is_yes() || self.trace.is_cut_off(&[step]) {
                counting.push((step, matches.or(Truth::Unknown)));
            }
        }
        match self.trace.on_every_path(own.unwrap_or(near), kind, &counting) {
            Truth::No if !self.has_whole_context() => Truth::Unknown,
            answer => answer,
        }
    }

    fn try_match(
        &mut self,
        search: &mut Search<'_, '_, 's, 'a>,
        found: &Match<'a>,
        near: Option<StepId>,
    ) -> Truth {
        if !self.budget().spend(1) {
            return Truth::Unknown;
        }
        if !search.pattern.may_hold(found, search.outer) {
            return Truth::No;
        }
        self.pattern(search.pattern, found, near, search.outer, search.next)
    }

    fn is(
        &mut self,
        search: &mut Search<'_, '_, 's, 'a>,
        node: Node<'a>,
        near: Option<StepId>,
    ) -> Truth {
        Truth::any(self.sites.at(search.pattern, node), |found| {
            self.try_match(search, &found, near)
        })
    }

    /// A block around a nested function doesn't enclose its body when that runs, so only
    /// definitions count beyond it.
    fn inside(
        &mut self,
        search: &mut Search<'_, '_, 's, 'a>,
        node: Node<'a>,
        near: Option<StepId>,
    ) -> Truth {
        if self.sites.has_none_around(search.pattern, node) {
            return Truth::No;
        }
        let mut is_beyond = false;
        Truth::any(node.ancestors(), |outer| {
            let is_definition = outer.kind().is_function()
                || matches!(outer.kind(), NodeKind::ClassDefinition | NodeKind::Module);
            let counts = !is_beyond || is_definition;
            is_beyond |= outer.kind().is_function() && outer != node;
            if !counts || !self.budget().spend(1) {
                return Truth::No;
            }
            self.is(search, outer, near)
        })
    }

    fn contains(
        &mut self,
        search: &mut Search<'_, '_, 's, 'a>,
        node: Node<'a>,
        near: Option<StepId>,
        relation: Relation,
    ) -> Truth {
        let scope = if node.kind().is_function() { Some(node) } else { scope_around(node) };
        let counts = |site: Node<'a>| {
            relation == Relation::Contains || site == node || scope_around(site) == scope
        };
        let (matches, own) = (self.sites.around(search.pattern, node), node.range());
        let starting = matches.starting_in(own.clone()).iter();
        let within = starting.filter(|it| it.site().range().end <= own.end && counts(it.site()));
        Truth::any(within, |found| self.try_match(search, found, near))
    }

    fn beside(
        &mut self,
        search: &mut Search<'_, '_, 's, 'a>,
        node: Node<'a>,
        near: Option<StepId>,
        relation: Relation,
    ) -> Truth {
        let function = scope_around(node);
        let (own, scope) = (node.range(), function.unwrap_or(node.top_level()).range());
        let range = if relation == Relation::PrecededBy {
            scope.start..own.start
        } else {
            own.end..scope.end
        };
        Truth::any(self.sites.around(search.pattern, node).starting_in(range.clone()), |found| {
            let is_beside =
                found.site().range().end <= range.end && scope_around(found.site()) == function;
            if self.budget().spend(1) && is_beside {
                self.try_match(search, found, near)
            } else {
                Truth::No
            }
        })
    }

    /// The calls, statements and functions that run before, during or after some code.
    fn steps_around(&mut self, subject: Binding<'a>, relation: Relation) -> Vec<StepId> {
        let (Some(node), Some(near)) = (subject.node, subject.near) else { return Vec::new() };
        // A block has no step of its own; its statements do.
        let own: Vec<_> = match self.trace.step_of(node, near) {
            Some(step) => vec![step],
            None => node.children().filter_map(|part| self.trace.step_of(part, near)).collect(),
        };
        let mut steps = match relation {
            Relation::RunsAfter => self.trace.steps_before(own.first().copied().unwrap_or(near)),
            Relation::RunsBefore => self.trace.steps_after(own.last().copied().unwrap_or(near)),
            _ => own.into_iter().flat_map(|step| self.trace.steps_during(step)).collect(),
        };
        self.budget().spend(steps.len() / 16);
        steps.retain(|&step| is_anchor(self.trace.node(step)));
        steps
    }

    fn at_step(&mut self, search: &mut Search<'_, '_, 's, 'a>, step: StepId) -> Truth {
        let matches = self.sites.anchored_at(search.pattern, self.trace.node(step));
        Truth::any(matches, |found| self.try_match(search, &found, Some(step)))
    }
}
