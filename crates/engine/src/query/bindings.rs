//! What the captures of a query stand for, at one point of the search.

use smallvec::SmallVec;
use testvet_python::{Fact, Node, StepId};

use super::compile::{Call, Capture};

#[derive(Clone, Copy)]
pub(crate) struct Binding<'a> {
    /// The captured code or, for a value, where it was written.
    pub(crate) node: Option<Node<'a>>,
    /// A step in the activation that the code belongs to.
    pub(super) near: Option<StepId>,
    /// Set if a predicate bound the capture to a value.
    pub(super) value: Option<Fact<'a>>,
    /// For a repeated capture, where the solver keeps all of its nodes.
    pub(super) repeats: Option<u32>,
    /// For words of the rule's own, where the solver keeps them.
    pub(super) said: Option<u32>,
}

impl<'a> Binding<'a> {
    pub(super) fn code(node: Node<'a>, near: Option<StepId>) -> Self {
        Self { node: Some(node), near, value: None, repeats: None, said: None }
    }

    pub(super) fn value(value: Fact<'a>, near: Option<StepId>) -> Self {
        Self { node: value.origin, near, value: Some(value), repeats: None, said: None }
    }
}

/// It is copied at each step of the search, so it only borrows the bindings, from earlier steps.
pub(super) struct Bindings<'b, 'a>(SmallVec<[Option<&'b Binding<'a>>; 16]>);

impl<'b, 'a> Bindings<'b, 'a> {
    pub(super) fn none() -> Self {
        Self(SmallVec::new())
    }

    fn slot(&self, capture: Capture) -> Option<&'b Binding<'a>> {
        *self.0.get(capture.0)?
    }

    pub(super) fn get(&self, capture: Capture) -> Option<Binding<'a>> {
        self.slot(capture).copied()
    }

    pub(super) fn set(&mut self, capture: Capture, binding: Option<&'b Binding<'a>>) {
        while self.0.len() <= capture.0 {
            self.0.push(None);
        }
        self.0[capture.0] = binding;
    }

    /// A copy to which later bindings can be added.
    pub(super) fn copy(&self) -> Bindings<'_, 'a> {
        Bindings(SmallVec::from_slice(&self.0))
    }

    /// What a sub-query starts with: its user's captures or, if it is shared, its parameters.
    pub(super) fn entering(&self, call: &Call) -> Bindings<'_, 'a> {
        let Some(parameters) = &call.query.parameters else { return self.copy() };
        let mut inner = Bindings::none();
        for (&parameter, &argument) in parameters.iter().zip(&call.arguments) {
            inner.set(parameter, self.slot(argument));
        }
        inner
    }

    /// A sub-query's captures are visible afterwards, unless they would hide the user's own.
    pub(super) fn leaving<'c>(
        &'c self,
        call: &Call,
        inner: &'c Bindings<'_, 'a>,
    ) -> Bindings<'c, 'a> {
        let mut merged = self.copy();
        let mut take = |own, other| merged.set(own, self.slot(own).or(inner.slot(other)));
        match &call.query.parameters {
            Some(parameters) => {
                for (&argument, &parameter) in call.arguments.iter().zip(parameters) {
                    take(argument, parameter);
                }
            }
            None => (0..inner.0.len()).for_each(|index| take(Capture(index), Capture(index))),
        }
        merged
    }
}
