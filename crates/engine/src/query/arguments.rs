//! Reads a predicate's arguments, from the left.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use testvet_python::{Constant, NamePattern, Node};

use super::compile::{Call, Capture, Code, Compiler, Predicate, Sieve};
use super::regexes::{self, Regexes};
use super::requirement::Requirement;
use super::sites::Sites;
use super::tokens::{Argument, Mistake, Token, WrittenPredicate, unquote};
use crate::problem::suggestion;

pub(crate) type Lists = BTreeMap<String, Vec<String>>;

/// A string, and where it or its list is written.
type Spanned = (String, Range<usize>);

/// The name in `$name`.
fn list_name(text: &str) -> Option<&str> {
    let name = text.strip_prefix('$')?;
    let is_name =
        !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || "_-.".contains(it));
    if is_name { Some(name) } else { None }
}

/// The entries of a `$list`, from the first of some tables that has it. Any other text is its own
/// only entry, and `$$` stands for a leading `$`.
fn expand<'t>(
    tables: &[&'t Lists],
    text: &'t str,
    span: &Range<usize>,
) -> Result<Vec<&'t str>, Mistake> {
    let Some(name) = list_name(text) else {
        return Ok(vec![if text.starts_with("$$") { &text[1..] } else { text }]);
    };
    let Some(entries) = tables.iter().find_map(|lists| lists.get(name)) else {
        let message = format!("there is no list `{name}` under `[names]` or in the library");
        let known = tables.iter().flat_map(|lists| lists.keys());
        return Err(Mistake::new(span, message).with_help(suggestion(name, known)));
    };
    Ok(entries.iter().map(String::as_str).collect())
}

pub(super) struct Arguments<'c, 'r, 'q> {
    compiler: &'c mut Compiler<'r>,
    rest: &'c [Argument<'q>],
    name: &'c Token<'q>,
    usage: &'static str,
    requirement: Requirement,
    pub(super) sieve: Option<Sieve>,
}

/// A string is quoted, or a bare word.
fn is_string(text: &str) -> bool {
    text.starts_with(['"', '$', '_']) || text.starts_with(char::is_alphabetic)
}

impl<'c, 'r, 'q> Arguments<'c, 'r, 'q> {
    pub(super) fn new(
        compiler: &'c mut Compiler<'r>,
        written: &'c WrittenPredicate<'q>,
        usage: &'static str,
    ) -> Self {
        let (name, rest) = (&written.name, &written.arguments);
        Self { compiler, rest, name, usage, requirement: Requirement::Nothing, sieve: None }
    }

    /// Returns what the predicate requires.
    pub(super) fn finish(self) -> Result<Requirement, Mistake> {
        if self.rest.is_empty() { Ok(self.requirement) } else { Err(self.wrong()) }
    }

    /// Says what has to be so for the predicate to hold.
    pub(super) fn require(&mut self, requirement: Requirement) {
        self.requirement = requirement;
    }

    /// Gives a quick test of a capture's code, without which the predicate is false.
    pub(super) fn sift(
        &mut self,
        capture: Capture,
        test: impl for<'a> Fn(Node<'a>, &mut Sites<'a>) -> bool + Send + Sync + 'static,
    ) {
        self.sieve = Some((capture, Arc::new(test)));
    }

    pub(super) fn models(&self) -> &testvet_python::Models {
        &self.compiler.file.library.models
    }

    /// Set if a capture is code that the pattern matched.
    pub(super) fn code(&self, capture: Capture) -> Option<Code> {
        self.compiler.code_captures.iter().find(|(own, _)| *own == capture).map(|&(_, code)| code)
    }

    /// Whether a capture is the code that the pattern matched as its site.
    pub(super) fn is_site(&self, capture: Capture) -> bool {
        capture == Capture::SITE && self.code(capture).is_some()
    }

    pub(super) fn wrong(&self) -> Mistake {
        let span = if let [Argument::Token(token), ..] = self.rest {
            &token.span
        } else {
            &self.name.span
        };
        let usage =
            format!("write `({})`", format!("{} {}", self.name.text, self.usage).trim_end());
        Mistake::new(span, format!("wrong arguments for `{}`", self.name.text)).with_help(usage)
    }

    fn take_if(&mut self, fits: impl Fn(&str) -> bool) -> Option<&'c Token<'q>> {
        match self.rest {
            [Argument::Token(token), rest @ ..] if fits(token.text) => {
                self.rest = rest;
                Some(token)
            }
            _ => None,
        }
    }

