//! Whether a write takes earlier changes back, going by where its value comes from.

use bstr::ByteSlice;

use super::{Bookkeeper, Change, Status, WayBack};
use crate::heap::shared::{Part, covers};
use crate::heap::store::Tick;
use crate::heap::{Atom, Symbol, Value};
use crate::project::names::is_standard_module;
use crate::source::first_word;
use crate::syntax::{Field, Kind, Node};
use crate::truth::Truth;

/// Whether code is a `del`, or a `pop` with no default, which fail if the key is absent.
fn is_strict_removal(code: Node) -> bool {
    let is_pop = code.child(Field::Function).is_some_and(|it| it.text().ends_with(b".pop"));
    // Where the result is kept, that is the way back, and a constant is only the test's input.
    let is_dropped = code.parent() == code.statement();
    code.kind() == Kind::DeleteStatement
        || is_pop && is_dropped && code.argument("default", Some(1)).is_none()
}

/// Whether a part of a name starts with such a word, as in `shop.testing.Client` but not `LatestClient`.
fn is_named_as_a_fake(name: &[u8]) -> bool {
    let starts_a_part =
        |at: usize| at == 0 || name[at].is_ascii_uppercase() || !name[at - 1].is_ascii_alphabetic();
    let lower = name.to_ascii_lowercase();
    ["fake", "mock", "stub", "dummy", "test"]
        .iter()
        .any(|it| lower.find_iter(it).any(starts_a_part))
}

