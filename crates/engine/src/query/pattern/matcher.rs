//! Follows a pattern's instructions through a tree, along all ways at once.
//!
//! Each way is a thread that waits for a node. Where a pattern has optional parts, a thread whose
//! captures are part of another's is dropped, so that only the longest matches are left.

use smallvec::SmallVec;
use testvet_python::{Budget, Node};

use super::program::{Fork, Instruction, Program, SkippedAnchor, Visit, has_later_named_sibling};
use super::reference::Supertypes;
use super::{Match, Shape, Slot};

/// A pattern that needs more is refused.
const MAX_THREADS: usize = 100_000;
/// How many threads can be looked at for one step of budget.
const THREADS_A_STEP: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Thread {
    /// The index of its last capture, plus one.
    captures: u32,
    at: u16,
    /// It ends unless the very next sibling fits, named or not.
    is_urgent: bool,
    /// The anchor of the node that it waits for doesn't apply.
    is_loosened: bool,
}

#[derive(Clone, Copy)]
struct Captured<'a> {
    slot: Slot,
    node: Node<'a>,
    previous: u32,
}

/// Holds what is reused from one search to the next.
#[derive(Default)]
pub(crate) struct Matcher<'a> {
    threads: Vec<Thread>,
    spare: Vec<Thread>,
    captured: Vec<Captured<'a>>,
    supertypes: Supertypes,
}

struct Search<'s, 'a> {
    matcher: &'s mut Matcher<'a>,
    program: &'s Program,
    budget: &'s Budget,
    found: &'s mut dyn FnMut(Match<'a>),
}

