//! What the files were at an earlier commit. Nothing here writes to the repository or its index.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bstr::ByteSlice;
use testvet_python::{Overlay, is_python_or_settings};

use crate::problem::Problem;

/// How an earlier commit differs from the working tree.
#[derive(Default)]
pub struct Past {
    pub(crate) texts: Overlay,
    pub(crate) absent: HashSet<PathBuf>,
}

struct Repository {
    top: PathBuf,
}

fn git(folder: &Path, arguments: &[&str], input: Vec<u8>) -> Result<Vec<u8>, Problem> {
    let failed = |error| Problem::new(format!("cannot run git: {error}"));
    let mut command = Command::new("git");
    // A hook is given these for the top of its checkout, and they would hold in any other folder too.
    if checkout_top(folder).is_some() {
        command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    }
    let mut child = command
        .arg("--no-optional-locks")
        .args(arguments)
        .current_dir(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(failed)?;
    let stdin = child.stdin.take();
    std::thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(&input)));
    let output = child.wait_with_output().map_err(failed)?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(Problem::new(format!("git: {}", output.stderr.trim_ascii().as_bstr())))
}

impl Repository {
    fn around(folder: &Path) -> Result<Self, Problem> {
        // A relative answer keeps whatever symlinks the folder was named through.
        let up = git(folder, &["rev-parse", "--show-cdup"], Vec::new())?;
        Ok(Self { top: path_clean::clean(folder.join(up.trim_ascii().to_path_lossy())) })
    }

    fn run(&self, arguments: &[&str]) -> Result<Vec<u8>, Problem> {
        git(&self.top, arguments, Vec::new())
    }

    fn commit(&self, name: &str) -> Option<String> {
        let found =
            self.run(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]);
        Some(found.ok()?.trim_ascii().to_str_lossy().into_owned())
    }

    fn path_of(&self, name: &[u8]) -> PathBuf {
        path_clean::clean(self.top.join(name.to_path_lossy()))
    }

    /// A submodule, or another checkout that lies in this one.
    fn nested_at(folder: &Path) -> Option<Self> {
        folder.join(".git").exists().then(|| Self { top: folder.to_owned() })
    }

    /// The files that `git ls-files` lists with a flag, and the untracked ones.
    fn files(&self, flag: &str) -> Result<Vec<PathBuf>, Problem> {
        let names = self.run(&["ls-files", "-z", "--others", "--exclude-standard", flag])?;
        let names = names.split_str("\0").filter(|name| !name.is_empty());
        Ok(names.flat_map(|it| files_at(self.path_of(it))).collect())
    }

    fn past(&self, commit: &str) -> Result<Past, Problem> {
        // Unlike `git diff`, this never refreshes the index. It may name a file that is the same.
        let changed = self.run(&["diff-index", "--raw", "-z", "--no-renames", commit, "--"])?;
        let mut past = Past::default();
        past.absent.extend(self.files("--others")?);
        let (mut paths, mut request) = (Vec::new(), Vec::new());
        let mut fields = changed.split_str("\0");
        while let (Some(header), Some(name)) = (fields.next(), fields.next()) {
            let path = self.path_of(name);
            match header.split_str(" ").collect::<Vec<_>>()[..] {
                // It is new, or was a symlink.
                [b":000000", ..] | [b":120000", b"100644" | b"100755", ..] => {
                    past.absent.extend(files_at(path));
                }
                [b":160000", _, commit, ..] => {
                    // A shallow submodule lacks that commit, and then counts as unchanged.
                    let inner = Self::nested_at(&path).map(|it| it.past(&commit.to_str_lossy()));
                    let inner = inner.and_then(Result::ok).unwrap_or_default();
                    past.texts.extend(inner.texts);
                    past.absent.extend(inner.absent);
                }
                // A file outside a sparse checkout is not there, but is not deleted either.
                [b":100644" | b":100755", mode, blob, ..]
                    if is_python_or_settings(&path) && (mode == b"000000" || path.exists()) =>
                {
                    paths.push(path);
                    request.extend([blob, b"\n"].concat());
                }
                _ => {}
            }
        }
        if paths.is_empty() {
            return Ok(past);
        }
        let blobs = git(&self.top, &["cat-file", "--batch=%(objectsize)"], request)?;
        let mut rest = &blobs[..];
        for path in paths {
            let parts = rest.split_once_str("\n").and_then(|(size, after)| {
                after.split_at_checked(size.to_str().ok()?.parse().ok()?)
            });
            let (text, after) = parts.ok_or_else(|| {
                Problem::in_file(&path, "git doesn't have this file's earlier text")
            })?;
            past.absent.remove(&path);
            past.texts.insert(path, text.to_vec());
            rest = after.get(1..).unwrap_or_default();
        }
        Ok(past)
    }
}

