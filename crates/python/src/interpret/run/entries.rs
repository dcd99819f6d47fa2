//! The places where a run can start: tests, fixtures, helpers and module-level code.

use crate::project::Sought;
use crate::pytest::{Fixture, Stage, Subject, Suite, Verdict};
use crate::syntax::Definition;
use crate::syntax::{Kind, Node};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Test,
    Fixture,
    /// Any other function. What its callers pass it is unknown.
    Helper,
    /// A top-level statement, as it runs on import.
    Import,
}

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub role: Role,
    /// The function, or the statement.
    pub node: Node<'a>,
    /// The class that a method runs in, which may have inherited it.
    pub class: Option<Node<'a>>,
}

impl<'a> Entry<'a> {
    fn test(test: Subject<'a>) -> Self {
        Self {
            role: Role::Test,
            node: test.function.node(),
            class: test.class.map(Definition::node),
        }
    }

    pub fn subject(self) -> Option<Subject<'a>> {
        Some(Subject {
            function: Definition::of(self.node)?,
            class: self.class.and_then(Definition::of),
        })
    }
}

/// Whether a statement defines a function, and has no site in its decorators or defaults.
fn only_defines(statement: Node) -> bool {
    let mut header = statement.descendants_outside(|it| it.kind() == Kind::Block);
    Definition::headed_by(statement).is_some_and(|it| !it.is_class())
        && header.all(|it| it.kind() != Kind::Call)
}

impl<'a> Suite<'a> {
    /// The entries in a top-level statement of the checked file. For a test class, they are the
    /// tests that it inherits, as its members are statements of their own.
    pub fn entries(&self, statement: Node<'a>) -> Vec<Entry<'a>> {
        let at_import = Entry { role: Role::Import, node: statement, class: None };
        let mut entries = Vec::from_iter(Some(at_import).filter(|_| !only_defines(statement)));
        for node in
            statement.descendants_outside(|it| it.kind() == Kind::Block && it.is_top_level())
        {
            if !node.kind().is_function() && node.kind() != Kind::ClassDefinition {
                continue;
            }
            let tests = match Definition::of(node) {
                Some(class) if self.holds_tests() && class.is_class() => {
                    self.inherited_tests(class)
                }
                Some(function) if self.holds_tests() => self.runs_as(function),
                _ => Vec::new(),
            };
            if tests.is_empty() && node.kind().is_function() {
                entries.push(self.alone(node));
            }
            entries.extend(
                tests.into_iter().filter(|it| self.is_followed(it.function)).map(Entry::test),
            );
        }
        entries
    }

    /// The tests that the checked file defines or inherits, without their parameters.
    pub fn tests(&self) -> Vec<Subject<'a>> {
        let mut tests = Vec::new();
        if self.is_test_module() != crate::Truth::No {
            for definition in Definition::all_in(self.resolver.checked) {
                tests.extend(if definition.is_class() {
                    self.inherited_tests(definition)
                } else {
                    self.runs_as(definition)
                });
            }
        }
        let mut seen = rustc_hash::FxHashSet::default();
        tests.retain(|&test| seen.insert(test));
        tests
    }

    /// The entries of the checked file that get a fixture or set-up function of it.
    pub fn users_of(&self, fixture: Node<'a>) -> impl Iterator<Item = Entry<'a>> + use<'a> {
        self.tests_that_get(fixture).chain(self.sole_dependents_of(fixture))
    }

    /// In a conftest, the fixtures that ask for one which no other file names.
    fn sole_dependents_of(&self, function: Node<'a>) -> Vec<Entry<'a>> {
        let (project, checked) = (self.resolver.project, self.resolver.checked);
        let fixture = Definition::of(function).and_then(|it| self.as_fixture(it));
        let Some(Fixture { name, .. }) = fixture.filter(|it| !it.is_autouse && !self.holds_tests())
        else {
            return Vec::new();
        };
        let asks = |it: &Definition<'a>| {
            self.is_fixture(*it) && self.asked_by(Subject::of(*it)).contains(&&*name)
        };
        let all: Vec<_> = Definition::all_in(checked).filter(asks).collect();
        if all.is_empty() || project.is_in_other_file(checked.path(), &name, Sought::Use) {
            return Vec::new();
        }
        all.into_iter().map(|it| self.alone(it.node())).collect()
    }

    fn tests_that_get(&self, fixture: Node<'a>) -> impl Iterator<Item = Entry<'a>> + use<'a> {
        let suite = self.clone();
        let fixture = Definition::of(fixture)
            .filter(|it| self.holds_tests() && std::ptr::eq(it.module(), self.resolver.checked));
        let functions = fixture.into_iter().flat_map(|it| Definition::all_in(it.module()));
        let gets_it = move |&test: &Subject<'a>| {
            let setup = suite.setup(test, &suite.requests(test));
            let is_its_hook = |stage: &Stage<'a>| match stage {
                Stage::Hook(hook) => hook.setup == fixture || hook.teardown == fixture,
                _ => false,
            };
            // A subclass's own hook may call this one.
            let base =
                fixture.filter(|it| suite.hook_scope(*it).is_some()).and_then(Definition::class);
            let may_call_it =
                |class| base.is_some_and(|it| suite.ancestry(class).classes.contains(&it));
            suite.resolver.budget.spend(setup.stages.len());
            setup.fixtures.iter().any(|it| Some(it.function) == fixture)
                || setup.stages.iter().any(is_its_hook)
                || test.class.is_some_and(may_call_it)
        };
        let suite = self.clone();
        functions.flat_map(move |function| suite.runs_as(function)).filter(gets_it).map(Entry::test)
    }

    /// A function of any file as a test, if pytest collects it where it stands.
    pub fn as_own_test(&self, function: Node<'a>) -> Option<Entry<'a>> {
        let test = Subject::of(Definition::of(function).filter(|it| !it.is_local())?);
        let is_test_class =
            |it| self.is_unittest(it).is_yes() || self.settings().collects_class(it.name());
        let is_collected = if function.is_in(self.resolver.checked) {
            self.verdict(test.function) == Verdict::Collected
        } else {
            self.resolver.project.surroundings(function.module().path()).holds_tests
                && self.settings().collects_function(test.function.name())
                && test.class.is_none_or(is_test_class)
        };
        is_collected.then(|| Entry::test(test))
    }

    /// A function of any file as a fixture or helper, without its callers.
    pub fn alone(&self, function: Node<'a>) -> Entry<'a> {
        let is_fixture = |it: Definition<'a>| {
            self.hook_scope(it).is_some() && !it.is_local() || self.is_fixture(it)
        };
        let role = if Definition::of(function).is_some_and(is_fixture) {
            Role::Fixture
        } else {
            Role::Helper
        };
        Entry { role, node: function, class: function.owning_class() }
    }
}
