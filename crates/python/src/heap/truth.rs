//! Whether a value is true, and which of its alternatives a path rules out.

use super::Heap;
use super::store::{Cell, Tick};
use super::symbols::{Identity, Symbol};
use super::value::{Alternative, Atom, Guard, Value};
use crate::syntax::literal::GAP;

impl<'a> Heap<'a> {
    /// A cell's value, without the alternatives that the current path rules out.
    pub(crate) fn read(&self, cell: Cell) -> Value<'a> {
        self.possible(self.store.get(cell), self.store.now())
    }

    pub(crate) fn possible(&self, mut value: Value<'a>, tick: Tick) -> Value<'a> {
        let is_ruled_out = |guard: Guard| {
            self.store.get_at(Cell::Truth(guard.condition), tick).only()
                == Some(Atom::Bool(!guard.holds))
        };
        let is_possible = |option: &Alternative| !option.guard.is_some_and(is_ruled_out);
        if value.0.len() == 1 || value.0.iter().all(is_possible) {
            return value;
        }
        if value.0.iter().any(is_possible) {
            value.0.retain(|option| is_possible(option));
        }
        value
    }

    pub(crate) fn truth(&self, value: &Value<'a>) -> Option<bool> {
        let mut answers = value.0.iter().map(|&option| self.truth_of(option));
        let first = answers.next()?;
        if answers.all(|other| other == first) { first } else { None }
    }

    pub(crate) fn truth_of(&self, option: Alternative<'a>) -> Option<bool> {
        let id = match option.atom {
            Atom::None => return Some(false),
            Atom::Bool(_) | Atom::Int(_) => return Some(option.atom.integer() != Some(0)),
            Atom::Text(text) => {
                let text = self.symbols.spelling(text);
                let is_all_gaps = !text.is_empty() && text.iter().all(|&byte| byte == GAP);
                return if is_all_gaps { None } else { Some(!text.is_empty()) };
            }
            Atom::Unset | Atom::Exposed(_) => return None,
            Atom::Symbol(id) => id,
        };
        let known = match self.symbols.get(id) {
            Symbol::Not(inner) => {
                return self
                    .truth_of(Alternative { atom: Atom::Symbol(*inner), ..option })
                    .map(|holds| !holds);
            }
            Symbol::Tuple(_) | Symbol::List => match self.items(option.atom) {
                Some(items) if !items.known.is_empty() => Some(true),
                Some(items) if items.rest.is_none() => Some(false),
                _ => None,
            },
            Symbol::Dict => self.has_entries(id),
            Symbol::Float(number) => Some(*number != 0.0),
            Symbol::Function { .. }
            | Symbol::Method { .. }
            | Symbol::Class { .. }
            | Symbol::Partial { .. }
            | Symbol::Generator { .. }
            | Symbol::Error => Some(true),
            Symbol::Result { callee, .. }
                if self.looks_like_class(*callee) && !self.is_standard(*callee) =>
            {
                Some(true)
            }
            _ => None,
        };
        let by_guard =
            || option.guard.filter(|guard| guard.condition == id).map(|guard| guard.holds);
        known
            .or_else(by_guard)
            .or_else(|| self.store.get(Cell::Truth(id)).only()?.integer().map(|holds| holds != 0))
    }

    pub(crate) fn negate(&mut self, atom: Atom) -> Atom {
        if let Some(holds) = self.truth(&atom.into()) {
            return Atom::Bool(!holds);
        }
        let traits = self.symbols.traits([atom]);
        let Some(id) = atom.symbol().filter(|id| !id.is_anonymous()) else {
            return traits.unknown();
        };
        Atom::Symbol(match self.symbols.get(id) {
            Symbol::Not(inner) => *inner,
            _ => self.symbols.intern(Identity::Not(id), Symbol::Not(id), traits),
        })
    }
}
