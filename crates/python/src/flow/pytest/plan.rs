//! Runs an entry as pytest would: its fixtures first, once for each parameter case.

use std::rc::Rc;

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use super::fixtures::{Fixture, Level, is_xunit_setup};
use super::marks::Mark;
use super::{Entry, Role};
use crate::flow::{
    Assumption, Atom, ParameterKind, Phase, Run, Symbol, SymbolId, Traits, Value, parameters,
};
use crate::limits::{MAX_COMBINATIONS, deeper};
use crate::semantic::Context;
use crate::source::pieces::PieceKind;
use crate::syntax::Node;

/// What is known of an entry before any of its code runs.
pub(crate) struct Plan<'a> {
    pub(super) entry: Entry<'a>,
    marks: Vec<Mark<'a>>,
    /// Each place that offers fixtures, closest first, with its automatic and renamed ones.
    levels: Vec<(Level<'a>, Vec<Fixture<'a>>)>,
    /// The fixtures that run without being asked for.
    automatic: Vec<Fixture<'a>>,
    /// The names in `usefixtures`.
    used: Vec<Rc<[u8]>>,
    /// The name of every fixture that is needed, whether or not it can be seen.
    pub(super) fixture_names: FxHashSet<Rc<[u8]>>,
    axes: Vec<Axis<'a>>,
    /// `self`, in a method.
    instance: Option<SymbolId>,
}

/// One `parametrize` mark, or one fixture's `params`.
struct Axis<'a> {
    /// Each name, and whether it goes to the fixture of that name as `request.param`.
    names: Vec<(Rc<[u8]>, bool)>,
    /// Never empty.
    cases: Vec<Case<'a>>,
}

#[derive(Default)]
struct Case<'a> {
    values: Vec<Value<'a>>,
    marks: Vec<Mark<'a>>,
}

impl<'a> Plan<'a> {
    fn combinations(&self) -> usize {
        self.axes.iter().fold(1, |product, axis| product.saturating_mul(axis.cases.len()))
    }

    /// Each axis with the case that it takes in the run with this index.
    fn chosen(&self, index: usize) -> impl Iterator<Item = (&Axis<'a>, &Case<'a>)> {
        let runs_all = self.combinations() <= MAX_COMBINATIONS;
        self.axes.iter().scan(index, move |rest, axis| {
            let case = &axis.cases[*rest % axis.cases.len()];
            *rest /= if runs_all { axis.cases.len() } else { 1 };
            Some((axis, case))
        })
    }

    fn parameter(&self, index: usize, name: &[u8], is_indirect: bool) -> Option<Value<'a>> {
        self.chosen(index).find_map(|(axis, case)| {
            let position = axis
                .names
                .iter()
                .position(|(own, indirect)| **own == *name && *indirect == is_indirect)?;
            Some(case.values.get(position).cloned().unwrap_or_else(Value::unknown))
        })
    }

    /// The marks in one case, closest first.
    pub(super) fn marks(&self, index: usize) -> impl Iterator<Item = &Mark<'a>> {
        self.chosen(index).flat_map(|(_, case)| &case.marks).chain(&self.marks)
    }
}

/// The parameters through which a test or fixture asks for fixtures.
fn requests(function: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let is_asking = !is_xunit_setup(function.name().text());
    let named = parameters(function).into_iter().skip(usize::from(takes_self(function)));
    named
        .filter(move |parameter| is_asking && parameter.default.is_none())
        .filter(|parameter| {
            matches!(parameter.kind, ParameterKind::Positional(_) | ParameterKind::KeywordOnly)
        })
        .map(|parameter| parameter.name)
}

fn takes_self(function: Node<'_>) -> bool {
    function.owning_class().is_some() && !function.is_static_method()
}

impl<'a> Run<'a> {
    /// Prepares to follow an entry. Nothing has run until [`Self::follow_case`].
    pub fn of(context: Context<'a>, entry: Entry<'a>, assumption: Option<Assumption>) -> Self {
        let mut run = Self::new(context, assumption);
        let (marks, levels, automatic, used, fixture_names, axes) = Default::default();
        let mut plan =
            Plan { entry, marks, levels, automatic, used, fixture_names, axes, instance: None };
        if matches!(entry.role, Role::Test | Role::Fixture) {
            run.prepare(&mut plan);
        }
        run.plan = Some(Rc::new(plan));
        run
    }

