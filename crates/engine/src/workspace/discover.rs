//! Which files are checked.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use testvet_python::internal::files_of;

use crate::problem::Problem;
use crate::workspace::Workspace;

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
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
        let (mut files, mut problems) = (Vec::new(), Vec::new());
        let mut add = |result: Result<PathBuf, Problem>| {
            result.map_or_else(|problem| problems.push(problem), |file| files.push(file))
        };
        for path in paths.iter().map(|path| self.absolute(path)) {
            match path.is_dir() {
                true => self.walk(&path, filters_named_files, &mut add),
                false => self
                    .named_file(&path, filters_named_files)
                    .transpose()
                    .into_iter()
                    .for_each(&mut add),
            }
        }
        self.check_selection()?;
        Ok((distinct(files), problems))
    }

    fn named_file(&self, path: &Path, is_filtered: bool) -> Result<Option<PathBuf>, Problem> {
        let settings = self.settings_for(path)?;
        if !self.options.overlay.contains_key(path) {
            path.metadata().map_err(|error| {
                Problem::in_file(path, format!("cannot read the file: {error}"))
            })?;
        }
        if is_filtered {
            let is_given =
                has_extension(path, &["py"]) && settings.includes(path) && !self.is_ignored(path);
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
        let working_directory = Some(self.options.working_directory.as_path())
            .filter(|folder| path.starts_with(folder));
        let top = path
            .ancestors()
            .find(|folder| folder.join(".git").exists())
            .or(working_directory)
            .or(path.parent())
            .unwrap_or(path);
        let relative = path.strip_prefix(top).unwrap_or(path);
        path.ancestors()
            .skip(1)
            .take_while(|&folder| folder != top && folder.starts_with(top))
            .any(is_skipped_folder)
            || walker(top)
                .build_matchers()
                .iter_mut()
                .any(|matcher| matcher.matched(relative, path.is_dir()).is_ignore())
    }

    fn walk(&self, root: &Path, is_filtered: bool, add: &mut impl FnMut(Result<PathBuf, Problem>)) {
        if let Err(problem) = self.settings_in(root).and_then(|it| it.check_pytest_settings(root)) {
            return add(Err(problem));
        }
        if is_filtered && self.is_ignored(root) {
            return;
        }
        let is_wanted =
            |entry: &ignore::DirEntry| match entry.file_type().is_some_and(|kind| kind.is_dir()) {
                true => !is_skipped_folder(entry.path()),
                false => has_extension(entry.path(), &["py"]),
            };
        // What an excluded folder holds, even a configuration of its own, doesn't matter. The walk is depth first.
        let mut excluded: Option<PathBuf> = None;
        for entry in walker(root).filter_entry(is_wanted).build() {
            let (path, is_folder) = match entry {
                Ok(entry) if entry.depth() == 0 => continue,
                Ok(entry) => (
                    entry.path().to_owned(),
                    Ok(entry.file_type().is_some_and(|kind| kind.is_dir())),
                ),
                Err(error) => match unreadable(&error) {
                    Some((path, why)) => (path.to_owned(), Err(why)),
                    None => continue,
                },
            };
            if excluded.as_ref().is_some_and(|folder| path.starts_with(folder)) {
                continue;
            }
            match (self.settings_for(&path), is_folder) {
                (Err(problem), _) => add(Err(problem)),
                (Ok(settings), Ok(true)) => {
                    let is_left_out = settings.excludes(&path)
                        || files_of(&settings.project).is_passed_over(&path);
                    excluded = if is_left_out { Some(path) } else { None };
                }
                (Ok(settings), Ok(false)) if settings.includes(&path) => add(Ok(path)),
                (Ok(_), Ok(false)) => {}
                (Ok(settings), Err(why)) => {
                    let is_test_file = has_extension(&path, &["py"]) && settings.includes(&path);
                    if is_test_file || path.is_dir() && !settings.excludes(&path) {
                        add(Err(Problem::in_file(&path, format!("cannot read the file: {why}"))));
                    }
                }
            }
        }
    }
}

/// The path that a walk could not read, and why. A symlink loop loses nothing, so it is no error.
fn unreadable(error: &ignore::Error) -> Option<(&Path, String)> {
    match error {
        ignore::Error::WithPath { path, err } => Some((
            path,
            std::error::Error::source(err.io_error()?).map_or(err.to_string(), ToString::to_string),
        )),
        ignore::Error::WithDepth { err, .. } => unreadable(err),
        _ => None,
    }
}

/// Sorts the files, and keeps one path for each, preferring the one without symlinks.
fn distinct(mut files: Vec<PathBuf>) -> Vec<PathBuf> {
    files.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    files.dedup_by(|a, b| a.as_os_str() == b.as_os_str());
    let resolve = |path: &Path| dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let mut linked_folders = HashMap::new();
    let mut targets = HashSet::new();
    let mut is_repeat = |file: &PathBuf| {
        let folder = file.parent().unwrap_or(file);
        let is_linked = *linked_folders
            .entry(folder.as_os_str().to_owned())
            .or_insert_with(|| resolve(folder) != folder);
        let Some(target) = (is_linked || file.is_symlink()).then(|| resolve(file)) else {
            return false;
        };
        target != *file
            && files.binary_search_by(|other| other.as_os_str().cmp(target.as_os_str())).is_ok()
            || !targets.insert(target)
    };
    let mut repeats = files.iter().map(&mut is_repeat).collect::<Vec<_>>().into_iter();
    files.retain(|_| repeats.next() != Some(true));
    files
}
