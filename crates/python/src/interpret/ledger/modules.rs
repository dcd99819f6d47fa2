//! Modules that last only as long as the test, so that nothing which is written to them leaks.

use super::{ATTRIBUTE, Bookkeeper, Change, Status};
use crate::heap::shared::{Part, covers};
use crate::heap::store::Cell;
use crate::heap::{Atom, Value};
use crate::interpret::Phase;
use crate::project::names::is_standard_module;
use crate::source::{Import, first_word};
use crate::syntax::{Field, Kind, Node};

/// A chain of attributes is followed back this far.
const MAX_CHAIN: usize = 16;

impl<'a> Bookkeeper<'_, 'a> {
    /// Notes an import in a function. While a guard will put `sys.modules` back, that gives a stub
    /// or a fresh copy.
    pub(crate) fn imported(&mut self, import: &Import, value: &Value<'a>) {
        let package = first_word(&import.module);
        let is_in_a_test = self.is_open() && self.run.here.phase != Some(Phase::Import);
        if !is_in_a_test || is_standard_module(package) {
            return;
        }
        let entry = [b"sys", &b"modules"[..], package];
        let entry = entry.map(|it| Part::Name(self.run.heap.symbols.text_id(it)));
        let is_patched = |(index, change): (usize, &Change)| {
            change.patcher.is_some()
                && covers(&change.address, &entry).is_yes()
                && self.is_in_force(index)
        };
        if self.is_set(Cell::Unloaded(None))
            || self.run.ledger.changes.iter().enumerate().any(is_patched)
            || self.unknown_wrappers(&entry, ATTRIBUTE).is_err()
        {
            for object in value.symbols() {
                self.run.heap.store.set(Cell::Temporary(object), Atom::Bool(true).into());
            }
        }
    }

    /// Notes the removal of a place, if that is an entry of `sys.modules`.
    pub(super) fn note_unloading(&mut self, address: &[Part]) {
        let Some(key) = self.key_in_modules(address) else { return };
        let name = if let Part::Name(name) = key { Some(name) } else { None };
        self.run.heap.store.set(Cell::Unloaded(name), Atom::Bool(true).into());
        // What a test has written to a module that it imported itself goes away with that module.
        for index in 0..self.run.ledger.changes.len() {
            let Change { state, step, address, .. } = &self.run.ledger.changes[index];
            let may_be_it = name.is_none_or(|it| {
                let package = first_word(self.run.heap.symbols.spelling(it));
                matches!(address[0], Part::Name(top) if self.run.heap.symbols.spelling(top) == package)
            });
            if state.is_none()
                && may_be_it
                && assigns_into_local_import(self.run.steps.get(*step).node)
            {
                self.settle(
                    index,
                    if self.is_cleanup() { Status::Undone } else { Status::MaybeUndone },
                );
            }
        }
    }

    /// The key of a place that is an entry of `sys.modules`.
    pub(super) fn key_in_modules(&self, address: &[Part]) -> Option<Part> {
        let spelling = |name| self.run.heap.symbols.spelling(name);
        let [Part::Name(sys), Part::Name(modules), key] = *address else { return None };
        ((spelling(sys), spelling(modules)) == (b"sys", b"modules")).then_some(key)
    }

    /// Whether a write is to a module that the run has unloaded, or to a temporary one.
    pub(super) fn is_in_temporary_module(&mut self, change: &Change<'a>) -> bool {
        let (heap, top) = (&mut self.run.heap, change.address[0]);
        let is_standard =
            matches!(top, Part::Name(it) if is_standard_module(heap.symbols.spelling(it)));
        if change.state.is_some() || is_standard {
            return false;
        }
        // Only an unloaded module's own names are new. An object in it may be another module's.
        let owner = heap.name_of_address(&change.address[..change.address.len() - 1]);
        let owner = heap.symbols.text_id(&owner.parts.join(&b'.'));
        let holder = |&inner: &_| self.run.heap.symbols.record(inner).home?.owner.symbol();
        let holders = std::iter::successors(change.field.and_then(Cell::object), holder);
        self.is_set(Cell::Unloaded(Some(owner)))
            || holders.take(MAX_CHAIN).any(|it| self.is_set(Cell::Temporary(it)))
    }

    fn is_set(&self, flag: Cell) -> bool {
        self.run.heap.store.peek(flag).has(Atom::Bool(true))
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
