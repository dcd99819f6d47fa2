//! The output formats.

use std::process::Stdio;

use serde_json::json;

use crate::support::{IMPORT, Project, UNCAPPED, assert_has, finish};

fn through_a_helper() -> Project {
    let helper =
        format!("{IMPORT}def pool(options):\n    return DeviceMemoryResource(0, options)\n");
    Project::new(&[
        ("tests/helpers.py", &helper),
        ("tests/test_a.py", "from helpers import pool\ndef test_a():\n    'é😀', pool({})\n"),
    ])
}

#[test]
fn json_has_the_promised_fields() {
    let report = through_a_helper().json(&[]);
    let edit = json!({"text": "\"max_size\": 2 * 1024 * 1024", "line": 3, "column": 17, "end_line": 3, "end_column": 17});
    let expected = json!({
        "rule": "uncapped-pool", "severity": "error", "message": "this creates a memory pool with no size cap",
        "help": "Give the pool a cap that fits the test, such as `max_size=2 * 1024 * 1024` (`maxSize` on the bindings' props).",
        "path": "tests/test_a.py", "line": 3, "column": 11, "end_line": 3, "end_column": 19,
        "related": [
            {"message": "these options have no `max_size`", "path": "tests/test_a.py", "line": 3, "column": 16, "end_line": 3, "end_column": 18},
            {"message": "the pool is created here", "path": "tests/helpers.py", "line": 3, "column": 12, "end_line": 3, "end_column": 44},
        ],
        "fix": {"title": "Cap the pool", "safe": false, "edits": [edit]},
    });
    assert_eq!(report, json!({"findings": [expected], "errors": [], "unjudged": []}));
}

#[test]
fn full_shows_the_code_the_chain_why_and_what_to_write() {
    let outcome = through_a_helper().run(&["check"]);
    assert_eq!(outcome.status, 1);
    for part in [
        "[tests/test_a.py:3:11]",
        "'é😀', pool({})",
        "tests/helpers.py:3:12: the pool is created here",
        "why: An uncapped",
        "help: Give",
    ] {
        assert_has(&outcome.stdout, part);
    }
}

#[test]
fn concise_statistics_and_the_closing_line() {
    let project = through_a_helper();
    let summary = "Checked 1 test in 2 files: 1 finding, 1 fixable with `--fix --unsafe-fixes`.\n";
    let concise = project.run(&["check", "--output-format", "concise", "--exit-zero"]);
    assert_eq!(
        (concise.status, concise.stdout),
        (
            0,
            format!(
                "tests/test_a.py:3:11: uncapped-pool this creates a memory pool with no size cap\n{summary}"
            )
        )
    );
    assert_eq!(
        project.run(&["check", "--statistics"]).stdout,
        format!("    1  uncapped-pool\n{summary}")
    );
}

