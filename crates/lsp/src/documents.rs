//! The open documents, and which of them wait for a check.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use lsp_types::{Diagnostic, PublishDiagnosticsParams, TextDocumentItem, Url};
use testvet_engine::Session;
use testvet_engine::{Finding, Options, Overlay};

use crate::convert;

/// All but an edit's first check wait for a pause this long, since typing would outdate them again.
const PAUSE: Duration = Duration::from_millis(100);

pub(crate) struct Document {
    pub(crate) uri: Url,
    pub(crate) text: String,
    version: i32,
    pub(crate) findings: Vec<Finding>,
    published: Vec<Diagnostic>,
    /// What went wrong in its last check.
    problems: BTreeSet<String>,
}

/// What a check has to tell the editor.
pub(crate) struct News {
    pub(crate) diagnostics: PublishDiagnosticsParams,
    /// The problems that no document had already.
    pub(crate) problems: Vec<String>,
}

pub(crate) struct Documents {
    options: Options,
    /// The workspace's folders. Each is the working directory for the files in it.
    roots: Vec<PathBuf>,
    sessions: BTreeMap<PathBuf, Session>,
    open: BTreeMap<PathBuf, Document>,
    unsaved: Arc<Overlay>,
    /// The paths whose changes the sessions have not been told of.
    touched: BTreeSet<PathBuf>,
    last_touch: Instant,
    /// The documents whose own text is new, the latest last.
    edited: Vec<PathBuf>,
    /// The documents that a change elsewhere has outdated.
    affected: BTreeSet<PathBuf>,
}

impl Documents {
    pub(crate) fn new(options: Options) -> Self {
        let (roots, sessions, open, unsaved, touched, edited, affected) = Default::default();
        let last_touch = Instant::now();
        Self { options, roots, sessions, open, unsaved, touched, last_touch, edited, affected }
    }

    pub(crate) fn change_roots(&mut self, added: Vec<PathBuf>, removed: &[PathBuf]) {
        self.roots.retain(|root| !removed.contains(root));
        self.roots.extend(added);
        self.start_afresh();
    }

    pub(crate) fn start_afresh(&mut self) {
        self.sessions.clear();
        self.affected.extend(self.open.keys().cloned());
    }

    /// Neovim names an unnamed buffer `file://`, which is a folder.
    pub(crate) fn open(&mut self, TextDocumentItem { uri, text, version, .. }: TextDocumentItem) {
        let Some(path) = convert::path(&uri) else { return };
        if path.is_dir() {
            return;
        }
        let (findings, published, problems) = Default::default();
        let document = Document { uri, text, version, findings, published, problems };
        self.open.insert(path.clone(), document);
        self.touch_own(path);
    }

    pub(crate) fn change(&mut self, path: PathBuf, text: String, version: i32) {
        if let Some(document) = self.open.get_mut(&path) {
            (document.text, document.version) = (text, version);
            self.touch_own(path);
        }
    }

    pub(crate) fn close(&mut self, path: PathBuf) -> Option<Document> {
        let document = self.open.remove(&path)?;
        for session in self.sessions.values_mut() {
            session.forget(&path);
        }
        self.touch(path);
        Some(document)
    }

    /// Notes that a path may have changed.
    pub(crate) fn touch(&mut self, path: PathBuf) {
        self.touched.insert(path);
        self.last_touch = Instant::now();
    }

    /// The same, and its document is checked next.
    pub(crate) fn touch_own(&mut self, path: PathBuf) {
        self.edited.retain(|other| *other != path);
        self.edited.push(path.clone());
        self.touch(path);
    }

    /// How long to wait for messages before the next check, if any may be due.
    pub(crate) fn patience(&self) -> Option<Duration> {
        if !self.edited.is_empty() {
            Some(Duration::ZERO)
        } else if [&self.touched, &self.affected].iter().any(|it| !it.is_empty()) {
            Some(PAUSE.saturating_sub(self.last_touch.elapsed()))
        } else {
            None
        }
    }

    pub(crate) fn has_edits(&self) -> bool {
        !self.edited.is_empty()
    }

    pub(crate) fn check_next(&mut self) -> Option<News> {
        self.update_sessions();
        if let Some(path) = self.edited.pop() {
            return self.check(&path);
        }
        let path = self.affected.first()?.clone();
        self.complete(&path)
    }

    /// Gives a document the whole check that it waits for, if any.
    pub(crate) fn complete(&mut self, path: &Path) -> Option<News> {
        self.update_sessions();
        if self.affected.contains(path) {
            return self.check(path);
        }
        None
    }

    pub(crate) fn get(&self, path: &Path) -> Option<(&Document, &Session)> {
        self.open.get(path).zip(self.sessions.get(self.root_of(path)))
    }

    fn update_sessions(&mut self) {
        if self.touched.is_empty() {
            return;
        }
        let mut unsaved = Overlay::new();
        for (path, document) in &self.open {
            // Other files count once they are saved.
            if path.extension().is_some_and(|it| it.eq_ignore_ascii_case("py")) {
                unsaved.insert(path.clone(), document.text.clone().into_bytes());
            }
        }
        self.unsaved = Arc::new(unsaved);
        let touched = std::mem::take(&mut self.touched);
        for session in self.sessions.values_mut() {
            self.affected.extend(session.update(&self.unsaved, &touched));
        }
    }

    /// The innermost folder of the workspace that holds a file, or else the first.
    fn root_of(&self, path: &Path) -> &Path {
        let around = self.roots.iter().filter(|root| path.starts_with(root));
        let innermost = around.max_by_key(|root| root.as_os_str().len());
        innermost.or(self.roots.first()).unwrap_or(&self.options.working_directory)
    }

    fn session_for(&mut self, path: &Path) -> &mut Session {
        self.sessions.entry(self.root_of(path).to_owned()).or_insert_with_key(|root| {
            let mut options = self.options.clone();
            options.working_directory = options.absolute(root);
            options.overlay = self.unsaved.clone();
            Session::new(options)
        })
    }

    fn check(&mut self, path: &Path) -> Option<News> {
        self.affected.remove(path);
        if !self.open.contains_key(path) {
            return None;
        }
        let session = self.session_for(path);
        let result = session.check(path);
        let mut problems = session.helper_problems(path);
        let diagnostics = match &result {
            Ok(findings) => findings.iter().map(convert::diagnostic).collect(),
            Err(problem) => {
                problems.push(problem.clone());
                vec![convert::not_checked(problem)]
            }
        };
        let problems: BTreeSet<_> = problems.iter().map(convert::describe).collect();
        let is_new =
            |problem: &&String| self.open.values().all(|it| !it.problems.contains(*problem));
        let new_problems = problems.iter().filter(is_new).cloned().collect();

        let document = self.open.get_mut(path)?;
        (document.findings, document.problems) = (result.unwrap_or_default(), problems);
        document.published.clone_from(&diagnostics);
        let (uri, version) = (document.uri.clone(), Some(document.version));
        let diagnostics = PublishDiagnosticsParams { uri, diagnostics, version };
        Some(News { diagnostics, problems: new_problems })
    }
}
