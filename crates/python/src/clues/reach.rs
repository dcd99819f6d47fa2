//! Carries clues and sites from a definition to every piece that mentions its name, across files.
//!
//! Names are compared as words, with no regard to scope. That can only carry too much.

use std::cell::LazyCell;
use std::ffi::OsString;
use std::path::Path;
use std::rc::Rc;
use std::sync::{Arc, Mutex, RwLock, RwLockReadGuard};

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::carried::{Carried, SiteSet};
use super::graph::{EVERYWHERE, Exported, Graph, VERTICES_A_NAME};
use super::heirs::Reached;
use crate::semantic::lock;
use crate::suite::Suite;
use crate::syntax::Module;

/// What one of the vertices of a helper's name carries.
#[derive(Default)]
struct Export {
    helper: usize,
    /// Among the vertices of its name.
    offset: usize,
    carried: Carried,
    /// It is a conftest's own business, unless something imports a conftest.
    is_private: bool,
}

/// What the suite's helpers and conftests carry. Each is worked out once, when first reached.
#[derive(Default)]
pub struct Exports {
    /// Held while helpers are added.
    ids: Mutex<FxHashMap<OsString, usize>>,
    known: RwLock<Known>,
}

#[derive(Default)]
struct Known {
    paths: Vec<Arc<Path>>,
    own_sites: Vec<Arc<[SiteSet]>>,
    /// For each helper, itself and all that it uses, at any distance.
    reached: Vec<FixedBitSet>,
    /// What applies to every test of a helper's users, from all that it reaches.
    everywhere: Vec<Carried>,
    by_name: FxHashMap<Box<[u8]>, SmallVec<[Export; 1]>>,
    /// The helpers that may import a conftest.
    conftest_users: FixedBitSet,
}

/// What the helpers that one module leads to offer it.
pub(super) struct Imports<'k> {
    known: &'k Known,
    /// Those that it uses directly.
    used: &'k [usize],
    reached: &'k FixedBitSet,
    sees_conftests: bool,
}

fn may_import_a_conftest(module: &Module) -> bool {
    module.source.find_word(b"conftest").is_some()
}

impl<'k> Imports<'k> {
    fn new(known: &'k Known, used: &'k [usize], reached: &'k FixedBitSet, module: &Module) -> Self {
        let sees_conftests =
            may_import_a_conftest(module) || !known.conftest_users.is_disjoint(reached);
        Self { known, used, reached, sees_conftests }
    }

    pub(super) fn everywhere(&self) -> Carried {
        self.used.iter().map(|&id| self.known.everywhere[id]).collect()
    }

    pub(super) fn named(&self, name: &[u8]) -> impl Iterator<Item = (usize, Carried)> {
        let all = if self.reached.is_empty() { None } else { self.known.by_name.get(name) };
        let is_seen = |it: &&Export| {
            self.reached.contains(it.helper) && (self.sees_conftests || !it.is_private)
        };
        all.into_iter().flatten().filter(is_seen).map(|it| (it.offset, it.carried))
    }
}

/// Gives a checked file and all the helpers that it leads to.
pub type Modules<'m, 'a> = Box<dyn Fn() -> Rc<[&'a Module]> + 'm>;

/// Gives what each piece of a module has in its own text.
pub type Own<'o, 'a> = &'o dyn Fn(&'a Module) -> Vec<Carried>;

impl Exports {
    /// What reaches each piece of the checked file. `own` is what its pieces have themselves, and
    /// `more` says what else they have, given what has reached them by then and from which modules.
    pub fn carry<'m, 'a>(
        &'m self,
        suite: &'m Suite<'a>,
        own: &[Carried],
        of_helper: Own<'_, 'a>,
        more: &mut dyn FnMut(&[Carried], Modules<'m, 'a>) -> Vec<Carried>,
    ) -> Reached {
        let module = suite.resolver.checked;
        let used = self.load(suite, suite.resolver.files.first_used_by(module), of_helper);
        let known = self.known();
        let reached = used.iter().fold(FixedBitSet::new(), |all, &id| &all | &known.reached[id]);
        let imports = Imports::new(&known, &used, &reached, module);
        let mut graph = Graph::new(suite, module, own, &imports);
        graph.link_inherited_members(suite, &imports);
        drop(known);
        let modules = LazyCell::new(move || {
            let known = self.known();
            let helpers = reached.ones().filter_map(|id| suite.resolver.module(&known.paths[id]));
            helpers.chain([module]).collect::<Rc<[_]>>()
        });
        graph.spread();
        let first = graph.reached();
        let mut is_new = false;
        for (piece, added) in
            more(&first.by_piece, Box::new(move || Rc::clone(&modules))).into_iter().enumerate()
        {
            is_new |= graph.carried[1 + piece].add(added);
        }
        if !is_new {
            return first;
        }
        graph.spread();
        graph.reached()
    }

    fn known(&self) -> RwLockReadGuard<'_, Known> {
        self.known.read().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    /// The sites that each piece of a helper has in its own code, if a check has reached it.
    pub fn own_sites(&self, helper: &Module) -> Option<Arc<[SiteSet]>> {
        let id = *lock(&self.ids).get(helper.path().as_os_str())?;
        self.known().own_sites.get(id).cloned()
    }

