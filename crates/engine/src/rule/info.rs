//! A rule's documentation.

use std::collections::BTreeMap;

use toml::Spanned;

use super::{Additions, RuleSource, Severity};
use crate::query::Library;

/// A rule's documentation.
#[derive(Debug, Clone)]
pub struct RuleInfo {
    pub id: String,
    pub pack: Option<String>,
    pub is_default: bool,
    pub is_opt_in: bool,
    /// Under the configuration that it was loaded with.
    pub is_selected: bool,
    pub severity: Severity,
    pub summary: String,
    pub why: String,
    pub help: String,
    /// Each fix's title, and whether it is safe.
    pub fixes: Vec<(String, bool)>,
    pub names: BTreeMap<String, Vec<String>>,
    pub values: BTreeMap<String, String>,
    /// The first example, and its fixed form.
    pub example: Option<(String, Option<String>)>,
    /// What is built in and has the same name, which this rule of the project's hides.
    pub replaces: Option<String>,
}

impl RuleSource {
    pub(crate) fn info(&self, additions: &Additions, library: &Library) -> RuleInfo {
        let file = &self.file;
        let Additions { mut names, values } = self.with(additions);
        let rule = self.compile(additions, library);
        for (name, entries) in library.lists(self.is_built_in) {
            if rule.as_ref().is_ok_and(|rule| rule.queries.lists.contains(name)) {
                names.entry(name.clone()).or_insert_with(|| entries.clone());
            }
        }
        // There is no match to fill its placeholders from.
        let help = rule.map(|rule| rule.help.plain()).unwrap_or_default();
        let example = self.examples().into_iter().next();
        let mut fixes: Vec<_> =
            file.fix.iter().map(|fix| (fix.get_ref().title.clone(), fix.get_ref().safe)).collect();
        fixes.dedup();
        RuleInfo {
            id: self.id().to_owned(),
            pack: self.pack().map(str::to_owned),
            is_default: self.is_default(),
            is_opt_in: file.opt_in,
            is_selected: false,
            severity: file.severity,
            summary: file.summary.clone(),
            why: file.why.trim().to_owned(),
            help: if help.contains(char::is_alphabetic) { help } else { String::new() },
            fixes,
            names,
            values,
            example: example.map(|it| (it.code.into_inner(), it.fixed.map(Spanned::into_inner))),
            replaces: self.replaces.clone(),
        }
    }
}
