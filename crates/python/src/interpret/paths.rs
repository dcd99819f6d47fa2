//! Which steps can follow which: a graph of points, without cycles.

use crate::heap::{Guard, StepId, SymbolId};

/// Points are numbered in the order that they are made.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Point(u32);

impl Point {
    pub(crate) const START: Self = Self(0);
    /// After the last teardown.
    pub(crate) const END: Self = Self(1);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// When a path takes an edge.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum When {
    Always,
    /// One side of an undecided condition, with the step that evaluated it.
    Branch {
        guard: Option<Guard>,
        condition: Option<StepId>,
    },
    Raising,
    /// The test fails or is skipped.
    Failing,
    /// It may well be that no run does.
    Doubtful,
    /// A cleanup is registered; the symbol stands for it.
    Registering(SymbolId),
    /// Only if that cleanup never was.
    Unregistered(SymbolId),
}

#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub(crate) from: Point,
    pub(crate) to: Point,
    pub(crate) when: When,
}

pub(crate) struct Paths {
    pub(crate) current: Point,
    pub(crate) edges: Vec<Edge>,
    pub(crate) points: u32,
}

impl Default for Paths {
    fn default() -> Self {
        Self { current: Point::START, edges: Vec::new(), points: 2 }
    }
}

impl Paths {
    /// Starts afresh, in the same memory.
    pub(crate) fn clear(&mut self) {
        self.edges.clear();
        *self = Self { edges: std::mem::take(&mut self.edges), ..Self::default() };
    }

    /// A point that nothing leads to yet.
    pub(crate) fn point(&mut self) -> Point {
        self.points += 1;
        Point(self.points - 1)
    }

    pub(crate) fn link(&mut self, from: Point, to: Point, when: When) {
        self.edges.push(Edge { from, to, when });
    }

    /// Moves on to a new point.
    pub(crate) fn advance(&mut self, when: When) -> Point {
        let next = self.point();
        self.link(self.current, next, when);
        self.current = next;
        next
    }
}