/// The Python and settings files that one of git's entries stands for.
fn files_at(path: PathBuf) -> Vec<PathBuf> {
    if is_python_or_settings(&path) {
        return vec![path];
    }
    let nested = Repository::nested_at(&path).filter(|_| !path.is_symlink());
    nested.and_then(|it| it.files("--cached").ok()).unwrap_or_default()
}

impl Past {
    /// At the merge base of `HEAD` and another commit.
    pub fn since(folder: &Path, name: &str) -> Result<Self, Problem> {
        let repository = Repository::around(folder)
            .map_err(|it| it.with_help("`--since` needs a git checkout".to_owned()))?;
        let Some(commit) = repository.commit(name) else {
            let help = if name.contains("..") {
                "name one commit, such as `main`, and no range; its merge base with `HEAD` is taken"
            } else {
                "fetch it, as with `git fetch origin BRANCH`, and then name it `origin/BRANCH`; \
                 in a shallow clone, run `git fetch --unshallow`"
            };
            return Err(Problem::new(format!("git knows no commit `{}`", name.escape_debug()))
                .with_help(help.to_owned()));
        };
        // While a merge is under way, the files hold the other side's commits too.
        let merged = repository.commit("MERGE_HEAD");
        let arguments = ["merge-base", &commit, "HEAD", merged.as_deref().unwrap_or("HEAD")];
        let base = repository.run(&arguments).map_err(|_| {
            let help = "if the clone is shallow, run `git fetch --unshallow`, or give `actions/checkout` `fetch-depth: 0`";
            Problem::new(format!("`{name}` and `HEAD` have no merge base here")).with_help(help.to_owned())
        })?;
        repository.past(&base.trim_ascii().to_str_lossy())
    }

    /// With some files as they are at `HEAD`. `None` without git, or before the first commit.
    pub fn of_files(folder: &Path, files: &[PathBuf]) -> Option<Self> {
        let repository = Repository::around(folder).ok()?;
        let mut past = repository.past(&repository.commit("HEAD")?).ok()?;
        let named: HashSet<_> = files.iter().map(PathBuf::as_path).collect();
        let is_named = |path: &Path| path.ancestors().any(|it| named.contains(it));
        // A hook is never given the name of a file that is deleted.
        past.texts.retain(|path, text| {
            !path.exists() || is_named(path) && std::fs::read(path).is_ok_and(|now| now != *text)
        });
        past.absent.retain(|path| is_named(path));
        Some(past)
    }

    pub fn is_same(&self) -> bool {
        self.texts.is_empty() && self.absent.is_empty()
    }
}

/// The tracked files that a sparse checkout leaves out, and the submodules that are not checked out.
pub(crate) fn left_out_of_checkout(folder: &Path) -> Option<HashSet<PathBuf>> {
    let repository = Repository::around(folder).ok()?;
    let entries = repository.run(&["ls-files", "-z", "-t", "--stage"]).ok()?;
    let left_out = entries.split_str("\0").filter_map(|entry| {
        let (header, name) = entry.split_once_str("\t")?;
        let path = repository.path_of(name);
        let is_empty_submodule = header.starts_with(b"H 160000") && !path.join(".git").exists();
        (header.starts_with(b"S") || is_empty_submodule).then_some(path)
    });
    Some(left_out.collect())
}

/// The nearest folder at or around this one that has a `.git`. It doesn't run git.
pub fn checkout_top(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|it| it.join(".git").exists())
}

/// The top of a checkout, and the folder that all its worktrees share.
pub(crate) fn checkout_of(folder: &Path) -> Option<(PathBuf, PathBuf)> {
    let repository = Repository::around(folder).ok()?;
    let shared = repository.run(&["rev-parse", "--git-common-dir"]).ok()?;
    let shared =
        dunce::canonicalize(repository.top.join(shared.trim_ascii().to_path_lossy())).ok()?;
    Some((repository.top, shared))
}
