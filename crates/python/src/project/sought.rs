//! The ways in which one file may mention a name. Words are compared, with no regard to scope.

use std::ops::Range;
use std::path::Path;

use bstr::ByteSlice;

use crate::source::tokens::tokens;
use crate::source::words::{Context, Occurrence};
use crate::source::{Import, Source, first_word, words};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Sought {
    Use,
    /// As `Use`, where the answer depends on which file comes first, not only on there being one.
    FirstUse,
    /// A use that is not of the other file's own function or class.
    UseFromOutside,
    /// A use in a file that doesn't import that name from a package other than the tests'.
    AsFile,
    /// An import with that word in it.
    Import,
    /// A use as in `pytest.mark.word`.
    Mark,
    /// Code that ends in both parts of a word such as `mail.send`.
    Attribute,
    /// A string with that name, in a file that reaches into `sys.modules`.
    Stub,
    /// A string that has the word as a part of a path.
    InPath,
    /// A function of that name in a conftest.
    InConftest,
    /// A use in any Python file of the project.
    UseInProject,
    /// `owner.word = ...`, or the word as a string, in any Python file of the project.
    AssignmentInProject,
    /// `owner.word(...)` in any Python file of the project.
    CallInProject,
    /// The word as a whole value, and not as a parameter or before a dot, in any Python file of the project.
    ValueInProject,
    /// `def word` in any Python file of the project.
    DefinitionInProject,
    /// An import of that module in any Python file of the project.
    ImportInProject,
}

