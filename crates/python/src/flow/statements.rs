//! Statements and control flow.

use super::Run;
use super::symbols::{Symbol, Traits};
use super::value::{Atom, Value};
use crate::limits::MAX_ROUNDS;
use crate::source::imports;
use crate::syntax::{Field, Kind, Node};

const MAX_NESTED_CLAUSES: usize = 16;

impl<'a> Run<'a> {
    pub(crate) fn block(&mut self, block: Option<Node<'a>>) {
        for statement in block.into_iter().flat_map(Node::children) {
            if !self.is_live {
                break;
            }
            self.execute(statement);
        }
    }

    fn execute(&mut self, node: Node<'a>) {
        match node.kind() {
            // A function's step is its activation, not its definition.
            Kind::FunctionDefinition => self.define(node),
            Kind::DecoratedDefinition => {
                node.child(Field::Definition).into_iter().for_each(|inner| self.execute(inner))
            }
            _ => drop(self.step(node, |run| {
                run.perform(node);
                Atom::None.into()
            })),
        }
    }

    pub(super) fn perform(&mut self, node: Node<'a>) {
        if node.has_error() && node.children_of_kind(Kind::Block).next().is_none() {
            return self.forget_names_in(node);
        }
        match node.kind() {
            Kind::ExpressionStatement => self.evaluate_children(node),
            Kind::ImportStatement | Kind::ImportFromStatement => {
                self.may_raise();
                for import in imports::read(node.text()).iter().filter(|import| !import.is_star()) {
                    let value = self.import(node.module(), import);
                    self.set_variable(node, import.bound_name(), value);
                }
            }
            Kind::FunctionDefinition | Kind::ClassDefinition => self.define(node),
            Kind::IfStatement => self.if_chain(
                &[node]
                    .into_iter()
                    .chain(node.children().filter(|child| child.field() == Field::Alternative))
                    .collect::<Vec<_>>(),
            ),
            Kind::ForStatement | Kind::WhileStatement => self.run_loop(node),
            Kind::TryStatement => self.try_statement(node),
            Kind::WithStatement => self.with_statement(node),
            Kind::MatchStatement => self.match_statement(node),
            Kind::ReturnStatement => {
                let value =
                    node.first_child().map_or(Atom::None.into(), |value| self.evaluate(value));
                self.leave(&value, node.scope().is_generator());
            }
            Kind::RaiseStatement => {
                self.evaluate_children(node);
                self.may_raise();
                self.end_path();
            }
            Kind::BreakStatement | Kind::ContinueStatement => {
                let is_break = node.kind() == Kind::BreakStatement;
                self.send(
                    if is_break { |exits| &mut exits.breaks } else { |exits| &mut exits.continues },
                    &Value::default(),
                );
                self.is_live = false;
            }
            Kind::AssertStatement => {
                let mut parts = node.children();
                let test = parts.next().map(|test| (test.kind(), self.evaluate(test)));
                self.attempt(|run| parts.for_each(|message| drop(run.evaluate(message))));
                self.may_raise();
                if matches!(test, Some((Kind::False, _))) {
                    self.end_path();
                }
            }
            Kind::DeleteStatement => {
                node.children().for_each(|target| self.assign(target, Atom::Unset.into()))
            }
            _ => {}
        }
    }

    /// Returns from the current function. What a generator does after its last `yield` never reaches its caller.
    pub(super) fn leave(&mut self, value: &Value<'a>, is_generator: bool) {
        if !is_generator {
            let doubtful = Traits::ASSUMED.unknown().into();
            self.send(
                |exits| &mut exits.returns,
                if self.is_in_doubt() && value.only_symbol().is_none() { &doubtful } else { value },
            );
        }
        self.is_live = false;
    }

    pub(super) fn define(&mut self, node: Node<'a>) {
        if self.is_recording {
            let parameters = node.child(Field::Parameters).into_iter().flat_map(Node::children);
            let defaults = parameters.filter_map(|parameter| parameter.child(Field::Value));
            node.decorators()
                .chain(defaults)
                .for_each(|expression| drop(self.evaluate(expression)));
        }
        let is_top_level =
            node.decorated().parent().is_some_and(|parent| parent.kind() == Kind::Module);
        if node.kind() == Kind::ClassDefinition && !is_top_level {
            self.block(node.child(Field::Body));
        }
        let definition = self.definition(node, (!is_top_level).then_some(self.frame));
        self.assign(node.name(), definition.into());
    }

