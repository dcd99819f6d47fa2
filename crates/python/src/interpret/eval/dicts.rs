//! Subscripts, and dicts' displays and methods.

use crate::heap::{Arguments, Atom, Symbol, SymbolId, Value};
use crate::interpret::Interpreter;
use crate::syntax::{Field, Kind, Node};

impl<'a> Interpreter<'a> {
    /// `owner[key]`.
    pub(crate) fn item(&mut self, owner: Atom, key: Atom) -> Value<'a> {
        let found = match (self.heap.items(owner), owner.symbol(), key.integer()) {
            (Some(items), _, Some(index)) => {
                let is_from_end = index < 0 && items.rest.is_none();
                let index = if is_from_end { index + items.known.len() as i64 } else { index };
                usize::try_from(index).ok().and_then(|index| items.known.get(index)).cloned()
            }
            (None, Some(dict), _) if matches!(self.heap.symbols.get(dict), Symbol::Dict) => self
                .heap
                .key(&key.into())
                .and_then(|key| self.heap.known_field(dict, key)?.where_set()),
            _ => None,
        };
        if let Some(found) = found {
            return found;
        }
        self.may_raise();
        // The item may be changed through a name that isn't known to be it.
        if matches!(
            self.heap.symbols.of(owner),
            Some(Symbol::List | Symbol::Tuple(_) | Symbol::Dict)
        ) {
            self.heap.expose_contents(owner);
        }
        let is_traced =
            owner.symbol().is_some_and(|it| self.heap.symbols.record(it).source.is_some());
        // Once a shared place may have changed, each read of it is another value.
        let may_differ = is_traced && !self.ledger.changes.is_empty();
        let item = match self.heap.operation(b"[]", owner, key).symbol() {
            Some(item) if !may_differ && (!item.is_anonymous() || !is_traced) => item,
            _ => self.heap.symbols.add(Symbol::Unknown, self.heap.symbols.traits([owner, key])),
        };
        self.heap.note_source(item, owner, Some(key));
        if key.symbol().is_none() && self.keeps_its_entries(owner) {
            self.note_home(item, owner, key);
        }
        item.into()
    }

    /// Whether an object's entries last as it does. Those of Python's own tables are known in other
    /// ways, and a class with a `__getitem__` of its own may renew them.
    fn keeps_its_entries(&mut self, object: Atom) -> bool {
        if !self.heap.is_imported(object) || self.heap.is_standard(object) {
            return false;
        }
        // Only what is reached by a name can be looked up. The rest, such as an entry, is taken to.
        let has_a_name = matches!(
            self.heap.symbols.of(object),
            Some(Symbol::Imported { .. } | Symbol::Attribute { .. })
        );
        !has_a_name
            || self.heap.address_of(object).is_some_and(|it| self.books().state_of(&it).is_some())
            || self.is_container(object)
    }

    pub(crate) fn dict_display(&mut self, node: Node<'a>) -> Value<'a> {
        let dict = self.heap.dict(node);
        for entry in node.children() {
            if entry.kind() == Kind::Pair {
                let [key, value] =
                    [Field::Key, Field::Value].map(|it| self.evaluate_field(entry, it));
                self.heap.set_on_each(&dict.into(), self.heap.key(&key), value);
            } else if let Some(source) = entry.first_child() {
                let source = self.evaluate(source);
                let is_table = |it| self.heap.is_dotted_name(it);
                if node.children().count() == 1 && source.atoms().all(is_table) {
                    return source.map(|it| self.heap.copy(it, node));
                }
                self.update(dict, &source);
            }
        }
        dict.into()
    }

    pub(crate) fn update(&mut self, dict: SymbolId, source: &Value<'a>) {
        self.each(source.atoms().collect(), |run, source| {
            match source.symbol().filter(|&id| matches!(run.heap.symbols.get(id), Symbol::Dict)) {
                Some(source) => run.heap.copy_fields(source, dict),
                None => run.heap.mark_exposed(dict, SymbolId::UNKNOWN),
            }
            Value::default()
        });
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
                self.heap.update_from_keywords(dict, arguments);
                Some(Atom::None.into())
            }
            (b"get" | b"pop" | b"setdefault", [key, default @ ..]) => {
                let key = self.heap.key(key)?;
                let old = self.heap.known_field(dict, key).unwrap_or_else(Value::unknown);
                let is_uncertain = old.may_be_unset() && old.only().is_none();
                let value = old.or_else(|| default.first().cloned().unwrap_or(Atom::None.into()));
                match name {
                    b"pop" => self.heap.set_field(dict, key, Atom::Unset.into()),
                    b"setdefault" => self.heap.set_field(dict, key, value.clone()),
                    _ if is_uncertain && self.here.is_in_condition => {
                        self.heap.set_field(dict, key, Value::unknown())
                    }
                    _ => {}
                }
                Some(value)
            }
            (b"items" | b"keys" | b"values", []) => Some(self.heap.dict_view(dict, name)),
            _ => None,
        }
    }
}
