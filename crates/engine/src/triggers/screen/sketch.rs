//! The skims that a screen has looked at, kept so that all patterns share the work.

use std::ops::Range;

use testvet_python::internal::{
    Bindings, Clues, DEFERRING_CALLS, Givers, Meant, Origins, Pedigree, Reading, Skim, Tags,
};
use testvet_python::{Field, Kind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct SkimId(u32);

impl SkimId {
    /// Any node in the current piece.
    pub(super) const PIECE: Self = Self(0);
}

/// Some skims that were added one after the other.
#[derive(Clone, Copy, Default)]
pub(super) struct Run {
    first: u32,
    end: u32,
}

impl Iterator for Run {
    type Item = SkimId;

    fn next(&mut self) -> Option<SkimId> {
        if self.first == self.end {
            return None;
        }
        self.first += 1;
        Some(SkimId(self.first - 1))
    }
}

/// What is listed for a skim, each on first use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Listing {
    /// The statements, clauses, `with` items and assignments in it.
    Statements,
    Calls,
    /// Any node on each of its lines.
    Lines,
    /// The compound statements and clauses around it.
    Enclosing,
}

struct Entry<'a> {
    skim: Skim<'a>,
    tags: Tags,
    /// An index into `found_origins`.
    origin: Option<u32>,
    children: Option<Option<Run>>,
    listings: [Option<Run>; 4],
    /// For each kind of [`Bindings`], an index into `meanings`.
    meant: [Option<u32>; 2],
}

pub(super) struct Sketch<'v, 'a> {
    pub(super) reading: &'v Reading<'v, 'a>,
    origins: Origins<'v, 'a>,
    found_origins: Vec<Pedigree>,
    entries: Vec<Entry<'a>>,
    meanings: Vec<Meant>,
}

impl<'v, 'a> Sketch<'v, 'a> {
    pub(super) fn new(reading: &'v Reading<'v, 'a>, givers: Givers<'v, 'a>) -> Self {
        let origins = Origins::new(reading, givers);
        Self {
            reading,
            origins,
            found_origins: Vec::new(),
            entries: Vec::new(),
            meanings: Vec::new(),
        }
    }

    /// Forgets all skims, and starts with [`SkimId::PIECE`].
    pub(super) fn turn_to(&mut self, piece: usize) {
        self.entries.clear();
        self.meanings.clear();
        self.found_origins.clear();
        let module = self.reading.module;
        let lines = module.pieces()[piece].lines.clone();
        let lexemes = self.reading.lexemes().of_lines(lines.clone());
        self.add(Skim::anywhere_in(module, lexemes, lines.start));
    }

    pub(super) fn add(&mut self, skim: Skim<'a>) -> SkimId {
        let (origin, children, listings, meant) = Default::default();
        self.entries.push(Entry { skim, tags: skim.tags(), origin, children, listings, meant });
        SkimId(self.entries.len() as u32 - 1)
    }