    pub(super) fn optional_capture(&mut self) -> Option<Capture> {
        let token = self.take_if(|text| text.starts_with('@'))?;
        Some(self.compiler.use_capture(token))
    }

    pub(super) fn capture(&mut self) -> Result<Capture, Mistake> {
        self.optional_capture().ok_or_else(|| self.wrong())
    }

    /// A capture that the predicate binds, if one follows.
    pub(super) fn optional_new(&mut self) -> Option<Capture> {
        let token = self.take_if(|text| text.starts_with('@'))?;
        Some(self.compiler.bind_capture(&token.text[1..]))
    }

    pub(super) fn new_capture(&mut self) -> Result<Capture, Mistake> {
        self.optional_new().ok_or_else(|| self.wrong())
    }

    /// How many arguments are left.
    pub(super) fn remaining(&self) -> usize {
        self.rest.len()
    }

    pub(super) fn position(&mut self) -> Option<usize> {
        self.take_if(|text| text.parse::<usize>().is_ok())?.text.parse().ok()
    }

    /// The entries of the next argument, if that is a string or a list.
    fn entries(&mut self, fits: impl Fn(&str) -> bool) -> Result<Option<Vec<Spanned>>, Mistake> {
        let Some(token) = self.take_if(fits) else { return Ok(None) };
        let text =
            if token.text.starts_with('"') { unquote(token.text) } else { token.text.to_owned() };
        let file = self.compiler.file;
        let entries =
            expand(&[file.lists, file.library.lists(file.is_built_in)], &text, &token.span)?;
        self.compiler.compiled.lists.extend(list_name(&text).map(str::to_owned));
        Ok(Some(entries.into_iter().map(|entry| (entry.to_owned(), token.span.clone())).collect()))
    }

    /// All the strings that follow, with each `$list` spread out, but for `spared` last arguments.
    /// `None` if there is no such argument.
    fn spanned_strings(&mut self, spared: usize) -> Result<Option<Vec<Spanned>>, Mistake> {
        let mut strings: Option<Vec<_>> = None;
        while self.rest.len() > spared
            && let Some(entries) = self.entries(is_string)?
        {
            strings.get_or_insert_default().extend(entries);
        }
        Ok(strings)
    }

    pub(super) fn optional_strings(&mut self) -> Result<Option<Vec<String>>, Mistake> {
        Ok(self.spanned_strings(0)?.map(without_spans))
    }

    pub(super) fn strings(&mut self) -> Result<Vec<String>, Mistake> {
        self.strings_but_last(0)
    }

    /// What each of the strings that follow stands for.
    pub(super) fn each_string<T>(
        &mut self,
        noun: &str,
        find: impl Fn(&str) -> Option<T>,
    ) -> Result<Vec<T>, Mistake> {
        let strings = self.spanned_strings(0)?.ok_or_else(|| self.wrong())?;
        let find = |(text, span): &Spanned| {
            find(text).ok_or_else(|| Mistake::new(span, format!("`{text}` is no {noun}")))
        };
        strings.iter().map(find).collect()
    }

    /// Kinds of change or of resource, each of which some model has.
    pub(super) fn model_kinds(&mut self) -> Result<Vec<String>, Mistake> {
        let kinds = self.spanned_strings(0)?.ok_or_else(|| self.wrong())?;
        let known = self.models().kinds();
        if let Some((kind, span)) = kinds.iter().find(|(kind, _)| !known.contains(&**kind)) {
            let help = format!("the kinds are {}", Vec::from_iter(known).join(", "));
            return Err(
                Mistake::new(span, format!("no model has the kind `{kind}`")).with_help(help)
            );
        }
        Ok(without_spans(kinds))
    }

    pub(super) fn strings_but_last(&mut self, spared: usize) -> Result<Vec<String>, Mistake> {
        self.spanned_strings(spared)?.map(without_spans).ok_or_else(|| self.wrong())
    }

    /// The texts that code may be spelt as, for which a bare number will do too.
    pub(super) fn spellings(&mut self) -> Result<Vec<String>, Mistake> {
        let fits = |text: &str| is_string(text) || text.starts_with(|it: char| it.is_ascii_digit());
        let mut texts = self.entries(fits)?.ok_or_else(|| self.wrong())?;
        while let Some(more) = self.entries(fits)? {
            texts.extend(more);
        }
        Ok(without_spans(texts))
    }

