//! The open documents, and their checks.
//!
//! Any change starts a new *revision*, which takes a fresh look at the files. Each document is then
//! checked again, in a thread of its own. That is quick if nothing that it reads has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use lsp_types::TextDocumentItem;
use serde_json::{Value, json};
use testvet_engine::{Checked, LastCheck, Options, Overlay, Problem, Workspace};

use crate::convert::{self, Form, Forms};

/// The documents that were not edited wait for a pause this long, as typing would outdate them.
const PAUSE: Duration = Duration::from_millis(100);

const BOM: char = '\u{feff}';

#[derive(Default)]
pub(crate) struct Document {
    pub(crate) form: Form,
    pub(crate) text: String,
    version: i32,
    /// The revision in which it was last opened, changed or saved.
    edited_in: u64,
    /// The revision of its last finished check.
    checked_in: u64,
    last: Option<LastCheck>,
    pub(crate) checked: Checked,
    published: Vec<Value>,
    /// What went wrong in its last check.
    problems: BTreeSet<String>,
}

/// One check of a document, which can run in any thread.
pub(crate) struct Job {
    path: PathBuf,
    revision: u64,
    workspace: Arc<Workspace>,
    last: Option<LastCheck>,
}

pub(crate) struct Finished {
    job: Job,
    result: Result<Checked, Problem>,
}

impl Job {
    pub(crate) fn run(mut self) -> Finished {
        let result = self.workspace.check_open_file(&self.path, &mut self.last);
        Finished { job: self, result }
    }
}

/// What a check has to tell the editor.
#[derive(Default)]
pub(crate) struct News {
    pub(crate) diagnostics: Option<Value>,
    /// The problems that no document had already.
    pub(crate) problems: Vec<String>,
}

pub(crate) struct Documents {
    options: Options,
    /// The workspace's folders. Each is the working directory for the files in it.
    roots: Vec<PathBuf>,
    /// For each root, the latest look at its files, and the revision of that.
    workspaces: BTreeMap<PathBuf, (Arc<Workspace>, u64)>,
    open: BTreeMap<PathBuf, Document>,
    running: BTreeSet<PathBuf>,
    revision: u64,
    last_change: Instant,
}

impl Documents {
    pub(crate) fn new(options: Options) -> Self {
        Self {
            options,
            roots: Vec::new(),
            workspaces: BTreeMap::new(),
            open: BTreeMap::new(),
            running: BTreeSet::new(),
            revision: 0,
            last_change: Instant::now(),
        }
    }

    pub(crate) fn change_roots(&mut self, added: Vec<PathBuf>, removed: &[PathBuf]) {
        self.roots.retain(|root| !removed.contains(root));
        self.roots.extend(added);
        self.workspaces.clear();
        self.note_change();
    }

    /// Notes that any file may have changed.
    pub(crate) fn note_change(&mut self) {
        self.revision += 1;
        self.last_change = Instant::now();
    }

    /// The same, and a document is checked at once.
    pub(crate) fn note_edit(&mut self, path: &Path) {
        self.note_change();
        if let Some(document) = self.open.get_mut(path) {
            document.edited_in = self.revision;
        }
    }

    /// Neovim names an unnamed buffer `file://`, which is a folder.
    pub(crate) fn open(&mut self, item: TextDocumentItem, spelling: &str) {
        let Some(path) = convert::path(&item.uri).filter(|path| !path.is_dir()) else { return };
        let form = Form { uri: spelling.to_owned(), ..Form::default() };
        self.open.insert(path.clone(), Document { form, ..Document::default() });
        self.change(&path, item.text, item.version);
    }

    pub(crate) fn change(&mut self, path: &Path, text: String, version: i32) {
        if let Some(document) = self.open.get_mut(path) {
            document.form.has_bom = text.starts_with(BOM);
            (document.text, document.version) = (text, version);
            self.note_edit(path);
        }
    }

    pub(crate) fn close(&mut self, path: &Path) -> Option<Document> {
        self.note_change();
        self.open.remove(path)
    }

    pub(crate) fn get(&self, path: &Path) -> Option<&Document> {
        self.open.get(path)
    }

    pub(crate) fn forms(&self) -> Forms {
        self.open.iter().map(|(path, document)| (path.clone(), document.form.clone())).collect()
    }

