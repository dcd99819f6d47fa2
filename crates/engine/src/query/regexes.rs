//! The regexes in rules. They match bytes, so `.` and `\w` don't assume UTF-8.

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::hir::{Class, Hir, HirKind};

const MAX_COMPILED_BYTES: usize = 1 << 20;
/// A regex with no more states than this is far below that limit.
const FEW_STATES: usize = 1000;

fn regex(pattern: &str) -> Result<Regex, String> {
    let built =
        RegexBuilder::new(pattern).unicode(false).crlf(true).size_limit(MAX_COMPILED_BYTES).build();
    built.map_err(|error| {
        let text = error.to_string();
        format!(
            "invalid regex: {}",
            text.lines().last().unwrap_or_default().trim_start_matches("error: ")
        )
    })
}

fn parse(pattern: &str) -> Option<Hir> {
    regex_syntax::ParserBuilder::new().unicode(false).utf8(false).build().parse(pattern).ok()
}

/// Fails as [`regex`] does, but for a small regex without the cost of compiling it.
pub(super) fn check(pattern: &str) -> Result<(), String> {
    match parse(pattern) {
        Some(parsed) if states(&parsed) <= FEW_STATES => Ok(()),
        _ => regex(pattern).map(drop),
    }
}

/// Roughly how many states a regex compiles to.
fn states(regex: &Hir) -> usize {
    let inner = match regex.kind() {
        HirKind::Empty | HirKind::Look(_) => 0,
        HirKind::Literal(text) => text.0.len(),
        HirKind::Class(Class::Bytes(class)) => class.ranges().len(),
        HirKind::Class(Class::Unicode(class)) => 32 * class.ranges().len(),
        HirKind::Capture(group) => states(&group.sub),
        HirKind::Repetition(it) => {
            states(&it.sub).saturating_mul(it.max.unwrap_or(it.min).max(1) as usize)
        }
        HirKind::Concat(parts) | HirKind::Alternation(parts) => {
            parts.iter().map(states).fold(0, usize::saturating_add)
        }
    };
    inner.saturating_add(1)
}

/// Any of some regexes. They are compiled when first tried, which for most runs is never.
pub(super) struct Regexes {
    patterns: Vec<String>,
    compiled: OnceLock<Vec<Regex>>,
}

impl Regexes {
    pub(super) fn new(patterns: Vec<String>) -> Self {
        Self { patterns, compiled: OnceLock::new() }
    }

    pub(super) fn is_match(&self, text: &[u8]) -> bool {
        let compile = || self.patterns.iter().filter_map(|pattern| regex(pattern).ok()).collect();
        self.compiled.get_or_init(compile).iter().any(|regex| regex.is_match(text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_ends_alike_however_the_file_is_saved() {
        let regexes = Regexes::new(vec!["(?m)^import numpy$".into()]);
        for end in ["\n", "\r\n", "\r"] {
            assert!(regexes.is_match(format!("import os{end}import numpy{end}").as_bytes()));
        }
    }

    #[test]
    fn a_check_fails_just_as_compiling_does() {
        let good = [r"^a\w*$", r"(?i)\xff.", r"(?u)\w", r"(\w{9}){20}", "a{999}"];
        let bad = ["(", r"\p{Greek}", "(a{999}){999}", r"(?u)\w{99}", "(a{999,}){999,}"];
        for pattern in good.into_iter().chain(bad) {
            assert_eq!(check(pattern), regex(pattern).map(drop), "{pattern}");
            assert_eq!(check(pattern).is_ok(), good.contains(&pattern), "{pattern}");
        }
    }
}
