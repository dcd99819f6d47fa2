//! One mistake gets one finding.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use testvet_python::{Module, Node};

use super::finding::{Finding, Related};
use super::hit::Hit;
use super::wording::site_label;
use crate::rule::{Group, Keep, Report, Rule};

/// A finding, with the hit that it came from.
pub(super) type Found<'h, 'a> = (&'h Hit<'a>, Finding);

fn place_of(node: Node<'_>) -> (&Path, Range<usize>) {
    (node.module().path(), node.range())
}

/// Merges the findings of each group, such as those of `one-per`. The others become related places.
pub(super) fn by_group<'h, 'a>(
    found: Vec<Found<'h, 'a>>,
    rules: &[Rule],
    checked: &Module,
) -> Vec<Found<'h, 'a>> {
    let mut merged = Vec::new();
    let mut groups = BTreeMap::<_, Vec<Found>>::new();
    for (hit, finding) in found {
        let rule = &rules[hit.rule];
        let shared = match rule.merges {
            Some((Group::File, _)) => Some((Path::new(""), 0..0)),
            Some((Group::Capture(capture), _)) => hit.captures[capture.0].map(place_of),
            // One line of a shared helper would otherwise give a finding in each of its users.
            None if rule.report == Report::Nearest && !hit.site.is_in(checked) => {
                Some(place_of(hit.site))
            }
            None => None,
        };
        match shared {
            Some((path, it)) => {
                groups.entry((hit.rule, path, it.start, it.end)).or_default().push((hit, finding))
            }
            None => merged.push((hit, finding)),
        }
    }
    for ((rule, ..), mut group) in groups {
        group.sort_by_key(|(_, finding)| finding.location.range.start);
        group.dedup_by_key(|(_, finding)| finding.location.range.start);
        let keeps_last = matches!(rules[rule].merges, Some((_, Keep::Last)));
        let (hit, mut kept) = group.remove(if keeps_last { group.len() - 1 } else { 0 });
        let message = match rules[rule].merges {
            Some(_) => site_label(&rules[rule]).unwrap_or("this too"),
            None => "this leads there too",
        };
        for (_, other) in group {
            kept.related.push(Related { message: message.to_owned(), location: other.location });
        }
        merged.push((hit, kept));
    }
    merged
}

/// Drops each finding that overlaps one of a rule which its own yields to.
pub(super) fn drop_yielding(found: &mut Vec<Found>, rules: &[Rule]) {
    let mut spans = BTreeMap::<&str, Vec<Range<usize>>>::new();
    for (hit, finding) in &*found {
        spans.entry(&rules[hit.rule].id).or_default().push(finding.location.range.clone());
    }
    found.retain(|(hit, finding)| {
        let own = &finding.location.range;
        let mut others =
            rules[hit.rule].yields_to.iter().filter_map(|id| spans.get(id.as_str())).flatten();
        !others.any(|other| other.start < own.end && own.start < other.end)
    });
}
