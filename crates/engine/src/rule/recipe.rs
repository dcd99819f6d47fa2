//! A rule's fix, compiled.

use std::collections::BTreeMap;

use toml::Spanned;

use super::RuleSource;
use super::file::FixFile;
use super::template::Template;
use crate::problem::Problem;
use crate::query::{Capture, Queries};

pub(crate) struct FixRecipe {
    pub(crate) title: String,
    pub(crate) is_safe: bool,
    pub(crate) at: Capture,
    pub(crate) action: Action,
    pub(crate) text: Template,
    pub(crate) imports: Vec<String>,
}

pub(crate) enum Action {
    Replace,
    Decorate,
    SetField(String),
    SetAttribute(String),
}

impl RuleSource {
    pub(super) fn fix(
        &self,
        written: &Spanned<FixFile>,
        queries: &Queries,
        values: &BTreeMap<String, String>,
    ) -> Result<FixRecipe, Problem> {
        let fix = written.get_ref();
        let actions = [
            fix.replace.as_ref().map(|text| (Action::Replace, text)),
            fix.decorate.as_ref().map(|text| (Action::Decorate, text)),
            fix.set_field.as_ref().map(|set| (Action::SetField(set.name.clone()), &set.value)),
            fix.set_attribute
                .as_ref()
                .map(|set| (Action::SetAttribute(set.name.clone()), &set.value)),
        ];
        let mut actions = actions.into_iter().flatten();
        let (Some((action, text)), None) = (actions.next(), actions.next()) else {
            return Err(self.document.problem(
                written.span(),
                "a fix needs exactly one of `replace`, `decorate`, `set-field` and `set-attribute`",
            ));
        };
        Ok(FixRecipe {
            title: fix.title.clone(),
            is_safe: fix.safe,
            at: fix.at.as_ref().map_or(Ok(Capture::SITE), |name| self.capture(name, queries))?,
            action,
            text: Template::compile(self, text, queries, values)?,
            imports: fix.imports.clone(),
        })
    }
}
