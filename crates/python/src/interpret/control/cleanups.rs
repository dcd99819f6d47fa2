//! What is put off until later: teardown, finalizers, `addCleanup` and exit stacks.

use std::rc::Rc;

use super::{Entered, Jump};
use crate::heap::store::{Cell, Tick};
use crate::heap::{Arguments, Atom, FrameId, Symbol, SymbolId, Traits, Value};
use crate::interpret::Interpreter;
use crate::interpret::paths::When;
use crate::syntax::{Field, Node};

/// The methods that take a function to call later.
const DEFERRING_CALLS: [&str; 7] = [
    "addCleanup",
    "addAsyncCleanup",
    "addClassCleanup",
    "addModuleCleanup",
    "addfinalizer",
    "callback",
    "push_async_callback",
];

pub(super) fn is_deferring(method: &[u8]) -> bool {
    DEFERRING_CALLS.iter().any(|known| known.as_bytes() == method)
}

/// Who runs a cleanup, in the order that pytest gets to them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Owner {
    /// unittest, before any cleanup.
    TearDown,
    Test,
    Stack(Atom),
}

#[derive(Clone)]
pub(crate) enum Action<'a> {
    /// `node` is the call that asked for it, and stands for the later call too.
    Call {
        callee: Value<'a>,
        arguments: Rc<Arguments<'a>>,
        node: Node<'a>,
    },
    Exit(Entered<'a>),
    /// The code after a fixture's `yield`.
    Resume(Atom),
    /// `tearDown` and its kin, with the node by which the entry gets it.
    Hook {
        function: Node<'a>,
        request: Node<'a>,
    },
}

#[derive(Clone)]
pub(crate) struct Cleanup<'a> {
    pub(crate) owner: Owner,
    action: Action<'a>,
    frame: FrameId,
    /// Stands for "this was registered", which only holds on some paths.
    token: SymbolId,
    registered_at: Tick,
}

impl<'a> Interpreter<'a> {
    pub(crate) fn defer(&mut self, owner: Owner, action: Action<'a>) {
        if !self.here.is_recording || !self.here.is_live {
            return;
        }
        let token = self.heap.symbols.add(Symbol::Unknown, Traits::default());
        self.heap.store.set(Cell::Registered(token), Atom::Bool(true).into());
        self.paths.advance(When::Registering(token));
        self.cleanups.push(Cleanup {
            owner,
            action,
            frame: self.here.frame,
            token,
            registered_at: self.heap.store.now(),
        });
    }

    /// Runs an owner's cleanups, the last first. One that fails doesn't stop the others.
    pub(crate) fn run_cleanups(&mut self, owner: Owner) {
        let mut done = 0..0;
        // A cleanup may register more.
        while done.end < self.cleanups.len() && self.budget.spend(self.cleanups.len() / 16) {
            done = done.end..self.cleanups.len();
            for index in done.clone().rev() {
                if self.cleanups[index].owner == owner {
                    self.run_cleanup(&self.cleanups[index].clone());
                }
            }
        }
    }

    fn run_cleanup(&mut self, cleanup: &Cleanup<'a>) {
        let cell = Cell::Registered(cleanup.token);
        let registered = self.heap.read(cell);
        if !self.here.is_live || !registered.has(Atom::Bool(true)) {
            return;
        }
        self.heap.store.set(cell, Atom::Unset.into());
        let (start, mark) = (self.paths.current, self.heap.store.mark());
        // What is registered on some paths only is followed as if on all. The graph of paths tells
        // them apart, and what it changes may afterwards have either value.
        let outer = std::mem::replace(&mut self.ledger.registered_at, cleanup.registered_at);
        let mut failed = self.gather(Jump::Raise, |run| {
            run.in_frame(cleanup.frame, |run| {
                run.cleaning_up(|run| run.perform_later(&cleanup.action))
            });
        });
        self.ledger.registered_at = outer;
        let is_on_a_stack = matches!(cleanup.owner, Owner::Stack(_));
        if is_on_a_stack {
            if failed.point.is_some() {
                self.may_raise();
            }
        } else if let Some(point) = failed.point {
            let after = self.paths.point();
            self.paths.link(point, after, When::Failing);
            failed.point = Some(after);
        }
        if !self.here.is_live {
            self.land(failed);
        } else if let Some(point) = failed.point {
            let after = self.paths.advance(When::Always);
            self.paths.link(
                point,
                after,
                if is_on_a_stack { When::Doubtful } else { When::Always },
            );
            if let Some(path) = failed.into_path().filter(|_| !is_on_a_stack) {
                self.books().join_failed_checks(path.changes);
            }
        }
        if registered.may_be_unset() && self.here.is_live {
            let after = self.paths.advance(When::Always);
            self.paths.link(start, after, When::Unregistered(cleanup.token));
            for (cell, before) in self.heap.store.values_before(mark) {
                if matches!(cell, Cell::Variable(..) | Cell::Field(..) | Cell::Items(_)) {
                    self.heap.store.set(cell, self.heap.store.get(cell).join(&before));
                }
            }
        }
    }

