//! Splits a query into its patterns, and each of those into structure and predicates.
//!
//! tree-sitter would ignore a misspelt predicate, can't nest them, and doesn't say where they are.

use std::ops::Range;

use crate::document::{Document, Text};
use crate::problem::Problem;

/// Deeper than any pattern that a person writes, and safe for tree-sitter's recursive parser.
const MAX_NESTING: usize = 32;
const MAX_PATTERN_TOKENS: usize = 400;

/// What is wrong with a query.
#[derive(Debug)]
pub(super) enum Mistake {
    /// With a span of the query's text.
    Here(Range<usize>, Problem),
    /// It is in a sub-query, and has its place already.
    Elsewhere(Problem),
}

impl Mistake {
    pub(super) fn new(span: &Range<usize>, message: impl Into<String>) -> Self {
        Self::Here(span.clone(), Problem::new(message.into()))
    }

    pub(super) fn with_help(self, help: impl Into<Option<String>>) -> Self {
        match self {
            Self::Here(span, problem) => Self::Here(span, problem.with_help(help)),
            elsewhere => elsewhere,
        }
    }

    /// The problem, at its place in the file that holds the query.
    pub(super) fn located(self, document: &Document, query: &Text) -> Problem {
        match self {
            Self::Here(span, problem) => {
                problem.at(document.location(document.span_within(query, span)))
            }
            Self::Elsewhere(problem) => problem,
        }
    }
}

#[derive(Clone)]
pub(super) struct Token<'q> {
    pub(super) text: &'q str,
    pub(super) span: Range<usize>,
}

pub(super) struct WrittenPredicate<'q> {
    /// With its `#` and `?`.
    pub(super) name: Token<'q>,
    pub(super) arguments: Vec<Argument<'q>>,
}

impl WrittenPredicate<'_> {
    pub(super) fn to_text(&self) -> String {
        let mut text = ["(", self.name.text].concat();
        for argument in &self.arguments {
            text.push(' ');
            match argument {
                Argument::Token(token) => text += token.text,
                Argument::Predicate(inner) => text.extend(["(", inner.name.text, " ...)"]),
            }
        }
        text + ")"
    }
}

pub(super) enum Argument<'q> {
    Token(Token<'q>),
    Predicate(WrittenPredicate<'q>),
}

#[derive(Default)]
pub(super) struct WrittenPattern<'q> {
    /// Everything but the predicates.
    pub(super) structure: Vec<Token<'q>>,
    pub(super) predicates: Vec<WrittenPredicate<'q>>,
}

/// The length of a string's text after its opening quote, with the closing one.
fn string_length(rest: &str) -> Option<usize> {
    let mut is_escaped = false;
    for (at, byte) in rest.bytes().enumerate() {
        if byte == b'"' && !is_escaped {
            return Some(at + 1);
        }
        is_escaped = byte == b'\\' && !is_escaped;
    }
    None
}

/// The length of the word that some text starts with.
fn word_length(text: &str) -> usize {
    let is_ascii_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.$/".contains(byte);
    let mut length = 0;
    loop {
        length += text.as_bytes()[length..].iter().take_while(|it| is_ascii_part(it)).count();
        match text[length..].chars().next() {
            Some(letter) if letter.is_alphanumeric() => length += letter.len_utf8(),
            _ => return length,
        }
    }
}

fn tokenize(query: &str) -> Result<Vec<Token<'_>>, Mistake> {
    let mut tokens = Vec::with_capacity(query.len() / 4);
    let mut start = 0;
    while let Some(first) = query[start..].chars().next() {
        let rest = &query[start + first.len_utf8()..];
        let length = match first {
            ' ' | '\n' | '(' | ')' | '.' => 0,
            ';' => rest.find('\n').unwrap_or(rest.len()),
            '"' => string_length(rest)
                .ok_or_else(|| Mistake::new(&(start..start + 1), "this string is never closed"))?,
            '#' => {
                let word = word_length(rest);
                word + usize::from(rest[word..].starts_with(['?', '!']))
            }
            '@' | '!' => word_length(rest),
            _ => word_length(&query[start..]).saturating_sub(first.len_utf8()),
        };
        let span = start..start + first.len_utf8() + length;
        start = span.end;
        if first != ';' && !first.is_whitespace() {
            tokens.push(Token { text: &query[span.clone()], span });
        }
    }
    Ok(tokens)
}

