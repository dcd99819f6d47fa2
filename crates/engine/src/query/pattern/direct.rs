//! Follows a pattern's instructions from one node by plain backtracking.
//!
//! That is enough for nearly every pattern at nearly every node, and far quicker than threads. It
//! gives up at a quantifier, on a long search, and where one match could be part of another.

use smallvec::SmallVec;
use testvet_python::{Budget, Node};

use super::program::{Fork, Instruction, Program};
use super::reference::Supertypes;
use super::{Captures, Match};

const MAX_NODES: usize = 200;

struct Search<'s, 'a> {
    program: &'s Program,
    supertypes: &'s mut Supertypes,
    captures: Captures<'a>,
    found: SmallVec<[Match<'a>; 1]>,
    nodes_left: usize,
}

/// The node that was taken last.
#[derive(Clone, Copy)]
enum Last<'a> {
    /// None yet. This is the only one to try.
    Start(Node<'a>),
    Taken {
        node: Node<'a>,
        depth: usize,
        hurries_next: bool,
    },
}

/// Here and below, `None` means that the search gives up. No match is an empty list.
pub(super) fn matches_at<'a>(
    program: &Program,
    node: Node<'a>,
    supertypes: &mut Supertypes,
    budget: &Budget,
) -> Option<SmallVec<[Match<'a>; 1]>> {
    let (captures, found) = Default::default();
    let mut search = Search { program, supertypes, captures, found, nodes_left: MAX_NODES };
    search.follow(0, Last::Start(node))?;
    budget.spend(MAX_NODES - search.nodes_left).then_some(search.found)
}

impl<'a> Search<'_, 'a> {
    fn follow(&mut self, at: usize, last: Last<'a>) -> Option<()> {
        let visit = match &self.program.instructions[at] {
            Instruction::Visit(visit) => visit,
            Instruction::Jump(target) => return self.follow(*target, last),
            Instruction::Fork(other, Fork::Option) => {
                return self.follow(at + 1, last).and_then(|()| self.follow(*other, last));
            }
            Instruction::Fork(..) => return None,
            Instruction::Done => return self.report(),
        };
        let (mut next, is_only_chance) = match last {
            Last::Start(node) => (Some(node), true),
            Last::Taken { node, depth, hurries_next } => match depth.checked_sub(visit.depth) {
                Some(levels) => (node.ancestors().nth(levels)?.next_token(), hurries_next),
                None => (node.tokens().next(), hurries_next),
            },
        };
        while let Some(node) = next {
            self.nodes_left = self.nodes_left.checked_sub(1)?;
            let fits = visit.fits(node, self.supertypes);
            if fits {
                let before = self.captures.len();
                visit.captures.iter().for_each(|&slot| self.captures.push((slot, node)));
                let hurries_next = self.program.hurries_next(at);
                self.follow(at + 1, Last::Taken { node, depth: visit.depth, hurries_next })?;
                self.captures.truncate(before);
            }
            if is_only_chance || visit.is_anchored && node.is_named() || fits && !visit.tries_later
            {
                break;
            }
            next = node.next_token();
        }
        Some(())
    }

    fn report(&mut self) -> Option<()> {
        let found = Match::new(SmallVec::from_slice(&self.captures))?;
        let is_as_long = self.found.iter().all(|it| it.captures.len() == found.captures.len());
        is_as_long.then(|| self.found.push(found))
    }
}
