//! A rough tokenizer, for the few questions that are asked of a line before it is parsed.

use super::scan::string_end;
use super::{first_word, is_word_byte};

/// A word, a string without its prefix, or one byte of punctuation.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Token<'a> {
    pub(crate) text: &'a [u8],
    pub(crate) start: usize,
    /// The brackets around it. A bracket is outside itself.
    pub(crate) depth: usize,
}

impl Token<'_> {
    pub(crate) fn is_word(&self) -> bool {
        is_word_byte(self.text[0])
    }

    pub(crate) fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

pub(crate) fn tokens(text: &[u8]) -> impl Iterator<Item = Token<'_>> {
    let (mut at, mut depth) = (0, 0usize);
    std::iter::from_fn(move || {
        loop {
            at += text.get(at..)?.iter().take_while(|it| it.is_ascii_whitespace()).count();
            let start = at;
            let byte = *text.get(at)?;
            at = match byte {
                b'#' => memchr::memchr2(b'\n', b'\r', &text[at..])
                    .map_or(text.len(), |length| at + length),
                b'"' | b'\'' => string_end(text, at),
                _ => at + first_word(&text[at..]).len().max(1),
            };
            let joins_lines = byte == b'\\' && matches!(text.get(at), Some(b'\n' | b'\r'));
            if byte == b'#' || joins_lines {
                continue;
            }
            depth = depth.saturating_sub(usize::from(matches!(byte, b')' | b']' | b'}')));
            let token = Token { text: &text[start..at], start, depth };
            depth += usize::from(matches!(byte, b'(' | b'[' | b'{'));
            return Some(token);
        }
    })
}
