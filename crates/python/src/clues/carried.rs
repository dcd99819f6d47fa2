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
}

impl Carried {
    pub const ANYTHING: Self =
        Self { words: Clues::ALL, passed: Clues::ALL, sites: 0, fixture_sites: 0 };

    /// Any words, and an import that is handed on.
    pub const USUAL: Self =
        Self { words: Clues::ALL, passed: Clues::IMPORTED, sites: 0, fixture_sites: 0 };

    /// Returns whether anything was new.
    pub fn add(&mut self, other: Self) -> bool {
        let before = *self;
        self.words |= other.words;
        self.passed |= other.passed;
        self.sites |= other.sites;
        self.fixture_sites |= other.fixture_sites;
        *self != before
    }

    pub(super) fn through(self, link: Link) -> Self {
        match link {
            Link::Use => self,
            Link::Unasked if self.fixture_sites == 0 => Self::default(),
            Link::Fixture | Link::Unasked => Self { sites: self.fixture_sites, ..self },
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
