//! Classes defined in the test tree, their instances, and context managers.

use std::rc::Rc;

use crate::flow::state::store::Cell;
use crate::flow::state::symbols::{Symbol, SymbolId, Traits};
use crate::flow::state::value::{Atom, Value};
use crate::flow::{Arguments, Frame, Interpreter};
use crate::limits::{MAX_ANCESTORS, deeper};
use crate::syntax::{Field, Kind, Node};

impl<'a> Interpreter<'a> {
    /// A class and its bases in the order that attributes are looked up. Bases that can't be seen
    /// are included.
    pub(crate) fn hierarchy(&mut self, class: SymbolId) -> Rc<[Atom]> {
        if let Some(known) = self.known.hierarchies.get(&class) {
            return known.clone();
        }
        let mut order = vec![Atom::Symbol(class)];
        self.known.hierarchies.insert(class, order.as_slice().into());
        if let &Symbol::Class { node, closure } = self.symbols.get(class) {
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
        let &Symbol::Class { node, closure } = self.symbols.of(class)? else { return None };
        let key = Atom::Text(self.symbols.text_id(name));
        self.read(Cell::Field(class.symbol()?, key)).where_set().or_else(|| {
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
        let (receiver, after) = match self.symbols.get(owner) {
            Symbol::Super { class, receiver } => (*receiver, Some(*class)),
            _ => (owner, None),
        };
        let class = if let Symbol::Instance { class } = self.symbols.get(receiver) {
            *class
        } else {
            receiver
        };
        let hierarchy = self.hierarchy(class);
        let is_skipped = |base: &Atom| match self.symbols.of(*base) {
            Some(Symbol::Class { node, .. }) => Some(node.key()) == after,
            _ => false,
        };
        let bases =
            &hierarchy[hierarchy.iter().position(is_skipped).map_or(0, |index| index + 1)..];
        let Some(member) = bases.iter().find_map(|&base| self.own_member(base, name)) else {
            // A method of a library's base class, such as `unittest.TestCase.skipTest`, keeps that
            // name.
            let library_base = bases
                .iter()
                .find(|&&base| matches!(self.symbols.of(base), Some(Symbol::Imported { .. })));
            return match library_base.and_then(|base| base.symbol()) {
                Some(base)
                    if self.is_test_case(Atom::Symbol(base)) && is_test_case_method(name) =>
                {
                    self.submodule(base, name).into()
                }
                _ => self.unknown_attribute(Atom::Symbol(receiver), name).into(),
            };
        };
        let is_exposed = self.read(Cell::Exposure(receiver)).is_exposed();
        self.map(&member, |run, atom| match (atom.symbol(), run.symbols.of(atom)) {
            (Some(function), Some(&Symbol::Function { node, .. })) => {
                let receiver = if node.has_decorator(b"classmethod") { class } else { receiver };
                if node.is_static_method()
                    || receiver == class && !node.has_decorator(b"classmethod")
                {
                    return atom.into();
                }
                let method =
                    run.symbols.add(Symbol::Method { function, receiver }, Traits::default());
                if node.has_decorator(b"property") {
                    run.invoke(Atom::Symbol(method), &Rc::default(), node)
                } else if node.has_decorator(b".setter") {
                    Value::unknown()
                } else {
                    method.into()
                }
            }
            _ if is_exposed => run.unknown_attribute(Atom::Symbol(receiver), name).into(),
            _ => atom.into(),
        })
    }

    pub(crate) fn is_test_case(&mut self, base: Atom) -> bool {
        matches!(self.symbols.of(base), Some(Symbol::Imported { .. } | Symbol::Unbound(_)))
            && self.name_of(base).parts.last().is_some_and(|name| name.ends_with(b"TestCase"))
    }

    pub(crate) fn instance(&mut self, class: SymbolId) -> SymbolId {
        self.symbols.add(Symbol::Instance { class }, Traits::default())
    }

    pub(crate) fn instantiate(
        &mut self,
        class: Atom,
        arguments: &Rc<Arguments<'a>>,
        node: Node<'a>,
    ) -> Value<'a> {
        let instance = self.instance(class.symbol().unwrap_or(SymbolId::UNKNOWN));
        self.symbols.record_mut(instance).origin = Some(node);
        self.symbols.record_mut(instance).is_shared = self.asides > 0;
        if self.call_method(Atom::Symbol(instance), b"__init__", arguments, node).is_none() {
            // Most likely a dataclass or named tuple. Only its keywords say which field they fill.
            if !arguments.positional.is_empty() || arguments.has_more_positional {
                for value in &arguments.positional {
                    self.expose(value, Atom::UNKNOWN);
                }
                self.mark_exposed(instance, SymbolId::UNKNOWN);
            }
            self.update_from_keywords(instance, arguments);
            self.call_method(Atom::Symbol(instance), b"__post_init__", &Rc::default(), node);
        }
        instance.into()
    }

    /// Calls a method of an instance, if its class defines one that can be seen.
    pub(crate) fn call_method(
        &mut self,
        instance: Atom,
        name: &[u8],
        arguments: &Rc<Arguments<'a>>,
        node: Node<'a>,
    ) -> Option<Value<'a>> {
        let &Symbol::Instance { class } = self.symbols.of(instance)? else { return None };
        let function = self.inherited_member(class, name)?.only_symbol()?;
        let Symbol::Function { .. } = self.symbols.get(function) else { return None };
        let method = self
            .symbols
            .add(Symbol::Method { function, receiver: instance.symbol()? }, Traits::default());
        Some(self.invoke(Atom::Symbol(method), arguments, node))
    }

    /// `super()`, in the method that is running.
    pub(crate) fn super_object(&mut self) -> Option<Value<'a>> {
        let method = self.frame(self.here.frame).function?;
        let class = method.owning_class()?.key();
        let receiver = self.lookup(crate::flow::parameters(method).first()?.name).only_symbol()?;
        let is_known =
            matches!(self.symbols.get(receiver), Symbol::Instance { .. } | Symbol::Class { .. });
        Some(
            if is_known {
                self.symbols.add(Symbol::Super { class, receiver }, Traits::default())
            } else {
                receiver
            }
            .into(),
        )
    }
}

fn is_test_case_method(name: &[u8]) -> bool {
    let helpers = ["assert", "fail", "skipTest", "subTest", "addCleanup", "enterContext"];
    let hooks = ["setUp", "tearDown", "asyncSetUp", "asyncTearDown"];
    helpers.iter().chain(&hooks).any(|prefix| name.starts_with(prefix.as_bytes()))
}
