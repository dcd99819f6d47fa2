//! The path under which a baseline knows a file, through whichever symlinks or worktree it is named.

use std::path::{Path, PathBuf};

use crate::git::{checkout_of, checkout_top};

pub(super) struct Paths {
    /// The one that holds the baseline.
    pub(super) folder: PathBuf,
    /// That folder and those around it, each with its path without symlinks.
    around: Vec<(PathBuf, PathBuf)>,
    worktrees: Option<(PathBuf, PathBuf)>,
}

/// The tops of the checkouts around two folders, if they are two worktrees of one repository.
fn worktrees(own: &Path, other: &Path) -> Option<(PathBuf, PathBuf)> {
    let real_top = |folder: &Path| dunce::canonicalize(checkout_top(folder)?).ok();
    if real_top(own) == real_top(other) {
        return None;
    }
    let (own_top, own_repository) = checkout_of(own)?;
    let (other_top, other_repository) = checkout_of(other)?;
    (own_repository == other_repository).then_some((own_top, other_top))
}

impl Paths {
    pub(super) fn new(folder: &Path, working_directory: &Path) -> Self {
        let resolved = |it: &Path| Some((it.to_owned(), dunce::canonicalize(it).ok()?));
        Self {
            folder: folder.to_owned(),
            around: folder.ancestors().filter_map(resolved).collect(),
            worktrees: worktrees(working_directory, folder),
        }
    }

    pub(super) fn key(&self, file: &Path) -> String {
        let moved = self
            .worktrees
            .as_ref()
            .and_then(|(own, other)| Some(other.join(file.strip_prefix(own).ok()?)));
        let file =
            moved.or_else(|| self.as_reached_from_here(file)).unwrap_or_else(|| file.to_owned());
        let relative = pathdiff::diff_paths(&file, &self.folder).unwrap_or(file);
        relative.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
    }

    /// The file's path through the same symlinks as the baseline's, if it goes through others.
    fn as_reached_from_here(&self, file: &Path) -> Option<PathBuf> {
        if file.starts_with(&self.folder) {
            return None;
        }
        for folder in file.ancestors().skip(1).take_while(|it| !self.folder.starts_with(it)) {
            let Ok(real) = dunce::canonicalize(folder) else { continue };
            if let Some((written, _)) = self.around.iter().find(|(_, own)| *own == real) {
                return Some(written.join(file.strip_prefix(folder).ok()?));
            }
        }
        None
    }
}
