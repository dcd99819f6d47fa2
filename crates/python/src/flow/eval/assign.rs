//! Assignment, to every kind of target.

use crate::flow::Interpreter;
use crate::flow::state::store::Cell;
use crate::flow::state::symbols::Symbol;
use crate::flow::state::value::{Atom, Guard, Value};
use crate::syntax::{Field, Kind, Node};

impl<'a> Interpreter<'a> {
    pub(crate) fn assignment(&mut self, node: Node<'a>) -> Value<'a> {
        let (Some(target), Some(source)) = (node.child(Field::Left), node.child(Field::Right))
        else {
            return Atom::None.into();
        };
        let value = self.evaluate(source);
        self.assign(target, value.clone());
        value
    }

    pub(crate) fn augmented_assignment(&mut self, node: Node<'a>) -> Value<'a> {
        let (Some(target), Some(operator)) = (node.child(Field::Left), node.child(Field::Operator))
        else {
            return Value::unknown();
        };
        let (old, change) = (self.evaluate(target), self.evaluate_field(node, Field::Right));
        match (old.only_symbol().map(|id| (id, self.symbols.get(id))), operator.text()) {
            (Some((list, Symbol::List)), b"+=") => {
                let more = self.items_to_iterate(&change);
                self.extend(list, &more);
            }
            (Some((dict, Symbol::Dict)), b"|=") => self.update(dict, &change),
            (_, operator) => {
                let new = self.arithmetic(&operator[..operator.len() - 1], &old, &change, node);
                // The target's own parts were evaluated when it was read.
                let was_recording = std::mem::replace(&mut self.here.is_recording, false);
                self.assign(target, new);
                self.here.is_recording = was_recording;
            }
        }
        Atom::None.into()
    }

    pub(crate) fn assign(&mut self, target: Node<'a>, value: Value<'a>) {
        if !self.here.is_live {
            return;
        }
        match target.kind() {
            Kind::Identifier => self.set_variable(target, target.text(), value),
            Kind::Attribute => {
                let owner = self.evaluate_field(target, Field::Object);
                let name =
                    self.symbols.text_id(target.child(Field::Attribute).unwrap_or(target).text());
                self.set_attribute(&owner, &Atom::Text(name).into(), value);
            }
            Kind::Subscript => {
                let owner = self.evaluate_field(target, Field::Value);
                let key = self.evaluate_field(target, Field::Subscript);
                let is_dict =
                    owner.atoms().all(|atom| matches!(self.symbols.of(atom), Some(Symbol::Dict)));
                self.note_write(&owner, Some(&key), &value);
                if is_dict {
                    return self.set_on_each(&owner, self.key(&key), value);
                }
                self.may_raise();
                for list in owner.symbols() {
                    self.forget_items(list);
                }
                self.set_on_each(&owner, None, value);
            }
            Kind::AsPatternTarget | Kind::ParenthesizedExpression => {
                if let Some(inner) = target.first_child() {
                    self.assign(inner, value);
                }
            }
            Kind::PatternList
            | Kind::TuplePattern
            | Kind::ListPattern
            | Kind::Tuple
            | Kind::List
            | Kind::ExpressionList => {
                self.unpack(target, &value);
            }
            Kind::ListSplatPattern | Kind::ListSplat => {
                if let Some(inner) = target.first_child() {
                    self.assign(inner, Value::unknown());
                }
            }
            _ => {}
        }
    }

    fn unpack(&mut self, pattern: Node<'a>, value: &Value<'a>) {
        let value = &self.map(value, |run, atom| run.iterated(atom).unwrap_or(atom.into()));
        let mut is_after_star = false;
        for (index, target) in pattern.children().enumerate() {
            is_after_star |= matches!(target.kind(), Kind::ListSplatPattern | Kind::ListSplat);
            let item = self.map(value, |run, atom| match atom {
                Atom::Unset => atom.into(),
                _ if is_after_star => {
                    run.expose_contents(atom);
                    run.symbols.traits([atom]).unknown().into()
                }
                _ => run.item(atom, Atom::Int(index as i64)),
            });
            self.assign(target, item);
        }
    }

    /// `owner.name = value`.
    pub(crate) fn set_attribute(&mut self, owner: &Value<'a>, name: &Value<'a>, value: Value<'a>) {
        self.note_write(owner, Some(name), &value);
        self.set_on_each(owner, self.key(name), value);
    }

    /// Sets a field of whichever object `owner` is. Without a key, any of its fields may change.
    pub(crate) fn set_on_each(&mut self, owner: &Value<'a>, key: Option<Atom>, value: Value<'a>) {
        let objects: Vec<_> =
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
