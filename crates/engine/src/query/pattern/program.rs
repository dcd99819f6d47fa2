//! A pattern as a list of instructions, which the matcher follows through a tree in source order.

use testvet_python::{FieldId, Kind, KindId, Node};

use super::reference::Supertypes;
use super::{Element, Form, NodeTest, Slot};

pub(super) struct Program {
    pub(super) instructions: Vec<Instruction>,
    /// Its matches may differ in what they capture, so that one can be part of another.
    pub(super) is_variable: bool,
}

pub(super) enum Instruction {
    Visit(Visit),
    /// Goes on to the next instruction, and to another as well.
    Fork(usize, Fork),
    Jump(usize),
    Done,
}

/// How the other way out of a fork is taken.
#[derive(Clone, Copy)]
pub(super) enum Fork {
    Option,
    /// Back to the start of a repeated element, which then has to come at once.
    Repeat,
    /// Past an optional element.
    Skip {
        anchor: SkippedAnchor,
        needs_last: bool,
    },
}

/// What becomes of the anchors around an element that is left out.
#[derive(Clone, Copy)]
pub(super) enum SkippedAnchor {
    /// It had none before it, so one after it binds nothing.
    Loosens,
    /// It was to be the first child, so what follows it has to be.
    MovesOn,
    Unchanged,
}

/// Waits for a node.
pub(super) struct Visit {
    pub(super) test: NodeTest,
    pub(super) supertype: Option<KindId>,
    pub(super) field: Option<FieldId>,
    pub(super) absent: Vec<FieldId>,
    pub(super) depth: usize,
    pub(super) captures: Vec<Slot>,
    pub(super) is_anchored: bool,
    pub(super) is_last: bool,
    /// Taking a later node instead of the first that fits could give another result.
    pub(super) tries_later: bool,
}

pub(super) fn has_later_named_sibling(node: Node) -> bool {
    std::iter::successors(node.next_token(), |it| it.next_token()).any(Node::is_named)
}

impl Visit {
    #[inline(always)]
    pub(super) fn fits(&self, node: Node, supertypes: &mut Supertypes) -> bool {
        let is_its_kind = match self.test {
            NodeTest::Kind(kind) => node.kind_id() == kind,
            NodeTest::Any => node.kind() != Kind::Error,
            NodeTest::Named => node.kind() != Kind::Error && node.is_named(),
            NodeTest::Missing(kind) => {
                node.is_missing() && kind.is_none_or(|it| node.kind_id() == it)
            }
        };
        let lacks = |&field: &FieldId| node.tokens().all(|it| it.field_id() != Some(field));
        is_its_kind
            && (self.field.is_none() || self.field == node.field_id())
            && !(self.is_last && has_later_named_sibling(node))
            && self.absent.iter().all(lacks)
            && self.supertype.is_none_or(|supertype| supertypes.has(supertype, node))
    }
}

/// What an element inherits from the choice or group that it starts.
#[derive(Clone, Default)]
struct Inherited {
    field: Option<FieldId>,
    captures: Vec<Slot>,
    is_anchored: bool,
    is_last: bool,
    is_first_child: bool,
}

impl Program {
    pub(super) fn new(root: &Element) -> Self {
        let mut program = Self { instructions: Vec::new(), is_variable: false };
        program.element(root, 0, Inherited::default());
        program.instructions.push(Instruction::Done);
        program.settle();
        program
    }

    /// Adds an instruction whose target is not known yet, and returns its index.
    fn reserve(&mut self) -> usize {
        self.instructions.push(Instruction::Done);
        self.instructions.len() - 1
    }

