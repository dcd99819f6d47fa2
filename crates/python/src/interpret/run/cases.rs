//! A test's parameter cases, and which of them are worth following.

use super::Planner;
use std::cell::Cell;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::marks::Mark;
use crate::heap::{Atom, Symbol, Value};
use crate::limits::MAX_COMBINATIONS;
use crate::source::words;

/// One `parametrize` mark, or one fixture's `params`.
pub(super) struct Axis<'a> {
    pub(super) names: Vec<(Rc<[u8]>, Passing)>,
    /// Never empty.
    pub(super) cases: Vec<Case<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Passing {
    Direct,
    /// To the fixture of that name, as `request.param`.
    Indirect,
}

#[derive(Default)]
pub(super) struct Case<'a> {
    pub(super) values: Vec<Value<'a>>,
    pub(super) marks: Vec<Mark<'a>>,
}

#[derive(Default)]
pub(super) struct Axes<'a>(pub(super) Vec<Axis<'a>>);

impl<'a> Axes<'a> {
    fn combinations(&self) -> usize {
        self.0.iter().fold(1, |product, axis| product.saturating_mul(axis.cases.len()))
    }

    pub(super) fn case_count(&self) -> usize {
        let longest = self.0.iter().map(|axis| axis.cases.len()).max().unwrap_or(1);
        if self.combinations() <= MAX_COMBINATIONS { self.combinations() } else { longest }
    }

    /// For each axis, the index of the case that it takes in one run.
    fn choices(&self, mut run: usize) -> impl Iterator<Item = usize> {
        let runs_all = self.combinations() <= MAX_COMBINATIONS;
        self.0.iter().map(move |axis| {
            let choice = run % axis.cases.len();
            if runs_all {
                run /= axis.cases.len();
            }
            choice
        })
    }

    pub(super) fn chosen(&self, run: usize) -> impl Iterator<Item = (&Axis<'a>, &Case<'a>)> {
        self.0.iter().zip(self.choices(run)).map(|(axis, choice)| (axis, &axis.cases[choice]))
    }

    pub(super) fn parameter(&self, run: usize, name: &[u8], passing: Passing) -> Option<Value<'a>> {
        self.chosen(run).find_map(|(axis, case)| {
            let position =
                axis.names.iter().position(|(own, how)| **own == *name && *how == passing)?;
            Some(case.values.get(position).cloned().unwrap_or_else(Value::unknown))
        })
    }
}

/// One bit for each axis. Those past the 64th share the last.
type AxisSet = u64;

fn bit(axis: usize) -> AxisSet {
    1 << axis.min(63)
}

/// Notes which parameters a run, or a question about it, looked at. A later case that differs only
/// in the others would give the same answers.
#[derive(Default)]
pub(crate) struct Watch {
    /// The current case's values.
    atoms: Vec<(Atom, AxisSet)>,
    read: Cell<AxisSet>,
    current: Option<usize>,
    sets: Vec<AxisSet>,
    /// The cases followed so far, by what was read and its choices there.
    followed: FxHashSet<(AxisSet, Vec<usize>)>,
}

impl Watch {
    pub(crate) fn is_on(&self) -> bool {
        !self.atoms.is_empty()
    }

    pub(crate) fn note_all(&self, atoms: impl IntoIterator<Item = Atom>) {
        for atom in atoms {
            for (_, axes) in self.atoms.iter().filter(|(watched, _)| *watched == atom) {
                self.read.set(self.read.get() | axes);
            }
        }
    }

    fn key(axes: &Axes, case: usize, read: AxisSet) -> (AxisSet, Vec<usize>) {
        let choices = axes.choices(case).enumerate().filter(|(axis, _)| read & bit(*axis) != 0);
        (read, choices.map(|(_, choice)| choice).collect())
    }

