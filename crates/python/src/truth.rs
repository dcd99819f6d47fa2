//! Three-valued logic.

use std::ops::Not;

/// The answer to a question about code that was never run. `Unknown` never makes a finding.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Truth {
    No,
    Unknown,
    Yes,
}

impl Truth {
    pub fn is_yes(self) -> bool {
        self == Self::Yes
    }

    pub fn is_no(self) -> bool {
        self == Self::No
    }

    pub fn or(self, other: Self) -> Self {
        self.max(other)
    }

    pub fn and(self, other: Self) -> Self {
        self.min(other)
    }

    /// Whether the test holds for some item. Stops at the first for which it does.
    pub fn any<T>(items: impl IntoIterator<Item = T>, mut test: impl FnMut(T) -> Self) -> Self {
        let mut answer = Self::No;
        for item in items {
            answer = answer.or(test(item));
            if answer.is_yes() {
                break;
            }
        }
        answer
    }

    /// Whether the test holds for every item. Stops at the first for which it doesn't.
    pub fn all<T>(items: impl IntoIterator<Item = T>, mut test: impl FnMut(T) -> Self) -> Self {
        !Self::any(items, |item| !test(item))
    }

    pub fn known(self) -> Option<bool> {
        match self {
            Self::No => Some(false),
            Self::Unknown => None,
            Self::Yes => Some(true),
        }
    }
}

impl Not for Truth {
    type Output = Self;

    fn not(self) -> Self {
        self.known().map(|holds| !holds).into()
    }
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

impl From<Option<bool>> for Truth {
    fn from(holds: Option<bool>) -> Self {
        holds.map_or(Self::Unknown, Self::from)
    }
}

#[cfg(test)]
mod tests {
    use super::Truth::{self, No, Unknown, Yes};

    #[test]
    fn unknown_only_counts_when_nothing_else_decides() {
        assert_eq!(Truth::any([No, Unknown, Yes], |answer| answer), Yes);
        assert_eq!(Truth::any([No, Unknown], |answer| answer), Unknown);
        assert_eq!(Truth::all([Unknown, No], |answer| answer), No);
        assert_eq!(Truth::all([Yes, Unknown], |answer| answer), Unknown);
        assert_eq!(!Unknown, Unknown);
    }
}
