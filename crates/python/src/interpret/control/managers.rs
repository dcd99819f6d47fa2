//! `with` statements: what a manager does when it is entered, and on each way out.

use std::rc::Rc;

use bstr::ByteSlice;

use super::{Action, Jump, Owner};
use crate::heap::{Arguments, Atom, OnYield, StepId, Symbol, Value};
use crate::interpret::paths::When;
use crate::interpret::{Interpreter, Phase, RaisesBlock};
use crate::limits::deeper;
use crate::syntax::{Field, Kind, Node};

/// A manager that has been entered.
#[derive(Clone, Copy)]
pub(crate) struct Entered<'a> {
    pub(crate) manager: Atom,
    /// The code that gave it, and its step.
    pub(crate) node: Node<'a>,
    pub(crate) step: Option<StepId>,
}

/// What a manager that can't be seen is known to do on the way out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Nothing,
    /// The block must raise, as under `pytest.raises`.
    Expects,
    Suppresses,
    Closes,
    UnwindsStack,
}

/// The grammar hangs `as x` on the last operand of `a if c else b`, not on the whole.
pub(crate) fn alias_of(item: Node) -> Option<Node> {
    let last_operands = std::iter::successors(item.first_child(), |outer| outer.children().last());
    let mut ending = last_operands.take_while(|inner| inner.range().end == item.range().end);
    ending.find(|inner| inner.kind() == Kind::AsPattern)?.child(Field::Alias)
}

impl<'a> Interpreter<'a> {
    pub(super) fn with_statement(&mut self, node: Node<'a>) {
        let items: Vec<_> =
            node.children_of_kind(Kind::WithClause).flat_map(Node::children).collect();
        self.with_items(&items, node.child(Field::Body));
    }

