//! Whether code that the run didn't follow may put a change back.
//!
//! The project's own code is read for what it writes. Other code can restore only what it could
//! know about: an unknown fixture may well save the whole environment, but not an attribute of some
//! unrelated module.

use rustc_hash::FxHashSet;

use super::summary::summarise;
use super::{Cause, Outcome, Remark, Trace};
use crate::heap::shared::{Address, Part, covers};
use crate::heap::{Arguments, Atom, StepId, Symbol, Value};
use crate::interpret::Phase;
use crate::interpret::ledger::{ATTRIBUTE, Change};
use crate::interpret::run::{Entry, Role};
use crate::project::Sought;
use crate::project::names::{QualifiedName, is_standard_module};
use crate::source::words::Context;
use crate::syntax::{Definition, Field, Kind, Node, NodeKey};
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
        let may = search.by_fixture()
            || search.by_base()
            || search.by_wrapper()
            || search.by_escape()
            || search.by_itself()
            || search.is_through_a_property()
            || search.is_through_a_setter()
            || search.by_call(outcome)
            || search.by_companion();
        if may { Truth::Unknown } else { Truth::No }
    }
}

impl<'a> Search<'_, 'a> {
    fn change(&self) -> &Change<'a> {
        &self.trace.run.ledger.changes[self.index]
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

    fn by_fixture(&mut self) -> bool {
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
        let mut unmodelled = setup
            .unseen(requests)
            .filter(|it| could_know && suite.models.guard_of_fixture(it).is_none());
        let unseen = unmodelled.find(|name| {
            suite.fixture_elsewhere(name).is_none_or(|it| self.is_written_by(it.node(), true))
        });
        unseen.is_some_and(|name| {
            self.trace.doubts(Cause::Fixture, String::from_utf8_lossy(name).into())
        }) || suite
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
            && self.trace.doubts(Cause::Write, String::from_utf8_lossy(fixture.name()).into())
    }

    /// A conftest's fixture is judged alone, but its tests may all get another that cleans up after it.
    fn by_companion(&mut self) -> bool {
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
        restorer.is_some_and(|it| {
            self.trace.doubts(Cause::Branch, String::from_utf8_lossy(it.name()).into())
        })
    }

    fn by_base(&mut self) -> bool {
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
        unknown.is_some_and(|(name, _)| {
            self.trace.doubts(Cause::Base, String::from_utf8_lossy(&name.parts.join(&b'.')).into())
        }) || suite.unfollowed_hooks(class).iter().any(|&hook| self.by_hook(hook))
            || suite
                .assigned_teardown(class)
                .is_some_and(|it| self.trace.doubts(Cause::Call, it.into()))
    }

    /// A summary can't tell whose `stop` or `undo` a method calls, so any may be the patcher's.
    fn by_hook(&mut self, hook: Definition<'a>) -> bool {
        if self.is_written_by(hook.node(), true) {
            return true;
        }
        self.change().patcher.is_some()
            && (hook.spells(b"stop") || hook.spells(b"undo"))
            && self.trace.doubts(Cause::Call, String::from_utf8_lossy(hook.name()).into())
    }

    fn by_wrapper(&mut self) -> bool {
        self.change().wrappers.clone().into_iter().any(|wrapper| {
            let heap = &self.trace.run.heap;
            let maker = self.trace.maker(super::Fact::new(wrapper, Default::default(), None)).atom;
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

    /// A property of the project's may give a new object each time.
    fn is_through_a_property(&mut self) -> bool {
        let mut name = self.trace.run.heap.name_of_address(&self.address[..self.address.len() - 1]);
        while name.parts.len() > 2 {
            let getter = self.trace.run.suite.package().definition_named(&name);
            if let Some(getter) = getter.filter(|it| is_a_making_property(*it)) {
                return self
                    .trace
                    .doubts(Cause::Call, String::from_utf8_lossy(getter.name()).into());
            }
            name.parts.pop();
        }
        false
    }

    /// The project's own `__setitem__` may do anything with the value, other than keep it.
    fn is_through_a_setter(&mut self) -> bool {
        let target = self.trace.node(self.change().step).child(Field::Left);
        if target.is_none_or(|it| it.kind() != Kind::Subscript) {
            return false;
        }
        let mut name = self.trace.run.heap.name_of_address(&self.address[..self.address.len() - 1]);
        name.parts.push(b"__setitem__"[..].into());
        let setter = self.trace.run.suite.package().definition_named(&name);
        setter.is_some_and(|it| !keeps_its_value(it))
            && self.trace.doubts(Cause::Write, "__setitem__".into())
    }

    /// Whoever is handed a patcher may stop it.
    fn by_escape(&mut self) -> bool {
        let Some(patcher) = self.change().patcher else { return false };
        let project = self.trace.run.resolver.project;
        let is_for_other_files = |it: Entry<'a>| {
            it.role == Role::Fixture && self.trace.run.suite.users_of(it.node).next().is_none()
        };
        // A `MonkeyPatch` is handed to tests so that they patch with it, not so that they end it.
        let is_left_to_tests = self.change().kind == "patch"
            && self.trace.entry().is_some_and(is_for_other_files)
            && self.trace.run.hands_out(patcher)
            && project.is_in_other_file(project.path(), b"stop", Sought::Use);
        is_left_to_tests && self.trace.doubts(Cause::Escape, "a test of another file".into())
            || self.trace.may_be_ended_unseen(Atom::Symbol(patcher), &[])
    }

    /// A fake may take itself out when it is first called.
    fn by_itself(&mut self) -> bool {
        let fake = self.change().value.only().and_then(|it| self.definition_of(it));
        let target = self.trace.node(self.change().step).child(Field::Left);
        let (Some(fake), Some(target)) = (fake, target) else { return false };
        let assigns_it_again =
            |it: Node| it.field() == Field::Left && it != target && it.is_spelt_as(target);
        fake.kind().is_function() && fake.descendants().any(assigns_it_again)
    }

    fn by_call(&mut self, outcome: Outcome) -> bool {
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
    /// that the test inherits from the library.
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
                let is_key = is_of_test && self.address.last() == Some(&run.heap.part(name));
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
        let is_standard =
            self.trace.run.heap.is_standard(callee) || self.trace.run.heap.is_pytest(callee);
        for atom in arguments.values().flat_map(Value::atoms) {
            let heap = &mut self.trace.run.heap;
            let is_saved = !heap.is_imported(atom)
                && heap
                    .read_from(atom)
                    .is_some_and(|(source, _)| covers(&source, &self.address).is_yes());
            let is_callback = heap.is_callback(atom)
                || matches!(heap.symbols.of(atom), Some(Symbol::Imported { .. }));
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
                    || class.is_some_and(|it| self.is_written_by(it, true))
            }
            None => {
                // What is taken from a list of callbacks may be any of them.
                let heap = &self.trace.run.heap;
                let is_callback = matches!(heap.symbols.of(callee), Some(Symbol::Unknown))
                    || heap.unseen_method(callee).is_none() && heap.is_lost(&callee.into());
                is_cleanup
                    && (is_callback || !is_standard && self.is_of_owner(callee))
                    && self.doubts(Cause::Call, callee)
            }
        }
    }

    /// Whether a function belongs to a module or an object that holds the place.
    fn is_of_owner(&mut self, callee: Atom) -> bool {
        let heap = &mut self.trace.run.heap;
        let owner = heap.address_of(heap.receiver_of(callee));
        owner.is_some_and(|owner| covers(&owner, &self.address).is_yes())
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
        let undoes = summary.undoes.iter().any(|kind| kind == self.change().kind);
        let symbols = &mut self.trace.run.heap.symbols;
        // Code that sets whatever keys it is given, such as a loader of settings, restores none.
        let effects = summary
            .effects
            .iter()
            .filter(|it| is_cleanup || !it.only_sets || it.parts.last() != Some(&None));
        Truth::from(undoes).or(Truth::any(effects, |effect| {
            let parts = effect
                .parts
                .iter()
                .map(|it| it.as_ref().map_or(Part::UNKNOWN, |it| Part::Name(symbols.text_id(it))));
            covers(&parts.collect::<Address>(), &self.address)
        }))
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
                Truth::Yes => {
                    let text = format!("`{}` may put it back", name());
                    self.trace.remark = Some(Remark { text, node: Some(definition.name()) });
                    return true;
                }
                Truth::Unknown if self.trace.doubts(Cause::Call, name()) => return true,
                _ => {}
            }
            if depth < MAX_DEPTH {
                waiting.extend(summary.uses.iter().map(|&it| (it, depth + 1)));
            }
        }
        false
    }
}

/// Whether a function is a plain property that returns what some call gives.
fn is_a_making_property(getter: Definition) -> bool {
    let returns_a_call = |it: Node| {
        it.kind() == Kind::Call && it.parent().is_some_and(|it| it.kind() == Kind::ReturnStatement)
    };
    getter.decorators().any(|it| it.text() == b"property")
        && getter.node().descendants().any(returns_a_call)
}

/// Whether a `__setitem__` assigns to an entry or an attribute, or lets another do so.
fn keeps_its_value(setter: Definition) -> bool {
    setter.node().descendants().any(|it| match it.kind() {
        Kind::Subscript | Kind::Attribute if it.field() == Field::Left => true,
        Kind::Call => it.child(Field::Function).is_some_and(|callee| {
            let name = callee.child(Field::Attribute).unwrap_or(callee).text();
            matches!(name, b"__setitem__" | b"__setattr__" | b"setattr" | b"setitem" | b"update")
        }),
        _ => false,
    })
}