    fn prepare(&mut self, plan: &mut Plan<'a>) {
        let entry = plan.entry;
        plan.instance =
            entry.class.map(|class| self.definition(class, None)).map(|class| self.instance(class));
        plan.levels = self
            .levels(entry)
            .into_iter()
            .map(|level| (level, self.special_fixtures(level)))
            .collect();
        let autouse = plan
            .levels
            .iter()
            .rev()
            .flat_map(|(_, special)| special)
            .filter(|fixture| fixture.is_autouse);
        plan.automatic = autouse
            .filter_map(|fixture| self.find_fixture(&plan.levels, &fixture.name, &[]))
            .collect();
        let function = self.definition(entry.node, None);
        let mut waiting =
            Vec::from_iter(self.as_fixture(Atom::Symbol(function), entry.node.name().text()));
        if entry.role == Role::Test {
            plan.automatic.extend(self.xunit_setup(entry));
            plan.marks = self.marks_of(entry);
            plan.axes = plan
                .marks
                .iter()
                .filter(|mark| *mark.name == *b"parametrize")
                .filter_map(|mark| self.parametrize(mark))
                .collect();
            let listed = plan
                .marks
                .iter()
                .filter(|mark| *mark.name == *b"usefixtures")
                .flat_map(|mark| &mark.arguments.positional);
            let settings =
                self.context.project.folder_of(self.context.checked.path()).pytest.clone();
            plan.used = listed
                .filter_map(|name| self.exact_text(name))
                .chain(settings.usefixtures.iter().map(|name| name.as_bytes().into()))
                .collect();
        } else if waiting.iter().any(|fixture| fixture.is_autouse) {
            // Only those that run before this one.
            plan.automatic.truncate(
                plan.automatic.iter().position(|fixture| fixture.node == entry.node).unwrap_or(0),
            );
        }
        waiting.extend(plan.automatic.iter().cloned());

        let mut names: Vec<Rc<[u8]>> = plan
            .used
            .iter()
            .cloned()
            .chain(requests(entry.node).map(|name| name.text().into()))
            .collect();
        let mut seen = FxHashSet::default();
        while !names.is_empty() || !waiting.is_empty() {
            for name in std::mem::take(&mut names) {
                if plan.fixture_names.insert(name.clone())
                    && plan.parameter(0, &name, false).is_none()
                {
                    waiting.extend(self.find_fixture(&plan.levels, &name, &[]));
                }
            }
            let Some(fixture) = waiting.pop().filter(|fixture| seen.insert(fixture.function))
            else {
                continue;
            };
            plan.fixture_names.insert(fixture.name.clone());
            names.extend(requests(fixture.node).map(|name| name.text().into()));
            if requests(fixture.node).any(|name| *name.text() == *fixture.name) {
                waiting.extend(self.find_fixture(&plan.levels, &fixture.name, &[fixture.function]));
            }
            if let Some(params) =
                fixture.params.filter(|_| plan.parameter(0, &fixture.name, true).is_none())
            {
                plan.axes.push(Axis {
                    cases: self.cases(&params, false),
                    names: vec![(fixture.name, true)],
                });
            }
        }
    }

    fn parametrize(&mut self, mark: &Mark<'a>) -> Option<Axis<'a>> {
        let mut argument = |name: &str, position| {
            self.pick(&mark.arguments, &[name], Some(position)).unwrap_or_else(Value::unknown)
        };
        let (names, values, indirect) =
            (argument("argnames", 0), argument("argvalues", 1), argument("indirect", 2));
        let texts_in = |value: &Value<'a>| {
            Some(
                self.items(value.only()?)?
                    .0
                    .iter()
                    .filter_map(|name| self.exact_text(name))
                    .collect::<Vec<_>>(),
            )
        };
        let in_one_string = self
            .exact_text(&names)
            .map(|text| crate::source::words(&text).map(Rc::from).collect::<Vec<_>>());
        let is_single = in_one_string.as_ref().is_some_and(|names| names.len() == 1);
        let indirect_names = texts_in(&indirect);
        let is_indirect = |name: &Rc<[u8]>| {
            indirect_names
                .as_ref()
                .map_or(self.truth(&indirect) == Some(true), |names| names.contains(name))
        };
        let names = in_one_string
            .or_else(|| texts_in(&names))?
            .into_iter()
            .map(|name| (name.clone(), is_indirect(&name)))
            .collect();
        Some(Axis { names, cases: self.cases(&values, !is_single) })
    }

