//! Comments that hide findings.

mod coverage;
mod notes;
mod writing;

use std::ops::Range;

use rustc_hash::FxHashMap;
use testvet_python::Source;

use self::coverage::{Blocks, Spans};
use self::notes::{Directive, directive, has_marker, notes, plain};
pub(crate) use self::writing::{edit_for, with_comments};
use crate::check::finding::Finding;
use crate::rule::Rule;

const WHOLE_FILE: Range<usize> = 0..usize::MAX;

/// One rule named in one comment.
pub(crate) struct Suppression {
    /// Empty if the comment is malformed.
    pub(crate) rule: String,
    pub(crate) comment: Range<usize>,
    covers: Range<usize>,
    /// A rule's own marker is never reported as unused.
    is_marker: bool,
}

/// All those of one file.
pub(crate) struct Suppressions {
    all: Vec<Suppression>,
    by_rule: FxHashMap<String, Spans>,
}

impl Suppressions {
    pub(crate) fn find(source: &Source, rules: &[Rule]) -> Self {
        Self::of(in_comments(source, rules))
    }

    /// Those that also hide the findings of other files, which `ignore-file` doesn't.
    pub(crate) fn for_other_files(source: &Source, rules: &[Rule]) -> Self {
        let mut all = in_comments(source, rules);
        all.retain(|it| it.covers != WHOLE_FILE);
        Self::of(all)
    }

    fn of(all: Vec<Suppression>) -> Self {
        let mut covered = FxHashMap::<&str, Vec<_>>::default();
        for suppression in &all {
            covered.entry(&suppression.rule).or_default().push(suppression.covers.clone());
        }
        let by_rule = covered.into_iter().map(|(id, it)| (id.to_owned(), Spans::new(it))).collect();
        Self { all, by_rule }
    }

    /// Whether any comment hides a finding. Each one that does counts as used.
    pub(crate) fn hide(&mut self, finding: &Finding) -> bool {
        let Some(spans) = self.by_rule.get_mut(&finding.rule) else { return false };
        let mut is_hidden = spans.hit(finding.location.range.start);
        for related in &finding.related {
            if related.location.path == finding.location.path {
                is_hidden |= spans.hit(related.location.range.start);
            }
        }
        is_hidden
    }

    pub(crate) fn hides_at(&mut self, rule: &str, offset: usize) -> bool {
        self.by_rule.get_mut(rule).is_some_and(|spans| spans.hit(offset))
    }

    pub(crate) fn unused(&self) -> impl Iterator<Item = &Suppression> {
        self.all.iter().filter(|it| !it.is_marker && !self.by_rule[&it.rule].was_hit(&it.covers))
    }
}

fn in_comments(source: &Source, rules: &[Rule]) -> Vec<Suppression> {
    let mut markers = Vec::new();
    for rule in rules {
        markers.extend(rule.markers.iter().map(|marker| (marker, &rule.id)));
    }
    let blocks = Blocks::new(source);
    let mut found = Vec::new();
    for comment in source.comments() {
        let mut add = |rule, covers, is_marker| {
            found.push(Suppression { rule, comment: comment.clone(), covers, is_marker });
        };
        for note in notes(&plain(&source.text()[comment.clone()])) {
            for &(marker, id) in &markers {
                if has_marker(note, marker) {
                    add(id.clone(), blocks.covered_by(comment), true);
                }
            }
            let Some(Directive { mut ids, is_for_file }) = directive(note) else { continue };
            if ids.is_empty() {
                ids.push(String::new());
            }
            let covers = if is_for_file { WHOLE_FILE } else { blocks.covered_by(comment) };
            for id in ids {
                add(id, covers.clone(), false);
            }
        }
    }
    found
}
