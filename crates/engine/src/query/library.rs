//! The name lists and sub-queries that rules share.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use testvet_python::{GuardRow, Models, ResetRow, ResourceRow, Rows, StateRow};

use super::arguments::Lists;
use super::compile::{Needs, Queries, QueryFile, SubQuery};
use crate::document::{Document, Text};
use crate::problem::Problem;

const MAX_DEPTH: usize = 32;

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

    /// Two of a project's files, or two built-in ones, can't define the same name.
    fn refuse_names_of(&self, others: &[Arc<Self>]) -> Result<(), Problem> {
        for other in others.iter().filter(|it| it.is_built_in == self.is_built_in) {
            let lists = self.file.names.keys().filter(|&it| other.file.names.contains_key(it));
            let queries =
                self.file.queries.keys().filter(|&it| other.file.queries.contains_key(it));
            if let Some(name) = lists.chain(queries).next() {
                let path = other.document.path.display();
                let message = format!("`{name}` is also defined in `{path}`");
                return Err(Problem::in_file(&self.document.path, message));
            }
        }
        Ok(())
    }

    fn add_rows_to(&self, models: &mut Models, lists: &Lists) -> Result<(), Problem> {
        let LibraryFile { state, guard, reset, resource, .. } = &self.file;
        let rows = Rows { states: state, guards: guard, resets: reset, resources: resource };
        models.add(rows, lists).map_err(|why| self.document.problem_with_string(why))
    }
}

fn compile_models(
    sources: &[Arc<LibrarySource>],
    all_lists: &Lists,
    built_in_lists: &Lists,
) -> Result<Models, Problem> {
    let mut models = Models::default();
    // A project's rows come first, and so win.
    for source in sources.iter().filter(|it| !it.is_built_in) {
        source.add_rows_to(&mut models, all_lists)?;
    }
    models.declare_all();
    for source in sources.iter().filter(|it| it.is_built_in) {
        source.add_rows_to(&mut models, built_in_lists)?;
    }
    for source in sources {
        let LibraryFile { guard, reset, .. } = &source.file;
        let undone = guard.iter().map(|it| &it.undoes).chain(reset.iter().map(|it| &it.undoes));
        let checked = models.refuse_unknown_kinds(undone.flatten());
        checked.map_err(|why| source.document.problem_with_string(why))?;
    }
    models.read_lists(built_in_lists);
    Ok(models)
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
pub(crate) struct Library {
    pub(crate) sources: Vec<Arc<LibrarySource>>,
    /// What a project's files see.
    all_lists: Lists,
    built_in_lists: Lists,
    pub(crate) models: Arc<Models>,
    /// `None` while one is being compiled.
    compiled: RefCell<BTreeMap<Key, Option<Arc<Shared>>>>,
}

impl Library {
    /// `added` is what the configuration adds to lists.
    pub(crate) fn new(sources: Vec<Arc<LibrarySource>>, added: &Lists) -> Result<Self, Problem> {
        let (mut all_lists, mut built_in_lists) = (Lists::new(), Lists::new());
        for (index, source) in sources.iter().enumerate() {
            source.refuse_names_of(&sources[..index])?;
            for (name, entries) in &source.file.names {
                let mut entries = entries.clone();
                entries.extend(added.get(name).into_iter().flatten().cloned());
                if source.is_built_in {
                    built_in_lists.insert(name.clone(), entries.clone());
                }
                all_lists.insert(name.clone(), entries);
            }
        }
        let models = Arc::new(compile_models(&sources, &all_lists, &built_in_lists)?);
        let library =
            Self { sources, all_lists, built_in_lists, models, compiled: RefCell::default() };
        // A project's query is checked at load even if no rule uses it.
        for source in library.sources.iter().filter(|source| !source.is_built_in) {
            for name in source.file.queries.keys() {
                library.query(name, false).transpose()?;
            }
        }
        Ok(library)
    }

    pub(crate) fn lists(&self, for_built_in: bool) -> &Lists {
        if for_built_in { &self.built_in_lists } else { &self.all_lists }
    }

    /// The sub-queries that a project's rules can use, by name.
    pub(crate) fn public_queries(&self) -> impl Iterator<Item = (&str, &WrittenQuery)> {
        self.sources.iter().flat_map(|source| {
            let all = source.file.queries.iter().map(|(name, query)| (name.as_str(), query));
            all.filter(|(_, query)| query.public || !source.is_built_in)
        })
    }

    /// Whether only built-in rules can use a sub-query.
    pub(super) fn is_private(&self, name: &str) -> bool {
        let last = self.sources.iter().rfind(|it| it.file.queries.contains_key(name));
        last.is_some_and(|it| it.is_built_in && !it.file.queries[name].public)
    }

    /// Compiles a query on its first use.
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
        let refuse = |message| Some(Err(source.document.problem(written.query.span(), message)));
        match self.compiled.borrow().get(&key) {
            Some(Some(known)) => return Some(Ok(known.clone())),
            Some(None) => return refuse(format!("the shared query `{name}` uses itself")),
            None => {}
        }
        if self.compiled.borrow().values().filter(|it| it.is_none()).count() >= MAX_DEPTH {
            return refuse(format!("shared queries may use each other {MAX_DEPTH} deep at most"));
        }
        self.compiled.borrow_mut().insert(key.clone(), None);
        let shared = self.compile(source, written).map(Arc::new);
        match &shared {
            Ok(shared) => self.compiled.borrow_mut().insert(key, Some(shared.clone())),
            Err(_) => self.compiled.borrow_mut().remove(&key),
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
            let Some(capture) = rest.bound_capture(name) else {
                let message = format!("the query binds no capture `@{name}` to give");
                return Err(source.document.problem(written.query.span(), message));
            };
            captures.push(capture);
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
