//! Compiles a query and its sub-queries, and checks that every capture is bound before it is used.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use testvet_python::{NamePattern, Node};

use super::arguments::{Arguments, Lists};
use super::bindings::Bindings;
use super::library::Library;
use super::pattern::{Match, Shape, Slot};
use super::predicates::{self, Judge};
use super::requirement::Requirement;
use super::sites::Sites;
use super::tokens::{self, Argument, Mistake, Token, WrittenPattern, WrittenPredicate};
use crate::document::{Document, Text};
use crate::problem::{Problem, suggestion};

/// Counting a sub-query each time that it is used. This bounds the depth of the search.
const MAX_PREDICATES: usize = 1000;
const MAX_SUB_QUERIES: usize = 50;

/// An index into the capture names of a rule, or of a shared query.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Capture(pub(crate) usize);

impl Capture {
    pub(crate) const SITE: Self = Self(0);
}

/// What a predicate needs to be judged.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Needs {
    #[default]
    Syntax,
    /// It also matters which file is being checked.
    File,
    Values,
    /// The step at which a run passes the site.
    Step,
    /// All of that run.
    Run,
}

pub(crate) struct Pattern {
    pub(crate) shape: Shape,
    /// The capture in each of the shape's slots. The first is the site.
    pub(crate) captures: Vec<Capture>,
    pub(crate) predicates: Vec<Predicate>,
    pub(crate) requirement: Requirement,
    pub(crate) site_requirement: Requirement,
    /// Two captures whose code the first predicate wants spelt alike.
    twins: Option<[Capture; 2]>,
    /// The slot that the first predicate has a quick test for.
    sifted: Option<Slot>,
}

impl Pattern {
    /// False if the first predicate is sure to be false with a node in a slot. Most matches end here.
    pub(super) fn passes_sieve<'a>(
        &self,
        slot: Slot,
        node: Node<'a>,
        sites: &mut Sites<'a>,
    ) -> bool {
        Some(slot) != self.sifted
            || self.predicates[0].sieve.as_ref().is_none_or(|(_, test)| test(node, sites))
    }

    /// False if a match fails a first `#eq?`. Siblings are matched in every combination, and a search
    /// for one name meets all the others, so most of those end here.
    pub(super) fn may_hold<'a>(&self, found: &Match<'a>, outer: &Bindings<'_, 'a>) -> bool {
        let code = |capture| match self.captures.iter().position(|&it| it == capture) {
            Some(slot) => found.get(Slot(slot as u16)),
            None => outer.get(capture)?.node,
        };
        match self.twins.map(|twins| twins.map(code)) {
            Some([Some(first), Some(second)]) => predicates::is_spelt_alike(first, second),
            _ => true,
        }
    }
}

pub(super) type Sieve =
    (Capture, Arc<dyn for<'a> Fn(Node<'a>, &mut Sites<'a>) -> bool + Send + Sync>);

pub(crate) struct Predicate {
    pub(super) is_negated: bool,
    pub(super) judge: Judge,
    pub(super) requirement: Requirement,
    pub(super) sieve: Option<Sieve>,
    pub(super) needs: Needs,
    /// As it is written, less the predicates in it.
    pub(crate) text: String,
}

pub(crate) struct SubQuery {
    pub(crate) patterns: Vec<Pattern>,
    /// A shared query has captures of its own, and these of them are its parameters.
    pub(crate) parameters: Option<Vec<Capture>>,
}

/// One use of a sub-query.
#[derive(Clone)]
pub(crate) struct Call {
    pub(crate) query: Arc<SubQuery>,
    /// The user's capture for each parameter of a shared query.
    pub(crate) arguments: Vec<Capture>,
}

#[derive(Default)]
pub(crate) struct Queries {
    pub(crate) main: Vec<Pattern>,
    /// Every sub-query that it leads to, shared ones included.
    pub(crate) used: Vec<Arc<SubQuery>>,
    pub(crate) capture_names: Vec<String>,
    /// The names in the file's own predicates. A shared query's are not among them.
    pub(crate) names: Vec<Arc<[NamePattern]>>,
    /// Every list that it leads to.
    pub(crate) lists: BTreeSet<String>,
    pub(crate) needs: Needs,
    /// The captures that a match of the main query may bind.
    pub(super) bound: BTreeSet<Capture>,
    pub(super) size: usize,
}

impl Queries {
    /// The capture with this name, if the main query may bind it.
    pub(crate) fn bound_capture(&self, name: &str) -> Option<Capture> {
        self.bound.iter().copied().find(|capture| self.capture_names[capture.0] == name)
    }

    pub(crate) fn bound_names(&self) -> impl Iterator<Item = &str> {
        self.bound.iter().map(|capture| self.capture_names[capture.0].as_str())
    }

    pub(crate) fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.main.iter().chain(self.used.iter().flat_map(|query| &query.patterns))
    }
}

