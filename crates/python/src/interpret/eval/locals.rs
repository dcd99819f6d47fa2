//! The variables of a function that is not running, worked out from the statements that bind them.

use crate::heap::store::Cell;
use crate::heap::{Atom, FrameId, Symbol, Traits, Value};
use crate::interpret::Interpreter;
use crate::interpret::control::alias_of;
use crate::limits::{MAX_MENTIONS, MAX_NAME_CHAIN, deeper};
use crate::syntax::Definition;
use crate::syntax::{Field, Kind, Node};

/// The statement, `with` item or function that a binder is part of.
fn construct_of(binder: Node) -> Option<Node> {
    binder.ancestors().find(|node| {
        node.is_statement()
            || node.kind().is_function()
            || matches!(node.kind(), Kind::Assignment | Kind::WithItem)
    })
}

/// The one binder that gives a use of a name its value on every path, if there is such a one.
fn reaching_binder<'a>(scope: Node<'a>, used: Node<'a>) -> Option<Node<'a>> {
    let (name, start) = (used.text(), used.range().start);
    let has_ended = |binder: &Node| match construct_of(*binder) {
        Some(construct)
            if !construct.kind().is_function() && construct.kind() != Kind::ForStatement =>
        {
            construct.range().end <= start
        }
        _ => binder.range().end <= start,
    };
    let binder = scope.binders(name).rfind(has_ended)?;
    let is_parameter = binder.ancestors().any(|it| it.field() == Field::Parameters);
    // A `with` block always runs, so what it binds holds after it too.
    let is_in_with = |block: &Node| block.is_child_of(Kind::WithStatement);
    let block = binder.ancestors().find(|it| it.kind() == Kind::Block && !is_in_with(it));
    let region = if is_parameter { scope } else { block? };
    let is_loop = |node: &Node| matches!(node.kind(), Kind::ForStatement | Kind::WhileStatement);
    let mut loops = used.ancestors().take_while(|&it| it != region).filter(is_loop);
    let rebinds = |it: Node| {
        scope
            .binders(name)
            .any(|other| other != binder && it.range().contains(&other.range().start))
    };
    if region.range().contains(&start) && !loops.any(rebinds) { Some(binder) } else { None }
}

impl<'a> Interpreter<'a> {
    fn pending(&mut self) -> Value<'a> {
        self.heap.symbols.add(Symbol::Unknown, Traits::PENDING).into()
    }

    /// The value of a name where it is used, in a scope that binds it.
    pub(super) fn local_at(&mut self, scope: Node<'a>, used: Node<'a>) -> Option<Value<'a>> {
        let is_running = self.heap.activation(scope, Some(self.here.frame)).is_some();
        if !is_running
            && used.scope() == scope
            && self.budget.spend(scope.binders(used.text()).count() / 8)
            && let Some(binder) = reaching_binder(scope, used)
        {
            return Some(self.bound_by(binder, used.text()));
        }
        self.local(scope, used.text(), Some(self.here.frame))
    }

    /// A variable of a function, or of a class inside a statement.
    pub(crate) fn local(
        &mut self,
        scope: Node<'a>,
        name: &[u8],
        from: Option<FrameId>,
    ) -> Option<Value<'a>> {
        if let Some(frame) = self.heap.activation(scope, from) {
            let cell = Cell::Variable(frame, scope.index(), self.heap.symbols.text_id(name));
            let value = self.heap.read(cell).where_set();
            if value.is_some() || self.heap.frame(frame).function.is_some() {
                return value;
            }
        }
        // The function isn't running, so its name is known only if every binding agrees.
        let binders: Vec<_> = scope.binders(name).take(MAX_MENTIONS + 1).collect();
        let first = self.bound_by(*binders.first()?, name);
        let agree = binders.len() <= MAX_MENTIONS
            && binders[1..].iter().all(|&it| self.bound_by(it, name).is_same_as(&first));
        Some(if agree { first } else { self.pending() })
    }

    /// The value that one binding gives a name, out of any context.
    fn bound_by(&mut self, binder: Node<'a>, name: &[u8]) -> Value<'a> {
        let key = (binder.key(), self.heap.symbols.text_id(name));
        if let Some(known) = self.known.locals.get(&key) {
            return known.clone();
        }
        let pending = self.pending();
        if self.heap.asides >= MAX_NAME_CHAIN {
            return pending;
        }
        self.known.locals.insert(key, pending.clone());
        let value = deeper(|| {
            self.aside(|run| {
                let value = run.run_binder(binder, name).unwrap_or(pending);
                // What the rest of the function does with it is not followed.
                run.heap.expose(&value, Atom::UNKNOWN);
                value
            })
        });
        self.known.locals.insert(key, value.clone());
        value
    }

    fn run_binder(&mut self, binder: Node<'a>, name: &[u8]) -> Option<Value<'a>> {
        let construct = construct_of(binder)?;
        match construct.kind() {
            Kind::Assignment => drop(self.assignment(construct)),
            Kind::WithItem if alias_of(construct).is_some() => drop(self.enter_item(construct)),
            Kind::ImportStatement | Kind::ImportFromStatement => self.perform(construct),
            Kind::FunctionDefinition | Kind::ClassDefinition if construct.name() == binder => {
                return Some(self.heap.definition(construct, None).into());
            }
            Kind::FunctionDefinition => return self.supplied(construct, binder),
            _ => {}
        }
        let cell = self.variable(binder, name);
        self.heap.read(cell).where_set()
    }

    /// What a parameter is, as far as the function's own header says: `self`, or a patch's mock.
    pub(crate) fn supplied(
        &mut self,
        function: Node<'a>,
        parameter: Node<'a>,
    ) -> Option<Value<'a>> {
        let definition = Definition::of(function)?;
        let is_first = definition.parameters().first()?.name == parameter;
        if is_first && definition.takes_self() && !definition.node().has_decorator(b"classmethod") {
            let class = self.heap.definition(function.owning_class()?, None);
            let instance = self.heap.symbols.add(Symbol::Instance { class }, Traits::PENDING);
            self.heap.mark_exposed(instance, crate::heap::SymbolId::UNKNOWN);
            return Some(instance.into());
        }
        let patch = self.suite.injected(definition, parameter)?;
        Some(self.evaluate_written(patch))
    }
}
