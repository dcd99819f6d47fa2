//! Models as they are written. The doc comments here become the JSON Schema's descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

/// Something that outlives a test.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct StateRow {
    /// The word by which rules ask for it. The default is `process`.
    pub kind: Option<String>,
    /// Its places only look shared, or something always puts them back. No rule reports a change.
    pub never_leaks: bool,
    /// The dotted names of objects whose attributes or entries it is.
    pub places: Vec<String>,
    /// The calls that change it.
    pub set_by: Vec<String>,
    /// The methods of any object that change it when they are given no argument.
    pub set_by_methods: Vec<String>,
    /// The calls whose result puts it back when it is given to a setter.
    pub read_by: Vec<String>,
    /// The calls that put it back.
    pub reset_by: Vec<String>,
    /// The place that those calls act on. Without it, each setter has its own.
    pub place: Option<String>,
    /// A setter's last argument when it puts the state back: dotted names, `None`, integers or `'texts'`.
    pub defaults: Vec<String>,
    /// A setter only reads the state if it has no argument at this position, or `None`.
    pub value_at: Option<usize>,
}

/// Something that puts places back when it ends. With no places, it is known to put nothing back.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct GuardRow {
    /// The context managers and decorators that are one, or the calls that make them.
    pub calls: Vec<String>,
    /// The fixtures that are one.
    pub fixtures: Vec<String>,
    /// The imported object that such a fixture gives, or passes everything on to.
    pub stands_for: Option<String>,
    /// The base classes whose tests are one.
    pub bases: Vec<String>,
    /// The places that it puts back.
    pub restores: Vec<String>,
    /// The kinds of change that it takes back, wherever they were made, or `all`.
    pub undoes: Vec<String>,
    /// On a class, it covers set-up and subclasses too.
    pub covers_setup: bool,
    /// For each method, the place that it changes until the guard ends.
    pub methods: BTreeMap<String, String>,
    /// The methods that put it in force, in place of a `with`.
    pub started_by: Vec<String>,
    /// The methods that end it.
    pub stopped_by: Vec<String>,
    /// The methods that give another guard of the same sort.
    pub renewed_by: Vec<String>,
    /// The methods that keep their argument in force until the guard ends.
    pub enters: Vec<String>,
    /// The kind of change that it is while nothing has ended it. The default is `patch`.
    pub kind: Option<String>,
}

/// A call that puts things back at once.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ResetRow {
    pub calls: Vec<String>,
    /// The places that it puts back.
    pub restores: Vec<String>,
    /// The kinds of change that it takes back, or `all`.
    pub undoes: Vec<String>,
}

/// An object that has to be closed.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ResourceRow {
    /// The word by which rules ask for it. The default is `resource`.
    pub kind: Option<String>,
    /// The calls that return one.
    pub opened_by: Vec<String>,
    /// The methods that close it. The default is `close`.
    pub closed_by: Vec<String>,
    /// The calls that are given one, and never close it.
    pub used_by: Vec<String>,
}

/// The rows of one file.
#[derive(Clone, Copy)]
pub struct Rows<'r> {
    pub states: &'r [StateRow],
    pub guards: &'r [GuardRow],
    pub resets: &'r [ResetRow],
    pub resources: &'r [ResourceRow],
}

impl<'r> Rows<'r> {
    /// The calls, classes and places that they name in full, with no wildcard, list or argument.
    pub fn plain_names(self) -> impl Iterator<Item = &'r String> {
        let states =
            self.states.iter().flat_map(|it| [&it.places, &it.set_by, &it.read_by, &it.reset_by]);
        let guards = self.guards.iter().flat_map(|it| [&it.calls, &it.bases, &it.restores]);
        let resets = self.resets.iter().flat_map(|it| [&it.calls, &it.restores]);
        let resources = self.resources.iter().flat_map(|it| [&it.opened_by, &it.used_by]);
        let all = states.chain(guards).chain(resets).chain(resources).flatten();
        all.filter(|it| !it.contains(['*', '$', '{', '?']))
    }

    pub fn is_empty(&self) -> bool {
        self.states.len() + self.guards.len() + self.resets.len() + self.resources.len() == 0
    }
}
