//! Whether code that the run didn't follow may put a change back.
//!
//! The project's own code is read for what it writes. Other code can restore only what it could
//! know about: an unknown fixture may well save the whole environment, but not an attribute of some
//! unrelated module.

mod aliases;
mod backing;
mod calls;
mod entries;
mod objects;
mod surroundings;

use rustc_hash::FxHashSet;

use super::summary::summarise;
use super::{Cause, Fact, Outcome, Remark, Trace};
use crate::heap::shared::{Address, Part, covers};
use crate::heap::{Atom, StepId};
use crate::interpret::ledger::Change;
use crate::models::State;
use crate::project::names::QualifiedName;
use crate::pytest::Effect;
use crate::syntax::{Definition, Node, NodeKey};
use crate::truth::Truth;

/// The functions that one function leads to are read this deep, and up to this many.
const MAX_DEPTH: usize = 5;
const MAX_FUNCTIONS: usize = 100;

/// The search for a way back for one change.
struct Search<'t, 'a> {
    trace: &'t mut Trace<'a>,
    index: usize,
    address: Address,
    /// The functions that have been read, each with whether it cleans up.
    read: FxHashSet<(NodeKey, bool)>,
}

impl<'a> Trace<'a> {
    /// The teardown of the entry's class, if it skips a base's that would put a step's change back.
    pub fn teardown_that_skips_the_way_back(&mut self, step: StepId) -> Option<Node<'a>> {
        let (own, skipped) =
            self.run.suite.skipped_teardown(Definition::of(self.entry()?.class?)?)?;
        let steps = self.run.steps.span(step);
        let index = self.run.ledger.changes.iter().position(|it| steps.contains(&it.step.0))?;
        let (address, doubt) = (self.run.ledger.changes[index].address.clone(), self.doubt.take());
        let restores =
            Search { trace: self, index, address, read: FxHashSet::default() }.by_hook(skipped);
        self.doubt = doubt;
        restores.then_some(own.node())
    }

    /// "No" or "unknown".
    pub(super) fn may_be_restored(&mut self, index: usize, outcome: Outcome) -> Truth {
        let address = self.run.ledger.changes[index].address.clone();
        let mut search = Search { trace: self, index, address, read: FxHashSet::default() };
        let may = search.by_a_patch_of_an_unknown_key()
            || search.by_fixture()
            || search.by_base()
            || search.by_wrapper()
            || search.by_later_wrapper()
            || search.by_escape()
            || search.by_itself()
            || search.by_its_result()
            || search.is_through_a_property()
            || search.is_through_a_setter()
            || search.is_through_a_private_object()
            || search.by_call(outcome)
            || outcome == Outcome::Passing && search.by_its_reader()
            || search.by_a_handler()
            || search.by_companion()
            || search.by_its_owner()
            || search.by_another_way_to_its_entry()
            || search.by_another_name()
            || search.is_in_a_stub();
        if may { Truth::Unknown } else { Truth::No }
    }
}

