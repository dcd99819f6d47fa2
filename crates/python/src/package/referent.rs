//! What an expression or a dotted string stands for, anywhere in the project.

use super::Package;
use crate::limits::MAX_MENTIONS;
use crate::project::names::{NamePattern, QualifiedName};
use crate::project::{Imported, Meaning, Resolver, Sought};
use crate::pytest::Subject;
use crate::source::first_word;
use crate::syntax::{Definition, Field, Kind, Node};
use crate::truth::Truth;

/// A chain of names, attributes and calls is followed this far. That also ends cycles.
const MAX_DEPTH: usize = 24;
/// Functions with several `return`s multiply the chains, so one question has this many steps.
const MAX_STEPS: usize = 20_000;

#[derive(Clone, PartialEq)]
pub(super) enum Referent<'a> {
    /// A module of the project, or anything from outside it.
    Imported(Imported),
    Definition(Definition<'a>),
    /// An object of this class, or of a subclass.
    Instance(Definition<'a>),
    /// What calling this `async def` gives.
    Coroutine(Definition<'a>),
    /// What a call of something from outside gave, or any attribute or result of that.
    Made(Imported),
    /// A list, set or dictionary that is written out.
    Container,
}

impl<'a> Referent<'a> {
    fn definition(self) -> Option<Definition<'a>> {
        if let Self::Definition(found) = self { Some(found) } else { None }
    }

    fn class_of_instance(self) -> Option<Definition<'a>> {
        if let Self::Instance(class) = self { Some(class) } else { None }
    }
}

/// The referent that all of some agree on.
pub(super) fn agreed<'a>(
    mut all: impl Iterator<Item = Option<Referent<'a>>>,
) -> Option<Referent<'a>> {
    let first = all.next()??;
    all.all(|it| it.as_ref() == Some(&first)).then_some(first)
}

/// Whether another branch, as for another platform or version, binds a function's name to something else.
fn has_a_rival(function: Definition) -> bool {
    let node = function.node();
    let is_alike = |binder: Node| {
        binder.parent().is_some_and(|it| first_word(it.text()) == first_word(node.text()))
    };
    !function.is_class()
        && node.is_conditional()
        && !node.scope().binders(function.name()).all(is_alike)
}

/// One question, and how far it has gone.
#[derive(Clone, Copy)]
pub(super) struct Inference<'s, 'a> {
    pub(super) package: Package<'s, 'a>,
    depth: usize,
    /// How much of the budget had been used when it was asked.
    start: usize,
    /// The function that the question is about. Its class and fixtures may override those that it gets to.
    pub(super) asker: Option<Definition<'a>>,
}

impl<'s, 'a> Package<'s, 'a> {
    pub(super) fn infer(self) -> Inference<'s, 'a> {
        Inference { package: self, depth: 0, start: self.resolver.budget.used(), asker: None }
    }

    /// The function or class that some code, or a dotted string, names.
    pub fn definition_of(self, code: Node<'a>) -> Option<Definition<'a>> {
        match self.infer().target(code)? {
            Referent::Definition(found) => Some(found),
            Referent::Instance(class) if code.field() == Field::Function => {
                self.suite.method(class, b"__call__")
            }
            _ => None,
        }
    }

    /// The same for a name that starts at one of the project's modules.
    pub(crate) fn definition_named(self, name: &QualifiedName) -> Option<Definition<'a>> {
        self.named(name)?.definition()
    }