    /// Code that doesn't parse may have done anything with the names in it.
    fn forget_names_in(&mut self, node: Node<'a>) {
        for name in node.descendants().filter(|name| name.kind() == Kind::Identifier) {
            let cell = self.variable(name, name.text());
            if let Some(value) = self.store.get(cell).where_set() {
                self.expose(&value, Atom::UNKNOWN);
                self.store.set(cell, Value::unknown());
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
            match holds {
                true => run.block(clause.child(Field::Consequence)),
                false => run.if_chain(others),
            }
            Value::default()
        });
    }

    /// Nested branches would merge each clause's effects once for every clause before it, so here each jumps to the end.
    fn long_if_chain(&mut self, clauses: &[Node<'a>]) {
        let (most, last) = clauses.split_at(clauses.len() - 1);
        let run_clauses = |run: &mut Self| {
            for clause in most {
                let condition = run.condition(clause.child(Field::Condition));
                run.branch(&condition, |run, holds| {
                    if holds {
                        run.block(clause.child(Field::Consequence));
                        run.send(|exits| &mut exits.chain_ends, &Value::default());
                        run.is_live = false;
                    }
                    Value::default()
                });
            }
            run.if_chain(last);
        };
        let end = self.gather(|exits| &mut exits.chain_ends, run_clauses);
        self.land(end);
    }

    fn run_loop(&mut self, node: Node<'a>) {
        let body = |run: &mut Self| {
            let continued =
                run.gather(|exits| &mut exits.continues, |run| run.block(node.child(Field::Body)));
            run.land(continued);
        };
        let broken = self.gather(
            |exits| &mut exits.breaks,
            |run| {
                if node.kind() == Kind::ForStatement {
                    run.iterate(node, body);
                } else {
                    run.forget_counters(node);
                    let test = node.child(Field::Condition);
                    let condition = run.condition(test);
                    run.branch(&condition, |run, holds| {
                        if holds {
                            body(run);
                        }
                        Value::default()
                    });
                    run.is_live &= test.is_none_or(|test| test.kind() != Kind::True);
                }
                run.block(
                    node.child(Field::Alternative)
                        .and_then(|otherwise| otherwise.child(Field::Body)),
                );
            },
        );
        self.land(broken);
    }

    /// Runs the body of a `for` statement or clause: for each item if they are few and known, or else once.
    /// Returns whether each item had its own round.
    pub(super) fn iterate(&mut self, node: Node<'a>, mut body: impl FnMut(&mut Self)) -> bool {
        let iterable = self.evaluate_field(node, Field::Right);
        let known = iterable
            .only()
            .and_then(|atom| self.items(atom))
            .filter(|(_, is_complete)| *is_complete);
        let mut round = |run: &mut Self, item: Value<'a>| {
            node.child(Field::Left).into_iter().for_each(|target| run.assign(target, item.clone()));
            body(run);
        };
        if let Some((items, _)) =
            known.as_ref().filter(|(items, _)| items.len() * self.rounds <= MAX_ROUNDS)
        {
            let outer = self.rounds;
            self.rounds *= items.len().max(1);
            items.iter().for_each(|item| round(self, item.clone()));
            self.rounds = outer;
            return true;
        }
        let item = self.any_item(&iterable);
        self.forget_counters(node);
        let rounds = if known.is_some() { vec![Some(item)] } else { vec![Some(item), None] };
        self.each(rounds, |run, item| {
            item.into_iter().for_each(|item| round(run, item));
            Value::default()
        });
        false
    }

    /// A loop's body runs once for all its rounds, so a number or flag that it assigns is no longer known.
    fn forget_counters(&mut self, node: Node<'a>) {
        self.context.effort.spend(node.range().len() / 32);
        for name in
            node.descendants().filter(|name| name.kind() == Kind::Identifier && name.is_target())
        {
            let cell = self.variable(name, name.text());
            if self
                .store
                .get(cell)
                .atoms()
                .any(|atom| atom.integer().is_some() || atom == Atom::None)
            {
                self.store.set(cell, Value::unknown());
            }
        }
    }

    fn try_statement(&mut self, node: Node<'a>) {
        let block_of = |clause: Node<'a>| clause.children_of_kind(Kind::Block).next();
        let caught = self.gather(|exits| &mut exits.catchers, |run| run.block(block_of(node)));
        let (mark, mut raised) = (caught.mark, Vec::from_iter(caught.into_path()));
        let can_raise = !raised.is_empty();
        raised.extend(self.is_live.then(|| self.path_since(mark)));
        self.block(node.children_of_kind(Kind::ElseClause).next().and_then(block_of));
        let mut paths = Vec::from_iter(self.is_live.then(|| self.path_since(mark)));
        self.store.undo(mark);

        self.merge(raised);
        for handler in node.children_of_kind(Kind::ExceptClause) {
            self.attempt(|run| {
                run.step(handler, |run| {
                    handler
                        .children()
                        .filter(|part| part.kind() != Kind::Block)
                        .for_each(|part| run.catch(part));
                    run.block(block_of(handler));
                    Atom::None.into()
                });
                // A handler that nothing can reach is still worth checking, but leaves no trace on what follows.
                paths.extend((run.is_live && can_raise).then(|| run.path_since(mark)));
            });
        }
        let cleanup = node.children_of_kind(Kind::FinallyClause).next().and_then(block_of);
        let all_leave = paths.is_empty();
        if all_leave {
            self.is_live = true;
            self.block(cleanup);
        }
        self.store.undo(mark);
        self.merge(paths);
        self.block(cleanup);
    }

