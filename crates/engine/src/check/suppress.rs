//! Comments that hide findings.

use std::ops::Range;

use bstr::ByteSlice;
use testvet_python::{Module, is_word_byte};

use crate::check::finding::{Edit, Finding};
use crate::check::fix::layout;
use crate::rule::Rule;

const PREFIX: &str = "testvet";

/// One rule named in one comment.
pub(crate) struct Suppression {
    /// Empty if the comment is malformed.
    pub(crate) rule: String,
    pub(crate) comment: Range<usize>,
    covers: Range<usize>,
    /// A rule's own marker counts as used from the start.
    pub(crate) is_used: bool,
}

impl Suppression {
    fn hides(&self, finding: &Finding) -> bool {
        let related = finding
            .related
            .iter()
            .map(|related| &related.location)
            .filter(|other| other.path == finding.location.path);
        self.rule == finding.rule
            && [&finding.location]
                .into_iter()
                .chain(related)
                .any(|place| self.covers.contains(&place.range.start))
    }
}

/// Whether any comment hides a finding. Each one that does is marked as used.
pub(crate) fn hide(suppressions: &mut [Suppression], finding: &Finding) -> bool {
    suppressions
        .iter_mut()
        .filter(|suppression| suppression.hides(finding))
        .map(|suppression| suppression.is_used = true)
        .count()
        > 0
}

fn after<'t>(text: &'t [u8], word: &str) -> Option<&'t [u8]> {
    let (start, rest) = text.trim_ascii_start().split_at_checked(word.len())?;
    start.eq_ignore_ascii_case(word.as_bytes()).then_some(rest)
}

pub(crate) fn find(module: &Module, rules: &[Rule]) -> Vec<Suppression> {
    let mut found = Vec::new();
    let marked: Vec<_> =
        rules.iter().flat_map(|rule| rule.markers.iter().map(|it| (it, &rule.id))).collect();
    for comment in module.comments() {
        // One comment may hold several tools' notes, each after its own `#`.
        // One pasted from a web page may have no-break spaces.
        for note in module.text()[comment.clone()].replace("\u{a0}", " ").split_str("#").skip(1) {
            let mut add = |rule: String, is_file: bool, is_used: bool| {
                let covers = if is_file { 0..usize::MAX } else { coverage(module, comment) };
                found.push(Suppression { rule, comment: comment.clone(), covers, is_used });
            };
            for (marker, id) in &marked {
                if after(note, marker).is_some_and(|rest| {
                    rest.first().is_none_or(|&next| !is_word_byte(next) && next != b'-')
                }) {
                    add((*id).clone(), false, true);
                }
            }
            let Some(rest) = after(note, PREFIX)
                .and_then(|rest| after(rest, ":"))
                .and_then(|rest| after(rest, "ignore"))
            else {
                continue;
            };
            let whole_file = after(rest, "-file");
            let list = after(whole_file.unwrap_or(rest), "[")
                .and_then(|rest| rest.split_once_str("]"))
                .map_or(&[][..], |(list, _)| list);
            let mut ids: Vec<_> = list
                .split_str(",")
                .map(|id| id.trim_ascii().to_str_lossy().to_lowercase())
                .filter(|id| !id.is_empty())
                .collect();
            ids.extend(ids.is_empty().then(String::new));
            ids.into_iter().for_each(|id| add(id, whole_file.is_some(), false));
        }
    }
    found
}

/// The statement that a comment is in or after, or else the next one; with a header or decorator, its whole block.
fn coverage(module: &Module, comment: &Range<usize>) -> Range<usize> {
    let (lines, text) = (module.logical_lines(), module.text());
    let is_part_of = |&line: &usize| {
        text.get(lines[line].range().end..comment.start)
            .is_none_or(|gap| gap.find_byteset("\r\n").is_none())
    };
    let previous = module.logical_line_at(comment.start);
    let own = previous.filter(is_part_of).unwrap_or(previous.map_or(0, |line| line + 1));
    let Some(depth) = lines.get(own).map(|line| line.depth) else { return 0..0 };
    let is_decorator =
        |&line: &usize| lines[line].depth == depth && text[lines[line].range()].starts_with(b"@");
    let first = own - (0..own).rev().take_while(is_decorator).count();
    let header = (own + (own..lines.len()).take_while(is_decorator).count()).min(lines.len() - 1);
    let body = lines[header + 1..].iter().take_while(|line| line.depth > depth).count();
    module.span_of_lines(first..header + 1 + body)
}

/// An edit that puts a comment on the line above a finding's statement.
pub(crate) fn edit_for(module: &Module, finding: &Finding) -> Option<Edit> {
    let start =
        module.logical_lines()[module.logical_line_at(finding.location.range.start)?].range().start;
    layout::line_before(
        module,
        start,
        format!("# {PREFIX}: ignore[{}] -- reason", finding.rule).as_bytes(),
    )
}
