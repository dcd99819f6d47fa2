//! The message loop. It checks only while the editor has nothing more to say, so that a burst of
//! edits costs one check.

use std::io;
use std::sync::mpsc::{Receiver, RecvTimeoutError};

use lsp_types::notification::{
    DidChangeConfiguration, DidChangeTextDocument, DidChangeWatchedFiles,
    DidChangeWorkspaceFolders, DidCloseTextDocument, DidOpenTextDocument, DidSaveTextDocument,
    Exit, Initialized, LogMessage, Notification, PublishDiagnostics, ShowMessage,
};
use lsp_types::request::{CodeActionRequest, Initialize, Request, Shutdown};
use lsp_types::{
    DidChangeTextDocumentParams, DidOpenTextDocumentParams, LogMessageParams, MessageType,
    PublishDiagnosticsParams, ShowMessageParams,
};
use serde_json::{Value, from_value, json};
use testvet_engine::Options;

use crate::actions::{self, FIX_ALL, QUICK_FIX, is_asked_for};
use crate::documents::{Documents, News};
use crate::handshake::{self, path_at, paths_in};
use crate::message::{self, ErrorCode, Failure, Message};
use crate::transport::send;
use crate::{Fallible, convert};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Starting,
    Running,
    ShutDown,
}

pub(crate) struct Server {
    stage: Stage,
    documents: Documents,
    /// It is sent once the editor says that it is ready.
    watch_request: Option<Value>,
}

fn notify<N: Notification>(params: N::Params) -> io::Result<()> {
    send(&message::notification(N::METHOD, json!(params)))
}

fn publish(news: Option<News>) -> io::Result<()> {
    let Some(News { diagnostics, problems }) = news else { return Ok(()) };
    for problem in problems {
        let message = format!("testvet: {problem}");
        notify::<ShowMessage>(ShowMessageParams { typ: MessageType::ERROR, message })?;
    }
    notify::<PublishDiagnostics>(diagnostics)
}

impl Server {
    pub(crate) fn new(options: Options) -> Self {
        Self { stage: Stage::Starting, documents: Documents::new(options), watch_request: None }
    }

    pub(crate) fn run(mut self, inbox: &Receiver<Message>) -> Fallible<()> {
        while let Some(message) = self.work_until_message(inbox)? {
            match message {
                Message::Request { id, method, params } => {
                    let result = self.answer(&method, &params)?;
                    send(&message::response(id, result))?;
                }
                Message::Notification { method, .. } if method == Exit::METHOD => {
                    if self.stage == Stage::ShutDown {
                        return Ok(());
                    }
                    return Err("the editor asked to exit without shutting down".into());
                }
                Message::Notification { method, params } if self.stage == Stage::Running => {
                    if let Err(error) = self.take_note(&method, params) {
                        let message = format!("{method}: {error}");
                        notify::<LogMessage>(LogMessageParams {
                            typ: MessageType::ERROR,
                            message,
                        })?;
                    }
                }
                Message::Notification { .. } | Message::Response => {}
                Message::Malformed { id, failure } => send(&message::response(id, Err(failure)))?,
            }
        }
        Ok(())
    }

    /// Returns `None` once the input is closed.
    fn work_until_message(&mut self, inbox: &Receiver<Message>) -> io::Result<Option<Message>> {
        while self.stage == Stage::Running
            && let Some(patience) = self.documents.patience()
        {
            match inbox.recv_timeout(patience) {
                Err(RecvTimeoutError::Timeout) => publish(self.documents.check_next())?,
                received => return Ok(received.ok()),
            }
        }
        Ok(inbox.recv().ok())
    }

    fn take_note(&mut self, method: &str, params: Value) -> Fallible<()> {
        let documents = &mut self.documents;
        match (method, path_at(&params["textDocument"]["uri"])) {
            (Initialized::METHOD, _) => {
                if let Some(request) = self.watch_request.take() {
                    send(&request)?;
                }
            }
            (DidOpenTextDocument::METHOD, _) => {
                documents.open(from_value::<DidOpenTextDocumentParams>(params)?.text_document);
            }
            (DidChangeTextDocument::METHOD, Some(path)) => {
                let mut params: DidChangeTextDocumentParams = from_value(params)?;
                if let Some(change) = params.content_changes.pop() {
                    documents.change(path, change.text, params.text_document.version);
                }
            }
            (DidSaveTextDocument::METHOD, Some(path)) => documents.touch_own(path),
            (DidCloseTextDocument::METHOD, Some(path)) => {
                if let Some(closed) = documents.close(path) {
                    let nothing = PublishDiagnosticsParams::new(closed.uri, Vec::new(), None);
                    notify::<PublishDiagnostics>(nothing)?;
                }
            }
            (DidChangeWatchedFiles::METHOD, _) => {
                for path in paths_in(&params["changes"]) {
                    documents.touch(path);
                }
            }
            (DidChangeWorkspaceFolders::METHOD, _) => {
                let event = &params["event"];
                documents.change_roots(paths_in(&event["added"]), &paths_in(&event["removed"]));
            }
            (DidChangeConfiguration::METHOD, _) => documents.start_afresh(),
            _ => {}
        }
        Ok(())
    }

    fn answer(&mut self, method: &str, params: &Value) -> io::Result<Result<Value, Failure>> {
        // An answer comes after the diagnostics of the edits that came before its request.
        while self.documents.has_edits() {
            publish(self.documents.check_next())?;
        }
        Ok(match (self.stage, method) {
            (Stage::Starting, Initialize::METHOD) => {
                self.stage = Stage::Running;
                self.watch_request = handshake::watch_request(params);
                self.documents.change_roots(handshake::roots(params), &[]);
                Ok(handshake::answer())
            }
            (Stage::Starting, _) => {
                Err(ErrorCode::ServerNotInitialized.because("`initialize` has to come first"))
            }
            (Stage::ShutDown, _) => Err(ErrorCode::InvalidRequest.because("testvet is shut down")),
            (Stage::Running, Initialize::METHOD) => {
                Err(ErrorCode::InvalidRequest.because("testvet is initialized already"))
            }
            (Stage::Running, Shutdown::METHOD) => {
                self.stage = Stage::ShutDown;
                Ok(Value::Null)
            }
            (Stage::Running, CodeActionRequest::METHOD) => {
                if let Some(path) = path_at(&params["textDocument"]["uri"]) {
                    publish(self.documents.complete(&path))?;
                }
                self.code_actions(params).map_err(|why| ErrorCode::InvalidParams.because(why))
            }
            (Stage::Running, _) => {
                Err(ErrorCode::MethodNotFound.because(format!("testvet doesn't handle {method}")))
            }
        })
    }

    fn code_actions(&self, params: &Value) -> serde_json::Result<Value> {
        let uri = from_value(params["textDocument"]["uri"].clone())?;
        let range = from_value(params["range"].clone())?;
        // Fixing a whole file takes several checks, too many for each move of the cursor.
        let only: Option<_> = from_value(params["context"]["only"].clone())?;
        let only: Vec<String> = only.unwrap_or_else(|| vec![QUICK_FIX.to_owned()]);
        let mut offered = Vec::new();
        if let Some(path) = convert::path(&uri)
            && let Some((document, session)) = self.documents.get(&path)
        {
            if is_asked_for(QUICK_FIX, &only) {
                offered = actions::quick_fixes(document, range);
            }
            if is_asked_for(FIX_ALL, &only) {
                offered.extend(actions::fix_all(&path, document, session));
            }
        }
        serde_json::to_value(offered)
    }
}
