//! Calls: into helpers with their arguments, and into code that can't be seen.

use std::rc::Rc;

use crate::heap::store::Cell;
use crate::heap::{Arguments, Atom, Frame, FrameId, Symbol, SymbolId, Traits, Value};
use crate::interpret::Interpreter;
use crate::interpret::control::Jump;
use crate::limits::{MAX_CALL_DEPTH, MAX_ENTRIES, MAX_HELPER_NODES};
use crate::syntax::{Definition, Field, Kind, Node};

impl<'a> Interpreter<'a> {
    pub(crate) fn call(&mut self, node: Node<'a>) -> Value<'a> {
        let callee = self.evaluate_field(node, Field::Function);
        let arguments = self.arguments(node.child(Field::Arguments));
        self.call_value(callee, arguments, node)
    }

    pub(crate) fn call_value(
        &mut self,
        mut callee: Value<'a>,
        mut arguments: Arguments<'a>,
        node: Node<'a>,
    ) -> Value<'a> {
        if let Some(Symbol::Partial { callee: inner, arguments: bound }) =
            callee.only().and_then(|atom| self.heap.symbols.of(atom))
        {
            (callee, arguments) = (inner.clone(), bound.followed_by(&arguments));
        }
        if !self.here.is_live {
            return Value::unknown();
        }
        let arguments = Rc::new(arguments);
        self.note_call(arguments.clone());
        if let Some(only) = callee.only_symbol() {
            return self.invoke(Atom::Symbol(only), &arguments, node);
        }
        let callees: Vec<_> = callee.atoms().filter(|atom| atom.symbol().is_some()).collect();
        if callees.is_empty() {
            // An assumed value stands for what a function of that name gives, too.
            return if self.assumption.is_some() { callee } else { Value::unknown() };
        }
        self.each(callees, |run, callee| run.invoke(callee, &arguments, node))
    }

