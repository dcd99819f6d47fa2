//! The code around a test that is read, but never followed: the project's own package, and hooks.

use std::rc::Rc;

use bstr::ByteSlice;

use super::hooks::is_hook;
use super::{Setup, Subject, Suite, Verdict};
use crate::project::{Meaning, Sought};
use crate::source::tokens::tokens;
use crate::source::words::Context;
use crate::syntax::{Definition, Field, Module, Node};

/// The hooks of pytest's that run around each test.
const TEST_HOOKS: [&[u8]; 6] = [
    b"pytest_runtest_protocol",
    b"pytest_runtest_logfinish",
    b"pytest_runtest_setup",
    b"pytest_runtest_call",
    b"pytest_runtest_teardown",
    b"pytest_pyfunc_call",
];
/// The methods through which unittest runs each test.
const RUNNERS: [&[u8]; 4] = [b"run", b"__call__", b"_callTestMethod", b"doCleanups"];

/// What one function does itself, whoever calls it.
#[derive(Default)]
pub(crate) struct Summary<'a> {
    pub(crate) effects: Vec<Effect>,
    /// The kinds of change that it takes back.
    pub(crate) undoes: Vec<String>,
    /// The declared states that it acts on, each with whether it only sets that.
    pub(crate) states: Vec<(&'a crate::models::State, bool)>,
    /// The functions and classes of the project that it calls or hands on.
    pub(crate) uses: Vec<Node<'a>>,
    /// It enters a context manager that can't be seen.
    pub(crate) has_unseen_manager: bool,
}

/// A write to a place. `None` is a part that is computed.
#[derive(Default)]
pub(crate) struct Effect {
    pub(crate) parts: Vec<Option<Rc<[u8]>>>,
    /// It puts a value there, and neither removes nor saves one.
    pub(crate) only_sets: bool,
    /// It is a `finally` that writes back what its function found, which a whole call leaves as it was.
    pub(crate) is_put_back: bool,
    /// It assigns an attribute of `self`.
    pub(crate) is_of_self: bool,
    /// It is made only while the place is empty, as a lazy getter's is.
    pub(crate) only_fills_a_gap: bool,
}

/// As with `@pytest.hookimpl(specname="pytest_runtest_call")`.
fn is_renamed_test_hook(function: Definition) -> bool {
    let specname = function.decorators().find_map(|it| it.argument("specname", None));
    specname.and_then(Node::verbatim_string).is_some_and(|it| TEST_HOOKS.contains(&it))
}

/// Whether a hook replaces the function that pytest will call, as `item.obj = isolated(item.obj)` does.
fn wraps_collected_tests(hook: Definition) -> bool {
    let replaces_it = |it: Node| matches!(it.assigned_attribute(), Some((_, b"obj" | b"_obj")));
    hook.name().starts_with(b"pytest_") && hook.node().descendants().any(replaces_it)
}

