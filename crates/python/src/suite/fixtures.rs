//! The fixtures that a module or a class offers.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{Subject, Suite};
use crate::semantic::{Definition, FixtureNames, Meaning, assigned_value, lock};
use crate::source::bindings::{Mention, Usage};
use crate::syntax::{Field, Kind, Module, Skim};

/// From the narrowest to the widest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FixtureScope {
    Function,
    Class,
    Module,
    Package,
    Session,
}

#[derive(Clone)]
pub(crate) struct Fixture<'a> {
    pub(crate) name: Rc<[u8]>,
    pub(crate) function: Definition<'a>,
    /// `None` if a function picks it.
    pub(crate) scope: Option<FixtureScope>,
    pub(crate) is_autouse: bool,
    /// The expression given as `params=`.
    pub(crate) params: Option<Skim<'a>>,
}

/// The fixtures of one module or class.
#[derive(Default)]
pub(crate) struct Level<'a> {
    /// By the name that they are bound to, as pytest registers them.
    pub(super) fixtures: Vec<Fixture<'a>>,
}

/// The fixtures that pytest itself brings.
const BUILT_IN: &str = "cache capfd capfdbinary caplog capsys capsysbinary capteesys \
    doctest_namespace monkeypatch pytestconfig pytester record_property record_testsuite_property \
    record_xml_attribute recwarn request subtests testdir tmp_path tmp_path_factory tmpdir \
    tmpdir_factory";

pub(super) fn is_built_in(name: &[u8]) -> bool {
    BUILT_IN.split(' ').any(|known| known.as_bytes() == name)
}

impl<'a> Level<'a> {
    pub(crate) fn get(&self, name: &[u8]) -> Option<&Fixture<'a>> {
        self.fixtures.iter().rfind(|fixture| *fixture.name == *name)
    }
}

/// The places that offer fixtures to a function.
pub(crate) struct Levels<'a> {
    suite: Suite<'a>,
    classes: Vec<Rc<Level<'a>>>,
    /// Closest first. Only those that have any fixture.
    modules: Rc<[(&'a Module, Arc<FixtureNames>)]>,
}

impl<'a> Levels<'a> {
    /// The fixtures of a name, closest first.
    pub(crate) fn definitions(&self, name: &[u8]) -> impl Iterator<Item = Fixture<'a>> {
        let offering = self.modules.iter().filter(move |(_, names)| names.all.contains(name));
        let modules = offering.map(|(module, _)| self.suite.module_level(module));
        self.classes.iter().cloned().chain(modules).filter_map(move |it| it.get(name).cloned())
    }
}

