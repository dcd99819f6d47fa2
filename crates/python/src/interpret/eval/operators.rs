//! Arithmetic and comparison.

use crate::heap::{Atom, Symbol, Value};
use crate::interpret::Interpreter;
use crate::syntax::Node;

impl<'a> Interpreter<'a> {
    pub(crate) fn arithmetic(
        &mut self,
        operator: &[u8],
        left: &Value<'a>,
        right: &Value<'a>,
        node: Node<'a>,
    ) -> Value<'a> {
        left.map_pairs(right, |left, right| {
            if let (Some(left), Some(right)) = (left.integer(), right.integer()) {
                if let Some(number) = integer_operation(operator, left, right) {
                    return Atom::Int(number).into();
                }
                self.may_raise();
                return Value::unknown();
            }
            let has_text = matches!(left, Atom::Text(_)) || matches!(right, Atom::Text(_));
            match (operator, self.heap.symbols.of(left)) {
                (b"+", Some(Symbol::List | Symbol::Tuple(_))) => {
                    self.heap.concatenate(left, right, node).into()
                }
                (b"|", Some(Symbol::Dict)) => {
                    let merged = self.heap.dict(node);
                    self.update(merged, &left.into());
                    self.update(merged, &right.into());
                    merged.into()
                }
                (b"+", _) if has_text => self.join_texts(&[left.into(), right.into()], b""),
                (b"/", _) if has_text => self.join_texts(&[left.into(), right.into()], b"/"),
                (b"%", _) if matches!(left, Atom::Text(_)) => self.percent_format(left, right),
                _ => {
                    self.may_raise();
                    self.heap.operation(operator, left, right).into()
                }
            }
        })
    }

    pub(crate) fn comparison(&mut self, node: Node<'a>) -> Value<'a> {
        let operands: Vec<_> = node.children().map(|operand| self.evaluate(operand)).collect();
        match (operands.as_slice(), node.tokens().nth(1)) {
            ([left, right], Some(operator)) => {
                if (operator.text() == b"in" || operator.text().starts_with(b"not"))
                    && let Some(is_there) = self.books().presence(left, right)
                {
                    let is_negated = operator.text() != b"in";
                    return if is_negated { self.heap.negate(is_there) } else { is_there }.into();
                }
                let result = left.map_pairs(right, |left, right| {
                    self.heap.compare(operator, left, right).into()
                });
                // After `if key not in d: d[key] = x`, both sides have the key, which is more than
                // can be tracked.
                if operator.text().ends_with(b"in") && self.heap.truth(&result).is_none() {
                    let mut dicts = right.clone();
                    dicts.0.retain(|it| self.heap.is_dict(it.atom));
                    if let Some(key) = self.heap.key(left) {
                        self.heap.set_on_each(&dicts, Some(key), Value::unknown());
                    }
                }
                result
            }
            _ => self.heap.symbols.traits(operands.iter().flat_map(Value::atoms)).unknown().into(),
        }
    }
}

/// `None` for anything that isn't an integer that fits.
fn integer_operation(operator: &[u8], left: i64, right: i64) -> Option<i64> {
    match operator {
        b"+" => left.checked_add(right),
        b"-" => left.checked_sub(right),
        b"*" => left.checked_mul(right),
        b"//" if right > 0 => Some(left.div_euclid(right)),
        b"%" if right > 0 => Some(left.rem_euclid(right)),
        b"**" => left.checked_pow(right.try_into().ok()?),
        b"<<" => left.checked_mul(2i64.checked_pow(right.try_into().ok()?)?),
        b">>" => left.checked_shr(right.try_into().ok()?),
        b"&" => Some(left & right),
        b"|" => Some(left | right),
        b"^" => Some(left ^ right),
        _ => None,
    }
}
