//! The words that a query needs, worked out from its predicates.

use rustc_hash::FxHashMap;
use testvet_python::NamePattern;
use testvet_python::internal::{
    Carried, Clues, IMPORTING_CALLS, Tags, Vocabulary, WRITING_CALLS, WordPattern,
};

use crate::query::{Call, Capture, Hint, NameUse, Pattern, Predicate, Relation};

/// A value of one of these can be written without naming it.
const DISPLAYS: [&str; 9] =
    ["bool", "bytes", "dict", "float", "int", "list", "set", "str", "tuple"];

/// A condition on the clues and lexemes of some code.
pub(super) enum Need {
    Any(Clues),
    AnyTag(Tags),
    All(Vec<Need>),
    Either(Vec<Need>),
}

impl Need {
    pub(super) const NOTHING: Self = Self::All(Vec::new());

    pub(super) fn is_met_by(&self, clues: Clues, tags: Tags) -> bool {
        match self {
            Self::Any(wanted) => clues.has_any(*wanted),
            Self::AnyTag(wanted) => tags.has_any(*wanted),
            Self::All(parts) => parts.iter().all(|part| part.is_met_by(clues, tags)),
            Self::Either(options) => options.iter().any(|option| option.is_met_by(clues, tags)),
        }
    }

    fn is_nothing(&self) -> bool {
        matches!(self, Self::All(parts) if parts.is_empty())
    }

    pub(super) fn all(mut parts: Vec<Self>) -> Self {
        parts.retain(|part| !part.is_nothing());
        if parts.len() == 1 { parts.remove(0) } else { Self::All(parts) }
    }

    pub(super) fn either(options: Vec<Self>) -> Self {
        let (mut words, mut others) = (Clues::NONE, Vec::new());
        for option in options {
            match option {
                Self::Any(clues) => words |= clues,
                _ if option.is_nothing() => return Self::NOTHING,
                _ => others.push(option),
            }
        }
        if others.is_empty() {
            return Self::Any(words);
        }
        others.insert(0, Self::Any(words));
        Self::Either(others)
    }

    /// All the words of one of some sets.
    pub(super) fn of_words(sets: &[Vec<WordPattern>], vocabulary: &mut Vocabulary) -> Self {
        let mut all =
            |set: &Vec<_>| Self::all(set.iter().map(|it| Self::Any(vocabulary.add(it))).collect());
        Self::either(sets.iter().map(&mut all).collect())
    }
}

/// How one dotted name shows in code.
pub(super) struct NameClues {
    /// Its last part that is not just a wildcard.
    pub(super) key: Clues,
    /// Nothing follows that part.
    pub(super) ends_in_key: bool,
    pub(super) parts: Clues,
    /// Places are told apart by these.
    pub(super) last_two: Clues,
    /// Code has handed on the place itself, or what holds it.
    handed_on: Clues,
}

/// The names of one predicate.
#[derive(Default)]
pub(super) struct Names {
    pub(super) each: Vec<NameClues>,
    pub(super) keys: Clues,
    /// The parts before their keys.
    pub(super) holders: Clues,
    pub(super) in_variable: InVariable,
    /// The same for a variable that is written through.
    pub(super) in_written_variable: InVariable,
}

/// What it takes for a variable to hold something.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct InVariable {
    /// One of these is handed on as a value.
    passed: Clues,
    /// Or one of these, which make it, is in reach.
    makers: Clues,
}

impl InVariable {
    pub(super) const IMPORT: Self = Self { passed: Clues::IMPORTED, makers: Clues::NONE };

    pub(super) fn is_met_by(&self, carried: &Carried) -> bool {
        carried.passed.has_any(self.passed) || carried.words.has_any(self.makers)
    }
}

impl Names {
    fn new(each: Vec<NameClues>, usage: NameUse) -> Self {
        let mut names = Self::default();
        for name in &each {
            names.keys |= name.key;
            names.holders |= name.last_two.without(name.key);
            names.in_written_variable.passed |= name.handed_on;
            if usage != NameUse::Is || !name.ends_in_key {
                names.in_variable.makers |= name.key;
            } else {
                names.in_variable.passed |= name.key;
            }
        }
        if usage != NameUse::Within {
            names.in_written_variable = names.in_variable;
        }
        Self { each, ..names }
    }
}

/// The clues of all that the rules look for.
#[derive(Default)]
pub(super) struct Lexicon {
    pub(super) vocabulary: Vocabulary,
    /// By the address of a predicate. `None` if one of its names need not be spelt at all.
    names: FxHashMap<usize, Option<Names>>,
    /// The functions that reach an attribute whose name is computed.
    pub(super) by_computed_name: Clues,
    pub(super) writing_calls: Clues,
    pub(super) importing_calls: Clues,
    pub(super) lambda: Clues,
}

fn address(predicate: &Predicate) -> usize {
    std::ptr::from_ref(predicate).addr()
}

impl Lexicon {
    pub(super) fn new() -> Self {
        let mut lexicon = Self::default();
        lexicon.by_computed_name = lexicon.vocabulary.add_group(&["getattr", "setattr", "delattr"]);
        lexicon.writing_calls = lexicon.vocabulary.add_group(&WRITING_CALLS);
        lexicon.importing_calls = lexicon.vocabulary.add_group(&IMPORTING_CALLS);
        lexicon.lambda = lexicon.vocabulary.add_group(&["lambda"]);
        lexicon
    }

    pub(super) fn names_of(&self, predicate: &Predicate) -> Option<&Names> {
        self.names.get(&address(predicate))?.as_ref()
    }

