//! A test's decorators, which may run code of the suite around its body.

use super::{Plan, Runner};
use crate::heap::{Arguments, Atom, FrameId, StepId, Symbol, SymbolId, Value};
use crate::interpret::Interpreter;
use crate::limits::deeper;
use crate::syntax::Node;

pub(super) struct Decorator<'a> {
    node: Node<'a>,
    value: Value<'a>,
    step: StepId,
}

/// A test whose wrapper is running.
#[derive(Clone, Copy)]
pub(crate) struct Wrapped {
    function: SymbolId,
    /// It has the test's arguments. `None` once the wrapper has called the test.
    frame: Option<FrameId>,
}

impl<'a> Runner<'_, 'a> {
    /// Evaluates the decorators that may act when the function is called, outermost first.
    pub(super) fn active_decorators(&mut self, plan: &Plan<'a>) -> Vec<Decorator<'a>> {
        let of_class = plan.entry.class.into_iter().flat_map(Node::decorators);
        let mut active = Vec::new();
        for node in of_class.chain(plan.entry.node.decorators()) {
            if self.run.foreign_decorator(node).is_none() {
                let step = self.run.steps.next();
                active.push(Decorator { node, value: self.run.evaluate(node), step });
            }
        }
        active
    }

    /// Runs a test whose arguments are bound, under its decorators.
    pub(super) fn call_decorated(
        &mut self,
        plan: &Plan<'a>,
        all: &[Decorator<'a>],
        frame: FrameId,
    ) {
        self.under_managers(all, &mut |run| run.runner().call_wrapped(plan, all, frame));
    }

    /// A decorator may be a context manager around the body.
    fn under_managers(
        &mut self,
        decorators: &[Decorator<'a>],
        body: &mut dyn FnMut(&mut Interpreter<'a>),
    ) {
        let [Decorator { node, value, step }, inner @ ..] = decorators else {
            return body(self.run);
        };
        let mut rest =
            |run: &mut Interpreter<'a>| deeper(|| run.runner().under_managers(inner, body));
        let symbol = value.only().and_then(|it| self.run.heap.symbols.of(it));
        if !matches!(symbol, Some(Symbol::Generator { .. })) {
            return rest(self.run);
        }
        self.run.continuing(Some(*step), |run| drop(run.enter(value, *node)));
        self.run.inside(value, *node, Some(*step), rest);
    }

    /// Or it may put a function of its own in the test's place, which then calls the test.
    fn call_wrapped(&mut self, plan: &Plan<'a>, decorators: &[Decorator<'a>], frame: FrameId) {
        let function = self.run.heap.definition(plan.entry.node, None);
        let (mut callee, mut outermost) = (Value::from(function), None);
        let own =
            decorators.iter().filter(|it| plan.entry.node.decorators().any(|own| own == it.node));
        for Decorator { node, value, .. } in own.rev() {
            if !self.is_function(value) {
                continue;
            }
            let given = Arguments::of(vec![callee.clone()]);
            let result = self.run.aside(|run| run.call_value(value.clone(), given, *node));
            if self.is_function(&result) && !result.is_same_as(&callee) {
                (callee, outermost) = (result, Some(*node));
            }
        }
        self.run.wrapped = Some(Wrapped { function, frame: Some(frame) });
        let first_call = self.run.ledger.unseen_calls.len();
        if let Some(node) = outermost {
            let receiver = Arguments::of(plan.instance.into_iter().map(Value::from).collect());
            let arguments =
                Arguments { has_more_positional: true, has_more_keywords: true, ..receiver };
            self.run.step(node, |run| {
                let result = run.call_value(callee, arguments, node);
                run.awaited(&result)
            });
        }
        // The wrapper may have left the call to code that can't be seen.
        if let Some(frame) = self.run.wrapped.take().and_then(|it| it.frame) {
            let calls = self.run.ledger.unseen_calls[first_call..].iter();
            let mut results: Vec<_> =
                calls.flat_map(|it| self.run.steps.get(it.step).value.atoms()).collect();
            results.retain(|&it| self.run.books().model_of(it).is_some());
            // Any guard that it made may be around the test, as a child process or a patch is.
            if let Some(node) = outermost {
                self.run.step(node, |run| {
                    results.into_iter().for_each(|it| run.books().entered(it));
                    Value::unknown()
                });
            }
            self.run.activate(frame);
        }
    }

    fn is_function(&self, value: &Value<'a>) -> bool {
        let is_one = |atom| matches!(self.run.heap.symbols.of(atom), Some(Symbol::Function { .. }));
        value.atoms().next().is_some() && value.atoms().all(is_one)
    }

    /// Runs the test, if a wrapper calls just that. A retry would show nothing new.
    pub(crate) fn call_from_wrapper(&mut self, callee: Atom) -> Option<Value<'a>> {
        let is_it = |it: &&mut Wrapped| Atom::Symbol(it.function) == callee;
        let wrapped =
            self.run.wrapped.as_mut().filter(is_it).filter(|_| self.run.heap.asides == 0)?;
        match wrapped.frame.take() {
            Some(frame) => drop(self.run.activate(frame)),
            None => self.run.may_raise(),
        }
        Some(Value::unknown())
    }
}
