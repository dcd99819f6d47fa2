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
//! A `with` statement may stand in for the `try`. Calls are not followed, so of them only a few
//! methods are noticed.

use super::Package;
use super::referent::Referent;
use crate::syntax::{Claim, Definition, Field, Kind, Node};

/// The methods that change Python's own containers, events, locks, pipes and futures.
const CHANGING_METHODS: &str = "add append clear discard extend insert pop put put_nowait release \
    remove send set set_result update";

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
    let name = variable.text();
    let cleanup = attempt.children_of_kind(Kind::FinallyClause).next();
    let inside = attempt.range().start..cleanup.map_or(attempt.range().end, |it| it.range().start);
    let rebinds = |statement: &Node| {
        let assignment = statement.first_child().filter(|it| it.kind() == Kind::Assignment);
        assignment.and_then(|it| it.child(Field::Left)).is_some_and(|it| it.text() == name)
    };
    let end = rest_of(attempt, None).find(rebinds).map_or(usize::MAX, |it| it.range().end);
    let outermost = around(attempt).filter(is_loop).last().unwrap_or(attempt);
    let later = outermost.range().start..end;
    scope.tokens_with(name).filter(|it| !inside.contains(&it.range().start)).any(|word| {
        let is_counted_up = word.is_child_of(Kind::AugmentedAssignment);
        let is_handed_on = variable.is_read() && word.is_read() && word.field() != Field::Object;
        // A function may be called at any time.
        word.running_scope() != Some(scope)
            || is_handed_on
            || (word.is_read() || is_counted_up) && later.contains(&word.range().start)
    })
}

/// What an assignment, a `del` or a method changes.
fn target_of(code: Node<'_>) -> Option<Node<'_>> {
    let is_changing = |callee: &Node| {
        let method = callee.child(Field::Attribute).map(Node::text);
        CHANGING_METHODS.split(' ').any(|it| Some(it.as_bytes()) == method)
    };
    match code.kind() {
        Kind::Assignment | Kind::AugmentedAssignment => {
            code.child(Field::Right).and(code.child(Field::Left))
        }
        Kind::DeleteStatement => code.first_child(),
        _ => code.child(Field::Function).filter(is_changing),
    }
}

/// Whether code changes a variable or an object that outlasts a `try`.
fn changes_something(code: Node, attempt: Node) -> bool {
    let Some(target) = target_of(code) else { return false };
    let is_variable = |it: &Node| it.kind() == Kind::Identifier && it.is_target() || it.is_read();
    let is_index = |it: Node| matches!(it.field(), Field::Subscript | Field::Arguments);
    // Any object but one that was made here has other names.
    let is_made = |binder: Node| {
        let is_alias =
            |it: Node| matches!(it.kind(), Kind::Identifier | Kind::Attribute | Kind::Subscript);
        binder.assigned_value().is_some_and(|it| !is_alias(it))
    };
    target.descendants_outside(is_index).filter(is_variable).any(|name| {
        let scope = name.scope_binding(name.text()).unwrap_or(name.module().root());
        let binders = || scope.binders(name.text());
        // `os.remove` is a function, which takes nothing out of `os`.
        let is_function = code.kind() == Kind::Call
            && name.parent() == Some(target)
            && binders().filter_map(Node::import).any(|it| it.member.is_none());
        if is_function || scope.index() > attempt.index() {
            return false;
        }
        Some(scope) != attempt.running_scope()
            || name.is_read() && !binders().all(is_made)
            || is_read_outside(name, scope, attempt)
    })
}

/// Whether a parser's only argument is text that spells no number and no JSON, as in `int("many")`.
fn is_given_no_value(call: Node) -> bool {
    let text = call.argument("", Some(0)).and_then(Node::string);
    let Some(text) = text.filter(|_| call.argument("base", Some(1)).is_none()) else {
        return false;
    };
    let text = String::from_utf8_lossy(&text);
    let is_a_number =
        text.trim().parse::<f64>().is_ok() || text.contains(|it: char| it.is_numeric());
    let is_json = matches!(text.trim(), "true" | "false" | "null" | "[]" | "{}");
    !is_a_number && !is_json && !text.contains('"')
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
            Kind::Yield => !self.is_in_a_test(it),
            _ => changes_something(it, attempt) || self.raises_past(it, attempt),
        })
    }

    fn raises_past(self, code: Node<'a>, attempt: Node<'a>) -> bool {
        let class = Some(code).filter(|it| it.is_statement()).and_then(|it| self.raised_by(it));
        let is_own = |handler: Node<'a>| around(handler).any(|it| it == attempt);
        class.is_some_and(|class| !self.handler_of(code, class).is_ok_and(is_own))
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
        // Only a comparison, with a count or a deadline, is known to end a `while`.
        let is_endless = |it: Node| {
            it.child(Field::Condition).is_some_and(|it| it.kind() != Kind::ComparisonOperator)
        };
        let goes_round = jump.kind() == Kind::ContinueStatement;
        if !goes_round && (!self.is_in_a_test(jump) || around(jump).filter(is_loop).any(is_endless))
        {
            return true;
        }
        // pytest ignores a test's own verdict, and so does the code that leads to another.
        let is_verdict = jump
            .first_child()
            .is_some_and(|it| matches!(it.kind(), Kind::True | Kind::False | Kind::Dictionary));
        let may_fail = |it: Node<'a>| {
            it.is_statement()
                && (self.raised_by(it).is_some() || !is_verdict && Claim::of(it).is_some())
        };
        let does_work = |it: Node<'a>| {
            it.child(Field::Function).is_some_and(|it| it.text() != b"print")
                || changes_something(it, attempt)
        };
        // A loop that is left has no more rounds, such as one that finds the time to be up.
        let left = around(attempt).filter(is_loop).last().filter(|_| !goes_round);
        let mut rounds = left.into_iter().flat_map(|it| it.descendants_outside(|it| it == attempt));
        let mut rest = rest_of(attempt, round.filter(|_| goes_round)).flat_map(own_code);
        rounds.any(may_fail) || rest.any(|it| may_fail(it) || !is_verdict && does_work(it))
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
        let name = callee.last_name();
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
                b"int" | b"float" | b"json.loads" => is_given_no_value(code),
                _ => self.definition_of(callee).is_some_and(|it| self.never_returns(it)),
            }),
            _ => false,
        }
    }

    fn never_returns(self, function: Definition<'a>) -> bool {
        let last = function.node().child(Field::Body).and_then(|it| it.children().last());
        // Any decorator but `staticmethod` and its kin may catch the error.
        let is_unwrapped = function.decorators().all(|it| it.text().ends_with(b"method"));
        self.suite.is_followed(function)
            && is_unwrapped
            && last.is_some_and(|it| self.raised_by(it).is_some())
            && function.node().descendants().all(|it| it.kind() != Kind::ReturnStatement)
    }
}
