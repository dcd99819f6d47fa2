//! The predicates about what some code means.

use testvet_python::internal::{Bindings, Clues, Definition, Source, Tag, Tags};
use testvet_python::{Field, Kind};

use super::sketch::SkimId;
use super::{Bound, InVariable, Next, Screen};
use crate::query::{Capture, Hint, NameUse, Predicate};

impl<'v, 'a> Screen<'v, 'a> {
    /// Screens a predicate whose subject is bound.
    pub(super) fn about(
        &mut self,
        predicate: &Predicate,
        subject: Bound,
        next: Next<'_, 'v, 'a>,
    ) -> bool {
        let (Bound::Code(id) | Bound::Value(id) | Bound::ValueOf(id) | Bound::Place(id)) = subject
        else {
            return self.go_on_unscreened(predicate, next);
        };
        let is_own_value = matches!(subject, Bound::Code(_) | Bound::ValueOf(_));
        match (&predicate.hint, subject) {
            (Hint::Query(_, relation, calls), Bound::Code(_)) => {
                self.related(predicate, *relation, calls, id, next)
            }
            (Hint::Writes { place, .. }, Bound::Code(_)) => {
                self.writes(predicate, *place, id, next)
            }
            (Hint::Decorator { .. }, Bound::Code(_)) => self.decorators(predicate, id, next),
            (Hint::Definition { .. }, _) if is_own_value => self.definitions(predicate, id, next),
            (Hint::Part { .. }, _) => self.go_on_with(&predicate.binds, Bound::Value(id), next),
            (Hint::Names(_, usage, _), Bound::Value(_))
            | (Hint::Names(_, usage @ NameUse::Is, _), Bound::Place(_)) => {
                let anywhere = self.sketch.blurred(id);
                self.names(predicate, *usage, anywhere, false, next)
            }
            (Hint::Names(_, usage, _), _) => {
                self.names(predicate, *usage, id, matches!(subject, Bound::Place(_)), next)
            }
            (Hint::Imported(_), Bound::Place(_)) => {
                let owner = self.sketch.owner_of_place(id);
                self.imported(owner, next)
            }
            (Hint::Imported(_), Bound::Value(_)) => {
                let anywhere = self.sketch.blurred(id);
                self.imported(anywhere, next)
            }
            (Hint::Imported(_), _) => self.imported(id, next),
            _ => self.go_on_unscreened(predicate, next),
        }
    }

    fn definitions(&mut self, predicate: &Predicate, id: SkimId, next: Next<'_, 'v, 'a>) -> bool {
        let meant = *self.sketch.meant(id, self.bindings);
        let is_named_as_one = meant.last.has_any(Clues::DEFINED | self.lexicon.lambda);
        if !meant.is_open && !is_named_as_one
            || self.bindings == Bindings::Followed && !self.sketch.origin(id).is_function
        {
            return false;
        }
        let is_told_by_bindings = self.sketch.is_in_module(id) && !meant.is_open;
        let skim = self.sketch.get(id);
        let known = if is_told_by_bindings { self.sketch.reading.definitions(skim) } else { None };
        let Some(known) = known else { return self.go_on_unscreened(predicate, next) };
        known.into_iter().any(|definition| {
            let given = self.sketch.add(definition.skim());
            self.go_on_with(&predicate.binds, Bound::Code(given), next)
        })
    }

    fn decorators(&mut self, predicate: &Predicate, id: SkimId, next: Next<'_, 'v, 'a>) -> bool {
        let skim = self.sketch.get(id);
        if skim.kind.is_none() {
            return self.go_on_unscreened(predicate, next);
        }
        let Some(function) = Definition::headed_at(skim.module, skim.range().start) else {
            return false;
        };
        // In a run, a method may be in a class that inherits it.
        if self.bindings == Bindings::Followed && function.class().is_some() {
            return self.go_on_unscreened(predicate, next);
        }
        [function].into_iter().chain(function.class()).flat_map(Definition::decorators).any(|it| {
            let given = self.sketch.add(it);
            self.go_on_with(&predicate.binds, Bound::Code(given), next)
        })
    }

