//! Whether a condition holds, and what each of its outcomes tells.

use crate::heap::store::Cell;
use crate::heap::{Alternative, Atom, Guard, StepId, Symbol, Value};
use crate::interpret::Interpreter;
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
                    None => inner.value.map(|atom| self.heap.negate(atom).into()),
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
            let mut deciding = left.value.clone();
            deciding.0.retain(|option| run.heap.truth_of(*option) != Some(goes_on));
            deciding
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
        let truth = self.heap.truth(&value);
        let guard = value.only_symbol().filter(|id| !id.is_anonymous()).map(|id| {
            match self.heap.symbols.get(id) {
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
        self.assumption.is_some()
            && self.heap.symbols.traits(value.atoms().chain(guards)).is_assumed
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
        let options = self.heap.read(cell);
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
                self.heap.compare(operator, option.atom, other)
            });
            let truth = self.heap.truth_of(Alternative { atom, ..option });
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
            self.heap.store.set(*cell, value.clone());
        }
        if condition.is_assumed {
            self.set_doubt(true);
        }
    }
}
