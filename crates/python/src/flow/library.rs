//! The functions of Python's library and of pytest whose results matter to tests' values.

use std::rc::Rc;

use super::symbols::{Symbol, Traits};
use super::value::{Atom, Value};
use super::{Arguments, Run};
use crate::source::imports::Import;
use crate::syntax::Node;

impl<'a> Run<'a> {
    /// The result of a call whose effect is known, or `None`.
    pub(super) fn call_known(
        &mut self,
        callee: Atom,
        arguments: &Rc<Arguments<'a>>,
        node: Node<'a>,
    ) -> Option<Value<'a>> {
        let (of, name) = match *self.symbols.of(callee)? {
            Symbol::Imported { path, .. } => {
                return self.call_function(&self.symbols.text(path), arguments, node);
            }
            Symbol::Attribute { of, name } => (of, self.symbols.text(name)),
            _ => return None,
        };
        match (self.symbols.of(of), &*name, arguments.positional.as_slice()) {
            (None, ..) => self.text_method(of, &name, arguments, node),
            (Some(Symbol::List | Symbol::Dict), ..) => {
                self.container_method(of.symbol()?, &name, arguments, node)
            }
            (Some(&Symbol::Unbound(module)), ..) => self.call_function(
                &[&self.symbols.text(module), &b"."[..], &name].concat(),
                arguments,
                node,
            ),
            (_, b"enter_context" | b"enter_async_context", [manager]) => Some(self.enter(manager)),
            (_, b"joinpath", parts) => Some(self.join_texts(&[&[of.into()], parts].concat(), b"/")),
            (_, b"getfixturevalue", [name]) => {
                let name = self.exact_text(name)?;
                self.requested_fixture(&name, node)
            }
            (_, b"skipTest", _) => self.call_function(b"pytest.skip", arguments, node),
            _ => None,
        }
    }

    fn call_function(
        &mut self,
        path: &[u8],
        arguments: &Rc<Arguments<'a>>,
        node: Node<'a>,
    ) -> Option<Value<'a>> {
        Some(match (path, arguments.positional.as_slice()) {
            (
                b"pytest.skip" | b"pytest.xfail" | b"pytest.fail" | b"pytest.exit" | b"sys.exit",
                _,
            ) => self.never_returns(),
            _ if path.ends_with(b"TestCase.skipTest") => self.never_returns(),
            _ if arguments.has_more_positional => return None,
            (_, _) if path.starts_with(b"builtins.") => {
                return self.call_builtin(&path[b"builtins.".len()..], arguments, node);
            }
            (b"pytest.importorskip" | b"importlib.import_module", [name, ..]) => {
                let name = self.exact_text(name).filter(|name| !name.starts_with(b"."))?;
                let module = name.split(|&byte| byte == b'.').collect();
                self.import(
                    node.module(),
                    &Import { level: 0, module, member: None, alias: Some(b"") },
                )
            }
            (
                b"os.fspath"
                | b"os.fsdecode"
                | b"os.fsencode"
                | b"os.path.abspath"
                | b"os.path.realpath"
                | b"os.path.normpath"
                | b"os.path.expanduser"
                | b"os.path.expandvars"
                | b"shlex.quote"
                | b"textwrap.dedent"
                | b"inspect.cleandoc",
                [value],
            )
            | (b"typing.cast", [_, value]) => value.clone(),
            (
                b"os.path.join" | b"pathlib.Path" | b"pathlib.PurePath" | b"pathlib.PosixPath",
                parts @ [_, ..],
            ) => self.join_texts(parts, b"/"),
            (b"shutil.which", [name, ..]) => {
                self.join_texts(&[Value::unknown(), name.clone()], b"/").join(&Atom::None.into())
            }
            (b"os.getenv" | b"os.environ.get", [_, default]) => {
                Value::from(self.symbols.add(Symbol::Unknown, Traits::default())).join(default)
            }
            (b"shlex.split", [command]) => self.map(command, |run, atom| {
                run.words_of(crate::flow::command::split(&run.shown(atom)).into_iter(), node)
            }),
            (b"shlex.join" | b"subprocess.list2cmdline", [words]) => {
                self.join_items(words, b" ")?
            }
            (
                b"copy.copy" | b"copy.deepcopy" | b"copy.replace" | b"dataclasses.replace",
                [original],
            ) => self.map(original, |run, atom| {
                let copy = run.copy(atom, node);
                copy.symbols()
                    .into_iter()
                    .for_each(|copy| run.update_from_keywords(copy, arguments));
                copy
            }),
            (b"functools.partial", [callee, others @ ..]) => {
                let arguments =
                    Rc::new(Arguments { positional: others.to_vec(), ..(**arguments).clone() });
                self.symbols
                    .add(Symbol::Partial { callee: callee.clone(), arguments }, Traits::default())
                    .into()
            }
            (b"types.SimpleNamespace", []) => {
                let namespace = self.symbols.build(Symbol::Unknown, Traits::default(), node);
                self.update_from_keywords(namespace, arguments);
                namespace.into()
            }
            _ => return None,
        })
    }

    fn never_returns(&mut self) -> Value<'a> {
        self.end_path();
        Value::unknown()
    }

    fn call_builtin(
        &mut self,
        name: &[u8],
        arguments: &Rc<Arguments<'a>>,
        node: Node<'a>,
    ) -> Option<Value<'a>> {
        Some(match (name, arguments.positional.as_slice()) {
            (b"dict", sources) => {
                let dict = self.dict(node);
                sources.iter().for_each(|source| self.update(dict, source));
                self.update_from_keywords(dict, arguments);
                dict.into()
            }
            (b"list", []) => self.list(Vec::new(), true, node).into(),
            (b"list" | b"tuple", [source]) if self.items(source.only()?).is_some() => self.copy(source.only()?, node),
            (b"str" | b"bytes", [value, ..]) => self.map(value, |run, atom| match atom {
                Atom::Text(_) => atom.into(),
                // A path that unseen code looked up is still that path.
                Atom::Symbol(id) if matches!(run.symbols.get(id), Symbol::Result { callee, .. } if !run.looks_like_class(*callee)) => atom.into(),
                _ => run.join_texts(&[atom.into()], b""),
            }),
            (b"int", [value]) => self.map(value, |run, atom| atom.integer().map_or_else(|| run.operation(name, atom, Atom::None), Atom::Int).into()),
            (b"bool", [value]) => self.map(value, |run, atom| {
                let opposite = run.negate(atom);
                run.negate(opposite).into()
            }),
            (b"len", [value]) => Atom::Int(self.items(value.only()?).filter(|(_, is_complete)| *is_complete)?.0.len() as i64).into(),
            (b"min" | b"max", [first, second]) => {
                let (first, second) = (first.only()?.integer()?, second.only()?.integer()?);
                Atom::Int(if name == b"min" { first.min(second) } else { first.max(second) }).into()
            }
            (b"getattr", [owner, attribute, ..]) => {
                let attribute = self.exact_text(attribute)?;
                self.map(owner, |run, atom| run.attribute(atom, &attribute))
            }
            (b"hasattr", [_, attribute]) => {
                let attribute = self.exact_text(attribute)?;
                self.assumption.as_ref()?.attributes.iter().find(|assumed| *assumed.as_bytes() == *attribute)?;
                Atom::Bool(true).into()
            }
            (b"setattr", [owner, attribute, value]) => {
                self.set_on_each(owner, self.key(attribute), value.clone());
                Atom::None.into()
            }
            (b"vars", [owner]) => {
                self.expose(owner, Atom::UNKNOWN);
                Value::unknown()
            }
            (b"isinstance", [value, class]) => self.map_pairs(value, class, |run, value, class| {
                run.is_instance(value, class).map_or_else(|| run.operation(name, value, class), Atom::Bool).into()
            }),
            (b"super", _) => self.super_object()?,
            _ => return None,
        })
    }

    fn is_instance(&mut self, value: Atom, class: Atom) -> Option<bool> {
        let own_class = self.class_name_of(value);
        let wanted = self.name_of(class);
        if !self.is_an_object(value) && value != Atom::None
            || !matches!(self.symbols.of(class), Some(Symbol::Imported { .. }))
        {
            return None;
        }
        if own_class.parts.last() == wanted.parts.last() {
            return Some(true);
        }
        // Only a dict, `None` and a library's own objects are told apart; a string here may stand for a path.
        let is_plain = value == Atom::None || matches!(self.symbols.of(value), Some(Symbol::Dict));
        let is_dict = wanted.parts.last().is_some_and(|name| **name == *b"dict");
        let is_library_object = matches!(self.symbols.of(value), Some(Symbol::Result { callee, .. }) if !self.is_standard(*callee));
        (is_plain && (is_dict || !self.is_standard(class)) || is_library_object && is_dict)
            .then_some(false)
    }
}
