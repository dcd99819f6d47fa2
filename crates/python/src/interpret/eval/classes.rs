//! Classes defined in the test tree, their instances, and context managers.

use std::rc::Rc;

use crate::heap::store::Cell;
use crate::heap::{Arguments, Atom, Frame, Symbol, SymbolId, Traits, Value};
use crate::interpret::Interpreter;
use crate::limits::{MAX_ANCESTORS, deeper};
use crate::pytest::Hook;
use crate::syntax::{Definition, Field, Kind, Node};

impl<'a> Interpreter<'a> {
    /// A class and its bases in the order that attributes are looked up. Bases that can't be seen
    /// are included.
    pub(crate) fn hierarchy(&mut self, class: SymbolId) -> Rc<[Atom]> {
        if let Some(known) = self.known.hierarchies.get(&class) {
            return known.clone();
        }
        let mut order = vec![Atom::Symbol(class)];
        self.known.hierarchies.insert(class, order.as_slice().into());
        if let &Symbol::Class { node, closure } = self.heap.symbols.get(class) {
            for base in node
                .child(Field::Superclasses)
                .into_iter()
                .flat_map(Node::children)
                .filter(|base| base.kind() != Kind::KeywordArgument)
            {
                let base =
                    self.aside_in(Frame { closure, ..Frame::default() }, |run| run.evaluate(base));
                let inherited =
                    deeper(|| self.hierarchy(base.only_symbol().unwrap_or(SymbolId::UNKNOWN)));
                // A shared base comes after all that derive from it.
                order.retain(|&earlier| {
                    earlier == Atom::Symbol(class) || !inherited.contains(&earlier)
                });
                order.extend(inherited.iter().filter(|&&base| base != Atom::Symbol(class)));
                order.truncate(MAX_ANCESTORS);
            }
        }
        self.known.hierarchies.insert(class, order.as_slice().into());
        order.into()
    }

