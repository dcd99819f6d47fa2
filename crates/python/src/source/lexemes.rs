//! A whole file's words, strings and punctuation, with each word's occurrences linked.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::scan::{LogicalLine, string_end};
use super::tag::{Tag, Tags};
use super::{first_word, is_word_byte};

/// One of a file's distinct words.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WordId(u32);

impl WordId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Lexeme {
    start: u32,
    end: u32,
    /// For a word, its id. For an opening bracket or a string, the index past all that is in it.
    /// For a closing bracket, the index of the opening one.
    link: u32,
    /// For a word, the index of its previous occurrence.
    previous: u32,
    tag: Tag,
}

struct Word {
    range: Range<u32>,
    last_occurrence: u32,
    tag: Tag,
}

/// Lexemes are named by their index. The words in a string follow it, as if it were a bracket.
pub struct Lexemes {
    all: Vec<Lexeme>,
    /// For each logical line its first lexeme, and then the number of lexemes.
    line_starts: Vec<u32>,
    line_tags: Vec<Tags>,
    /// The lines whose brackets don't pair up, in order.
    unbalanced: Vec<usize>,
    words: Vec<Word>,
    ids: HashTable<WordId>,
}

impl Lexemes {
    pub(super) fn new(text: &[u8], lines: &[LogicalLine]) -> Self {
        let mut lexemes = Self {
            all: Vec::with_capacity(text.len() / 5),
            line_starts: Vec::with_capacity(lines.len() + 1),
            line_tags: Vec::with_capacity(lines.len()),
            unbalanced: Vec::new(),
            words: Vec::with_capacity(text.len() / 50),
            ids: HashTable::with_capacity(text.len() / 50),
        };
        let mut open = Vec::new();
        for (index, line) in lines.iter().enumerate() {
            lexemes.line_starts.push(lexemes.all.len() as u32);
            if !lexemes.add_line(&text[..line.range().end], line.range().start, &mut open) {
                lexemes.unbalanced.push(index);
            }
            let first = lexemes.line_starts[index] as usize;
            lexemes.line_tags.push(lexemes.tags_among(first..lexemes.all.len()));
        }
        lexemes.line_starts.push(lexemes.all.len() as u32);
        lexemes
    }

    /// Adds the line that runs from `at` to the end of `text`. Returns whether its brackets pair.
    fn add_line(&mut self, text: &[u8], mut at: usize, open: &mut Vec<usize>) -> bool {
        let mut is_balanced = true;
        while let Some(&byte) = text.get(at) {
            at = match byte {
                b' ' | b'\t' | b'\r' | b'\x0c' | b'\\' => at + 1,
                b'\n' => at + 1 + text[at + 1..].iter().take_while(|&&it| it == b' ').count(),
                b'#' => memchr::memchr2(b'\n', b'\r', &text[at..]).map_or(text.len(), |n| at + n),
                b'"' | b'\'' => self.add_string(text, at, at),
                b'0'..=b'9' => self.add(Tag::Number, at..number_end(text, at), NONE),
                b'.' if text.get(at + 1).is_some_and(u8::is_ascii_digit) => {
                    self.add(Tag::Number, at..number_end(text, at), NONE)
                }
                b'(' | b'[' | b'{' => {
                    open.push(self.all.len());
                    self.add(Tag::of_bracket(byte), at..at + 1, NONE)
                }
                b')' | b']' | b'}' => match open.pop() {
                    Some(opener) => {
                        self.all[opener].link = self.all.len() as u32 + 1;
                        self.add(Tag::Close, at..at + 1, opener as u32)
                    }
                    None => {
                        is_balanced = false;
                        at + 1
                    }
                },
                _ if is_word_byte(byte) => {
                    let end = at + first_word(&text[at..]).len();
                    if matches!(text.get(end), Some(b'"' | b'\'')) && is_prefix(&text[at..end]) {
                        self.add_string(text, at, end)
                    } else {
                        self.add_word(text, at..end, None)
                    }
                }
                _ => {
                    let (tag, length) = Tag::of_operator(&text[at..]);
                    self.add(tag, at..at + length, NONE)
                }
            };
        }
        is_balanced &= open.is_empty();
        for opener in open.drain(..) {
            self.all[opener].link = self.all.len() as u32;
        }
        is_balanced
    }

