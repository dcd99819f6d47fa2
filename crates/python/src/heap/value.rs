//! What an expression may evaluate to.

use smallvec::SmallVec;

use crate::heap::{SymbolId, TextId};
use crate::limits::MAX_ALTERNATIVES;
use crate::syntax::Node;

/// One possible value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Atom {
    /// A variable, field or argument that was never given a value.
    Unset,
    None,
    Bool(bool),
    Int(i64),
    /// A string, bytes or path, with gaps where it is unknown.
    Text(TextId),
    Symbol(SymbolId),
    /// In a field: its object was since handed to this unseen callee, which may have changed it.
    Exposed(SymbolId),
}

impl Atom {
    pub(crate) const UNKNOWN: Self = Self::Symbol(SymbolId::UNKNOWN);

    pub(crate) fn symbol(self) -> Option<SymbolId> {
        match self {
            Self::Symbol(id) => Some(id),
            _ => None,
        }
    }

    pub(crate) fn integer(self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(number),
            Self::Bool(truth) => Some(truth.into()),
            _ => None,
        }
    }
}

/// An undecided condition, and the way that it went.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Guard {
    pub(crate) condition: SymbolId,
    pub(crate) holds: bool,
}

impl Guard {
    pub(crate) fn opposite(self) -> Self {
        Self { holds: !self.holds, ..self }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Alternative<'a> {
    pub(crate) atom: Atom,
    /// It arises only on this side of a condition. A later branch on the same condition can rule it
    /// out.
    pub(crate) guard: Option<Guard>,
    /// The expression that produced it.
    pub(crate) origin: Option<Node<'a>>,
}

/// One alternative for each path that leads here.
#[derive(Default)]
pub(crate) struct Value<'a>(pub(crate) SmallVec<[Alternative<'a>; 1]>);

impl Clone for Value<'_> {
    /// Values are cloned at every step, and the derived form goes through an iterator.
    fn clone(&self) -> Self {
        match self.0[..] {
            [only] => Self(SmallVec::from_buf([only])),
            _ => Self(SmallVec::from_slice(&self.0)),
        }
    }
}

impl From<Atom> for Value<'_> {
    fn from(atom: Atom) -> Self {
        Self(SmallVec::from_buf([Alternative { atom, guard: None, origin: None }]))
    }
}

impl From<SymbolId> for Value<'_> {
    fn from(id: SymbolId) -> Self {
        Atom::Symbol(id).into()
    }
}

impl<'a> Value<'a> {
    pub(crate) fn unknown() -> Self {
        Atom::UNKNOWN.into()
    }

    pub(crate) fn atoms(&self) -> impl Iterator<Item = Atom> + '_ {
        self.0.iter().map(|alternative| alternative.atom)
    }

    pub(crate) fn symbols(&self) -> SmallVec<[SymbolId; 2]> {
        self.atoms().filter_map(Atom::symbol).collect()
    }

    /// The value, if it is the same on every path.
    pub(crate) fn only(&self) -> Option<Atom> {
        match self.0.as_slice() {
            [alternative] => Some(alternative.atom),
            _ => None,
        }
    }

    pub(crate) fn only_symbol(&self) -> Option<SymbolId> {
        self.only()?.symbol()
    }

    pub(crate) fn has(&self, wanted: Atom) -> bool {
        self.atoms().any(|atom| atom == wanted)
    }

    pub(crate) fn may_be_unset(&self) -> bool {
        self.has(Atom::Unset)
    }

    /// Whether all that is new since an earlier value is that unseen code got hold of the object.
    pub(crate) fn is_only_exposed_since(&self, earlier: &Self) -> bool {
        self.atoms().all(|atom| matches!(atom, Atom::Exposed(_)) || earlier.has(atom))
    }

    pub(crate) fn is_exposed(&self) -> bool {
        self.atoms().any(|atom| matches!(atom, Atom::Exposed(_)))
    }

    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.0
            .iter()
            .map(|own| (own.atom, own.guard))
            .eq(other.0.iter().map(|other| (other.atom, other.guard)))
    }

    /// Whether joining another to it would change nothing.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        other.0.iter().all(|new| {
            let same = self.0.iter().find(|own| own.atom == new.atom);
            same.is_some_and(|own| own.guard.is_none() || own.guard == new.guard)
        })
    }

    pub(crate) fn add(&mut self, new: Alternative<'a>) {
        if let Some(same) = self.0.iter_mut().find(|own| own.atom == new.atom) {
            if same.guard != new.guard {
                same.guard = None;
            }
        } else if self.0.len() < MAX_ALTERNATIVES {
            self.0.push(new);
        } else {
            // Nothing is claimed any more, whether this is a value or a field.
            *self = if self.is_exposed() {
                Atom::Exposed(SymbolId::UNKNOWN).into()
            } else {
                Self::unknown()
            };
        }
    }

    pub(crate) fn join(mut self, other: &Self) -> Self {
        if self.0.is_empty() {
            return other.clone();
        }
        for &alternative in &other.0 {
            self.add(alternative);
        }
        self
    }

    /// Applies an operation to each alternative.
    pub(crate) fn map(&self, mut work: impl FnMut(Atom) -> Self) -> Self {
        if let [Alternative { atom, guard: None, .. }] = self.0[..] {
            let result = work(atom);
            return if result.0.is_empty() { Self::unknown() } else { result };
        }
        let results = self.0.iter().map(|it| work(it.atom).under(it.guard).guarded(it.guard));
        let all = results.reduce(|all, next| all.join(&next));
        all.filter(|all| !all.0.is_empty()).unwrap_or_else(Self::unknown)
    }

    /// Applies an operation to each pair of alternatives that can occur on the same path.
    pub(crate) fn map_pairs(&self, right: &Self, mut work: impl FnMut(Atom, Atom) -> Self) -> Self {
        let mut result = Self::default();
        for first in &self.0 {
            for second in &right.0 {
                if second.guard.is_none_or(|guard| Some(guard.opposite()) != first.guard) {
                    let guard = first.guard.or(second.guard);
                    result = result.join(&work(first.atom, second.atom).guarded(guard));
                }
            }
        }
        if result.0.is_empty() { Self::unknown() } else { result }
    }

    pub(crate) fn guarded(mut self, guard: Option<Guard>) -> Self {
        for alternative in &mut self.0 {
            alternative.guard = alternative.guard.or(guard);
        }
        self
    }

    /// Without the alternatives that can't occur together with a guard.
    pub(crate) fn under(mut self, guard: Option<Guard>) -> Self {
        if let Some(guard) = guard
            && self.0.iter().any(|it| it.guard != Some(guard.opposite()))
        {
            self.0.retain(|alternative| alternative.guard != Some(guard.opposite()));
        }
        self
    }

    /// Puts `default` on the paths where there is no value.
    pub(crate) fn or_else(mut self, default: impl FnOnce() -> Self) -> Self {
        let Some(index) = self.0.iter().position(|alternative| alternative.atom == Atom::Unset)
        else {
            return self;
        };
        let guard = self.0.remove(index).guard;
        self.join(&default().guarded(guard))
    }

    /// Drops the paths where there is no value, on which Python would have raised.
    pub(crate) fn where_set(self) -> Option<Self> {
        let value = if self.may_be_unset() { self.or_else(Self::default) } else { self };
        if value.0.is_empty() { None } else { Some(value) }
    }

    pub(crate) fn written_at(mut self, node: Node<'a>) -> Self {
        for alternative in &mut self.0 {
            alternative.origin = Some(node);
        }
        self
    }
}
