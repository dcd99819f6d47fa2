//! Which files are checked.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use crate::problem::Problem;
use crate::workspace::Workspace;

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

/// Hidden folders, as pytest skips them, and those that hold other people's code.
fn is_skipped_folder(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().as_encoded_bytes();
    name.starts_with(b".")
        || matches!(name, b"site-packages" | b"node_modules" | b"__pycache__")
        || folder.join("pyvenv.cfg").exists()
        || folder.join("conda-meta").exists()
}

fn walker(root: &Path) -> WalkBuilder {
    let mut builder = WalkBuilder::new(root);
    builder.hidden(false).ignore(false).follow_links(true);
    builder
}

impl Workspace {
    /// The files that some paths stand for, in order and each once, and the problems with those paths.
    /// Fails if the selection is wrong.
    pub fn discover(
        &self,
        paths: &[PathBuf],
        filters_named_files: bool,
    ) -> Result<(Vec<PathBuf>, Vec<Problem>), Problem> {
        let mut results = Vec::new();
        for path in paths.iter().map(|path| self.absolute(path)) {
            let named = || self.named_file(&path, filters_named_files).transpose();
            match path.is_dir() {
                true => results.extend(self.walk(&path, filters_named_files)),
                false => results.extend(named()),
            }
        }
        self.check_selection()?;
        let mut problems = Vec::new();
        let files =
            results.into_iter().filter_map(|result| result.map_err(|problem| problems.push(problem)).ok()).collect();
        Ok((distinct(files), problems))
    }

    fn named_file(&self, path: &Path, is_filtered: bool) -> Result<Option<PathBuf>, Problem> {
        let settings = self.settings_for(path)?;
        if !self.options.overlay.contains_key(path) {
            path.metadata().map_err(|error| Problem::in_file(path, format!("cannot read the file: {error}")))?;
        }
        if is_filtered {
            let is_given = has_extension(path, &["py"]) && settings.includes(path) && !self.is_ignored(path);
            return Ok(is_given.then(|| path.to_owned()));
        }
        let kind = match path.extension() {
            _ if has_extension(path, &["pyx", "pxd", "pxi"]) => "Cython",
            _ if has_extension(path, &["ipynb"]) => "a notebook",
            Some(_) if !has_extension(path, &["py", "pyi", "pyw"]) => "not a Python file",
            _ => return Ok(Some(path.to_owned())),
        };
        Err(Problem::in_file(path, format!("this is {kind}, and testvet only reads Python source")))
    }

    /// Whether a walk from the top of the repository would pass over this path.
    fn is_ignored(&self, path: &Path) -> bool {
        let working_directory =
            Some(self.options.working_directory.as_path()).filter(|folder| path.starts_with(folder));
        let top = path
            .ancestors()
            .find(|folder| folder.join(".git").exists())
            .or(working_directory)
            .or(path.parent())
            .unwrap_or(path);
        let relative = path.strip_prefix(top).unwrap_or(path);
        path.ancestors().skip(1).take_while(|&folder| folder != top && folder.starts_with(top)).any(is_skipped_folder)
            || walker(top)
                .build_matchers()
                .iter_mut()
                .any(|matcher| matcher.matched(relative, path.is_dir()).is_ignore())
    }

    fn walk(&self, root: &Path, is_filtered: bool) -> Vec<Result<PathBuf, Problem>> {
        if let Err(problem) = self.settings_in(root) {
            return vec![Err(problem)];
        }
        if is_filtered && self.is_ignored(root) {
            return Vec::new();
        }
        let is_wanted = |entry: &ignore::DirEntry| match entry.file_type().is_some_and(|kind| kind.is_dir()) {
            true => !is_skipped_folder(entry.path()),
            false => has_extension(entry.path(), &["py"]),
        };
        let mut results = Vec::new();
        // What an excluded folder holds, even a configuration of its own, doesn't matter. The walk is depth first.
        let mut excluded: Option<PathBuf> = None;
        for entry in walker(root).filter_entry(is_wanted).build() {
            let (path, error) = match entry {
                Ok(entry) if entry.depth() == 0 => continue,
                Ok(entry) => (entry.path().to_owned(), Ok(entry.file_type().is_some_and(|kind| kind.is_dir()))),
                Err(error) => match unreadable(&error) {
                    Some((path, why)) => (path.to_owned(), Err(why)),
                    None => continue,
                },
            };
            if excluded.as_ref().is_some_and(|folder| path.starts_with(folder)) {
                continue;
            }
            match (self.settings_for(&path), error) {
                (Err(problem), _) => results.push(Err(problem)),
                (Ok(settings), Ok(true)) => excluded = settings.excludes(&path).then_some(path),
                (Ok(settings), Ok(false)) => results.extend(settings.includes(&path).then_some(Ok(path))),
                (Ok(settings), Err(why)) => {
                    let matters = path.is_dir() && !settings.excludes(&path)
                        || has_extension(&path, &["py"]) && settings.includes(&path);
                    results
                        .extend(matters.then(|| Err(Problem::in_file(&path, format!("cannot read the file: {why}")))));
                }
            }
        }
        results
    }
}

/// The path that a walk could not read, and why. A symlink loop loses nothing, so it is no error.
fn unreadable(error: &ignore::Error) -> Option<(&Path, String)> {
    match error {
        ignore::Error::WithPath { path, err } => {
            Some((path, std::error::Error::source(err.io_error()?).map_or(err.to_string(), ToString::to_string)))
        }
        ignore::Error::WithDepth { err, .. } => unreadable(err),
        _ => None,
    }
}

/// Keeps one path for each file, preferring the one without symlinks.
fn distinct(files: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut folders = HashMap::new();
    let mut by_target = BTreeMap::new();
    for file in files {
        let resolve = |path: &Path| dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let target = match (file.parent(), file.file_name()) {
            (Some(folder), Some(name)) if !file.is_symlink() => {
                folders.entry(folder.to_owned()).or_insert_with(|| resolve(folder)).join(name)
            }
            _ => resolve(&file),
        };
        let candidate = (file != target, file.into_os_string());
        let best = by_target.entry(target.into_os_string()).or_insert_with(|| candidate.clone());
        *best = candidate.min(best.clone());
    }
    let mut files: Vec<_> = by_target.into_values().map(|(_, file)| file).collect();
    files.sort();
    files.into_iter().map(PathBuf::from).collect()
}
