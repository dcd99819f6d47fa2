//! What is around a test, and may put a change back: fixtures, hooks, base classes and wrappers.

use super::Search;
use crate::heap::shared::{Part, covers};
use crate::heap::{Atom, Symbol, Value};
use crate::interpret::run::Role;
use crate::project::names::{QualifiedName, is_standard_module};
use crate::source::words::Context;
use crate::syntax::{Definition, Field, Node};
use crate::trace::Cause;

impl<'a> Search<'_, 'a> {
    pub(super) fn by_a_patch_of_an_unknown_key(&mut self) -> bool {
        let patch = self.change().possible_guard.map(|it| self.trace.node(it));
        patch.is_some_and(|patch| {
            let name = Definition::around(patch).map_or(patch.text(), Definition::name);
            self.trace.doubts(Cause::Write, name)
        })
    }

    pub(super) fn by_fixture(&mut self) -> bool {
        let (suite, plan) = (self.trace.run.suite.clone(), self.trace.run.plan.clone());
        let Some((setup, requests)) =
            plan.as_ref().and_then(|it| Some((it.setup.as_ref()?, &it.requests)))
        else {
            return false;
        };
        // It may come from the project's own plugin.
        let is_own = || {
            !is_standard_module(self.package())
                && suite.resolver.project.is_own_package(self.package())
        };
        let could_know = self.is_known_to(b"") || self.change().patcher.is_none() && is_own();
        let test = self.trace.entry().and_then(|it| it.subject());
        let mut unmodelled = setup
            .unseen(requests)
            .filter(|it| could_know && suite.models.guard_of_fixture(it).is_none())
            .filter(|it| !test.is_some_and(|test| suite.is_generated(test, it)));
        let unseen = unmodelled.find(|name| {
            suite.fixture_elsewhere(name).is_none_or(|it| self.is_written_by(it.node(), true))
        });
        unseen.is_some_and(|name| self.trace.doubts(Cause::Fixture, name))
            || suite
                .test_hooks()
                .into_iter()
                .any(|hook| self.is_written_by(hook.node(), true) || self.is_told_the_place(hook))
    }

    /// Whether a factory's fixture sets whatever attribute it is told, and its file names this one.
    fn is_told_the_place(&mut self, fixture: Definition<'a>) -> bool {
        let Some(&Part::Name(key)) = self.address.last() else { return false };
        let mut words = fixture.module().occurrences(self.trace.run.heap.symbols.spelling(key));
        let is_named = words.any(|it| it.context == Context::QuotedName);
        drop(words);
        fixture.is_local()
            && fixture.spells(b"setattr")
            && is_named
            && self.trace.doubts(Cause::Write, fixture.name())
    }

    /// A conftest's fixture is judged alone, but its tests may all get another that cleans up after it.
    pub(super) fn by_companion(&mut self) -> bool {
        let suite = self.trace.run.suite.clone();
        let entry =
            self.trace.entry().filter(|it| it.role == Role::Fixture && !suite.holds_tests());
        let Some(fixture) = entry.and_then(|it| Definition::of(it.node)) else { return false };
        let own = self.trace.run.plan.as_ref().and_then(|it| it.setup.clone());
        let followed: Vec<_> = own.iter().flat_map(|it| it.functions()).chain([fixture]).collect();
        let mut restorer = None;
        for setup in suite.setups_with(fixture) {
            self.read.clear();
            let mut others = setup.functions().filter(|it| !followed.contains(it));
            restorer = others.find(|it| self.is_written_by(it.node(), true));
            if restorer.is_none() {
                return false;
            }
        }
        // Other files may use the fixture without it.
        restorer.is_some_and(|it| self.trace.doubts(Cause::Branch, it.name()))
    }

    pub(super) fn by_base(&mut self) -> bool {
        let suite = self.trace.run.suite.clone();
        let Some(class) = self.trace.entry().and_then(|it| Definition::of(it.class?)) else {
            return false;
        };
        let is_unknown = |(name, is_in_project): &(QualifiedName, bool)| {
            // Many a framework's base class stops all patches.
            !is_in_project
                && suite.models.guard_of_base(name).is_none()
                && (self.change().patcher.is_some()
                    || name.parts[0].is_empty()
                    || self.is_known_to(&name.parts[0]))
        };
        let unknown = suite.base_names(class).into_iter().find(is_unknown);
        unknown.is_some_and(|(name, _)| self.trace.doubts(Cause::Base, name.parts.join(&b'.')))
            || suite.unfollowed_hooks(class).iter().any(|&hook| self.by_hook(hook))
            || suite.assigned_teardown(class).is_some_and(|it| self.trace.doubts(Cause::Call, it))
    }

    /// A summary can't tell whose `stop` or `undo` a method calls, so any may be the patcher's.
    pub(super) fn by_hook(&mut self, hook: Definition<'a>) -> bool {
        if self.is_written_by(hook.node(), true) {
            return true;
        }
        self.change().patcher.is_some()
            && ["stop", "undo", "close"].iter().any(|it| hook.spells(it.as_bytes()))
            && self.trace.doubts(Cause::Call, hook.name())
    }

    pub(super) fn by_wrapper(&mut self) -> bool {
        self.change().wrappers.clone().into_iter().any(|wrapper| {
            let heap = &self.trace.run.heap;
            let maker = self.maker_of(wrapper);
            // A generator has been followed.
            if heap.is_standard(maker)
                || heap.is_pytest(maker)
                || matches!(heap.symbols.of(maker), Some(Symbol::Generator { .. }))
            {
                return false;
            }
            let package = heap.top_module(maker).unwrap_or_default().to_vec();
            match self.definition_of(maker) {
                Some(definition) => {
                    self.is_written_by(definition, true)
                        || self.refills_its_object(maker, definition)
                        || self.has_an_unseen_base(definition) && self.doubts(Cause::Wrapper, maker)
                        || self.is_given_the_owner(wrapper) && self.doubts(Cause::Wrapper, maker)
                }
                None => {
                    let name = self.trace.run.heap.name_of(maker);
                    let is_fixture = maker
                        .symbol()
                        .is_some_and(|it| self.trace.run.ledger.requested.contains(&it));
                    self.is_known_to(&package)
                        && !self.trace.run.suite.package().is_standard_name(&name)
                        && self
                            .doubts(if is_fixture { Cause::Fixture } else { Cause::Wrapper }, maker)
                }
            }
        })
    }

    /// Whether the test, or its class, is wrapped after its definition, as by `test = isolated(test)`.
    pub(super) fn by_later_wrapper(&mut self) -> bool {
        let Some(entry) = self.trace.entry() else { return false };
        let definitions = [entry.node].into_iter().chain(entry.class).filter_map(Definition::of);
        let mut values = definitions
            .flat_map(|it| it.node().scope().binders(it.name()).filter_map(Node::assigned_value));
        let wrapper = values.find_map(|it| it.child(Field::Function));
        wrapper.is_some_and(|it| self.trace.doubts(Cause::Wrapper, it.text()))
    }

    /// Whether a class may inherit a way back, as a subclass of Django's `override_settings` does.
    fn has_an_unseen_base(&self, definition: Node<'a>) -> bool {
        let class = Definition::of(definition).filter(|it| it.is_class());
        let mut bases = class.into_iter().flat_map(|it| self.trace.run.suite.base_names(it));
        bases.any(|(name, is_in_project)| !is_in_project && self.is_known_to(&name.parts[0]))
    }

    /// Whether an object was made with what holds the place, as by `preserve(os.environ)`.
    fn is_given_the_owner(&mut self, object: Atom) -> bool {
        let heap = &mut self.trace.run.heap;
        let Some(Symbol::Result { arguments, .. }) = heap.symbols.of(object).cloned() else {
            return false;
        };
        let mut given =
            arguments.values().flat_map(Value::atoms).filter_map(|it| heap.address_of(it));
        given.any(|it| covers(&it, &self.address).is_yes())
    }
}