    fn catch(&mut self, part: Node<'a>) {
        match part.field() {
            Field::Alias => self.assign(part, Value::unknown()),
            _ => {
                self.evaluate(part);
                part.child(Field::Alias)
                    .into_iter()
                    .for_each(|name| self.assign(name, Value::unknown()));
            }
        }
    }

    fn with_statement(&mut self, node: Node<'a>) {
        let mut swallows = false;
        for item in node.children_of_kind(Kind::WithClause).flat_map(Node::children) {
            self.step(item, |run| {
                let manager = run.evaluate_field(item, Field::Value);
                swallows |= manager.atoms().any(|atom| run.swallows_errors(atom));
                let entered = run.enter(&manager);
                // The grammar hangs `as x` on the last operand of `a if c else b`, not on the whole.
                let last_operands =
                    std::iter::successors(item.first_child(), |outer| outer.children().last());
                let pattern = last_operands
                    .take_while(|inner| inner.range().end == item.range().end)
                    .find(|inner| inner.kind() == Kind::AsPattern);
                pattern
                    .and_then(|pattern| pattern.child(Field::Alias))
                    .into_iter()
                    .for_each(|target| run.assign(target, entered.clone()));
                manager
            });
        }
        if !swallows {
            return self.block(node.child(Field::Body));
        }
        let raised =
            self.gather(|exits| &mut exits.catchers, |run| run.block(node.child(Field::Body)));
        if !self.is_live {
            self.land(raised);
        }
    }

    fn swallows_errors(&mut self, manager: Atom) -> bool {
        let Some(&Symbol::Result { callee, .. }) = self.symbols.of(manager) else { return false };
        let name = self
            .name_of(callee)
            .parts
            .last()
            .map(|name| name.to_ascii_lowercase())
            .unwrap_or_default();
        name == b"suppress" || memchr::memmem::find(&name, b"raises").is_some()
    }

    fn match_statement(&mut self, node: Node<'a>) {
        let subjects: Vec<_> = node
            .children()
            .filter(|part| part.field() == Field::Subject)
            .map(|part| self.evaluate(part))
            .collect();
        let subject = Some(&subjects)
            .filter(|subjects| subjects.len() == 1)
            .and_then(|subjects| subjects[0].only());
        let mut reachable = Vec::new();
        let mut is_exhaustive = false;
        for case in node.child(Field::Body).into_iter().flat_map(Node::children) {
            let fits = self.fits_case(subject, case);
            if fits != Some(false) && !is_exhaustive {
                reachable.push(Some(case));
            }
            is_exhaustive |=
                fits == Some(true) && case.children_of_kind(Kind::IfClause).next().is_none();
        }
        reachable.extend((!is_exhaustive).then_some(None));
        self.each(reachable, |run, case| {
            for part in case.into_iter().flat_map(Node::children) {
                match part.kind() {
                    Kind::Block => run.block(Some(part)),
                    Kind::IfClause => run.evaluate_children(part),
                    _ => part
                        .descendants()
                        .filter(|name| name.kind() == Kind::Identifier && name.is_target())
                        .for_each(|name| run.assign(name, Value::unknown())),
                }
            }
            Value::default()
        });
    }

    /// Decides a `case` with a wildcard or a single literal.
    fn fits_case(&mut self, subject: Option<Atom>, case: Node<'a>) -> Option<bool> {
        let [pattern] = case.children_of_kind(Kind::CasePattern).collect::<Vec<_>>()[..] else {
            return None;
        };
        if pattern.text() == b"_" {
            return Some(true);
        }
        let is_literal = |literal: &Node| {
            literal.range() == pattern.range()
                && matches!(
                    literal.kind(),
                    Kind::String | Kind::Integer | Kind::True | Kind::False | Kind::None
                )
        };
        let literal = self.evaluate(pattern.first_child().filter(is_literal)?).only()?;
        self.equal(subject?, literal)
    }
}
