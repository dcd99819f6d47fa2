//! Whether a pattern and its predicates could hold in code that has only been skimmed.
//!
//! This mirrors the solver: each step calls `next` for each way in which it could hold, and the
//! search stops when that returns true. It may say "could" wrongly, but never "can't".

use smallvec::{SmallVec, smallvec};
use testvet_python::internal::{
    Bindings, Carried, Clues, Definition, Reading, Skim, Truth, deeper,
};
use testvet_python::{Field, Kind};

use super::needs::{InVariable, Lexicon, address};
use super::shapes::listing_for;
use super::sketch::{Listing, Sketch, SkimId};
use crate::query::pattern::NodeTest;
use crate::query::{Call, Capture, Hint, NameUse, Pattern, Predicate, Relation, Span};

/// A site that takes more steps than this could hold.
const MAX_STEPS: usize = 5000;

#[derive(Clone, Copy)]
pub(super) enum Bound {
    Anything,
    /// That node or, if its kind is not known, any in it.
    Code(SkimId),
    /// A value that is made of what the code means.
    Value(SkimId),
    /// The code's own value.
    ValueOf(SkimId),
    /// The attribute or entry that the code assigns to.
    Place(SkimId),
}

/// For each capture, `None` if it is unbound.
pub(super) type Bounds = SmallVec<[Option<Bound>; 16]>;
pub(super) type Next<'n, 'v, 'a> = &'n mut dyn FnMut(&mut Screen<'v, 'a>, &mut Bounds) -> bool;

/// What was found of a pattern in a piece.
#[derive(Default)]
pub(super) struct Sighting {
    /// It could hold by what the code spells.
    pub(super) is_spelt: bool,
    /// It could if a variable holds what one of these predicates looks for.
    pub(super) by_variables: SmallVec<[usize; 2]>,
}

pub(super) struct Screen<'v, 'a> {
    pub(super) sketch: Sketch<'v, 'a>,
    lexicon: &'v Lexicon,
    bindings: Bindings,
    /// All that is in reach, which a variable may hold.
    in_reach: Carried,
    /// The address of the first predicate on the current way that rests on a variable.
    assumed: Option<usize>,
    steps: usize,
}

impl<'v, 'a> Screen<'v, 'a> {
    pub(super) fn new(
        reading: &'v Reading<'v, 'a>,
        lexicon: &'v Lexicon,
        bindings: Bindings,
        in_reach: Carried,
    ) -> Self {
        Self { sketch: Sketch::new(reading), lexicon, bindings, in_reach, assumed: None, steps: 0 }
    }

    /// Looks for a main pattern in a piece, among the nodes of its listing.
    pub(super) fn look_for(
        &mut self,
        pattern: &Pattern,
        listing: Option<Listing>,
        captures: usize,
        piece: SkimId,
    ) -> Sighting {
        let mut sighting = Sighting::default();
        let mut record = |screen: &mut Self, _: &mut Bounds| {
            sighting
                .by_variables
                .extend(screen.assumed.filter(|it| !sighting.by_variables.contains(it)));
            screen.assumed.is_none()
        };
        let unbound: Bounds = smallvec![None; captures];
        let is_spelt = match listing {
            // Such a pattern may span pieces.
            None if pattern.shape.spans_definitions => true,
            None => {
                self.steps = 0;
                self.pattern(pattern, piece, &unbound, &mut record)
            }
            Some(listing) => self.sketch.list(piece, listing).any(|site| {
                self.steps = 0;
                self.pattern(pattern, site, &unbound, &mut record)
            }),
        };
        Sighting { is_spelt, ..sighting }
    }

    pub(super) fn is_spent(&mut self) -> bool {
        self.steps += 1;
        self.steps > MAX_STEPS
    }

    fn pattern(
        &mut self,
        pattern: &Pattern,
        root: SkimId,
        outer: &Bounds,
        next: Next<'_, 'v, 'a>,
    ) -> bool {
        if self.sketch.get(root).kind.is_some_and(|kind| !pattern.shape.may_start_as(kind)) {
            return false;
        }
        let mut bounds = Bounds::from_slice(outer);
        for capture in &pattern.captures {
            bounds[capture.0] = None;
        }
        let mut then =
            |screen: &mut Self, bounds: &mut Bounds| screen.all(&pattern.predicates, bounds, next);
        if pattern.shape.is_rooted {
            self.element(&pattern.shape.root, root, &pattern.captures, &mut bounds, &mut then)
        } else {
            self.blur(&pattern.shape.root, root, &pattern.captures, &mut bounds)
                && then(self, &mut bounds)
        }
    }

