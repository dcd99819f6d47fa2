//! The predicates that look for a sub-query's match near some code.

use testvet_python::internal::Skim;

use super::sketch::{Listing, SkimId};
use super::{Bound, Next, Screen, listings_for};
use crate::query::pattern::NodeTest;
use crate::query::{Call, Capture, Pattern, Predicate, Relation};

impl<'v, 'a> Screen<'v, 'a> {
    pub(super) fn related(
        &mut self,
        predicate: &Predicate,
        relation: Relation,
        calls: &[Call],
        subject: SkimId,
        next: Next<'_, 'v, 'a>,
    ) -> bool {
        if !calls.iter().all(|it| self.can_search(relation, it, self.sketch.get(subject))) {
            return self.go_on_unscreened(predicate, next);
        }
        calls.iter().any(|call| self.search(relation, call, subject, next))
    }

    /// Whether all the places at which a sub-query could match are known.
    fn can_search(&self, relation: Relation, call: &Call, subject: Skim) -> bool {
        let is_around = |pattern: &Pattern| {
            let mut has_block = pattern.shape.is_rooted;
            pattern.shape.root.each_first(&mut |test| {
                has_block &= matches!(test, NodeTest::Kind(it) if Skim::has_block(it.kind()))
            });
            has_block
        };
        let mut patterns = call.query.patterns.iter();
        match relation {
            Relation::Is | Relation::Contains | Relation::DirectlyContains => {
                patterns.all(|it| it.shape.is_site_root)
            }
            Relation::PrecededBy | Relation::FollowedBy => {
                let piece = self.sketch.get(SkimId::PIECE);
                std::ptr::eq(subject.module, piece.module)
                    && piece.lexemes().contains(&subject.lexemes().start)
                    && patterns.all(|it| it.shape.is_rooted && !it.shape.spans_definitions)
            }
            Relation::Inside => {
                (subject.kind.is_some() || subject.lines().len() == 1) && patterns.all(is_around)
            }
            _ => false,
        }
    }

    fn search(
        &mut self,
        relation: Relation,
        call: &Call,
        subject: SkimId,
        next: Next<'_, 'v, 'a>,
    ) -> bool {
        let (own, start) = (self.sketch.get(subject), self.bounds.mark());
        let mut resume = |screen: &mut Self| {
            if let Some(Bound::Code(site)) = screen.bounds.get(Capture::SITE)
                && !may_be_placed(relation, screen.sketch.get(site), own)
            {
                return false;
            }
            screen.trying(|screen| {
                screen.bounds.leave(call, start);
                next(screen)
            })
        };
        let region = match relation {
            Relation::Is => self.sketch.without_parentheses(subject),
            Relation::PrecededBy | Relation::FollowedBy => SkimId::PIECE,
            _ => subject,
        };
        let mut holds_at = |screen: &mut Self, pattern: &Pattern, root: SkimId| {
            screen.may_start(pattern, root)
                && screen.trying(|screen| {
                    screen.bounds.enter(call);
                    screen.pattern(pattern, root, &mut resume)
                })
        };
        call.query.patterns.iter().any(|pattern| {
            if relation == Relation::Is {
                return holds_at(self, pattern, region);
            }
            let mut holds_in = |listing| {
                self.sketch.list(region, listing).any(|root| holds_at(self, pattern, root))
            };
            if relation == Relation::Inside {
                return holds_in(Listing::Enclosing);
            }
            if let Some(mut listings) = listings_for(pattern) {
                return listings.any(holds_in);
            }
            let anywhere = self.sketch.blurred(region);
            holds_at(self, pattern, anywhere)
        })
    }
}

/// Whether a sub-query's site could lie where a relation wants it.
fn may_be_placed(relation: Relation, site: Skim, subject: Skim) -> bool {
    let (own, other) = (site.lexemes(), subject.lexemes());
    let are_exact = site.kind.is_some() && subject.kind.is_some();
    match relation {
        Relation::PrecededBy if are_exact => own.end <= other.start,
        Relation::FollowedBy if are_exact => own.start >= other.end,
        Relation::PrecededBy => own.start < other.end,
        Relation::FollowedBy => own.end > other.start,
        _ => own.start < other.end && other.start < own.end,
    }
}