#[test]
fn colour_is_for_terminals_and_no_color_turns_it_off() {
    let project = through_a_helper();
    let has_colour = |variables: &[(&str, &str)]| {
        finish(project.command(&["check"]).envs(variables.iter().copied()), "")
            .stdout
            .contains('\x1b')
    };
    assert!(!has_colour(&[]));
    assert!(has_colour(&[("CLICOLOR_FORCE", "1")]));
    assert!(!has_colour(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[cfg(unix)]
#[test]
fn control_characters_never_come_out_raw() {
    let hostile = "\u{1b}]0;x\u{7}\u{9b}2J\u{202e}";
    let project = Project::new(&[
        (&format!("test_{hostile}.py"), &format!("assert a, b == '{hostile}'\n")),
        (&format!("test_{hostile}2.py"), "\0"),
    ]);
    for format in ["full", "concise", "json", "github", "sarif"] {
        // Forced colour keeps the stream from stripping escapes on its own.
        let outcome = finish(
            project.command(&["check", "--output-format", format]).env("CLICOLOR_FORCE", "1"),
            "",
        );
        let output = outcome.stdout + &outcome.stderr;
        assert_has(&output, "comparison-as-message");
        assert!(
            !output.contains("\u{1b}]") && !output.contains(['\u{7}', '\u{9b}', '\u{202e}']),
            "{format}: {output:?}"
        );
    }
}

#[test]
fn a_closed_pipe_is_quiet() {
    let project = Project::new(&[("test_a.py", &UNCAPPED.repeat(300))]);
    let mut child =
        project.command(&["check"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(1), Vec::new()));
}

#[cfg(unix)]
#[test]
fn annotations_are_escaped_and_relative_to_the_workspace() {
    let project = Project::new(&[("sub/test_a,b:c%\n.py", "assert a, b == '%0A|<b>'\n")]);
    let mut command = project.command(&["check", "--output-format", "github"]);
    command
        .current_dir(project.path("sub"))
        .env("GITHUB_WORKSPACE", project.path(""))
        .env("GITHUB_STEP_SUMMARY", project.path("summary.md"));
    let output = finish(&mut command, "").stdout;
    assert_eq!(output.lines().count(), 1);
    assert_has(
        &output,
        "::error title=testvet (comparison-as-message),file=sub/test_a%2Cb%3Ac%25%0A.py,line=1,endLine=1,col=1,endColumn=25::",
    );
    assert_has(&output, "'%250A|<b>'");
    assert_has(&project.read("summary.md"), r"\'\%0A\|\<b\>\'");
}

#[test]
fn the_step_summary_lists_everything_that_fits() {
    let project = Project::new(&[("test_a.py", &UNCAPPED.repeat(60))]);
    let summary_after = |existing: usize| {
        project.write("summary.md", "x".repeat(existing));
        finish(
            project
                .command(&["check", "--output-format", "github"])
                .env("GITHUB_STEP_SUMMARY", project.path("summary.md")),
            "",
        );
        project.read("summary.md")
    };
    assert_eq!(summary_after(0).matches("`uncapped-pool`").count(), 60);
    let nearly_full = summary_after((1 << 20) - 2000);
    assert!(
        nearly_full.len() <= 1 << 20
            && nearly_full.ends_with("did not fit here; the log has them all.\n")
    );
}

#[test]
fn sarif_has_help_the_chain_and_fingerprints_that_survive_moves() {
    let project = through_a_helper();
    let run = || {
        finish(
            project
                .command(&["check", "--output-format", "sarif"])
                .current_dir(project.path("tests")),
            "",
        )
        .json()["runs"][0]
            .clone()
    };
    let before = run();
    assert_has(
        before["tool"]["driver"]["rules"][0]["help"]["text"].as_str().unwrap(),
        "Give the pool a cap",
    );
    assert_eq!(
        before["results"][0]["relatedLocations"][1]["physicalLocation"]["artifactLocation"]["uri"],
        "tests/helpers.py"
    );
    project.write(
        "tests/test_a.py",
        format!("\n\n{}    pool({{}})\n", project.read("tests/test_a.py")),
    );
    let after = run();
    assert_eq!(after["results"][0]["locations"][0]["physicalLocation"]["region"]["startLine"], 5);
    assert_eq!(
        after["results"][0]["partialFingerprints"],
        before["results"][0]["partialFingerprints"]
    );
    assert_ne!(
        after["results"][1]["partialFingerprints"],
        before["results"][0]["partialFingerprints"]
    );
}

#[test]
fn full_explains_a_rule_once() {
    let project = Project::new(&[("test_a.py", UNCAPPED), ("test_b.py", UNCAPPED)]);
    let output = project.run(&["check"]).stdout;
    let counts =
        ["uncapped-pool: ", "why: ", "help: ", "fix: "].map(|it| output.matches(it).count());
    assert_eq!(counts, [2, 1, 1, 2], "{output}");
}

#[test]
fn quiet_prints_only_findings_and_errors() {
    let project = Project::new(&[("test_a.py", UNCAPPED), ("test_b.py", "")]);
    let run = |arguments: &[&str]| {
        let outcome = project.run(&[&["check", "--quiet"], arguments].concat());
        (outcome.status, outcome.stdout, outcome.stderr)
    };
    assert_eq!(run(&["test_b.py"]), (0, String::new(), String::new()));
    let line = "test_a.py:3:5: uncapped-pool this creates a memory pool with no size cap\n";
    assert_eq!(run(&["--output-format", "concise"]), (1, line.to_owned(), String::new()));
    assert_eq!(run(&["--output-format", "json"]).2, "");
    assert_has(&run(&["test_missing.py"]).2, "cannot read the file");
}

#[test]
fn a_pack_that_cannot_apply_says_why() {
    let serial = "import os, pytest\n@pytest.mark.thread_unsafe\ndef test_a():\n    os.chdir('a')\n\
        def test_b(monkeypatch):\n    pass\n";
    let project = Project::new(&[
        ("tests/test_serial.py", serial),
        ("tests/test_parallel.py", "def test_a():\n    pass\n"),
        ("tests/test_off.py", "def test_a():\n    pass\n"),
        ("tests/conftest.py", ""),
        ("testvet.toml", "select = ['threads']\n[per-file-ignores]\n'*_off.py' = ['threads']"),
    ]);
    let first_line = |names: &[&str]| {
        let mut command = project.command(&[&["check"], names].concat());
        let outcome = finish(command.current_dir(project.path("tests")), "");
        assert_eq!(outcome.status, 0);
        outcome.stdout.lines().next().unwrap().to_owned()
    };
    assert_has(
        &first_line(&["conftest.py", "test_off.py", "test_serial.py"]),
        "The `threads` rules can't apply here: every test is already serial",
    );
    assert_has(&first_line(&["conftest.py"]), "no test was found");
    assert_has(&first_line(&["test_off.py"]), "`per-file-ignores` turns them off");
    assert_eq!(first_line(&[]), "Checked 4 tests in 4 files: no findings.");
    assert_eq!(first_line(&["test_serial.py", "--select", "cuda"]), "Checked 1 file: no findings.");
}
