//! Who gives a test's or fixture's arguments their values.

use std::rc::Rc;

use super::hooks::is_hook;
use super::{Subject, Suite};
use crate::project::Meaning;
use crate::source::words::Context;
use crate::syntax::{Definition, Field, Kind, Node};

#[derive(Clone, Copy)]
pub enum Supplier<'a> {
    /// `self`, or an argument with a default.
    Itself,
    /// A fixture of the suite, or one of pytest's own.
    Fixture,
    /// With the `parametrize` call.
    Parameter(Node<'a>),
    /// With the `patch` call that injects it.
    Patch(Node<'a>),
    /// A hook, a plugin or a caller.
    Unknown,
}

impl<'a> Suite<'a> {
    /// The `@patch` decorators that add a positional argument, in the order of those arguments.
    pub(crate) fn patches(&self, subject: Subject<'a>) -> Vec<Node<'a>> {
        let mut decorated = vec![subject.function];
        if let Some(class) = subject.class
            && subject.function.name().starts_with(b"test")
        {
            // A class's decorator wraps what the class has at the time, inherited methods too.
            let ancestry = self.ancestry(class);
            let position =
                ancestry.classes.iter().position(|&it| Some(it) == subject.function.class());
            decorated
                .extend(ancestry.classes[..position.map_or(0, |owner| owner + 1)].iter().rev());
        }
        let decorators = decorated.into_iter().flat_map(Definition::decorators_outward);
        decorators.filter_map(|decorator| self.injecting_patch(decorator)).collect()
    }

    fn injecting_patch(&self, decorator: Node<'a>) -> Option<Node<'a>> {
        let (callee, call) = self.resolver.callee(decorator);
        let mut parts = callee.path().rsplit(|&byte| byte == b'.');
        // `mock` is often taken from a project's own compatibility module.
        let position_of_new = match (parts.next()?, parts.next()) {
            (b"patch", Some(b"mock") | None) => 1,
            (b"object", Some(b"patch")) => 2,
            _ => return None,
        };
        call.filter(|call| call.argument("new", Some(position_of_new)).is_none())
    }

    /// The names that a function asks pytest for.
    pub(crate) fn asked_by(&self, subject: Subject<'a>) -> Rc<[&'a [u8]]> {
        self.known.asked.get(subject, || self.find_asked(subject).into())
    }

    fn find_asked(&self, subject: Subject<'a>) -> Vec<&'a [u8]> {
        let function = subject.function;
        // unittest calls a class's methods itself, and passes them no fixtures.
        let is_unittest = || subject.class.is_some_and(|class| self.is_unittest(class).is_yes());
        if (is_hook(function.name()) || is_unittest()) && !self.is_fixture(function) {
            return Vec::new();
        }
        let given = usize::from(function.takes_self()) + self.patches(subject).len();
        let parameters = function.parameters().into_iter().skip(given);
        let mut names: Vec<_> =
            parameters.filter(|it| it.default.is_none()).map(|it| it.name.text()).collect();
        for decorator in function.decorators().filter(|it| it.kind() == Kind::Call) {
            // These fill arguments by keyword; `given` also fills the last ones by position.
            let Meaning::Imported(callee) = self.resolver.callee(decorator).0 else { continue };
            if callee.last_part() != b"given" && !callee.path.ends_with(b"patch.multiple") {
                continue;
            }
            for argument in decorator.child(Field::Arguments).into_iter().flat_map(Node::children) {
                match argument.child(Field::Name) {
                    Some(keyword) => names.retain(|&name| name != keyword.text()),
                    None if callee.last_part() == b"given" => {
                        names.truncate(names.len().saturating_sub(1))
                    }
                    None => {}
                }
            }
        }
        names
    }

    /// The patch that injects the parameter that has this name.
    pub fn injected(&self, function: Definition<'a>, name: Node<'a>) -> Option<Node<'a>> {
        let mut around = std::iter::successors(Some(function), |it| it.class());
        if around.all(|it| !it.is_decorated()) {
            return None;
        }
        let all = self.known.injected.get(function, || {
            let patches = self.patches(Subject::of(function));
            let Some(first) = self.position_of_first_mock(function, patches.len()) else {
                return Default::default();
            };
            function.parameters().iter().skip(first).map(|it| it.name).zip(patches).collect()
        });
        all.iter().find(|it| it.0 == name).map(|it| it.1)
    }

    /// `None` for a helper with other parameters, which its callers may fill by position or by keyword.
    fn position_of_first_mock(&self, function: Definition<'a>, mocks: usize) -> Option<usize> {
        let after_self = usize::from(function.takes_self());
        let required = function.parameters().iter().filter(|it| it.default.is_none()).count();
        if required <= after_self + mocks || self.is_fixture(function) {
            return Some(after_self);
        }
        if !self.has_tests(function) {
            return None;
        }
        Some(if self.gets_its_mocks_last(function) { required - mocks } else { after_self })
    }

    /// `patch` puts its mock after the caller's positional arguments. pytest, hypothesis and
    /// `patch.multiple` pass theirs by keyword, and a decorator under the patches may add more.
    fn gets_its_mocks_last(&self, function: Definition<'a>) -> bool {
        let is_unittest = function.class().is_some_and(|it| self.is_unittest(it).is_yes());
        let passes_keywords = |it: Node<'a>| {
            let callee = self.resolver.callee(it).0;
            callee.path().ends_with(b".given") || callee.path().ends_with(b"patch.multiple")
        };
        let innermost = function.decorators_outward().next();
        is_unittest
            && !function.decorators().any(passes_keywords)
            && innermost.is_some_and(|it| self.injecting_patch(it).is_some())
    }

    /// Who supplies the parameter of a function that has this name.
    pub fn supplier(&self, function: Definition<'a>, name: Node<'a>) -> Option<Supplier<'a>> {
        let subject = Subject::of(function);
        let parameters = function.parameters();
        let position = parameters.iter().position(|parameter| parameter.name == name)?;
        if let Some(patch) = self.injected(function, name) {
            return Some(Supplier::Patch(patch));
        }
        let (name, has_default) = (name.text(), parameters[position].default.is_some());
        if has_default || position == 0 && function.takes_self() {
            return Some(Supplier::Itself);
        }
        let mut may_be_computed = false;
        for mark in self.written_marks(subject).iter().filter_map(|it| self.parametrized(it)) {
            may_be_computed |= mark.names.is_none();
            if mark.names.iter().flatten().any(|own| own == name) {
                let is_indirect = mark.indirect.iter().any(|own| own == name);
                return Some(if is_indirect {
                    Supplier::Fixture
                } else {
                    Supplier::Parameter(mark.call)
                });
            }
        }
        let has_fixture = super::fixtures::is_built_in(name)
            || self.levels(subject).definitions(name).next().is_some();
        let is_asked =
            || self.asked_by(subject).contains(&name) && !self.is_generated(subject, name);
        Some(if has_fixture && !may_be_computed && is_asked() {
            Supplier::Fixture
        } else {
            Supplier::Unknown
        })
    }

    /// Whether a `pytest_generate_tests` hook names the argument.
    pub(crate) fn is_generated(&self, subject: Subject<'a>, name: &[u8]) -> bool {
        self.generating_hooks(subject).into_iter().any(|hook| {
            let mut found = hook.module().occurrences_in(hook.node().range(), name);
            found.any(|it| it.context != Context::Code)
        })
    }

    pub(super) fn generating_hooks(&self, subject: Subject<'a>) -> Vec<Definition<'a>> {
        const HOOK: &[u8] = b"pytest_generate_tests";
        let in_modules = self.known.generators.get(subject.module().id(), || {
            let modules = self.modules_around(subject.module());
            modules.iter().filter_map(|it| self.resolver.global(it, HOOK)?.definition()).collect()
        });
        let in_classes =
            subject.classes().filter_map(|class| self.member(class, HOOK)?.definition());
        in_modules.iter().copied().chain(in_classes).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{definition, with_suite};
    use super::*;

    #[test]
    fn each_argument_has_its_supplier() {
        let code = "import pytest\nfrom unittest.mock import patch\n\
            def pytest_generate_tests(m): m.parametrize('cache', [1])\n\
            @patch('a.outer')\nclass TestA:\n  @patch('a.b', 1)\n  @patch.object(a, 'inner')\n\
            \x20 @pytest.mark.parametrize('n, tmpdir', [], indirect=['tmpdir'])\n\
            \x20 def test_it(self, first, second, n, tmpdir, cache, other, last=1): pass";
        with_suite(&[("test_a.py", code)], |suite| {
            let test = definition(&suite, "test_it");
            let describe = |name| match suite.supplier(test, name).unwrap() {
                Supplier::Patch(call) => str::from_utf8(call.text()).unwrap(),
                Supplier::Itself => "itself",
                Supplier::Fixture => "fixture",
                Supplier::Parameter(_) => "parameter",
                Supplier::Unknown => "unknown",
            };
            let found: Vec<_> = test.parameters().iter().map(|it| describe(it.name)).collect();
            let expected = "itself|patch.object(a, 'inner')|patch('a.outer')|\
                parameter|fixture|unknown|unknown|itself";
            assert_eq!(found.join("|"), expected);
        });
    }
}
