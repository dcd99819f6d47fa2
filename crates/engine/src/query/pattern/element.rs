//! A pattern as a tree.

use std::fmt::{self, Display};
use std::ops::Range;

use testvet_python::{FieldId, KindId, Node};

use super::grammar;
use crate::query::tokens::{Mistake, Token, unquote};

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
    has_single_form: bool,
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
    fn is_single(&self) -> bool {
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

    pub(crate) fn each_slot(&self, visit: &mut impl FnMut(Slot)) {
        for &slot in &self.captures {
            visit(slot);
        }
        for part in self.parts() {
            part.each_slot(visit);
        }
    }
}

struct Parser<'t, 'q> {
    rest: &'t [Token<'q>],
    /// Where the pattern's last token is.
    end: Range<usize>,
    names: Vec<&'q str>,
}

/// Returns the tree and the names of its slots. `@site` goes on the first node unless another has
/// it.
pub(super) fn parse<'q>(tokens: &[Token<'q>]) -> Result<(Element, Vec<&'q str>), Mistake> {
    let end = tokens.last().map(|token| token.span.clone()).unwrap_or_default();
    let mut parser = Parser { rest: tokens, end, names: vec!["site"] };
    let mut root = parser.element()?;
    // Brackets that only held predicates.
    while let Form::Group(parts) = &mut root.form
        && parts.len() == 1
        && root.quantifier == Quantifier::ONE
        && root.field.is_none()
    {
        let mut inner = parts.remove(0);
        inner.captures.extend(root.captures);
        root = Element { is_anchored: false, ..inner };
    }
    let mut has_site = false;
    root.each_slot(&mut |slot| has_site |= slot == Slot::SITE);
    if !has_site {
        match &mut root.form {
            Form::Group(parts) => parts[0].captures.push(Slot::SITE),
            _ => root.captures.push(Slot::SITE),
        }
    }
    Ok((root, parser.names))
}