    fn cases(&mut self, values: &Value<'a>, are_tuples: bool) -> Vec<Case<'a>> {
        let (items, is_complete) =
            values.only().and_then(|atom| self.items(atom)).unwrap_or_default();
        let mut cases = Vec::new();
        for item in items.iter() {
            let symbol = item.only().and_then(|atom| self.symbols.of(atom)).cloned();
            cases.push(match symbol {
                Some(Symbol::Result { callee, arguments })
                    if self
                        .name_of(callee)
                        .parts
                        .last()
                        .is_some_and(|name| **name == *b"param") =>
                {
                    let marks =
                        self.pick(&arguments, &["marks"], None).map(|marks| self.marks_in(&marks));
                    Case { values: arguments.positional.clone(), marks: marks.unwrap_or_default() }
                }
                _ if are_tuples => Case {
                    values: item
                        .only()
                        .and_then(|atom| self.items(atom))
                        .unwrap_or_default()
                        .0
                        .to_vec(),
                    marks: Vec::new(),
                },
                _ => Case { values: vec![item.clone()], marks: Vec::new() },
            });
        }
        if !is_complete || cases.is_empty() {
            cases.push(Case::default());
        }
        cases
    }

    pub fn entry(&self) -> Option<Entry<'a>> {
        self.plan.as_ref().map(|plan| plan.entry)
    }

    pub fn case(&self) -> usize {
        self.case
    }

    pub fn case_count(&self) -> usize {
        let Some(plan) = &self.plan else { return 0 };
        let longest = plan.axes.iter().map(|axis| axis.cases.len()).max().unwrap_or(1);
        Some(plan.combinations()).filter(|&all| all <= MAX_COMBINATIONS).unwrap_or(longest)
    }

    /// Follows the entry with one set of parameters, in place of any earlier one.
    pub fn follow_case(&mut self, case: usize) {
        let Some(plan) = self.plan.clone() else { return };
        self.restart();
        self.case = case;
        let entry = plan.entry;
        if self.assumption.is_some() {
            self.apply_module_skips(entry);
            plan.marks(case).for_each(|mark| self.apply_skip(mark));
        }
        let function = self.definition(entry.node, None);
        match entry.role {
            Role::Import => self.run_piece(entry.node),
            Role::Helper => {
                let unknown =
                    |name| (name, self.symbols.add(Symbol::Unknown, Traits::PENDING).into());
                let values = parameters(entry.node)
                    .into_iter()
                    .map(|parameter| parameter.name)
                    .map(unknown)
                    .collect();
                self.start(function, None, None, values);
            }
            Role::Test | Role::Fixture => {
                // A decorator may be a context manager around the body.
                entry
                    .node
                    .decorators()
                    .filter(|decorator| !decorator.text().contains_str("parametrize"))
                    .for_each(|decorator| drop(self.evaluate(decorator)));
                let unasked = entry.node.name();
                plan.automatic.iter().for_each(|fixture| {
                    drop(self.run_fixture(&plan, fixture, unasked, &mut vec![function]))
                });
                plan.used
                    .iter()
                    .for_each(|name| drop(self.provide(&plan, name, unasked, &mut Vec::new())));
                let own_name = self
                    .as_fixture(Atom::Symbol(function), unasked.text())
                    .map(|fixture| fixture.name);
                let values = self.arguments_for(
                    &plan,
                    entry.node,
                    own_name.as_deref(),
                    None,
                    &mut vec![function],
                );
                self.start(
                    function,
                    Some(if entry.role == Role::Test { Phase::Test } else { Phase::Fixture }),
                    None,
                    values,
                );
            }
        }
        self.finish();
    }

