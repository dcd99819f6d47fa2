//! What a file inherits from the helpers and conftests that it can reach, worked out once for each such set.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;
use testvet_python::{Context, Module};

use super::carry::Inherited;
use super::{Aliases, Found, Triggers};
use crate::workspace::lock;

#[derive(Default)]
pub(crate) struct Helpers {
    summaries: Memo<Arc<Path>, Summary>,
    inherited: Memo<Vec<Arc<Path>>, Inherited>,
}

/// What is kept of a helper until a run needs its code.
#[derive(Default)]
struct Summary {
    /// Only the clues that are carried.
    found: Found,
    aliases: Aliases,
    uses: Vec<Arc<Path>>,
}

/// Computes each key's value once, without making other keys wait.
struct Memo<K, V>(Mutex<FxHashMap<K, Arc<OnceLock<Arc<V>>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V> Memo<K, V> {
    fn get(&self, key: K, compute: impl FnOnce() -> V) -> Arc<V> {
        let slot = lock(&self.0).entry(key).or_default().clone();
        slot.get_or_init(|| Arc::new(compute())).clone()
    }
}

fn summarize(triggers: &Triggers, context: Context, module: &Module) -> Summary {
    let mut found = if triggers.carried.is_clear() {
        Found::new()
    } else {
        triggers.find(module, &Aliases::default())
    };
    found.retain(|_, clues| !clues.is_disjoint(&triggers.carried));
    let aliases = triggers.aliases(module, Aliases::default());
    Summary { found, aliases, uses: context.project.files_used_by(module) }
}

impl Helpers {
    pub(super) fn inherited_by(
        &self,
        triggers: &Triggers,
        context: Context,
    ) -> (Arc<Inherited>, Aliases) {
        if triggers.carried.is_clear() && triggers.watched.is_empty() {
            return Default::default();
        }
        let mut reached = BTreeMap::new();
        let mut waiting = context.project.files_used_by(context.checked);
        while let Some(path) = waiting.pop() {
            if *path != *context.checked.path() && !reached.contains_key(&path) {
                let read = || {
                    context
                        .project
                        .read_helper(&path)
                        .map(|module| summarize(triggers, context, &module))
                };
                let summary = self.summaries.get(path.clone(), || read().unwrap_or_default());
                waiting.extend(summary.uses.iter().cloned());
                reached.insert(path, summary);
            }
        }
        let aliases = reached.values().flat_map(|summary| summary.aliases.clone()).collect();
        if reached.values().all(|summary| summary.found.is_empty()) {
            return (Arc::default(), aliases);
        }
        let carry = || {
            let loaded = reached
                .iter()
                .filter_map(|(path, summary)| Some((context.module(path)?, summary.found.clone())));
            let (modules, mut found): (Vec<_>, Vec<_>) = loaded.unzip();
            triggers.carry(context, &modules, &mut found, &Inherited::default())
        };
        (self.inherited.get(reached.keys().cloned().collect(), carry), aliases)
    }
}
