//! A rule as it is written. The doc comments here become the JSON Schema's descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::document::Text;

/// A testvet rule.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(title = "testvet rule")]
#[schemars(extend("anyOf" = [
    { "required": ["query"] },
    { "properties": { "id": { "enum": [super::UNPARSED_CODE, super::UNUSED_SUPPRESSION] } } },
]))]
pub(crate) struct RuleFile {
    /// The rule's name, in lower case with hyphens.
    #[schemars(with = "String", regex(pattern = "^[a-z][a-z0-9-]*$"))]
    pub(crate) id: Text,
    /// A name that selects this rule together with others.
    #[schemars(with = "Option<String>")]
    pub(crate) pack: Option<Text>,
    /// Whether the rule is on when `select` is not given.
    #[serde(default = "yes")]
    pub(crate) default: bool,
    /// The rule is on only when it is selected by its id or by `all`, not by its pack.
    #[serde(default)]
    pub(crate) opt_in: bool,
    #[serde(default)]
    pub(crate) severity: Severity,
    /// What the rule finds, in one sentence.
    pub(crate) summary: String,
    /// What a finding says. `{test}`, `{capture}` and `{value}` are filled in.
    #[schemars(with = "String")]
    pub(crate) message: Text,
    /// What to write instead, with the same placeholders as `message`.
    #[schemars(with = "Option<String>")]
    pub(crate) help: Option<Text>,
    /// Why it matters, in Markdown. Findings show the first paragraph.
    #[serde(default)]
    pub(crate) why: String,
    #[serde(default)]
    pub(crate) report: Report,
    /// Whether a site is judged in each context that reaches it. If false, it is judged once, where
    /// it stands.
    #[serde(default = "yes")]
    pub(crate) follow_calls: bool,
    /// Under `report = "nearest"`, code that runs when its file is imported is judged too.
    #[serde(default)]
    pub(crate) includes_import: bool,
    /// A word that also suppresses the rule, as in `# word: reason`, or a list of them.
    #[schemars(with = "Option<Markers>")]
    pub(crate) marker: Option<Spanned<Markers>>,
    /// A capture, or `file`. Findings that share it are merged into one.
    #[schemars(with = "Option<String>")]
    pub(crate) one_per: Option<Text>,
    /// For `one-per`, it is enough that the captures are spelt alike.
    #[serde(default)]
    pub(crate) by_spelling: bool,
    /// Which of the merged findings stands for them all.
    #[serde(default)]
    pub(crate) keep: Keep,
    /// The ids of more specific rules. A finding that overlaps one of theirs is dropped.
    #[serde(default)]
    pub(crate) yields_to: Vec<String>,
    /// Does nothing.
    #[serde(default, rename = "triggers")]
    #[schemars(with = "Vec<serde_json::Value>", extend("deprecated" = true))]
    _triggers: serde::de::IgnoredAny,
    /// tree-sitter patterns, each followed by its predicates.
    #[schemars(with = "Option<String>")]
    pub(crate) query: Option<Text>,
    /// Named sub-queries, for predicates such as `#is?` and `#inside?`.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    pub(crate) queries: BTreeMap<String, Text>,
    /// Lists that predicates refer to as `$name`. A project's configuration can add to them.
    #[serde(default)]
    pub(crate) names: BTreeMap<String, Vec<String>>,
    /// Placeholders for messages and fixes. A project's configuration can replace them.
    #[serde(default)]
    pub(crate) values: BTreeMap<String, String>,
    /// For each capture to show as a related location, its label.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    pub(crate) related: BTreeMap<Text, String>,
    /// The first one that applies is offered.
    #[serde(default)]
    #[schemars(with = "Vec<FixFile>")]
    pub(crate) fix: Vec<Spanned<FixFile>>,
    #[serde(default)]
    pub(crate) example: Vec<Example>,
}

fn yes() -> bool {
    true
}

/// How findings are shown. Both kinds give exit status 1.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    #[default]
    Error,
    Warning,
}

/// Where a finding is placed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Report {
    /// At the site if its own function decides it, or else at the innermost call that does.
    #[default]
    Site,
    /// At the call in the test or fixture that leads to the site. A fixture is judged without its
    /// tests.
    Entry,
    /// At the name of each test that reaches the site, through its fixtures too.
    Test,
    /// At the site, or at the last call on the way to it that is in the checked file. Only tests
    /// and fixtures lead there, and a fixture is judged without its tests.
    Nearest,
}

impl Report {
    /// Whether a fixture answers for its own sites, and its tests don't.
    pub(crate) fn is_per_entry(self) -> bool {
        matches!(self, Self::Entry | Self::Nearest)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Keep {
    #[default]
    First,
    Last,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a marker is a word, or a list of words")]
pub(crate) enum Markers {
    One(String),
    Several(Vec<String>),
}

impl Markers {
    pub(crate) fn all(&self) -> &[String] {
        match self {
            Self::One(word) => std::slice::from_ref(word),
            Self::Several(words) => words,
        }
    }
}

/// Exactly one of `replace`, `decorate`, `set-field`, `set-attribute`, `dedent` and `move-after`
/// says what to do.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "Fix")]
pub(crate) struct FixFile {
    pub(crate) title: String,
    /// Whether `--fix` applies it without `--unsafe-fixes`.
    #[serde(default)]
    pub(crate) safe: bool,
    /// The capture to change. The fix doesn't apply unless that is bound, and in the checked file.
    #[schemars(with = "Option<String>")]
    pub(crate) at: Option<Text>,
    /// Text to put in the capture's place.
    #[schemars(with = "Option<String>")]
    pub(crate) replace: Option<Text>,
    /// A decorator, without `@`, to add to the test.
    #[schemars(with = "Option<String>")]
    pub(crate) decorate: Option<Text>,
    /// An entry or keyword argument to add to the dict display or call that built the capture.
    pub(crate) set_field: Option<Assignment>,
    /// An attribute to assign on the line after the capture is built.
    pub(crate) set_attribute: Option<Assignment>,
    /// Moves the captured nested definition to just below the function that it is in.
    #[serde(default)]
    pub(crate) dedent: bool,
    /// A capture. Moves the statements from `at` to the end of their block to just below it.
    #[schemars(with = "Option<String>")]
    pub(crate) move_after: Option<Text>,
    /// What to import, if the file doesn't already: `MODULE`, or `from MODULE import NAME`.
    #[serde(default)]
    pub(crate) imports: Vec<String>,
    /// Fixtures to add to the parameters of the test or fixture that the edit is in.
    #[serde(default)]
    pub(crate) parameters: Vec<String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Assignment {
    pub(crate) name: String,
    #[schemars(with = "String")]
    pub(crate) value: Text,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Example {
    /// A test file. `# expect: ID` ends each line that has a finding, and no other line may have
    /// one.
    #[schemars(with = "String")]
    pub(crate) code: Text,
    /// The same file once the fixes are applied.
    #[schemars(with = "Option<String>")]
    pub(crate) fixed: Option<Text>,
    /// Other files by relative path, such as `conftest.py` or `helpers.py`.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    pub(crate) files: BTreeMap<Text, Text>,
    /// Files of the package under test, which lies beside the tests' folder.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    pub(crate) package: BTreeMap<Text, Text>,
}

/// The JSON Schema of rule files.
pub fn rule_schema() -> serde_json::Value {
    schemars::schema_for!(RuleFile).to_value()
}
