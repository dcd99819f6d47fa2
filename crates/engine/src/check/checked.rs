//! What a check gives for one file.

use std::path::PathBuf;
use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::RuleSet;
use super::baseline::StaleEntry;
use super::finding::Finding;

/// The result for one file.
pub struct Checked {
    pub path: PathBuf,
    /// In source order.
    pub findings: Vec<Finding>,
    /// The text that was checked, if any finding has a fix.
    pub source: Option<Vec<u8>>,
    /// How many findings the baseline hid.
    pub hidden: usize,
    pub stale: Vec<StaleEntry>,
    pub(crate) rules: Arc<RuleSet>,
    pub(crate) enabled: FixedBitSet,
}

impl Checked {
    pub(crate) fn has_run(&self, rule: &str) -> bool {
        self.rules.position(rule).is_some_and(|rule| self.enabled.contains(rule))
    }
}
