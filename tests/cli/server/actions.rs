//! Code actions over a whole file.

use serde_json::{Value, json};

use super::editor::{Editor, range};
use crate::support::{IMPORT, UNCAPPED};

/// For edits of whole lines.
fn applied(text: &str, edits: &Value) -> String {
    let mut lines: Vec<_> = text.split_inclusive('\n').collect();
    for edit in edits.as_array().unwrap().iter().rev() {
        let line = |end: &str| edit["range"][end]["line"].as_u64().unwrap() as usize;
        lines.splice(line("start")..line("end"), edit["newText"].as_str());
    }
    lines.concat()
}

#[test]
fn fix_all_gives_what_the_command_line_gives() {
    let test = |name: &str| format!("def test_{name}():\n    os.chdir('a')\n");
    let code = format!("import os\n{UNCAPPED}{}{}", test("a"), test("b"));
    let files = [
        ("testvet.toml", "select = ['cuda', 'threads']"),
        ("pytest.ini", "[pytest]\nmarkers = thread_unsafe"),
        ("test_a.py", &code),
    ];
    let mut editor = Editor::start(&files);
    editor.open("test_a.py", &code);
    editor.project.run(&["check", "--fix"]);
    let fixed = editor.project.read("test_a.py");
    assert!(fixed.matches("thread_unsafe").count() == 2 && fixed.contains("(dev, {})"), "{fixed}");

    for kind in ["source.fixAll", "source.fixAll.testvet"] {
        let actions = editor.actions("test_a.py", range(0, 0, 0), Some(kind));
        assert_eq!(actions.as_array().unwrap().len(), 1);
        assert_eq!(actions[0]["kind"], "source.fixAll.testvet");
        assert_eq!(applied(&code, &actions[0]["edit"]["changes"][editor.uri("test_a.py")]), fixed);
    }
    assert_eq!(editor.actions("test_a.py", range(0, 0, 0), Some("source.fixAll.ruff")), json!([]));
    editor.change("test_a.py", &fixed);
    assert_eq!(editor.actions("test_a.py", range(0, 0, 0), Some("source.fixAll")), json!([]));
    editor.stop();
}

#[test]
fn a_whole_file_gets_two_actions_for_each_finding() {
    let test = |number| format!("def test_{number}(d):\n    DeviceMemoryResource(d, {{}})\n");
    let mut editor = Editor::start(&[]);
    editor.open("test_a.py", &(IMPORT.to_owned() + &(0..400).map(test).collect::<String>()));
    let whole = json!({ "start": range(0, 0, 0)["start"], "end": range(801, 0, 0)["end"] });
    let actions = editor.actions("test_a.py", whole, Some("quickfix"));
    let for_pools = |it: &&Value| it["diagnostics"][0]["code"] == "uncapped-pool";
    assert_eq!(actions.as_array().unwrap().iter().filter(for_pools).count(), 800);
    editor.stop();
}
