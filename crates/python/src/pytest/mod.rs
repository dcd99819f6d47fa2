//! A test suite as pytest sees it: what is collected and why not, fixtures, marks and arguments.
//!
//! The model is worked out on demand from headers and top-level statements. Its answers don't
//! change once given, so all the tests of a file share them.

mod arguments;
mod classes;
mod collection;
pub(crate) mod editing;
mod environment;
mod fixtures;
mod hooks;
mod ignore_lists;
mod ignored;
mod library;
mod listing;
mod marks;
mod mentions;
mod setup;
mod skips;
mod stubs;
#[cfg(test)]
pub(crate) mod testing;
mod twins;

use std::cell::{OnceCell, RefCell};
use std::hash::Hash;
use std::rc::Rc;
use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::arguments::Supplier;
pub use self::collection::{Reason, Verdict};
pub use self::fixtures::FixtureScope;
pub(crate) use self::fixtures::{Fixture, Level, Levels, is_built_in};
pub(crate) use self::hooks::Hook;
pub(crate) use self::library::{Effect, Summary};
pub use self::listing::Listed;
pub use self::mentions::Reach;
pub(crate) use self::setup::{Requests, Setup, Stage};
use crate::limits::Budget;
use crate::models::Models;
use crate::package::Package;
use crate::project::{Project, Resolver, Surroundings};
use crate::settings::Settings;
use crate::syntax::{Definition, Module, ModuleId, Node, NodeKey};

/// The model for the check of one file. Clones share it.
#[derive(Clone)]
pub struct Suite<'a> {
    pub resolver: Resolver<'a>,
    pub(crate) models: &'a Models,
    known: Rc<Known<'a>>,
}

#[derive(Default)]
struct Known<'a> {
    settings: OnceCell<&'a Settings>,
    file_verdict: OnceCell<Verdict>,
    holds_tests: OnceCell<bool>,
    may_be_ignored: OnceCell<bool>,
    variables_at_import: OnceCell<FxHashMap<Vec<u8>, Vec<Node<'a>>>>,
    stubbed: OnceCell<FxHashSet<Vec<u8>>>,
    /// For a module, those that offer it fixtures and hooks, closest first.
    modules: Memo<ModuleId, Rc<[&'a Module]>>,
    /// For each class, the checked file's test classes that are it or inherit from it.
    subclasses: OnceCell<FxHashMap<Definition<'a>, Vec<Definition<'a>>>>,
    /// For a module, the `pytest_generate_tests` hooks around it.
    generators: Memo<ModuleId, Rc<[Definition<'a>]>>,
    /// For a function, the part of a decorator that makes it a fixture.
    fixture_decorators: Memo<Definition<'a>, Option<Node<'a>>>,
    asked: Memo<Subject<'a>, Rc<[&'a [u8]]>>,
    verdicts: Memo<Definition<'a>, Verdict>,
    injected: Memo<Definition<'a>, Rc<[Injected<'a>]>>,
    ancestries: Memo<Definition<'a>, Rc<classes::Ancestry<'a>>>,
    unfollowed_hooks: Memo<Definition<'a>, Rc<[Definition<'a>]>>,
    of_package: crate::package::Known<'a>,
    twins: Memo<NodeKey, Rc<FxHashMap<Definition<'a>, Definition<'a>>>>,
    summaries: Memo<NodeKey, Rc<Summary<'a>>>,
    /// By a test's module and class, and what it asks for.
    setups: Memo<(ModuleId, Option<Definition<'a>>, Requests), Rc<Setup<'a>>>,
    module_levels: Memo<ModuleId, Rc<Level<'a>>>,
    class_levels: Memo<Definition<'a>, Rc<Level<'a>>>,
}

/// A parameter's name, and the patch that injects it.
type Injected<'a> = (Node<'a>, Node<'a>);

pub(crate) struct Memo<K, V>(RefCell<FxHashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Hash + Eq + Clone, V: Clone + Default> Memo<K, V> {
    /// A key that is asked for while it is being worked out gets the default, which ends cycles.
    pub(crate) fn get(&self, key: K, work: impl FnOnce() -> V) -> V {
        if let Some(known) = self.0.borrow().get(&key) {
            return known.clone();
        }
        self.0.borrow_mut().insert(key.clone(), V::default());
        let value = crate::limits::deeper(work);
        self.0.borrow_mut().insert(key, value.clone());
        value
    }
}

/// A function, with the class that it runs in, which may have inherited it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Subject<'a> {
    pub function: Definition<'a>,
    pub class: Option<Definition<'a>>,
}

