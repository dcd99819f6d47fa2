//! Expressions that count as true whatever their names stand for.

use super::literal::{GAP, integer};
use super::{Field, Kind, Node};
use crate::limits::deeper;
use crate::source::words;

const OPPOSITES: [[&[u8]; 2]; 3] = [[b"==", b"!="], [b"is", b"is not"], [b"in", b"not in"]];

impl Node<'_> {
    /// The part that makes an expression true, as the `2` does in `size == 1 or 2`.
    pub fn always_true_part(self) -> Option<Self> {
        let code = self.without_parentheses();
        let part = |field| code.child(field).map(Self::without_parentheses);
        let is_true = match code.kind() {
            Kind::BooleanOperator if code.child(Field::Operator)?.text() == b"or" => {
                let (left, right) = (part(Field::Left)?, part(Field::Right)?);
                if is_opposite(left, right) || is_opposite(right, left) {
                    return Some(code);
                }
                return deeper(|| right.always_true_part().or_else(|| left.always_true_part()));
            }
            Kind::ComparisonOperator => is_any_length(code),
            Kind::BinaryOperator => {
                part(Field::Operator)?.text() == b"%" && starts_with_text(part(Field::Left)?, b'%')
            }
            Kind::Call => is_never_empty(code)?,
            _ => is_true_literal(code),
        };
        is_true.then_some(code)
    }
}

fn is_true_literal(code: Node) -> bool {
    let is_above_zero = |digit: &u8| matches!(digit, b'1'..=b'9');
    match code.kind() {
        Kind::True | Kind::Lambda => true,
        Kind::Integer => code.text().iter().any(is_above_zero),
        Kind::Float => code.text().iter().take_while(|it| !b"eE".contains(it)).any(is_above_zero),
        Kind::UnaryOperator => code.first_child().is_some_and(|it| {
            matches!(it.kind(), Kind::Integer | Kind::Float) && is_true_literal(it)
        }),
        Kind::String => code.children_of_kind(Kind::StringContent).next().is_some(),
        Kind::ConcatenatedString => code.children().any(is_true_literal),
        // To build a set is to hash its items, which may be what is tested.
        Kind::Set
            if code.children().all(|it| matches!(it.kind(), Kind::Identifier | Kind::Call)) =>
        {
            false
        }
        Kind::Tuple | Kind::List | Kind::Set | Kind::Dictionary => {
            code.children().any(|it| !it.text().starts_with(b"*"))
        }
        _ => false,
    }
}

/// Whether a template has text of its own before any field.
fn starts_with_text(template: Node, opener: u8) -> bool {
    let content = template.children().nth(1).filter(|it| it.kind() == Kind::StringContent);
    content.is_some_and(|it| it.text()[0] != opener)
}

/// For a call of `str.format`, or of `split` with a separator.
fn is_never_empty(call: Node) -> Option<bool> {
    let callee = call.child(Field::Function)?;
    Some(match callee.child(Field::Attribute)?.text() {
        b"format" => starts_with_text(callee.child(Field::Object)?, b'{'),
        b"split" | b"rsplit" => is_a_sign(&call.argument("sep", Some(0))?.string()?),
        _ => false,
    })
}

/// The operands and the operator of a comparison that is no chain.
pub(super) fn parts_of(comparison: Node<'_>) -> Option<[Node<'_>; 3]> {
    let parts: Vec<_> = comparison.tokens().take(4).collect();
    parts.try_into().ok().filter(|_| comparison.kind() == Kind::ComparisonOperator)
}

/// What a call of `len` measures.
fn measured(call: Node) -> Option<Node> {
    call.child(Field::Function).filter(|it| it.text() == b"len").and(call.argument("", Some(0)))
}

