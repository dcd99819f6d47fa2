//! What a change has done: the findings that are new, and the tests that no longer run.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use testvet_python::{Definition, Digest, Module};

use super::{Options, Workspace};
use crate::check::checked::{Checked, Test};
use crate::check::finding::Finding;
use crate::git::Past;

/// A test that ran before the change, and doesn't now.
pub struct StoppedTest {
    pub path: PathBuf,
    /// As in `TestPool::test_size`.
    pub name: String,
    /// `skipped`, `uncollected` or `deleted`.
    pub why: &'static str,
}

impl Workspace {
    /// The project as it was.
    pub fn in_past(&self, past: Past, includes_rules: bool) -> Self {
        self.with_options(Options {
            overlay: Arc::new(past.texts),
            absent: Arc::new(past.absent),
            overlays_rules: includes_rules,
            is_past: true,
            ..Options::clone(&self.options)
        })
    }

    /// The test files that differ from a past, and are there today.
    pub fn changed_files(&self, past: &Past) -> Vec<PathBuf> {
        let changed = past.texts.keys().chain(&past.absent).filter(|it| it.is_file());
        let changed: Vec<_> = changed.cloned().collect();
        self.discover(&changed, true).map(|(files, _)| files).unwrap_or_default()
    }

    /// The files that some paths stood for, in a workspace of the past.
    pub fn discover_past(&self, paths: &[PathBuf], today: &[PathBuf]) -> Vec<PathBuf> {
        let paths: Vec<_> = paths.iter().map(|path| self.absolute(path)).collect();
        // A file that is gone may have moved to one of the paths.
        let is_named =
            |file: &&PathBuf| !file.exists() || paths.iter().any(|path| file.starts_with(path));
        let mut named: Vec<_> = self.options.overlay.keys().filter(is_named).cloned().collect();
        // pytest's settings may have taken other files then.
        let mut changed = self.options.overlay.keys().chain(&*self.options.absent);
        if changed.any(|it| it.extension().is_some_and(|it| it != "py")) {
            named.extend(paths);
        }
        let found = self.discover(&named, true).map(|(files, _)| files).unwrap_or_default();
        let all: BTreeSet<_> =
            today.iter().chain(&found).filter(|it| !self.options.absent.contains(*it)).collect();
        all.into_iter().cloned().collect()
    }
}

/// Drops each item that has a partner with the same key on the other side, and that partner.
fn cancel<T, K: Hash + Eq>(old: &mut Vec<T>, new: &mut Vec<T>, key: impl Fn(&T) -> K) {
    let take_one = |counts: &mut HashMap<K, usize>, key: &K| match counts.get_mut(key) {
        Some(count) if *count > 0 => {
            *count -= 1;
            true
        }
        _ => false,
    };
    let (mut unpaired, mut paired) = (HashMap::new(), HashMap::new());
    for item in &*old {
        *unpaired.entry(key(item)).or_default() += 1;
    }
    new.retain(|item| {
        let has_partner = take_one(&mut unpaired, &key(item));
        if has_partner {
            *paired.entry(key(item)).or_default() += 1;
        }
        !has_partner
    });
    old.retain(|item| !take_one(&mut paired, &key(item)));
}

/// One site of a finding.
#[derive(Clone, Copy)]
struct Defect<'c> {
    finding: &'c Finding,
    site: Digest,
    /// Of its file, of the finding there, and of itself among those that that stands for.
    indices: (usize, usize, usize),
}

/// Those that a baseline hides count too, since a rename brings them out of it.
fn defects(files: &[Checked]) -> Vec<Defect<'_>> {
    let mut all = Vec::new();
    for (file, checked) in files.iter().enumerate() {
        for (index, finding) in checked.findings.iter().chain(&checked.accepted).enumerate() {
            for (member, finding) in [finding].into_iter().chain(&finding.merged).enumerate() {
                let indices = (file, index, member);
                all.extend(finding.sites.iter().map(|&site| Defect { finding, site, indices }));
            }
        }
    }
    all
}

