//! A pattern as a tree.

use std::fmt::{self, Display};
use std::ops::Range;

use testvet_python::{FieldId, KindId, Node};

use super::grammar::{field_name, is_token, name_of};

/// One of a pattern's captures, numbered in the order that they are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Slot(pub(crate) u16);

impl Slot {
    pub(crate) const SITE: Self = Self(0);
}

pub(crate) struct Element {
    pub(crate) form: Form,
    pub(crate) field: Option<FieldId>,
    /// It has `.` before it.
    pub(crate) is_anchored: bool,
    pub(crate) quantifier: Quantifier,
    pub(crate) captures: Vec<Slot>,
    /// Its form matches one node at a time.
    pub(super) has_single_form: bool,
    pub(super) span: Range<usize>,
}

pub(crate) enum Form {
    Node {
        test: NodeTest,
        /// As in `(expression)`.
        supertype: Option<KindId>,
        children: Vec<Element>,
        /// As in `!value`.
        absent: Vec<FieldId>,
        /// It has `.` after its last child.
        is_closed: bool,
    },
    Choice(Vec<Element>),
    Group(Vec<Element>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum NodeTest {
    /// `_`.
    Any,
    /// `(_)`.
    Named,
    Kind(KindId),
    Missing(Option<KindId>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Quantifier {
    pub(crate) is_optional: bool,
    pub(crate) repeats: bool,
}

impl Quantifier {
    pub(crate) const ONE: Self = Self { is_optional: false, repeats: false };
}

impl Form {
    pub(super) fn is_single(&self) -> bool {
        match self {
            Self::Node { .. } => true,
            Self::Choice(options) => options.iter().all(Element::is_single),
            Self::Group(parts) => parts.len() == 1 && parts[0].is_single(),
        }
    }
}

impl Element {
    /// What it is made of.
    pub(crate) fn parts(&self) -> &[Element] {
        match &self.form {
            Form::Node { children: parts, .. } | Form::Choice(parts) | Form::Group(parts) => parts,
        }
    }

    /// Whether it always matches exactly one node.
    pub(crate) fn is_single(&self) -> bool {
        self.quantifier == Quantifier::ONE && self.has_single_form
    }

    /// Whether the node that a single element matches is always in this slot.
    pub(super) fn is_always(&self, slot: Slot) -> bool {
        self.captures.contains(&slot)
            || !matches!(self.form, Form::Node { .. })
                && self.parts().iter().all(|it| it.is_always(slot))
    }

    /// Visits the tests that its first node may have to pass.
    pub(crate) fn each_first(&self, visit: &mut impl FnMut(NodeTest)) {
        match &self.form {
            Form::Node { test, .. } => visit(*test),
            Form::Choice(parts) | Form::Group(parts) => {
                for part in parts {
                    part.each_first(visit);
                    if matches!(self.form, Form::Group(_)) && part.is_single() {
                        break;
                    }
                }
            }
        }
    }

    /// False if a single element can't match a node, whatever the order of its parts. That is quick
    /// to tell, and true of most nodes. `sieve` may rule out a node for a slot.
    pub(super) fn may_fit<'a>(
        &self,
        node: Node<'a>,
        sieve: &mut impl FnMut(Slot, Node<'a>) -> bool,
    ) -> bool {
        let may_have_form = match &self.form {
            Form::Node { test: NodeTest::Kind(kind), .. } if *kind != node.kind_id() => false,
            Form::Node { children, .. } => {
                children.iter().filter(|it| it.is_single()).all(|child| {
                    let mut inner = node
                        .tokens()
                        .filter(|it| child.field.is_none() || child.field == it.field_id());
                    inner.any(|it| child.may_fit(it, sieve))
                })
            }
            Form::Choice(parts) | Form::Group(parts) => {
                parts.iter().any(|it| it.may_fit(node, sieve))
            }
        };
        may_have_form && self.captures.iter().all(|&slot| sieve(slot, node))
    }

    /// How many of its parts may put a node in a slot, in one match.
    pub(crate) fn uses_of(&self, slot: Slot) -> usize {
        let inner = self.parts().iter().map(|it| it.uses_of(slot));
        let inner =
            if let Form::Choice(_) = self.form { inner.max().unwrap_or(0) } else { inner.sum() };
        inner + usize::from(self.captures.contains(&slot))
    }

    /// Whether it, or any part of it, has a capture.
    pub(super) fn captures_any(&self) -> bool {
        !self.captures.is_empty() || self.parts().iter().any(Self::captures_any)
    }
}

/// As tree-sitter reads it, with each capture named by its slot.
impl Display for Element {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let parts: String = self.parts().iter().map(|part| format!(" {part}")).collect();
        write!(out, "{}", if self.is_anchored { ". " } else { "" })?;
        if let Some(field) = &self.field {
            write!(out, "{}: ", field_name(*field))?;
        }
        match &self.form {
            Form::Choice(_) => write!(out, "[{parts}]")?,
            Form::Group(_) => write!(out, "({parts})")?,
            Form::Node { test: NodeTest::Any, .. } => write!(out, "_")?,
            Form::Node { test: NodeTest::Kind(kind), .. } if is_token(*kind) => {
                write!(out, "{:?}", name_of(*kind))?
            }
            Form::Node { test, supertype, absent, is_closed, .. } => {
                let name = match (test, supertype) {
                    (NodeTest::Missing(Some(kind)), _) if is_token(*kind) => {
                        format!("MISSING {:?}", name_of(*kind))
                    }
                    (NodeTest::Missing(kind), _) => {
                        format!("MISSING {}", kind.map_or("", name_of))
                    }
                    (NodeTest::Kind(kind), Some(outer)) => {
                        format!("{}/{}", name_of(*outer), name_of(*kind))
                    }
                    (NodeTest::Kind(kind), None) | (_, Some(kind)) => name_of(*kind).to_owned(),
                    _ => "_".to_owned(),
                };
                let absent: String =
                    absent.iter().map(|field| format!(" !{}", field_name(*field))).collect();
                write!(out, "({name}{absent}{parts}{})", if *is_closed { " ." } else { "" })?;
            }
        }
        match (self.quantifier.is_optional, self.quantifier.repeats) {
            (false, false) => {}
            (true, false) => write!(out, "?")?,
            (true, true) => write!(out, "*")?,
            (false, true) => write!(out, "+")?,
        }
        self.captures.iter().try_for_each(|slot| write!(out, " @{}", slot.0))
    }
}