impl Sought {
    /// What a rule can ask about an attribute's name.
    pub const OF_ATTRIBUTES: [(&'static str, Self); 4] = [
        ("assigned", Self::AssignmentInProject),
        ("called", Self::CallInProject),
        ("defined", Self::DefinitionInProject),
        ("passed", Self::ValueInProject),
    ];

    pub(super) fn is_in_library(self) -> bool {
        matches!(self, Self::UseInProject | Self::ImportInProject)
            || Self::OF_ATTRIBUTES.iter().any(|it| it.1 == self)
    }

    pub(crate) fn is_in(self, source: &Source, word: &[u8]) -> bool {
        let mut found = source.occurrences(word);
        let is_used_anywhere = || is_used(source, word, 0..source.text().len());
        let is_defined_at_top = |it: Occurrence| {
            let line = source.logical_line_at(it.offset()).unwrap_or(0);
            it.is_defined() && source.logical_lines()[line].depth == 0
        };
        match self {
            Self::Use | Self::FirstUse | Self::UseInProject => is_used_anywhere(),
            Self::UseFromOutside => {
                is_used_anywhere()
                    && (!found.any(is_defined_at_top)
                        || source.occurrences(word).any(|it| it.is_attribute()))
            }
            Self::AsFile => {
                is_used_anywhere()
                    && !source.imports().iter().any(|it| is_from_library(source, it, word))
            }
            Self::Import => source.imports().iter().any(|import| {
                words(&import.module).chain(import.member.as_deref()).any(|it| it == word)
            }),
            Self::Mark => found.any(|it| it.is_attribute() && it.before.ends_with(b"mark.")),
            Self::Attribute => {
                let name = words(word).last().unwrap_or_default();
                let owner = &word[..word.len() - name.len()];
                let mut found = source.occurrences(name);
                found.any(|it| it.context == Context::Code && it.before.ends_with(owner))
            }
            Self::Stub => {
                found.any(|it| it.context == Context::QuotedName)
                    && source.spells(b"sys")
                    && source.occurrences(b"modules").any(|it| it.context == Context::Code)
            }
            Self::InPath => found.any(|it| {
                matches!(it.context, Context::QuotedName | Context::Prose)
                    && is_in_a_path(source, &it)
            }),
            Self::InConftest => found.any(is_defined_at_top),
            Self::AssignmentInProject => {
                found.any(|it| it.context == Context::QuotedName || is_assigned(source, &it))
            }
            Self::CallInProject => {
                found.any(|it| it.is_attribute() && token_after(source, &it) == b"(")
            }
            Self::ValueInProject => found.any(|it| {
                let line = &source.text()[source.logical_span_at(it.offset())];
                it.context == Context::Code
                    && !matches!(first_word(line), b"def" | b"async" | b"from" | b"import")
                    && !matches!(token_after(source, &it), b"." | b"=" | b"(")
            }),
            Self::DefinitionInProject => found.any(|it| it.is_defined()),
            Self::ImportInProject => source.imports().iter().any(|it| loads(source, it, word)),
        }
    }
}

/// Whether a word is used in some bytes, and not only defined or spoken of in a docstring.
pub(crate) fn is_used(source: &Source, word: &[u8], within: Range<usize>) -> bool {
    source.occurrences_in(within, word).any(|it| {
        it.context != Context::Docstring && !it.is_defined() && !is_module_in_from(source, &it)
    })
}

/// As `from shop import word` and `import shop.word` are, but not `from tests import word`, an
/// import from the file's own folder, or one that may bring in tests.
fn is_from_library(source: &Source, import: &Import, word: &[u8]) -> bool {
    let member = import.member.as_deref();
    let own_folder = source.path().parent().and_then(Path::file_name).unwrap_or_default();
    let is_from_the_tests = import.module.starts_with(b".")
        || import.module.contains_str("test")
        || first_word(&import.module) == own_folder.as_encoded_bytes();
    let may_bring_tests = |name: &[u8]| {
        name == b"*" || name != word && name.to_ascii_lowercase().contains_str("test")
    };
    let has_word = words(&import.module).skip(1).chain(member).any(|it| it == word);
    has_word && !is_from_the_tests && !member.is_some_and(may_bring_tests)
}

/// Whether a word is part of `a.b` in `from a.b import c`, and so names no class or function.
fn is_module_in_from(source: &Source, word: &Occurrence) -> bool {
    let line = &word.before[source.logical_span_at(word.offset()).start.min(word.offset())..];
    let line = line.rsplit(|&byte| byte == b';').next().unwrap_or(line).trim_ascii_start();
    word.word[0].is_ascii_uppercase()
        && first_word(line) == b"from"
        && !words(line).any(|it| it == b"import")
}

/// Whether a word in a string is a whole part of a path, as in `"a/word"`, `a / "word"` or `join(a, "word")`.
fn is_in_a_path(source: &Source, word: &Occurrence) -> bool {
    let line = &word.before[source.logical_span_at(word.offset()).start.min(word.offset())..];
    let is_edge = |byte: &&u8| matches!(byte, b'"' | b'\'' | b' ');
    let rest = &source.text()[word.offset() + word.word.len()..];
    let neighbours = [line.iter().rfind(|it| !is_edge(it)), rest.iter().find(|it| !is_edge(it))];
    let is_joined = || words(line).any(|it| matches!(it, b"join" | b"joinpath" | b"Path"));
    // Any other start is that of a URL, or of a path outside the tests.
    let start = line.rsplit(|it| matches!(it, b'"' | b'\'')).next().unwrap_or_default();
    let may_be_in_the_tests = matches!(start, [] | [b'.' | b'{', ..]) || start.starts_with(b"test");
    let is_a_whole_part =
        [line.last(), rest.first()].iter().all(|it| matches!(it, Some(b'"' | b'\'' | b'/')));
    let is_beside_a_slash = neighbours.contains(&Some(&b'/'));
    may_be_in_the_tests && is_a_whole_part && (is_beside_a_slash || is_joined())
}

/// Whether an import loads a module, or one in it. A relative one is compared by its own parts.
fn loads(source: &Source, import: &Import, module: &[u8]) -> bool {
    let dots = import.module.iter().take_while(|&&byte| byte == b'.').count();
    let package =
        source.path().ancestors().nth(dots).and_then(Path::file_name).filter(|_| dots > 0);
    let written = [&import.module[dots..], import.member.as_deref().unwrap_or_default()];
    let parts = package
        .map(|it| it.as_encoded_bytes())
        .into_iter()
        .chain(written.into_iter().flat_map(words));
    let (own, wanted): (Vec<_>, Vec<_>) = (parts.collect(), words(module).collect());
    let mut starts = 0..if dots > 0 { wanted.len().max(2) - 1 } else { 1 };
    starts.any(|start| own.starts_with(&wanted[start..]))
}

/// Whether a word is an attribute that is assigned. It may have an annotation, be one of several
/// targets, or be a keyword of `__dict__.update`.
fn is_assigned(source: &Source, word: &Occurrence) -> bool {
    if !word.is_attribute() {
        let line = || &source.text()[source.logical_span_at(word.offset())];
        return token_after(source, word) == b"=" && line().contains_str("__dict__.update(");
    }
    let word_end = word.offset() + word.word.len();
    let line_end = source.logical_span_at(word.offset()).end.max(word_end);
    let rest = &source.text()[word_end..line_end];
    let sign = rest.iter().position(|byte| b"=()".contains(byte)).map(|at| &rest[at..]);
    matches!(token_after(source, word), b"=" | b":" | b",")
        && sign.is_some_and(|it| it.starts_with(b"=") && !it.starts_with(b"=="))
}

fn token_after<'s>(source: &'s Source, word: &Occurrence) -> &'s [u8] {
    tokens(&source.text()[word.offset() + word.word.len()..]).next().map_or(b"", |it| it.text)
}
