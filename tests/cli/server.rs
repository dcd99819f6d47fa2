//! The language server, over its real protocol.

use std::io::BufReader;
use std::process::{Child, ChildStdin, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::support::{IMPORT, Project, UNCAPPED, assert_has};

/// Only so that a hang fails the test.
const PATIENCE: Duration = Duration::from_secs(60);

struct Editor {
    project: Project,
    server: Child,
    input: ChildStdin,
    output: Receiver<Value>,
}

impl Editor {
    fn start(files: &[(&str, &str)]) -> Self {
        let project = Project::new(files);
        let mut server = project
            .command(&["server"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (input, mut stdout) =
            (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
        let (sender, output) = channel();
        std::thread::spawn(move || {
            while let Ok(Some(message)) = Message::read(&mut stdout) {
                let _ = sender.send(json!(message));
            }
        });
        let mut editor = Self { project, server, input, output };
        let capabilities =
            json!({ "workspace": { "didChangeWatchedFiles": { "dynamicRegistration": true } } });
        editor.request("initialize", json!({ "capabilities": capabilities }));
        editor.notify("initialized", json!({}));
        editor.wait_for(|message| message["method"] == "client/registerCapability");
        editor
    }

    fn uri(&self, name: &str) -> String {
        url::Url::from_file_path(self.project.path(name)).unwrap().into()
    }

    fn notify(&mut self, method: &str, parameters: Value) {
        Message::from(Notification::new(method.into(), parameters)).write(&mut self.input).unwrap();
    }

    fn request(&mut self, method: &str, parameters: Value) -> Value {
        Message::from(Request::new(7.into(), method.into(), parameters))
            .write(&mut self.input)
            .unwrap();
        self.wait_for(|message| message["id"] == 7)
    }

    fn wait_for(&self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        std::iter::repeat_with(|| self.output.recv_timeout(PATIENCE).unwrap())
            .find(is_wanted)
            .unwrap()
    }

    fn open(&mut self, name: &str, text: &str) {
        self.notify(
            "textDocument/didOpen",
            json!({ "textDocument": { "uri": self.uri(name), "languageId": "python", "version": 1, "text": text } }),
        );
    }

    fn change(&mut self, name: &str, text: &str) {
        self.notify(
            "textDocument/didChange",
            json!({ "textDocument": { "uri": self.uri(name), "version": 2 }, "contentChanges": [{ "text": text }] }),
        );
    }

    fn change_on_disk(&mut self, name: &str, text: &str) {
        self.project.write(name, text);
        self.notify(
            "workspace/didChangeWatchedFiles",
            json!({ "changes": [{ "uri": self.uri(name), "type": 2 }] }),
        );
    }

    fn diagnostics(&self, name: &str) -> Value {
        self.wait_for(|message| message["params"]["uri"] == self.uri(name))["params"]["diagnostics"]
            .clone()
    }

    fn codes(&self, name: &str) -> Vec<Value> {
        self.diagnostics(name)
            .as_array()
            .unwrap()
            .iter()
            .map(|diagnostic| diagnostic["code"].clone())
            .collect()
    }

    fn stop(mut self) {
        self.request("shutdown", Value::Null);
        self.notify("exit", Value::Null);
        assert!(self.server.wait().unwrap().success());
    }
}

fn range(line: u32, start: u32, end: u32) -> Value {
    json!({ "start": { "line": line, "character": start }, "end": { "line": line, "character": end } })
}

#[test]
fn unsaved_text_gets_diagnostics_and_actions_in_utf16_columns() {
    let mut editor = Editor::start(&[]);
    let name = "test_é a.py";
    editor.open(name, &format!("{IMPORT}def test_a():\n    '😀', DeviceMemoryResource(0, {{}})\n"));
    let diagnostic = &editor.diagnostics(name)[0];
    assert_eq!(
        (&diagnostic["code"], &diagnostic["range"]),
        (&json!("uncapped-pool"), &range(2, 10, 37))
    );
    assert_has(diagnostic["message"].as_str().unwrap(), "Give the pool a cap");
    assert_eq!(
        diagnostic["relatedInformation"][0]["location"],
        json!({ "uri": editor.uri(name), "range": range(2, 34, 36) })
    );

    let parameters = json!({ "textDocument": { "uri": editor.uri(name) }, "range": range(2, 0, 0), "context": { "diagnostics": [] } });
    let actions = editor.request("textDocument/codeAction", parameters)["result"].clone();
    let edits = |index: usize| &actions[index]["edit"]["changes"][editor.uri(name)];
    assert_eq!(
        edits(0),
        &json!([{ "range": range(2, 35, 35), "newText": "\"max_size\": 2 * 1024 * 1024" }])
    );
    assert_eq!(
        edits(1),
        &json!([{ "range": range(2, 0, 0), "newText": "    # testvet: ignore[uncapped-pool] -- reason\n" }])
    );

    editor.change(name, "");
    assert!(editor.codes(name).is_empty());
    editor.stop();
}

#[test]
fn open_tests_are_checked_again_when_a_helper_or_rule_changes() {
    let mut editor = Editor::start(&[("tests/sizes.py", "SIZE = 1")]);
    editor.open(
        "tests/test_a.py",
        &format!("from sizes import SIZE\n{}", UNCAPPED.replace("{}", "{'max_size': SIZE}")),
    );
    assert!(editor.codes("tests/test_a.py").is_empty());
    editor.change_on_disk("tests/sizes.py", "SIZE = 0");
    assert_eq!(editor.codes("tests/test_a.py"), ["zero-max-size"]);
    editor.open("tests/sizes.py", "SIZE = 2");
    assert!(editor.codes("tests/test_a.py").is_empty());
    editor.project.write("testvet.toml", "rule-paths = ['rule.toml']");
    for id in ["first", "second"] {
        editor.change_on_disk(
            "rule.toml",
            &format!("id = '{id}'\nsummary = ''\nmessage = ''\nquery = '(call)'"),
        );
        assert_eq!(editor.codes("tests/test_a.py"), [id]);
    }
    editor.stop();
}

#[test]
fn a_broken_configuration_is_shown_and_survived() {
    let mut editor = Editor::start(&[("testvet.toml", "selct = []")]);
    editor.open("test_a.py", UNCAPPED);
    let shown = editor.wait_for(|message| message["method"] == "window/showMessage");
    assert_has(shown["params"]["message"].as_str().unwrap(), "testvet.toml:1: unknown key `selct`");
    assert_has(editor.diagnostics("test_a.py")[0]["message"].as_str().unwrap(), "not checked");
    editor.project.write("testvet.toml", "");
    editor.notify(
        "textDocument/didSave",
        json!({ "textDocument": { "uri": editor.uri("testvet.toml") } }),
    );
    assert_eq!(editor.codes("test_a.py"), ["uncapped-pool"]);
    editor.stop();
}

#[test]
fn library_code_closed_files_and_bad_messages_give_no_diagnostics() {
    let mut editor = Editor::start(&[]);
    editor.notify("textDocument/didOpen", json!({ "nonsense": 1 }));
    assert_eq!(editor.request("textDocument/hover", json!({}))["error"]["code"], -32601);
    editor.open("library.py", UNCAPPED);
    assert!(editor.codes("library.py").is_empty());
    editor.open("test_a.py", UNCAPPED);
    assert_eq!(editor.codes("test_a.py"), ["uncapped-pool"]);
    editor.notify(
        "textDocument/didClose",
        json!({ "textDocument": { "uri": editor.uri("test_a.py") } }),
    );
    assert!(editor.codes("test_a.py").is_empty());
    editor.stop();
}
