//! Whether anything mentions a name. Words are compared, with no regard to scope.

use std::ffi::OsString;
use std::hash::BuildHasher;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Subject, Suite};
use crate::semantic::{Definition, Files, Resolver, Sought, WordSearch, lock};
use crate::source::bindings::Usage;
use crate::source::tag::Tag;
use crate::source::words;
use crate::syntax::Module;
use crate::truth::Truth;

/// Where to look for a mention.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// The body of the function that the name belongs to.
    Function,
    /// The fixtures which that function gets.
    Fixtures,
    File,
    /// This file, and the other files of its suite.
    Suite,
}

/// The words of each file of a suite, read when a first name is not found without them.
#[derive(Default)]
pub(crate) struct WordIndex(Mutex<FxHashMap<OsString, Arc<OnceLock<Vec<IndexedFile>>>>>);

struct IndexedFile {
    path: PathBuf,
    words: OnceLock<WordFilter>,
}

/// A Bloom filter: it may claim a word that it doesn't have, but never misses one.
struct WordFilter(Vec<u64>);

impl WordFilter {
    fn new(text: &[u8]) -> Self {
        let mut filter = Self(vec![0; (text.len() / 100 + 1).next_power_of_two()]);
        for word in words(text) {
            let (slot, bits) = filter.bits_of(word);
            filter.0[slot] |= bits;
        }
        filter
    }

    fn bits_of(&self, word: &[u8]) -> (usize, u64) {
        let hash = FxBuildHasher.hash_one(word);
        let bits = [0, 6, 12, 18].iter().fold(0, |bits, shift| bits | 1 << (hash >> shift & 63));
        ((hash >> 24) as usize & (self.0.len() - 1), bits)
    }

    fn may_hold(&self, word: &[u8]) -> bool {
        let (slot, bits) = self.bits_of(word);
        self.0[slot] & bits == bits
    }
}

impl WordIndex {
    /// Whether some other file of the suite has what is sought.
    fn any_other(&self, files: &Files, own: &Path, word: &[u8], sought: Sought) -> bool {
        let witness = self.find_other(files, own, word, sought);
        let is_found = witness.is_some();
        if let Some(journal) = &files.journal {
            journal.note_search(WordSearch { word: word.to_vec(), sought, witness });
        }
        is_found
    }

    fn find_other(
        &self,
        files: &Files,
        own: &Path,
        word: &[u8],
        sought: Sought,
    ) -> Option<PathBuf> {
        let top = files.top_of_suite(own);
        let slot = lock(&self.0).entry(top.clone().into()).or_default().clone();
        let all = slot.get_or_init(|| {
            let mut paths = files.suite_files(&top);
            paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
            paths.into_iter().map(|path| IndexedFile { path, words: OnceLock::new() }).collect()
        });
        // A name is most often used nearby, and then the rest need not be read.
        let folder = own.parent().unwrap_or(own).as_os_str();
        let (before, nearby) = all.split_at(all.partition_point(|it| it.path.as_os_str() < folder));
        for file in nearby.iter().chain(before) {
            let text = || files.text(&file.path).unwrap_or_default();
            if file.path.as_os_str() != own.as_os_str()
                && file.words.get_or_init(|| WordFilter::new(&text())).may_hold(word)
                && let text = text()
                && memchr::memmem::find(&text, word).is_some()
                && Module::new(file.path.clone(), text)
                    .is_ok_and(|it| has_sought(&it, word, sought))
            {
                return Some(file.path.clone());
            }
        }
        None
    }

    /// Drops the words of a file that has changed.
    pub(crate) fn forget(&mut self, path: &Path) {
        for suite in lock(&self.0).values_mut() {
            // Only a search that is under way shares a suite's files.
            if let Some(all) = Arc::get_mut(suite).and_then(OnceLock::get_mut)
                && let Ok(index) = all.binary_search_by(|it| it.path.as_os_str().cmp(path.as_ref()))
            {
                all[index].words.take();
            }
        }
    }
}

pub(crate) fn has_sought(module: &Module, name: &[u8], sought: Sought) -> bool {
    let source = &module.source;
    // This spares a module that lacks the word the making of its lexemes.
    if memchr::memmem::find(module.text(), name).is_none() || !is_used(module, name, EVERYWHERE) {
        return false;
    }
    if sought == Sought::Use {
        return true;
    }
    // Another file's own function or class of that name is no use of this one.
    let has_own =
        source.mentions(None, name).iter().any(|it| matches!(it.usage, Usage::Defines(_)));
    let mut occurrences =
        source.find_word(name).into_iter().flat_map(|it| source.lexemes().occurrences(it));
    !has_own || occurrences.any(|at| source.lexemes().tag_before(at) == Tag::Dot)
}

/// Whether a word among some lexemes is used, and not only defined or spoken of in a docstring.
fn is_used(module: &Module, name: &[u8], within: Range<usize>) -> bool {
    let lexemes = module.source.lexemes();
    let Some(word) = module.source.find_word(name) else { return false };
    let is_use = |at: usize| {
        let line = lexemes.of_line(lexemes.line_of(at));
        let is_docstring =
            lexemes.tag(line.start) == Tag::String && lexemes.after(line.start) == line.end;
        !is_docstring && !matches!(lexemes.tag_before(at), Tag::Def | Tag::Class)
    };
    if within.end == usize::MAX {
        return lexemes.occurrences(word).any(is_use);
    }
    within.into_iter().any(|at| lexemes.word_at(at) == Some(word) && is_use(at))
}

const EVERYWHERE: Range<usize> = 0..usize::MAX;

