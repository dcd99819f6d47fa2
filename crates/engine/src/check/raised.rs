//! The findings of the two rules that have no query: `unparsed-code` and `unused-suppression`.

use std::collections::BTreeMap;
use std::ops::Range;

use bstr::ByteSlice;
use testvet_python::{Module, Project};

use super::Check;
use super::finding::Finding;
use super::suppress::{Suppression, Suppressions};
use crate::problem::suggestion;
use crate::rule::{Rule, UNPARSED_CODE, UNUSED_SUPPRESSION};

impl Check<'_> {
    fn enabled_rule(&self, id: &str) -> Option<&Rule> {
        self.enabled.iter().map(|&rule| &self.rules.rules[rule]).find(|rule| rule.id == id)
    }

    pub(super) fn unparsed(&self, module: &Module) -> Vec<Finding> {
        let Some(rule) = self.enabled_rule(UNPARSED_CODE).filter(|_| !is_template(module)) else {
            return Vec::new();
        };
        let finding =
            |range| Finding::new(rule, module, range, rule.message.plain(), rule.help.plain());
        module.mistakes().iter().cloned().map(finding).collect()
    }

    pub(super) fn unused(
        &self,
        project: &Project,
        module: &Module,
        suppressions: &mut Suppressions,
    ) -> Vec<Finding> {
        let Some(rule) = self.enabled_rule(UNUSED_SUPPRESSION) else { return Vec::new() };
        let mut reasons = BTreeMap::<_, Vec<_>>::new();
        for suppression in suppressions.unused() {
            if let Some(reason) = self.why_unused(suppression, project, module) {
                let comment = &suppression.comment;
                reasons.entry((comment.start, comment.end)).or_default().push(reason);
            }
        }
        let finding = |((start, end), reasons): (_, Vec<String>)| {
            let message = format!("{}: {}", rule.message.plain(), reasons.join(", and "));
            Finding::new(rule, module, start..end, message, rule.help.plain())
        };
        reasons.into_iter().map(finding).filter(|finding| !suppressions.hide(finding)).collect()
    }

    /// `None` if it may be of use, though it hid nothing in this check.
    fn why_unused(
        &self,
        suppression: &Suppression,
        project: &Project,
        module: &Module,
    ) -> Option<String> {
        let id = &suppression.rule;
        if id.is_empty() {
            return Some("it names no rule in brackets".to_owned());
        }
        if self.rules.rules.iter().any(|it| it.pack.as_ref() == Some(id)) {
            return Some(format!("`{id}` is a pack, and a comment names rules"));
        }
        if !self.known_ids.contains(&id.as_str()) {
            let hint = suggestion(id, &self.known_ids).map(|hint| format!("; {hint}"));
            return Some(format!("there is no rule `{id}`{}", hint.unwrap_or_default()));
        }
        let rule = self.enabled_rule(id).filter(|_| id != UNUSED_SUPPRESSION)?;
        // It may hide what the checks of other files find, or what is there once the code parses.
        let leads_far = rule.follows_calls || !rule.related.is_empty();
        if leads_far && project.is_used_by_others(module, suppression.comment.start)
            || !module.mistakes().is_empty()
        {
            return None;
        }
        Some(format!("`{id}` finds nothing here"))
    }
}

/// Whether Cookiecutter or Copier makes Python of a file: Jinja is in its path, or where it doesn't parse.
fn is_template(module: &Module) -> bool {
    let is_on_a_tag = |mistake: &Range<usize>| {
        let line = module.text()[..mistake.start].rfind_byte(b'\n').map_or(0, |it| it + 1);
        module.text()[line..].trim_ascii_start().starts_with(b"{%")
    };
    module.path().to_string_lossy().contains("{{") || module.mistakes().iter().any(is_on_a_tag)
}
