//! What a predicate needs of code in order to hold, in terms that can be checked without parsing.

use std::ops::Range;
use std::sync::Arc;

use testvet_python::internal::{Suite, Trace, Truth, WordPattern};
use testvet_python::{Module, NamePattern, Node};

use super::compile::{Call, Capture, Predicate};

/// Some code, parsed or not.
#[derive(Clone)]
pub(crate) struct Span<'a> {
    pub(crate) module: &'a Module,
    pub(crate) range: Range<usize>,
}

impl<'a> Span<'a> {
    pub(crate) fn of(node: Node<'a>) -> Self {
        Self { module: node.module(), range: node.range() }
    }

    pub(crate) fn text(&self) -> &'a [u8] {
        &self.module.text()[self.range.clone()]
    }
}

/// Whether something holds, and perhaps other code that it gives.
pub(crate) type Answer<'a> = (Truth, Option<Span<'a>>);

/// A test of some spans' text or outline.
pub(crate) type OutlineTest =
    Arc<dyn for<'a> Fn(&Suite<'a>, &[Span<'a>]) -> Answer<'a> + Send + Sync>;

/// A test of what is known of an entry before it is followed.
pub(crate) type EntryTest = Box<dyn Fn(&Trace) -> Truth + Send + Sync>;

pub(crate) enum Hint {
    /// It may hold anywhere.
    Nothing,
    All(Arc<[Predicate]>),
    Either(Arc<[Predicate]>),
    /// It is decided by the text and the outline alone, parsed or not.
    Outline {
        subjects: Vec<Capture>,
        test: OutlineTest,
        /// The test is not the predicate's own, and leaves some answers open that it has.
        is_rough: bool,
        words: Option<Vec<Vec<WordPattern>>>,
    },
    Names(Capture, NameUse, Arc<[NamePattern]>),
    /// A string that the code can get to has all the words of one of these sets.
    Text(Vec<Vec<WordPattern>>),
    Imported(Capture),
    /// It gives a value that is made of what its subject is.
    Part {
        of: Capture,
        /// It holds of any call that has an argument at this position.
        position: Option<usize>,
    },
    Definition {
        of: Capture,
    },
    Decorator {
        of: Capture,
    },
    Writes {
        site: Capture,
        place: Capture,
    },
    Query(Capture, Relation, Vec<Call>),
    /// The site is in a test's own body.
    InTest,
    /// It has the same answer at every site of an entry.
    OfEntry(EntryTest),
}

/// How a name shows in an expression that has to do with it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NameUse {
    /// The expression is that name.
    Is,
    /// It is made from the name.
    From,
    /// It is the name, or holds it.
    Holds,
    /// It lies in what the name stands for, perhaps under a computed key.
    Within,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Relation {
    Is,
    Inside,
    Contains,
    /// Without nested functions and classes.
    DirectlyContains,
    PrecededBy,
    FollowedBy,
    RunsInside,
    Reaches,
    RunsAfter,
    RunsBefore,
    OnEveryPath(testvet_python::internal::PathKind),
}