    fn with_items(&mut self, items: &[Node<'a>], body: Option<Node<'a>>) {
        let [item, others @ ..] = items else { return self.block(body) };
        let mut step = None;
        let was_resumed = self.here.resuming.is_some();
        let manager = if was_resumed {
            self.heap.store.get(self.held(*item))
        } else {
            self.step(*item, |run| {
                step = run.steps.current;
                run.enter_item(*item)
            })
        };
        let inside = |run: &mut Self| deeper(|| run.with_items(others, body));
        self.inside(&manager, *item, step, inside);
        // A generator's block goes on after its `yield`, and ends when that is resumed.
        let is_over = match self.heap.frame(self.here.frame).on_yield {
            OnYield::Suspend(_) => was_resumed || self.here.is_live,
            OnYield::Fork => {
                body.is_none_or(|it| it.descendants().all(|it| it.kind() != Kind::Yield))
            }
            OnYield::Continue => true,
        };
        if is_over {
            self.books().left_block(&manager);
        }
    }

    /// Evaluates and enters a `with` item, and returns its manager.
    pub(crate) fn enter_item(&mut self, item: Node<'a>) -> Value<'a> {
        let manager = self.evaluate_field(item, Field::Value);
        let entered = self.enter(&manager, item);
        if let Some(target) = alias_of(item) {
            self.assign(target, entered);
        }
        self.heap.store.set(self.held(item), manager.clone());
        manager
    }

    /// Runs `body` under a manager that has been entered.
    pub(crate) fn inside(
        &mut self,
        manager: &Value<'a>,
        node: Node<'a>,
        step: Option<StepId>,
        body: impl FnOnce(&mut Self),
    ) {
        let acts = |run: &mut Self, atom| {
            matches!(
                run.heap.symbols.of(atom),
                Some(Symbol::Generator { .. } | Symbol::Instance { .. })
            ) || run.known_exit(atom) != Exit::Nothing
        };
        if !manager.atoms().any(|atom| acts(self, atom)) {
            return body(self);
        }
        if manager.atoms().any(|atom| self.known_exit(atom) == Exit::Expects) {
            let maker = manager.0.iter().find_map(|it| it.origin).unwrap_or(node);
            self.expecting_an_error(RaisesBlock { statement: node.statement(), maker }, body);
            return self.books().check();
        }
        self.protect(body, |run, jump| {
            run.each(manager.atoms().collect(), |run, manager| {
                run.exit(Entered { manager, node, step }, jump);
                Value::default()
            });
        });
    }

    /// The block's last statement is taken to be the one that raises, so all before it have run.
    fn expecting_an_error(&mut self, block: RaisesBlock<'a>, body: impl FnOnce(&mut Self)) {
        let outer = self.here.expecting.replace(block);
        let names = ["SystemExit", "BaseException", ".Exception", "Failed", "Skipped"];
        let expects_an_exit = names.iter().any(|it| block.maker.text().contains_str(it));
        let raised = self.gather(Jump::Raise, |run| {
            if !expects_an_exit {
                return body(run);
            }
            let exited = run.gather(Jump::Abort, body);
            run.land(exited);
        });
        self.here.expecting = outer;
        if !self.here.is_live {
            return self.land(raised);
        }
        let after = self.paths.advance(When::Doubtful);
        if let Some(point) = raised.point {
            self.paths.link(point, after, When::Always);
        }
    }

    fn known_exit(&mut self, manager: Atom) -> Exit {
        let Some(&Symbol::Result { callee, .. }) = self.heap.symbols.of(manager) else {
            return Exit::Nothing;
        };
        if self.expects_an_error(callee) {
            return Exit::Expects;
        }
        match self.heap.name_of(callee).parts.last().map_or(&b""[..], |name| name) {
            b"suppress" => Exit::Suppresses,
            b"closing" | b"aclosing" => Exit::Closes,
            b"ExitStack" | b"AsyncExitStack" => Exit::UnwindsStack,
            _ => Exit::Nothing,
        }
    }

    /// Whether a callee makes a raises block.
    pub(crate) fn expects_an_error(&mut self, callee: Atom) -> bool {
        self.heap.name_of(callee).parts.last().is_some_and(|it| it.contains_str("aises"))
    }

    pub(crate) fn is_exit_stack(&mut self, value: Atom) -> bool {
        let Some(&Symbol::Instance { class }) = self.heap.symbols.of(value) else {
            return self.known_exit(value) == Exit::UnwindsStack;
        };
        let hierarchy = self.hierarchy(class);
        let is_stack = |base: &Atom| {
            let name = self.heap.name_of(*base);
            self.heap.is_standard(*base)
                && (name.ends_with(b"ExitStack") || name.ends_with(b"AsyncExitStack"))
        };
        hierarchy.iter().any(is_stack)
    }

    fn first_argument(&self, manager: Atom) -> Value<'a> {
        self.heap.call_behind(manager).1.positional.first().cloned().unwrap_or_else(Value::unknown)
    }

    /// What `with manager as x` binds.
    pub(crate) fn enter(&mut self, manager: &Value<'a>, node: Node<'a>) -> Value<'a> {
        self.each(manager.atoms().collect(), |run, atom| match run.heap.symbols.of(atom) {
            Some(Symbol::Generator { .. }) => run.advance(atom),
            Some(Symbol::Instance { .. }) => {
                let entered = run.call_special(
                    atom,
                    [b"__enter__", b"__aenter__"],
                    Arguments::default(),
                    node,
                );
                entered.unwrap_or_else(|| {
                    if run.is_exit_stack(atom) {
                        return atom.into();
                    }
                    // It has those methods from a base that is not followed.
                    run.books().entered(atom);
                    Value::unknown()
                })
            }
            Some(Symbol::Result { .. }) => {
                if run.known_exit(atom) == Exit::Closes {
                    return run.first_argument(atom);
                }
                // Most of a library's context managers return themselves, which keeps their names.
                run.heap.lose_track(&atom.into());
                run.books().entered(atom);
                atom.into()
            }
            _ => {
                run.books().entered(atom);
                run.heap.symbols.add(Symbol::Unknown, run.heap.symbols.traits([atom])).into()
            }
        })
    }

