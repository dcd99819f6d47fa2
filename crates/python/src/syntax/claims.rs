//! What an assertion claims, in one form for all the ways to write it.
//!
//! ```python
//! assert name not in cart
//! assert not name in cart
//! self.assertNotIn(name, cart)
//! self.assertFalse(name in cart)    # each is `not in`, of `name` and `cart`
//! ```

use super::tautology::{parts_of, surely_differ};
use super::{Field, Kind, Node};

/// Each relation, with its opposite and unittest's methods for the two.
const RELATIONS: [[&str; 4]; 7] = [
    ["true", "false", "assertTrue", "assertFalse"],
    ["is None", "is not None", "assertIsNone", "assertIsNotNone"],
    ["==", "!=", "assertEqual", "assertNotEqual"],
    ["is", "is not", "assertIs", "assertIsNot"],
    ["in", "not in", "assertIn", "assertNotIn"],
    ["isinstance", "not isinstance", "assertIsInstance", "assertNotIsInstance"],
    ["matches", "not matches", "assertRegex", "assertNotRegex"],
];

/// Each order, with the operator and the method that give it with their operands turned round.
const ORDERS: [[&str; 4]; 2] = [
    [">", "<", "assertGreater", "assertLess"],
    [">=", "<=", "assertGreaterEqual", "assertLessEqual"],
];

/// The position of each operand of those methods, and the keywords that they have for it.
const OPERANDS: [(usize, &[&str]); 2] = [
    (0, &["first", "expr", "expr1", "obj", "member", "a", "text"]),
    (1, &["second", "expr2", "cls", "container", "b", "expected_regex", "unexpected_regex"]),
];

#[derive(Clone, Copy)]
pub struct Claim<'a> {
    pub relation: &'static str,
    pub left: Node<'a>,
    /// Absent where the relation is about one thing.
    pub right: Option<Node<'a>>,
}

