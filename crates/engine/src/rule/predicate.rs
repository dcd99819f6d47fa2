//! Predicates, compiled. `docs/predicates.md` says what each means.

use std::ops::Range;

use regex::bytes::Regex;
use testvet_python::{Assumption, Constant, NamePattern, Phase, Provenance};

use super::query::{Capture, Compiler, QueryId};
use super::syntax::{Argument, Call, Mistake, Token};
use crate::problem::suggestion;

pub(crate) struct Predicate {
    pub(crate) is_negated: bool,
    pub(crate) test: Test,
}

pub(crate) enum Test {
    All(Vec<Predicate>),
    Either(Vec<Predicate>),
    Unless(Vec<Predicate>),
    /// About a capture's source text.
    Source(Capture, SourceTest),
    SameSource(Capture, Capture),
    /// About one of a capture's possible values.
    Value(Capture, ValueTest),
    Same(Capture, Capture),
    Argument(Part),
    Field(Part),
    Unset(Part),
    Related(Capture, Relation, QueryId),
    ReachableWhen(Assumption),
    DependsOn(Assumption),
    Phase(Vec<Phase>),
    HasMark(Vec<String>),
    Parallel,
}

pub(crate) enum SourceTest {
    OneOf(Vec<String>),
    Matches(Regex),
}

pub(crate) enum ValueTest {
    ResolvesTo(Vec<NamePattern>),
    Includes(Vec<NamePattern>),
    InstanceOf(Vec<NamePattern>),
    ComesFrom(Vec<Provenance>),
    Imported,
    Equals(Constant),
    TextMatches(Regex),
    StartsProgram(Vec<String>),
}

/// An argument of a call, or a field of an object.
pub(crate) struct Part {
    pub(crate) of: Capture,
    pub(crate) names: Vec<String>,
    pub(crate) position: Option<usize>,
    pub(crate) binds: Option<Capture>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Relation {
    Is,
    Inside,
    Contains,
    PrecededBy,
    FollowedBy,
    RunsInside,
    Reaches,
    RunsAfter,
    RunsBefore,
}

/// What a predicate needs to be judged.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Needs {
    Syntax,
    Values,
    Run,
}

/// Each predicate's name, its arguments as the error messages show them, and its needs.
pub(super) const PREDICATES: [(&str, &str, Needs); 32] = [
    ("all", "PREDICATE...", Needs::Syntax),
    ("either", "PREDICATE...", Needs::Syntax),
    ("unless", "PREDICATE...", Needs::Syntax),
    ("eq", "@capture @other-or-\"text\"", Needs::Syntax),
    ("any-of", "@capture \"text\"...", Needs::Syntax),
    ("match", "@capture \"regex\"", Needs::Syntax),
    ("resolves-to", "@capture \"name\"...", Needs::Values),
    ("includes", "@capture \"name\"...", Needs::Values),
    ("instance-of", "@capture \"name\"...", Needs::Values),
    ("comes-from", "@capture \"place\"...", Needs::Values),
    ("imported", "@capture", Needs::Values),
    ("equals", "@capture CONSTANT", Needs::Values),
    ("text-matches", "@capture \"regex\"", Needs::Values),
    ("starts-program", "@capture \"program\"...", Needs::Values),
    ("same", "@capture @other", Needs::Values),
    ("argument", "@call [\"keyword\"...] [POSITION] [@new]", Needs::Values),
    ("field", "@object \"name\" [POSITION] [@new]", Needs::Values),
    ("unset", "@object \"name\" [POSITION]", Needs::Values),
    ("is", "@capture \"query\"", Needs::Syntax),
    ("inside", "@capture \"query\"", Needs::Syntax),
    ("contains", "@capture \"query\"", Needs::Syntax),
    ("preceded-by", "@capture \"query\"", Needs::Syntax),
    ("followed-by", "@capture \"query\"", Needs::Syntax),
    ("runs-inside", "@capture \"query\"", Needs::Run),
    ("reaches", "@capture \"query\"", Needs::Run),
    ("runs-after", "@capture \"query\"", Needs::Run),
    ("runs-before", "@capture \"query\"", Needs::Run),
    ("reachable-when", "\"attribute\"... CONSTANT", Needs::Run),
    ("depends-on", "\"attribute\"...", Needs::Run),
    ("phase", "\"phase\"...", Needs::Run),
    ("has-mark", "\"mark\"...", Needs::Run),
    ("parallel", "", Needs::Run),
];

