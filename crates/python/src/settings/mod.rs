//! pytest's own configuration, read as pytest reads it.
//!
//! A file without a pytest section is never an error, however broken the rest of it is.

mod ini;
mod options;
mod paths;
mod patterns;

use std::path::{Path, PathBuf};

use glob::Pattern;

use self::options::{FILES, Options, paths_in, values_of};
use self::paths::End;
pub(crate) use self::paths::path_spelt_by;
pub(crate) use self::patterns::fnmatch;
use self::patterns::{NameFilter, PathPattern, covers};
use crate::syntax::{Field, Module};

/// The method by which a conftest adds to a setting.
const ADDS_A_LINE: &[u8] = b"addinivalue_line";
/// The key, among the options, of the folders that conftests append to `sys.path`.
const APPENDED: &str = "sys.path.append";

/// Whether a conftest is worth parsing for [`Settings::with_lines_of`].
pub(crate) fn may_add_lines(conftest: &[u8]) -> bool {
    [ADDS_A_LINE, b"sys.path."].iter().any(|it| memchr::memmem::find(conftest, it).is_some())
}

/// The folders that pytest doesn't enter by default, besides hidden ones.
const NOT_ENTERED: [&str; 8] =
    ["*.egg", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "{arch}"];
const TEST_FILES: [&str; 2] = ["test_*.py", "*_test.py"];

pub(crate) struct Settings {
    /// The folder of the file that they are from, if they are from one.
    pub(crate) root: Option<PathBuf>,
    options: Options,
    python_files: Vec<PathPattern>,
    /// Those that `testpaths` or `addopts` name outright, which are collected under any name.
    named_files: Vec<Pattern>,
    python_classes: Vec<NameFilter>,
    python_functions: Vec<NameFilter>,
    testpaths: Vec<Pattern>,
    norecursedirs: Vec<PathPattern>,
    /// From `--ignore` and `--ignore-glob` in `addopts`.
    ignored: Vec<Pattern>,
    /// From `-p` in `addopts`.
    pub(crate) plugins: Vec<String>,
    pub(crate) collects_imported_tests: bool,
    pub(crate) pythonpath: Vec<PathBuf>,
    /// What conftests put at the end of `sys.path`.
    pub(crate) appended_paths: Vec<PathBuf>,
    pub(crate) error: Option<(PathBuf, String)>,
}

impl std::hash::Hash for Settings {
    /// All else is worked out from these.
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (&self.root, &self.options, &self.error).hash(state);
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::new(None, Options::new())
    }
}

impl Settings {
    /// `read` gives the text of the folder's file of some name.
    pub(crate) fn in_folder(folder: &Path, read: impl Fn(&str) -> Option<Vec<u8>>) -> Option<Self> {
        for (name, section) in FILES {
            let Some(bytes) = read(name) else { continue };
            let text = String::from_utf8_lossy(&bytes);
            let text = text.trim_start_matches('\u{feff}');
            match options::read(name, section, text) {
                Ok(Some(options)) => return Some(Self::new(Some(folder), options)),
                Ok(None) => {}
                // It is a template, such as cookiecutter's, and no run of pytest reads it.
                Err(_) if folder.to_string_lossy().contains("{{") || text.contains("{%") => {}
                Err(why) => {
                    return Some(Self { error: Some((folder.join(name), why)), ..Self::default() });
                }
            }
        }
        None
    }

    fn new(root: Option<&Path>, options: Options) -> Self {
        let folder = root.unwrap_or(Path::new(""));
        let words = |key: &str| options.get(key).cloned().unwrap_or_default();
        let or_default = |key: &str| match options.get(key) {
            Some(words) => words.iter().map(String::as_str).collect(),
            None => default_of(key).to_vec(),
        };
        let paths = |key| or_default(key).into_iter().map(PathPattern::new).collect();
        let names = |key| or_default(key).into_iter().map(NameFilter::new).collect();
        let escaped = PathBuf::from(Pattern::escape(&folder.to_string_lossy()));
        let below =
            |pattern: &String| fnmatch(&path_clean::clean(escaped.join(pattern)).to_string_lossy());
        let addopts = words("addopts");
        let mut ignored = values_of("--ignore-glob", &addopts);
        ignored.extend(values_of("--ignore", &addopts).iter().map(|it| Pattern::escape(it)));
        let mut named_files: Vec<_> =
            words("testpaths").into_iter().chain(paths_in(&addopts)).collect();
        named_files.retain(|it| it.ends_with(".py"));
        let mut plugins = values_of("-p", &addopts);
        plugins.retain(|it| !it.starts_with("no:"));
        let in_folder = |path: &String| path_clean::clean(folder.join(path));
        Self {
            root: root.map(Path::to_owned),
            python_files: paths("python_files"),
            named_files: named_files.iter().map(below).collect(),
            python_classes: names("python_classes"),
            python_functions: names("python_functions"),
            testpaths: words("testpaths").iter().map(below).collect(),
            norecursedirs: paths("norecursedirs"),
            ignored: ignored.iter().map(below).collect(),
            plugins,
            collects_imported_tests: !words("collect_imported_tests").iter().any(|it| is_off(it)),
            pythonpath: words("pythonpath").iter().map(in_folder).collect(),
            appended_paths: words(APPENDED).iter().map(in_folder).collect(),
            error: None,
            options,
        }
    }

