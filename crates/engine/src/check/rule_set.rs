//! The selected rules, ready to run.

use std::sync::{Arc, OnceLock};

use testvet_python::Models;

use crate::query::pattern::Reference;
use crate::rule::Rule;

pub(crate) struct RuleSet {
    pub(crate) rules: Vec<Rule>,
    pub(crate) models: Arc<Models>,
    reference: OnceLock<Reference>,
}

impl RuleSet {
    pub(crate) fn new(rules: Vec<Rule>, models: Arc<Models>) -> Self {
        Self { rules, models, reference: OnceLock::new() }
    }

    /// tree-sitter's own engine, for every pattern.
    pub(super) fn reference(&self) -> &Reference {
        let patterns = self.rules.iter().flat_map(|rule| rule.queries.patterns());
        self.reference.get_or_init(|| Reference::new(patterns.map(|it| &it.shape)))
    }
}
