//! What a function that is not followed does, read from its code alone.

use std::rc::Rc;

use crate::heap::shared::{Address, Part};
use crate::heap::{Arguments, Atom, Symbol};
use crate::interpret::Interpreter;
use crate::models::{Method, Restores};
use crate::project::names::{QualifiedName, Root};
use crate::pytest::{Effect, Suite, Summary};
use crate::source::{first_word, words};
use crate::syntax::{Claim, Definition, Field, Kind, Node};

/// What runs when a class is used as an object, a context manager or a fixture.
const LIFE_CYCLE: [&[u8]; 9] = [
    b"__init__",
    b"__call__",
    b"__enter__",
    b"__exit__",
    b"__aenter__",
    b"__aexit__",
    b"setUp",
    b"_setUp",
    b"cleanUp",
];

pub(super) fn summarise<'a>(suite: &Suite<'a>, definition: Node<'a>) -> Rc<Summary<'a>> {
    suite.summary(definition, || {
        // A model says all that it does.
        if suite.models.has_reset(&QualifiedName::defined(suite.resolver.project, definition)) {
            return Summary::default();
        }
        if let Some(class) = Definition::of(definition).filter(|it| it.is_class()) {
            let uses = LIFE_CYCLE
                .iter()
                .filter_map(|name| suite.method(class, name))
                .map(Definition::node);
            return Summary { uses: uses.collect(), ..Summary::default() };
        }
        let mut run = Interpreter::new(suite.clone(), None);
        run.follows_calls = false;
        let mut reader = Reader { run, function: definition, summary: Summary::default() };
        for node in definition.descendants() {
            let earlier = reader.summary.effects.len();
            reader.read(node);
            for effect in &mut reader.summary.effects[earlier..] {
                effect.is_put_back = writes_back_what_it_found(node);
                effect.only_fills_a_gap |= only_fills_a_gap(node);
                effect.is_of_self = node.is_attribute_of_self() && effect.parts[0].is_none();
            }
        }
        reader.summary
    })
}

/// The project's function or class that a value is, or is a method of.
pub(super) fn definition_of<'a>(run: &mut Interpreter<'a>, atom: Atom) -> Option<Node<'a>> {
    match *run.heap.symbols.of(atom)? {
        Symbol::Function { node, .. } | Symbol::Class { node, .. } => Some(node),
        Symbol::Partial { ref callee, .. } => {
            let inner = callee.only()?;
            definition_of(run, inner)
        }
        Symbol::Method { function: inner, .. } | Symbol::Instance { class: inner } => {
            definition_of(run, Atom::Symbol(inner))
        }
        Symbol::Attribute { of, name }
            if matches!(
                run.heap.symbols.of(of),
                Some(Symbol::Instance { .. } | Symbol::Class { .. })
            ) =>
        {
            let name = run.resolver.project.keep(run.heap.symbols.spelling(name));
            let class = Definition::of(definition_of(run, of)?)?;
            Some(run.suite.member_of_class_object(class, name)?.definition()?.node())
        }
        Symbol::Attribute { of, name }
            if matches!(run.heap.symbols.of(of), Some(Symbol::Result { .. })) =>
        {
            let maker = Some(run.heap.class_name_of(of)).filter(|it| it.root == Root::Imported)?;
            let name = run.resolver.project.keep(run.heap.symbols.spelling(name));
            Some(run.suite.package().method_of_result(&maker, name)?.node())
        }
        _ => {
            let name = run.heap.name_of(atom);
            if name.root == Root::Imported {
                Some(run.suite.package().definition_named(&name)?.node())
            } else {
                None
            }
        }
    }
}

fn is_loop_variable(code: Node) -> bool {
    code.local_binders().any(|it| it.is_child_of(Kind::ForStatement))
}

/// What a variable is given in its function: its default, and each side of a choice.
fn possible_values(variable: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let binders = variable.local_binders();
    let values = binders.filter_map(|it| it.assigned_value().or(it.parent()?.child(Field::Value)));
    values.flat_map(|value| match value.kind() {
        Kind::ConditionalExpression | Kind::BooleanOperator => value.children().collect(),
        _ => vec![value],
    })
}

