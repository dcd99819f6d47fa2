//! The name lists and sub-queries that rules share.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use schemars::JsonSchema;
use serde::Deserialize;
use testvet_python::{GuardRow, Models, ResetRow, ResourceRow, Rows, StateRow, lock};

use super::arguments::Lists;
use super::compile::{Needs, Queries, QueryFile, SubQuery};
use crate::document::{Document, Text};
use crate::problem::Problem;

/// Name lists and sub-queries that rules share, and models of libraries.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(title = "testvet library")]
pub(crate) struct LibraryFile {
    /// What it holds, in one sentence. This key makes the file a library, and not a rule.
    #[serde(rename = "library")]
    _purpose: String,
    /// Lists that any rule can refer to as `$name`. A project's configuration can add to them.
    #[serde(default)]
    pub(crate) names: Lists,
    /// Sub-queries that any rule can use by name.
    #[serde(default)]
    pub(crate) queries: BTreeMap<String, WrittenQuery>,
    /// Things that outlive a test, and the calls that change them.
    #[serde(default)]
    pub(crate) state: Vec<StateRow>,
    /// Context managers, decorators, fixtures and base classes, and what they put back.
    #[serde(default)]
    pub(crate) guard: Vec<GuardRow>,
    /// Calls that put things back at once.
    #[serde(default)]
    pub(crate) reset: Vec<ResetRow>,
    /// Objects that have to be closed.
    #[serde(default)]
    pub(crate) resource: Vec<ResourceRow>,
    /// Test files that show its rows at work, with `# expect: RULE` on the line of each finding.
    #[serde(default, rename = "example")]
    #[schemars(with = "Vec<serde_json::Map<String, serde_json::Value>>")]
    _examples: Vec<serde::de::IgnoredAny>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "SharedQuery")]
pub(crate) struct WrittenQuery {
    /// What a match is, in one sentence.
    #[serde(default)]
    pub(crate) summary: String,
    /// In a built-in library, a project's rules may use it too. All of a project's own are public.
    #[serde(default)]
    public: bool,
    /// The captures that its user has to pass, without `@`.
    #[serde(default)]
    pub(crate) takes: Vec<String>,
    /// The captures that it binds for its user, after those. All others are its own.
    #[serde(default)]
    pub(crate) gives: Vec<String>,
    #[schemars(with = "String")]
    pub(crate) query: Text,
}

/// The JSON Schema of library files.
pub fn library_schema() -> serde_json::Value {
    schemars::schema_for!(LibraryFile).to_value()
}

pub(crate) struct LibrarySource {
    pub(crate) document: Document,
    pub(crate) file: LibraryFile,
    pub(crate) is_built_in: bool,
}

impl LibrarySource {
    /// Whether a file is a library, going by the keys above its first table.
    pub(crate) fn is_library(document: &Document) -> bool {
        let keys =
            document.text.lines().map(str::trim_start).take_while(|line| !line.starts_with('['));
        let mut keys = keys.filter_map(|line| Some(line.split_once('=')?.0.trim()));
        keys.find(|key| matches!(*key, "library" | "id")) == Some("library")
    }

    pub(crate) fn parse(document: Document, is_built_in: bool) -> Result<Self, Problem> {
        let file =
            if is_built_in { document.without_examples().parse()? } else { document.parse()? };
        Ok(Self { file, document, is_built_in })
    }

    /// The rows of a configuration file.
    pub(crate) fn of_rows(document: Document, rows: Rows) -> Self {
        let file = LibraryFile {
            state: rows.states.to_vec(),
            guard: rows.guards.to_vec(),
            reset: rows.resets.to_vec(),
            resource: rows.resources.to_vec(),
            ..LibraryFile::default()
        };
        Self { document, file, is_built_in: false }
    }
}

pub(super) struct Shared {
    pub(super) query: Arc<SubQuery>,
    pub(super) parameters: Vec<String>,
    /// How many of the parameters it takes.
    pub(super) takes: usize,
    /// All that is known of it but its patterns.
    pub(super) rest: Queries,
}

/// A source's index, and a query's name.
type Key = (usize, String);

/// A project's own entry hides a built-in one of the same name, but only from the project's files.
#[derive(Default)]
pub(crate) struct Library {
    pub(crate) sources: Vec<Arc<LibrarySource>>,
    /// What a project's files see, and what the built-in ones do.
    lists: [Lists; 2],
    pub(crate) models: Arc<Models>,
    /// `None` while one is being compiled.
    compiled: Mutex<BTreeMap<Key, Option<Arc<Shared>>>>,
}

