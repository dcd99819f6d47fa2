//! What the models say that a call into unseen code does.

use super::{Bookkeeper, Change, Status, UnseenCall};
use crate::heap::shared::{Address, Part, covers};
use crate::heap::store::Tick;
use crate::heap::{Arguments, Atom, Symbol, SymbolId, Value};
use crate::models::{Restores, State};
use crate::project::names::Root;
use crate::syntax::{Kind, Node};
use crate::truth::Truth;

/// What a callee is to the ledger. A setter may be a getter too, if it returns the old value.
#[derive(Clone, Copy, Default)]
pub(crate) struct Meaning<'a> {
    pub(crate) sets: Option<&'a State>,
    pub(crate) resets: Option<&'a State>,
    pub(crate) restores: Option<&'a Restores>,
    reads: bool,
    opens: bool,
}

impl<'a> Bookkeeper<'_, 'a> {
    /// Notes a call whose code is not followed. It comes before the edge on which that may raise.
    pub(crate) fn unseen_call(&mut self, callee: Atom) {
        let Some(step) = self.run.steps.current.filter(|_| self.is_open()) else { return };
        let is_cleanup = self.is_cleanup();
        self.run.ledger.unseen_calls.push(UnseenCall { step, callee, is_cleanup });
        if self.run.ledger.changes.is_empty()
            || !matches!(self.run.here.phase, Some(super::Phase::Test | super::Phase::Teardown))
        {
            return;
        }
        // A raises block fails when it ends, and is noted then.
        if self.run.steps.get(step).node.parent().is_some_and(|it| it.kind().is_with_item())
            && self.run.expects_an_error(callee)
        {
            return;
        }
        let (heap, checks) = (&mut self.run.heap, &self.run.suite.models.checks);
        if *self.run.ledger.checks.entry(callee).or_insert_with(|| heap.is_named(callee, checks)) {
            self.check();
        }
    }

    /// Notes what such a call has done, once it has returned.
    pub(crate) fn returned(&mut self, callee: Atom, arguments: &Arguments<'a>, result: SymbolId) {
        let receiver = self.run.heap.receiver_of(callee);
        let meaning = self.meaning_of(callee, arguments);
        if meaning.reads {
            self.run.heap.note_read(result);
        }
        if !self.is_open() {
            return;
        }
        self.call_guard_method(callee, arguments, result);
        if self.run.here.phase == Some(super::Phase::Setup) && self.run.heap.is_pytest(callee) {
            self.made(result);
        }
        if meaning.opens {
            self.note_if_patched(callee);
        }
        if let Some(restores) = meaning.restores {
            self.reset(restores, receiver, arguments);
        }
        if let Some(state) = meaning.sets.filter(|_| !self.sets_a_private_object(callee)) {
            for address in self.places_of(state, callee, arguments) {
                self.set(state, address, callee, arguments);
            }
        }
        if let Some(state) = meaning.resets {
            self.reset_state(state, callee, arguments);
        }
    }

    /// A function that is patched opens nothing.
    fn note_if_patched(&mut self, opener: Atom) {
        let address = self.address_of_call(opener);
        if let (Err(guard), Some(step)) =
            (self.unknown_wrappers(&address, super::ATTRIBUTE), self.run.steps.current)
        {
            self.run.ledger.guarded.push((step, guard));
        }
    }

    pub(crate) fn meaning_of(&mut self, callee: Atom, arguments: &Arguments<'a>) -> Meaning<'a> {
        let (models, heap) = (self.run.suite.models, &mut self.run.heap);
        let Some(id) = callee.symbol() else { return Meaning::default() };
        if let Symbol::Attribute { name, .. } = *heap.symbols.get(id) {
            let name = heap.symbols.spelling(name);
            if !models.method_names.contains(name) {
                return Meaning::default();
            }
            let has_method =
                |state: &&State| state.set_by_methods.iter().any(|it| it.as_bytes() == name);
            if let Some(state) = models.states.iter().find(has_method) {
                // Any class may have a method of this name, such as one that makes a context manager.
                let call = self.run.steps.current_node();
                let may_be_entered = call
                    .and_then(Node::parent)
                    .is_some_and(|it| it.kind().is_with_item() || it.kind() == Kind::ArgumentList);
                let is_setter = !may_be_entered && arguments.values().next().is_none();
                let sets = is_setter.then_some(state);
                return Meaning { sets, reads: true, ..Meaning::default() };
            }
        }
        *self.run.ledger.meanings.entry(id).or_insert_with(|| {
            let name = heap.name_of(callee);
            if !models.endings.may_fit(&name) {
                return Meaning::default();
            }
            let is_modelled = name.root == Root::Imported
                && name.parts.last().is_some_and(|it| models.method_names.contains(&**it));
            let other =
                if is_modelled { self.run.suite.package().method_of_class(&name) } else { None };
            let is_in = |patterns| {
                self.run.resolver.is_any_of(&name, patterns)
                    || other.as_ref().is_some_and(|it| it.is_any_of(patterns))
            };
            Meaning {
                sets: models.states.iter().find(|it| is_in(&it.set_by)),
                resets: models.states.iter().find(|it| is_in(&it.reset_by)),
                restores: models.resets.iter().find(|it| is_in(&it.calls)).map(|it| &it.restores),
                reads: models.states.iter().any(|it| is_in(&it.read_by)),
                opens: models.resources.iter().any(|it| is_in(&it.opened_by)),
            }
        })
    }

    /// The places that a call of a state's setter acts on.
    pub(crate) fn places_of(
        &mut self,
        state: &State,
        callee: Atom,
        arguments: &Arguments<'a>,
    ) -> Vec<Address> {
        let receiver = self.run.heap.receiver_of(callee);
        match &state.place {
            Some(place) => self.run.heap.fill(place, receiver, arguments),
            None => {
                let spelt = self.address_of_call(callee);
                vec![self.where_defined(&spelt).unwrap_or(spelt)]
            }
        }
    }

    fn set(&mut self, state: &'a State, address: Address, callee: Atom, arguments: &Arguments<'a>) {
        let value = arguments.values().last().cloned().unwrap_or(Atom::None.into());
        if state
            .value_at
            .is_some_and(|at| arguments.values().nth(at).is_none_or(|it| it.has(Atom::None)))
        {
            return;
        }
        let Some(mut change) = self.new_change(address, &state.kind, value) else { return };
        change.state = Some(state);
        change.stores = self.stores_of(state, callee);
        // The row's own place says which entry of such a table it is.
        change.stores.retain(|it| covers(it, &change.address) == Truth::No);
        let attributes = self.run.heap.as_attributes(&change.address);
        change.stores.extend(attributes.clone());
        let mut stores = change.stores.iter();
        if stores.any(|it| self.unknown_wrappers(it, super::ATTRIBUTE).is_err())
            || self.is_guarded(&mut change)
        {
            return;
        }
        let heap = &self.run.heap;
        let mut given = arguments.values().flat_map(Value::atoms).chain([heap.receiver_of(callee)]);
        let saved_at = given.find_map(|atom| {
            let record = heap.symbols.record(heap.last_seen(atom).symbol()?);
            record.read_at.filter(|_| {
                record.source.is_none_or(|it| {
                    heap.symbols.of(it.owner).is_some_and(|it| matches!(it, Symbol::Result { .. }))
                })
            })
        });
        let is_default =
            arguments.values().next().is_some() && self.is_default(state, &change.value);
        // Setters that share one getter act on one thing.
        if saved_at.is_some() && state.read_by.len() == 1 && state.place.is_none() {
            self.undo_each(|it| {
                it.state.is_some_and(|own| std::ptr::eq(own, state))
                    && it.address != change.address
                    && Some(it.tick) >= saved_at
            });
        }
        if saved_at.is_some() || is_default || self.is_cleanup() {
            // A store that ends in an unknown part, as each from the setter's code does, is no one place.
            for store in change.stores.iter().filter(|it| it.last() != Some(&Part::UNKNOWN)) {
                self.restore(store, saved_at.unwrap_or_default(), Truth::Unknown);
            }
            return self.restore(&change.address, saved_at.unwrap_or_default(), Truth::Yes);
        }
        let mut earlier = self.changes_in(&change.address);
        earlier.extend(attributes.iter().flat_map(|it| self.changes_in(it)));
        earlier.retain(|&(change, _)| self.is_in_force(change));
        if earlier.is_empty() && !self.run.heap.is_lost(&change.value) || self.moves_on(&change) {
            // After `import *`, a bare `disable` or `start` may be any module's.
            if !matches!(self.run.heap.symbols.of(callee), Some(Symbol::Unbound(_))) {
                self.add(change);
            }
            return;
        }
        let is_text = self.run.heap.exact_text(&change.value).is_some();
        let status = if is_text && !self.is_of_the_directory(&change) {
            Status::Reset
        } else {
            Status::MaybeUndone
        };
        for (change, _) in earlier {
            self.settle(change, status);
        }
    }

    /// Whether a setter's value can't be the first one: a new object or its method, pytest's temporary
    /// folder, or a path down from here.
    fn moves_on(&self, change: &Change<'a>) -> bool {
        let (heap, value) = (&self.run.heap, &change.value);
        let is_method =
            value.atoms().all(|it| matches!(heap.symbols.of(it), Some(Symbol::Method { .. })));
        let is_temporary_folder =
            value.0.iter().all(|it| it.origin.is_some_and(is_in_a_temporary_folder));
        let path = heap.exact_text(value).filter(|_| self.is_of_the_directory(change));
        let leads_down = path.is_some_and(|it| it.first().is_some_and(u8::is_ascii_alphanumeric));
        self.is_new(value) || is_method || is_temporary_folder || leads_down
    }

    fn is_of_the_directory(&self, change: &Change<'a>) -> bool {
        self.run.heap.name_of_address(&change.address).ends_with(b"chdir")
    }

    fn is_default(&mut self, state: &State, value: &Value<'a>) -> bool {
        let spelling = match value.only() {
            Some(Atom::None) => b"None".to_vec(),
            Some(Atom::Int(number)) => number.to_string().into_bytes(),
            Some(Atom::Text(text)) => [b"'", self.run.heap.symbols.spelling(text), b"'"].concat(),
            Some(atom) => self.run.heap.name_of(atom).parts.join(&b'.'),
            None => return false,
        };
        state.defaults.iter().any(|it| *it.as_bytes() == spelling)
    }

    fn reset_state(&mut self, state: &'a State, callee: Atom, arguments: &Arguments<'a>) {
        for address in self.places_of(state, callee, arguments) {
            let Some(mut reset) = self.new_change(address, &state.kind, Atom::Unset.into()) else {
                return;
            };
            reset.state = Some(state);
            if let Some(attributes) = self.run.heap.as_attributes(&reset.address) {
                self.restore(&attributes, Tick::default(), Truth::Yes);
            }
            match state.place {
                // `os.unsetenv` takes back a `putenv`, but leaves `os.environ` as it is.
                Some(_) if self.run.heap.is_standard(callee) => self.undo_each(|it| {
                    it.field.is_none() && covers(&reset.address, &it.address) != Truth::No
                }),
                Some(_) => self.restore(&reset.address, Tick::default(), Truth::Yes),
                None => self.undo_each(|it| reset.resets(it)),
            }
            // As with a removal, each test then starts afresh.
            if self.run.here.phase == Some(super::Phase::Setup) {
                self.add(reset);
            }
        }
    }

    fn reset(&mut self, restores: &Restores, receiver: Atom, arguments: &Arguments<'a>) {
        for address in self.restored_places(restores, receiver, arguments) {
            let is_sure = address.iter().all(|it| !matches!(it, Part::Computed(_)));
            self.restore(
                &address,
                Tick::default(),
                if is_sure { Truth::Yes } else { Truth::Unknown },
            );
        }
        self.stop_each(|change| restores.undoes(change.kind));
        self.undo_each(|change| restores.undoes(change.kind));
    }

    fn undo_each(&mut self, is_meant: impl Fn(&Change<'a>) -> bool) {
        for change in 0..self.run.ledger.changes.len() {
            if is_meant(&self.run.ledger.changes[change]) {
                self.settle(change, Status::Undone);
            }
        }
    }
}

/// Whether a path starts with one of pytest's fixtures for temporary folders.
fn is_in_a_temporary_folder(path: Node) -> bool {
    let only_joins = |word: &&[u8]| matches!(*word, b"str" | b"os" | b"path" | b"join" | b"Path");
    let start = crate::source::words(path.text()).find(|it| !only_joins(it));
    matches!(start, Some(b"tmp_path" | b"tmpdir" | b"tmp_path_factory" | b"tmpdir_factory"))
}