impl<'a> Suite<'a> {
    pub(crate) fn summary(
        &self,
        of: Node<'a>,
        work: impl FnOnce() -> Summary<'a>,
    ) -> Rc<Summary<'a>> {
        self.known.summaries.get(of.key(), || Rc::new(work()))
    }

    /// The hooks that run around each test of the checked file, and the fixtures that hooks add.
    pub(crate) fn test_hooks(&self) -> Vec<Definition<'a>> {
        let is_from_a_factory = |it: &Definition<'a>| it.is_local() && self.is_added_by_a_hook(*it);
        let mut hooks: Vec<_> =
            Definition::all_in(self.resolver.checked).filter(is_from_a_factory).collect();
        for module in self.conftests_and_plugins() {
            let defined = |name| self.resolver.global(module, name)?.definition();
            hooks.extend(TEST_HOOKS.into_iter().filter_map(defined));
            hooks.extend(Definition::all_in(module).filter(|&it| self.is_added_by_a_hook(it)));
            hooks.extend(
                defined(b"pytest_configure").into_iter().flat_map(|it| self.registered_by(it)),
            );
        }
        hooks
    }

    /// The fixtures and hooks of the classes that a hook names, which it presumably registers.
    fn registered_by(&self, hook: Definition<'a>) -> impl Iterator<Item = Definition<'a>> {
        let names =
            hook.node().descendants().filter(|it| it.field() == Field::Function || it.is_read());
        let classes = names.filter_map(|it| self.resolver.meaning(it).definition());
        let methods = classes.filter(|it| it.is_class()).flat_map(|it| self.methods_of(it));
        methods.filter(|&it| self.is_fixture(it) || TEST_HOOKS.contains(&it.name()))
    }

    /// Whether a function of a conftest is a hook under another name,
    /// wraps the collected tests, or is a fixture that a hook or a factory gives them all.
    fn is_added_by_a_hook(&self, function: Definition<'a>) -> bool {
        let in_hook = |name: &[u8], word: &[u8]| {
            let binders = function.module().root().binders(name);
            binders.filter_map(|it| Definition::of(it.parent()?)).any(|it| it.spells(word))
        };
        match function.class() {
            Some(_) => false,
            None if function.is_local() => {
                self.as_fixture(function).is_some_and(|it| it.is_autouse)
            }
            None => {
                is_renamed_test_hook(function)
                    || wraps_collected_tests(function)
                    || [&b"pytest_collection_modifyitems"[..], b"pytest_generate_tests"]
                        .iter()
                        .any(|it| in_hook(it, function.name()))
                        && self.is_fixture(function)
            }
        }
    }

    /// A fixture in a conftest of another folder, which pytest also loads when it is started there.
    /// It has to ask for no other, since those would be as unseen as it was.
    pub(crate) fn fixture_elsewhere(&self, name: &[u8]) -> Option<Definition<'a>> {
        let project = self.resolver.project;
        let conftest =
            project.module(&project.search(project.path(), name, Sought::InConftest)?)?;
        let fixture = self.resolver.global(conftest, project.keep(name))?.definition()?;
        let is_alone = fixture.parameters().iter().all(|it| it.name.text() == b"request");
        (is_alone && self.is_fixture(fixture)).then_some(fixture)
    }

    /// The set-up of each test that gets a conftest's fixture, in the first other file that names it.
    pub(crate) fn setups_with(&self, function: Definition<'a>) -> Vec<Rc<Setup<'a>>> {
        let project = self.resolver.project;
        let user = self
            .as_fixture(function)
            .and_then(|it| project.search(project.path(), &it.name, Sought::FirstUse))
            .and_then(|path| project.module(&path));
        let functions = user.into_iter().flat_map(Definition::all_in);
        functions
            .filter(|&it| !it.is_class() && !it.is_local())
            .filter(|&it| self.own_verdict(it, it.class()) == Verdict::Collected)
            .map(|it| self.written_setup(Subject::of(it)))
            .filter(|setup| setup.fixtures.iter().any(|it| it.function == function))
            .collect()
    }

    /// The methods that run around each test of a class, and are not followed.
    pub(crate) fn unfollowed_hooks(&self, class: Definition<'a>) -> Rc<[Definition<'a>]> {
        self.known.unfollowed_hooks.get(class, || self.find_unfollowed_hooks(class).into())
    }

    fn find_unfollowed_hooks(&self, class: Definition<'a>) -> Vec<Definition<'a>> {
        let mut hooks = Vec::new();
        for &base in &self.ancestry(class).classes {
            // A metaclass may wrap each test.
            if let Some(metaclass) = self.metaclass_of(base) {
                hooks.extend(self.method(metaclass, b"__new__"));
                hooks.extend(self.method(metaclass, b"__init__"));
            }
            for name in base.node().bound_names() {
                let Some(Meaning::Definition(method)) = self.resolver.own_member(base, name) else {
                    continue;
                };
                // An override that doesn't call it switches it off.
                let is_called = || {
                    let nearest = self.method(class, name).filter(|&it| it != method);
                    nearest
                        .and_then(|it| it.node().child(Field::Body))
                        .is_none_or(|it| it.text().contains_str(name))
                };
                let is_set_up = || is_hook(name) || self.is_fixture(method);
                // pytest ran nose's `teardown` until version 8.
                let is_implicit = matches!(name, b"__init__" | b"__init_subclass__")
                    || name == b"teardown" && !self.is_unittest(class).is_yes();
                if RUNNERS.contains(&name) && self.is_unittest(class).is_yes()
                    || (is_implicit || !self.is_followed(method) && is_set_up()) && is_called()
                {
                    hooks.push(method);
                }
            }
        }
        hooks
    }

    /// The metaclass that a class's own header names, if the project has it.
    fn metaclass_of(&self, class: Definition<'a>) -> Option<Definition<'a>> {
        self.resolver.meaning_in_project(class.metaclass()?).definition()
    }

    /// The name of a teardown that a class may get by assignment, or from its metaclass.
    pub(crate) fn assigned_teardown(&self, class: Definition<'a>) -> Option<&'static str> {
        let classes = &self.ancestry(class).classes;
        let metaclasses = classes.iter().filter_map(|&it| self.metaclass_of(it));
        let modules: Vec<_> =
            classes.iter().copied().chain(metaclasses).map(Definition::module).collect();
        let is_given = |module: &Module, name: &str| {
            module.spells(name.as_bytes())
                && module.occurrences(name.as_bytes()).any(|it| {
                    let mut rest = tokens(&module.text()[it.offset() + name.len()..]);
                    it.context == Context::Code && rest.next().is_some_and(|it| it.text == b"=")
                        || it.context == Context::QuotedName && self.is_altered(class)
                })
        };
        let names = ["tearDown", "asyncTearDown", "teardown_method"];
        names.into_iter().find(|name| modules.iter().any(|it| is_given(it, name)))
    }

    /// Where a module of the project's package that the checked file imports first has a word, as a
    /// string or as an attribute that it reads. That module has to spell the owner too, if one is given.
    pub(crate) fn reader_of(&self, word: &[u8], owner: Option<&[u8]>) -> Option<Node<'a>> {
        let project = self.resolver.project;
        project.library_imported_by(self.resolver.checked).iter().find_map(|source| {
            if owner.is_some_and(|it| source.occurrences(it).next().is_none()) {
                return None;
            }
            let mut found = source.occurrences(word);
            let found = found.find(|it| it.context == Context::QuotedName || it.is_attribute())?;
            Some(project.module(source.path())?.token_at(found.offset()))
        })
    }
}
