//! One file's bytes, as logical lines, comments, words and imports.
//!
//! This is all that is needed to find a file's helpers, and to tell whether it is worth parsing.
//! Nothing here reads another file, or transcodes a byte.

mod file;
mod imports;
mod lines;
pub(crate) mod scan;
pub(crate) mod tokens;
pub(crate) mod vocabulary;
pub(crate) mod words;

pub use file::Source;
pub(crate) use imports::Import;
pub use lines::{LineIndex, Position};

pub(crate) const BOM: &[u8] = b"\xEF\xBB\xBF";

/// The offset after any byte order mark, which is no part of the first line or word.
fn start_of_text(text: &[u8]) -> usize {
    if text.starts_with(BOM) { BOM.len() } else { 0 }
}

/// Whether the byte can be part of an identifier, in UTF-8 or any encoding that extends ASCII.
pub fn is_word_byte(byte: u8) -> bool {
    static TABLE: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0;
        while byte < 256 {
            table[byte] = (byte as u8).is_ascii_alphanumeric() || byte as u8 == b'_' || byte >= 128;
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

/// The words of some text, those in strings and comments included.
pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| !is_word_byte(byte)).filter(|word| !word.is_empty())
}

pub(crate) fn first_word(text: &[u8]) -> &[u8] {
    &text[..text.iter().take_while(|&&byte| is_word_byte(byte)).count()]
}