impl<'a> Subject<'a> {
    pub fn of(function: Definition<'a>) -> Self {
        Self { function, class: function.class() }
    }

    /// Its classes and its own name, outermost first.
    pub fn names(self) -> Vec<&'a [u8]> {
        let mut names: Vec<_> =
            [self.function].into_iter().chain(self.classes()).map(Definition::name).collect();
        names.reverse();
        names
    }

    pub(crate) fn module(self) -> &'a Module {
        self.class.unwrap_or(self.function).module()
    }

    /// Its class, and then those that it is nested in.
    pub(crate) fn classes(self) -> impl Iterator<Item = Definition<'a>> {
        std::iter::successors(self.class, |class| class.class())
    }
}

impl<'a> Suite<'a> {
    pub fn new(project: &'a Project<'a>, checked: &'a Module, budget: &'a Budget) -> Self {
        static NONE: LazyLock<Models> = LazyLock::new(Models::default);
        Self {
            resolver: Resolver { project, checked, budget },
            models: &NONE,
            known: Rc::default(),
        }
    }

    pub fn with_models(self, models: &'a Models) -> Self {
        Self { models, ..self }
    }

    pub fn package(&self) -> Package<'_, 'a> {
        Package { suite: self, resolver: self.resolver, known: &self.known.of_package }
    }

    fn surroundings(&self) -> &'a Surroundings {
        self.resolver.project.surroundings(self.resolver.checked.path())
    }

    pub(crate) fn settings(&self) -> &'a Settings {
        self.known.settings.get_or_init(|| &self.surroundings().pytest)
    }

    /// Whether pytest's settings always give it an argument, with or without a value.
    pub fn has_option(&self, option: &str) -> bool {
        self.settings().words("addopts").iter().any(|it| it.split('=').next() == Some(option))
    }

    /// The checked file's path from the top of its project, with `/`.
    pub fn path_in_project(&self) -> Vec<u8> {
        let path = self.resolver.checked.path();
        let relative = path.strip_prefix(&self.surroundings().top).unwrap_or(path);
        relative.iter().map(|part| part.as_encoded_bytes()).collect::<Vec<_>>().join(&b'/')
    }

    /// Whether a definition belongs to the suite, and not to the package under test.
    pub(crate) fn is_followed(&self, definition: Definition<'a>) -> bool {
        let module = definition.module();
        module == self.resolver.checked || self.resolver.project.is_followed(module.path())
    }

    /// A module, its conftests and their plugins, closest first.
    pub(crate) fn modules_around(&self, module: &'a Module) -> Rc<[&'a Module]> {
        self.known.modules.get(module.id(), || self.find_modules_around(module).into())
    }

    fn find_modules_around(&self, module: &'a Module) -> Vec<&'a Module> {
        let project = self.resolver.project;
        let mut modules = vec![module];
        modules.extend(self.resolver.conftests(module).into_iter().filter(|&it| it != module));
        let mut plugins = project.configured_plugins(module.path());
        let mut done = 0;
        while let Some(user) = modules.get(done) {
            plugins.extend(project.plugins_of(user));
            for plugin in plugins.drain(..).filter_map(|path| project.module(&path)) {
                if !modules.contains(&plugin) {
                    modules.push(plugin);
                }
            }
            done += 1;
        }
        modules
    }

    /// Those of the checked file, without itself.
    fn conftests_and_plugins(&self) -> impl Iterator<Item = &'a Module> + use<'a> {
        let modules = self.modules_around(self.resolver.checked);
        (1..modules.len()).map(move |index| modules[index])
    }

    /// Whether the checked file, a conftest or a plugin of the project has one of these hooks.
    fn has_hook(&self, names: &[&[u8]]) -> bool {
        let has_one = |module: &&Module| names.iter().any(|name| module.root().binds(name));
        self.modules_around(self.resolver.checked).iter().any(has_one)
    }
}
