//! What has to be so of a file for a query to match in it.
//!
//! A predicate requires nothing unless it says so, and a negated one never does. So a new predicate
//! can't make a requirement too strict.

use std::sync::Arc;

use testvet_python::{NamePattern, Project};

#[derive(Clone, Default)]
pub(crate) enum Requirement {
    #[default]
    Nothing,
    /// The file, or a helper of it, spells one of these names.
    Name(Arc<[NamePattern]>),
    /// The same for one of these words, in any role.
    Word(Arc<[String]>),
    /// The site itself writes to an attribute or an entry.
    SiteWrites,
    /// Some test may run in several threads.
    ParallelTest,
    All(Arc<[Requirement]>),
    Any(Arc<[Requirement]>),
}

impl Requirement {
    pub(super) fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let parts: Arc<[_]> = parts.into_iter().filter(|it| !it.is_nothing()).collect();
        if parts.is_empty() { Self::Nothing } else { Self::All(parts) }
    }

    pub(super) fn any(options: impl IntoIterator<Item = Self>) -> Self {
        let options: Arc<[_]> = options.into_iter().collect();
        if options.iter().any(Self::is_nothing) { Self::Nothing } else { Self::Any(options) }
    }

    fn is_nothing(&self) -> bool {
        matches!(self, Self::Nothing)
    }

    /// What is left of it for a query that finds its match at another site.
    pub(super) fn elsewhere(&self) -> Self {
        match self {
            Self::SiteWrites => Self::Nothing,
            Self::All(parts) => Self::all(parts.iter().map(Self::elsewhere)),
            Self::Any(options) => Self::any(options.iter().map(Self::elsewhere)),
            other => other.clone(),
        }
    }

    /// Whether it can be met only at a site that writes.
    pub(crate) fn needs_write(&self) -> bool {
        !self.is_met(&mut |part| !matches!(part, Self::SiteWrites))
    }

    /// False if no code that the check of a file can get to has the names.
    pub(crate) fn may_be_met(&self, project: &Project) -> bool {
        self.is_met(&mut |part| match part {
            Self::Name(names) => names.iter().any(|name| project.may_name(name)),
            Self::Word(words) => words.iter().any(|word| project.has_word(word.as_bytes())),
            _ => true,
        })
    }

    /// Whether it can be met, given a test of its names and of its other single parts.
    pub(crate) fn is_met(&self, has: &mut impl FnMut(&Self) -> bool) -> bool {
        match self {
            Self::Nothing => true,
            Self::All(parts) => parts.iter().all(|it| it.is_met(has)),
            Self::Any(options) => options.iter().any(|it| it.is_met(has)),
            single => has(single),
        }
    }
}