    pub(super) fn optional_names(&mut self) -> Result<Option<Arc<[NamePattern]>>, Mistake> {
        let Some(strings) = self.spanned_strings(0)? else { return Ok(None) };
        let compile = |(text, span): &Spanned| {
            let help = "write a dotted name such as `package.function`, `package.*` or `*.method`";
            NamePattern::new(text).ok_or_else(|| {
                Mistake::new(span, format!("`{text}` is not a Python name"))
                    .with_help(help.to_owned())
            })
        };
        let patterns: Arc<[_]> = strings.iter().map(compile).collect::<Result<_, _>>()?;
        self.compiler.compiled.names.push(patterns.clone());
        Ok(Some(patterns))
    }

    pub(super) fn names(&mut self) -> Result<Arc<[NamePattern]>, Mistake> {
        self.optional_names()?.ok_or_else(|| self.wrong())
    }

    pub(super) fn regexes(&mut self) -> Result<Regexes, Mistake> {
        let strings = self.entries(is_string)?.ok_or_else(|| self.wrong())?;
        // A list may hold entries from the configuration, even in a built-in rule.
        if !self.compiler.file.is_built_in || strings.len() != 1 {
            for (text, span) in &strings {
                regexes::check(text).map_err(|why| Mistake::new(span, why))?;
            }
        }
        Ok(Regexes::new(without_spans(strings)))
    }

    /// One constant, or the strings of a list.
    pub(super) fn constants(&mut self) -> Result<Vec<Constant>, Mistake> {
        let parse = |text: &str| match text {
            "None" => Some(Constant::None),
            "True" | "False" => Some(Constant::Bool(text == "True")),
            _ => text.parse().ok().map(Constant::Int),
        };
        if let Some(token) = self.take_if(|text| parse(text).is_some()) {
            return Ok(Vec::from_iter(parse(token.text)));
        }
        let help = "a constant is `None`, `True`, `False`, an integer or a quoted string";
        let texts = self
            .entries(|text| text.starts_with(['"', '$']))?
            .ok_or_else(|| self.wrong().with_help(help.to_owned()))?;
        Ok(texts.into_iter().map(|(text, _)| Constant::Text(text)).collect())
    }

    /// One of some words, or each of a list of them.
    pub(super) fn choice<T: Copy>(&mut self, options: &[(&str, T)]) -> Result<Vec<T>, Mistake> {
        let strings = self.entries(is_string)?.ok_or_else(|| self.wrong())?;
        let mut chosen = Vec::new();
        for (text, span) in strings {
            let Some(&(_, option)) = options.iter().find(|(name, _)| *name == text) else {
                let names: Vec<_> = options.iter().map(|(name, _)| format!("`{name}`")).collect();
                let message = format!("`{text}` is not one of {}", names.join(", "));
                return Err(Mistake::new(&span, message));
            };
            chosen.push(option);
        }
        Ok(chosen)
    }

    pub(super) fn choices<T: Copy>(&mut self, options: &[(&str, T)]) -> Result<Vec<T>, Mistake> {
        let mut chosen = self.choice(options)?;
        while matches!(self.rest, [Argument::Token(token), ..] if is_string(token.text)) {
            chosen.extend(self.choice(options)?);
        }
        Ok(chosen)
    }

    pub(super) fn predicates(&mut self) -> Result<Arc<[Predicate]>, Mistake> {
        let mut predicates = Vec::new();
        while let [Argument::Predicate(written), rest @ ..] = self.rest {
            self.rest = rest;
            predicates.push(self.compiler.predicate(written)?);
        }
        if predicates.is_empty() { Err(self.wrong()) } else { Ok(predicates.into()) }
    }

    /// The name of a sub-query and its captures; or a list of names, of which any one will do.
    pub(super) fn calls(&mut self) -> Result<Vec<Call>, Mistake> {
        let names = self.entries(is_string)?.ok_or_else(|| self.wrong())?;
        let captures: Vec<_> =
            std::iter::from_fn(|| self.take_if(|text| text.starts_with('@'))).collect();
        names
            .iter()
            .map(|(text, span)| self.compiler.call(&Token { text, span: span.clone() }, &captures))
            .collect()
    }
}

fn without_spans(strings: Vec<Spanned>) -> Vec<String> {
    strings.into_iter().map(|(text, _)| text).collect()
}
