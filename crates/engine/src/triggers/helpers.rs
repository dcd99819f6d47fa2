//! What a file inherits from the helpers and conftests that it can reach, worked out once for each such set.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;
use testvet_python::{Context, Module};

use super::carry::Inherited;
use super::{Aliases, Found, Triggers};

#[derive(Default)]
pub(crate) struct Helpers {
    summaries: Memo<PathBuf, Summary>,
    inherited: Memo<Vec<PathBuf>, Inherited>,
}

struct Summary {
    /// Only the clues that are carried.
    found: Found,
    has_aliases: bool,
    uses: Vec<PathBuf>,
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
        let slot = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        slot.get_or_init(|| Arc::new(compute())).clone()
    }
}

fn modules_used_by<'a>(context: Context<'a>, module: &'a Module) -> Vec<PathBuf> {
    let imported = module.imports().flat_map(|import| context.imported_modules(module, &import));
    let all = imported.chain(context.conftests(module)).chain(context.plugins(module));
    all.map(|used| used.path().to_owned()).collect()
}

impl Helpers {
    pub(super) fn inherited_by(&self, triggers: &Triggers, context: Context) -> Arc<Inherited> {
        if triggers.carried.is_clear() && triggers.watched.is_empty() {
            return Arc::default();
        }
        let mut reached = BTreeMap::<&Path, _>::new();
        let mut waiting = modules_used_by(context, context.checked);
        while let Some(path) = waiting.pop() {
            let is_new = path != context.checked.path() && !reached.contains_key(path.as_path());
            let Some(module) = is_new.then(|| context.module(&path)).flatten() else { continue };
            let summary = self.summaries.get(path, || {
                let mut found =
                    if triggers.carried.is_clear() { Found::new() } else { triggers.find(module, &Aliases::default()) };
                found.retain(|_, clues| !clues.is_disjoint(&triggers.carried));
                let has_aliases = !triggers.aliases(module, Aliases::default()).is_empty();
                Summary { found, has_aliases, uses: modules_used_by(context, module) }
            });
            waiting.extend(summary.uses.iter().cloned());
            reached.insert(module.path(), (module, summary));
        }
        if reached.values().all(|(_, summary)| summary.found.is_empty() && !summary.has_aliases) {
            return Arc::default();
        }
        self.inherited.get(reached.keys().map(|&path| path.to_owned()).collect(), || {
            let (modules, mut found): (Vec<_>, Vec<_>) =
                reached.values().map(|(module, summary)| (*module, summary.found.clone())).unzip();
            let aliases = modules.iter().fold(Aliases::default(), |aliases, module| triggers.aliases(module, aliases));
            let has_clues = found.iter().any(|found| !found.is_empty());
            let carried = if has_clues {
                triggers.carry(context, &modules, &mut found, &Inherited::default())
            } else {
                Inherited::default()
            };
            Inherited { aliases, ..carried }
        })
    }
}
