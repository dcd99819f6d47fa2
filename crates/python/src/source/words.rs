//! Where a file spells a word, with no regard to scope.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::FxBuildHasher;

use super::{Source, first_word, is_word_byte, words};

/// What a word outside comments is part of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Context {
    Code,
    /// An f-string's field, or a string that is only a dotted name. It may refer to something.
    QuotedName,
    /// Any other string that is used for something.
    Prose,
    /// A string that is a statement of its own.
    Docstring,
}

pub(crate) struct Occurrence<'s> {
    pub(crate) word: &'s [u8],
    /// All of the file before it.
    pub(crate) before: &'s [u8],
    pub(crate) context: Context,
}

impl Occurrence<'_> {
    pub(crate) fn offset(&self) -> usize {
        self.before.len()
    }

    pub(crate) fn is_attribute(&self) -> bool {
        self.context == Context::Code && self.before.ends_with(b".")
    }

    /// Whether it is the name in a `def` or `class` statement.
    pub(crate) fn is_defined(&self) -> bool {
        let previous = self.before.trim_ascii_end().rsplit(|&byte| !is_word_byte(byte)).next();
        self.context == Context::Code && matches!(previous, Some(b"def" | b"class"))
    }

    /// Whether it could stand for a variable, an attribute or a module.
    pub(crate) fn is_name(&self) -> bool {
        matches!(self.context, Context::Code | Context::QuotedName)
    }
}

fn range_around(ranges: &[Range<usize>], offset: usize) -> Option<Range<usize>> {
    let last = ranges[..ranges.partition_point(|it| it.start <= offset)].last()?;
    if last.contains(&offset) { Some(last.clone()) } else { None }
}

impl Source {
    pub(crate) fn occurrences<'s>(&'s self, word: &[u8]) -> impl Iterator<Item = Occurrence<'s>> {
        let filter = self.word_filter.get_or_init(|| WordFilter::new(self.text()));
        self.occurrences_in(0..if filter.may_hold(word) { self.text().len() } else { 0 }, word)
    }

    pub(crate) fn occurrences_in<'s>(
        &'s self,
        range: Range<usize>,
        word: &[u8],
    ) -> impl Iterator<Item = Occurrence<'s>> {
        self.words_holding(range, word).filter(move |it| it.word == word)
    }

    /// The words in some bytes that have this text in them.
    pub(crate) fn words_holding<'s>(
        &'s self,
        range: Range<usize>,
        part: &[u8],
    ) -> impl Iterator<Item = Occurrence<'s>> {
        let found = memchr::memmem::find_iter(&self.text()[range.clone()], part);
        found.filter_map(move |at| self.word_at(range.start + at))
    }

    fn word_at(&self, offset: usize) -> Option<Occurrence<'_>> {
        if range_around(self.comments(), offset).is_some() {
            return None;
        }
        let text = self.text();
        let start =
            offset - text[..offset].iter().rev().take_while(|&&it| is_word_byte(it)).count();
        let string = range_around(&self.scan.strings, offset);
        let context = string.map_or(Context::Code, |it| self.context_in_string(it, offset));
        Some(Occurrence { word: first_word(&text[start..]), before: &text[..start], context })
    }

    fn context_in_string(&self, string: Range<usize>, offset: usize) -> Context {
        let (text, line) = (self.text(), self.logical_span_at(offset));
        let is_interpolated = super::scan::is_interpolated(text, string.start);
        let is_in_field = is_interpolated
            && text[string.start..offset].contains(&b'{')
            && text[offset..string.end].contains(&b'}');
        let is_part_of_name = |byte: &u8| {
            is_word_byte(*byte)
                || b"\"'.:".contains(byte)
                || is_interpolated && b"{}".contains(byte)
        };
        let prefix = first_word(&text[line.clone()]);
        if !is_interpolated && string == (line.start + prefix.len()..line.end) && prefix.len() < 3 {
            Context::Docstring
        } else if is_in_field || text[string].iter().all(is_part_of_name) {
            Context::QuotedName
        } else {
            Context::Prose
        }
    }

    /// The strings in some bytes that hold nothing but a dotted name, without their quotes.
    pub(crate) fn dotted_strings_in(&self, range: Range<usize>) -> impl Iterator<Item = &[u8]> {
        let all = &self.scan.strings;
        let later = all[all.partition_point(|it| it.start < range.start)..].iter();
        later.take_while(move |it| it.end <= range.end).filter_map(|string| {
            let quoted = &self.text()[string.clone()];
            let quotes = quoted.iter().take_while(|&&byte| byte == quoted[0]).count();
            let content = quoted.get(quotes..quoted.len() - quotes)?;
            let is_dotted = content.iter().all(|&byte| is_word_byte(byte) || byte == b'.');
            if is_dotted && !first_word(content).is_empty() { Some(content) } else { None }
        })
    }
}

/// A Bloom filter: it may claim a word that a text doesn't have, but never misses one.
pub(crate) struct WordFilter(Vec<u64>);

impl WordFilter {
    pub(crate) fn new(text: &[u8]) -> Self {
        let mut filter = Self(vec![0; (text.len() / 100 + 1).next_power_of_two()]);
        for word in words(text) {
            let (slot, bits) = filter.bits_of(word);
            filter.0[slot] |= bits;
        }
        filter
    }

    fn bits_of(&self, word: &[u8]) -> (usize, u64) {
        let hash = FxBuildHasher.hash_one(word);
        let bits = [0, 6, 12, 18].iter().fold(0, |bits, shift| bits | 1 << (hash >> shift & 63));
        ((hash >> 24) as usize & (self.0.len() - 1), bits)
    }

    pub(crate) fn may_hold(&self, word: &[u8]) -> bool {
        let (slot, bits) = self.bits_of(word);
        self.0[slot] & bits == bits
    }
}

#[cfg(test)]
mod tests {
    use super::Context::*;
    use super::*;

    #[test]
    fn each_whole_word_outside_comments_has_a_context() {
        let source = Source::of("r'The x'\nx(xx, 'a.x', 'an x', f'x is {x}')  # x");
        let contexts: Vec<_> = source.occurrences(b"x").map(|it| it.context).collect();
        assert_eq!(contexts, [Docstring, Code, QuotedName, Prose, Prose, QuotedName]);
        assert_eq!(source.dotted_strings_in(0..99).collect::<Vec<_>>(), [b"a.x"]);
    }
}
