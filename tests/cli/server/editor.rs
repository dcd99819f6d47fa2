//! An editor's side of the protocol.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::Project;

/// Only so that a hang fails the test.
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct Editor {
    pub(super) project: Project,
    server: Child,
    input: ChildStdin,
    output: Receiver<Value>,
}

pub(super) fn range(line: u32, start: u32, end: u32) -> Value {
    let position = |character: u32| json!({ "line": line, "character": character });
    json!({ "start": position(start), "end": position(end) })
}

pub(super) fn framed(body: impl ToString) -> String {
    let body = body.to_string();
    format!("Content-Length: {}\r\n\r\n{body}", body.len())
}

fn read(output: &mut impl BufRead) -> Option<Value> {
    let mut header = String::new();
    output.read_line(&mut header).ok()?;
    output.read_line(&mut header).ok()?;
    let length = header.strip_prefix("Content-Length:")?.trim().parse().ok()?;
    serde_json::from_reader(output.take(length)).ok()
}

fn codes(diagnostics: &Value) -> Vec<String> {
    let code = |it: &Value| it["code"].as_str().unwrap_or("not-checked").to_owned();
    diagnostics.as_array().unwrap().iter().map(code).collect()
}

impl Editor {
    pub(super) fn spawn(files: &[(&str, &str)]) -> Self {
        let project = Project::new(files);
        let mut command = project.command(&["server", "--stdio"]);
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let input = server.stdin.take().unwrap();
        let mut stdout = BufReader::new(server.stdout.take().unwrap());
        let (sender, output) = channel();
        std::thread::spawn(move || {
            while let Some(message) = read(&mut stdout) {
                let _ = sender.send(message);
            }
        });
        Self { project, server, input, output }
    }

    pub(super) fn initialize(&mut self, parameters: Value) -> Value {
        let answer = self.request("initialize", parameters);
        self.notify("initialized", json!({}));
        answer
    }

    pub(super) fn start(files: &[(&str, &str)]) -> Self {
        let mut editor = Self::spawn(files);
        let workspace = json!({ "didChangeWatchedFiles": { "dynamicRegistration": true } });
        let document = json!({ "codeAction": { "codeActionLiteralSupport": {} } });
        editor.initialize(
            json!({ "capabilities": { "workspace": workspace, "textDocument": document } }),
        );
        editor.wait_for(|message| message["method"] == "client/registerCapability");
        editor
    }

    pub(super) fn uri(&self, name: &str) -> String {
        url::Url::from_file_path(self.project.path(name)).unwrap().into()
    }

    pub(super) fn write(&mut self, text: &str) {
        self.input.write_all(text.as_bytes()).unwrap();
    }

    pub(super) fn notify(&mut self, method: &str, parameters: Value) {
        self.write(&framed(json!({ "jsonrpc": "2.0", "method": method, "params": parameters })));
    }

    fn ask(&mut self, method: &str, parameters: Value) {
        let request = json!({ "jsonrpc": "2.0", "id": 7, "method": method, "params": parameters });
        self.write(&framed(request));
    }

    pub(super) fn request(&mut self, method: &str, parameters: Value) -> Value {
        self.ask(method, parameters);
        self.wait_for(|message| message["id"] == 7)
    }

    pub(super) fn next(&self) -> Value {
        self.output.recv_timeout(PATIENCE).unwrap()
    }

    pub(super) fn wait_for(&self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        std::iter::repeat_with(|| self.next()).find(is_wanted).unwrap()
    }

    pub(super) fn open_uri(&mut self, uri: &str, text: &str) {
        let document = json!({ "uri": uri, "languageId": "python", "version": 1, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    pub(super) fn open(&mut self, name: &str, text: &str) {
        self.open_uri(&self.uri(name), text);
    }

    pub(super) fn edit(&self, name: &str, text: &str, version: usize) -> String {
        let document = json!({ "uri": self.uri(name), "version": version });
        let parameters = json!({ "textDocument": document, "contentChanges": [{ "text": text }] });
        framed(
            json!({ "jsonrpc": "2.0", "method": "textDocument/didChange", "params": parameters }),
        )
    }

    pub(super) fn change(&mut self, name: &str, text: &str) {
        self.write(&self.edit(name, text, 2));
    }

    pub(super) fn close(&mut self, name: &str) {
        self.notify("textDocument/didClose", json!({ "textDocument": { "uri": self.uri(name) } }));
    }

    pub(super) fn announce_change(&mut self, name: &str) {
        let changes = json!([{ "uri": self.uri(name), "type": 2 }]);
        self.notify("workspace/didChangeWatchedFiles", json!({ "changes": changes }));
    }

    pub(super) fn change_on_disk(&mut self, name: &str, text: &str) {
        self.project.write(name, text);
        self.announce_change(name);
    }

    pub(super) fn diagnostics(&self, name: &str) -> Value {
        let published = self.wait_for(|message| message["params"]["uri"] == self.uri(name));
        published["params"]["diagnostics"].clone()
    }

    pub(super) fn codes(&self, name: &str) -> Vec<String> {
        codes(&self.diagnostics(name))
    }

    fn ask_for_actions(&mut self, name: &str, range: Value, only: Option<&str>) {
        let context = json!({ "diagnostics": [], "only": only.map(|kind| [kind]) });
        let document = json!({ "uri": self.uri(name) });
        let parameters = json!({ "textDocument": document, "range": range, "context": context });
        self.ask("textDocument/codeAction", parameters);
    }

    pub(super) fn actions(&mut self, name: &str, range: Value, only: Option<&str>) -> Value {
        self.ask_for_actions(name, range, only);
        self.wait_for(|message| message["id"] == 7)["result"].clone()
    }

    /// All that is published until these documents are up to date, as sorted `name: rule...`.
    /// Asking for a document's actions brings its check forward, so this needs no waiting.
    pub(super) fn settle(&mut self, names: &[&str]) -> Vec<String> {
        let mut published = Vec::new();
        for name in names {
            self.ask_for_actions(name, range(0, 0, 0), None);
            for message in std::iter::repeat_with(|| self.next()).take_while(|it| it["id"] != 7) {
                if let Some(uri) = message["params"]["uri"].as_str() {
                    let name =
                        format!("{}:", uri.trim_start_matches(&self.uri("")).trim_matches('/'));
                    published.push([vec![name], codes(&message["params"]["diagnostics"])].concat());
                }
            }
        }
        published.sort();
        published.iter().map(|words| words.join(" ")).collect()
    }

    pub(super) fn exit(mut self) -> Option<i32> {
        self.notify("exit", Value::Null);
        self.server.wait().unwrap().code()
    }

    pub(super) fn stop(mut self) {
        self.request("shutdown", Value::Null);
        assert_eq!(self.exit(), Some(0));
    }
}
