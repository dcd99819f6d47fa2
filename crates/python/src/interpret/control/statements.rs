//! Simple statements, definitions, `if` and `match`.

use super::Jump;
use crate::heap::{Atom, Traits, Value};
use crate::interpret::Interpreter;
use crate::interpret::paths::When;
use crate::syntax::{Field, Kind, Node};

const MAX_NESTED_CLAUSES: usize = 16;

/// Whether a statement is only a string, with no field to evaluate.
fn is_inert_text(statement: Node) -> bool {
    statement.children().all(|it| {
        it.kind() == Kind::String && it.children_of_kind(Kind::Interpolation).next().is_none()
    })
}

impl<'a> Interpreter<'a> {
    pub(crate) fn block(&mut self, block: Option<Node<'a>>) {
        for statement in block.into_iter().flat_map(Node::children) {
            if !self.here.is_live {
                break;
            }
            match self.here.resuming {
                Some(resumption) => self.resume_in(statement, resumption),
                None => self.execute(statement),
            }
        }
    }

    pub(crate) fn execute(&mut self, node: Node<'a>) {
        let node = node.child(Field::Definition).unwrap_or(node);
        // A function's step is its activation, not its definition.
        if node.kind() == Kind::FunctionDefinition {
            return self.define(node);
        }
        self.step(node, |run| {
            run.perform(node);
            Atom::None.into()
        });
    }

    pub(crate) fn perform(&mut self, node: Node<'a>) {
        if node.has_error() && node.children_of_kind(Kind::Block).next().is_none() {
            return self.forget_names_in(node);
        }
        match node.kind() {
            Kind::ExpressionStatement if is_inert_text(node) => {}
            Kind::ExpressionStatement => self.evaluate_children(node),
            Kind::ImportStatement | Kind::ImportFromStatement => {
                self.may_raise();
                for import in
                    node.module().imports_in(node.range()).iter().filter(|it| !it.is_star())
                {
                    let value = self.import(node.module(), import);
                    self.books().imported(import, node, &value);
                    self.set_variable(node, import.bound_name(), value);
                }
            }
            Kind::FunctionDefinition | Kind::ClassDefinition => self.define(node),
            Kind::IfStatement => {
                let later = node.children().filter(|child| child.field() == Field::Alternative);
                self.if_chain(&[node].into_iter().chain(later).collect::<Vec<_>>());
            }
            Kind::ForStatement | Kind::WhileStatement => self.run_loop(node),
            Kind::TryStatement => self.try_statement(node),
            Kind::WithStatement => self.with_statement(node),
            Kind::MatchStatement => self.match_statement(node),
            Kind::ReturnStatement => {
                let value = node.first_child().map_or(Atom::None.into(), |it| self.evaluate(it));
                self.leave(&value);
            }
            Kind::RaiseStatement => {
                let raised: Vec<_> = node.children().map(|part| self.evaluate(part)).collect();
                let error = raised.first().and_then(Value::only).unwrap_or(Atom::UNKNOWN);
                let names = [self.heap.name_of(error), self.heap.class_name_of(error)];
                let is = |class: &[u8]| names.iter().any(|name| name.ends_with(class));
                if is(b"AssertionError") {
                    self.books().check();
                }
                self.jump(
                    if is(b"SkipTest") { Jump::Abort } else { Jump::Raise },
                    &Value::default(),
                );
            }
            Kind::BreakStatement => self.jump(Jump::Break, &Value::default()),
            Kind::ContinueStatement => self.jump(Jump::Continue, &Value::default()),
            Kind::AssertStatement => self.assert_statement(node),
            Kind::DeleteStatement => {
                // Where it raises, the target was not there anyway.
                for target in node.children() {
                    self.assign(target, Atom::Unset.into());
                }
                self.may_raise();
            }
            _ => {}
        }
    }

    fn assert_statement(&mut self, node: Node<'a>) {
        let mut parts = node.children();
        let Some(test) = parts.next() else { return };
        self.evaluate(test);
        self.books().check();
        match parts.next() {
            Some(message) => drop(self.attempt(When::Always, |run| {
                run.evaluate(message);
                run.may_raise();
            })),
            None => self.may_raise(),
        }
        if test.kind() == Kind::False {
            self.jump(Jump::Raise, &Value::default());
        }
    }

    /// Returns from the current function.
    pub(crate) fn leave(&mut self, value: &Value<'a>) {
        if self.is_in_doubt() && value.only_symbol().is_none() {
            return self.jump(Jump::Return, &Traits::ASSUMED.unknown().into());
        }
        self.jump(Jump::Return, value);
    }

