//! The language server, over its real protocol.

mod actions;
mod changes;
mod editor;
mod protocol;

use serde_json::json;

use self::editor::{Editor, range};
use crate::support::{IMPORT, UNCAPPED, assert_has};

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

    let actions = editor.actions(name, range(2, 0, 0), None);
    let comment = "    # testvet: ignore[uncapped-pool] -- reason\n";
    let edits = |index: usize| &actions[index]["edit"]["changes"][editor.uri(name)];
    assert_eq!(
        edits(0),
        &json!([{ "range": range(2, 35, 35), "newText": "\"max_size\": 2 * 1024 * 1024" }])
    );
    assert_eq!(edits(1), &json!([{ "range": range(2, 0, 0), "newText": comment }]));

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

#[test]
fn a_folder_is_never_walked_and_other_schemes_are_kept_apart() {
    let mut editor = Editor::start(&[("other.py/test_b.py", UNCAPPED), ("test_a.py", "")]);
    let old_version = editor.uri("test_a.py").replace("file://", "git:") + "?ref=HEAD";
    editor.open("test_a.py", "def test_a():\n    pass\n");
    for uri in [&editor.uri("other.py"), "file://", "untitled:Untitled-1", &old_version] {
        editor.open_uri(uri, UNCAPPED);
    }
    let published = editor.settle(&["test_a.py"]);
    assert_eq!(published, ["test_a.py:"]);
    editor.stop();
}

#[test]
fn each_folder_of_the_workspace_is_the_working_directory_of_its_files() {
    // Without a repository, only the working directory tells that a project starts below `tests`.
    let mut editor = Editor::spawn(&[("tests/a/library.py", ""), ("tests/b/library.py", "")]);
    std::fs::remove_dir(editor.project.path(".git")).unwrap();
    let capabilities =
        json!({ "textDocument": { "codeAction": { "codeActionLiteralSupport": {} } } });
    editor.initialize(json!({ "rootUri": editor.uri("tests/a"), "capabilities": capabilities }));
    let names = ["tests/a/library.py", "tests/b/library.py"];
    for name in names {
        editor.open(name, UNCAPPED);
    }
    assert_eq!(editor.settle(&names), ["tests/a/library.py:", "tests/b/library.py: uncapped-pool"]);
    let event = json!({ "added": [{ "uri": editor.uri("tests/b"), "name": "b" }], "removed": [] });
    editor.notify("workspace/didChangeWorkspaceFolders", json!({ "event": event }));
    assert_eq!(editor.settle(&names), ["tests/b/library.py:"]);
    editor.stop();
}

#[test]
fn a_slow_file_delays_no_other_file_and_no_shutdown() {
    let mut editor = Editor::start(&[]);
    let helper = format!("def h(d):\n{}", "    d.a.b.c.d.e.f.g.h\n".repeat(100));
    let tests: String =
        (0..300).map(|n| format!("def test_{n}(d):\n{}", "    h(d)\n".repeat(200))).collect();
    editor.open("test_slow.py", &(helper + &tests));
    editor.open("test_a.py", UNCAPPED);
    let first = editor.wait_for(|message| message["params"]["uri"].is_string());
    assert_eq!(first["params"]["uri"], editor.uri("test_a.py"));
    editor.stop();
}
