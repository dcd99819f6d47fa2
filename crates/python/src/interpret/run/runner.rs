//! Follows one case of an entry: set-up, body and teardown.

use super::Runner;
use bstr::ByteSlice;

use super::cases::Passing;
use super::wrappers::Decorator;
use super::{Plan, Role};
use crate::heap::{Atom, Symbol, SymbolId, Traits, Value};
use crate::interpret::control::{Action, Owner};
use crate::interpret::{Interpreter, ParameterKind, Phase, parameters};
use crate::limits::{MAX_SETUP_STEPS, deeper};
use crate::pytest::{Fixture, Hook, Stage, Subject};
use crate::syntax::Definition;
use crate::syntax::Node;

/// The names of the fixtures that are asking for others right now, outermost first.
type Asking = Vec<std::rc::Rc<[u8]>>;

impl<'a> Runner<'_, 'a> {
    /// Follows the entry with one set of parameters, in place of any earlier one.
    pub(crate) fn follow_case(&mut self, case: usize) {
        let Some(plan) = self.run.plan.clone() else { return };
        self.run.restart();
        self.run.case = case;
        self.run.watch.start(&plan.axes, case);
        if self.run.assumption.is_some() {
            self.apply_module_skips(plan.entry);
            self.run.planner().apply_conditions_around(plan.entry.node);
            for mark in plan.marks(case) {
                self.run.planner().apply_skip(mark);
            }
        }
        let body = |run: &mut Interpreter<'a>| match plan.entry.role {
            Role::Import => run.run_top_level(plan.entry.node),
            Role::Helper => run.runner().run_helper(plan.entry.node),
            Role::Test | Role::Fixture => run.runner().set_up_and_call(&plan),
        };
        self.run.whatever_happens(body, |run| run.runner().tear_down(&plan));
    }

    pub(super) fn tear_down(&mut self, plan: &Plan<'a>) {
        if plan.setup.is_some() {
            self.run.here.phase = Some(Phase::Teardown);
        }
        self.run.run_cleanups(Owner::TearDown);
        self.run.run_cleanups(Owner::Test);
    }

    /// Runs the module-level statements that may skip the whole file.
    fn apply_module_skips(&mut self, entry: super::Entry<'a>) {
        let module = entry.class.unwrap_or(entry.node).module();
        let is_earlier = |it: &Node| entry.role != Role::Import || it.index() < entry.node.index();
        // pytest imports the conftests and the packages around a module before it.
        let mut outer = self.run.resolver.conftests(module);
        outer.extend(self.run.resolver.packages_around(module));
        outer.retain(|it| it.id() != module.id());
        let before = outer.into_iter().flat_map(|it| it.root().children());
        for statement in before.chain(module.root().children().take_while(is_earlier)) {
            let is_definition = Definition::headed_by(statement).is_some();
            let text = statement.text();
            if !is_definition && (text.contains_str("skip") || text.contains_str("SkipTest")) {
                self.run.run_top_level(statement);
            }
        }
    }

    fn run_helper(&mut self, function: Node<'a>) {
        self.run.here.phase = None;
        let unknown =
            |name| (name, self.run.heap.symbols.add(Symbol::Unknown, Traits::PENDING).into());
        let values = parameters(function).into_iter().map(|it| it.name).map(unknown).collect();
        let frame = self.run.entry_frame(function, None, values);
        self.run.activate(frame);
    }

    /// A fixture runs in its place among those that every test around it gets, but with no test.
    fn set_up_and_call(&mut self, plan: &Plan<'a>) {
        let decorators = self.active_decorators(plan);
        self.run.here.phase = Some(Phase::Setup);
        for stage in plan.setup.iter().flat_map(|setup| &setup.stages) {
            self.run_stage(plan, stage);
        }
        match plan.entry.role {
            Role::Fixture => self.call_fixture(plan),
            _ => self.call_test(plan, &decorators),
        }
    }

    pub(super) fn call_test(&mut self, plan: &Plan<'a>, decorators: &[Decorator<'a>]) {
        self.run.here.phase = Some(Phase::Setup);
        let values = self.arguments_for(plan, plan.entry.node, None, None, &mut Asking::new());
        self.run.here.phase = Some(Phase::Test);
        let frame = self.run.entry_frame(plan.entry.node, None, values);
        self.call_decorated(plan, decorators, frame);
    }

    /// Runs the fixture that is the entry, unless one of its stages has.
    pub(super) fn call_fixture(&mut self, plan: &Plan<'a>) {
        let Some(Subject { function, .. }) = plan.entry.subject() else { return };
        self.run.here.phase = Some(Phase::Setup);
        if self.run.fixture_values.contains_key(&function) {
            return;
        }
        if let Some(fixture) = self.run.suite.as_fixture(function) {
            self.run_fixture(plan, &fixture, plan.entry.node.name(), &mut Asking::new());
        } else if Hook::is_teardown(function.name()) {
            let is_planned =
                |stage: &Stage| matches!(stage, Stage::Hook(it) if it.teardown == Some(function));
            if !plan.setup.iter().flat_map(|setup| &setup.stages).any(is_planned) {
                self.run.defer(
                    Owner::Test,
                    Action::Hook { function: plan.entry.node, request: plan.entry.node.name() },
                );
            }
        } else {
            self.run_hook(plan.entry.node, plan.entry.node.name());
            // No stage has it in a mixin, which becomes a `TestCase` only in its subclasses.
            let teardown = function
                .class()
                .and_then(|it| self.run.suite.teardown_for(it, self.run.suite.hook_name(function)));
            if let Some(teardown) = teardown {
                self.run.defer(
                    Owner::TearDown,
                    Action::Hook { function: teardown.node(), request: plan.entry.node.name() },
                );
            }
        }
    }

    pub(super) fn run_stage(&mut self, plan: &Plan<'a>, stage: &Stage<'a>) {
        let unasked = plan.entry.node.name();
        match stage {
            Stage::Fixture(name) => {
                let request = self.request_for(plan, name).unwrap_or(unasked);
                self.provide(plan, name, request, &mut Asking::new());
            }
            Stage::Hook(hook) => {
                if let Some(setup) = hook.setup {
                    self.run.fixture_values.insert(setup, Value::unknown());
                    self.run_hook(setup.node(), unasked);
                }
                if let Some(function) = hook.teardown.map(Definition::node) {
                    let owner = if hook.precedes_cleanups { Owner::TearDown } else { Owner::Test };
                    self.run.defer(owner, Action::Hook { function, request: unasked });
                }
            }
        }
    }

    /// The entry's parameter through which it needs a fixture, if that isn't there anyway.
    fn request_for(&self, plan: &Plan<'a>, name: &[u8]) -> Option<Node<'a>> {
        let setup = plan.setup.as_ref()?;
        if setup.definitions(name).next()?.is_autouse {
            return None;
        }
        parameters(plan.entry.node).into_iter().map(|parameter| parameter.name).find(|parameter| {
            let mut needed = vec![parameter.text()];
            let mut done = 0;
            while let Some(&next) = needed.get(done)
                && next != name
            {
                let asked = setup
                    .definitions(next)
                    .flat_map(|it| self.run.suite.asked_by(Subject::of(it.function)).to_vec());
                needed.extend(asked.filter(|it| !needed.contains(it)).collect::<Vec<_>>());
                done += 1;
            }
            self.run.budget.spend(done);
            done < needed.len()
        })
    }

    /// Runs `setUp`, `tearDown` or one of their kin.
    pub(crate) fn run_hook(&mut self, function: Node<'a>, request: Node<'a>) {
        let Some(plan) = self.run.plan.clone() else { return };
        if self.run.assumption.is_some() {
            for mark in self.run.planner().decorator_marks(function) {
                self.run.planner().apply_skip(&mark);
            }
        }
        let values = self.arguments_for(&plan, function, None, Some(request), &mut Asking::new());
        let frame = self.run.entry_frame(function, plan.request_for(function, request), values);
        self.bounded(|run| run.activate(frame));
    }

    fn bounded(&mut self, work: impl FnOnce(&mut Interpreter<'a>) -> Value<'a>) -> Value<'a> {
        let last_step = self.run.steps.next().0 + MAX_SETUP_STEPS;
        let outer = std::mem::replace(&mut self.run.here.last_step, last_step);
        let value = work(self.run);
        self.run.here.last_step = outer;
        value
    }

    /// Values for the parameters of a test or fixture. `request` is the entry's parameter that led
    /// here.
    fn arguments_for(
        &mut self,
        plan: &Plan<'a>,
        function: Node<'a>,
        fixture_name: Option<&[u8]>,
        request: Option<Node<'a>>,
        asking: &mut Asking,
    ) -> Vec<(Node<'a>, Value<'a>)> {
        let Some(definition) = Definition::of(function) else { return Vec::new() };
        let own = plan.entry.subject().filter(|it| it.function == definition);
        let subject = own.unwrap_or(Subject::of(definition));
        let (asked, patches) = (self.run.suite.asked_by(subject), self.run.suite.patches(subject));
        let receivers = usize::from(definition.takes_self());
        let mut values = Vec::new();
        for parameter in parameters(function) {
            let name = parameter.name.text();
            let value = match parameter.kind {
                ParameterKind::Positional(0) if receivers == 1 => self.receiver(plan, definition),
                ParameterKind::Positional(index) if index - receivers < patches.len() => {
                    self.run.evaluate_written(patches[index - receivers])
                }
                _ if !asked.contains(&name) => {
                    parameter.default.map_or_else(Value::unknown, |it| self.run.default_value(it))
                }
                _ if name == b"request" => self.request(plan, fixture_name).into(),
                _ => self.provide(plan, name, request.unwrap_or(parameter.name), asking),
            };
            values.push((parameter.name, value));
        }
        values
    }

    /// pytest's `request`, as a test or the fixture of some name gets it.
    fn request(&mut self, plan: &Plan<'a>, fixture: Option<&[u8]>) -> SymbolId {
        let param =
            fixture.and_then(|it| plan.axes.parameter(self.run.case, it, Passing::Indirect));
        self.run.watch.note_all(param.iter().flat_map(Value::atoms));
        let heap = &mut self.run.heap;
        let (request, key) =
            (heap.symbols.add(Symbol::Unknown, Traits::default()), heap.text(b"param"));
        heap.set_field(request, key, param.unwrap_or_else(|| Traits::PENDING.unknown().into()));
        // The test reads through `self` what is put on either.
        if let Some(instance) = plan.instance.filter(|_| fixture.is_some()) {
            for name in [&b"instance"[..], b"cls"] {
                let key = heap.text(name);
                heap.set_field(request, key, instance.into());
            }
        }
        request
    }

    fn receiver(&mut self, plan: &Plan<'a>, method: Definition<'a>) -> Value<'a> {
        let Some(instance) = plan.instance else { return Value::unknown() };
        match self.run.heap.symbols.get(instance) {
            Symbol::Instance { class } if method.node().has_decorator(b"classmethod") => {
                (*class).into()
            }
            _ => instance.into(),
        }
    }

    fn provide(
        &mut self,
        plan: &Plan<'a>,
        name: &[u8],
        request: Node<'a>,
        asking: &mut Asking,
    ) -> Value<'a> {
        if let Some(given) = plan.axes.parameter(self.run.case, name, Passing::Direct) {
            return given;
        }
        // A fixture that asks for its own name gets the one that it overrides.
        let depth = asking.iter().filter(|other| ***other == *name).count();
        let fixture = plan.setup.as_ref().and_then(|setup| setup.definitions(name).nth(depth));
        if let Some(fixture) = fixture
            && !plan.entry.subject().is_some_and(|it| self.run.suite.is_generated(it, name))
        {
            return deeper(|| self.run_fixture(plan, &fixture, request, asking));
        }
        // Alone, a fixture can't tell a plugin's fixture from a parameter of its tests.
        let traits =
            if plan.entry.role == Role::Test { Traits::default() } else { Traits::PENDING };
        let modelled = self.run.books().fixture(name, traits);
        modelled.unwrap_or_else(|| self.run.heap.symbols.add(Symbol::Unknown, traits)).into()
    }

    fn run_fixture(
        &mut self,
        plan: &Plan<'a>,
        fixture: &Fixture<'a>,
        request: Node<'a>,
        asking: &mut Asking,
    ) -> Value<'a> {
        if let Some(value) = self.run.fixture_values.get(&fixture.function) {
            return value.clone();
        }
        let function = fixture.function.node();
        self.run.fixture_values.insert(fixture.function, Value::unknown());
        asking.push(fixture.name.clone());
        let values = self.arguments_for(plan, function, Some(&fixture.name), Some(request), asking);
        asking.pop();
        let frame = self.run.entry_frame(function, plan.request_for(function, request), values);
        let outer = self.run.here.phase.replace(Phase::Setup);
        let value = if function.is_generator() {
            let generator = self.run.generator(frame);
            let value = self.bounded(|run| run.advance(generator));
            self.run.defer(Owner::Test, Action::Resume(generator));
            value
        } else {
            self.bounded(|run| run.activate(frame))
        };
        self.run.here.phase = outer;
        let value = if value.atoms().next().is_none() { Atom::UNKNOWN.into() } else { value };
        self.run.fixture_values.insert(fixture.function, value.clone());
        value
    }

    /// `request.getfixturevalue(name)`.
    pub(crate) fn requested_fixture(&mut self, name: &[u8], call: Node<'a>) -> Option<Value<'a>> {
        let plan = self.run.plan.clone().filter(|plan| plan.setup.is_some())?;
        self.run.late_requests += 1;
        let is_own = call.ancestors().any(|outer| outer == plan.entry.node);
        let request = if is_own { call } else { plan.entry.node.name() };
        let value = self.provide(&plan, name, request, &mut Asking::new());
        let is_parameter = plan.requests.direct.iter().any(|it| **it == *name);
        if !is_parameter && plan.setup.as_ref()?.definitions(name).next().is_none() {
            self.run.books().requested(name);
        }
        self.run.watch.note_all(value.atoms());
        Some(value)
    }
}
