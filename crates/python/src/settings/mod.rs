//! pytest's own configuration, read as pytest reads it.
//!
//! A file without a pytest section is never an error, however broken the rest of it is.

mod ini;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use glob::Pattern;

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
type Options = HashMap<String, Vec<String>>;

#[derive(Hash)]
pub(crate) struct Settings {
    /// The folder of the file that they are from, if they are from one.
    pub(crate) root: Option<PathBuf>,
    python_files: Vec<PathPattern>,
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
                Ok(options) => return Some(Self::new(folder, &options.unwrap_or_default())),
                Err(why) => return Some(Self { error: Some((path, why)), ..Self::default() }),
            }
        }
        None
    }

    fn new(folder: &Path, options: &Options) -> Self {
        let options = &with_overrides(options);
        let words = |key: &str| options.get(key).cloned().unwrap_or_default();
        let or_default = |key: &str, default: &[&'static str]| match options.get(key) {
            Some(words) => words.iter().map(String::as_str).collect(),
            None => default.to_vec(),
        };
        let paths = |key, default| -> Vec<_> {
            or_default(key, default).into_iter().map(PathPattern::new).collect()
        };
        let names =
            |key, default| or_default(key, &[default]).into_iter().map(NameFilter::new).collect();
        let escaped = PathBuf::from(Pattern::escape(&folder.to_string_lossy()));
        let below =
            |pattern: &String| fnmatch(&path_clean::clean(escaped.join(pattern)).to_string_lossy());
        let addopts = words("addopts");
        let ignored =
            [values_of("--ignore", &addopts), values_of("--ignore-glob", &addopts)].concat();
        let python_files = paths("python_files", &TEST_FILES);
        let is_off = |word: &String| ["false", "no", "off", "0"].contains(&&*word.to_lowercase());
        Self {
            root: Some(folder.to_owned()),
            takes_any_file: python_files
                .iter()
                .any(|pattern| pattern.matches(Path::new("module.py"))),
            python_files,
            python_classes: names("python_classes", "Test"),
            python_functions: names("python_functions", "test"),
            testpaths: words("testpaths").iter().map(below).collect(),
            norecursedirs: paths("norecursedirs", &NOT_ENTERED),
            ignored: ignored.iter().map(below).collect(),
            plugins: values_of("-p", &addopts)
                .into_iter()
                .filter(|it| !it.starts_with("no:"))
                .collect(),
            collects_imported_tests: !words("collect_imported_tests").iter().any(is_off),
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

    pub(crate) fn collects_file(&self, path: &Path) -> bool {
        self.python_files.iter().any(|pattern| pattern.matches(path))
    }

    pub(crate) fn is_in_testpaths(&self, path: &Path) -> bool {
        covers(&self.testpaths, path)
    }

    pub(crate) fn names_testpath(&self, folder: &Path) -> bool {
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
        starts.iter().any(|start| key.starts_with(start)) || key.starts_with("pytest.ini_options")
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
        Settings::new(Path::new("/p"), &ini::section(ini, "pytest").unwrap().unwrap())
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
    fn another_tools_section_is_not_pytests() {
        assert!(!has_section("[testenv:pytest]\ndeps = pytest\n[pytest-watch]", &["pytest"]));
        assert!(has_section("[ tool.pytest.ini_options ] # a", &["tool", "pytest"]));
    }
}
