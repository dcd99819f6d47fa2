//! The triggers that a rule spells out, compiled.

use regex::bytes::Regex;
use testvet_python::{NamePattern, is_word_byte};

use super::file::{self, Trigger};
use crate::problem::Complaint;
use crate::query::{Lists, expand, regex};

/// Something that a piece of source can be searched for without parsing it.
#[derive(Clone)]
pub(crate) enum Clue {
    AnyWord(Vec<Vec<u8>>),
    Line { line: Regex, under: Option<Regex> },
}

/// The clues that must all be found. One that can't be searched for is left out, so it counts as
/// found.
pub(super) fn compile(trigger: &Trigger, lists: &[&Lists]) -> Result<Vec<Clue>, Complaint> {
    let written = match trigger {
        Trigger::One(clue) => std::slice::from_ref(clue),
        Trigger::All(clues) => clues,
    };
    let keyword = |entry: &str| match NamePattern::new(entry) {
        Some(pattern) => pattern.keyword().map(<[u8]>::to_vec),
        None => Some(entry.as_bytes().to_vec()).filter(|text| !text.is_empty()),
    };
    let compile = |clue: &file::Clue| match clue {
        file::Clue::Word(word) => Ok(expand(lists, word)?
            .into_iter()
            .map(keyword)
            .collect::<Option<_>>()
            .map(Clue::AnyWord)),
        file::Clue::Line { line, under } => {
            let under = under.as_ref().map(|under| line_regex(under, lists)).transpose()?;
            Ok(Some(Clue::Line { line: line_regex(line, lists)?, under }))
        }
    };
    written.iter().filter_map(|clue| compile(clue).transpose()).collect()
}

/// In a regex, `$list` stands for the last part of any name in the list.
fn line_regex(written: &str, lists: &[&Lists]) -> Result<Regex, Complaint> {
    let mut pattern = String::new();
    let mut rest = written;
    while let Some(at) = rest.find('$') {
        let name =
            rest[at + 1..].bytes().take_while(|&byte| is_word_byte(byte) || byte == b'-').count();
        let (before, reference) = (&rest[..at], &rest[at..=at + name]);
        pattern.push_str(before);
        if name == 0 || before.ends_with('\\') {
            pattern.push_str(reference);
        } else {
            let last_part = |entry: &str| {
                regex::escape(entry.rsplit('.').next().unwrap_or(entry)).replace(r"\*", r"\w*")
            };
            // The last alternative never matches, and keeps an empty list from matching everything.
            let alternatives: Vec<_> = expand(lists, reference)?
                .into_iter()
                .map(last_part)
                .chain([r"[^\s\S]".to_owned()])
                .collect();
            pattern.push_str(&format!("(?:{})", alternatives.join("|")));
        }
        rest = &rest[at + name + 1..];
    }
    regex(&(pattern + rest)).map_err(|why| (why, None))
}
