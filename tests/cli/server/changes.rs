//! Which open files a change gets checked again.

use super::editor::Editor;
use crate::support::{IMPORT, UNCAPPED};

const A: &str = "tests/test_a.py";
const B: &str = "tests/test_b.py";

/// An editor with some of the files open and checked.
fn editing(files: &[(&str, &str)], open: &[&str]) -> Editor {
    let mut editor = Editor::start(files);
    for name in open {
        editor.open(name, &editor.project.read(name));
    }
    assert_eq!(editor.settle(open).len(), open.len());
    editor
}

fn sized_by(module: &str) -> String {
    format!("from {module} import SIZE\n{}", UNCAPPED.replace("{}", "{'max_size': SIZE}"))
}

#[test]
fn a_burst_of_edits_is_merged() {
    let test = |number| format!("def test_{number}(d):\n    DeviceMemoryResource(d, {{}})\n");
    let code = IMPORT.to_owned() + &(0..150).map(test).collect::<String>();
    let mut editor = editing(&[(A, &code)], &[A]);
    let edits = (2..=101).map(|version| editor.edit(A, &("\n".repeat(version) + &code), version));
    editor.write(&edits.collect::<String>());
    let earlier = (0..).take_while(|_| editor.next()["params"]["version"] != 101).count();
    assert!(earlier < 20, "{earlier} checks came before that of the last edit");
    editor.stop();
}

#[test]
fn an_edit_leaves_unrelated_files_alone() {
    let mut editor = editing(&[(A, UNCAPPED), (B, UNCAPPED), ("library.py", "")], &[A, B]);
    editor.change(A, "");
    assert_eq!(editor.settle(&[A, B]), ["tests/test_a.py:"]);
    // Nor does saving it, running the tests, or making a folder beside the project.
    for name in [A, "library.py", "data.json", "tests/__pycache__/a.pyc", ".pytest_cache/v"] {
        editor.change_on_disk(name, "");
    }
    let _beside = tempfile::Builder::new().prefix("beside").tempdir().unwrap();
    assert_eq!(editor.settle(&[A, B]), [""; 0]);
    editor.stop();
}

#[test]
fn a_helper_reaches_those_who_use_it_at_any_distance() {
    let (sizes, other) = ("tests/sizes.py", "tests/test_c.py");
    let files = [
        (A, &*sized_by("sizes")),
        (B, &*sized_by("between")),
        (other, UNCAPPED),
        ("tests/between.py", "from sizes import SIZE"),
        (sizes, "SIZE = 1"),
    ];
    let all = [A, B, other, sizes];
    let mut editor = editing(&files, &all);
    editor.change(sizes, "SIZE = 0");
    assert_eq!(
        editor.settle(&all),
        ["tests/sizes.py:", "tests/test_a.py: zero-max-size", "tests/test_b.py: zero-max-size"]
    );
    // Closing it unsaved brings back what is on disk.
    editor.close(sizes);
    assert_eq!(editor.settle(&all), ["tests/sizes.py:", "tests/test_a.py:", "tests/test_b.py:"]);
    editor.stop();
}

#[test]
fn a_helper_that_gains_a_site_reaches_a_file_that_never_entered_it() {
    let test = "from helpers import make\ndef test_a():\n    make({})\n";
    let helper = "def make(options):\n    pass\n";
    let files = [(A, test), (B, test), ("tests/helpers.py", helper)];
    let mut editor = editing(&files, &[A, B]);
    let helper = IMPORT.to_owned() + &helper.replace("pass", "DeviceMemoryResource(0, options)");
    editor.change_on_disk("tests/helpers.py", &helper);
    assert_eq!(
        editor.settle(&[A, B]),
        ["tests/test_a.py: uncapped-pool", "tests/test_b.py: uncapped-pool"]
    );
    editor.stop();
}

#[test]
fn a_mention_in_another_test_file_counts_as_it_comes_and_goes() {
    let rule = "id = 'lonely'\nsummary = ''\nmessage = ''\nfollow-calls = false\n\
        query = '(function_definition name: (_) @site) (#not-mentioned? @site \"suite\")'";
    let files = [
        ("testvet.toml", "rule-paths = ['rule.toml']\nselect = ['lonely']"),
        ("rule.toml", rule),
        (A, "def shared():\n    pass\n"),
        (B, ""),
        ("tests/test_closed.py", ""),
    ];
    let mut editor = editing(&files, &[A, B]);
    for (text, of_a) in [
        ("other()", None),
        ("shared()", Some("tests/test_a.py:")),
        ("shared(1)", None),
        ("# shared()", Some("tests/test_a.py: lonely")),
    ] {
        editor.change(B, text);
        let expected: Vec<_> = of_a.into_iter().chain(["tests/test_b.py:"]).collect();
        assert_eq!(editor.settle(&[A, B]), expected, "{text}");
    }
    editor.change_on_disk("tests/test_closed.py", "shared()");
    assert_eq!(editor.settle(&[A, B]), ["tests/test_a.py:"]);
    editor.stop();
}

