//! A record of accepted findings, which hides them and no others.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::check::finding::Identity;
use crate::problem::Problem;
use crate::workspace::Checked;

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
#[non_exhaustive]
pub struct StaleEntry {
    pub rule: String,
    /// The definitions that it was in, such as `TestPool.test_size`.
    pub scope: String,
    pub count: usize,
}

pub struct Baseline {
    folder: PathBuf,
    /// How many findings are accepted, by file and then by rule and identity.
    files: BTreeMap<String, BTreeMap<(String, Identity), usize>>,
}

impl Baseline {
    fn empty(path: &Path) -> Self {
        Self { folder: path.parent().unwrap_or(path).to_owned(), files: BTreeMap::new() }
    }

    pub(crate) fn read(path: &Path) -> Result<Self, Problem> {
        let help = || "`testvet check --write-baseline FILE` writes one".to_owned();
        let text = std::fs::read(path).map_err(|error| {
            Problem::in_file(path, format!("cannot read the baseline: {error}")).with_help(help())
        })?;
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        let invalid = |error| {
            Problem::in_file(
                path,
                format!("this is not a testvet baseline, which is JSON in UTF-8: {error}"),
            )
        };
        let Header { version } = serde_json::from_slice(text).map_err(invalid)?;
        if version != VERSION {
            return Err(Problem::in_file(
                path,
                format!(
                    "the baseline has version {version}, and this testvet reads version {VERSION}"
                ),
            ));
        }
        let mut baseline = Self::empty(path);
        for Entry { path, rule, scope, code, count } in
            serde_json::from_slice::<Contents>(text).map_err(invalid)?.findings
        {
            let total = baseline
                .files
                .entry(path)
                .or_default()
                .entry((rule, Identity { scope, code }))
                .or_default();
            *total = total.saturating_add(count);
        }
        Ok(baseline)
    }

    fn key(&self, file: &Path) -> String {
        let relative = pathdiff::diff_paths(file, &self.folder).unwrap_or_else(|| file.to_owned());
        relative.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
    }

    pub(crate) fn apply(&self, checked: &mut Checked) {
        let Some(mut left) = self.files.get(&self.key(&checked.path)).cloned() else { return };
        let before = checked.findings.len();
        checked.findings.retain(|finding| {
            let allowance = left
                .get_mut(&(finding.rule.clone(), finding.identity.clone()))
                .filter(|count| **count > 0);
            allowance.map(|count| *count -= 1).is_none()
        });
        checked.hidden = before - checked.findings.len();
        let unmatched =
            left.into_iter().filter(|((rule, _), count)| *count > 0 && checked.has_run(rule));
        checked.stale = unmatched
            .map(|((rule, identity), count)| StaleEntry { rule, scope: identity.scope, count })
            .collect();
    }

    /// Records these files' findings. An existing baseline keeps its entries for other files that still exist,
    /// and for rules that didn't run.
    pub fn write(path: &Path, checked: &[Checked]) -> Result<(), Problem> {
        let is_new = path.metadata().map_or(true, |metadata| metadata.len() == 0);
        let mut baseline = if is_new { Self::empty(path) } else { Self::read(path)? };
        baseline.files.retain(|file, _| baseline.folder.join(file).exists());
        for file in checked {
            let entries = baseline.files.entry(baseline.key(&file.path)).or_default();
            entries.retain(|(rule, _), _| !file.has_run(rule));
            file.findings.iter().for_each(|finding| {
                *entries.entry((finding.rule.clone(), finding.identity.clone())).or_default() += 1
            });
        }
        // One entry a line, so that a diff shows whole findings.
        let entries = baseline.files.into_iter().flat_map(|(path, entries)| {
            entries.into_iter().map(move |((rule, Identity { scope, code }), count)| Entry {
                path: path.clone(),
                rule,
                scope,
                code,
                count,
            })
        });
        let lines: Vec<_> =
            entries.map(|entry| format!("\n    {}", serde_json::json!(entry))).collect();
        let text = format!(
            "{{\n  \"version\": {VERSION},\n  \"findings\": [{}\n  ]\n}}\n",
            lines.join(",")
        );
        crate::check::fix::write_safely(path, text.as_bytes())
            .map_err(|error| Problem::in_file(path, format!("cannot write the baseline: {error}")))
    }
}
