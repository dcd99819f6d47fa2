//! The project's modules that pytest loads as plugins. A plugin belongs to the suite wherever it lies.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;

use super::helpers::strings_beside;
use super::roles::is_for_pytest;
use super::{Files, Project};
use crate::source::{Import, Source, is_word_byte, words};

/// A fixture is looked for behind this many modules that only hand it on.
const MAX_REEXPORTS: usize = 2;

/// The files in which a project declares its entry points.
pub(super) const DECLARING_FILES: [&str; 3] = ["pyproject.toml", "setup.cfg", "setup.py"];

/// The modules after `pytest11` in one of those, which pytest loads once the project is installed.
/// Each format writes one as `name = module`.
pub(super) fn entry_points_in(text: &[u8]) -> Vec<String> {
    let names_the_group = |&at: &usize| {
        let before = text[..at].rsplit_str("\n").next().unwrap_or_default();
        let after = text[at + "pytest11".len()..].trim_start_with(|it| " \t'\"".contains(it));
        let is_a_header =
            before.ends_with(b"[") || before.trim_end_with(|it| "'\"".contains(it)).ends_with(b".");
        !before.contains(&b'#') && (is_a_header || matches!(after, [b'=' | b':', ..]))
    };
    let Some(start) = text.find_iter("pytest11").find(names_the_group) else { return Vec::new() };
    let after = text[start + "pytest11".len()..].trim_start_with(|it| " =".contains(it));
    let mut modules = Vec::new();
    for (index, line) in after.lines().enumerate() {
        // The next table or group starts.
        let line = line[..line.find_byte(b'#').unwrap_or(line.len())].trim_ascii();
        if index > 0 && matches!(line, [b'[' | b']' | b'}', ..] | [.., b'=']) {
            break;
        }
        let is_of_a_name = |byte: &u8| is_word_byte(*byte) || b".:".contains(byte);
        for value in line.split_str("=").skip(1) {
            let name = value.split(|it| !is_of_a_name(it)).find(|it| !it.is_empty());
            // A script has a colon.
            modules
                .extend(name.filter(|it| !it.contains(&b':')).map(|it| it.to_str_lossy().into()));
        }
        // The group's own list or inline table ends.
        if !modules.is_empty() && line.find_byteset("]}").is_some() {
            break;
        }
    }
    modules
}

impl Files {
    /// The Python files in a folder and below it, in order.
    pub(super) fn python_files_in(&self, folder: &Path) -> Vec<Arc<Path>> {
        let folder = self.folder(folder);
        let mut paths: Vec<_> = folder.python_files().map(Arc::from).collect();
        paths.extend(self.entered_subfolders(&folder).flat_map(|it| self.python_files_in(&it)));
        paths.sort_unstable();
        paths
    }
}

/// The lines that have `pytest_plugins`, and those that assign a variable which they use.
fn lines_about_plugins(source: &Source) -> Vec<Range<usize>> {
    let mut lines: Vec<_> = source.lines_with(b"pytest_plugins").collect();
    for word in lines.clone().into_iter().flat_map(|it| words(&source.text()[it])) {
        let assigns_it = |line: &Range<usize>| {
            let rest = source.text()[line.clone()].strip_prefix(word).unwrap_or_default();
            matches!(rest.trim_ascii_start(), [b'=' | b':', ..])
        };
        lines.extend(source.lines_with(word).filter(assigns_it));
    }
    lines.sort_by_key(|it| it.start);
    lines.dedup();
    lines
}

