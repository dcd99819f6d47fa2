//! Guards: patchers, context managers, decorators, fixtures and base classes that put places back.

use super::{Bookkeeper, Change, Status};
use crate::heap::shared::{Address, Part};
use crate::heap::store::{Cell, Tick};
use crate::heap::{Arguments, Atom, Heap, Identity, StepId, Symbol, SymbolId, Traits, Value};
use crate::models::{Guard, Method, PlaceTemplate};
use crate::syntax::{Definition, Kind, Node};
use crate::truth::Truth;

/// A guard that is sure to end, from when it came into force.
pub(super) struct Guarding {
    pub(super) guard: Atom,
    pub(super) step: StepId,
    /// What one of its methods has patched. With none, it guards what its model says.
    pub(super) address: Option<Address>,
    tick: Tick,
    /// The attributes that were assigned under it.
    pub(super) fields: Vec<Cell>,
    /// Its `with` block has been left, on every path.
    pub(super) is_over: bool,
}

impl<'a> Bookkeeper<'_, 'a> {
    /// The value of a fixture that can't be seen, if a model names it or gives it methods.
    pub(crate) fn fixture(&mut self, name: &[u8], traits: Traits) -> Option<SymbolId> {
        let (guard, project) =
            (self.run.suite.models.guard_of_fixture(name)?, self.run.resolver.project);
        if let Some(object) = guard.stands_for.as_ref().map(String::as_bytes) {
            // Where nothing shows the library to be there, another plugin may have a fixture of that name.
            let library = crate::source::first_word(object);
            let found = project.named(project.path(), object)?;
            let is_there = project.spells(library)
                || project.requires(library)
                || self.run.suite.package().imports_spell(library);
            return is_there.then(|| self.run.heap.imported(found));
        }
        if guard.methods.is_empty() {
            return None;
        }
        let symbols = &mut self.run.heap.symbols;
        let identity = Identity::Fixture(symbols.text_id(name));
        let object = symbols.intern(identity, Symbol::Unknown, traits);
        self.run.ledger.guards.insert(object, vec![guard]);
        self.run.ledger.self_ending.insert(object);
        Some(object)
    }

    /// Notes that a fixture which can't be seen is set up now, and lasts until the test ends.
    pub(crate) fn requested(&mut self, name: &[u8]) {
        let model = self.run.suite.models.guard_of_fixture(name);
        if model.is_some() || !crate::pytest::is_built_in(name) {
            let name = self.run.heap.symbols.text_id(name);
            let fixture = self.run.heap.symbols.add(Symbol::Unbound(name), Traits::default());
            self.run.ledger.guards.insert(fixture, Vec::from_iter(model));
            self.run.ledger.requested.insert(fixture);
            self.entered(Atom::Symbol(fixture));
        }
    }

    /// Notes the `self` of a class's tests, whose bases may make it a guard.
    pub(crate) fn instance(&mut self, instance: SymbolId, class: Definition<'a>) {
        let (suite, ledger) = (&self.run.suite, &mut self.run.ledger);
        ledger.guards.entry(instance).or_insert_with(|| {
            let bases = suite.base_names(class);
            bases.iter().filter_map(|(name, _)| suite.models.guard_of_base(name)).collect()
        });
        ledger.self_ending.insert(instance);
    }

    /// The model of a context manager or decorator, and the arguments that it was made with.
    pub(crate) fn model_of(
        &mut self,
        wrapper: Atom,
    ) -> Option<(&'a Guard, std::rc::Rc<Arguments<'a>>)> {
        let (maker, arguments) = self.run.heap.call_behind(wrapper);
        let renewed =
            self.run.ledger.guards.get(&wrapper.symbol()?).and_then(|it| it.first().copied());
        let (models, heap) = (self.run.suite.models, &mut self.run.heap);
        let made = self.run.ledger.guards_by_maker.entry(maker);
        let guard = renewed.or_else(|| {
            *made.or_insert_with(|| {
                let name = heap.name_of(maker);
                if !models.endings.may_fit(&name) {
                    return None;
                }
                models.guards.iter().find(|it| self.run.resolver.is_any_of(&name, &it.calls))
            })
        })?;
        Some((guard, arguments))
    }

    /// Notes a patcher that a fixture makes for its tests to use, which are not part of this run.
    pub(super) fn made(&mut self, object: SymbolId) {
        let is_alone =
            self.run.plan.as_ref().is_some_and(|it| it.entry.role == crate::Role::Fixture);
        let is_own = self.run.ledger.guards.contains_key(&object);
        let Some((guard, _)) = self.model_of(Atom::Symbol(object)).filter(|_| is_alone && !is_own)
        else {
            return;
        };
        let is_entered =
            self.run.heap.symbols.record(object).origin.and_then(Node::parent).is_some_and(|it| {
                matches!(
                    it.kind(),
                    Kind::WithItem | Kind::AsPattern | Kind::Attribute | Kind::ArgumentList
                )
            });
        if !is_entered && guard.methods.values().any(|it| matches!(it, Method::Patches(_))) {
            self.patch(object, guard, Address::from_elem(Part::UNKNOWN, 1), None);
        }
    }

    /// Its tests may patch only what the fixture puts back by hand.
    pub(super) fn doubt_unused_patchers(&mut self) {
        for change in 0..self.run.ledger.changes.len() {
            if self.run.ledger.changes[change].address[..] == [Part::UNKNOWN] {
                self.settle(change, Status::MaybeUndone);
            }
        }
    }

    fn begin(&mut self, guard: Atom, address: Option<Address>) {
        let Some(step) = self.run.steps.current else { return };
        let cell = Cell::Guarding(self.run.ledger.guardings.len() as u32);
        self.run.heap.store.set(cell, Atom::Bool(true).into());
        let tick = self.run.heap.store.now();
        self.run.ledger.guardings.push(Guarding {
            guard,
            step,
            address,
            tick,
            fields: Vec::new(),
            is_over: false,
        });
    }

    /// Notes that a context manager which can't be followed was entered.
    pub(crate) fn entered(&mut self, manager: Atom) {
        if self.is_open() {
            self.run.ledger.self_ending.extend(manager.symbol());
            self.begin(self.run.heap.last_seen(manager), None);
        }
    }

    pub(crate) fn ends_by_itself(&self, manager: Atom) -> bool {
        manager.symbol().is_some_and(|it| self.run.ledger.self_ending.contains(&it))
    }

    /// Notes that a `with` block is over, however it was left.
    pub(crate) fn left_block(&mut self, manager: &Value<'a>) {
        self.run.budget.spend(self.run.ledger.guardings.len() / 64);
        for guarding in
            self.run.ledger.guardings.iter_mut().filter(|it| !it.is_over && manager.has(it.guard))
        {
            guarding.is_over = true;
            rewind(&mut self.run.heap, &guarding.fields, guarding.tick);
        }
    }

    /// Notes that a guard ends on this path.
    pub(crate) fn stop(&mut self, guard: Atom) {
        for index in (0..self.run.ledger.guardings.len()).rev() {
            let (guarding, cell) =
                (&self.run.ledger.guardings[index], Cell::Guarding(index as u32));
            if guarding.guard != guard
                || guarding.is_over
                || !self.run.heap.read(cell).has(Atom::Bool(true))
            {
                continue;
            }
            rewind(&mut self.run.heap, &guarding.fields, guarding.tick);
            // It brings back what it found, even a change that has been undone since.
            if let (Some(address), tick) = (guarding.address.clone(), guarding.tick) {
                self.restore(&address, tick, Truth::Yes);
            }
            self.run.heap.store.set(cell, Atom::Unset.into());
        }
        self.stop_each(|change| change.patcher == guard.symbol());
    }

    /// Takes back some patches, the last first, and all that was written under them.
    pub(super) fn stop_each(&mut self, is_meant: impl Fn(&Change<'a>) -> bool) {
        for index in (0..self.run.ledger.changes.len()).rev() {
            let change = &self.run.ledger.changes[index];
            if change.patcher.is_none() || !is_meant(change) || !self.is_in_force(index) {
                continue;
            }
            // Patches of one place that end out of order are no reason to doubt an earlier `stop`.
            let later = self.changes_in(&change.address).into_iter().filter(|&(it, _)| it > index);
            let tick = change.tick;
            for (change, is_there) in later.chain([(index, Truth::Yes)]).collect::<Vec<_>>() {
                rewind(&mut self.run.heap, self.run.ledger.changes[change].field.as_slice(), tick);
                self.settle(
                    change,
                    if is_there.is_yes() { Status::Undone } else { Status::MaybeUndone },
                );
            }
        }
    }

    /// Does what a call does if its callee is a guard's method, such as `mocker.patch.object`.
    pub(super) fn call_guard_method(
        &mut self,
        callee: Atom,
        arguments: &Arguments<'a>,
        result: SymbolId,
    ) {
        let Some((object, guard, method)) = self.guard_method(callee) else {
            return self.stop_any(callee);
        };
        match method {
            Method::Stops => self.stop(Atom::Symbol(object)),
            Method::Renews => drop(self.run.ledger.guards.insert(result, vec![guard])),
            Method::Enters => {
                for wrapper in arguments.positional.iter().take(1).flat_map(Value::atoms) {
                    self.begin(wrapper, None);
                }
            }
            Method::Starts => {
                let Some((_, arguments)) = self.model_of(Atom::Symbol(object)) else { return };
                for place in &guard.restores.places {
                    for address in self.run.heap.fill(place, Atom::UNKNOWN, &arguments) {
                        self.patch(object, guard, address, None);
                    }
                }
            }
            Method::Patches(place) => self.patch_by_method(object, guard, place, arguments),
        }
    }

    /// Whether an object is a guard with methods that patch, as `monkeypatch` is.
    pub(crate) fn is_guard(&self, object: Atom) -> bool {
        let object = self.run.heap.last_seen(object).symbol();
        let mut guards =
            object.and_then(|it| self.run.ledger.guards.get(&it)).into_iter().flatten();
        guards.any(|it| !it.methods.is_empty())
    }

    pub(crate) fn is_guard_method(&mut self, callee: Atom) -> bool {
        self.guard_method(callee).is_some()
    }

    fn guard_method(&mut self, callee: Atom) -> Option<(SymbolId, &'a Guard, &'a Method)> {
        let (mut atom, mut name) = (callee, smallvec::SmallVec::<[u8; 64]>::new());
        for _ in 0..2 {
            let (owner, part) = self.run.heap.unseen_method(atom)?;
            if !name.is_empty() {
                name.insert(0, b'.');
            }
            name.insert_from_slice(0, &part);
            atom = self.run.heap.last_seen(owner);
            let object = atom.symbol()?;
            // What `@patch` injects is the mock, though it has the patcher's value.
            let origin = self.run.heap.symbols.record(object).origin;
            if !self.run.ledger.guards.contains_key(&object)
                && origin.is_some_and(|it| !is_decorator(it))
            {
                let guard = self.model_of(atom).map(|(guard, _)| guard);
                self.run.ledger.guards.insert(object, Vec::from_iter(guard));
            }
            for &guard in self.run.ledger.guards.get(&object).into_iter().flatten() {
                if let Some(method) = guard.methods.get(&name[..]) {
                    return Some((object, guard, method));
                }
            }
        }
        None
    }

    /// A method such as `stop`, of an object that the run has lost track of, may be any patcher's.
    fn stop_any(&mut self, callee: Atom) {
        let Some(&Symbol::Attribute { of, name }) = self.run.heap.symbols.of(callee) else {
            return;
        };
        for index in 0..self.run.ledger.changes.len() {
            let guards = self.run.ledger.changes[index]
                .patcher
                .and_then(|it| self.run.ledger.guards.get(&it));
            let name = self.run.heap.symbols.spelling(name);
            let stops = guards
                .into_iter()
                .flatten()
                .any(|it| matches!(it.methods.get(name), Some(Method::Stops)));
            let is_unknown = self.run.heap.is_unknown(of);
            if stops && (is_unknown || self.run.heap.is_lost(&of.into())) {
                self.settle(index, Status::MaybeUndone);
            }
        }
    }

    fn patch_by_method(
        &mut self,
        object: SymbolId,
        guard: &'a Guard,
        place: &PlaceTemplate,
        arguments: &Arguments<'a>,
    ) {
        // A class or an object of the suite has the new value from now on.
        if !place.is_optional
            && let [owner, name, value] = &arguments.positional[..]
            && let (Some(owner), Some(name @ Atom::Text(_))) = (owner.only_symbol(), name.only())
            && let Symbol::Class { .. } | Symbol::Instance { .. } = self.run.heap.symbols.get(owner)
        {
            self.run.heap.set_field(owner, name, value.clone());
        }
        let raising = self.run.heap.pick(arguments, &["raising"], None);
        let may_be_absent = raising.is_some_and(|it| it.has(Atom::Bool(false)))
            || arguments.positional.last().is_some_and(|it| it.has(Atom::Bool(false)));
        let origin = self.run.heap.symbols.record(object).origin;
        let made_at = (0..self.run.steps.next().0).rev().map(StepId);
        let is_self_ending = self.run.ledger.self_ending.contains(&object);
        let made_at = made_at
            .take_while(|_| !is_self_ending)
            .find(|&it| Some(self.run.steps.get(it).node) == origin);
        for address in self.run.heap.fill(place, Atom::UNKNOWN, arguments) {
            if place.is_optional {
                self.note_unloading(&address);
            }
            // Removing what is not there saves nothing, and a computed key is one that was there.
            let is_set = self.changes_in(&address).iter().any(|&(it, _)| self.is_in_force(it))
                || self.is_set_from_the_start(&address);
            if place.is_optional
                && !is_set
                && (may_be_absent || matches!(address.last(), Some(Part::Computed(_))))
            {
                if let Some(removal) =
                    self.new_change(address, super::ATTRIBUTE, Atom::Unset.into())
                {
                    self.add(removal);
                }
            } else if is_self_ending {
                self.begin(Atom::Symbol(object), Some(address));
            } else {
                self.patch(object, guard, address, made_at);
            }
        }
    }

    /// Notes a patch that lasts until something stops it.
    fn patch(
        &mut self,
        patcher: SymbolId,
        guard: &'a Guard,
        address: Address,
        step: Option<StepId>,
    ) {
        let Some(mut change) = self.new_change(address, &guard.kind, Value::unknown()) else {
            return;
        };
        if self.is_guarded(&mut change) || self.is_cleanup() {
            return;
        }
        self.add(Change { patcher: Some(patcher), step: step.unwrap_or(change.step), ..change });
    }
}

/// Makes some attributes read as they did at an earlier time.
fn rewind(heap: &mut Heap, fields: &[Cell], tick: Tick) {
    for &field in fields {
        heap.store.set(field, heap.store.get_at(field, tick));
    }
}

fn is_decorator(call: Node) -> bool {
    call.is_child_of(Kind::Decorator)
}
