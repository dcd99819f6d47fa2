//! What an expression or a dotted string stands for, anywhere in the project.

use super::Package;
use crate::limits::MAX_MENTIONS;
use crate::project::{Imported, Meaning};
use crate::source::first_word;
use crate::syntax::{Definition, Field, Kind, Node};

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
    pub(super) fn definition(self) -> Option<Definition<'a>> {
        if let Self::Definition(found) = self { Some(found) } else { None }
    }

    pub(super) fn class_of_instance(self) -> Option<Definition<'a>> {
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
            Kind::Subscript if code.text() == b"sys.modules[__name__]" => {
                inner.dotted(&self.package.dotted_name_of(code.module()))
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
