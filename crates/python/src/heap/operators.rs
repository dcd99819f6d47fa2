//! Comparison, and results that are only known to repeat.

use super::Heap;
use super::symbols::{Identity, Symbol};
use super::value::Atom;
use crate::syntax::Node;
use crate::syntax::literal::GAP;

impl<'a> Heap<'a> {
    /// An unknown result that is the same each time it is computed from the same operands.
    pub(crate) fn operation(&mut self, operator: &[u8], left: Atom, right: Atom) -> Atom {
        let traits = self.symbols.traits([left, right]);
        let is_stable = |atom: Atom| {
            atom.symbol().is_none_or(|id| {
                !id.is_anonymous() && !matches!(self.symbols.get(id), Symbol::List | Symbol::Dict)
            })
        };
        if !is_stable(left) || !is_stable(right) {
            return traits.unknown();
        }
        let identity = Identity::Operation(self.symbols.text_id(operator), left, right);
        Atom::Symbol(self.symbols.intern(identity, Symbol::Unknown, traits))
    }

    pub(crate) fn float(&mut self, number: f64) -> Atom {
        let (identity, symbol) = (Identity::Float(number.to_bits()), Symbol::Float(number));
        Atom::Symbol(self.symbols.intern(identity, symbol, Default::default()))
    }

    /// The value of a number of any type, if a float holds it exactly.
    pub(crate) fn number(&self, atom: Atom) -> Option<f64> {
        match self.symbols.of(atom) {
            Some(&Symbol::Float(number)) => Some(number),
            _ => i32::try_from(atom.integer()?).ok().map(f64::from),
        }
    }

    pub(crate) fn compare(&mut self, operator: Node<'a>, left: Atom, right: Atom) -> Atom {
        // `not in` and `is not` are two tokens, with any spacing between them.
        let is_negated =
            operator.tokens().count() == 2 || matches!(operator.text(), b"!=" | b">=" | b"<=");
        let less = |left: Atom, right: Atom| Some(left.integer()? < right.integer()?);
        let (name, left, right, known) = match operator.tokens().next().unwrap_or(operator).text() {
            b"==" | b"!=" => ("==", left, right, self.equal(left, right)),
            b"is" => ("==", left, right, self.identical(left, right)),
            b"in" | b"not" => ("in", left, right, self.contains(right, left)),
            b"<" | b">=" => ("<", left, right, less(left, right)),
            _ => ("<", right, left, less(right, left)),
        };
        let result = known.map_or_else(|| self.operation(name.as_bytes(), left, right), Atom::Bool);
        if is_negated { self.negate(result) } else { result }
    }

    /// Python's `is`, which tells 0 from `False`.
    pub(crate) fn identical(&mut self, left: Atom, right: Atom) -> Option<bool> {
        match (left, right) {
            _ if left == right && self.is_imported(left) => Some(true),
            (Atom::Int(_), Atom::Bool(_)) | (Atom::Bool(_), Atom::Int(_)) => Some(false),
            // A float may equal an integer, but is never the same object.
            (Atom::Symbol(_), Atom::Bool(_) | Atom::Int(_))
            | (Atom::Bool(_) | Atom::Int(_), Atom::Symbol(_)) => {
                self.equal(left, right).map(|_| false)
            }
            _ => self.equal(left, right),
        }
    }

    pub(crate) fn equal(&mut self, left: Atom, right: Atom) -> Option<bool> {
        if let (Some(left), Some(right)) = (left.integer(), right.integer()) {
            return Some(left == right);
        }
        if let (Some(left), Some(right)) = (self.number(left), self.number(right)) {
            return Some(left == right);
        }
        match (left, right) {
            (Atom::None, Atom::None) => Some(true),
            (Atom::None, other) | (other, Atom::None) if self.is_an_object(other) => Some(false),
            (Atom::None, _) | (_, Atom::None) => None,
            (Atom::Symbol(_), Atom::Symbol(_)) => {
                if self.is_a_member(left)
                    && self.is_a_member(right)
                    && self.receiver_of(left) == self.receiver_of(right)
                {
                    return Some(left == right);
                }
                if !self.is_a_definition(left) || !self.is_a_definition(right) {
                    return None;
                }
                // One class is often exported under several paths, but seldom under several names.
                let is_named_alike =
                    self.name_of(left).parts.last() == self.name_of(right).parts.last();
                if left != right && is_named_alike { None } else { Some(left == right) }
            }
            _ => Some(self.key(&left.into())? == self.key(&right.into())?),
        }
    }

    /// Whether a value is written as a member of an imported enumeration is: `Color.RED`.
    fn is_a_member(&self, atom: Atom) -> bool {
        let Some((owner, name)) = self.unseen_method(atom) else { return false };
        self.is_imported(atom)
            && self.looks_like_class(owner)
            && !name.iter().any(u8::is_ascii_lowercase)
    }

    fn is_a_definition(&self, atom: Atom) -> bool {
        matches!(self.symbols.of(atom), Some(Symbol::Function { .. } | Symbol::Class { .. }))
            || self.looks_like_class(atom)
    }

    /// Whether the value is certainly not `None`.
    pub(crate) fn is_an_object(&self, atom: Atom) -> bool {
        match self.symbols.of(atom) {
            None => matches!(atom, Atom::Bool(_) | Atom::Int(_) | Atom::Text(_)),
            Some(Symbol::Result { callee, .. }) => self.looks_like_class(*callee),
            Some(Symbol::Imported { .. } | Symbol::Unbound(_)) => self.looks_like_class(atom),
            Some(Symbol::Unknown | Symbol::Attribute { .. }) => false,
            Some(_) => true,
        }
    }

    fn contains(&mut self, container: Atom, item: Atom) -> Option<bool> {
        let (is_found, is_sure) = match (container, item, self.symbols.of(container)) {
            (Atom::Text(text), Atom::Text(part), _) => {
                let (text, part) = (self.symbols.text(text), self.symbols.text(part));
                let is_found = memchr::memmem::find(&text, &part).is_some();
                (is_found, !part.contains(&GAP) && (is_found || !text.contains(&GAP)))
            }
            (Atom::Symbol(dict), _, Some(Symbol::Dict)) => {
                let entry = self.known_field(dict, self.key(&item.into())?)?;
                (!entry.may_be_unset(), !entry.may_be_unset() || entry.only().is_some())
            }
            _ => {
                let items = self.items(container)?;
                self.budget.spend(items.known.len() / 4);
                let answers: Vec<_> =
                    items.known.iter().map(|it| self.equal(it.only()?, item)).collect();
                let is_found = answers.contains(&Some(true));
                (is_found, is_found || items.rest.is_none() && !answers.contains(&None))
            }
        };
        if is_sure { Some(is_found) } else { None }
    }
}