/// What a query can refer to.
#[derive(Clone, Copy)]
pub(crate) struct QueryFile<'r> {
    pub(crate) document: &'r Document,
    pub(crate) sub_queries: &'r BTreeMap<String, Text>,
    pub(crate) lists: &'r Lists,
    pub(crate) library: &'r Library,
    /// A built-in file's patterns and regexes are checked by testvet's own tests, and not at every
    /// run.
    pub(crate) is_built_in: bool,
    /// The most that its predicates may need.
    pub(crate) allows: Needs,
}

/// What a query, or the part of it compiled so far, does with captures.
#[derive(Clone, Default)]
struct Scope<'r> {
    bound: BTreeSet<Capture>,
    /// Captures that it uses and leaves to its user to bind, each with the query that uses it,
    /// and where.
    free: BTreeMap<Capture, (&'r Text, Range<usize>)>,
    size: usize,
    needs: Needs,
}

/// What a pattern's capture is of its site.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Code {
    Callee,
    /// The attribute that the callee ends in.
    Method,
    Other,
}

pub(super) struct Compiler<'r> {
    pub(super) file: QueryFile<'r>,
    pub(super) compiled: Queries,
    scope: Scope<'r>,
    /// The captures that hold code of the current pattern, and not what a predicate gave.
    pub(super) code_captures: Vec<(Capture, Code)>,
    /// The query being compiled.
    text: &'r Text,
    /// `None` while a sub-query is being compiled.
    done: BTreeMap<&'r str, Option<(Arc<SubQuery>, Scope<'r>)>>,
}

impl QueryFile<'_> {
    /// Compiles a query that is given the captures `taken` by its user.
    pub(crate) fn compile(self, main: &Text, taken: &[String]) -> Result<Queries, Problem> {
        let capture_names = ["site".to_owned()].into_iter().chain(taken.iter().cloned()).collect();
        let compiled = Queries { capture_names, ..Queries::default() };
        let mut compiler = Compiler {
            file: self,
            compiled,
            scope: Scope::default(),
            code_captures: Vec::new(),
            text: main,
            done: BTreeMap::new(),
        };
        let (patterns, scope) = compiler.query(main)?;
        let names = &compiler.compiled.capture_names;
        if let Some((capture, (text, span))) =
            scope.free.iter().find(|(capture, _)| !taken.contains(&names[capture.0]))
        {
            let name = &names[capture.0];
            let others = scope.bound.iter().map(|it| &names[it.0]).filter(|&it| it != name);
            let help = suggestion(name, others);
            let message = format!("nothing binds the capture `@{name}` before this");
            let span = self.document.span_within(text, span.clone());
            return Err(self.document.problem(span, message).with_help(help));
        }
        if let Some((name, text)) =
            self.sub_queries.iter().find(|(name, _)| !compiler.done.contains_key(name.as_str()))
        {
            let message = format!("no predicate uses the sub-query `{name}`");
            return Err(self.document.problem(text.span(), message));
        }
        let Scope { bound, size, needs, .. } = scope;
        Ok(Queries { main: patterns, bound, size, needs, ..compiler.compiled })
    }
}

impl<'r> Compiler<'r> {
    fn query(&mut self, text: &'r Text) -> Result<(Vec<Pattern>, Scope<'r>), Problem> {
        let outer_text = std::mem::replace(&mut self.text, text);
        let outer_scope = std::mem::take(&mut self.scope);
        let outer_captures = std::mem::take(&mut self.code_captures);
        let patterns = self.patterns(text.get_ref());
        (self.text, self.code_captures) = (outer_text, outer_captures);
        let scope = std::mem::replace(&mut self.scope, outer_scope);
        Ok((patterns.map_err(|it| it.located(self.file.document, text))?, scope))
    }