const PLACES: [(&str, Provenance); 4] = [
    ("test-tree", Provenance::TestTree),
    ("standard-library", Provenance::StandardLibrary),
    ("own-package", Provenance::OwnPackage),
    ("elsewhere", Provenance::Elsewhere),
];
const PHASES: [(&str, Phase); 3] =
    [("import", Phase::Import), ("fixture", Phase::Fixture), ("test", Phase::Test)];

/// A predicate's arguments, taken from the left.
struct Arguments<'c, 'q> {
    rest: &'c [Argument<'q>],
    name: &'c Token<'q>,
    usage: &'static str,
}

impl<'c, 'q> Arguments<'c, 'q> {
    fn take_if(&mut self, fits: impl Fn(&str) -> bool) -> Option<&'c Token<'q>> {
        let [Argument::Token(token), rest @ ..] = self.rest else { return None };
        fits(token.text).then(|| {
            self.rest = rest;
            token
        })
    }

    fn wrong(&self) -> Mistake {
        let span = if let [Argument::Token(token), ..] = self.rest {
            &token.span
        } else {
            &self.name.span
        };
        let usage =
            format!("write `({})`", format!("{} {}", self.name.text, self.usage).trim_end());
        Mistake::new(span, format!("wrong arguments for `{}`", self.name.text))
            .with_help(Some(usage))
    }

    fn capture(&mut self) -> Option<&'c Token<'q>> {
        self.take_if(|text| text.starts_with('@'))
    }

    fn string(&mut self) -> Result<(String, Range<usize>), Mistake> {
        let token = self.take_if(|text| text.starts_with('"')).ok_or_else(|| self.wrong())?;
        Ok((unquote(token.text), token.span.clone()))
    }
}

/// Escapes are tree-sitter's, except that an unknown one such as `\b` is kept for the regex that it belongs to.
fn unquote(string: &str) -> String {
    let mut characters = string[1..string.len() - 1].chars();
    let mut text = String::new();
    while let Some(character) = characters.next() {
        match (character == '\\').then(|| characters.next()).flatten() {
            None => text.push(character),
            Some('n') => text.push('\n'),
            Some('t') => text.push('\t'),
            Some(quoted @ ('"' | '\\')) => text.push(quoted),
            Some(other) => text.extend(['\\', other]),
        }
    }
    text
}

/// Compiles a regex over bytes, in which `.` and `\w` don't assume UTF-8.
pub(crate) fn regex(pattern: &str) -> Result<Regex, String> {
    let built = regex::bytes::RegexBuilder::new(pattern).unicode(false).size_limit(1 << 20).build();
    built.map_err(|error| {
        format!(
            "invalid regex: {}",
            error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ")
        )
    })
}

