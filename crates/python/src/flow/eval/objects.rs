//! Attributes and fields.

use crate::flow::state::store::Cell;
use crate::flow::state::symbols::{Identity, Symbol, SymbolId, Traits};
use crate::flow::state::value::{Atom, Value};
use crate::flow::{Constant, Interpreter};
use crate::syntax::Node;

impl<'a> Interpreter<'a> {
    /// A new object, built by `node`.
    pub(crate) fn build(&mut self, symbol: Symbol<'a>, traits: Traits, node: Node<'a>) -> SymbolId {
        let id = self.symbols.add(symbol, traits);
        let record = self.symbols.record_mut(id);
        (record.origin, record.is_shared) = (Some(node), self.asides > 0);
        id
    }

    pub(crate) fn set_field(&mut self, object: SymbolId, key: Atom, value: Value<'a>) {
        let cell = Cell::Field(object, key);
        if !self.store.was_ever_set(cell) {
            self.symbols.record_mut(object).keys.push(key);
        }
        self.store.set(cell, value);
    }

    /// An unknown object with one known attribute.
    pub(crate) fn object_with(&mut self, name: &[u8], value: Value<'a>) -> SymbolId {
        let (object, key) = (self.symbols.add(Symbol::Unknown, Traits::default()), self.text(name));
        self.set_field(object, key, value);
        object
    }

    /// A field's value, which may be unset, unless unseen code may have changed it.
    pub(crate) fn known_field(&self, object: SymbolId, key: Atom) -> Option<Value<'a>> {
        let value = self.read(Cell::Field(object, key));
        let is_exposed = value.is_exposed()
            || value.may_be_unset() && self.read(Cell::Exposure(object)).is_exposed();
        if is_exposed { None } else { Some(value) }
    }

    pub(crate) fn copy_fields(&mut self, source: SymbolId, target: SymbolId) {
        for atom in self.read(Cell::Exposure(source)).atoms() {
            if let Atom::Exposed(recipient) = atom {
                self.mark_exposed(target, recipient);
            }
        }
        let keys = self.symbols.record(source).keys.clone();
        self.effort.spend(keys.len());
        for key in keys {
            let value =
                self.read(Cell::Field(source, key)).or_else(|| self.read(Cell::Field(target, key)));
            self.set_field(target, key, value);
        }
    }

    /// A shallow copy.
    pub(crate) fn copy(&mut self, atom: Atom, node: Node<'a>) -> Value<'a> {
        let Some(id) = atom.symbol() else { return atom.into() };
        match self.symbols.get(id).clone() {
            Symbol::List | Symbol::Tuple(_) => self.list(self.items_of(&atom.into()), node).into(),
            symbol @ (Symbol::Dict | Symbol::Result { .. } | Symbol::Instance { .. }) => {
                let copy = self.build(
                    symbol,
                    self.symbols.traits([atom]),
                    self.symbols.record(id).origin.unwrap_or(node),
                );
                self.copy_fields(id, copy);
                copy.into()
            }
            _ => {
                let copy = self.symbols.add(Symbol::Unknown, self.symbols.traits([atom]));
                self.note_source(copy, atom, None);
                copy.into()
            }
        }
    }

    pub(crate) fn attribute(&mut self, owner: Atom, name: &[u8]) -> Value<'a> {
        if let Some(assumed) = self.assumed_attribute(name) {
            return assumed.into();
        }
        let key = self.symbols.text_id(name);
        let Some(id) = owner.symbol() else {
            // Python raises on `None.x`, so that path gives no value.
            return if let Atom::Text(_) = owner {
                self.unknown_attribute(owner, name).into()
            } else {
                Value::default()
            };
        };
        if matches!(self.symbols.get(id), Symbol::Dict | Symbol::List) {
            return self.unknown_attribute(owner, name).into();
        }
        let field = self.read(Cell::Field(id, Atom::Text(key)));
        if field.is_exposed() {
            return self.unknown_attribute(owner, name).into();
        }
        if !field.may_be_unset() {
            return field;
        }
        let default = match self.symbols.get(id) {
            Symbol::Imported { .. } => self.module_attribute(id, name),
            Symbol::Class { .. } | Symbol::Instance { .. } | Symbol::Super { .. } => {
                self.class_attribute(id, name)
            }
            Symbol::Result { .. } if self.here.is_in_condition => {
                // After `if not o.x: o.x = 1`, the other side has a value too, though no code gave
                // it one.
                let unknown = Value::from(self.unknown_attribute(owner, name));
                self.set_field(id, Atom::Text(key), unknown.clone());
                unknown
            }
            _ => self.unknown_attribute(owner, name).into(),
        };
        if matches!(self.symbols.get(id), Symbol::Imported { .. })
            || self.symbols.record(id).is_imported
        {
            for inner in default.symbols().into_iter().filter(|inner| !inner.is_anonymous()) {
                self.symbols.record_mut(inner).is_imported = true;
            }
        }
        field.or_else(|| default)
    }

    pub(crate) fn atom_of(&mut self, constant: &Constant) -> Atom {
        match constant {
            Constant::None => Atom::None,
            Constant::Bool(truth) => Atom::Bool(*truth),
            Constant::Int(number) => Atom::Int(*number),
            Constant::Text(text) => self.text(text.as_bytes()),
        }
    }

    fn assumed_attribute(&mut self, name: &[u8]) -> Option<Atom> {
        let assumption = self.assumption.as_ref()?;
        assumption.attributes.iter().find(|attribute| attribute.as_bytes() == name)?;
        Some(
            assumption
                .value
                .clone()
                .map_or(Traits::ASSUMED.unknown(), |value| self.atom_of(&value)),
        )
    }

    pub(crate) fn unknown_attribute(&mut self, of: Atom, name: &[u8]) -> SymbolId {
        let (name, traits) = (self.symbols.text_id(name), self.symbols.traits([of]));
        let symbol = Symbol::Attribute { of, name };
        if of.symbol().is_some_and(SymbolId::is_anonymous) {
            return self.symbols.add(symbol, traits);
        }
        self.symbols.intern(Identity::Attribute(of, name), symbol, traits)
    }
}