    pub(super) fn get(&self, id: SkimId) -> Skim<'a> {
        self.entries[id.0 as usize].skim
    }

    pub(super) fn looks_of(&self, id: SkimId) -> (Option<Kind>, Tags) {
        let entry = &self.entries[id.0 as usize];
        (entry.skim.kind, entry.tags)
    }

    pub(super) fn is_in_module(&self, id: SkimId) -> bool {
        std::ptr::eq(self.get(id).module, self.reading.module)
    }

    pub(super) fn blurred(&mut self, id: SkimId) -> SkimId {
        if self.get(id).kind.is_none() { id } else { self.add(self.get(id).blurred()) }
    }

    fn add_all(&mut self, fill: impl FnOnce(&mut Self)) -> Run {
        let first = self.entries.len() as u32;
        fill(self);
        Run { first, end: self.entries.len() as u32 }
    }

    /// `None` if they are not looked into.
    pub(super) fn children(&mut self, id: SkimId) -> Option<Run> {
        if let Some(known) = self.entries[id.0 as usize].children {
            return known;
        }
        let children = self.get(id).children().map(|children| {
            self.add_all(|sketch| {
                for child in children {
                    sketch.add(child);
                }
            })
        });
        *self.entries[id.0 as usize].children.insert(children)
    }

    pub(super) fn child(&mut self, id: SkimId, field: Field) -> Option<SkimId> {
        self.children(id)?.find(|&child| self.get(child).field == field)
    }

    pub(super) fn without_parentheses(&mut self, mut id: SkimId) -> SkimId {
        while self.get(id).is(Kind::ParenthesizedExpression)
            && let Some(inner) = self.children(id).and_then(|mut it| it.next())
        {
            id = inner;
        }
        id
    }

    pub(super) fn list(&mut self, id: SkimId, listing: Listing) -> Run {
        if let Some(known) = self.entries[id.0 as usize].listings[listing as usize] {
            return known;
        }
        let skim = self.get(id);
        let run = self.add_all(|sketch| {
            let mut add = |found: Skim<'a>| {
                sketch.add(found);
            };
            match listing {
                Listing::Enclosing => {
                    for outer in skim.enclosing() {
                        add(outer);
                    }
                }
                Listing::Statements => {
                    for line in skim.lines() {
                        Skim::each_statement_part(skim.module, line, &mut add);
                    }
                }
                Listing::Calls => {
                    for part in parts_by_line(skim) {
                        part.each_call(&mut add);
                    }
                }
                Listing::Lines => {
                    for part in parts_by_line(skim) {
                        add(part);
                    }
                }
            }
        });
        *self.entries[id.0 as usize].listings[listing as usize].insert(run)
    }

    pub(super) fn meant(&mut self, id: SkimId, bindings: Bindings) -> &Meant {
        let index = match self.entries[id.0 as usize].meant[bindings as usize] {
            Some(known) => known,
            None => {
                self.meanings.push(self.work_out_meaning(id, bindings));
                self.meanings.len() as u32 - 1
            }
        };
        self.entries[id.0 as usize].meant[bindings as usize] = Some(index);
        &self.meanings[index as usize]
    }

    /// See [`Reading::is_private`].
    pub(super) fn origin(&mut self, id: SkimId) -> Pedigree {
        let entry = &mut self.entries[id.0 as usize];
        let index = *entry.origin.get_or_insert_with(|| {
            self.found_origins.push(self.origins.of(entry.skim));
            self.found_origins.len() as u32 - 1
        });
        self.found_origins[index as usize]
    }

    /// The object whose attribute or entry some code names. Any other code stands for itself.
    pub(super) fn owner_of_place(&mut self, id: SkimId) -> SkimId {
        if !matches!(self.get(id).kind, Some(Kind::Attribute | Kind::Subscript)) {
            return id;
        }
        self.children(id).and_then(|mut it| it.next()).unwrap_or(id)
    }

    /// Whether it is the callee in a call that registers a cleanup. The cleanup is judged there, as
    /// if that called it.
    pub(super) fn defers(&self, id: SkimId) -> bool {
        let skim = self.get(id);
        let is_named = |name: &&str| skim.text().ends_with(name.as_bytes());
        skim.field == Field::Function && DEFERRING_CALLS.iter().any(is_named)
    }

    fn work_out_meaning(&self, id: SkimId, bindings: Bindings) -> Meant {
        let skim = self.get(id);
        if !self.is_in_module(id) {
            return Meant { all: Clues::ALL, last: Clues::ALL, first: Clues::ALL, is_open: false };
        }
        if bindings == Bindings::Followed && self.defers(id) {
            let Range { start, end } = skim.lexemes();
            let call = Skim::anywhere_in(
                skim.module,
                start..self.reading.lexemes().after(end),
                skim.line(),
            );
            return self.reading.meant_by(call, bindings);
        }
        self.reading.meant_by(skim, bindings)
    }
}

/// Any node in the part of a skim that is on each of its lines.
fn parts_by_line(skim: Skim<'_>) -> impl Iterator<Item = Skim<'_>> {
    skim.lines().map(move |line| {
        let (own, whole) = (skim.lexemes(), Skim::of_line(skim.module, line).lexemes());
        Skim::anywhere_in(skim.module, own.start.max(whole.start)..own.end.min(whole.end), line)
    })
}