    fn names(
        &mut self,
        predicate: &Predicate,
        usage: NameUse,
        id: SkimId,
        is_written: bool,
        next: Next<'_, 'v, 'a>,
    ) -> bool {
        let lexicon = self.lexicon;
        let Some(names) = lexicon.names_of(predicate) else { return next(self) };
        let meant = self.sketch.meant(id, self.bindings);
        let is_spelt = meant.all.has_any(names.keys)
            && names.each.iter().any(|name| {
                let at_end = usage == NameUse::Is && name.ends_in_key;
                let may_lack_rest = meant.is_open || meant.all.has_any(Clues::LOOSE);
                let has_rest = match usage {
                    NameUse::Within => meant.all.has_all(name.last_two),
                    _ => may_lack_rest || meant.all.has_all(name.parts),
                };
                has_rest && if at_end { meant.last } else { meant.all }.has_any(name.key)
            });
        let is_computed = usage == NameUse::Within
            && meant.all.has_any(lexicon.by_computed_name)
            && meant.all.has_any(names.holders);
        if is_spelt || is_computed {
            return next(self);
        }
        let is_place = is_written && usage == NameUse::Within;
        let wanted = if is_place { names.in_written_variable } else { names.in_variable };
        if !meant.is_open || !wanted.is_met_by(&self.in_reach) {
            return false;
        }
        let may_hold = if is_place {
            let owner = self.sketch.owner_of_place(id);
            self.sketch.origin(owner).source == Source::Imported
        } else {
            usage != NameUse::From || self.sketch.origin(id).clues.has_any(names.keys)
        };
        may_hold && self.go_on_assuming(wanted, next)
    }

    fn imported(&mut self, id: SkimId, next: Next<'_, 'v, 'a>) -> bool {
        let skim = self.sketch.get(id);
        let is_chain =
            matches!(skim.kind, Some(Kind::Identifier | Kind::Attribute | Kind::Subscript))
                && !skim.text().contains(&b'(');
        let meant = *self.sketch.meant(id, self.bindings);
        let start = if is_chain { meant.first } else { meant.all };
        let is_spelt = start.has_any(Clues::IMPORTED | self.lexicon.importing_calls);
        if !is_spelt && !meant.is_open || self.sketch.origin(id).source != Source::Imported {
            return false;
        }
        if is_spelt { next(self) } else { self.go_on_assuming(InVariable::IMPORT, next) }
    }

    fn writes(
        &mut self,
        predicate: &Predicate,
        place: Capture,
        id: SkimId,
        next: Next<'_, 'v, 'a>,
    ) -> bool {
        let mut go_on = |screen: &mut Self, (target, value)| {
            screen.trying(|screen| {
                for &capture in &predicate.binds {
                    screen.bounds.set(capture, Some(if capture == place { target } else { value }));
                }
                next(screen)
            })
        };
        if let Some(write) = self.written_by(id) {
            return go_on(self, write);
        }
        let writer = self.lexicon.writer_in_variable();
        if !writer.is_met_by(&self.in_reach) || !self.sketch.get(id).is(Kind::Call) {
            return false;
        }
        let callee = self.sketch.child(id, Field::Function).unwrap_or(id);
        self.sketch.get(callee).is(Kind::Identifier)
            && self.sketch.meant(callee, self.bindings).is_open
            && self.go_on_assuming(writer, &mut |screen| {
                go_on(screen, (Bound::Anything, Bound::Anything))
            })
    }

    /// The place and the value, unless the code spells no write.
    fn written_by(&mut self, id: SkimId) -> Option<(Bound, Bound)> {
        let kind = self.sketch.get(id).kind;
        let (place, value) = match kind {
            Some(Kind::Call) => (self.written_by_call(id)?, None),
            Some(Kind::Assignment | Kind::AugmentedAssignment) => {
                let left = self.sketch.child(id, Field::Left);
                if left.is_some_and(|it| {
                    !self.sketch.get(it).text().iter().any(|it| b".[".contains(it))
                }) {
                    return None;
                }
                let is_one = left.is_some_and(|it| self.sketch.get(it).kind.is_some());
                let gives_right = is_one && kind == Some(Kind::Assignment);
                (left, if gives_right { self.sketch.child(id, Field::Right) } else { None })
            }
            None => {
                let signs = Tags::of(&[Tag::Assign, Tag::Update, Tag::Del]);
                let clues = self.sketch.meant(id, self.bindings).all;
                if !self.sketch.get(id).has_lexeme(signs)
                    && !clues.has_any(self.lexicon.writing_calls)
                {
                    return None;
                }
                (None, None)
            }
            _ => (None, None),
        };
        let place = place.unwrap_or_else(|| self.sketch.blurred(id));
        Some((Bound::Place(place), value.map_or(Bound::Value(id), Bound::ValueOf)))
    }

    /// A container's method writes to its receiver, and gives its callee as the place. `setattr` or
    /// a cleanup may write to anything in the call.
    fn written_by_call(&mut self, call: SkimId) -> Option<Option<SkimId>> {
        let callee = self.sketch.child(call, Field::Function).unwrap_or(call);
        let skim = self.sketch.get(callee);
        let meant = self.sketch.meant(callee, self.bindings);
        if !meant.last.has_any(self.lexicon.writing_calls) {
            return None;
        }
        let is_method = skim.is(Kind::Attribute)
            && !meant.last.has_any(self.lexicon.by_computed_name)
            && !self.sketch.defers(callee);
        Some(if is_method { Some(callee) } else { None })
    }
}
