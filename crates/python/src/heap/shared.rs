//! The shared places that values stand for, or were read from.

use smallvec::{SmallVec, smallvec};

use super::store::{Cell, Tick};
use super::{Arguments, Atom, Heap, Place, Symbol, SymbolId, TextId, Value};
use crate::models::{PlaceTemplate, TemplatePart};
use crate::project::names::{QualifiedName, Root};
use crate::truth::Truth;

/// A chain of attributes and copies is followed back this far.
const MAX_CHAIN: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    Name(TextId),
    /// An object that no dotted name is known to lead to.
    Object(SymbolId),
    /// A key that is imported, such as `signal.SIGINT`. It differs from any other such key.
    Constant(SymbolId),
    Computed(Atom),
}

/// The names and keys that lead to a place, such as `os`, `environ` and `HOME`.
pub(crate) type Address = SmallVec<[Part; 4]>;

impl Part {
    pub(crate) const UNKNOWN: Self = Self::Computed(Atom::UNKNOWN);
    /// A model's `*`.
    pub(crate) const ANY: Self = Self::Computed(Atom::Unset);

    fn is(self, other: Self) -> Truth {
        match (self, other) {
            (Self::Computed(Atom::Symbol(id)), _) if self == other && !id.is_anonymous() => {
                Truth::Yes
            }
            (Self::Computed(Atom::Int(_)), _) if self == other => Truth::Yes,
            (Self::Computed(_), _) | (_, Self::Computed(_)) => Truth::Unknown,
            (Self::Constant(_), Self::Name(_)) | (Self::Name(_), Self::Constant(_)) => {
                Truth::Unknown
            }
            _ => (self == other).into(),
        }
    }
}

/// Whether `inner` is the place `outer`, or lies in it. One object is often reached under several
/// names, so only the last two parts of `outer` count.
pub(crate) fn covers(outer: &[Part], inner: &[Part]) -> Truth {
    // The quick answer for most pairs: no part of `inner` can be the name that ends `outer`.
    let is_other_name = |part: &Part| matches!(part, Part::Name(_)) && Some(part) != outer.last();
    if matches!(outer.last(), Some(Part::Name(_))) && inner.iter().all(is_other_name) {
        return Truth::No;
    }
    // `time.time` is not the module `time` under another name.
    let shortest = if outer.len() > 1 && outer.first() == inner.first() { 2 } else { 1 };
    Truth::any(shortest..=inner.len(), |end| {
        let pairs = || outer.iter().rev().take(2).zip(inner[..end].iter().rev());
        // Two modules of one package that hold the same name may well hold the same object.
        let is_namesake = end < inner.len()
            && end > 1
            && outer.len() > 1
            && outer[0] == inner[0]
            && matches!(outer.last(), Some(name @ Part::Name(_)) if *name == inner[end - 1]);
        let agrees = || Truth::all(pairs(), |(a, b)| a.is(*b));
        if is_namesake {
            agrees().max(Truth::Unknown)
        } else if pairs().any(|(a, b)| a.is(*b).is_yes()) {
            agrees()
        } else {
            Truth::No
        }
    })
}

impl<'a> Heap<'a> {
    pub(crate) fn part(&mut self, key: Atom) -> Part {
        match self.key(&key.into()) {
            Some(Atom::Text(name)) => Part::Name(name),
            _ => match (key, self.symbols.of(key)) {
                (Atom::Symbol(id), Some(Symbol::Imported { .. })) => Part::Constant(id),
                _ => Part::Computed(key),
            },
        }
    }

    pub(crate) fn part_named(&mut self, name: &[u8]) -> Part {
        Part::Name(self.symbols.text_id(name))
    }

    /// The address that a name gives once it is imported.
    pub(crate) fn address_named(&mut self, name: &QualifiedName) -> Address {
        name.importable().iter().map(|it| self.part_named(it)).collect()
    }

    pub(crate) fn dotted(&mut self, name: TextId) -> Address {
        let name = self.symbols.text(name);
        let parts = name.split(|&byte| matches!(byte, b'.' | b':'));
        let mut address = Address::new();
        for part in parts {
            let key = self.text(part);
            address.push(self.part(key));
        }
        address
    }

    /// For an address that ends in a key such as `"display.width"`, the attributes that the key spells.
    pub(crate) fn as_attributes(&mut self, address: &[Part]) -> Option<Address> {
        let [table @ .., Part::Name(key)] = address else { return None };
        let attributes = self.dotted(*key);
        (attributes.len() > 1).then(|| table.iter().copied().chain(attributes).collect())
    }