impl Project<'_> {
    /// Those that a file loads. A conftest may also do so with `import *`.
    pub(crate) fn plugins_of(&self, source: &Source) -> Vec<Arc<Path>> {
        let lines = lines_about_plugins(source);
        let listed = lines.iter().flat_map(|it| source.dotted_strings_in(it.clone()));
        let names = listed.chain(strings_beside(source, b"import_plugin"));
        let file_of = |name| self.named(source.path(), name)?.place?.file;
        let mut files: Vec<_> = names.filter_map(file_of).collect();
        if source.path().ends_with("conftest.py") {
            let starred = source.star_imports();
            // The last on the way is the imported module itself.
            files.extend(starred.filter_map(|it| self.way_to_fixtures(source, it, 0).pop()));
            files.extend(self.computed_plugins(source, &lines));
        }
        files
    }

    /// The modules outside the suite through which an import gets to fixtures or hooks, farthest first.
    pub(super) fn way_to_fixtures(
        &self,
        importer: &Source,
        import: &Import,
        depth: usize,
    ) -> Vec<Arc<Path>> {
        let module = self.imported(importer.path(), import).filter(|_| depth <= MAX_REEXPORTS);
        let place = module.and_then(|it| it.place).filter(|it| it.file_in_suite().is_none());
        let source = place.and_then(|it| self.source(&it.file?));
        let Some((source, member)) = source.zip(import.member.as_deref()) else {
            return Vec::new();
        };
        let hands_on = |it: &&Import| it.is_star() || import.is_star() || it.bound_name() == member;
        let onward = source.imports().iter().filter(hands_on);
        let mut way: Vec<_> =
            onward.flat_map(|it| self.way_to_fixtures(&source, it, depth + 1)).collect();
        if !way.is_empty() || is_for_pytest(&source, member) {
            way.push(source.path().into());
        }
        way
    }

    /// Those that pytest's settings and the project's entry points load for a file.
    pub(crate) fn configured_plugins(&self, file: &Path) -> Vec<Arc<Path>> {
        let around = self.surroundings(file);
        let names = around.pytest.plugins.iter().chain(&around.entry_points);
        names.filter_map(|name| self.named(file, name.as_bytes())?.place?.file).collect()
    }

    /// A computed list is taken to load each module of the folders that its strings start with, as
    /// `"tests/fixtures/*.py"` and `f"tests.fixtures.{name}"` do.
    fn computed_plugins(&self, conftest: &Source, lines: &[Range<usize>]) -> Vec<Arc<Path>> {
        let code = Vec::from_iter(lines.iter().map(|it| &conftest.text()[it.clone()])).join(&b' ');
        let has = |word: &[u8]| words(&code).any(|it| it == word);
        if !has(b"for") && !code.contains(&b'{') {
            return Vec::new();
        }
        let is_deep = has(b"rglob") || code.contains_str("**");
        let mut files = Vec::new();
        for string in lines.iter().flat_map(|it| conftest.strings_in(it.clone())) {
            let start = &string[..string.find_byteset("*[{%").unwrap_or(string.len())];
            let dotted = words(start).collect::<Vec<_>>().join(&b'.');
            if dotted.is_empty() {
                continue;
            }
            let folder_named = |name: &[u8]| self.named(conftest.path(), name)?.place?.folder;
            let relative = [b".", &dotted[..]].concat();
            if let Some(folder) = folder_named(&relative).or_else(|| folder_named(&dotted)) {
                let all = self.python_files_in(&folder).into_iter();
                files.extend(all.filter(|it| is_deep || it.parent() == Some(&folder)));
            }
        }
        files.retain(|it| {
            !it.ends_with("conftest.py") && !self.surroundings(it).pytest.collects_file(it)
        });
        files
    }
}

#[cfg(test)]
mod tests {
    use crate::pytest::testing::with_suite;

    #[test]
    fn an_entry_point_is_read_from_each_format() {
        for text in [
            "[project.entry-points.pytest11]\r\nshop = 'shop.plugin'\r\n[tool.a]\r\nb = 'c'",
            "[project]\nentry-points.pytest11 = { shop = \"shop.plugin\" }\n\nb = 'c'",
            "# See pytest11.\n\n[project.entry-points.pytest11]\nshop = 'shop.plugin'",
            "[project.entry-points.pytest11]\n\n# See [1].\nshop = 'shop.plugin'\n\n[tool.a]\nb = 'c'",
            "keywords = ['pytest11']\nb = 'c'\n[tool.poetry.plugins.'pytest11']\nshop = 'shop.plugin'",
            "[options.entry_points]\npytest11 =\n  shop = shop.plugin\nscripts =\n  b = c",
            "setup(entry_points={'pytest11': ['shop = shop.plugin'], 'scripts': ['b=c:d']})",
        ] {
            assert_eq!(super::entry_points_in(text.as_bytes()), ["shop.plugin"], "{text}");
        }
    }

    #[test]
    fn plugins_are_found_however_a_conftest_lists_them() {
        for conftest in [
            "pytest_plugins = ['tests.fixtures.env']",
            "pytest_plugins = [module(it) for it in glob('tests/fixtures/[!_]*.py')]",
            "pytest_plugins = [f'tests.fixtures.{it}' for it in NAMES]",
            "SHARED = ['tests.fixtures.env']\npytest_plugins = [*SHARED]",
            "TOP = Path('tests/fixtures')\npytest_plugins = [module(it) for it in TOP.glob('*.py')]",
            "for it in NAMES:\n pytest_plugins.append(f'tests.fixtures.{it}')",
            "def pytest_configure(config): config.pluginmanager.import_plugin('tests.fixtures.env')",
        ] {
            let files = [
                ("conftest.py", conftest),
                ("tests/fixtures/env.py", ""),
                ("tests/fixtures/test_env.py", ""),
                ("tests/other.py", ""),
            ];
            with_suite(&files, |suite| {
                let plugins = suite.resolver.project.plugins_of(suite.resolver.checked);
                let names: Vec<_> = plugins.iter().filter_map(|it| it.file_name()).collect();
                assert_eq!(names, ["env.py"], "{conftest}");
            });
        }
    }
}
