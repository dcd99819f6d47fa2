//! Whether a project's own jobs, such as a Makefile's or CI's, run a file by its name.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::Files;

/// How the names start, in lower case, of the files of commands in a file's folder or one above it.
const FILES: &str = "makefile justfile tox.ini noxfile.py jenkinsfile .gitlab-ci. .travis. taskfile. \
    azure-pipelines bitbucket-pipelines dockerfile docker-compose compose. cmakelists.txt meson.build \
    build.bazel package.json hatch.toml pixi.toml pyproject.toml";
/// Folders at the top in which any file may hold commands, at any depth.
const FOLDERS: [&str; 7] =
    [".github/workflows", ".github/actions", ".gitlab", ".circleci", ".buildkite", ".ci", "ci"];
/// Folders in which a file with no extension is a script too.
const FOLDERS_OF_SCRIPTS: [&str; 3] = ["scripts", "tools", "bin"];

fn entries(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn files_below(path: PathBuf) -> Vec<PathBuf> {
    if path.is_dir() && !path.is_symlink() {
        entries(path).flat_map(files_below).collect()
    } else {
        vec![path]
    }
}

/// The files of commands that belong to one folder.
fn jobs_in(folder: &Path) -> Vec<PathBuf> {
    let scripts = FOLDERS_OF_SCRIPTS.iter().flat_map(|it| entries(folder.join(it)));
    let scripts = scripts.filter(|it| it.extension().is_none_or(|it| it == "sh"));
    entries(folder.to_owned()).filter(|it| has_commands(it)).chain(scripts).collect()
}

fn has_commands(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().as_encoded_bytes().to_ascii_lowercase();
    let is_other = name.ends_with(b"ignore") || name.ends_with(b".py") && name != b"noxfile.py";
    name.ends_with(b".sh")
        || !is_other && FILES.split(' ').any(|it| name.starts_with(it.as_bytes()))
}

/// The lines of such a file. Most of a `pyproject.toml` is settings, which name files for other reasons.
fn commands_in<'t>(file: &Path, text: &'t [u8]) -> impl Iterator<Item = &'t [u8]> {
    let is_mixed = file.ends_with("pyproject.toml");
    let mut is_in_table_of_commands = false;
    text.lines().filter(move |line| {
        if line.starts_with(b"[") {
            // The project's own scripts are entry points, and no commands.
            is_in_table_of_commands = line.starts_with(b"[tool.")
                && !line.starts_with(b"[tool.poetry.scripts")
                && ["tox", "scripts", "tasks"].iter().any(|it| line.contains_str(it));
        }
        !is_mixed
            || is_in_table_of_commands
            || line.contains_str("pytest")
            || line.contains_str("python ")
    })
}

/// Whether a word is a file's name, a glob such as `e2e_*.py` that picks it from the other Python
/// files, or its module in a package.
fn means(word: &[u8], name: &[u8]) -> bool {
    match word.find_byte(b'*').map(|at| (&word[..at], &word[at + 1..])) {
        Some((start, end)) => {
            start.len() + end.len() > ".py".len()
                && end.ends_with(b".py")
                && name.strip_prefix(start).is_some_and(|it| it.ends_with(end))
        }
        None => {
            let last_part = word.rfind_byte(b'.').map(|at| &word[at + 1..]);
            word == name || last_part == name.strip_suffix(b".py")
        }
    }
}

/// Whether a line is no comment, and has a path that ends in the name.
fn names(line: &[u8], name: &[u8]) -> bool {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.*".contains(byte);
    !line.trim_ascii_start().starts_with(b"#")
        && line.split(|byte| !is_in_name(byte)).any(|word| means(word, name))
}

impl Files {
    pub(super) fn is_named_in_jobs(&self, file: &Path) -> bool {
        let top = self.surroundings(file).value.top.clone();
        let name = file.file_name().unwrap_or_default().as_encoded_bytes();
        let around = file.ancestors().skip(1).take_while(|it| it.starts_with(&top));
        let listed =
            |path: &Path| self.folder(path).files_of_commands.get_or_init(|| jobs_in(path)).clone();
        let at_top = FOLDERS.iter().flat_map(|it| files_below(top.join(it)));
        let mut jobs = around.flat_map(listed).chain(at_top);
        jobs.any(|job| {
            self.bytes(&job).is_ok_and(|text| commands_in(&job, &text).any(|it| names(it, name)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::names;

    #[test]
    fn only_a_whole_name_in_a_command_counts() {
        assert!(names(b"all:\r\n\tpytest tests/smoke.py::test_up\r\n", b"smoke.py"));
        assert!(!names(b"pytest tests/test_smoke.py smoke.pyi", b"smoke.py"));
        assert!(names(b"pytest tests/smo*.py", b"smoke.py"));
        assert!(names(b"python -m unittest tests.smoke", b"smoke.py"));
        assert!(!names(b"smoke: ; ruff tests/*.py; rm smoke*", b"smoke.py"));
        assert!(!names(b"  # pytest tests/smoke.py", b"smoke.py"));
    }
}
