//! The stated limits on input and budget. `docs/limits.md` gives the same figures.

use std::cell::Cell;

/// CPython's own limit. tree-sitter's scanner aborts the process at 511.
pub(crate) const MAX_INDENTS: usize = 100;
/// CPython's own limit.
pub(crate) const MAX_BRACKETS: usize = 200;
/// Nesting of the syntax tree, which a chain such as `a + b + ...` deepens without any bracket.
pub(crate) const MAX_TREE_DEPTH: usize = 10_000;
/// Steps of analysis for one checked file.
pub const MAX_STEPS: usize = 30_000_000;
/// Each test or other entry gives this many back, so that a long file of heavy tests is no error.
const STEPS_AN_ENTRY: usize = 500_000;
/// Steps of one run through one function. They are all kept, so this bounds memory.
pub const MAX_RUN_STEPS: usize = 2_000_000;

/// Helpers are followed this deep; past it, a call's effect is unknown.
pub(crate) const MAX_CALL_DEPTH: usize = 12;
/// How often one run enters one function from other helpers. This keeps a wide fan-out linear.
pub(crate) const MAX_ENTRIES: u32 = 64;
/// Once a fixture or a set-up method has taken this many steps, it follows no more calls. Each file
/// that uses it runs it again.
pub(crate) const MAX_SETUP_STEPS: u32 = 2_000;
/// A helper with more syntax nodes than this, some 300 lines, is mostly data. It is judged alone.
pub(crate) const MAX_HELPER_NODES: usize = 3_000;
/// A value with more alternatives than this is unknown.
pub(crate) const MAX_ALTERNATIVES: usize = 24;
/// A module-level name in more statements than this has unknown fields.
pub(crate) const MAX_MENTIONS: usize = 32;
/// A module-level name that is defined through a longer chain of others is unknown.
pub(crate) const MAX_NAME_CHAIN: usize = 64;
/// No real class has more bases than this; a generated one is cut short.
pub(crate) const MAX_ANCESTORS: usize = 128;
/// A longer string or sequence, computed from others, is unknown.
pub(crate) const MAX_COMPUTED_LENGTH: usize = 1 << 16;
/// Nested loops over known items run once for each item, up to this many rounds in all.
pub(crate) const MAX_ROUNDS: usize = 32;
/// Up to this many combinations of parameters all run. With more, each value runs at least once.
pub(crate) const MAX_COMBINATIONS: usize = 32;

/// Why a file is not checked.
#[derive(Debug, Clone, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Refusal {
    #[error("cannot read the file: {0}")]
    Unreadable(String),
    #[error("the file is larger than the limit of {0} bytes (the `max-file-size` setting)")]
    TooLarge(u32),
    #[error(
        "the file holds NUL bytes, so it is UTF-16 or binary, which Python can't run; \
         save it as UTF-8"
    )]
    NotText,
    #[error("line {0} is indented past the limit of {MAX_INDENTS} levels")]
    TooIndented(u32),
    #[error("line {0} nests brackets past the limit of {MAX_BRACKETS} levels")]
    TooManyBrackets(u32),
    #[error("the code at line {0} nests expressions past the limit of {MAX_TREE_DEPTH} levels")]
    TooDeep(u32),
}

/// What is left of one file's allowance of steps. It counts work, not time, so results repeat.
pub struct Budget(Cell<usize>);

impl Default for Budget {
    fn default() -> Self {
        Self(Cell::new(MAX_STEPS))
    }
}

impl Budget {
    /// Returns whether the work may go on.
    pub fn spend(&self, steps: usize) -> bool {
        self.0.set(self.0.get().saturating_sub(steps));
        !self.is_exhausted()
    }

    pub fn allow_for_entry(&self) {
        if !self.is_exhausted() {
            self.0.set(MAX_STEPS.min(self.0.get() + STEPS_AN_ENTRY));
        }
    }

    /// How many steps it lacks to be whole.
    pub fn used(&self) -> usize {
        MAX_STEPS - self.0.get()
    }

    pub fn is_exhausted(&self) -> bool {
        self.0.get() == 0
    }
}

/// Runs one level of a recursion whose depth the input decides.
pub fn deeper<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, level)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_give_steps_back_but_none_are_saved_up_or_revived() {
        let budget = Budget::default();
        for _ in 0..1000 {
            assert!(budget.spend(STEPS_AN_ENTRY / 2));
            budget.allow_for_entry();
        }
        assert!(!budget.spend(MAX_STEPS));
        budget.allow_for_entry();
        assert!(budget.is_exhausted());
    }
}
