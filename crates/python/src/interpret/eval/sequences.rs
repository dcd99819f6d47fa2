//! Tuples, lists and whatever else is iterated.

use std::rc::Rc;

use crate::heap::sequences::MAX_APPENDED;
use crate::heap::{Arguments, Atom, Items, Symbol, SymbolId, Value};
use crate::interpret::Interpreter;
use crate::limits::MAX_ROUNDS;
use crate::syntax::literal::GAP;
use crate::syntax::{Kind, Node};

impl<'a> Interpreter<'a> {
    /// What iterating over a value goes through: a generator is run, and a string taken apart.
    pub(crate) fn as_sequence(&mut self, atom: Atom) -> Value<'a> {
        match (atom, self.heap.symbols.of(atom)) {
            (Atom::Text(text), _) => {
                let text = self.heap.symbols.text(text);
                if !text.is_ascii() || text.contains(&GAP) || text.len() > MAX_APPENDED {
                    return Value::unknown();
                }
                let letters = text.chunks(1).map(|letter| self.heap.text(letter).into()).collect();
                self.heap.tuple(Items::exactly(letters)).into()
            }
            (Atom::Symbol(dict), Some(Symbol::Dict)) => self.heap.dict_view(dict, b"keys"),
            _ => self.iterated(atom).unwrap_or(atom.into()),
        }
    }

    pub(crate) fn items_to_iterate(&mut self, value: &Value<'a>) -> Items<'a> {
        let sequence = value.map(|atom| self.as_sequence(atom));
        self.heap.items_of(&sequence)
    }

    pub(crate) fn sequence_display(&mut self, node: Node<'a>) -> Value<'a> {
        let (mut known, mut rest) = (Vec::new(), None::<Value<'a>>);
        let is_copy = node.children().count() == 1;
        for child in node.children() {
            let items = match child.first_child() {
                Some(operand) if child.kind() == Kind::ListSplat => {
                    let operand = self.evaluate(operand);
                    if is_copy && operand.atoms().all(|it| self.heap.is_imported(it)) {
                        return operand.map(|atom| self.heap.copy(atom, node));
                    }
                    self.items_to_iterate(&operand)
                }
                _ if rest.is_none() => {
                    known.push(self.evaluate(child));
                    continue;
                }
                _ => Items::exactly(vec![self.evaluate(child)]),
            };
            if let Some(rest) = &mut rest {
                *rest = items.after(0).join(rest);
            } else {
                known.extend(items.known.iter().cloned());
                rest = items.rest;
            }
        }
        let items = Items { known: known.into(), rest };
        match node.kind() {
            Kind::List | Kind::Set => self.heap.list(items, node).into(),
            _ => self.heap.tuple(items).into(),
        }
    }

    /// A method of a list, if it is one whose effect can be told.
    pub(crate) fn list_method(
        &mut self,
        list: SymbolId,
        name: &[u8],
        arguments: &Arguments<'a>,
    ) -> Option<Value<'a>> {
        match (name, arguments.positional.as_slice()) {
            (b"append" | b"add", [item]) => {
                self.heap.extend(list, &Items::exactly(vec![item.clone()]))
            }
            (b"extend", [more]) => {
                let more = self.items_to_iterate(more);
                self.heap.extend(list, &more);
            }
            (b"insert", [index, item]) if index.only() == Some(Atom::Int(0)) => {
                let items = Items::exactly(vec![item.clone()])
                    .followed_by(&self.heap.items_of(&list.into()));
                self.heap.set_items(list, items.cut_to(MAX_APPENDED));
            }
            (b"pop", []) if !self.heap.symbols.record(list).is_shared => {
                let items = self.heap.items(Atom::Symbol(list))?;
                let (last, others) = items.all()?.split_last()?;
                self.heap.set_items(list, Items::exactly(others.to_vec()));
                return Some(last.clone());
            }
            _ => return None,
        }
        Some(Atom::None.into())
    }

    /// `map`, whose calls are taken to be made at once, unless a statement throws it away.
    pub(crate) fn mapped(
        &mut self,
        function: Atom,
        sources: &[Value<'a>],
        node: Node<'a>,
    ) -> Option<Value<'a>> {
        if node.parent()?.kind() == Kind::ExpressionStatement {
            return None;
        }
        let columns: Vec<_> = sources.iter().map(|it| self.items_to_iterate(it)).collect();
        let length = columns.iter().map(|it| Some(it.all()?.len())).min()?;
        let call = |run: &mut Self, arguments| {
            run.invoke(function, &Rc::new(Arguments::of(arguments)), node)
        };
        let Some(length) = length.filter(|&it| it <= MAX_ROUNDS) else {
            let results = self.each(vec![true, false], |run, has_items| match has_items {
                true => call(run, columns.iter().map(|it| it.after(0)).collect()),
                false => Value::default(),
            });
            return Some(self.heap.some_of(results).into());
        };
        let row = |index: usize| columns.iter().map(|it| it.known[index].clone()).collect();
        let results = (0..length).map(|index| call(self, row(index))).collect();
        Some(self.heap.tuple(Items::exactly(results)).into())
    }

    /// `range`, `zip` and the other builtins that make one sequence of others.
    pub(crate) fn sequence_builtin(
        &mut self,
        name: &[u8],
        arguments: &[Value<'a>],
        node: Node<'a>,
    ) -> Option<Value<'a>> {
        let items = match (name, arguments) {
            (b"list" | b"tuple", [source]) if self.is_assumed(source) => return None,
            (b"all" | b"any", [source]) if self.assumption.is_some() => {
                // What is assumed of each device, say, holds of a collection that has some.
                let items = self.heap.items(source.only()?)?;
                let any_item = items.values().fold(Value::default(), Value::join);
                return Some(Atom::Bool(self.heap.truth(&any_item.where_set()?)?).into());
            }
            (b"range", bounds) => return Some(self.heap.range(bounds)),
            (b"list" | b"tuple", []) => Items::default(),
            (b"list" | b"tuple" | b"iter", [source]) => self.items_to_iterate(source),
            (b"reversed" | b"sorted" | b"set", [source]) => {
                let items = self.items_to_iterate(source);
                match items.all() {
                    Some(all) if name == b"reversed" || all.len() < 2 => {
                        Items::exactly(all.iter().rev().cloned().collect())
                    }
                    _ => Items { known: Default::default(), rest: Some(items.after(0)) },
                }
            }
            (b"zip", sources @ [_, ..]) => {
                let columns: Vec<_> =
                    sources.iter().map(|source| self.items_to_iterate(source)).collect();
                self.heap.zip(&columns)
            }
            (b"enumerate", [source, start @ ..]) => {
                let items = self.items_to_iterate(source);
                let start = start.first().map_or(Some(0), |start| start.only()?.integer());
                let number = |index| {
                    start
                        .and_then(|it| it.checked_add(index as i64))
                        .map_or(Atom::UNKNOWN, Atom::Int)
                };
                let known = (0..items.known.len()).map(|index| number(index).into()).collect();
                self.heap.zip(&[
                    Items { known, rest: items.rest.as_ref().map(|_| Value::unknown()) },
                    items,
                ])
            }
            _ => return None,
        };
        let copy =
            if name == b"tuple" { self.heap.tuple(items) } else { self.heap.list(items, node) };
        if let [source] = arguments {
            self.heap.note_source(copy, source.only().unwrap_or(Atom::UNKNOWN), None);
        }
        Some(copy.into())
    }
}
