//! Expressions.

use crate::heap::{Atom, Items, Symbol, Traits, Value};
use crate::interpret::Interpreter;
use crate::limits::deeper;
use crate::syntax::{Field, Kind, Node, literal};

impl<'a> Interpreter<'a> {
    pub(crate) fn evaluate(&mut self, node: Node<'a>) -> Value<'a> {
        self.step(node, |run| run.compute(node))
    }

    /// Evaluates an expression of some header, out of any context.
    pub(crate) fn evaluate_written(&mut self, expression: Node<'a>) -> Value<'a> {
        self.aside(|run| run.evaluate(expression))
    }

    pub(crate) fn evaluate_field(&mut self, node: Node<'a>, field: Field) -> Value<'a> {
        node.child(field).map_or_else(Value::unknown, |child| self.evaluate(child))
    }

    pub(crate) fn evaluate_children(&mut self, node: Node<'a>) {
        for child in node.children() {
            self.evaluate(child);
        }
    }

    pub(crate) fn compute(&mut self, node: Node<'a>) -> Value<'a> {
        match node.kind() {
            Kind::None => Atom::None.into(),
            Kind::True | Kind::False => Atom::Bool(node.kind() == Kind::True).into(),
            Kind::Integer => literal::integer(node.text()).map_or(Atom::UNKNOWN, Atom::Int).into(),
            Kind::Float => {
                let digits = String::from_utf8_lossy(node.text()).replace('_', "");
                digits.parse().map_or(Atom::UNKNOWN, |it| self.heap.float(it)).into()
            }
            Kind::String | Kind::ConcatenatedString => self.string(node),
            Kind::Identifier => {
                let value = self.lookup(node);
                // Whether an argument matters is up to the callee.
                if self.watch.is_on()
                    && node.parent().is_none_or(|it| {
                        !matches!(it.kind(), Kind::ArgumentList | Kind::KeywordArgument)
                    })
                {
                    self.watch.note_all(value.atoms());
                }
                value
            }
            Kind::Attribute => {
                let owner = self.evaluate_field(node, Field::Object);
                let name = node.last_name();
                owner.map(|atom| self.attribute(atom, name)).written_at(node)
            }
            Kind::Subscript => self.subscript(node),
            Kind::Call => self.call(node),
            Kind::Assignment => self.assignment(node),
            Kind::AugmentedAssignment => self.augmented_assignment(node),
            Kind::NamedExpression => {
                let value = self.evaluate_field(node, Field::Value);
                self.assign(node.name(), value.clone());
                value
            }
            Kind::Await => {
                let operand =
                    node.first_child().map_or_else(Value::unknown, |it| self.evaluate(it));
                self.awaited(&operand)
            }
            Kind::ParenthesizedExpression | Kind::AsPattern => {
                node.first_child().map_or_else(Value::unknown, |inner| self.evaluate(inner))
            }
            Kind::NotOperator | Kind::BooleanOperator => self.logic(node).value,
            Kind::ConditionalExpression => {
                let [then, test, otherwise] = node.children().collect::<Vec<_>>()[..] else {
                    return Value::unknown();
                };
                let condition = self.condition(Some(test));
                self.branch(&condition, |run, holds| {
                    run.evaluate(if holds { then } else { otherwise })
                })
            }
            Kind::ComparisonOperator => self.comparison(node),
            Kind::BinaryOperator => {
                let [left, right] =
                    [Field::Left, Field::Right].map(|it| self.evaluate_field(node, it));
                let operator = node.child(Field::Operator).unwrap_or(node).text();
                self.arithmetic(operator, &left, &right, node).written_at(node)
            }
            Kind::UnaryOperator => {
                let operand = self.evaluate_field(node, Field::Argument);
                let (left, operator) = if node.text().starts_with(b"~") {
                    (-1, &b"-"[..])
                } else {
                    (0, &node.text()[..1])
                };
                self.arithmetic(operator, &Atom::Int(left).into(), &operand, node).written_at(node)
            }
            Kind::Tuple | Kind::ExpressionList | Kind::List | Kind::Set => {
                self.sequence_display(node)
            }
            Kind::Dictionary => self.dict_display(node),
            Kind::Lambda => {
                let closure = self.keep_defaults(node);
                self.heap.definition(node, Some(closure)).into()
            }
            Kind::Yield => self.yield_expression(node),
            Kind::Pair => {
                let parts = node.children().map(|part| self.evaluate(part)).collect();
                self.heap.tuple(Items::exactly(parts)).into()
            }
            kind if kind.is_comprehension() => self.comprehension(node),
            _ => {
                let parts: Vec<_> = node.children().map(|child| self.evaluate(child)).collect();
                self.heap.symbols.traits(parts.iter().flat_map(Value::atoms)).unknown().into()
            }
        }
    }

    fn subscript(&mut self, node: Node<'a>) -> Value<'a> {
        let owner = self.evaluate_field(node, Field::Value);
        let keys: Vec<_> = node
            .children()
            .filter(|key| key.field() == Field::Subscript)
            .map(|key| self.evaluate(key))
            .collect();
        let slice = node.child(Field::Subscript).map_or(&b""[..], Node::text);
        let (is_whole, is_reversed) = (matches!(slice, b":" | b"::"), slice == b"::-1");
        let is_list = |it| matches!(self.heap.symbols.of(it), Some(Symbol::List));
        match keys.as_slice() {
            [_] if is_whole && owner.atoms().all(|it| self.heap.is_imported(it) || is_list(it)) => {
                owner.map(|atom| self.heap.copy(atom, node))
            }
            [_] if is_reversed && owner.atoms().all(is_list) => {
                self.sequence_builtin(b"reversed", &[owner], node).unwrap_or_else(Value::unknown)
            }
            [key] => owner.map_pairs(key, |owner, key| self.item(owner, key)).written_at(node),
            _ => {
                self.may_raise();
                self.heap.symbols.traits(owner.atoms()).unknown().into()
            }
        }
    }

    fn comprehension(&mut self, node: Node<'a>) -> Value<'a> {
        let clauses: Vec<_> =
            node.children().filter(|clause| clause.field() != Field::Body).collect();
        let mut items = Vec::new();
        let is_exact = self.clauses(node, &clauses, &mut items);
        // A filter that asks about what is assumed decides which items there are.
        let filters_on_the_assumption =
            |it: &Node| it.kind() == Kind::IfClause && self.spells_the_assumption(it.text());
        if !is_exact && clauses.iter().any(filters_on_the_assumption) {
            return Traits::ASSUMED.unknown().into();
        }
        let any_item = items.iter().fold(Value::default(), Value::join);
        let is_kept = !any_item.has(Atom::UNKNOWN) || items.len() == 1;
        match node.kind() {
            Kind::ListComprehension if is_exact => {
                return self.heap.list(Items::exactly(items), node).into();
            }
            Kind::DictionaryComprehension if is_exact => {
                let dict = Value::from(self.heap.dict(node));
                for pair in items.chunks_exact(2) {
                    self.heap.set_on_each(&dict, self.heap.key(&pair[0]), pair[1].clone());
                }
                return dict;
            }
            Kind::DictionaryComprehension => {
                let table = table_copied_by(node).map(|it| self.evaluate_written(it));
                if let Some(table) =
                    table.filter(|it| it.atoms().all(|it| self.heap.is_imported(it)))
                {
                    return table.map(|it| self.heap.copy(it, node));
                }
            }
            Kind::ListComprehension | Kind::SetComprehension if is_kept => {
                let rest = Some(any_item).filter(|item| !item.0.is_empty());
                return self.heap.list(Items { known: Default::default(), rest }, node).into();
            }
            Kind::GeneratorExpression if is_kept && !items.is_empty() => {
                return self.heap.some_of(any_item).into();
            }
            _ => {}
        }
        // The items can now be reached, and changed, through a container that isn't followed.
        for item in &items {
            self.heap.expose(item, Atom::UNKNOWN);
        }
        self.heap.symbols.traits(items.iter().flat_map(Value::atoms)).unknown().into()
    }

    /// Returns whether `items` are exactly the comprehension's own. A dict's are its keys and
    /// values in turn.
    fn clauses(
        &mut self,
        node: Node<'a>,
        clauses: &[Node<'a>],
        items: &mut Vec<Value<'a>>,
    ) -> bool {
        let [clause, others @ ..] = clauses else {
            match node.child(Field::Body).filter(|body| body.kind() == Kind::Pair) {
                Some(pair) => {
                    items.extend([Field::Key, Field::Value].map(|it| self.evaluate_field(pair, it)))
                }
                None => items.push(self.evaluate_field(node, Field::Body)),
            }
            return true;
        };
        let mut is_exact = true;
        let mut go_on = |run: &mut Self| is_exact &= deeper(|| run.clauses(node, others, items));
        let is_decided = if clause.kind() == Kind::ForInClause {
            self.iterate(*clause, &mut go_on)
        } else {
            let condition = self.condition(clause.first_child());
            self.only_if(&condition, go_on);
            condition.truth.is_some()
        };
        is_decided && is_exact
    }
}

/// The `table` in `{key: value for key, value in table.items()}`.
fn table_copied_by(comprehension: Node<'_>) -> Option<Node<'_>> {
    let [pair, clause] = comprehension.children().collect::<Vec<_>>()[..] else { return None };
    let method = clause.child(Field::Right)?.child(Field::Function)?;
    let is_copy =
        pair.children().map(Node::text).eq(clause.first_child()?.children().map(Node::text));
    method.child(Field::Object).filter(|_| is_copy && method.last_name() == b"items")
}
