//! Searches all the files of a suite, or of a project, and reads as few as it can.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::{Digest, Files, Sought, digest_of, lock};
use crate::source::vocabulary::{Term, Vocabulary};
use crate::source::{first_word, words};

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

impl Files {
    fn index(&self, scope: &Scope) -> Arc<SuiteIndex> {
        let slot = lock(&self.suites).entry(scope.clone()).or_default().clone();
        let index = slot.get_or_init(|| {
            let mut paths = self.suite_files(scope);
            paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
            let all = paths.into_iter().map(|path| Indexed { path, ..Indexed::default() });
            Arc::new(SuiteIndex { all: all.collect(), digest: OnceLock::new() })
        });
        index.clone()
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
        let term = Term::used(match (sought, words(word).last()) {
            (Sought::ImportInProject | Sought::Attribute, Some(last)) => last,
            _ => first_word(word),
        });
        let is_worth_reading = |file: &Indexed| match sought {
            Sought::InConftest => file.path.ends_with("conftest.py"),
            Sought::DefinitionInProject => self.may_have(file, Term::word(word)),
            _ => self.may_have(file, term),
        };
        let has_it = |file: &&Indexed| {
            let read = || self.read(&file.path).is_ok_and(|it| sought.is_in(&it, word));
            file.path.as_os_str() != own.as_os_str()
                && is_worth_reading(file)
                && *lock(&file.answers).entry((word.to_vec(), sought)).or_insert_with(read)
        };
        // A name is most often used nearby, and then the rest need not be read.
        let (all, folder) = (&self.index(scope).all, own.parent().unwrap_or(own).as_os_str());
        let (before, nearby) = all.split_at(all.partition_point(|it| it.path.as_os_str() < folder));
        nearby.iter().chain(before).find(has_it).map(|it| it.path.clone())
    }

    pub(super) fn package_files_that_may_have(&self, scope: &Scope, word: &[u8]) -> Vec<PathBuf> {
        let (index, term) = (self.index(scope), Term::word(word));
        let is_in_suite = |it: &Indexed| *it.is_in_suite.get_or_init(|| self.is_in_suite(&it.path));
        let files = index.all.iter().filter(|it| !is_in_suite(it) && self.may_have(it, term));
        files.map(|it| it.path.clone()).collect()
    }

    fn may_have(&self, file: &Indexed, term: Term) -> bool {
        let read_words = || self.read(&file.path).ok().map(|source| Vocabulary::new(&source));
        file.words.get_or_init(read_words).as_ref().is_some_and(|it| it.may_have(term))
    }

    pub(super) fn namesakes(&self, scope: &Scope, own: &Path) -> Vec<PathBuf> {
        let index = self.index(scope);
        let paths = index.all.iter().map(|it| &it.path);
        paths.filter(|it| *it != own && it.file_name() == own.file_name()).cloned().collect()
    }

    pub(super) fn is_searched(&self, scope: &Scope, file: &Path) -> bool {
        self.index(scope)
            .all
            .binary_search_by(|it| it.path.as_os_str().cmp(file.as_os_str()))
            .is_ok()
    }

    /// Of the path and text of every file that a search goes through.
    pub(super) fn suite_digest(&self, scope: &Scope) -> Digest {
        let index = self.index(scope);
        let files = index.all.iter().map(|it| (it.path.as_os_str(), self.digest(&it.path)));
        *index.digest.get_or_init(|| digest_of(files.collect::<Vec<_>>()))
    }
}
