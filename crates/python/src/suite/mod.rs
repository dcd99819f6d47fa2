//! A test suite as pytest sees it: what is collected and why not, fixtures, marks and arguments.
//!
//! The model is worked out on demand from outlines and headers, and never parses a body. Its
//! answers don't change once given, so all the tests of a file share them. Other test files are
//! read only to tell whether anything mentions a name.

mod arguments;
mod classes;
mod collection;
pub(crate) mod editing;
mod fixtures;
mod ignored;
mod listing;
mod marks;
mod mentions;
mod setup;
#[cfg(test)]
pub(crate) mod testing;

use std::cell::{OnceCell, RefCell};
use std::hash::Hash;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::arguments::Supplier;
pub use self::collection::{Reason, Verdict};
pub use self::fixtures::FixtureScope;
pub(crate) use self::fixtures::{Fixture, Level, Levels};
pub use self::listing::Listed;
pub use self::mentions::Reach;
pub(crate) use self::mentions::{WordIndex, has_sought};
pub(crate) use self::setup::{Hook, Requests, Setup, Stage};
use crate::limits::Effort;
use crate::semantic::{Definition, Files, FixtureNames, Resolver};
use crate::settings::Settings;
use crate::syntax::{Module, Skim};

/// The model for the check of one file. Clones share it.
#[derive(Clone)]
pub struct Suite<'a> {
    pub resolver: Resolver<'a>,
    known: Rc<Known<'a>>,
}

#[derive(Default)]
struct Known<'a> {
    settings: OnceCell<Arc<Settings>>,
    file_verdict: OnceCell<Verdict>,
    holds_tests: OnceCell<bool>,
    /// For a module, those that offer it fixtures and hooks, closest first.
    modules: Memo<usize, Rc<[&'a Module]>>,
    /// For each class, the checked file's test classes that are it or inherit from it.
    heirs: OnceCell<FxHashMap<Definition<'a>, Vec<Definition<'a>>>>,
    /// For a module, the `pytest_generate_tests` hooks around it.
    generators: Memo<usize, Rc<[Definition<'a>]>>,
    /// For a function, the part of a decorator that makes it a fixture.
    fixture_decorators: Memo<Definition<'a>, Option<Skim<'a>>>,
    asked: Memo<Subject<'a>, Rc<[&'a [u8]]>>,
    verdicts: Memo<Definition<'a>, Option<Verdict>>,
    injected: Memo<Definition<'a>, Rc<[Injected<'a>]>>,
    ancestries: Memo<Definition<'a>, Rc<classes::Ancestry<'a>>>,
    /// The bases that were reached through the library under test.
    library_classes: RefCell<FxHashSet<Definition<'a>>>,
    offers: Memo<usize, Rc<[Offer<'a>]>>,
    module_levels: Memo<usize, Rc<Level<'a>>>,
    class_levels: Memo<Definition<'a>, Rc<Level<'a>>>,
}

/// A module, and the fixtures that it has.
type Offer<'a> = (&'a Module, Arc<FixtureNames>);
/// Where a parameter starts, and the patch that injects it.
type Injected<'a> = (usize, Skim<'a>);

struct Memo<K, V>(RefCell<FxHashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Hash + Eq + Copy, V: Clone + Default> Memo<K, V> {
    /// A key that is asked for while it is being worked out gets the default, which ends cycles.
    fn get(&self, key: K, work: impl FnOnce() -> V) -> V {
        if let Some(known) = self.0.borrow().get(&key) {
            return known.clone();
        }
        self.0.borrow_mut().insert(key, V::default());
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

    pub(crate) fn module(self) -> &'a Module {
        self.class.unwrap_or(self.function).module
    }

    /// Its class, and then those that it is nested in.
    pub(crate) fn classes(self) -> impl Iterator<Item = Definition<'a>> {
        std::iter::successors(self.class, |class| class.class())
    }
}

impl<'a> Suite<'a> {
    pub fn new(files: &'a Files, checked: &'a Module, effort: &'a Effort) -> Self {
        Self { resolver: Resolver { files, checked, effort }, known: Rc::default() }
    }

    pub(crate) fn settings(&self) -> &Settings {
        let Resolver { files, checked, .. } = self.resolver;
        self.known.settings.get_or_init(|| files.folder_of(checked.path()).pytest.clone())
    }

    /// The checked file's path from the top of its project, with `/`.
    pub fn path_in_project(&self) -> Vec<u8> {
        let path = self.resolver.checked.path();
        let relative = path.strip_prefix(self.resolver.files.top_of_suite(path)).unwrap_or(path);
        relative.iter().map(|part| part.as_encoded_bytes()).collect::<Vec<_>>().join(&b'/')
    }

    /// A module, its conftests and their plugins, closest first.
    fn modules_around(&self, module: &'a Module) -> Rc<[&'a Module]> {
        let find = || {
            let mut modules = vec![module];
            let conftests = self.resolver.conftests(module).into_iter();
            // By path, since a checked file that is also a helper is read twice.
            let is_same = |a: &Module, b: &Module| a.path().as_os_str() == b.path().as_os_str();
            modules.extend(conftests.filter(|conftest| !is_same(conftest, module)));
            let mut plugins = self.resolver.files.configured_plugins(module.path());
            let mut done = 0;
            while let Some(user) = modules.get(done) {
                plugins.extend(self.resolver.files.plugins_of(user));
                for plugin in plugins.drain(..).filter_map(|path| self.resolver.module(&path)) {
                    if !modules.iter().any(|known| is_same(known, plugin)) {
                        modules.push(plugin);
                    }
                }
                done += 1;
            }
            modules.into()
        };
        self.known.modules.get(module.address(), find)
    }

    /// Whether the checked file, a conftest or a plugin of the project has one of these hooks.
    fn has_hook(&self, names: &[&[u8]]) -> bool {
        let has_one = |module: &&Module| {
            names.iter().any(|name| !module.source.mentions(None, name).is_empty())
        };
        self.modules_around(self.resolver.checked).iter().any(has_one)
    }
}
