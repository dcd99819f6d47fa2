//! Generators and coroutines, which run only when something drives them.
//!
//! A generator that stopped at a `yield` is resumed by entering its body again and skipping up to
//! there. Its variables are still in the store.

use super::Jump;
use crate::heap::store::Cell;
use crate::heap::{Atom, FrameId, OnYield, Symbol, SymbolId, Value};
use crate::interpret::Interpreter;
use crate::syntax::{Field, Kind, Node};

#[derive(Clone, Copy)]
pub(crate) struct Resumption<'a> {
    at: Node<'a>,
    /// What is thrown into the generator.
    jump: Option<Jump>,
}

impl<'a> Interpreter<'a> {
    fn frame_of(&self, generator: Atom) -> Option<(SymbolId, FrameId, Node<'a>)> {
        let &Symbol::Generator { frame } = self.heap.symbols.of(generator)? else { return None };
        Some((generator.symbol()?, frame, self.heap.frame(frame).function?))
    }

    fn set_mode(&mut self, frame: FrameId, mode: OnYield) {
        self.heap.frames[frame.0 as usize].on_yield = mode;
    }

    pub(crate) fn yield_expression(&mut self, node: Node<'a>) -> Value<'a> {
        let mut value = node.first_child().map_or(Atom::None.into(), |inner| self.evaluate(inner));
        let mode = self.heap.frame(self.here.frame).on_yield;
        if node.tokens().any(|token| token.text() == b"from") {
            if let (OnYield::Suspend(_), Some(inner)) = (mode, value.only())
                && self.frame_of(inner).is_some()
            {
                self.heap.store.set(self.held(node), inner.into());
                value = self.advance(inner);
            } else {
                let sequence = value.map(|atom| self.as_sequence(atom));
                value = self.heap.any_item(&sequence);
            }
        }
        match mode {
            OnYield::Continue => {
                self.drive(&value);
                self.may_raise();
            }
            OnYield::Fork => {
                self.heap.lose_track(&value);
                self.send(Jump::Yield, &value);
                self.may_raise();
            }
            OnYield::Suspend(generator) => {
                self.heap
                    .store
                    .set(Cell::Progress(generator), Atom::Int(node.range().start as i64).into());
                self.jump(Jump::Yield, &value);
            }
        }
        Value::unknown()
    }

    /// The cell for what a `with` item or `yield from` holds on to while its function is suspended.
    pub(super) fn held(&self, node: Node<'a>) -> Cell {
        Cell::Held(self.here.frame, node.range().start as u32)
    }

    /// Starts a generator, and returns what it first yields.
    pub(crate) fn advance(&mut self, generator: Atom) -> Value<'a> {
        let Some((id, frame, _)) = self.frame_of(generator) else { return Value::unknown() };
        if !self.heap.store.get(Cell::Progress(id)).may_be_unset() {
            self.resume(generator, None);
            return Value::unknown();
        }
        self.set_mode(frame, OnYield::Suspend(id));
        self.heap.store.set(Cell::Progress(id), Atom::None.into());
        let (was_in_doubt, doubtful_ends) = (self.is_in_doubt(), self.doubtful_ends);
        let mut yielded = self.gather(Jump::Yield, |run| drop(run.activate(frame)));
        let value = std::mem::take(&mut yielded.value);
        self.land(yielded);
        if self.doubtful_ends == doubtful_ends {
            self.set_doubt(was_in_doubt);
        }
        value
    }

    /// Runs a generator on from where it stopped. With a jump, that is thrown into it.
    pub(crate) fn resume(&mut self, generator: Atom, jump: Option<Jump>) {
        let Some((id, frame, function)) = self.frame_of(generator) else { return };
        let stops: Vec<_> =
            self.heap.read(Cell::Progress(id)).atoms().filter_map(Atom::integer).collect();
        let find = |&start: &i64| {
            function
                .starting_at(start as usize)
                .find(|it| it.kind() == Kind::Yield && it.is_named())
        };
        let stops: Vec<_> = stops.iter().filter_map(find).collect();
        if stops.is_empty() {
            if let Some(jump) = jump {
                self.resume_jump(jump, &Value::default());
            }
            return;
        }
        self.heap.store.set(Cell::Progress(id), Atom::None.into());
        self.each(stops, |run, at| {
            let yielded = run.gather(Jump::Yield, |run| {
                run.here.resuming = Some(Resumption { at, jump });
                run.in_frame(frame, |run| run.run_body(function));
                run.here.resuming = None;
            });
            run.land(yielded);
            Value::default()
        });
    }

