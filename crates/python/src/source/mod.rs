//! What can be told from one file's bytes without parsing them.
//!
//! A [`Source`] is split into logical lines and pieces at once. Its lexemes, definitions and
//! bindings are worked out on first use. Nothing here reads another file, or transcodes a byte.

pub(crate) mod bindings;
pub(crate) mod definitions;
mod file;
mod import_table;
pub(crate) mod imports;
pub(crate) mod lexemes;
mod lines;
pub(crate) mod pieces;
pub(crate) mod scan;
mod skeleton;
pub(crate) mod tag;
pub(crate) mod tokens;

pub(crate) use file::Source;
pub use lines::{LineIndex, Position};

pub(crate) const BOM: &[u8] = b"\xEF\xBB\xBF";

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
