//! Places: an attribute or an entry of some object, as something that is written to or saved.

use crate::heap::{Arguments, Atom, Place, Symbol, SymbolId, Value};
use crate::interpret::Interpreter;
use crate::interpret::ledger::Evidence;
use crate::syntax::{Kind, Node};

#[derive(Clone)]
pub(crate) struct Write<'a> {
    pub(crate) place: Place,
    /// Unset for a removal.
    pub(crate) value: Value<'a>,
}

impl<'a> Interpreter<'a> {
    pub(crate) fn note_write(
        &mut self,
        owner: &Value<'a>,
        key: Option<&Value<'a>>,
        value: &Value<'a>,
    ) {
        self.record_write(owner, key, value, Evidence::Sure);
    }

    /// Notes what a method, such as `append`, writes.
    fn note_call_write(&mut self, callee: Atom, key: Option<&Value<'a>>, value: &Value<'a>) {
        let Some((owner, name)) = self.heap.unseen_method(callee) else { return };
        // `os.remove` and `numpy.append` are functions, which change nothing in their modules.
        if let Some(Symbol::Imported { source, .. }) = self.heap.symbols.of(owner)
            && (source.place.is_some() || !source.path.contains(&b'.'))
        {
            return;
        }
        let evidence = self.known.evidence.get(&callee).copied().unwrap_or_else(|| {
            if self.is_container(owner) {
                Evidence::Sure
            } else if *name == *b"update"
                || self.suite.package().definition_named(&self.heap.name_of(callee)).is_some()
            {
                Evidence::Name
            } else {
                Evidence::Guess
            }
        });
        self.known.evidence.insert(callee, evidence);
        self.record_write(&owner.into(), key, value, evidence);
    }

    fn record_write(
        &mut self,
        owner: &Value<'a>,
        key: Option<&Value<'a>>,
        value: &Value<'a>,
        evidence: Evidence,
    ) {
        let Some(step) = self.steps.current else { return };
        let key = key.map(|key| key.only().unwrap_or(Atom::UNKNOWN));
        let is_private = |it: Atom| it.symbol().is_some() && !self.heap.is_imported(it);
        let may_be_private = owner.only().is_none()
            && owner.atoms().any(is_private)
            && writes_to_a_defaulted_parameter(self.steps.get(step).node);
        let evidence = if may_be_private { Evidence::OneOfSeveral } else { evidence };
        for owner in owner.atoms() {
            self.books().write(Place { owner, key }, value, evidence);
        }
        let writes =
            owner.atoms().map(|owner| Write { place: Place { owner, key }, value: value.clone() });
        self.steps.writes.entry(step).or_default().extend(writes);
    }

    /// Whether something imported is surely a list, set or mapping.
    pub(crate) fn is_container(&mut self, object: Atom) -> bool {
        let name = self.heap.name_of(object);
        matches!(self.heap.symbols.of(object), Some(Symbol::Dict | Symbol::List))
            || self.heap.is_standard(object)
            || name.parts.last().is_some_and(|it| **it == *b"__dict__")
            || self.suite.package().is_container(&name)
    }

    /// Notes what a call does to an imported mapping or list, going by the method's name.
    pub(crate) fn note_container_call(
        &mut self,
        callee: Atom,
        arguments: &Arguments<'a>,
        result: SymbolId,
        call: Node,
    ) {
        let Some((owner, name)) = self.heap.unseen_method(callee) else { return };
        let first_key = arguments.positional.first().map(|key| key.only().unwrap_or(Atom::UNKNOWN));
        if *name == *b"getenv" && self.heap.is_standard(owner) {
            let environ = self.attribute(owner, b"environ").only().unwrap_or(Atom::UNKNOWN);
            self.heap.symbols.record_mut(result).source =
                Some(Place { owner: environ, key: first_key });
            self.heap.note_read(result);
        }
        if !self.heap.is_imported(owner) {
            return;
        }
        let (target, removed) = (Value::from(owner), Value::from(Atom::Unset));
        match (&*name, arguments.positional.as_slice()) {
            (b"get", [_, ..]) | (b"copy" | b"items", []) => {
                self.heap.note_source(result, owner, first_key)
            }
            (b"pop", [key, ..]) => {
                self.heap.note_source(result, owner, first_key);
                self.note_call_write(callee, Some(key), &removed);
            }
            (b"__delitem__", [key]) => self.note_write(&target, Some(key), &removed),
            (b"pop" | b"popitem" | b"clear" | b"remove" | b"discard", _) => {
                self.note_call_write(callee, None, &removed)
            }
            (b"setdefault" | b"__setitem__", [key, value]) => {
                self.note_write(&target, Some(key), value)
            }
            // A list's methods give `None`, so one whose result is used is a function, as in `jax.numpy`.
            (b"append" | b"extend" | b"insert", [.., value]) if !is_result_used(call) => {
                self.note_call_write(callee, None, value)
            }
            (b"update", sources) => {
                for (name, value) in &arguments.keywords {
                    self.note_call_write(callee, Some(&Atom::Text(*name).into()), value);
                }
                for source in sources {
                    self.note_update(callee, source);
                }
                if arguments.has_more_keywords {
                    let source = arguments.spread.unwrap_or(Atom::UNKNOWN).into();
                    self.note_call_write(callee, Some(&Value::unknown()), &source);
                }
            }
            _ => {}
        }
    }

    fn note_update(&mut self, callee: Atom, source: &Value<'a>) {
        let dict =
            source.only_symbol().filter(|&it| matches!(self.heap.symbols.get(it), Symbol::Dict));
        let (entries, is_complete) = dict.map(|dict| self.heap.entries(dict)).unwrap_or_default();
        for (key, value) in entries {
            self.note_call_write(
                callee,
                Some(&key.into()),
                &value.where_set().unwrap_or_else(Value::unknown),
            );
        }
        if !is_complete {
            self.note_call_write(callee, Some(&Value::unknown()), source);
        }
    }
}

fn is_result_used(value: Node) -> bool {
    use Kind::{ArgumentList, Assignment, Attribute, ComparisonOperator};
    value.parent().is_some_and(|it| {
        matches!(it.kind(), ArgumentList | Assignment | Attribute | ComparisonOperator)
    })
}

/// Whether code starts with a parameter that its function may give another value.
fn writes_to_a_defaulted_parameter(code: Node) -> bool {
    let Some(root) = code.descendants().find(|it| it.kind() == Kind::Identifier) else {
        return false;
    };
    let mut binders = root.local_binders();
    binders.next().is_some_and(Node::is_parameter) && binders.next().is_some()
}