    fn all(
        &mut self,
        predicates: &[Predicate],
        bounds: &mut Bounds,
        next: Next<'_, 'v, 'a>,
    ) -> bool {
        let Some((first, rest)) = predicates.split_first() else { return next(self, bounds) };
        let mut go_on =
            |screen: &mut Self, bounds: &mut Bounds| deeper(|| screen.all(rest, bounds, next));
        if first.binds.is_empty() && matches!(first.hint, Hint::Either(_) | Hint::Query(..)) {
            // One way is as good as another, unless it rests on a variable.
            let (assumed, mut has_other_ways) = (self.assumed, false);
            let holds = self.predicate(first, bounds, &mut |screen, _| {
                has_other_ways = true;
                screen.assumed == assumed
            });
            if holds || !has_other_ways {
                return holds && go_on(self, bounds);
            }
        }
        self.predicate(first, bounds, &mut go_on)
    }

    fn predicate(
        &mut self,
        predicate: &Predicate,
        bounds: &mut Bounds,
        next: Next<'_, 'v, 'a>,
    ) -> bool {
        if self.is_spent() {
            return true;
        }
        match &predicate.hint {
            Hint::Outline { .. } => self.outline(predicate, bounds, next),
            _ if predicate.is_negated => next(self, bounds),
            Hint::All(parts) => self.all(parts, bounds, next),
            Hint::Either(options) => {
                options.iter().any(|option| self.predicate(option, bounds, next))
            }
            Hint::Nothing | Hint::Text(_) | Hint::InTest => {
                self.go_on_with(&predicate.binds, Bound::Anything, bounds, next)
            }
            &(Hint::Names(subject, ..)
            | Hint::Imported(subject)
            | Hint::Query(subject, ..)
            | Hint::Part { of: subject, .. }
            | Hint::Definition { of: subject, .. }
            | Hint::Decorator { of: subject, .. }
            | Hint::Writes { site: subject, .. }) => match bounds[subject.0] {
                None => false,
                Some(Bound::Anything) => self.go_on_unscreened(predicate, bounds, next),
                Some(Bound::Code(id)) => self.about_code(predicate, id, bounds, next),
                Some(Bound::ValueOf(id)) if matches!(predicate.hint, Hint::Definition { .. }) => {
                    self.about_code(predicate, id, bounds, next)
                }
                Some(Bound::ValueOf(id)) => self.about_value(predicate, id, id, bounds, next),
                Some(Bound::Place(id)) if matches!(predicate.hint, Hint::Imported(_)) => {
                    let owner = self.sketch.children(id).and_then(|mut it| it.next()).unwrap_or(id);
                    self.about_value(predicate, owner, owner, bounds, next)
                }
                Some(Bound::Value(id) | Bound::Place(id)) => {
                    let blurred = self.sketch.blurred(id);
                    self.about_value(predicate, id, blurred, bounds, next)
                }
            },
        }
    }

    fn go_on_with(
        &mut self,
        captures: &[Capture],
        bound: Bound,
        bounds: &mut Bounds,
        next: Next<'_, 'v, 'a>,
    ) -> bool {
        if captures.is_empty() {
            return next(self, bounds);
        }
        let mut bounds = Bounds::from_slice(bounds);
        for capture in captures {
            bounds[capture.0] = Some(bound);
        }
        next(self, &mut bounds)
    }

    fn go_on_unscreened(
        &mut self,
        predicate: &Predicate,
        bounds: &mut Bounds,
        next: Next<'_, 'v, 'a>,
    ) -> bool {
        // A sub-query's captures never hide its user's.
        let keeps_own = matches!(predicate.hint, Hint::Query(..));
        let captures: SmallVec<[_; 8]> = predicate
            .binds
            .iter()
            .copied()
            .filter(|it| !keeps_own || bounds[it.0].is_none())
            .collect();
        self.go_on_with(&captures, Bound::Anything, bounds, next)
    }

    /// Goes on if a variable could hold what a predicate looks for.
    fn go_on_assuming(
        &mut self,
        predicate: &Predicate,
        wanted: InVariable,
        bounds: &mut Bounds,
        next: Next<'_, 'v, 'a>,
    ) -> bool {
        if !wanted.is_met_by(&self.in_reach) {
            return false;
        }
        let before = self.assumed;
        self.assumed.get_or_insert(address(predicate));
        let holds = next(self, bounds);
        self.assumed = before;
        holds
    }

