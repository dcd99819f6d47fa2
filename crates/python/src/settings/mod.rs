//! pytest's own configuration, read as pytest reads it.
//!
//! A file without a pytest section is never an error, however broken the rest of it is.

mod ini;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use glob::Pattern;

use crate::syntax::{Field, Module};

/// The method by which a conftest adds to a setting.
pub(crate) const ADDS_A_LINE: &[u8] = b"addinivalue_line";

/// The folders that pytest doesn't enter by default, besides hidden ones.
const NOT_ENTERED: [&str; 8] =
    ["*.egg", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "{arch}"];
const TEST_FILES: [&str; 2] = ["test_*.py", "*_test.py"];

/// The files in the order that pytest tries them, each with the tables or section that it reads.
const FILES: [(&str, &[&str]); 7] = [
    ("pytest.toml", &["pytest"]),
    (".pytest.toml", &["pytest"]),
    ("pytest.ini", &["pytest"]),
    (".pytest.ini", &["pytest"]),
    ("pyproject.toml", &["tool", "pytest"]),
    ("tox.ini", &["pytest"]),
    ("setup.cfg", &["tool:pytest"]),
];

/// Each key's words.
type Options = BTreeMap<String, Vec<String>>;

pub(crate) struct Settings {
    /// The folder of the file that they are from, if they are from one.
    pub(crate) root: Option<PathBuf>,
    options: Options,
    python_files: Vec<PathPattern>,
    /// Those that `testpaths` or `addopts` name outright, which are collected under any name.
    named_files: Vec<Pattern>,
    python_classes: Vec<NameFilter>,
    python_functions: Vec<NameFilter>,
    /// `python_files` would match any module at all.
    takes_any_file: bool,
    testpaths: Vec<Pattern>,
    norecursedirs: Vec<PathPattern>,
    /// From `--ignore` and `--ignore-glob` in `addopts`.
    ignored: Vec<Pattern>,
    /// From `-p` in `addopts`.
    pub(crate) plugins: Vec<String>,
    pub(crate) collects_imported_tests: bool,
    pub(crate) pythonpath: Vec<PathBuf>,
    pub(crate) usefixtures: Vec<String>,
    pub(crate) thread_unsafe_fixtures: Vec<String>,
    pub(crate) thread_unsafe_functions: Vec<String>,
    pub(crate) error: Option<(PathBuf, String)>,
}

impl std::hash::Hash for Settings {
    /// All else is worked out from these.
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (&self.root, &self.options, &self.error).hash(state);
    }
}

/// As Python's `fnmatch`: `*` crosses folders, and a malformed pattern is plain text.
pub(crate) fn fnmatch(pattern: &str) -> Pattern {
    let mut single = pattern.to_owned();
    while single.contains("**") {
        single = single.replace("**", "*");
    }
    Pattern::new(&single).or_else(|_| Pattern::new(&Pattern::escape(pattern))).unwrap_or_default()
}

/// Matches a path's last part or, if it has a `/`, the end of the path.
#[derive(Hash)]
struct PathPattern(Pattern);

impl PathPattern {
    fn new(pattern: &str) -> Self {
        let is_relative = pattern.contains('/') && !pattern.starts_with('/');
        Self(fnmatch(&if is_relative { format!("*/{pattern}") } else { pattern.to_owned() }))
    }

    fn matches(&self, path: &Path) -> bool {
        let is_whole = self.0.as_str().contains('/');
        let text = if is_whole { path.as_os_str() } else { path.file_name().unwrap_or_default() };
        self.0.matches(&text.to_string_lossy())
    }
}

#[derive(Hash)]
enum NameFilter {
    Prefix(String),
    Glob(Pattern),
}

impl NameFilter {
    fn new(text: &str) -> Self {
        if text.contains(['*', '?', '[']) {
            Self::Glob(fnmatch(text))
        } else {
            Self::Prefix(text.into())
        }
    }

    fn matches(&self, name: &[u8]) -> bool {
        match self {
            Self::Prefix(prefix) => name.starts_with(prefix.as_bytes()),
            Self::Glob(glob) => glob.matches(&String::from_utf8_lossy(name)),
        }
    }
}

impl Default for Settings {
    fn default() -> Self {
        let mut settings = Self::new(Path::new(""), &Options::new());
        settings.root = None;
        settings
    }
}

