//! The expressions that surely give a new object, and so nothing that was imported or defined.

use super::passing::may_give_back;
use super::{Bindings, Clues, Reading};
use crate::semantic::{Definition, IMPORTING_CALLS};
use crate::source::tag::Tag;
use crate::syntax::{Field, Kind, Skim};

/// Variables are followed through this many assignments.
const MAX_DEPTH: usize = 4;

/// Who may have made an object.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Maker {
    Any,
    /// Not a class of the suite, whose methods may return anything.
    Unseen,
}

impl<'a> Reading<'_, 'a> {
    pub fn is_fresh(&self, expression: Skim<'a>) -> bool {
        self.is_made_by(expression, Maker::Any, 0)
    }

    pub fn is_private(&self, expression: Skim<'a>) -> bool {
        self.is_fresh(expression)
    }

    fn is_made_by(&self, expression: Skim<'a>, maker: Maker, depth: usize) -> bool {
        let Some(kind) = expression.without_parentheses().kind else { return false };
        let expression = expression.without_parentheses();
        match kind {
            Kind::String | Kind::ConcatenatedString | Kind::Integer | Kind::Other => true,
            Kind::None | Kind::True | Kind::False | Kind::NotOperator => true,
            Kind::BinaryOperator | Kind::UnaryOperator | Kind::ComparisonOperator => true,
            Kind::List | Kind::Tuple | Kind::Set | Kind::Dictionary => maker == Maker::Any,
            _ if kind.is_comprehension() => maker == Maker::Any,
            _ if depth == MAX_DEPTH => false,
            Kind::Call => {
                expression.child(Field::Function).is_some_and(|it| self.makes(it, maker, depth))
            }
            Kind::Identifier if expression.text() == b"self" => maker == Maker::Any,
            Kind::Identifier => {
                let binders = self.binders_of(expression.lexemes().start, expression.line());
                let is_fresh = |&(line, at): &(usize, usize)| match self.header_of(line) {
                    Some(function) => {
                        self.suite.injected(function, self.lexemes().range(at).start).is_some()
                    }
                    None => self
                        .bound_value(line, at)
                        .is_some_and(|it| self.is_made_by(it, maker, depth + 1)),
                };
                !binders.is_empty() && binders.iter().all(is_fresh)
            }
            _ => false,
        }
    }

    fn makes(&self, callee: Skim<'a>, maker: Maker, depth: usize) -> bool {
        let name = self.module.source.lexeme_text(callee.lexemes().end - 1);
        let meant = self.meant_by(callee, Bindings::Followed);
        if !meant.is_open && !meant.all.has_any(Clues::DEFINED | Clues::OWNER) {
            return !may_give_back(name) && !IMPORTING_CALLS.iter().any(|it| it.as_bytes() == name);
        }
        if maker == Maker::Any && self.names_a_class(callee) {
            return true;
        }
        callee.child(Field::Object).is_some_and(|it| self.is_made_by(it, Maker::Unseen, depth + 1))
    }

    fn names_a_class(&self, callee: Skim<'a>) -> bool {
        let is_variable = self.meant_by(callee, Bindings::Followed).is_open;
        let is_class = |all: &[Definition]| !all.is_empty() && all.iter().all(|it| it.is_class());
        !is_variable && self.definitions(callee).is_some_and(|all| is_class(&all))
    }

    /// The value in a line that is just `name = value`.
    pub(super) fn bound_value(&self, line: usize, name: usize) -> Option<Skim<'a>> {
        let (whole, lexemes) = (Skim::of_line(self.module, line), self.lexemes());
        let is_plain = whole.lexemes().start == name
            && lexemes.tag(name + 1) == Tag::Assign
            && lexemes.is_balanced(line);
        if is_plain { Some(whole.expression(name + 2..whole.lexemes().end)) } else { None }
    }
}
