//! Where a setter of the project's own keeps what it is given.

use super::Bookkeeper;
use crate::heap::shared::{Address, Part};
use crate::heap::{Arguments, Atom, Symbol};
use crate::models::{Restores, State};
use crate::project::names::QualifiedName;
use crate::source::words;
use crate::syntax::Definition;

impl<'a> Bookkeeper<'_, 'a> {
    fn definition_of_setter(&mut self, callee: Atom) -> Option<Definition<'a>> {
        let (name, package) = (self.run.heap.name_of(callee), self.run.suite.package());
        package.definition_named(&name).filter(|it| !it.is_class())
    }

    /// The address of one of the project's functions in the module that defines it. The package may
    /// export a setter under several names, which all change one state.
    pub(super) fn where_defined(&mut self, address: &[Part]) -> Option<Address> {
        let name = self.run.heap.name_of_address(address);
        let is_declared = self.run.resolver.is_any_of(&name, &self.run.suite.models.declared);
        if !is_declared || name.parts.len() < address.len() {
            return None;
        }
        let function =
            self.run.suite.package().definition_named(&name).filter(|it| it.class().is_none())?;
        let name = QualifiedName::defined(self.run.resolver.project, function.node());
        Some(self.run.heap.address_named(&name))
    }

    /// The places that a guard or a reset puts back in one call.
    pub(super) fn restored_places(
        &mut self,
        restores: &Restores,
        receiver: Atom,
        arguments: &Arguments<'a>,
    ) -> Vec<Address> {
        let places = restores.places.iter();
        let mut all: Vec<_> =
            places.flat_map(|it| self.run.heap.fill(it, receiver, arguments)).collect();
        if !self.run.suite.models.declared.is_empty() {
            let setters: Vec<_> = all.iter().filter_map(|it| self.where_defined(it)).collect();
            all.extend(setters);
        }
        let originals: Vec<_> = all.iter().filter_map(|it| self.environment_behind(it)).collect();
        all.extend(originals);
        all
    }

    /// `os.environ`, for a module's import of it. Other names aren't looked up, as that reads the package.
    fn environment_behind(&mut self, address: &[Part]) -> Option<Address> {
        let name = self.run.heap.name_of_address(address);
        if !name.ends_with(b"environ") {
            return None;
        }
        let original = self.run.resolver.imported_at(&name.parts)?;
        let original = self.run.heap.symbols.text_id(&original);
        Some(self.run.heap.dotted(original))
    }

    /// Where a setter keeps its value, by its row and by its code. A test may patch or restore those
    /// places in its stead.
    pub(super) fn stores_of(&mut self, state: &State, callee: Atom) -> Vec<Address> {
        let mut stores = self.stores_in_code_of(callee);
        if state.place.is_none() {
            for place in &state.places {
                stores.extend(self.run.heap.fill(place, Atom::UNKNOWN, &Arguments::default()));
            }
        }
        stores
    }

    fn stores_in_code_of(&mut self, callee: Atom) -> Vec<Address> {
        let Some(setter) = self.definition_of_setter(callee) else { return Vec::new() };
        let module = self.run.resolver.project.dotted_path(setter.module().path()).0;
        let receiver = self.run.heap.address_of(self.run.heap.receiver_of(callee));
        let stores = self.run.suite.package().stores_of(setter);
        let mut part = |name: &[u8]| self.run.heap.part_named(name);
        let addresses = stores.into_iter().filter_map(|store| {
            let (mut address, rest) =
                match store.strip_prefix(b"self.").or(store.strip_prefix(b"cls.")) {
                    Some(attribute) => (receiver.clone()?, attribute),
                    None => (module.iter().map(|it| part(it)).collect(), store),
                };
            address.extend(words(rest).map(&mut part));
            // The setter may write to any entry of it.
            address.push(Part::UNKNOWN);
            Some(address)
        });
        addresses.collect()
    }

    /// Whether a setter is a method that changes only its object, which this run has made.
    pub(super) fn sets_a_private_object(&mut self, callee: Atom) -> bool {
        let object = self.run.heap.receiver_of(callee);
        let heap = &mut self.run.heap;
        let Some(&Symbol::Result { callee: maker, .. }) = heap.symbols.of(object) else {
            return false;
        };
        let is_shared = object.symbol().is_some_and(|it| heap.symbols.record(it).is_shared);
        let class = self.run.suite.package().definition_named(&heap.name_of(maker));
        !is_shared
            && class.is_some_and(|it| it.is_class())
            && self
                .definition_of_setter(callee)
                .is_some_and(|it| self.run.suite.package().keeps_to_its_object(it))
    }
}