impl Library {
    /// `added` is what the configuration adds to lists.
    pub(crate) fn new(sources: Vec<Arc<LibrarySource>>, added: &Lists) -> Result<Self, Problem> {
        let mut lists = [Lists::new(), Lists::new()];
        for (index, source) in sources.iter().enumerate() {
            for earlier in sources[..index].iter().filter(|it| it.is_built_in == source.is_built_in)
            {
                let mut names =
                    source.file.names.keys().filter(|&it| earlier.file.names.contains_key(it));
                if let Some(name) = names.next().or(source
                    .file
                    .queries
                    .keys()
                    .find(|&it| earlier.file.queries.contains_key(it)))
                {
                    let message = format!(
                        "`{name}` is also defined in `{}`",
                        earlier.document.path.display()
                    );
                    return Err(Problem::in_file(&source.document.path, message));
                }
            }
            for (name, entries) in &source.file.names {
                let entries: Vec<_> =
                    entries.iter().chain(added.get(name).into_iter().flatten()).cloned().collect();
                for view in &mut lists[..=usize::from(source.is_built_in)] {
                    view.insert(name.clone(), entries.clone());
                }
            }
        }
        let mut models = Models::default();
        // A project's rows come first, and so win.
        for is_built_in in [false, true] {
            for source in sources.iter().filter(|it| it.is_built_in == is_built_in) {
                let LibraryFile { state, guard, reset, resource, .. } = &source.file;
                let rows =
                    Rows { states: state, guards: guard, resets: reset, resources: resource };
                let added = models.add(rows, &lists[usize::from(is_built_in)]);
                added.map_err(|why| source.document.problem_with_string(why))?;
            }
            if !is_built_in {
                models.declare_all();
            }
        }
        for source in &sources {
            let LibraryFile { guard, reset, .. } = &source.file;
            let undone = guard.iter().map(|it| &it.undoes).chain(reset.iter().map(|it| &it.undoes));
            let checked = models.refuse_unknown_kinds(undone.flatten());
            checked.map_err(|why| source.document.problem_with_string(why))?;
        }
        models.read_lists(&lists[1]);
        let library = Self { sources, lists, models: Arc::new(models), compiled: Mutex::default() };
        // A project's query is checked at load even if no rule uses it.
        for source in library.sources.iter().filter(|source| !source.is_built_in) {
            for name in source.file.queries.keys() {
                library.query(name, false).transpose()?;
            }
        }
        Ok(library)
    }

    pub(crate) fn lists(&self, for_built_in: bool) -> &Lists {
        &self.lists[usize::from(for_built_in)]
    }

    /// The sub-queries that a project's rules can use, by name.
    pub(crate) fn public_queries(&self) -> impl Iterator<Item = (&str, &WrittenQuery)> {
        let all = self
            .sources
            .iter()
            .flat_map(|source| source.file.queries.iter().map(move |it| (source, it)));
        let public = all.filter(|(source, (_, query))| query.public || !source.is_built_in);
        public.map(|(_, (name, query))| (name.as_str(), query))
    }

    /// Whether only built-in rules can use a sub-query.
    pub(super) fn is_private(&self, name: &str) -> bool {
        let mut all = self
            .sources
            .iter()
            .filter_map(|source| Some((source.is_built_in, source.file.queries.get(name)?)));
        all.next_back().is_some_and(|(is_built_in, query)| is_built_in && !query.public)
    }

    /// Compiles a query on its first use. Callers take turns: rules are compiled under one lock.
    pub(super) fn query(
        &self,
        name: &str,
        for_built_in: bool,
    ) -> Option<Result<Arc<Shared>, Problem>> {
        let has_it = |it: &Arc<LibrarySource>| {
            (it.is_built_in || !for_built_in) && it.file.queries.contains_key(name)
        };
        let index = self.sources.iter().rposition(has_it)?;
        let (source, key) = (&self.sources[index], (index, name.to_owned()));
        let written = &source.file.queries[name];
        let depth = {
            let mut compiled = lock(&self.compiled);
            if let Some(known) = compiled.get(&key) {
                let circular = || {
                    source.document.problem(
                        written.query.span(),
                        format!("the shared query `{name}` uses itself"),
                    )
                };
                return Some(known.clone().ok_or_else(circular));
            }
            compiled.insert(key.clone(), None);
            compiled.values().filter(|it| it.is_none()).count()
        };
        let shared = match depth {
            ..=32 => self.compile(source, written).map(Arc::new),
            _ => Err(source.document.problem(
                written.query.span(),
                "shared queries may use each other 32 deep at most",
            )),
        };
        match &shared {
            Ok(shared) => lock(&self.compiled).insert(key, Some(shared.clone())),
            Err(_) => lock(&self.compiled).remove(&key),
        };
        Some(shared)
    }

    fn compile(&self, source: &LibrarySource, written: &WrittenQuery) -> Result<Shared, Problem> {
        let file = QueryFile {
            document: &source.document,
            sub_queries: &BTreeMap::new(),
            lists: &Lists::new(),
            library: self,
            is_built_in: source.is_built_in,
            allows: Needs::Run,
        };
        let mut rest = file.compile(&written.query, &written.takes)?;
        let mut captures: Vec<_> = (1..=written.takes.len()).map(super::Capture).collect();
        for name in &written.gives {
            let unbound = || {
                source.document.problem(
                    written.query.span(),
                    format!("the query binds no capture `@{name}` to give"),
                )
            };
            captures.push(rest.bound_capture(name).ok_or_else(unbound)?);
        }
        let query =
            SubQuery { patterns: std::mem::take(&mut rest.main), parameters: Some(captures) };
        Ok(Shared {
            query: Arc::new(query),
            parameters: [&written.takes[..], &written.gives].concat(),
            takes: written.takes.len(),
            rest,
        })
    }
}
