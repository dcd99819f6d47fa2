//! The triggers that rules spell out themselves.

use std::borrow::Cow;

use regex::bytes::Regex;
use testvet_python::internal::{Carried, Clues, Reading, Vocabulary, WordPattern};
use testvet_python::words;

use super::needs::Need;
use crate::rule::Rule;
use crate::rule::trigger::Clue;

struct LineClue {
    clue: Clues,
    line: Regex,
    under: Option<Regex>,
    /// The names that its rule looks for. The regex can't see through an alias of one.
    names: Carried,
}

#[derive(Default)]
pub(super) struct Written {
    lines: Vec<LineClue>,
}

impl Written {
    pub(super) fn add(&mut self, rule: &Rule, names: Carried, vocabulary: &mut Vocabulary) -> Need {
        if rule.triggers.is_empty() {
            return Need::NOTHING;
        }
        let mut need = |clue: &Clue| match clue {
            Clue::AnyWord(texts) => {
                let split =
                    |text: &Vec<u8>| words(text).map(|it| WordPattern::Word(it.into())).collect();
                Need::of_words(&texts.iter().map(split).collect::<Vec<_>>(), vocabulary)
            }
            Clue::Line { line, under } => {
                let clue = vocabulary.fresh();
                self.lines.push(LineClue { clue, line: line.clone(), under: under.clone(), names });
                Need::Any(clue)
            }
        };
        Need::either(
            rule.triggers
                .iter()
                .map(|all| Need::all(all.iter().map(&mut need).collect()))
                .collect(),
        )
    }

    /// Adds the clues of each line regex to the pieces that it matches.
    pub(super) fn find(&self, reading: &Reading, pieces: &mut [Clues]) {
        if self.lines.is_empty() {
            return;
        }
        let module = reading.module;
        for (piece, clues) in pieces.iter_mut().enumerate() {
            let (aliased, passed) =
                (clues.without(reading.spelled_in(piece)), reading.passed_in(piece));
            let is_hidden =
                |it: &&LineClue| aliased.has_any(it.names.words) || passed.has_any(it.names.passed);
            for line in self.lines.iter().filter(is_hidden) {
                *clues |= line.clue;
            }
        }
        // For each clue, the depth of the header that the current line is under.
        let mut headers = vec![None; self.lines.len()];
        for (index, line) in module.logical_lines().iter().enumerate() {
            let flat: Cow<[u8]> = module.flattened(line);
            let later = module.later_statements(line);
            let matches = |regex: &Regex| {
                regex.is_match(&flat) || later.iter().any(|it| regex.is_match(&flat[it.clone()]))
            };
            let is_header = flat.ends_with(b":") || !later.is_empty();
            for (clue, header) in self.lines.iter().zip(&mut headers) {
                header.take_if(|depth| *depth >= line.depth);
                if header.is_none() && is_header && clue.under.as_ref().is_some_and(matches) {
                    *header = Some(line.depth);
                }
                if (clue.under.is_none() || header.is_some()) && matches(&clue.line) {
                    pieces[module.piece_of_line(index)] |= clue.clue;
                }
            }
        }
    }
}
