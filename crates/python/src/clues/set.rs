//! The words that rules look for, and sets of them.

use std::ops::{BitOr, BitOrAssign};

use rustc_hash::FxHashMap;

use crate::semantic::names::{NamePattern, fits_glob};

/// One bit for each group of words. With more groups than bits, some share one, which only says too
/// much.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Clues([u64; 4]);

/// The first bits say what kind of thing a name is.
const KINDS: usize = 8;
const BITS: usize = 256;

impl Clues {
    pub const NONE: Self = Self([0; 4]);
    pub const ALL: Self = Self([u64::MAX; 4]);
    /// A name whose last part alone may match a pattern, such as one with no binding.
    pub const LOOSE: Self = Self::bit(0);
    /// A function or class of the suite.
    pub const DEFINED: Self = Self::bit(1);
    /// Something assigned, which a call of a helper may have given any value.
    pub(super) const VARIABLE: Self = Self::bit(2);
    pub const IMPORTED: Self = Self::bit(3);
    /// A module or class of the suite, whose attributes are names in turn.
    pub(super) const OWNER: Self = Self::bit(4);

    /// Some function, lambda or class of the suite is handed on as a value.
    pub const FUNCTION: Self = Self::bit(5);

    /// A method calls a test through `self`.
    pub(super) const CALLS_A_TEST: Self = Self::bit(6);

    /// The code may define a class with a decorator.
    pub const DECORATED_CLASS: Self = Self::bit(7);

    const fn bit(index: usize) -> Self {
        let mut bits = [0; 4];
        bits[index / 64] = 1 << (index % 64);
        Self(bits)
    }

    fn bits(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let index = self.0.iter().position(|&word| word != 0)?;
            let bit = 64 * index + self.0[index].trailing_zeros() as usize;
            self = self.without(Self::bit(bit));
            Some(bit)
        })
    }

    pub fn is_empty(self) -> bool {
        !self.has_any(Self::ALL)
    }

    pub fn has_any(self, other: Self) -> bool {
        (0..4).fold(0, |shared, index| shared | self.0[index] & other.0[index]) != 0
    }

    pub fn has_all(self, other: Self) -> bool {
        other.without(self).is_empty()
    }

    pub fn without(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] & !other.0[index]))
    }
}

impl BitOr for Clues {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }
}

impl BitOrAssign for Clues {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl FromIterator<Self> for Clues {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        parts.into_iter().fold(Self::NONE, BitOr::bitor)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum WordPattern {
    Word(Box<[u8]>),
    /// The text between its stars.
    Glob(Vec<Box<[u8]>>),
}

impl WordPattern {
    /// The parts of a name, with `None` where it has any number of them.
    pub fn parts_of(name: &NamePattern) -> Vec<Option<Self>> {
        let pattern = |pieces: &[Box<[u8]>]| match pieces {
            [word] => Self::Word(word.clone()),
            _ => Self::Glob(pieces.to_vec()),
        };
        name.parts().map(|part| part.map(pattern)).collect()
    }
}

#[derive(Default)]
pub struct Vocabulary {
    groups: FxHashMap<Vec<WordPattern>, Clues>,
    /// For each word, the clues of its groups.
    words: FxHashMap<Box<[u8]>, Clues>,
    globs: Vec<(Vec<Box<[u8]>>, Clues)>,
    /// The letters of each glob. Few words have them all, and that is quick to tell.
    letters: Vec<u64>,
    /// The arguments of each call of `add_name`, and its clue.
    names: Vec<[Clues; 4]>,
    /// For the bit of each clue, the indices of the names that have it as their key or holder.
    names_by_bit: FxHashMap<usize, Vec<usize>>,
    last_parts: Clues,
    count: usize,
}

impl Vocabulary {
    /// A clue that no word gives by itself.
    pub fn fresh(&mut self) -> Clues {
        self.count += 1;
        Clues::bit(KINDS + self.count % (BITS - KINDS))
    }

