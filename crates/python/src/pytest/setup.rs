//! What runs before a test, and in which order.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::hooks::{CLASS, FUNCTION, METHOD, MODULE, UNITTEST, UNITTEST_ASYNC, UNITTEST_CLASS};
use super::{Fixture, FixtureScope, Hook, Level, Levels, Subject, Suite};
use crate::models::{Guard, Models};
use crate::project::Sought;
use crate::syntax::{Definition, Module};

/// A fixture's name, and its model.
type NamedGuard<'a> = (Rc<[u8]>, &'a Guard);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Stage<'a> {
    /// The closest fixture of this name, after those that it asks for.
    Fixture(Rc<[u8]>),
    Hook(Hook<'a>),
}

/// What a test's marks and header say about its fixtures.
#[derive(Default, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Requests {
    /// From `usefixtures`, and then its own arguments.
    pub(crate) asked: Vec<Rc<[u8]>>,
    /// The names that `parametrize` gives values to, in place of any fixture.
    pub(crate) direct: Vec<Rc<[u8]>>,
}

#[derive(Default)]
pub(crate) struct Setup<'a> {
    levels: Levels<'a>,
    /// It has a stage for every name that is needed, whether or not a fixture can be seen for it.
    pub(crate) stages: Vec<Stage<'a>>,
    /// Every fixture that runs, overridden ones included.
    pub(crate) fixtures: Vec<Fixture<'a>>,
    guards: OnceCell<Vec<NamedGuard<'a>>>,
}

impl<'a> Setup<'a> {
    /// The fixtures of a name, closest first. Each may ask for the next.
    pub(crate) fn definitions(&self, name: &[u8]) -> impl Iterator<Item = Fixture<'a>> {
        self.levels.definitions(name)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &[u8]> {
        self.stages.iter().filter_map(|stage| match stage {
            Stage::Fixture(name) => Some(&**name),
            Stage::Hook(_) => None,
        })
    }

    /// The fixtures and set-up methods that can be seen.
    pub(crate) fn functions(&self) -> impl Iterator<Item = Definition<'a>> {
        let hooks = self.stages.iter().filter_map(|stage| match stage {
            Stage::Hook(hook) => hook.setup,
            Stage::Fixture(_) => None,
        });
        self.fixtures.iter().map(|it| it.function).chain(hooks)
    }

    /// Whether no fixture of a name can be seen, or the last one asks for the one that it overrides.
    fn leads_out_of_sight(&self, name: &[u8]) -> bool {
        let asks_on =
            |it: Fixture| it.function.parameters().iter().any(|it| it.name.text() == name);
        self.definitions(name).all(asks_on)
    }

    /// The fixtures that can't be seen and have a model.
    pub(crate) fn guards(&self, models: &'a Models) -> &[NamedGuard<'a>] {
        self.guards.get_or_init(|| {
            let unseen = self.names().filter(|it| self.leads_out_of_sight(it));
            unseen.filter_map(|name| Some((name.into(), models.guard_of_fixture(name)?))).collect()
        })
    }

    /// The names for which there is neither a fixture that can be seen nor one of pytest's own.
    pub(crate) fn unseen<'s>(&'s self, requests: &'s Requests) -> impl Iterator<Item = &'s [u8]> {
        self.names().filter(|&name| {
            let is_given = super::fixtures::is_built_in(name)
                || requests.direct.iter().any(|it| **it == *name);
            !is_given && self.leads_out_of_sight(name)
        })
    }
}

/// The walk that finds every fixture which some names lead to.
struct Closure<'s, 'a> {
    suite: &'s Suite<'a>,
    setup: Setup<'a>,
    requests: &'s Requests,
    /// For each name met so far, how many of its definitions are asking for it right now.
    depths: FxHashMap<Rc<[u8]>, usize>,
    entered: FxHashSet<(Definition<'a>, Rc<[u8]>)>,
    /// The fixtures' names, each after those that it asks for.
    finished: Vec<Rc<[u8]>>,
}

impl<'s, 'a> Closure<'s, 'a> {
    fn new(suite: &'s Suite<'a>, subject: Subject<'a>, requests: &'s Requests) -> Self {
        let setup = Setup { levels: suite.levels(subject), ..Setup::default() };
        let (depths, entered, finished) = Default::default();
        Self { suite, setup, requests, depths, entered, finished }
    }

    fn add(&mut self, name: Rc<[u8]>) {
        let depth = *self.depths.entry(name.clone()).or_insert_with(|| {
            self.setup.stages.push(Stage::Fixture(name.clone()));
            0
        });
        let Some(fixture) = self.setup.definitions(&name).nth(depth) else { return };
        if self.requests.direct.contains(&name)
            || !self.entered.insert((fixture.function, name.clone()))
        {
            return;
        }
        self.setup.fixtures.push(fixture.clone());
        self.depths.insert(name.clone(), depth + 1);
        for &asked in self.suite.asked_by(Subject::of(fixture.function)).iter() {
            crate::limits::deeper(|| self.add(asked.into()));
        }
        self.depths.insert(name, depth);
        self.finished.push(fixture.name);
    }

    fn add_hook(&mut self, hook: Option<Hook<'a>>) {
        self.setup.stages.extend(hook.map(Stage::Hook));
    }

