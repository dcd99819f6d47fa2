//! The calls that were not followed. One before a change may arrange a way back, and one after may be it.

use super::Search;
use crate::heap::shared::{Part, covers};
use crate::heap::{Arguments, Atom, StepId, Symbol, Value};
use crate::interpret::Phase;
use crate::interpret::ledger::ATTRIBUTE;
use crate::models::State;
use crate::syntax::{Definition, Node};
use crate::trace::summary::summarise;
use crate::trace::{Cause, Outcome};

impl<'a> Search<'_, 'a> {
    pub(super) fn by_call(&mut self, outcome: Outcome) -> bool {
        let (own, before, count) = (
            self.change().step,
            self.change().calls_before,
            self.trace.run.ledger.unseen_calls.len(),
        );
        self.trace.run.budget.spend(count);
        (0..count).any(|index| {
            let call = &self.trace.run.ledger.unseen_calls[index];
            let (step, callee, is_cleanup) = (call.step, call.callee, call.is_cleanup);
            let arguments = self.trace.run.steps.get(step).arguments.clone().unwrap_or_default();
            // The ledger knows all that a call which writes does, as with a mapping's `pop`.
            let run = &self.trace.run;
            if run.steps.writes.contains_key(&step) || run.ends_too_late_for(step, own) {
                false
            } else if index < before {
                !self.trace.run.steps.span(own).contains(&step.0)
                    && (self.may_guard(callee, &arguments)
                        || self.hands_on_a_way_back(&arguments)
                        || self.resets_for_each_test(step, callee))
            } else {
                step != own
                    && (is_cleanup || outcome == Outcome::Passing)
                    && self.may_put_back(callee, &arguments, is_cleanup)
            }
        })
    }

    /// The package may take a variable out as it reads it, deeper than calls are read or, after
    /// set-up that is judged alone, in calls that the run never met.
    pub(super) fn by_its_reader(&mut self) -> bool {
        let Some(&Part::Name(key)) = self.address.last() else { return false };
        if self.change().kind != "environment" {
            return false;
        }
        let (suite, changer) = (self.trace.run.suite.clone(), self.trace.node(self.change().step));
        let remover = suite.package().remover_of(self.trace.run.heap.symbols.spelling(key));
        remover
            .filter(|&it| suite.package().may_reach(changer, it))
            .is_some_and(|it| self.trace.doubts(Cause::Write, it.name()))
    }

    /// A framework that the test drives may run any decorated function of the package, such as a
    /// route or what ends an application.
    pub(super) fn by_a_handler(&mut self) -> bool {
        let (run, change) = (&self.trace.run, self.change());
        if change.state.is_some() || change.patcher.is_some() {
            return false;
        }
        let is_outside = |it: Atom| !run.heap.is_standard(it) && !run.heap.is_pytest(it);
        let mut calls = run.ledger.unseen_calls.iter();
        let may_drive_a_framework =
            !change.wrappers.is_empty() || calls.any(|it| is_outside(it.callee));
        if !may_drive_a_framework {
            return false;
        }
        let project = run.resolver.project;
        let names = self.address.iter().skip(1).rev().take(2).filter_map(|part| match part {
            Part::Name(name) => Some(run.heap.symbols.text(*name)),
            _ => None,
        });
        let names: Vec<_> = names.collect();
        let sources = project.library_imported_by(run.resolver.checked).into_iter();
        let sources = sources.filter(|source| names.iter().any(|it| source.spells(it)));
        let modules: Vec<_> = sources.filter_map(|it| project.module(it.path())).collect();
        let mut functions = modules.iter().flat_map(|it| it.top_level_statements());
        functions.any(|statement| {
            Definition::headed_by(statement).is_some_and(|it| {
                !it.is_class()
                    && it.decorators().next().is_some()
                    && names.iter().any(|name| it.spells(name))
                    && (it.node().is_generator() || removes_something(it))
                    && self.is_written_by(it.node(), false)
            })
        })
    }

    /// Whether set-up calls a function of the project that gives the test's place its value anew.
    fn resets_for_each_test(&mut self, call: StepId, callee: Atom) -> bool {
        let phases = [call, self.change().step].map(|it| self.trace.phase(it));
        // Any other state is read by code that has no such set-up, and a fake by any later test.
        let is_plain = self.change().kind == ATTRIBUTE && self.change().value.symbols().is_empty();
        phases == [Some(Phase::Setup), Some(Phase::Test)]
            && is_plain
            && self.definition_of(callee).is_some_and(|it| self.is_written_by(it, false))
    }

    /// Whether a call was given a local function, a method or a partial to run later, such as a thread's
    /// target, that writes to the place and is not the one that makes the change.
    fn hands_on_a_way_back(&mut self, arguments: &Arguments<'a>) -> bool {
        let changer = self.trace.node(self.change().step);
        arguments.values().flat_map(Value::atoms).any(|atom| {
            let is_own = matches!(
                self.trace.run.heap.symbols.of(atom),
                Some(
                    Symbol::Function { closure: Some(_), .. }
                        | Symbol::Method { .. }
                        | Symbol::Partial { .. }
                )
            );
            let function = if is_own { self.definition_of(atom) } else { None };
            function.is_some_and(|function| {
                !changer.ancestors().any(|it| it == function) && self.is_written_by(function, false)
            })
        })
    }

    /// Whether an earlier call may have arranged a way back: it names the place, or is a method
    /// that the test, or another object of the suite's, inherits from a library.
    fn may_guard(&mut self, callee: Atom, arguments: &Arguments<'a>) -> bool {
        let run = &mut self.trace.run;
        if run.heap.is_standard(callee)
            || run.heap.is_pytest(callee)
            || run.books().is_guard_method(callee)
            || run.books().model_of(callee).is_some()
        {
            return false;
        }
        let is_of_test = run.plan.as_ref().and_then(|it| it.instance).map(Atom::Symbol)
            == Some(run.heap.receiver_of(callee));
        let mut given = arguments.positional.iter().filter_map(Value::only);
        let names_it = match (given.next(), given.next()) {
            (Some(name @ Atom::Text(_)), _) => {
                let owner = run.heap.symbols.of(run.heap.receiver_of(callee));
                let is_inherited = is_of_test || matches!(owner, Some(Symbol::Instance { .. }));
                let is_key = is_inherited && self.address.last() == Some(&run.heap.part(name));
                is_key
                    || run
                        .heap
                        .target(name)
                        .is_some_and(|it| it.len() > 1 && covers(&it, &self.address).is_yes())
            }
            (Some(owner), Some(key @ Atom::Text(_))) => {
                run.heap.address_of(owner).is_some_and(|mut it| {
                    it.push(run.heap.part(key));
                    covers(&it, &self.address).is_yes()
                })
            }
            _ => false,
        };
        // Whoever is handed a guard, such as `monkeypatch`, may use it.
        let is_given_a_guard =
            arguments.values().flat_map(Value::atoms).any(|it| run.books().is_guard(it));
        let is_helper = is_of_test
            || is_given_a_guard
            || matches!(run.heap.symbols.of(callee), Some(Symbol::Function { .. }));
        names_it && self.doubts(Cause::Call, callee)
            || is_helper
                && self.definition_of(callee).is_some_and(|it| self.is_written_by(it, true))
    }

    fn may_put_back(&mut self, callee: Atom, arguments: &Arguments<'a>, is_cleanup: bool) -> bool {
        if self.trace.run.heap.is_builtin(callee, b"exec") {
            return is_cleanup && self.doubts(Cause::Call, callee);
        }
        // The ledger knows all that a call does to a state whose row names the place.
        let meaning = self.trace.run.books().meaning_of(callee, arguments);
        let is_own = |it: &State| self.change().state.is_some_and(|own| std::ptr::eq(own, it));
        if meaning.sets.or(meaning.resets).is_some_and(|it| it.place.is_some() && is_own(it)) {
            return false;
        }
        let is_standard =
            self.trace.run.heap.is_standard(callee) || self.trace.run.heap.is_pytest(callee);
        for atom in arguments.values().flat_map(Value::atoms) {
            let heap = &mut self.trace.run.heap;
            let is_saved = !heap.is_imported(atom)
                && heap
                    .read_from(atom)
                    .is_some_and(|(source, _)| covers(&source, &self.address).is_yes());
            let is_callback = heap.is_callback(atom) || heap.is_dotted_name(atom);
            if is_saved && !is_standard && self.doubts(Cause::Call, callee)
                || is_callback
                    && self.definition_of(atom).is_some_and(|it| {
                        it.kind().is_function() && self.is_written_by(it, is_cleanup)
                    })
            {
                return true;
            }
        }
        match self.definition_of(callee) {
            Some(definition) => {
                // A cleanup may write through what its object was made to keep.
                let class = definition.owning_class().filter(|_| is_cleanup);
                self.is_written_by(definition, is_cleanup)
                    || self.refills_its_object(callee, definition)
                    || class.is_some_and(|it| self.is_written_by(it, true))
            }
            None => {
                // What is taken from a list of callbacks may be any of them.
                let heap = &self.trace.run.heap;
                let is_callback = heap.is_unknown(callee)
                    || heap.unseen_method(callee).is_none() && heap.is_lost(&callee.into());
                is_cleanup
                    && (is_callback || !is_standard && self.is_of_owner(callee))
                    && self.doubts(Cause::Call, callee)
            }
        }
    }

    /// Whether a method of the object that holds the place may write any of its attributes, as
    /// `self.__dict__.update(saved)` does.
    pub(super) fn refills_its_object(&mut self, callee: Atom, method: Node<'a>) -> bool {
        let summary = summarise(&self.trace.run.suite, method);
        method.owning_class().is_some()
            && summary.effects.iter().any(|it| it.parts == [None, None])
            && self.is_of_owner(callee)
            && self.doubts(Cause::Call, callee)
    }

    /// Whether a function belongs to a module or an object that holds the place.
    pub(super) fn is_of_owner(&mut self, callee: Atom) -> bool {
        let heap = &mut self.trace.run.heap;
        let owner = heap.address_of(heap.receiver_of(callee));
        owner.is_some_and(|owner| covers(&owner, &self.address).is_yes())
    }
}

pub(super) fn removes_something(function: Definition) -> bool {
    [&b"pop"[..], b"del", b"clear"].iter().any(|it| function.spells(it))
}
