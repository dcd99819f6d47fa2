//! Whether a pattern could hold anywhere in an entry, told before that is followed.

use smallvec::SmallVec;
use testvet_python::internal::{Trace, Truth};

use super::{Hint, Needs, Pattern, Predicate, Relation};

/// Asks each predicate once, since the patterns of a pack share their conditions.
pub(crate) struct Prospect<'t, 'a> {
    trace: &'t Trace<'a>,
    answers: SmallVec<[(&'t Predicate, bool); 4]>,
}

impl<'t, 'a> Prospect<'t, 'a> {
    pub(crate) fn of(trace: &'t Trace<'a>) -> Self {
        Self { trace, answers: SmallVec::new() }
    }

    /// False if it needs something of the entry that is not so.
    pub(crate) fn may_hold(&mut self, pattern: &'t Pattern) -> bool {
        pattern.predicates.iter().all(|it| self.allows(it))
    }

    fn allows(&mut self, predicate: &'t Predicate) -> bool {
        match &predicate.hint {
            Hint::OfEntry(test) => {
                if let Some(known) = self.answers.iter().find(|it| std::ptr::eq(it.0, predicate)) {
                    return known.1;
                }
                let holds = test(self.trace) == Truth::from(!predicate.is_negated);
                self.answers.push((predicate, holds));
                holds
            }
            _ if predicate.is_negated || predicate.needs != Needs::Run => true,
            Hint::All(parts) => parts.iter().all(|it| self.allows(it)),
            Hint::Either(options) => options.iter().any(|it| self.allows(it)),
            Hint::Query(_, Relation::Is, calls) => {
                calls.iter().flat_map(|call| &call.query.patterns).any(|it| self.may_hold(it))
            }
            _ => true,
        }
    }
}
