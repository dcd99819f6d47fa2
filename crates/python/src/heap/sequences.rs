//! Tuples and lists.

use std::rc::Rc;

use super::Heap;
use super::store::{Cell, Tick};
use super::symbols::{Symbol, SymbolId, Traits};
use super::value::{Atom, Value};
use crate::limits::MAX_COMPUTED_LENGTH;
use crate::syntax::Node;

/// A list that grows past this is no command or parameter list, so only what it holds is kept.
pub(crate) const MAX_APPENDED: usize = 256;

/// The items of a sequence.
#[derive(Clone, Default)]
pub(crate) struct Items<'a> {
    /// Those that it starts with.
    pub(crate) known: Rc<[Value<'a>]>,
    /// What any further item could be, if there may be one.
    pub(crate) rest: Option<Value<'a>>,
}

impl<'a> Items<'a> {
    pub(crate) fn exactly(items: Vec<Value<'a>>) -> Self {
        Self { known: items.into(), rest: None }
    }

    pub(crate) fn unknown() -> Self {
        Self { known: Rc::default(), rest: Some(Value::unknown()) }
    }

    /// The items, if they are all known.
    pub(crate) fn all(&self) -> Option<&[Value<'a>]> {
        if self.rest.is_none() { Some(&self.known) } else { None }
    }

    /// What each item could be.
    pub(crate) fn values(&self) -> impl Iterator<Item = &Value<'a>> {
        self.known.iter().chain(&self.rest)
    }

    /// What any item after the first `count` could be.
    pub(crate) fn after(&self, count: usize) -> Value<'a> {
        self.values().skip(count).fold(Value::default(), Value::join)
    }

    /// What is true of a sequence that is this on some paths and `other` on the rest.
    fn or(&self, other: &Self) -> Self {
        let pairs = self.known.iter().zip(other.known.iter());
        let known: Vec<_> = pairs.map(|(own, other)| own.clone().join(other)).collect();
        let rest = self.after(known.len()).join(&other.after(known.len()));
        Self { known: known.into(), rest: Some(rest).filter(|rest| !rest.0.is_empty()) }
    }

    pub(crate) fn followed_by(&self, more: &Self) -> Self {
        match &self.rest {
            None => Self {
                known: [&self.known[..], &more.known].concat().into(),
                rest: more.rest.clone(),
            },
            Some(rest) => {
                Self { known: self.known.clone(), rest: Some(rest.clone().join(&more.after(0))) }
            }
        }
    }

    pub(crate) fn cut_to(self, length: usize) -> Self {
        if self.known.len() <= length {
            return self;
        }
        Self { rest: Some(self.after(length)), known: self.known[..length].into() }
    }
}

impl<'a> Heap<'a> {
    pub(crate) fn tuple(&mut self, items: Items<'a>) -> SymbolId {
        let items = items.cut_to(MAX_COMPUTED_LENGTH);
        self.budget.spend(items.known.len());
        let traits = self.symbols.traits(items.values().flat_map(Value::atoms));
        self.symbols.add(Symbol::Tuple(items), Traits { is_pending: false, ..traits })
    }

    /// A sequence of unknown length, each of whose items is one of these.
    pub(crate) fn some_of(&mut self, items: Value<'a>) -> SymbolId {
        self.tuple(Items {
            known: Default::default(),
            rest: Some(items).filter(|it| !it.0.is_empty()),
        })
    }

    pub(crate) fn list(&mut self, items: Items<'a>, node: Node<'a>) -> SymbolId {
        let list = self.build(Symbol::List, Traits::default(), node);
        self.set_items(list, items);
        list
    }

    pub(crate) fn set_items(&mut self, list: SymbolId, items: Items<'a>) {
        let items = self.tuple(items);
        self.store.set(Cell::Items(list), items.into());
    }

