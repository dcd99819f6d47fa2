//! Whether a pattern and its predicates could hold in code that has only been skimmed.
//!
//! This mirrors the solver: each step calls `next` for each way in which it could hold, and the
//! search stops when that returns true. It may say "could" wrongly, but never "can't".

mod bounds;
mod relations;
mod shapes;
mod sketch;
mod values;

use bstr::ByteSlice;
use smallvec::SmallVec;
use testvet_python::internal::{
    Bindings, Carried, Givers, Reading, Skim, Truth, WordPattern, deeper,
};

use self::bounds::{Bound, Bounds};
use self::shapes::listings_for;
use self::sketch::{Sketch, SkimId};
use super::lexicon::{InVariable, Lexicon};
use crate::query::{Capture, Hint, Needs, Pattern, Predicate, Queries, Span};

/// A site that takes more steps than this could hold.
const MAX_STEPS: usize = 5000;
/// There is room on the stack for this many steps after each check of it.
const STEPS_A_CHECK: usize = 16;

type Next<'n, 'v, 'a> = &'n mut dyn FnMut(&mut Screen<'v, 'a>) -> bool;

/// What was found of a pattern in a piece.
#[derive(Default)]
pub(super) struct Sighting {
    /// It could hold by what the code spells.
    pub(super) is_spelt: bool,
    /// It could if a variable holds one of these.
    pub(super) by_variables: Vec<InVariable>,
}

pub(super) struct Screen<'v, 'a> {
    sketch: Sketch<'v, 'a>,
    bounds: Bounds,
    lexicon: &'v Lexicon,
    bindings: Bindings,
    /// All that is in reach, which a variable may hold.
    in_reach: Carried,
    /// What the current way has first taken a variable to hold.
    assumed: Option<InVariable>,
    sighting: Sighting,
    steps: usize,
}

impl<'v, 'a> Screen<'v, 'a> {
    pub(super) fn new(
        reading: &'v Reading<'v, 'a>,
        lexicon: &'v Lexicon,
        givers: Givers<'v, 'a>,
        in_reach: Carried,
    ) -> Self {
        let bindings = match givers {
            Givers::Nobody => Bindings::Lexical,
            _ => Bindings::Followed,
        };
        let (sketch, (bounds, sighting)) = (Sketch::new(reading, givers), Default::default());
        Self { sketch, bounds, lexicon, bindings, in_reach, assumed: None, sighting, steps: 0 }
    }