    /// Learns the names of a predicate, if it has any.
    pub(super) fn add(&mut self, predicate: &Predicate) {
        if let Hint::Names(_, usage, patterns) = &predicate.hint
            && !self.names.contains_key(&address(predicate))
        {
            let each: Option<Vec<_>> = patterns.iter().map(|it| self.name(it, *usage)).collect();
            self.names.insert(address(predicate), each.map(|each| Names::new(each, *usage)));
        }
    }

    fn name(&mut self, pattern: &NamePattern, usage: NameUse) -> Option<NameClues> {
        let mut parts = WordPattern::parts_of(pattern);
        let is_word =
            |part: &Option<_>, text: &str| *part == Some(WordPattern::Word(text.as_bytes().into()));
        if parts.len() == 2 && is_word(&parts[0], "builtins") {
            parts.remove(0);
            if usage == NameUse::From && DISPLAYS.iter().any(|name| is_word(&parts[0], name)) {
                return None;
            }
        }
        let clues: Vec<_> = parts.iter().flatten().map(|part| self.vocabulary.add(part)).collect();
        let (&key, before) = clues.split_last()?;
        let holder = before.last().copied().unwrap_or_default();
        let handed_on = match usage {
            NameUse::Within => self.vocabulary.add_place(holder, key),
            _ => Clues::NONE,
        };
        let (ends_in_key, parts) = (parts.last()?.is_some(), clues.into_iter().collect());
        Some(NameClues { key, ends_in_key, parts, last_two: holder | key, handed_on })
    }
}

/// Whether a relation's match is in the subject's own code, or in what leads to or from it by
/// calls. A fixture that a test never names may hold any other.
fn is_in_reach(relation: Relation) -> bool {
    !matches!(relation, Relation::RunsAfter | Relation::RunsBefore | Relation::OnEveryPath(_))
}

/// Works out what a pattern needs of a piece or, if its rule follows calls, of all that the piece
/// can reach.
pub(super) struct Deriver<'l> {
    lexicon: &'l mut Lexicon,
    follows_calls: bool,
    /// A capture may have been bound to something out of reach.
    has_strayed: bool,
}

/// For each capture, `Some` if it is code of the piece itself.
type Own = [Option<()>];

impl<'l> Deriver<'l> {
    pub(super) fn need(
        lexicon: &'l mut Lexicon,
        follows_calls: bool,
        pattern: &Pattern,
        captures: usize,
    ) -> Need {
        Self { lexicon, follows_calls, has_strayed: false }.pattern(pattern, &vec![None; captures])
    }

    fn pattern(&mut self, pattern: &Pattern, outer: &Own) -> Need {
        let mut own = outer.to_vec();
        for capture in &pattern.captures {
            own[capture.0] = Some(());
        }
        // Only words are carried along calls.
        let marks = if self.follows_calls { &[] } else { pattern.shape.root.marks.sets() };
        let mut parts: Vec<_> = marks.iter().map(|&it| Need::AnyTag(it)).collect();
        parts.push(self.all(&pattern.predicates, &mut own));
        Need::all(parts)
    }

    fn all(&mut self, predicates: &[Predicate], own: &mut Own) -> Need {
        Need::all(predicates.iter().map(|it| self.predicate(it, own)).collect())
    }

    fn predicate(&mut self, predicate: &Predicate, own: &mut Own) -> Need {
        if predicate.is_negated || self.has_strayed {
            return Need::NOTHING;
        }
        let follows_calls = self.follows_calls;
        let is_own = |capture: &Capture| follows_calls || own[capture.0].is_some();
        let need = match &predicate.hint {
            Hint::All(parts) => self.all(parts, own),
            Hint::Either(options) => {
                Need::either(options.iter().map(|it| self.predicate(it, own)).collect())
            }
            Hint::Names(subject, usage, _) if is_own(subject) => self.names(predicate, *usage),
            Hint::Text(sets) if follows_calls => Need::of_words(sets, &mut self.lexicon.vocabulary),
            Hint::Outline { subjects, words: Some(sets), .. } if subjects.iter().all(is_own) => {
                Need::of_words(sets, &mut self.lexicon.vocabulary)
            }
            Hint::Query(subject, relation, calls) if is_own(subject) && is_in_reach(*relation) => {
                Need::either(calls.iter().map(|call| self.call(call, own)).collect())
            }
            Hint::Query(..) | Hint::Outline { .. } | Hint::Decorator { .. } | Hint::Nothing => {
                self.has_strayed |= follows_calls && !predicate.binds.is_empty();
                Need::NOTHING
            }
            _ => Need::NOTHING,
        };
        if !matches!(predicate.hint, Hint::Query(..)) {
            for capture in &predicate.binds {
                own[capture.0] = None;
            }
        }
        need
    }

    fn names(&mut self, predicate: &Predicate, usage: NameUse) -> Need {
        self.lexicon.add(predicate);
        match self.lexicon.names_of(predicate) {
            Some(names) if usage == NameUse::Within => {
                Need::Any(names.keys | self.lexicon.by_computed_name)
            }
            Some(names) => Need::Any(names.keys),
            None => Need::NOTHING,
        }
    }

    fn call(&mut self, call: &Call, own: &Own) -> Need {
        let (inner, patterns) = (call.enter(own), &call.query.patterns);
        if patterns.iter().any(|pattern| pattern.shape.spans_definitions) {
            self.has_strayed |= self.follows_calls;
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