    pub(crate) fn items(&self, atom: Atom) -> Option<Items<'a>> {
        self.items_at(atom, self.store.now())
    }

    pub(crate) fn items_at(&self, atom: Atom, tick: Tick) -> Option<Items<'a>> {
        match self.symbols.of(atom)? {
            Symbol::Tuple(items) => Some(items.clone()),
            Symbol::List => {
                let versions = self.store.get_at(Cell::Items(atom.symbol()?), tick);
                let versions = self.possible(versions, tick).where_set()?;
                let versions = versions
                    .atoms()
                    .map(|it| self.items_at(it, tick).unwrap_or_else(Items::unknown));
                versions.reduce(|first, second| first.or(&second))
            }
            _ => None,
        }
    }

    /// The items of a value that may be several sequences, or none that is known.
    pub(crate) fn items_of(&self, value: &Value<'a>) -> Items<'a> {
        let options = value.atoms().map(|atom| self.items(atom).unwrap_or_else(Items::unknown));
        let items =
            options.reduce(|first, second| first.or(&second)).unwrap_or_else(Items::unknown);
        self.budget.spend(items.known.len() / 4);
        items
    }

    /// The known items of a sequence, once for each path on which they differ.
    pub(crate) fn versions_of_items(&self, atom: Atom) -> Vec<Vec<Value<'a>>> {
        let versions = match (atom.symbol(), self.symbols.of(atom)) {
            (Some(list), Some(Symbol::List)) => self.read(Cell::Items(list)),
            _ => atom.into(),
        };
        versions.atoms().filter_map(|version| Some(self.items(version)?.known.to_vec())).collect()
    }

    /// The objects that a sequence holds, directly or in tuples.
    pub(crate) fn objects_in(&self, sequence: &Value<'a>) -> Vec<SymbolId> {
        let inside = |atom| -> Vec<SymbolId> {
            self.items(atom).iter().flat_map(Items::values).flat_map(Value::symbols).collect()
        };
        let mut objects: Vec<_> = sequence.atoms().flat_map(inside).collect();
        objects.extend(objects.iter().flat_map(|&id| inside(Atom::Symbol(id))).collect::<Vec<_>>());
        objects.retain(|&id| {
            self.symbols.record(id).origin.is_some()
                || matches!(self.symbols.get(id), Symbol::Generator { .. })
        });
        self.budget.spend(objects.len() / 4);
        objects
    }

    pub(crate) fn concatenate(&mut self, left: Atom, right: Atom, node: Node<'a>) -> SymbolId {
        let items = self.items_of(&left.into()).followed_by(&self.items_of(&right.into()));
        self.list(items, node)
    }

    pub(crate) fn extend(&mut self, list: SymbolId, more: &Items<'a>) {
        if self.symbols.record(list).is_shared {
            self.lose_track(&more.after(0));
        }
        let items = self.items_of(&list.into());
        let longest = items.known.len().max(MAX_APPENDED);
        let is_settled =
            items.rest.as_ref().is_some_and(|rest| more.after(0).atoms().all(|it| rest.has(it)));
        if !is_settled {
            self.set_items(list, items.followed_by(more).cut_to(longest));
        }
    }

    /// Notes that a list was changed in a way that isn't followed. It may still hold what it did.
    pub(crate) fn forget_items(&mut self, list: SymbolId) {
        if matches!(self.symbols.get(list), Symbol::List) {
            self.expose_contents(Atom::Symbol(list));
            self.set_items(list, Items::unknown());
        }
    }

    /// Any one of the items of a sequence.
    pub(crate) fn any_item(&mut self, sequence: &Value<'a>) -> Value<'a> {
        sequence.map(|atom| {
            let traits = self.symbols.traits([atom]);
            let Some(items) = self.items(atom) else {
                return self.symbols.add(Symbol::Unknown, traits).into();
            };
            let item = items.after(0);
            self.budget.spend(items.known.len() / 4);
            if item.has(Atom::UNKNOWN) && items.known.len() > 1 {
                // There were too many to keep, so the loop may change any of them unseen.
                self.expose_contents(atom);
            }
            item
        })
    }

    pub(crate) fn range(&mut self, bounds: &[Value<'a>]) -> Value<'a> {
        let numbers: Option<Vec<_>> = bounds.iter().map(|bound| bound.only()?.integer()).collect();
        let (start, end, step) = match numbers.as_deref() {
            Some(&[end]) => (0, end, 1),
            Some(&[start, end]) => (start, end, 1),
            Some(&[start, end, step]) if step != 0 => (start, end, step),
            _ => {
                let bound = |index: usize| {
                    bounds.get(index).map_or(Atom::None, |it| it.only().unwrap_or(Atom::UNKNOWN))
                };
                return self.operation(b"range", bound(0), bound(1)).into();
            }
        };
        let numbers = std::iter::successors(Some(start), |number| number.checked_add(step));
        let mut numbers =
            numbers.take_while(|&number| if step > 0 { number < end } else { number > end });
        let known = numbers.by_ref().take(MAX_APPENDED).map(|it| Atom::Int(it).into()).collect();
        self.tuple(Items { known, rest: numbers.next().map(|_| Value::unknown()) }).into()
    }

    pub(crate) fn zip(&mut self, columns: &[Items<'a>]) -> Items<'a> {
        let length = columns.iter().map(|column| column.known.len()).min().unwrap_or(0);
        let mut row = |cell: &dyn Fn(&Items<'a>) -> Value<'a>| {
            Value::from(self.tuple(Items::exactly(columns.iter().map(cell).collect())))
        };
        let known = (0..length).map(|index| row(&|column| column.known[index].clone())).collect();
        let has_ended = columns.iter().any(|column| column.values().count() == length);
        Items {
            known,
            rest: if has_ended { None } else { Some(row(&|column| column.after(length))) },
        }
    }
}