    /// Where an object is, if it is reached from an import.
    pub(crate) fn address_of(&mut self, object: Atom) -> Option<Address> {
        if !self.is_imported(object) {
            return None;
        }
        let (mut atom, mut keys) = (object, Vec::new());
        let mut address = loop {
            let record = self.symbols.record(atom.symbol()?);
            match (&record.symbol, record.home) {
                (&Symbol::Imported { path, .. }, _) => break self.dotted(path),
                (Symbol::Class { .. } | Symbol::Function { .. }, _) => {
                    let name = self.name_of(atom);
                    break self.address_named(&name);
                }
                (_, Some(Place { owner, key })) if keys.len() < MAX_CHAIN => {
                    keys.extend(key);
                    atom = owner;
                }
                _ => break Address::from_elem(Part::Object(atom.symbol()?), 1),
            }
        };
        address.extend(keys.into_iter().rev().map(|key| self.part(key)));
        Some(self.without_aliases(address))
    }

    /// `x.__dict__[name]` and `x.__class__.name` are taken for the place `x.name`, and
    /// `os.environb` for `os.environ`.
    fn without_aliases(&mut self, mut address: Address) -> Address {
        if let [_, Part::Name(table), ..] = &mut address[..]
            && self.symbols.spelling(*table) == b"environb"
        {
            *table = self.symbols.text_id(b"environ");
        }
        let is_alias = |name| matches!(self.symbols.spelling(name), b"__dict__" | b"__class__");
        address.retain(|part| !matches!(part, Part::Name(it) if is_alias(*it)));
        address
    }

    /// The names that an address starts with.
    pub(crate) fn name_of_address(&self, address: &[Part]) -> QualifiedName {
        let names = address.iter().map_while(|part| match part {
            Part::Name(name) => Some(self.symbols.text(*name)),
            _ => None,
        });
        QualifiedName { root: Root::Imported, parts: names.collect() }
    }

    /// The module that `sys.modules[name]` is.
    pub(crate) fn loaded_module(&mut self, atom: Atom) -> Option<Address> {
        let Place { owner, key: Some(Atom::Text(name)) } =
            self.symbols.record(atom.symbol()?).source?
        else {
            return None;
        };
        let &Symbol::Imported { path, .. } = self.symbols.of(owner)? else { return None };
        (self.symbols.spelling(path) == b"sys.modules").then(|| self.dotted(name))
    }

    /// The place that a patch's first argument names, if that outlives the test.
    pub(crate) fn target(&mut self, atom: Atom) -> Option<Address> {
        if let Atom::Text(name) = atom {
            let mut address = self.dotted(name);
            // While the test's own name is patched, what it writes into that object goes to a mock.
            let own = self.resolver.checked.path().file_stem().unwrap_or_default();
            let own = Part::Name(self.symbols.text_id(own.as_encoded_bytes()));
            if let [.., module, last] = address[..]
                && module == own
            {
                address = Address::from_slice(&[Part::UNKNOWN, last, Part::UNKNOWN]);
            }
            return Some(self.without_aliases(address));
        }
        self.address_of(atom).or_else(|| self.loaded_module(atom)).or_else(|| {
            let record = self.symbols.record(atom.symbol()?);
            let is_shared = match record.symbol {
                Symbol::Class { node, .. } | Symbol::Function { node, .. } => node.is_top_level(),
                _ => record.is_shared,
            };
            if is_shared { Some(Address::from_elem(Part::Object(atom.symbol()?), 1)) } else { None }
        })
    }

    /// The places that a model's template names in one call.
    pub(crate) fn fill(
        &mut self,
        template: &PlaceTemplate,
        receiver: Atom,
        arguments: &Arguments<'a>,
    ) -> Vec<Address> {
        let mut addresses = Vec::new();
        let mut is_whole = false;
        for (index, part) in template.parts.iter().enumerate() {
            let atoms: SmallVec<[_; 2]> = match part {
                TemplatePart::Name(name) => smallvec![self.text(name.as_bytes())],
                TemplatePart::Receiver => smallvec![receiver],
                TemplatePart::Any => smallvec![Atom::Unset],
                TemplatePart::Keywords => {
                    let names = arguments.keywords.iter().map(|(name, _)| Atom::Text(*name));
                    names.chain(arguments.has_more_keywords.then_some(Atom::UNKNOWN)).collect()
                }
                // After a dotted string, the next argument is the new value.
                TemplatePart::Argument { .. } if is_whole => break,
                TemplatePart::Argument { keyword, position } => {
                    let value = self.pick(arguments, keyword.as_slice(), Some(*position));
                    let value = value.and_then(Value::where_set).unwrap_or_else(Value::unknown);
                    is_whole = index == 0 && value.atoms().any(|it| matches!(it, Atom::Text(_)));
                    value.atoms().collect()
                }
            };
            if index == 0 {
                addresses = atoms.into_iter().filter_map(|atom| self.target(atom)).collect();
                continue;
            }
            for start in std::mem::take(&mut addresses) {
                for &atom in &atoms {
                    let mut address = Address::from_slice(&start);
                    address.push(self.part(atom));
                    addresses.push(address);
                }
            }
        }
        addresses
    }

