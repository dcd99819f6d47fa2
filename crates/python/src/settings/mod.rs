//! pytest's own configuration.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobSet};

pub(crate) struct Settings {
    python_files: GlobSet,
    python_classes: GlobSet,
    python_functions: GlobSet,
    pub(crate) pythonpath: Vec<PathBuf>,
    pub(crate) usefixtures: Vec<String>,
    pub(crate) thread_unsafe_fixtures: Vec<String>,
    pub(crate) thread_unsafe_functions: Vec<String>,
    pub(crate) error: Option<(PathBuf, String)>,
}

/// Each key's words.
type Options = HashMap<String, Vec<String>>;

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

impl Default for Settings {
    fn default() -> Self {
        Self::new(Path::new(""), &Options::new()).expect("the default patterns are valid")
    }
}

impl Settings {
    pub(crate) fn in_folder(folder: &Path) -> Option<Self> {
        FILES.iter().find_map(|(name, section)| {
            let path = folder.join(name);
            let text = String::from_utf8_lossy(&std::fs::read(&path).ok()?).into_owned();
            let is_dedicated = name.contains("pytest");
            if !is_dedicated && !text.contains("pytest") {
                return None;
            }
            let text = text.trim_start_matches('\u{feff}');
            let options = if name.ends_with(".toml") {
                read_toml(text, section)
            } else {
                read_ini(text, section[0])
            };
            let options =
                options.transpose().or_else(|| is_dedicated.then(|| Ok(Options::new())))?;
            let settings = options
                .and_then(|options| Self::new(folder, &options).map_err(|error| error.to_string()));
            Some(
                settings
                    .unwrap_or_else(|error| Self { error: Some((path, error)), ..Self::default() }),
            )
        })
    }

    fn new(folder: &Path, options: &Options) -> Result<Self, globset::Error> {
        let words = |key: &str| options.get(key).cloned().unwrap_or_default();
        let globs = |key: &str, default: &[&str], complete: fn(&str) -> String| {
            let patterns = options
                .get(key)
                .map_or(default.to_vec(), |words| words.iter().map(String::as_str).collect());
            GlobSet::new(
                patterns
                    .into_iter()
                    .map(|word| Glob::new(&complete(word)))
                    .collect::<Result<Vec<_>, _>>()?,
            )
        };
        let in_any_folder =
            |word: &str| if word.contains('/') { format!("**/{word}") } else { word.to_owned() };
        let prefix_or_glob = |word: &str| {
            if word.contains(['*', '?', '[']) { word.to_owned() } else { format!("{word}*") }
        };
        Ok(Self {
            python_files: globs("python_files", &["test_*.py", "*_test.py"], in_any_folder)?,
            python_classes: globs("python_classes", &["Test"], prefix_or_glob)?,
            python_functions: globs("python_functions", &["test"], prefix_or_glob)?,
            pythonpath: words("pythonpath")
                .iter()
                .map(|path| path_clean::clean(folder.join(path)))
                .collect(),
            usefixtures: words("usefixtures"),
            thread_unsafe_fixtures: words("thread_unsafe_fixtures"),
            thread_unsafe_functions: words("thread_unsafe_functions"),
            error: None,
        })
    }

    pub(crate) fn collects_file(&self, path: &Path) -> bool {
        self.python_files.is_match(path.file_name().unwrap_or_default())
            || self.python_files.is_match(path)
    }

    pub(crate) fn collects_class(&self, name: &[u8]) -> bool {
        self.python_classes.is_match(&*String::from_utf8_lossy(name))
    }

    pub(crate) fn collects_function(&self, name: &[u8]) -> bool {
        self.python_functions.is_match(&*String::from_utf8_lossy(name))
    }
}

fn split(text: &str) -> Vec<String> {
    shlex::Shlex::new(text).collect()
}

fn read_toml(text: &str, tables: &[&str]) -> Result<Option<Options>, String> {
    let document =
        toml::Value::Table(text.parse().map_err(|error: toml::de::Error| error.to_string())?);
    let section = tables.iter().try_fold(&document, |table, name| table.get(name));
    let section =
        section.and_then(|section| section.get("ini_options").unwrap_or(section).as_table());
    let words = |value: &toml::Value| match value {
        toml::Value::Array(items) => {
            items.iter().filter_map(|item| item.as_str().map(str::to_owned)).collect()
        }
        other => split(other.as_str().unwrap_or_default()),
    };
    Ok(section
        .map(|section| section.iter().map(|(key, value)| (key.clone(), words(value))).collect()))
}

fn read_ini(text: &str, section: &str) -> Result<Option<Options>, String> {
    let mut parser = configparser::ini::Ini::new();
    parser.set_multiline(true);
    let mut sections = parser.read(text.to_owned())?;
    let words = |value: Option<String>| split(&value.unwrap_or_default());
    Ok(sections
        .remove(section)
        .map(|section| section.into_iter().map(|(key, value)| (key, words(value))).collect()))
}