    /// Runs the module-level statements that may skip the whole file.
    fn apply_module_skips(&mut self, entry: Entry<'a>) {
        let module = entry.class.unwrap_or(entry.node).module();
        let before = if entry.role == Role::Import { entry.node.piece() } else { usize::MAX };
        for (index, piece) in module.members_of(None).take_while(|(index, _)| *index < before) {
            let text = module.piece_text(piece);
            if piece.kind == PieceKind::Statement
                && (text.contains_str("skip") || text.contains_str("SkipTest"))
            {
                self.run_piece(module.syntax(index));
            }
        }
    }

    /// Values for the parameters of a test or fixture. `request` is the entry's parameter that led here.
    fn arguments_for(
        &mut self,
        plan: &Plan<'a>,
        function: Node<'a>,
        fixture_name: Option<&[u8]>,
        request: Option<Node<'a>>,
        active: &mut Vec<SymbolId>,
    ) -> Vec<(Node<'a>, Value<'a>)> {
        let asked: Vec<_> = requests(function).collect();
        let mut values = Vec::new();
        for (index, parameter) in parameters(function).into_iter().enumerate() {
            let value = match parameter.name.text() {
                _ if index == 0 && takes_self(function) => {
                    plan.instance.map_or_else(Value::unknown, Value::from)
                }
                _ if !asked.contains(&parameter.name) => parameter
                    .default
                    .map_or_else(Value::unknown, |default| self.default_value(default)),
                b"request" => {
                    let param = fixture_name.and_then(|name| plan.parameter(self.case, name, true));
                    self.object_with(
                        b"param",
                        param.unwrap_or_else(|| Traits::PENDING.unknown().into()),
                    )
                    .into()
                }
                name => self.provide(plan, name, request.unwrap_or(parameter.name), active),
            };
            values.push((parameter.name, value));
        }
        values
    }

    fn provide(
        &mut self,
        plan: &Plan<'a>,
        name: &[u8],
        request: Node<'a>,
        active: &mut Vec<SymbolId>,
    ) -> Value<'a> {
        let given = plan.parameter(self.case, name, false);
        let from_fixture = || {
            let fixture = self.find_fixture(&plan.levels, name, active)?;
            Some(deeper(|| self.run_fixture(plan, &fixture, request, active)))
        };
        given.or_else(from_fixture).unwrap_or_else(|| {
            // Alone, a fixture can't tell a plugin's fixture from a parameter of its tests.
            self.symbols
                .add(
                    Symbol::Unknown,
                    if plan.entry.role == Role::Test { Traits::default() } else { Traits::PENDING },
                )
                .into()
        })
    }

    fn run_fixture(
        &mut self,
        plan: &Plan<'a>,
        fixture: &Fixture<'a>,
        request: Node<'a>,
        active: &mut Vec<SymbolId>,
    ) -> Value<'a> {
        if let Some(value) = self.fixture_values.get(&fixture.function) {
            return value.clone();
        }
        self.fixture_values.insert(fixture.function, Value::unknown());
        active.push(fixture.function);
        let values =
            self.arguments_for(plan, fixture.node, Some(&fixture.name), Some(request), active);
        active.pop();
        let value = self.start(fixture.function, Some(Phase::Fixture), Some(request), values);
        self.fixture_values.insert(fixture.function, value.clone());
        value
    }

    /// `request.getfixturevalue(name)`.
    pub(crate) fn requested_fixture(&mut self, name: &[u8], call: Node<'a>) -> Option<Value<'a>> {
        let plan = self.plan.clone().filter(|plan| plan.entry.role != Role::Helper)?;
        let request = if call.ancestors().any(|outer| outer == plan.entry.node) {
            call
        } else {
            plan.entry.node.name()
        };
        Some(self.provide(&plan, name, request, &mut Vec::new()))
    }

    /// Whether the test has one of these marks in the current case. Only a test can tell.
    pub fn has_mark(&self, names: &[String]) -> Option<bool> {
        let plan = self.plan.as_ref().filter(|plan| plan.entry.role == Role::Test)?;
        let certainty = plan
            .marks(self.case)
            .filter(|mark| names.iter().any(|name| *name.as_bytes() == *mark.name))
            .map(|mark| mark.is_certain)
            .max();
        certainty.map_or(Some(false), |is_certain| is_certain.then_some(true))
    }
}
