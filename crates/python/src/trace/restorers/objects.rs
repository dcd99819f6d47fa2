//! The objects of a change that may take it back, or never keep it: its owner, its fake and its patcher.

use super::Search;
use crate::heap::shared::Part;
use crate::heap::{Atom, Symbol, Value};
use crate::interpret::ledger::UnseenCall;
use crate::interpret::run::{Entry, Role};
use crate::project::Sought;
use crate::syntax::{Definition, Field, Kind, Node};
use crate::trace::{Cause, Fact};

impl<'a> Search<'_, 'a> {
    /// A property of the project's may give a new object each time.
    pub(super) fn is_through_a_property(&mut self) -> bool {
        let mut name = self.trace.run.heap.name_of_address(&self.address[..self.address.len() - 1]);
        while name.parts.len() > 2 {
            let getter = self.trace.run.suite.package().definition_named(&name);
            if let Some(getter) = getter.filter(|it| is_a_making_property(*it)) {
                return self.trace.doubts(Cause::Call, getter.name());
            }
            name.parts.pop();
        }
        false
    }

    /// The project's own `__setitem__` may do anything with the value, other than keep it.
    pub(super) fn is_through_a_setter(&mut self) -> bool {
        if !self.trace.node(self.change().step).assigns_an_item() {
            return false;
        }
        let mut name = self.trace.run.heap.name_of_address(&self.address[..self.address.len() - 1]);
        name.parts.push(b"__setitem__"[..].into());
        let setter = self.trace.run.suite.package().definition_named(&name);
        setter.is_some_and(|it| !keeps_its_value(it))
            && self.trace.doubts(Cause::Write, "__setitem__")
    }

    /// What a modelled place holds under a private name is none of its settings, and may pass an
    /// assignment on to anywhere.
    pub(super) fn is_through_a_private_object(&mut self) -> bool {
        let [outer @ .., Part::Name(holder), _] = &self.address[..] else { return false };
        let is_private = self.trace.run.heap.symbols.spelling(*holder).starts_with(b"_");
        is_private
            && self.trace.node(self.change().step).assigned_attribute().is_some()
            && self.trace.run.books().state_of(outer).is_some()
            && self.trace.doubts(Cause::Write, "__setattr__")
    }

    /// A stub of a module has no real thing to put back.
    pub(super) fn is_in_a_stub(&self) -> bool {
        self.change().state.is_none() && self.trace.run.suite.is_stubbed(self.package())
    }

    /// Whoever is handed a patcher, or the exit stack that has entered it, may stop it.
    pub(super) fn by_escape(&mut self) -> bool {
        let Some(patcher) = self.change().patcher else { return false };
        let (project, stack) = (self.trace.run.resolver.project, self.trace.run.stack_of(patcher));
        let holder = stack.unwrap_or(patcher);
        let is_for_other_files = |it: Entry<'a>| {
            it.role == Role::Fixture && self.trace.run.suite.users_of(it.node).next().is_none()
        };
        // A `MonkeyPatch` is handed to tests so that they patch with it, not so that they end it.
        let is_left_to_tests = self.change().kind == "patch"
            && self.trace.entry().is_some_and(is_for_other_files)
            && self.trace.run.hands_out(holder)
            && (stack.is_some() || project.is_in_other_file(project.path(), b"stop", Sought::Use));
        is_left_to_tests && self.trace.doubts(Cause::Escape, "a test of another file")
            || self.trace.may_be_ended_unseen(Atom::Symbol(holder), &[])
    }

    /// What a library's setter gives may undo it: as a context manager, a function or a token.
    pub(super) fn by_its_result(&mut self) -> bool {
        let step = self.change().step;
        let results = self.trace.values(self.trace.node(step), Some(step));
        let run = &self.trace.run;
        let [Fact { atom: result @ Atom::Symbol(id), .. }] = results[..] else { return false };
        let &Symbol::Result { callee: setter, .. } = run.heap.symbols.get(id) else { return false };
        let is_result = |it: Atom| run.heap.last_seen(it) == result;
        let uses_it = |call: &UnseenCall| {
            let arguments = run.steps.get(call.step).arguments.clone().unwrap_or_default();
            let mut given = arguments.values().flat_map(Value::atoms);
            is_result(call.callee) || call.is_cleanup && given.any(is_result)
        };
        self.change().state.is_some()
            && !run.heap.is_standard(setter)
            && (run.ledger.unseen_calls.iter().any(uses_it)
                || self.trace.run.books().ends_by_itself(result))
            && self.doubts(Cause::Call, setter)
    }

    /// A fake or a handler may take itself out when it is first called.
    pub(super) fn by_itself(&mut self) -> bool {
        let fake = self.change().value.only().and_then(|it| self.definition_of(it));
        let Some(fake) = fake.filter(|it| it.kind().is_function()) else { return false };
        let changer = self.trace.node(self.change().step);
        if changer.assigned_attribute().is_none() && changer.assignment_target().is_none() {
            return self.change().state.is_some() && self.is_written_by(fake, true);
        }
        fake.descendants().any(|it| it != changer && has_the_same_target(it, changer))
    }
}

/// Whether code assigns to what an assignment does, going by how the two are spelt.
fn has_the_same_target(code: Node, assignment: Node) -> bool {
    if let Some((owner, name)) = assignment.assigned_attribute() {
        return code
            .assigned_attribute()
            .is_some_and(|(own, own_name)| own_name == name && own.is_spelt_as(owner));
    }
    let targets = code.assignment_target().zip(assignment.assignment_target());
    targets.is_some_and(|(own, target)| own.is_spelt_as(target))
}

/// Whether a function is a plain property that returns what some call gives.
fn is_a_making_property(getter: Definition) -> bool {
    let returns_a_call =
        |it: Node| it.kind() == Kind::Call && it.is_child_of(Kind::ReturnStatement);
    getter.decorators().any(|it| it.text() == b"property")
        && getter.node().descendants().any(returns_a_call)
}

/// Whether a `__setitem__` assigns to an entry or an attribute, or lets another do so.
fn keeps_its_value(setter: Definition) -> bool {
    setter.node().descendants().any(|it| match it.kind() {
        Kind::Subscript | Kind::Attribute if it.field() == Field::Left => true,
        Kind::Call => it.child(Field::Function).is_some_and(|callee| {
            let name = callee.last_name();
            matches!(name, b"__setitem__" | b"__setattr__" | b"setattr" | b"setitem" | b"update")
        }),
        _ => false,
    })
}
