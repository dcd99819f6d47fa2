//! The words that a file has outside its comments, as a set that is quick to make and to ask.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::{Source, is_word_byte, start_of_text};

/// A word's start of this length is noted too, for patterns such as `exec*`.
const START_LENGTH: usize = 4;

/// Something that a vocabulary can be asked for. It is hashed once, for any number of files.
#[derive(Clone, Copy)]
pub(crate) struct Term(u64);

impl Term {
    pub(crate) fn word(word: &[u8]) -> Self {
        Self(FxBuildHasher.hash_one(word))
    }

    /// The word where it could be a variable: in code or in an f-string, and not after a dot.
    pub(crate) fn variable(word: &[u8]) -> Self {
        Self::word(word).as_variable()
    }

    fn as_variable(self) -> Self {
        Self(self.0.rotate_left(29).wrapping_mul(0x9E37_79B9_7F4A_7C15))
    }

    /// The word anywhere but right after `def` or `class`.
    pub(crate) fn used(word: &[u8]) -> Self {
        Self::word(word).as_used()
    }

    fn as_used(self) -> Self {
        self.as_variable().as_variable()
    }

    /// Any word that starts so. `None` if that says too little.
    pub(crate) fn start(start: &[u8]) -> Option<Self> {
        let bytes = *start.first_chunk::<START_LENGTH>()?;
        Some(Self(FxBuildHasher.hash_one(u32::from_le_bytes(bytes))))
    }
}

/// A Bloom filter: once in some thousand times it claims a term that the file doesn't have, but it
/// never misses one.
pub(crate) struct Vocabulary(Vec<u64>);

impl Vocabulary {
    pub(crate) fn new(source: &Source) -> Self {
        let text = source.text();
        let mut vocabulary = Self(vec![0; (text.len() / 16 + 8).next_power_of_two()]);
        let mut strings = source.scan.strings.iter().peekable();
        let mut comments = source.comments().iter().peekable();
        let mut end = start_of_text(text);
        let mut previous = end;
        while let Some(gap) = text[end..].iter().position(|&byte| is_word_byte(byte)) {
            let start = end + gap;
            while comments.next_if(|it| it.end <= start).is_some() {}
            if let Some(comment) = comments.next_if(|it| it.start < start) {
                end = comment.end;
                continue;
            }
            end = start + super::first_word(&text[start..]).len();
            while strings.next_if(|it| it.end <= start).is_some() {}
            let string = strings.peek().filter(|it| it.start < start);
            let is_code = string.is_none_or(|it| super::scan::is_interpolated(text, it.start));
            let word = Term::word(&text[start..end]);
            vocabulary.add(word);
            if string.is_some() || !matches!(&text[previous..start], b"def " | b"class ") {
                vocabulary.add(word.as_used());
            }
            previous = start;
            if is_code && !text[..start].ends_with(b".") {
                vocabulary.add(word.as_variable());
            }
            if let Some(start) = Term::start(&text[start..end]) {
                vocabulary.add(start);
            }
        }
        vocabulary
    }

    fn bits_of(&self, Term(hash): Term) -> (usize, u64) {
        let bits = [0, 6, 12, 18].iter().fold(0, |bits, shift| bits | 1 << (hash >> shift & 63));
        ((hash >> 24) as usize & (self.0.len() - 1), bits)
    }

    fn add(&mut self, term: Term) {
        let (slot, bits) = self.bits_of(term);
        self.0[slot] |= bits;
    }

    pub(crate) fn may_have(&self, term: Term) -> bool {
        let (slot, bits) = self.bits_of(term);
        self.0[slot] & bits == bits
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_has_the_words_of_code_and_strings() {
        let source = Source::of("\u{feff}plain.attribute('quoted', f'{field}')  # spoken\nlast");
        let words = ["plain", "attribute", "quoted", "field", "spoken", "last"].map(str::as_bytes);
        let has = |term| source.vocabulary().may_have(term);
        assert_eq!(words.map(Term::word).map(has), [true, true, true, true, false, true]);
        assert_eq!(words.map(Term::variable).map(has), [true, false, false, true, false, true]);
        assert!(has(Term::start(b"attr").unwrap()) && !has(Term::start(b"tribute").unwrap()));
    }
}
