//! What kept a question from being answered, and what lies behind an answer.

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::Trace;
use crate::heap::{Atom, StepId};
use crate::interpret::ledger::Guarded;
use crate::syntax::{Definition, Node};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    Fixture,
    Base,
    /// A context manager or a decorator.
    Wrapper,
    /// A call that may put a place back.
    Call,
    /// A function that writes there under a key, or a value, that is not known.
    Write,
    /// A function that puts a place back on only some paths.
    Branch,
    /// A call that is handed a resource or a patcher, and may end it.
    Escape,
    /// A call that is handed an object, and may change its fields.
    Exposure,
    /// A helper past a bound on calls.
    Bound,
    /// A function of the package that the test may or may not reach.
    Reach,
}

/// Code that can't be seen, without which a question would have had an answer.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Doubt {
    pub cause: Cause,
    /// As a model would name it.
    pub name: String,
}

/// Why a predicate said what it did, for a person.
#[derive(Clone)]
pub struct Remark<'a> {
    pub text: String,
    pub node: Option<Node<'a>>,
}

impl<'a> Trace<'a> {
    /// Notes a doubt. Returns whether it stands: it doesn't while unseen code is taken to do nothing.
    pub fn doubts(&mut self, cause: Cause, name: impl AsRef<[u8]>) -> bool {
        self.doubt
            .get_or_insert_with(|| Doubt { cause, name: name.as_ref().to_str_lossy().into() });
        !self.ignores_unseen
    }

    /// A value's dotted name, with `*` for an owner that has none.
    pub(super) fn dotted_name(&mut self, atom: Atom) -> String {
        let name = self.run.heap.name_of(atom);
        let text = name.parts.join(&b'.').to_str_lossy().into_owned();
        match name.root {
            _ if text.is_empty() => "an unknown value".to_owned(),
            crate::project::names::Root::Unknown => format!("*.{text}"),
            crate::project::names::Root::Defined(first) => {
                name.parts[first..].join(&b'.').to_str_lossy().into_owned()
            }
            _ => text,
        }
    }

    /// Whether a bound kept the run from following one of some steps.
    pub fn is_cut_off(&mut self, steps: &[StepId]) -> bool {
        let Some(&step) = steps.iter().find(|it| self.run.steps.cut_off.contains(it)) else {
            return false;
        };
        let callee = self.node(step).child(crate::Field::Function).unwrap_or(self.node(step));
        self.doubts(Cause::Bound, callee.text().lines().next().unwrap_or_default())
    }

    pub(super) fn remark_on(&mut self, verb: &str, step: StepId) {
        let fixture = self
            .callers(step)
            .first()
            .filter(|it| it.step.is_none())
            .and_then(|it| Definition::of(it.function));
        let text = match fixture.map(|it| (it.name().as_bstr(), self.run.suite.as_fixture(it))) {
            Some((name, Some(fixture))) if fixture.is_autouse => {
                format!("{verb} by the autouse fixture `{name}`")
            }
            Some((name, Some(_))) => format!("{verb} by the fixture `{name}`"),
            Some((name, None)) => format!("{verb} by `{name}`"),
            None => verb.to_owned(),
        };
        self.remark = Some(Remark { text, node: Some(self.node(step)) });
    }

    pub(super) fn remark_on_guard(&mut self, guard: Guarded<'a>) {
        let (text, node) = match guard {
            Guarded::Since(step) | Guarded::Perhaps(step) => {
                return self.remark_on("restored", step);
            }
            Guarded::Decorator(node) => ("restored by a decorator".to_owned(), Some(node)),
            Guarded::Fixture(name) => {
                (format!("restored by the fixture `{}`", String::from_utf8_lossy(&name)), None)
            }
            Guarded::Base => ("restored by a base class".to_owned(), None),
        };
        self.remark = Some(Remark { text, node });
    }
}
