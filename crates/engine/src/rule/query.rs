//! Compiles a rule's query and sub-queries, and checks that every capture is bound before it is used.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use testvet_python::NamePattern;

use super::file::Text;
use super::predicate::{Needs, Predicate};
use super::shape::{self, Shape};
use super::syntax::{self, Mistake, SITE, Token};
use super::{Lists, RuleSource};
use crate::problem::{Problem, suggestion};

/// Counting a sub-query each time that it is used. This bounds the depth of the search.
const MAX_PREDICATES: usize = 500;
const MAX_SUB_QUERIES: usize = 50;

/// An index into the rule's capture names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Capture(pub(crate) usize);

impl Capture {
    pub(crate) const SITE: Self = Self(0);
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct QueryId(usize);

pub(crate) struct Pattern {
    /// An index into the rule's shapes.
    pub(crate) shape: usize,
    /// The capture that each number in the shape stands for. The first is the site.
    pub(crate) captures: Vec<Capture>,
    pub(crate) predicates: Vec<Predicate>,
}

#[derive(Default)]
pub(crate) struct Queries {
    pub(crate) main: Vec<Pattern>,
    named: Vec<Vec<Pattern>>,
    pub(crate) shapes: Vec<Shape>,
    pub(crate) capture_names: Vec<String>,
    /// Every name that the predicates mention.
    pub(crate) names: Vec<NamePattern>,
    /// Whether any predicate looks beyond the syntax.
    pub(super) needs_values: bool,
    /// The captures that a match of the main query may bind.
    pub(super) bound: BTreeSet<Capture>,
}

impl Queries {
    pub(crate) fn named(&self, id: QueryId) -> &[Pattern] {
        &self.named[id.0]
    }

    /// The capture with this name, if the main query may bind it.
    pub(super) fn bound_capture(&self, name: &str) -> Option<Capture> {
        self.bound.iter().copied().find(|capture| self.capture_names[capture.0] == name)
    }

    pub(super) fn bound_names(&self) -> impl Iterator<Item = &str> {
        self.bound.iter().map(|capture| self.capture_names[capture.0].as_str())
    }
}

/// What a query, or the part of it compiled so far, does with captures.
#[derive(Clone, Default)]
pub(super) struct Scope {
    pub(super) bound: BTreeSet<Capture>,
    /// Captures that it uses and leaves to its user to bind, each with where in the file it is used.
    free: BTreeMap<Capture, Range<usize>>,
    size: usize,
}

pub(super) struct Compiler<'r> {
    source: &'r RuleSource,
    pub(super) lists: &'r Lists,
    pub(super) compiled: Queries,
    pub(super) scope: Scope,
    /// The query being compiled.
    text: &'r Text,
    /// `None` while a sub-query is being compiled.
    done: BTreeMap<&'r str, Option<(QueryId, Scope)>>,
    /// A problem in a sub-query, which points elsewhere than the query that uses it.
    inner_problem: Option<Problem>,
}

pub(super) fn compile(source: &RuleSource, lists: &Lists, main: &Text) -> Result<Queries, Problem> {
    let compiled = Queries { capture_names: vec![SITE.to_owned()], ..Queries::default() };
    let mut compiler = Compiler {
        source,
        lists,
        compiled,
        scope: Scope::default(),
        text: main,
        done: BTreeMap::new(),
        inner_problem: None,
    };
    let (patterns, scope) = compiler.query(main)?;
    if let Some((capture, span)) = scope.free.first_key_value() {
        let names = &compiler.compiled.capture_names;
        let help = suggestion(
            &names[capture.0],
            scope
                .bound
                .iter()
                .map(|bound| &names[bound.0])
                .filter(|&name| *name != names[capture.0]),
        );
        return Err(source
            .document
            .problem(
                span.clone(),
                format!("nothing binds the capture `@{}` before this", names[capture.0]),
            )
            .with_help(help));
    }
    if let Some((name, text)) =
        source.file.queries.iter().find(|(name, _)| !compiler.done.contains_key(name.as_str()))
    {
        return Err(source
            .document
            .problem(text.span(), format!("no predicate uses the sub-query `{name}`")));
    }
    Ok(Queries { main: patterns, bound: scope.bound, ..compiler.compiled })
}

impl<'r> Compiler<'r> {
    fn query(&mut self, text: &'r Text) -> Result<(Vec<Pattern>, Scope), Problem> {
        let outer = (std::mem::replace(&mut self.text, text), std::mem::take(&mut self.scope));
        let mut bound = BTreeSet::new();
        let patterns = syntax::parse(text.get_ref()).and_then(|patterns| {
            let compile =
                |pattern| self.pattern(pattern).inspect(|_| bound.append(&mut self.scope.bound));
            patterns.iter().map(compile).collect::<Result<Vec<_>, _>>()
        });
        self.text = outer.0;
        let scope = Scope { bound, ..std::mem::replace(&mut self.scope, outer.1) };
        let document = &self.source.document;
        let locate = |mistake: Mistake| {
            document
                .problem(document.span_within(text, mistake.span), mistake.message)
                .with_help(mistake.help)
        };
        Ok((
            patterns
                .map_err(|mistake| self.inner_problem.take().unwrap_or_else(|| locate(mistake)))?,
            scope,
        ))
    }

