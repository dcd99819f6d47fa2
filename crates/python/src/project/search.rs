//! Whether anything in a suite mentions a name. Words are compared, with no regard to scope.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::{Digest, Files, digest_of, lock};
use crate::source::vocabulary::{Term, Vocabulary};
use crate::source::words::{Context, Occurrence};
use crate::source::{Import, Source, words};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Sought {
    Use,
    /// As `Use`, where the answer depends on which file comes first, not only on there being one.
    FirstUse,
    /// A use that is not of the other file's own function or class.
    UseFromOutside,
    /// An import with that word in it.
    Import,
    /// A use as in `pytest.mark.word`.
    Mark,
    /// Code that ends in both parts of a word such as `mail.send`.
    Attribute,
    /// A string with that name, in a file that reaches into `sys.modules`.
    Stub,
    /// A function of that name in a conftest.
    InConftest,
    /// A use in any Python file of the project.
    UseInProject,
    /// `owner.word = ...`, or the word as a string, in any Python file of the project.
    AssignmentInProject,
    /// An import of that module in any Python file of the project.
    ImportInProject,
}

impl Sought {
    pub(super) fn is_in_library(self) -> bool {
        matches!(self, Self::UseInProject | Self::AssignmentInProject | Self::ImportInProject)
    }
}

/// The files that a search goes through.
#[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Scope {
    pub(super) top: std::ffi::OsString,
    pub(super) has_library: bool,
}

/// The files of one suite, in order.
pub(super) struct SuiteIndex {
    all: Vec<Indexed>,
    digest: OnceLock<Digest>,
}

#[derive(Default)]
struct Indexed {
    path: PathBuf,
    words: OnceLock<Option<Vocabulary>>,
    is_in_suite: OnceLock<bool>,
    /// What it has been searched for. Many checks may ask the same.
    answers: Mutex<FxHashMap<(Vec<u8>, Sought), bool>>,
}

/// Whether a word is used in some bytes, and not only defined or spoken of in a docstring.
pub(crate) fn is_used(source: &Source, word: &[u8], within: Range<usize>) -> bool {
    source.occurrences_in(within, word).any(|it| {
        it.context != Context::Docstring && !it.is_defined() && !is_module_in_from(source, &it)
    })
}

