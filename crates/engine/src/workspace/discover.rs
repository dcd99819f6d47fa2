//! Which files are checked.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use ignore::{IncrementalIgnore, WalkBuilder};
use rustc_hash::FxHashMap;
use testvet_python::is_sidecar;

use super::Workspace;
use super::settings::Settings;
use crate::git::checkout_top;
use crate::problem::Problem;

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

fn is_python(path: &Path) -> bool {
    has_extension(path, &["py"]) && !is_sidecar(path.file_name().unwrap_or_default())
}

/// Hidden folders, as pytest skips them, and those that hold other people's code.
fn is_skipped_folder(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().as_encoded_bytes();
    name.starts_with(b".")
        || matches!(name, b"site-packages" | b"node_modules" | b"__pycache__")
        || folder.join("pyvenv.cfg").exists()
        || folder.join("conda-meta").exists()
}

/// Whether a walk stays out of a folder, by the settings of the folder around it.
fn is_left_out(folder: &Path, outer: &Settings) -> bool {
    outer.excludes_folder(folder) || outer.files.is_passed_over(folder)
}

fn walker(root: &Path) -> WalkBuilder {
    let mut builder = WalkBuilder::new(root);
    builder.hidden(false).ignore(false).follow_links(true);
    builder
}

fn cannot_read(path: &Path, why: impl std::fmt::Display) -> Problem {
    Problem::in_file(path, format!("cannot read the file: {why}"))
}

impl Workspace {
    /// The files that some paths stand for, in order and each once, and the problems with those
    /// paths. Fails if the selection is wrong.
    pub fn discover(
        &self,
        paths: &[PathBuf],
        filters_named_files: bool,
    ) -> Result<(Vec<PathBuf>, Vec<Problem>), Problem> {
        let mut filter = Filter::new(self);
        let mut found = Vec::new();
        for path in paths.iter().map(|path| self.absolute(path)) {
            let is_folder = path.is_dir();
            if filters_named_files && filter.passes_over(&path, is_folder) {
                continue;
            }
            if is_folder {
                self.walk(&path, &mut found);
            } else {
                found.extend(self.named_file(path, filters_named_files).transpose());
            }
        }
        self.check_selection()?;
        let (mut files, mut problems) = (Vec::new(), Vec::new());
        for result in found {
            match result {
                Ok(file) => files.push(file),
                Err(problem) => problems.push(problem),
            }
        }
        Ok((distinct(files), problems))
    }

    fn named_file(&self, path: PathBuf, is_filtered: bool) -> Result<Option<PathBuf>, Problem> {
        let settings = self.settings_for(&path)?;
        if !self.options.overlay.contains_key(&path) {
            let is_test_id = path.to_string_lossy().contains(".py::");
            let help =
                is_test_id.then(|| "name the file alone, without `::` and a test".to_owned());
            path.metadata().map_err(|error| cannot_read(&path, error).with_help(help))?;
        }
        if is_filtered {
            let is_given = is_python(&path) && settings.includes(&path);
            return Ok(if is_given { Some(path) } else { None });
        }
        let kind = match path.extension() {
            _ if has_extension(&path, &["pyx", "pxd", "pxi"]) => "Cython",
            _ if has_extension(&path, &["ipynb"]) => "a notebook",
            Some(_) if !has_extension(&path, &["py", "pyi", "pyw"]) => "not a Python file",
            _ => return Ok(Some(path)),
        };
        let message = format!("this is {kind}, and testvet only reads Python source");
        Err(Problem::in_file(&path, message))
    }

    fn walk(&self, root: &Path, found: &mut Vec<Result<PathBuf, Problem>>) {
        if let Err(problem) = self.settings_in(root).and_then(|it| it.check_pytest_settings(root)) {
            return found.push(Err(problem));
        }
        let is_folder = |entry: &ignore::DirEntry| entry.file_type().is_some_and(|it| it.is_dir());
        let is_wanted = move |entry: &ignore::DirEntry| {
            if is_folder(entry) {
                !is_skipped_folder(entry.path())
            } else {
                is_python(entry.path())
            }
        };
        // The walk is depth first. Nothing in an excluded folder matters, even a configuration.
        let mut excluded: Option<PathBuf> = None;
        for entry in walker(root).filter_entry(is_wanted).build() {
            let (path, kind) = match entry {
                Ok(entry) if entry.depth() == 0 => continue,
                Ok(entry) if is_folder(&entry) => (entry.into_path(), Entry::Folder),
                Ok(entry) => (entry.into_path(), Entry::File),
                Err(error) => match unreadable(&error) {
                    Some((path, why)) => (path.to_owned(), Entry::Unreadable(why)),
                    None => continue,
                },
            };
            if excluded.as_ref().is_some_and(|folder| path.starts_with(folder)) {
                continue;
            }
            match (self.settings_for(&path), kind) {
                (Err(problem), _) => found.push(Err(problem)),
                (Ok(outer), Entry::Folder) if is_left_out(&path, &outer) => excluded = Some(path),
                (Ok(settings), Entry::File) if settings.includes(&path) => found.push(Ok(path)),
                (Ok(settings), Entry::Unreadable(why)) => {
                    let is_test_file = is_python(&path) && settings.includes(&path);
                    if is_test_file || path.is_dir() && !settings.excludes_folder(&path) {
                        found.push(Err(cannot_read(&path, why)));
                    }
                }
                (Ok(_), Entry::Folder | Entry::File) => {}
            }
        }
    }
}