    fn pattern(&mut self, pattern: &syntax::Pattern) -> Result<Pattern, Mistake> {
        let mut captures = vec![self.bind_capture("@site")];
        let mut words = Vec::new();
        for token in &pattern.structure {
            let capture = token.text.starts_with('@').then(|| self.bind_capture(token.text));
            captures.extend(capture.filter(|capture| !captures.contains(capture)));
            let number = captures.iter().position(|&known| Some(known) == capture);
            words.push(number.map_or_else(|| token.text.to_owned(), |number| format!("@{number}")));
        }
        let shape = Shape {
            text: shape::quick_to_compile(&words),
            spans_definitions: pattern.spans_definitions(),
        };
        let shapes = &mut self.compiled.shapes;
        let index = match shapes.iter().position(|known| *known == shape) {
            Some(index) => index,
            None => {
                if !self.source.is_built_in {
                    shape::check(&words, &pattern.structure)?;
                }
                shapes.push(shape);
                shapes.len() - 1
            }
        };
        self.grow(1, &pattern.structure[0].span)?;
        let predicates =
            pattern.predicates.iter().map(|call| self.predicate(call)).collect::<Result<_, _>>()?;
        Ok(Pattern { shape: index, captures, predicates })
    }

    fn grow(&mut self, predicates: usize, span: &Range<usize>) -> Result<(), Mistake> {
        self.scope.size += predicates;
        match self.scope.size <= MAX_PREDICATES {
            true => Ok(()),
            false => Err(Mistake::new(
                span,
                format!(
                    "the rule has over {MAX_PREDICATES} patterns and predicates, counting each use of a sub-query"
                ),
            )),
        }
    }

    pub(super) fn require(&mut self, needs: Needs, name: &Token) -> Result<(), Mistake> {
        self.compiled.needs_values |= needs > Needs::Syntax;
        if needs == Needs::Run && !self.source.file.follow_calls {
            return Err(Mistake::new(
                &name.span,
                format!("`{}` can't be used with `follow-calls = false`", name.text),
            ));
        }
        self.grow(1, &name.span)
    }

    fn capture(&mut self, written: &str) -> Capture {
        let names = &mut self.compiled.capture_names;
        Capture(names.iter().position(|name| *name == written[1..]).unwrap_or_else(|| {
            names.push(written[1..].to_owned());
            names.len() - 1
        }))
    }

    pub(super) fn bind_capture(&mut self, written: &str) -> Capture {
        let capture = self.capture(written);
        self.scope.bound.insert(capture);
        capture
    }

    pub(super) fn use_capture(&mut self, token: &Token) -> Capture {
        let capture = self.capture(token.text);
        if !self.scope.bound.contains(&capture) {
            self.scope
                .free
                .entry(capture)
                .or_insert(self.source.document.span_within(self.text, token.span.clone()));
        }
        capture
    }

    pub(super) fn use_query(
        &mut self,
        name: &str,
        span: &Range<usize>,
    ) -> Result<QueryId, Mistake> {
        let queries = &self.source.file.queries;
        let Some((name, text)) = queries.get_key_value(name) else {
            return Err(Mistake::new(
                span,
                format!("there is no sub-query `{name}` under `[queries]`"),
            )
            .with_help(suggestion(name, queries.keys())));
        };
        if !self.done.contains_key(name.as_str()) {
            if self.done.len() == MAX_SUB_QUERIES {
                return Err(Mistake::new(
                    span,
                    format!("a rule may have {MAX_SUB_QUERIES} sub-queries at most"),
                ));
            }
            self.done.insert(name, None);
            let (patterns, scope) = self.query(text).map_err(|problem| {
                self.inner_problem = Some(problem);
                Mistake::new(span, "")
            })?;
            self.done.insert(name, Some((QueryId(self.compiled.named.len()), scope)));
            self.compiled.named.push(patterns);
        }
        let (id, inner) = self.done[name.as_str()]
            .clone()
            .ok_or_else(|| Mistake::new(span, format!("the sub-query `{name}` uses itself")))?;
        self.scope.free.extend(
            inner.free.into_iter().filter(|(capture, _)| !self.scope.bound.contains(capture)),
        );
        self.scope.bound.extend(inner.bound);
        self.grow(inner.size, span).map(|()| id)
    }
}
