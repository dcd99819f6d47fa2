//! Which guard, if any, is in force for a write, and will put its place back.

use super::{Bookkeeper, Change, Guarded, Status};
use crate::heap::shared::{Address, Part, covers};
use crate::heap::store::Cell;
use crate::heap::{Arguments, Atom, Symbol};
use crate::interpret::Phase;
use crate::models::Guard;
use crate::syntax::{Definition, Node};
use crate::truth::Truth;

impl<'a> Bookkeeper<'_, 'a> {
    /// Whether a guard will put a change back. If not, the change is told what is around it.
    pub(super) fn is_guarded(&mut self, change: &mut Change<'a>) -> bool {
        // By then, guards end in an order that is not tracked, and any write is a way back.
        if self.run.here.phase == Some(super::Phase::Teardown) {
            self.doubt_unused_patchers();
            return false;
        }
        if self.is_in_temporary_module(change) {
            return true;
        }
        match self.unknown_wrappers(&change.address, change.kind) {
            Ok(wrappers) => {
                change.wrappers = wrappers;
                false
            }
            Err(Guarded::Perhaps(step)) => {
                change.possible_guard = Some(step);
                false
            }
            Err(guard) => {
                self.write_under(guard, change);
                true
            }
        }
    }

    /// The context managers and decorators around the current code that no model knows, or else
    /// the guard that may put the place back.
    pub(super) fn unknown_wrappers(
        &mut self,
        address: &[Part],
        kind: &str,
    ) -> Result<Vec<Atom>, Guarded<'a>> {
        let (mut wrappers, mut possible) = (self.decorators(), None);
        self.run.budget.spend(self.run.ledger.guardings.len() / 16);
        for (index, guarding) in (0..).zip(&self.run.ledger.guardings) {
            if guarding.is_over || !self.run.heap.read(Cell::Guarding(index)).has(Atom::Bool(true))
            {
                continue;
            }
            // An attribute under such a guard is one of a stand-in.
            let is_too_late = |it| self.run.ends_too_late_for(guarding.step, it);
            if kind != super::ATTRIBUTE && self.run.steps.current.is_some_and(is_too_late) {
                continue;
            }
            let why = Guarded::Since(guarding.step);
            match guarding.address.as_ref().map(|patched| covers(patched, address)) {
                Some(Truth::Yes) => return Err(why),
                Some(Truth::Unknown) => possible = Some(Guarded::Perhaps(guarding.step)),
                Some(Truth::No) => {}
                None => wrappers.push((guarding.guard, true, why)),
            }
        }
        let mut unknown = Vec::new();
        for (wrapper, is_around, why) in wrappers {
            match self.model_of(wrapper) {
                Some((guard, arguments))
                    if (is_around || guard.covers_setup)
                        && self.restores(guard, &arguments, address, kind) =>
                {
                    return Err(why);
                }
                Some(_) => {}
                None => unknown.push(wrapper),
            }
        }
        for (guard, why) in self.guards_of_test() {
            if self.restores(guard, &Arguments::default(), address, kind) {
                return Err(why);
            }
        }
        possible.map_or(Ok(unknown), Err)
    }

    fn restores(
        &mut self,
        guard: &Guard,
        arguments: &Arguments<'a>,
        address: &[Part],
        kind: &str,
    ) -> bool {
        // `owner.*` is each attribute of the owner, but not what is inside one.
        let is_in = |place: Address| match &place[..] {
            [owner @ .., Part::ANY] => {
                address.len() == place.len() && covers(owner, address) != Truth::No
            }
            _ => covers(&place, address) != Truth::No,
        };
        guard.restores.undoes(kind)
            || self
                .restored_places(&guard.restores, Atom::UNKNOWN, arguments)
                .into_iter()
                .any(is_in)
    }

    /// Notes a write that a guard will put back.
    fn write_under(&mut self, guard: Guarded<'a>, write: &Change<'a>) {
        self.run.ledger.guarded.push((write.step, guard.clone()));
        let Guarded::Since(step) = guard else { return };
        let guardings = &mut self.run.ledger.guardings;
        let Some(index) = guardings.iter().rposition(|it| it.step == step) else { return };
        guardings[index].fields.extend(write.field);
        // Where the guard has ended on some paths only, the write may be a way back on those.
        if self.run.heap.read(Cell::Guarding(index as u32)).may_be_unset() {
            for (change, _) in self.changes_in(&write.address) {
                self.settle(change, Status::MaybeUndone);
            }
        }
    }

    /// The fixtures and base classes of the test that have a model.
    fn guards_of_test(&self) -> Vec<(&'a Guard, Guarded<'a>)> {
        let Some(plan) = &self.run.plan else { return Vec::new() };
        let of_bases = plan.instance.and_then(|it| self.run.ledger.guards.get(&it));
        let mut guards: Vec<_> =
            of_bases.into_iter().flatten().map(|&it| (it, Guarded::Base)).collect();
        for (name, guard) in plan.setup.iter().flat_map(|it| it.guards(self.run.suite.models)) {
            guards.push((guard, Guarded::Fixture(name.clone())));
        }
        guards
    }

    /// The decorators of the running functions and of the test's classes, each with whether it is
    /// sure to be around the current code.
    fn decorators(&mut self) -> Vec<(Atom, bool, Guarded<'a>)> {
        let mut decorated: Vec<_> = self.run.running_functions().map(|it| (it, true)).collect();
        if let Some(entry) = self.run.plan.as_ref().map(|plan| plan.entry) {
            let is_in_test = self.run.here.phase == Some(Phase::Test);
            if let Some(class) = entry.class.and_then(Definition::of) {
                let classes = self.run.suite.ancestry(class).classes.clone();
                // A decorator wraps the methods that its class has by then, not those of a subclass.
                let home = entry.node.owning_class();
                let has_the_test = |class| {
                    let ancestry = self.run.suite.ancestry(class);
                    ancestry.classes.iter().any(|it| Some(it.node()) == home)
                };
                decorated.extend(
                    classes.into_iter().map(|it| (it.node(), is_in_test && has_the_test(it))),
                );
            }
        }
        let mut all = Vec::new();
        for (definition, is_around) in decorated {
            for decorator in definition.decorators() {
                // A mark wraps nothing, and its arguments may be long.
                if !decorator.text().starts_with(b"pytest.") {
                    let known = self.run.ledger.decorators.get(&decorator.key()).cloned();
                    let value = known.unwrap_or_else(|| self.run.evaluate_written(decorator));
                    for atom in value.atoms() {
                        let wrapper = self.as_wrapper_of(definition, atom);
                        all.push((wrapper, is_around, Guarded::Decorator(decorator)));
                    }
                    self.run.ledger.decorators.insert(decorator.key(), value);
                }
            }
        }
        all
    }

    /// A generator is followed as the decorator of a test only. On any other function, it stands
    /// for the function that made it, whose code is then summarised.
    fn as_wrapper_of(&mut self, decorated: Node<'a>, decorator: Atom) -> Atom {
        let entry = self.run.plan.as_ref().map(|plan| plan.entry);
        let is_test = entry.is_some_and(|it| it.role == crate::Role::Test && it.node == decorated);
        let heap = &mut self.run.heap;
        let maker = match heap.symbols.of(decorator) {
            Some(&Symbol::Generator { frame }) if !is_test => heap.frame(frame).function,
            _ => None,
        };
        maker.map_or(decorator, |it| Atom::Symbol(heap.definition(it, None)))
    }
}
