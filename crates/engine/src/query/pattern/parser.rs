//! Reads a pattern's tokens into its tree.

use std::ops::Range;

use testvet_python::{FieldId, KindId};

use super::{Element, Form, NodeTest, Quantifier, Slot, grammar};
use crate::query::tokens::{Mistake, Token, unquote};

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
    if root.uses_of(Slot::SITE) == 0 {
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
                let message = "a pattern starts with `(`, `[`, `_` or a quoted token";
                return Err(Mistake::new(&span, message));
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
            let is_wrong = match absent {
                Some(_) => elements.is_empty() && is_anchored,
                None => elements.is_empty() || is_anchored,
            };
            if is_wrong {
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
