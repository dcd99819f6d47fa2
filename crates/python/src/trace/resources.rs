//! Whether a run closes what it opens.

use super::summary::definition_of;
use super::{Cause, Fact, PathKind, Trace};
use crate::heap::{Atom, StepId, Symbol, Value};
use crate::interpret::ledger::{UnseenCall, has_to_raise};
use crate::limits::MAX_NAME_CHAIN;
use crate::models::Resource;
use crate::project::names::QualifiedName;
use crate::syntax::{Definition, Field, Kind, Node};
use crate::truth::Truth;

impl<'a> Trace<'a> {
    /// Whether a call opens a resource of some kinds that is still open after a test has passed.
    pub fn leaves_open(&mut self, call: Node<'a>, near: StepId, kinds: &[String]) -> Truth {
        let Some(step) = self.step_of(call, near).filter(|_| !has_to_raise(call)) else {
            return Truth::No;
        };
        let models = self.run.suite.models;
        Truth::any(self.values(call, Some(near)), |object| {
            // A helper's call has the same value, but didn't open it.
            if object.origin != Some(call) {
                return Truth::No;
            }
            let (names, resolver) = (self.names_of_maker(object.atom), self.run.resolver);
            let is_it = |it: &&Resource| {
                kinds.contains(&it.kind)
                    && names.iter().any(|name| resolver.is_any_of(name, &it.opened_by))
            };
            let resource = models.resources.iter().find(is_it);
            resource.map_or(Truth::No, |it| self.is_left_open(step, object, it))
        })
    }

    /// What was called to make an object: as that is spelt, and as the project's package defines it.
    fn names_of_maker(&mut self, object: Atom) -> Vec<QualifiedName> {
        let Some(&Symbol::Result { callee, .. }) = self.run.heap.symbols.of(object) else {
            return vec![(*self.run.heap.class_name_of(object)).clone()];
        };
        let defined = definition_of(&mut self.run, callee).map(|it| {
            let name = QualifiedName::defined(self.run.resolver.project, it);
            QualifiedName::imported(&name.importable().join(&b'.'))
        });
        defined.into_iter().chain([(*self.run.heap.name_of(callee)).clone()]).collect()
    }