    fn element(&mut self, element: &Element, depth: usize, mut outer: Inherited) {
        outer.field = outer.field.or(element.field);
        outer.captures.extend(&element.captures);
        outer.is_anchored |= element.is_anchored;
        // tree-sitter skips a choice from its last option, which it takes for no first child.
        let is_choice = matches!(&element.form, Form::Choice(options) if options.len() > 1);
        let anchor = match (outer.is_anchored, outer.is_first_child && !is_choice) {
            (false, _) => SkippedAnchor::Loosens,
            (true, true) => SkippedAnchor::MovesOn,
            (true, false) => SkippedAnchor::Unchanged,
        };
        let skip = Fork::Skip { anchor, needs_last: outer.is_last };
        let start = self.instructions.len();
        if element.quantifier.is_optional {
            self.reserve();
        }
        self.form(element, depth, outer);
        if element.quantifier.repeats {
            self.instructions.push(Instruction::Fork(start, Fork::Repeat));
        }
        if element.quantifier.is_optional {
            self.instructions[start] = Instruction::Fork(self.instructions.len(), skip);
        }
        self.is_variable |= element.quantifier != super::Quantifier::ONE;
    }

    fn form(&mut self, element: &Element, depth: usize, outer: Inherited) {
        match &element.form {
            Form::Node { test, supertype, children, absent, is_closed } => {
                let tries_later = !outer.captures.is_empty() || element.captures_any();
                self.instructions.push(Instruction::Visit(Visit {
                    test: *test,
                    supertype: *supertype,
                    field: outer.field,
                    absent: absent.clone(),
                    depth,
                    captures: outer.captures,
                    is_anchored: outer.is_anchored,
                    is_last: outer.is_last,
                    tries_later,
                }));
                for (index, child) in children.iter().enumerate() {
                    let is_last = *is_closed && index + 1 == children.len();
                    let place =
                        Inherited { is_last, is_first_child: index == 0, ..Inherited::default() };
                    self.element(child, depth + 1, place);
                }
            }
            Form::Group(parts) => {
                let mut outer = Some(outer);
                for part in parts {
                    self.element(part, depth, outer.take().unwrap_or_default());
                }
            }
            Form::Choice(options) => {
                let mut jumps = Vec::new();
                for (index, option) in options.iter().enumerate() {
                    self.is_variable |= option.captures_any();
                    if index + 1 == options.len() {
                        self.element(option, depth, outer.clone());
                        break;
                    }
                    let fork = self.reserve();
                    self.element(option, depth, outer.clone());
                    jumps.push(self.reserve());
                    self.instructions[fork] =
                        Instruction::Fork(self.instructions.len(), Fork::Option);
                }
                for jump in jumps {
                    self.instructions[jump] = Instruction::Jump(self.instructions.len());
                }
            }
        }
    }

    /// The visit that is written next from an instruction on, unless a choice's option ends first.
    fn next_visit(&self, from: usize) -> Option<&Visit> {
        match self.instructions[from..].iter().find(|it| !matches!(it, Instruction::Fork(..)))? {
            Instruction::Visit(visit) => Some(visit),
            _ => None,
        }
    }

    /// Whether this is a visit of `_`, and the next has an anchor. That passes over no punctuation.
    pub(super) fn hurries_next(&self, index: usize) -> bool {
        matches!(self.instructions[index], Instruction::Visit(Visit { test: NodeTest::Any, .. }))
            && !matches!(self.instructions[index + 1], Instruction::Fork(_, Fork::Repeat))
            && self.next_visit(index + 1).is_some_and(|next| next.is_anchored)
    }

    /// Works out what depends on the instruction that follows.
    fn settle(&mut self) {
        for index in 0..self.instructions.len() - 1 {
            let next = self.next_visit(index + 1).map(|next| (next.depth, next.is_anchored));
            let after_skip = match self.instructions[index] {
                Instruction::Fork(target, _) => self.next_visit(target).map(|it| it.depth),
                _ => None,
            };
            let Some((depth, is_anchored)) = next else { continue };
            match &mut self.instructions[index] {
                Instruction::Visit(visit) => {
                    visit.tries_later |= depth > visit.depth || depth == visit.depth && is_anchored;
                }
                Instruction::Fork(
                    _,
                    Fork::Skip { anchor: anchor @ SkippedAnchor::Loosens, .. },
                ) if after_skip != Some(depth) => {
                    *anchor = SkippedAnchor::Unchanged;
                }
                _ => {}
            }
        }
    }
}
