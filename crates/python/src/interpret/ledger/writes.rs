//! What a write to a shared place is: a change, or a way back.

use super::{ATTRIBUTE, Bookkeeper, Change, Status};
use crate::heap::shared::{Address, Part, covers};
use crate::heap::store::{Cell, Tick};
use crate::heap::{Atom, Guard, Place, Symbol, Value};
use crate::models::{PlaceTemplate, State, TemplatePart};
use crate::project::names::is_standard_module;
use crate::syntax::{Field, Kind, Node};
use crate::truth::Truth;

/// What shows that a step writes. A write to a modelled place is always sure.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Evidence {
    /// An assignment, or a method of a container.
    Sure,
    /// `append` or its kin, on an object that can't be seen.
    Guess,
    /// A name such as `update`, which any object may have. That may be a way back, but is no change.
    Name,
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
        let Some(mut address) = self.run.heap.address_of(owner) else {
            return self.write_to_any(owner, key);
        };
        // A module is no container: `os.remove` takes nothing out of `os`.
        if key.is_none() && address.len() == 1 {
            return;
        }
        let part = key.map(|key| self.run.heap.part(key));
        address.extend(part);
        let is_removal = value.may_be_unset()
            || value.0.iter().any(|it| it.origin.is_some_and(is_filter))
            || self.is_slice_of_changed(&address, value);
        // One more item of a list, unless it is all that the list held before.
        if key.is_none() && !is_removal && self.saved_at(&address, value).is_none() {
            address.push(Part::UNKNOWN);
        }
        let state = self.state_of(&address);
        let kind = state.map_or(ATTRIBUTE, |it| &it.kind);
        let value = if is_removal { Atom::Unset.into() } else { value.clone() };
        let Some(change) = self.new_change(address, kind, value) else { return };
        let field = owner.symbol().zip(key).map(|(owner, key)| Cell::Field(owner, key));
        let Some(mut change) = self.unguarded(Change { state, field, ..change }) else { return };
        if is_removal {
            self.restore(&change.address, Tick::default(), Truth::Yes);
        } else if (key.is_some() || change.address.last() != Some(&Part::UNKNOWN))
            && self.puts_back(&change)
        {
            return;
        }
        let evidence = if state.is_some() { Evidence::Sure } else { evidence };
        if !self.is_cleanup() && evidence != Evidence::Name {
            change.is_guess = evidence == Evidence::Guess;
            change.old_value = self.visible_value(owner, key);
            self.add(change);
        }
    }

    /// A cleanup that writes a computed key of an object from a list of its own may undo anything.
    fn write_to_any(&mut self, owner: Atom, key: Option<Atom>) {
        let is_computed = key.is_some_and(|it| self.run.heap.is_lost(&it.into()));
        if is_computed && self.is_cleanup() && self.run.heap.is_lost(&owner.into()) {
            for change in 0..self.run.ledger.changes.len() {
                self.settle(change, Status::MaybeUndone);
            }
        }
    }

    /// Whether a value is a slice of this list, which the run has changed, as `sys.path[1:]` is.
    fn is_slice_of_changed(&mut self, list: &[Part], value: &Value<'a>) -> bool {
        let source = value.only().and_then(|it| self.run.heap.read_from(it));
        let is_slice = source.is_some_and(|(source, _)| {
            matches!(&source[..], [whole @ .., Part::Computed(Atom::Symbol(_))] if whole == list)
        });
        is_slice && self.changes_in(list).iter().any(|&(it, _)| self.is_in_force(it))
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
            if (is_inside || state.is_some() && value.has(object))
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
    fn state_of(&self, address: &[Part]) -> Option<&'a State> {
        let symbols = &self.run.heap.symbols;
        let is_same = |(own, wanted): (&Part, &TemplatePart)| matches!((own, wanted), (Part::Name(own), TemplatePart::Name(name)) if symbols.spelling(*own) == name.as_bytes());
        let is_in = |place: &PlaceTemplate| {
            address.windows(place.parts.len()).any(|it| it.iter().zip(&place.parts).all(is_same))
        };
        self.run.suite.models.states.iter().find(|state| state.places.iter().any(is_in))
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

    /// When a value was read from a place, if it was.
    fn saved_at(&mut self, address: &[Part], value: &Value<'a>) -> Option<Tick> {
        value.atoms().find_map(|atom| {
            let (source, tick) = self.run.heap.read_from(atom)?;
            let is_same =
                covers(&source, address) != Truth::No && covers(address, &source) != Truth::No;
            if is_same { Some(tick) } else { None }
        })
    }

    /// Settles the changes that a write takes back, and returns whether that is all that it does.
    fn puts_back(&mut self, write: &Change<'a>) -> bool {
        let Change { address, value, .. } = write;
        // `saved = sys.path` is no copy, so it has all that was put in there since.
        let is_itself = write.state.is_some()
            && value.only().and_then(|it| self.run.heap.address_of(it)).as_ref() == Some(address);
        let is_replaced = || self.run.ledger.changes.iter().any(|it| it.address == *address);
        if is_itself && !is_replaced() {
            return true;
        }
        if let Some(tick) = self.saved_at(address, value) {
            self.restore(address, tick, Truth::Yes);
            return true;
        }
        // `update(saved)` brings back what was there, but removes nothing.
        if let [table @ .., Part::UNKNOWN] = &address[..]
            && let Some(tick) = self.saved_at(table, value)
        {
            self.restore(table, tick, Truth::Unknown);
            return true;
        }
        let is_in_a_test = self.run.here.phase != Some(super::Phase::Import);
        if is_in_a_test && self.is_as_after_import(write) {
            self.restore(address, Tick::default(), Truth::Yes);
            return true;
        }
        let mut earlier = self.changes_in(address);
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
            _ if self.is_saved_from_another(value) => return false,
            _ if self.is_cleanup() => Status::Undone,
            Some(Atom::Text(_))
                if write.kind == "environment" && !self.is_required_by_skip(value) =>
            {
                return false;
            }
            Some(Atom::None | Atom::Bool(_) | Atom::Int(_) | Atom::Text(_)) => Status::Reset,
            // An empty container takes the place of one that the run has put things in.
            _ if write.state.is_none() && self.is_empty_container(value) => {
                earlier.retain(|&(it, _)| {
                    self.run.ledger.changes[it].address.last() != address.last()
                });
                Status::Undone
            }
            _ if self.is_new(value) => return false,
            _ => Status::MaybeUndone,
        };
        for &(change, is_there) in &earlier {
            let own = &self.run.ledger.changes[change].value;
            let is_removal = own.may_be_unset();
            // A constant may be one more setting, but what it replaces here is gone for good.
            let status =
                if status == Status::Reset && self.is_new(own) { Status::Undone } else { status };
            self.settle(
                change,
                if is_there.is_yes() && !is_removal { status } else { Status::MaybeUndone },
            );
        }
        !earlier.is_empty() || self.run.heap.is_lost(value)
    }

    /// Whether a variable gets the value that importing the tests gives it, or a default beside that.
    fn is_as_after_import(&mut self, write: &Change<'a>) -> bool {
        let callee = self.run.steps.get(write.step).node.child(Field::Function);
        let is_default = callee.is_some_and(|it| it.text().ends_with(b".setdefault"));
        let value = self.run.heap.exact_text(&write.value);
        let mut earlier = self.values_at_import(&write.address).iter();
        earlier
            .any(|it| is_default || it.string().is_some_and(|it| value.as_deref() == Some(&it[..])))
    }

    /// For an environment variable, what importing the tests gives it.
    pub(super) fn values_at_import(&self, address: &[Part]) -> &[Node<'a>] {
        match (address.last(), self.state_of(address)) {
            (Some(&Part::Name(key)), Some(state)) if state.kind == "environment" => {
                self.run.suite.variable_at_import(self.run.heap.symbols.spelling(key))
            }
            _ => &[],
        }
    }

    fn is_empty_container(&self, value: &Value<'a>) -> bool {
        let (heap, Some(id)) = (&self.run.heap, value.only_symbol()) else { return false };
        match heap.symbols.get(id) {
            Symbol::Dict => heap.has_entries(id) == Some(false),
            Symbol::List => heap
                .items(Atom::Symbol(id))
                .is_some_and(|it| it.known.is_empty() && it.rest.is_none()),
            _ => false,
        }
    }

    /// Whether a value is the original of another place that the run has changed.
    fn is_saved_from_another(&mut self, value: &Value<'a>) -> bool {
        let source = value.only().and_then(|atom| self.run.heap.read_from(atom));
        source.is_some_and(|(source, _)| {
            self.run.ledger.changes.iter().any(|it| it.address == source)
        })
    }

    /// Whether a value was made by this run, and so is no place's original.
    pub(super) fn is_new(&self, value: &Value<'a>) -> bool {
        value.atoms().all(|atom| match self.run.heap.symbols.of(atom) {
            Some(Symbol::Function { .. } | Symbol::Instance { .. } | Symbol::Partial { .. }) => {
                true
            }
            Some(Symbol::List | Symbol::Dict) => {
                atom.symbol().is_some_and(|it| self.run.heap.symbols.record(it).source.is_none())
            }
            Some(&Symbol::Result { callee, .. }) => self.run.heap.looks_like_class(callee),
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

    /// A change, with what is around it, unless a guard will put it back.
    pub(super) fn unguarded(&mut self, mut change: Change<'a>) -> Option<Change<'a>> {
        // By then, guards end in an order that is not tracked, and any write is a way back.
        if self.run.here.phase == Some(super::Phase::Teardown) {
            self.doubt_unused_patchers();
            return Some(change);
        }
        if self.is_in_temporary_module(&change) {
            return None;
        }
        match self.unknown_wrappers(&change.address, change.kind) {
            Ok(wrappers) => change.wrappers = wrappers,
            Err(guard) => {
                self.write_under(guard, &change);
                return None;
            }
        }
        Some(change)
    }

    /// Whether a write is to what its function imports while a guard will put `sys.modules` back.
    /// That is a stub, or a fresh copy of the module, unless it is one of Python's own.
    fn is_in_temporary_module(&mut self, change: &Change<'a>) -> bool {
        let symbols = &mut self.run.heap.symbols;
        let top = change.address[0];
        let is_standard = matches!(top, Part::Name(it) if is_standard_module(symbols.spelling(it)));
        if change.state.is_some() || is_standard {
            return false;
        }
        if !assigns_into_local_import(self.run.steps.get(change.step).node) {
            return false;
        }
        let [sys, modules] = [&b"sys"[..], b"modules"].map(|it| Part::Name(symbols.text_id(it)));
        self.unknown_wrappers(&[sys, modules, top], "module").is_err()
    }

    pub(super) fn address_of_call(&mut self, callee: Atom) -> Address {
        let name = self.run.heap.name_of(callee);
        name.parts.iter().map(|it| Part::Name(self.run.heap.symbols.text_id(it))).collect()
    }
}

/// Whether code is an assignment whose target starts with a name that its function imports.
fn assigns_into_local_import(code: Node) -> bool {
    let Some(target) = code.child(Field::Left) else { return false };
    let Some(root) = target.descendants().find(|it| it.kind() == Kind::Identifier) else {
        return false;
    };
    let scope = root.scope_binding(root.text());
    scope.is_some_and(|it| it.binders(root.text()).any(|binder| binder.import().is_some()))
}

/// Whether code is `[item for item in items if ...]`, which only removes.
fn is_filter(node: Node) -> bool {
    let clause = node.children_of_kind(Kind::ForInClause).next();
    node.kind() == Kind::ListComprehension
        && node.child(Field::Body).map(Node::text)
            == clause.and_then(|it| it.child(Field::Left)).map(Node::text)
}

/// Whether code is the last step of a `try` that fails the test unless that raises.
pub(super) fn has_to_raise(node: Node) -> bool {
    let gives_up = |statement: Node| {
        let callee = statement.first_child().and_then(|it| it.child(Field::Function));
        match statement.kind() {
            Kind::AssertStatement => {
                statement.first_child().is_some_and(|it| it.kind() == Kind::False)
            }
            Kind::RaiseStatement => {
                callee.or(statement.first_child()).is_some_and(|it| it.text() == b"AssertionError")
            }
            _ => callee.is_some_and(|it| it.text().ends_with(b".fail")),
        }
    };
    let Some(statement) = node.statement() else { return false };
    let attempt =
        statement.parent().and_then(Node::parent).filter(|it| it.kind() == Kind::TryStatement);
    let Some(attempt) = attempt else { return false };
    let otherwise =
        attempt.children_of_kind(Kind::ElseClause).filter_map(|it| it.child(Field::Body));
    let next = statement.next_token().or_else(|| otherwise.flat_map(Node::children).next());
    attempt.children_of_kind(Kind::ExceptClause).next().is_some() && next.is_some_and(gives_up)
}
