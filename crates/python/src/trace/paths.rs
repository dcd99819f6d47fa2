//! Whether something happens on every path.
//!
//! "No" needs a path that can really be taken. One that rests on a condition which may be tied to
//! the subject, such as `if pool is not None`, only makes the answer unknown.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Trace;
use crate::heap::store::Cell;
use crate::heap::{Atom, Guard, StepId, SymbolId};
use crate::interpret::paths::{Edge, Point, When};
use crate::truth::Truth;

/// A search that needs more states than this gives up.
const MAX_STATES: usize = 100_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PathKind {
    /// From the subject's end to the end of teardown.
    After,
    /// Those of them on which the test passes.
    Passing,
    /// From where the subject raises to the end of teardown.
    Failing,
    /// From the start to the subject.
    Before,
}

pub(super) struct Graph {
    /// For each point, the indices of the edges that leave it, and of those that enter it.
    edges_at: Vec<[Vec<u32>; 2]>,
    /// How many edges name each condition. One that is asked only once needs no remembering.
    uses: FxHashMap<SymbolId, usize>,
}

struct Search<'t, 'a> {
    trace: &'t Trace<'a>,
    graph: &'t Graph,
    subject: StepId,
    kind: PathKind,
}

impl Graph {
    fn new(edges: &[Edge], points: usize) -> Self {
        let mut graph =
            Self { edges_at: vec![Default::default(); points], uses: FxHashMap::default() };
        for (index, edge) in (0..).zip(edges) {
            graph.edges_at[edge.from.index()][0].push(index);
            graph.edges_at[edge.to.index()][1].push(index);
            match edge.when {
                When::Branch { guard: Some(guard), .. } => {
                    *graph.uses.entry(guard.condition).or_default() += 1
                }
                When::Unregistered(token) => *graph.uses.entry(token).or_default() += 3,
                _ => {}
            }
        }
        graph
    }
}

impl Trace<'_> {
    /// Whether every path of some kind passes one of some steps, each with whether it counts.
    pub fn on_every_path(
        &mut self,
        subject: StepId,
        kind: PathKind,
        steps: &[(StepId, Truth)],
    ) -> Truth {
        let paths = &self.run.paths;
        let graph =
            self.graph.take().unwrap_or_else(|| Graph::new(&paths.edges, paths.points as usize));
        let search = Search { trace: self, graph: &graph, subject, kind };
        let points = |least: Truth| -> FxHashSet<_> {
            let counting = steps.iter().filter(|(_, counts)| *counts >= least);
            counting.map(|&(step, _)| self.run.steps.get(step).points.start).collect()
        };
        let answer = match search.finds_way(&points(Truth::Yes), Truth::Unknown) {
            Truth::No => Truth::Yes,
            _ if search.finds_way(&points(Truth::Unknown), Truth::Yes).is_yes() => Truth::No,
            _ => Truth::Unknown,
        };
        self.graph = Some(graph);
        answer
    }
}

impl Search<'_, '_> {
    fn starts(&self) -> Vec<Point> {
        let run = &self.trace.run;
        let own = &run.steps.get(self.subject).points;
        match self.kind {
            PathKind::After | PathKind::Passing => vec![own.end],
            PathKind::Before => vec![own.start],
            PathKind::Failing => {
                let raises = run
                    .paths
                    .edges
                    .iter()
                    .filter(|it| it.when == When::Raising && own.contains(&it.from));
                run.budget.spend(run.paths.edges.len() / 16);
                raises.map(|edge| edge.to).collect()
            }
        }
    }

    /// Whether there is a way past `blocked`, along edges that are at least so sure.
    fn finds_way(&self, blocked: &FxHashSet<Point>, least: Truth) -> Truth {
        let is_backward = self.kind == PathKind::Before;
        let goal = if is_backward { Point::START } else { Point::END };
        let mut waiting: Vec<(Point, Vec<Guard>)> =
            self.starts().into_iter().map(|it| (it, Vec::new())).collect();
        let mut seen = FxHashSet::default();
        while let Some((point, assumed)) = waiting.pop() {
            if point == goal {
                return Truth::Yes;
            }
            if seen.len() > MAX_STATES || !self.trace.run.budget.spend(1) {
                return Truth::Unknown;
            }
            for &index in self
                .graph
                .edges_at
                .get(point.index())
                .map_or(&[][..], |it| &it[usize::from(is_backward)])
            {
                let edge = self.trace.run.paths.edges[index as usize];
                let next = if is_backward { edge.from } else { edge.to };
                if blocked.contains(&next) || self.is_possible(edge.when, &assumed) < least {
                    continue;
                }
                let mut assumed = assumed.clone();
                assumed.extend(self.lesson(edge.when).filter(|it| !assumed.contains(it)));
                if seen.insert((next, assumed.clone())) {
                    waiting.push((next, assumed));
                }
            }
        }
        Truth::No
    }

    /// What taking an edge tells, if a later edge could ask.
    fn lesson(&self, when: When) -> Option<Guard> {
        let guard = match when {
            When::Branch { guard, .. } => guard?,
            When::Registering(token) => Guard { condition: token, holds: true },
            _ => return None,
        };
        if *self.graph.uses.get(&guard.condition)? > 2 { Some(guard) } else { None }
    }

    fn is_possible(&self, when: When, assumed: &[Guard]) -> Truth {
        let run = &self.trace.run;
        let subject = run.steps.get(self.subject);
        match when {
            When::Always | When::Raising | When::Registering(_) => Truth::Yes,
            When::Failing => (self.kind != PathKind::Passing).into(),
            When::Doubtful => Truth::Unknown,
            When::Unregistered(token) if assumed.iter().any(|it| it.condition == token) => {
                Truth::No
            }
            When::Unregistered(token) => {
                let registered = run.heap.store.get_at(Cell::Registered(token), subject.done);
                registered.only().map(|atom| atom == Atom::Unset).into()
            }
            When::Branch { guard: Some(guard), .. } if assumed.contains(&guard.opposite()) => {
                Truth::No
            }
            When::Branch { guard, condition } => {
                if let Some(guard) = guard
                    && let Some(Atom::Bool(holds)) =
                        run.heap.store.get_at(Cell::Truth(guard.condition), subject.at).only()
                {
                    return (holds == guard.holds).into();
                }
                let is_later = condition.is_none_or(|it| it.0 > self.subject.0);
                let may_be_tied = subject.is_conditional && is_later
                    || condition.is_some_and(|it| self.may_depend_on_subject(it));
                if may_be_tied { Truth::Unknown } else { Truth::Yes }
            }
        }
    }

    /// Whether a condition reads what the subject gave, or what differs between earlier paths.
    fn may_depend_on_subject(&self, condition: StepId) -> bool {
        let steps = &self.trace.run.steps;
        let own = steps.get(self.subject).value.only_symbol().filter(|it| !it.is_anonymous());
        steps.span(condition).map(|it| steps.get(StepId(it))).any(|part| {
            let is_read = matches!(
                part.node.kind(),
                crate::Kind::Identifier | crate::Kind::Attribute | crate::Kind::Subscript
            );
            let value = part.value.only();
            let holder = value.map(|it| self.trace.run.heap.receiver_of(it));
            let is_own = own.is_some_and(|it| [value, holder].contains(&Some(Atom::Symbol(it))));
            is_read
                && (value.is_none() || is_own || matches!(part.node.text(), b"locals" | b"hasattr"))
        })
    }
}
