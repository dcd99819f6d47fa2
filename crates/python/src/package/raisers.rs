//! Whether an assertion in a raises block may itself be what raises.
//!
//! ```python
//! with pytest.raises(KeyError):
//!     cache.pop("a")
//!     assert cache["a"] == 1     # may raise: it asks for the key that was just taken out
//!
//! with pytest.raises(KeyError):
//!     cache.pop("missing")
//!     assert cache["a"] == 1     # doesn't: the call is there for its error
//! ```
//!
//! Nearly any operation can raise. So after a call whose result is dropped, which is the likelier
//! cause, an operation counts only if the expected error is its very own.

use super::Package;
use crate::syntax::{Claim, Definition, Field, Kind, Node};

/// The builtins that run their arguments only when their result is iterated.
const LAZY: [&[u8]; 3] = [b"map", b"filter", b"zip"];

struct Block<'s, 'a> {
    package: Package<'s, 'a>,
    manager: Node<'a>,
    /// Its statements before the assertion, other than assertions.
    earlier: Vec<Node<'a>>,
}

impl<'a> Package<'_, 'a> {
    /// Whether an operator, a look-up or an iteration in an assertion may raise what the `with` item
    /// around it expects.
    pub fn may_raise(self, assertion: Node<'a>, manager: Node<'a>) -> bool {
        let (Some(with), Some(first)) = (manager.statement(), assertion.first_child()) else {
            return false;
        };
        let bodies = assertion
            .ancestors()
            .take_while(|&it| it != with)
            .filter(|it| it.kind() == Kind::Block);
        let statements = bodies.flat_map(Node::children);
        let is_earlier = |it: &Node| it.range().end <= assertion.range().start;
        let earlier: Vec<_> =
            statements.filter(|it| is_earlier(it) && Claim::of(*it).is_none()).collect();
        self.resolver.budget.spend(earlier.iter().map(|it| it.size()).sum::<usize>() / 8);
        let block = Block { package: self, manager, earlier };
        let is_a_method = assertion.kind() == Kind::ExpressionStatement;
        let operands = first.child(Field::Arguments).filter(|_| is_a_method).unwrap_or(first);
        let claim = Claim::of(assertion);
        operands.descendants().any(|it| block.has_its_own_error(it, claim))
            || !block.drops_a_result()
                && (operands.descendants().any(|it| block.may_meet_a_wrong_value(it))
                    || claim.is_some_and(|it| block.is_made_for_its_error(it)))
    }
}

/// Whether code is a generator expression, or a call of a builtin such as `map`.
fn is_lazy_as_written(code: Node) -> bool {
    code.kind() == Kind::GeneratorExpression
        || code.child(Field::Function).is_some_and(|it| LAZY.contains(&it.text()))
}

