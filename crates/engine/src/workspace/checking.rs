//! Checks a file under its settings, or recalls its result from the cache.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use testvet_python::{Project, Reads};

use super::Workspace;
use super::cache::Cache;
use super::settings::Settings;
use crate::check::Check;
use crate::check::checked::Checked;
use crate::check::judge::explain::{Explained, Explaining};
use crate::problem::Problem;

impl Workspace {
    /// Checks one file. A panic is a problem with that file, and the others can still be checked.
    pub fn check(&self, path: &Path) -> Result<Checked, Problem> {
        contain_panic(path, || {
            let settings = self.settings_to_check(path)?;
            Ok(settings.finish(settings.check_or_recall(path)?))
        })
    }

    /// Checks a file, and says what became of each match on a line of it, or of one of its helpers.
    pub fn explain(
        &self,
        file: &Path,
        target: &Path,
        line: u32,
    ) -> Result<(Checked, Explained), Problem> {
        contain_panic(file, || {
            let settings = self.settings_to_check(file)?;
            let project = Project::new(&settings.files, file);
            if !project.is_followed(target) {
                return Ok(Default::default());
            }
            let explaining = Explaining::new(target.to_owned(), line);
            let check = Check { explaining: Some(&explaining), ..settings.new_check(file)? };
            let checked = settings.finish(check.run(&project)?);
            let mut explained = explaining.found.take();
            explained.hidden.extend(checked.accepted.iter().map(|it| (it.clone(), "the baseline")));
            Ok((checked, explained))
        })
    }

    pub(super) fn settings_to_check(&self, path: &Path) -> Result<Arc<Settings>, Problem> {
        let settings = self.settings_for(path)?;
        settings.check_pytest_settings(path.parent().unwrap_or(path))?;
        Ok(settings)
    }

    /// Keeps the results so far for later runs, if there is a cache.
    pub fn save_cache(&self) {
        for settings in self.loaded() {
            if let Some(cache) = settings.cache.get()
                && !settings.files.has_seen_a_change()
            {
                cache.save();
            }
        }
    }
}

impl Settings {
    fn new_check(&self, path: &Path) -> Result<Check<'_>, Problem> {
        Ok(Check {
            rules: self.rules.compiled()?,
            enabled: self.enabled_for(path),
            known_ids: self.catalog.rules.iter().map(|source| source.id()).collect(),
            is_exhaustive: self.options.is_exhaustive,
            lists_tests: self.options.lists_tests,
            explaining: None,
        })
    }

    pub(super) fn check_and_record(&self, path: &Path) -> (Result<Checked, Problem>, Reads) {
        let project = Project::new(&self.files, path).recording();
        (self.new_check(path).and_then(|it| it.run(&project)), project.into_reads())
    }

    fn check_or_recall(&self, path: &Path) -> Result<Checked, Problem> {
        let options = &self.options;
        // An exhaustive run is the reference for the cache too.
        let Some(folder) = options.cache_folder.as_ref().filter(|_| !options.is_exhaustive) else {
            return self.new_check(path)?.run(&Project::new(&self.files, path));
        };
        let cache = self.cache.get_or_init(|| Cache::open(folder, self.digest, options.is_past));
        if let Some(known) = cache.get(path, &self.files)
            && (!options.lists_tests || known.as_ref().is_ok_and(|it| it.tests.is_some()))
        {
            return known;
        }
        let (result, reads) = self.check_and_record(path);
        // To list its tests a file is parsed, and perhaps refused, where a plain check passes over it.
        if result.is_ok() || !options.lists_tests {
            cache.put(path, &result, reads);
        }
        result
    }

    /// Applies the baseline and the exclusions, which a kept result doesn't rest on.
    pub(super) fn finish(&self, mut checked: Checked) -> Checked {
        checked.selected = Some(self.rules.clone());
        let is_excluded = |path: &PathBuf| *path != checked.path && self.excludes(path);
        checked.problems.retain(|problem| !problem.path.as_ref().is_some_and(is_excluded));
        if let Some(baseline) = &self.baseline {
            baseline.apply(&mut checked);
        }
        checked
    }
}

pub(super) fn contain_panic<T>(
    path: &Path,
    work: impl FnOnce() -> Result<T, Problem>,
) -> Result<T, Problem> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let why = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied())
            .unwrap_or("no reason given");
        Err(Problem::in_file(path, format!("internal error: {why}"))
            .with_help("this is a bug in testvet; please report it with the file".to_owned()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_problem_with_its_file() {
        let problem =
            contain_panic::<()>(Path::new("/test_a.py"), || panic!("index {} is out of range", 3))
                .unwrap_err();
        assert_eq!(problem.path.as_deref(), Some(Path::new("/test_a.py")));
        assert_eq!(problem.message, "internal error: index 3 is out of range");
    }
}