    /// Closes the record of the case that was followed last.
    fn finish(&mut self, axes: &Axes) {
        let Some(case) = self.current.take() else { return };
        let read = self.read.get();
        if !self.sets.contains(&read) {
            self.sets.push(read);
        }
        self.followed.insert(Self::key(axes, case, read));
    }

    pub(super) fn start(&mut self, axes: &Axes, case: usize) {
        self.finish(axes);
        self.current = Some(case);
        self.atoms.clear();
        self.read.set(0);
        for (index, (axis, case)) in
            axes.chosen(case).enumerate().filter(|(_, it)| it.0.cases.len() > 1)
        {
            // A value that is unknown here may be known in another case.
            let is_vague = case.values.len() < axis.names.len()
                || case.values.iter().any(|it| it.only().is_none());
            if is_vague || !case.marks.is_empty() {
                self.read.set(self.read.get() | bit(index));
            }
            self.atoms
                .extend(case.values.iter().flat_map(Value::atoms).map(|atom| (atom, bit(index))));
        }
    }

    pub(super) fn is_repeat(&mut self, axes: &Axes, case: usize) -> bool {
        self.finish(axes);
        axes.chosen(case).all(|(_, case)| case.marks.is_empty())
            && self.sets.iter().any(|&read| self.followed.contains(&Self::key(axes, case, read)))
    }
}

impl<'a> Planner<'_, 'a> {
    pub(super) fn parametrize(&mut self, mark: &Mark<'a>) -> Option<Axis<'a>> {
        let mut argument = |name: &str, position| {
            let found = self.run.heap.pick(&mark.arguments, &[name], Some(position));
            found.unwrap_or_else(Value::unknown)
        };
        let (names, values, indirect) =
            (argument("argnames", 0), argument("argvalues", 1), argument("indirect", 2));
        let texts_in = |value: &Value<'a>| -> Option<Vec<_>> {
            let items = self.run.heap.items(value.only()?)?;
            Some(items.known.iter().filter_map(|it| self.run.heap.exact_text(it)).collect())
        };
        let in_one_string = self.run.heap.exact_text(&names);
        let is_single = in_one_string.as_ref().is_some_and(|text| !text.contains(&b','));
        let names = match in_one_string {
            Some(text) => words(&text).map(Rc::from).collect(),
            None => texts_in(&names)?,
        };
        let indirect_names = texts_in(&indirect);
        let passing = |name: &Rc<[u8]>| {
            let is_indirect = match &indirect_names {
                Some(names) => names.contains(name),
                None => self.run.heap.truth(&indirect) == Some(true),
            };
            if is_indirect { Passing::Indirect } else { Passing::Direct }
        };
        let names = names.into_iter().map(|name| (name.clone(), passing(&name))).collect();
        let cases = self.cases(&values, !is_single);
        Some(Axis { names, cases })
    }

    pub(super) fn cases(&mut self, values: &Value<'a>, are_tuples: bool) -> Vec<Case<'a>> {
        let items = self.run.aside(|run| run.items_to_iterate(values));
        let mut cases: Vec<_> =
            items.known.iter().map(|item| self.case(item, are_tuples)).collect();
        if items.rest.is_some() || cases.is_empty() {
            cases.push(Case::default());
        }
        cases
    }

    fn case(&mut self, item: &Value<'a>, is_tuple: bool) -> Case<'a> {
        let symbol = item.only().and_then(|atom| self.run.heap.symbols.of(atom)).cloned();
        if let Some(Symbol::Result { callee, arguments }) = symbol
            && self.run.heap.name_of(callee).ends_with(b"param")
        {
            let marks =
                self.run.heap.pick(&arguments, &["marks"], None).map(|marks| self.marks_in(&marks));
            return Case { values: arguments.positional.clone(), marks: marks.unwrap_or_default() };
        }
        let values =
            if is_tuple { self.run.heap.items_of(item).known.to_vec() } else { vec![item.clone()] };
        Case { values, marks: Vec::new() }
    }
}