impl<'a> Search<'_, 'a> {
    fn change(&self) -> &Change<'a> {
        &self.trace.run.ledger.changes[self.index]
    }

    /// What was called to get a context manager that is entered around the change.
    fn maker_of(&self, wrapper: Atom) -> Atom {
        self.trace.maker(Fact::new(wrapper, Default::default(), None)).atom
    }

    /// The top-level module of the changed place.
    fn package(&self) -> &[u8] {
        match self.address.first() {
            Some(&Part::Name(name)) => self.trace.run.heap.symbols.spelling(name),
            _ => b"",
        }
    }

    /// Whether code of another package could know about the place.
    fn is_known_to(&self, package: &[u8]) -> bool {
        self.change().state.is_some() || !package.is_empty() && package == self.package()
    }

    fn doubts(&mut self, cause: Cause, code: Atom) -> bool {
        if self.trace.run.suite.models.has_reset(&self.trace.run.heap.name_of(code)) {
            return false;
        }
        let name = self.trace.dotted_name(code);
        self.trace.doubts(cause, name)
    }

    /// The project's function or class that a value is.
    fn definition_of(&mut self, atom: Atom) -> Option<Node<'a>> {
        super::summary::definition_of(&mut self.trace.run, atom)
    }

    /// Whether one function writes to the place in a way that could put it back.
    fn writes(&mut self, summary: &crate::pytest::Summary, is_cleanup: bool) -> Truth {
        let Change { kind, state, .. } = self.change();
        let acts_on_it = |&(own, only_sets): &(&State, bool)| {
            state.is_some_and(|it| std::ptr::eq(it, own)) && (is_cleanup || !only_sets)
        };
        let undoes =
            summary.undoes.iter().any(|it| it == kind) || summary.states.iter().any(acts_on_it);
        // Code that sets whatever keys it is given, such as a loader of settings, restores none.
        let sets_any_key = |it: &Effect| it.only_sets && it.parts.last() == Some(&None);
        let is_kept_as_found =
            |own: &Effect| summary.effects.iter().any(|it| it.is_put_back && it.parts == own.parts);
        let holds_an_object = !self.change().value.symbols().is_empty();
        let effects = summary.effects.iter().filter(|it| !(it.only_fills_a_gap && holds_an_object));
        let effects = effects.filter(|it| is_cleanup || !sets_any_key(it) && !is_kept_as_found(it));
        Truth::from(undoes).or(Truth::any(effects, |it| self.is_written_at(it)))
    }

    fn is_written_at(&mut self, effect: &Effect) -> Truth {
        let run = &mut self.trace.run;
        let part =
            |it: &Option<_>| it.as_deref().map_or(Part::UNKNOWN, |it| run.heap.part_named(it));
        let written: Address = effect.parts.iter().map(part).collect();
        if let [Part::UNKNOWN, name @ Part::Name(_)] = written[..] {
            // To assign `self.config` puts nothing back in the module `config`, or in a class.
            let Some(at) = self.address.iter().rposition(|it| *it == name).filter(|&at| at > 0)
            else {
                return Truth::No;
            };
            let owner = run.heap.name_of_address(&self.address[..at]);
            if effect.is_of_self && run.suite.package().is_module_or_class(&owner) {
                return Truth::No;
            }
        }
        covers(&written, &self.address).or(self.is_another_name(&written).into())
    }

    /// Whether a function, or what it uses, writes to the place in a way that could put it back.
    fn is_written_by(&mut self, first: Node<'a>, is_cleanup: bool) -> bool {
        let suite = self.trace.run.suite.clone();
        let mut waiting = std::collections::VecDeque::from([(first, 0)]);
        for _ in 0..MAX_FUNCTIONS {
            let Some((definition, depth)) = waiting.pop_front() else { break };
            if !self.read.insert((definition.key(), is_cleanup)) {
                continue;
            }
            let summary = summarise(&suite, definition);
            let is_unseen =
                is_cleanup && depth == 0 && summary.has_unseen_manager && self.is_known_to(b"");
            let name = || {
                let name = QualifiedName::defined(suite.resolver.project, definition);
                String::from_utf8_lossy(&name.importable().join(&b'.')).into_owned()
            };
            match self.writes(&summary, is_cleanup).or(if is_unseen {
                Truth::Unknown
            } else {
                Truth::No
            }) {
                // What a test's own call does further down, it may do on some paths only.
                Truth::Yes if is_cleanup || depth == 0 => {
                    let text = format!("`{}` may put it back", name());
                    self.trace.remark = Some(Remark { text, node: Some(definition.name()) });
                    return true;
                }
                Truth::Yes | Truth::Unknown if self.trace.doubts(Cause::Call, name()) => {
                    return true;
                }
                _ => {}
            }
            if depth < MAX_DEPTH {
                waiting.extend(summary.uses.iter().map(|&it| (it, depth + 1)));
            }
        }
        false
    }
}