    /// Whether pytest-env or pytest-dotenv is told to set environment variables.
    pub(crate) fn sets_variables(&self) -> bool {
        ["env", "env_files"].iter().any(|&key| self.options.contains_key(key))
    }

    /// What the settings give a variable, as an option of its name or a `NAME=value` in `env`.
    pub(crate) fn variable(&self, name: &[u8]) -> Option<&str> {
        // An option in lower case is pytest's or a plugin's, and no variable.
        let name = str::from_utf8(name).ok().filter(|it| !it.contains(char::is_lowercase))?;
        for (key, value) in self.words("env").iter().filter_map(|it| it.split_once('=')) {
            // pytest-env takes flags before the name, as in `D:NAME=value`.
            if key.rsplit(':').next() == Some(name) {
                return Some(value);
            }
        }
        Some(self.options.get(name)?.first()?)
    }

    /// The same settings with the lines that a conftest gives to `config.addinivalue_line`, and the
    /// folders that it adds to `sys.path`.
    pub(crate) fn with_lines_of(&self, conftest: &Module) -> Self {
        let mut options = self.options.clone();
        for call in conftest.root().descendants() {
            if let Some((added, end)) = paths::added_to_sys_path(call) {
                let folder = conftest.path().with_file_name(&*String::from_utf8_lossy(&added));
                let folder = folder.display().to_string();
                match end {
                    End::Front => options.entry("pythonpath".into()).or_default().insert(0, folder),
                    End::Back => options.entry(APPENDED.into()).or_default().push(folder),
                }
            }
            let callee = call.child(Field::Function).and_then(|it| it.child(Field::Attribute));
            if callee.is_none_or(|it| it.text() != ADDS_A_LINE) {
                continue;
            }
            let text = |keyword, position| {
                let bytes = call.argument(keyword, Some(position))?.string()?;
                Some(String::from_utf8_lossy(&bytes).into_owned())
            };
            let Some((key, line)) = text("name", 0).zip(text("line", 1)) else { continue };
            let default = default_of(&key).iter().map(|&it| it.to_owned()).collect();
            options.entry(key).or_insert(default).push(line);
        }
        Self { error: self.error.clone(), ..Self::new(self.root.as_deref(), options) }
    }

    /// Whether the settings register a mark, or show that the plugin which does so is there.
    pub(crate) fn knows_mark(&self, name: &str) -> bool {
        let is_its_line =
            |line: &String| line.split([':', '(']).next().map(str::trim) == Some(name);
        let words = self.options.values().flatten();
        let is_parallel = words.chain(self.options.keys()).any(|it| {
            it.starts_with("--parallel-threads")
                || it.starts_with("thread_unsafe_")
                || it == "pytest-run-parallel"
        });
        self.words("markers").iter().any(is_its_line) || name == "thread_unsafe" && is_parallel
    }

    /// Whether a mark that nothing registers fails the run.
    pub(crate) fn refuses_unknown_marks(&self) -> bool {
        let is_on = |key| self.words(key).iter().any(|it| !is_off(it));
        self.words("addopts")
            .iter()
            .any(|it| matches!(it.as_str(), "--strict" | "--strict-markers"))
            || is_on("strict")
            || is_on("strict_markers")
            || self.fails_on_warning("PytestUnknownMarkWarning")
    }

    /// Whether `filterwarnings` or `-W` may make a warning of pytest's an error.
    pub(crate) fn fails_on_warning(&self, class: &str) -> bool {
        let class = class.rsplit('.').next().unwrap_or(class);
        let given = |option| values_of(option, self.words("addopts"));
        let filters =
            [self.words("filterwarnings"), &given("-W"), &given("--pythonwarnings")].concat();
        filters.iter().filter_map(|it| it.strip_prefix("error")).any(|rest| {
            let category = rest.rsplit([':', '.']).next().unwrap_or_default();
            ["", "Warning", "UserWarning", "PytestWarning", class].contains(&category)
        })
    }

