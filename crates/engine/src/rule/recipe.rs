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
    pub(crate) imports: Vec<WantedImport>,
    pub(crate) parameters: Vec<String>,
}

pub(crate) enum Action {
    Replace,
    Decorate,
    SetField(String),
    SetAttribute(String),
    Dedent,
    MoveAfter(Capture),
}

impl RuleSource {
    pub(super) fn fix(
        &self,
        written: &Spanned<FixFile>,
        queries: &Queries,
        values: &BTreeMap<String, String>,
    ) -> Result<FixRecipe, Problem> {
        let fix = written.get_ref();
        let mut actions = Vec::new();
        if let Some(text) = &fix.replace {
            actions.push((Action::Replace, Some(text)));
        }
        if let Some(text) = &fix.decorate {
            actions.push((Action::Decorate, Some(text)));
        }
        if let Some(set) = &fix.set_field {
            actions.push((Action::SetField(set.name.clone()), Some(&set.value)));
        }
        if let Some(set) = &fix.set_attribute {
            actions.push((Action::SetAttribute(set.name.clone()), Some(&set.value)));
        }
        if fix.dedent {
            actions.push((Action::Dedent, None));
        }
        if let Some(name) = &fix.move_after {
            actions.push((Action::MoveAfter(self.capture(name, queries)?), None));
        }
        let Ok([(action, text)]) = <[_; 1]>::try_from(actions) else {
            let message = "a fix needs exactly one of `replace`, `decorate`, `set-field`, \
                `set-attribute`, `dedent` and `move-after`";
            return Err(self.document.problem(written.span(), message));
        };
        let text = text.map(|text| Template::compile(self, text, queries, values)).transpose()?;
        Ok(FixRecipe {
            title: fix.title.clone(),
            is_safe: fix.safe,
            at: fix.at.as_ref().map_or(Ok(Capture::SITE), |name| self.capture(name, queries))?,
            action,
            text: text.unwrap_or_default(),
            imports: fix.imports.iter().map(|it| WantedImport::new(it)).collect(),
            parameters: fix.parameters.clone(),
        })
    }
}

/// `import module`, or `from module import member`.
pub(crate) struct WantedImport {
    pub(crate) module: String,
    pub(crate) member: Option<String>,
}

impl WantedImport {
    fn new(text: &str) -> Self {
        match text.split_whitespace().collect::<Vec<_>>()[..] {
            ["from", module, "import", member] => {
                Self { module: module.into(), member: Some(member.into()) }
            }
            _ => Self { module: text.trim_start_matches("import ").into(), member: None },
        }
    }

    /// What the fix's text calls it.
    pub(crate) fn name(&self) -> &String {
        self.member.as_ref().unwrap_or(&self.module)
    }

    pub(crate) fn statement(&self) -> String {
        match &self.member {
            Some(member) => format!("from {} import {member}", self.module),
            None => format!("import {}", self.module),
        }
    }
}