impl<'a> Bookkeeper<'_, 'a> {
    /// Whether changes put an object where another place got it too. The two may have had one original.
    fn share_a_fake(&self, changes: &[(usize, Truth)]) -> bool {
        let all = &self.run.ledger.changes;
        changes.iter().map(|&(index, _)| &all[index]).any(|own| {
            own.value.only().is_some_and(|it| it.symbol().is_some())
                && all.iter().any(|it| it.address != own.address && it.value.is_same_as(&own.value))
        })
    }

    /// Settles the changes that a write takes back, and returns whether that is all that it does.
    pub(super) fn puts_back(&mut self, write: &Change<'a>) -> bool {
        let Change { address, value, .. } = write;
        // `saved = sys.path` is no copy, so it has all that was put in there since.
        let is_itself = value.only().and_then(|it| self.run.heap.address_of(it)).as_ref()
            == Some(address)
            && (write.state.is_some() || self.is_only_changed_inside(address));
        let replaces = |it: &Change| it.address == *address || it.stores.contains(address);
        let is_replaced = || self.run.ledger.changes.iter().any(replaces);
        if is_itself && !is_replaced() {
            return true;
        }
        if let Some(tick) = self.saved_at(address, value) {
            self.restore(address, tick, Truth::Yes);
            let is_optional =
                |it| matches!(self.run.heap.symbols.of(it), Some(Symbol::Result { .. }));
            let was_unset =
                |&(it, _): &(usize, Truth)| self.may_have_been_unset(&self.run.ledger.changes[it]);
            if value.atoms().all(is_optional) && self.changes_in(address).iter().all(was_unset) {
                self.note_way_back(address, WayBack::OldValueIfAny);
            }
            return true;
        }
        // `update(saved)` brings back what was there, but removes nothing.
        if let [table @ .., Part::UNKNOWN] = &address[..]
            && let Some(tick) = self.saved_at(table, value)
        {
            for (index, _) in self.changes_in(table) {
                let change = &self.run.ledger.changes[index];
                let is_new_key = change.tick >= tick
                    && !change.value.may_be_unset()
                    && self.may_have_been_unset(change);
                if !is_new_key {
                    self.restore(&change.address.clone(), tick, Truth::Unknown);
                }
            }
            return true;
        }
        let is_in_a_test = self.run.here.phase != Some(super::Phase::Import);
        if is_in_a_test && self.is_as_after_import(write) {
            self.restore(address, Tick::default(), Truth::Yes);
            return true;
        }
        // A default for a variable that is always set, such as `HOME`, neither changes nor restores it.
        if is_in_a_test
            && write.kind == "environment"
            && self.is_a_default(write)
            && self.is_set_from_the_start(address)
        {
            return true;
        }
        let mut earlier = self.changes_in(address);
        // After `x = 1` and `x = 2`, another `x = 1` shows that the 2 was no way back.
        let is_made_again = |&&(index, _): &&(usize, Truth)| {
            let change = &self.run.ledger.changes[index];
            change.is_reset && change.address == *address && change.value.is_same_as(value)
        };
        if let Some(&(change, _)) =
            earlier.iter().find(is_made_again).filter(|_| !self.is_cleanup())
        {
            self.settle(change, Status::InForce);
            return true;
        }
        earlier.retain(|&(change, _)| self.is_in_force(change));
        for &(change, _) in &earlier {
            let Change { value: own, old_value, tick, .. } = &self.run.ledger.changes[change];
            if old_value.as_ref().is_some_and(|old| old.is_same_as(value)) {
                self.restore(address, *tick, Truth::Yes);
                return true;
            }
            if own.only().is_some() && own.is_same_as(value) && !value.has(Atom::UNKNOWN) {
                return true;
            }
        }
        let status = match value.only() {
            _ if self.is_saved_from_another(address, value) && !self.share_a_fake(&earlier) => {
                return false;
            }
            _ if self.is_cleanup() => Status::Undone,
            Some(Atom::Text(_))
                if write.kind == "environment"
                    && !self.is_required_by_skip(value)
                    && !self.was_there_at_first(address) =>
            {
                return false;
            }
            Some(Atom::None | Atom::Bool(_) | Atom::Int(_) | Atom::Text(_)) => Status::Reset,
            Some(atom) if self.run.heap.number(atom).is_some() => Status::Reset,
            // An empty container takes the place of one that the run has put things in.
            _ if write.state.is_none() && self.is_empty_container(value) => {
                earlier.retain(|&(it, _)| {
                    self.run.ledger.changes[it].address.last() != address.last()
                });
                Status::Undone
            }
            _ if self.is_new(value) && !self.may_be_as_at_first(write) => return false,
            _ => Status::MaybeUndone,
        };
        for &(change, is_there) in &earlier {
            let own = &self.run.ledger.changes[change].value;
            let is_removal = own.may_be_unset();
            let status = match (own.only(), value.only()) {
                _ if status != Status::Reset => status,
                // A constant may be one more setting, but what it replaces here is gone for good.
                _ if self.is_new(own) => Status::Undone,
                // A switch has only two positions.
                (Some(Atom::Bool(_)), Some(Atom::Bool(_))) if write.state.is_some() => {
                    Status::MaybeUndone
                }
                _ => status,
            };
            self.settle(
                change,
                if is_there.is_yes() && !is_removal { status } else { Status::MaybeUndone },
            );
        }
        !earlier.is_empty() || self.run.heap.is_lost(value)
    }

    /// Whether a new object may be as good as the one that its place had at first.
    fn may_be_as_at_first(&self, write: &Change<'a>) -> bool {
        let Some(value) = write.value.only() else { return false };
        if write.state.is_none() {
            return self.is_real_object_of_the_package(value);
        }
        // As in `sys.argv = ["prog"]` or `sys.argv = [prog, *rest]`.
        let heap = &self.run.heap;
        write.value.0[0].origin.is_some_and(|it| it.kind() == Kind::List)
            && heap.name_of_address(&write.address).ends_with(b"argv")
            && heap.items(value).is_some_and(|it| it.known.len() == 1)
    }

    /// Whether a value is made by something in the project's package that is not named as a fake.
    fn is_real_object_of_the_package(&self, value: Atom) -> bool {
        let symbols = &self.run.heap.symbols;
        let Some(&Symbol::Result { callee, .. }) = symbols.of(value) else { return false };
        let Some(Symbol::Imported { source, .. }) = symbols.of(callee) else { return false };
        self.run.resolver.project.is_own_package(first_word(&source.path))
            && !is_named_as_a_fake(&source.path)
    }

    /// Whether all that the run has done to a place is a removal that would fail if it were absent.
    fn was_there_at_first(&self, address: &[Part]) -> bool {
        let [(index, Truth::Yes)] = self.changes_in(address)[..] else { return false };
        let step = self.run.steps.get(self.run.ledger.changes[index].step);
        is_strict_removal(step.node)
            && !step.is_conditional
            && !step.node.ancestors().any(Node::has_handler)
    }

    /// Whether the run has written into the object at a place, before any other code could put
    /// another object there.
    fn is_only_changed_inside(&self, address: &[Part]) -> bool {
        let (ledger, heap) = (&self.run.ledger, &self.run.heap);
        let is_inside =
            |it: &&Change| it.address.len() > address.len() && it.address.starts_with(address);
        ledger.changes.iter().rfind(is_inside).is_some_and(|last| {
            let mut calls = ledger.unseen_calls[..last.calls_before].iter();
            let is_harmless = |callee| {
                heap.is_pytest(callee)
                    || heap.is_standard(callee) && heap.top_module(callee) != Some(b"importlib")
            };
            calls.all(|it| is_harmless(it.callee))
        })
    }

    /// Whether the current step is only for keys with another prefix than a change's.
    pub(super) fn is_passed_over(&self, change: usize) -> bool {
        let key = self.run.ledger.changes[change].address.last();
        let (Some(&Part::Name(key)), Some(step)) = (key, self.run.steps.current) else {
            return false;
        };
        let (code, key) = (self.run.steps.get(step).node, self.run.heap.symbols.spelling(key));
        self.run.suite.package().passes_over(code, key)
    }

    pub(super) fn note_way_back(&mut self, address: &[Part], way_back: WayBack) {
        for (change, _) in self.changes_in(address) {
            let own = &mut self.run.ledger.changes[change].way_back;
            *own = way_back.max(*own);
        }
    }

    /// Whether a change is of an environment variable that nothing shows to have been set: no shell,
    /// plugin or conftest, no skip that asks about it, and no condition around the change.
    fn may_have_been_unset(&self, change: &Change<'a>) -> bool {
        let Some(&Part::Name(key)) = change.address.last() else { return false };
        change.kind == "environment"
            && !self.run.steps.get(change.step).is_conditional
            && !self.is_set_from_the_start(&change.address)
            && !self.run.suite.may_insist_on_variable(self.run.heap.symbols.spelling(key))
    }

    /// Whether a place is a variable that every shell has, or is set by importing the tests.
    pub(super) fn is_set_from_the_start(&self, address: &[Part]) -> bool {
        let Some(&Part::Name(key)) = address.last() else { return false };
        let key = self.run.heap.symbols.spelling(key);
        if self.key_in_modules(address).is_some() {
            let site = self.run.steps.current_node();
            return site.is_some_and(|it| self.run.suite.package().is_imported_before(key, it));
        }
        matches!(key, b"HOME" | b"PATH" | b"USER") || !self.values_at_import(address).is_empty()
    }

    /// When a value was read from a place, if it was.
    pub(super) fn saved_at(&mut self, address: &[Part], value: &Value<'a>) -> Option<Tick> {
        value.atoms().find_map(|atom| {
            let (source, tick) = self.run.heap.read_from(atom)?;
            let is_same =
                covers(&source, address) != Truth::No && covers(address, &source) != Truth::No;
            if is_same { Some(tick) } else { None }
        })
    }

    /// Whether a variable gets the value that the settings or importing the tests give it, or a default beside that.
    fn is_as_after_import(&mut self, write: &Change<'a>) -> bool {
        let is_default = self.is_a_default(write);
        let value = self.run.heap.exact_text(&write.value);
        let configured = match write.address.last() {
            Some(&Part::Name(key)) if write.kind == "environment" => {
                self.run.suite.settings().variable(self.run.heap.symbols.spelling(key))
            }
            _ => None,
        };
        let at_import = self.values_at_import(&write.address).iter().map(|it| it.string());
        let mut earlier = at_import.chain(configured.map(|it| Some(it.into())));
        earlier.any(|it| is_default || it.is_some_and(|it| value.as_deref() == Some(&it[..])))
    }

    fn is_a_default(&self, write: &Change<'a>) -> bool {
        let callee = self.run.steps.get(write.step).node.child(Field::Function);
        callee.is_some_and(|it| it.text().ends_with(b".setdefault"))
    }

    /// For an environment variable, what importing the tests gives it.
    fn values_at_import(&self, address: &[Part]) -> &[Node<'a>] {
        match (address.last(), self.state_of(address)) {
            (Some(&Part::Name(key)), Some(state)) if state.kind == "environment" => {
                self.run.suite.variable_at_import(self.run.heap.symbols.spelling(key))
            }
            _ => &[],
        }
    }

    pub(super) fn is_empty_container(&self, value: &Value<'a>) -> bool {
        let (heap, Some(id)) = (&self.run.heap, value.only_symbol()) else { return false };
        match heap.symbols.get(id) {
            Symbol::Dict => heap.has_entries(id) == Some(false),
            Symbol::List => heap
                .items(Atom::Symbol(id))
                .is_some_and(|it| it.known.is_empty() && it.rest.is_none()),
            _ => false,
        }
    }

    /// Whether a value is the original of another place: one that the run has changed, or a neighbour
    /// that is not named as a spare copy is, such as `sys.__stdout__`.
    fn is_saved_from_another(&mut self, address: &[Part], value: &Value<'a>) -> bool {
        let Some((source, _)) = value.only().and_then(|atom| self.run.heap.read_from(atom)) else {
            return false;
        };
        let is_neighbour = match (&source[..], address) {
            ([from @ .., Part::Name(one)], [to @ .., Part::Name(other)]) if from == to => {
                let [one, other] =
                    [one, other].map(|&it| self.run.heap.symbols.spelling(it).to_ascii_lowercase());
                !one.contains_str(&other)
                    && !other.contains_str(&one)
                    && !one.starts_with(b"_")
                    && !one.contains_str("default")
            }
            _ => false,
        };
        let is_saved = value.0[0].origin.is_some_and(|it| {
            it.statement() != self.run.steps.current_node().and_then(Node::statement)
        });
        is_neighbour && is_saved && self.has_a_value_of_its_own(address)
            || self.run.ledger.changes.iter().any(|it| it.address == source)
    }

    /// False if a place may have started with another's value, as after `transport = default_transport`.
    fn has_a_value_of_its_own(&self, address: &[Part]) -> bool {
        let name = self.run.heap.name_of_address(address);
        let definition = || self.run.suite.package().definition_named(&name);
        self.state_of(address).is_some()
            || name.parts.first().is_some_and(|it| is_standard_module(it))
            || definition().is_some_and(|it| name.ends_with(it.name()))
    }

    /// Whether a value was made by this run, and so is no place's original.
    pub(super) fn is_new(&self, value: &Value<'a>) -> bool {
        let symbols = &self.run.heap.symbols;
        let makes_a_mock = |callee| match symbols.of(callee) {
            Some(&(Symbol::Imported { last_part: name, .. } | Symbol::Attribute { name, .. })) => {
                matches!(
                    symbols.spelling(name),
                    b"Mock" | b"MagicMock" | b"AsyncMock" | b"mock_open" | b"create_autospec"
                )
            }
            _ => false,
        };
        value.atoms().all(|atom| match symbols.of(atom) {
            Some(Symbol::Function { .. } | Symbol::Instance { .. } | Symbol::Partial { .. }) => {
                true
            }
            Some(Symbol::List | Symbol::Dict) => {
                atom.symbol().is_some_and(|it| self.run.heap.symbols.record(it).source.is_none())
            }
            Some(&Symbol::Result { callee, .. }) => {
                self.run.heap.looks_like_class(callee) || makes_a_mock(callee)
            }
            _ => false,
        })
    }

    /// Whether the test is skipped unless something has this value, as under
    /// `skipif(os.getenv(name) != text)`.
    fn is_required_by_skip(&self, value: &Value<'a>) -> bool {
        let (Some(plan), Some(text)) = (&self.run.plan, value.0[0].origin) else { return false };
        plan.entry.node.decorators().flat_map(Node::descendants).any(|node| {
            node.kind() == Kind::ComparisonOperator
                && node.tokens().skip(1).map(Node::text).eq([b"!=", text.text()])
        })
    }
}