    pub(crate) fn words(&self, key: &str) -> &[String] {
        self.options.get(key).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn collects_file(&self, path: &Path) -> bool {
        self.python_files.iter().any(|pattern| pattern.matches(path))
            || self.named_files.iter().any(|pattern| pattern.matches_path(path))
    }

    pub(crate) fn is_in_testpaths(&self, path: &Path) -> bool {
        covers(&self.testpaths, path)
    }

    pub(crate) fn names_testpath(&self, folder: &Path) -> bool {
        let folder = &Pattern::escape(&folder.to_string_lossy());
        self.testpaths.iter().any(|pattern| Path::new(pattern.as_str()).starts_with(folder))
    }

    /// Whether a file only matches `python_files` because anything would.
    pub(crate) fn takes_only_by_catch_all(&self, path: &Path) -> bool {
        self.python_files.iter().any(|pattern| pattern.matches(Path::new("module.py")))
            && !TEST_FILES.iter().any(|pattern| PathPattern::new(pattern).matches(path))
    }

    /// Whether a run with no arguments gets to a path.
    pub(crate) fn looks_at(&self, path: &Path) -> bool {
        self.testpaths.is_empty() || self.is_in_testpaths(path)
    }

    /// Whether `norecursedirs` keeps pytest out of a folder.
    pub(crate) fn stays_out_of(&self, folder: &Path) -> bool {
        self.norecursedirs.iter().any(|pattern| pattern.matches(folder))
    }

    /// Whether it does so, and would by default too.
    pub(crate) fn stays_out_by_default(&self, folder: &Path) -> bool {
        let mut defaults =
            self.norecursedirs.iter().filter(|it| NOT_ENTERED.contains(&it.0.as_str()));
        defaults.any(|pattern| pattern.matches(folder))
    }

    pub(crate) fn ignores(&self, path: &Path) -> bool {
        covers(&self.ignored, path)
    }

    pub(crate) fn collects_class(&self, name: &[u8]) -> bool {
        self.python_classes.iter().any(|filter| filter.matches(name))
    }

    pub(crate) fn collects_function(&self, name: &[u8]) -> bool {
        self.python_functions.iter().any(|filter| filter.matches(name))
    }
}

fn default_of(key: &str) -> &'static [&'static str] {
    match key {
        "python_files" => &TEST_FILES,
        "python_classes" => &["Test"],
        "python_functions" => &["test"],
        "norecursedirs" => &NOT_ENTERED,
        _ => &[],
    }
}

fn is_off(word: &str) -> bool {
    ["false", "f", "no", "n", "off", "0"].contains(&&*word.to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(ini: &str) -> Settings {
        let read = |name: &str| (name == "pytest.ini").then(|| ini.into());
        Settings::in_folder(Path::new("/p"), read).unwrap()
    }

    #[test]
    fn names_are_prefixes_or_globs() {
        let settings = settings("[pytest]\npython_classes = Check *Suite {a}");
        let names = ["CheckA", "ASuite", "ASuiteB", "TestA", "{a}"];
        assert_eq!(
            names.map(|it| settings.collects_class(it.as_bytes())),
            [true, true, false, false, true]
        );
    }

    #[test]
    fn addopts_gives_plugins_and_ignored_paths() {
        let settings =
            settings("[pytest]\naddopts = -p a -pb -p no:c\n  --ignore=old --ignore-glob '*/x_*'");
        assert_eq!(settings.plugins, ["a", "b"]);
        let paths = ["/p/old/test_a.py", "/p/older/test_a.py", "/p/t/x_a.py"];
        assert_eq!(paths.map(|path| settings.ignores(Path::new(path))), [true, false, true]);
    }

    #[test]
    fn ignore_takes_no_glob() {
        let settings = settings("[pytest]\naddopts = --ignore=test_*.py --ignore=[a]");
        let paths = ["/p/test_a.py", "/p/[a]/test_a.py"];
        assert_eq!(paths.map(|path| settings.ignores(Path::new(path))), [false, true]);
    }

    #[test]
    fn one_letter_turns_an_option_off() {
        let settings = settings("[pytest]\ncollect_imported_tests = n\nstrict_markers = F");
        assert!(!settings.collects_imported_tests && !settings.refuses_unknown_marks());
    }

    #[test]
    fn addopts_overrides_other_options() {
        let settings = settings(
            "[pytest]\npython_functions = old\naddopts = -o 'python_functions=check it'\n  \
             --override-ini=python_classes=Describe",
        );
        let names = [&b"old_a"[..], b"check_a", b"it_works"];
        assert_eq!(names.map(|name| settings.collects_function(name)), [false, true, true]);
        assert!(settings.collects_class(b"DescribeCart"));
    }

    #[test]
    fn named_files_are_collected_under_any_name() {
        let settings =
            settings("[pytest]\ntestpaths = a.py\naddopts = -q b.py::test_a --deselect c.py");
        let names = ["/p/a.py", "/p/b.py", "/p/c.py"];
        assert_eq!(names.map(|it| settings.collects_file(Path::new(it))), [true, true, false]);
    }

    #[test]
    fn a_conftest_adds_lines_to_the_defaults() {
        let code = "c.addinivalue_line('python_classes', 'Check')\nc.addinivalue_line('markers', 'slow: it is')";
        let settings = Settings::default().with_lines_of(&Module::of(code));
        assert!(settings.collects_class(b"CheckA") && settings.collects_class(b"TestA"));
        assert_eq!(["slow", "it"].map(|it| settings.knows_mark(it)), [true, false]);
    }

    #[test]
    fn an_inline_table_is_read_and_a_template_is_not() {
        let read = |text: &str| {
            Settings::in_folder(Path::new("/p"), |name| {
                (name == "pyproject.toml").then(|| text.into())
            })
        };
        assert!(
            read("[tool]\npytest = { python_classes = ['Check'] }")
                .unwrap()
                .collects_class(b"CheckA")
        );
        assert!(read("{% if a %}\n[tool.pytest]").is_none());
        assert!(read("[tool.pytest]\n=").unwrap().error.is_some());
    }
}
