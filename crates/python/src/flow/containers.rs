//! Tuples, lists and dicts.

use std::rc::Rc;

use super::store::{Cell, Tick};
use super::symbols::{Symbol, SymbolId, Traits};
use super::value::{Atom, Value};
use super::{Arguments, Run};
use crate::limits::MAX_COMPUTED_LENGTH;
use crate::syntax::literal::GAP;
use crate::syntax::{Field, Kind, Node};

/// The known items of a sequence, and whether they are all of them.
pub(crate) type Items<'a> = (Rc<[Value<'a>]>, bool);

/// A list that grows past this is no command or parameter list, so its tail is left unknown.
const MAX_APPENDED: usize = 256;

impl<'a> Run<'a> {
    pub(super) fn tuple(&mut self, mut items: Vec<Value<'a>>, is_complete: bool) -> SymbolId {
        let is_complete = is_complete && items.len() <= MAX_COMPUTED_LENGTH;
        items.truncate(MAX_COMPUTED_LENGTH);
        self.context.effort.spend(items.len());
        let traits = Traits {
            is_pending: false,
            ..self.symbols.traits(items.iter().flat_map(Value::atoms))
        };
        self.symbols.add(Symbol::Tuple { items: items.into(), is_complete }, traits)
    }

    pub(super) fn list(
        &mut self,
        items: Vec<Value<'a>>,
        is_complete: bool,
        node: Node<'a>,
    ) -> SymbolId {
        let list = self.symbols.build(Symbol::List, Traits::default(), node);
        self.set_items(list, items, is_complete);
        list
    }

    fn set_items(&mut self, list: SymbolId, items: Vec<Value<'a>>, is_complete: bool) {
        let items = self.tuple(items, is_complete);
        self.store.set(Cell::Items(list), items.into());
    }