    /// Returns where the lexeme ends, as the other `add` functions do.
    fn add(&mut self, tag: Tag, range: Range<usize>, link: u32) -> usize {
        let (start, end) = (range.start as u32, range.end as u32);
        self.all.push(Lexeme { start, end, link, previous: NONE, tag });
        range.end
    }

    fn add_word(&mut self, text: &[u8], range: Range<usize>, quoted: Option<Tag>) -> usize {
        let (start, end) = (range.start as u32, range.end as u32);
        let spelling = &text[range.clone()];
        let words = &mut self.words;
        let entry = self.ids.entry(
            FxBuildHasher.hash_one(spelling),
            |id| words[id.index()].spelling(text) == spelling,
            |id| FxBuildHasher.hash_one(words[id.index()].spelling(text)),
        );
        let id = *entry.or_insert(WordId(words.len() as u32)).get();
        if id.index() == words.len() {
            words.push(Word {
                range: start..end,
                last_occurrence: NONE,
                tag: Tag::of_word(spelling),
            });
        }
        let word = &mut words[id.index()];
        let previous = std::mem::replace(&mut word.last_occurrence, self.all.len() as u32);
        self.all.push(Lexeme { start, end, link: id.0, previous, tag: quoted.unwrap_or(word.tag) });
        range.end
    }

    fn add_string(&mut self, text: &[u8], start: usize, quote: usize) -> usize {
        let end = string_end(text, quote);
        let has_prefix = |letters: &[u8]| text[start..quote].iter().any(|it| letters.contains(it));
        let is_interpolated = has_prefix(b"fFtT");
        let is_names = |byte: &u8| is_word_byte(*byte) || b"\"'.:".contains(byte);
        let is_names = text[quote..end]
            .iter()
            .all(|byte| is_names(byte) || is_interpolated && b"{}".contains(byte));
        // A `}` may be in a field's own string or stand for itself, so only the last is sure to end
        // a field.
        let own = &text[quote..end];
        let braces = if is_interpolated {
            memchr::memchr(b'{', own).zip(memchr::memrchr(b'}', own))
        } else {
            None
        };
        let fields = braces.map_or(0..0, |(first, last)| quote + first..quote + last);
        let index = self.all.len();
        self.add(if is_interpolated { Tag::FormatString } else { Tag::String }, start..end, NONE);
        let mut at = quote;
        while at < end {
            at = match text[at..end] {
                [b'\\', b'\\' | b'n' | b'r' | b't', ..] if !has_prefix(b"rR") => at + 2,
                [byte, ..] if is_word_byte(byte) => {
                    let tag =
                        if is_names || fields.contains(&at) { Tag::QuotedName } else { Tag::Prose };
                    self.add_word(text, at..at + first_word(&text[at..end]).len(), Some(tag))
                }
                _ => {
                    let is_gap = |&&byte: &&u8| !is_word_byte(byte) && byte != b'\\';
                    at + 1 + text[at + 1..end].iter().take_while(is_gap).count()
                }
            };
        }
        self.all[index].link = self.all.len() as u32;
        end
    }

    /// `Tag::End` for an index that is out of range.
    pub fn tag(&self, at: usize) -> Tag {
        self.all.get(at).map_or(Tag::End, |lexeme| lexeme.tag)
    }

    fn tags_among(&self, range: Range<usize>) -> Tags {
        let mut tags = Tags::default();
        for lexeme in &self.all[range] {
            tags.add(lexeme.tag);
        }
        tags.possible()
    }

    pub fn tags_of_line(&self, line: usize) -> Tags {
        self.line_tags[line]
    }

    pub fn tags_of_lines(&self, lines: Range<usize>) -> Tags {
        self.line_tags[lines].iter().copied().collect()
    }

    /// The tag of the lexeme before this one.
    pub fn tag_before(&self, at: usize) -> Tag {
        self.tag(at.wrapping_sub(1))
    }

    pub fn range(&self, at: usize) -> Range<usize> {
        self.all[at].start as usize..self.all[at].end as usize
    }

    /// The index past a lexeme and, for a bracket or string, all that is in it.
    pub fn after(&self, at: usize) -> usize {
        let lexeme = &self.all[at];
        if lexeme.tag.has_contents() { lexeme.link as usize } else { at + 1 }
    }

