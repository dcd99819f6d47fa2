//! The selected rules, ready to run.

use std::sync::OnceLock;

use testvet_python::Digest;

use crate::query::Engine;
use crate::rule::Rule;

pub(crate) struct RuleSet {
    pub(crate) rules: Vec<Rule>,
    /// Of all that they were compiled from.
    pub(crate) digest: Digest,
    reference: OnceLock<Engine>,
}

impl RuleSet {
    pub(crate) fn new(rules: Vec<Rule>, digest: Digest) -> Self {
        Self { rules, digest, reference: OnceLock::new() }
    }

    pub(crate) fn position(&self, id: &str) -> Option<usize> {
        self.rules.iter().position(|rule| rule.id == id)
    }

    /// tree-sitter's own engine, for every pattern.
    pub(super) fn reference(&self) -> &Engine {
        let patterns = self.rules.iter().flat_map(|rule| rule.queries.patterns());
        self.reference.get_or_init(|| Engine::tree_sitter(patterns))
    }
}