/// Whether code is a variable that its function only ever gives a new dictionary or list, or a copy.
fn is_own_table(code: Node) -> bool {
    let is_new = |value: Node| match value.child(Field::Function) {
        Some(callee) => {
            matches!(words(callee.text()).last(), Some(b"copy" | b"deepcopy" | b"dict" | b"list"))
        }
        None => matches!(
            value.kind(),
            Kind::Dictionary | Kind::DictionaryComprehension | Kind::List | Kind::ListComprehension
        ),
    };
    let mut binders = code.local_binders().peekable();
    binders.peek().is_some() && binders.all(|it| it.assigned_value().is_some_and(is_new))
}

/// The `x` in `vars(x)` or `x.__dict__`.
fn holder_of_attributes(code: Node) -> Option<Node> {
    let is_vars = code.is_call_of(b"vars");
    let object = code.child(Field::Object).filter(|_| code.text().ends_with(b".__dict__"));
    if is_vars { code.argument("", Some(0)) } else { object }
}

/// Whether a value is put in an attribute of `self`, perhaps as one of a choice.
fn is_kept(value: Node) -> bool {
    let is_choice =
        |it: &Node| matches!(it.kind(), Kind::ConditionalExpression | Kind::BooleanOperator);
    let Some(holder) = value.ancestors().skip(1).find(|it| !is_choice(it)) else { return false };
    let target =
        holder.child(Field::Left).filter(|&it| it != value && holder.kind() == Kind::Assignment);
    target.is_some_and(|it| it.text().starts_with(b"self."))
}

/// Whether a write stands in a `finally`, and ends in a variable that is read from the same owner,
/// as `os.chdir(old)` does after `old = os.getcwd()`.
fn writes_back_what_it_found(write: Node) -> bool {
    let Some(statement) = write.statement() else { return false };
    let variable = statement.descendants_of_kind(Kind::Identifier).last();
    let mut binders = variable.into_iter().flat_map(Node::local_binders).peekable();
    let is_read_there = |value: Node| first_word(value.text()) == first_word(write.text());
    statement.parent().and_then(Node::parent).is_some_and(|it| it.kind() == Kind::FinallyClause)
        && binders.peek().is_some()
        && binders.all(|it| it.assigned_value().is_some_and(is_read_there))
}

/// Whether a target is assigned only under `if target is None:` or `if not target:`.
fn only_fills_a_gap(target: Node) -> bool {
    let blocks = target.ancestors().filter(|it| it.field() == Field::Consequence);
    let mut claims = blocks.filter_map(|it| it.parent()?.child(Field::Condition)).map(Claim::that);
    claims.any(|it| matches!(it.relation, "is None" | "false") && it.left.is_spelt_as(target))
}

fn is_parameter_of_init(default: Node) -> bool {
    let function = default.ancestors().nth(3).and_then(Definition::of);
    function.is_some_and(|it| it.name() == b"__init__")
}

struct Reader<'a> {
    run: Interpreter<'a>,
    function: Node<'a>,
    summary: Summary<'a>,
}

impl<'a> Reader<'a> {
    fn value(&mut self, node: Option<Node<'a>>) -> Atom {
        node.and_then(|it| self.run.evaluate_written(it).only()).unwrap_or(Atom::UNKNOWN)
    }

    fn add(&mut self, address: &[Part], only_sets: bool) {
        let symbols = &self.run.heap.symbols;
        let parts = address.iter().map(|part| match part {
            Part::Name(name) => Some(symbols.text(*name)),
            _ => None,
        });
        self.summary.effects.push(Effect {
            parts: parts.collect(),
            only_sets,
            ..Effect::default()
        });
    }

    /// Where an object is. One that is not imported is known by its name, if it has one.
    fn owner(&mut self, node: Node<'a>) -> Address {
        let node = holder_of_attributes(node).unwrap_or(node);
        let mut found = [node].into_iter().chain(possible_values(node)).filter_map(|it| {
            let value = self.value(Some(it));
            self.run.heap.address_of(value)
        });
        let found = found.next().or_else(|| {
            let name = self.run.suite.package().import_behind(node)?;
            Some(self.run.heap.address_named(&name))
        });
        found.unwrap_or_else(|| {
            let name = node
                .child(Field::Attribute)
                .or(Some(node).filter(|it| it.scope_binding(it.text()).is_none()));
            let name = name.map(|it| self.run.heap.part_named(it.text()));
            [Part::UNKNOWN].into_iter().chain(name).collect()
        })
    }

