//! Whether a test can tell which way a `try` has gone.
//!
//! ```python
//! try:
//!     assert ready()
//!     print("ready")     # skipped if that fails, but nothing notices
//!     is_ready = True    # noticed, by the last line
//! except AssertionError:
//!     pass
//! assert is_ready
//! ```
//!
//! A `with` statement may stand in for the `try`. Where the source doesn't say, code is noticed.

use super::Package;
use super::referent::Referent;
use crate::syntax::{Claim, Definition, Field, Kind, Node};

/// The methods by which Python's own containers, events and futures keep something.
const KEEPING_METHODS: &str = "add append extend put put_nowait remove set set_result";

/// The parts of some code, without those of the functions and classes in it.
fn own_code(code: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    code.descendants_outside(|it| it.kind().is_definition() || it.kind() == Kind::Lambda)
}

fn is_loop(code: &Node) -> bool {
    matches!(code.kind(), Kind::ForStatement | Kind::WhileStatement)
}

/// Some code, and what is around it in its function.
fn around(code: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    code.ancestors().take_while(|it| !it.kind().is_definition())
}

/// The statements that come after some code, at each level up to an outer statement.
fn rest_of<'a>(code: Node<'a>, outer: Option<Node<'a>>) -> impl Iterator<Item = Node<'a>> {
    let levels = around(code).take_while(move |&it| Some(it) != outer);
    levels.filter(|it| it.is_statement()).flat_map(Node::later_siblings)
}

fn otherwise(statement: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let clauses = statement.children_of_kind(Kind::ElseClause);
    clauses.filter_map(|it| it.child(Field::Body)).flat_map(Node::children)
}

/// The statements that run only if some code in a `try` doesn't raise into its handlers.
pub fn skipped_by_error<'a>(code: Node<'a>, attempt: Node<'a>) -> Vec<Node<'a>> {
    let mut skipped: Vec<_> = rest_of(code, Some(attempt)).chain(otherwise(attempt)).collect();
    let goes_round = |handler: Node| {
        let last = handler.children().last().and_then(|block| block.children().last());
        last.is_some_and(|it| it.kind() == Kind::ContinueStatement)
    };
    if attempt.children_of_kind(Kind::ExceptClause).any(goes_round) {
        skipped.extend(rest_of(attempt, around(attempt).find(is_loop)));
    }
    skipped
}

/// Whether a local variable, or the object in it, may be read after a `try`, in its `finally` or in
/// a later round. An object may also have been handed to other code before.
fn is_read_outside(variable: Node, scope: Node, attempt: Node) -> bool {
    let (name, module) = (variable.text(), variable.module());
    let cleanup = attempt.children_of_kind(Kind::FinallyClause).next();
    let inside = attempt.range().start..cleanup.map_or(attempt.range().end, |it| it.range().start);
    let rebinds = |statement: &Node| {
        let assignment = statement.first_child().filter(|it| it.kind() == Kind::Assignment);
        assignment.and_then(|it| it.child(Field::Left)).is_some_and(|it| it.text() == name)
    };
    let end = rest_of(attempt, None).find(rebinds).map_or(usize::MAX, |it| it.range().end);
    let outermost = around(attempt).filter(is_loop).last().unwrap_or(attempt);
    let made = scope.binders(name).rfind(|it| it.index() < outermost.index());
    let start = made.filter(|_| !variable.is_target()).unwrap_or(outermost).range().start;
    let words = module.occurrences_in(scope.range(), name).map(|it| it.offset());
    words.filter(|it| !inside.contains(it)).map(|it| module.token_at(it)).any(|word| {
        let is_counted_up = word.parent().is_some_and(|it| it.kind() == Kind::AugmentedAssignment);
        // A function may be called at any time.
        word.running_scope() != Some(scope)
            || (word.is_read() || is_counted_up) && (start..end).contains(&word.range().start)
    })
}