impl Compiler<'_> {
    pub(super) fn predicate(&mut self, call: &Call) -> Result<Predicate, Mistake> {
        let written = call.name.text.trim_start_matches('#');
        let (is_negated, written) =
            written.strip_prefix("not-").map_or((false, written), |plain| (true, plain));
        let Some(&(name, usage, needs)) =
            PREDICATES.iter().find(|(name, ..)| written.strip_suffix('?') == Some(name))
        else {
            let prefix = if is_negated { "#not-" } else { "#" };
            let help = suggestion(
                call.name.text,
                PREDICATES.iter().map(|(name, ..)| format!("{prefix}{name}?")),
            );
            return Err(Mistake::new(
                &call.name.span,
                format!("unknown predicate `{}`", call.name.text),
            )
            .with_help(help));
        };
        self.require(needs, &call.name)?;
        let bound_before = self.scope.bound.clone();
        let mut arguments = Arguments { rest: &call.arguments, name: &call.name, usage };
        let test = self.test(name, &mut arguments)?;
        if !arguments.rest.is_empty() {
            return Err(arguments.wrong());
        }
        // What doesn't hold binds nothing.
        if is_negated || matches!(test, Test::Unless(_)) {
            self.scope.bound = bound_before;
        }
        Ok(Predicate { is_negated, test })
    }

    fn test(&mut self, name: &str, arguments: &mut Arguments) -> Result<Test, Mistake> {
        Ok(match name {
            "all" => Test::All(self.nested(arguments)?),
            "either" => Test::Either(self.nested(arguments)?),
            "unless" => Test::Unless(self.nested(arguments)?),
            "reachable-when" => {
                let all = arguments.rest;
                let (attributes, value) = all.split_at(all.len().saturating_sub(1));
                let attributes = self.strings(&mut Arguments { rest: attributes, ..*arguments })?;
                arguments.rest = value;
                Test::ReachableWhen(Assumption { attributes, value: Some(constant(arguments)?) })
            }
            "depends-on" => {
                Test::DependsOn(Assumption { attributes: self.strings(arguments)?, value: None })
            }
            "phase" => Test::Phase(choices(arguments, &PHASES)?),
            "has-mark" => Test::HasMark(self.strings(arguments)?),
            "parallel" => Test::Parallel,
            _ => {
                let subject =
                    self.use_capture(arguments.capture().ok_or_else(|| arguments.wrong())?);
                return self.test_of(subject, name, arguments);
            }
        })
    }

    fn test_of(
        &mut self,
        subject: Capture,
        name: &str,
        arguments: &mut Arguments,
    ) -> Result<Test, Mistake> {
        let regex = |arguments: &mut Arguments| {
            arguments
                .string()
                .and_then(|(text, span)| regex(&text).map_err(|why| Mistake::new(&span, why)))
        };
        let relation = match name {
            "eq" => match arguments.capture() {
                Some(other) => return Ok(Test::SameSource(subject, self.use_capture(other))),
                None => {
                    return Ok(Test::Source(
                        subject,
                        SourceTest::OneOf(vec![arguments.string()?.0]),
                    ));
                }
            },
            "any-of" => {
                return Ok(Test::Source(subject, SourceTest::OneOf(self.strings(arguments)?)));
            }
            "match" => return Ok(Test::Source(subject, SourceTest::Matches(regex(arguments)?))),
            "same" => {
                return Ok(Test::Same(
                    subject,
                    self.use_capture(arguments.capture().ok_or_else(|| arguments.wrong())?),
                ));
            }
            "argument" => {
                return self.part(subject, arguments, usize::MAX, true).map(Test::Argument);
            }
            "field" => return self.part(subject, arguments, 1, true).map(Test::Field),
            "unset" => return self.part(subject, arguments, 1, false).map(Test::Unset),
            "is" => Relation::Is,
            "inside" => Relation::Inside,
            "contains" => Relation::Contains,
            "preceded-by" => Relation::PrecededBy,
            "followed-by" => Relation::FollowedBy,
            "runs-inside" => Relation::RunsInside,
            "reaches" => Relation::Reaches,
            "runs-after" => Relation::RunsAfter,
            "runs-before" => Relation::RunsBefore,
            _ => {
                let test = match name {
                    "resolves-to" => ValueTest::ResolvesTo(self.name_patterns(arguments)?),
                    "includes" => ValueTest::Includes(self.name_patterns(arguments)?),
                    "instance-of" => ValueTest::InstanceOf(self.name_patterns(arguments)?),
                    "comes-from" => ValueTest::ComesFrom(choices(arguments, &PLACES)?),
                    "equals" => ValueTest::Equals(constant(arguments)?),
                    "text-matches" => ValueTest::TextMatches(regex(arguments)?),
                    "starts-program" => ValueTest::StartsProgram(self.strings(arguments)?),
                    _ => ValueTest::Imported,
                };
                return Ok(Test::Value(subject, test));
            }
        };
        let (query, span) = arguments.string()?;
        Ok(Test::Related(subject, relation, self.use_query(&query, &span)?))
    }

    fn nested(&mut self, arguments: &mut Arguments) -> Result<Vec<Predicate>, Mistake> {
        let mut predicates = Vec::new();
        while let [Argument::Call(call), rest @ ..] = arguments.rest {
            arguments.rest = rest;
            predicates.push(self.predicate(call)?);
        }
        if predicates.is_empty() { Err(arguments.wrong()) } else { Ok(predicates) }
    }

    fn part(
        &mut self,
        of: Capture,
        arguments: &mut Arguments,
        most_names: usize,
        may_bind: bool,
    ) -> Result<Part, Mistake> {
        let names: Vec<_> = std::iter::from_fn(|| arguments.string().ok())
            .take(most_names)
            .map(|(name, _)| name)
            .collect();
        let position = arguments
            .take_if(|text| text.parse::<usize>().is_ok())
            .and_then(|token| token.text.parse().ok());
        if names.is_empty() && (most_names == 1 || position.is_none()) {
            return Err(arguments.wrong());
        }
        let binds = may_bind
            .then(|| arguments.capture())
            .flatten()
            .map(|token| self.bind_capture(token.text));
        Ok(Part { of, names, position, binds })
    }

    /// One or more strings, with each `$list` spread out.
    fn spanned_strings(
        &self,
        arguments: &mut Arguments,
    ) -> Result<Vec<(String, Range<usize>)>, Mistake> {
        let mut strings = Vec::new();
        loop {
            let (text, span) = arguments.string()?;
            let entries = super::expand(self.lists, &text)
                .map_err(|(message, help)| Mistake::new(&span, message).with_help(help))?;
            strings.extend(entries.into_iter().map(|entry| (entry.to_owned(), span.clone())));
            if arguments.rest.is_empty() {
                return Ok(strings);
            }
        }
    }

    fn strings(&self, arguments: &mut Arguments) -> Result<Vec<String>, Mistake> {
        Ok(self.spanned_strings(arguments)?.into_iter().map(|(text, _)| text).collect())
    }

    fn name_patterns(&mut self, arguments: &mut Arguments) -> Result<Vec<NamePattern>, Mistake> {
        let compile = |(text, span): (String, Range<usize>)| {
            let help = "write a dotted name such as `package.function`, `package.*` or `*.method`"
                .to_owned();
            NamePattern::new(&text).ok_or_else(|| {
                Mistake::new(&span, format!("`{text}` is not a Python name")).with_help(Some(help))
            })
        };
        let patterns = self
            .spanned_strings(arguments)?
            .into_iter()
            .map(compile)
            .collect::<Result<Vec<_>, _>>()?;
        self.compiled.names.extend(patterns.iter().cloned());
        Ok(patterns)
    }
}

