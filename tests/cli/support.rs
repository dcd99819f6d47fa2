//! A project in a temporary folder, and the binary run on it.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

pub(crate) const IMPORT: &str = "from cuda.core import DeviceMemoryResource\n";
/// A test file with one `uncapped-pool` finding, on line 3.
pub(crate) const UNCAPPED: &str = "from cuda.core import DeviceMemoryResource\n\
    def test_pool(dev):\n    DeviceMemoryResource(dev, {})\n";

pub(crate) fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Every file under a folder, as a sorted relative path with `/`.
pub(crate) fn files_in(folder: &Path) -> Vec<String> {
    let mut files = Vec::new();
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        match entry.path().is_dir() {
            true if name.starts_with(['.', '_']) => {}
            true => {
                files.extend(files_in(&entry.path()).iter().map(|inner| format!("{name}/{inner}")))
            }
            false => files.push(name),
        }
    }
    files.sort();
    files
}

pub(crate) struct Project {
    root: PathBuf,
    _folder: tempfile::TempDir,
    pub(crate) cache: tempfile::TempDir,
}

pub(crate) struct Outcome {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Project {
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap();
        let project = Self { root, _folder: folder, cache: tempfile::tempdir().unwrap() };
        fs::create_dir(project.path(".git")).unwrap();
        for (name, text) in files {
            project.write(name, text);
        }
        project
    }

    /// A copy of a folder of the repository.
    pub(crate) fn copy_of(folder: &str) -> Self {
        let (project, source) = (Self::new(&[]), repository().join(folder));
        for name in files_in(&source) {
            project.write(&name, fs::read(source.join(&name)).unwrap());
        }
        project
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    #[cfg(unix)]
    pub(crate) fn make_fifo(&self, name: &str) {
        assert!(Command::new("mkfifo").arg(self.path(name)).status().unwrap().success());
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn python_files(&self) -> Vec<String> {
        files_in(&self.root).into_iter().filter(|name| name.ends_with(".py")).collect()
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_testvet"));
        command.args(arguments).current_dir(&self.root);
        for variable in ["GITHUB_WORKSPACE", "GITHUB_STEP_SUMMARY", "CLICOLOR_FORCE", "NO_COLOR"] {
            command.env_remove(variable);
        }
        // So every test that runs the binary twice also tries the cache.
        command.env_remove("TESTVET_NO_CACHE").env("TESTVET_CACHE_DIR", self.cache.path());
        command
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Outcome {
        finish(&mut self.command(arguments), "")
    }

    pub(crate) fn json(&self, arguments: &[&str]) -> Value {
        self.run(&[&["check", "--output-format", "json"], arguments].concat()).json()
    }

    /// Each finding as `path:line rule`. There must be no error.
    pub(crate) fn findings(&self, arguments: &[&str]) -> Vec<String> {
        let report = self.json(arguments);
        assert_eq!(report["errors"], serde_json::json!([]));
        listed(&report)
    }

    /// Asserts that a command exits 2, and that its message holds each of these parts.
    #[track_caller]
    pub(crate) fn assert_refused(&self, arguments: &[&str], parts: &[&str]) {
        let outcome = self.run(arguments);
        assert_eq!(outcome.status, 2, "{}{}", outcome.stdout, outcome.stderr);
        for part in parts {
            assert_has(&outcome.stderr, part);
        }
    }
}

impl Outcome {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}: {}{}", self.stdout, self.stderr))
    }
}

pub(crate) fn finish(command: &mut Command, input: &str) -> Outcome {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
    Outcome {
        status: output.status.code().unwrap_or_else(|| panic!("killed: {stderr}")),
        stdout,
        stderr,
    }
}

pub(crate) fn listed(report: &Value) -> Vec<String> {
    let line = |found: &Value| {
        format!(
            "{}:{} {}",
            found["path"].as_str().unwrap(),
            found["line"],
            found["rule"].as_str().unwrap()
        )
    };
    report["findings"].as_array().unwrap().iter().map(line).collect()
}

#[track_caller]
pub(crate) fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