    pub(crate) fn items(&self, atom: Atom) -> Option<Items<'a>> {
        self.items_at(atom, self.store.now())
    }

    /// Of a list that differs between paths, the items that all of them have.
    pub(super) fn items_at(&self, atom: Atom, tick: Tick) -> Option<Items<'a>> {
        match self.symbols.of(atom)? {
            Symbol::Tuple { items, is_complete } => Some((items.clone(), *is_complete)),
            Symbol::List => {
                let versions = self
                    .possible(self.store.get_at(Cell::Items(atom.symbol()?), tick), tick)
                    .where_set()?;
                let versions = versions
                    .atoms()
                    .map(|version| self.items_at(version, tick))
                    .collect::<Option<Vec<_>>>()?;
                versions.into_iter().reduce(
                    |(first, first_is_complete), (second, second_is_complete)| {
                        let shared = first
                            .iter()
                            .zip(second.iter())
                            .map(|(first, second)| first.clone().join(second));
                        (
                            shared.collect(),
                            first_is_complete && second_is_complete && first.len() == second.len(),
                        )
                    },
                )
            }
            _ => None,
        }
    }

    /// The known items of a sequence, once for each path on which they differ.
    pub(crate) fn versions_of_items(&self, atom: Atom) -> Vec<Vec<Value<'a>>> {
        let versions = match (atom.symbol(), self.symbols.of(atom)) {
            (Some(list), Some(Symbol::List)) => self.read(Cell::Items(list)),
            _ => atom.into(),
        };
        versions.atoms().filter_map(|version| Some(self.items(version)?.0.to_vec())).collect()
    }

    /// Appends the items of `source`, and returns whether they are all known.
    pub(super) fn spread(&self, source: &Value<'a>, into: &mut Vec<Value<'a>>) -> bool {
        let Some((items, is_complete)) = source.only().and_then(|atom| self.items(atom)) else {
            return false;
        };
        self.context.effort.spend(items.len());
        into.extend(items.iter().cloned());
        is_complete
    }

    pub(super) fn sequence_display(&mut self, node: Node<'a>) -> Value<'a> {
        let (mut items, mut is_complete) = (Vec::new(), true);
        for child in node.children() {
            let splat = child.first_child().filter(|_| child.kind() == Kind::ListSplat);
            let value = self.evaluate(splat.unwrap_or(child));
            match splat {
                _ if !is_complete => {}
                Some(_) => is_complete = self.spread(&value, &mut items),
                None => items.push(value),
            }
        }
        match node.kind() {
            Kind::List | Kind::Set => self.list(items, is_complete, node).into(),
            _ => self.tuple(items, is_complete).into(),
        }
    }

    pub(super) fn concatenate(&mut self, left: Atom, right: Atom, node: Node<'a>) -> SymbolId {
        let mut items = Vec::new();
        let is_complete =
            self.spread(&left.into(), &mut items) && self.spread(&right.into(), &mut items);
        self.list(items, is_complete, node)
    }

    pub(super) fn extend(&mut self, list: SymbolId, more: &Value<'a>) {
        let mut items = Vec::new();
        if self.spread(&list.into(), &mut items) {
            let is_complete = items.len() < MAX_APPENDED && self.spread(more, &mut items);
            self.set_items(list, items, is_complete);
        }
    }

    pub(super) fn forget_items(&mut self, list: SymbolId) {
        if matches!(self.symbols.get(list), Symbol::List) {
            self.set_items(list, Vec::new(), false);
        }
    }

    /// Any one of the items that iterating over the value gives.
    pub(super) fn any_item(&mut self, iterable: &Value<'a>) -> Value<'a> {
        self.map(iterable, |run, atom| {
            if let Some(Symbol::Generator { yielded, .. }) = run.symbols.of(atom) {
                return yielded.clone();
            }
            let (items, is_complete) = run.items(atom).unwrap_or_default();
            let rest = if is_complete {
                Value::default()
            } else {
                run.symbols.add(Symbol::Unknown, run.symbols.traits([atom])).into()
            };
            items.iter().fold(rest, Value::join)
        })
    }

    /// `owner[key]`.
    pub(super) fn item(&mut self, owner: Atom, key: Atom) -> Value<'a> {
        let found = match (self.items(owner), owner.symbol(), key.integer()) {
            (Some((items, is_complete)), _, Some(index)) => {
                let index =
                    if index < 0 && is_complete { index + items.len() as i64 } else { index };
                usize::try_from(index).ok().and_then(|index| items.get(index)).cloned()
            }
            (None, Some(dict), _) if matches!(self.symbols.get(dict), Symbol::Dict) => {
                self.key(&key.into()).and_then(|key| self.known_field(dict, key)?.where_set())
            }
            _ => None,
        };
        found.unwrap_or_else(|| {
            // The item may be changed through a name that isn't known to be it.
            if matches!(
                self.symbols.of(owner),
                Some(Symbol::List | Symbol::Tuple { .. } | Symbol::Dict)
            ) {
                self.expose_contents(owner);
            }
            self.operation(b"[]", owner, key).into()
        })
    }

    /// The value as a dict key, if it is a constant.
    pub(super) fn key(&self, value: &Value<'a>) -> Option<Atom> {
        value.only().filter(|&atom| match atom {
            Atom::Text(text) => !self.symbols.text(text).contains(&GAP),
            Atom::None | Atom::Bool(_) | Atom::Int(_) => true,
            _ => false,
        })
    }

    pub(super) fn dict(&mut self, node: Node<'a>) -> SymbolId {
        self.symbols.build(Symbol::Dict, Traits::default(), node)
    }

    pub(super) fn dict_display(&mut self, node: Node<'a>) -> Value<'a> {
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

    pub(super) fn update(&mut self, dict: SymbolId, source: &Value<'a>) {
        self.each(source.atoms().collect(), |run, source| {
            match source.symbol().filter(|&id| matches!(run.symbols.get(id), Symbol::Dict)) {
                Some(source) => run.copy_fields(source, dict),
                None => run.mark_exposed(dict, SymbolId::UNKNOWN),
            }
            Value::default()
        });
    }

    /// Sets a field for each keyword argument.
    pub(super) fn update_from_keywords(&mut self, object: SymbolId, arguments: &Arguments<'a>) {
        if arguments.has_more_keywords {
            self.mark_exposed(object, SymbolId::UNKNOWN);
        }
        for (name, value) in &arguments.keywords {
            let value = value.clone().or_else(|| self.read(Cell::Field(object, Atom::Text(*name))));
            self.set_field(object, Atom::Text(*name), value);
        }
    }

    /// A dict's entries, where a value may be unset on some paths, and whether there are no others.
    pub(super) fn entries(&self, dict: SymbolId) -> (Vec<(Atom, Value<'a>)>, bool) {
        let keys = &self.symbols.record(dict).keys;
        self.context.effort.spend(keys.len());
        let entries = keys
            .iter()
            .map(|&key| (key, self.known_field(dict, key).unwrap_or_else(Value::unknown)));
        (
            entries.filter(|(_, value)| value.only() != Some(Atom::Unset)).collect(),
            !self.read(Cell::Exposure(dict)).is_exposed(),
        )
    }

    pub(super) fn has_entries(&self, dict: SymbolId) -> Option<bool> {
        let (entries, is_complete) = self.entries(dict);
        let has_one = entries.iter().any(|(_, value)| !value.may_be_unset());
        (is_complete && (has_one || entries.is_empty())).then_some(has_one)
    }

    /// A method of a list or dict, if it is one whose effect can be told.
    pub(super) fn container_method(
        &mut self,
        receiver: SymbolId,
        name: &[u8],
        arguments: &Arguments<'a>,
        node: Node<'a>,
    ) -> Option<Value<'a>> {
        let is_dict = matches!(self.symbols.get(receiver), Symbol::Dict);
        match (is_dict, name, arguments.positional.as_slice()) {
            _ if arguments.has_more_positional => return None,
            (_, b"copy", []) => return Some(self.copy(Atom::Symbol(receiver), node)),
            (false, b"append" | b"add", [item]) => {
                let more = self.tuple(vec![item.clone()], true);
                self.extend(receiver, &more.into());
            }
            (false, b"extend", [more]) => self.extend(receiver, more),
            (false, b"insert", [index, item]) if index.only() == Some(Atom::Int(0)) => {
                let mut items = vec![item.clone()];
                let is_complete = self.spread(&receiver.into(), &mut items);
                self.set_items(receiver, items, is_complete);
            }
            (true, b"update", sources) => {
                sources.iter().for_each(|source| self.update(receiver, source));
                self.update_from_keywords(receiver, arguments);
            }
            (true, b"get" | b"pop" | b"setdefault", [key, default @ ..]) => {
                let key = self.key(key)?;
                let old = self.known_field(receiver, key).unwrap_or_else(Value::unknown);
                let is_uncertain = old.may_be_unset() && old.only().is_none();
                let value = old.or_else(|| default.first().cloned().unwrap_or(Atom::None.into()));
                match name {
                    b"pop" => self.set_field(receiver, key, Atom::Unset.into()),
                    b"setdefault" => self.set_field(receiver, key, value.clone()),
                    _ if is_uncertain && self.is_in_condition => {
                        self.set_field(receiver, key, Value::unknown())
                    }
                    _ => {}
                }
                return Some(value);
            }
            (true, b"items" | b"keys" | b"values", []) => {
                let (entries, is_complete) = self.entries(receiver);
                let is_complete =
                    is_complete && entries.iter().all(|(_, value)| !value.may_be_unset());
                let item = |(key, value): (Atom, Value<'a>)| match name {
                    b"keys" => key.into(),
                    b"values" => value,
                    _ => self.tuple(vec![key.into(), value], true).into(),
                };
                let items = entries.into_iter().filter(|_| is_complete).map(item).collect();
                return Some(self.tuple(items, is_complete).into());
            }
            _ => return None,
        }
        Some(Atom::None.into())
    }
}
