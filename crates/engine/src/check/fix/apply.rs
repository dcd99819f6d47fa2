//! Applies the fixes of a file's findings to its text.

use std::collections::{BTreeMap, BTreeSet};

use testvet_python::Module;

use crate::check::finding::{Edit, Finding, Fix};
use crate::problem::Problem;

pub(super) struct Applied {
    pub(super) text: Vec<u8>,
    /// How many findings were fixed.
    pub(super) count: usize,
    /// The fixes that would have broken the code.
    pub(super) dropped: Vec<Problem>,
}

/// Applies the findings' fixes to the source that they were found in. Of two that collide, the
/// second waits for another pass.
pub(super) fn apply_fixes(source: &[u8], findings: &[Finding], includes_unsafe: bool) -> Applied {
    let mut chosen = Vec::new();
    let mut taken = Taken::default();
    for finding in findings {
        if let Some(fix) = &finding.fix
            && (fix.is_safe || includes_unsafe)
            && taken.admit(fix)
        {
            chosen.push(finding);
        }
    }
    // Each fix was parsed when it was offered, so this is a last guard.
    let breaks = |findings: &[&Finding]| {
        !findings.is_empty() && syntax_errors(&edited(source, findings)) > syntax_errors(source)
    };
    let mut broken = Vec::new();
    if breaks(&chosen) {
        (broken, chosen) = chosen.into_iter().partition(|&finding| breaks(&[finding]));
        if breaks(&chosen) {
            chosen.truncate(1);
        }
    }
    let dropped = broken.into_iter().map(dropped).collect();
    Applied { text: edited(source, &chosen), count: chosen.len(), dropped }
}

fn dropped(finding: &Finding) -> Problem {
    let rule = &finding.rule;
    let message = format!("the fix for `{rule}` was dropped, because the result would not parse");
    Problem::new(message).at(finding.location.clone())
}

/// What the fixes of one pass change and define.
#[derive(Default)]
struct Taken<'f> {
    /// By their ranges, which never overlap.
    edits: BTreeMap<(usize, usize), Vec<&'f Edit>>,
    names: BTreeSet<&'f [u8]>,
}

impl<'f> Taken<'f> {
    fn admit(&mut self, fix: &'f Fix) -> bool {
        if fix.edits.iter().any(|edit| self.collides(edit))
            || fix.defines.as_ref().is_some_and(|name| !self.names.insert(name))
        {
            return false;
        }
        for edit in &fix.edits {
            let here = self.edits.entry((edit.range.start, edit.range.end)).or_default();
            if !here.contains(&edit) {
                here.push(edit);
            }
        }
        true
    }

    fn collides(&self, edit: &Edit) -> bool {
        let own = &edit.range;
        if self.edits.get(&(own.start, own.end)).is_some_and(|here| here.contains(&edit)) {
            return false;
        }
        let earlier = self.edits.range(..=(own.end, usize::MAX)).rev();
        let near = earlier.take_while(|((_, end), _)| own.start <= *end);
        near.flat_map(|(_, edits)| edits).any(|other| {
            let overlaps = other.range.start < own.end && own.start < other.range.end;
            overlaps || !(edit.is_of_whole_lines && other.is_of_whole_lines)
        })
    }
}

fn edited(source: &[u8], findings: &[&Finding]) -> Vec<u8> {
    let fixes = findings.iter().filter_map(|finding| finding.fix.as_ref());
    let mut edits: Vec<&Edit> = fixes.flat_map(|fix| &fix.edits).collect();
    // Lines that move out of a block come before those that move out of the block around it.
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end, std::cmp::Reverse(depth(edit))));
    let (mut text, mut done) = (Vec::new(), 0);
    let mut seen = BTreeSet::new();
    for edit in edits {
        if seen.insert((edit.range.start, edit.range.end, &edit.text)) {
            text.extend(&source[done..edit.range.start]);
            text.extend(&edit.text);
            done = edit.range.end;
        }
    }
    text.extend(&source[done..]);
    text
}

/// How far an edit's first line of text is indented.
fn depth(edit: &Edit) -> usize {
    let text = edit.text.iter().skip_while(|byte| b"\r\n".contains(byte));
    text.take_while(|byte| b" \t".contains(byte)).count()
}

fn syntax_errors(text: &[u8]) -> usize {
    Module::new(Default::default(), text.to_vec()).map_or(usize::MAX, |it| it.mistakes().len())
}
