//! Baselines.

use crate::support::{Project, UNCAPPED, assert_has, finish};

/// Version 1 of the format. Every later release must read this.
const VERSION_1: &str = r#"{
  "version": 1,
  "findings": [
    {"path":"tests/test_a.py","rule":"uncapped-pool","scope":"test_pool","code":"DeviceMemoryResource(dev,{})","count":1},
    {"path":"tests/test_b.py","rule":"uncapped-pool","scope":"test_pool","code":"DeviceMemoryResource(dev,{})","count":1}
  ]
}
"#;

fn project() -> Project {
    let config = ("testvet.toml", "baseline = 'base.json'");
    Project::new(&[
        ("tests/test_a.py", UNCAPPED),
        ("tests/test_b.py", UNCAPPED),
        ("base.json", VERSION_1),
        config,
    ])
}

#[test]
fn writing_gives_the_stored_format_even_when_the_configured_file_is_missing() {
    let project = project();
    std::fs::remove_file(project.path("base.json")).unwrap();
    assert_eq!(project.run(&["check", "--write-baseline", "base.json"]).status, 0);
    assert_eq!(project.read("base.json"), VERSION_1);
}

#[test]
fn entries_survive_moved_lines_reformatting_and_another_working_directory() {
    let project = project();
    project.write(
        "tests/test_a.py",
        format!("\n\n{}", UNCAPPED.replace("(dev, {})", "(\r\n  dev,  # note\n  {},\n)")),
    );
    project.write("base.json", format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n")));
    let outcome = finish(
        project
            .command(&["check", "--isolated", "--baseline", "../base.json"])
            .current_dir(project.path("tests")),
        "",
    );
    assert_eq!((outcome.status, outcome.stderr.as_str()), (0, ""));
    assert_has(&outcome.stdout, "2 hidden by the baseline");
}

#[test]
fn a_second_identical_defect_is_reported() {
    let project = project();
    project.write("tests/test_a.py", format!("{UNCAPPED}    DeviceMemoryResource(dev, {{}})\n"));
    assert_eq!(project.findings(&[]), ["tests/test_a.py:4 uncapped-pool"]);
}

#[test]
fn an_entry_is_stale_only_if_its_file_and_rule_were_checked() {
    let project = project();
    project.write("tests/test_a.py", "");
    let outcome = project.run(&["check"]);
    assert_eq!(outcome.status, 0);
    assert_has(&outcome.stderr, "tests/test_a.py: stale baseline entry");
    assert_eq!(project.run(&["check", "tests/test_b.py"]).stderr, "");
    assert_eq!(project.run(&["check", "--select", "cannot-fail"]).stderr, "");
}

#[test]
fn rewriting_part_of_a_baseline_keeps_the_rest() {
    let project = project();
    project.run(&["check", "--write-baseline", "base.json", "tests/test_a.py"]);
    project.run(&["check", "--write-baseline", "base.json", "--select", "cannot-fail"]);
    assert_eq!(project.read("base.json"), VERSION_1);
    std::fs::remove_file(project.path("tests/test_b.py")).unwrap();
    project.run(&["check", "--write-baseline", "base.json"]);
    assert!(!project.read("base.json").contains("test_b.py"));
}

#[test]
fn another_file_is_neither_read_as_a_baseline_nor_overwritten() {
    let project = project();
    project.assert_refused(
        &["check", "--write-baseline", "tests/test_a.py"],
        &["not a testvet baseline"],
    );
    assert_eq!(project.read("tests/test_a.py"), UNCAPPED);
    project.write("base.json", r#"{"version": 2, "entries": {}}"#);
    project.assert_refused(&["check"], &["version 2"]);
}

#[test]
fn hidden_findings_are_not_fixed() {
    let project = project();
    assert_eq!(project.run(&["check", "--fix", "--unsafe-fixes"]).status, 0);
    assert_eq!(project.read("tests/test_a.py"), UNCAPPED);
}

#[test]
fn merge_markers_are_named_with_the_way_out() {
    let project = project();
    let merged = VERSION_1.replace("[\n", "[\n<<<<<<< HEAD\n=======\n>>>>>>> other\n");
    project.write("base.json", merged);
    for arguments in [&["check"][..], &["check", "--write-baseline", "base.json"]] {
        project.assert_refused(arguments, &["merge conflict markers, from line 4", "either side"]);
    }
}

#[cfg(unix)]
#[test]
fn a_baseline_works_through_a_symlinked_checkout() {
    let (project, outside) = (project(), Project::new(&[]));
    std::os::unix::fs::symlink(project.path(""), outside.path("link")).unwrap();
    let linked = |name| outside.path("link").join(name).to_str().unwrap().to_owned();
    assert!(project.findings(&["--baseline", &linked("base.json")]).is_empty());
    assert!(project.findings(&["--baseline", "base.json", &linked("tests")]).is_empty());
    project.run(&["check", "--write-baseline", &linked("base.json")]);
    assert_eq!(project.read("base.json"), VERSION_1);
}

#[cfg(unix)]
#[test]
fn what_is_not_a_regular_file_is_never_replaced() {
    let project = project();
    project.make_fifo("pipe");
    project.assert_refused(&["check", "--write-baseline", "pipe"], &["not a regular file"]);
    assert!(!project.path("pipe").is_file());
}

#[cfg(unix)]
#[test]
fn a_failed_write_leaves_no_empty_baseline_and_keeps_an_old_one() {
    let project = project();
    for name in ["new.json", "base.json"] {
        let script = "trap '' XFSZ; ulimit -f 0; exec \"$0\" check --write-baseline \"$1\"";
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", script, env!("CARGO_BIN_EXE_testvet"), name]);
        let outcome = finish(shell.current_dir(project.path("")), "");
        assert_has(&outcome.stderr, "cannot write the baseline");
    }
    assert!(!project.path("new.json").exists());
    assert_eq!(project.read("base.json"), VERSION_1);
}

#[test]
fn an_entry_survives_the_brackets_that_a_formatter_adds_but_no_other_edit() {
    let test = |value: &str| format!("import os\ndef test_a():\n    os.environ['A'] = {value}\n");
    for text in ["'short'".to_owned(), format!("'{}'", "long ".repeat(40))] {
        let wrapped = format!("(\n        {text}\n    )");
        for (before, after) in [(&text, &wrapped), (&wrapped, &text)] {
            let project = Project::new(&[("test_a.py", &test(before))]);
            project.run(&["check", "--write-baseline", "base.json"]);
            project.write("test_a.py", test(after));
            assert_eq!(project.findings(&["--baseline", "base.json"]), [""; 0]);
            project.write("test_a.py", test(&before.replace(" '", "!'").replace("t'", "!'")));
            assert_eq!(project.findings(&["--baseline", "base.json"]).len(), 1);
        }
    }
}

#[test]
fn writing_keeps_the_entries_of_a_file_that_does_not_parse() {
    let project = project();
    project.write("tests/test_a.py", UNCAPPED.replace("):", ""));
    project.run(&["check", "--write-baseline", "base.json"]);
    project.write("tests/test_a.py", UNCAPPED);
    assert_eq!(project.findings(&[]), [""; 0]);
}

#[test]
fn a_helpers_entry_holds_whichever_tests_call_it() {
    let helpers = "import os\ndef leak(n):\n    os.environ['A'] = n\ndef other(n):\n    os.environ['B'] = n\n";
    let tests = |calls: &[&str]| {
        let each = calls.iter().map(|it| format!("def test_{}():\n    {it}\n", it.len()));
        format!("from helpers import leak, other\n{}", String::from_iter(each))
    };
    let project = Project::new(&[
        ("tests/helpers.py", helpers),
        ("tests/test_a.py", &tests(&["leak('1')", "leak('22')"])),
    ]);
    project.run(&["check", "--write-baseline", "base.json"]);
    let findings_with = |calls: &[&str]| {
        project.write("tests/test_a.py", tests(calls));
        project.findings(&["--baseline", "base.json"])
    };
    assert_eq!(findings_with(&["leak('22')"]), [""; 0]);
    assert_eq!(findings_with(&["leak('333')", "leak('1')"]), [""; 0]);
    assert_eq!(findings_with(&["other('1')"]), ["tests/test_a.py:3 leaked-environment"]);
}
