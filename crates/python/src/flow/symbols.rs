//! Every value that is not a plain constant: objects, functions, imported names and unknowns.

use std::ops::BitOr;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::value::{Atom, Value};
use super::{Arguments, FrameId, StepId};
use crate::semantic::Place;
use crate::semantic::names::QualifiedName;
use crate::syntax::Module;
use crate::syntax::{Node, NodeKey};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct TextId(u32);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SymbolId(u32);

impl SymbolId {
    pub(crate) const UNKNOWN: Self = Self(0);

    /// Whether it stands for any unknown value, so that nothing can be learnt about it.
    pub(super) fn is_anonymous(self) -> bool {
        self.0 < ANONYMOUS.len() as u32
    }
}

/// Why a value is unknown. Whatever is computed from it has the same traits.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Traits {
    /// It depends on a caller that this run doesn't have.
    pub(super) is_pending: bool,
    /// It depends on the run's assumption.
    pub(crate) is_assumed: bool,
}

impl Traits {
    pub(crate) const PENDING: Self = Self { is_pending: true, is_assumed: false };
    pub(super) const ASSUMED: Self = Self { is_pending: false, is_assumed: true };

    pub(crate) fn unknown(self) -> Atom {
        Atom::Symbol(SymbolId(u32::from(self.is_pending) + 2 * u32::from(self.is_assumed)))
    }
}

impl BitOr for Traits {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            is_pending: self.is_pending | other.is_pending,
            is_assumed: self.is_assumed | other.is_assumed,
        }
    }
}

const ANONYMOUS: [(bool, bool); 4] = [(false, false), (true, false), (false, true), (true, true)];

#[derive(Clone)]
pub(crate) enum Symbol<'a> {
    Unknown,
    /// Something reached from an import by attributes alone, or a builtin.
    Imported {
        path: TextId,
        place: Option<Place>,
        module: Option<&'a Module>,
    },
    /// A name with no visible binding.
    Unbound(TextId),
    /// An attribute whose value is not known, or a method of a string or container.
    Attribute {
        of: Atom,
        name: TextId,
    },
    Not(SymbolId),
    /// What a call into unseen code returned.
    Result {
        callee: Atom,
        arguments: Rc<Arguments<'a>>,
    },
    /// With `is_complete` false, unknown items follow.
    Tuple {
        items: Rc<[Value<'a>]>,
        is_complete: bool,
    },
    List,
    Dict,
    Function {
        node: Node<'a>,
        closure: Option<FrameId>,
    },
    Method {
        function: SymbolId,
        receiver: SymbolId,
    },
    Partial {
        callee: Value<'a>,
        arguments: Rc<Arguments<'a>>,
    },
    Class {
        node: Node<'a>,
        closure: Option<FrameId>,
    },
    Instance {
        class: SymbolId,
    },
    Super {
        class: NodeKey,
        receiver: SymbolId,
    },
    /// A generator or `contextmanager`, with the call that ran its body.
    Generator {
        yielded: Value<'a>,
        call: Option<StepId>,
    },
}

/// What makes two symbols the same one.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Identity {
    Imported(TextId, usize),
    Unbound(TextId),
    Attribute(Atom, TextId),
    Not(SymbolId),
    Operation(TextId, Atom, Atom),
    Definition(NodeKey, Option<FrameId>),
}

pub(super) struct Record<'a> {
    pub(super) symbol: Symbol<'a>,
    pub(super) traits: Traits,
    /// Where an object was built.
    pub(super) origin: Option<Node<'a>>,
    /// Every field that it has had, on any path.
    pub(super) keys: Vec<Atom>,
    /// It was reached from an import by attributes alone, though it is defined in the test tree.
    pub(super) is_imported: bool,
    pub(super) name: Option<Rc<QualifiedName>>,
}

pub(crate) struct Symbols<'a> {
    records: Vec<Record<'a>>,
    by_identity: FxHashMap<Identity, SymbolId>,
    texts: Vec<Rc<[u8]>>,
    by_text: FxHashMap<Rc<[u8]>, TextId>,
}

impl Default for Symbols<'_> {
    fn default() -> Self {
        let (records, by_identity, texts, by_text) = Default::default();
        let mut symbols = Self { records, by_identity, texts, by_text };
        for (is_pending, is_assumed) in ANONYMOUS {
            symbols.add(Symbol::Unknown, Traits { is_pending, is_assumed });
        }
        symbols
    }
}

impl<'a> Symbols<'a> {
    pub(crate) fn add(&mut self, symbol: Symbol<'a>, traits: Traits) -> SymbolId {
        self.records.push(Record {
            symbol,
            traits,
            origin: None,
            keys: Vec::new(),
            is_imported: false,
            name: None,
        });
        SymbolId(self.records.len() as u32 - 1)
    }

    /// A new object, built by `node`.
    pub(super) fn build(&mut self, symbol: Symbol<'a>, traits: Traits, node: Node<'a>) -> SymbolId {
        let id = self.add(symbol, traits);
        self.record_mut(id).origin = Some(node);
        id
    }

    pub(super) fn find(&self, identity: &Identity) -> Option<SymbolId> {
        self.by_identity.get(identity).copied()
    }

    pub(super) fn intern(
        &mut self,
        identity: Identity,
        symbol: Symbol<'a>,
        traits: Traits,
    ) -> SymbolId {
        self.find(&identity).unwrap_or_else(|| {
            let id = self.add(symbol, traits);
            self.by_identity.insert(identity, id);
            id
        })
    }

    pub(crate) fn get(&self, id: SymbolId) -> &Symbol<'a> {
        &self.record(id).symbol
    }

    pub(crate) fn of(&self, atom: Atom) -> Option<&Symbol<'a>> {
        atom.symbol().map(|id| self.get(id))
    }

    pub(super) fn record(&self, id: SymbolId) -> &Record<'a> {
        &self.records[id.0 as usize]
    }

    pub(super) fn record_mut(&mut self, id: SymbolId) -> &mut Record<'a> {
        &mut self.records[id.0 as usize]
    }

    pub(crate) fn traits(&self, atoms: impl IntoIterator<Item = Atom>) -> Traits {
        atoms
            .into_iter()
            .filter_map(Atom::symbol)
            .map(|id| self.record(id).traits)
            .fold(Traits::default(), BitOr::bitor)
    }

    pub(crate) fn text_id(&mut self, text: &[u8]) -> TextId {
        self.by_text.get(text).copied().unwrap_or_else(|| {
            let id = TextId(self.texts.len() as u32);
            self.texts.push(text.into());
            self.by_text.insert(self.texts[id.0 as usize].clone(), id);
            id
        })
    }

    pub(crate) fn text(&self, id: TextId) -> Rc<[u8]> {
        self.texts[id.0 as usize].clone()
    }
}
