//! The dotted name of a value, and of its class.

use std::rc::Rc;

use super::Heap;
use super::symbols::{Symbol, TextId};
use super::value::Atom;
use crate::project::names::{NamePattern, QualifiedName, Root, is_standard_module};

/// Of a longer chain of attributes, only the end is kept.
const MAX_PARTS: usize = 32;

fn unnamed(root: Root) -> Rc<QualifiedName> {
    Rc::new(QualifiedName { root, parts: Vec::new() })
}

fn builtin(name: &[u8]) -> Rc<QualifiedName> {
    Rc::new(QualifiedName {
        root: Root::Imported,
        parts: vec![b"builtins".as_slice().into(), name.into()],
    })
}

impl<'a> Heap<'a> {
    pub(crate) fn name_of(&mut self, atom: Atom) -> Rc<QualifiedName> {
        let Some(id) = atom.symbol() else { return unnamed(Root::Nameless) };
        if let Some(name) = &self.symbols.record(id).name {
            return name.clone();
        }
        let name = crate::limits::deeper(|| self.find_name(atom));
        self.symbols.record_mut(id).name.insert(name).clone()
    }

    /// Whether a value surely has one of some names. Its last part rules out most.
    pub(crate) fn is_named(&mut self, atom: Atom, patterns: &[NamePattern]) -> bool {
        let may_be = match self.symbols.of(atom) {
            Some(
                &(Symbol::Imported { last_part: last, .. } | Symbol::Attribute { name: last, .. }),
            ) => patterns.iter().any(|it| it.may_end_in(self.symbols.spelling(last))),
            _ => true,
        };
        may_be && self.resolver.is_any_of(&self.name_of(atom), patterns)
    }

    fn find_name(&mut self, atom: Atom) -> Rc<QualifiedName> {
        match self.symbols.of(atom) {
            Some(Symbol::Imported { source, .. }) => Rc::new(QualifiedName::imported(&source.path)),
            Some(&Symbol::Unbound(name)) => {
                Rc::new(QualifiedName { root: Root::Unbound, parts: vec![self.symbols.text(name)] })
            }
            Some(&Symbol::Attribute { of, name }) => Rc::new(self.name_of_attribute(of, name)),
            Some(&(Symbol::Function { node, .. } | Symbol::Class { node, .. })) => {
                Rc::new(QualifiedName::defined(self.resolver.project, node))
            }
            Some(&Symbol::Method { function, .. }) => self.name_of(Atom::Symbol(function)),
            Some(Symbol::Partial { callee, .. }) => {
                self.name_of(callee.only().unwrap_or(Atom::UNKNOWN))
            }
            _ if self.is_an_object(atom) => unnamed(Root::Nameless),
            _ => unnamed(Root::Unknown),
        }
    }

    fn name_of_attribute(&mut self, of: Atom, name: TextId) -> QualifiedName {
        // A method is named after its class, as in `threading.Event.set`.
        let class = self.class_name_of(of);
        let is_instance =
            matches!(class.root, Root::Imported | Root::Unbound) && self.is_an_object(of);
        let owner = if is_instance { class } else { self.name_of(of) };
        let is_own =
            matches!(self.symbols.of(of), Some(Symbol::Instance { .. } | Symbol::Class { .. }));
        let name = self.symbols.text(name);
        if is_own || owner.parts.len() >= MAX_PARTS {
            return QualifiedName { root: Root::Unknown, parts: vec![name] };
        }
        QualifiedName {
            root: owner.root,
            parts: owner.parts.iter().cloned().chain([name]).collect(),
        }
    }

    /// The name of the class or function whose call made a value.
    pub(crate) fn class_name_of(&mut self, atom: Atom) -> Rc<QualifiedName> {
        match (atom, self.symbols.of(atom)) {
            (Atom::Bool(_), _) => builtin(b"bool"),
            (Atom::Int(_), _) => builtin(b"int"),
            (Atom::Text(_), _) => builtin(b"str"),
            (_, Some(Symbol::Float(_))) => builtin(b"float"),
            (_, Some(Symbol::Dict)) => builtin(b"dict"),
            (_, Some(Symbol::List)) => builtin(b"list"),
            (_, Some(Symbol::Tuple(_))) => builtin(b"tuple"),
            (_, Some(&Symbol::Result { callee, .. })) => self.name_of(callee),
            (_, Some(&Symbol::Instance { class })) => self.name_of(Atom::Symbol(class)),
            _ if atom == Atom::None || self.is_an_object(atom) => unnamed(Root::Nameless),
            _ => unnamed(Root::Unknown),
        }
    }

    /// Whether a library's name is written in CapWords. Calling it then gives an object, never
    /// `None`.
    pub(crate) fn looks_like_class(&self, atom: Atom) -> bool {
        let Some(Symbol::Imported { last_part: name, .. } | Symbol::Unbound(name)) =
            self.symbols.of(atom)
        else {
            return false;
        };
        let name = self.symbols.spelling(*name);
        name.first().is_some_and(u8::is_ascii_uppercase) && name.iter().any(u8::is_ascii_lowercase)
    }

    /// What a value is a method or an object of, as far back as that goes.
    fn root_of(&self, mut atom: Atom) -> Atom {
        for _ in 0..MAX_PARTS {
            atom = match self.symbols.of(atom) {
                Some(Symbol::Attribute { of, .. }) => *of,
                Some(Symbol::Result { callee, .. }) if self.looks_like_class(*callee) => *callee,
                Some(Symbol::Partial { callee, .. }) => callee.only().unwrap_or(Atom::UNKNOWN),
                _ => return atom,
            };
        }
        Atom::UNKNOWN
    }

    /// The top-level module that a value, or the object that it is a method of, comes from.
    pub(crate) fn top_module(&self, atom: Atom) -> Option<&[u8]> {
        match self.symbols.of(self.root_of(atom)) {
            Some(Symbol::Imported { path, .. }) => {
                Some(crate::source::first_word(self.symbols.spelling(*path)))
            }
            Some(Symbol::Unbound(name)) => Some(self.symbols.spelling(*name)),
            None | Some(Symbol::Float(_) | Symbol::Dict | Symbol::List | Symbol::Tuple(_)) => {
                Some(b"builtins")
            }
            _ => None,
        }
    }

    pub(crate) fn is_standard(&self, atom: Atom) -> bool {
        let root = self.root_of(atom);
        match self.symbols.of(root) {
            Some(&Symbol::Imported { is_standard, .. }) => is_standard,
            _ => self.top_module(root).is_some_and(is_standard_module),
        }
    }

    pub(crate) fn is_builtin(&self, atom: Atom, name: &[u8]) -> bool {
        let Some(&Symbol::Imported { path, .. }) = self.symbols.of(atom) else { return false };
        self.symbols.spelling(path).strip_prefix(b"builtins.") == Some(name)
    }

    pub(crate) fn is_pytest(&self, atom: Atom) -> bool {
        matches!(self.top_module(atom), Some(b"pytest" | b"_pytest"))
    }

    pub(crate) fn is_test_case(&mut self, base: Atom) -> bool {
        matches!(self.symbols.of(base), Some(Symbol::Imported { .. } | Symbol::Unbound(_)))
            && self.name_of(base).parts.last().is_some_and(|name| name.ends_with(b"TestCase"))
    }
}