    /// A name that the class's own body binds.
    pub(crate) fn own_member(&mut self, class: Atom, name: &[u8]) -> Option<Value<'a>> {
        let &Symbol::Class { node, closure } = self.heap.symbols.of(class)? else { return None };
        let key = Atom::Text(self.heap.symbols.text_id(name));
        self.heap.read(Cell::Field(class.symbol()?, key)).where_set().or_else(|| {
            if node.is_top_level() {
                self.member(node, name, usize::MAX)
            } else {
                self.local(node, name, closure)
            }
        })
    }

    pub(crate) fn inherited_member(&mut self, class: SymbolId, name: &[u8]) -> Option<Value<'a>> {
        self.hierarchy(class).iter().find_map(|&base| self.own_member(base, name))
    }

    /// An attribute that a class, an instance or `super()` gets from its class.
    pub(crate) fn class_attribute(&mut self, owner: SymbolId, name: &[u8]) -> Value<'a> {
        let (receiver, skipped) = match *self.heap.symbols.get(owner) {
            Symbol::Super { skipped, receiver } => (receiver, skipped as usize),
            _ => (owner, 0),
        };
        let class = self.class_or_itself(receiver);
        let (hierarchy, key) = (self.hierarchy(class), self.heap.symbols.text_id(name));
        let bases = &hierarchy[skipped..];
        let library_base = bases.iter().find(|&&base| self.heap.is_dotted_name(base));
        let found = bases.iter().find_map(|&base| Some((base, self.own_member(base, name)?)));
        let Some((_, member)) =
            found.filter(|&(base, _)| library_base.is_none() || !self.is_hidden(class, base, name))
        else {
            // A method of a library's base class, such as `unittest.TestCase.skipTest`, keeps that
            // name.
            return match library_base.and_then(|base| base.symbol()) {
                Some(base)
                    if self.heap.is_test_case(Atom::Symbol(base)) && is_test_case_method(name) =>
                {
                    self.heap.submodule(base, name).into()
                }
                _ => self.heap.unknown_attribute(Atom::Symbol(receiver), key).into(),
            };
        };
        let is_exposed = self.heap.read(Cell::Exposure(receiver)).is_exposed();
        member.map(|atom| match (atom.symbol(), self.heap.symbols.of(atom)) {
            (Some(function), Some(&Symbol::Function { node, .. })) => {
                let receiver = if node.has_decorator(b"classmethod") { class } else { receiver };
                if node.is_static_method()
                    || receiver == class && !node.has_decorator(b"classmethod")
                {
                    return atom.into();
                }
                let method =
                    self.heap.symbols.add(Symbol::Method { function, receiver }, Traits::default());
                if node.has_decorator(b"property") {
                    self.invoke(Atom::Symbol(method), &Rc::default(), node)
                } else if node.has_decorator(b"setter") {
                    Value::unknown()
                } else {
                    method.into()
                }
            }
            // Each object gets a value of its own for this.
            (_, Some(&Symbol::Result { callee, .. }))
                if self.heap.top_module(callee) == Some(b"dataclasses") =>
            {
                self.heap.unknown_attribute(Atom::Symbol(receiver), key).into()
            }
            _ if is_exposed => self.heap.unknown_attribute(Atom::Symbol(receiver), key).into(),
            _ => atom.into(),
        })
    }

    /// Whether a base's method is one that `unittest.TestCase` hides from a class.
    fn is_hidden(&self, class: SymbolId, base: Atom, name: &[u8]) -> bool {
        let [class, base] =
            [Atom::Symbol(class), base].map(|it| match self.heap.symbols.of(it)? {
                &Symbol::Class { node, .. } if Hook::scope_of(name).is_some() => {
                    Definition::of(node)
                }
                _ => None,
            });
        class.zip(base).is_some_and(|(class, base)| self.suite.ancestry(class).hides(base, name))
    }

    pub(crate) fn instantiate(
        &mut self,
        class: Atom,
        arguments: &Rc<Arguments<'a>>,
        node: Node<'a>,
    ) -> Value<'a> {
        let class = class.symbol().unwrap_or(SymbolId::UNKNOWN);
        let instance = self.heap.build(Symbol::Instance { class }, Traits::default(), node);
        if self.call_method(Atom::Symbol(instance), b"__init__", arguments, node).is_none() {
            // Most likely a dataclass or named tuple, whose fields are likely in the order of its body.
            for (name, value) in self.declared_fields(class).into_iter().zip(&arguments.positional)
            {
                let key = self.heap.text(name);
                self.heap.set_field(instance, key, value.clone());
            }
            if !arguments.positional.is_empty() || arguments.has_more_positional {
                for value in &arguments.positional {
                    self.heap.expose(value, Atom::UNKNOWN);
                }
                self.heap.mark_exposed(instance, SymbolId::UNKNOWN);
            }
            self.heap.update_from_keywords(instance, arguments);
            self.call_method(Atom::Symbol(instance), b"__post_init__", &Rc::default(), node);
        }
        instance.into()
    }

    /// The names that a class's body annotates.
    fn declared_fields(&self, class: SymbolId) -> Vec<&'a [u8]> {
        let &Symbol::Class { node, .. } = self.heap.symbols.get(class) else { return Vec::new() };
        let statements = node.child(Field::Body).into_iter().flat_map(Node::children);
        let declarations =
            statements.filter_map(Node::first_child).filter(|it| it.child(Field::Type).is_some());
        declarations.filter_map(|it| Some(it.child(Field::Left)?.text())).collect()
    }

    /// Calls a method of an instance, if its class defines one that can be seen.
    pub(crate) fn call_method(
        &mut self,
        instance: Atom,
        name: &[u8],
        arguments: &Rc<Arguments<'a>>,
        node: Node<'a>,
    ) -> Option<Value<'a>> {
        let &Symbol::Instance { class } = self.heap.symbols.of(instance)? else { return None };
        let function = self.inherited_member(class, name)?.only_symbol()?;
        let Symbol::Function { .. } = self.heap.symbols.get(function) else { return None };
        let method = self
            .heap
            .symbols
            .add(Symbol::Method { function, receiver: instance.symbol()? }, Traits::default());
        Some(self.invoke(Atom::Symbol(method), arguments, node))
    }

    /// Hands a value to unseen code. Through a bound method, that gets at only the attributes which
    /// the method names.
    pub(super) fn expose_argument(&mut self, value: &Value<'a>, recipient: Atom) {
        let Some((receiver, names)) = value.only().and_then(|it| self.attributes_behind(it)) else {
            return self.heap.expose(value, recipient);
        };
        for name in names {
            self.heap.expose_field(receiver, name, recipient);
        }
    }

    /// A bound method's object, and the attributes of it that the method and those which it names
    /// spell. `None` if they do anything else with the object.
    fn attributes_behind(&self, method: Atom) -> Option<(SymbolId, Vec<&'a [u8]>)> {
        let symbols = &self.heap.symbols;
        let &Symbol::Method { function, receiver } = symbols.of(method)? else { return None };
        let &Symbol::Instance { class } = symbols.get(receiver) else { return None };
        let [class, function] = [class, function].map(|it| match *symbols.get(it) {
            Symbol::Class { node, .. } | Symbol::Function { node, .. } => Definition::of(node),
            _ => None,
        });
        let (class, mut waiting, mut names) = (class?, vec![function?], Vec::new());
        while let Some(method) = waiting.pop() {
            self.budget.spend(method.node().size() / 16);
            let own = method.parameters().first()?.name.text();
            let is_object = |it: &Node| it.is_read() && [own, b"super"].contains(&it.text());
            for object in method.node().descendants().filter(is_object) {
                let name = object.parent()?.child(Field::Attribute)?.text();
                if name.starts_with(b"__") {
                    return None;
                } else if !names.contains(&name) {
                    names.push(name);
                    waiting.extend(self.suite.method(class, name));
                }
            }
        }
        names.retain(|&it| !is_test_case_method(it) && self.suite.method(class, it).is_none());
        Some((receiver, names))
    }

    fn class_or_itself(&self, object: SymbolId) -> SymbolId {
        if let Symbol::Instance { class } = *self.heap.symbols.get(object) { class } else { object }
    }

    /// `super()`, in the method that is running. It looks past the class that it is given, or else
    /// past the method's own.
    pub(crate) fn super_object(&mut self, given: Option<Atom>) -> Option<Value<'a>> {
        let method = self.heap.frame(self.here.frame).function?;
        let own = method.owning_class()?;
        let receiver =
            self.lookup(crate::interpret::parameters(method).first()?.name).only_symbol()?;
        if !matches!(
            self.heap.symbols.get(receiver),
            Symbol::Instance { .. } | Symbol::Class { .. }
        ) {
            return Some(receiver.into());
        }
        let hierarchy = self.hierarchy(self.class_or_itself(receiver));
        let is_own = |&it: &Atom| matches!(self.heap.symbols.of(it), Some(&Symbol::Class { node, .. }) if node == own);
        let passed = hierarchy.iter().position(|&it| Some(it) == given);
        let passed = passed.or_else(|| hierarchy.iter().position(is_own));
        let skipped = passed.map_or(0, |index| index as u32 + 1);
        Some(self.heap.symbols.add(Symbol::Super { skipped, receiver }, Traits::default()).into())
    }
}

fn is_test_case_method(name: &[u8]) -> bool {
    let helpers = ["assert", "fail", "skipTest", "subTest", "addCleanup", "enterContext"];
    let hooks = ["setUp", "tearDown", "asyncSetUp", "asyncTearDown"];
    helpers.iter().chain(&hooks).any(|prefix| name.starts_with(prefix.as_bytes()))
}
