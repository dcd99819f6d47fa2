//! Splits a query into what tree-sitter matches and the predicates that testvet judges.
//!
//! tree-sitter would ignore a misspelt predicate, can't nest them, and doesn't say where they are.

use std::ops::Range;

/// Deeper than any pattern that a person writes, and safe for tree-sitter's recursive parser.
const MAX_NESTING: usize = 32;
const MAX_PATTERN_TOKENS: usize = 400;

pub(super) const SITE: &str = "site";

/// What is wrong, and where in the query.
pub(super) struct Mistake {
    pub(super) span: Range<usize>,
    pub(super) message: String,
    pub(super) help: Option<String>,
}

impl Mistake {
    pub(super) fn new(span: &Range<usize>, message: impl Into<String>) -> Self {
        Self { span: span.clone(), message: message.into(), help: None }
    }

    pub(super) fn with_help(self, help: Option<String>) -> Self {
        Self { help, ..self }
    }
}

#[derive(Clone)]
pub(super) struct Token<'q> {
    pub(super) text: &'q str,
    pub(super) span: Range<usize>,
}

pub(super) struct Call<'q> {
    /// With its `#` and `?`.
    pub(super) name: Token<'q>,
    pub(super) arguments: Vec<Argument<'q>>,
}

pub(super) enum Argument<'q> {
    Token(Token<'q>),
    Call(Call<'q>),
}

pub(super) struct Pattern<'q> {
    /// Everything but the predicates. It always has a `@site` capture.
    pub(super) structure: Vec<Token<'q>>,
    pub(super) predicates: Vec<Call<'q>>,
}

fn tokenize(query: &str) -> Result<Vec<Token<'_>>, Mistake> {
    let is_word = |c: char| c.is_alphanumeric() || "_-.$/".contains(c);
    let mut tokens = Vec::new();
    let mut start = 0;
    while let Some(first) = query[start..].chars().next() {
        let rest = &query[start + first.len_utf8()..];
        let word = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
        let length = match first {
            ';' => rest.find('\n').unwrap_or(rest.len()),
            '"' => {
                let mut is_escaped = false;
                let close = rest.find(|c| {
                    let closes = c == '"' && !is_escaped;
                    is_escaped = c == '\\' && !is_escaped;
                    closes
                });
                close.ok_or_else(|| {
                    Mistake::new(&(start..start + 1), "this string is never closed")
                })? + 1
            }
            '#' => word + usize::from(rest[word..].starts_with(['?', '!'])),
            '.' => 0,
            _ if first == '@' || first == '!' || is_word(first) => {
                word + usize::from(first != '@' && rest[word..].starts_with(':'))
            }
            _ => 0,
        };
        let span = start..start + first.len_utf8() + length;
        start = span.end;
        if first != ';' && !first.is_whitespace() {
            tokens.push(Token { text: &query[span.clone()], span });
        }
    }
    Ok(tokens)
}

