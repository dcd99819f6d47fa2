//! The fixtures that a module or a class offers.

use std::rc::Rc;
use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Subject, Suite};
use crate::project::Meaning;
use crate::project::names::word_set;
use crate::syntax::{Definition, Kind, Module, Node};

/// From the narrowest to the widest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
    pub(crate) params: Option<Node<'a>>,
}

/// The fixtures of one module or class.
#[derive(Default)]
pub(crate) struct Level<'a> {
    fixtures: FxHashMap<Rc<[u8]>, Fixture<'a>>,
    /// Those with `autouse`, in pytest's order.
    pub(super) automatic: Vec<Rc<[u8]>>,
}

/// The fixtures that pytest itself brings.
const BUILT_IN: &str = "cache capfd capfdbinary caplog capsys capsysbinary capteesys \
    doctest_namespace monkeypatch pytestconfig pytester record_property record_testsuite_property \
    record_xml_attribute recwarn request subtests testdir tmp_path tmp_path_factory tmpdir \
    tmpdir_factory";

pub(crate) fn is_built_in(name: &[u8]) -> bool {
    static NAMES: LazyLock<FxHashSet<&[u8]>> = LazyLock::new(|| word_set(BUILT_IN));
    NAMES.contains(name)
}

impl<'a> Level<'a> {
    /// They come sorted by the names that they are bound to, as pytest registers them.
    fn new(fixtures: impl Iterator<Item = Fixture<'a>>) -> Self {
        let mut level = Self::default();
        for fixture in fixtures {
            if fixture.is_autouse {
                level.automatic.push(fixture.name.clone());
            }
            level.fixtures.insert(fixture.name.clone(), fixture);
        }
        level
    }
}

/// The places that offer fixtures to a function, closest first.
#[derive(Default)]
pub(crate) struct Levels<'a>(Vec<Rc<Level<'a>>>);

impl<'a> Levels<'a> {
    /// The fixtures of a name, closest first.
    pub(crate) fn definitions(&self, name: &[u8]) -> impl Iterator<Item = Fixture<'a>> {
        self.0.iter().filter_map(move |level| level.fixtures.get(name).cloned())
    }
}

impl<'a> Suite<'a> {
    pub(crate) fn levels(&self, subject: Subject<'a>) -> Levels<'a> {
        let classes = subject.classes().map(|class| self.class_level(class));
        let modules = self.modules_around(subject.module());
        Levels(classes.chain(modules.iter().map(|module| self.module_level(module))).collect())
    }

    pub(super) fn class_level(&self, class: Definition<'a>) -> Rc<Level<'a>> {
        self.known.class_levels.get(class, || {
            let names = self.member_names(class).into_iter();
            let fixtures =
                names.filter_map(|name| self.bound_fixture(name, self.member(class, name)?));
            Rc::new(Level::new(fixtures.filter(|it| self.is_followed(it.function))))
        })
    }

    pub(super) fn module_level(&self, module: &'a Module) -> Rc<Level<'a>> {
        self.known.module_levels.get(module.id(), || {
            let names = self.resolver.names_in(module).into_iter();
            let fixtures = names
                .filter_map(|name| self.bound_fixture(name, self.resolver.global(module, name)?));
            Rc::new(Level::new(fixtures))
        })
    }

    fn bound_fixture(&self, name: &[u8], meaning: Meaning<'a>) -> Option<Fixture<'a>> {
        match meaning {
            Meaning::Definition(function) => {
                self.fixture(name, function, self.fixture_decorator(function)?)
            }
            // `name = pytest.fixture(function)`, or `pytest.fixture(...)(function)`.
            Meaning::Value(call) if call.kind() == Kind::Call => {
                let options = self.as_fixture_decorator(call)?;
                let function = self.resolver.meaning(call.argument("", Some(0))?).definition()?;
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

    fn fixture_decorator(&self, function: Definition<'a>) -> Option<Node<'a>> {
        if !function.is_decorated() {
            return None;
        }
        let find = || function.decorators().find_map(|it| self.as_fixture_decorator(it));
        self.known.fixture_decorators.get(function, find)
    }

    /// If the expression makes a fixture, the part of it that holds the options.
    fn as_fixture_decorator(&self, decorator: Node<'a>) -> Option<Node<'a>> {
        let (callee, call) = self.resolver.callee(decorator);
        let bound = call.filter(|_| callee.path() == b"functools.partial");
        let callee = bound
            .and_then(|it| it.argument("", Some(0)))
            .map_or(callee, |it| self.resolver.meaning(it));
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
        call: Node<'a>,
    ) -> Option<Fixture<'a>> {
        if function.is_class() {
            return None;
        }
        let option = |name| call.argument(name, None);
        let text = |option| self.resolver.literal(option)?.string();
        let scope = match option("scope").map(text) {
            None => Some(FixtureScope::Function),
            Some(scope) => scope.and_then(|scope| FixtureScope::named(&scope)),
        };
        // One that is computed may well be on.
        let autouse = option("autouse").map(|it| self.resolver.literal(it).unwrap_or(it).text());
        Some(Fixture {
            name: option("name").and_then(text).map_or_else(|| bound_name.into(), Rc::from),
            function,
            scope,
            is_autouse: !matches!(autouse, None | Some(b"False" | b"None" | b"0")),
            params: option("params").filter(|it| it.kind() != Kind::None),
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
