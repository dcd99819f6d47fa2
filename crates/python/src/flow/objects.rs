//! Attributes and fields, and what unseen code may do to them.

use super::Run;
use super::store::Cell;
use super::symbols::{Identity, Symbol, SymbolId, Traits};
use super::value::{Atom, Value};
use crate::syntax::{Kind, Node};

impl<'a> Run<'a> {
    pub(super) fn set_field(&mut self, object: SymbolId, key: Atom, value: Value<'a>) {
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
    pub(super) fn known_field(&self, object: SymbolId, key: Atom) -> Option<Value<'a>> {
        let value = self.read(Cell::Field(object, key));
        let is_exposed = value.is_exposed()
            || value.may_be_unset() && self.read(Cell::Exposure(object)).is_exposed();
        (!is_exposed).then_some(value)
    }

    pub(super) fn copy_fields(&mut self, source: SymbolId, target: SymbolId) {
        for atom in self.read(Cell::Exposure(source)).atoms() {
            if let Atom::Exposed(recipient) = atom {
                self.mark_exposed(target, recipient);
            }
        }
        let keys = self.symbols.record(source).keys.clone();
        self.context.effort.spend(keys.len());
        for key in keys {
            let value =
                self.read(Cell::Field(source, key)).or_else(|| self.read(Cell::Field(target, key)));
            self.set_field(target, key, value);
        }
    }

    /// A shallow copy.
    pub(super) fn copy(&mut self, atom: Atom, node: Node<'a>) -> Value<'a> {
        let Some(id) = atom.symbol() else { return atom.into() };
        match self.symbols.get(id).clone() {
            Symbol::List | Symbol::Tuple { .. } => {
                let nothing = self.tuple(Vec::new(), true);
                self.concatenate(atom, Atom::Symbol(nothing), node).into()
            }
            symbol @ (Symbol::Dict | Symbol::Result { .. } | Symbol::Instance { .. }) => {
                let copy = self.symbols.build(
                    symbol,
                    self.symbols.traits([atom]),
                    self.symbols.record(id).origin.unwrap_or(node),
                );
                self.copy_fields(id, copy);
                copy.into()
            }
            _ => self.symbols.add(Symbol::Unknown, self.symbols.traits([atom])).into(),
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
            Symbol::Result { .. } if self.is_in_condition => {
                // After `if not o.x: o.x = 1`, the other side has a value too, though no code gave it one.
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

    pub(super) fn unknown_attribute(&mut self, of: Atom, name: &[u8]) -> SymbolId {
        let (name, traits) = (self.symbols.text_id(name), self.symbols.traits([of]));
        match of.symbol().is_some_and(SymbolId::is_anonymous) {
            true => self.symbols.add(Symbol::Attribute { of, name }, traits),
            false => self.symbols.intern(
                Identity::Attribute(of, name),
                Symbol::Attribute { of, name },
                traits,
            ),
        }
    }

    /// Notes that an unseen `recipient` got hold of a value, and may change whatever it can reach from there.
    pub(super) fn expose(&mut self, value: &Value<'a>, recipient: Atom) {
        let recipient = recipient.symbol().unwrap_or(SymbolId::UNKNOWN);
        let mut waiting = value.symbols().into_vec();
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some(id) = waiting.pop() {
            if id.is_anonymous() || !seen.insert(id) || !self.context.effort.spend(1) {
                continue;
            }
            waiting.extend(self.reachable_from(id));
            match self.symbols.get(id) {
                Symbol::List => self.extend(id, &Value::unknown()),
                Symbol::Dict | Symbol::Result { .. } | Symbol::Instance { .. } => {
                    self.mark_exposed(id, recipient)
                }
                _ => {}
            }
        }
    }

    pub(super) fn expose_contents(&mut self, container: Atom) {
        for inner in container.symbol().map(|id| self.reachable_from(id)).unwrap_or_default() {
            self.expose(&inner.into(), Atom::UNKNOWN);
        }
    }

    fn reachable_from(&mut self, id: SymbolId) -> Vec<SymbolId> {
        let mut inner: Vec<Value<'a>> = match self.symbols.get(id).clone() {
            Symbol::Imported { .. } | Symbol::Class { .. } => return Vec::new(),
            Symbol::List | Symbol::Tuple { .. } => {
                self.items(Atom::Symbol(id)).unwrap_or_default().0.to_vec()
            }
            Symbol::Method { receiver, .. } => vec![receiver.into()],
            Symbol::Partial { callee, arguments } => {
                arguments.values().cloned().chain([callee]).collect()
            }
            Symbol::Attribute { of, .. }
                if matches!(self.symbols.of(of), Some(Symbol::List | Symbol::Dict)) =>
            {
                vec![of.into()]
            }
            Symbol::Function { node, closure: Some(frame) } => self.captured_by(node, frame),
            _ => Vec::new(),
        };
        inner.extend(
            self.symbols.record(id).keys.iter().map(|&key| self.store.get(Cell::Field(id, key))),
        );
        self.context.effort.spend(inner.len() / 4);
        inner.iter().flat_map(Value::symbols).collect()
    }

    /// The variables that a closure uses. Those that it assigns become unknown.
    fn captured_by(&mut self, function: Node<'a>, frame: super::FrameId) -> Vec<Value<'a>> {
        self.context.effort.spend(function.range().len() / 16);
        let outer = std::mem::replace(&mut self.frame, frame);
        let mut values = Vec::new();
        for name in function
            .descendants()
            .filter(|name| name.kind() == Kind::Identifier && *name != function.name())
        {
            let cell = self.variable(name, name.text());
            if let Some(value) = self.store.get(cell).where_set() {
                values.push(value);
                if name.is_target() {
                    self.store.set(cell, Value::unknown());
                }
            }
        }
        self.frame = outer;
        values
    }

    pub(super) fn mark_exposed(&mut self, object: SymbolId, recipient: SymbolId) {
        let marker = Value::from(Atom::Exposed(recipient));
        let fields = self.symbols.record(object).keys.iter().map(|&key| Cell::Field(object, key));
        let cells: Vec<_> = fields.chain([Cell::Exposure(object)]).collect();
        self.context.effort.spend(cells.len() / 4);
        for cell in cells {
            let old = self.store.get(cell);
            if !old.atoms().any(|atom| {
                atom == Atom::Exposed(recipient) || atom == Atom::Exposed(SymbolId::UNKNOWN)
            }) {
                self.store.set(cell, old.join(&marker));
            }
        }
    }
}