impl<'a> Matcher<'a> {
    /// The matches of a rooted shape that start at this node. Once the budget is used up, the rest
    /// is left out. So may be those with a node that `sieve` rules out for its slot.
    pub(crate) fn at(
        &mut self,
        shape: &Shape,
        node: Node<'a>,
        budget: &Budget,
        sieve: &mut impl FnMut(Slot, Node<'a>) -> bool,
        found: &mut dyn FnMut(Match<'a>),
    ) {
        if !shape.root.may_fit(node, sieve) {
            return;
        }
        let program = shape.program();
        match super::direct::matches_at(program, node, &mut self.supertypes, budget) {
            Some(all) => all.into_iter().for_each(found),
            None => self.among(shape, [node].into_iter(), budget, found),
        }
    }

    /// All the matches in a tree.
    pub(crate) fn within(
        &mut self,
        shape: &Shape,
        root: Node<'a>,
        budget: &Budget,
        sieve: &mut impl FnMut(Slot, Node<'a>) -> bool,
        found: &mut dyn FnMut(Match<'a>),
    ) {
        if shape.is_rooted {
            return shape.each_start(root, |node| self.at(shape, node, budget, sieve, found));
        }
        let mut parents = Vec::new();
        shape.each_start(root, |node| parents.extend(node.parent()));
        parents.sort_unstable_by_key(|parent| parent.index());
        parents.dedup();
        // tree-sitter starts no run of siblings in code that doesn't parse.
        for parent in parents.into_iter().filter(|it| it.kind() != testvet_python::Kind::Error) {
            self.among(shape, parent.tokens(), budget, found);
        }
    }

    fn among(
        &mut self,
        shape: &Shape,
        siblings: impl Iterator<Item = Node<'a>>,
        budget: &Budget,
        found: &mut dyn FnMut(Match<'a>),
    ) {
        self.threads.clear();
        self.captured.clear();
        let mut search = Search { matcher: self, program: shape.program(), budget, found };
        for node in siblings {
            if shape.may_start_at(node.kind_id()) {
                let first = Thread { captures: 0, at: 0, is_urgent: true, is_loosened: false };
                let mut threads = std::mem::take(&mut search.matcher.threads);
                search.spawn(first, None, &mut threads, &mut SmallVec::new());
                search.matcher.threads = threads;
            }
            search.visit(node, 0);
        }
        search.report(|_| true);
    }
}

impl<'a> Search<'_, 'a> {
    fn waiting(&self, thread: Thread) -> Option<&Visit> {
        match &self.program.instructions[usize::from(thread.at)] {
            Instruction::Visit(visit) => Some(visit),
            _ => None,
        }
    }

    fn visit(&mut self, node: Node<'a>, depth: usize) {
        let count = self.matcher.threads.len();
        let cost = if count > MAX_THREADS { usize::MAX } else { 1 + count / THREADS_A_STEP };
        if count == 0 || !self.budget.spend(cost) {
            return self.matcher.threads.clear();
        }
        self.offer(node, depth);
        let is_inside =
            |search: &Self, thread| search.waiting(thread).is_some_and(|it| it.depth > depth);
        for child in node.tokens() {
            if !self.matcher.threads.iter().rev().any(|&thread| is_inside(self, thread)) {
                return;
            }
            self.visit(child, depth + 1);
        }
        let mut threads = std::mem::take(&mut self.matcher.threads);
        threads.retain(|&thread| !is_inside(self, thread));
        self.matcher.threads = threads;
    }

    /// Lets each thread that waits at this depth take the node, or pass it by.
    fn offer(&mut self, node: Node<'a>, depth: usize) {
        let program = self.program;
        let threads = std::mem::take(&mut self.matcher.threads);
        let mut next = std::mem::take(&mut self.matcher.spare);
        next.clear();
        let mut may_repeat = false;
        for &thread in &threads {
            let visit = match &program.instructions[usize::from(thread.at)] {
                Instruction::Visit(visit) if visit.depth == depth => visit,
                _ => {
                    next.push(thread);
                    continue;
                }
            };
            let fits = visit.fits(node, &mut self.matcher.supertypes);
            let is_last_chance =
                thread.is_urgent || visit.is_anchored && node.is_named() && !thread.is_loosened;
            if !is_last_chance && (!fits || visit.tries_later) {
                next.push(thread);
            }
            if fits {
                may_repeat |= visit.captures.is_empty();
                let captures = visit.captures.iter().fold(thread.captures, |previous, &slot| {
                    self.matcher.captured.push(Captured { slot, node, previous });
                    self.matcher.captured.len() as u32
                });
                let is_urgent = program.hurries_next(usize::from(thread.at));
                let moved = Thread { captures, at: thread.at + 1, is_urgent, is_loosened: false };
                self.spawn(moved, Some(node), &mut next, &mut SmallVec::new());
            }
        }
        if may_repeat && next.len() > 2 {
            next.sort_unstable();
            next.dedup();
        }
        (self.matcher.threads, self.matcher.spare) = (next, threads);
        if program.is_variable {
            self.keep_longest();
        } else {
            self.report(|_| true);
        }
    }

    /// Adds a thread for each visit that a thread can get to without taking a node.
    fn spawn(
        &self,
        mut thread: Thread,
        last: Option<Node>,
        threads: &mut Vec<Thread>,
        forks: &mut SmallVec<[Thread; 4]>,
    ) {
        loop {
            match self.program.instructions[usize::from(thread.at)] {
                Instruction::Visit(_) | Instruction::Done => return threads.push(thread),
                Instruction::Jump(target) => thread.at = target as u16,
                // A repeated element that can be empty would go round for ever.
                Instruction::Fork(..) if forks.contains(&thread) => return,
                Instruction::Fork(target, fork) => {
                    forks.push(thread);
                    let mut other = Thread { at: target as u16, ..thread };
                    match fork {
                        Fork::Repeat | Fork::Skip { anchor: SkippedAnchor::MovesOn, .. } => {
                            other.is_urgent = true
                        }
                        Fork::Skip { anchor: SkippedAnchor::Loosens, .. } => {
                            other.is_loosened = true
                        }
                        _ => {}
                    }
                    let needs_last = matches!(fork, Fork::Skip { needs_last: true, .. });
                    if !(needs_last && last.is_some_and(has_later_named_sibling)) {
                        self.spawn(other, last, threads, forks);
                    }
                    thread.at += 1;
                }
            }
        }
    }

    /// From the last to the first.
    fn captures(&self, thread: Thread) -> impl Iterator<Item = (u32, Captured<'a>)> {
        let entry =
            |index: u32| Some((index, self.matcher.captured[index.checked_sub(1)? as usize]));
        std::iter::successors(entry(thread.captures), move |(_, captured)| entry(captured.previous))
    }

    /// Whether one thread has captured all that another has.
    fn includes(&self, longer: Thread, shorter: Thread) -> bool {
        let mut own = self.captures(longer).peekable();
        let mut cost = 0;
        for (index, wanted) in self.captures(shorter) {
            while own.next_if(|(_, it)| it.node.index() > wanted.node.index()).is_some() {
                cost += 1;
            }
            let Some(&(own_index, first)) = own.peek() else { return false };
            if own_index == index {
                break;
            }
            let mut at_node = self
                .captures(Thread { captures: own_index, ..longer })
                .take_while(|(_, it)| it.node.index() == first.node.index());
            if first.node.index() != wanted.node.index()
                || !at_node.any(|(_, it)| it.slot == wanted.slot)
            {
                return false;
            }
            cost += 1;
        }
        self.budget.spend(cost / THREADS_A_STEP);
        true
    }

    /// Drops each thread that another does better, and reports those that nothing could outgrow.
    fn keep_longest(&mut self) {
        let mut threads = std::mem::take(&mut self.matcher.threads);
        if !self.budget.spend(threads.len() * threads.len() / THREADS_A_STEP) {
            return;
        }
        let mut index = 0;
        while let Some(&thread) = threads.get(index) {
            let outdoes = |(position, &other): (usize, &Thread)| {
                position != index
                    && other.at == thread.at
                    && (thread.is_urgent || !other.is_urgent)
                    && self.includes(other, thread)
            };
            if threads.iter().enumerate().any(outdoes) {
                threads.remove(index);
            } else {
                index += 1;
            }
        }
        let is_outgrown = |&thread: &Thread| {
            self.waiting(thread).is_none()
                && threads.iter().any(|&other| other != thread && self.includes(other, thread))
        };
        let held_back: SmallVec<[Thread; 4]> =
            threads.iter().copied().filter(is_outgrown).collect();
        self.matcher.threads = threads;
        self.report(|thread| !held_back.contains(&thread));
    }

    /// Reports and removes the threads that are done and ready.
    fn report(&mut self, is_ready: impl Fn(Thread) -> bool) {
        let mut threads = std::mem::take(&mut self.matcher.threads);
        threads.retain(|&thread| {
            if self.waiting(thread).is_some() || !is_ready(thread) {
                return true;
            }
            self.budget.spend(1);
            if let Some(found) =
                Match::new(self.captures(thread).map(|(_, it)| (it.slot, it.node)).collect())
            {
                (self.found)(found);
            }
            false
        });
        self.matcher.threads = threads;
    }
}
