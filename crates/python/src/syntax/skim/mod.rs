//! A rough reading of code from its lexemes, some twenty times cheaper than parsing it.
//!
//! A [`Skim`] is worked out only as deep as it is asked about. Whatever it claims of valid Python
//! is also true of the parsed tree; where that would take care, it claims nothing.

mod expressions;
mod statements;

use std::ops::Range;

use smallvec::SmallVec;

use super::{Field, Kind, Module, literal};
use crate::source::lexemes::Lexemes;
use crate::source::tag::{Tag, Tags};

#[derive(Clone, Copy)]
pub struct Skim<'a> {
    pub module: &'a Module,
    /// With none, this stands for any node among its lexemes.
    pub kind: Option<Kind>,
    pub field: Field,
    first: u32,
    end: u32,
    /// The logical line that it starts on.
    line: u32,
}

type Children<'a> = SmallVec<[Skim<'a>; 4]>;

impl<'a> Skim<'a> {
    /// Any node among some lexemes, which start on this line.
    pub fn anywhere_in(module: &'a Module, lexemes: Range<usize>, line: usize) -> Self {
        let (first, end) = (lexemes.start as u32, lexemes.end as u32);
        Self { module, kind: None, field: Field::Other, first, end, line: line as u32 }
    }

    /// The expression that has exactly these bytes.
    pub fn at(module: &'a Module, range: Range<usize>) -> Self {
        let line = module.logical_line_at(range.start).unwrap_or(0);
        Self::of_line(module, line).expression(module.source.lexemes().in_bytes(range))
    }

    /// The logical lines that it is on.
    pub fn lines(self) -> Range<usize> {
        let is_on_one = self.end as usize <= self.all().of_line(self.line()).end;
        self.line()..if is_on_one {
            self.line() + 1
        } else {
            self.all().line_of(self.end as usize - 1) + 1
        }
    }

    /// The tags on its lines.
    pub fn tags(self) -> Tags {
        let all = self.all();
        if self.end as usize <= all.of_line(self.line()).end {
            return all.tags_of_line(self.line());
        }
        all.tags_of_lines(self.lines())
    }

    /// Whether it has one of some tags itself, other than in an f-string.
    pub fn has_lexeme(self, tags: Tags) -> bool {
        self.lexemes().any(|at| tags.has_any(Tags::of(&[self.tag(at)])))
    }

    /// False if the line that it starts on has none of some tags. That saves looking for them.
    fn line_may_have(self, tags: &[Tag]) -> bool {
        self.all().tags_of_line(self.line()).has_any(Tags::of(tags))
    }

    /// Another node that starts on the same line.
    fn part(self, kind: Kind, lexemes: Range<usize>) -> Self {
        Self { kind: Some(kind), ..self.unread(lexemes) }
    }

    fn unread(self, lexemes: Range<usize>) -> Self {
        Self::anywhere_in(self.module, lexemes, self.line())
    }

    fn as_field(self, field: Field) -> Self {
        Self { field, ..self }
    }

    /// Any node in this one.
    pub fn blurred(self) -> Self {
        self.unread(self.lexemes())
    }

    fn all(self) -> &'a Lexemes {
        self.module.source.lexemes()
    }

    fn tag(self, at: usize) -> Tag {
        self.all().tag(at)
    }

    pub fn lexemes(self) -> Range<usize> {
        self.first as usize..self.end as usize
    }

    pub fn line(self) -> usize {
        self.line as usize
    }

    pub fn range(self) -> Range<usize> {
        let Range { start, end } = self.lexemes();
        if start >= end {
            return 0..0;
        }
        let last = if self.tag(end - 1).is_quoted() { self.all().before(end) } else { end - 1 };
        self.all().range(start).start..self.all().range(last).end
    }

    pub fn text(self) -> &'a [u8] {
        &self.module.text()[self.range()]
    }

    pub fn is(self, kind: Kind) -> bool {
        self.kind == Some(kind)
    }

    /// All of its named children in order, other than annotations and type parameters.
    /// `None` if they are not looked into.
    pub fn children(self) -> Option<Children<'a>> {
        self.statement_children().or_else(|| self.expression_children())
    }

    pub fn child(self, field: Field) -> Option<Self> {
        self.children()?.into_iter().find(|child| child.field == field)
    }

    pub fn without_parentheses(mut self) -> Self {
        while self.is(Kind::ParenthesizedExpression) {
            self = self.expression(self.first as usize + 1..self.end as usize - 1);
        }
        self
    }

    /// A call's argument, by keyword or position.
    pub(crate) fn argument(self, keyword: &str, position: Option<usize>) -> Option<Self> {
        let arguments = self.child(Field::Arguments)?.children()?;
        for (index, argument) in arguments.into_iter().enumerate() {
            if !argument.is(Kind::KeywordArgument) && position == Some(index) {
                return Some(argument);
            }
            if argument.is(Kind::KeywordArgument)
                && argument.child(Field::Name)?.text() == keyword.as_bytes()
            {
                return argument.child(Field::Value);
            }
        }
        None
    }

    /// The value of a plain string literal.
    pub(crate) fn string(self) -> Option<Vec<u8>> {
        if !self.is(Kind::String) || self.tag(self.first as usize) != Tag::String {
            return None;
        }
        let text = self.text();
        let quote = text.iter().position(|byte| matches!(byte, b'"' | b'\''))?;
        let quotes = if text[quote..].starts_with(&[text[quote]; 3]) { 3 } else { 1 };
        let mut value = Vec::new();
        let content = text.get(quote + quotes..text.len().checked_sub(quotes)?)?;
        literal::push_content(&text[..quote], content, &mut value);
        Some(value)
    }
}
