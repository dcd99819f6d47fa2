//! Assignment, to every kind of target.

use crate::heap::{Atom, Symbol, Value};
use crate::interpret::Interpreter;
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
        match (old.only_symbol().map(|id| (id, self.heap.symbols.get(id))), operator.text()) {
            (Some((list, Symbol::List)), b"+=") => {
                let more = self.items_to_iterate(&change);
                self.heap.extend(list, &more);
            }
            // As with `sys.path += [folder]`, which changes the list that is there.
            (Some((shared, Symbol::Imported { .. })), b"+=")
                if matches!(
                    change.only().and_then(|it| self.heap.symbols.of(it)),
                    Some(Symbol::List)
                ) =>
            {
                self.note_write(&shared.into(), None, &change)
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
                let name = self.heap.symbols.text_id(target.last_name());
                self.set_attribute(&owner, &Atom::Text(name).into(), value);
            }
            Kind::Subscript => {
                let owner = self.evaluate_field(target, Field::Value);
                let key = self.evaluate_field(target, Field::Subscript);
                let is_dict = owner.atoms().all(|atom| self.heap.is_dict(atom));
                let is_slice = target
                    .child(Field::Subscript)
                    .is_some_and(|it| it.tokens().any(|token| token.text() == b":"));
                self.note_write(&owner, Some(&key).filter(|_| !is_slice), &value);
                if is_dict {
                    return self.heap.set_on_each(&owner, self.heap.key(&key), value);
                }
                self.may_raise();
                for list in owner.symbols() {
                    self.heap.forget_items(list);
                }
                self.heap.set_on_each(&owner, None, value);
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
        let value = &value.map(|atom| self.iterated(atom).unwrap_or(atom.into()));
        let mut is_after_star = false;
        for (index, target) in pattern.children().enumerate() {
            is_after_star |= matches!(target.kind(), Kind::ListSplatPattern | Kind::ListSplat);
            let item = value.map(|atom| match atom {
                Atom::Unset => atom.into(),
                _ if is_after_star => {
                    self.heap.expose_contents(atom);
                    self.heap.symbols.traits([atom]).unknown().into()
                }
                _ => self.item(atom, Atom::Int(index as i64)),
            });
            self.assign(target, item);
        }
    }

    /// `owner.name = value`.
    pub(crate) fn set_attribute(&mut self, owner: &Value<'a>, name: &Value<'a>, value: Value<'a>) {
        self.note_write(owner, Some(name), &value);
        self.heap.set_on_each(owner, self.heap.key(name), value);
    }
}