    fn define(&mut self, node: Node<'a>) {
        if self.here.is_recording {
            for decorator in node.decorators() {
                self.evaluate(decorator);
            }
        }
        let with_defaults = self.keep_defaults(node);
        let is_top_level = node.is_top_level();
        if node.kind() == Kind::ClassDefinition && !is_top_level {
            self.block(node.child(Field::Body));
        }
        let closure = if is_top_level { None } else { Some(with_defaults) };
        let definition = self.heap.definition(node, closure);
        self.assign(node.name(), definition.into());
        // `@request.addfinalizer` and its kin, and a method of a local object, which may keep it.
        for decorator in node.decorators().filter(|_| !is_top_level) {
            let is_local = |it: Node| it.scope_binding(it.text()).is_some();
            if decorator.child(Field::Attribute).is_some_and(|it| {
                super::cleanups::is_deferring(it.text())
                    || decorator.child(Field::Object).is_some_and(is_local)
            }) {
                let callee = self.evaluate(decorator);
                self.call_value(
                    callee,
                    crate::heap::Arguments::of(vec![definition.into()]),
                    decorator,
                );
            }
        }
    }

    /// Code that doesn't parse may have done anything with the names in it.
    fn forget_names_in(&mut self, node: Node<'a>) {
        for name in crate::source::words(node.text()) {
            let cell = self.variable(node, name);
            if let Some(value) = self.heap.store.get(cell).where_set() {
                self.heap.expose(&value, Atom::UNKNOWN);
                self.heap.store.set(cell, Value::unknown());
            }
        }
    }

    fn if_chain(&mut self, clauses: &[Node<'a>]) {
        let [clause, others @ ..] = clauses else { return };
        if clause.kind() == Kind::ElseClause {
            return self.block(clause.child(Field::Body));
        }
        if clauses.len() > MAX_NESTED_CLAUSES {
            return self.long_if_chain(clauses);
        }
        let condition = self.condition(clause.child(Field::Condition));
        self.branch(&condition, |run, holds| {
            if holds {
                run.block(clause.child(Field::Consequence));
            } else {
                run.if_chain(others);
            }
            Value::default()
        });
    }

    /// Nested branches would merge each clause's effects once for every clause before it, so here
    /// each jumps to the end.
    fn long_if_chain(&mut self, clauses: &[Node<'a>]) {
        let (most, last) = clauses.split_at(clauses.len() - 1);
        let end = self.gather(Jump::EndOfChain, |run| {
            for clause in most {
                let condition = run.condition(clause.child(Field::Condition));
                run.only_if(&condition, |run| {
                    run.block(clause.child(Field::Consequence));
                    run.jump(Jump::EndOfChain, &Value::default());
                });
            }
            run.if_chain(last);
        });
        self.land(end);
    }

    fn match_statement(&mut self, node: Node<'a>) {
        let subjects = node.children().filter(|part| part.field() == Field::Subject);
        let subjects: Vec<_> = subjects.map(|part| self.evaluate(part)).collect();
        let subject = if let [only] = &subjects[..] { only.only() } else { None };
        // `None` stands for the path on which no case fits.
        let mut reachable = vec![None];
        for case in node.child(Field::Body).into_iter().flat_map(Node::children) {
            let fits = self.fits_case(subject, case);
            if fits != Some(false) {
                reachable.insert(reachable.len() - 1, Some(case));
            }
            if fits == Some(true) && case.children_of_kind(Kind::IfClause).next().is_none() {
                reachable.pop();
                break;
            }
        }
        self.each(reachable, |run, case| {
            for part in case.into_iter().flat_map(Node::children) {
                run.case_part(part);
            }
            Value::default()
        });
    }

    fn case_part(&mut self, part: Node<'a>) {
        match part.kind() {
            Kind::Block => self.block(Some(part)),
            Kind::IfClause => self.evaluate_children(part),
            _ => {
                for name in
                    part.descendants().filter(|it| it.kind() == Kind::Identifier && it.is_target())
                {
                    self.assign(name, Value::unknown());
                }
            }
        }
    }

    /// Decides a `case` with a wildcard or a single literal.
    fn fits_case(&mut self, subject: Option<Atom>, case: Node<'a>) -> Option<bool> {
        let [pattern] = case.children_of_kind(Kind::CasePattern).collect::<Vec<_>>()[..] else {
            return None;
        };
        if pattern.text() == b"_" {
            return Some(true);
        }
        let literal = pattern.first_child().filter(|literal| literal.range() == pattern.range())?;
        let is_singleton = matches!(literal.kind(), Kind::True | Kind::False | Kind::None);
        if !is_singleton && !matches!(literal.kind(), Kind::String | Kind::Integer) {
            return None;
        }
        let literal = self.evaluate(literal).only()?;
        if is_singleton {
            self.heap.identical(subject?, literal)
        } else {
            self.heap.equal(subject?, literal)
        }
    }
}
