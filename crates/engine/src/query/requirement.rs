//! What has to be so for a pattern to match, in terms that are quick to test.
//!
//! A predicate requires nothing unless it says so, and a negated one never does. So a new predicate
//! can't make a requirement too strict.

use std::sync::Arc;

use testvet_python::{NamePattern, Project};

#[derive(Clone, Default)]
pub(crate) enum Requirement {
    #[default]
    Nothing,
    /// Some value has one of these names.
    Name(Arc<[NamePattern]>),
    /// The site is a call of such a value.
    CalleeName(Arc<[NamePattern]>),
    /// Some code is one of these words.
    Word(Arc<[String]>),
    /// The site is a call whose callee ends in such a word.
    CalleeWord(Arc<[String]>),
    /// The site writes to an attribute or an entry.
    SiteWrites,
    /// The site changes a shared place.
    SiteChanges,
    /// Some test may run in several threads.
    ParallelTest,
    /// What follows may be about the package's code, whose words are not at hand.
    LeavesTheSuite,
    All(Arc<[Requirement]>),
    Any(Arc<[Requirement]>),
}

impl Requirement {
    pub(super) fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut parts: Vec<_> = parts.into_iter().filter(|it| !it.is_nothing()).collect();
        if let Some(last) = parts.iter().position(Self::leaves_the_suite) {
            parts.truncate(last + 1);
        }
        match &*parts {
            [] => Self::Nothing,
            [only] => only.clone(),
            _ => Self::All(parts.into()),
        }
    }

    pub(super) fn any(options: impl IntoIterator<Item = Self>) -> Self {
        let options: Arc<[_]> = options.into_iter().collect();
        match &*options {
            [only] => only.clone(),
            _ if options.iter().any(Self::leaves_the_suite) => Self::LeavesTheSuite,
            _ if options.iter().any(Self::is_nothing) => Self::Nothing,
            _ => Self::Any(options),
        }
    }

    fn leaves_the_suite(&self) -> bool {
        match self {
            Self::All(parts) => parts.iter().any(Self::leaves_the_suite),
            other => matches!(other, Self::LeavesTheSuite),
        }
    }

    fn is_nothing(&self) -> bool {
        matches!(self, Self::Nothing)
    }

    fn map(&self, change: &impl Fn(&Self) -> Self) -> Self {
        match self {
            Self::All(parts) => Self::all(parts.iter().map(|it| it.map(change))),
            Self::Any(options) => Self::any(options.iter().map(|it| it.map(change))),
            single => change(single),
        }
    }

    /// What is left of it for a query that finds its match at another site.
    pub(super) fn elsewhere(&self) -> Self {
        self.map(&|part| match part {
            Self::SiteWrites | Self::SiteChanges => Self::Nothing,
            Self::CalleeName(names) => Self::Name(names.clone()),
            Self::CalleeWord(words) => Self::Word(words.clone()),
            other => other.clone(),
        })
    }

    /// Only the parts that are about the site, and can be tested at each step of a run.
    pub(super) fn of_site(&self) -> Self {
        self.map(&|part| match part {
            Self::SiteWrites | Self::SiteChanges | Self::CalleeName(_) | Self::CalleeWord(_) => {
                part.clone()
            }
            _ => Self::Nothing,
        })
    }

    /// False if no code that the check of a file can get to has the names and words.
    pub(crate) fn may_be_met(&self, project: &Project) -> bool {
        self.is_met(&mut |part| match part {
            Self::Name(names) | Self::CalleeName(names) => {
                names.iter().any(|it| project.may_name(it))
            }
            Self::Word(words) | Self::CalleeWord(words) => {
                words.iter().any(|word| project.may_have_word(word.as_bytes()))
            }
            _ => true,
        })
    }

    /// Whether it can be met, given a test of its single parts.
    pub(crate) fn is_met(&self, has: &mut impl FnMut(&Self) -> bool) -> bool {
        match self {
            Self::Nothing => true,
            Self::All(parts) => parts.iter().all(|it| it.is_met(has)),
            Self::Any(options) => options.iter().any(|it| it.is_met(has)),
            single => has(single),
        }
    }
}
