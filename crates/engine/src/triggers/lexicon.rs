//! The clues of the names that rules look for.

use rustc_hash::FxHashMap;
use testvet_python::NamePattern;
use testvet_python::internal::{
    Carried, Clues, IMPORTING_CALLS, Vocabulary, WRITING_CALLS, WordPattern,
};

use crate::query::{Hint, NameUse, Predicate};

/// A value of one of these can be written without naming it.
const DISPLAYS: [&str; 9] =
    ["bool", "bytes", "dict", "float", "int", "list", "set", "str", "tuple"];

/// How some dotted names show in code, which differ only in their keys.
pub(super) struct NameClues {
    /// The last part that is not just a wildcard.
    pub(super) key: Clues,
    /// Nothing follows that part.
    pub(super) ends_in_key: bool,
    pub(super) parts: Clues,
    /// Places are told apart by these.
    pub(super) last_two: Clues,
    /// Code has handed on one of them or, for a place, what holds it.
    handed_on: Clues,
}

/// The names of one predicate.
#[derive(Default)]
pub(super) struct Names {
    pub(super) each: Vec<NameClues>,
    pub(super) keys: Clues,
    /// The parts before their keys.
    pub(super) holders: Clues,
    pub(super) in_variable: InVariable,
    /// The same for a variable that is written through.
    pub(super) in_written_variable: InVariable,
}

/// What it takes for a variable to hold something.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct InVariable {
    /// One of these is handed on as a value.
    pub(super) passed: Clues,
    /// And, if there are any, one of these is spelt in reach.
    spelt: Clues,
    /// Or one of these, which make it, is in reach.
    makers: Clues,
}

impl InVariable {
    const NOTHING: Self = Self { passed: Clues::NONE, spelt: Clues::NONE, makers: Clues::NONE };
    pub(super) const IMPORT: Self = Self { passed: Clues::IMPORTED, ..Self::NOTHING };

    pub(super) const FUNCTION: Self = Self { passed: Clues::FUNCTION, ..Self::NOTHING };

    /// The class that a method runs in, which is given to it much as a value is.
    pub(super) const DECORATED_CLASS: Self =
        Self { makers: Clues::DECORATED_CLASS, ..Self::NOTHING };

    pub(super) fn is_met_by(&self, carried: &Carried) -> bool {
        let is_spelt = self.spelt.is_empty() || carried.words.has_any(self.spelt);
        carried.passed.has_any(self.passed) && is_spelt || carried.words.has_any(self.makers)
    }
}

impl Names {
    fn new(each: Vec<NameClues>, usage: NameUse) -> Self {
        let mut names = Self::default();
        for name in &each {
            names.keys |= name.key;
            names.holders |= name.last_two.without(name.key);
            names.in_written_variable.passed |= name.handed_on;
            if usage != NameUse::Is || !name.ends_in_key {
                names.in_variable.makers |= name.key;
            } else {
                names.in_variable.passed |= name.handed_on;
                names.in_variable.spelt |= name.key;
            }
        }
        if usage != NameUse::Within {
            names.in_written_variable = names.in_variable;
        }
        Self { each, ..names }
    }
}

/// The clues of all that the rules look for.
#[derive(Default)]
pub(super) struct Lexicon {
    pub(super) vocabulary: Vocabulary,
    /// By the address of a predicate. `None` if one of its names need not be spelt at all.
    names: FxHashMap<usize, Option<Names>>,
    /// The functions that reach an attribute whose name is computed.
    pub(super) by_computed_name: Clues,
    pub(super) writing_calls: Clues,
    /// One of those is handed on, as the method of something imported.
    writer: Clues,
    pub(super) importing_calls: Clues,
    pub(super) lambda: Clues,
}

fn address(predicate: &Predicate) -> usize {
    std::ptr::from_ref(predicate).addr()
}

impl Lexicon {
    pub(super) fn new() -> Self {
        let mut lexicon = Self::default();
        lexicon.by_computed_name = lexicon.vocabulary.add_group(&["getattr", "setattr", "delattr"]);
        lexicon.writing_calls = lexicon.vocabulary.add_group(&WRITING_CALLS);
        lexicon.writer =
            lexicon.vocabulary.add_name(Clues::IMPORTED, lexicon.writing_calls, Clues::NONE);
        lexicon.importing_calls = lexicon.vocabulary.add_group(&IMPORTING_CALLS);
        lexicon.lambda = lexicon.vocabulary.add_group(&["lambda"]);
        lexicon
    }

    /// What it takes for a variable to hold a method such as `os.environ.update`.
    pub(super) fn writer_in_variable(&self) -> InVariable {
        InVariable { passed: self.writer, ..InVariable::NOTHING }
    }

    pub(super) fn names_of(&self, predicate: &Predicate) -> Option<&Names> {
        self.names.get(&address(predicate))?.as_ref()
    }

    /// Learns the names of a predicate, if it has any.
    pub(super) fn add(&mut self, predicate: &Predicate) {
        if let Hint::Names(_, usage, patterns) = &predicate.hint
            && !self.names.contains_key(&address(predicate))
        {
            let names = families(patterns, *usage).map(|families| {
                Names::new(
                    families.into_iter().map(|it| self.clues_of(it, *usage)).collect(),
                    *usage,
                )
            });
            self.names.insert(address(predicate), names);
        }
    }

    fn clues_of(&mut self, family: Family, usage: NameUse) -> NameClues {
        let before: Vec<_> = family.before.iter().map(|it| self.vocabulary.add(it)).collect();
        let (holder, key) =
            (before.last().copied().unwrap_or_default(), self.vocabulary.add_any(family.keys));
        let all_before = before.iter().copied().collect();
        let handed_on = match usage {
            NameUse::Within => self.vocabulary.add_name(all_before, key, holder),
            NameUse::Is if family.ends_in_key => self.vocabulary.add_name(all_before, key, holder),
            _ => Clues::NONE,
        };
        let parts = all_before | key;
        NameClues { key, ends_in_key: family.ends_in_key, parts, last_two: holder | key, handed_on }
    }
}

/// Names that differ only in their keys. They share a clue, since there are few to go round.
struct Family {
    before: Vec<WordPattern>,
    keys: Vec<WordPattern>,
    ends_in_key: bool,
}

/// `None` if one of the names need not be spelt at all.
fn families(patterns: &[NamePattern], usage: NameUse) -> Option<Vec<Family>> {
    let is_word =
        |part: &WordPattern, text: &str| *part == WordPattern::Word(text.as_bytes().into());
    let mut families: Vec<Family> = Vec::new();
    for pattern in patterns {
        let parts = WordPattern::parts_of(pattern);
        let ends_in_key = parts.last()?.is_some();
        let mut before: Vec<_> = parts.into_iter().flatten().collect();
        let key = before.pop()?;
        if before.len() == 1 && is_word(&before[0], "builtins") {
            before.clear();
            if usage != NameUse::Is && DISPLAYS.iter().any(|name| is_word(&key, name)) {
                return None;
            }
        }
        match families.iter_mut().find(|it| it.before == before && it.ends_in_key == ends_in_key) {
            Some(family) => family.keys.push(key),
            None => families.push(Family { before, keys: vec![key], ends_in_key }),
        }
    }
    Some(families)
}