impl<'a> Claim<'a> {
    pub fn relations() -> impl Iterator<Item = &'static str> {
        let both_ways = RELATIONS.iter().flat_map(|it| [it[0], it[1]]);
        both_ways.chain(ORDERS.map(|it| it[0]))
    }

    /// The claim of an `assert`, or of a call of one of unittest's assertions.
    pub fn of(code: Node<'a>) -> Option<Self> {
        match code.kind() {
            Kind::AssertStatement => Some(Self::that(code.first_child()?)),
            Kind::ExpressionStatement => Self::of_call(code.first_child()?),
            Kind::Call => Self::of_call(code),
            _ => None,
        }
    }

    /// The same claim with its operands swapped, if their order makes no difference.
    pub fn turned_round(self) -> Option<Self> {
        let left = self.right.filter(|_| matches!(self.relation, "==" | "!=" | "is" | "is not"))?;
        Some(Self { left, right: Some(self.left), ..self })
    }

    /// Whether its literals show it to be false, as in `assert 1 == 2`.
    pub(crate) fn never_holds(self) -> bool {
        let (left, right) = (self.left.text(), self.right.map(Node::text));
        match self.relation {
            "true" => matches!(left, b"False" | b"None" | b"0"),
            "false" => left == b"True",
            "==" | "is" => {
                matches!((left, right), (b"True", Some(b"False")) | (b"False", Some(b"True")))
                    || self.right.is_some_and(|it| surely_differ(self.left, it))
            }
            _ => false,
        }
    }

    fn of_call(call: Node<'a>) -> Option<Self> {
        let method = call.child(Field::Function)?.child(Field::Attribute)?.text();
        let mut rows = RELATIONS.iter().chain(&ORDERS);
        let (row, column) = rows
            .find_map(|row| Some((row, row[2..].iter().position(|it| it.as_bytes() == method)?)))?;
        let [left, right] = OPERANDS.map(|(position, keywords)| {
            keywords.iter().find_map(|it| call.argument(it, Some(position)))
        });
        let left = left?;
        match row[column] {
            "true" => Some(Self::that(left)),
            "false" => Some(Self::that_not(left)),
            relation @ ("is None" | "is not None") => Some(Self { relation, left, right: None }),
            operator => Self::between(left, operator.as_bytes(), right?),
        }
    }

    pub(crate) fn that(condition: Node<'a>) -> Self {
        let code = condition.without_parentheses();
        let claim = match code.kind() {
            Kind::NotOperator => {
                code.first_child().map(|it| crate::limits::deeper(|| Self::that_not(it)))
            }
            Kind::ComparisonOperator => parts_of(code).and_then(|[left, operator, right]| {
                Self::between(left, &operator.tidy_text(), right)
            }),
            _ if code.is_call_of(b"isinstance") => {
                let both = code.argument("", Some(0)).zip(code.argument("", Some(1)));
                both.and_then(|(left, right)| Self::between(left, b"isinstance", right))
            }
            _ => None,
        };
        claim.unwrap_or(Self { relation: "true", left: code, right: None })
    }

    fn that_not(condition: Node<'a>) -> Self {
        let claim = Self::that(condition);
        match RELATIONS.iter().find(|row| row[..2].contains(&claim.relation)) {
            Some(row) => Self { relation: row[usize::from(row[0] == claim.relation)], ..claim },
            // What is not smaller needn't be greater.
            None => Self { relation: "false", left: condition.without_parentheses(), right: None },
        }
    }

    fn between(left: Node<'a>, operator: &[u8], right: Node<'a>) -> Option<Self> {
        let (left, right) = (left.without_parentheses(), right.without_parentheses());
        if let Some(order) = ORDERS.iter().find(|it| it[1].as_bytes() == operator) {
            return Some(Self { relation: order[0], left: right, right: Some(left) });
        }
        let relation = Self::relations().find(|it| it.as_bytes() == operator)?;
        let beside_none =
            [(left, right), (right, left)].into_iter().find(|it| it.1.kind() == Kind::None);
        Some(match (relation, beside_none) {
            ("is" | "==", Some((left, _))) => Self { relation: "is None", left, right: None },
            ("is not" | "!=", Some((left, _))) => {
                Self { relation: "is not None", left, right: None }
            }
            _ => Self { relation, left, right: Some(right) },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::Module;

    fn shown(code: &str) -> Option<String> {
        let module = Module::of(code);
        let claim = Claim::of(module.root().first_child()?)?;
        let parts =
            [claim.left.text(), claim.relation.as_bytes(), claim.right.map_or(b"", Node::text)];
        Some(String::from_utf8_lossy(&parts.join(&b' ')).trim().into())
    }

    #[test]
    fn each_wording_gives_the_same_claim() {
        for (claim, wordings) in [
            (
                "a not in b",
                ["assert a not  in b", "assert not (a in b), c", "t.assertFalse(a in b)"],
            ),
            ("a is None", ["assert None == a", "t.assertIsNone(a, b)", "t.assertIs(a, None)"]),
            ("a >= 0", ["assert 0 <= a", "t.assertLessEqual(0, a)", "t.assertTrue(a >= 0)"]),
            (
                "a == b",
                [
                    "t.assertEqual(second=b, first=a)",
                    "t.assertEqual(a, second=b)",
                    "t.assertTrue(expr=a == b)",
                ],
            ),
            ("a true", ["assert a", "assert not not a", "t.assertFalse(not a)"]),
            ("a < b false", ["assert not a < b", "assert not (a < b)", "t.assertFalse(a < b)"]),
            (
                "a isinstance B",
                [
                    "assert isinstance(a, B)",
                    "t.assertIsInstance(a, B)",
                    "t.assertTrue(isinstance(a, B))",
                ],
            ),
        ] {
            assert_eq!(wordings.map(shown), [claim; 3].map(|it| Some(it.into())));
        }
        assert_eq!(["t.assertEqual(a)", "t.check(a)", "a == b"].map(shown), [None, None, None]);
    }
}