    pub(super) fn perform_later(&mut self, action: &Action<'a>) {
        match action {
            Action::Call { callee, arguments, node } => drop(self.step(*node, |run| {
                if let Some(function) = node.child(Field::Function) {
                    run.step(function, |_| callee.clone());
                }
                let result = run.call_value(callee.clone(), (**arguments).clone(), *node);
                if run.heap.symbols.has_generators { run.awaited(&result) } else { result }
            })),
            Action::Exit(entered) => self.exit(*entered, None),
            Action::Resume(generator) => self.resume(*generator, None),
            Action::Hook { function, request } => self.runner().run_hook(*function, *request),
        }
    }

    /// The exit stack that has entered a manager.
    pub(crate) fn stack_of(&self, manager: SymbolId) -> Option<SymbolId> {
        self.cleanups.iter().find_map(|cleanup| match (&cleanup.action, cleanup.owner) {
            (Action::Exit(it), Owner::Stack(stack)) if it.manager == Atom::Symbol(manager) => {
                stack.symbol()
            }
            _ => None,
        })
    }

    fn is_given_the_test_first(&self, arguments: &Arguments<'a>) -> bool {
        let test = self.plan.as_ref().and_then(|it| it.instance);
        test.is_some() && arguments.positional.first().and_then(Value::only_symbol) == test
    }

    /// A method that puts something off, or runs what was. Returns `None` for any other.
    pub(crate) fn cleanup_method(
        &mut self,
        receiver: Atom,
        name: &[u8],
        arguments: &Arguments<'a>,
        node: Node<'a>,
    ) -> Option<Value<'a>> {
        let owner = match name {
            // A stack that the run has lost track of is unwound at some time, by the end at the latest.
            b"callback"
                if self.heap.is_lost(&receiver.into())
                    && self.resolver.project.spells(b"ExitStack") =>
            {
                Owner::Test
            }
            b"callback"
            | b"push_async_callback"
            | b"push"
            | b"close"
            | b"aclose"
            | b"pop_all"
            | b"__exit__" => {
                if !self.is_exit_stack(receiver) {
                    return None;
                }
                Owner::Stack(receiver)
            }
            b"enter_context" | b"enter_async_context" => Owner::Stack(receiver),
            b"enterContext" | b"enterAsyncContext" | b"enterClassContext" => Owner::Test,
            _ if is_deferring(name) => Owner::Test,
            _ => return None,
        };
        let given = match &arguments.keywords[..] {
            [(_, manager)] if name.starts_with(b"enter") => std::slice::from_ref(manager),
            [(_, finalizer)] if name == b"addfinalizer" => {
                self.defer(
                    owner,
                    Action::Call { callee: finalizer.clone(), arguments: Rc::default(), node },
                );
                return Some(Atom::None.into());
            }
            // As in `TestCase.addCleanup(self, ...)`.
            _ if self.is_given_the_test_first(arguments) => &arguments.positional[1..],
            _ => &arguments.positional,
        };
        match (name, given) {
            (b"close" | b"aclose" | b"__exit__", _) => self.run_cleanups(owner),
            (b"pop_all", _) => {
                let successor = self.heap.copy(receiver, node).only()?;
                for cleanup in self.cleanups.iter_mut().filter(|cleanup| cleanup.owner == owner) {
                    cleanup.owner = Owner::Stack(successor);
                }
                return Some(successor.into());
            }
            (b"push", [exit]) if exit.atoms().all(|it| self.heap.is_callback(it)) => {
                let arguments = Rc::new(Arguments::of(vec![Value::unknown(); 3]));
                self.defer(owner, Action::Call { callee: exit.clone(), arguments, node });
            }
            (_, [manager]) if name.starts_with(b"enter") || name == b"push" => {
                let entered = match name {
                    b"push" => manager.clone(),
                    _ => self.enter_on(receiver, manager, node),
                };
                // A stack that can't be seen is unwound at some time, by the end at the latest.
                let is_unseen = owner != Owner::Test && !self.is_exit_stack(receiver);
                for manager in manager.atoms() {
                    let action = Action::Exit(Entered { manager, node, step: self.steps.current });
                    self.defer(if is_unseen { Owner::Test } else { owner }, action);
                }
                return Some(entered);
            }
            (_, [callee, others @ ..]) => {
                let arguments =
                    Rc::new(Arguments { positional: others.to_vec(), ..arguments.clone() });
                self.defer(owner, Action::Call { callee: callee.clone(), arguments, node });
            }
            _ => return None,
        }
        Some(Atom::None.into())
    }
}