    fn write(&mut self, owner: Option<Node<'a>>, key: Option<Atom>, only_sets: bool) {
        if owner.is_some_and(is_own_table) {
            return;
        }
        let mut address = owner.map(|it| self.owner(it)).unwrap_or_default();
        // A module is no container: `os.remove` takes nothing out of `os`.
        if key.is_none() && address.len() == 1 {
            return;
        }
        address.extend(key.map(|key| self.run.heap.part(key)));
        self.add(&address, only_sets);
    }

    fn write_through(&mut self, table: Node<'a>, only_sets: bool) {
        let value = self.value(Some(table));
        if let Some(table) = self.run.heap.address_of(value).filter(|it| it.len() > 1) {
            self.add(&[&table[..], &[Part::UNKNOWN]].concat(), only_sets);
        }
    }

    /// A function of the project may save a modelled table that it is given, as in `restoring(os.environ)`.
    fn note_tables_given(&mut self, call: Option<Node<'a>>) {
        let given =
            call.and_then(|it| it.child(Field::Arguments)).into_iter().flat_map(Node::children);
        for table in given.filter(|it| it.kind() == Kind::Attribute) {
            let value = self.value(Some(table));
            let address = self.run.heap.address_of(value);
            if address.is_some_and(|it| self.run.books().state_of(&it).is_some()) {
                self.write_through(table, true);
            }
        }
    }

    fn read(&mut self, node: Node<'a>) {
        let holder = || {
            node.ancestors().skip(1).find(|it| {
                !matches!(it.kind(), Kind::PatternList | Kind::ExpressionList | Kind::TuplePattern)
            })
        };
        let is_removed = || holder().is_some_and(|it| it.kind() == Kind::DeleteStatement);
        let is_written = || {
            is_removed()
                || holder()
                    .and_then(|it| {
                        it.child(Field::Left).filter(|_| {
                            matches!(it.kind(), Kind::Assignment | Kind::AugmentedAssignment)
                        })
                    })
                    .is_some_and(|it| it.range().contains(&node.range().start))
        };
        match node.kind() {
            Kind::Attribute if is_written() => {
                let key = node.child(Field::Attribute).map(|it| self.run.heap.text(it.text()));
                self.write(node.child(Field::Object), key, !is_removed());
            }
            Kind::Subscript if is_written() => {
                let key = self.value(node.child(Field::Subscript));
                self.write(node.child(Field::Value), Some(key), !is_removed());
            }
            // `self.table = os.environ` is there to be written through.
            Kind::Attribute if is_kept(node) => self.write_through(node, false),
            Kind::Attribute if node.field() == Field::Value && is_parameter_of_init(node) => {
                self.write_through(node, true)
            }
            Kind::GlobalStatement => {
                let (module, first) = self.run.resolver.project.dotted_path(node.module().path());
                for name in node.children() {
                    let parts = module[first..].iter().copied().chain([name.text()]);
                    let address: Address = parts.map(|it| self.run.heap.part_named(it)).collect();
                    self.add(&address, false);
                    let mut targets =
                        self.function.tokens_with(name.text()).filter(|it| it.is_target());
                    if let Some(effect) = self.summary.effects.last_mut() {
                        effect.only_fills_a_gap = targets.all(only_fills_a_gap);
                    }
                }
            }
            Kind::Call => self.call(node),
            // A method or a function that is handed on, as to `addCleanup`.
            Kind::Attribute | Kind::Identifier if node.is_child_of(Kind::ArgumentList) => {
                self.callee(node, None);
            }
            _ => {}
        }
    }

    fn call(&mut self, call: Node<'a>) {
        let Some(callee) = call.child(Field::Function) else { return };
        let is_entered = call.parent().is_some_and(|it| it.kind().is_with_item());
        if matches!(callee.text(), b"setattr" | b"delattr") {
            let key = self.value(call.argument("", Some(1)));
            self.write(call.argument("", Some(0)), Some(key), callee.text() == b"setattr");
        } else if !self.callee(callee, Some(call)) && is_entered && callee.kind() != Kind::Call {
            let value = self.value(Some(callee));
            self.summary.has_unseen_manager |= self.run.heap.is_imported(value);
        }
    }

