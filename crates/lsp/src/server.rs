//! The message loop. It never checks anything itself, so no slow file holds it up.

use std::error::Error;
use std::io;
use std::sync::mpsc::{Receiver, RecvError, Sender, channel};

use lsp_types::notification::{
    DidChangeConfiguration, DidChangeTextDocument, DidChangeWatchedFiles,
    DidChangeWorkspaceFolders, DidCloseTextDocument, DidOpenTextDocument, DidSaveTextDocument,
    Exit, Initialized, LogMessage, Notification, PublishDiagnostics, ShowMessage,
};
use lsp_types::request::{CodeActionRequest, Initialize, Request, Shutdown};
use lsp_types::{
    DidChangeTextDocumentParams, DidOpenTextDocumentParams, LogMessageParams, MessageType,
    ShowMessageParams,
};
use serde_json::{Value, from_value, json};
use testvet_engine::Options;

use crate::actions::{self, FIX_ALL, QUICK_FIX};
use crate::documents::{Documents, Finished, News};
use crate::handshake::{self, path_at, paths_in};
use crate::message::{self, ErrorCode, Failure, Message};
use crate::transport::{self, send};

type Fallible<T> = Result<T, Box<dyn Error + Send + Sync>>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Starting,
    Running,
    ShutDown,
}

enum Event {
    Message(Message),
    Closed,
    Finished(Box<Finished>),
}

struct Server {
    stage: Stage,
    documents: Documents,
    /// It is sent once the editor says that it is ready.
    watch_request: Option<Value>,
    offers_actions: bool,
    /// The requests whose documents are yet to be checked.
    waiting: Vec<actions::Request>,
    events: Sender<Event>,
}

fn notify<N: Notification>(params: N::Params) -> io::Result<()> {
    send(&message::notification(N::METHOD, json!(params)))
}

fn publish(News { diagnostics, problems }: News) -> io::Result<()> {
    for problem in problems {
        let message = format!("testvet: {problem}");
        notify::<ShowMessage>(ShowMessageParams { typ: MessageType::ERROR, message })?;
    }
    if let Some(diagnostics) = diagnostics {
        send(&message::notification(PublishDiagnostics::METHOD, diagnostics))?;
    }
    Ok(())
}

/// Serves one editor until it shuts the server down. It is an error to exit without that.
pub fn serve(options: Options) -> Fallible<()> {
    let (events, inbox) = channel();
    let from_editor = events.clone();
    transport::listen(move |message| {
        drop(from_editor.send(message.map_or(Event::Closed, Event::Message)))
    });
    let mut server = Server {
        stage: Stage::Starting,
        documents: Documents::new(options),
        watch_request: None,
        offers_actions: false,
        waiting: Vec::new(),
        events,
    };
    loop {
        match server.next_event(&inbox)? {
            Event::Closed => return Ok(()),
            Event::Message(Message::Notification { method, .. }) if method == Exit::METHOD => {
                if server.stage == Stage::ShutDown {
                    return Ok(());
                }
                return Err("the editor asked to exit without shutting down".into());
            }
            Event::Message(message) => server.take(message)?,
            Event::Finished(_) if server.stage == Stage::ShutDown => {}
            Event::Finished(finished) => publish(server.documents.finish(*finished))?,
        }
        server.offer_actions()?;
    }
}

impl Server {
    /// Starts checks only while the editor has nothing more to say.
    fn next_event(&mut self, inbox: &Receiver<Event>) -> Result<Event, RecvError> {
        let urgent: Vec<_> = self.waiting.iter().filter_map(|it| it.path.as_deref()).collect();
        while self.stage == Stage::Running
            && let Some(patience) = self.documents.patience(&urgent)
        {
            if let Ok(event) = inbox.recv_timeout(patience) {
                return Ok(event);
            }
            for job in self.documents.start_checks(&urgent) {
                let events = self.events.clone();
                std::thread::spawn(move || events.send(Event::Finished(Box::new(job.run()))).ok());
            }
        }
        inbox.recv()
    }