    /// The function that a step is in, and those that called it.
    fn functions_around(&self, step: StepId) -> Vec<Definition<'a>> {
        let calls = self.callers(step).into_iter().filter(|it| it.step.is_some()).map(|it| it.node);
        calls.chain([self.node(step)]).filter_map(Definition::around).collect()
    }

    fn is_left_open(&mut self, opening: StepId, object: Fact<'a>, resource: &Resource) -> Truth {
        if self.run.ledger.guarded.iter().any(|(step, _)| *step == opening) {
            return Truth::No;
        }
        if self.may_be_ended_unseen(object.atom, &resource.used_by)
            || self.may_be_closed_by_the_package(opening, object.atom, resource)
        {
            return Truth::Unknown;
        }
        let mut closings = Vec::new();
        for index in 0..self.run.ledger.unseen_calls.len() {
            let call = &self.run.ledger.unseen_calls[index];
            let (step, callee) = (call.step, call.callee);
            if self.run.steps.get(step).after <= opening.0 {
                continue;
            }
            let arguments = self.run.steps.get(step).arguments.clone().unwrap_or_default();
            let reset = self.run.books().meaning_of(callee, &arguments).restores;
            if reset.is_some_and(|it| it.undoes(&resource.kind)) {
                closings.push((step, Truth::Yes));
            }
            let Some((owner, name)) = self.run.heap.unseen_method(callee) else { continue };
            if !resource.closed_by.iter().any(|it| *it.as_bytes() == *name) {
                continue;
            }
            if self.may_close_along(owner, object) && !self.run.ends_too_late_for(step, opening) {
                closings.push((step, Truth::Unknown));
                continue;
            }
            // `Pool.close(pool)` is `pool.close()`.
            let first = arguments.positional.first().and_then(Value::only);
            let owner = first.filter(|_| self.run.heap.is_imported(owner)).unwrap_or(owner);
            let is_it =
                self.is_same(object, Fact { atom: self.run.heap.last_seen(owner), ..object });
            let callees = self
                .node(step)
                .child(Field::Function)
                .map_or(1, |it| self.values(it, Some(step)).len());
            // A global's value is not known, but it can't be this if the code that opened it has no such name.
            let receiver =
                self.node(step).child(Field::Function).and_then(|it| it.child(Field::Object));
            let global = receiver.filter(|it| it.module().is_declared_global(it.text()));
            let is_another = global.is_some_and(|it| {
                !self.functions_around(opening).iter().any(|function| function.spells(it.text()))
            });
            if is_it != Truth::No && !is_another {
                closings.push((step, if callees > 1 { Truth::Unknown } else { is_it }));
            }
        }
        let is_cut_off = self.is_cut_off(&self.steps_after(opening));
        match closings.is_empty() {
            _ if is_cut_off || object.atom == Atom::UNKNOWN => Truth::Unknown,
            // If nothing closes it, it doesn't matter which paths can be taken.
            true => Truth::Yes,
            false => match self.on_every_path(opening, PathKind::Passing, &closings) {
                Truth::Unknown if self.ignores_closing(closings[0].0) => Truth::Yes,
                is_closed => !is_closed,
            },
        }
    }

    /// Whether to close one object may be to close a resource: it is what the opener is a method of, or
    /// what a chain of calls on the resource gave, where that is the resource again or all that was kept.
    fn may_close_along(&mut self, closed: Atom, resource: Fact<'a>) -> bool {
        let heap = &self.run.heap;
        let mut atom = heap.last_seen(closed);
        if let Some(&Symbol::Result { callee, .. }) = heap.symbols.of(resource.atom)
            && atom != Atom::UNKNOWN
            && atom == heap.last_seen(heap.receiver_of(callee))
        {
            return true;
        }
        let is_unnamed = resource.origin.is_some_and(|it| it.field() == Field::Object);
        for _ in 0..MAX_NAME_CHAIN {
            atom = match self.run.heap.symbols.of(atom).cloned() {
                Some(Symbol::Attribute { of, .. }) if is_unnamed => of,
                Some(Symbol::Result { callee, .. })
                    if is_unnamed
                        || definition_of(&mut self.run, callee).is_some_and(returns_self) =>
                {
                    self.run.heap.receiver_of(callee)
                }
                _ => return false,
            };
            if self.run.heap.last_seen(atom) == resource.atom {
                return true;
            }
        }
        false
    }

    /// Whether a later cleanup, or another method of the object, is the project's own and calls a closing method.
    fn may_be_closed_by_the_package(
        &mut self,
        opening: StepId,
        object: Atom,
        resource: &Resource,
    ) -> bool {
        (0..self.run.ledger.unseen_calls.len()).any(|index| {
            let UnseenCall { step, callee, is_cleanup } = self.run.ledger.unseen_calls[index];
            let is_of_it = self.run.heap.last_seen(self.run.heap.receiver_of(callee)) == object;
            let is_candidate = is_of_it || is_cleanup && step.0 > opening.0;
            let function = is_candidate.then(|| definition_of(&mut self.run, callee)).flatten();
            let is_closer = |name: &[u8]| resource.closed_by.iter().any(|it| it.as_bytes() == name);
            let closes = |it: Node| {
                it.field() == Field::Function
                    && it.child(Field::Attribute).is_some_and(|it| is_closer(it.text()))
            };
            function.is_some_and(|it| !is_closer(it.name().text()) && it.descendants().any(closes))
                && !self.run.suite.models.has_reset(&self.run.heap.name_of(callee))
                && {
                    let name = self.dotted_name(callee);
                    self.doubts(Cause::Call, name)
                }
        })
    }

    /// Notes a doubt about whether a step closes the resource. Returns whether it is being taken not to.
    fn ignores_closing(&mut self, step: StepId) -> bool {
        let function = Definition::around(self.node(step));
        function.is_some_and(|it| !self.doubts(Cause::Branch, it.name()))
    }
}

fn returns_self(method: Node) -> bool {
    method.descendants().any(|it| {
        it.kind() == Kind::ReturnStatement
            && it.first_child().is_some_and(|it| it.text() == b"self")
    })
}