    /// Adds the helpers that some files lead to, and returns the ids of those files.
    fn load<'a>(
        &self,
        suite: &Suite<'a>,
        paths: Vec<Arc<Path>>,
        of_helper: Own<'_, 'a>,
    ) -> Vec<usize> {
        let mut ids = lock(&self.ids);
        let first_new = ids.len();
        let mut new: Vec<Option<&'a Module>> = Vec::new();
        let mut new_paths = Vec::new();
        let mut id_of = |path: &Arc<Path>, new: &mut Vec<_>| match ids.get(path.as_os_str()) {
            Some(&id) => id,
            None => {
                new.push(suite.resolver.files.module(path));
                new_paths.push(path.clone());
                *ids.entry(path.as_os_str().to_owned()).or_insert(first_new + new.len() - 1)
            }
        };
        let wanted: Vec<_> = paths.iter().map(|path| id_of(path, &mut new)).collect();
        let mut uses: Vec<Vec<usize>> = Vec::new();
        while let Some(&module) = new.get(uses.len()) {
            let paths = module.map(|it| suite.resolver.files.first_used_by(it)).unwrap_or_default();
            uses.push(paths.iter().map(|path| id_of(path, &mut new)).collect());
        }
        if !new.is_empty() {
            let mut known = self.known.write().unwrap_or_else(std::sync::PoisonError::into_inner);
            known.paths.append(&mut new_paths);
            known.add(suite, first_new, &new, &uses, of_helper);
        }
        wanted
    }
}

/// The new helpers, each after those that it uses, and whether some use each other.
fn used_first(first_new: usize, uses: &[Vec<usize>]) -> (Vec<usize>, bool) {
    let (mut order, mut has_cycle) = (Vec::new(), false);
    let mut is_done: Vec<Option<bool>> = vec![None; uses.len()];
    for start in 0..uses.len() {
        let mut stack = vec![(start, 0)];
        while let Some((index, next)) = stack.pop() {
            if next == 0 && is_done[index].is_some() {
                has_cycle |=
                    is_done[index] == Some(false) && stack.last().is_some_and(|it| it.0 != index);
                continue;
            }
            is_done[index] = Some(next == uses[index].len());
            match uses[index].get(next) {
                None => order.push(index),
                Some(used) => {
                    stack.push((index, next + 1));
                    stack.extend(used.checked_sub(first_new).map(|used| (used, 0)));
                }
            }
        }
    }
    (order, has_cycle)
}

impl Known {
    fn add<'a>(
        &mut self,
        suite: &Suite<'a>,
        first_new: usize,
        new: &[Option<&'a Module>],
        uses: &[Vec<usize>],
        of_helper: Own<'_, 'a>,
    ) {
        self.reached.resize(first_new + new.len(), FixedBitSet::new());
        self.everywhere.resize(first_new + new.len(), Carried::default());
        let own: Vec<_> =
            new.iter().map(|module| module.map(of_helper).unwrap_or_default()).collect();
        self.own_sites
            .extend(own.iter().map(|it: &Vec<Carried>| it.iter().map(|it| it.sites).collect()));
        let (order, has_cycle) = used_first(first_new, uses);
        loop {
            let mut has_changed = false;
            for &index in &order {
                let id = first_new + index;
                let mut reached = uses[index]
                    .iter()
                    .fold(FixedBitSet::new(), |all, &it| &all | &self.reached[it]);
                reached.grow_and_insert(id);
                has_changed |= reached.count_ones(..) != self.reached[id].count_ones(..);
                if let Some(module) = new[index] {
                    if may_import_a_conftest(module) {
                        self.conftest_users.grow_and_insert(id);
                    }
                    let mut graph = Graph::new(
                        suite,
                        module,
                        &own[index],
                        &Imports::new(self, &uses[index], &reached, module),
                    );
                    graph.spread();
                    has_changed |= self.export(id, &graph, module.path().ends_with("conftest.py"));
                }
                self.reached[id] = reached;
            }
            if !has_cycle || !has_changed {
                return;
            }
        }
    }

    /// Returns whether anything was new.
    fn export(&mut self, helper: usize, graph: &Graph, is_conftest: bool) -> bool {
        let mut is_new = self.everywhere[helper].add(graph.carried[EVERYWHERE]);
        for Exported { name, first_vertex, needs_import } in &graph.exported {
            let is_private = is_conftest && *needs_import;
            let vertices = graph.carried[*first_vertex..][..VERTICES_A_NAME].iter().enumerate();
            for (offset, &carried) in vertices.filter(|(_, it)| !it.is_empty()) {
                let entries = self.by_name.entry(name[..].into()).or_default();
                let known =
                    entries.iter().rposition(|it| (it.helper, it.offset) == (helper, offset));
                let position = known.unwrap_or(entries.len());
                if known.is_none() {
                    entries.push(Export { helper, offset, is_private, ..Export::default() });
                }
                entries[position].is_private &= is_private;
                is_new |= entries[position].carried.add(carried);
            }
        }
        is_new
    }
}
