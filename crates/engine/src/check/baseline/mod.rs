//! A record of accepted findings, which hides them and no others.

mod paths;

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::path::Path;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use self::paths::Paths;
use super::checked::Checked;
use crate::check::finding::{Finding, Identity};
use crate::check::fix::write_safely;
use crate::git::left_out_of_checkout;
use crate::problem::Problem;

const VERSION: u32 = 1;

#[derive(Deserialize)]
struct Header {
    version: u32,
}

#[derive(Deserialize)]
struct Contents {
    findings: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    /// Relative to the baseline, with `/`.
    path: String,
    rule: String,
    scope: String,
    code: String,
    count: usize,
}

/// An entry for a finding that is gone.
#[derive(Debug, Clone)]
pub struct StaleEntry {
    pub rule: String,
    /// The definitions that it was in, such as `TestPool.test_size`.
    pub scope: String,
    pub count: usize,
}

/// How many findings of one file are accepted, by rule and identity.
type Entries = BTreeMap<(String, Identity), usize>;

/// Takes an entry for each finding that has one, and says which do.
fn take_entries(entries: &mut Entries, findings: &[Finding]) -> Vec<bool> {
    let mut is_taken = vec![false; findings.len()];
    // An exact match comes first, so that a loose one can't use its entry up.
    for fit in [Fit::Exact, Fit::ButForBrackets, Fit::SameGroup] {
        for (finding, is_taken) in findings.iter().zip(&mut is_taken) {
            if !*is_taken && let Some(count) = spare_entry(entries, finding, fit) {
                *count -= 1;
                *is_taken = true;
            }
        }
    }
    is_taken
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fit {
    Exact,
    ButForBrackets,
    /// The entry is for another finding of its group, in any scope.
    SameGroup,
}

/// The count of the first entry that fits a finding and is not used up.
fn spare_entry<'e>(entries: &'e mut Entries, finding: &Finding, fit: Fit) -> Option<&'e mut usize> {
    let (own, is_in_any_scope) = (&finding.identity, fit == Fit::SameGroup);
    if is_in_any_scope && !finding.is_of_a_group {
        return None;
    }
    let scope = if is_in_any_scope { String::new() } else { own.scope.clone() };
    let first = (finding.rule.clone(), Identity { scope, code: String::new() });
    for ((rule, other), count) in entries.range_mut(first..) {
        if *rule != finding.rule || !is_in_any_scope && other.scope != own.scope {
            break;
        }
        let fits = || match fit {
            Fit::Exact => other == own,
            Fit::ButForBrackets => other.differs_only_in_brackets(own),
            Fit::SameGroup => finding.takes_over_from(other),
        };
        if *count > 0 && fits() {
            return Some(count);
        }
    }
    None
}

pub struct Baseline {
    paths: Paths,
    files: BTreeMap<String, Entries>,
}

impl Baseline {
    fn empty(path: &Path, working_directory: &Path) -> Self {
        let folder = path.parent().unwrap_or(path);
        Self { paths: Paths::new(folder, working_directory), files: BTreeMap::new() }
    }

    pub(crate) fn read(path: &Path, working_directory: &Path) -> Result<Self, Problem> {
        let text = std::fs::read(path).map_err(|error| {
            let help = "`testvet check --write-baseline FILE` writes one".to_owned();
            Problem::in_file(path, format!("cannot read the baseline: {error}")).with_help(help)
        })?;
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        let invalid = |error| unreadable(path, text, error);
        let Header { version } = serde_json::from_slice(text).map_err(invalid)?;
        if version != VERSION {
            let message = format!(
                "the baseline has version {version}, and this testvet reads version {VERSION}"
            );
            return Err(Problem::in_file(path, message));
        }
        let Contents { findings } = serde_json::from_slice(text).map_err(invalid)?;
        let mut baseline = Self::empty(path, working_directory);
        for Entry { path, rule, scope, code, count } in findings {
            let entries = baseline.files.entry(path).or_default();
            let total = entries.entry((rule, Identity { scope, code })).or_default();
            *total = total.saturating_add(count);
        }
        Ok(baseline)
    }

