//! Whether a test runs anything but its own mocks.

mod constructors;
mod sources;

use bstr::ByteSlice;

use super::Package;
use super::referent::Referent;
use crate::Supplier;
use crate::project::Meaning;
use crate::project::names::is_builtin;
use crate::source::{first_word, words};
use crate::syntax::{Claim, Definition, Field, Kind, Node};

/// The builtins that may get at code or data of the project.
const FAR_REACHING: [&[u8]; 7] =
    [b"open", b"exec", b"eval", b"getattr", b"hasattr", b"super", b"__import__"];

/// The standard modules that only make values.
const VALUE_MODULES: [&[u8]; 6] = [b"datetime", b"decimal", b"json", b"time", b"types", b"uuid"];

/// An attribute's owner as the test spells it, or else as a dotted name.
type Owner<'a> = Result<Node<'a>, Vec<u8>>;

/// An attribute that a test replaces with a mock.
struct Replaced<'a> {
    /// The patch, or the assignment.
    by: Node<'a>,
    /// The code in which the replacement is in force.
    region: std::ops::Range<usize>,
    owner: Owner<'a>,
    name: Vec<u8>,
}

struct Test<'s, 'a> {
    package: Package<'s, 'a>,
    function: Definition<'a>,
    replaced: Vec<Replaced<'a>>,
    /// Where it takes all its patches back.
    undoings: Vec<Node<'a>>,
}

/// The name that a chain of attributes, items and calls starts with.
fn root_of(mut code: Node) -> Node {
    while let Some(inner) = code.first_child().filter(|_| {
        matches!(code.kind(), Kind::Attribute | Kind::Call | Kind::Subscript | Kind::Await)
    }) {
        code = inner;
    }
    code
}

/// The same, with its first attribute if it is `self`.
fn holder_of(code: Node) -> Node {
    let root = root_of(code);
    root.parent()
        .filter(|it| root.text() == b"self" && it.kind() == Kind::Attribute)
        .unwrap_or(root)
}

/// Whether code is the name in an import that its function never reads.
fn is_imported_to_be_run(code: Node) -> bool {
    code.kind() == Kind::Identifier
        && code.import().is_some()
        && super::callbacks::uses_of(code).is_empty()
}

impl<'a> Package<'_, 'a> {
    /// A call or an attribute in which a test gets its own mock's answer, if it runs no other code.
    pub fn sole_call_of_a_mock(self, function: Definition<'a>) -> Option<Node<'a>> {
        let is_mocking = |it: Definition| {
            let code = it.node().decorated().text();
            let has_a_sign =
                |text: &[u8]| ["Mock", "patch", "autospec"].iter().any(|it| text.contains_str(it));
            let mut renamed = words(code).filter_map(|word| it.module().member_imported_as(word));
            has_a_sign(code) || renamed.any(has_a_sign)
        };
        let parameters = function.parameters();
        let mut fixtures = parameters.iter().filter_map(|it| self.fixture_for(function, it.name));
        let mut set_up = function.class().into_iter().flat_map(|it| self.set_up_method_of(it));
        if !is_mocking(function) && !fixtures.any(is_mocking) && !set_up.any(is_mocking) {
            return None;
        }
        let (mut test, body) = (Test::of(self, function)?, function.node().child(Field::Body)?);
        test.replaced.extend(test.replaced_by_fixtures());
        let call = body.descendants().find(|&it| it.kind() == Kind::Call && test.calls_a_mock(it));
        let call = call.or_else(|| body.descendants().find(|&it| test.checks_own_setting(it)))?;
        let is_mark =
            |it: &Node<'a>| self.resolver.callee(*it).0.path().starts_with(b"pytest.mark.");
        let decorators = function.decorators().filter(|it| !is_mark(it));
        decorators.chain([body]).all(|it| test.runs_no_other_code(it)).then_some(call)
    }
}

impl<'s, 'a> Test<'s, 'a> {
    fn of(package: Package<'s, 'a>, function: Definition<'a>) -> Option<Self> {
        let (whole, body) = (function.node().decorated(), function.node().child(Field::Body)?);
        package.resolver.budget.spend(whole.size() / 8);
        let undoings = body
            .descendants()
            .filter(|it| matches!(it.text(), b"undo" | b"stopall" | b"mocker.stop"))
            .collect();
        let mut test = Test { package, function, replaced: Vec::new(), undoings };
        test.replaced = whole.descendants().filter_map(|it| test.replacement(it)).collect();
        Some(test)
    }