impl<'a> Block<'_, 'a> {
    fn expects(&self, classes: &[&str]) -> bool {
        self.package.expects_one_of(self.manager, classes)
    }

    fn drops_a_result(&self) -> bool {
        let expressions = self.earlier.iter().filter(|it| it.kind() == Kind::ExpressionStatement);
        expressions
            .filter_map(|it| it.first_child())
            .any(|it| matches!(it.kind(), Kind::Call | Kind::Await))
    }

    fn earlier_code(&self) -> impl Iterator<Item = Node<'a>> {
        self.earlier.iter().flat_map(|it| it.descendants())
    }

    fn has_its_own_error(&self, code: Node<'a>, claim: Option<Claim<'a>>) -> bool {
        match code.kind() {
            Kind::Attribute => {
                self.expects(&["AttributeError"])
                    || self.code_run_by(code).is_some_and(|it| self.has_a_raise(it))
            }
            Kind::Subscript => {
                let is_all_that_is_asked =
                    claim.is_some_and(|it| it.left == code && it.relation == "true");
                (is_all_that_is_asked
                    || self.has_used_the_key_of(code)
                    || self.has_changed_the_holder_of(code))
                    && self.expects(&["KeyError", "IndexError"])
            }
            Kind::BinaryOperator => {
                code.child(Field::Operator)
                    .is_some_and(|it| matches!(it.text(), b"/" | b"//" | b"%"))
                    && self.expects(&["ZeroDivisionError"])
            }
            _ => {
                code.is_read()
                    && (self.has_a_raising_operator(code)
                        || self.values_of(code).any(|it| self.use_runs_code(it, code, claim)))
            }
        }
    }

    fn has_used_the_key_of(&self, item: Node<'a>) -> bool {
        let mut arguments = self.earlier_code().filter(|it| it.is_child_of(Kind::ArgumentList));
        item.child(Field::Subscript).is_some_and(|key| arguments.any(|it| it.is_spelt_as(key)))
    }

    /// Whether a call with no arguments, as `items.clear()` is, has been made on what an item is read from.
    fn has_changed_the_holder_of(&self, item: Node<'a>) -> bool {
        let bare = self
            .earlier_code()
            .filter(|it| it.child(Field::Arguments).is_some_and(|it| it.first_child().is_none()));
        let mut receivers = bare.filter_map(|it| it.child(Field::Function)?.child(Field::Object));
        item.child(Field::Value).is_some_and(|holder| receivers.any(|it| it.is_spelt_as(holder)))
    }

    /// The project's property that an attribute is, or its method that is called there.
    fn code_run_by(&self, attribute: Node<'a>) -> Option<Definition<'a>> {
        let class = self.package.class_of(attribute.child(Field::Object)?)?;
        let member = self.package.suite.method(class, attribute.child(Field::Attribute)?.text())?;
        let is_property =
            [&b"property"[..], b"setter"].iter().any(|it| member.node().has_decorator(it));
        (is_property || attribute.field() == Field::Function).then_some(member)
    }

    /// Whether a method, or another that it calls on `self`, has a `raise`.
    fn has_a_raise(&self, method: Definition<'a>) -> bool {
        let own = method.node().descendants().filter(|it| it.text().starts_with(b"self."));
        let mut methods = own.filter_map(|it| self.code_run_by(it)).chain([method]);
        methods.any(|it| it.node().has(Kind::RaiseStatement))
    }

    /// Whether a variable's class has a `raise` in the method for the operator that is applied to it.
    fn has_a_raising_operator(&self, variable: Node<'a>) -> bool {
        let methods: &[&str] = match variable.parent().map(|it| (it.kind(), it.parent())) {
            Some((Kind::BinaryOperator, _)) => &["__add__", "__sub__", "__mul__", "__truediv__"],
            Some((Kind::ArgumentList, Some(call))) if call.is_call_of(b"len") => &["__len__"],
            _ => return false,
        };
        let class = self.package.class_of(variable);
        let mut methods =
            methods.iter().filter_map(|it| self.package.suite.method(class?, it.as_bytes()));
        methods.any(|it| self.has_a_raise(it))
    }

    /// What the block has assigned to a variable.
    fn values_of(&self, variable: Node<'a>) -> impl Iterator<Item = Node<'a>> {
        let assigns =
            move |it: &Node| it.assignment_target().is_some_and(|it| it.is_spelt_as(variable));
        self.earlier_code().filter(assigns).filter_map(|it| it.child(Field::Right))
    }

    /// Whether to use a variable is to run code of the value that the block has made: a generator's
    /// when it is iterated, and an object's when an operator is applied to it.
    fn use_runs_code(&self, value: Node<'a>, variable: Node<'a>, claim: Option<Claim<'a>>) -> bool {
        let class = self.package.class_of(value);
        let is_ordered = claim.is_some_and(|it| {
            matches!(it.relation, ">" | ">=") && [Some(it.left), it.right].contains(&Some(variable))
        });
        let Some(user) = variable.parent() else { return false };
        let is_sole_argument = user.kind() == Kind::ArgumentList && user.children().count() == 1;
        let is_receiver = user.kind() == Kind::Attribute && user.field() == Field::Function;
        match user.kind() {
            _ if self.is_lazy(value) => true,
            Kind::BinaryOperator | Kind::UnaryOperator => {
                class.is_some() || self.expects(&["TypeError"])
            }
            _ if is_ordered => class.is_some() || builds_an_unseen_object(value),
            _ if is_sole_argument || is_receiver => {
                !self.drops_a_result() && class.is_some_and(|it| self.is_made_without_fail(it))
            }
            _ => false,
        }
    }

    fn is_lazy(&self, value: Node<'a>) -> bool {
        if is_lazy_as_written(value) {
            return true;
        }
        let Some(maker) = value.child(Field::Function) else { return false };
        let is_lazy_result =
            |it: Node| it.is_child_of(Kind::ReturnStatement) && is_lazy_as_written(it);
        self.package.path_of(maker).is_some_and(|it| it.starts_with(b"itertools."))
            || self.package.definition_of(maker).is_some_and(|it| {
                it.node().is_generator() || it.node().descendants().any(is_lazy_result)
            })
    }

    fn is_made_without_fail(&self, class: Definition<'a>) -> bool {
        let may_fail = |it: Node| {
            matches!(
                it.kind(),
                Kind::Call | Kind::Subscript | Kind::RaiseStatement | Kind::AssertStatement
            )
        };
        let body = self
            .package
            .suite
            .method(class, b"__init__")
            .and_then(|it| it.node().child(Field::Body));
        body.is_some_and(|it| !it.descendants().any(may_fail))
    }

    /// Whether code raises the expected error for `None` or a value that lacks an item, or is a property that converts one.
    fn may_meet_a_wrong_value(&self, code: Node<'a>) -> bool {
        let needs_a_type = |it: Node| {
            !it.is_named()
                && (it.text().starts_with(b"<")
                    || it.text().starts_with(b">")
                    || it.text().ends_with(b"in"))
        };
        match code.kind() {
            Kind::Subscript => self.expects(&["KeyError", "IndexError", "TypeError"]),
            Kind::Attribute => self.code_run_by(code).is_some_and(|it| it.node().has(Kind::Call)),
            Kind::ComparisonOperator => {
                code.tokens().any(needs_a_type) && self.expects(&["TypeError"])
            }
            _ => code.is_call_of(b"len") && self.expects(&["TypeError"]),
        }
    }

    /// Whether an assertion compares nothing, and so is there only to have its operand worked out, or
    /// is a method that needs operands of a certain type.
    fn is_made_for_its_error(&self, claim: Claim<'a>) -> bool {
        let is_built_up = |it: Node| {
            matches!(it.kind(), Kind::BinaryOperator | Kind::AugmentedAssignment)
                && it.child(Field::Left).is_some_and(|it| it.is_spelt_as(claim.left))
        };
        match (claim.relation, claim.left.kind()) {
            ("true" | "false", Kind::Attribute | Kind::Subscript | Kind::BinaryOperator) => true,
            ("true" | "false", kind) if kind.is_comprehension() => true,
            ("true" | "false", Kind::Identifier) => self.earlier_code().any(is_built_up),
            ("true" | "false", _) => claim.left.is_call_of(b"len"),
            (">" | ">=" | "in" | "not in", _) => self.expects(&["TypeError"]),
            _ => false,
        }
    }
}

/// A class that can't be read is known only by its capital letter.
fn builds_an_unseen_object(value: Node) -> bool {
    let name = value.child(Field::Function).map(Node::last_name);
    name.and_then(<[u8]>::first).is_some_and(u8::is_ascii_uppercase)
}
