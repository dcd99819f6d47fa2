//! All that a value may be, as far as the bindings of names tell.

use super::Clues;

/// Each may also be any of those before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// A plain value, or what unseen code has made.
    #[default]
    Opaque,
    /// A container, object or function of the suite. It may hold anything.
    Own,
    Imported,
}

/// A function's pedigree includes that of its results.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Pedigree {
    pub source: Source,
    /// Of the names that it is made from.
    pub clues: Clues,
    /// It may be a function or class of the suite.
    pub is_function: bool,
    /// So may what it returns.
    gives_function: bool,
}

impl Pedigree {
    pub(super) const PLAIN: Self = Self {
        source: Source::Opaque,
        clues: Clues::NONE,
        is_function: false,
        gives_function: false,
    };
    pub(super) const OWN: Self = Self { source: Source::Own, ..Self::PLAIN };
    pub(super) const ANY: Self = Self {
        source: Source::Imported,
        clues: Clues::ALL,
        is_function: true,
        gives_function: true,
    };

    pub(super) fn or(self, other: Self) -> Self {
        Self {
            source: self.source.max(other.source),
            clues: self.clues | other.clues,
            is_function: self.is_function || other.is_function,
            gives_function: self.gives_function || other.gives_function,
        }
    }

    pub(super) fn with(self, clues: Clues) -> Self {
        Self { clues: self.clues | clues, ..self }
    }

    /// That of a function which returns this.
    pub(super) fn returned(self) -> Self {
        Self { is_function: true, gives_function: self.is_function, ..self.or(Self::OWN) }
    }

    pub(super) fn called(self) -> Self {
        Self { is_function: self.gives_function, ..self }
    }

    pub(super) fn of_its_items(self) -> Self {
        if self.source == Source::Opaque { self } else { Self::ANY }
    }
}

/// Stops at the first that may be anything.
impl FromIterator<Self> for Pedigree {
    fn from_iter<I: IntoIterator<Item = Self>>(options: I) -> Self {
        let mut all = Self::PLAIN;
        for option in options {
            all = all.or(option);
            if all == Self::ANY {
                break;
            }
        }
        all
    }
}
