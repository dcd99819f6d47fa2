//! Where a test gets a mock from: a call, a patch, a fixture or its set-up method.

use super::{Package, Replaced, Test, holder_of, root_of};
use crate::pytest::Subject;
use crate::source::first_word;
use crate::syntax::{Definition, Field, Kind, Node};

impl<'a> Package<'_, 'a> {
    /// The method of a class's own body that runs before each of its tests.
    pub(super) fn set_up_method_of(self, class: Definition<'a>) -> Option<Definition<'a>> {
        let names: [&[u8]; 3] = [b"setUp", b"asyncSetUp", b"setup_method"];
        let binder = names.into_iter().find_map(|name| class.node().binders(name).last())?;
        Definition::of(binder.parent()?)
    }
}

impl<'a> Test<'_, 'a> {
    /// Whether a variable of the test, or an attribute of its `self`, only ever holds a mock.
    pub(super) fn holds_a_mock(&self, name: Node<'a>) -> bool {
        if name.kind() == Kind::Attribute {
            return self.is_set_up_as_a_mock(name);
        }
        let function = self.function.node();
        let is_mock = |binder: Node<'a>| match binder.parent_of_kind(Kind::AsPatternTarget) {
            Some(target) => {
                target.parent().and_then(Node::first_child).is_some_and(|it| self.makes_a_mock(it))
            }
            None => {
                binder.assigned_value().is_some_and(|it| self.makes_a_mock(it))
                    || self.package.suite.injected(self.function, binder).is_some()
                    || self.is_given_a_mock(binder)
            }
        };
        name.scope_binding(name.text()) == Some(function)
            && function.binders(name.text()).all(is_mock)
    }

    /// The fixture behind a parameter, with its `yield` or its last `return`, if it only makes mocks and
    /// patches for this test.
    fn fixture_of_mocks(&self, parameter: Node<'a>) -> Option<(Self, Node<'a>)> {
        let function = self.package.fixture_for(self.function, parameter)?;
        let body = function.node().child(Field::Body)?;
        let last = body.children().last().filter(|it| it.kind() == Kind::ReturnStatement);
        let end = last.or_else(|| body.descendants().find(|it| it.kind() == Kind::Yield))?;
        if !self.is_sole_user_of(function, parameter.text()) {
            return None;
        }
        Some((Test::of(self.package, function).filter(|it| it.runs_no_other_code(body))?, end))
    }

    fn is_given_a_mock(&self, parameter: Node<'a>) -> bool {
        self.fixture_of_mocks(parameter).is_some_and(|(fixture, end)| {
            end.first_child().is_some_and(|it| fixture.makes_a_mock(it) || fixture.holds_a_mock(it))
        })
    }

    /// What such fixtures replace for the whole test.
    pub(super) fn replaced_by_fixtures(&self) -> Vec<Replaced<'a>> {
        let mut all = Vec::new();
        let parameters = self.function.parameters().into_iter();
        for (fixture, end) in parameters.filter_map(|it| self.fixture_of_mocks(it.name)) {
            // What a fixture assigns only builds its own mock.
            let patches = fixture.replaced.into_iter().filter(|it| it.by.kind() == Kind::Call);
            let in_force = patches.filter(|it| it.region.contains(&end.range().start));
            all.extend(in_force.map(|it| Replaced { region: self.function.node().range(), ..it }));
        }
        all
    }

    /// Whether the class's set-up method puts a mock in `self.name`, and lets no other code get at it.
    fn is_set_up_as_a_mock(&self, attribute: Node<'a>) -> bool {
        let method = self.function.class().and_then(|it| self.package.set_up_method_of(it));
        let Some(method) = method.filter(|&it| it != self.function) else { return false };
        let uses_in = |function: Definition<'a>| {
            let code = function.node().descendants();
            code.filter(move |it| it.kind() == Kind::Attribute && it.text() == attribute.text())
        };
        let (Some(first), Some(set_up)) = (uses_in(method).next(), Test::of(self.package, method))
        else {
            return false;
        };
        let is_its_own = |name: Node<'a>| holder_of(name).text() == attribute.text();
        let keeps_it_plain = |used: Node<'a>| {
            let code = used.statement().into_iter();
            let code = code.flat_map(|it| it.descendants_outside(|it| it.field() == Field::Type));
            let is_rebound = used != first && used.field() == Field::Left;
            !is_rebound
                && code.filter(|it| it.is_read()).all(|it| is_its_own(it) || set_up.is_harmless(it))
        };
        let is_the_only_set_up = |&test: &Subject<'a>| {
            let all = self.package.suite.setup(test, &self.package.suite.requests(test));
            all.functions().filter(|it| it.takes_self()).eq([method])
        };
        let value = first
            .parent()
            .filter(|_| first.field() == Field::Left)
            .and_then(|it| it.child(Field::Right));
        value.is_some_and(|it| set_up.makes_a_mock(it))
            && uses_in(method).all(keeps_it_plain)
            && !method.node().descendants().any(is_other_use_of_self)
            && uses_in(self.function).all(|it| it.field() != Field::Left)
            && self.package.suite.runs_as(self.function).iter().all(is_the_only_set_up)
    }

    /// Whether each run of a test gets this fixture, and no other fixture has a hand in it.
    fn is_sole_user_of(&self, fixture: Definition<'a>, name: &[u8]) -> bool {
        let (suite, runs) = (self.package.suite, self.package.suite.runs_as(self.function));
        let is_alone = |&test: &Subject<'a>| {
            let setup = suite.setup(test, &suite.requests(test));
            setup.functions().any(|it| it == fixture)
                && setup.functions().all(|it| !suite.asked_by(Subject::of(it)).contains(&name))
        };
        !runs.is_empty() && runs.iter().all(is_alone)
    }

    /// Whether a name is mock's own, or pytest-mock's fixture.
    pub(super) fn is_of_mock(&self, code: Node<'a>) -> bool {
        let root = root_of(code);
        let is_its_module = |it: Vec<u8>| matches!(first_word(&it), b"unittest" | b"mock");
        root.kind() == Kind::Identifier
            && (root.text() == b"mocker" || self.package.path_of(root).is_some_and(is_its_module))
    }

    pub(super) fn makes_a_mock(&self, code: Node<'a>) -> bool {
        let is_maker = |name: &[u8]| {
            name.ends_with(b"Mock") || matches!(name, b"patch" | b"object" | b"create_autospec")
        };
        code.child(Field::Function)
            .is_some_and(|it| is_maker(it.last_name()) && self.is_of_mock(it))
    }
}

/// Whether code hands `self` on, or calls one of its methods, which may get at any attribute.
fn is_other_use_of_self(name: Node) -> bool {
    let holder = holder_of(name);
    name.is_read()
        && name.text() == b"self"
        && (holder == name || holder.field() == Field::Function)
}