impl<'t, 'q> Parser<'t, 'q> {
    fn peek(&self) -> &'q str {
        self.rest.first().map_or("", |token| token.text)
    }

    fn wrong(&self) -> Mistake {
        Mistake::new(
            self.rest.first().map_or(&self.end, |it| &it.span),
            "the pattern's syntax is wrong here",
        )
    }

    fn next(&mut self) -> Result<&'t Token<'q>, Mistake> {
        let (token, rest) = self.rest.split_first().ok_or_else(|| self.wrong())?;
        self.rest = rest;
        Ok(token)
    }

    fn take(&mut self, text: &str) -> bool {
        self.peek() == text && self.next().is_ok()
    }

    fn element(&mut self) -> Result<Element, Mistake> {
        let mut field = None;
        if let [name, colon, rest @ ..] = self.rest
            && colon.text == ":"
        {
            field = Some(grammar::field(name.text, &name.span)?);
            self.rest = rest;
        }
        let start = self.next()?;
        let mut span = start.span.clone();
        let form = match (start.text, self.peek().chars().next()) {
            ("_", _) => leaf(NodeTest::Any),
            ("[", _) => Form::Choice(self.sequence("]", None)?.0),
            ("(", Some('(' | '[' | '"' | '.')) => Form::Group(self.sequence(")", None)?.0),
            ("(", _) => {
                span = self.rest.first().map_or(span, |name| name.span.clone());
                self.node()?
            }
            (text, _) if text.starts_with('"') => {
                leaf(NodeTest::Kind(grammar::token_kind(&unquote(text), &span)?))
            }
            _ => {
                return Err(Mistake::new(
                    &span,
                    "a pattern starts with `(`, `[`, `_` or a quoted token",
                ));
            }
        };
        let mut element = Element {
            has_single_form: form.is_single(),
            form,
            field,
            is_anchored: false,
            quantifier: Quantifier::ONE,
            captures: Vec::new(),
            span,
        };
        self.suffixes(&mut element)?;
        Ok(element)
    }

    fn suffixes(&mut self, element: &mut Element) -> Result<(), Mistake> {
        loop {
            match self.peek() {
                "@" => return Err(self.wrong()),
                suffix @ ("?" | "*" | "+") => {
                    element.quantifier.is_optional |= suffix != "+";
                    element.quantifier.repeats |= suffix != "?";
                }
                capture if capture.starts_with('@') => {
                    let position = self.names.iter().position(|&name| name == &capture[1..]);
                    element.captures.push(Slot(position.unwrap_or(self.names.len()) as u16));
                    if position.is_none() {
                        self.names.push(&capture[1..]);
                    }
                }
                _ => return Ok(()),
            }
            self.next()?;
        }
    }

    fn node(&mut self) -> Result<Form, Mistake> {
        let name = self.next()?;
        let (test, supertype) = match name.text {
            "_" => (NodeTest::Named, None),
            "MISSING" if self.peek() == ")" => (NodeTest::Missing(None), None),
            "MISSING" => (NodeTest::Missing(Some(self.kind()?)), None),
            text => match text.split_once('/') {
                Some((outer, inner)) => {
                    let supertype = grammar::supertype(outer).ok_or_else(|| {
                        Mistake::new(&name.span, format!("`{outer}` has no subtypes"))
                    })?;
                    (NodeTest::Kind(grammar::named_kind(inner, &name.span)?), Some(supertype))
                }
                None => match grammar::supertype(text) {
                    Some(supertype) => (NodeTest::Named, Some(supertype)),
                    None => (NodeTest::Kind(grammar::named_kind(text, &name.span)?), None),
                },
            },
        };
        let mut absent = Vec::new();
        let (children, is_closed) = self.sequence(")", Some(&mut absent))?;
        Ok(Form::Node { test, supertype, children, absent, is_closed })
    }

    fn kind(&mut self) -> Result<KindId, Mistake> {
        let Token { text, span } = self.next()?;
        if text.starts_with('"') {
            grammar::token_kind(&unquote(text), span)
        } else {
            grammar::named_kind(text, span)
        }
    }

    /// The elements up to a closing bracket, and whether `.` follows the last. Only a node's
    /// children come with a place for absent fields, and only they may be none.
    fn sequence(
        &mut self,
        closer: &str,
        mut absent: Option<&mut Vec<FieldId>>,
    ) -> Result<(Vec<Element>, bool), Mistake> {
        let mut elements = Vec::new();
        loop {
            if let (Some(name), Some(absent)) = (self.peek().strip_prefix('!'), &mut absent) {
                absent.push(grammar::field(name, &self.next()?.span)?);
                continue;
            }
            let is_anchored = closer == ")" && self.take(".");
            if self.peek() != closer {
                elements.push(Element { is_anchored, ..self.element()? });
                continue;
            }
            if elements.is_empty() && (is_anchored || absent.is_none())
                || is_anchored && absent.is_none()
            {
                return Err(self.wrong());
            }
            self.next()?;
            elements.shrink_to_fit();
            return Ok((elements, is_anchored));
        }
    }
}

fn leaf(test: NodeTest) -> Form {
    Form::Node { test, supertype: None, children: Vec::new(), absent: Vec::new(), is_closed: false }
}

/// As tree-sitter reads it, with each capture named by its slot.
impl Display for Element {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let field_name = |field: &FieldId| grammar::field_name(*field);
        let kind_name = |kind: &KindId| grammar::name_of(*kind);
        let is_token = |kind: &KindId| grammar::is_token(*kind);
        let parts: String = self.parts().iter().map(|part| format!(" {part}")).collect();
        write!(out, "{}", if self.is_anchored { ". " } else { "" })?;
        if let Some(field) = &self.field {
            write!(out, "{}: ", field_name(field))?;
        }
        match &self.form {
            Form::Choice(_) => write!(out, "[{parts}]")?,
            Form::Group(_) => write!(out, "({parts})")?,
            Form::Node { test: NodeTest::Any, .. } => write!(out, "_")?,
            Form::Node { test: NodeTest::Kind(kind), .. } if is_token(kind) => {
                write!(out, "{:?}", kind_name(kind))?
            }
            Form::Node { test, supertype, absent, is_closed, .. } => {
                let name = match (test, supertype) {
                    (NodeTest::Missing(Some(kind)), _) if is_token(kind) => {
                        format!("MISSING {:?}", kind_name(kind))
                    }
                    (NodeTest::Missing(kind), _) => {
                        format!("MISSING {}", kind.as_ref().map_or("", kind_name))
                    }
                    (NodeTest::Kind(kind), Some(outer)) => {
                        format!("{}/{}", kind_name(outer), kind_name(kind))
                    }
                    (NodeTest::Kind(kind), None) | (_, Some(kind)) => kind_name(kind).to_owned(),
                    _ => "_".to_owned(),
                };
                let absent: String =
                    absent.iter().map(|field| format!(" !{}", field_name(field))).collect();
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
