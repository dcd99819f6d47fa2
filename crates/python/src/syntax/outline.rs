//! The outline of a statement or an expression: its text, less all that has no bearing on its tree.
//!
//! Each name becomes `x`, each number `1`, and each string loses its words. A block, or an element
//! between brackets, leaves a *gap*, which is also written `x` and has an outline of its own. A list
//! ends at its first comma, and each later item has an outline too. So `total = add(price * 2,
//! tax="low")` has the outline `x = x(x,)`, and its parts have `[x * 1]`, `x(x=x)` and `["x"]`.

use std::ops::Range;

use smallvec::SmallVec;

use super::repair::ends_operand;
use crate::source::tokens::Token;

/// The longest escape, `\U0001F600`, has this many bytes after its backslash.
const ESCAPE_LENGTH: usize = 9;

pub(super) enum Inner {
    /// The indices of its tokens.
    Element(Range<usize>),
    /// The indices of its logical lines.
    Block(Range<usize>),
    /// The indices of the tokens from a list's first comma to its closing bracket.
    Rest(Range<usize>),
}

pub(super) struct Outline<'t> {
    input: &'t [u8],
    tokens: &'t [Token<'t>],
    pub(super) text: SmallVec<[u8; 64]>,
    /// For each byte of the text, the source that it stands for.
    pub(super) spans: SmallVec<[[u32; 2]; 64]>,
    /// Each has its offset in the text.
    pub(super) gaps: SmallVec<[(usize, Inner); 6]>,
    /// It is of a `case`, whose lists have a grammar of their own.
    pub(super) is_pattern: bool,
}

/// Whether the grammar may read a word as anything but a name.
#[rustfmt::skip]
fn is_reserved(word: &[u8]) -> bool {
    matches!(
        word,
        b"and" | b"as" | b"assert" | b"async" | b"await" | b"break" | b"case" | b"class"
            | b"continue" | b"def" | b"del" | b"elif" | b"else" | b"except" | b"finally" | b"for"
            | b"from" | b"global" | b"if" | b"import" | b"in" | b"is" | b"lambda" | b"match"
            | b"nonlocal" | b"not" | b"or" | b"pass" | b"raise" | b"return" | b"try" | b"type"
            | b"while" | b"with" | b"yield" | b"True" | b"False" | b"None" | b"_" | b"__future__"
    )
}

fn is_plain_name(text: &[u8]) -> bool {
    text.first().is_some_and(u8::is_ascii_alphabetic)
        && crate::source::first_word(text) == text
        && !is_reserved(text)
}