    fn outline(
        &mut self,
        predicate: &Predicate,
        bounds: &mut Bounds,
        next: Next<'_, 'v, 'a>,
    ) -> bool {
        let Hint::Outline { subjects, test, is_rough, .. } = &predicate.hint else { return true };
        let mut spans = SmallVec::<[Span; 2]>::new();
        for subject in subjects {
            match bounds[subject.0] {
                None => return false,
                Some(Bound::Code(id)) if self.sketch.get(id).kind.is_some() => {
                    let skim = self.sketch.get(id);
                    spans.push(Span { module: skim.module, range: skim.range() });
                }
                Some(_) => return self.go_on_unscreened(predicate, bounds, next),
            }
        }
        match test(self.sketch.reading.suite, &spans) {
            (holds, _) if holds == Truth::from(predicate.is_negated) => false,
            (Truth::Unknown, _) if !is_rough => false,
            (_, Some(given)) if !predicate.binds.is_empty() => {
                let given = self.sketch.add(Skim::at(given.module, given.range));
                self.go_on_with(&predicate.binds, Bound::Code(given), bounds, next)
            }
            _ => self.go_on_unscreened(predicate, bounds, next),
        }
    }

    fn about_code(
        &mut self,
        predicate: &Predicate,
        id: SkimId,
        bounds: &mut Bounds,
        next: Next<'_, 'v, 'a>,
    ) -> bool {
        let skim = self.sketch.get(id);
        match &predicate.hint {
            Hint::Query(_, relation, calls)
                if calls.iter().all(|it| self.can_search(*relation, it, skim)) =>
            {
                calls.iter().any(|call| self.search(*relation, call, id, bounds, next))
            }
            Hint::Writes { place, .. } => self.writes(predicate, *place, id, bounds, next),
            Hint::Definition { .. } => {
                let meant = *self.sketch.meant(id, self.bindings);
                let may_be_one = (meant.is_open
                    || meant.last.has_any(Clues::DEFINED | self.lexicon.lambda))
                    && !self.sketch.is_fresh(id);
                let is_exact = may_be_one
                    && skim.kind.is_some()
                    && self.sketch.is_in_module(id)
                    && !meant.is_open;
                match if is_exact { self.sketch.reading.definition(skim) } else { None } {
                    Some(definition) => {
                        let given = self.sketch.add(definition.skim());
                        self.go_on_with(&predicate.binds, Bound::Code(given), bounds, next)
                    }
                    None => may_be_one && self.go_on_unscreened(predicate, bounds, next),
                }
            }
            // In a run, a method may be in a class that inherits it.
            Hint::Decorator { .. } if skim.kind.is_some() => {
                let Some(function) = Definition::headed_at(skim.module, skim.range().start) else {
                    return false;
                };
                if self.bindings == Bindings::Followed && function.class().is_some() {
                    return self.go_on_unscreened(predicate, bounds, next);
                }
                [function].into_iter().chain(function.class()).flat_map(Definition::decorators).any(
                    |decorator| {
                        let given = self.sketch.add(decorator);
                        self.go_on_with(&predicate.binds, Bound::Code(given), bounds, next)
                    },
                )
            }
            _ => self.about_value(predicate, id, id, bounds, next),
        }
    }

    /// `spelling` is the code that the value is, or any node in the code that it is made from.
    fn about_value(
        &mut self,
        predicate: &Predicate,
        id: SkimId,
        spelling: SkimId,
        bounds: &mut Bounds,
        next: Next<'_, 'v, 'a>,
    ) -> bool {
        let lexicon = self.lexicon;
        match &predicate.hint {
            Hint::Part { .. } => self.go_on_with(&predicate.binds, Bound::Value(id), bounds, next),
            Hint::Names(_, usage, _) => {
                let Some(names) = lexicon.names_of(predicate) else { return next(self, bounds) };
                let meant = self
                    .sketch
                    .meant(if *usage == NameUse::Is { spelling } else { id }, self.bindings);
                let is_within = *usage == NameUse::Within;
                let is_spelt = meant.all.has_any(names.keys)
                    && names.each.iter().any(|name| {
                        let at_end = *usage == NameUse::Is && name.ends_in_key;
                        let has_rest = is_within
                            || meant.is_open
                            || meant.all.has_any(Clues::LOOSE)
                            || meant.all.has_all(name.parts);
                        has_rest && if at_end { meant.last } else { meant.all }.has_any(name.key)
                    });
                let is_computed = is_within && meant.all.has_any(lexicon.by_computed_name);
                if is_spelt || is_computed {
                    return next(self, bounds);
                }
                meant.is_open && self.go_on_assuming(predicate, names.in_variable, bounds, next)
            }
            Hint::Imported(_) => {
                let is_chain = matches!(
                    self.sketch.get(id).kind,
                    Some(Kind::Identifier | Kind::Attribute | Kind::Subscript)
                );
                let is_plain_chain = is_chain && !self.sketch.get(id).text().contains(&b'(');
                let is_new = spelling == id && self.sketch.is_fresh(id);
                let meant = self.sketch.meant(id, self.bindings);
                if is_new {
                    return false;
                }
                if if is_plain_chain { meant.first } else { meant.all }
                    .has_any(Clues::IMPORTED | lexicon.importing_calls)
                {
                    return next(self, bounds);
                }
                meant.is_open && self.go_on_assuming(predicate, InVariable::IMPORT, bounds, next)
            }
            _ => self.go_on_unscreened(predicate, bounds, next),
        }
    }

