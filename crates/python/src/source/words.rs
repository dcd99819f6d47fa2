//! Where a file spells a word, with no regard to scope.

use std::ops::Range;

use super::vocabulary::Term;
use super::{Source, first_word, is_word_byte, start_of_text};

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
        let before = &self.before[start_of_text(self.before)..];
        let previous = before.trim_ascii_end().rsplit(|&byte| !is_word_byte(byte)).next();
        self.context == Context::Code && matches!(previous, Some(b"def" | b"class"))
    }
}

fn range_around(ranges: &[Range<usize>], offset: usize) -> Option<Range<usize>> {
    let last = ranges[..ranges.partition_point(|it| it.start <= offset)].last()?;
    if last.contains(&offset) { Some(last.clone()) } else { None }
}

impl Source {
    pub(crate) fn occurrences<'s>(&'s self, word: &[u8]) -> impl Iterator<Item = Occurrence<'s>> {
        self.occurrences_in(0..self.text().len(), word)
    }

    /// Whether it has a word outside comments. Its vocabulary rules out most, so asking often is cheap.
    pub(crate) fn spells(&self, word: &[u8]) -> bool {
        self.vocabulary().may_have(Term::word(word)) && self.occurrences(word).next().is_some()
    }

    /// The bytes of the logical line around each occurrence of a word.
    pub(crate) fn lines_with(&self, word: &[u8]) -> impl Iterator<Item = Range<usize>> {
        let may_have_it = self.vocabulary().may_have(Term::word(word));
        let found = may_have_it.then(|| self.occurrences(word)).into_iter().flatten();
        found.map(|it| self.logical_span_at(it.offset()))
    }

    /// False if it has the word only right after `def` or `class`, if at all.
    pub fn may_use(&self, word: &[u8]) -> bool {
        self.vocabulary().may_have(Term::used(word))
    }

    pub(crate) fn occurrences_in<'s>(
        &'s self,
        range: Range<usize>,
        word: &[u8],
    ) -> impl Iterator<Item = Occurrence<'s>> {
        let (text, first) = (self.text(), start_of_text(self.text()));
        let may_have_it = self.vocabulary.get().is_none_or(|it| it.may_have(Term::word(word)));
        let search = || memchr::memmem::find_iter(&text[range.clone()], word);
        let found = may_have_it.then(search).into_iter().flatten();
        let is_whole = move |&start: &usize| {
            let is_inside = start > first && is_word_byte(text[start - 1]);
            start >= first && !is_inside && first_word(&text[start..]).len() == word.len()
        };
        found.map(move |at| range.start + at).filter(is_whole).filter_map(|it| self.word_at(it))
    }

    /// Whether a word is the name in a `def` or `class` statement that is spaced as usual.
    pub(super) fn defines_at(&self, start: usize) -> bool {
        let before = &self.text()[..start];
        (before.ends_with(b"def ") || before.ends_with(b"class "))
            && self.word_at(start).is_some_and(|it| it.is_defined())
    }

    fn word_at(&self, start: usize) -> Option<Occurrence<'_>> {
        if range_around(self.comments(), start).is_some() {
            return None;
        }
        let (before, rest) = self.text().split_at(start);
        let string = range_around(&self.scan.strings, start);
        let context = string.map_or(Context::Code, |it| self.context_in_string(it, start));
        Some(Occurrence { word: first_word(rest), before, context })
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

    /// What is written between the quotes of each string in some bytes.
    pub(crate) fn strings_in(&self, range: Range<usize>) -> impl Iterator<Item = &[u8]> + use<'_> {
        let all = &self.scan.strings;
        let later = all[all.partition_point(|it| it.start < range.start)..].iter();
        later.take_while(move |it| it.end <= range.end).map(|string| {
            let quoted = &self.text()[string.clone()];
            let quotes = quoted.iter().take_while(|&&byte| byte == quoted[0]).count();
            quoted.get(quotes..quoted.len() - quotes).unwrap_or_default()
        })
    }

    /// The dotted names in the strings that hold nothing else, but for commas between them.
    pub(crate) fn dotted_strings_in(&self, range: Range<usize>) -> impl Iterator<Item = &[u8]> {
        let is_dotted =
            |it: &&[u8]| it.iter().all(|&byte| is_word_byte(byte) || b".,".contains(&byte));
        let names =
            self.strings_in(range).filter(is_dotted).flat_map(|it| it.split(|&byte| byte == b','));
        names.filter(|name| !first_word(name).is_empty())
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