impl Settings {
    /// `read` gives the text of the folder's file of some name.
    pub(crate) fn in_folder(folder: &Path, read: impl Fn(&str) -> Option<Vec<u8>>) -> Option<Self> {
        for (name, section) in FILES {
            let Some(bytes) = read(name) else { continue };
            let path = folder.join(name);
            let text = String::from_utf8_lossy(&bytes);
            let text = text.trim_start_matches('\u{feff}');
            let is_dedicated = name.contains("pytest");
            let options = match name.ends_with(".toml") {
                _ if !is_dedicated && !has_section(text, section) => continue,
                _ if text.contains('\0') => {
                    Err("the file is not UTF-8; save it as UTF-8".to_owned())
                }
                true => read_toml(text, section),
                false => ini::section(text, section[0]),
            };
            match options {
                Ok(None) if !is_dedicated => {}
                Ok(options) => {
                    return Some(Self::new(folder, &with_overrides(&options.unwrap_or_default())));
                }
                // It is a template, such as cookiecutter's, and no run of pytest reads it.
                Err(_) if folder.to_string_lossy().contains("{{") || text.contains("{%") => {}
                Err(why) => return Some(Self { error: Some((path, why)), ..Self::default() }),
            }
        }
        None
    }

    fn new(folder: &Path, options: &Options) -> Self {
        let words = |key: &str| options.get(key).cloned().unwrap_or_default();
        let or_default = |key: &str| match options.get(key) {
            Some(words) => words.iter().map(String::as_str).collect(),
            None => default_of(key).to_vec(),
        };
        let paths = |key| -> Vec<_> { or_default(key).into_iter().map(PathPattern::new).collect() };
        let names = |key| or_default(key).into_iter().map(NameFilter::new).collect();
        let escaped = PathBuf::from(Pattern::escape(&folder.to_string_lossy()));
        let below =
            |pattern: &String| fnmatch(&path_clean::clean(escaped.join(pattern)).to_string_lossy());
        let addopts = words("addopts");
        let ignored =
            [values_of("--ignore", &addopts), values_of("--ignore-glob", &addopts)].concat();
        let python_files = paths("python_files");
        let named_files = words("testpaths").into_iter().chain(paths_in(&addopts));
        Self {
            root: Some(folder.to_owned()),
            options: options.clone(),
            named_files: named_files
                .filter(|it| it.ends_with(".py"))
                .map(|it| below(&it))
                .collect(),
            takes_any_file: python_files
                .iter()
                .any(|pattern| pattern.matches(Path::new("module.py"))),
            python_files,
            python_classes: names("python_classes"),
            python_functions: names("python_functions"),
            testpaths: words("testpaths").iter().map(below).collect(),
            norecursedirs: paths("norecursedirs"),
            ignored: ignored.iter().map(below).collect(),
            plugins: values_of("-p", &addopts)
                .into_iter()
                .filter(|it| !it.starts_with("no:"))
                .collect(),
            collects_imported_tests: !words("collect_imported_tests").iter().any(|it| is_off(it)),
            pythonpath: words("pythonpath")
                .iter()
                .map(|it| path_clean::clean(folder.join(it)))
                .collect(),
            usefixtures: words("usefixtures"),
            thread_unsafe_fixtures: words("thread_unsafe_fixtures"),
            thread_unsafe_functions: words("thread_unsafe_functions"),
            error: None,
        }
    }

    /// Whether pytest-env or pytest-dotenv is told to set environment variables.
    pub(crate) fn sets_variables(&self) -> bool {
        ["env", "env_files"].iter().any(|&key| self.options.contains_key(key))
    }

    /// The same settings with the lines that a conftest gives to `config.addinivalue_line`.
    pub(crate) fn with_lines_of(&self, conftest: &Module) -> Self {
        let mut options = self.options.clone();
        for call in conftest.root().descendants() {
            let callee = call.child(Field::Function).and_then(|it| it.child(Field::Attribute));
            if callee.is_none_or(|it| it.text() != ADDS_A_LINE) {
                continue;
            }
            let text = |keyword, position| {
                Some(
                    String::from_utf8_lossy(&call.argument(keyword, Some(position))?.string()?)
                        .into_owned(),
                )
            };
            let Some((key, line)) = text("name", 0).zip(text("line", 1)) else { continue };
            let default = default_of(&key).iter().map(|&it| it.to_owned()).collect();
            options.entry(key).or_insert(default).push(line);
        }
        let folder = self.root.as_deref().unwrap_or(Path::new(""));
        Self { root: self.root.clone(), error: self.error.clone(), ..Self::new(folder, &options) }
    }

    /// Whether the settings register a mark, or show that the plugin which does so is there.
    pub(crate) fn knows_mark(&self, name: &str) -> bool {
        let is_its_line = |line: &String| line.split([':', '(', ' ']).next() == Some(name);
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
        let filters =
            [self.words("filterwarnings"), &values_of("-W", self.words("addopts"))].concat();
        filters.iter().filter_map(|it| it.strip_prefix("error")).any(|rest| {
            let category = rest.rsplit([':', '.']).next().unwrap_or_default();
            ["", "Warning", "UserWarning", "PytestWarning", class].contains(&category)
        })
    }

