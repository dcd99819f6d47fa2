//! What a step writes to, and whether two places are the same.

use std::rc::Rc;

use super::{Fact, Trace};
use crate::heap::{Atom, Place, StepId, Symbol};
use crate::project::Imported;
use crate::syntax::Node;
use crate::syntax::literal::GAP;
use crate::truth::Truth;

/// A place as the names and keys that lead to it. `None` is one that is computed.
type Route = Vec<Option<Rc<[u8]>>>;

impl<'a> Trace<'a> {
    /// Each place that an assignment, `del` or call writes to, with what it may put there.
    pub fn writes(&mut self, node: Node<'a>, near: StepId) -> Vec<(Fact<'a>, Vec<Fact<'a>>)> {
        let Some(step) = self.step_of(node, near) else { return Vec::new() };
        let tick = self.run.steps.get(step).done;
        let writes = self.run.steps.writes.get(&step).cloned().unwrap_or_default();
        let describe = |write: crate::interpret::Write<'a>| {
            self.run.watch.note_all([write.place.owner].into_iter().chain(write.place.key));
            let place = Fact::new(self.run.heap.place_symbol(write.place), tick, Some(node));
            (place, self.facts(&write.value, tick))
        };
        writes.into_iter().map(describe).collect()
    }

    /// The assignments, `del`s and calls that write to anything.
    pub fn writers(&self) -> impl Iterator<Item = Node<'a>> {
        self.run.steps.writes.keys().map(|&step| self.node(step))
    }

    /// The place of an owner's attribute or entry.
    pub fn place(&mut self, owner: Fact<'a>, key: Option<Fact<'a>>) -> Fact<'a> {
        let place = Place { owner: owner.atom, key: key.map(|key| key.atom) };
        Fact { atom: self.run.heap.place_symbol(place), ..owner }
    }

    /// What importing a dotted name would give, whether or not the code does.
    pub fn named(&mut self, dotted: &str) -> Fact<'a> {
        let symbol = self.run.heap.imported(Imported { path: dotted.into(), place: None });
        Fact::new(Atom::Symbol(symbol), Default::default(), None)
    }

    /// The object that a method is bound to, or that a place is part of.
    pub fn owner(&mut self, fact: Fact<'a>) -> Option<Fact<'a>> {
        let atom = match *self.run.heap.symbols.of(fact.atom)? {
            Symbol::Place(place) => place.owner,
            Symbol::Method { receiver, .. } => Atom::Symbol(receiver),
            _ => self.run.heap.unseen_method(fact.atom)?.0,
        };
        self.facts(&atom.into(), fact.tick).pop()
    }

    /// `None` for an object that the test made itself, and which so lies in no shared place.
    fn route(&mut self, atom: Atom, depth: usize) -> Option<Route> {
        if let Atom::Text(text) = atom {
            let text = self.run.heap.symbols.text(text);
            let part = |part: &[u8]| if part.contains(&GAP) { None } else { Some(part.into()) };
            return Some(text.split(|&byte| byte == b'.').map(part).collect());
        }
        let record = self.run.heap.symbols.record(atom.symbol()?);
        let place = match (&record.symbol, record.source) {
            (Symbol::Imported { .. } | Symbol::Class { .. } | Symbol::Function { .. }, _) => None,
            (Symbol::Place(place), _) => Some(*place),
            (&Symbol::Attribute { of, name }, None) => {
                Some(Place { owner: of, key: Some(Atom::Text(name)) })
            }
            (Symbol::Unknown, None) => return Some(vec![None]),
            (_, source) => Some(source?),
        };
        let Some(Place { owner, key }) = place else {
            let name = self.run.heap.name_of(atom);
            return Some(name.importable().iter().cloned().map(Some).collect());
        };
        let mut route = if depth < 32 { self.route(owner, depth + 1)? } else { vec![None] };
        route.extend(key.map(|key| self.run.heap.exact_text(&key.into())));
        Some(route)
    }

    /// Whether a place is another, or lies in it. A value stands for where it was read from, and a
    /// string for the dotted name that it spells. A computed key matches any key.
    pub fn is_within(&mut self, inner: Fact<'a>, outer: Fact<'a>) -> Truth {
        let (Some(inner), Some(outer)) = (self.route(inner.atom, 0), self.route(outer.atom, 0))
        else {
            return Truth::No;
        };
        // One object is often reached under several paths, so only a place's last two parts count.
        let tail = &outer[outer.len().saturating_sub(2)..];
        if tail.iter().all(Option::is_none) || inner.iter().all(Option::is_none) {
            return Truth::Unknown;
        }
        let fits = |window: &[Option<Rc<[u8]>>]| {
            let pairs = || window.iter().rev().zip(tail.iter().rev());
            pairs().all(|(a, b)| a.is_none() || b.is_none() || a == b)
                && pairs().any(|(a, b)| a.is_some() && a == b)
        };
        (1..=inner.len()).any(|end| fits(&inner[..end])).into()
    }

    /// The same for a place that a rule names, where more has to be known: the object that holds
    /// it, and that a write is not to a copy or to one of its values.
    pub fn is_within_named(&mut self, inner: Fact<'a>, outer: Fact<'a>) -> Truth {
        if let Some(&Symbol::Place(place)) = self.run.heap.symbols.of(inner.atom)
            && !self.run.heap.is_imported(place.owner)
            && place
                .owner
                .symbol()
                .is_some_and(|it| self.run.heap.symbols.record(it).source.is_some())
        {
            return Truth::No;
        }
        let holder = self.route(outer.atom, 0).and_then(|it| it.into_iter().nth_back(1));
        let has_holder =
            holder.is_none_or(|it| self.route(inner.atom, 0).is_some_and(|own| own.contains(&it)));
        match self.is_within(inner, outer) {
            Truth::Yes if !has_holder => Truth::Unknown,
            answer => answer,
        }
    }

    /// Whether an object may have been ended by code that can't be seen, other than the `trusted`.
    pub(super) fn may_be_ended_unseen(
        &mut self,
        object: Atom,
        trusted: &[crate::NamePattern],
    ) -> bool {
        let Some(record) = object.symbol().map(|it| self.run.heap.symbols.record(it)) else {
            return false;
        };
        // Its own context manager ends it, or nothing is known of it.
        if record.origin.is_none() || record.recipients.contains(&crate::heap::SymbolId::UNKNOWN) {
            return true;
        }
        record.recipients.clone().into_iter().map(Atom::Symbol).any(|recipient| {
            let name = self.dotted_name(recipient);
            let qualified = self.run.heap.name_of(recipient);
            !qualified.is_any_of(trusted)
                && !self.run.suite.models.has_reset(&qualified)
                && self.doubts(super::Cause::Escape, name)
        })
    }

    /// Whether code that can't be seen got hold of an object, other than the `trusted` names.
    pub fn escapes(&mut self, fact: Fact<'a>, trusted: &[crate::NamePattern]) -> Truth {
        let Some(object) = fact.atom.symbol() else { return Truth::No };
        let record = self.run.heap.symbols.record(object);
        if record.origin.is_none() {
            return Truth::Unknown;
        }
        let recipients = record.recipients.clone();
        recipients
            .into_iter()
            .any(|it| !self.run.heap.name_of(Atom::Symbol(it)).matches_any(trusted).is_yes())
            .into()
    }
}