    fn runs_no_other_code(&self, code: Node<'a>) -> bool {
        let mut parts = code.descendants_outside(|it| it.field() == Field::Type);
        parts.all(|it| if it.is_read() { self.is_harmless(it) } else { !is_imported_to_be_run(it) })
    }

    fn replacement(&self, code: Node<'a>) -> Option<Replaced<'a>> {
        let undone = self.undoings.iter().find(|it| it.index() > code.index());
        let end = undone.unwrap_or(&self.function.node()).range().end;
        if code.kind() == Kind::Assignment {
            let target = code.child(Field::Left).filter(|it| it.kind() == Kind::Attribute)?;
            let (owner, name) = (Ok(target.child(Field::Object)?), target.last_name().to_vec());
            let is_plain =
                self.makes_a_mock(code.child(Field::Right)?) && !self.has_a_setter(target);
            return is_plain.then(|| Replaced {
                by: code,
                region: code.range().end..end,
                owner,
                name,
            });
        }
        let (callee, first) = (code.child(Field::Function)?, code.argument("target", Some(0))?);
        let is_monkeypatch = callee.text() == b"monkeypatch.setattr" && {
            let value = code.child(Field::Arguments)?.children().last()?;
            let value = code.argument("value", None).unwrap_or(value);
            value.kind() == Kind::Lambda || self.makes_a_mock(value)
        };
        let (owner, name) = match callee.last_name() {
            b"patch" => self.dotted_target(first)?,
            b"setattr" if first.kind() == Kind::String => self.dotted_target(first)?,
            b"object" => (Ok(first), code.argument("attribute", Some(1))?.string()?),
            b"setattr" => (Ok(first), code.argument("name", Some(1))?.string()?),
            _ => return None,
        };
        let statement = code.statement()?;
        let region = code.range().end..if statement.kind() == Kind::WithStatement {
            statement.range().end
        } else {
            end
        };
        let is_in_force =
            statement.kind() != Kind::ExpressionStatement || callee.text().starts_with(b"mocker.");
        (is_monkeypatch || is_in_force && self.is_of_mock(callee)).then_some(Replaced {
            by: code,
            region,
            owner,
            name,
        })
    }

    /// Whether to assign an attribute is to run the project's code.
    fn has_a_setter(&self, attribute: Node<'a>) -> bool {
        let (package, suite) = (self.package, self.package.suite);
        let class = attribute.child(Field::Object).and_then(|it| package.class_of(it));
        class.is_some_and(|class| {
            let own = suite.method(class, attribute.last_name());
            own.is_some_and(|it| it.node().has_decorator(b"setter"))
                || suite.method(class, b"__setattr__").is_some()
                || package
                    .class_of(attribute)
                    .is_some_and(|it| suite.method(it, b"__set__").is_some())
        })
    }

    /// The owner and the name in a patch's dotted string.
    fn dotted_target(&self, target: Node<'a>) -> Option<(Owner<'a>, Vec<u8>)> {
        let text = self.package.infer().text_of(target)?;
        text.rsplit_once_str(".").map(|(owner, name)| (Err(owner.to_vec()), name.to_vec()))
    }

    fn calls_a_mock(&self, call: Node<'a>) -> bool {
        let Some(callee) = call.child(Field::Function) else { return false };
        // These are the mock's own ways to be set up and asked.
        let is_its_own = |word: &[u8]| {
            word.starts_with(b"call_")
                || word.contains_str("assert")
                || word.contains_str("called")
                || word.ends_with(b"_mock")
                || word.starts_with(b"mock_")
        };
        let is_asked = words(callee.text()).skip(1).any(is_its_own)
            || matches!(callee.last_name(), b"start" | b"stop");
        self.is_replaced(callee) || !is_asked && self.holds_a_mock(holder_of(callee))
    }

    /// Whether code is a checked attribute of a mock that the test itself has made and set up.
    fn checks_own_setting(&self, code: Node<'a>) -> bool {
        let Some(mock) = code.child(Field::Object).filter(|it| it.kind() == Kind::Identifier)
        else {
            return false;
        };
        let mut words =
            code.module().occurrences_in(self.function.node().range(), code.last_name());
        code.statement().and_then(Claim::of).is_some()
            && !constructors::is_a_question(code.last_name())
            && mock.only_value().is_some_and(|it| self.makes_a_mock(it))
            && words.next().is_some_and(|it| it.offset() < mock.range().start)
    }

    fn is_replaced(&self, attribute: Node<'a>) -> bool {
        let Some(object) = attribute.child(Field::Object) else { return false };
        self.replaced.iter().any(|it| {
            let is_owner = || match &it.owner {
                Ok(owner) if owner.is_spelt_as(object) => true,
                owner => {
                    let infer = self.package.infer();
                    let owner = owner
                        .as_ref()
                        .map_or_else(|it| infer.dotted(it), |&it| infer.expression(it));
                    match (owner, infer.expression(object)) {
                        (Some(Referent::Definition(class)), Some(Referent::Instance(own))) => {
                            class == own
                        }
                        (Some(Referent::Instance(_) | Referent::Made(_)), _) | (None, _) => false,
                        (owner, own) => owner == own,
                    }
                }
            };
            it.name == attribute.last_name()
                && it.region.contains(&attribute.range().start)
                && is_owner()
        })
    }

    /// Whether reading a name runs and checks none of the project's code.
    fn is_harmless(&self, name: Node<'a>) -> bool {
        let text = name.text();
        let chain = || name.ancestors().take_while(|&it| root_of(it) == name);
        if self.may_check_the_constructor(name) {
            return false;
        }
        if self.is_of_mock(name)
            || text == b"monkeypatch"
            || chain().any(|it| self.is_replaced(it) || self.is_only_patched(it))
        {
            return true;
        }
        match name.scope_binding(text) {
            Some(_) if text == b"self" => chain()
                .nth(1)
                .is_some_and(|it| it.last_name().starts_with(b"assert") || self.holds_a_mock(it)),
            Some(scope) => {
                self.holds_a_mock(name) || scope.binders(text).all(|it| self.is_plain_variable(it))
            }
            None => {
                let mut paths = chain().take(2).filter_map(|it| self.package.path_of(it));
                paths.any(|it| first_word(&it) == b"pytest" || it == b"asyncio.run")
                    || is_builtin(text)
                        && !FAR_REACHING.contains(&text)
                        && !name.module().root().binds(text)
                    || self.is_plain_data(name)
                    || self.builds_an_owner(name)
            }
        }
    }

    /// Whether code is a literal, or names one or something of Python's own that only makes a value.
    fn is_plain_data(&self, code: Node<'a>) -> bool {
        match self.package.resolver.meaning(code) {
            Meaning::Value(value) => {
                // An empty container is there for other code to fill.
                let is_empty = matches!(value.kind(), Kind::List | Kind::Dictionary)
                    && value.first_child().is_none();
                !is_empty && !value.descendants().any(Node::is_read)
            }
            Meaning::Imported(it) => {
                it.is_standard() && VALUE_MODULES.contains(&first_word(&it.path))
            }
            _ => false,
        }
    }

    /// Whether code is only the owner in a patch, or a mock's `spec`.
    fn is_only_patched(&self, code: Node<'a>) -> bool {
        let keyword = code.parent_of_kind(Kind::KeywordArgument).map(|it| it.name().text());
        let is_assigned = |it: &Replaced| it.by.child(Field::Left) == Some(code);
        let call = code
            .parent()
            .and_then(Node::parent)
            .filter(|it| it.argument("", Some(0)) == Some(code));
        let maker = call.and_then(|it| it.child(Field::Function)).map(Node::last_name);
        matches!(keyword, Some(b"spec" | b"spec_set"))
            || maker == Some(b"create_autospec")
            || self.replaced.iter().any(|it| it.owner == Ok(code) || is_assigned(it))
    }

    /// Whether a binder gives a variable what the test itself works out. That code is judged where it stands.
    fn is_plain_variable(&self, binder: Node<'a>) -> bool {
        let is_given = binder
            .ancestors()
            .any(|it| it.field() == Field::Parameters && it.parent() == Some(self.function.node()));
        if is_given {
            let supplier = self.package.suite.supplier(self.function, binder);
            let Some(Supplier::Parameter(mark)) = supplier else { return false };
            return mark.argument("indirect", Some(2)).is_none()
                && mark.argument("argvalues", Some(1)).is_some_and(|it| self.is_plain_data(it));
        }
        let is_owner = binder
            .assigned_value()
            .is_some_and(|it| self.builds_an_owner(it) && !self.makes_a_mock(it));
        binder.import().is_none() && !is_owner
    }
}
