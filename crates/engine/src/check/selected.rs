//! The selected rules, as written. A run that the cache answers never has to compile them.

use std::sync::{Arc, Mutex, OnceLock};

use testvet_python::{Digest, digest_of, lock};

use super::RuleSet;
use crate::document::Document;
use crate::problem::Problem;
use crate::query::Library;
use crate::rule::{Additions, Rule, RuleSource};

pub(crate) struct Selected {
    pub(crate) sources: Vec<Arc<RuleSource>>,
    pub(crate) additions: Additions,
    /// Its queries are compiled on first use, by one caller at a time.
    pub(crate) library: Mutex<Library>,
    /// Of all that the rules are compiled from.
    pub(crate) digest: Digest,
    compiled: OnceLock<Result<RuleSet, Problem>>,
}

impl Selected {
    pub(crate) fn new(
        sources: Vec<Arc<RuleSource>>,
        additions: Additions,
        library: Library,
    ) -> Self {
        let own_libraries = library.sources.iter().filter(|it| !it.is_built_in);
        let mut documents: Vec<_> = own_libraries.map(|it| it.document.clone()).collect();
        for source in &sources {
            // A built-in file's text never changes.
            let text = if source.is_built_in { "" } else { &source.document.text };
            documents.push(Document::new(source.document.path.clone(), text));
        }
        let digest = digest_of((documents, &additions));
        Self { sources, additions, library: Mutex::new(library), digest, compiled: OnceLock::new() }
    }

    pub(crate) fn position(&self, id: &str) -> Option<usize> {
        self.sources.iter().position(|source| source.id() == id)
    }

    /// Whether nothing of the project's has a part in them, so that they are sure to compile.
    pub(crate) fn is_built_in(&self) -> bool {
        self.additions == Additions::default() && self.sources.iter().all(|it| it.is_built_in)
    }

    pub(crate) fn compile_one(&self, source: &RuleSource) -> Result<Rule, Problem> {
        source.compile(&self.additions, &lock(&self.library))
    }

    pub(crate) fn compiled(&self) -> Result<&RuleSet, Problem> {
        let compile = || {
            let rules = self.sources.iter().map(|it| self.compile_one(it));
            let rules = rules.collect::<Result<_, _>>()?;
            Ok(RuleSet::new(rules, lock(&self.library).models.clone()))
        };
        self.compiled.get_or_init(compile).as_ref().map_err(Problem::clone)
    }
}
