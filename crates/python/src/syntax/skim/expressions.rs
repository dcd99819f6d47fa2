//! An expression's kind is that of its loosest operator outside brackets.

use std::ops::Range;

use smallvec::smallvec;

use super::{Children, Skim};
use crate::source::tag::Tag;
use crate::syntax::{Field, Kind};

/// From the loosest to the tightest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    /// The grammar has its own ideas about these.
    Unsure,
    Conditional,
    Or,
    And,
    Not,
    Comparison,
    Arithmetic,
    Primary,
}

impl<'a> Skim<'a> {
    /// The loosest operator among some lexemes, and where it last occurs.
    fn loosest(self, range: Range<usize>) -> (Precedence, usize) {
        let mut loosest = (Precedence::Primary, range.start);
        let mut previous = Tag::End;
        for at in self.all().outermost(range.clone()) {
            let tag = self.tag(at);
            let is_operand = tag.ends_operand() || tag == Tag::Ellipsis;
            let follows_operand = previous.ends_operand() || previous.is_opener();
            let precedence = match tag {
                _ if is_operand
                    && follows_operand
                    && !(tag.is_string() && previous.is_string()) =>
                {
                    Precedence::Unsure
                }
                _ if is_operand || tag.is_opener() || tag == Tag::Dot => Precedence::Primary,
                Tag::Await => Precedence::Primary,
                Tag::If | Tag::Else => Precedence::Conditional,
                Tag::Or => Precedence::Or,
                Tag::And => Precedence::And,
                Tag::Not if at == range.start => Precedence::Not,
                Tag::Comparison | Tag::In | Tag::Is | Tag::Not => Precedence::Comparison,
                Tag::Star | Tag::DoubleStar if at == range.start => Precedence::Unsure,
                Tag::Star | Tag::DoubleStar | Tag::At | Tag::Operator => Precedence::Arithmetic,
                _ => Precedence::Unsure,
            };
            if precedence <= loosest.0 {
                loosest = (precedence, at);
            }
            previous = tag;
        }
        loosest
    }

    /// The expression that some lexemes of this node's line spell.
    pub(crate) fn expression(self, range: Range<usize>) -> Self {
        Self { kind: self.kind_of(range.clone()), ..self.unread(range) }
    }

    /// The same, where commas make a list without brackets.
    pub(crate) fn expression_or_list(self, range: Range<usize>) -> Self {
        if self.has_outermost(range.clone(), Tag::Comma) && self.tag(range.start) != Tag::Yield {
            return self.unread(range);
        }
        self.expression(range)
    }

    fn kind_of(self, range: Range<usize>) -> Option<Kind> {
        let first = self.tag(range.start);
        match first {
            _ if range.is_empty() => return None,
            Tag::Name if range.len() == 1 => return Some(Kind::Identifier),
            Tag::Yield => return Some(Kind::Yield),
            Tag::Lambda => return Some(Kind::Lambda),
            _ => {}
        }
        match self.loosest(range.clone()) {
            (Precedence::Unsure, _) => None,
            (Precedence::Conditional, _) => Some(Kind::ConditionalExpression),
            (Precedence::Or | Precedence::And, _) => Some(Kind::BooleanOperator),
            (Precedence::Not, _) => Some(Kind::NotOperator),
            (Precedence::Comparison, _) => Some(Kind::ComparisonOperator),
            (Precedence::Arithmetic, last) if last == range.start => Some(Kind::UnaryOperator),
            (Precedence::Arithmetic, _) if matches!(first, Tag::Operator | Tag::Await) => None,
            (Precedence::Arithmetic, _) => Some(Kind::BinaryOperator),
            (Precedence::Primary, _) if first == Tag::Await => Some(Kind::Await),
            (Precedence::Primary, _) => self.kind_of_primary(range),
        }
    }

