//! Assignment, to every kind of target.

use super::Run;
use super::symbols::Symbol;
use super::value::{Atom, Value};
use crate::syntax::{Field, Kind, Node};

impl<'a> Run<'a> {
    pub(super) fn assignment(&mut self, node: Node<'a>) -> Value<'a> {
        let (Some(target), Some(source)) = (node.child(Field::Left), node.child(Field::Right))
        else {
            return Atom::None.into();
        };
        let value = self.evaluate(source);
        self.assign(target, value.clone());
        value
    }

    pub(super) fn augmented_assignment(&mut self, node: Node<'a>) -> Value<'a> {
        let (Some(target), Some(operator)) = (node.child(Field::Left), node.child(Field::Operator))
        else {
            return Value::unknown();
        };
        let (old, change) = (self.evaluate(target), self.evaluate_field(node, Field::Right));
        match (old.only_symbol().map(|id| (id, self.symbols.get(id))), operator.text()) {
            (Some((list, Symbol::List)), b"+=") => self.extend(list, &change),
            (Some((dict, Symbol::Dict)), b"|=") => self.update(dict, &change),
            (_, operator) => {
                let new = self.arithmetic(&operator[..operator.len() - 1], &old, &change, node);
                // The target's own parts were evaluated when it was read.
                let was_recording = std::mem::replace(&mut self.is_recording, false);
                self.assign(target, new);
                self.is_recording = was_recording;
            }
        }
        Atom::None.into()
    }

    pub(super) fn assign(&mut self, target: Node<'a>, value: Value<'a>) {
        if !self.is_live {
            return;
        }
        match target.kind() {
            Kind::Identifier => self.set_variable(target, target.text(), value),
            Kind::Attribute => {
                let owner = self.evaluate_field(target, Field::Object);
                let name =
                    self.symbols.text_id(target.child(Field::Attribute).unwrap_or(target).text());
                self.set_on_each(&owner, Some(Atom::Text(name)), value);
            }
            Kind::Subscript => {
                let owner = self.evaluate_field(target, Field::Value);
                let key = self.evaluate_field(target, Field::Subscript);
                let is_dict =
                    owner.atoms().all(|atom| matches!(self.symbols.of(atom), Some(Symbol::Dict)));
                for list in owner.symbols() {
                    self.forget_items(list);
                }
                self.set_on_each(&owner, self.key(&key).filter(|_| is_dict), value);
            }
            Kind::AsPatternTarget | Kind::ParenthesizedExpression => {
                target
                    .first_child()
                    .into_iter()
                    .for_each(|inner| self.assign(inner, value.clone()));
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
                target
                    .first_child()
                    .into_iter()
                    .for_each(|inner| self.assign(inner, Value::unknown()));
            }
            _ => {}
        }
    }

    fn unpack(&mut self, pattern: Node<'a>, value: &Value<'a>) {
        let mut is_after_star = false;
        for (index, target) in pattern.children().enumerate() {
            is_after_star |= matches!(target.kind(), Kind::ListSplatPattern | Kind::ListSplat);
            let item = self.map(value, |run, atom| match atom {
                Atom::Unset => atom.into(),
                _ if is_after_star => run.symbols.traits([atom]).unknown().into(),
                _ => run.item(atom, Atom::Int(index as i64)),
            });
            self.assign(target, item);
        }
    }

    /// Sets a field of whichever object `owner` is. Without a key, any of its fields may have changed.
    pub(super) fn set_on_each(&mut self, owner: &Value<'a>, key: Option<Atom>, value: Value<'a>) {
        for id in owner.symbols() {
            match key.filter(|_| !id.is_anonymous()) {
                Some(key) => self.set_field(id, key, value.clone()),
                None => self.expose(&value.clone().join(&id.into()), Atom::UNKNOWN),
            }
        }
    }
}