    fn writes(
        &mut self,
        predicate: &Predicate,
        place: Capture,
        id: SkimId,
        bounds: &mut Bounds,
        next: Next<'_, 'v, 'a>,
    ) -> bool {
        let (mut target, mut value) = (Bound::Value(id), Bound::Value(id));
        match self.sketch.get(id).kind {
            Some(Kind::Assignment | Kind::AugmentedAssignment) => {
                let [left, right] = [Field::Left, Field::Right].map(|it| self.sketch.child(id, it));
                match left.map(|left| (left, self.sketch.get(left).kind)) {
                    Some((_, Some(Kind::Identifier))) => return false,
                    Some((left, Some(_))) => {
                        target = Bound::Place(left);
                        if let Some(right) = right
                            && self.sketch.get(id).is(Kind::Assignment)
                        {
                            value = Bound::ValueOf(right);
                        }
                    }
                    Some((left, None))
                        if !self.sketch.get(left).text().contains(&b'.')
                            && !self.sketch.get(left).text().contains(&b'[') =>
                    {
                        return false;
                    }
                    _ => {}
                }
            }
            Some(Kind::Call) => {
                let callee = self.sketch.child(id, Field::Function).unwrap_or(id);
                let is_variable = self.sketch.get(callee).is(Kind::Identifier);
                // A container's method writes to its receiver, and a cleanup to anything.
                let is_own_method = self
                    .sketch
                    .child(callee, Field::Object)
                    .is_some_and(|it| self.sketch.is_fresh(it));
                let is_deferred = self.sketch.defers(callee);
                let meant = self.sketch.meant(callee, self.bindings);
                let may_write =
                    meant.last.has_any(self.lexicon.writing_calls) || is_variable && meant.is_open;
                if !may_write || is_own_method && !is_deferred {
                    return false;
                }
            }
            _ => {}
        }
        let mut bounds = Bounds::from_slice(bounds);
        for capture in &predicate.binds {
            bounds[capture.0] = Some(if *capture == place { target } else { value });
        }
        next(self, &mut bounds)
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
                std::ptr::eq(subject.module, self.sketch.reading.module)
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
        outer: &mut Bounds,
        next: Next<'_, 'v, 'a>,
    ) -> bool {
        let inner = call.enter(outer);
        let own = self.sketch.get(subject);
        let mut resume = |screen: &mut Self, inner: &mut Bounds| {
            let is_placed = match inner[Capture::SITE.0] {
                Some(Bound::Code(site)) => may_be_placed(relation, screen.sketch.get(site), own),
                _ => true,
            };
            is_placed && next(screen, &mut call.leave(outer, inner))
        };
        let region = match relation {
            Relation::Is => self.sketch.without_parentheses(subject),
            Relation::PrecededBy | Relation::FollowedBy => {
                self.sketch.piece(own.module.piece_of_line(own.line()))
            }
            _ => subject,
        };
        call.query.patterns.iter().any(|pattern| {
            let listing = match relation {
                Relation::Is => return self.pattern(pattern, region, &inner, &mut resume),
                Relation::Inside => Some(Listing::Enclosing),
                _ => listing_for(pattern),
            };
            match listing {
                Some(listing) => self
                    .sketch
                    .list(region, listing)
                    .any(|it| self.pattern(pattern, it, &inner, &mut resume)),
                None => {
                    let anywhere = self.sketch.blurred(region);
                    self.pattern(pattern, anywhere, &inner, &mut resume)
                }
            }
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
