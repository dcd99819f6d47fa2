//! The functions of Python's library and of pytest whose results matter to tests' values.

use std::rc::Rc;

use crate::heap::{Arguments, Atom, Symbol, SymbolId, Traits, Value};
use crate::interpret::Interpreter;
use crate::interpret::control::Jump;
use crate::syntax::Node;

impl<'a> Interpreter<'a> {
    /// The result of a call whose effect is known, or `None`.
    pub(crate) fn call_known(
        &mut self,
        callee: Atom,
        arguments: &Rc<Arguments<'a>>,
        node: Node<'a>,
    ) -> Option<Value<'a>> {
        let (of, name) = match *self.heap.symbols.of(callee)? {
            Symbol::Imported { path, last_part, .. } => {
                let [path, method] = [path, last_part].map(|it| self.heap.symbols.text(it));
                let result =
                    self.test_method(self.heap.receiver_of(callee), &method, arguments, node);
                return result.or_else(|| self.call_function(&path, arguments, node));
            }
            Symbol::Attribute { of, name } => (of, self.heap.symbols.text(name)),
            _ => return None,
        };
        if matches!(&*name, b"remove" | b"pop" | b"clear") {
            self.books().removed_from(of);
        }
        // The entries of a helper's dict are known, but it is shared all the same.
        if *name == *b"pop" && self.heap.is_dict(of) {
            self.note_container_call(callee, arguments, SymbolId::UNKNOWN, node);
        }
        match (self.heap.symbols.of(of), &*name, arguments.positional.as_slice()) {
            (None, ..) => self.text_method(of, &name, arguments, node),
            (Some(Symbol::List | Symbol::Dict), ..) if arguments.has_more_positional => None,
            (Some(Symbol::List | Symbol::Dict), b"copy", []) => Some(self.heap.copy(of, node)),
            (Some(Symbol::List), ..) => self.list_method(of.symbol()?, &name, arguments),
            (Some(Symbol::Dict), ..) => self.dict_method(of.symbol()?, &name, arguments),
            (Some(&Symbol::Unbound(module)), ..) => {
                let path = [&self.heap.symbols.text(module), &b"."[..], &name].concat();
                self.call_function(&path, arguments, node)
            }
            (
                Some(Symbol::Generator { .. }),
                b"__enter__" | b"__aenter__" | b"__next__" | b"__anext__" | b"send",
                _,
            ) => Some(self.advance(of)),
            (
                Some(Symbol::Generator { .. }),
                b"__exit__" | b"__aexit__" | b"close" | b"aclose",
                _,
            ) => {
                self.resume(of, None);
                Some(Value::unknown())
            }
            (_, b"resolve" | b"absolute", []) if self.heap.is_from_a_getter(of) => Some(of.into()),
            (_, b"joinpath", parts) => Some(self.join_texts(&[&[of.into()], parts].concat(), b"/")),
            _ => self.test_method(of, &name, arguments, node),
        }
    }

    /// A method of `request`, of a `TestCase` or of an exit stack. Those are known by name alone.
    fn test_method(
        &mut self,
        of: Atom,
        name: &[u8],
        arguments: &Arguments<'a>,
        node: Node<'a>,
    ) -> Option<Value<'a>> {
        let result = match (name, arguments.values().next()) {
            (b"getfixturevalue", Some(name)) => {
                let name = self.heap.exact_text(name)?;
                self.runner().requested_fixture(&name, node)
            }
            // A fixture may skip on what is assumed for the tests that have a mark. A hook may add
            // marks, so only one that is there is known.
            (b"get_closest_marker", Some(name)) if self.assumption.is_some() => {
                let name = self.heap.exact_text(name)?;
                let has_mark = self.plan.as_ref()?.marks(self.case).any(|it| it.name == name);
                has_mark.then(|| Traits::ASSUMED.unknown().into())
            }
            (b"skipTest", _) => Some(self.skip()),
            (b"fail", _) if self.is_a_test_case(of) => {
                self.books().check();
                Some(self.never_returns(Jump::Raise))
            }
            _ => self.cleanup_method(of, name, arguments, node),
        }?;
        self.watch.note_all(arguments.values().flat_map(Value::atoms));
        Some(result)
    }

    /// Whether a value is the running test's `self`, or a library's class of tests.
    fn is_a_test_case(&mut self, value: Atom) -> bool {
        let own = self.plan.as_ref().and_then(|it| it.instance).map(Atom::Symbol);
        own == Some(value) || self.heap.is_test_case(value)
    }

    fn call_function(
        &mut self,
        path: &[u8],
        arguments: &Rc<Arguments<'a>>,
        node: Node<'a>,
    ) -> Option<Value<'a>> {
        Some(match (path, arguments.positional.as_slice()) {
            (b"pytest.skip" | b"pytest.xfail", _) => self.skip(),
            (b"pytest.fail", _) => {
                self.books().check();
                self.never_returns(Jump::Abort)
            }
            (b"pytest.exit" | b"sys.exit", _) => self.never_returns(Jump::Abort),
            (b"builtins.setattr" | b"builtins.delattr" | b"builtins.object.__setattr__", given) => {
                let missing =
                    if arguments.has_more_positional { Atom::UNKNOWN } else { Atom::Unset };
                let [owner, name, value] =
                    [0, 1, 2].map(|it| given.get(it).cloned().unwrap_or(missing.into()));
                self.set_attribute(&owner, &name, value);
                Atom::None.into()
            }
            _ if arguments.has_more_positional => return None,
            (_, _) if path.starts_with(b"builtins.") => {
                return self.call_builtin(&path[b"builtins.".len()..], arguments, node);
            }
            (b"pytest.importorskip" | b"importlib.import_module", [name, ..]) => {
                let name = self.spelt_name(name).filter(|name| !name.starts_with(b"."))?;
                let module = self.resolver.project.named(node.module().path(), &name)?;
                self.heap.imported(module).into()
            }
            // That is `HOME` as it is now, and no constant.
            (b"os.path.expanduser", [path])
                if self.heap.exact_text(path).is_some_and(|it| *it == *b"~") =>
            {
                return None;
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
                | b"inspect.cleandoc"
                | b"contextlib.contextmanager"
                | b"contextlib.asynccontextmanager",
                [value],
            )
            | (b"typing.cast", [_, value]) => value.clone(),
            (b"pathlib.Path", []) => self.heap.text(b".").into(),
            (b"pathlib.Path", [path]) if path.atoms().all(|it| self.is_saved_value(it)) => {
                path.clone()
            }
            (
                b"os.path.join" | b"pathlib.Path" | b"pathlib.PurePath" | b"pathlib.PosixPath",
                parts @ [_, ..],
            ) => self.join_texts(parts, b"/"),
            (b"shutil.which", [name, ..]) => {
                self.join_texts(&[Value::unknown(), name.clone()], b"/").join(&Atom::None.into())
            }
            (b"os.getenv" | b"os.environ.get", [key, default]) => {
                let os = self.resolver.project.named(node.module().path(), b"os")?;
                let os = self.heap.imported(os);
                let environ = Atom::Symbol(self.heap.submodule(os, b"environ"));
                let found = self.heap.symbols.add(Symbol::Unknown, Traits::default());
                self.heap.note_source(found, environ, Some(key.only().unwrap_or(Atom::UNKNOWN)));
                Value::from(found).join(default)
            }
            (b"shlex.split", [command]) => command.map(|atom| {
                self.heap.words_of(shlex::bytes::Shlex::new(&self.heap.shown(atom)), node)
            }),
            (b"shlex.join" | b"subprocess.list2cmdline", [words]) => {
                self.join_items(words, b" ")?
            }
            (
                b"copy.copy" | b"copy.deepcopy" | b"copy.replace" | b"dataclasses.replace",
                [original],
            ) => original.map(|atom| {
                let copy = self.heap.copy(atom, node);
                for copy in copy.symbols() {
                    self.heap.update_from_keywords(copy, arguments);
                }
                copy
            }),
            (b"operator.setitem", [owner, key, value]) if self.is_shared_table(owner) => {
                self.note_write(owner, Some(key), value);
                Atom::None.into()
            }
            (b"operator.delitem", [owner, key]) if self.is_shared_table(owner) => {
                self.note_write(owner, Some(key), &Atom::Unset.into());
                Atom::None.into()
            }
            (b"functools.partial", [callee, others @ ..]) => {
                let arguments =
                    Rc::new(Arguments { positional: others.to_vec(), ..(**arguments).clone() });
                self.heap
                    .symbols
                    .add(Symbol::Partial { callee: callee.clone(), arguments }, Traits::default())
                    .into()
            }
            (b"types.SimpleNamespace", []) => {
                let namespace = self.heap.build(Symbol::Unknown, Traits::default(), node);
                self.heap.update_from_keywords(namespace, arguments);
                namespace.into()
            }
            _ => return None,
        })
    }

    /// A string that is looked up as a name. One that is put together from parts counts only if the
    /// code spells it too, which `Project::may_name` relies on.
    pub(super) fn spelt_name(&self, value: &Value<'a>) -> Option<Rc<[u8]>> {
        let name = self.heap.exact_text(value)?;
        let written = value.0[0].origin.and_then(Node::first_child).and_then(Node::next_token);
        let is_spelt = written.is_some_and(|content| *content.text() == *name)
            || crate::source::words(&name).all(|word| self.resolver.project.spells(word));
        if is_spelt { Some(name) } else { None }
    }

    /// Whether a value is imported, and its entries are not known.
    fn is_shared_table(&self, value: &Value<'a>) -> bool {
        value.atoms().all(|it| self.heap.is_dotted_name(it))
    }

    fn skip(&mut self) -> Value<'a> {
        self.books().skip();
        self.never_returns(Jump::Abort)
    }

    fn never_returns(&mut self, jump: Jump) -> Value<'a> {
        self.jump(jump, &Value::default());
        Value::unknown()
    }

    /// Whether a value is only known by where it was read from. As a string or a path, it is the same.
    pub(super) fn is_saved_value(&self, value: Atom) -> bool {
        let is_item = |it| self.heap.symbols.record(it).source.is_some();
        self.heap.is_from_a_getter(value)
            || self.heap.is_unknown(value) && value.symbol().is_some_and(is_item)
    }
}
