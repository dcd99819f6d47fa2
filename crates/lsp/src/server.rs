//! The message loop. Each check starts from a fresh view of the files, so nothing can go stale.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{
    DidChangeConfiguration, DidChangeTextDocument, DidChangeWatchedFiles, DidCloseTextDocument,
    DidOpenTextDocument, DidSaveTextDocument, Exit, LogMessage, Notification as Notice,
    PublishDiagnostics, ShowMessage,
};
use lsp_types::request::{CodeActionRequest, RegisterCapability, Request as _};
use lsp_types::{
    ClientCapabilities, CodeAction, CodeActionKind, CodeActionParams, LogMessageParams,
    MessageType, PublishDiagnosticsParams, ShowMessageParams, Url,
};
use serde_json::{from_value, json};
use testvet_engine::{Finding, Problem, Workspace, apply_fixes};

use crate::{Fallible, convert};

/// Helpers, rules, configuration, pytest's settings and baselines.
const WATCHED_FILES: &str = "**/*.{py,toml,ini,cfg,json}";

struct Document {
    path: PathBuf,
    text: String,
    version: i32,
    findings: Vec<Finding>,
    /// What went wrong in its last check. A problem is only announced when no document has it already.
    problems: BTreeSet<String>,
}

pub(crate) struct Server {
    connection: Connection,
    workspace: Workspace,
    documents: BTreeMap<Url, Document>,
    /// The documents to check again, the most recently touched last.
    waiting: Vec<Url>,
}

impl Server {
    pub(crate) fn new(connection: Connection, workspace: Workspace) -> Self {
        Self { connection, workspace, documents: BTreeMap::new(), waiting: Vec::new() }
    }

    pub(crate) fn run(mut self, client: &ClientCapabilities) -> Fallible<()> {
        let watching =
            client.workspace.as_ref().and_then(|workspace| workspace.did_change_watched_files);
        if watching.is_some_and(|watching| watching.dynamic_registration == Some(true)) {
            let options = json!({ "watchers": [{ "globPattern": WATCHED_FILES }] });
            let registration = json!({ "id": "files", "method": DidChangeWatchedFiles::METHOD, "registerOptions": options });
            let request = Request::new(
                0.into(),
                RegisterCapability::METHOD.into(),
                json!({ "registrations": [registration] }),
            );
            self.connection.sender.send(request.into())?;
        }
        loop {
            // Check only while the editor has nothing more to say, so that fast typing costs one check.
            while self.connection.receiver.is_empty()
                && let Some(uri) = self.waiting.pop()
            {
                self.check(&uri)?;
            }
            match self.connection.receiver.recv() {
                Ok(Message::Request(request)) if self.connection.handle_shutdown(&request)? => {
                    return Ok(());
                }
                Ok(Message::Request(request)) => self.answer(request)?,
                Ok(Message::Notification(notification)) if notification.method == Exit::METHOD => {
                    return Err("the editor asked to exit without shutting down".into());
                }
                Ok(Message::Notification(notification)) => {
                    if let Err(error) = self.take_note(notification) {
                        self.notify::<LogMessage>(LogMessageParams {
                            typ: MessageType::ERROR,
                            message: error.to_string(),
                        })?;
                    }
                }
                Ok(Message::Response(_)) => {}
                Err(_) => return Ok(()),
            }
        }
    }

    fn notify<N: Notice>(&self, parameters: N::Params) -> Fallible<()> {
        Ok(self.connection.sender.send(Notification::new(N::METHOD.into(), parameters).into())?)
    }

