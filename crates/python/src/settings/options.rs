//! Finds the words of each option, in a configuration file and in its `addopts`.

use std::collections::BTreeMap;

use super::ini;

/// The files in the order that pytest tries them, each with the tables or section that it reads.
pub(super) const FILES: [(&str, &[&str]); 7] = [
    ("pytest.toml", &["pytest"]),
    (".pytest.toml", &["pytest"]),
    ("pytest.ini", &["pytest"]),
    (".pytest.ini", &["pytest"]),
    ("pyproject.toml", &["tool", "pytest"]),
    ("tox.ini", &["pytest"]),
    ("setup.cfg", &["tool:pytest"]),
];

/// Each key's words.
pub(super) type Options = BTreeMap<String, Vec<String>>;

/// The options in one of the [`FILES`]. `None` if other tools share it, and it has none for pytest.
pub(super) fn read(name: &str, section: &[&str], text: &str) -> Result<Option<Options>, String> {
    let is_dedicated = name.contains("pytest");
    if !is_dedicated && !has_section(text, section) {
        return Ok(None);
    }
    if text.contains('\0') {
        return Err("the file is not UTF-8; save it as UTF-8".to_owned());
    }
    let options = if name.ends_with(".toml") {
        read_toml(text, section)?
    } else {
        ini::section(text, section[0])?
    };
    Ok(options.map(with_overrides).or(is_dedicated.then(Options::new)))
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
    let words = |key: &str, value: &toml::Value| match value {
        toml::Value::Array(items) => {
            items.iter().filter_map(|it| it.as_str().map(str::to_owned)).collect()
        }
        toml::Value::String(text) => entries_of(key, text),
        other => vec![other.to_string()],
    };
    Ok(section.map(|it| it.iter().map(|(key, value)| (key.clone(), words(key, value))).collect()))
}

/// The options once each `-o name=value` in `addopts` has replaced one.
fn with_overrides(mut options: Options) -> Options {
    let addopts = options.get("addopts").cloned().unwrap_or_default();
    for option in [values_of("-o", &addopts), values_of("--override-ini", &addopts)].concat() {
        if let Some((name, value)) = option.split_once('=').filter(|it| it.0 != "addopts") {
            options.insert(name.to_owned(), entries_of(name, value));
        }
    }
    options
}

/// The values that some arguments give an option, as `--option=value`, `--option value` or
/// `-ovalue`.
pub(super) fn values_of(option: &str, arguments: &[String]) -> Vec<String> {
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

/// An option's text as a list. Most options have words, but a mark or a filter takes a line.
pub(super) fn entries_of(key: &str, text: &str) -> Vec<String> {
    if matches!(key, "markers" | "filterwarnings") {
        return text.lines().map(str::trim).filter(|it| !it.is_empty()).map(String::from).collect();
    }
    // Python's `shlex.split` knows no comments.
    shlex::Shlex::new(&text.replace('#', "\0")).map(|word| word.replace('\0', "#")).collect()
}

/// The files that some arguments name, as opposed to the values of options that take one.
pub(super) fn paths_in(arguments: &[String]) -> impl Iterator<Item = String> {
    const TAKE_A_FILE: [&str; 5] = ["--ignore", "--ignore-glob", "--deselect", "--cov", "-o"];
    let previous = [""].into_iter().chain(arguments.iter().map(String::as_str));
    let paths = arguments
        .iter()
        .zip(previous)
        .filter(|(it, previous)| !it.starts_with('-') && !TAKE_A_FILE.contains(previous));
    paths.map(|(it, _)| it.split("::").next().unwrap_or_default().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_tools_section_is_not_pytests() {
        assert!(!has_section("[testenv:pytest]\ndeps = pytest\n[pytest-watch]", &["pytest"]));
        assert!(has_section("[ tool.pytest.ini_options ] # a", &["tool", "pytest"]));
    }
}