/// The value that `:=` gives, or that the statement above has put in a variable. Any other code is itself.
fn fresh_value(code: Node<'_>) -> Node<'_> {
    let code = code.without_parentheses();
    let is_just_above = |value: &Node| {
        value.statement().and_then(|it| it.later_siblings().next()) == code.statement()
    };
    match code.kind() {
        Kind::NamedExpression => code.child(Field::Value),
        Kind::Identifier => code.only_value().filter(is_just_above),
        _ => None,
    }
    .unwrap_or(code)
}

/// Words are more likely what some other `split` takes apart, or the name of the part that it gives.
fn is_a_sign(separator: &[u8]) -> bool {
    separator.len() <= 3 || separator.iter().all(|it| it.is_ascii() && !it.is_ascii_alphabetic())
}

/// Whether a comparison holds for every length, or number of calls, that its operand can have.
fn is_any_length(comparison: Node) -> bool {
    let Some([left, operator, right]) = parts_of(comparison) else { return false };
    let is_a_count =
        |it: Node| measured(fresh_value(it)).is_some() || it.text().ends_with(b".call_count");
    match (left.text(), operator.text(), right.text()) {
        (_, b">=", b"0") | (_, b">", b"-1") => is_a_count(left),
        (_, b">=", b"1") | (_, b">", b"0") => {
            measured(left).map(fresh_value).and_then(is_never_empty) == Some(true)
        }
        (b"0", b"<=", _) => is_a_count(right),
        _ => false,
    }
}

/// Whether two literals are unequal. `True` equals 1, so it is left out.
pub(super) fn surely_differ(one: Node, other: Node) -> bool {
    let value = |it: Node| match it.kind() {
        Kind::None => Some((None, None)),
        Kind::Integer => Some((Some(integer(it.text())?), None)),
        // What an escape such as `\xe9` stands for is not known.
        _ => Some((None, Some(it.string().filter(|text| !text.contains(&GAP))?))),
    };
    value(one).zip(value(other)).is_some_and(|(one, other)| one != other)
}

fn is_opposite(one: Node, other: Node) -> bool {
    // Each call of these gives another item.
    let consumes = |word: &[u8]| {
        word.starts_with(b"pop")
            || word.starts_with(b"read")
            || matches!(word, b"next" | b"recv" | b"get_nowait")
    };
    let is_negated = match (parts_of(one), parts_of(other)) {
        (Some([a, this, b]), Some([c, that, d])) => {
            let operators = [this, that].map(Node::tidy_text);
            let operators = operators.each_ref().map(Vec::as_slice);
            let is_pair = OPPOSITES.contains(&operators)
                || operators == [b"==".as_slice(), b">"]
                    && measured(a).is_some()
                    && b.text() == b"0";
            let denies_both = operators.iter().all(|it| matches!(*it, b"!=" | b"is not"));
            a.is_spelt_as(c) && (is_pair && b.is_spelt_as(d) || denies_both && surely_differ(b, d))
        }
        _ => {
            other.kind() == Kind::NotOperator
                && other.first_child().is_some_and(|it| it.without_parentheses().is_spelt_as(one))
        }
    };
    is_negated && !(one.text().contains(&b'(') && words(one.text()).any(consumes))
}

#[cfg(test)]
mod tests {
    use crate::syntax::Module;

    #[test]
    fn the_part_that_decides_is_found() {
        for (code, part) in [
            ("a == 1 or (b or -2)", "-2"),
            ("'yes' or a", "'yes'"),
            ("(a in b) or a not in b", "(a in b) or a not in b"),
            ("a or len(b) >= 0", "len(b) >= 0"),
            ("'no {}'.format(a)", "'no {}'.format(a)"),
            ("a.split(sep=',')", "a.split(sep=',')"),
            ("a or 0 or [*b] or f'{c}' or '%s' % d or e.split()", ""),
            ("a.split('train') or len(a.split('two words')) > 0", ""),
            ("a.split('-----')", "a.split('-----')"),
            ("a.pop() or not a.pop()", ""),
            ("a == b or a != c", ""),
            ("a != 1 or a != 2", "a != 1 or a != 2"),
            ("a != 1 or a != 0x1 or b", ""),
            ("a != 'x' or a != \"x\"", ""),
            (r"a != '\xe9' or a != 'é'", ""),
            ("a or 0e1", ""),
            ("0 <= len(a) < 3", ""),
            ("a and 1", ""),
        ] {
            let module = Module::of(code);
            let expression = module.root().descendants().nth(2).unwrap();
            assert_eq!(
                expression.always_true_part().map_or(&b""[..], |it| it.text()),
                part.as_bytes(),
                "{code}"
            );
        }
    }
}
