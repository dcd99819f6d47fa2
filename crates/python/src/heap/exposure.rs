//! What code that can't be seen may do with the objects that it gets hold of.

use smallvec::SmallVec;

use super::store::Cell;
use super::symbols::{Symbol, SymbolId};
use super::value::{Atom, Value};
use super::{FrameId, Heap, Items, local_scope};
use crate::syntax::{Kind, Node};

type Objects = SmallVec<[SymbolId; 16]>;

impl<'a> Heap<'a> {
    /// The objects in a value, and all that can be reached from them.
    pub(crate) fn all_reachable(&mut self, value: &Value<'a>) -> Objects {
        let (mut found, visit) = (Objects::new(), self.symbols.begin_visit());
        for id in value.atoms().filter_map(Atom::symbol) {
            if !id.is_anonymous() && self.symbols.is_first_visit(id, visit) {
                found.push(id);
            }
        }
        let mut done = 0;
        while let Some(&id) = found.get(done)
            && self.budget.spend(1)
        {
            for inner in self.reachable_from(id) {
                if !inner.is_anonymous() && self.symbols.is_first_visit(inner, visit) {
                    found.push(inner);
                }
            }
            done += 1;
        }
        found
    }

    /// Notes that an unseen `recipient` got hold of a value, and may change or keep whatever it can
    /// reach from there.
    pub(crate) fn expose(&mut self, value: &Value<'a>, recipient: Atom) {
        let recipient = recipient.symbol().unwrap_or(SymbolId::UNKNOWN);
        for id in self.all_reachable(value) {
            self.note_recipient(id, recipient);
            match self.symbols.get(id) {
                Symbol::List => self.extend(id, &Items::unknown()),
                Symbol::Dict | Symbol::Result { .. } | Symbol::Instance { .. } => {
                    self.mark_exposed(id, recipient)
                }
                _ => {}
            }
        }
    }

    /// The same for one field of an object.
    pub(crate) fn expose_field(&mut self, object: SymbolId, name: &[u8], recipient: Atom) {
        let key = self.text(name);
        let value = self.store.get(Cell::Field(object, key));
        self.expose(&value, recipient);
        let marker = Atom::Exposed(recipient.symbol().unwrap_or(SymbolId::UNKNOWN));
        self.set_field(object, key, value.join(&marker.into()));
    }

    /// The same for a recipient that may keep the value, but doesn't change it.
    pub(crate) fn hand_over(&mut self, value: &Value<'a>, recipient: Atom) {
        for id in self.all_reachable(value) {
            self.note_recipient(id, recipient.symbol().unwrap_or(SymbolId::UNKNOWN));
        }
    }

    /// Notes that a value is now somewhere that isn't followed.
    pub(crate) fn lose_track(&mut self, value: &Value<'a>) {
        self.hand_over(value, Atom::UNKNOWN);
    }

    /// An object's own method may change it, but gives it to no one.
    pub(crate) fn expose_receiver(&mut self, receiver: SymbolId) {
        let recipients = self.symbols.record(receiver).recipients.len();
        // Cleanups call one method after another, often of objects that all lead to each other.
        let now = |heap: &Self| Some((heap.symbols.last_visit(receiver), heap.store.last_change));
        if self.last_exposure != now(self) {
            self.expose(&receiver.into(), Atom::UNKNOWN);
        }
        self.symbols.record_mut(receiver).recipients.truncate(recipients);
        self.forget_items(receiver);
        self.last_exposure = now(self).filter(|_| !receiver.is_anonymous());
    }

    fn note_recipient(&mut self, object: SymbolId, recipient: SymbolId) {
        // Whoever has a method that ends an object's life is as good as its owner.
        let ends_it = |name| {
            matches!(
                self.symbols.spelling(name),
                b"close" | b"aclose" | b"stop" | b"undo" | b"__exit__"
            )
        };
        let object = match *self.symbols.get(object) {
            Symbol::Attribute { of: Atom::Symbol(owner), name } if ends_it(name) => owner,
            _ => object,
        };
        let record = self.symbols.record_mut(object);
        if record.origin.is_some() && record.recipients.last() != Some(&recipient) {
            record.recipients.push(recipient);
        }
    }

    pub(crate) fn expose_contents(&mut self, container: Atom) {
        for inner in container.symbol().map(|id| self.reachable_from(id)).unwrap_or_default() {
            self.expose(&inner.into(), Atom::UNKNOWN);
        }
    }

    fn reachable_from(&mut self, id: SymbolId) -> Objects {
        let mut inner = Objects::new();
        let mut add = |value: &Value<'a>| value.atoms().for_each(|it| inner.extend(it.symbol()));
        match self.symbols.get(id) {
            Symbol::Imported { .. } | Symbol::Class { .. } => return Objects::new(),
            Symbol::List | Symbol::Tuple(_) => {
                self.items(Atom::Symbol(id)).iter().flat_map(Items::values).for_each(&mut add)
            }
            &Symbol::Method { receiver, .. } => add(&receiver.into()),
            Symbol::Partial { callee, arguments } => {
                arguments.values().chain([callee]).for_each(&mut add)
            }
            &Symbol::Attribute { of, .. }
                if matches!(self.symbols.of(of), Some(Symbol::List | Symbol::Dict)) =>
            {
                add(&of.into())
            }
            &Symbol::Function { node, closure: Some(frame) } => {
                self.captured_by(node, frame).iter().for_each(&mut add)
            }
            _ => {}
        }
        let keys = &self.symbols.record(id).keys;
        keys.iter().for_each(|&key| add(self.store.peek(Cell::Field(id, key))));
        self.budget.spend((keys.len() + inner.len()) / 8);
        inner
    }

    /// The variables that a closure uses. Those that it assigns become unknown.
    fn captured_by(&mut self, function: Node<'a>, frame: FrameId) -> Vec<Value<'a>> {
        self.budget.spend(function.range().len() / 16);
        let mut values = Vec::new();
        let is_variable = |it: &Node| it.kind() == Kind::Identifier && *it != function.name();
        for name in function.descendants().filter(is_variable) {
            let cell = self.variable_in(frame, local_scope(name, name.text()), name.text());
            if let Some(value) = self.store.get(cell).where_set() {
                values.push(value);
                if name.is_target() {
                    self.store.set(cell, Value::unknown());
                }
            }
        }
        values
    }

    pub(crate) fn mark_exposed(&mut self, object: SymbolId, recipient: SymbolId) {
        let marker = Value::from(Atom::Exposed(recipient));
        let keys = &self.symbols.record(object).keys;
        self.budget.spend(keys.len() / 4);
        for cell in keys.iter().map(|&key| Cell::Field(object, key)).chain([Cell::Exposure(object)])
        {
            let old = self.store.peek(cell);
            if old.has(Atom::Exposed(recipient)) || old.has(Atom::Exposed(SymbolId::UNKNOWN)) {
                continue;
            }
            let is_first = cell == Cell::Exposure(object) && !old.is_exposed();
            self.store.set(cell, if is_first { marker.clone() } else { old.clone().join(&marker) });
        }
    }
}
