//! Dotted names, and the patterns that rules match them with.

use std::rc::Rc;
use std::sync::LazyLock;

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use super::Project;
use crate::source::is_word_byte;
use crate::syntax::Node;
use crate::truth::Truth;

pub(crate) fn word_set(words: &'static str) -> FxHashSet<&'static [u8]> {
    words.split_whitespace().map(str::as_bytes).collect()
}

pub(crate) fn is_builtin(name: &[u8]) -> bool {
    static NAMES: LazyLock<FxHashSet<&[u8]>> =
        LazyLock::new(|| word_set(include_str!("builtins.txt")));
    NAMES.contains(name)
}

pub(crate) fn is_standard_module(name: &[u8]) -> bool {
    static NAMES: LazyLock<FxHashSet<&[u8]>> =
        LazyLock::new(|| word_set(include_str!("stdlib_modules.txt")));
    NAMES.contains(name)
}

/// What an expression names, once imports and aliases are resolved.
#[derive(Debug, Clone)]
pub(crate) struct QualifiedName {
    pub(crate) root: Root,
    pub(crate) parts: Vec<Rc<[u8]>>,
}

impl QualifiedName {
    pub(crate) fn imported(path: &[u8]) -> Self {
        Self {
            root: Root::Imported,
            parts: path.split(|&byte| byte == b'.').map(Rc::from).collect(),
        }
    }

    /// The name of a function or class. A lambda has that of the definition around it.
    pub(crate) fn defined(project: &Project, definition: Node) -> Self {
        let module = definition.module();
        let (mut parts, importable) = project.dotted_path(module.path());
        parts.extend(module.definitions_around(definition.name().range().start));
        Self { root: Root::Defined(importable), parts: parts.into_iter().map(Rc::from).collect() }
    }

    /// Its parts, less the folders that no import would name.
    pub(crate) fn importable(&self) -> &[Rc<[u8]>] {
        &self.parts[if let Root::Defined(first) = self.root { first } else { 0 }..]
    }

    /// Whether its last part is this one.
    pub(crate) fn ends_with(&self, part: &[u8]) -> bool {
        self.parts.last().is_some_and(|last| **last == *part)
    }

    pub(crate) fn is_any_of(&self, patterns: &[NamePattern]) -> bool {
        patterns.iter().any(|pattern| pattern.matches(self) == Some(true))
    }

    pub(crate) fn matches_any(&self, patterns: &[NamePattern]) -> Truth {
        Truth::any(patterns, |pattern| pattern.matches(self).into())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Root {
    /// The first part is a top-level module.
    Imported,
    /// The first part has no visible binding, as after `import *`.
    Unbound,
    /// A definition in the test tree. The parts start with its folders, and imports start at this
    /// index.
    Defined(usize),
    /// The parts are attributes of a value that is unknown.
    Unknown,
    /// The parts are attributes of a value that is known but has no name, such as a string.
    Nameless,
}

/// A dotted name with wildcards: `pkg.f`, `pkg.*`, `pkg.**.f`, `*.method` or `pkg.set_*`.
#[derive(Debug, Clone)]
pub struct NamePattern {
    parts: Vec<Part>,
}

#[derive(Debug, Clone)]
pub(super) enum Part {
    Word(Box<[u8]>),
    /// The text between its stars.
    Glob(Vec<Box<[u8]>>),
    AnyParts {
        at_least: usize,
    },
}

impl Part {
    fn accepts(&self, part: &[u8]) -> bool {
        match self {
            Self::Word(word) => **word == *part,
            Self::Glob(glob) => fits_glob(glob, part),
            Self::AnyParts { .. } => true,
        }
    }
}

impl NamePattern {
    /// Returns `None` if the text is not a dotted name.
    pub fn new(text: &str) -> Option<Self> {
        let last = text.split('.').count() - 1;
        let parts = text.split('.').enumerate().map(|(index, part)| match part {
            _ if part.is_empty()
                || !part.bytes().all(|byte| is_word_byte(byte) || byte == b'*') =>
            {
                None
            }
            "**" => Some(Part::AnyParts { at_least: 0 }),
            "*" if index == 0 || index == last => Some(Part::AnyParts { at_least: 1 }),
            _ if part.contains('*') => {
                Some(Part::Glob(part.split('*').map(|it| it.as_bytes().into()).collect()))
            }
            _ => Some(Part::Word(part.as_bytes().into())),
        });
        let mut parts: Vec<_> = parts.collect::<Option<_>>()?;
        if last == 0 && is_builtin(text.as_bytes()) {
            parts.insert(0, Part::Word(b"builtins".as_slice().into()));
        }
        Some(Self { parts })
    }

    /// Its last part, unless that has a wildcard.
    pub(crate) fn last_word(&self) -> Option<Vec<u8>> {
        match self.parts.last()? {
            Part::Word(word) => Some(word.to_vec()),
            _ => None,
        }
    }

    /// For `pkg.Class.method`, the pattern `*.method`.
    pub(crate) fn of_any_owner(&self) -> Option<Self> {
        let [.., Part::Word(class), method] = &self.parts[..] else { return None };
        let parts = vec![Part::AnyParts { at_least: 1 }, method.clone()];
        class.iter().any(u8::is_ascii_uppercase).then_some(Self { parts })
    }

    pub(crate) fn is_of_any_owner(&self) -> bool {
        matches!(self.parts[0], Part::AnyParts { .. })
    }

    pub(crate) fn may_end_in(&self, word: &[u8]) -> bool {
        self.parts.last().is_none_or(|it| it.accepts(word))
    }

    /// Its parts, if they have no wildcard, and start and end as an imported name does.
    pub(super) fn other_way_to(&self, name: &QualifiedName) -> Option<Vec<&[u8]>> {
        let ends_alike = name.root == Root::Imported
            && self.may_end_in(name.parts.last()?)
            && self.parts[0].accepts(&name.parts[0]);
        let words = self.parts.iter().map(|part| match part {
            Part::Word(word) => Some(&**word),
            _ => None,
        });
        if ends_alike { words.collect() } else { None }
    }

    pub(super) fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// Returns `None` when the name is too unknown to tell.
    pub(crate) fn matches(&self, name: &QualifiedName) -> Option<bool> {
        let parts = name.parts.as_slice();
        // Nearly every comparison ends here.
        if let (Some(wanted), Some(last)) = (self.parts.last(), parts.last())
            && (name.root != Root::Unknown || self.parts.len() == 2 && self.is_of_any_owner())
            && !wanted.accepts(last)
        {
            return Some(false);
        }
        if let (Some(wanted), Some(first), Root::Imported) =
            (self.parts.first(), parts.first(), name.root)
            && !wanted.accepts(first)
        {
            return Some(false);
        }
        if let [Part::AnyParts { .. }, method @ ..] = self.parts.as_slice()
            && matches!(name.root, Root::Unknown | Root::Nameless)
        {
            let is_decided = name.root == Root::Nameless || parts.len() >= method.len();
            let is_match = (0..parts.len()).any(|first| fits(method, &parts[first..]));
            return if is_decided { Some(is_match) } else { None };
        }
        let is_plain = || self.parts.iter().all(|part| matches!(part, Part::Word(_)));
        match name.root {
            Root::Imported => Some(fits(&self.parts, parts)),
            Root::Unbound => Some(self.ends_as(name) || fits(&self.parts, parts)),
            Root::Defined(importable) => Some(
                fits(&self.parts, &parts[importable..])
                    || is_plain()
                        && (0..parts.len()).any(|first| fits(&self.parts, &parts[first..])),
            ),
            Root::Nameless => Some(false),
            Root::Unknown => None,
        }
    }

    /// Whether a name with no visible binding matches by its end alone.
    fn ends_as(&self, name: &QualifiedName) -> bool {
        let ([Part::Word(_), .., Part::Word(last)] | [Part::Word(last)]) = &self.parts[..] else {
            return false;
        };
        // `child.wait` is no `asyncio.wait`, wherever `child` comes from.
        let has_other_owner = match (&self.parts[..], &name.parts[..]) {
            ([.., Part::Word(wanted), _], [.., owner, _]) => **wanted != **owner,
            _ => false,
        };
        name.ends_with(last) && !has_other_owner
    }
}

/// Many patterns, by their last words. One look here shows that a name fits none, as most names don't.
#[derive(Default)]
pub(crate) struct Endings {
    words: FxHashSet<Vec<u8>>,
    /// Those that end in a wildcard.
    others: Vec<NamePattern>,
}

impl Endings {
    pub(crate) fn add<'p>(&mut self, patterns: impl IntoIterator<Item = &'p NamePattern>) {
        for pattern in patterns {
            match pattern.last_word() {
                Some(word) => drop(self.words.insert(word)),
                None => self.others.push(pattern.clone()),
            }
        }
    }

    pub(crate) fn may_fit(&self, name: &QualifiedName) -> bool {
        name.parts.last().is_some_and(|it| self.words.contains(&**it))
            || name.is_any_of(&self.others)
    }
}

/// Whether a word is some pieces of text with anything between them. There are at least two.
pub(super) fn fits_glob(pieces: &[Box<[u8]>], word: &[u8]) -> bool {
    let [first, middle @ .., last] = pieces else { return false };
    // The ends are short or empty, and a call of `memcmp` would cost far more than this.
    let fits_ends = word.len() >= first.len() + last.len()
        && first.iter().zip(word).all(|(a, b)| a == b)
        && last.iter().rev().zip(word.iter().rev()).all(|(a, b)| a == b);
    if !fits_ends {
        return false;
    }
    let mut rest = &word[first.len()..word.len() - last.len()];
    for piece in middle {
        let Some(at) = rest.find(piece) else { return false };
        rest = &rest[at + piece.len()..];
    }
    true
}

fn fits(pattern: &[Part], parts: &[Rc<[u8]>]) -> bool {
    // On a mismatch, the last wildcard takes one more part. No earlier one has to.
    let (mut wanted, mut next, mut wildcard) = (0, 0, None);
    loop {
        match (pattern.get(wanted), parts.get(next), wildcard) {
            (Some(&Part::AnyParts { at_least }), ..) => {
                (wanted, next) = (wanted + 1, next + at_least);
                wildcard = Some((wanted, next));
            }
            (Some(own), Some(part), _) if own.accepts(part) => {
                (wanted, next) = (wanted + 1, next + 1)
            }
            (None, None, _) => return next == parts.len(),
            (_, _, Some((after, start))) if start < parts.len() => {
                (wanted, next) = (after, start + 1);
                wildcard = Some((wanted, next));
            }
            _ => return false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(pattern: &str, root: Root, name: &str) -> Option<bool> {
        let parts = name.split('.').map(|part| part.as_bytes().into()).collect();
        NamePattern::new(pattern).unwrap().matches(&QualifiedName { root, parts })
    }

    #[test]
    fn wildcards() {
        for (pattern, name, expected) in [
            ("a.**.f", "a.f", true),
            ("a.**.f", "a.b.c.f", true),
            ("a.**.f", "b.f", false),
            ("a.*", "a.b.c", true),
            ("a.*", "a", false),
            ("a.set*", "a.settrace", true),
            ("*.f", "a.b.f", true),
            ("all", "builtins.all", true),
            ("all", "numpy.all", false),
        ] {
            assert_eq!(check(pattern, Root::Imported, name), Some(expected), "{pattern} on {name}");
        }
    }

    #[test]
    fn an_unbound_name_matches_by_its_last_part_but_never_a_wildcard() {
        assert_eq!(check("a.**.f", Root::Unbound, "f"), Some(true));
        assert_eq!(check("a.b.f", Root::Unbound, "b.f"), Some(true));
        assert_eq!(check("a.b.f", Root::Unbound, "c.f"), Some(false));
        assert_eq!(check("a.*", Root::Unbound, "f"), Some(false));
        assert_eq!(check("*.f", Root::Unbound, "f"), Some(false));
    }

    #[test]
    fn only_a_method_pattern_decides_an_unknown_receiver() {
        assert_eq!(check("*.f", Root::Unknown, "x.f"), Some(true));
        assert_eq!(check("*.g", Root::Unknown, "x.f"), Some(false));
        assert_eq!(check("a.f", Root::Unknown, "f"), None);
    }

    #[test]
    fn a_test_folder_is_not_the_library_that_it_is_named_after() {
        assert_eq!(check("requests.*", Root::Defined(2), "tests.requests.test_a.f"), Some(false));
        assert_eq!(check("helpers.net.f", Root::Defined(2), "tests.helpers.net.f"), Some(true));
    }
}
