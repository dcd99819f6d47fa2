//! Configuration as it is written. The doc comments here become the JSON Schema's descriptions.

use std::collections::BTreeMap;
use std::path::Path;

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::Deserialize;
use testvet_python::{GuardRow, ResetRow, ResourceRow, Rows, StateRow};

use crate::document::{Document, Text, Texts};
use crate::problem::Problem;

/// `testvet.toml`, or `[tool.testvet]` in `pyproject.toml`. Paths and globs start at that file.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(title = "testvet configuration")]
pub(crate) struct Config {
    /// Rule ids, packs or `all`, in place of the default rules.
    #[schemars(with = "Option<Vec<String>>")]
    pub(crate) select: Option<Vec<Text>>,
    /// Rule ids or packs to add to the selection.
    #[schemars(with = "Vec<String>")]
    pub(crate) extend_select: Vec<Text>,
    /// Rule ids or packs to turn off.
    #[schemars(with = "Vec<String>")]
    pub(crate) ignore: Vec<Text>,
    /// Globs for Python files to check besides the test tree.
    #[schemars(with = "Vec<String>")]
    pub(crate) include: Vec<Text>,
    /// Globs for files and folders to leave out.
    #[schemars(with = "Vec<String>")]
    pub(crate) exclude: Vec<Text>,
    /// For each glob, the rule ids or packs to turn off there.
    #[schemars(with = "BTreeMap<String, Vec<String>>")]
    pub(crate) per_file_ignores: BTreeMap<Text, Vec<Text>>,
    /// The project's own rule files, or folders of them.
    #[schemars(with = "Vec<String>")]
    pub(crate) rule_paths: Vec<Text>,
    /// Folders of helpers outside the test tree, for calls to be followed into.
    #[schemars(with = "Vec<String>")]
    pub(crate) helper_paths: Vec<Text>,
    /// A file written by `--write-baseline`. Its findings are hidden.
    pub(crate) baseline: Option<String>,
    /// A larger Python file is refused. In bytes.
    #[serde(default = "default_max_file_size")]
    #[schemars(range(min = 1, max = 4294967295u32))]
    pub(crate) max_file_size: u32,
    /// Entries to add to the rules' name lists.
    #[schemars(with = "BTreeMap<String, Vec<String>>")]
    pub(crate) names: BTreeMap<Text, Vec<Text>>,
    /// Replacements for the rules' values, such as the one that a fix writes.
    #[schemars(with = "BTreeMap<String, Code>")]
    pub(crate) values: BTreeMap<Text, Code>,
    /// Things that outlive a test, and the calls that change them.
    pub(crate) state: Vec<StateRow>,
    /// Context managers, decorators, fixtures and base classes, and what they put back.
    pub(crate) guard: Vec<GuardRow>,
    /// Calls that put things back at once.
    pub(crate) reset: Vec<ResetRow>,
    /// Objects that have to be closed.
    pub(crate) resource: Vec<ResourceRow>,
}

fn default_max_file_size() -> u32 {
    4 << 20
}

/// Python code, or a number.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a value is a string of Python code, or an integer")]
pub(crate) enum Code {
    Text(String),
    Integer(i64),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Pyproject {
    tool: Tools,
}

#[derive(Default, Deserialize)]
struct Tools {
    testvet: Option<Config>,
}

impl Config {
    pub(crate) fn rows(&self) -> Rows<'_> {
        Rows {
            states: &self.state,
            guards: &self.guard,
            resets: &self.reset,
            resources: &self.resource,
        }
    }

    /// `None` for a `pyproject.toml` without testvet's table.
    pub(crate) fn read(path: &Path, texts: Texts) -> Result<Option<(Self, Document)>, Problem> {
        let document = texts.read(path)?;
        if !path.ends_with("pyproject.toml") {
            return Ok(Some((document.parse()?, document)));
        }
        let Some(config) = document.parse::<Pyproject>()?.tool.testvet else {
            refuse_misspelt_table(&document)?;
            return Ok(None);
        };
        refuse_rows_without_prefix(&document)?;
        Ok(Some((config, document)))
    }

    pub(crate) fn in_folder(
        folder: &Path,
        texts: Texts,
    ) -> Result<Option<(Self, Document)>, Problem> {
        let mut own = [".testvet.toml", "testvet.toml"].into_iter().map(|name| folder.join(name));
        if let Some(own) = own.find(|path| texts.has(path)) {
            return Self::read(&own, texts);
        }
        // Test data and templates may hold broken pyproject files, which are no concern of testvet's.
        let shared = folder.join("pyproject.toml");
        let text = if texts.has(&shared) { texts.bytes(&shared) } else { Vec::new() };
        let may_be_a_template = text.contains_str("{%") || folder.to_string_lossy().contains("{{");
        if !letters(&text).contains_str("testvet")
            || may_be_a_template && toml::from_slice::<toml::Table>(&text).is_err()
        {
            return Ok(None);
        }
        Self::read(&shared, texts)
    }
}

/// A text in lower case, with no `-`, `_` or doubled character.
fn letters(text: &[u8]) -> Vec<u8> {
    let mut letters = text.to_ascii_lowercase();
    letters.retain(|it| !matches!(it, b'-' | b'_'));
    letters.dedup();
    letters
}

/// No tool would read a table such as `[tool.TestVet]` or `[tools.testvet]`.
fn refuse_misspelt_table(document: &Document) -> Result<(), Problem> {
    let top: toml::Table = document.parse()?;
    let owners = ["tool", "tools"].into_iter().filter_map(|it| top.get(it)?.as_table());
    let mut names = owners.chain([&top]).flat_map(toml::Table::keys);
    let Some(name) = names.find(|it| letters(it.as_bytes()) == b"testvet") else { return Ok(()) };
    let start = document.text.find(&format!("{name}]")).unwrap_or_default();
    let message = "nothing reads this table; testvet's is `[tool.testvet]`";
    Err(document.problem(start..start + name.len(), message))
}

/// In `pyproject.toml`, a plain `[[state]]` would belong to no tool, and do nothing.
fn refuse_rows_without_prefix(document: &Document) -> Result<(), Problem> {
    for row in ["state", "guard", "reset", "resource"] {
        let header = format!("[[{row}]]");
        if let Some(line_end) = document.text.find(&format!("\n{header}")) {
            let message = format!("in this file, the row is `[[tool.testvet.{row}]]`");
            return Err(document.problem(line_end + 1..line_end + 1 + header.len(), message));
        }
    }
    Ok(())
}

/// The JSON Schema of `testvet.toml`.
pub fn config_schema() -> serde_json::Value {
    schemars::schema_for!(Config).to_value()
}