/// Whether code looks names up by computed strings, of which one could be this name.
fn may_be_computed(module: &Module, name: &[u8]) -> bool {
    let source = &module.source;
    let has_word = |word: &[u8]| source.find_word(word).is_some();
    if ![&b"getattr"[..], b"globals", b"locals", b"vars", b"getmembers", b"dir"]
        .into_iter()
        .any(has_word)
    {
        return false;
    }
    let is_quoted = |part: &[u8]| {
        let mut occurrences =
            source.find_word(part).into_iter().flat_map(|it| source.lexemes().occurrences(it));
        occurrences.any(|at| source.lexemes().tag(at).is_quoted())
    };
    let mut joints = memchr::memchr_iter(b'_', name).filter(|&at| at > 0 && at + 1 < name.len());
    joints.any(|at| is_quoted(&name[..=at]) || is_quoted(&name[at..]))
}

impl<'a> Suite<'a> {
    /// Whether the name in these bytes of a module is mentioned, other than where it is bound.
    pub fn is_mentioned(&self, module: &'a Module, range: Range<usize>, reach: Reach) -> Truth {
        let name = &module.text()[range.clone()];
        let around = Definition::around(module, range.start);
        let owner =
            around.and_then(|it| if it.name_range() == range { it.parent() } else { Some(it) });
        match (reach, owner) {
            (Reach::Function, Some(function)) => is_used_in_body(function, name, range.start),
            (Reach::Fixtures, Some(function)) => {
                self.is_used_by_fixtures(Subject::of(function), name)
            }
            (Reach::Function | Reach::Fixtures, None) => Truth::Unknown,
            _ if is_used(module, name, EVERYWHERE) => Truth::Yes,
            _ if may_be_computed(module, name) => Truth::Unknown,
            (Reach::File, _) => Truth::No,
            (Reach::Suite, _) => {
                let files = self.resolver.files;
                files.words.any_other(files, module.path(), name, Sought::UseFromOutside).into()
            }
        }
    }

    /// Whether another file of the suite mentions the checked file by its name.
    pub fn is_file_mentioned(&self) -> bool {
        let Resolver { files, checked, .. } = self.resolver;
        let path = checked.path();
        let named =
            if path.ends_with("__init__.py") { path.parent().unwrap_or(path) } else { path };
        let stem = named.file_stem().unwrap_or_default().as_encoded_bytes();
        let stem = words(stem).max_by_key(|word| word.len()).unwrap_or_default();
        files.words.any_other(files, path, stem, Sought::Use)
    }

    fn is_used_by_fixtures(&self, test: Subject<'a>, name: &[u8]) -> Truth {
        let subjects = self.runs_as(test.function);
        // A class that runs nowhere in this file gets its fixtures from elsewhere.
        if subjects.is_empty() {
            return Truth::Unknown;
        }
        Truth::any(subjects, |test| {
            let setup = self.setup(test, &self.requests(test));
            Truth::any(&setup.fixtures, |fixture| {
                if is_used(fixture.function.module, name, fixture.function.lexemes()) {
                    Truth::Yes
                } else if [&b"callspec"[..], b"funcargs"]
                    .iter()
                    .any(|it| fixture.function.spells(it))
                {
                    Truth::Unknown
                } else {
                    Truth::No
                }
            })
        })
    }
}

/// Whether a word in a function is no attribute, keyword argument or prose.
fn may_be_variable(function: Definition, at: usize) -> bool {
    let (source, lexemes) = (&function.module.source, function.module.source.lexemes());
    let before = lexemes.tag_before(at);
    match lexemes.tag(at) {
        Tag::Name if lexemes.tag(at + 1) == Tag::Assign => {
            !matches!(before, Tag::Parenthesis | Tag::Comma | Tag::Dot)
        }
        Tag::Name => before != Tag::Dot,
        // Some code runs strings, or looks up the variables that they name.
        Tag::Prose => {
            matches!(source.text[lexemes.range(at).start - 1], b'@' | b'{' | b'$')
                || [&b"eval"[..], b"exec", b"query"].iter().any(|word| function.spells(word))
        }
        _ => true,
    }
}

fn is_used_in_body(function: Definition, name: &[u8], offset: usize) -> Truth {
    let source = &function.module.source;
    let header = source.lexemes().of_line(function.extent().header);
    let body = source.header_colon(header.clone()).unwrap_or(header.end)..function.lexemes().end;
    let own = source.lexemes().in_bytes(offset..offset + 1).start.clamp(body.start, body.end);
    let word = source.find_word(name);
    let is_other =
        |at: usize| source.lexemes().word_at(at) == word && (at != own || own == body.start);
    if word.is_some() && body.clone().any(|at| is_other(at) && may_be_variable(function, at)) {
        return Truth::Yes;
    }
    let sees_all =
        [&b"locals"[..], b"vars", b"callspec", b"funcargs", b"_getframe", b"currentframe"];
    if sees_all.iter().any(|word| function.spells(word)) { Truth::Unknown } else { Truth::No }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{definition, with_suite};
    use super::*;

    #[test]
    fn only_uses_count() {
        let code = "def used(): pass\ndef spoken_of(): pass\ndef twin(): pass\n\
            def check_a(): pass\ngetattr(x, 'check_' + y)\n'''spoken_of'''";
        let other = "from test_a import used\ndef twin(): pass\ntwin()  # spoken_of";
        with_suite(&[("tests/test_a.py", code), ("tests/deep/other.py", other)], |suite| {
            let answers = ["used", "spoken_of", "twin", "check_a"].map(|name| {
                suite.is_mentioned(
                    suite.resolver.checked,
                    definition(&suite, name).name_range(),
                    Reach::Suite,
                )
            });
            assert_eq!(answers, [Truth::Yes, Truth::No, Truth::No, Truth::Unknown]);
            assert!(suite.is_file_mentioned());
        });
    }
}
