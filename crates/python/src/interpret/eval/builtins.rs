//! Python's builtins, as far as their results matter to tests' values.

use std::rc::Rc;

use crate::heap::store::Cell;
use crate::heap::{Arguments, Atom, Symbol, Value};
use crate::interpret::Interpreter;
use crate::syntax::Node;

impl<'a> Interpreter<'a> {
    pub(super) fn call_builtin(
        &mut self,
        name: &[u8],
        arguments: &Rc<Arguments<'a>>,
        node: Node<'a>,
    ) -> Option<Value<'a>> {
        Some(match (name, arguments.positional.as_slice()) {
            (b"dict", sources) => {
                let dict = self.heap.dict(node);
                for source in sources {
                    self.update(dict, source);
                    self.heap.note_source(dict, source.only().unwrap_or(Atom::UNKNOWN), None);
                }
                self.heap.update_from_keywords(dict, arguments);
                dict.into()
            }
            (b"str" | b"bytes", [value, ..]) => {
                value.map(|atom| match self.heap.symbols.of(atom) {
                    // A path that unseen code looked up is still that path.
                    Some(Symbol::Result { callee, .. }) if !self.heap.looks_like_class(*callee) => {
                        atom.into()
                    }
                    _ if self.is_saved_value(atom) => atom.into(),
                    _ => self.join_texts(&[atom.into()], b""),
                })
            }
            (b"int", [value]) => value.map(|atom| match atom.integer() {
                Some(number) => Atom::Int(number).into(),
                None => {
                    self.may_raise();
                    self.heap.operation(name, atom, Atom::None).into()
                }
            }),
            (b"bool", [value]) => value.map(|atom| {
                let opposite = self.heap.negate(atom);
                self.heap.negate(opposite).into()
            }),
            (b"len", [value]) => {
                Atom::Int(self.heap.items(value.only()?)?.all()?.len() as i64).into()
            }
            (b"min" | b"max", [first, second]) => {
                let (first, second) = (first.only()?.integer()?, second.only()?.integer()?);
                Atom::Int(if name == b"min" { first.min(second) } else { first.max(second) }).into()
            }
            (b"getattr", [owner, attribute, ..]) => {
                let attribute = self.spelt_name(attribute)?;
                owner.map(|atom| self.attribute(atom, &attribute))
            }
            (b"str.encode", [text, ..]) => text.clone(),
            (b"hasattr", [owner, attribute]) => {
                let attribute = self.heap.exact_text(attribute)?;
                if let Some(object) =
                    owner.only_symbol().filter(|_| !self.heap.is_imported(owner.0[0].atom))
                    && let key = self.heap.text(&attribute)
                    && !self.heap.read(Cell::Field(object, key)).may_be_unset()
                {
                    return Some(Atom::Bool(true).into());
                }
                let assumed = &self.assumption.as_ref()?.attributes;
                assumed.iter().find(|assumed| *assumed.as_bytes() == *attribute)?;
                Atom::Bool(true).into()
            }
            (b"type", [object]) if object.atoms().all(|it| self.has_a_known_class(it)) => {
                object.map(|atom| self.attribute(atom, b"__class__"))
            }
            (b"vars", [owner]) if owner.atoms().all(|it| self.heap.is_imported(it)) => {
                owner.map(|atom| self.attribute(atom, b"__dict__"))
            }
            (b"vars", [owner]) => {
                self.heap.expose(owner, Atom::UNKNOWN);
                Value::unknown()
            }
            (b"isinstance", [value, class]) => value.map_pairs(class, |value, class| {
                let known = self.is_instance(value, class);
                known.map_or_else(|| self.heap.operation(name, value, class), Atom::Bool).into()
            }),
            (b"next" | b"anext", [source, ..])
                if matches!(
                    self.heap.symbols.of(source.only()?),
                    Some(Symbol::Generator { .. })
                ) =>
            {
                self.advance(source.only()?)
            }
            (b"map", [function, sources @ ..]) => {
                self.mapped(Atom::Symbol(function.only_symbol()?), sources, node)?
            }
            (b"super", given) => self.super_object(given.first().and_then(Value::only))?,
            (_, sources) if arguments.keywords.is_empty() || name == b"zip" => {
                self.sequence_builtin(name, sources, node)?
            }
            _ => return None,
        })
    }

    fn has_a_known_class(&self, object: Atom) -> bool {
        matches!(self.heap.symbols.of(object), Some(Symbol::Instance { .. }))
            || self.heap.is_imported(object)
            || self.maker_of(object).is_some()
    }

    fn is_instance(&mut self, value: Atom, class: Atom) -> Option<bool> {
        let own_class = self.heap.class_name_of(value);
        let wanted = self.heap.name_of(class);
        if !self.heap.is_an_object(value) && value != Atom::None || !self.heap.is_dotted_name(class)
        {
            return None;
        }
        if own_class.parts.last() == wanted.parts.last() {
            return Some(true);
        }
        // Only a dict, `None` and a library's own objects are told apart; a string here may stand
        // for a path.
        let is_plain = value == Atom::None || self.heap.is_dict(value);
        let is_dict = wanted.parts.last().is_some_and(|name| **name == *b"dict");
        let is_library_object = match self.heap.symbols.of(value) {
            Some(Symbol::Result { callee, .. }) => !self.heap.is_standard(*callee),
            _ => false,
        };
        let differs =
            is_plain && (is_dict || !self.heap.is_standard(class)) || is_library_object && is_dict;
        if differs { Some(false) } else { None }
    }
}
