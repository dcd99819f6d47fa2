//! String literals, formatting, and the methods of strings and paths.

use bstr::ByteSlice;

use crate::heap::{Arguments, Atom, Value};
use crate::interpret::Interpreter;
use crate::syntax::literal::push_content;
use crate::syntax::{Field, Kind, Node};

impl<'a> Interpreter<'a> {
    pub(crate) fn string(&mut self, node: Node<'a>) -> Value<'a> {
        if let Some(text) = node.verbatim_string() {
            return self.heap.text(text).into();
        }
        let mut parts = Vec::new();
        let mut literal = Vec::new();
        let strings =
            if node.kind() == Kind::String { vec![node] } else { node.children().collect() };
        for string in strings {
            let opener = string.first_child().unwrap_or(string).text();
            for part in string.children() {
                match part.kind() {
                    Kind::StringContent => push_content(opener, part.text(), &mut literal),
                    Kind::Interpolation => {
                        parts.push(self.heap.text(&std::mem::take(&mut literal)).into());
                        parts.push(self.evaluate_field(part, Field::Expression));
                        let formats: Vec<_> =
                            part.children().skip(1).flat_map(Node::children).collect();
                        for format in formats {
                            self.evaluate_children(format);
                        }
                    }
                    _ => {}
                }
            }
        }
        parts.push(self.heap.text(&literal).into());
        self.join_texts(&parts, b"").written_at(node)
    }

    pub(crate) fn join_texts(&mut self, parts: &[Value<'a>], separator: &[u8]) -> Value<'a> {
        let traits = self.heap.symbols.traits(parts.iter().flat_map(Value::atoms));
        if traits.is_assumed {
            return traits.unknown().into();
        }
        // Parts that are the same on every path are joined first, so that a long string isn't
        // rebuilt for each.
        let mut runs = Vec::new();
        for run in parts.chunk_by(|a, b| a.only().is_some() && b.only().is_some()) {
            runs.push(match run {
                [part] => part.map(|atom| {
                    if let Atom::Text(_) = atom {
                        atom
                    } else {
                        self.heap.text(&self.heap.shown(atom))
                    }
                    .into()
                }),
                _ => self.heap.joined(run.iter().filter_map(Value::only), separator),
            });
        }

        runs.into_iter()
            .reduce(|joined, next| {
                joined.map_pairs(&next, |start, end| {
                    self.heap.joined([start, end].into_iter(), separator)
                })
            })
            .unwrap_or_else(|| self.heap.text(b"").into())
    }

    pub(crate) fn percent_format(&mut self, template: Atom, operand: Atom) -> Value<'a> {
        let items = self
            .heap
            .items(operand)
            .map_or_else(|| vec![operand.into()], |items| items.known.to_vec());
        let mut items = items.into_iter();
        self.fill(template, b'%', |rest| match rest {
            [b'%', ..] => (1, None),
            _ => {
                let name =
                    if rest.starts_with(b"(") { rest.find_byte(b')').unwrap_or(0) } else { 0 };
                let length = name
                    + rest[name..].iter().take_while(|byte| !byte.is_ascii_alphabetic()).count()
                    + 1;
                let item = if name == 0 { items.next() } else { None };
                (length, Some(item.unwrap_or_else(Value::unknown)))
            }
        })
    }

    /// Fills a template. After each `opener`, `field` gives the field's length and value; no value
    /// means a literal `opener`.
    fn fill(
        &mut self,
        template: Atom,
        opener: u8,
        mut field: impl FnMut(&[u8]) -> (usize, Option<Value<'a>>),
    ) -> Value<'a> {
        let template = self.heap.shown(template);
        let (mut rest, mut literal, mut parts) = (template.as_slice(), Vec::new(), Vec::new());
        while let Some(at) = rest.find_byte(opener) {
            literal.extend(&rest[..at]);
            let (length, value) = field(&rest[at + 1..]);
            match value {
                Some(value) => {
                    parts.extend([self.heap.text(&std::mem::take(&mut literal)).into(), value])
                }
                None => literal.push(opener),
            }
            rest = rest.get(at + 1 + length..).unwrap_or_default();
        }
        literal.extend(rest);
        parts.push(self.heap.text(&literal).into());
        self.join_texts(&parts, b"")
    }

    /// A method of `str`, `bytes` or `Path`, if it is one whose result can be told.
    pub(crate) fn text_method(
        &mut self,
        receiver: Atom,
        name: &[u8],
        arguments: &Arguments<'a>,
        node: Node<'a>,
    ) -> Option<Value<'a>> {
        let text = self.heap.shown(receiver);
        let positional = arguments.positional.as_slice();
        Some(match (name, positional) {
            (b"encode" | b"decode" | b"resolve" | b"absolute" | b"expanduser" | b"as_posix", _) => {
                receiver.into()
            }
            (b"strip" | b"lstrip" | b"rstrip", []) => self.heap.text(text.trim_ascii()).into(),
            (b"lower", []) if text.is_ascii() => self.heap.text(&text.to_ascii_lowercase()).into(),
            (b"startswith", [starts]) => {
                let starts = self
                    .heap
                    .items(starts.only()?)
                    .map_or(vec![starts.clone()], |it| it.values().cloned().collect());
                let starts: Vec<_> =
                    starts.iter().map(|it| self.heap.exact_text(it)).collect::<Option<_>>()?;
                let text = self.heap.exact_text(&receiver.into())?;
                Atom::Bool(starts.iter().any(|it| text.starts_with(it))).into()
            }
            (b"joinpath", _) => self.join_texts(&[&[receiver.into()], positional].concat(), b"/"),
            (b"split", []) => {
                self.heap.words_of(text.fields_with(char::is_whitespace).map(<[u8]>::to_vec), node)
            }
            (b"split", [separator]) => {
                let separator =
                    self.heap.exact_text(separator).filter(|separator| !separator.is_empty())?;
                self.heap.words_of(text.split_str(&separator).map(<[u8]>::to_vec), node)
            }
            (b"join", [items]) => self.join_items(items, &text)?,
            (b"replace", [old, new]) => {
                let pieces = text
                    .split_str(&self.heap.exact_text(old).filter(|old| !old.is_empty())?)
                    .map(<[u8]>::to_vec)
                    .collect::<Vec<_>>();
                let pieces: Vec<_> =
                    pieces.iter().map(|piece| self.heap.text(piece).into()).collect();
                self.join_texts(&pieces, &self.heap.shown(new.only()?))
            }
            (b"format", _) => {
                let keywords: Vec<_> = arguments
                    .keywords
                    .iter()
                    .map(|(name, value)| (self.heap.symbols.text(*name), value))
                    .collect();
                let mut next = positional.iter();
                self.fill(receiver, b'{', |rest| {
                    let field = rest.find_byte(b'}').map_or(rest, |end| &rest[..end]);
                    let value = match crate::syntax::literal::integer(field) {
                        _ if rest.starts_with(b"{") => return (1, None),
                        _ if field.is_empty() || field.starts_with(b":") => next.next(),
                        Some(index) => positional.get(index as usize),
                        None => keywords
                            .iter()
                            .find(|(name, _)| **name == *field)
                            .map(|(_, value)| *value),
                    };
                    (field.len() + 1, Some(value.cloned().unwrap_or_else(Value::unknown)))
                })
            }
            _ => return None,
        })
    }

    pub(crate) fn join_items(&mut self, items: &Value<'a>, separator: &[u8]) -> Option<Value<'a>> {
        let items = self.heap.items(items.only()?)?;
        let rest = items.rest.map(|it| self.heap.symbols.traits(it.atoms()).unknown().into());
        let parts: Vec<_> = items.known.iter().cloned().chain(rest).collect();
        Some(self.join_texts(&parts, separator))
    }
}
