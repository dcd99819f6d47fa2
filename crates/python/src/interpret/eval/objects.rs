//! Reading an attribute.

use bstr::ByteSlice;

use crate::heap::store::Cell;
use crate::heap::{Atom, Symbol, SymbolId, Traits, Value};
use crate::interpret::Interpreter;

impl<'a> Interpreter<'a> {
    pub(crate) fn attribute(&mut self, owner: Atom, name: &[u8]) -> Value<'a> {
        if let Some(assumed) = self.assumed_attribute(owner, name) {
            return assumed.into();
        }
        if let (Some(&Symbol::Instance { class }), b"__class__") =
            (self.heap.symbols.of(owner), name)
        {
            return class.into();
        }
        let owner =
            if name == b"__class__" { self.maker_of(owner).unwrap_or(owner) } else { owner };
        let key = self.heap.symbols.text_id(name);
        let Some(id) = owner.symbol() else {
            // Python raises on `None.x`, so that path gives no value.
            return if let Atom::Text(_) = owner {
                self.heap.unknown_attribute(owner, key).into()
            } else {
                Value::default()
            };
        };
        if matches!(self.heap.symbols.get(id), Symbol::Dict | Symbol::List) {
            return self.heap.unknown_attribute(owner, key).into();
        }
        // Module-level code is worked out late, but ran before any test could replace anything.
        let is_too_early = self.known.importing > 0
            && matches!(self.heap.symbols.get(id), Symbol::Imported { .. });
        let field = if is_too_early {
            Atom::Unset.into()
        } else {
            self.heap.read(Cell::Field(id, Atom::Text(key)))
        };
        if field.is_exposed() {
            return self.heap.unknown_attribute(owner, key).into();
        }
        if !field.may_be_unset() {
            return field;
        }
        let default = match self.heap.symbols.get(id) {
            Symbol::Imported { .. } => self.module_attribute(id, name),
            Symbol::Class { .. } | Symbol::Instance { .. } | Symbol::Super { .. } => {
                self.class_attribute(id, name)
            }
            Symbol::Result { .. } if self.here.is_in_condition => {
                // After `if not o.x: o.x = 1`, the other side has a value too, though no code gave
                // it one.
                let unknown = Value::from(self.heap.unknown_attribute(owner, key));
                self.heap.set_field(id, Atom::Text(key), unknown.clone());
                unknown
            }
            _ => self.heap.unknown_attribute(owner, key).into(),
        };
        if matches!(self.heap.symbols.get(id), Symbol::Imported { .. })
            || self.heap.symbols.record(id).is_imported
        {
            for inner in default.symbols() {
                self.note_home(inner, owner, Atom::Text(key));
            }
        }
        field.or_else(|| default)
    }

    /// Notes that an attribute or an entry of an imported object is as shared as that is.
    pub(super) fn note_home(&mut self, inner: SymbolId, owner: Atom, key: Atom) {
        let record = self.heap.symbols.record_mut(inner);
        // A property may make a new object each time.
        if !inner.is_anonymous() && (record.origin.is_none() || record.is_shared) {
            record.is_imported = true;
            record.home.get_or_insert(crate::heap::Place { owner, key: Some(key) });
        }
    }

    /// The imported class that was called to make an object. A mock has a new class all to itself.
    pub(super) fn maker_of(&self, object: Atom) -> Option<Atom> {
        let &Symbol::Result { callee, .. } = self.heap.symbols.of(object)? else { return None };
        let Symbol::Imported { path, .. } = self.heap.symbols.of(callee)? else { return None };
        let is_mock = self.heap.symbols.spelling(*path).to_ascii_lowercase().contains_str("mock");
        (self.heap.looks_like_class(callee) && self.heap.is_imported(callee) && !is_mock)
            .then_some(callee)
    }

    fn assumed_attribute(&mut self, owner: Atom, name: &[u8]) -> Option<Atom> {
        let assumption = self.assumption.as_ref()?;
        let module = match self.heap.symbols.of(owner) {
            Some(Symbol::Imported { source, .. }) => &source.path[..],
            _ => b"",
        };
        assumption.attributes.iter().find(|it| match it.rsplit_once('.') {
            Some((own, last)) => own.as_bytes() == module && last.as_bytes() == name,
            None => it.as_bytes() == name,
        })?;
        Some(
            assumption
                .value
                .clone()
                .map_or(Traits::ASSUMED.unknown(), |value| self.heap.atom_of(&value)),
        )
    }
}