    /// The start of the word, string or pair of brackets that ends just before `end`.
    pub fn before(&self, end: usize) -> usize {
        let mut at = end - 1;
        while self.all[at].tag.is_quoted() {
            at -= 1;
        }
        if self.all[at].tag == Tag::Close { self.all[at].link as usize } else { at }
    }

    /// The lexemes of a range that are not in its brackets or strings.
    pub fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let mut next = range.start;
        std::iter::from_fn(move || {
            let at = next;
            if at >= range.end {
                return None;
            }
            next = self.after(at);
            Some(at)
        })
    }

    pub fn of_lines(&self, lines: Range<usize>) -> Range<usize> {
        self.line_starts[lines.start] as usize..self.line_starts[lines.end] as usize
    }

    pub fn of_line(&self, line: usize) -> Range<usize> {
        self.of_lines(line..line + 1)
    }

    /// The lexemes that start in a range of bytes.
    pub fn in_bytes(&self, bytes: Range<usize>) -> Range<usize> {
        let first_from = |offset| self.all.partition_point(|it| (it.start as usize) < offset);
        first_from(bytes.start)..first_from(bytes.end)
    }

    pub fn line_of(&self, at: usize) -> usize {
        self.line_starts.partition_point(|&start| start as usize <= at) - 1
    }

    pub fn is_balanced(&self, line: usize) -> bool {
        self.unbalanced.binary_search(&line).is_err()
    }

    pub fn word_at(&self, at: usize) -> Option<WordId> {
        let lexeme = &self.all[at];
        if lexeme.tag.is_word() { Some(WordId(lexeme.link)) } else { None }
    }

    pub fn words(&self) -> impl ExactSizeIterator<Item = WordId> + use<> {
        (0..self.words.len() as u32).map(WordId)
    }

    /// From the last to the first.
    pub fn occurrences(&self, word: WordId) -> impl Iterator<Item = usize> {
        let known = |at: u32| if at == NONE { None } else { Some(at as usize) };
        let last = known(self.words[word.index()].last_occurrence);
        std::iter::successors(last, move |&at| known(self.all[at].previous))
    }
}

impl Word {
    fn spelling<'t>(&self, text: &'t [u8]) -> &'t [u8] {
        &text[self.range.start as usize..self.range.end as usize]
    }
}

impl super::Source {
    /// The id of a word, if the file has it outside comments.
    pub(crate) fn find_word(&self, spelling: &[u8]) -> Option<WordId> {
        let hash = FxBuildHasher.hash_one(spelling);
        self.lexemes().ids.find(hash, |&id| self.spelling(id) == spelling).copied()
    }

    pub(crate) fn spelling(&self, word: WordId) -> &[u8] {
        self.lexemes().words[word.index()].spelling(&self.text)
    }

    pub(crate) fn lexeme_text(&self, at: usize) -> &[u8] {
        &self.text[self.lexemes().range(at)]
    }
}

fn is_prefix(word: &[u8]) -> bool {
    word.len() <= 2 && word.iter().all(|letter| b"rRbBuUfFtT".contains(letter)) && word != b"bu"
}

fn number_end(text: &[u8], start: usize) -> usize {
    let is_hex = matches!(text[start..], [b'0', b'x' | b'X', ..]);
    let mut has_point = false;
    for at in start..text.len() {
        match text[at] {
            b'.' if !has_point => has_point = true,
            b'+' | b'-' if !is_hex && matches!(text[at - 1], b'e' | b'E') => {}
            byte if is_word_byte(byte) => {}
            _ => return at,
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use crate::source::Source;

    #[test]
    fn brackets_and_strings_are_passed_in_one_step() {
        let source = Source::of("a(b, 'c d')[1e-3] >= rb'x' # e\n");
        let outermost = source.lexemes().outermost(source.lexemes().of_line(0));
        let texts: Vec<_> = outermost.map(|at| source.lexeme_text(at)).collect();
        assert_eq!(texts, [&b"a"[..], b"(", b"[", b">=", b"rb'x'"]);
    }

    #[test]
    fn words_are_found_in_strings_but_not_in_comments() {
        let source = Source::of("a = '\\na' # b\nf'{a}'");
        assert_eq!(source.lexemes().occurrences(source.find_word(b"a").unwrap()).count(), 3);
        assert_eq!(source.find_word(b"b"), None);
    }
}
