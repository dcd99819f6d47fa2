//! One mistake gets one finding.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use testvet_python::{Node, words};

use super::finding::{Edit, Finding, Fix, Related};
use super::hit::Hit;
use super::wording::site_label;
use crate::rule::{Group, Rule};

/// A finding, with the hit that it came from.
pub(super) type Found<'h, 'a> = (&'h Hit<'a>, Finding);

/// What the findings of a group have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Shared<'a> {
    File,
    Place(&'a Path, usize, usize),
    Words(Vec<&'a [u8]>),
}

fn place_of(node: Node<'_>) -> Shared<'_> {
    Shared::Place(node.module().path(), node.range().start, node.range().end)
}

/// Merges the findings of each group, such as those of `one-per`. The others become related places.
pub(super) fn by_group<'h, 'a>(found: Vec<Found<'h, 'a>>, rules: &[Rule]) -> Vec<Found<'h, 'a>> {
    let mut merged = Vec::new();
    let mut groups = BTreeMap::<_, Vec<Found>>::new();
    for (hit, finding) in found {
        let shared = match rules[hit.rule].one_per {
            Some(Group::File) => Some(Shared::File),
            Some(Group::Spelling(capture)) => {
                hit.captures[capture.0].map(|it| Shared::Words(words(it.text()).collect()))
            }
            Some(Group::Capture(capture)) => hit.captures[capture.0].map(place_of),
            // One line of a shared helper would otherwise give a finding in each of its users.
            None => finding.shared_site.as_ref().map(|_| place_of(hit.site)),
        };
        match shared {
            Some(shared) => groups.entry((hit.rule, shared)).or_default().push((hit, finding)),
            None => merged.push((hit, finding)),
        }
    }
    for ((rule, _), mut group) in groups {
        let rule = &rules[rule];
        group.sort_by_key(|(_, finding)| finding.location.range.start);
        group.dedup_by_key(|(_, finding)| finding.location.range.start);
        let (hit, mut kept) = group.remove(if rule.keeps_last { group.len() - 1 } else { 0 });
        let message = match rule.one_per {
            Some(_) => site_label(rule).unwrap_or("this too"),
            None => "this leads there too",
        };
        for (_, other) in group {
            // The same mistake, made several times, is mended at once.
            if let Some(Group::Spelling(_)) = rule.one_per
                && let (Some(fix), Some(more)) = (&mut kept.fix, &other.fix)
            {
                absorb(fix, more);
            }
            kept.related
                .push(Related { message: message.to_owned(), location: other.location.clone() });
            if !matches!(rule.one_per, Some(Group::File)) {
                kept.merged.push(other);
            }
        }
        merged.push((hit, Finding { is_of_a_group: true, ..kept }));
    }
    merged
}

/// Adds another fix's edits to a fix, unless they would make a safe fix unsafe, or overlap its own.
/// Those wait for a later pass.
fn absorb(fix: &mut Fix, other: &Fix) {
    let is_same = |a: &Edit, b: &Edit| a.range == b.range && a.text == b.text;
    let overlaps = |new: &Edit| {
        fix.edits.iter().any(|own| {
            own.range.start < new.range.end && new.range.start < own.range.end && !is_same(own, new)
        })
    };
    if fix.is_safe && !other.is_safe || other.edits.iter().any(overlaps) {
        return;
    }
    fix.edits.extend_from_slice(&other.edits);
    fix.edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    fix.edits.dedup_by(|a, b| is_same(a, b));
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

#[cfg(test)]
mod tests {
    use crate::{Checked, Options, Workspace, drop_old_findings, fix_until_stable};

    /// Checks `tests/test_a.py` with one rule.
    fn check(rule: &str, test: &str, helpers: &str) -> Checked {
        let folder = tempfile::tempdir().unwrap();
        let write = |name, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
        std::fs::create_dir(folder.path().join("tests")).unwrap();
        write("testvet.toml", "rule-paths = ['rule.toml']");
        write("rule.toml", &format!("id = 'a'\nsummary = ''\nmessage = ''\n{rule}"));
        write("tests/test_a.py", test);
        write("tests/helpers.py", helpers);
        let options = Options { working_directory: folder.path().into(), ..Options::default() };
        Workspace::new(options).check(&folder.path().join("tests/test_a.py")).unwrap()
    }

    #[test]
    fn a_merged_fix_takes_in_no_edit_that_overlaps_or_is_unsafe() {
        let rule = r#"
            one-per = 'name'
            by-spelling = true
            query = '(call (identifier) @name (argument_list (_)? @only)) (#eq? @name "old")'
            fix = [
                { title = '', safe = true, replace = 'print({only})' },
                { title = '', replace = 'input()' },
            ]"#;
        for (code, expected) in [
            ("old(1)\nold(2)\n", "print(1)\nprint(2)\n"),
            ("old(old(1))\n", "print(old(1))\n"),
            ("old(1)\nold()\n", "print(1)\nold()\n"),
        ] {
            let one_pass = fix_until_stable(vec![check(rule, code, "")], false, |_| Vec::new());
            let change = one_pass.changes.into_values().next().unwrap();
            assert_eq!(String::from_utf8(change.after).unwrap(), expected);
        }
    }

    #[test]
    fn a_helpers_new_name_makes_none_of_its_merged_findings_new() {
        let with_helper = |name: &str| {
            let tests = format!("def test_a():\n    {name}()\ndef test_b():\n    {name}()\n");
            let mut checked = check(
                "report = 'nearest'\nquery = '(delete_statement)'",
                &format!("from helpers import {name}\n{tests}"),
                &format!("def {name}():\n    del x.y\n"),
            );
            let [finding] = &mut checked.findings[..] else { panic!("they are not merged") };
            // Each check has a folder of its own.
            finding.location.path = "test_a.py".into();
            finding.merged[0].location.path = "test_a.py".into();
            [checked]
        };
        let mut now = with_helper("begin");
        drop_old_findings(&with_helper("enter"), &mut now);
        assert_eq!(now[0].findings.len(), 0);
    }
}
