//! `--exclude` and `--extend-exclude`, which mean what ruff's do.

use std::path::{Path, PathBuf};

use globset::{Glob, GlobSet};

use crate::problem::Problem;

/// Globs from the command line. Each is a path from the working directory, or a name at any depth.
pub(crate) struct Exclusion {
    working_directory: PathBuf,
    paths: GlobSet,
    names: GlobSet,
}

impl Exclusion {
    pub(crate) fn new<'p>(
        patterns: impl Iterator<Item = &'p String>,
        working_directory: &Path,
    ) -> Result<Self, Problem> {
        let base = PathBuf::from(globset::escape(&working_directory.to_string_lossy()));
        let (mut paths, mut names) = (Vec::new(), Vec::new());
        for pattern in patterns {
            let invalid = |error: globset::Error| {
                Problem::new(format!("invalid glob `{pattern}` to exclude: {}", error.kind()))
            };
            let path = path_clean::clean(base.join(pattern));
            let path = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
            paths.push(Glob::new(&path).map_err(invalid)?);
            names.push(Glob::new(pattern).map_err(invalid)?);
        }
        Ok(Self {
            working_directory: working_directory.to_owned(),
            paths: GlobSet::new(paths).map_err(Problem::new)?,
            names: GlobSet::new(names).map_err(Problem::new)?,
        })
    }

    /// Whether a glob matches the path, or a folder on the way to it from the working directory.
    pub(crate) fn covers(&self, path: &Path) -> bool {
        if self.paths.is_empty() {
            return false;
        }
        let mut way = path.ancestors().take_while(|it| !self.working_directory.starts_with(it));
        way.any(|it| {
            self.paths.is_match(it) || self.names.is_match(it.file_name().unwrap_or_default())
        })
    }
}
