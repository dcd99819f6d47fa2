//! The files whose code a check can get to, and the names that such code could stand for.
//!
//! Both are known without parsing anything. No other file is ever followed, and each part of a
//! value's name is a word of some followed file. So a rule that needs other words can't match.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::files::remember;
use super::imports::Place;
use super::names::{NamePattern, Part, fits_glob};
use super::reads::Digested;
use super::{Files, Imported, Project};
use crate::source::vocabulary::Term;
use crate::source::words::Context;
use crate::source::{Import, Source};

/// The functions that import the module which their first argument names.
pub(super) const IMPORTING_CALLS: [&[u8]; 2] = [b"importorskip", b"import_module"];
/// What the interpreter names of its own accord: the types of literals, and what `getenv` reads
/// and `closing` calls.
const IMPLIED_WORDS: [&str; 9] =
    ["builtins", "bool", "int", "str", "dict", "list", "tuple", "environ", "close"];

/// The dotted names in the strings of each logical line that has some word.
pub(super) fn strings_beside<'s>(
    source: &'s Source,
    word: &'static [u8],
) -> impl Iterator<Item = &'s [u8]> {
    source.lines_with(word).flat_map(|line| source.dotted_strings_in(line))
}

#[derive(Default)]
pub(super) struct Followed {
    paths: FxHashSet<OsString>,
    sources: Vec<Arc<Source>>,
    /// A relative import, and a definition, take part of their names from their file's path.
    unwritten_words: FxHashSet<Vec<u8>>,
}

impl Files {
    /// Many checks go through the same helpers, and ask this one question of each.
    pub(super) fn leads(&self, helper: &Path) -> Arc<Digested<Vec<Arc<Path>>>> {
        remember(&self.leads, helper.as_os_str(), || {
            Arc::new(Digested::new(Project::new(self, helper).leads()))
        })
    }
}

