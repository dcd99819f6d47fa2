//! Whether a condition holds, and what each of its outcomes tells.

use crate::flow::state::store::Cell;
use crate::flow::state::symbols::{Identity, Symbol};
use crate::flow::state::value::{Alternative, Atom, Guard, Value};
use crate::flow::{Interpreter, StepId};
use crate::syntax::literal::GAP;
use crate::syntax::{Field, Kind, Node};

/// Of a long `a and b and ...`, only this many parts are remembered.
const MAX_LESSONS: usize = 16;

#[derive(Default)]
pub(crate) struct Condition<'a> {
    pub(crate) value: Value<'a>,
    pub(crate) truth: Option<bool>,
    /// The unknown that decides it, as it must be for the condition to hold.
    pub(crate) guard: Option<Guard>,
    pub(crate) is_assumed: bool,
    /// The step that evaluated it.
    pub(crate) step: Option<StepId>,
    /// What is known when it is false, and when it is true.
    lessons: [Vec<(Cell, Value<'a>)>; 2],
}

impl<'a> Interpreter<'a> {
    /// Evaluates the test of a branch.
    pub(crate) fn condition(&mut self, node: Option<Node<'a>>) -> Condition<'a> {
        let Some(node) = node else { return Condition::default() };
        let outer = std::mem::replace(&mut self.here.is_in_condition, true);
        let mut condition = Condition::default();
        let value = self.step(node, |run| {
            condition = Condition { step: run.steps.current, ..run.logic(node) };
            condition.value.clone()
        });
        self.here.is_in_condition = outer;
        Condition { value, ..condition }
    }

    /// Evaluates an expression, seeing through `not`, `and`, `or` and parentheses.
    pub(crate) fn logic(&mut self, node: Node<'a>) -> Condition<'a> {
        match node.kind() {
            Kind::ParenthesizedExpression => self.condition(node.first_child()),
            Kind::NotOperator => {
                let mut inner = self.condition(node.child(Field::Argument));
                inner.lessons.reverse();
                let value = match inner.truth {
                    Some(holds) => Atom::Bool(!holds).into(),
                    None => self.map(&inner.value, |run, atom| run.negate(atom).into()),
                };
                Condition {
                    value,
                    truth: inner.truth.map(|holds| !holds),
                    guard: inner.guard.map(Guard::opposite),
                    ..inner
                }
            }
            Kind::BooleanOperator => self.short_circuit(node),
            _ => {
                let value = self.compute(node);
                let mut condition = self.judge(value);
                if condition.truth.is_none() {
                    self.narrow(node, &mut condition);
                }
                condition
            }
        }
    }

    fn short_circuit(&mut self, node: Node<'a>) -> Condition<'a> {
        // The outcome of the left side that goes on to the right.
        let goes_on = node.child(Field::Operator).is_some_and(|operator| operator.text() == b"and");
        let left = self.condition(node.child(Field::Left));
        let mut right = None;
        let value = self.branch(&left, |run, holds| {
            if holds == goes_on {
                return right.insert(run.condition(node.child(Field::Right))).value.clone();
            }
            Value(
                left.value
                    .0
                    .iter()
                    .copied()
                    .filter(|&option| run.truth_of(option) != Some(goes_on))
                    .collect(),
            )
        });
        match right {
            None => left,
            Some(right) if left.truth.is_some() => right,
            Some(right) => {
                let truth = right.truth.filter(|&holds| holds != goes_on);
                let mut lessons = [Vec::new(), Vec::new()];
                let both = left.lessons[usize::from(goes_on)]
                    .iter()
                    .chain(&right.lessons[usize::from(goes_on)]);
                lessons[usize::from(goes_on)] = both.take(MAX_LESSONS).cloned().collect();
                Condition {
                    value,
                    truth,
                    guard: None,
                    is_assumed: left.is_assumed || right.is_assumed,
                    lessons,
                    step: None,
                }
            }
        }
    }

    pub(crate) fn judge(&self, value: Value<'a>) -> Condition<'a> {
        let truth = self.truth(&value);
        let guard = value.only_symbol().filter(|id| !id.is_anonymous()).map(|id| {
            match self.symbols.get(id) {
                Symbol::Not(inner) => Guard { condition: *inner, holds: false },
                _ => Guard { condition: id, holds: true },
            }
        });
        let lesson = |holds: bool| {
            guard.map(|guard| {
                (Cell::Truth(guard.condition), Atom::Bool(guard.holds == holds).into())
            })
        };
        let lessons = [false, true].map(|holds| lesson(holds).into_iter().collect());
        Condition { is_assumed: self.is_assumed(&value), value, truth, guard, lessons, step: None }
    }

    pub(crate) fn is_assumed(&self, value: &Value<'a>) -> bool {
        let guards = value
            .0
            .iter()
            .filter_map(|option| option.guard)
            .map(|guard| Atom::Symbol(guard.condition));
        self.assumption.is_some() && self.symbols.traits(value.atoms().chain(guards)).is_assumed
    }

    /// After `if x` or `if x is None`, each side keeps only the values of `x` that lead there.
    fn narrow(&mut self, node: Node<'a>, condition: &mut Condition<'a>) {
        let parts: Vec<_> = if node.kind() == Kind::ComparisonOperator {
            node.tokens().take(4).collect()
        } else {
            vec![node]
        };
        let Some(name) = parts.first().filter(|name| name.kind() == Kind::Identifier) else {
            return;
        };
        let cell = self.variable(*name, name.text());
        let options = self.read(cell);
        let comparison = match parts[..] {
            _ if options.only().is_some() => return,
            [_] => None,
            [_, operator, other]
                if other.first_child().is_none() || other.kind() == Kind::String =>
            {
                let Some(other) = self.aside(|run| run.evaluate(other)).only() else { return };
                Some((operator, other))
            }
            _ => return,
        };
        let mut kept = [Value::default(), Value::default()];
        for &option in &options.0 {
            let atom = comparison.map_or(option.atom, |(operator, other)| {
                self.compare(operator, option.atom, other)
            });
            let truth = self.truth_of(Alternative { atom, ..option });
            for holds in [false, true].into_iter().filter(|&holds| truth != Some(!holds)) {
                kept[usize::from(holds)].add(option);
            }
        }
        for (lessons, value) in
            condition.lessons.iter_mut().zip(kept).filter(|(_, value)| !value.0.is_empty())
        {
            lessons.push((cell, value));
        }
    }

    pub(crate) fn learn(&mut self, condition: &Condition<'a>, holds: bool) {
        for (cell, value) in &condition.lessons[usize::from(holds)] {
            self.store.set(*cell, value.clone());
        }
        if condition.is_assumed {
            self.set_doubt(true);
        }
    }

    /// A cell's value, without the alternatives that the current path rules out.
    pub(crate) fn read(&self, cell: Cell) -> Value<'a> {
        self.possible(self.store.get(cell), self.store.now())
    }

    pub(crate) fn possible(
        &self,
        value: Value<'a>,
        tick: crate::flow::state::store::Tick,
    ) -> Value<'a> {
        let is_ruled_out = |guard: Guard| {
            self.store.get_at(Cell::Truth(guard.condition), tick).only()
                == Some(Atom::Bool(!guard.holds))
        };
        if value.0.len() == 1 {
            return value;
        }
        let kept = Value(
            value
                .0
                .iter()
                .copied()
                .filter(|option| !option.guard.is_some_and(is_ruled_out))
                .collect(),
        );
        if kept.0.is_empty() { value } else { kept }
    }

    pub(crate) fn truth(&self, value: &Value<'a>) -> Option<bool> {
        let mut answers = value.0.iter().map(|&option| self.truth_of(option));
        let first = answers.next()?;
        if answers.all(|other| other == first) { first } else { None }
    }

    pub(crate) fn truth_of(&self, option: Alternative<'a>) -> Option<bool> {
        let id = match option.atom {
            Atom::None => return Some(false),
            Atom::Bool(_) | Atom::Int(_) => return Some(option.atom.integer() != Some(0)),
            Atom::Text(text) => {
                let text = self.symbols.text(text);
                let is_all_gaps = !text.is_empty() && text.iter().all(|&byte| byte == GAP);
                return if is_all_gaps { None } else { Some(!text.is_empty()) };
            }
            Atom::Unset | Atom::Exposed(_) => return None,
            Atom::Symbol(id) => id,
        };
        let known = match self.symbols.get(id) {
            Symbol::Not(inner) => {
                return self
                    .truth_of(Alternative { atom: Atom::Symbol(*inner), ..option })
                    .map(|holds| !holds);
            }
            Symbol::Tuple(_) | Symbol::List => match self.items(option.atom) {
                Some(items) if !items.known.is_empty() => Some(true),
                Some(items) if items.rest.is_none() => Some(false),
                _ => None,
            },
            Symbol::Dict => self.has_entries(id),
            Symbol::Function { .. }
            | Symbol::Method { .. }
            | Symbol::Class { .. }
            | Symbol::Partial { .. }
            | Symbol::Generator { .. }
            | Symbol::Error => Some(true),
            Symbol::Result { callee, .. }
                if self.looks_like_class(*callee) && !self.is_standard(*callee) =>
            {
                Some(true)
            }
            _ => None,
        };
        let by_guard =
            || option.guard.filter(|guard| guard.condition == id).map(|guard| guard.holds);
        known
            .or_else(by_guard)
            .or_else(|| self.store.get(Cell::Truth(id)).only()?.integer().map(|holds| holds != 0))
    }

    pub(crate) fn negate(&mut self, atom: Atom) -> Atom {
        let truth = self.truth(&atom.into());
        match (truth, atom.symbol().filter(|id| !id.is_anonymous())) {
            (Some(holds), _) => Atom::Bool(!holds),
            (None, None) => self.symbols.traits([atom]).unknown(),
            (None, Some(id)) => Atom::Symbol(match self.symbols.get(id) {
                Symbol::Not(inner) => *inner,
                _ => self.symbols.intern(
                    Identity::Not(id),
                    Symbol::Not(id),
                    self.symbols.traits([atom]),
                ),
            }),
        }
    }
}
