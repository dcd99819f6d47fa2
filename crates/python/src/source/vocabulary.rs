//! The words that a file has outside its comments, as a set that is quick to make and to ask.

use std::hash::BuildHasher;
use std::ops::Range;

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

    /// The word where it could be a variable, which is anywhere but after a dot.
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
        // Most words come again soon, and in the same role. One that is here has had all its terms added.
        let mut recent = [0; 256];
        let mut code_start = start_of_text(text);
        for comment in source.comments().iter().chain([&(text.len()..text.len())]) {
            each_word(text, code_start..comment.start, |range| {
                let (before, word) = text[..range.end].split_at(range.start);
                let term = Term::word(word);
                let in_role = if before.ends_with(b".") { term } else { term.as_variable() };
                let slot = &mut recent[usize::from(in_role.0 as u8)];
                if *slot == in_role.0 {
                    return;
                }
                let starts = Term::start(word);
                [term, in_role].into_iter().chain(starts).for_each(|it| vocabulary.add(it));
                if !source.defines_at(range.start) {
                    vocabulary.add(term.as_used());
                    *slot = in_role.0;
                }
            });
            code_start = comment.end;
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

/// Visits the words in some bytes. A test of each byte would be mispredicted at both ends of every
/// word, so the ends are found 64 bytes at a time.
fn each_word(text: &[u8], range: Range<usize>, mut visit: impl FnMut(Range<usize>)) {
    let (mut start, mut is_in_word) = (0, false);
    for (chunk, offset) in text[range.clone()].chunks(64).zip(range.clone().step_by(64)) {
        let in_words = chunk.iter().rfold(0, |bits, &it| bits << 1 | u64::from(is_word_byte(it)));
        let mut ends = in_words ^ (in_words << 1 | u64::from(is_in_word));
        while ends != 0 {
            let at = offset + ends.trailing_zeros() as usize;
            if is_in_word {
                visit(start..at);
            }
            (start, is_in_word, ends) = (at, !is_in_word, ends & (ends - 1));
        }
    }
    if is_in_word {
        visit(start..range.end);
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
        assert_eq!(words.map(Term::variable).map(has), [true, false, true, true, false, true]);
        assert!(has(Term::start(b"attr").unwrap()) && !has(Term::start(b"tribute").unwrap()));
    }

    #[test]
    fn words_are_found_wherever_a_chunk_ends() {
        for indent in 0..130 {
            let text = format!("{}a bc.{}(d)e", " ".repeat(indent), "x".repeat(70));
            let (text, mut found) = (text.as_bytes(), Vec::new());
            each_word(text, 0..text.len(), |it| found.push(&text[it]));
            assert!(crate::source::words(text).eq(found), "{indent}");
        }
    }

    #[test]
    fn a_definition_is_no_use_unless_it_is_quoted() {
        let source = Source::of("def own(): exec('def quoted(): pass')");
        let words = ["own", "quoted", "exec"].map(str::as_bytes);
        assert_eq!(words.map(|it| source.may_use(it)), [false, true, true]);
    }
}