    pub(crate) fn is_outdated(&self, path: &Path) -> bool {
        self.open.get(path).is_some_and(|document| document.checked_in < self.revision)
    }

    /// The documents that need a check and have none running, each with how long it can wait.
    fn waiting(&self, urgent: &[&Path]) -> impl Iterator<Item = (&PathBuf, Duration)> {
        let pause = PAUSE.saturating_sub(self.last_change.elapsed());
        let outdated = self.open.iter().filter(|(path, _)| self.is_outdated(path));
        outdated.filter(|(path, _)| !self.running.contains(*path)).map(move |(path, document)| {
            let is_urgent =
                document.checked_in < document.edited_in || urgent.contains(&path.as_path());
            (path, if is_urgent { Duration::ZERO } else { pause })
        })
    }

    /// How long until a check is due, if any will be. Those of `urgent` are due at once.
    pub(crate) fn patience(&self, urgent: &[&Path]) -> Option<Duration> {
        self.waiting(urgent).map(|(_, time)| time).min()
    }

    /// The checks that are due. Each has to be run, and given to [`Self::finish`].
    pub(crate) fn start_checks(&mut self, urgent: &[&Path]) -> Vec<Job> {
        let due = self.waiting(urgent).filter(|(_, time)| time.is_zero());
        let due: Vec<_> = due.map(|(path, _)| path.clone()).collect();
        self.running.extend(due.iter().cloned());
        let job = |path: PathBuf| Job {
            workspace: self.workspace_for(&path),
            last: self.open.get_mut(&path).and_then(|document| document.last.take()),
            revision: self.revision,
            path,
        };
        due.into_iter().map(job).collect()
    }

    pub(crate) fn workspace_for(&mut self, path: &Path) -> Arc<Workspace> {
        let root = self.root_of(path).to_owned();
        let workspace = match self.workspaces.get(&root) {
            Some((workspace, revision)) if *revision == self.revision => return workspace.clone(),
            Some((workspace, _)) => workspace.renewed(self.unsaved()),
            None => Workspace::new(Options {
                working_directory: self.options.absolute(&root),
                overlay: Arc::new(self.unsaved()),
                ..self.options.clone()
            }),
        };
        let workspace = Arc::new(workspace);
        self.workspaces.insert(root, (workspace.clone(), self.revision));
        workspace
    }

    /// Files other than Python count once they are saved.
    fn unsaved(&self) -> Overlay {
        let is_python =
            |path: &Path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("py"));
        let python = self.open.iter().filter(|(path, _)| is_python(path));
        python.map(|(path, document)| (path.clone(), document.text.clone().into_bytes())).collect()
    }

    /// The innermost folder of the workspace that holds a file, or else the first.
    fn root_of(&self, path: &Path) -> &Path {
        let around = self.roots.iter().filter(|root| path.starts_with(root));
        let innermost = around.max_by_key(|root| root.as_os_str().len());
        innermost.or(self.roots.first()).unwrap_or(&self.options.working_directory)
    }

    pub(crate) fn finish(&mut self, Finished { job, result }: Finished) -> News {
        self.running.remove(&job.path);
        let (diagnostics, problems) = match &result {
            Ok(checked) => {
                (convert::diagnostics(checked, &self.forms()), checked.problems.as_slice())
            }
            Err(problem) => (vec![convert::not_checked(problem)], std::slice::from_ref(problem)),
        };
        let problems: BTreeSet<_> = problems.iter().map(convert::describe).collect();
        let is_new =
            |problem: &&String| self.open.values().all(|it| !it.problems.contains(*problem));
        let mut news =
            News { problems: problems.iter().filter(is_new).cloned().collect(), diagnostics: None };

        // A result for text that has changed since is of no use.
        let document = self.open.get_mut(&job.path).filter(|it| it.edited_in <= job.revision);
        let Some(document) = document else { return News::default() };
        if document.checked_in < document.edited_in || document.published != diagnostics {
            document.published.clone_from(&diagnostics);
            let (uri, version) = (&document.form.uri, document.version);
            news.diagnostics =
                Some(json!({ "uri": uri, "diagnostics": diagnostics, "version": version }));
        }
        (document.checked_in, document.last) = (job.revision, job.last);
        (document.checked, document.problems) = (result.unwrap_or_default(), problems);
        news
    }
}