    /// What an attribute of an object held before unseen code was given that object.
    pub(crate) fn last_seen(&self, atom: Atom) -> Atom {
        let Some(&Symbol::Attribute { of: Atom::Symbol(owner), name }) = self.symbols.of(atom)
        else {
            return atom;
        };
        let field = self.read(Cell::Field(owner, Atom::Text(name)));
        let mut seen = field.atoms().filter(|it| !matches!(it, Atom::Exposed(_) | Atom::Unset));
        seen.next().filter(|_| seen.next().is_none()).unwrap_or(atom)
    }

    /// Whether a value comes from where the run could have kept anything, and has lost track of it.
    pub(crate) fn is_lost(&self, value: &Value<'a>) -> bool {
        value.atoms().any(|atom| self.is_lost_within(atom, MAX_CHAIN))
    }

    fn is_lost_within(&self, atom: Atom, steps: usize) -> bool {
        let symbols = &self.symbols;
        let Some(id) = self.last_seen(atom).symbol().filter(|_| steps > 0) else { return false };
        let is_own = |atom| {
            matches!(
                symbols.of(atom),
                Some(Symbol::Instance { .. } | Symbol::Dict | Symbol::List | Symbol::Class { .. })
            )
        };
        let is_kept_in = |holder| is_own(holder) || self.is_lost_within(holder, steps - 1);
        match (symbols.get(id), symbols.record(id).source) {
            (&Symbol::Attribute { of, .. }, _) => is_own(of) && !self.is_callback(atom),
            (Symbol::Unknown, Some(source)) => is_kept_in(source.owner),
            (&Symbol::Result { callee, .. }, None) => match symbols.of(callee) {
                Some(&Symbol::Attribute { of, name }) => {
                    let has_source =
                        of.symbol().is_some_and(|it| symbols.record(it).source.is_some());
                    has_source && !self.is_imported(of)
                        || symbols.spelling(name).starts_with(b"pop") && is_kept_in(of)
                }
                _ => self.is_builtin(callee, b"getattr"),
            },
            _ => false,
        }
    }

    /// The shared place that a value was read or copied from, and when.
    pub(crate) fn read_from(&mut self, value: Atom) -> Option<(Address, Tick)> {
        let (mut atom, mut keys, mut tick) = (self.last_seen(value), Vec::new(), Tick::default());
        for _ in 0..MAX_CHAIN {
            let record = self.symbols.record(atom.symbol()?);
            let (source, read_at) = (record.source, record.read_at);
            if let Some(mut address) = self.address_of(atom) {
                address.extend(keys.into_iter().rev().map(|key| self.part(key)));
                return Some((address, tick));
            }
            keys.extend(source?.key);
            (atom, tick) = (self.last_seen(source?.owner), read_at?);
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::heap::Symbols;

    #[test]
    fn a_place_covers_what_lies_in_it_under_any_name() {
        let mut symbols = Symbols::default();
        let mut covers = |outer: &str, inner: &str| {
            let mut part = |it: &str| {
                if it == "?" { Part::UNKNOWN } else { Part::Name(symbols.text_id(it.as_bytes())) }
            };
            let [outer, inner] =
                [outer, inner].map(|it| it.split('.').map(&mut part).collect::<Address>());
            covers(&outer, &inner)
        };
        assert_eq!(covers("shop.views.os.environ", "os.environ.HOME"), Truth::Yes);
        assert_eq!(covers("os.environ.?", "os.environ.HOME"), Truth::Unknown);
        assert_eq!(covers("os.environ.PATH", "os.environ.HOME"), Truth::No);
        assert_eq!(covers("os.environ.HOME", "os.environ"), Truth::No);
        assert_eq!(covers("shop.tables.RATES", "shop.RATES.tea"), Truth::Unknown);
        assert_eq!(covers("time.time", "time.sleep"), Truth::No);
        assert_eq!(covers("shop.time", "time.sleep"), Truth::Yes);
        assert_eq!(covers("?.client", "os.environ.?"), Truth::No);
    }
}