/// Takes out the findings that were there before.
pub fn drop_old_findings(before: &[Checked], now: &mut [Checked]) {
    let (mut old, mut new) = (defects(before), defects(now));
    cancel(&mut old, &mut new, |&Defect { finding: it, .. }| {
        (&it.rule, &it.identity, &it.location.path, it.line_above)
    });
    // In place, then moved to another file, then in a class or a function with another name.
    cancel(&mut old, &mut new, |&Defect { finding: it, .. }| {
        (&it.rule, &it.identity, &it.location.path)
    });
    cancel(&mut old, &mut new, |&Defect { finding: it, .. }| (&it.rule, &it.identity));
    cancel(&mut old, &mut new, |&Defect { finding: it, .. }| {
        (&it.rule, &it.identity.code, &it.location.path, it.identity.scope.rsplit('.').next())
    });
    cancel(&mut old, &mut new, |&Defect { finding: it, .. }| (&it.rule, it.body));
    // The helper that leads to the site has another name.
    cancel(&mut old, &mut new, |&Defect { finding: it, site, .. }| {
        (&it.rule, &it.location.path, &it.identity.scope, site)
    });
    let kept: BTreeSet<_> = new.into_iter().map(|it| it.indices).collect();
    for (file, checked) in now.iter_mut().enumerate() {
        let findings = std::mem::take(&mut checked.findings).into_iter().enumerate();
        let first_new = |(index, mut finding): (usize, Finding)| {
            let &(.., member) = kept.range((file, index, 0)..(file, index + 1, 0)).next()?;
            Some(if member == 0 { finding } else { finding.merged.swap_remove(member - 1) })
        };
        checked.findings = findings.filter_map(first_new).collect();
    }
}

type Listed<'c> = (&'c Path, &'c Test);

fn tests(files: &[Checked], is_skipped: bool) -> Vec<Listed<'_>> {
    let all =
        files.iter().flat_map(|file| file.tests.iter().flatten().map(|test| (&*file.path, test)));
    all.filter(|(_, test)| test.is_skipped == is_skipped).collect()
}

fn own_name(test: &Test) -> &str {
    test.name.rsplit("::").next().unwrap_or_default()
}

/// The bodies of the functions in the new files that run no test, such as one that has lost its prefix.
fn bodies_in_new_files(before: &[Checked], now: &[Checked]) -> BTreeSet<Digest> {
    let old: BTreeSet<_> = before.iter().map(|it| &it.path).collect();
    let runs_none = |file: &Checked| file.tests.as_ref().is_some_and(Vec::is_empty);
    let new = now.iter().filter(|it| runs_none(it) && !old.contains(&it.path));
    let modules =
        new.filter_map(|it| Module::new(it.path.clone(), std::fs::read(&it.path).ok()?).ok());
    modules
        .flat_map(|it| Vec::from_iter(Definition::all_in(&it).map(Test::digest_of_body)))
        .collect()
}

/// Whether its file has a function of its name, or one with its body.
fn is_still_defined(path: &Path, test: &Test) -> bool {
    let text = std::fs::read(path).unwrap_or_default();
    let is_it = |it: Definition| {
        it.name() == own_name(test).as_bytes() || Test::digest_of_body(it) == test.body
    };
    Module::new(path.into(), text).is_ok_and(|module| Definition::all_in(&module).any(is_it))
}

/// The tests that ran before and don't now. One that has only moved, or has another name, still runs.
pub fn stopped_tests(before: &[Checked], now: &[Checked]) -> Vec<StoppedTest> {
    let (mut old, mut new) = (tests(before, false), tests(now, false));
    cancel(&mut old, &mut new, |&(path, test): &Listed| (path, &test.name));
    let skipped: BTreeSet<_> =
        tests(now, true).into_iter().map(|(path, test)| (path, &test.name)).collect();
    let is_skipped = |&(path, test): &Listed| skipped.contains(&(path, &test.name));
    let mut stopped: Vec<_> = old.extract_if(.., |it| is_skipped(it)).collect();
    cancel(&mut old, &mut new, |&(_, test): &Listed| test.body);
    // Edited, and also moved to another file or another class.
    cancel(&mut old, &mut new, |&(_, test): &Listed| &test.name);
    cancel(&mut old, &mut new, |&(path, test): &Listed| (path, own_name(test)));
    stopped.extend(old);
    stopped.sort_by_key(|&(path, test)| (path, &test.name));
    let mut newly_skipped = tests(now, true);
    cancel(&mut tests(before, true), &mut newly_skipped, |&(_, test): &Listed| test.body);
    let moved = bodies_in_new_files(before, now);
    let describe = |listed @ (path, test): Listed| {
        let is_skipped_copy = |(_, other): Listed| other.body == test.body;
        let why = if is_skipped(&listed) || newly_skipped.iter().copied().any(is_skipped_copy) {
            "skipped"
        } else if moved.contains(&test.body) || is_still_defined(path, test) {
            "uncollected"
        } else {
            "deleted"
        };
        StoppedTest { path: path.to_owned(), name: test.name.clone(), why }
    };
    stopped.into_iter().map(describe).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_item_cancels_one_partner() {
        let (mut old, mut new) = (vec![1, 1, 2, 3], vec![1, 3, 3, 4]);
        super::cancel(&mut old, &mut new, |&it| it);
        assert_eq!((old, new), (vec![1, 2], vec![3, 4]));
    }
}