    pub fn add(&mut self, pattern: &WordPattern) -> Clues {
        self.add_any(vec![pattern.clone()])
    }

    /// One clue that any of some words gives.
    pub fn add_any(&mut self, group: Vec<WordPattern>) -> Clues {
        if let Some(&known) = self.groups.get(&group) {
            return known;
        }
        let clue = self.fresh();
        for pattern in &group {
            match pattern {
                WordPattern::Word(word) => *self.words.entry(word.clone()).or_default() |= clue,
                WordPattern::Glob(glob) => match self.globs.iter_mut().find(|it| it.0 == *glob) {
                    Some((_, clues)) => *clues |= clue,
                    None => {
                        self.letters.push(letters_of(&glob.concat()));
                        self.globs.push((glob.clone(), clue));
                    }
                },
            }
        }
        self.groups.insert(group, clue);
        clue
    }

    pub fn add_group(&mut self, words: &[&str]) -> Clues {
        self.add_any(words.iter().map(|it| WordPattern::Word(it.as_bytes().into())).collect())
    }

    /// One clue for handing on a dotted name, or the object that holds it: `before` has the clues
    /// of all the parts before its key, and `holder` those of the last of them.
    pub fn add_name(&mut self, before: Clues, key: Clues, holder: Clues) -> Clues {
        if let Some(known) = self.names.iter().find(|it| it[..3] == [before, key, holder]) {
            return known[3];
        }
        // These are never in one set with the clues of words, so they use the same bits.
        let clue = Clues::bit(KINDS + self.names.len() % (BITS - KINDS));
        for bit in (key | holder).bits() {
            self.names_by_bit.entry(bit).or_default().push(self.names.len());
        }
        self.names.push([before, key, holder, clue]);
        self.last_parts |= key | holder;
        clue
    }

    /// The clues of handing on a dotted name, given those of its last part and of any others.
    pub(super) fn handed_on(&self, others: Option<Clues>, last: Clues) -> Clues {
        if !last.has_any(self.last_parts) {
            return Clues::NONE;
        }
        let is_named = |&&[before, key, holder, _]: &&[Clues; 4]| {
            let is_holder =
                last.has_any(holder) && others.is_none_or(|it| it.has_any(before.without(holder)));
            is_holder
                || last.has_any(key)
                    && others.unwrap_or_default().has_all(if holder.is_empty() {
                        before
                    } else {
                        holder
                    })
        };
        let bits = last.without(Clues::ALL.without(self.last_parts)).bits();
        let candidates = bits.flat_map(|bit| &self.names_by_bit[&bit]).map(|&it| &self.names[it]);
        candidates.filter(is_named).map(|it| it[3]).collect()
    }

    pub(super) fn clues_of(&self, word: &[u8]) -> Clues {
        let mut clues = self.words.get(word).copied().unwrap_or_default();
        let lacking = !letters_of(word);
        for (letters, (glob, clue)) in self.letters.iter().zip(&self.globs) {
            if letters & lacking == 0 && fits_glob(glob, word) {
                clues |= *clue;
            }
        }
        clues
    }
}

fn letters_of(word: &[u8]) -> u64 {
    word.iter().fold(0, |letters, byte| letters | 1 << (byte % 64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn too_many_words_share_bits_and_none_is_lost() {
        let mut vocabulary = Vocabulary::default();
        let words: Vec<_> = (0..3 * BITS).map(|number| format!("w{number}")).collect();
        let clues: Vec<_> = words
            .iter()
            .map(|word| vocabulary.add(&WordPattern::Word(word.as_bytes().into())))
            .collect();
        for (word, clue) in words.iter().zip(clues) {
            assert_eq!(vocabulary.clues_of(word.as_bytes()), clue);
            assert!(!clue.is_empty() && !clue.has_any(Clues::LOOSE | Clues::OWNER));
        }
    }
}