    fn take(&mut self, message: Message) -> io::Result<()> {
        match message {
            Message::Request { id, method, params } => {
                if let Some(result) = self.answer(&id, &method, &params).transpose() {
                    send(&message::response(id, result))?;
                }
            }
            Message::Notification { method, params } if self.stage == Stage::Running => {
                if let Err(error) = self.take_note(&method, params) {
                    let message = format!("{method}: {error}");
                    notify::<LogMessage>(LogMessageParams { typ: MessageType::ERROR, message })?;
                }
            }
            Message::Notification { .. } | Message::Response => {}
            Message::Malformed { id, failure } => send(&message::response(id, Err(failure)))?,
        }
        Ok(())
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
                let uri = params["textDocument"]["uri"].as_str().unwrap_or_default().to_owned();
                documents
                    .open(from_value::<DidOpenTextDocumentParams>(params)?.text_document, &uri);
            }
            (DidChangeTextDocument::METHOD, Some(path)) => {
                let mut params: DidChangeTextDocumentParams = from_value(params)?;
                if let Some(change) = params.content_changes.pop() {
                    documents.change(&path, change.text, params.text_document.version);
                }
            }
            (DidSaveTextDocument::METHOD, Some(path)) => documents.note_edit(&path),
            (DidCloseTextDocument::METHOD, Some(path)) => {
                if let Some(closed) = documents.close(&path) {
                    let nothing = json!({ "uri": closed.form.uri, "diagnostics": [] });
                    send(&message::notification(PublishDiagnostics::METHOD, nothing))?;
                }
            }
            (DidChangeWatchedFiles::METHOD | DidChangeConfiguration::METHOD, _) => {
                documents.note_change()
            }
            (DidChangeWorkspaceFolders::METHOD, _) => {
                let event = &params["event"];
                documents.change_roots(paths_in(&event["added"]), &paths_in(&event["removed"]));
            }
            _ => {}
        }
        Ok(())
    }

    /// `None` if the answer comes later.
    fn answer(
        &mut self,
        id: &Value,
        method: &str,
        params: &Value,
    ) -> Result<Option<Value>, Failure> {
        match (self.stage, method) {
            (Stage::Starting, Initialize::METHOD) => {
                self.stage = Stage::Running;
                self.watch_request = handshake::watch_request(params);
                self.documents.change_roots(handshake::roots(params), &[]);
                self.offers_actions = handshake::takes_action_literals(params);
                Ok(Some(handshake::answer(self.offers_actions)))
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
                Ok(Some(Value::Null))
            }
            (Stage::Running, CodeActionRequest::METHOD) if !self.offers_actions => {
                Ok(Some(json!([])))
            }
            (Stage::Running, CodeActionRequest::METHOD) => {
                let request = actions::Request::read(id.clone(), params);
                self.waiting.push(request.map_err(|why| ErrorCode::InvalidParams.because(why))?);
                Ok(None)
            }
            (Stage::Running, _) => {
                Err(ErrorCode::MethodNotFound.because(format!("testvet doesn't handle {method}")))
            }
        }
    }

    /// Answers each request for actions whose document's check is done, or never will be.
    fn offer_actions(&mut self) -> io::Result<()> {
        for request in std::mem::take(&mut self.waiting) {
            let path = request.path.clone().unwrap_or_default();
            let is_outdated = self.documents.is_outdated(&path);
            if is_outdated && self.stage == Stage::Running {
                self.waiting.push(request);
                continue;
            }
            let Some(document) = self.documents.get(&path).filter(|_| !is_outdated) else {
                send(&message::response(request.id, Ok(json!([]))))?;
                continue;
            };
            let mut offered = Vec::new();
            if request.asks_for(QUICK_FIX) {
                offered = actions::quick_fixes(document, request.range, &self.documents.forms());
            }
            if !request.asks_for(FIX_ALL) {
                send(&message::response(request.id, Ok(json!(offered))))?;
                continue;
            }
            let (uri, checked) = (document.form.uri.clone(), document.checked.clone());
            let workspace = self.documents.workspace_for(&path);
            std::thread::spawn(move || {
                offered.extend(actions::fix_all(&workspace, &uri, checked));
                send(&message::response(request.id, Ok(json!(offered))))
            });
        }
        Ok(())
    }
}