    fn patterns(&mut self, text: &str) -> Result<Vec<Pattern>, Mistake> {
        let all = tokens::split(text)?;
        let (mut patterns, mut bound) = (Vec::with_capacity(all.len()), BTreeSet::new());
        for written in &all {
            patterns.push(self.pattern(written)?);
            bound.append(&mut self.scope.bound);
        }
        self.scope.bound = bound;
        Ok(patterns)
    }

    fn pattern(&mut self, written: &WrittenPattern) -> Result<Pattern, Mistake> {
        let (shape, names) = Shape::parse(&written.structure)?;
        if !self.file.is_built_in {
            shape.check()?;
        }
        let captures: Vec<_> = names.iter().map(|name| self.bind_capture(name)).collect();
        let [callee, method] = shape.callee_slots();
        let code = |slot| match (callee.contains(&slot), method.contains(&slot)) {
            (true, _) => Code::Callee,
            (_, true) => Code::Method,
            _ => Code::Other,
        };
        self.code_captures =
            (0..).zip(&captures).map(|(slot, &it)| (it, code(Slot(slot)))).collect();
        self.grow(1, &written.structure[0].span)?;
        // `#set!` attaches data for other tools.
        let tests = written.predicates.iter().filter(|it| it.name.text != "#set!");
        let mut predicates = Vec::with_capacity(written.predicates.len());
        for test in tests {
            predicates.push(self.predicate(test)?);
        }
        let requirement = Requirement::all(predicates.iter().map(|it| it.requirement.clone()));
        let site_requirement = requirement.of_site();
        let sieve = predicates.first().and_then(|it| it.sieve.as_ref());
        let sifted = sieve.and_then(|(capture, _)| captures.iter().position(|it| it == capture));
        let sifted = sifted.map(|it| Slot(it as u16)).filter(|&it| shape.root.uses_of(it) == 1);
        let twins = written.predicates.first().and_then(|it| self.compared_captures(it));
        Ok(Pattern { shape, captures, predicates, requirement, site_requirement, twins, sifted })
    }

    /// The captures that a predicate compares, if it is an `#eq?` of two.
    fn compared_captures(&mut self, predicate: &WrittenPredicate) -> Option<[Capture; 2]> {
        let mut capture = |token: &Token| Some(self.capture(token.text.strip_prefix('@')?));
        match (predicate.name.text, &predicate.arguments[..]) {
            ("#eq?", [Argument::Token(first), Argument::Token(second)]) => {
                Some([capture(first)?, capture(second)?])
            }
            _ => None,
        }
    }

    pub(super) fn predicate(&mut self, written: &WrittenPredicate) -> Result<Predicate, Mistake> {
        let (kind, is_negated) = predicates::find(&written.name)?;
        let outer_needs = std::mem::take(&mut self.scope.needs);
        self.require(kind.needs, &written.name)?;
        self.grow(1, &written.name.span)?;
        // What doesn't hold binds nothing.
        let binds_nothing = is_negated || kind.name == "unless";
        let bound_before = if binds_nothing { Some(self.scope.bound.clone()) } else { None };
        let mut arguments = Arguments::new(self, written, kind.usage);
        let judge = (kind.compile)(&mut arguments)?;
        let sieve = arguments.sieve.take().filter(|_| !is_negated);
        let mut requirement = arguments.finish()?;
        if let Some(bound) = bound_before {
            self.scope.bound = bound;
            requirement = Requirement::Nothing;
        }
        let needs = self.scope.needs;
        self.scope.needs = needs.max(outer_needs);
        Ok(Predicate { is_negated, judge, requirement, sieve, needs, text: written.to_text() })
    }

    fn grow(&mut self, predicates: usize, span: &Range<usize>) -> Result<(), Mistake> {
        self.scope.size += predicates;
        if self.scope.size > MAX_PREDICATES {
            let message = format!(
                "the rule has over {MAX_PREDICATES} patterns and predicates, \
                 counting each use of a sub-query"
            );
            return Err(Mistake::new(span, message));
        }
        Ok(())
    }

    fn require(&mut self, needs: Needs, name: &Token) -> Result<(), Mistake> {
        self.scope.needs = self.scope.needs.max(needs);
        if needs > self.file.allows {
            let message = format!("`{}` can't be used with `follow-calls = false`", name.text);
            return Err(Mistake::new(&name.span, message));
        }
        Ok(())
    }

    fn capture(&mut self, name: &str) -> Capture {
        let names = &mut self.compiled.capture_names;
        let position = names.iter().position(|known| known == name).unwrap_or(names.len());
        if position == names.len() {
            names.push(name.to_owned());
        }
        Capture(position)
    }

