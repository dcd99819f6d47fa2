//! Splits a file into logical lines, comments and strings, about a hundred times faster than parsing it.

use std::ops::Range;

use super::{LineIndex, first_word, is_word_byte, start_of_text};
use crate::limits::{MAX_BRACKETS, MAX_INDENTS, Refusal};

/// One statement or block header, however many physical lines it takes.
#[derive(Debug, Clone, Copy)]
pub struct LogicalLine {
    start: u32,
    end: u32,
    /// How many blocks it is in.
    pub depth: u8,
    pub(crate) is_wrapped: bool,
}

impl LogicalLine {
    /// From its first token to its last, without a trailing comment.
    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Default)]
pub(crate) struct Scan {
    pub(crate) lines: Vec<LogicalLine>,
    pub(crate) comments: Vec<Range<usize>>,
    /// From quote to quote, without those inside f-strings.
    pub(crate) strings: Vec<Range<usize>>,
}

pub(crate) fn scan(text: &[u8]) -> Result<Scan, Refusal> {
    let line_of = |offset| LineIndex::new(text).line_of(offset);
    let mut scanner = Scanner::new(text, start_of_text(text));
    let mut lines = Vec::new();
    let mut indents = vec![0];
    while let Some(indent) = scanner.skip_to_code() {
        while indents.last() > Some(&indent) {
            indents.pop();
        }
        if indents.last() < Some(&indent) {
            indents.push(indent);
        }
        if indents.len() > MAX_INDENTS + 1 {
            return Err(Refusal::TooIndented(line_of(scanner.at)));
        }
        let line = scanner.logical_line(indents.len() as u8 - 1);
        lines.push(line.map_err(|TooDeep| Refusal::TooManyBrackets(line_of(scanner.at)))?);
    }
    Ok(Scan { lines, comments: scanner.comments, strings: scanner.strings })
}

/// The offset just past the string whose opening quote is at `quote`.
pub(crate) fn string_end(text: &[u8], quote: usize) -> usize {
    let mut scanner = Scanner::new(text, quote);
    scanner.string(0).map_or(text.len(), |()| scanner.at)
}

/// Whether the string whose opening quote is at `quote` has fields, as an f-string does.
pub(super) fn is_interpolated(text: &[u8], quote: usize) -> bool {
    let length = text[..quote].iter().rev().take(3).take_while(|&&byte| is_word_byte(byte)).count();
    matches!(
        text[quote - length..quote],
        [b'f' | b'F' | b't' | b'T']
            | [b'f' | b'F' | b't' | b'T', b'r' | b'R']
            | [b'r' | b'R', b'f' | b'F' | b't' | b'T']
    )
}

struct TooDeep;

struct Scanner<'a> {
    text: &'a [u8],
    at: usize,
    comments: Vec<Range<usize>>,
    strings: Vec<Range<usize>>,
}

const fn table_of(mut bytes: &[u8]) -> [bool; 256] {
    let mut table = [false; 256];
    while let [byte, others @ ..] = bytes {
        table[*byte as usize] = true;
        bytes = others;
    }
    table
}

/// The bytes at which something other than plain code may start.
static SIGNIFICANT: [bool; 256] = table_of(b"#\"'()[]{}\\\r\n");
/// The same in a string.
static SIGNIFICANT_IN_STRING: [bool; 256] = table_of(b"\"'{\\\r\n");

impl<'a> Scanner<'a> {
    fn new(text: &'a [u8], at: usize) -> Self {
        Self { text, at, comments: Vec::new(), strings: Vec::new() }
    }