    fn words(&self, key: &str) -> &[String] {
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
        self.takes_any_file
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
    ["false", "no", "off", "0"].contains(&&*word.to_lowercase())
}

/// The files that some arguments name, as opposed to the values of options that take one.
fn paths_in(arguments: &[String]) -> impl Iterator<Item = String> {
    const TAKE_A_FILE: [&str; 5] = ["--ignore", "--ignore-glob", "--deselect", "--cov", "-o"];
    let previous = [""].into_iter().chain(arguments.iter().map(String::as_str));
    let paths = arguments
        .iter()
        .zip(previous)
        .filter(|(it, previous)| !it.starts_with('-') && !TAKE_A_FILE.contains(previous));
    paths.map(|(it, _)| it.split("::").next().unwrap_or_default().to_owned())
}

/// Whether a pattern matches the path or a folder that it is in.
pub(crate) fn covers(patterns: &[Pattern], path: &Path) -> bool {
    patterns.iter().any(|pattern| path.ancestors().any(|part| pattern.matches_path(part)))
}

/// The options once each `-o name=value` in `addopts` has replaced one.
fn with_overrides(options: &Options) -> Options {
    let mut options = options.clone();
    let addopts = options.get("addopts").cloned().unwrap_or_default();
    for option in [values_of("-o", &addopts), values_of("--override-ini", &addopts)].concat() {
        if let Some((name, value)) = option.split_once('=').filter(|it| it.0 != "addopts") {
            options.insert(name.to_owned(), split(value));
        }
    }
    options
}

/// The values that some arguments give an option, as `--option=value`, `--option value` or
/// `-ovalue`.
fn values_of(option: &str, arguments: &[String]) -> Vec<String> {
    let mut values = Vec::new();
    for (index, argument) in arguments.iter().enumerate() {
        match argument.strip_prefix(option) {
            Some("") => values.extend(arguments.get(index + 1).cloned()),
            Some(rest) if !option.starts_with("--") => values.push(rest.to_owned()),
            Some(rest) => values.extend(rest.strip_prefix('=').map(str::to_owned)),
            None => {}
        }
    }
    values
}

fn split(text: &str) -> Vec<String> {
    // Python's `shlex.split` knows no comments.
    shlex::Shlex::new(&text.replace('#', "\0")).map(|word| word.replace('\0', "#")).collect()
}

/// Whether a file that other tools share has a header for pytest, or a dotted key in TOML.
fn has_section(text: &str, section: &[&str]) -> bool {
    let names_it = |line: &str| {
        let key: String = line.chars().filter(|it| !" \t\"'".contains(*it)).collect();
        let name = section.join(".");
        let starts = [format!("[{name}]"), format!("[{name}."), format!("{name}.")];
        starts.iter().any(|start| key.starts_with(start))
            || key.starts_with("pytest.ini_options")
            || key.starts_with(&format!("{name}={{"))
            || key.starts_with("pytest={") && text.contains("[tool]")
    };
    text.split(['\n', '\r']).filter(|line| line.contains("pytest")).any(names_it)
}

fn read_toml(text: &str, tables: &[&str]) -> Result<Option<Options>, String> {
    let document = text.parse().map_err(|error: toml::de::Error| error.to_string())?;
    let document = toml::Value::Table(document);
    let section = tables.iter().try_fold(&document, |table, name| table.get(name));
    let section = match section.and_then(toml::Value::as_table) {
        Some(table) if table.is_empty() => None,
        Some(table) => table.get("ini_options").map_or(Some(table), toml::Value::as_table),
        None => None,
    };
    let words = |value: &toml::Value| match value {
        toml::Value::Array(items) => {
            items.iter().filter_map(|it| it.as_str().map(str::to_owned)).collect()
        }
        toml::Value::String(text) => split(text),
        other => vec![other.to_string()],
    };
    Ok(section.map(|it| it.iter().map(|(key, value)| (key.clone(), words(value))).collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(ini: &str) -> Settings {
        Settings::new(
            Path::new("/p"),
            &with_overrides(&ini::section(ini, "pytest").unwrap().unwrap()),
        )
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

    #[test]
    fn another_tools_section_is_not_pytests() {
        assert!(!has_section("[testenv:pytest]\ndeps = pytest\n[pytest-watch]", &["pytest"]));
        assert!(has_section("[ tool.pytest.ini_options ] # a", &["tool", "pytest"]));
    }
}
