//! Loops. A few known items each get a round; any other loop runs until nothing new changes.

use rustc_hash::FxHashSet;

use super::Jump;
use super::branches::Path;
use crate::heap::store::{Cell, Mark};
use crate::heap::{Atom, SymbolId, Value};
use crate::interpret::Interpreter;
use crate::interpret::eval::Condition;
use crate::interpret::paths::When;
use crate::limits::{MAX_ROUNDS, deeper};
use crate::syntax::{Field, Kind, Node};

/// A change that only shows after this many rounds is missed.
const MAX_REPEATS: usize = 4;

type Round<'r, 'a> = &'r mut dyn FnMut(&mut Interpreter<'a>);

/// A loop whose number of rounds is not known.
struct Repetition<'a> {
    /// A `while` loop's condition.
    test: Option<Node<'a>>,
    /// Objects from here on were made by the loop itself.
    first_own_symbol: SymbolId,
    own_variables: FxHashSet<Cell>,
    widened: FxHashSet<Cell>,
    rounds: usize,
}

impl<'a> Interpreter<'a> {
    pub(super) fn run_loop(&mut self, node: Node<'a>) {
        let mut body = |run: &mut Self| run.loop_body(node.child(Field::Body));
        let broken = self.gather(Jump::Break, |run| {
            if node.kind() == Kind::ForStatement {
                run.iterate(node, &mut body);
            } else {
                let test = node.child(Field::Condition);
                let (mark, condition) = (run.heap.store.mark(), run.condition(test));
                run.only_if(&condition, |run| run.repeat(test, &mut body));
                run.forget_counters(mark);
                if test.is_some_and(|test| matches!(test.text(), b"True" | b"1")) {
                    run.here.is_live = false;
                }
            }
        });
        // A `break` in the `else` clause belongs to an outer loop.
        self.block(node.child(Field::Alternative).and_then(|it| it.child(Field::Body)));
        self.land(broken);
    }

    pub(super) fn loop_body(&mut self, body: Option<Node<'a>>) {
        let continued = self.gather(Jump::Continue, |run| run.block(body));
        self.land(continued);
    }

    /// Runs the body of a `for` statement or clause. Returns whether each item had its own round.
    pub(crate) fn iterate(&mut self, node: Node<'a>, body: Round<'_, 'a>) -> bool {
        let iterable = self.evaluate_field(node, Field::Right);
        let iterable = iterable.map(|atom| self.as_sequence(atom));
        let items = iterable.only().and_then(|atom| self.heap.items(atom));
        let mut round = |run: &mut Self, item: Value<'a>| {
            if let Some(target) = node.child(Field::Left) {
                run.assign(target, item);
            }
            body(run);
        };
        if let Some(all) = items.as_ref().and_then(|items| items.all())
            && all.len() * self.here.rounds <= MAX_ROUNDS
        {
            let outer = self.here.rounds;
            self.here.rounds *= all.len().max(1);
            for item in all {
                round(self, item.clone());
            }
            self.here.rounds = outer;
            return true;
        }
        let mut rounds = |run: &mut Self| {
            run.repeat(None, &mut |run| {
                let item = run.heap.any_item(&iterable);
                round(run, item);
            });
        };
        let (mark, objects) = (self.heap.store.mark(), self.heap.objects_in(&iterable));
        // A guard in a loop over all the devices, say, is meant to run.
        if self.assumption.is_some() || items.is_some_and(|items| !items.known.is_empty()) {
            rounds(self);
        } else if objects.is_empty() {
            // Two loops over one thing both run, or neither does.
            let has_items =
                iterable.map(|atom| self.heap.operation(b"iter", atom, Atom::None).into());
            self.may_raise();
            self.only_if(&self.judge(has_items), rounds);
        } else {
            self.unless_empty(&objects, &mut rounds);
        }
        self.forget_counters(mark);
        false
    }

    /// A total or flag keeps its first value only if the loop never runs, which is seldom meant.
    fn forget_counters(&mut self, mark: Mark) {
        let is_plain = |atom| matches!(atom, Atom::Int(_) | Atom::Bool(_) | Atom::None);
        for (cell, before) in self.heap.store.values_before(mark) {
            let is_counter = matches!(cell, Cell::Variable(..)) && before.atoms().any(is_plain);
            if is_counter && self.heap.store.get(cell).has(Atom::UNKNOWN) {
                self.heap.store.set(cell, Value::unknown());
            }
        }
    }

    /// Runs a loop over some objects, of which there may be none. If there are none, nothing can
    /// see that their fields were left alone.
    fn unless_empty(&mut self, objects: &[SymbolId], rounds: Round<'_, 'a>) {
        let ran = self.attempt(When::Always, rounds);
        let Some(skipped) = self.attempt(When::Doubtful, |_| {}) else { return };
        let is_theirs =
            |slot| self.heap.store.cell_of(slot).object().is_some_and(|it| objects.contains(&it));
        let mut changes = ran.as_ref().map(|path| path.changes.clone()).unwrap_or_default();
        changes.retain(|&(slot, _)| is_theirs(slot));
        self.merge(ran.into_iter().chain([Path { changes, ..skipped }]).collect());
    }

    /// Runs a first round, and then more from a state that could be that of any later one.
    fn repeat(&mut self, test: Option<Node<'a>>, round: Round<'_, 'a>) {
        let first_own_symbol = self.heap.symbols.next();
        let (own_variables, widened) = Default::default();
        let mut repetition =
            Repetition { test, first_own_symbol, own_variables, widened, rounds: 0 };
        let outer = self.here.rounds;
        self.here.rounds *= 2;
        self.next_round(&mut repetition, round);
        self.here.rounds = outer;
    }

    fn next_round(&mut self, repetition: &mut Repetition<'a>, round: Round<'_, 'a>) {
        let mark = self.heap.store.mark();
        round(self);
        repetition.rounds += 1;
        if !self.here.is_live || !self.widen(repetition, mark) {
            return;
        }
        if repetition.rounds < MAX_REPEATS && self.here.rounds <= MAX_ROUNDS {
            let condition = match repetition.test {
                Some(test) => self.condition(Some(test)),
                None => Condition::default(),
            };
            self.only_if(&condition, |run| deeper(|| run.next_round(repetition, round)));
        }
    }

    /// Makes room for other values in what a round changed, if a later round could read it.
    /// Returns whether any of that is new.
    fn widen(&mut self, repetition: &mut Repetition<'a>, mark: Mark) -> bool {
        let mut is_new = false;
        let mut changed = Vec::new();
        for (cell, before) in self.heap.store.values_before(mark) {
            let is_carried = match cell {
                // One that the loop binds first is either bound afresh, or read as unknown.
                Cell::Variable(..) if !repetition.own_variables.contains(&cell) => {
                    let is_own = before.only() == Some(Atom::Unset);
                    if is_own {
                        repetition.own_variables.insert(cell);
                    }
                    !is_own
                }
                Cell::Field(object, _) | Cell::Items(object) => {
                    object < repetition.first_own_symbol
                }
                _ => false,
            };
            let now = self.heap.store.get(cell);
            if is_carried && !now.is_same_as(&before) && !now.is_only_exposed_since(&before) {
                is_new |= repetition.widened.insert(cell);
                let other = if matches!(cell, Cell::Items(_)) { before } else { Value::unknown() };
                changed.push((cell, now.join(&other)));
            }
        }
        if is_new {
            for (cell, value) in changed {
                self.heap.store.set(cell, value);
            }
        }
        is_new
    }
}
