//! Whether anything mentions a name. Words are compared, with no regard to scope.

use bstr::ByteSlice;

use super::{Subject, Suite};
use crate::project::{Sought, is_used};
use crate::source::words::{Context, Occurrence};
use crate::source::{Source, words};
use crate::syntax::{Definition, Field, Kind, Module, Node};
use crate::truth::Truth;

/// A word that more files than this have is too common to be a file's name there.
const MAX_SCRIPTS: usize = 30;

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
    /// The project's files outside its suite.
    Package,
}

/// Whether code looks names up by computed strings, of which one could be this name.
pub(super) fn may_be_computed(source: &Source, name: &[u8]) -> bool {
    let lookups = [&b"getattr"[..], b"globals", b"locals", b"vars", b"getmembers", b"dir"];
    let is_quoted = |part: &[u8]| source.occurrences(part).any(|it| it.context != Context::Code);
    let mut joints = memchr::memchr_iter(b'_', name).filter(|&at| at > 0 && at + 1 < name.len());
    let stem = &name[..name.iter().rposition(|it| !it.is_ascii_digit()).map_or(0, |it| it + 1)];
    let is_numbered = || !stem.is_empty() && stem != name && is_quoted(stem);
    lookups.iter().any(|word| source.occurrences(word).next().is_some())
        && (joints.any(|at| is_quoted(&name[..=at]) || is_quoted(&name[at..])) || is_numbered())
}

impl<'a> Suite<'a> {
    /// Whether the name that some code starts with is mentioned, other than where it is bound.
    pub fn is_mentioned(&self, code: Node<'a>, reach: Reach) -> Truth {
        let (module, name) = (code.module(), words(code.text()).next().unwrap_or_default());
        let around = Definition::around(code);
        let owner =
            around.and_then(|it| if it.node().name() == code { it.parent() } else { Some(it) });
        // What only its own body uses is unused.
        let own = around.filter(|it| it.node().name() == code).map_or(0..0, |it| it.node().range());
        let outside = [0..own.start, own.end..module.text().len()];
        let is_looked_up =
            || self.modules_of_bases(owner).chain([module]).any(|it| may_be_computed(it, name));
        match (reach, owner) {
            _ if name.is_empty() => Truth::Unknown,
            (Reach::Function, Some(function)) => {
                is_used_in_body(function, name, code.range().start)
            }
            (Reach::Fixtures, Some(function)) => {
                self.is_used_by_fixtures(Subject::of(function), name)
            }
            (Reach::Function | Reach::Fixtures, None) => Truth::Unknown,
            (Reach::Package, _) => self.resolver.project.package_spells(name).into(),
            _ if outside.into_iter().any(|it| is_used(module, name, it)) => Truth::Yes,
            _ if is_looked_up() => Truth::Unknown,
            (Reach::File, _) => Truth::No,
            (Reach::Suite, _) => {
                let project = self.resolver.project;
                project.is_in_other_file(module.path(), name, Sought::UseFromOutside).into()
            }
        }
    }