enum Entry {
    File,
    Folder,
    Unreadable(String),
}

/// Tells whether a walk from the top of the repository would reach a path. It looks at each folder,
/// and reads each ignore file, once.
struct Filter<'w> {
    workspace: &'w Workspace,
    /// For each folder, the top of its repository. `None` if a walk doesn't enter the folder.
    tops: FxHashMap<OsString, Option<PathBuf>>,
    /// What git ignores under each top.
    ignored: FxHashMap<PathBuf, Vec<IncrementalIgnore>>,
}

impl<'w> Filter<'w> {
    fn new(workspace: &'w Workspace) -> Self {
        Self { workspace, tops: FxHashMap::default(), ignored: FxHashMap::default() }
    }

    fn passes_over(&mut self, path: &Path, is_folder: bool) -> bool {
        if is_sidecar(path.file_name().unwrap_or_default()) {
            return true;
        }
        let folder = if is_folder { path } else { path.parent().unwrap_or(path) };
        if !self.tops.contains_key(folder.as_os_str()) {
            self.tops.insert(folder.into(), self.top_above(folder));
        }
        let Some(top) = &self.tops[folder.as_os_str()] else { return true };
        let relative = path.strip_prefix(top).unwrap_or(path);
        let matchers =
            self.ignored.entry(top.clone()).or_insert_with(|| walker(top).build_matchers());
        matchers.iter_mut().any(|matcher| matcher.matched(relative, is_folder).is_ignore())
    }

    fn top_above(&self, folder: &Path) -> Option<PathBuf> {
        let start = self.workspace.options.working_directory.as_path();
        let outside_git = if folder.starts_with(start) { start } else { folder };
        let top = checkout_top(folder).unwrap_or(outside_git);
        // A submodule has a top of its own, and the project around it may still exclude it.
        let first = if top.starts_with(start) { start } else { top };
        let way: Vec<_> = folder.ancestors().take_while(|&it| it != first).collect();
        // From the outside in, so that no configuration in an excluded folder is read.
        for step in way.into_iter().rev() {
            let is_below_top = !top.starts_with(step);
            if is_below_top && is_skipped_folder(step) {
                return None;
            }
            // A broken configuration is reported for the files that use it.
            let Ok(outer) = self.workspace.settings_for(step) else { continue };
            if outer.excludes_folder(step) || is_below_top && is_left_out(step, &outer) {
                return None;
            }
        }
        Some(top.to_owned())
    }
}

/// The path that a walk could not read, and why. A symlink loop loses nothing, so it is no error.
fn unreadable(error: &ignore::Error) -> Option<(&Path, String)> {
    match error {
        ignore::Error::WithPath { path, err } => {
            let cause = std::error::Error::source(err.io_error()?);
            Some((path, cause.map_or(err.to_string(), ToString::to_string)))
        }
        ignore::Error::WithDepth { err, .. } => unreadable(err),
        _ => None,
    }
}

/// Whether a folder or one around it is a symlink. `known` saves asking about any of them twice.
fn is_through_link<'p>(folder: &'p Path, known: &mut FxHashMap<&'p OsStr, bool>) -> bool {
    let new: Vec<_> =
        folder.ancestors().take_while(|it| !known.contains_key(it.as_os_str())).collect();
    let mut is_linked = folder.ancestors().nth(new.len()).is_some_and(|it| known[it.as_os_str()]);
    for step in new.into_iter().rev() {
        is_linked = is_linked || step.is_symlink();
        known.insert(step.as_os_str(), is_linked);
    }
    is_linked
}

/// Sorts the files, and keeps one path for each, preferring the one without symlinks.
fn distinct(mut files: Vec<PathBuf>) -> Vec<PathBuf> {
    files.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    files.dedup_by(|a, b| a.as_os_str() == b.as_os_str());
    let mut linked_folders = FxHashMap::default();
    let mut targets = HashSet::new();
    let mut kept = Vec::new();
    for file in &files {
        let folder = file.parent().unwrap_or(file);
        if is_through_link(folder, &mut linked_folders) || file.is_symlink() {
            let target = dunce::canonicalize(file).unwrap_or_else(|_| file.clone());
            let is_listed = files.binary_search_by(|it| it.as_os_str().cmp(target.as_os_str()));
            if target != *file && is_listed.is_ok() || !targets.insert(target) {
                continue;
            }
        }
        kept.push(file.clone());
    }
    kept
}