    fn take_note(&mut self, Notification { method, params }: Notification) -> Fallible<()> {
        let touched = match method.as_str() {
            DidOpenTextDocument::METHOD => {
                let opened =
                    from_value::<<DidOpenTextDocument as Notice>::Params>(params)?.text_document;
                let Ok(path) = opened.uri.to_file_path() else { return Ok(()) };
                let document = Document {
                    path,
                    text: opened.text,
                    version: opened.version,
                    findings: Vec::new(),
                    problems: BTreeSet::new(),
                };
                self.documents.insert(opened.uri.clone(), document);
                Some(opened.uri)
            }
            DidChangeTextDocument::METHOD => {
                let mut change = from_value::<<DidChangeTextDocument as Notice>::Params>(params)?;
                let uri = change.text_document.uri;
                if let (Some(document), Some(content)) =
                    (self.documents.get_mut(&uri), change.content_changes.pop())
                {
                    (document.text, document.version) =
                        (content.text, change.text_document.version);
                }
                Some(uri)
            }
            DidCloseTextDocument::METHOD => {
                let uri = from_value::<<DidCloseTextDocument as Notice>::Params>(params)?
                    .text_document
                    .uri;
                self.documents.remove(&uri);
                self.notify::<PublishDiagnostics>(PublishDiagnosticsParams::new(
                    uri,
                    Vec::new(),
                    None,
                ))?;
                None
            }
            DidSaveTextDocument::METHOD
            | DidChangeWatchedFiles::METHOD
            | DidChangeConfiguration::METHOD => None,
            _ => return Ok(()),
        };
        // Any file may be a helper of any other.
        let unsaved = self
            .documents
            .values()
            .map(|document| (document.path.clone(), document.text.clone().into_bytes()));
        self.workspace = self.workspace.renewed(unsaved.collect());
        self.waiting = self.documents.keys().cloned().collect();
        self.waiting.sort_by_key(|uri| Some(uri) == touched.as_ref());
        Ok(())
    }

    /// An editor opens library code too, so only files that a folder would give are checked.
    fn findings_in(&self, path: &Path) -> Result<Vec<Finding>, Problem> {
        let (files, mut problems) = self.workspace.discover(&[path.to_owned()], true)?;
        match (problems.pop(), files.first()) {
            (Some(problem), _) => Err(problem),
            (None, Some(file)) => Ok(self.workspace.check(file)?.findings),
            (None, None) => Ok(Vec::new()),
        }
    }

    fn check(&mut self, uri: &Url) -> Fallible<()> {
        let Some(result) = self.documents.get(uri).map(|document| self.findings_in(&document.path))
        else {
            return Ok(());
        };
        let diagnostics = match &result {
            Ok(findings) => findings.iter().map(convert::diagnostic).collect(),
            Err(problem) => vec![convert::not_checked(problem)],
        };
        let problems =
            result.as_ref().err().cloned().into_iter().chain(self.workspace.helper_problems());
        let problems: BTreeSet<_> = problems.map(|problem| convert::describe(&problem)).collect();
        for problem in problems.iter().filter(|&problem| {
            self.documents.values().all(|document| !document.problems.contains(problem))
        }) {
            self.notify::<ShowMessage>(ShowMessageParams {
                typ: MessageType::ERROR,
                message: format!("testvet: {problem}"),
            })?;
        }
        let Some(document) = self.documents.get_mut(uri) else { return Ok(()) };
        (document.findings, document.problems) = (result.unwrap_or_default(), problems);
        let version = Some(document.version);
        self.notify::<PublishDiagnostics>(PublishDiagnosticsParams::new(
            uri.clone(),
            diagnostics,
            version,
        ))
    }

    fn answer(&mut self, Request { id, method, params }: Request) -> Fallible<()> {
        let response = match (method.as_str(), from_value(params)) {
            (CodeActionRequest::METHOD, Ok(parameters)) => {
                Response::new_ok(id, self.code_actions(parameters)?)
            }
            (CodeActionRequest::METHOD, Err(error)) => {
                Response::new_err(id, ErrorCode::InvalidParams as i32, error.to_string())
            }
            _ => Response::new_err(
                id,
                ErrorCode::MethodNotFound as i32,
                format!("testvet doesn't handle {method}"),
            ),
        };
        Ok(self.connection.sender.send(response.into())?)
    }

    fn code_actions(&mut self, parameters: CodeActionParams) -> Fallible<Vec<CodeAction>> {
        let uri = parameters.text_document.uri;
        if let Some(index) = self.waiting.iter().position(|waiting| *waiting == uri) {
            self.waiting.remove(index);
            self.check(&uri)?;
        }
        let is_wanted =
            parameters.context.only.is_none_or(|kinds| kinds.contains(&CodeActionKind::QUICKFIX));
        let Some(document) = self.documents.get(&uri).filter(|_| is_wanted) else {
            return Ok(Vec::new());
        };
        // By line, so that the cursor needn't be on the very word.
        let (first, last) = (parameters.range.start.line, parameters.range.end.line);
        let near = document.findings.iter().filter(|finding| {
            finding.location.start.line - 1 <= last && first < finding.location.end.line
        });
        let actions = near.flat_map(|finding| {
            let still_parses =
                apply_fixes(document.text.as_bytes(), std::slice::from_ref(finding), true)
                    .dropped
                    .is_empty();
            convert::actions(&uri, finding).into_iter().skip(usize::from(!still_parses))
        });
        Ok(actions.collect())
    }
}
