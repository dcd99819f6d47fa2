//! Dicts.

use super::store::Cell;
use super::symbols::{Symbol, SymbolId, Traits};
use super::value::{Atom, Value};
use super::{Arguments, Heap, Items};
use crate::syntax::Node;
use crate::syntax::literal::GAP;

impl<'a> Heap<'a> {
    /// The value as a dict key, if it is a constant.
    pub(crate) fn key(&self, value: &Value<'a>) -> Option<Atom> {
        value.only().filter(|&atom| match atom {
            Atom::Text(text) => !self.symbols.spelling(text).contains(&GAP),
            Atom::None | Atom::Bool(_) | Atom::Int(_) => true,
            _ => false,
        })
    }

    pub(crate) fn dict(&mut self, node: Node<'a>) -> SymbolId {
        self.build(Symbol::Dict, Traits::default(), node)
    }

    /// Sets a field for each keyword argument.
    pub(crate) fn update_from_keywords(&mut self, object: SymbolId, arguments: &Arguments<'a>) {
        if arguments.has_more_keywords {
            self.mark_exposed(object, SymbolId::UNKNOWN);
        }
        for (name, value) in &arguments.keywords {
            let value = value.clone().or_else(|| self.read(Cell::Field(object, Atom::Text(*name))));
            self.set_field(object, Atom::Text(*name), value);
        }
    }

    /// A dict's entries, where a value may be unset on some paths, and whether there are no others.
    pub(crate) fn entries(&self, dict: SymbolId) -> (Vec<(Atom, Value<'a>)>, bool) {
        let keys = &self.symbols.record(dict).keys;
        self.budget.spend(keys.len());
        let value_of = |key| self.known_field(dict, key).unwrap_or_else(Value::unknown);
        let entries = keys.iter().map(|&key| (key, value_of(key)));
        let entries = entries.filter(|(_, value)| value.only() != Some(Atom::Unset)).collect();
        (entries, !self.read(Cell::Exposure(dict)).is_exposed())
    }

    pub(crate) fn has_entries(&self, dict: SymbolId) -> Option<bool> {
        let (entries, is_complete) = self.entries(dict);
        let has_one = entries.iter().any(|(_, value)| !value.may_be_unset());
        if is_complete && (has_one || entries.is_empty()) { Some(has_one) } else { None }
    }

    /// What `keys()`, `values()` or `items()` gives.
    pub(crate) fn dict_view(&mut self, dict: SymbolId, method: &[u8]) -> Value<'a> {
        let (entries, is_complete) = self.entries(dict);
        if !is_complete || entries.iter().any(|(_, value)| value.may_be_unset()) {
            self.expose_contents(Atom::Symbol(dict));
            return self.tuple(Items::unknown()).into();
        }
        let item = |(key, value): (Atom, Value<'a>)| match method {
            b"keys" => key.into(),
            b"values" => value,
            _ => self.tuple(Items::exactly(vec![key.into(), value])).into(),
        };
        let items = entries.into_iter().map(item).collect();
        self.tuple(Items::exactly(items)).into()
    }
}
