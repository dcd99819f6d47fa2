//! The selected packs and the declared rows that could not have found anything, and why.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use testvet_python::{Budget, Project, Role};
use testvet_python::{Suite, Trace, Truth};

use super::Workspace;
use super::checking::contain_panic;
use super::settings::Settings;
use crate::problem::Problem;
use crate::query::Requirement;
use crate::rule::Rule;

/// Why a rule can't apply to a file. Of several, the last in this order says the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Idleness {
    /// `per-file-ignores` turns it off.
    TurnedOff,
    /// It is about parallel tests, and the file has no test at all.
    NoTests,
    /// It is about parallel tests, and each test runs in one thread.
    SerialTests,
}

impl Workspace {
    /// The packs of which no selected rule can apply to any of the files.
    pub fn idle_packs(&self, files: &[PathBuf]) -> Vec<(String, Idleness)> {
        // `None` once a pack is known to apply.
        let mut packs = BTreeMap::<String, Option<Idleness>>::new();
        let (mut last_seen, mut about_threads) = (None, BTreeMap::new());
        for path in files {
            let Ok(settings) = self.settings_for(path) else { return Vec::new() };
            // Most runs are decided by their first file.
            let is_decided = packs.values().all(Option::is_none);
            if is_decided && last_seen == Some(Arc::as_ptr(&settings)) {
                continue;
            }
            last_seen = Some(Arc::as_ptr(&settings));
            let enabled = settings.enabled_for(path);
            let mut idleness_of_tests = None;
            for source in settings.catalog.rules.iter().filter(|it| !it.is_raised_by_engine()) {
                let Some((pack, rule)) = source.pack().zip(settings.rules.position(source.id()))
                else {
                    continue;
                };
                let verdict = packs.entry(pack.to_owned()).or_insert(Some(Idleness::TurnedOff));
                let Some(so_far) = *verdict else { continue };
                if !enabled.contains(&rule) {
                    continue;
                }
                *verdict = None;
                let is_about_threads =
                    *about_threads.entry(Arc::as_ptr(source)).or_insert_with(|| {
                        settings.rules.compile_one(source).is_ok_and(needs_parallel_test)
                    });
                if is_about_threads {
                    let idleness = idleness_of_tests.get_or_insert_with(|| {
                        contain_panic(path, || why_none_is_parallel(&settings, path))
                            .unwrap_or(None)
                    });
                    *verdict = idleness.map(|it| it.max(so_far));
                }
            }
        }
        packs.into_iter().filter_map(|(pack, idleness)| Some((pack, idleness?))).collect()
    }

    /// Whether the selection is empty for every file, as `select = []` leaves it.
    pub fn selects_nothing(&self, files: &[PathBuf]) -> bool {
        let is_empty = |path: &PathBuf| {
            self.settings_for(path).is_ok_and(|settings| {
                settings.rules.sources.iter().all(|it| it.is_raised_by_engine())
            })
        };
        !files.is_empty() && files.iter().all(is_empty)
    }

    /// What is wrong with each name in a configuration's rows that the project's own module lacks.
    pub fn misnamed_rows(&self, files: &[PathBuf]) -> BTreeSet<String> {
        let (mut complaints, mut seen) = (BTreeSet::new(), BTreeSet::new());
        for path in files {
            let Ok(settings) = self.settings_for(path) else { continue };
            if !seen.insert(Arc::as_ptr(&settings)) {
                continue;
            }
            let project = Project::new(&settings.files, path);
            complaints.extend(settings.declared_names.iter().filter_map(|name| {
                let (module, part) = project.missing_part(name)?;
                Some(format!("the configuration names `{name}`, but `{module}` has no `{part}`"))
            }));
        }
        complaints
    }
}

fn needs_parallel_test(rule: Rule) -> bool {
    let without_one = &mut |it: &Requirement| !matches!(it, Requirement::ParallelTest);
    !rule.queries.main.iter().any(|pattern| pattern.requirement.is_met(without_one))
}

/// `None` if some test of the file may run in several threads.
fn why_none_is_parallel(settings: &Settings, path: &Path) -> Result<Option<Idleness>, Problem> {
    let (project, budget) = (&Project::new(&settings.files, path), &Budget::default());
    let module = project.checked_module().map_err(|refusal| Problem::in_file(path, refusal))?;
    let suite = Suite::new(project, module, budget);
    let mut idleness = Idleness::NoTests;
    for statement in module.top_level_statements() {
        for test in suite.entries(statement).into_iter().filter(|it| it.role == Role::Test) {
            budget.allow_for_entry();
            idleness = Idleness::SerialTests;
            let mut trace = Trace::of(suite.clone(), test, None);
            for case in 0..trace.case_count() {
                trace.follow_case(case);
                if trace.runs_in_parallel() != Truth::No || budget.is_exhausted() {
                    return Ok(None);
                }
            }
        }
    }
    Ok(Some(idleness))
}
