//! The words that a query needs, worked out from its predicates.

use testvet_python::Kind;
use testvet_python::internal::{Carried, Clues, Tag, Tags, Vocabulary, WordPattern};

use super::lexicon::{InVariable, Lexicon};
use crate::query::{Call, Capture, Hint, NameUse, Pattern, Predicate, Relation};

/// What some code has.
#[derive(Clone, Copy, Default)]
pub(super) struct Evidence {
    pub(super) clues: Clues,
    pub(super) tags: Tags,
    /// What its variables may hold.
    pub(super) in_reach: Carried,
}

/// A condition on the clues and lexemes of some code.
pub(super) enum Need {
    Any(Clues),
    AnyTag(Tags),
    Assumed(InVariable),
    All(Vec<Need>),
    Either(Vec<Need>),
}

impl Need {
    pub(super) const NOTHING: Self = Self::All(Vec::new());

    pub(super) fn is_met_by(&self, code: &Evidence) -> bool {
        match self {
            Self::Any(wanted) => code.clues.has_any(*wanted),
            Self::AnyTag(wanted) => code.tags.has_any(*wanted),
            Self::Assumed(wanted) => wanted.is_met_by(&code.in_reach),
            Self::All(parts) => parts.iter().all(|part| part.is_met_by(code)),
            Self::Either(options) => options.iter().any(|option| option.is_met_by(code)),
        }
    }

    /// Adds the assumptions of all the ways in which it is met.
    pub(super) fn add_assumptions(&self, code: &Evidence, found: &mut Vec<InVariable>) {
        match self {
            Self::Assumed(wanted) => found.push(*wanted),
            Self::All(parts) | Self::Either(parts) if self.is_met_by(code) => {
                for part in parts {
                    part.add_assumptions(code, found);
                }
            }
            _ => {}
        }
    }

    fn is_nothing(&self) -> bool {
        matches!(self, Self::All(parts) if parts.is_empty())
    }

    pub(super) fn all(parts: Vec<Self>) -> Self {
        let mut parts: Vec<_> = parts
            .into_iter()
            .flat_map(|part| match part {
                Self::All(inner) => inner,
                part => vec![part],
            })
            .collect();
        // What is quick to tell comes first.
        parts.sort_by_key(|part| matches!(part, Self::Either(_)));
        if parts.len() == 1 { parts.remove(0) } else { Self::All(parts) }
    }

    pub(super) fn either(options: Vec<Self>) -> Self {
        let (mut words, mut tags, mut others) = (Clues::NONE, Vec::new(), Vec::new());
        for option in options.into_iter().flat_map(|it| match it {
            Self::Either(inner) => inner,
            it => vec![it],
        }) {
            match option {
                Self::Any(clues) => words |= clues,
                Self::AnyTag(own) => tags.push(own),
                _ if option.is_nothing() => return Self::NOTHING,
                _ => others.push(option),
            }
        }
        if !tags.is_empty() {
            others.insert(0, Self::AnyTag(tags.into_iter().collect()));
        }
        if others.is_empty() {
            return Self::Any(words);
        }
        if !words.is_empty() {
            others.insert(0, Self::Any(words));
        }
        if others.len() == 1 { others.remove(0) } else { Self::Either(others) }
    }

    /// All the words of one of some sets.
    pub(super) fn of_words(sets: &[Vec<WordPattern>], vocabulary: &mut Vocabulary) -> Self {
        let (single, others): (Vec<_>, Vec<_>) = sets.iter().partition(|set| set.len() == 1);
        let mut options = Vec::new();
        if !single.is_empty() {
            options.push(Self::Any(
                vocabulary.add_any(single.into_iter().flatten().cloned().collect()),
            ));
        }
        for set in others {
            options.push(Self::all(set.iter().map(|it| Self::Any(vocabulary.add(it))).collect()));
        }
        Self::either(options)
    }
}

/// Whether a relation's match is in the subject's own code, or in what leads to or from it by
/// calls. A fixture that a test never names may hold any other.
fn is_in_reach(relation: Relation) -> bool {
    !matches!(relation, Relation::RunsAfter | Relation::RunsBefore | Relation::OnEveryPath(_))
}

/// The code that a need is about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Range {
    /// The site's piece, where calls are not followed.
    Piece,
    /// The same where they are, so that variables may hold what is spelt elsewhere.
    PieceInARun,
    /// All that an entry can reach.
    Reach,
}

/// Works out what a pattern needs.
pub(super) struct Deriver<'l> {
    lexicon: &'l mut Lexicon,
    range: Range,
    /// A capture may have been bound to something out of reach.
    has_strayed: bool,
    /// The site of the current pattern can only be a call.
    is_at_call: bool,
}

/// A capture that stands for something in the piece itself.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Own {
    Code,
    Written,
}

type Captures = [Option<Own>];

impl<'l> Deriver<'l> {
    pub(super) fn need(
        lexicon: &'l mut Lexicon,
        range: Range,
        pattern: &Pattern,
        captures: usize,
    ) -> Need {
        let mut deriver = Self { lexicon, range, has_strayed: false, is_at_call: false };
        deriver.pattern(pattern, &vec![None; captures])
    }