impl<'t> Outline<'t> {
    pub(super) fn new(input: &'t [u8], tokens: &'t [Token<'t>]) -> Self {
        let (text, spans, gaps) = Default::default();
        Self { input, tokens, text, spans, gaps, is_pattern: false }
    }

    pub(super) fn stand_in(&mut self, byte: u8, span: Range<usize>) {
        self.text.push(byte);
        self.spans.push([span.start as u32, span.end as u32]);
    }

    fn copy(&mut self, span: Range<usize>) {
        span.for_each(|at| self.stand_in(self.input[at], at..at + 1));
    }

    /// Adds text that stands for no source.
    pub(super) fn filler(&mut self, text: &[u8]) {
        text.iter().for_each(|&byte| self.stand_in(byte, 0..0));
    }

    pub(super) fn gap(&mut self, inner: Inner, span: Range<usize>) {
        self.gaps.push((self.text.len(), inner));
        self.stand_in(b'x', span);
    }

    /// Adds some tokens, with gaps for the elements between their brackets.
    pub(super) fn code(&mut self, range: Range<usize>) {
        let mut at = range.start;
        while at < range.end {
            self.token(at);
            at = self.elements_after(at, range.end).unwrap_or(at + 1);
        }
    }

    fn token(&mut self, index: usize) {
        let token = self.tokens[index];
        let is_apart = token.start > 0 && self.input[token.start - 1].is_ascii_whitespace();
        if is_apart
            && !matches!(self.text.last(), None | Some(b'(' | b'[' | b'{' | b',' | b' ' | b'\n'))
            && !matches!(token.text, b")" | b"]" | b"}")
        {
            self.filler(b" ");
        }
        let span = token.start..token.end();
        let is_prefix = matches!(self.input[span.end], b'"' | b'\'');
        match token.text {
            [b'"' | b'\'', ..] => self.string(span),
            [b'0'..=b'9', ..] if token.text.iter().all(u8::is_ascii_digit) => {
                self.stand_in(b'1', span)
            }
            [b'0'..=b'9', ..] => self.copy(span),
            word if token.is_word() && !is_prefix && !is_reserved(word) => {
                self.stand_in(b'x', span)
            }
            _ => self.copy(span),
        }
    }

    /// Keeps the quotes, the escapes and the fields, and writes `x` for each stretch between them.
    fn string(&mut self, span: Range<usize>) {
        let text = &self.input[span.clone()];
        let mut prefix =
            self.input[..span.start].iter().rev().take_while(|it| it.is_ascii_alphabetic());
        let has_fields = prefix.any(|letter| b"fFtT".contains(letter));
        let is_special = |byte: &u8| b"\"'\\".contains(byte) || has_fields && b"{}".contains(byte);
        let plain_length = |text: &[u8]| text.iter().position(is_special).unwrap_or(text.len());
        // A field may hold strings of its own, and an escape may hold a character's name.
        let is_intricate = |at: usize| match text[at..] {
            [b'\\', b'N', ..] => true,
            [b'{', ..] => {
                let field = text[at + 1..].iter().find(|it| is_special(it));
                field != Some(&b'}')
            }
            _ => false,
        };
        let mut at = 0;
        while at < text.len() {
            let rest = &text[at..];
            let plain = plain_length(rest);
            let length = match rest[0] {
                _ if plain > 0 => plain,
                _ if is_intricate(at) => rest.len(),
                b'{' => 1 + plain_length(&rest[1..]),
                b'\\' if matches!(rest.get(1), Some(b'n' | b't' | b'\\')) => 2,
                b'\\' => 1 + plain_length(&rest[1..]).min(ESCAPE_LENGTH),
                _ => 1,
            };
            let stretch = span.start + at..span.start + at + length;
            let field = &rest[1..length.max(1)];
            if plain > 0 {
                self.stand_in(b'x', stretch)
            } else if rest[0] == b'{' && is_plain_name(field) {
                self.copy(stretch.start..stretch.start + 1);
                self.stand_in(b'x', stretch.start + 1..stretch.end)
            } else {
                self.copy(stretch)
            }
            at += length;
        }
    }

    /// If a token opens a call's arguments or a display, adds the elements, and returns the index
    /// of the closing bracket.
    fn elements_after(&mut self, open: usize, end: usize) -> Option<usize> {
        let tokens = self.tokens;
        let Token { text: bracket, depth, .. } = tokens[open];
        // A subscript may be a type, which has a grammar of its own.
        let is_subscript = || open > 0 && ends_operand(tokens[open - 1].text);
        if !matches!(bracket, b"(" | b"[" | b"{") || bracket == b"[" && is_subscript() {
            return None;
        }
        let close = (open + 1..end).find(|&at| tokens[at].depth <= depth)?;
        let own = |range: Range<usize>| range.filter(move |&at| tokens[at].depth == depth + 1);
        // With one of these, the commas don't all stand between expressions.
        if own(open + 1..close)
            .any(|at| matches!(tokens[at].text, b"lambda" | b"for" | b"as" | b"yield"))
        {
            return None;
        }
        let mut start = open + 1;
        for comma in own(open + 1..close).filter(|&at| tokens[at].text == b",") {
            self.item(start..comma, bracket == b"{");
            let is_empty = std::mem::replace(&mut start, comma + 1) == comma;
            if !self.is_pattern && !is_empty {
                self.gaps.push((self.text.len(), Inner::Rest(comma..close)));
                self.copy(tokens[comma].start..tokens[comma].end());
                return Some(close);
            }
            self.token(comma);
        }
        self.item(start..close, bracket == b"{");
        Some(close)
    }

    /// Adds what stands between two commas: an element, `name=element` or `element: element`.
    pub(super) fn item(&mut self, range: Range<usize>, is_in_braces: bool) {
        let (tokens, first) = (self.tokens, range.start);
        let is_separator = |&at: &usize| match tokens[at].text {
            b":" => is_in_braces && tokens[at].depth == tokens[first].depth,
            b"=" => at == first + 1 && tokens[first].is_word(),
            _ => false,
        };
        let mut separators = range.clone().filter(is_separator);
        let Some(at) = separators.find(|&at| tokens[at + 1].text != b"=") else {
            return self.element(range);
        };
        self.element(first..at);
        self.token(at);
        self.element(at + 1..range.end);
    }

    fn element(&mut self, range: Range<usize>) {
        let tokens = &self.tokens[range.clone()];
        let is_expression = match tokens {
            [] => false,
            [first, ..] if matches!(first.text, b"*" | b"/") => false,
            // A lone name may be a parameter, a keyword or a target.
            [only] if only.is_word() => {
                only.text[0].is_ascii_digit() || matches!(only.text, b"True" | b"False" | b"None")
            }
            [first, ..] => !tokens.iter().any(|it| it.depth == first.depth && it.text == b":"),
        };
        match tokens {
            [first, .., last] | [first @ last] if is_expression => {
                self.gap(Inner::Element(range), first.start..last.end())
            }
            _ => self.code(range),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::tokens::tokens;

    fn outline_of(code: &str) -> String {
        let input = format!("{code}\n").into_bytes();
        let tokens: Vec<_> = tokens(&input).collect();
        let mut outline = Outline::new(&input, &tokens);
        outline.code(0..tokens.len());
        String::from_utf8(outline.text.to_vec()).unwrap()
    }

    #[test]
    fn only_what_bears_on_the_tree_is_left() {
        assert_eq!(outline_of(r#"total = add(price * 2, tax="low")"#), "x = x(x,)");
        assert_eq!(outline_of("assert rates[ 10 ] is not None"), "assert x[1] is not None");
        assert_eq!(outline_of("[f(a.b) for a, b in c]"), "[x(x) for x,x in x]");
        assert_eq!(outline_of(r#"rb'a b' f"to {a.b!r} and\n so""#), r#"rb'x' f"x{a.b!r}x\nx""#);
    }
}