    pub(super) fn reading(&self) -> &'v Reading<'v, 'a> {
        self.sketch.reading
    }

    pub(super) fn in_reach(&self) -> Carried {
        self.in_reach
    }

    pub(super) fn turn_to(&mut self, piece: usize) {
        self.sketch.turn_to(piece);
    }

    /// Looks for a main pattern in the piece. `is_wanted` has the last word on each site.
    pub(super) fn look_for(
        &mut self,
        queries: &Queries,
        pattern: &Pattern,
        is_wanted: &mut dyn FnMut(Skim<'a>) -> bool,
    ) -> Sighting {
        self.bounds.reserve(queries.capture_names.len());
        let mut holds_at = |screen: &mut Self, root: SkimId| {
            screen.steps = 0;
            let mut is_kept = None;
            let is_over = screen.pattern(pattern, root, &mut |screen| {
                if !*is_kept.get_or_insert_with(|| is_wanted(screen.sketch.get(root))) {
                    return true;
                }
                let found = &mut screen.sighting.by_variables;
                found.extend(screen.assumed.filter(|it| !found.contains(it)));
                screen.assumed.is_none()
            });
            is_over && is_kept != Some(false)
        };
        let is_spelt = match listings_for(pattern) {
            // Such a pattern may span pieces.
            None if pattern.shape.spans_definitions => true,
            None => holds_at(self, SkimId::PIECE),
            Some(mut listings) => listings.any(|listing| {
                let mut roots = self.sketch.list(SkimId::PIECE, listing);
                roots.any(|root| self.may_start(pattern, root) && holds_at(self, root))
            }),
        };
        Sighting { is_spelt, ..std::mem::take(&mut self.sighting) }
    }

    fn is_spent(&mut self) -> bool {
        self.steps += 1;
        self.steps > MAX_STEPS
    }

    /// Does some work, and then takes back what it has bound.
    fn trying(&mut self, work: impl FnOnce(&mut Self) -> bool) -> bool {
        let mark = self.bounds.mark();
        let holds = work(self);
        self.bounds.undo(mark);
        holds
    }

    /// The quick part of [`Self::pattern`].
    fn may_start(&self, pattern: &Pattern, root: SkimId) -> bool {
        let (kind, tags) = self.sketch.looks_of(root);
        pattern.shape.root.may_be_in(kind, tags)
    }

    fn pattern(&mut self, pattern: &Pattern, root: SkimId, next: Next<'_, 'v, 'a>) -> bool {
        self.trying(|screen| {
            for &capture in &pattern.captures {
                screen.bounds.set(capture, None);
            }
            let mut then = |screen: &mut Self| screen.all(&pattern.predicates, next);
            if pattern.shape.is_rooted {
                screen.element(&pattern.shape.root, root, &pattern.captures, &mut then)
            } else {
                screen.blur(&pattern.shape.root, root, &pattern.captures) && then(screen)
            }
        })
    }

    fn all(&mut self, predicates: &[Predicate], next: Next<'_, 'v, 'a>) -> bool {
        let Some((first, rest)) = predicates.split_first() else { return next(self) };
        let mut go_on = |screen: &mut Self| screen.all(rest, next);
        if first.binds.is_empty() && matches!(first.hint, Hint::Either(_) | Hint::Query(..)) {
            // One way is as good as another, unless it rests on a variable.
            let (assumed, mut has_other_ways) = (self.assumed, false);
            let holds = self.predicate(first, &mut |screen| {
                has_other_ways = true;
                screen.assumed == assumed
            });
            if holds || !has_other_ways {
                return holds && go_on(self);
            }
        }
        self.predicate(first, &mut go_on)
    }

    fn predicate(&mut self, predicate: &Predicate, next: Next<'_, 'v, 'a>) -> bool {
        if self.is_spent() {
            return true;
        }
        if self.steps.is_multiple_of(STEPS_A_CHECK) {
            return deeper(|| self.predicate(predicate, next));
        }
        match &predicate.hint {
            Hint::Outline { .. } => self.outline(predicate, next),
            &Hint::Part { of, position: Some(position) } if predicate.is_negated => {
                !self.has_argument(of, position) && next(self)
            }
            _ if predicate.is_negated => next(self),
            Hint::All(parts) => self.all(parts, next),
            Hint::Either(options) => options.iter().any(|option| self.predicate(option, next)),
            Hint::Nothing | Hint::Text(_) | Hint::InTest | Hint::OfEntry(_) => {
                self.go_on_unscreened(predicate, next)
            }
            &(Hint::Names(subject, ..)
            | Hint::Imported(subject)
            | Hint::Query(subject, ..)
            | Hint::Part { of: subject, .. }
            | Hint::Definition { of: subject, .. }
            | Hint::Decorator { of: subject, .. }
            | Hint::Writes { site: subject, .. }) => match self.bounds.get(subject) {
                Some(bound) => self.about(predicate, bound, next),
                None => false,
            },
        }
    }

    fn go_on_with(&mut self, captures: &[Capture], bound: Bound, next: Next<'_, 'v, 'a>) -> bool {
        self.trying(|screen| {
            for &capture in captures {
                screen.bounds.set(capture, Some(bound));
            }
            next(screen)
        })
    }

    fn go_on_unscreened(&mut self, predicate: &Predicate, next: Next<'_, 'v, 'a>) -> bool {
        // A sub-query's captures never hide its user's.
        let keeps_own = matches!(predicate.hint, Hint::Query(..));
        self.trying(|screen| {
            for &capture in &predicate.binds {
                if !keeps_own || screen.bounds.get(capture).is_none() {
                    screen.bounds.set(capture, Some(Bound::Anything));
                }
            }
            next(screen)
        })
    }

    /// Goes on if a variable could hold what a predicate looks for.
    fn go_on_assuming(&mut self, wanted: InVariable, next: Next<'_, 'v, 'a>) -> bool {
        // One assumption is enough to note, and that of an import is the one met most often.
        let first = self.assumed.filter(|&it| it != InVariable::IMPORT).unwrap_or(wanted);
        if !wanted.is_met_by(&self.in_reach) || self.sighting.by_variables.contains(&first) {
            return false;
        }
        let before = self.assumed.replace(first);
        let holds = next(self);
        self.assumed = before;
        holds
    }

    /// Whether some code has all the words of one of these sets.
    fn may_spell(&self, id: SkimId, sets: &[Vec<WordPattern>]) -> bool {
        let text = self.sketch.get(id).text();
        let has = |word: &WordPattern| match word {
            WordPattern::Word(word) => text.contains_str(word),
            WordPattern::Glob(_) => true,
        };
        sets.iter().any(|set| set.iter().all(has))
    }

    fn outline(&mut self, predicate: &Predicate, next: Next<'_, 'v, 'a>) -> bool {
        let Hint::Outline { subjects, test, is_rough, words } = &predicate.hint else {
            return true;
        };
        let reading = self.sketch.reading;
        // What a helper has is kept for all the files that use it.
        if predicate.needs == Needs::File && !reading.is_checked() {
            return self.go_on_unscreened(predicate, next);
        }
        let mut spans = SmallVec::<[Span; 2]>::new();
        for &subject in subjects {
            match self.bounds.get(subject) {
                None => return false,
                Some(Bound::Code(id)) if self.sketch.get(id).kind.is_some() => {
                    let skim = self.sketch.get(id);
                    spans.push(Span { module: skim.module, range: skim.range() });
                }
                Some(Bound::Code(id))
                    if predicate.needs == Needs::Syntax
                        && !predicate.is_negated
                        && words.as_ref().is_some_and(|it| !self.may_spell(id, it)) =>
                {
                    return false;
                }
                Some(_) => return self.go_on_unscreened(predicate, next),
            }
        }
        match test(reading.suite, &spans) {
            (holds, _) if holds == Truth::from(predicate.is_negated) => false,
            (Truth::Unknown, _) if !is_rough => false,
            (_, Some(given)) if !predicate.binds.is_empty() => {
                let given = self.sketch.add(Skim::at(given.module, given.range));
                self.go_on_with(&predicate.binds, Bound::Code(given), next)
            }
            _ => self.go_on_unscreened(predicate, next),
        }
    }
}