    fn kind_of_primary(self, range: Range<usize>) -> Option<Kind> {
        let last = self.all().before(range.end);
        Some(match self.tag(last) {
            Tag::Name if last > range.start + 1 => Kind::Attribute,
            Tag::Parenthesis if last > range.start => Kind::Call,
            Tag::Bracket if last > range.start => Kind::Subscript,
            Tag::String | Tag::FormatString if last > range.start => Kind::ConcatenatedString,
            _ if last != range.start => return None,
            Tag::String | Tag::FormatString => Kind::String,
            Tag::None => Kind::None,
            Tag::True => Kind::True,
            Tag::False => Kind::False,
            Tag::Ellipsis => Kind::Other,
            Tag::Number => {
                let text = self.module.source.lexeme_text(last);
                let is_hex = matches!(text, [b'0', b'x' | b'X', ..]);
                let is_float = !is_hex && text.iter().any(|byte| b".eE".contains(byte));
                if is_float { Kind::Other } else { Kind::Integer }
            }
            tag if tag.is_opener() => self.kind_of_display(tag, last + 1..range.end - 1)?,
            _ => return None,
        })
    }

    pub(super) fn has_outermost(self, range: Range<usize>, tag: Tag) -> bool {
        self.line_may_have(&[tag]) && self.module.source.separators(range, tag).next().is_some()
    }

    fn kind_of_display(self, opener: Tag, inside: Range<usize>) -> Option<Kind> {
        let has = |tag| self.has_outermost(inside.clone(), tag);
        let first = self.tag(inside.start);
        Some(match opener {
            Tag::Parenthesis if has(Tag::For) => Kind::GeneratorExpression,
            Tag::Parenthesis if first == Tag::Yield => Kind::ParenthesizedExpression,
            Tag::Parenthesis if inside.is_empty() || has(Tag::Comma) => Kind::Tuple,
            Tag::Parenthesis if first == Tag::Star => return None,
            Tag::Parenthesis => Kind::ParenthesizedExpression,
            Tag::Bracket if has(Tag::For) => Kind::ListComprehension,
            Tag::Bracket => Kind::List,
            _ => match (
                inside.is_empty() || first == Tag::DoubleStar || has(Tag::Colon),
                has(Tag::For),
            ) {
                (true, true) => Kind::DictionaryComprehension,
                (true, false) => Kind::Dictionary,
                (false, true) => Kind::SetComprehension,
                (false, false) => Kind::Set,
            },
        })
    }

