//! Classes defined in the test tree, their instances, and context managers.

use std::rc::Rc;

use super::store::Cell;
use super::symbols::{Symbol, SymbolId, Traits};
use super::value::{Atom, Value};
use super::{Arguments, Frame, Run};
use crate::limits::deeper;
use crate::source::pieces::PieceKind;
use crate::syntax::{Field, Kind, Node};

/// No real hierarchy comes near this; a generated one is cut short.
const MAX_ANCESTORS: usize = 128;

impl<'a> Node<'a> {
    /// The index of the piece that this class is the header of. A class inside a statement has none.
    pub(crate) fn class_piece(self) -> Option<usize> {
        Some(self.piece()).filter(|&piece| self.module().pieces()[piece].kind == PieceKind::Class)
    }

    /// The class that a definition is a direct member of.
    pub(crate) fn owning_class(self) -> Option<Node<'a>> {
        match self.enclosing_scopes().next() {
            Some(scope) => Some(scope).filter(|scope| scope.kind() == Kind::ClassDefinition),
            None => {
                self.module().syntax(self.module().pieces()[self.piece()].class?).first_definition()
            }
        }
    }

    pub(crate) fn first_definition(self) -> Option<Node<'a>> {
        let first = self.first_child()?;
        Some(first.child(Field::Definition).unwrap_or(first))
            .filter(|node| matches!(node.kind(), Kind::FunctionDefinition | Kind::ClassDefinition))
    }

    fn has_decorator(self, suffix: &[u8]) -> bool {
        self.decorators().any(|decorator| decorator.text().ends_with(suffix))
    }

    pub(crate) fn is_static_method(self) -> bool {
        self.has_decorator(b"staticmethod")
    }
}

impl<'a> Run<'a> {
    /// A class and its bases in the order that attributes are looked up. Bases that can't be seen are included.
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
                let base = self.aside(|run| {
                    run.in_frame(Frame { closure, ..Frame::default() }, |run| run.evaluate(base))
                });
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
            match node.class_piece() {
                Some(piece)
                    if node.child(Field::Body).is_none_or(|body| body.first_child().is_none()) =>
                {
                    self.member(node.module(), Some(piece), name, usize::MAX)
                }
                _ => self.local(node, name, closure),
            }
        })
    }

    pub(crate) fn inherited_member(&mut self, class: SymbolId, name: &[u8]) -> Option<Value<'a>> {
        self.hierarchy(class).iter().find_map(|&base| self.own_member(base, name))
    }

    /// An attribute that a class, an instance or `super()` gets from its class.
    pub(super) fn class_attribute(&mut self, owner: SymbolId, name: &[u8]) -> Value<'a> {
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
        let is_skipped = |base: &Atom| matches!(self.symbols.of(*base), Some(Symbol::Class { node, .. }) if Some(node.key()) == after);
        let bases =
            &hierarchy[hierarchy.iter().position(is_skipped).map_or(0, |index| index + 1)..];
        let Some(member) = bases.iter().find_map(|&base| self.own_member(base, name)) else {
            // A method of a library's base class, such as `unittest.TestCase.skipTest`, keeps that name.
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
                match node.has_decorator(b"property") {
                    true => run.invoke(Atom::Symbol(method), &Rc::default(), node),
                    false if node.has_decorator(b".setter") => Value::unknown(),
                    false => method.into(),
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

    pub(super) fn instantiate(
        &mut self,
        class: Atom,
        arguments: &Rc<Arguments<'a>>,
        node: Node<'a>,
    ) -> Value<'a> {
        let instance = self.instance(class.symbol().unwrap_or(SymbolId::UNKNOWN));
        self.symbols.record_mut(instance).origin = Some(node);
        if self.call_method(Atom::Symbol(instance), b"__init__", arguments, node).is_none() {
            // Most likely a dataclass or named tuple. Only its keywords say which field they fill.
            if !arguments.positional.is_empty() || arguments.has_more_positional {
                arguments.positional.iter().for_each(|value| self.expose(value, Atom::UNKNOWN));
                self.mark_exposed(instance, SymbolId::UNKNOWN);
            }
            self.update_from_keywords(instance, arguments);
            self.call_method(Atom::Symbol(instance), b"__post_init__", &Rc::default(), node);
        }
        instance.into()
    }

    /// Calls a method of an instance, if its class defines one that can be seen.
    pub(super) fn call_method(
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

    /// What `with manager as x` binds.
    pub(super) fn enter(&mut self, manager: &Value<'a>) -> Value<'a> {
        self.map(manager, |run, atom| match run.symbols.of(atom) {
            Some(Symbol::Generator { yielded, .. }) => yielded.clone(),
            Some(Symbol::Instance { .. }) => {
                let Some(node) = atom.symbol().and_then(|id| run.symbols.record(id).origin) else {
                    return Value::unknown();
                };
                let entered = [b"__enter__".as_slice(), b"__aenter__"]
                    .iter()
                    .find_map(|name| run.call_method(atom, name, &Rc::default(), node));
                // The exit is followed now, to see what it reaches, and its effects are dropped.
                let error =
                    Rc::new(Arguments { has_more_positional: true, ..Arguments::default() });
                run.attempt(|run| {
                    drop(
                        [b"__exit__".as_slice(), b"__aexit__"]
                            .iter()
                            .find_map(|name| run.call_method(atom, name, &error, node)),
                    )
                });
                entered.unwrap_or_else(Value::unknown)
            }
            // Most of a library's context managers return themselves, which keeps their methods' names.
            Some(Symbol::Result { .. }) => atom.into(),
            _ => run.symbols.add(Symbol::Unknown, run.symbols.traits([atom])).into(),
        })
    }

    /// `super()`, in the method that is running.
    pub(super) fn super_object(&mut self) -> Option<Value<'a>> {
        let method = self.frame(self.frame).function?;
        let class = method.owning_class()?.key();
        let receiver = self.lookup(super::parameters(method).first()?.name).only_symbol()?;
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
    [&b"assert"[..], b"fail", b"skipTest", b"subTest", b"addCleanup", b"enterContext", b"setUp"]
        .iter()
        .any(|prefix| name.starts_with(prefix))
}