    /// Notes what calling something does. Returns whether all of that is known.
    fn callee(&mut self, node: Node<'a>, call: Option<Node<'a>>) -> bool {
        let (owner, method) =
            (node.child(Field::Object), node.child(Field::Attribute).map(Node::text));
        let first = call.and_then(|it| it.argument("", Some(0)));
        // A subclass gets round its own methods with `dict.update(table, saved)`.
        let owner = if owner.is_some_and(|it| it.text() == b"dict") { first } else { owner };
        match method {
            // A loop may well go through the tables of its own module.
            Some(b"clear") if owner.is_some_and(is_loop_variable) => {
                let mut parts = self.run.resolver.project.dotted_path(node.module().path()).0;
                let module = self.run.heap.part_named(parts.pop().unwrap_or_default());
                self.add(&[module, Part::UNKNOWN], false);
            }
            Some(b"clear" | b"remove" | b"popitem") => self.write(owner, None, false),
            Some(b"update") => self.write(owner, Some(Atom::UNKNOWN), true),
            Some(b"pop") => {
                let key = self.value(first);
                self.write(owner, Some(key), false);
            }
            _ => {}
        }
        let is_own = owner
            .is_some_and(|it| matches!(it.text(), b"self" | b"cls") || it.is_call_of(b"super"));
        let class = self.function.owning_class().and_then(Definition::of).filter(|_| is_own);
        let suite = &self.run.suite;
        let own = class.zip(method).and_then(|(class, name)| {
            // The ancestry starts with the class itself, which `super()` passes over.
            let first = usize::from(owner.is_some_and(|it| it.is_call_of(b"super")));
            suite.ancestry(class).classes.iter().skip(first).find_map(|&it| suite.method(it, name))
        });
        let own = own.map(Definition::node);
        let callee = self.value(Some(node));
        self.note_declared(callee, node);
        let seen = own.or_else(|| definition_of(&mut self.run, callee));
        let inferred = || {
            Some(self.run.suite.package().definition_of(node).filter(|_| call.is_some())?.node())
        };
        if let Some(definition) = seen.or_else(inferred) {
            self.summary.uses.push(definition);
            self.note_tables_given(call);
            return true;
        }
        self.modelled(callee, method, call)
            || self.run.heap.is_standard(callee)
            || self.run.heap.is_pytest(callee)
    }

    /// A call that a project's row names may put that row's state back, whatever its own code is.
    fn note_declared(&mut self, callee: Atom, code: Node<'a>) {
        let (suite, project) = (&self.run.suite, self.run.resolver.project);
        if suite.models.declared.is_empty() {
            return;
        }
        let defined = suite
            .package()
            .definition_of(code)
            .map(|it| QualifiedName::defined(project, it.node()));
        let name = defined.map(Rc::new).unwrap_or_else(|| self.run.heap.name_of(callee));
        let is_in = |names| self.run.resolver.is_any_of(&name, names);
        let states = suite.models.states.iter().filter(|it| it.place.is_none());
        let acting = states.filter(|it| is_in(&it.set_by) || is_in(&it.reset_by));
        if is_in(&suite.models.declared) {
            self.summary.states.extend(acting.map(|it| (it, !is_in(&it.reset_by))));
        }
    }

    fn modelled(&mut self, callee: Atom, method: Option<&[u8]>, call: Option<Node<'a>>) -> bool {
        let models = self.run.suite.models;
        let meaning = self.run.books().meaning_of(callee, &Arguments::default());
        let guard = self.run.books().model_of(callee).map(|(guard, _)| guard);
        // Which object a method belongs to is seldom known here, so any guard's counts.
        let patches = models.guards.iter().find_map(|it| match it.methods.get(method?) {
            Some(Method::Patches(place)) if !self.run.heap.is_imported(callee) => Some(place),
            _ => None,
        });
        let state = meaning.sets.or(meaning.resets);
        let restores = meaning.restores.or(guard.map(|it| &it.restores));
        if state.is_none() && restores.is_none() && patches.is_none() {
            return false;
        }
        let list = call.and_then(|it| it.child(Field::Arguments));
        let arguments = self.run.aside(|run| run.arguments(list));
        let mut places =
            state.map(|it| self.run.books().places_of(it, callee, &arguments)).unwrap_or_default();
        for place in restores.iter().flat_map(|it| &it.places).chain(patches) {
            places.extend(self.run.heap.fill(place, Atom::UNKNOWN, &arguments));
        }
        for place in places {
            self.add(&place, false);
        }
        self.summary.undoes.extend(restores.iter().flat_map(|it: &&Restores| it.kinds.clone()));
        true
    }
}