    /// The same for a stack or a test that enters it. On a stack that no `with` closes, a patcher is
    /// only started.
    pub(super) fn enter_on(
        &mut self,
        stack: Atom,
        manager: &Value<'a>,
        node: Node<'a>,
    ) -> Value<'a> {
        let is_loose = self.known_exit(stack) == Exit::UnwindsStack
            && matches!(self.here.phase, Some(Phase::Setup | Phase::Test))
            && !self.books().ends_by_itself(stack);
        if is_loose
            && let Some(patcher) = manager.only()
            && let Some(start) = self.attribute(patcher, b"__enter__").only()
            && self.books().is_guard_method(start)
        {
            return self.invoke(start, &Rc::default(), node);
        }
        self.enter(manager, node)
    }

    fn call_special(
        &mut self,
        instance: Atom,
        names: [&[u8]; 2],
        arguments: Arguments<'a>,
        node: Node<'a>,
    ) -> Option<Value<'a>> {
        let arguments = Rc::new(arguments);
        let result =
            names.iter().find_map(|name| self.call_method(instance, name, &arguments, node))?;
        Some(if self.heap.symbols.has_generators { self.awaited(&result) } else { result })
    }

    /// Leaves a manager, and goes on with the jump that left its block unless it swallows that.
    pub(crate) fn exit(&mut self, entered: Entered<'a>, jump: Option<(Jump, &Value<'a>)>) {
        let Entered { manager, node, step } = entered;
        let error =
            jump.map(|(jump, _)| jump).filter(|jump| matches!(jump, Jump::Raise | Jump::Abort));
        let mut swallows = Some(false);
        self.books().stop(manager);
        self.here.cleaning += 1;
        self.continuing(step, |run| {
            match (run.heap.symbols.of(manager).cloned(), run.known_exit(manager)) {
                (Some(Symbol::Generator { .. }), _) => {
                    run.resume(manager, error);
                    swallows = Some(error.is_some());
                }
                (Some(Symbol::Instance { .. }), _) => {
                    swallows = run.call_exit(manager, error, node);
                    run.run_cleanups(Owner::Stack(manager));
                }
                (_, Exit::Suppresses) => {
                    let classes = run.first_argument(manager);
                    swallows = if run.includes_every_error(&classes) { Some(true) } else { None };
                }
                (_, Exit::Closes) => {
                    let closed = run.first_argument(manager);
                    let callee = closed.map(|atom| run.attribute(atom, b"close"));
                    let call =
                        node.descendants().find(|it| it.kind() == Kind::Call).unwrap_or(node);
                    run.perform_later(&Action::Call {
                        callee,
                        arguments: Rc::default(),
                        node: call,
                    });
                }
                (_, Exit::UnwindsStack) => run.run_cleanups(Owner::Stack(manager)),
                _ => {}
            }
        });
        self.here.cleaning -= 1;
        let Some((jump, value)) = jump else { return };
        match swallows {
            Some(true) if jump == Jump::Raise => {}
            None if jump == Jump::Raise => self.may_raise(),
            _ => self.resume_jump(jump, value),
        }
    }

    /// Calls `__exit__`, and returns whether it swallows the error.
    fn call_exit(&mut self, instance: Atom, error: Option<Jump>, node: Node<'a>) -> Option<bool> {
        let argument = match error {
            Some(_) => self.heap.symbols.add(Symbol::Error, Default::default()).into(),
            None => Value::from(Atom::None),
        };
        let result = self.call_special(
            instance,
            [b"__exit__", b"__aexit__"],
            Arguments::of(vec![argument; 3]),
            node,
        );
        result.map_or(Some(false), |result| self.heap.truth(&result))
    }
}