    pub(crate) fn apply(&self, checked: &mut Checked) {
        let Some(mut left) = self.files.get(&self.paths.key(&checked.path)).cloned() else {
            return;
        };
        let is_taken = take_entries(&mut left, &checked.findings);
        for (finding, is_taken) in std::mem::take(&mut checked.findings).into_iter().zip(is_taken) {
            if is_taken {
                checked.accepted.push(finding);
            } else {
                checked.findings.push(finding);
            }
        }
        for ((rule, identity), count) in left {
            if count > 0 && checked.has_run(&rule) && !checked.has_mistakes {
                checked.stale.push(StaleEntry { rule, scope: identity.scope, count });
            }
        }
    }

    /// Records these files' findings or, if it `only_prunes`, those of them that it has. An existing
    /// baseline keeps its entries for other files that still exist, and for rules that didn't run.
    /// Returns how many findings it has gained, and how many it has lost.
    pub fn write(
        path: &Path,
        working_directory: &Path,
        checked: &[Checked],
        only_prunes: bool,
    ) -> Result<(usize, usize), Problem> {
        let exists = only_prunes || path.metadata().is_ok_and(|it| it.is_file() && it.len() > 0);
        let mut baseline = if exists {
            Self::read(path, working_directory)?
        } else {
            Self::empty(path, working_directory)
        };
        let (before, mut gained) = (baseline.count(), 0);
        baseline.drop_deleted_files();
        for file in checked {
            let entries = baseline.files.entry(baseline.paths.key(&file.path)).or_default();
            let was_there = take_entries(entries, &file.findings);
            // Where a file doesn't parse, a finding may be absent though its defect is not.
            entries.retain(|(rule, _), count| {
                *count > 0 && (file.has_mistakes || !file.has_run(rule))
            });
            for (finding, was_there) in file.findings.iter().zip(was_there) {
                if was_there || !only_prunes {
                    gained += usize::from(!was_there);
                    let key = (finding.rule.clone(), finding.identity.clone());
                    *entries.entry(key).or_default() += 1;
                }
            }
        }
        let lost = before.saturating_add(gained).saturating_sub(baseline.count());
        write_safely(path, baseline.into_text().as_bytes()).map_err(|error| {
            Problem::in_file(path, format!("cannot write the baseline: {error}"))
        })?;
        Ok((gained, lost))
    }

    fn drop_deleted_files(&mut self) {
        let folder = &self.paths.folder;
        let left_out = LazyCell::new(|| left_out_of_checkout(folder).unwrap_or_default());
        self.files.retain(|file, _| {
            let path = path_clean::clean(folder.join(file));
            path.exists() || path.ancestors().any(|it| left_out.contains(it))
        });
    }

    fn count(&self) -> usize {
        self.files
            .values()
            .flat_map(BTreeMap::values)
            .fold(0, |sum, &count| count.saturating_add(sum))
    }

    /// One entry a line, so that a diff shows whole findings.
    fn into_text(self) -> String {
        let mut lines = Vec::new();
        for (path, entries) in self.files {
            for ((rule, Identity { scope, code }), count) in entries {
                let entry = Entry { path: path.clone(), rule, scope, code, count };
                lines.push(format!("\n    {}", serde_json::json!(entry)));
            }
        }
        format!("{{\n  \"version\": {VERSION},\n  \"findings\": [{}\n  ]\n}}\n", lines.join(","))
    }
}

fn unreadable(path: &Path, text: &[u8], error: serde_json::Error) -> Problem {
    let is_marker = |line: &[u8]| {
        [b"<<<<<<<", b"=======", b">>>>>>>"].iter().any(|marker| line.starts_with(*marker))
    };
    let Some(index) = text.lines().position(is_marker) else {
        let message = format!("this is not a testvet baseline, which is JSON in UTF-8: {error}");
        return Problem::in_file(path, message);
    };
    let message = format!("the baseline has merge conflict markers, from line {}", index + 1);
    let help = "keep either side or delete the file, and then write it again with \
        `testvet check --write-baseline FILE`";
    Problem::in_file(path, message).with_help(help.to_owned())
}
