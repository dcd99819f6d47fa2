//! The documentation of the rules that are loaded for a folder.

use std::collections::BTreeMap;
use std::path::Path;

use testvet_python::lock;

use super::Workspace;
use crate::check::Selected;
use crate::problem::{Problem, suggestion};
use crate::rule::{RuleInfo, RuleSource};

impl Workspace {
    pub fn rules(&self, folder: &Path) -> Result<Vec<RuleInfo>, Problem> {
        let settings = self.settings_in(folder)?;
        Ok(settings.catalog.rules.iter().map(|source| info(source, &settings.rules)).collect())
    }

    pub fn rule(&self, folder: &Path, id: &str) -> Result<RuleInfo, Problem> {
        let settings = self.settings_in(folder)?;
        let all = &settings.catalog.rules;
        let Some(source) = all.iter().find(|it| it.id().eq_ignore_ascii_case(id)) else {
            let help = suggestion(id, all.iter().map(|it| it.id()));
            return Err(Problem::new(format!("there is no rule `{id}`")).with_help(help));
        };
        Ok(info(source, &settings.rules))
    }

    /// The name and summary of each sub-query that the rules of a folder can use.
    pub fn public_queries(&self, folder: &Path) -> Result<Vec<(String, String)>, Problem> {
        let settings = self.settings_in(folder)?;
        let library = lock(&settings.rules.library);
        let mut rows = Vec::new();
        for (name, query) in BTreeMap::from_iter(library.public_queries()) {
            let takes: String = query.takes.iter().map(|it| format!(" @{it}")).collect();
            let gives: String = query.gives.iter().map(|it| format!(" [@{it}]")).collect();
            rows.push((format!("{name}{takes}{gives}"), query.summary.clone()));
        }
        Ok(rows)
    }
}

fn info(source: &RuleSource, selected: &Selected) -> RuleInfo {
    let is_selected = selected.position(source.id()).is_some();
    RuleInfo { is_selected, ..source.info(&selected.additions, &lock(&selected.library)) }
}
