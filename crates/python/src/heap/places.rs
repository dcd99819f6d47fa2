//! Places: an attribute or an entry of some object, as something that is written to or saved.

use super::Heap;
use super::symbols::{Symbol, SymbolId, Traits};
use super::value::Atom;

#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub(crate) owner: Atom,
    /// With none, all of the owner.
    pub(crate) key: Option<Atom>,
}

impl<'a> Heap<'a> {
    /// Notes that a new value was read from a place, or is a copy of it.
    pub(crate) fn note_source(&mut self, value: SymbolId, owner: Atom, key: Option<Atom>) {
        if !value.is_anonymous() && owner.symbol().is_some_and(|owner| owner < value) {
            self.symbols.record_mut(value).source = Some(Place { owner, key });
            self.note_read(value);
        }
    }

    /// Notes that a value shows shared state as it is now.
    pub(crate) fn note_read(&mut self, value: SymbolId) {
        // A module's constants were worked out before any test ran.
        let tick = if self.asides > 0 { Default::default() } else { self.store.now() };
        self.symbols.record_mut(value).read_at = Some(tick);
    }

    /// Whether a value is what a state's getter returned, such as `os.getcwd()`.
    pub(crate) fn is_from_a_getter(&self, value: Atom) -> bool {
        let record = value.symbol().map(|it| self.symbols.record(it));
        record.is_some_and(|it| it.read_at.is_some() && it.source.is_none())
    }

    /// A symbol that stands for a place itself.
    pub(crate) fn place_symbol(&mut self, place: Place) -> Atom {
        let id = self.symbols.add(Symbol::Place(place), Traits::default());
        Atom::Symbol(id)
    }

    pub(crate) fn is_imported(&self, atom: Atom) -> bool {
        match self.symbols.of(atom) {
            Some(&Symbol::Imported { path, is_standard, .. }) => {
                let builtin = self.symbols.spelling(path).strip_prefix(b"builtins.");
                !is_standard || builtin.is_none_or(|it| it == b"__dict__")
            }
            _ => atom.symbol().is_some_and(|id| self.symbols.record(id).is_imported),
        }
    }

    /// The object whose method a callee is.
    pub(crate) fn receiver_of(&self, callee: Atom) -> Atom {
        let Some(record) = callee.symbol().map(|id| self.symbols.record(id)) else {
            return Atom::UNKNOWN;
        };
        match record.symbol {
            Symbol::Attribute { of, .. } => of,
            _ => record.source.map_or(Atom::UNKNOWN, |it| it.owner),
        }
    }

    /// The object and name of a method whose code can't be seen.
    pub(crate) fn unseen_method(&self, callee: Atom) -> Option<(Atom, std::rc::Rc<[u8]>)> {
        match *self.symbols.of(callee)? {
            Symbol::Attribute { of, name } => Some((of, self.symbols.text(name))),
            Symbol::Imported { last_part, .. } => {
                let owner = self.symbols.record(callee.symbol()?).source?.owner;
                Some((owner, self.symbols.text(last_part)))
            }
            _ => None,
        }
    }
}