/// Whether a word is part of `a.b` in `from a.b import c`, and so names no class or function.
fn is_module_in_from(source: &Source, word: &Occurrence) -> bool {
    let line = &word.before[source.logical_span_at(word.offset()).start.min(word.offset())..];
    let line = line.rsplit(|&byte| byte == b';').next().unwrap_or(line).trim_ascii_start();
    word.word[0].is_ascii_uppercase()
        && crate::source::first_word(line) == b"from"
        && !crate::source::words(line).any(|it| it == b"import")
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

fn has_sought(source: &Source, word: &[u8], sought: Sought) -> bool {
    let (mut found, all) = (source.occurrences(word), 0..source.text().len());
    let is_own = |it: Occurrence| {
        let line = source.logical_line_at(it.offset()).unwrap_or(0);
        it.is_defined() && source.logical_lines()[line].depth == 0
    };
    match sought {
        Sought::ImportInProject => {
            source.imports().iter().any(|import| loads(source, import, word))
        }
        Sought::Import => source
            .imports()
            .iter()
            .any(|it| words(&it.module).chain(it.member.as_deref()).any(|it| it == word)),
        Sought::InConftest => found.any(is_own),
        Sought::Stub => {
            found.any(|it| it.context == Context::QuotedName)
                && source.occurrences(b"modules").any(|it| it.before.ends_with(b"sys."))
        }
        Sought::AssignmentInProject => {
            found.any(|it| it.context == Context::QuotedName || is_assigned(source, &it))
        }
        Sought::Mark => found.any(|it| it.is_attribute() && it.before.ends_with(b"mark.")),
        Sought::Attribute => {
            let name = words(word).last().unwrap_or_default();
            let owner = &word[..word.len() - name.len()];
            source
                .occurrences(name)
                .any(|it| it.context == Context::Code && it.before.ends_with(owner))
        }
        Sought::UseFromOutside => {
            is_used(source, word, all)
                && (!found.any(is_own) || source.occurrences(word).any(|it| it.is_attribute()))
        }
        Sought::Use | Sought::FirstUse | Sought::UseInProject => is_used(source, word, all),
    }
}

/// Whether a word is an attribute that is assigned. It may have an annotation, or be one of several targets.
fn is_assigned(source: &Source, word: &Occurrence) -> bool {
    let word_end = word.offset() + word.word.len();
    let line_end = source.logical_span_at(word.offset()).end.max(word_end);
    let rest = &source.text()[word_end..line_end];
    let sign = rest.iter().position(|byte| b"=()".contains(byte)).map(|at| &rest[at..]);
    word.is_attribute()
        && matches!(rest.trim_ascii_start().first(), Some(b'=' | b':' | b','))
        && sign.is_some_and(|it| it.starts_with(b"=") && !it.starts_with(b"=="))
}

impl Files {
    fn with_index<T>(&self, scope: &Scope, work: impl FnOnce(&SuiteIndex) -> T) -> T {
        let slot = lock(&self.suites).entry(scope.clone()).or_default().clone();
        work(slot.get_or_init(|| {
            let mut paths = self.suite_files(scope);
            paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
            let all =
                paths.into_iter().map(|path| Indexed { path, ..Indexed::default() }).collect();
            SuiteIndex { all, digest: OnceLock::new() }
        }))
    }

    /// The files of the suite under a top folder, in no order.
    fn suite_files(&self, scope: &Scope) -> Vec<PathBuf> {
        let top = Path::new(&scope.top);
        let mut found = Vec::new();
        let mut waiting: Vec<PathBuf> =
            self.helper_paths.iter().filter(|it| !it.starts_with(top)).cloned().collect();
        waiting.push(top.to_owned());
        while let Some(path) = waiting.pop() {
            let folder = self.folder(&path);
            found.extend(
                folder.python_files().filter(|it| scope.has_library || self.is_in_suite(it)),
            );
            waiting.extend(self.entered_subfolders(&folder));
        }
        found
    }

    /// A file of the suite in a scope, other than `own`, that has what is sought.
    pub(super) fn search(
        &self,
        scope: &Scope,
        own: &Path,
        word: &[u8],
        sought: Sought,
    ) -> Option<PathBuf> {
        // Many files may define a test of the same name, and those need not be read.
        let last = words(word)
            .last()
            .filter(|_| matches!(sought, Sought::ImportInProject | Sought::Attribute));
        let term = Term::used(last.unwrap_or(crate::source::first_word(word)));
        let is_worth_reading = |file: &Indexed| match sought {
            Sought::InConftest => file.path.ends_with("conftest.py"),
            _ => self.may_have(file, term),
        };
        let has_it = |file: &&Indexed| {
            let read = || self.read(&file.path).is_ok_and(|it| has_sought(&it, word, sought));
            file.path.as_os_str() != own.as_os_str()
                && is_worth_reading(file)
                && *lock(&file.answers).entry((word.to_vec(), sought)).or_insert_with(read)
        };
        self.with_index(scope, |SuiteIndex { all, .. }| {
            // A name is most often used nearby, and then the rest need not be read.
            let folder = own.parent().unwrap_or(own).as_os_str();
            let (before, nearby) =
                all.split_at(all.partition_point(|it| it.path.as_os_str() < folder));
            nearby.iter().chain(before).find(has_it).map(|it| it.path.clone())
        })
    }

    pub(super) fn package_files_that_may_have(&self, scope: &Scope, word: &[u8]) -> Vec<PathBuf> {
        self.with_index(scope, |SuiteIndex { all, .. }| {
            let files =
                all.iter().filter(|it| !*it.is_in_suite.get_or_init(|| self.is_in_suite(&it.path)));
            files
                .filter(|it| self.may_have(it, Term::word(word)))
                .map(|it| it.path.clone())
                .collect()
        })
    }

    fn may_have(&self, file: &Indexed, term: Term) -> bool {
        let read_words = || self.read(&file.path).ok().map(|source| Vocabulary::new(&source));
        file.words.get_or_init(read_words).as_ref().is_some_and(|it| it.may_have(term))
    }

    pub(super) fn namesakes(&self, scope: &Scope, own: &Path) -> Vec<PathBuf> {
        self.with_index(scope, |SuiteIndex { all, .. }| {
            let paths = all.iter().map(|it| &it.path);
            paths.filter(|it| *it != own && it.file_name() == own.file_name()).cloned().collect()
        })
    }

    pub(super) fn is_searched(&self, scope: &Scope, file: &Path) -> bool {
        self.with_index(scope, |SuiteIndex { all, .. }| {
            all.binary_search_by(|it| it.path.as_os_str().cmp(file.as_os_str())).is_ok()
        })
    }

    /// Of the path and text of every file that a search goes through.
    pub(super) fn suite_digest(&self, scope: &Scope) -> Digest {
        self.with_index(scope, |SuiteIndex { all, digest }| {
            let files = all.iter().map(|it| (it.path.as_os_str(), self.digest(&it.path)));
            *digest.get_or_init(|| digest_of(files.collect::<Vec<_>>()))
        })
    }
}
