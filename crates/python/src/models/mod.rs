//! What libraries do to state that outlives a test, as rows of data.
//!
//! The rows come from `models/*.toml` and from a project's configuration. Where several fit a name,
//! the first counts.

mod reader;
mod rows;
mod template;

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use self::reader::Reader;
pub use self::rows::{GuardRow, ResetRow, ResourceRow, Rows, StateRow};
pub(crate) use self::template::{PlaceTemplate, TemplatePart};
use crate::project::names::{Endings, NamePattern, QualifiedName};

/// The built-in lists of the calls that may fail a test.
const CHECK_LISTS: [&str; 3] = ["assertions", "raises", "warns"];
/// No rule can ask for the changes of this kind.
const NO_KIND: &str = "";

#[derive(Default)]
pub struct Models {
    pub(crate) states: Vec<State>,
    pub(crate) guards: Vec<Guard>,
    pub(crate) resets: Vec<Reset>,
    pub(crate) resources: Vec<Resource>,
    /// The calls that fail a test when something is wrong.
    pub(crate) checks: Vec<NamePattern>,
    /// The decorators that make several tests of one.
    pub(crate) test_makers: Vec<NamePattern>,
    /// The decorators that neither call what they decorate nor make a test of it.
    pub(crate) inert_decorators: Vec<NamePattern>,
    /// The methods that a framework's `setUpClass` calls.
    pub(crate) class_set_ups: Vec<String>,
    /// The last parts of the calls that change or restore anything.
    pub(crate) method_names: FxHashSet<Vec<u8>>,
    /// The calls in all rows, to tell quickly that a callee is in none.
    pub(crate) endings: Endings,
    /// The last parts of the states' places.
    pub(crate) place_names: FxHashSet<Vec<u8>>,
    /// The calls in a project's own rows of state and resources. A helper among them does what its row
    /// says, and is not followed.
    pub(crate) declared: Vec<NamePattern>,
}

pub(crate) struct State {
    pub(crate) kind: String,
    pub(crate) places: Vec<PlaceTemplate>,
    pub(crate) set_by: Vec<NamePattern>,
    pub(crate) set_by_methods: Vec<String>,
    pub(crate) read_by: Vec<NamePattern>,
    pub(crate) reset_by: Vec<NamePattern>,
    pub(crate) place: Option<PlaceTemplate>,
    pub(crate) defaults: Vec<String>,
    pub(crate) value_at: Option<usize>,
}

/// What a guard or a reset puts back.
pub(crate) struct Restores {
    pub(crate) places: Vec<PlaceTemplate>,
    pub(crate) kinds: Vec<String>,
}

pub(crate) struct Guard {
    pub(crate) calls: Vec<NamePattern>,
    pub(crate) fixtures: Vec<NamePattern>,
    pub(crate) stands_for: Option<String>,
    pub(crate) bases: Vec<NamePattern>,
    pub(crate) restores: Restores,
    pub(crate) covers_setup: bool,
    pub(crate) methods: BTreeMap<Vec<u8>, Method>,
    pub(crate) kind: String,
}

/// What a method of a guard does.
pub(crate) enum Method {
    Patches(PlaceTemplate),
    Starts,
    Stops,
    Renews,
    Enters,
}

pub(crate) struct Reset {
    pub(crate) calls: Vec<NamePattern>,
    pub(crate) restores: Restores,
}

pub(crate) struct Resource {
    pub(crate) kind: String,
    pub(crate) opened_by: Vec<NamePattern>,
    pub(crate) closed_by: Vec<String>,
    pub(crate) used_by: Vec<NamePattern>,
}

impl Restores {
    pub(crate) fn undoes(&self, kind: &str) -> bool {
        self.kinds.iter().any(|own| own == kind || own == "all")
    }
}