    pub(super) fn bind_capture(&mut self, name: &str) -> Capture {
        let capture = self.capture(name);
        self.scope.bound.insert(capture);
        self.code_captures.retain(|&(other, _)| other != capture);
        capture
    }

    pub(super) fn use_capture(&mut self, token: &Token) -> Capture {
        let capture = self.capture(&token.text[1..]);
        if !self.scope.bound.contains(&capture) {
            self.scope.free.entry(capture).or_insert((self.text, token.span.clone()));
        }
        capture
    }

    /// A use of a sub-query, with the captures that follow its name.
    pub(super) fn call(&mut self, name: &Token, captures: &[&Token]) -> Result<Call, Mistake> {
        let Some((own_name, text)) = self.file.sub_queries.get_key_value(name.text) else {
            return self.call_shared(name, captures);
        };
        if let Some(capture) = captures.first() {
            let message =
                "only a shared query takes captures; a rule's own sub-query sees them all";
            return Err(Mistake::new(&capture.span, message));
        }
        if !self.done.contains_key(name.text) {
            if self.done.len() == MAX_SUB_QUERIES {
                let message = format!("a rule may have {MAX_SUB_QUERIES} sub-queries at most");
                return Err(Mistake::new(&name.span, message));
            }
            self.done.insert(own_name, None);
            let (patterns, scope) = self.query(text).map_err(Mistake::Elsewhere)?;
            let query = Arc::new(SubQuery { patterns, parameters: None });
            self.compiled.used.push(query.clone());
            self.done.insert(own_name, Some((query, scope)));
        }
        let Some((query, inner)) = self.done[name.text].clone() else {
            let message = format!("the sub-query `{}` uses itself", name.text);
            return Err(Mistake::new(&name.span, message));
        };
        self.scope.free.extend(
            inner.free.into_iter().filter(|(capture, _)| !self.scope.bound.contains(capture)),
        );
        self.scope.needs = self.scope.needs.max(inner.needs);
        self.scope.bound.extend(inner.bound);
        self.grow(inner.size, &name.span)?;
        Ok(Call { query, arguments: Vec::new() })
    }

    fn call_shared(&mut self, name: &Token, captures: &[&Token]) -> Result<Call, Mistake> {
        let library = self.file.library;
        if !self.file.is_built_in && library.is_private(name.text) {
            let message =
                format!("the sub-query `{}` is private to testvet's own rules", name.text);
            let help = "copy it from testvet's `rules/library` to your `[queries]`; `testvet rule` lists the public ones";
            return Err(Mistake::new(&name.span, message).with_help(Some(help.to_owned())));
        }
        let Some(shared) = library.query(name.text, self.file.is_built_in) else {
            let own = self.file.sub_queries.keys().map(String::as_str);
            let known = own.chain(library.public_queries().map(|(name, _)| name));
            let message = format!(
                "there is no sub-query `{}` under `[queries]` or in the library",
                name.text
            );
            return Err(Mistake::new(&name.span, message).with_help(suggestion(name.text, known)));
        };
        let shared = shared.map_err(Mistake::Elsewhere)?;
        if captures.len() < shared.takes || captures.len() > shared.parameters.len() {
            let parameters: String = shared.parameters.iter().map(|it| format!(" @{it}")).collect();
            let help = format!(
                "write `\"{}\"{parameters}`; only what it gives may be left out",
                name.text
            );
            let message = format!("wrong captures for the shared query `{}`", name.text);
            return Err(Mistake::new(&name.span, message).with_help(help));
        }
        self.require(shared.rest.needs, name)?;
        // Rules build on the library freely, so its size counts for less.
        self.grow(shared.rest.size / 8, &name.span)?;
        self.compiled.lists.extend(shared.rest.lists.iter().cloned());
        for query in shared.rest.used.iter().chain([&shared.query]) {
            if !self.compiled.used.iter().any(|known| Arc::ptr_eq(known, query)) {
                self.compiled.used.push(query.clone());
            }
        }
        let (taken, given) = captures.split_at(shared.takes);
        let mut arguments: Vec<_> = taken.iter().map(|token| self.use_capture(token)).collect();
        arguments.extend(given.iter().map(|token| self.bind_capture(&token.text[1..])));
        Ok(Call { query: shared.query.clone(), arguments })
    }
}
