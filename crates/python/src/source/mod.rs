//! What can be told from a file's bytes without parsing them.

pub(crate) mod imports;
mod lines;
pub(crate) mod mentions;
pub(crate) mod outline;
pub(crate) mod scan;
pub(crate) mod tokens;

pub use lines::{LineIndex, Position};

pub(crate) const BOM: &[u8] = b"\xEF\xBB\xBF";

/// Whether the byte can be part of an identifier, in UTF-8 or any other encoding that extends ASCII.
pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80
}

/// The words of some text, those in strings and comments included.
pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| !is_word_byte(byte)).filter(|word| !word.is_empty())
}

pub(crate) fn first_word(text: &[u8]) -> &[u8] {
    &text[..text.iter().take_while(|&&byte| is_word_byte(byte)).count()]
}