impl Models {
    /// Adds the rows of one file, after those so far. `lists` gives each `$name` its entries.
    pub fn add(&mut self, rows: Rows, lists: &BTreeMap<String, Vec<String>>) -> Result<(), String> {
        let reader = Reader(lists);
        for row in rows.states {
            let state = reader.state(row)?;
            let calls = state.set_by.iter().chain(&state.read_by).chain(&state.reset_by);
            self.endings.add(calls.clone());
            self.method_names.extend(calls.filter_map(NamePattern::last_word));
            let last_names = state.places.iter().filter_map(|it| it.names().pop());
            self.place_names.extend(last_names.map(Vec::from));
            self.method_names.extend(row.set_by_methods.iter().map(|it| it.clone().into_bytes()));
            self.states.push(state);
        }
        for row in rows.guards {
            let guard = reader.guard(row)?;
            self.endings.add(&guard.calls);
            self.guards.push(guard);
        }
        for row in rows.resets {
            let reset = reader.reset(row)?;
            self.method_names.extend(reset.calls.iter().filter_map(NamePattern::last_word));
            self.endings.add(&reset.calls);
            self.resets.push(reset);
        }
        for row in rows.resources {
            let resource = reader.resource(row)?;
            self.endings.add(&resource.opened_by);
            self.resources.push(resource);
        }
        Ok(())
    }

    /// Notes that all the rows so far are a project's own.
    pub fn declare_all(&mut self) {
        let states = self.states.iter().flat_map(|it| [&it.set_by, &it.read_by, &it.reset_by]);
        let lists = states.chain(self.resources.iter().flat_map(|it| [&it.opened_by, &it.used_by]));
        // `*.connect` is meant for objects that can't be seen.
        self.declared = lists.flatten().filter(|it| !it.is_of_any_owner()).cloned().collect();
    }

    /// Takes what it needs from the library's lists.
    pub fn read_lists(&mut self, lists: &BTreeMap<String, Vec<String>>) {
        let read = |names: &[&str]| {
            let entries = names.iter().filter_map(|it| lists.get(*it)).flatten();
            entries.filter_map(|it| NamePattern::new(it)).collect()
        };
        self.checks = read(&CHECK_LISTS);
        self.class_set_ups = lists.get("class-set-ups").cloned().unwrap_or_default();
        self.test_makers = read(&["test-makers"]);
        self.inert_decorators = read(&["inert-decorators"]);
    }

    /// The kinds of change, and of resource, that a rule can ask about.
    pub fn kinds(&self) -> BTreeSet<&str> {
        let states = self.states.iter().map(|it| &*it.kind).filter(|&it| it != NO_KIND);
        let guards = self.guards.iter().map(|it| &*it.kind);
        let resources = self.resources.iter().map(|it| &*it.kind);
        states.chain(guards).chain(resources).chain(["attribute", "resource"]).collect()
    }

    /// Refuses a word of some rows' `undoes` that is no kind of change.
    pub fn refuse_unknown_kinds<'w>(
        &self,
        undone: impl IntoIterator<Item = &'w String>,
    ) -> Result<(), String> {
        let kinds = self.kinds();
        match undone.into_iter().find(|it| *it != "all" && !kinds.contains(it.as_str())) {
            Some(it) => Err(format!(
                "`undoes` names `{it}`, but the kinds are {} and all",
                Vec::from_iter(kinds).join(", ")
            )),
            None => Ok(()),
        }
    }

    /// The calls that may open a resource of one of some kinds. A declared method may be any object's.
    pub fn openers(&self, kinds: &[String]) -> Vec<NamePattern> {
        let rows = self.resources.iter().filter(|it| kinds.contains(&it.kind));
        let openers = rows.flat_map(|it| &it.opened_by);
        let methods = openers.clone().filter_map(NamePattern::of_any_owner);
        openers.cloned().chain(methods).collect()
    }

    /// Whether a row says all that a call puts back.
    pub(crate) fn has_reset(&self, name: &QualifiedName) -> bool {
        self.resets.iter().any(|it| name.is_any_of(&it.calls))
    }

    pub(crate) fn guard_of_fixture(&self, name: &[u8]) -> Option<&Guard> {
        let name = QualifiedName::imported(name);
        self.guards.iter().find(|it| name.is_any_of(&it.fixtures))
    }

    pub(crate) fn guard_of_base(&self, name: &QualifiedName) -> Option<&Guard> {
        self.guards.iter().find(|it| name.is_any_of(&it.bases))
    }
}
