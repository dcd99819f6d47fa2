//! Objects and their fields.

use super::store::Cell;
use super::symbols::{Identity, Record, Symbol, SymbolId, TextId, Traits};
use super::value::{Atom, Guard, Value};
use super::{Arguments, Constant, FrameId, Heap, Place};
use crate::project::Imported;
use crate::syntax::{Kind, Node};

impl<'a> Heap<'a> {
    /// An argument, which may be unset, or `None` if it could be hidden in `*args` or `**kwargs`.
    pub(crate) fn pick(
        &mut self,
        arguments: &Arguments<'a>,
        names: &[impl AsRef<[u8]>],
        position: Option<usize>,
    ) -> Option<Value<'a>> {
        let names: Vec<_> = names.iter().map(|name| self.symbols.text_id(name.as_ref())).collect();
        arguments.find(&names, position)
    }

    pub(crate) fn is_dict(&self, atom: Atom) -> bool {
        matches!(self.symbols.of(atom), Some(Symbol::Dict))
    }

    /// Whether nothing is known of what a value is. Where it was read from may be.
    pub(crate) fn is_unknown(&self, atom: Atom) -> bool {
        matches!(self.symbols.of(atom), Some(Symbol::Unknown))
    }

    /// Whether a value is known only by its name, as a builtin or anything in a library is.
    pub(crate) fn is_dotted_name(&self, atom: Atom) -> bool {
        matches!(self.symbols.of(atom), Some(Symbol::Imported { .. }))
    }

    pub(crate) fn is_callback(&self, atom: Atom) -> bool {
        match self.symbols.of(atom) {
            Some(Symbol::Function { .. } | Symbol::Method { .. } | Symbol::Partial { .. }) => true,
            Some(Symbol::Attribute { of, .. }) => {
                matches!(self.symbols.of(*of), Some(Symbol::List | Symbol::Dict))
            }
            _ => false,
        }
    }

    pub(crate) fn definition(&mut self, node: Node<'a>, closure: Option<FrameId>) -> SymbolId {
        let symbol = match node.kind() {
            Kind::ClassDefinition => Symbol::Class { node, closure },
            _ => Symbol::Function { node, closure },
        };
        self.symbols.intern(Identity::Definition(node.key(), closure), symbol, Traits::default())
    }

    pub(crate) fn imported(&mut self, source: Imported) -> SymbolId {
        let path = self.symbols.text_id(&source.path);
        let identity =
            Identity::Imported(path, source.place.as_ref().map_or(0, |place| place.identity));
        self.symbols.find(&identity).unwrap_or_else(|| {
            let module = self.resolver.enter(&source);
            let (last_part, is_standard) =
                (self.symbols.text_id(source.last_part()), source.is_standard());
            let symbol =
                Symbol::Imported { path, last_part, is_standard, source: source.into(), module };
            self.symbols.intern(identity, symbol, Traits::default())
        })
    }

    pub(crate) fn submodule(&mut self, owner: SymbolId, name: &[u8]) -> SymbolId {
        let key = self.symbols.text_id(name);
        let identity = Identity::Attribute(Atom::Symbol(owner), key);
        let Symbol::Imported { source, .. } = self.symbols.get(owner) else {
            return SymbolId::UNKNOWN;
        };
        if let Some(known) = self.symbols.find(&identity)
            && matches!(self.symbols.get(known), Symbol::Imported { .. })
        {
            return known;
        }
        let inner = self.imported(self.resolver.project.submodule(source, name));
        self.symbols.alias(identity, inner);
        self.symbols.record_mut(inner).source =
            Some(Place { owner: Atom::Symbol(owner), key: Some(Atom::Text(key)) });
        inner
    }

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

    /// The callee and the arguments that made a value. Anything else is its own callee.
    pub(crate) fn call_behind(&self, value: Atom) -> (Atom, std::rc::Rc<Arguments<'a>>) {
        match self.symbols.of(value) {
            Some(Symbol::Result { callee, arguments }) => (*callee, arguments.clone()),
            _ => (value, Default::default()),
        }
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
        self.budget.spend(keys.len());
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
                let &Record { traits, origin, source, read_at, .. } = self.symbols.record(id);
                let copy = self.build(symbol, traits, origin.unwrap_or(node));
                self.copy_fields(id, copy);
                let record = self.symbols.record_mut(copy);
                (record.source, record.read_at) = (source, read_at);
                copy.into()
            }
            _ => {
                let copy = self.symbols.add(Symbol::Unknown, self.symbols.traits([atom]));
                self.note_source(copy, atom, None);
                copy.into()
            }
        }
    }

    pub(crate) fn atom_of(&mut self, constant: &Constant) -> Atom {
        match constant {
            Constant::None => Atom::None,
            Constant::Bool(truth) => Atom::Bool(*truth),
            Constant::Int(number) => Atom::Int(*number),
            Constant::Text(text) => self.text(text.as_bytes()),
        }
    }

    pub(crate) fn unknown_attribute(&mut self, of: Atom, name: TextId) -> SymbolId {
        let traits = self.symbols.traits([of]);
        let symbol = Symbol::Attribute { of, name };
        if of.symbol().is_some_and(SymbolId::is_anonymous) {
            return self.symbols.add(symbol, traits);
        }
        self.symbols.intern(Identity::Attribute(of, name), symbol, traits)
    }

    /// Sets a field of whichever object `owner` is. Without a key, any of its fields may change.
    pub(crate) fn set_on_each(&mut self, owner: &Value<'a>, key: Option<Atom>, value: Value<'a>) {
        let objects: smallvec::SmallVec<[_; 2]> =
            owner.0.iter().filter(|option| option.atom.symbol().is_some()).collect();
        for option in &objects {
            let Some(id) = option.atom.symbol() else { continue };
            let Some(key) = key else {
                self.expose(&value.clone().join(&id.into()), Atom::UNKNOWN);
                continue;
            };
            if id.is_anonymous() {
                self.expose(&value, Atom::UNKNOWN);
                continue;
            }
            self.has_lasting_objects |=
                matches!(self.symbols.get(id), Symbol::Imported { .. } | Symbol::Class { .. });
            let is_own = matches!(
                self.symbols.get(id),
                Symbol::Dict | Symbol::Instance { .. } | Symbol::Class { .. }
            );
            if !is_own || self.symbols.record(id).is_shared {
                self.lose_track(&value);
            }
            // Only one of several objects is written to. Its condition says which, if there is one.
            let written = match (&objects[..], option.guard) {
                ([_], _) => value.clone(),
                ([first, second], Some(guard))
                    if first.guard.map(Guard::opposite) == second.guard =>
                {
                    let old = self.read(Cell::Field(id, key)).guarded(Some(guard.opposite()));
                    value.clone().guarded(Some(guard)).join(&old)
                }
                _ => value.clone().join(&Value::unknown()),
            };
            self.set_field(id, key, written);
        }
    }
}