impl<'a> Suite<'a> {
    pub(crate) fn levels(&self, subject: Subject<'a>) -> Levels<'a> {
        let classes = subject.classes().map(|class| self.class_level(class)).collect();
        Levels { suite: self.clone(), classes, modules: self.offers_around(subject.module()) }
    }

    /// A module and those around it that have fixtures, closest first, each with their names.
    pub(super) fn offers_around(
        &self,
        module: &'a Module,
    ) -> Rc<[(&'a Module, Arc<FixtureNames>)]> {
        self.known.offers.get(module.address(), || {
            let around = self.modules_around(module);
            let offers = around.iter().map(|&it| (it, self.fixture_names(it)));
            offers.filter(|(_, names)| !names.all.is_empty()).collect()
        })
    }

    /// These are shared between checks, so that each reads only the conftests that it needs.
    fn fixture_names(&self, module: &'a Module) -> Arc<FixtureNames> {
        let shared = &self.resolver.files.fixture_names;
        if let Some(known) = lock(shared).get(&module.address()) {
            return known.clone();
        }
        let mut names = FixtureNames::default();
        for fixture in &self.module_level(module).fixtures {
            names.all.insert(fixture.name[..].into());
            if fixture.is_autouse {
                names.automatic.push(fixture.name[..].into());
            }
        }
        let names = Arc::new(names);
        // The checked module is dropped after its check, and another may get its address.
        if !std::ptr::eq(module, self.resolver.checked) {
            lock(shared).insert(module.address(), names.clone());
        }
        names
    }

    pub(super) fn class_level(&self, class: Definition<'a>) -> Rc<Level<'a>> {
        self.known.class_levels.get(class, || {
            let names = self.member_names(class).into_iter();
            let fixtures =
                names.filter_map(|name| self.bound_fixture(name, self.member(class, name)?));
            Rc::new(Level {
                fixtures: fixtures.filter(|it| self.is_followed(it.function)).collect(),
            })
        })
    }

    pub(super) fn module_level(&self, module: &'a Module) -> Rc<Level<'a>> {
        self.known.module_levels.get(module.address(), || {
            // What comes from outside the suite can't be seen to be a fixture.
            let is_foreign = |import: &crate::Import| {
                let source = self.resolver.files.imported(module.path(), import);
                source
                    .is_none_or(|source| source.place.is_none_or(|it| it.file_in_suite().is_none()))
            };
            let foreign: FxHashSet<_> =
                module.imports().filter(is_foreign).map(|it| it.bound_name()).collect();
            let is_only_foreign = |name: &[u8]| {
                let mut binders =
                    module.source.mentions(None, name).iter().filter(|it| it.usage.binds());
                foreign.contains(name) && binders.all(|it| it.usage == Usage::Imports)
            };
            let names =
                self.resolver.names_in(module).into_iter().filter(|name| !is_only_foreign(name));
            let fixtures = names
                .filter_map(|name| self.bound_fixture(name, self.resolver.global(module, name)?));
            Rc::new(Level { fixtures: fixtures.collect() })
        })
    }

    fn bound_fixture(&self, name: &[u8], meaning: Meaning<'a>) -> Option<Fixture<'a>> {
        match meaning {
            Meaning::Definition(function) => {
                self.fixture(name, function, self.fixture_decorator(function)?)
            }
            // `name = pytest.fixture(function)`, or `pytest.fixture(...)(function)`.
            Meaning::Value(call) if call.is(Kind::Call) => {
                let options = self.as_fixture_decorator(call)?;
                let Meaning::Definition(function) =
                    self.resolver.meaning(call.argument("", Some(0))?)
                else {
                    return None;
                };
                self.fixture(name, function, options)
            }
            _ => None,
        }
    }

    /// The function as a fixture under its own name, if it is one.
    pub(crate) fn as_fixture(&self, function: Definition<'a>) -> Option<Fixture<'a>> {
        self.fixture(function.name(), function, self.fixture_decorator(function)?)
    }

    pub(crate) fn is_fixture(&self, function: Definition<'a>) -> bool {
        self.fixture_decorator(function).is_some()
    }

    fn fixture_decorator(&self, function: Definition<'a>) -> Option<Skim<'a>> {
        if !function.is_decorated() {
            return None;
        }
        let find = || function.decorators().find_map(|it| self.as_fixture_decorator(it));
        self.known.fixture_decorators.get(function, find)
    }

    /// If the expression makes a fixture, the part of it that holds the options.
    fn as_fixture_decorator(&self, decorator: Skim<'a>) -> Option<Skim<'a>> {
        let (callee, call) = self.resolver.callee(decorator);
        let makes_fixture = match callee {
            Meaning::Imported(callee) => callee.last_part().ends_with(b"fixture"),
            Meaning::Definition(wrapper) => {
                wrapper.name().ends_with(b"fixture") && wrapper.spells(b"pytest")
            }
            _ => false,
        };
        if makes_fixture { Some(call.unwrap_or(decorator)) } else { None }
    }

    fn fixture(
        &self,
        bound_name: &[u8],
        function: Definition<'a>,
        call: Skim<'a>,
    ) -> Option<Fixture<'a>> {
        if function.is_class() {
            return None;
        }
        let option = |name| {
            if call.child(Field::Arguments).is_some() { call.argument(name, None) } else { None }
        };
        let text = |option| self.resolver.literal(option)?.string();
        let scope = match option("scope").map(text) {
            None => Some(FixtureScope::Function),
            Some(scope) => scope.and_then(|scope| FixtureScope::named(&scope)),
        };
        let autouse = option("autouse").and_then(|it| self.resolver.literal(it));
        Some(Fixture {
            name: option("name").and_then(text).map_or_else(|| bound_name.into(), Rc::from),
            function,
            scope,
            is_autouse: autouse.is_some_and(|it| it.is(Kind::True)),
            params: option("params").filter(|it| !it.is(Kind::None)),
        })
    }
}

impl FixtureScope {
    pub const NAMES: [(&'static str, Self); 5] = [
        ("function", Self::Function),
        ("class", Self::Class),
        ("module", Self::Module),
        ("package", Self::Package),
        ("session", Self::Session),
    ];

    fn named(name: &[u8]) -> Option<Self> {
        Self::NAMES.iter().find(|(own, _)| own.as_bytes() == name).map(|&(_, scope)| scope)
    }
}