    /// The other files that hold a class's bases, whose code may call its methods.
    fn modules_of_bases(&self, class: Option<Definition<'a>>) -> impl Iterator<Item = &'a Module> {
        let bases = class.filter(|it| it.is_class()).map(|it| self.ancestry(it).classes.clone());
        let modules = bases.into_iter().flatten().map(Definition::module);
        modules.filter(|&it| it != self.resolver.checked)
    }

    /// Whether any file of the project, in its suite or its package, has a word.
    pub fn project_spells(&self, word: &[u8]) -> bool {
        let (project, checked) = (self.resolver.project, self.resolver.checked);
        checked.occurrences(word).next().is_some()
            || project.package_spells(word)
            || project.is_in_other_file(checked.path(), word, Sought::Use)
    }

    /// Whether another file of the suite, a job or a Python script mentions the checked file by its name.
    pub fn is_file_mentioned(&self) -> bool {
        let path = self.resolver.checked.path();
        let named =
            if path.ends_with("__init__.py") { path.parent().unwrap_or(path) } else { path };
        let stem = named.file_stem().unwrap_or_default().as_encoded_bytes();
        let longest = words(stem).max_by_key(|word| word.len());
        // A job that names an `__init__.py` may mean any package's.
        let has_own_name = named == path;
        longest
            .is_some_and(|word| self.resolver.project.is_in_other_file(path, word, Sought::AsFile))
            || has_own_name && self.resolver.project.is_named_in_jobs()
            || has_own_name && longest.is_some_and(|word| self.is_named_by_a_script(stem, word))
            || self.is_in_a_folder_of_inputs()
    }

    /// Whether the checked file's folder has no tests that run, and the suite has a path with its name.
    fn is_in_a_folder_of_inputs(&self) -> bool {
        let (project, path) = (self.resolver.project, self.resolver.checked.path());
        let folder = path.parent().and_then(std::path::Path::file_name).unwrap_or_default();
        project.surroundings(path).is_apart_from_tests
            && project.is_in_other_file(path, folder.as_encoded_bytes(), Sought::InPath)
    }

    /// Whether code outside the suite has a file's whole name, as a project's own runner does.
    fn is_named_by_a_script(&self, stem: &[u8], word: &[u8]) -> bool {
        let name = [stem, b".py"].concat();
        let scripts =
            self.resolver.project.package_files_with(word, MAX_SCRIPTS).unwrap_or_default();
        scripts
            .iter()
            .any(|it| it.text().contains_str(&name) && is_used(it, word, 0..it.text().len()))
    }

    fn is_used_by_fixtures(&self, test: Subject<'a>, name: &[u8]) -> Truth {
        let subjects = self.runs_as(test.function);
        // A class that runs nowhere in this file gets its fixtures from elsewhere, and a test may
        // ask for more as it runs.
        if subjects.is_empty() || test.function.spells(b"getfixturevalue") {
            return Truth::Unknown;
        }
        Truth::any(subjects, |test| {
            let setup = self.written_setup(test);
            // The package may have the fixture, which the file imports or the class inherits.
            let is_imported = |name| test.module().root().binds(name);
            let has_unread_fixture = setup.unseen(&self.requests(test)).any(is_imported);
            let hooks = test.class.map(|it| self.unfollowed_hooks(it)).unwrap_or_default();
            let fixtures = setup.fixtures.iter().map(|it| it.function).chain(hooks.to_vec());
            Truth::any(fixtures, |fixture| {
                if is_used(fixture.module(), name, fixture.node().decorated().range()) {
                    Truth::Yes
                } else if may_read_any_parameter(fixture)
                    || fixture.spells(b"getfixturevalue") && self.is_taken_by_a_fixture(test, name)
                {
                    Truth::Unknown
                } else {
                    Truth::No
                }
            })
            .or(if has_unread_fixture { Truth::Unknown } else { Truth::No })
        })
    }

    /// Whether any fixture that a test could get has a parameter of that name.
    fn is_taken_by_a_fixture(&self, test: Subject<'a>, name: &[u8]) -> bool {
        let modules = self.modules_around(test.module());
        let mut functions = modules.iter().flat_map(|it| Definition::all_in(it));
        functions.any(|it| self.is_fixture(it) && self.asked_by(Subject::of(it)).contains(&name))
    }
}

/// Whether a fixture reads the parameters by name, or hands its `request` on in a file that does.
fn may_read_any_parameter(fixture: Definition) -> bool {
    let module = fixture.module();
    let hands_on_request =
        || fixture.node().tokens_with(b"request").any(|it| it.is_child_of(Kind::ArgumentList));
    let mut ways = [&b"callspec"[..], b"funcargs"].into_iter();
    ways.any(|it| fixture.spells(it) || module.spells(it) && hands_on_request())
}

/// Whether a word in a function is no attribute, keyword argument or prose.
fn may_be_variable(function: Definition, found: &Occurrence) -> bool {
    match found.context {
        Context::Code => {
            let word = function.module().token_at(found.offset());
            let is_keyword = word.field() == Field::Name && word.is_child_of(Kind::KeywordArgument);
            !is_keyword && word.field() != Field::Attribute
        }
        Context::QuotedName => true,
        // Some code runs strings, or looks up the variables that they name.
        Context::Prose | Context::Docstring => {
            matches!(found.before.last(), Some(b'@' | b'{' | b'$'))
                || [&b"eval"[..], b"exec", b"query"].iter().any(|word| function.spells(word))
        }
    }
}

/// `offset` is where the name is bound.
fn is_used_in_body(function: Definition, name: &[u8], offset: usize) -> Truth {
    let body = function.node().child(Field::Body).map_or(0..0, Node::range);
    let mut found = function.module().occurrences_in(body, name);
    if found.any(|it| it.offset() != offset && may_be_variable(function, &it)) {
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
                suite.is_mentioned(definition(&suite, name).node().name(), Reach::Suite)
            });
            assert_eq!(answers, [Truth::Yes, Truth::No, Truth::No, Truth::Unknown]);
            assert!(suite.is_file_mentioned());
        });
    }
}