impl<'a> Package<'_, 'a> {
    /// Whether code in a `try` jumps, raises or keeps something, so that the rest of the test may
    /// go differently.
    pub fn is_noticed(self, code: Node<'a>, attempt: Node<'a>) -> bool {
        self.resolver.budget.spend(code.size() / 8);
        own_code(code).any(|it| match it.kind() {
            Kind::ReturnStatement | Kind::BreakStatement | Kind::ContinueStatement => {
                self.is_a_noticed_jump(it, attempt)
            }
            _ if it.is_statement() => self.raised_by(it).is_some_and(|class| {
                !self
                    .handler_of(it, class)
                    .is_ok_and(|handler| around(handler).any(|it| it == attempt))
            }),
            _ => self.keeps_something(it, attempt),
        })
    }

    /// Whether an assignment or a call keeps something that outlasts a `try`.
    fn keeps_something(self, code: Node<'a>, attempt: Node<'a>) -> bool {
        let target = match code.kind() {
            Kind::Assignment | Kind::AugmentedAssignment => {
                code.child(Field::Right).and(code.child(Field::Left))
            }
            _ => code.child(Field::Function).filter(|callee| {
                let method = callee.child(Field::Attribute).map(Node::text);
                KEEPING_METHODS.split(' ').any(|it| Some(it.as_bytes()) == method)
            }),
        };
        let names = target.into_iter().flat_map(Node::descendants);
        names.filter(|it| it.kind() == Kind::Identifier && it.is_target() || it.is_read()).any(
            |name| {
                let Some(scope) = name.scope_binding(name.text()) else { return true };
                if Some(scope) != attempt.running_scope() {
                    return scope.index() < attempt.index();
                }
                // A helper's caller has its arguments too, and a teardown has the test's `self`.
                let is_shared = || {
                    !self.is_in_a_test(code) || name.text() == b"self" && name.parent() == target
                };
                name.is_read() && name.local_binders().any(Node::is_parameter) && is_shared()
                    || is_read_outside(name, scope, attempt)
            },
        )
    }

    fn is_in_a_test(self, code: Node<'a>) -> bool {
        Definition::around(code).is_some_and(|it| self.suite.has_tests(it))
    }

    /// A jump makes a difference only by what it skips, and by what a helper returns.
    fn is_a_noticed_jump(self, jump: Node<'a>, attempt: Node<'a>) -> bool {
        let round = around(jump).find(is_loop).filter(|_| jump.kind() != Kind::ReturnStatement);
        if round.is_some_and(|it| it.index() > attempt.index()) {
            return false;
        }
        let is_endless =
            |it: Node| it.child(Field::Condition).is_some_and(|it| it.always_true_part().is_some());
        let goes_round = jump.kind() == Kind::ContinueStatement;
        if !goes_round && (!self.is_in_a_test(jump) || around(jump).filter(is_loop).any(is_endless))
        {
            return true;
        }
        // pytest ignores a test's own verdict, and so does the code that leads to another.
        let is_verdict = jump
            .first_child()
            .is_some_and(|it| matches!(it.kind(), Kind::True | Kind::False | Kind::Dictionary));
        let exhausted = around(jump).filter(|it| is_loop(it) && !goes_round).flat_map(otherwise);
        let skipped = rest_of(attempt, round.filter(|_| goes_round)).chain(exhausted);
        skipped.flat_map(own_code).any(|it| match it.kind() {
            _ if it.is_statement() && self.raised_by(it).is_some() => true,
            _ if is_verdict => false,
            Kind::Call => it.child(Field::Function).is_some_and(|it| it.text() != b"print"),
            Kind::AssertStatement => true,
            _ => self.keeps_something(it, attempt),
        })
    }

    /// The builtin or pytest exception that a statement raises whenever it runs. `Exception` stands
    /// for any other.
    fn raised_by(self, statement: Node<'a>) -> Option<&'static [u8]> {
        let first = statement.first_child();
        let callee = first.and_then(|it| it.child(Field::Function));
        if statement.kind() == Kind::RaiseStatement {
            let is_failure = callee.or(first).is_some_and(|it| it.text() == b"AssertionError");
            return Some(if is_failure { b"AssertionError" } else { b"Exception" });
        }
        if Claim::of(statement).is_some_and(Claim::never_holds) {
            return Some(b"AssertionError");
        }
        let callee = callee.filter(|_| statement.kind() == Kind::ExpressionStatement)?;
        let name = callee.child(Field::Attribute).unwrap_or(callee).text();
        match matches!(name, b"fail" | b"exit").then(|| self.infer().expression(callee))? {
            Some(Referent::Imported(it)) if it.path == b"pytest.fail" => Some(b"Failed"),
            Some(Referent::Imported(it)) if it.path == b"sys.exit" => Some(b"SystemExit"),
            _ => (name == b"fail").then_some(b"AssertionError"),
        }
    }

    /// Whether code raises whenever it runs, going by its literals or by the function that it calls.
    pub fn always_raises(self, code: Node<'a>) -> bool {
        let part = |field| code.child(field).map(Node::without_parentheses);
        match code.kind() {
            _ if code.is_statement() => self.raised_by(code).is_some(),
            Kind::BinaryOperator => {
                part(Field::Left).is_some_and(|it| matches!(it.kind(), Kind::Integer | Kind::Float))
                    && part(Field::Operator).is_some_and(|it| it.text().starts_with(b"/"))
                    && part(Field::Right).is_some_and(|it| it.text() == b"0")
            }
            // Nobody looks into a display for what it is seen to hold.
            Kind::Subscript => part(Field::Value)
                .is_some_and(|it| it.kind().is_list_or_tuple() || it.kind() == Kind::Dictionary),
            Kind::Call => part(Field::Function).is_some_and(|callee| match callee.text() {
                b"int" | b"float" | b"json.loads" => {
                    let text = code.argument("", Some(0)).and_then(Node::string);
                    text.is_some_and(|it| !it.iter().any(u8::is_ascii_digit))
                }
                _ => self.definition_of(callee).is_some_and(|it| self.never_returns(it)),
            }),
            _ => false,
        }
    }

    fn never_returns(self, function: Definition<'a>) -> bool {
        let last = function.node().child(Field::Body).and_then(|it| it.children().last());
        self.suite.is_followed(function)
            && last.is_some_and(|it| self.raised_by(it).is_some())
            && function.node().descendants().all(|it| it.kind() != Kind::ReturnStatement)
    }
}