    /// Passes over a statement or, if it holds the `yield`, goes on from there.
    pub(super) fn resume_in(&mut self, statement: Node<'a>, resumption: Resumption<'a>) {
        if !statement.range().contains(&resumption.at.range().start) {
            return;
        }
        let inner = resumption.at.ancestors().take_while(|&node| node != statement);
        let Some(block) = inner.filter(|node| node.kind() == Kind::Block).last() else {
            return self.resume_at(resumption);
        };
        let clause = block.parent().map_or(Kind::Other, Node::kind);
        match statement.kind() {
            Kind::TryStatement if clause == Kind::TryStatement => self.try_statement(statement),
            Kind::TryStatement if clause != Kind::FinallyClause => {
                self.before_finally(statement, |run| run.block(Some(block)));
            }
            Kind::WithStatement => self.with_statement(statement),
            Kind::ForStatement | Kind::WhileStatement if clause != Kind::ElseClause => {
                let broken = self.gather(Jump::Break, |run| run.loop_body(Some(block)));
                self.land(broken);
            }
            _ => crate::limits::deeper(|| self.block(Some(block))),
        }
    }

    fn resume_at(&mut self, Resumption { at, jump }: Resumption<'a>) {
        self.here.resuming = None;
        match (self.heap.store.get(self.held(at)).where_set().and_then(|it| it.only()), jump) {
            (Some(inner), _) => self.resume(inner, jump),
            (None, Some(jump)) => self.resume_jump(jump, &Value::default()),
            (None, None) => {}
        }
        let assignment = at.ancestors().find(|node| node.kind() == Kind::Assignment);
        if let Some(target) = assignment.and_then(|it| it.child(Field::Left)) {
            self.assign(target, Value::unknown());
        }
    }

    /// Whether a generator has not been started, in which case it now counts as started.
    fn claim(&mut self, generator: SymbolId) -> bool {
        let is_fresh = self.heap.store.get(Cell::Progress(generator)).may_be_unset();
        if is_fresh {
            self.heap.store.set(Cell::Progress(generator), Atom::None.into());
        }
        is_fresh
    }

    /// `await value`.
    pub(crate) fn awaited(&mut self, value: &Value<'a>) -> Value<'a> {
        if value.atoms().all(|atom| self.frame_of(atom).is_none()) {
            self.may_raise();
            return value.clone();
        }
        self.each(value.atoms().collect(), |run, atom| match run.frame_of(atom) {
            Some((id, frame, _)) if run.claim(id) => run.activate(frame),
            _ => Value::unknown(),
        })
    }

    /// Runs a generator that is iterated, and returns its items as a sequence.
    pub(crate) fn iterated(&mut self, generator: Atom) -> Option<Value<'a>> {
        let (id, frame, _) = self.frame_of(generator)?;
        if !self.claim(id) {
            self.resume(generator, None);
            return Some(Value::unknown());
        }
        self.set_mode(frame, OnYield::Fork);
        let mut yielded = self.gather(Jump::Yield, |run| drop(run.activate(frame)));
        let items = std::mem::take(&mut yielded.value);
        // What it does after its last `yield` comes too late for those who use its items, but in time
        // to take a change back.
        let taken_back = self.books().changes_taken_back();
        self.here.is_live &= yielded.point.is_none();
        self.land(yielded);
        self.books().doubt(taken_back);
        Some(self.heap.some_of(items).into())
    }

    /// Runs the generators and coroutines in a value, which code that can't be seen was given.
    pub(crate) fn drive(&mut self, value: &Value<'a>) {
        if !self.heap.symbols.has_generators {
            return;
        }
        for object in [value.symbols().into_vec(), self.heap.objects_in(value)].concat() {
            if let Some((id, frame, _)) = self.frame_of(Atom::Symbol(object))
                && self.claim(id)
            {
                self.each(vec![true, false], |run, is_run| {
                    if is_run { run.activate(frame) } else { Value::default() }
                });
            }
        }
    }
}