    /// The class of the object that such a name stands for.
    pub(crate) fn class_named(self, name: &QualifiedName) -> Option<Definition<'a>> {
        self.named(name)?.class_of_instance()
    }

    /// A method of what calling one of the project's functions or classes gives.
    pub(crate) fn method_of_result(
        self,
        maker: &QualifiedName,
        name: &'a [u8],
    ) -> Option<Definition<'a>> {
        self.infer().member(self.infer().call(self.named(maker)?)?, name)?.definition()
    }

    /// For a method of an object that a module of the project makes, its name in the object's class.
    pub(crate) fn method_of_class(self, name: &QualifiedName) -> Option<QualifiedName> {
        let (method, owner) = name.parts.split_last()?;
        match self.named(&QualifiedName { parts: owner.to_vec(), ..*name })? {
            Referent::Made(class) => {
                Some(QualifiedName::imported(&[&class.path[..], b".", method].concat()))
            }
            Referent::Instance(class) => {
                let method = self.suite.method(class, self.resolver.project.keep(method))?;
                Some(QualifiedName::defined(self.resolver.project, method.node()))
            }
            _ => None,
        }
    }

    /// Whether the project only hands on a name of the standard library's.
    pub(crate) fn is_standard_name(self, name: &QualifiedName) -> bool {
        matches!(self.named(name), Some(Referent::Imported(it)) if it.place.is_none() && it.is_standard())
    }

    pub(crate) fn is_module_or_class(self, name: &QualifiedName) -> bool {
        match self.named(name) {
            Some(Referent::Imported(module)) => module.place.is_some(),
            Some(Referent::Definition(found)) => found.is_class(),
            _ => false,
        }
    }

    /// Whether a name of the project's is surely one of Python's own containers.
    pub(crate) fn is_container(self, name: &QualifiedName) -> bool {
        match self.named(name) {
            Some(Referent::Container) => true,
            Some(Referent::Made(maker)) => {
                matches!(maker.last_part(), b"list" | b"set" | b"dict")
                    || maker.path.starts_with(b"collections.")
            }
            _ => false,
        }
    }

    fn named(self, name: &QualifiedName) -> Option<Referent<'a>> {
        let Resolver { project, checked, .. } = self.resolver;
        project.named(checked.path(), name.parts.first()?)?.place?;
        self.infer().dotted(&name.parts.join(&b'.'))
    }

    /// The same for the attribute of `owner` that a string names.
    pub fn member_of(self, owner: Node<'a>, name: Node<'a>) -> Option<Definition<'a>> {
        let name = self.resolver.project.keep(&name.string()?);
        self.infer().member(self.infer().expression(owner)?, name)?.definition()
    }

    pub fn class_of(self, code: Node<'a>) -> Option<Definition<'a>> {
        self.infer().expression(code)?.class_of_instance()
    }

    /// Whether code is reached from what a call of one of some names from outside the project gave.
    pub fn is_made_by(self, code: Node<'a>, names: &[NamePattern]) -> Truth {
        match self.infer().expression(code) {
            Some(Referent::Made(maker)) => QualifiedName::imported(&maker.path).matches_any(names),
            _ => Truth::Unknown,
        }
    }

    /// The fixture that gives a function's parameter its value.
    pub(super) fn fixture_for(
        self,
        function: Definition<'a>,
        parameter: Node<'a>,
    ) -> Option<Definition<'a>> {
        let suite = self.suite;
        if !suite.is_followed(function)
            || !matches!(suite.supplier(function, parameter)?, crate::Supplier::Fixture)
        {
            return None;
        }
        let levels = suite.levels(Subject::of(function));
        levels.definitions(parameter.text()).map(|it| it.function).find(|&it| it != function)
    }

    /// Whether a file other than the checked one has a name in some way.
    pub fn is_elsewhere(self, name: &[u8], sought: Sought) -> bool {
        let project = self.resolver.project;
        project.is_in_other_file(project.path(), name, sought)
    }

    /// Whether an attribute's owner lacks it, which is known only of the project's modules and classes.
    pub fn is_undefined(self, attribute: Node<'a>) -> Option<bool> {
        let name = attribute.child(Field::Attribute)?.text();
        let (is_defined, is_all_seen) = match self
            .infer()
            .expression(attribute.child(Field::Object)?)?
        {
            Referent::Imported(owner) => {
                let module = self.resolver.project.module_of(&owner)?;
                // One branch alone, such as an optional import, may not have run.
                if let [only] = module.root().binders(name).collect::<Vec<_>>()[..]
                    && only.is_conditional()
                {
                    return only.is_for_type_checkers().then_some(true);
                }
                let defines = |name| self.resolver.global_in_project(module, name).is_some();
                (defines(name), !defines(b"__getattr__") && module.star_imports().next().is_none())
            }
            Referent::Definition(class) => {
                (self.suite.member(class, name).is_some(), self.suite.ancestry(class).is_all_seen())
            }
            _ => return None,
        };
        if is_defined || is_all_seen { Some(!is_defined) } else { None }
    }
}

