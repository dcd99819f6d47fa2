//! Code in one fixed layout, so that what a formatter does to it changes no match of a regex.

use super::{Kind, Node};
use crate::limits::deeper;

impl Node<'_> {
    /// Its code with one unindented line for each statement, spaces as PEP 8 has them, and no
    /// comments, trailing commas or brackets that make no difference.
    pub fn tidy_text(self) -> Vec<u8> {
        let mut text = Vec::with_capacity(self.text().len());
        write(self.without_parentheses(), &mut text);
        text
    }
}

fn write(code: Node, text: &mut Vec<u8>) {
    if code.kind() == Kind::String || code.tokens().next().is_none() {
        return text.extend(code.text());
    }
    let mut previous = None;
    for token in code.tokens().filter(|&it| !is_optional(it, code)) {
        if token.is_statement() && !text.is_empty() {
            text.push(b'\n');
        } else if previous.is_some_and(|it| has_space_between(it, token, code)) {
            text.push(b' ');
        }
        let inner = token.without_parentheses();
        let needs_brackets = binds_tightly(code) && !is_primary(inner);
        deeper(|| write(if needs_brackets { token } else { inner }, text));
        previous = Some(token);
    }
}

fn is_optional(token: Node, parent: Node) -> bool {
    let is_last = || token.next_token().is_none_or(|it| matches!(it.text(), b")" | b"]" | b"}"));
    let makes_a_tuple = || {
        matches!(parent.kind(), Kind::Tuple | Kind::ExpressionList)
            && parent.children().nth(1).is_none()
    };
    match token.text() {
        b"," => is_last() && !makes_a_tuple(),
        b"(" | b")" => parent.kind() == Kind::WithClause,
        text => text == b";",
    }
}

fn has_space_between(left: Node, right: Node, parent: Node) -> bool {
    let is_tight = matches!(
        parent.kind(),
        Kind::Attribute
            | Kind::Call
            | Kind::Decorator
            | Kind::DictionarySplat
            | Kind::KeywordArgument
            | Kind::ListSplat
            | Kind::Subscript
            | Kind::UnaryOperator
    );
    (left.text() == b"," || !is_tight)
        && !matches!(left.text(), b"(" | b"[" | b"{")
        && !matches!(right.text(), b")" | b"]" | b"}" | b"," | b":")
        && !matches!(right.kind(), Kind::ArgumentList | Kind::Parameters | Kind::Block)
}

/// Whether brackets around a part of this code may change its meaning.
fn binds_tightly(code: Node) -> bool {
    use Kind::*;
    matches!(
        code.kind(),
        Attribute | Call | Subscript | Await | UnaryOperator | BinaryOperator | ComparisonOperator
    ) || matches!(code.kind(), NotOperator | BooleanOperator | ConditionalExpression)
}

fn is_primary(code: Node) -> bool {
    matches!(code.kind(), Kind::Attribute | Kind::Call | Kind::String | Kind::Subscript)
        || code.tokens().next().is_none()
}

#[cfg(test)]
mod tests {
    use crate::syntax::Module;

    #[test]
    fn layouts_of_one_program_have_one_text() {
        for (code, tidy) in [
            (
                "assert (\n  a.b  # why\n  is not None\n), (\n  'x  y'\n)",
                "assert a.b is not None, 'x  y'",
            ),
            ("f( a,b = -1 ,\n *c, )", "f(a, b=-1, *c)"),
            ("x=(a\n .b()\n [0])", "x = a.b()[0]"),
            ("y = (a+b)*(c), (d,), {1:2,}", "y = (a + b) * c, (d,), {1: 2}"),
            ("with (\n a as b,\n c,\n):\n\tf(); g()", "with a as b, c:\nf()\ng()"),
            ("def f (a):\n  return \\\n not(a or b)", "def f(a):\nreturn not (a or b)"),
        ] {
            let text = Module::of(code).root().tidy_text();
            assert_eq!(String::from_utf8(text).unwrap(), tidy);
        }
    }
}