pub(super) fn split(query: &str) -> Result<Vec<WrittenPattern<'_>>, Mistake> {
    let mut tokens = tokenize(query)?.into_iter().peekable();
    let mut patterns: Vec<WrittenPattern> = Vec::new();
    let mut open: Vec<Token> = Vec::new();
    while let Some(token) = tokens.next() {
        let fail = |message: String| Err(Mistake::new(&token.span, message));
        if token.text == "("
            && let Some(name) = tokens.next_if(|next| next.text.starts_with('#'))
        {
            let Some(pattern) = patterns.last_mut() else {
                let message = "a predicate must follow a pattern, such as `(call)`";
                return Err(Mistake::new(&name.span, message));
            };
            pattern.predicates.push(predicate(name, &mut tokens, 0)?);
            continue;
        }
        let previous = patterns.last().and_then(|it| it.structure.last()).map(|it| it.text);
        let goes_on = token.text.starts_with('@')
            || matches!(token.text, "*" | "+" | "?" | ":")
            || previous == Some(":");
        if open.is_empty() && (previous.is_none() || !goes_on) {
            patterns.push(WrittenPattern::default());
        }
        match token.text {
            "(" | "[" if open.len() == MAX_NESTING => {
                return fail(format!("a pattern may nest {MAX_NESTING} deep at most"));
            }
            "(" | "[" => open.push(token.clone()),
            ")" | "]"
                if open.pop().is_none_or(|opener| (opener.text == "(") != (token.text == ")")) =>
            {
                return fail("this bracket doesn't match the one that is open".to_owned());
            }
            _ => {}
        }
        if let Some(pattern) = patterns.last_mut() {
            if pattern.structure.len() == MAX_PATTERN_TOKENS {
                return fail(format!("a pattern may have {MAX_PATTERN_TOKENS} tokens at most"));
            }
            pattern.structure.push(token);
        }
    }
    if let Some(opener) = open.pop() {
        return Err(Mistake::new(&opener.span, "this bracket is never closed"));
    }
    if patterns.is_empty() {
        return Err(Mistake::new(&(0..query.len()), "the query has no pattern"));
    }
    Ok(patterns)
}

fn predicate<'q>(
    name: Token<'q>,
    tokens: &mut impl Iterator<Item = Token<'q>>,
    depth: usize,
) -> Result<WrittenPredicate<'q>, Mistake> {
    let mut arguments = Vec::new();
    loop {
        let token = tokens
            .next()
            .ok_or_else(|| Mistake::new(&name.span, "this predicate is never closed"))?;
        arguments.push(match token.text {
            ")" => return Ok(WrittenPredicate { name, arguments }),
            "(" if depth == MAX_NESTING => {
                let message = format!("predicates may nest {MAX_NESTING} deep at most");
                return Err(Mistake::new(&token.span, message));
            }
            "(" => {
                let Some(inner) = tokens.next().filter(|inner| inner.text.starts_with('#')) else {
                    let message = "a pattern can't stand in a predicate; name it under `[queries]`";
                    return Err(Mistake::new(&token.span, message));
                };
                Argument::Predicate(predicate(inner, tokens, depth + 1)?)
            }
            _ => Argument::Token(token),
        });
    }
}

/// The value of a quoted string. Escapes are tree-sitter's, except that an unknown one such as `\b`
/// is kept for the regex that it belongs to.
pub(super) fn unquote(string: &str) -> String {
    let inside = &string[1..string.len() - 1];
    if !inside.contains('\\') {
        return inside.to_owned();
    }
    let mut characters = inside.chars();
    let mut text = String::with_capacity(inside.len());
    while let Some(character) = characters.next() {
        let escaped = if character == '\\' { characters.next() } else { None };
        match escaped {
            None => text.push(character),
            Some('n') => text.push('\n'),
            Some('t') => text.push('\t'),
            Some(quoted @ ('"' | '\\')) => text.push(quoted),
            Some(other) => text.extend(['\\', other]),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn predicates_belong_to_the_pattern_before_or_around_them() {
        let patterns = split("((a) @x (#p? \")\")) (#q? (#r?)) ; (b)\nf: _ @y").unwrap();
        let sizes: Vec<_> =
            patterns.iter().map(|it| (it.structure.len(), it.predicates.len())).collect();
        assert_eq!(sizes, [(6, 2), (4, 0)]);
    }
}
