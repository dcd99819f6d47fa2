//! The project's modules that pytest loads as plugins. A plugin belongs to the suite wherever it lies.

use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;

use super::helpers::strings_beside;
use super::{Files, Project};
use crate::source::{Source, is_word_byte, words};

/// The files in which a project declares its entry points.
pub(super) const DECLARING_FILES: [&str; 3] = ["pyproject.toml", "setup.cfg", "setup.py"];

/// The modules after `pytest11` in one of those, which pytest loads once the project is installed.
/// Each format writes one as `name = module`.
pub(super) fn entry_points_in(text: &[u8]) -> Vec<String> {
    let Some((_, after)) = text.split_once_str("pytest11") else { return Vec::new() };
    let after = after.trim_start_with(|it| " =".contains(it));
    let mut modules = Vec::new();
    for (index, line) in after.lines().enumerate() {
        // The next table or group starts.
        let line = line.trim_ascii();
        if index > 0 && (line.is_empty() || b"[]}".contains(&line[0]) || line.ends_with(b"=")) {
            break;
        }
        let is_of_a_name = |byte: &u8| is_word_byte(*byte) || b".:".contains(byte);
        for value in line.split_str("#").take(1).flat_map(|it| it.split_str("=").skip(1)) {
            let name = value.split(|it| !is_of_a_name(it)).find(|it| !it.is_empty());
            // A script has a colon.
            modules
                .extend(name.filter(|it| !it.contains(&b':')).map(|it| it.to_str_lossy().into()));
        }
    }
    modules
}

impl Files {
    /// The Python files of one folder, in order.
    pub(super) fn python_files_in(&self, folder: &Path) -> Vec<Arc<Path>> {
        let mut paths: Vec<_> = self.folder(folder).python_files().map(Arc::from).collect();
        paths.sort_unstable();
        paths
    }
}

impl Project<'_> {
    /// Those that a file loads. A conftest may also do so with `import *`.
    pub(crate) fn plugins_of(&self, source: &Source) -> Vec<Arc<Path>> {
        let place_of = |name| self.named(source.path(), name)?.place;
        let names = strings_beside(source, b"pytest_plugins")
            .chain(strings_beside(source, b"import_plugin"));
        let mut places: Vec<_> = names.filter_map(place_of).collect();
        let is_conftest = source.path().ends_with("conftest.py");
        if is_conftest {
            let starred = source.star_imports().filter_map(|import| place_of(&import.module));
            places.extend(starred.filter(|it| it.file_in_suite().is_none()));
        }
        let mut files: Vec<_> = places.into_iter().filter_map(|place| place.file).collect();
        if is_conftest {
            files.extend(self.computed_plugins(source));
        }
        files
    }

    /// Those that pytest's settings and the project's entry points load for a file.
    pub(crate) fn configured_plugins(&self, file: &Path) -> Vec<Arc<Path>> {
        let around = self.surroundings(file);
        let names = around.pytest.plugins.iter().chain(&around.entry_points);
        names.filter_map(|name| self.named(file, name.as_bytes())?.place?.file).collect()
    }

    /// A comprehension is taken to load each module of the folders that its strings start with, as
    /// `"tests/fixtures/*.py"` and `f"tests.fixtures.{name}"` do.
    fn computed_plugins(&self, conftest: &Source) -> Vec<Arc<Path>> {
        let lines = conftest.lines_with(b"pytest_plugins");
        let computed =
            lines.filter(|it| words(&conftest.text()[it.clone()]).any(|it| it == b"for"));
        let mut files = Vec::new();
        for string in computed.flat_map(|line| conftest.strings_in(line)) {
            let start = &string[..string.find_byteset("*[{%").unwrap_or(string.len())];
            let dotted = words(start).collect::<Vec<_>>().join(&b'.');
            if dotted.is_empty() {
                continue;
            }
            let folder_named = |name: &[u8]| self.named(conftest.path(), name)?.place?.folder;
            let relative = [b".", &dotted[..]].concat();
            if let Some(folder) = folder_named(&relative).or_else(|| folder_named(&dotted)) {
                files.extend(self.python_files_in(&folder));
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
