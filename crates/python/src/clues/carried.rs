//! What travels from a definition to its users.

use super::Clues;

/// One bit for each kind of site that the engine tells apart.
pub type SiteSet = u128;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Carried {
    pub words: Clues,
    /// The clues of what is handed on as a value.
    pub passed: Clues,
    /// The sites of all rules.
    pub sites: SiteSet,
    /// Those of them that also count for a test when they are in its fixture.
    pub fixture_sites: SiteSet,
    /// The words and values of fixtures that run unasked. They matter only to those sites.
    pub unasked_words: Clues,
    pub unasked_passed: Clues,
}

impl Carried {
    pub const ANYTHING: Self = Self {
        words: Clues::ALL,
        passed: Clues::ALL,
        sites: 0,
        fixture_sites: 0,
        unasked_words: Clues::NONE,
        unasked_passed: Clues::NONE,
    };

    /// Any words, and an import that is handed on.
    pub const USUAL: Self = Self { passed: Clues::IMPORTED, ..Self::ANYTHING };

    /// Returns whether anything was new.
    pub fn add(&mut self, other: Self) -> bool {
        let is_new = !self.words.has_all(other.words)
            || !self.passed.has_all(other.passed)
            || other.sites & !self.sites != 0
            || other.fixture_sites & !self.fixture_sites != 0
            || !self.unasked_words.has_all(other.unasked_words)
            || !self.unasked_passed.has_all(other.unasked_passed);
        self.words |= other.words;
        self.passed |= other.passed;
        self.sites |= other.sites;
        self.fixture_sites |= other.fixture_sites;
        self.unasked_words |= other.unasked_words;
        self.unasked_passed |= other.unasked_passed;
        is_new
    }

    pub(super) fn is_empty(self) -> bool {
        !Self::default().add(self)
    }

    /// As a rule that looks into fixtures sees it.
    pub fn with_unasked(self) -> Self {
        let (words, passed) = (self.words | self.unasked_words, self.passed | self.unasked_passed);
        Self { words, passed, ..self }
    }

    pub(super) fn through(self, link: Link) -> Self {
        match link {
            Link::Use => self,
            Link::Unasked if self.fixture_sites == 0 => Self::default(),
            Link::Unasked => Self {
                words: Clues::NONE,
                passed: Clues::NONE,
                sites: self.fixture_sites,
                fixture_sites: self.fixture_sites,
                unasked_words: self.words | self.unasked_words,
                unasked_passed: self.passed | self.unasked_passed,
            },
            Link::Fixture => Self { sites: self.fixture_sites, ..self },
        }
    }
}

impl FromIterator<Self> for Carried {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        let mut all = Self::default();
        for part in parts {
            all.add(part);
        }
        all
    }
}

#[derive(Clone, Copy)]
pub(super) enum Link {
    Use,
    Fixture,
    /// A fixture that runs without being asked for, and whose values reach no test.
    Unasked,
}