impl<'a> Inference<'_, 'a> {
    /// The same question one step further on, unless it has gone too far.
    pub(super) fn deeper(self) -> Option<Self> {
        let budget = self.package.resolver.budget;
        let may_go_on =
            self.depth < MAX_DEPTH && budget.used() < self.start + MAX_STEPS && budget.spend(1);
        may_go_on.then_some(Self { depth: self.depth + 1, ..self })
    }

    /// What a patch's target is: a dotted string, or else an expression.
    pub(super) fn target(self, code: Node<'a>) -> Option<Referent<'a>> {
        match self.text_of(code) {
            Some(dotted) => self.dotted(&dotted),
            None => self.expression(code),
        }
    }

    /// The value of a string that is written out, or put together from constants and modules' names.
    pub(super) fn text_of(self, code: Node<'a>) -> Option<Vec<u8>> {
        let joined = |parts: &mut dyn Iterator<Item = Node<'a>>| {
            let texts = parts.map(|it| self.deeper()?.text_of(it));
            Some(texts.collect::<Option<Vec<_>>>()?.concat())
        };
        match code.kind() {
            Kind::Identifier if code.scope_binding(code.text()).is_none() => {
                let value = self.package.resolver.meaning_in_project(code).value()?;
                self.deeper()?.text_of(value)
            }
            Kind::Identifier => self.deeper()?.text_of(code.only_value()?),
            Kind::Attribute if code.text().ends_with(b".__name__") => self
                .package
                .path_of(code.child(Field::Object)?)
                .filter(|it| self.package.module_named(it).is_some_and(|it| it.place.is_some())),
            Kind::BinaryOperator if code.child(Field::Operator)?.text() == b"+" => {
                joined(&mut code.children())
            }
            Kind::ConcatenatedString => joined(&mut code.children()),
            Kind::String => code.string().or_else(|| {
                let is_part =
                    |it: &Node| matches!(it.kind(), Kind::StringContent | Kind::Interpolation);
                joined(&mut code.children().filter(is_part))
            }),
            Kind::StringContent => Some(code.text().to_vec()),
            Kind::Interpolation if code.children().count() == 1 => joined(&mut code.children()),
            _ => None,
        }
    }

    pub(super) fn dotted(self, dotted: &[u8]) -> Option<Referent<'a>> {
        let resolver = self.package.resolver;
        let mut parts = dotted.split(|&byte| byte == b'.');
        let mut found =
            Referent::Imported(resolver.project.named(resolver.checked.path(), parts.next()?)?);
        for part in parts {
            // `patch` imports as much of the name as it can.
            let module = match &found {
                Referent::Imported(owner) => Some(resolver.project.submodule(owner, part)),
                _ => None,
            };
            found = match module.filter(|it| it.place.is_some()) {
                Some(module) => Referent::Imported(module),
                None => self.member(found, resolver.project.keep(part))?,
            };
        }
        Some(found)
    }

    pub(super) fn expression(self, code: Node<'a>) -> Option<Referent<'a>> {
        let (mut inner, code) = (self.deeper()?, code.without_parentheses());
        if self.depth == 0 {
            inner.asker = Definition::headed_by(code.top_level());
        }
        match code.kind() {
            Kind::Identifier => inner.name(code),
            Kind::Attribute if code.child(Field::Object)?.is_call_of(b"super") => {
                let (name, class) =
                    (code.child(Field::Attribute)?.text(), Definition::around(code)?.class()?);
                let bases = self.package.suite.ancestry(class);
                inner.meaning(
                    bases.classes[1..]
                        .iter()
                        .find_map(|&it| self.package.resolver.own_member(it, name))?,
                )
            }
            Kind::Attribute => {
                let owner = inner.expression(code.child(Field::Object)?)?;
                inner.attribute(owner, code.child(Field::Attribute)?.text())
            }
            Kind::Call => {
                let callee = code.child(Field::Function)?;
                match callee.child(Field::Attribute).map(Node::text) {
                    Some(b"enterContext" | b"enter_context") => {
                        inner.entered(inner.expression(code.argument("cm", Some(0))?)?)
                    }
                    _ => inner.call(inner.expression(callee)?),
                }
            }
            Kind::BinaryOperator if code.child(Field::Operator)?.text() == b"/" => {
                let left = inner.expression(code.child(Field::Left)?)?;
                inner.call(inner.member(left, b"__truediv__")?)
            }
            Kind::List | Kind::Set | Kind::Dictionary => Some(Referent::Container),
            Kind::ListComprehension | Kind::SetComprehension | Kind::DictionaryComprehension => {
                Some(Referent::Container)
            }
            Kind::Await => match inner.expression(code.first_child()?)? {
                Referent::Coroutine(function) => inner.result(function),
                _ => None,
            },
            _ => None,
        }
    }

    pub(super) fn meaning(self, meaning: Meaning<'a>) -> Option<Referent<'a>> {
        match meaning {
            Meaning::Definition(found) if has_a_rival(found) => None,
            Meaning::Definition(found) => Some(Referent::Definition(found)),
            Meaning::Imported(found) => Some(Referent::Imported(found)),
            Meaning::Value(value) => self.expression(value),
            Meaning::Unknown => None,
        }
    }

    fn name(self, identifier: Node<'a>) -> Option<Referent<'a>> {
        if let Some(imported) = self.package.resolver.import_in_project(identifier) {
            return self.meaning(imported);
        }
        let name = identifier.text();
        match identifier.scope_binding(name).filter(|it| it.kind() != Kind::ClassDefinition) {
            Some(scope) if scope.binders(name).nth(MAX_MENTIONS).is_none() => {
                agreed(scope.binders(name).map(|it| self.bound_by(it)))
            }
            Some(_) => None,
            None => self.meaning(self.package.resolver.meaning_in_project(identifier)),
        }
    }

    /// What one binding gives a variable of a function.
    fn bound_by(self, binder: Node<'a>) -> Option<Referent<'a>> {
        let parent = binder.parent()?;
        if let Some(definition) = Definition::of(parent) {
            return Some(Referent::Definition(definition));
        }
        if let Some(imported) = self.package.resolver.import_in_project(binder) {
            return self.meaning(imported);
        }
        match parent.kind() {
            Kind::Assignment => self.expression(binder.assigned_value()?),
            Kind::PatternList => {
                let values = parent.assigned_value().filter(|it| it.kind().is_list_or_tuple())?;
                let is_plain = |it: Node| it.children().all(|it| !it.text().starts_with(b"*"));
                let mut pairs = parent.children().zip(values.children());
                let (_, value) =
                    pairs.find(|it| it.0 == binder && is_plain(parent) && is_plain(values))?;
                self.expression(value)
            }
            Kind::AsPatternTarget => {
                self.entered(self.expression(parent.parent()?.first_child()?)?)
            }
            Kind::Parameters | Kind::TypedParameter | Kind::TypedDefaultParameter => {
                self.parameter(binder)
            }
            _ => None,
        }
    }

    fn parameter(self, name: Node<'a>) -> Option<Referent<'a>> {
        let function = Definition::headed_by(name)?;
        if function.takes_self() && function.parameters().first()?.name == name {
            let is_of_class = function.node().has_decorator(b"classmethod");
            return function.class().map(if is_of_class {
                Referent::Definition
            } else {
                Referent::Instance
            });
        }
        if name.text() == b"mocker" && self.package.fixture_for(function, name).is_none() {
            return Some(Referent::Imported(Imported { path: b"mocker".into(), place: None }));
        }
        // A fixture may give a subclass or a mock of what is declared.
        let fixture = self.package.fixture_for(function, name);
        // A fixture that asks for its own name gets the one that it overrides.
        if function.name() != name.text()
            && fixture.is_some_and(|it| self.is_overridden_fixture(it, name.text()))
        {
            return None;
        }
        let given = fixture.and_then(|fixture| {
            let is_generator = fixture.node().is_generator();
            let given =
                self.given(fixture, if is_generator { Kind::Yield } else { Kind::ReturnStatement });
            given.or_else(|| {
                self.annotation(fixture.node().child(Field::ReturnType).filter(|_| !is_generator)?)
            })
        });
        given.or_else(|| self.annotation(name.parent()?.child(Field::Type)?))
    }
}

#[cfg(test)]
mod tests {
    use crate::pytest::testing::with_suite;
    use crate::syntax::Kind;

    #[test]
    fn a_method_is_found_through_any_way_to_its_object() {
        let library = "class Cart:\n def __init__(s, till: 'Till | None'):\n  s.own = Till()\n  s.given = till\n\
            \x20 s.either = Till()\n def spoil(s): s.either = f()\n def __enter__(s): return s\n\
            \x20@property\n def lazy(s) -> Optional[Till]: ...\n\
            class Till:\n def pay(s): pass\nasync def load(): return Cart()\nTILL = Till()";
        let test = "import pytest, shop\n@pytest.fixture\ndef cart(): yield shop.Cart()\n\
            async def test_a(cart, other):\n with shop.Cart() as entered: pass\n a = a.b\n\
            \x20[cart.own.pay, cart.given.pay, cart.lazy.pay, entered.own.pay, (await shop.load()).own.pay,\n\
            \x20 shop.TILL.pay, 'shop.Till.pay', cart.either.pay, shop.load().own.pay, other.pay, a.pay]";
        with_suite(&[("tests/test_a.py", test), ("shop.py", library)], |suite| {
            let list =
                suite.resolver.checked.root().descendants().find(|it| it.kind() == Kind::List);
            let found = list.unwrap().children().map(|it| suite.package().definition_of(it));
            let is_pay: Vec<_> = found.map(|it| it.is_some_and(|it| it.name() == b"pay")).collect();
            assert_eq!(is_pay, [[true; 7].as_slice(), &[false; 4]].concat());
        });
    }

    #[test]
    fn a_question_with_too_many_chains_is_unknown_and_leaves_steps_for_the_rest() {
        let level =
            |n| format!("def f{n}():\n{}", format!(" if a: return f{}()\n", n + 1).repeat(6));
        let library = String::from_iter((0..9).map(level)) + "def f9(): return A()\nclass A: pass";
        with_suite(
            &[("tests/test_a.py", "import shop\nshop.f0()"), ("shop.py", &library)],
            |suite| {
                let call =
                    suite.resolver.checked.root().descendants().find(|it| it.kind() == Kind::Call);
                assert!(suite.package().class_of(call.unwrap()).is_none());
                assert!(!suite.resolver.budget.is_exhausted());
            },
        );
    }
}
