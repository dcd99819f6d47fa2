//! The part of a pattern that is about syntax alone.
//!
//! `matcher` finds a [`Shape`] in our flat tree, and gives just what tree-sitter's own engine
//! would. `reference` runs that engine instead, for `--exhaustive` and for the tests that compare
//! the two.

mod direct;
mod element;
mod grammar;
mod matcher;
mod parser;
mod plausibility;
mod program;
mod reference;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

use smallvec::SmallVec;
use testvet_python::KindId;
use testvet_python::{Field, Kind, Node};

pub(crate) use self::element::{Element, Form, NodeTest, Quantifier, Slot};
pub(super) use self::matcher::Matcher;
use self::program::Program;
pub(crate) use self::reference::Reference;
use super::tokens::{Mistake, Token};

pub(crate) struct Shape {
    pub(crate) root: Element,
    /// Made on first use, which for most patterns in most runs is never.
    program: OnceLock<Program>,
    /// The kinds of node that a match can start at; `None` for any.
    first_kinds: Option<SmallVec<[KindId; 2]>>,
    /// A match is one node and what is in it, and not a run of siblings.
    pub(crate) is_rooted: bool,
    /// That node is the site.
    pub(crate) is_site_root: bool,
    /// That is a call or a simple statement, which a run passes as a step of its own.
    pub(crate) is_own_anchor: bool,
    /// A match lies within the top-level statement that holds its site.
    pub(crate) is_local: bool,
}

type Captures<'a> = SmallVec<[(Slot, Node<'a>); 4]>;

/// One way in which a shape fits.
#[derive(Clone)]
pub(crate) struct Match<'a> {
    /// By slot and then in source order, so the first is the site.
    pub(crate) captures: Captures<'a>,
}

impl<'a> Match<'a> {
    /// `None` if the site's part of the pattern was optional, and is left out.
    fn new(mut captures: Captures<'a>) -> Option<Self> {
        captures.sort_unstable_by_key(|&(slot, node)| (slot, node.index()));
        if captures.first()?.0 == Slot::SITE { Some(Self { captures }) } else { None }
    }

    pub(crate) fn site(&self) -> Node<'a> {
        self.captures[0].1
    }

    /// The first node in a slot.
    pub(crate) fn get(&self, slot: Slot) -> Option<Node<'a>> {
        self.captures.iter().find(|(own, _)| *own == slot).map(|&(_, node)| node)
    }
}

/// Puts matches in one order, whichever engine found them, and drops repeats.
pub(super) fn put_in_order(matches: &mut Vec<Match>) {
    fn places<'m>(found: &'m Match) -> impl Iterator<Item = (Slot, u32)> + use<'m> {
        found.captures.iter().map(|&(slot, node)| (slot, node.index()))
    }
    matches.sort_by(|a, b| places(a).cmp(places(b)));
    matches.dedup_by(|a, b| places(a).eq(places(b)));
}

impl Shape {
    /// Returns the shape, and the name of the capture in each of its slots.
    pub(super) fn parse<'q>(tokens: &[Token<'q>]) -> Result<(Self, Vec<&'q str>), Mistake> {
        let (root, names) = parser::parse(tokens)?;
        let is_rooted = root.is_single();
        let mut first_kinds = Some(SmallVec::<[KindId; 2]>::new());
        root.each_first(&mut |test| match (test, &mut first_kinds) {
            (NodeTest::Kind(kind), Some(kinds)) if kinds.contains(&kind) => {}
            (NodeTest::Kind(kind), Some(kinds)) => kinds.push(kind),
            _ => first_kinds = None,
        });
        let is_site_root = is_rooted && root.is_always(Slot::SITE);
        let is_step = |kind: &KindId| {
            matches!(
                kind.kind(),
                Kind::Call
                    | Kind::AssertStatement
                    | Kind::ExpressionStatement
                    | Kind::DeleteStatement
            )
        };
        let holds_statements = |kind: &KindId| {
            use Kind::*;
            matches!(kind.kind(), Module | Block | ClassDefinition | DecoratedDefinition)
        };
        let is_local = is_site_root
            || is_rooted && first_kinds.as_ref().is_some_and(|it| !it.iter().any(holds_statements));
        let shape = Self {
            is_own_anchor: is_site_root
                && first_kinds.as_ref().is_some_and(|kinds| kinds.iter().all(is_step)),
            program: OnceLock::new(),
            first_kinds,
            is_rooted,
            is_site_root,
            is_local,
            root,
        };
        Ok((shape, names))
    }

    /// If the site is a call: the slots of its callee, and those of the attribute that this ends in.
    pub(super) fn callee_slots(&self) -> [&[Slot]; 2] {
        fn child(parent: &Element, field: Field) -> Option<&Element> {
            let Form::Node { children, .. } = &parent.form else { return None };
            let is_in_field = |it: &&Element| it.field.is_some_and(|own| own.field() == field);
            children.iter().find(is_in_field).filter(|it| it.quantifier == Quantifier::ONE)
        }
        let callee = child(&self.root, Field::Function).filter(|_| self.is_site_root);
        [callee, callee.and_then(|it| child(it, Field::Attribute))]
            .map(|it| it.map_or(&[][..], |it| &it.captures))
    }

    fn program(&self) -> &Program {
        self.program.get_or_init(|| Program::new(&self.root))
    }

    /// Fails if no Python could match it.
    pub(super) fn check(&self) -> Result<(), Mistake> {
        plausibility::check(&self.root)
    }

    /// Visits the nodes of a tree at which a match may start.
    fn each_start<'a>(&self, root: Node<'a>, visit: impl FnMut(Node<'a>)) {
        match &self.first_kinds {
            Some(kinds) => kinds.iter().flat_map(|&it| root.subtree_of_kind(it)).for_each(visit),
            None => root.subtree().for_each(visit),
        }
    }

    pub(crate) fn may_start_at(&self, kind: KindId) -> bool {
        self.first_kinds.as_ref().is_none_or(|kinds| kinds.contains(&kind))
    }
}