fn constant(arguments: &mut Arguments) -> Result<Constant, Mistake> {
    let parse = |text: &str| match text {
        "None" => Some(Constant::None),
        "True" | "False" => Some(Constant::Bool(text == "True")),
        _ if text.starts_with('"') => Some(Constant::Text(unquote(text))),
        _ => text.parse().ok().map(Constant::Int),
    };
    let help = || Some("a constant is `None`, `True`, `False`, an integer or a string".to_owned());
    arguments
        .take_if(|text| parse(text).is_some())
        .and_then(|token| parse(token.text))
        .ok_or_else(|| arguments.wrong().with_help(help()))
}

fn choices<T: Copy>(arguments: &mut Arguments, options: &[(&str, T)]) -> Result<Vec<T>, Mistake> {
    let mut chosen = Vec::new();
    while chosen.is_empty() || !arguments.rest.is_empty() {
        let (text, span) = arguments.string()?;
        let names =
            || options.iter().map(|(name, _)| format!("`{name}`")).collect::<Vec<_>>().join(", ");
        let found = options.iter().find(|(name, _)| *name == text);
        chosen.push(
            found
                .ok_or_else(|| Mistake::new(&span, format!("`{text}` is not one of {}", names())))?
                .1,
        );
    }
    Ok(chosen)
}