#[test]
fn a_helper_that_is_made_or_removed_counts() {
    let mut editor = editing(&[(A, &sized_by("sizes"))], &[A]);
    editor.change_on_disk("tests/sizes.py", "SIZE = 0");
    assert_eq!(editor.settle(&[A]), ["tests/test_a.py: zero-max-size"]);
    std::fs::remove_file(editor.project.path("tests/sizes.py")).unwrap();
    editor.announce_change("tests/sizes.py");
    assert_eq!(editor.settle(&[A]), ["tests/test_a.py:"]);
    editor.open("tests/sizes.py", "SIZE = 0");
    assert_eq!(
        editor.settle(&[A, "tests/sizes.py"]),
        ["tests/sizes.py:", "tests/test_a.py: zero-max-size"]
    );
    editor.stop();
}

#[test]
fn a_change_that_the_editor_never_saw_counts_at_the_next_edit() {
    let files = [(A, &*sized_by("sizes")), (B, ""), ("tests/sizes.py", "SIZE = 10")];
    let mut editor = editing(&files, &[A, B]);
    for (name, text, of_a) in [
        ("tests/sizes.py", "SIZE = 0", "tests/test_a.py: zero-max-size"),
        ("testvet.toml", "ignore = ['cuda']", "tests/test_a.py:"),
        ("testvet.toml", "", "tests/test_a.py: zero-max-size"),
        (".gitignore", "test_a.py", "tests/test_a.py:"),
    ] {
        editor.project.write(name, text);
        editor.change(B, "");
        assert_eq!(editor.settle(&[A, B]), [of_a, "tests/test_b.py:"], "{name}");
    }
    editor.stop();
}

#[test]
fn a_file_becomes_a_test_file_with_its_first_unittest_class() {
    let mut editor = editing(&[("tests.py", UNCAPPED)], &["tests.py"]);
    let class = "class Case(TestCase):\n    def test_a(self):\n        assert self.a\n";
    editor.change("tests.py", &format!("{UNCAPPED}{class}"));
    assert!(editor.codes("tests.py").contains(&"uncapped-pool".to_owned()));
    editor.stop();
}

#[test]
fn an_edit_of_one_test_among_many_is_answered_once_and_in_full() {
    let test = |number| {
        format!("def test_{number}(d):\n    DeviceMemoryResource(d, {{'max_size': SIZE}})\n")
    };
    let tests: String = (0..80).map(test).collect();
    let code = format!("{UNCAPPED}SIZE = 1\n{tests}def test_last(d):\n    assert d\n");
    let mut editor = editing(&[("testvet.toml", "select = ['cuda']"), (A, &code)], &[A]);
    editor.change(A, &code.replace("assert d", "DeviceMemoryResource(d, {'max_size': 0})"));
    assert_eq!(editor.settle(&[A]), ["tests/test_a.py: uncapped-pool zero-max-size"]);
    editor.change(A, &code);
    assert_eq!(editor.settle(&[A]), ["tests/test_a.py: uncapped-pool"]);
    editor.change(A, &code.replace("SIZE = 1", "SIZE = 0"));
    assert_eq!(editor.codes(A).len(), 81);
    editor.stop();
}

#[test]
fn a_first_answer_is_corrected_where_one_test_bears_on_the_others() {
    let query = "(call function: (_) @site) (#resolves-to? @site \"acme.old\") (#phase? \"test\")";
    let rule = format!("id = 'rule'\nsummary = ''\nmessage = ''\nquery = '{query}'");
    let tests: String = (0..80).map(|it| format!("def test_{it}():\n    old()\n")).collect();
    let code =
        format!("from acme import old\n{tests}def test_last():\n    global old\n    old = 1\n");
    let config = "rule-paths = ['rule.toml']\nselect = ['rule']";
    let mut editor = editing(&[("testvet.toml", config), ("rule.toml", &rule), (A, &code)], &[A]);
    let edited = code.replace("global old", "pass");
    editor.change(A, &edited);
    editor.project.write(A, &edited);
    let expected = editor.project.findings(&[]).len();
    assert_eq!(expected, 80);
    while editor.codes(A).len() != expected {}
    editor.stop();
}
