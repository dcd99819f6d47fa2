//! Finds the changes that may lie in a place, so that a write is not compared with all of them.

use rustc_hash::FxHashMap;

use super::Change;
use crate::heap::TextId;
use crate::heap::shared::Part;

/// The numbers of the changes under each name in their addresses. Under `None` are those that may
/// lie in a place of any name.
#[derive(Default)]
pub(super) struct Index(FxHashMap<Option<TextId>, Vec<usize>>);

impl Index {
    pub(super) fn add(&mut self, number: usize, change: &Change) {
        for key in keys(change) {
            self.0.entry(key).or_default().push(number);
        }
    }

    /// Takes out the changes that were added last.
    pub(super) fn remove(&mut self, latest: &[Change]) {
        for key in latest.iter().flat_map(keys) {
            self.0.entry(key).or_default().pop();
        }
    }

    /// In order, the changes that may lie in a place whose address ends in a name.
    pub(super) fn candidates(&self, name: TextId) -> Vec<usize> {
        let lists = [Some(name), None].into_iter().filter_map(|key| self.0.get(&key));
        let mut numbers: Vec<usize> = lists.flatten().copied().collect();
        numbers.sort_unstable();
        numbers.dedup();
        numbers
    }
}

/// Where a change is listed. This rests on `covers`, for which a place that ends in a name holds no
/// address that is made of other names only.
fn keys(change: &Change) -> impl Iterator<Item = Option<TextId>> {
    let names = change.address.iter().map(|part| match part {
        Part::Name(name) => Some(*name),
        _ => None,
    });
    // A setter's code writes to places other than its own.
    let is_anywhere = !change.stores.is_empty();
    names.chain(is_anywhere.then_some(None))
}