    pub(super) fn items(self, range: Range<usize>) -> Children<'a> {
        let mut items = Children::new();
        self.each_part(range, Tag::Comma, |item| items.push(self.expression(item)));
        items
    }

    /// Visits what lies between the outermost separators among some lexemes of its line.
    pub(super) fn each_part(
        self,
        range: Range<usize>,
        separator: Tag,
        mut visit: impl FnMut(Range<usize>),
    ) {
        if self.line_may_have(&[separator]) {
            for part in self.module.source.split(range, separator) {
                visit(part);
            }
        } else if !range.is_empty() {
            visit(range);
        }
    }

    pub(super) fn expression_children(self) -> Option<Children<'a>> {
        let Range { start, end } = self.lexemes();
        Some(match self.kind? {
            Kind::Identifier | Kind::Integer | Kind::None | Kind::True | Kind::False => smallvec![],
            Kind::ParenthesizedExpression => smallvec![self.expression(start + 1..end - 1)],
            Kind::Tuple | Kind::List | Kind::Set => self.items(start + 1..end - 1),
            Kind::Await => smallvec![self.expression(start + 1..end)],
            Kind::NotOperator | Kind::UnaryOperator => {
                smallvec![self.expression(start + 1..end).as_field(Field::Argument)]
            }
            Kind::Attribute => smallvec![
                self.expression(start..end - 2).as_field(Field::Object),
                self.part(Kind::Identifier, end - 1..end).as_field(Field::Attribute),
            ],
            Kind::Call => {
                let open = self.all().before(end);
                let is_generator = self.has_outermost(open + 1..end - 1, Tag::For);
                let kind =
                    if is_generator { Kind::GeneratorExpression } else { Kind::ArgumentList };
                smallvec![
                    self.expression(start..open).as_field(Field::Function),
                    self.part(kind, open..end).as_field(Field::Arguments),
                ]
            }
            Kind::Subscript => {
                let open = self.all().before(end);
                let mut children = smallvec![self.expression(start..open).as_field(Field::Value)];
                for key in self.module.source.split(open + 1..end - 1, Tag::Comma) {
                    let is_slice = self.has_outermost(key.clone(), Tag::Colon);
                    let key =
                        if is_slice { self.part(Kind::Other, key) } else { self.expression(key) };
                    Children::push(&mut children, key.as_field(Field::Subscript));
                }
                children
            }
            Kind::ArgumentList => {
                let mut arguments = Children::new();
                self.each_part(start + 1..end - 1, Tag::Comma, |it| {
                    arguments.push(self.one_argument(it))
                });
                arguments
            }
            Kind::KeywordArgument => smallvec![
                self.part(Kind::Identifier, start..start + 1).as_field(Field::Name),
                self.expression(start + 2..end).as_field(Field::Value),
            ],
            Kind::BooleanOperator => {
                let (_, operator) = self.loosest(start..end);
                smallvec![
                    self.expression(start..operator).as_field(Field::Left),
                    self.expression(operator + 1..end).as_field(Field::Right),
                ]
            }
            Kind::ConditionalExpression => {
                let find = |tag| self.module.source.separators(start..end, tag).next();
                let (test, otherwise) = (find(Tag::If)?, find(Tag::Else)?);
                let parts = [start..test, test + 1..otherwise, otherwise + 1..end];
                parts.into_iter().map(|part| self.expression(part)).collect()
            }
            Kind::ComparisonOperator => self.operands(),
            _ => return None,
        })
    }

    fn one_argument(self, range: Range<usize>) -> Self {
        match (self.tag(range.start), self.tag(range.start + 1)) {
            (Tag::DoubleStar, _) => self.part(Kind::DictionarySplat, range),
            (Tag::Name, Tag::Assign) => self.part(Kind::KeywordArgument, range),
            _ => self.expression(range),
        }
    }

    fn operands(self) -> Children<'a> {
        let mut operands = Children::new();
        let Range { mut start, end } = self.lexemes();
        for at in self.all().outermost(start..end) {
            if matches!(self.tag(at), Tag::Comparison | Tag::In | Tag::Is | Tag::Not) {
                if start < at {
                    operands.push(self.expression(start..at));
                }
                start = at + 1;
            }
        }
        operands.push(self.expression(start..end));
        operands
    }

    /// Every call among its lexemes, at any depth. An f-string stands for whichever it holds.
    pub fn each_call(self, mut visit: impl FnMut(Self)) {
        let (all, own) = (self.all(), self.lexemes());
        // For the brackets that are open, where the operand that they belong to starts.
        let mut outer_starts = smallvec::SmallVec::<[usize; 8]>::new();
        let mut start = own.start;
        let mut at = own.start;
        while at < own.end {
            let (tag, previous) = (all.tag(at), all.tag_before(at));
            let is_trailer = previous == Tag::Dot || previous.ends_operand() && tag != Tag::Name;
            if !is_trailer && tag != Tag::Close {
                start = at;
            }
            let is_header = matches!(all.tag(at.wrapping_sub(2)), Tag::Def | Tag::Class);
            match tag {
                Tag::Parenthesis if start < at && !is_header => {
                    visit(self.part(Kind::Call, start..all.after(at)));
                }
                Tag::FormatString if may_hold_a_call(self.module.source.lexeme_text(at)) => {
                    visit(self.unread(at..all.after(at)))
                }
                Tag::Close => start = outer_starts.pop().unwrap_or(start),
                _ => {}
            }
            if tag.is_opener() {
                outer_starts.push(start);
            }
            at = if tag.is_string() { all.after(at) } else { at + 1 };
        }
    }
}

/// Whether an f-string has a bracket in one of its fields. A field with braces or strings of its
/// own is taken to have one.
fn may_hold_a_call(string: &[u8]) -> bool {
    let after_openers = string.split(|&byte| byte == b'{').skip(1);
    after_openers.into_iter().any(|rest| match rest.iter().position(|&byte| byte == b'}') {
        Some(end) => {
            rest[..end].iter().any(|byte| b"(\"'".contains(byte)) && string.contains(&b'(')
        }
        None => !rest.is_empty() && string.contains(&b'('),
    })
}