    /// What the settings, and some conftests and plugins, closest first, give every test.
    fn add_suite_wide(&mut self, modules: &[&'a Module]) {
        for name in self.suite.settings().words("usefixtures") {
            self.add(name.as_bytes().into());
        }
        for outer in modules.iter().rev() {
            self.add_automatic(&self.suite.module_level(outer));
        }
    }

    fn add_automatic(&mut self, level: &Level) {
        for name in &level.automatic {
            self.add(name.clone());
        }
    }
}

impl<'a> Suite<'a> {
    pub(crate) fn setup(&self, subject: Subject<'a>, requests: &Requests) -> Rc<Setup<'a>> {
        let key = (subject.module().id(), subject.class, requests.clone());
        self.known.setups.get(key, || Rc::new(self.find_setup(subject, requests)))
    }

    /// The set-up by the marks that a test's headers spell out.
    pub(crate) fn written_setup(&self, test: Subject<'a>) -> Rc<Setup<'a>> {
        self.setup(test, &self.requests(test))
    }

    fn find_setup(&self, subject: Subject<'a>, requests: &Requests) -> Setup<'a> {
        let mut closure = Closure::new(self, subject, requests);
        closure.add_suite_wide(&self.modules_around(subject.module())[1..]);
        closure.add_hook(self.module_hook(subject.module(), MODULE));
        if subject.class.is_none() {
            closure.add_hook(self.module_hook(subject.module(), FUNCTION));
        }
        closure.add_automatic(&self.module_level(subject.module()));
        let is_unittest = subject.class.is_some_and(|class| self.is_unittest(class).is_yes());
        for class in subject.classes().collect::<Vec<_>>().into_iter().rev() {
            let pairs =
                if is_unittest { &[METHOD, UNITTEST_CLASS, CLASS][..] } else { &[CLASS, METHOD] };
            for &pair in pairs {
                closure.add_hook(self.class_hook(class, pair));
            }
            if is_unittest {
                closure.setup.stages.extend(self.framework_hooks(class).map(Stage::Hook));
            }
            closure.add_automatic(&self.class_level(class));
        }
        for name in &requests.asked {
            closure.add(name.clone());
        }

        let mut setup = closure.setup;
        let mut stages = std::mem::take(&mut setup.stages);
        stages.sort_by_cached_key(|stage| {
            let scope = match stage {
                Stage::Hook(hook) => Some(hook.scope),
                Stage::Fixture(name) if requests.direct.contains(name) => None,
                Stage::Fixture(name) => setup.definitions(name).next().and_then(|it| it.scope),
            };
            Reverse(scope.unwrap_or(FixtureScope::Function))
        });
        // unittest calls these as part of the test itself.
        if is_unittest && let Some(class) = subject.class {
            for pair in [UNITTEST, UNITTEST_ASYNC] {
                stages.extend(self.class_hook(class, pair).map(Stage::Hook));
            }
        }
        Setup { stages, ..setup }
    }

    /// Whether the settings, a conftest or a plugin has a fixture run though no test asks for it.
    pub fn is_for_every_test(&self, function: Definition<'a>) -> bool {
        let Some(fixture) = self.as_fixture(function) else { return false };
        let (project, path) = (self.resolver.project, function.module().path());
        let modules = self.modules_around(function.module());
        let listed = modules.iter().flat_map(|it| project.plugins_of(it));
        let is_loaded_for_all = path.ends_with("conftest.py")
            || listed.chain(project.configured_plugins(path)).any(|it| *it == *path);
        // A conftest in another folder may load a helper's, as a plugin or with `import *`.
        let is_loaded_from_afar = || {
            function.class().is_none()
                && !project.surroundings(path).holds_tests
                && !project.is_in_other_file(path, function.name(), Sought::Import)
        };
        if fixture.is_autouse && (is_loaded_for_all || is_loaded_from_afar()) {
            return true;
        }
        // Or else a fixture that is for every test asks for it. The first module is its own.
        let for_all = if is_loaded_for_all { &modules[..] } else { &modules[1..] };
        let none = Requests::default();
        let mut closure = Closure::new(self, Subject::of(function), &none);
        closure.add_suite_wide(for_all);
        closure.setup.functions().any(|it| it == function)
    }

    /// The fixtures that pytest sets up for a test, in order, as far as they can be seen.
    pub fn fixture_order(&self, test: Subject<'a>) -> Vec<Rc<[u8]>> {
        let requests = self.requests(test);
        let mut closure = Closure::new(self, test, &requests);
        self.setup(test, &requests).names().for_each(|name| closure.add(name.into()));
        closure.finished
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{definition, with_suite};
    use super::*;

    #[test]
    fn wider_scopes_come_first_and_an_override_may_ask_for_the_original() {
        let conftest = "from pytest import fixture\n@fixture\ndef db(): pass\n\
            @fixture(autouse=True)\ndef z(): pass";
        let test = "import pytest\nwide = pytest.fixture(scope='module', name='server')\n\
            @wide\ndef _server(): pass\n\
            @pytest.fixture\ndef db(db): pass\n@pytest.fixture(autouse=True)\n\
            def a(): pass\ndef test_it(db, server): pass";
        with_suite(&[("test_a.py", test), ("conftest.py", conftest)], |suite| {
            let order = suite.fixture_order(Subject::of(definition(&suite, "test_it")));
            assert_eq!(order.join(&b' '), b"server z a db db");
        });
    }
}
