//! The server's life cycle, and messages that are not as they should be.

use serde_json::{Value, json};

use super::editor::{Editor, framed};
use crate::support::UNCAPPED;

#[test]
fn messages_before_initialize_and_after_shutdown_are_turned_away() {
    let mut editor = Editor::spawn(&[]);
    editor.open("test_a.py", UNCAPPED);
    assert_eq!(editor.request("shutdown", Value::Null)["error"]["code"], -32002);
    editor.initialize(json!({ "capabilities": {} }));
    assert!(editor.settle(&["test_a.py"]).is_empty());
    assert_eq!(editor.request("initialize", json!({}))["error"]["code"], -32600);
    assert_eq!(editor.request("shutdown", Value::Null).get("result"), Some(&Value::Null));
    editor.close("test_a.py");
    assert_eq!(editor.request("textDocument/codeAction", json!({}))["error"]["code"], -32600);
    assert_eq!(editor.exit(), Some(0));
}

#[test]
fn an_exit_without_a_shutdown_gives_status_1() {
    assert_eq!(Editor::start(&[]).exit(), Some(1));
}

#[test]
fn unknown_capability_values_do_no_harm() {
    let mut editor = Editor::spawn(&[]);
    let capabilities = json!({
        "textDocument": { "hover": { "contentFormat": ["hologram"] }, "codeAction": { "codeActionLiteralSupport": {} } },
        "workspace": [],
    });
    let answer = editor.initialize(json!({ "capabilities": capabilities, "trace": "loud" }));
    let kinds = &answer["result"]["capabilities"]["codeActionProvider"]["codeActionKinds"];
    assert_eq!(kinds, &json!(["quickfix", "source.fixAll.testvet"]));
    editor.stop();
}

#[test]
fn malformed_messages_get_their_errors_and_the_server_goes_on() {
    let mut editor = Editor::start(&[]);
    for (body, code) in [("{\"method\":", -32700), ("", -32700), ("3", -32600)] {
        editor.write(&framed(body));
        let answer = editor.next();
        assert_eq!(
            (answer.get("id"), &answer["error"]["code"]),
            (Some(&Value::Null), &json!(code))
        );
    }
    assert_eq!(editor.request("textDocument/codeAction", json!([]))["error"]["code"], -32602);
    editor.stop();
}

#[test]
fn a_document_with_a_lone_surrogate_is_checked() {
    let mut editor = Editor::start(&[]);
    editor.open("test_a.py", "");
    assert!(editor.codes("test_a.py").is_empty());
    // The marker is as long as the escape, so the header stays right.
    let edit = editor.edit("test_a.py", &UNCAPPED.replace("    ", "    'MARKER', "), 2);
    editor.write(&edit.replace("MARKER", "\\ud83d"));
    assert_eq!(editor.diagnostics("test_a.py")[0]["range"]["start"]["character"], 9);
    editor.stop();
}

#[test]
fn a_client_without_action_literals_gets_none() {
    let mut editor = Editor::spawn(&[]);
    let answer = editor.initialize(json!({ "capabilities": {} }));
    assert_eq!(answer["result"]["capabilities"]["codeActionProvider"], false);
    editor.open("test_a.py", "def test_a(x):\n    x == 2\n");
    assert_eq!(editor.actions("test_a.py", super::range(1, 0, 0), None), json!([]));
    editor.stop();
}

#[test]
fn a_document_keeps_its_own_uri_and_its_bom() {
    let mut editor = Editor::start(&[]);
    let uri = format!("{}test_é a.py", editor.uri("x").trim_end_matches('x'));
    editor.open_uri(&uri, "\u{feff}def test_a(x): x == 2\n");
    let published = editor.wait_for(|message| message["params"]["uri"] == uri);
    assert_eq!(published["params"]["diagnostics"][0]["range"], super::range(0, 16, 22));
    editor.stop();
}
