//! Dicts, and subscripts.

use crate::flow::state::store::Cell;
use crate::flow::state::symbols::{Items, Symbol, SymbolId, Traits};
use crate::flow::state::value::{Atom, Value};
use crate::flow::{Arguments, Interpreter};
use crate::syntax::literal::GAP;
use crate::syntax::{Field, Kind, Node};

impl<'a> Interpreter<'a> {
    /// `owner[key]`.
    pub(crate) fn item(&mut self, owner: Atom, key: Atom) -> Value<'a> {
        let found = match (self.items(owner), owner.symbol(), key.integer()) {
            (Some(items), _, Some(index)) => {
                let is_from_end = index < 0 && items.rest.is_none();
                let index = if is_from_end { index + items.known.len() as i64 } else { index };
                usize::try_from(index).ok().and_then(|index| items.known.get(index)).cloned()
            }
            (None, Some(dict), _) if matches!(self.symbols.get(dict), Symbol::Dict) => {
                self.key(&key.into()).and_then(|key| self.known_field(dict, key)?.where_set())
            }
            _ => None,
        };
        if let Some(found) = found {
            return found;
        }
        self.may_raise();
        // The item may be changed through a name that isn't known to be it.
        if matches!(self.symbols.of(owner), Some(Symbol::List | Symbol::Tuple(_) | Symbol::Dict)) {
            self.expose_contents(owner);
        }
        let is_traced = owner.symbol().is_some_and(|it| self.symbols.record(it).source.is_some());
        let item = match self.operation(b"[]", owner, key).symbol() {
            Some(item) if !item.is_anonymous() || !is_traced => item,
            _ => self.symbols.add(Symbol::Unknown, self.symbols.traits([owner, key])),
        };
        self.note_source(item, owner, Some(key));
        item.into()
    }

    /// The value as a dict key, if it is a constant.
    pub(crate) fn key(&self, value: &Value<'a>) -> Option<Atom> {
        value.only().filter(|&atom| match atom {
            Atom::Text(text) => !self.symbols.text(text).contains(&GAP),
            Atom::None | Atom::Bool(_) | Atom::Int(_) => true,
            _ => false,
        })
    }

    pub(crate) fn dict(&mut self, node: Node<'a>) -> SymbolId {
        self.build(Symbol::Dict, Traits::default(), node)
    }

    pub(crate) fn dict_display(&mut self, node: Node<'a>) -> Value<'a> {
        let dict = self.dict(node);
        for entry in node.children() {
            if entry.kind() == Kind::Pair {
                let (key, value) = (
                    self.evaluate_field(entry, Field::Key),
                    self.evaluate_field(entry, Field::Value),
                );
                self.set_on_each(&dict.into(), self.key(&key), value);
            } else if let Some(source) = entry.first_child() {
                let source = self.evaluate(source);
                self.update(dict, &source);
            }
        }
        dict.into()
    }

    pub(crate) fn update(&mut self, dict: SymbolId, source: &Value<'a>) {
        self.each(source.atoms().collect(), |run, source| {
            match source.symbol().filter(|&id| matches!(run.symbols.get(id), Symbol::Dict)) {
                Some(source) => run.copy_fields(source, dict),
                None => run.mark_exposed(dict, SymbolId::UNKNOWN),
            }
            Value::default()
        });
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
        self.effort.spend(keys.len());
        let entries = keys
            .iter()
            .map(|&key| (key, self.known_field(dict, key).unwrap_or_else(Value::unknown)));
        (
            entries.filter(|(_, value)| value.only() != Some(Atom::Unset)).collect(),
            !self.read(Cell::Exposure(dict)).is_exposed(),
        )
    }

    pub(crate) fn has_entries(&self, dict: SymbolId) -> Option<bool> {
        let (entries, is_complete) = self.entries(dict);
        let has_one = entries.iter().any(|(_, value)| !value.may_be_unset());
        if is_complete && (has_one || entries.is_empty()) { Some(has_one) } else { None }
    }

    /// A method of a dict, if it is one whose effect can be told.
    pub(crate) fn dict_method(
        &mut self,
        dict: SymbolId,
        name: &[u8],
        arguments: &Arguments<'a>,
    ) -> Option<Value<'a>> {
        match (name, arguments.positional.as_slice()) {
            (b"update", sources) => {
                for source in sources {
                    self.update(dict, source);
                }
                self.update_from_keywords(dict, arguments);
                Some(Atom::None.into())
            }
            (b"get" | b"pop" | b"setdefault", [key, default @ ..]) => {
                let key = self.key(key)?;
                let old = self.known_field(dict, key).unwrap_or_else(Value::unknown);
                let is_uncertain = old.may_be_unset() && old.only().is_none();
                let value = old.or_else(|| default.first().cloned().unwrap_or(Atom::None.into()));
                match name {
                    b"pop" => self.set_field(dict, key, Atom::Unset.into()),
                    b"setdefault" => self.set_field(dict, key, value.clone()),
                    _ if is_uncertain && self.here.is_in_condition => {
                        self.set_field(dict, key, Value::unknown())
                    }
                    _ => {}
                }
                Some(value)
            }
            (b"items" | b"keys" | b"values", []) => Some(self.dict_view(dict, name)),
            _ => None,
        }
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
