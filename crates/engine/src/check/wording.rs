//! Turns a hit into a finding, with its message and related places.

use bstr::ByteSlice;
use testvet_python::{Node, Role, Suite};

use super::finding::{Finding, Related, digest_of_words};
use super::hit::Hit;
use crate::location::Location;
use crate::query::Capture;
use crate::rule::template::{Slot, Template};
use crate::rule::{Report, Rule};

/// Code that a message quotes is cut to this many characters.
const MAX_QUOTE: usize = 60;
/// Only this many bytes of some code are read for a quote, so that of longer code has no end.
const MAX_READ: usize = 20 * MAX_QUOTE;

pub(super) fn finding<'a>(rule: &Rule, hit: &Hit<'a>, suite: &Suite<'a>) -> Finding {
    let checked = suite.resolver.checked;
    let place = hit.place(rule.report, checked);
    let mut message = render(&rule.message, hit);
    if let Some(value) = &hit.value {
        message += &format!(" = {value}");
    }
    let mut related = Vec::new();
    for (capture, label) in rule.related.iter().filter(|(it, _)| *it != Capture::SITE) {
        related.extend(hit.captures[capture.0].map(|node| (node, label.clone())));
    }
    for caller in &hit.callers {
        let (name, is_lambda) = (caller.function.name(), caller.function.name() == caller.function);
        related.push(match caller.step {
            Some(_) if is_lambda => (caller.node, "this calls a lambda".to_owned()),
            Some(_) => (caller.node, format!("this calls `{}`", quote(name))),
            None => (name, format!("through the fixture `{}`", quote(name))),
        });
    }
    related.push((hit.site, site_label(rule).unwrap_or("it gets here").to_owned()));
    related.retain(|(node, _)| *node != place);
    Finding {
        related: related
            .into_iter()
            .map(|(node, message)| Related { message, location: Location::of(node) })
            .collect(),
        shared_site: (rule.report == Report::Nearest && !hit.site.is_in(checked))
            .then(|| Location::of(hit.site)),
        fix: super::fix::for_hit(rule, hit, suite),
        value: hit.value.clone(),
        sites: vec![digest_of_words(hit.site.text())],
        ..Finding::new(rule, checked, place.range(), message, render(&rule.help, hit))
    }
}

pub(super) fn site_label(rule: &Rule) -> Option<&str> {
    rule.related.iter().find(|(it, _)| *it == Capture::SITE).map(|(_, label)| label.as_str())
}

fn render(template: &Template, hit: &Hit) -> String {
    template.render(|slot| match slot {
        Slot::Test => test_name(hit).unwrap_or_default(),
        Slot::Capture(capture) => match &hit.said[capture.0] {
            Some(words) => words.to_string(),
            None => hit.captures[capture.0].map(quote).unwrap_or_default(),
        },
    })
}

/// It is never cut, since a test is looked up by its whole name. An import has its file's.
fn test_name(hit: &Hit) -> Option<String> {
    if let Some(function) = hit.function() {
        return Some(function.name().text().to_str_lossy().into_owned());
    }
    let import = hit.entry.filter(|it| it.role == Role::Import)?;
    Some(import.node.module().path().file_name()?.to_string_lossy().into_owned())
}

/// Some code on one short line. Names and strings that start alike differ at their ends, so it loses its middle.
fn quote(node: Node) -> String {
    let range = node.range();
    let code = node.module().without_comments(range.start..range.end.min(range.start + MAX_READ));
    let line = code.to_str_lossy().split_whitespace().collect::<Vec<_>>().join(" ");
    let letters: Vec<_> = line.chars().collect();
    if letters.len() <= MAX_QUOTE {
        return line;
    }
    let end_length = if range.len() > MAX_READ { 0 } else { MAX_QUOTE / 3 };
    let (start, end) = (&letters[..MAX_QUOTE - end_length], &letters[letters.len() - end_length..]);
    start.iter().chain(&['.'; 3]).chain(end).collect()
}