pub(super) fn parse(query: &str) -> Result<Vec<Pattern<'_>>, Mistake> {
    let mut tokens = tokenize(query)?.into_iter().peekable();
    let mut patterns: Vec<Pattern> = Vec::new();
    let mut open: Vec<Token> = Vec::new();
    while let Some(token) = tokens.next() {
        if let Some(name) = tokens.next_if(|next| token.text == "(" && next.text.starts_with('#')) {
            let pattern = patterns.last_mut().ok_or_else(|| {
                Mistake::new(&name.span, "a predicate must follow a pattern, such as `(call)`")
            })?;
            pattern.predicates.push(call(name, &mut tokens, 0)?);
            continue;
        }
        let is_suffix = token.text.starts_with('@') || matches!(token.text, "*" | "+" | "?");
        if open.is_empty() && (patterns.is_empty() || !is_suffix) {
            if !matches!(token.text, "(" | "[") && !token.text.starts_with('"') {
                return Err(Mistake::new(&token.span, "a pattern starts with `(` or `[`"));
            }
            patterns.push(Pattern { structure: Vec::new(), predicates: Vec::new() });
        }
        match token.text {
            "(" | "[" if open.len() == MAX_NESTING => {
                return Err(Mistake::new(
                    &token.span,
                    format!("a pattern may nest {MAX_NESTING} deep at most"),
                ));
            }
            "(" | "[" => open.push(token.clone()),
            ")" | "]"
                if open.pop().is_none_or(|opener| (opener.text == "(") != (token.text == ")")) =>
            {
                return Err(Mistake::new(
                    &token.span,
                    "this bracket doesn't match the one that is open",
                ));
            }
            _ => {}
        }
        if let Some(pattern) = patterns.last_mut() {
            if pattern.structure.len() == MAX_PATTERN_TOKENS {
                return Err(Mistake::new(
                    &token.span,
                    format!("a pattern may have {MAX_PATTERN_TOKENS} tokens at most"),
                ));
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
    patterns.iter_mut().for_each(Pattern::normalize);
    Ok(patterns)
}

fn call<'q>(
    name: Token<'q>,
    tokens: &mut impl Iterator<Item = Token<'q>>,
    depth: usize,
) -> Result<Call<'q>, Mistake> {
    let mut arguments = Vec::new();
    loop {
        let token = tokens
            .next()
            .ok_or_else(|| Mistake::new(&name.span, "this predicate is never closed"))?;
        arguments.push(match token.text {
            ")" => return Ok(Call { name, arguments }),
            "(" if depth == MAX_NESTING => {
                return Err(Mistake::new(
                    &token.span,
                    format!("predicates may nest {MAX_NESTING} deep at most"),
                ));
            }
            "(" => match tokens.next().filter(|inner| inner.text.starts_with('#')) {
                Some(inner) => Argument::Call(call(inner, tokens, depth + 1)?),
                None => {
                    return Err(Mistake::new(
                        &token.span,
                        "a pattern can't stand in a predicate; name it under `[queries]`",
                    ));
                }
            },
            _ => Argument::Token(token),
        });
    }
}

impl Pattern<'_> {
    /// The index past the node that starts at `first`, with its quantifier and captures.
    fn end_of_node(&self, first: usize) -> usize {
        let mut depth = 0;
        let length = self.structure[first..].iter().position(|token| {
            depth += i32::from(matches!(token.text, "(" | "["))
                - i32::from(matches!(token.text, ")" | "]"));
            depth <= 0
        });
        let end = length.map_or(self.structure.len(), |length| first + length + 1);
        end + self.structure[end..]
            .iter()
            .take_while(|token| token.text.starts_with(['@', '*', '+', '?']))
            .count()
    }

    fn is_group(&self) -> bool {
        matches!(&self.structure[..], [first, second, ..] if first.text == "(" && second.text.starts_with(['(', '[', '"', '.']))
    }

    /// Drops brackets that only held predicates, and puts `@site` on the first node unless another has it.
    fn normalize(&mut self) {
        while self.is_group() && self.end_of_node(1) == self.structure.len() - 1 {
            self.structure.pop();
            self.structure.remove(0);
        }
        if !self.structure.iter().any(|token| token.text.strip_prefix('@') == Some(SITE)) {
            let first =
                if self.is_group() { 1 + usize::from(self.structure[1].text == ".") } else { 0 };
            let end = self.end_of_node(first);
            self.structure
                .insert(end, Token { text: "@site", span: self.structure[0].span.clone() });
        }
    }

    /// Whether it may need more than one definition's tree: a module, a class body, or statements side by side.
    pub(super) fn spans_definitions(&self) -> bool {
        let root: Vec<_> = self.structure.iter().take(3).map(|token| token.text).collect();
        self.is_group()
            || matches!(root[..], ["(", "block", _])
            || matches!(root[..], ["(", "_", third] if third != ")")
            || self
                .structure
                .iter()
                .any(|token| matches!(token.text, "module" | "class_definition"))
    }
}