    pub(crate) fn invoke(
        &mut self,
        callee: Atom,
        arguments: &Rc<Arguments<'a>>,
        node: Node<'a>,
    ) -> Value<'a> {
        if let Some(method) = self.method_of_last_seen(callee) {
            return self.invoke(method, arguments, node);
        }
        // A library's function is the one callee that does the same whatever it is given.
        let is_opaque = || {
            self.heap.is_dotted_name(callee)
                && !self.heap.is_standard(callee)
                && !self.heap.is_pytest(callee)
        };
        if self.watch.is_on() && !is_opaque() {
            self.watch.note_all(arguments.values().flat_map(Value::atoms));
        }
        let declared = &self.suite.models.declared;
        match self.heap.symbols.of(callee).cloned() {
            Some(Symbol::Function { .. } | Symbol::Method { .. } | Symbol::Class { .. })
                if !declared.is_empty() && self.heap.is_named(callee, declared) =>
            {
                self.call_unseen(callee, arguments, node)
            }
            Some(Symbol::Function { node: function, closure }) => {
                self.follow_unless_cached(callee, function, closure, arguments)
            }
            Some(Symbol::Method { function, receiver }) => {
                let arguments = Arguments::of(vec![receiver.into()]).followed_by(arguments);
                self.invoke(Atom::Symbol(function), &Rc::new(arguments), node)
            }
            Some(Symbol::Class { .. }) => self.instantiate(callee, arguments, node),
            Some(Symbol::Instance { .. }) => self
                .call_method(callee, b"__call__", arguments, node)
                .unwrap_or_else(Value::unknown),
            _ => self
                .call_known(callee, arguments, node)
                .unwrap_or_else(|| self.call_unseen(callee, arguments, node)),
        }
    }

    /// Once unseen code has had `self`, `self.helper` may be anything. But where `self.helper.close()`
    /// may be the way back from a change, it is taken for the method of what the run put there.
    fn method_of_last_seen(&mut self, callee: Atom) -> Option<Atom> {
        let &Symbol::Attribute { of, name } = self.heap.symbols.of(callee)? else { return None };
        let object = Some(self.heap.last_seen(of)).filter(|&it| it != of)?;
        let is_followed = match self.heap.symbols.of(object)? {
            Symbol::Instance { .. } | Symbol::Generator { .. } => !self.ledger.changes.is_empty(),
            Symbol::Result { .. } => self.is_exit_stack(object),
            _ => false,
        };
        let name = is_followed.then(|| self.heap.symbols.text(name))?;
        self.attribute(object, &name).only()
    }

    fn call_unseen(
        &mut self,
        callee: Atom,
        arguments: &Rc<Arguments<'a>>,
        node: Node<'a>,
    ) -> Value<'a> {
        for value in arguments.values() {
            self.drive(value);
        }
        self.books().unseen_call(callee);
        self.note_unseen_skip(node);
        // A cleanup that fails is taken to have done its work, or to have had none.
        let is_cleanup = self.books().is_cleanup();
        if !is_cleanup {
            self.may_raise();
        }
        // A container's `update` is Python's own code, whichever module holds the container.
        let fills_container = self.heap.unseen_method(callee).is_some_and(|(owner, name)| {
            *name == *b"update" && self.heap.is_imported(owner) && self.is_container(owner)
        });
        // Python's own library and pytest don't set fields on what they are given, unless they run
        // a callback on it. Of them, only builtins and assertions are sure not to keep it.
        let is_harmless = (self.heap.is_standard(callee)
            || self.heap.is_pytest(callee)
            || fills_container)
            && !arguments.values().flat_map(Value::atoms).any(|atom| self.heap.is_callback(atom));
        let keeps_nothing = is_harmless
            && self.heap.top_module(callee).is_some_and(|it| {
                matches!(it, b"builtins" | b"pytest" | b"unittest" | b"contextlib")
            });
        for value in arguments.values() {
            if !is_harmless {
                self.expose_argument(value, callee);
            } else if !keeps_nothing {
                self.heap.hand_over(value, callee);
            }
        }
        match self.heap.symbols.of(callee) {
            Some(&Symbol::Attribute { of: Atom::Symbol(receiver), .. }) => {
                self.heap.expose_receiver(receiver)
            }
            Some(Symbol::Partial { .. }) => self.heap.expose(&callee.into(), Atom::UNKNOWN),
            _ => {}
        }
        let from_arguments = self.heap.symbols.traits(arguments.values().flat_map(Value::atoms));
        let is_pending = from_arguments.is_pending && !self.heap.looks_like_class(callee);
        let traits = self.heap.symbols.traits([callee]) | Traits { is_pending, ..from_arguments };
        let result =
            self.heap.build(Symbol::Result { callee, arguments: arguments.clone() }, traits, node);
        self.note_container_call(callee, arguments, result, node);
        self.books().returned(callee, arguments, result);
        if is_cleanup {
            self.may_raise();
        }
        result.into()
    }

    fn follow(
        &mut self,
        function: Node<'a>,
        closure: Option<FrameId>,
        arguments: &Arguments<'a>,
    ) -> Value<'a> {
        let depth = self.heap.frame(self.here.frame).depth;
        let entries = self.entries.entry(function.key()).or_default();
        *entries += u32::from(depth > 0);
        let is_past_bound = depth > 0 && *entries > MAX_ENTRIES
            || depth >= MAX_CALL_DEPTH
            || self.steps.next().0 > self.here.last_step
            || function.size() > MAX_HELPER_NODES;
        let is_recursive = self.running_functions().any(|it| it == function);
        if !self.follows_calls || is_past_bound || is_recursive || function.has_error() {
            if !is_recursive {
                self.steps.cut_off.extend(self.steps.current);
                let callee = self.heap.definition(function, closure);
                self.books().unseen_call(Atom::Symbol(callee));
            }
            self.may_raise();
            for value in arguments.values() {
                self.heap.expose(value, Atom::UNKNOWN);
            }
            return self.heap.symbols.add(Symbol::Unknown, Traits::PENDING).into();
        }
        let (caller, function_node) = (self.steps.current, Some(function));
        let frame = self.heap.add_frame(Frame {
            function: function_node,
            closure,
            caller,
            depth: depth + 1,
            ..Frame::default()
        });
        self.in_frame(frame, |run| run.bind_arguments(function, arguments));
        if function.waits_to_be_driven() {
            return self.generator(frame).into();
        }
        let (mark, point) = (self.heap.store.mark(), self.paths.current);
        let value = self.activate(frame);
        // A decorator may retry a function that raises, or keep its error.
        if !self.here.is_live
            && Definition::of(function).is_some_and(|it| self.suite.has_unseen_decorator(it))
        {
            self.heap.store.undo(mark);
            (self.here.is_live, self.paths.current) = (true, point);
            return Value::unknown();
        }
        value
    }

    pub(crate) fn generator(&mut self, frame: FrameId) -> Atom {
        self.heap.symbols.has_generators = true;
        Atom::Symbol(self.heap.symbols.add(Symbol::Generator { frame }, Traits::default()))
    }

    /// A frame for a function that nothing in the run calls: a test, a fixture, or a helper alone.
    pub(crate) fn entry_frame(
        &mut self,
        function: Node<'a>,
        request: Option<Node<'a>>,
        values: Vec<(Node<'a>, Value<'a>)>,
    ) -> FrameId {
        let frame =
            self.heap.add_frame(Frame { function: Some(function), request, ..Frame::default() });
        self.in_frame(frame, |run| {
            for (name, value) in values {
                run.assign(name, value);
            }
        });
        frame
    }

    /// Runs the function of a frame whose arguments are bound, and returns what it returns.
    pub(crate) fn activate(&mut self, frame: FrameId) -> Value<'a> {
        let Some(function) = self.heap.frame(frame).function else { return Value::unknown() };
        let (was_in_doubt, doubtful_ends) = (self.is_in_doubt(), self.doubtful_ends);
        let was_in_condition = std::mem::take(&mut self.here.is_in_condition);
        let value = self.in_frame(frame, |run| run.step(function, |run| run.run_body(function)));
        self.here.is_in_condition = was_in_condition;
        if self.doubtful_ends == doubtful_ends {
            self.set_doubt(was_in_doubt);
        }
        value
    }

    pub(crate) fn run_body(&mut self, function: Node<'a>) -> Value<'a> {
        let mut returned = self.gather(Jump::Return, |run| match function.child(Field::Body) {
            Some(body) if function.kind() == Kind::Lambda => {
                let value = run.evaluate(body);
                run.leave(&value);
            }
            body => {
                run.block(body);
                run.leave(&Atom::None.into());
            }
        });
        let value = std::mem::take(&mut returned.value);
        self.land(returned);
        value
    }

    /// Calls a function of the suite, unless its cache already has the result.
    fn follow_unless_cached(
        &mut self,
        callee: Atom,
        function: Node<'a>,
        closure: Option<FrameId>,
        arguments: &Arguments<'a>,
    ) -> Value<'a> {
        let cache = match (callee.symbol(), self.cache_key(function, arguments)) {
            (Some(callee), Some(key)) => Some(Cell::Cached(callee, key)),
            _ => None,
        };
        if let Some(cache) = cache {
            let kept = self.heap.read(cache);
            if !kept.may_be_unset() {
                return kept;
            }
        }
        let test = self.runner().call_from_wrapper(callee);
        let value = test.unwrap_or_else(|| self.follow(function, closure, arguments));
        if let Some(cache) = cache {
            self.heap.store.set(cache, value.clone());
        }
        value
    }

    /// What `functools.cache` and its kin keep a call's result under.
    fn cache_key(&mut self, function: Node<'a>, arguments: &Arguments<'a>) -> Option<Atom> {
        let is_cache = |decorator: Node<'a>| {
            let (maker, _) = self.resolver.callee(decorator);
            let written = decorator.child(Field::Function).unwrap_or(decorator).text();
            // A library or a project may have its own, which is known only by its name.
            [maker.path(), written]
                .iter()
                .any(|it| it.ends_with(b"cache") || it.ends_with(b"cached_property"))
        };
        if !function.decorators().any(is_cache) {
            return None;
        }
        let mut key = Atom::Unset;
        let names = arguments.keywords.iter().map(|(name, _)| Some(Atom::Text(*name)));
        for part in arguments.values().map(Value::only).chain(names) {
            key = self.heap.operation(b",", key, part?);
        }
        Some(key).filter(|it| !it.symbol().is_some_and(SymbolId::is_anonymous))
    }
}
