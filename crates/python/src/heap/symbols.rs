//! Every value that is not a plain constant: objects, functions, imported names and unknowns.

use std::ops::BitOr;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::heap::store::Tick;
use crate::heap::{Arguments, Atom, FrameId, Items, Place, Value};
use crate::project::names::QualifiedName;
use crate::project::{Digest, Imported};
use crate::syntax::{Module, Node, NodeKey};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct TextId(u32);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SymbolId(u32);

impl SymbolId {
    pub(crate) const UNKNOWN: Self = Self(0);

    /// Whether it stands for any unknown value, so that nothing can be learnt about it.
    pub(crate) fn is_anonymous(self) -> bool {
        self.0 < ANONYMOUS.len() as u32
    }
}

/// Why a value is unknown. Whatever is computed from it has the same traits.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Traits {
    /// It depends on a caller that this run doesn't have.
    pub(crate) is_pending: bool,
    /// It depends on the run's assumption.
    pub(crate) is_assumed: bool,
}

impl Traits {
    pub(crate) const PENDING: Self = Self { is_pending: true, is_assumed: false };
    pub(crate) const ASSUMED: Self = Self { is_pending: false, is_assumed: true };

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

/// Room for a small test, which saves growing each table five times.
pub(super) const USUAL_COUNT: usize = 100;

const ANONYMOUS: [(bool, bool); 4] = [(false, false), (true, false), (false, true), (true, true)];

#[derive(Clone, Default)]
pub(crate) enum Symbol<'a> {
    #[default]
    Unknown,
    /// Something reached from an import by attributes alone, or a builtin.
    Imported {
        path: TextId,
        last_part: TextId,
        /// It is of Python's own library.
        is_standard: bool,
        source: Rc<Imported>,
        module: Option<&'a Module>,
    },
    /// A name with no visible binding.
    Unbound(TextId),
    /// An attribute whose value is not known, or a method of a string or container.
    Attribute {
        of: Atom,
        name: TextId,
    },
    Float(f64),
    Not(SymbolId),
    /// Stands for a place, in a predicate's answer.
    Place(Place),
    /// An exception, of which nothing else is known.
    Error,
    /// What a call into unseen code returned.
    Result {
        callee: Atom,
        arguments: Rc<Arguments<'a>>,
    },
    Tuple(Items<'a>),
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
        /// How many classes of the receiver's hierarchy a look-up passes over.
        skipped: u32,
        receiver: SymbolId,
    },
    /// A generator or coroutine, whose arguments are bound and whose body may be yet to run.
    Generator {
        frame: FrameId,
    },
}

/// What makes two symbols the same one.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Identity {
    Imported(TextId, Digest),
    Unbound(TextId),
    Attribute(Atom, TextId),
    Fixture(TextId),
    /// With its bits.
    Float(u64),
    Not(SymbolId),
    Operation(TextId, Atom, Atom),
    Definition(NodeKey, Option<FrameId>),
}

#[derive(Default)]
pub(crate) struct Record<'a> {
    pub(crate) symbol: Symbol<'a>,
    pub(crate) traits: Traits,
    /// Where an object was built.
    pub(crate) origin: Option<Node<'a>>,
    /// Every field that it has had, on any path.
    pub(crate) keys: Vec<Atom>,
    /// It was reached from an import by attributes alone, though it is defined in the test tree.
    pub(crate) is_imported: bool,
    pub(crate) name: Option<Rc<QualifiedName>>,
    /// Where in something imported it was read from, or what it is a copy of.
    pub(crate) source: Option<Place>,
    /// When it was read from there, or when a model's getter returned it.
    pub(crate) read_at: Option<Tick>,
    /// The attribute of something imported that holds it.
    pub(crate) home: Option<Place>,
    /// The code that can't be seen and has got hold of it.
    pub(crate) recipients: Vec<SymbolId>,
    /// It belongs to a module, and so outlives the test.
    pub(crate) is_shared: bool,
    /// The last walk through objects that met it.
    last_visit: u32,
}

pub(crate) struct Symbols<'a> {
    records: Vec<Record<'a>>,
    by_identity: FxHashMap<Identity, SymbolId>,
    texts: Vec<Rc<[u8]>>,
    by_text: FxHashMap<Rc<[u8]>, TextId>,
    pub(crate) has_generators: bool,
    visits: u32,
}

impl Default for Symbols<'_> {
    fn default() -> Self {
        let mut symbols = Self {
            records: Vec::with_capacity(USUAL_COUNT),
            by_identity: FxHashMap::with_capacity_and_hasher(USUAL_COUNT, Default::default()),
            texts: Vec::with_capacity(USUAL_COUNT),
            by_text: FxHashMap::with_capacity_and_hasher(USUAL_COUNT, Default::default()),
            has_generators: false,
            visits: 0,
        };
        for (is_pending, is_assumed) in ANONYMOUS {
            symbols.add(Symbol::Unknown, Traits { is_pending, is_assumed });
        }
        symbols
    }
}

impl<'a> Symbols<'a> {
    pub(crate) fn add(&mut self, symbol: Symbol<'a>, traits: Traits) -> SymbolId {
        self.records.push(Record { symbol, traits, ..Record::default() });
        SymbolId(self.records.len() as u32 - 1)
    }

    pub(crate) fn len(&self) -> usize {
        self.records.len()
    }

    /// The id that the next symbol will get.
    pub(crate) fn next(&self) -> SymbolId {
        SymbolId(self.records.len() as u32)
    }

    pub(crate) fn find(&self, identity: &Identity) -> Option<SymbolId> {
        self.by_identity.get(identity).copied()
    }

    /// Gives a symbol one more identity.
    pub(crate) fn alias(&mut self, identity: Identity, id: SymbolId) {
        self.by_identity.insert(identity, id);
    }

    pub(crate) fn intern(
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

    pub(crate) fn record(&self, id: SymbolId) -> &Record<'a> {
        &self.records[id.0 as usize]
    }

    pub(crate) fn record_mut(&mut self, id: SymbolId) -> &mut Record<'a> {
        &mut self.records[id.0 as usize]
    }

    pub(super) fn begin_visit(&mut self) -> u32 {
        self.visits += 1;
        self.visits
    }

    pub(super) fn last_visit(&self, id: SymbolId) -> u32 {
        self.record(id).last_visit
    }

    pub(super) fn is_first_visit(&mut self, id: SymbolId, visit: u32) -> bool {
        std::mem::replace(&mut self.record_mut(id).last_visit, visit) != visit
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

    pub(crate) fn spelling(&self, id: TextId) -> &[u8] {
        &self.texts[id.0 as usize]
    }

    pub(crate) fn text(&self, id: TextId) -> Rc<[u8]> {
        self.texts[id.0 as usize].clone()
    }
}