    fn rest(&self) -> &'a [u8] {
        self.text.get(self.at..).unwrap_or_default()
    }

    /// Passes blank and comment lines, and returns the next line's indentation as tree-sitter
    /// measures it.
    fn skip_to_code(&mut self) -> Option<usize> {
        let mut indent = 0;
        loop {
            match self.rest() {
                [] => return None,
                [b' ', ..] => indent += 1,
                [b'\t', ..] => indent += 8,
                [b'\n' | b'\r' | b'\x0c', ..] | [b'\\', b'\n' | b'\r', ..] => indent = 0,
                [b'#', ..] => {
                    self.comment();
                    continue;
                }
                _ => return Some(indent),
            }
            self.at += 1;
        }
    }

    fn comment(&mut self) {
        let start = self.at;
        self.at += memchr::memchr2(b'\n', b'\r', self.rest()).unwrap_or(self.rest().len());
        self.comments.push(start..self.at);
    }

    fn escape(&mut self) {
        let length = if self.rest().starts_with(b"\\\r\n") { 3 } else { 2 };
        self.at = self.text.len().min(self.at + length);
    }

    fn logical_line(&mut self, depth: u8) -> Result<LogicalLine, TooDeep> {
        let start = self.at;
        let mut brackets = 0;
        let mut first_decorator = None;
        loop {
            self.at += self.rest().iter().take_while(|&&byte| !SIGNIFICANT[byte as usize]).count();
            let Some(&byte) = self.rest().first() else { break };
            match byte {
                b'#' | b'\n' | b'\r' if brackets == 0 => break,
                b'#' => self.comment(),
                b'\n' | b'\r' => {
                    let line_end = self.at;
                    self.at +=
                        self.rest().iter().take_while(|byte| byte.is_ascii_whitespace()).count();
                    // No definition can stand in brackets: one was left open, and the rest is still
                    // worth reading.
                    if matches!(first_word(self.rest()), b"def" | b"class")
                        || self.rest().starts_with(b"async def ")
                    {
                        self.at = first_decorator.unwrap_or(line_end);
                        self.forget_from(self.at);
                        break;
                    }
                    if self.rest().starts_with(b"@") {
                        first_decorator.get_or_insert(line_end);
                    }
                }
                b'"' | b'\'' => {
                    let quote = self.at;
                    self.string(brackets)?;
                    self.strings.push(quote..self.at);
                }
                b'\\' => self.escape(),
                _ => {
                    match byte {
                        b'(' | b'[' | b'{' if brackets == MAX_BRACKETS => return Err(TooDeep),
                        b'(' | b'[' | b'{' => brackets += 1,
                        b')' | b']' | b'}' => brackets = brackets.saturating_sub(1),
                        _ => {}
                    }
                    if brackets == 0 {
                        first_decorator = None;
                    }
                    self.at += 1;
                }
            }
        }
        let code = self.text[start..self.at].trim_ascii_end();
        let end = start + code.len();
        Ok(LogicalLine {
            start: start as u32,
            end: end as u32,
            depth,
            is_wrapped: memchr::memchr2(b'\n', b'\r', code).is_some(),
        })
    }

    fn forget_from(&mut self, offset: usize) {
        self.comments.truncate(self.comments.partition_point(|comment| comment.start < offset));
        self.strings.truncate(self.strings.partition_point(|string| string.start < offset));
    }

    /// Passes a string. One that is never closed ends with its line or, if triple-quoted, with the
    /// file.
    fn string(&mut self, brackets: usize) -> Result<(), TooDeep> {
        let start = self.at;
        if is_interpolated(self.text, self.at) {
            if self.string_body(true, brackets)? {
                return Ok(());
            }
            // A field was left open, and must not swallow the code after its string.
            self.at = start;
            self.forget_from(start);
        }
        self.string_body(false, brackets).map(drop)
    }

    /// Returns whether the string is closed.
    fn string_body(&mut self, interpolated: bool, brackets: usize) -> Result<bool, TooDeep> {
        let quote = self.text[self.at];
        let triple = [quote; 3];
        let delimiter = if self.rest().starts_with(&triple) { &triple[..] } else { &triple[..1] };
        self.at += delimiter.len();
        loop {
            let is_plain = |&&byte: &&u8| !SIGNIFICANT_IN_STRING[byte as usize];
            self.at += self.rest().iter().take_while(is_plain).count();
            match self.rest() {
                [] => return Ok(false),
                [b'\n' | b'\r', ..] if delimiter.len() == 1 => return Ok(false),
                [b'\\', b'{', ..] => self.at += 1,
                [b'\\', ..] => self.escape(),
                [b'{', b'{', ..] => self.at += 2,
                [b'{', ..] if interpolated => {
                    if !self.field(delimiter, brackets + 1)? {
                        return Ok(false);
                    }
                }
                [first, ..]
                    if *first == quote
                        && (delimiter.len() == 1 || self.rest().starts_with(&triple)) =>
                {
                    self.at += delimiter.len();
                    return Ok(true);
                }
                _ => self.at += 1,
            }
        }
    }

    /// Passes an f-string's `{expression:format}`, and returns whether it is closed.
    fn field(&mut self, delimiter: &[u8], outer: usize) -> Result<bool, TooDeep> {
        let mut inner = 0;
        let mut in_format = false;
        self.at += 1;
        loop {
            if outer + inner > MAX_BRACKETS {
                return Err(TooDeep);
            }
            let Some(&byte) = self.rest().first() else { return Ok(false) };
            let closed = match byte {
                b'}' if inner == 0 => {
                    self.at += 1;
                    return Ok(true);
                }
                b'{' if in_format => self.field(delimiter, outer + 1)?,
                _ if in_format && self.rest().starts_with(delimiter) => false,
                b'"' | b'\'' if !in_format => {
                    self.string_body(is_interpolated(self.text, self.at), outer + inner)?
                }
                b'#' if !in_format => {
                    self.comment();
                    true
                }
                _ => {
                    match byte {
                        _ if in_format => {}
                        b':' if inner == 0 => in_format = true,
                        b'(' | b'[' | b'{' => inner += 1,
                        b')' | b']' | b'}' => inner = inner.saturating_sub(1),
                        _ => {}
                    }
                    self.at += 1;
                    true
                }
            };
            if !closed {
                return Ok(false);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(text: &str) -> Vec<(u8, &str)> {
        scan(text.as_bytes())
            .unwrap()
            .lines
            .iter()
            .map(|line| (line.depth, &text[line.range()]))
            .collect()
    }

    #[test]
    fn brackets_strings_and_backslashes_join_lines() {
        assert_eq!(
            lines("if (a,\nb):  # c\n\n\tx = '''\n#'''\r\n\ty = \\\r\n1\rz"),
            [(0, "if (a,\nb):"), (1, "x = '''\n#'''"), (1, "y = \\\r\n1"), (0, "z")]
        );
    }

    #[test]
    fn f_strings_nest() {
        for code in
            [r##"f"{d["#"]}""##, r##"f"{x:#x} {{ {y:'>{w}}""##, "f'{a # }'\n}'", r#"rf"\{a["("]}""#]
        {
            assert_eq!(lines(&format!("{code}\nnext")), [(0, code), (0, "next")]);
        }
    }

    #[test]
    fn broken_code_does_not_swallow_the_next_definition() {
        assert_eq!(
            lines("f(a,\n@mark\ndef g(): pass"),
            [(0, "f(a,"), (0, "@mark"), (0, "def g(): pass")]
        );
        assert_eq!(lines("f'{a'\nb = 'c\nd"), [(0, "f'{a'"), (0, "b = 'c"), (0, "d")]);
    }

    #[test]
    fn limits_are_cpythons() {
        let nested = |depth| format!("{}{}", "(".repeat(depth), ")".repeat(depth));
        assert!(scan(nested(200).as_bytes()).is_ok());
        assert_eq!(scan(nested(201).as_bytes()).err(), Some(Refusal::TooManyBrackets(1)));
        let indented = |depth| {
            (0..=depth).map(|level| format!("{}if a:\n", " ".repeat(level))).collect::<String>()
        };
        assert!(scan(indented(100).as_bytes()).is_ok());
        assert_eq!(scan(indented(101).as_bytes()).err(), Some(Refusal::TooIndented(102)));
    }
}
