//! Globs for paths, and `--exclude` and `--extend-exclude`, which mean what ruff's do.

use std::path::{Path, PathBuf};

use globset::{Glob, GlobSet};

use crate::problem::Problem;

/// A glob for absolute paths, from one that starts at a folder.
pub(crate) fn glob_from(folder: &Path, pattern: &str) -> Result<Glob, globset::Error> {
    let with_slashes = |it: &str| it.replace(std::path::MAIN_SEPARATOR, "/");
    let folder = globset::escape(&with_slashes(&folder.to_string_lossy())).replace('\\', "\\\\");
    Glob::new(&with_slashes(&path_clean::clean(Path::new(&folder).join(pattern)).to_string_lossy()))
}

/// A path, and the folders on the way to it from another. Each is spelt as [`glob_from`] spells it.
pub(crate) fn way_to(path: &Path, start: &Path) -> impl Iterator<Item = PathBuf> {
    let way = path.ancestors().take_while(|it| !start.starts_with(it));
    way.map(|it| it.to_string_lossy().into_owned().into())
}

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
        let (mut paths, mut names) = (Vec::new(), Vec::new());
        for pattern in patterns {
            let invalid = |error: globset::Error| {
                Problem::new(format!("invalid glob `{pattern}` to exclude: {}", error.kind()))
            };
            paths.push(glob_from(working_directory, pattern).map_err(invalid)?);
            names.push(Glob::new(pattern.trim_end_matches('/')).map_err(invalid)?);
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
        way_to(path, &self.working_directory).any(|it| {
            self.paths.is_match(&it) || self.names.is_match(it.file_name().unwrap_or_default())
        })
    }
}
