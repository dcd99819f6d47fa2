//! Notes the writes to shared places, and removals from them.

use super::{ATTRIBUTE, Bookkeeper, Change, Status, WayBack};
use crate::heap::shared::{Address, Part};
use crate::heap::store::{Cell, Tick};
use crate::heap::{Atom, Guard, Place, Symbol, Value};
use crate::limits::MAX_NAME_CHAIN;
use crate::models::{PlaceTemplate, State, TemplatePart};
use crate::project::names::is_standard_module;
use crate::syntax::{Field, Kind, Node};
use crate::truth::Truth;

/// What shows that a step writes. Where the place is modelled, only its object can be in doubt.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Evidence {
    /// An assignment, or a method of a container.
    Sure,
    /// `append` or its kin, on an object that can't be seen.
    Guess,
    /// A name such as `update`, which any object may have. That may be a way back, but is no change.
    Name,
    /// The object may be a private one instead, as after `if env is None: env = os.environ`.
    OneOfSeveral,
}

impl<'a> Bookkeeper<'_, 'a> {
    /// Notes a write of the current step. An unset value is a removal.
    pub(crate) fn write(
        &mut self,
        Place { owner, key }: Place,
        value: &Value<'a>,
        evidence: Evidence,
    ) {
        if !self.is_open() {
            return;
        }
        let Some(mut address) = self.run.heap.address_of(owner).or_else(|| self.real_module(owner))
        else {
            return match key {
                Some(key) => {
                    self.write_to_namesake(owner, key);
                    self.write_to_any(owner, key);
                }
                None => self.refill(owner, value),
            };
        };
        // A module is no container: `os.remove` takes nothing out of `os`.
        if key.is_none() && address.len() == 1 {
            return;
        }
        // `sys.path.pop(0)` takes an item out, as `remove` does.
        let is_an_index = |it: &Atom| {
            it.integer().is_some() && value.may_be_unset() && self.run.heap.is_standard(owner)
        };
        let key = key.filter(|it| !is_an_index(it));
        let part = key.map(|key| self.run.heap.part(key));
        // A new `__dict__` may hold any attribute as it was.
        if matches!(part, Some(Part::Name(it)) if self.run.heap.symbols.spelling(it) == b"__dict__")
        {
            return self.restore(&address, Tick::default(), Truth::Unknown);
        }
        address.extend(part);
        let is_removal = value.may_be_unset()
            || value.0.iter().any(|it| it.origin.is_some_and(is_filter))
            || self.is_slice_of(&address, value)
            || self.empties_a_list(Place { owner, key }, value);
        // One more item of a list, unless it is all that the list held before.
        if key.is_none() && !is_removal && self.saved_at(&address, value).is_none() {
            address.push(Part::UNKNOWN);
        }
        let state = self.state_of(&address);
        let kind = state.map_or(ATTRIBUTE, |it| &it.kind);
        let value = if is_removal { Atom::Unset.into() } else { value.clone() };
        if is_removal {
            self.note_unloading(&address);
        }
        let Some(mut change) = self.new_change(address, kind, value) else { return };
        change.state = state;
        change.field = owner.symbol().zip(key).map(|(owner, key)| Cell::Field(owner, key));
        // A computed key may be one that the guard doesn't cover, so it can still be a way back.
        let is_guarded = self.is_guarded(&mut change);
        if is_guarded && !matches!(part, Some(Part::Computed(_))) {
            return;
        }
        if is_removal {
            self.restore(&change.address, Tick::default(), Truth::Yes);
            self.note_way_back(&change.address, WayBack::Removal);
        } else if (key.is_some() || change.address.last() != Some(&Part::UNKNOWN))
            && self.puts_back(&change)
        {
            return;
        }
        let is_change = match evidence {
            Evidence::Sure | Evidence::Guess => true,
            Evidence::Name => state.is_some(),
            Evidence::OneOfSeveral => false,
        };
        if is_change && !is_guarded && !self.is_cleanup() {
            change.is_guess = evidence == Evidence::Guess && state.is_none();
            change.old_value = self.visible_value(owner, key);
            change.table = self.table_around(owner);
            self.add(change);
        }
    }

    /// The name of the outermost table on the way to an object: `CACHES` for `CACHES["a"].options`.
    fn table_around(&mut self, object: Atom) -> Option<Part> {
        let symbols = &self.run.heap.symbols;
        let holder = |it: &Atom| Some(symbols.record(it.symbol()?).home?.owner);
        // What a subscript gives has no symbol of its own.
        let is_an_entry = |it: &Atom| self.run.heap.is_unknown(*it);
        let way = std::iter::successors(Some(object), holder).take(MAX_NAME_CHAIN);
        let table = holder(&way.filter(is_an_entry).last()?)?;
        self.run.heap.address_of(table)?.pop()
    }

    /// The module that was taken from `sys.modules`, unless that may be a stub.
    fn real_module(&mut self, owner: Atom) -> Option<Address> {
        let (module, ledger) = (self.run.heap.loaded_module(owner)?, &self.run.ledger);
        let Part::Name(package) = module[0] else { return None };
        let package = self.run.heap.symbols.spelling(package);
        let is_there =
            is_standard_module(package) || self.run.resolver.project.is_own_package(package);
        (is_there
            && ledger.guardings.is_empty()
            && ledger.changes.iter().all(|it| it.kind != "module"))
        .then_some(module)
    }

    /// After `sys.argv = [...]`, a later `sys.argv[:] = saved` fills the new list as the old one was.
    fn refill(&mut self, list: Atom, items: &Value<'a>) {
        for index in 0..self.run.ledger.changes.len() {
            let Change { address, value, .. } = &self.run.ledger.changes[index];
            let Some(address) = value.has(list).then(|| address.clone()) else { continue };
            if let Some(tick) = self.saved_at(&address, items) {
                self.restore(&address, tick, Truth::Yes);
            }
        }
    }

    /// In a cleanup, `self.client.app.overrides = {}` may reset the imported `app.overrides`.
    fn write_to_namesake(&mut self, owner: Atom, key: Atom) {
        if !self.is_cleanup() {
            return;
        }
        let (Some(&Symbol::Attribute { name: holder, .. }), Atom::Text(name)) =
            (self.run.heap.symbols.of(owner), key)
        else {
            return;
        };
        let route = [holder, name].map(Part::Name);
        for index in 0..self.run.ledger.changes.len() {
            if self.run.ledger.changes[index].address.windows(2).any(|it| it == route) {
                self.settle(index, Status::MaybeUndone);
            }
        }
    }

    /// An object that a cleanup takes from a list of its own may be any. So the write may undo each
    /// change of that attribute or, if the key is computed too, each change.
    fn write_to_any(&mut self, owner: Atom, key: Atom) {
        if !self.is_cleanup() {
            return;
        }
        let (heap, step) = (&self.run.heap, self.run.steps.current);
        let is_unknown = |it| heap.is_unknown(it);
        // `setattr` has no other use there, wherever its arguments were kept.
        let callee = step.and_then(|it| self.run.steps.get(it).node.child(Field::Function));
        let is_setattr = callee.is_some_and(|it| matches!(it.text(), b"setattr" | b"delattr"));
        let is_lost = |it: Atom| heap.is_lost(&it.into()) || is_setattr && is_unknown(it);
        let name = match key {
            Atom::Text(name) if is_unknown(owner) && heap.key(&key.into()).is_some() => Some(name),
            _ if is_lost(key) && is_lost(owner) => None,
            _ => return,
        };
        let is_attribute = name.is_some() || is_setattr;
        for index in 0..self.run.ledger.changes.len() {
            let Change { address, state, .. } = &self.run.ledger.changes[index];
            let is_of_an_object =
                state.is_none_or(|it| it.kind != "environment" && !it.places.is_empty());
            if (is_of_an_object || !is_attribute)
                && name.is_none_or(|it| address.last() == Some(&Part::Name(it)))
            {
                self.settle(index, Status::MaybeUndone);
            }
        }
    }

    /// Whether a write empties a part of a list or, in a cleanup, all of it. Python's own lists, such as
    /// `sys.argv`, never start empty, so to empty one whole is no way back.
    fn empties_a_list(&self, Place { owner, key }: Place, value: &Value<'a>) -> bool {
        if !self.is_empty_container(value) {
            return false;
        }
        let clears_up = key.is_none() && self.is_cleanup() && !self.run.heap.is_standard(owner);
        clears_up || self.run.steps.current_node().is_some_and(assigns_a_part)
    }

    /// Whether a value is a slice of this list, as `sys.path[1:]` is, and so only leaves items out.
    fn is_slice_of(&mut self, list: &[Part], value: &Value<'a>) -> bool {
        let source = value.only().and_then(|it| self.run.heap.read_from(it));
        source.is_some_and(|(source, _)| {
            matches!(&source[..], [whole @ .., Part::Computed(Atom::Symbol(_))] if whole == list)
        })
    }

    /// Notes a removal from an object. If that took a shared place, it may now be as the old one was.
    /// And `client.app.overrides` may be the same object as an imported `app.overrides`.
    pub(crate) fn removed_from(&mut self, object: Atom) {
        let name = match self.run.heap.symbols.of(object) {
            Some(&Symbol::Attribute { name, .. }) if !self.run.heap.is_imported(object) => {
                Some(Part::Name(name))
            }
            _ => None,
        };
        for change in 0..self.run.ledger.changes.len() {
            let Change { state, value, address, .. } = &self.run.ledger.changes[change];
            let is_inside = name.is_some() && address.iter().rev().nth(1) == name.as_ref();
            if (is_inside || (state.is_some() || self.is_cleanup()) && value.has(object))
                && self.is_open()
                && self.is_in_force(change)
            {
                self.settle(change, Status::MaybeUndone);
            }
        }
    }

    /// A condition for `key in owner`, if the run has changed that place.
    pub(crate) fn presence(&mut self, key: &Value<'a>, owner: &Value<'a>) -> Option<Atom> {
        let mut address = self.run.heap.address_of(owner.only()?)?;
        address.push(self.run.heap.part(key.only()?));
        self.changes_in(&address).iter().find(|&&(change, _)| self.is_in_force(change))?;
        let condition = self.run.heap.symbols.add(Symbol::Unknown, Default::default());
        self.run.ledger.presences.insert(condition, address);
        Some(Atom::Symbol(condition))
    }

    /// Where such a key is not there, nothing is left to remove.
    pub(crate) fn learn(&mut self, outcome: Option<Guard>) {
        let absent = outcome.filter(|it| !it.holds);
        if let Some(address) = absent.and_then(|it| self.run.ledger.presences.get(&it.condition)) {
            self.restore(&address.clone(), Tick::default(), Truth::Yes);
        }
    }

    /// The model that names a place.
    pub(crate) fn state_of(&self, address: &[Part]) -> Option<&'a State> {
        let (symbols, models) = (&self.run.heap.symbols, self.run.suite.models);
        let spelling = |part: &Part| match part {
            Part::Name(name) => Some(symbols.spelling(*name)),
            _ => None,
        };
        if !address.iter().filter_map(spelling).any(|it| models.place_names.contains(it)) {
            return None;
        }
        let is_same = |(own, wanted): (&Part, &TemplatePart)| match wanted {
            TemplatePart::Name(name) => spelling(own) == Some(name.as_bytes()),
            _ => false,
        };
        let is_in = |place: &PlaceTemplate| {
            address.windows(place.parts.len()).any(|it| it.iter().zip(&place.parts).all(is_same))
        };
        let fits = |place: &PlaceTemplate| is_in(place) || self.is_exported_as(address, place);
        models.states.iter().find(|state| state.places.iter().any(fits))
    }

    /// Whether an address goes through a place that the project's package also has under another name.
    fn is_exported_as(&self, address: &[Part], place: &PlaceTemplate) -> bool {
        let Some(TemplatePart::Name(last)) = place.parts.last() else { return false };
        let is_last = |it: &Part| matches!(it, Part::Name(own) if self.run.heap.symbols.spelling(*own) == last.as_bytes());
        address.iter().position(is_last).is_some_and(|end| {
            let own = self.run.heap.name_of_address(&address[..=end]);
            let is_the_place = |it: Vec<u8>| it == place.names().join(".").as_bytes();
            // To assign to a module's imported name leaves the original as it is.
            self.run.resolver.is_one_object(&place.names(), &own.parts)
                || end + 1 < address.len()
                    && self.run.resolver.imported_at(&own.parts).is_some_and(is_the_place)
        })
    }

    /// What an attribute of a helper's module or class holds now.
    fn visible_value(&mut self, owner: Atom, key: Option<Atom>) -> Option<Value<'a>> {
        let name = self.run.heap.exact_text(&key?.into())?;
        match self.run.heap.symbols.of(owner)? {
            Symbol::Imported { module: Some(_), .. } | Symbol::Class { .. } => {
                Some(self.run.attribute(owner, &name))
            }
            _ => None,
        }
    }

    pub(super) fn address_of_call(&mut self, callee: Atom) -> Address {
        let name = self.run.heap.name_of(callee);
        self.run.heap.address_named(&name)
    }
}

/// Whether code is `[item for item in items if ...]`, which only removes.
fn is_filter(node: Node) -> bool {
    let clause = node.children_of_kind(Kind::ForInClause).next();
    matches!(node.kind(), Kind::ListComprehension | Kind::GeneratorExpression)
        && node.child(Field::Body).map(Node::text)
            == clause.and_then(|it| it.child(Field::Left)).map(Node::text)
}

/// Whether code assigns to a slice that has a bound, as `sys.path[:1] = []` does.
fn assigns_a_part(code: Node) -> bool {
    let key = code.assignment_target().and_then(|it| it.child(Field::Subscript));
    key.is_some_and(|it| it.first_child().is_some() && it.tokens().any(|it| it.text() == b":"))
}
