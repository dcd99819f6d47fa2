//! Which modules are surely loaded by the time that some test code runs.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::Package;
use crate::project::Sought;
use crate::source::{Import, Source};
use crate::syntax::{Definition, Kind, Node};

impl<'a> Package<'_, 'a> {
    /// Whether a module is surely loaded by the time that some code runs.
    pub(crate) fn is_imported_before(self, module: &[u8], site: Node<'a>) -> bool {
        let own = site.module();
        if own.imports_in(0..site.range().start).iter().any(|it| always_loads(own, it, module)) {
            return true;
        }
        let has_it = |source: &Source| {
            source.path() != own.path()
                && source.imports().iter().any(|it| always_loads(source, it, module))
        };
        let search = || self.find_imported_before(site, has_it);
        if is_at_import(site) {
            return search();
        }
        // Most tests of a file start from the same imports.
        self.known.imported_before.get((module.to_vec(), self.imported_first(site)), search)
    }

    /// The files that some code's own file, its conftests and its function have imported above it.
    fn imported_first(self, site: Node<'a>) -> Vec<Arc<Path>> {
        let (project, module) = (self.resolver.project, site.module());
        let above = site.top_level().range().start..site.range().start;
        let mut first = project.files_loaded_by(module, module.imports_in(above));
        first.push(module.path().into());
        first.extend(project.surroundings(module.path()).conftests.iter().cloned());
        first
    }

    /// Goes through the files that are surely imported before some code runs, until one is the last needed.
    pub(super) fn find_imported_before(
        self,
        site: Node<'a>,
        is_last: impl FnMut(&Source) -> bool,
    ) -> bool {
        // Code that runs at import comes before the imports below it.
        let (module, is_at_import) = (site.module(), is_at_import(site));
        let is_reached = |source: &Source, import: &Import| {
            !is_at_import || source.path() != module.path() || import.offset < site.range().start
        };
        self.find_loaded(self.imported_first(site), is_reached, is_last)
    }

    /// Goes through some files, and all that they load by the imports that count.
    pub(super) fn find_loaded(
        self,
        first: Vec<Arc<Path>>,
        counts: impl Fn(&Source, &Import) -> bool,
        mut is_last: impl FnMut(&Source) -> bool,
    ) -> bool {
        let project = self.resolver.project;
        let (mut waiting, mut seen) = (VecDeque::from(first), FxHashSet::default());
        while let Some(path) = waiting.pop_front() {
            if seen.insert(path.as_os_str().to_owned())
                && let Some(source) = project.source(&path)
            {
                if is_last(&source) {
                    return true;
                }
                let is_run =
                    |it: &&Import| runs_at_import(&source, it.offset) && counts(&source, it);
                waiting.extend(
                    project.files_loaded_by(&source, source.imports().iter().filter(is_run)),
                );
            }
        }
        false
    }

    /// For code in a conftest's fixture, a test file that gets that fixture. pytest imports it before
    /// it runs any fixture. All files get an autouse one, so then it is one that spells `word`.
    pub(super) fn file_served_by(self, site: Node<'a>, word: &[u8]) -> Option<Arc<Source>> {
        let (project, conftest) = (self.resolver.project, site.module().path());
        let function = Definition::headed_by(site.top_level());
        let fixture =
            self.suite.as_fixture(function.filter(|_| conftest.ends_with("conftest.py"))?)?;
        let word = if fixture.is_autouse { word } else { &fixture.name };
        let found = project.search(conftest, word, Sought::FirstUse)?;
        let is_served =
            found.starts_with(conftest.parent()?) && project.surroundings(&found).holds_tests;
        let defines_its_own = |it: &Source| it.occurrences(&fixture.name).any(|it| it.is_defined());
        project.source(&found).filter(|it| is_served && !defines_its_own(it))
    }
}

/// Whether an import loads a module or one in it, under no condition.
fn always_loads(source: &Source, import: &Import, module: &[u8]) -> bool {
    let member = module.strip_prefix(&import.module[..]).and_then(|it| it.strip_prefix(b"."));
    let is_inside = import.module.strip_prefix(module).is_some_and(|it| it.starts_with(b"."));
    (import.module == module || is_inside || member.is_some() && member == import.member.as_deref())
        && source.headers_around(import.offset).is_empty()
}

/// Whether test code stands outside all functions and decorators, and so may come before some of its
/// file's imports. Unlike `runs_at_import`, this heeds no `if`.
fn is_at_import(code: Node) -> bool {
    code.ancestors().all(|it| !it.kind().is_function() && it.kind() != Kind::Decorator)
}

/// Whether the code at an offset runs when its module is imported.
pub(super) fn runs_at_import(source: &Source, offset: usize) -> bool {
    source.headers_around(offset).into_iter().all(|line| {
        !crate::source::words(source.code_of(line))
            .any(|it| matches!(it, b"def" | b"TYPE_CHECKING" | b"__main__"))
    })
}
