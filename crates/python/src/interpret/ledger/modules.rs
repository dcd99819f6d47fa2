//! Modules that last only as long as the test, so that nothing which is written to them leaks.

use super::{ATTRIBUTE, Bookkeeper, Change, Status};
use crate::heap::shared::{Part, covers};
use crate::heap::store::Cell;
use crate::heap::{Atom, Value};
use crate::interpret::Phase;
use crate::project::names::is_standard_module;
use crate::source::{Import, first_word};
use crate::syntax::{Kind, Node};

/// A chain of attributes is followed back this far.
const MAX_CHAIN: usize = 16;

impl<'a> Bookkeeper<'_, 'a> {
    /// Notes an import in a function. While a guard will put `sys.modules` back, that gives a stub
    /// or a fresh copy.
    pub(crate) fn imported(&mut self, import: &Import, site: Node<'a>, value: &Value<'a>) {
        let package = first_word(&import.module);
        let is_in_a_test = self.is_open() && self.run.here.phase != Some(Phase::Import);
        if !is_in_a_test || is_standard_module(package) {
            return;
        }
        let entry = [b"sys", &b"modules"[..], package];
        let entry = entry.map(|it| self.run.heap.part_named(it));
        let is_patched = |(index, change): (usize, &Change)| {
            change.patcher.is_some()
                && covers(&change.address, &entry).is_yes()
                && self.is_in_force(index)
        };
        let is_guarded = self.run.ledger.changes.iter().enumerate().any(is_patched)
            || self.unknown_wrappers(&entry, ATTRIBUTE).is_err();
        if !self.is_set(Cell::Unloaded(None))
            && (!is_guarded || self.is_loaded_already(import, site))
        {
            return;
        }
        // `import a.b` binds `a`, which may well be older than `a.b`.
        let project = self.run.resolver.project;
        let inner =
            project.named(site.module().path(), &import.module).filter(|_| import.member.is_none());
        let fresh = inner.map_or_else(|| value.clone(), |it| self.run.heap.imported(it).into());
        for object in fresh.symbols() {
            self.run.heap.store.set(Cell::Temporary(object), Atom::Bool(true).into());
        }
    }

    /// Whether an import gives what was there before the test, as no string names it for a stub.
    fn is_loaded_already(&self, import: &Import, site: Node<'a>) -> bool {
        let (project, file) = (self.run.resolver.project, site.module());
        let Some(module) = project.named(file.path(), &import.module) else { return false };
        let member = import.member.as_ref().map(|it| project.submodule(&module, it));
        let name = member.filter(|it| it.place.is_some()).unwrap_or(module).path;
        file.dotted_strings_in(0..file.text().len()).all(|it| *it != name)
            && self.run.suite.package().is_imported_before(&name, site)
    }

    /// Notes the removal of a place, if that is an entry of `sys.modules`.
    pub(super) fn note_unloading(&mut self, address: &[Part]) {
        let Some(key) = self.key_in_modules(address) else { return };
        let name = if let Part::Name(name) = key { Some(name) } else { None };
        self.run.heap.store.set(Cell::Unloaded(name), Atom::Bool(true).into());
        // What a test has written to a module that it imported itself goes away with that module.
        for index in 0..self.run.ledger.changes.len() {
            let change = &self.run.ledger.changes[index];
            let Some(module) = self.module_of(change) else { continue };
            if name.is_some_and(|it| *self.run.heap.symbols.spelling(it) != module)
                || !self.is_imported_by_the_run(&module, self.run.steps.get(change.step).node)
            {
                continue;
            }
            // A computed name may be another module's.
            let is_sure = name.is_some() && self.is_cleanup();
            self.settle(index, if is_sure { Status::Undone } else { Status::MaybeUndone });
        }
    }

    /// Whether an assignment gets to a module through an import in its own function, or in a fixture.
    fn is_imported_by_the_run(&self, module: &[u8], assignment: Node<'a>) -> bool {
        let owner = assignment.assigned_attribute().map(|(owner, _)| owner);
        let mut target =
            owner.or(assignment.assignment_target()).into_iter().flat_map(Node::descendants);
        let Some(root) = target.find(|it| it.kind() == Kind::Identifier) else { return false };
        if root.local_binders().any(|binder| binder.import().is_some()) {
            return true;
        }
        // Another local, such as a fixture's value, counts unless the module was loaded already.
        let is_local = root.local_binders().next().is_some();
        is_local && !self.run.suite.package().is_imported_before(module, assignment)
    }

    /// The dotted name of what a change writes to, unless that is modelled or Python's own.
    fn module_of(&self, change: &Change<'a>) -> Option<Vec<u8>> {
        let owner = self.run.heap.name_of_address(&change.address[..change.address.len() - 1]);
        let is_standard = owner.parts.first().is_some_and(|it| is_standard_module(it));
        (change.state.is_none() && !is_standard).then(|| owner.parts.join(&b'.'))
    }

    /// The key of a place that is an entry of `sys.modules`.
    pub(super) fn key_in_modules(&self, address: &[Part]) -> Option<Part> {
        let spelling = |name| self.run.heap.symbols.spelling(name);
        let [Part::Name(sys), Part::Name(modules), key] = *address else { return None };
        ((spelling(sys), spelling(modules)) == (b"sys", b"modules")).then_some(key)
    }

    /// Whether a write is to a module that the run has unloaded, or to a temporary one.
    pub(super) fn is_in_temporary_module(&mut self, change: &Change<'a>) -> bool {
        let Some(owner) = self.module_of(change) else { return false };
        // Only an unloaded module's own names are new. An object in it may be another module's.
        let owner = self.run.heap.symbols.text_id(&owner);
        let holder = |&inner: &_| self.run.heap.symbols.record(inner).home?.owner.symbol();
        let holders = std::iter::successors(change.field.and_then(Cell::object), holder);
        self.is_set(Cell::Unloaded(Some(owner)))
            || holders.take(MAX_CHAIN).any(|it| self.is_set(Cell::Temporary(it)))
    }

    fn is_set(&self, flag: Cell) -> bool {
        self.run.heap.store.peek(flag).has(Atom::Bool(true))
    }
}