impl Project<'_> {
    fn followed(&self) -> &Followed {
        self.followed.get_or_init(|| self.find_followed())
    }

    fn find_followed(&self) -> Followed {
        let mut found = Followed::default();
        found.unwritten_words.extend(IMPLIED_WORDS.map(Vec::from));
        let mut waiting = vec![Arc::from(self.path())];
        while let Some(path) = waiting.pop() {
            if !found.paths.insert(OsString::from(&*path)) {
                continue;
            }
            let Some(source) = self.source(&path) else { continue };
            let is_checked = found.sources.is_empty();
            waiting.extend(if is_checked { self.leads() } else { self.leads_of_helper(&path) });
            for word in crate::source::words(path.as_os_str().as_encoded_bytes()) {
                if !found.unwritten_words.contains(word) {
                    found.unwritten_words.insert(word.to_vec());
                }
            }
            found.sources.push(source);
        }
        found
    }

    /// The helpers that the checked file imports, its conftests and its plugins.
    fn leads(&self) -> Vec<Arc<Path>> {
        let Some(source) = self.source(self.path()) else { return Vec::new() };
        let imported = self.imported_places(&source);
        let mut all: Vec<_> = imported.iter().filter_map(Place::file_in_suite).cloned().collect();
        // The nearest, which may be this file, and the next. That leads on to the others.
        all.extend(self.surroundings(self.path()).conftests.iter().take(2).cloned());
        all.extend(self.configured_plugins(self.path()));
        all.extend(self.plugins_of(&source));
        // A conftest or a plugin may take its fixtures from any module.
        if self.path().ends_with("conftest.py") || !self.surroundings(self.path()).is_in_suite {
            all.extend(source.imports().iter().flat_map(|it| self.way_to_fixtures(&source, it, 0)));
        }
        all
    }

    /// Whether the file is the checked one, or a helper, conftest or plugin that it leads to.
    pub fn is_followed(&self, path: &Path) -> bool {
        self.followed().paths.contains(path.as_os_str())
    }

    /// The modules of the library under test that a file imports.
    pub(crate) fn library_imported_by(&self, source: &Source) -> Vec<Arc<Source>> {
        let places = self.imported_places(source).into_iter();
        let library = places.filter(|place| place.file_in_suite().is_none());
        library.filter_map(|place| self.source(&place.file?)).collect()
    }

    /// The project's files that some of a file's imports load.
    pub(crate) fn files_loaded_by<'s>(
        &self,
        source: &Source,
        imports: impl IntoIterator<Item = &'s Import>,
    ) -> Vec<Arc<Path>> {
        let places = self.places_loaded_by(source, imports.into_iter().collect());
        places.into_iter().filter_map(|it| it.file).collect()
    }

    fn places_loaded_by(&self, source: &Source, imports: Vec<&Import>) -> Vec<Place> {
        let mut places = Vec::new();
        let mut add = |module: &Imported| places.extend(module.place.clone());
        for imports in imports.chunk_by(|a, b| a.module == b.module) {
            let loaded = self.loaded_by(source.path(), &imports[0].module);
            loaded.iter().for_each(&mut add);
            let Some(package) = loaded.last().filter(|it| it.place.is_some()) else { continue };
            for member in imports.iter().filter_map(|it| it.member.as_ref()) {
                add(&self.submodule(package, member));
            }
        }
        places
    }

    fn imported_places(&self, source: &Source) -> Vec<Place> {
        let mut places = self.places_loaded_by(source, source.imports().iter().collect());
        for name in IMPORTING_CALLS.into_iter().flat_map(|call| strings_beside(source, call)) {
            let loaded = self.loaded_by(source.path(), name);
            places.extend(loaded.iter().filter_map(|it| it.place.clone()));
        }
        places
    }

    fn may_have(&self, term: Term) -> bool {
        self.followed().sources.iter().any(|source| source.vocabulary().may_have(term))
    }

    /// False if the word is not in followed code, outside comments, and can't be part of a name.
    pub fn may_have_word(&self, word: &[u8]) -> bool {
        self.may_have(Term::word(word)) || self.followed().unwritten_words.contains(word)
    }

    /// Whether some followed file surely has the word.
    pub(crate) fn spells(&self, word: &[u8]) -> bool {
        self.followed().sources.iter().any(|it| it.spells(word))
    }

    /// Whether a word is in followed code, or in a string that is no prose.
    fn has_as_a_name(&self, word: &[u8]) -> bool {
        let sources =
            self.followed().sources.iter().filter(|it| it.vocabulary().may_have(Term::word(word)));
        let mut found = sources.flat_map(|it| it.occurrences(word));
        self.followed().unwritten_words.contains(word)
            || found.any(|it| matches!(it.context, Context::Code | Context::QuotedName))
    }

    fn may_have_part(&self, part: &Part) -> bool {
        match part {
            Part::Word(word) => self.may_have_word(word),
            Part::Glob(pieces) => {
                Term::start(&pieces[0]).is_none_or(|start| self.may_have(start))
                    || self.followed().unwritten_words.iter().any(|word| fits_glob(pieces, word))
            }
            Part::AnyParts { .. } => true,
        }
    }

    /// False if no value that the check meets can have a name that the pattern matches.
    pub fn may_name(&self, pattern: &NamePattern) -> bool {
        let parts = pattern.parts();
        // A name with no binding matches by its end alone, as `NamePattern::matches` has it.
        let [Part::Word(first), .., Part::Word(last)] = parts else {
            return parts.iter().all(|part| self.may_have_part(part));
        };
        let has_stars =
            || self.followed().sources.iter().any(|it| it.star_imports().next().is_some());
        self.may_have_word(last)
            && (self.may_have_word(first) || self.has_as_a_name(last))
            && (self.may_have_part(&parts[parts.len() - 2])
                || self.may_have(Term::variable(last))
                || has_stars()
                // The package may export it from another module too.
                || self.is_own_package(first))
    }
}

#[cfg(test)]
mod tests {
    use crate::project::names::NamePattern;
    use crate::pytest::testing::with_suite;

    #[test]
    fn a_name_needs_its_words_in_the_file_or_its_helpers() {
        let files = [
            ("tests/test_a.py", "import helpers\nfar.away()\nbare('A Program')  # other.gone"),
            ("tests/helpers.py", "import shop\nshop.set_rate()"),
            ("tests/conftest.py", "import db\ngetattr(db, 'connect')"),
            ("tests/unused.py", "import other\nother.gone()"),
        ];
        with_suite(&files, |suite| {
            let may_name = |text| suite.resolver.project.may_name(&NamePattern::new(text).unwrap());
            let possible =
                ["shop.set_*", "db.connect", "any.bare", "any.**.away", "*.away", "tests.*"];
            assert_eq!(possible.map(may_name), [true; 6]);
            assert_eq!(
                ["shop.get_*", "other.gone", "any.away", "any.**.Program"].map(may_name),
                [false; 4]
            );
        });
    }
}