    fn pattern(&mut self, pattern: &Pattern, outer: &Captures) -> Need {
        let mut own = outer.to_vec();
        for capture in &pattern.captures {
            own[capture.0] = Some(Own::Code);
        }
        let was_at_call = self.is_at_call;
        self.is_at_call =
            pattern.shape.is_site_root && (was_at_call || pattern.shape.starts_only_as(Kind::Call));
        // Only words are carried along calls.
        let marks = if self.range == Range::Reach { &[] } else { pattern.shape.root.marks.sets() };
        let mut parts: Vec<_> = marks.iter().map(|&it| Need::AnyTag(it)).collect();
        parts.push(self.all(&pattern.predicates, &mut own));
        self.is_at_call = was_at_call;
        Need::all(parts)
    }

    fn all(&mut self, predicates: &[Predicate], own: &mut Captures) -> Need {
        Need::all(predicates.iter().map(|it| self.predicate(it, own)).collect())
    }

    fn predicate(&mut self, predicate: &Predicate, own: &mut Captures) -> Need {
        if predicate.is_negated || self.has_strayed {
            return Need::NOTHING;
        }
        let is_reach = self.range == Range::Reach;
        let is_own = |capture: &Capture| is_reach || own[capture.0].is_some();
        let is_code = |capture: &Capture| is_reach || own[capture.0] == Some(Own::Code);
        let mut written = None;
        let need = match &predicate.hint {
            Hint::All(parts) => self.all(parts, own),
            Hint::Either(options) => {
                let mut derive = |option| self.predicate(option, &mut own.to_vec());
                Need::either(options.iter().map(&mut derive).collect())
            }
            Hint::Names(subject, usage, _) if is_own(subject) => {
                self.names(predicate, *usage, own[subject.0] == Some(Own::Written))
            }
            Hint::Text(sets) if is_reach => Need::of_words(sets, &mut self.lexicon.vocabulary),
            Hint::Outline { subjects, words: Some(sets), .. } if subjects.iter().all(is_code) => {
                Need::of_words(sets, &mut self.lexicon.vocabulary)
            }
            Hint::Query(subject, relation, calls) if is_code(subject) && self.covers(*relation) => {
                let is_same_site = *relation == Relation::Is && *subject == Capture::SITE;
                let was_at_call = self.is_at_call;
                self.is_at_call &= is_same_site;
                let need = Need::either(calls.iter().map(|call| self.call(call, own)).collect());
                self.is_at_call = was_at_call;
                need
            }
            Hint::Writes { site, place } if !is_reach && is_code(site) => {
                written = Some(*place);
                self.write(self.is_at_call && *site == Capture::SITE)
            }
            Hint::Query(..) | Hint::Outline { .. } | Hint::Nothing => {
                self.has_strayed |= is_reach && !predicate.binds.is_empty();
                Need::NOTHING
            }
            _ => Need::NOTHING,
        };
        if !matches!(predicate.hint, Hint::Query(..) | Hint::All(_)) {
            for &capture in &predicate.binds {
                own[capture.0] = if Some(capture) == written { Some(Own::Written) } else { None };
            }
        }
        need
    }

    /// Whether a relation's match is in the range too.
    fn covers(&self, relation: Relation) -> bool {
        let is_lexical = !matches!(relation, Relation::RunsInside | Relation::Reaches);
        is_in_reach(relation) && (is_lexical || self.range == Range::Reach)
    }

    fn write(&self, is_call: bool) -> Need {
        let mut ways = vec![
            Need::Any(self.lexicon.writing_calls),
            Need::Assumed(self.lexicon.writer_in_variable()),
        ];
        if !is_call {
            ways.push(Need::AnyTag(Tags::of(&[
                Tag::Assign,
                Tag::Update,
                Tag::Del,
                Tag::For,
                Tag::As,
            ])));
        }
        Need::either(ways)
    }

    fn names(&mut self, predicate: &Predicate, usage: NameUse, is_written: bool) -> Need {
        self.lexicon.add(predicate);
        let Some(names) = self.lexicon.names_of(predicate) else { return Need::NOTHING };
        let mut ways = Vec::new();
        if usage == NameUse::Within {
            let both = |first, second| Need::all(vec![Need::Any(first), Need::Any(second)]);
            for name in &names.each {
                let holder = name.last_two.without(name.key);
                let key = name.key | self.lexicon.by_computed_name;
                ways.push(if holder.is_empty() { Need::Any(key) } else { both(holder, key) });
            }
        } else {
            ways.push(Need::Any(names.keys));
        }
        if self.range == Range::PieceInARun {
            ways.push(Need::Assumed(if is_written {
                names.in_written_variable
            } else {
                names.in_variable
            }));
        }
        Need::either(ways)
    }

    fn call(&mut self, call: &Call, own: &Captures) -> Need {
        let (inner, patterns) = (call.enter(own), &call.query.patterns);
        if patterns.iter().any(|pattern| pattern.shape.spans_definitions) {
            self.has_strayed |= self.range == Range::Reach;
            return Need::NOTHING;
        }
        Need::either(patterns.iter().map(|pattern| self.pattern(pattern, &inner)).collect())
    }
}

/// Visits each predicate that has to hold, or is one of several that may.
pub(super) fn each_positive<'q>(
    predicates: &'q [Predicate],
    visit: &mut impl FnMut(&'q Predicate),
) {
    for predicate in predicates.iter().filter(|it| !it.is_negated) {
        visit(predicate);
        match &predicate.hint {
            Hint::All(nested) | Hint::Either(nested) => each_positive(nested, visit),
            Hint::Query(_, relation, calls) if is_in_reach(*relation) => {
                for pattern in calls.iter().flat_map(|call| &call.query.patterns) {
                    each_positive(&pattern.predicates, visit);
                }
            }
            _ => {}
        }
    }
}
