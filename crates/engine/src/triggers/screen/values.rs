//! The predicates about what some code means.

use smallvec::{SmallVec, smallvec};
use testvet_python::internal::{Bindings, Clues, Definition, Source, Tag, Tags};
use testvet_python::{Field, Kind};

use super::sketch::SkimId;
use super::{Bound, InVariable, Next, Screen};
use crate::query::{Capture, Hint, NameUse, Predicate};

type Writes = SmallVec<[(Bound, Bound); 2]>;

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
        // A callee is not handed on, so it may be any method of that name.
        let is_callee =
            self.sketch.get(id).field == Field::Function || self.sketch.get(id).kind.is_none();
        if meant.is_open && !is_callee {
            return self.go_on_assuming(InVariable::FUNCTION, &mut |screen| {
                screen.go_on_unscreened(predicate, next)
            });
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
        let mut written =
            [function].into_iter().chain(function.class()).flat_map(Definition::decorators);
        let holds = written.any(|decorator| {
            let given = self.sketch.add(decorator);
            self.go_on_with(&predicate.binds, Bound::Code(given), next)
        });
        // In a run, a method may be in a class that inherits it.
        let may_be_inherited = self.bindings == Bindings::Followed && function.class().is_some();
        holds
            || may_be_inherited
                && self.go_on_assuming(InVariable::DECORATED_CLASS, &mut |screen| {
                    screen.go_on_unscreened(predicate, next)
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
        let meant = *self.sketch.meant(id, self.bindings);
        let mut rest = meant.all;
        // A variable may stand for the rest of a name.
        if meant.is_open && usage != NameUse::Within && meant.all.has_any(names.keys) {
            rest = meant.all.without(Clues::LOOSE) | self.sketch.origin(id).clues;
        }
        let is_spelt = meant.all.has_any(names.keys)
            && names.each.iter().any(|name| {
                let at_end = usage == NameUse::Is && name.ends_in_key;

                let has_rest = match usage {
                    NameUse::Within => meant.all.has_all(name.last_two),
                    _ => rest.has_any(Clues::LOOSE) || rest.has_all(name.parts),
                };
                has_rest && if at_end { meant.last } else { meant.all }.has_any(name.key)
            });
        let is_computed = usage == NameUse::Within
            && meant.all.has_any(lexicon.by_computed_name)
            && meant.all.has_any(names.holders);
        let is_told_apart = is_spelt
            && usage == NameUse::Is
            && !meant.is_open
            && self.sketch.is_in_module(id)
            && self.sketch.get(id).kind.is_some();
        if let (true, Hint::Names(_, _, patterns)) = (is_told_apart, &predicate.hint) {
            return self.sketch.reading.may_resolve_to(self.sketch.get(id), patterns) && next(self);
        }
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
            !matches!(usage, NameUse::From | NameUse::Is)
                || self.sketch.origin(id).clues.has_any(names.keys)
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
        let writes = self.written_by(id);
        if !writes.is_empty() {
            return writes.into_iter().any(|write| go_on(self, write));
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

    /// Each place that the code spells a write to, and the value.
    fn written_by(&mut self, id: SkimId) -> Writes {
        let skim = self.sketch.get(id);
        let is_write = match skim.kind {
            Some(Kind::Call) => return self.written_by_call(id),
            Some(Kind::Assignment | Kind::AugmentedAssignment)
                if self.sketch.child(id, Field::Left).is_some() =>
            {
                return self.assigned_by(id);
            }
            Some(_) => true,
            None => {
                skim.has_lexeme(Tags::of(&[Tag::Assign, Tag::Update, Tag::Del]))
                    || self.sketch.meant(id, self.bindings).all.has_any(self.lexicon.writing_calls)
            }
        };
        if is_write { smallvec![self.write_anywhere_in(id)] } else { smallvec![] }
    }

    fn write_anywhere_in(&mut self, id: SkimId) -> (Bound, Bound) {
        (Bound::Place(self.sketch.blurred(id)), Bound::Value(id))
    }

    fn assigned_by(&mut self, id: SkimId) -> Writes {
        let [Some(left), Some(right)] =
            [Field::Left, Field::Right].map(|it| self.sketch.child(id, it))
        else {
            return smallvec![];
        };
        match self.sketch.get(left).kind {
            Some(Kind::Identifier) => return smallvec![],
            Some(_) if self.sketch.get(id).is(Kind::Assignment) => {
                return smallvec![(Bound::Place(left), Bound::ValueOf(right))];
            }
            _ => {}
        }
        let mut writes = Writes::new();
        for target in self.sketch.get(left).targets() {
            let place = match target.kind {
                Some(Kind::Identifier) => continue,
                Some(Kind::Attribute | Kind::Subscript) => target,
                _ => target.blurred(),
            };
            writes.push((Bound::Place(self.sketch.add(place)), Bound::Value(id)));
        }
        writes
    }

    /// Whether a capture surely is a call with an argument at some position.
    pub(super) fn has_argument(&mut self, call: Capture, position: usize) -> bool {
        let Some(Bound::Code(call)) = self.bounds.get(call) else { return false };
        let list = self
            .sketch
            .child(call, Field::Arguments)
            .filter(|&it| self.sketch.get(it).is(Kind::ArgumentList));
        let Some(arguments) = list.and_then(|it| self.sketch.children(it)) else { return false };
        let is_positional = |&it: &SkimId| {
            !matches!(
                self.sketch.get(it).kind,
                None | Some(Kind::KeywordArgument | Kind::DictionarySplat)
            )
        };
        arguments.take_while(is_positional).count() > position
    }

    fn arguments_of(&mut self, call: SkimId) -> Option<[SkimId; 3]> {
        let list = self.sketch.child(call, Field::Arguments)?;
        let all: [_; 3] = self.sketch.children(list)?.collect::<Vec<_>>().try_into().ok()?;
        if all.iter().all(|&it| self.sketch.get(it).kind.is_some()) { Some(all) } else { None }
    }

    /// A container's method writes to its receiver. `setattr` or a cleanup may write to anything in
    /// the call.
    fn written_by_call(&mut self, call: SkimId) -> Writes {
        let callee = self.sketch.child(call, Field::Function).unwrap_or(call);
        let name = self.sketch.meant(callee, self.bindings).last;
        if !name.has_any(self.lexicon.writing_calls) {
            return smallvec![];
        }
        let is_method = self.sketch.get(callee).is(Kind::Attribute)
            && !name.has_any(self.lexicon.by_computed_name)
            && !self.sketch.defers(callee);
        if self.sketch.get(callee).text() == b"setattr"
            && let Some([owner, _, value]) = self.arguments_of(call)
        {
            // The name of the attribute matters only for an object that is shared.
            let is_shared = self.sketch.origin(owner).source == Source::Imported
                || !self.sketch.get(owner).is(Kind::Identifier);
            let place = if is_shared { self.sketch.blurred(call) } else { owner };
            return smallvec![(Bound::Place(place), Bound::ValueOf(value))];
        }
        smallvec![if is_method {
            (Bound::Place(callee), Bound::Value(call))
        } else {
            self.write_anywhere_in(call)
        }]
    }
}
