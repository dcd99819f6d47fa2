//! What a check gives for one file.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use testvet_python::{Definition, Digest, Field, digest_of};

use super::baseline::StaleEntry;
use super::finding::{Finding, digest_of_words};
use crate::problem::Problem;

#[derive(Clone, Serialize, Deserialize)]
pub struct Unjudged {
    pub rule: String,
    pub location: crate::location::Location,
    pub doubt: testvet_python::Doubt,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Test {
    /// As in `TestPool::test_size`.
    pub(crate) name: String,
    /// Of its body, by which it is known under another name.
    pub(crate) body: Digest,
    pub(crate) is_skipped: bool,
}

/// The result for one file.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Checked {
    pub path: PathBuf,
    /// In source order.
    pub findings: Vec<Finding>,
    /// The places where only unseen code or a bound kept a rule from deciding.
    pub unjudged: Vec<Unjudged>,
    /// Absent if the file was not parsed, since no selected rule could match there.
    pub test_count: Option<usize>,
    /// Some of the file, or of one that it needs, doesn't parse. So a finding may be absent though its defect is not.
    pub(crate) has_mistakes: bool,
    /// Present if that was asked for.
    pub(crate) tests: Option<Vec<Test>>,
    /// The rules that passed a limit here, and the helpers that could not be read.
    pub problems: Vec<Problem>,
    /// The text that was checked, if any finding has a fix.
    pub source: Option<Vec<u8>>,
    /// The findings that the baseline hid.
    #[serde(skip)]
    pub accepted: Vec<Finding>,
    #[serde(skip)]
    pub stale: Vec<StaleEntry>,
    /// The selected rules that are off for this file, or were given up.
    pub(crate) left_out: Vec<String>,
    #[serde(skip)]
    pub(crate) selected: Option<std::sync::Arc<super::Selected>>,
}

impl Checked {
    pub(crate) fn has_run(&self, rule: &str) -> bool {
        self.selected.as_ref().is_some_and(|rules| rules.position(rule).is_some())
            && !self.left_out.iter().any(|id| id == rule)
    }
}

impl Test {
    pub(crate) fn digest_of_body(function: Definition) -> Digest {
        digest_of(function.node().child(Field::Body).map(|it| digest_of_words(it.text())))
    }
}
