//! `--since`, `--affected`, and baselines as a change meets them.

use std::process::Command;

use serde_json::json;

use crate::support::{Project, assert_has, finish};

const FAULTY: &str = "def test_a(xs):\n    assert (x for x in xs)\n";
const CALLER: &str = "from helpers import enter\ndef test_b():\n    enter()\n";
const LEAK: &str = "import os\ndef enter():\n    os.environ['MODE'] = 'demo'\n";
const SEAL: &str = "import os, pytest\nfrom unittest import mock\n@pytest.fixture(autouse=True)\n\
    def seal():\n    with mock.patch.dict(os.environ):\n        yield\n";

fn git(project: &Project, arguments: &[&str]) -> String {
    let mut command = Command::new("git");
    command.args(["-c", "user.name=testvet", "-c", "user.email=testvet@example.invalid"]);
    command.env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(project.path(""));
    let outcome = finish(command.args(arguments), "");
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    outcome.stdout
}

pub(crate) fn committed(files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    for step in [&["init", "--quiet"][..], &["add", "--all"], &["commit", "--quiet", "-mStart"]] {
        git(&project, step);
    }
    project
}

#[test]
fn moved_lines_and_renamed_files_and_tests_are_not_new() {
    let project = committed(&[("tests/test_a.py", FAULTY)]);
    git(&project, &["mv", "tests", "test"]);
    project.write("test/test_a.py", format!("\n{}", FAULTY.replace("test_a", "test_renamed")));
    project.write("test/test_b.py", FAULTY.replace("xs", "ys"));
    let status = git(&project, &["status", "--porcelain"]);
    for paths in [".", "test"] {
        assert_eq!(
            project.findings(&["--since", "HEAD", paths]),
            ["test/test_b.py:2 always-true-assert"]
        );
    }
    assert_eq!(project.json(&["--since", "HEAD"])["stopped_tests"], json!([]));
    assert_eq!(git(&project, &["status", "--porcelain"]), status);
}

#[test]
fn each_caller_of_a_leaking_helper_is_old_or_new_by_itself() {
    let tests = |names: &str| {
        let each =
            names.chars().map(|it| format!("def test_{it}():\n    enter()\n    assert {it}\n"));
        format!("from helpers import enter\n{}", String::from_iter(each))
    };
    let project = committed(&[("tests/test_a.py", &tests("ab")), ("tests/helpers.py", LEAK)]);
    for (names, new) in [("ba", None), ("b", None), ("abc", Some(9)), ("cab", Some(3))] {
        project.write("tests/test_a.py", tests(names));
        let new = new.map(|line| format!("tests/test_a.py:{line} leaked-environment"));
        assert_eq!(project.findings(&["--since", "HEAD"]), Vec::from_iter(new), "{names}");
    }
}

#[test]
fn the_same_mistake_in_another_test_is_new_and_a_deleted_test_is_listed() {
    let project = committed(&[("test_a.py", FAULTY)]);
    project.write("test_a.py", "def test_b(xs):\n    xs.sort()\n    assert (x for x in xs)\n");
    assert_eq!(project.findings(&["--since", "HEAD"]), ["test_a.py:3 always-true-assert"]);
    assert_has(&project.run(&["check", "--since", "HEAD"]).stdout, "test_a.py::test_a");
    project.assert_refused(&["check", "--since", "elsewhere"], &["`elsewhere`", "git fetch"]);
}

#[test]
fn a_second_leak_in_a_helper_is_new_but_its_new_name_is_not() {
    let project = committed(&[("tests/test_b.py", CALLER), ("tests/helpers.py", LEAK)]);
    project.write("tests/test_b.py", CALLER.replace("enter", "begin"));
    project.write("tests/helpers.py", LEAK.replace("enter", "begin"));
    assert_eq!(project.findings(&["--since", "HEAD"]), [""; 0]);
    project.write("tests/test_b.py", CALLER);
    project.write("tests/helpers.py", format!("{LEAK}    os.environ['USER'] = 'demo'\n"));
    assert_eq!(project.findings(&["--since", "HEAD"]), ["tests/test_b.py:3 leaked-environment"]);
}

#[test]
fn a_test_may_move_into_or_out_of_the_named_paths() {
    let other = "def test_other():\n    assert len('a') == 1\n";
    let project = committed(&[("test_a.py", FAULTY), ("test_b.py", other)]);
    project.write("test_a.py", "");
    project.write("test_b.py", format!("{other}{FAULTY}"));
    for path in ["test_a.py", "test_b.py"] {
        let report = project.json(&["--since", "HEAD", path]);
        assert_eq!([&report["findings"], &report["stopped_tests"]], [&json!([]); 2], "{path}");
    }
}

#[test]
fn each_way_to_skip_stops_a_test() {
    let class = "class Cart(unittest.TestCase):\n    def test_a(self):\n        assert self.id()\n";
    let file =
        |before: &str, after: &str| format!("import pytest, unittest\n{before}\n{class}{after}");
    let project = committed(&[("test_a.py", &file("", ""))]);
    let why = || project.json(&["--since", "HEAD"])["stopped_tests"][0]["why"].clone();
    let fixture = "@pytest.fixture(autouse=True)\ndef gate():\n";
    for (before, after) in [
        ("pytestmark = pytest.mark.skip", ""),
        ("@pytest.mark.xfail(run=False)", ""),
        (&format!("{fixture}    pytest.skip()"), ""),
        ("", "    def setUp(self):\n        self.skipTest('later')\n"),
    ] {
        project.write("test_a.py", file(before, after));
        assert_eq!(why(), "skipped", "{before}{after}");
    }
    project.write(
        "test_a.py",
        file(&format!("{fixture}    if ready(): return\n    pytest.skip()"), ""),
    );
    assert_eq!(why(), json!(null));
}

#[test]
fn a_skipped_base_stops_the_tests_of_its_subclasses() {
    let base =
        |mark: &str| format!("import unittest\n{mark}\nclass Base(unittest.TestCase): ...\n");
    let test = "from base import Base\nclass Cart(Base):\n    def test_a(self):\n        assert self.id()\n";
    let project = committed(&[("tests/base.py", &base("")), ("tests/test_a.py", test)]);
    project.write("tests/base.py", base("@unittest.skip('later')"));
    assert_eq!(project.json(&["--since", "HEAD"])["stopped_tests"][0]["why"], "skipped");
}

#[test]
fn a_namesake_in_another_class_and_file_replaces_no_test() {
    let test =
        |class: &str| format!("class {class}:\n    def test_new(self):\n        assert {class}\n");
    let project = committed(&[("test_a.py", &test("TestCart"))]);
    project.write("test_a.py", "");
    project.write("test_b.py", test("TestUser"));
    assert_eq!(project.json(&["--since", "HEAD"])["stopped_tests"][0]["why"], "deleted");
}

#[test]
fn pruning_keeps_the_entries_of_a_file_that_does_not_parse() {
    let project = Project::new(&[("test_a.py", FAULTY)]);
    project.run(&["check", "--write-baseline", "old.json"]);
    project.write("test_a.py", FAULTY.replace("(xs):", "(:"));
    project.run(&["check", "--baseline", "old.json", "--prune-baseline"]);
    project.write("test_a.py", FAULTY);
    assert_eq!(project.findings(&["--baseline", "old.json"]), [""; 0]);
}

#[test]
fn a_test_that_loses_its_prefix_is_uncollected() {
    let project = committed(&[("test_a.py", FAULTY)]);
    project.write("test_a.py", FAULTY.replace("test_a", "_test_a"));
    let stopped = json!([{"test": "test_a.py::test_a", "why": "uncollected"}]);
    assert_eq!(project.json(&["--since", "HEAD"])["stopped_tests"], stopped);
}

#[test]
fn so_is_one_whose_file_does() {
    let project = committed(&[("tests/test_a.py", FAULTY)]);
    git(&project, &["mv", "tests/test_a.py", "tests/checks.py"]);
    let stopped = json!([{"test": "tests/test_a.py::test_a", "why": "uncollected"}]);
    assert_eq!(project.json(&["--since", "HEAD"])["stopped_tests"], stopped);
}

#[test]
fn a_range_is_refused_with_what_to_write() {
    let project = committed(&[("test_a.py", FAULTY)]);
    project.assert_refused(&["check", "--since", "main...HEAD"], &["one commit"]);
}

#[test]
fn a_changed_conftest_brings_only_its_own_findings_in_other_files() {
    let project = committed(&[
        ("tests/test_a.py", FAULTY),
        ("tests/test_b.py", CALLER),
        ("tests/helpers.py", LEAK),
        ("tests/conftest.py", SEAL),
    ]);
    project.write("tests/conftest.py", SEAL.replace("autouse=True", ""));
    // The second run takes both commits' results from the cache.
    for _ in 0..2 {
        assert_eq!(
            project.findings(&["--affected", "tests/conftest.py"]),
            ["tests/test_b.py:3 leaked-environment"]
        );
    }
}

#[test]
fn mending_the_configuration_makes_no_old_finding_new() {
    let project = committed(&[("test_a.py", FAULTY), ("testvet.toml", "bogus = 1")]);
    project.write("testvet.toml", "");
    assert!(project.findings(&["--force-exclude", "--affected", "testvet.toml"]).is_empty());
}

#[test]
fn without_a_commit_the_named_files_are_checked_whatever_their_names() {
    let project = Project::new(&[("-a_test.py", FAULTY), ("test_b.py", FAULTY)]);
    assert_eq!(
        project.findings(&["--affected", "-a_test.py"]),
        ["-a_test.py:2 always-true-assert"]
    );
}

#[test]
fn pruning_a_baseline_adds_nothing() {
    let project = Project::new(&[("test_a.py", FAULTY), ("test_b.py", FAULTY)]);
    project.run(&["check", "--write-baseline", "known.json"]);
    project.write("test_b.py", FAULTY.replace("xs", "ys"));
    assert_eq!(project.run(&["check", "--baseline", "known.json", "--prune-baseline"]).status, 0);
    let known = project.read("known.json");
    assert!(known.contains("test_a.py") && !known.contains("test_b.py"), "{known}");
}

#[test]
fn a_baseline_works_from_a_second_worktree() {
    let (project, elsewhere) = (committed(&[("test_a.py", FAULTY)]), tempfile::tempdir().unwrap());
    project.run(&["check", "--write-baseline", "known.json"]);
    let second = elsewhere.path().join("second");
    git(&project, &["worktree", "add", "--quiet", "--detach", second.to_str().unwrap()]);
    let mut command =
        project.command(&["check", "--baseline", project.path("known.json").to_str().unwrap()]);
    let outcome = finish(command.current_dir(second), "");
    assert_eq!(outcome.status, 0, "{}", outcome.stdout);
}

#[test]
fn a_finding_that_a_rename_brings_out_of_the_baseline_is_not_new_but_a_copy_is() {
    let project = Project::new(&[("test_a.py", FAULTY)]);
    project.run(&["check", "--write-baseline", "base.json"]);
    let baseline = project.read("base.json");
    let config = ("testvet.toml", "baseline = 'base.json'");
    let project = committed(&[("test_a.py", FAULTY), ("base.json", &baseline), config]);
    project.write("test_b.py", FAULTY);
    assert_eq!(project.findings(&["--since", "HEAD"]), ["test_b.py:2 always-true-assert"]);
    git(&project, &["rm", "--quiet", "test_a.py"]);
    assert_eq!(project.findings(&["--since", "HEAD"]), [""; 0]);
}

#[test]
fn a_merge_base_that_cannot_be_checked_is_pointed_out() {
    let project = committed(&[("test_a.py", FAULTY), ("pytest.ini", "[pytest")]);
    project.write("pytest.ini", "[pytest]");
    let outcome = project.run(&["check", "--since", "HEAD"]);
    assert_has(&outcome.stderr, "1 file could not be checked at the merge base");
}

#[test]
fn add_ignore_comments_only_on_what_is_new() {
    let project = committed(&[("tests/test_a.py", FAULTY)]);
    let new = "def test_b(ys):\n    assert (y for y in ys)";
    project.write("tests/test_a.py", format!("{FAULTY}{new}\n"));
    assert_eq!(project.run(&["check", "--since", "HEAD", "--add-ignore"]).status, 0);
    let commented = format!("{FAULTY}{new}  # testvet: ignore[always-true-assert]\n");
    assert_eq!(project.read("tests/test_a.py"), commented);
}

#[test]
fn a_mended_finding_hides_no_other_and_another_operator_is_an_edit() {
    let marked = |mark: &str| format!("import pytest\n{mark}\ndef test_a():\n    assert f()\n");
    let project = committed(&[
        ("test_a.py", &marked("pytest.mark.skip")),
        ("test_b.py", &marked("")),
        ("test_c.py", "def test_c():\n    f() == 4\n"),
    ]);
    project.write("test_a.py", marked(""));
    project.write("test_b.py", marked("pytest.mark.xfail"));
    project.write("test_c.py", "def test_c():\n    f() != 4\n");
    let new = ["test_b.py:2 unapplied-mark", "test_c.py:2 discarded-check"];
    assert_eq!(project.findings(&["--since", "HEAD"]), new);
}

#[test]
fn of_two_identical_findings_the_added_one_is_new() {
    let project = committed(&[("test_a.py", "def test_a():\n    x = f()\n    x == 4\n")]);
    project.write("test_a.py", "def test_a():\n    x = g()\n    x == 4\n    x = f()\n    x == 4\n");
    assert_eq!(project.findings(&["--since", "HEAD"]), ["test_a.py:3 discarded-check"]);
}

#[test]
fn git_s_settings_for_patterns_hide_no_change() {
    let project = committed(&[("test_a.py", "")]);
    project.write("test_a.py", FAULTY);
    let mut command = project.command(&["check", "--since", "HEAD"]);
    assert_eq!(finish(command.env("GIT_LITERAL_PATHSPECS", "1"), "").status, 1);
}

#[test]
fn a_change_in_a_nested_checkout_is_seen() {
    let project = committed(&[("test_a.py", "")]);
    project.write("inner/test_b.py", FAULTY);
    for step in [&["init", "--quiet"][..], &["add", "--all"], &["commit", "--quiet", "-mStart"]] {
        git(&project, &[&["-C", "inner"], step].concat());
    }
    let new = || project.findings(&["--since", "HEAD"]);
    for step in [&["status"][..], &["add", "--all"]] {
        git(&project, step);
        assert_eq!(new(), ["inner/test_b.py:2 always-true-assert"]);
    }
    git(&project, &["commit", "--quiet", "-mAdd"]);
    project.write("inner/test_b.py", format!("{FAULTY}    xs == []\n"));
    assert_eq!(new(), ["inner/test_b.py:3 discarded-check"]);
}

#[cfg(unix)]
#[test]
fn a_change_is_seen_through_a_symlink() {
    use std::os::unix::fs::symlink;

    let project = committed(&[("shared/checks.py", ""), ("tests/test_a.py", "")]);
    symlink("../shared/checks.py", project.path("tests/test_b.py")).unwrap();
    symlink("test_a.py", project.path("tests/test_c.py")).unwrap();
    git(&project, &["add", "--all"]);
    git(&project, &["commit", "--quiet", "-mLink"]);
    project.write("shared/checks.py", FAULTY);
    std::fs::remove_file(project.path("tests/test_c.py")).unwrap();
    project.write("tests/test_c.py", "def test_c():\n    f() == 4\n");
    let link = project.cache.path().join("link");
    symlink(project.path(""), &link).unwrap();
    for folder in ["tests", link.join("tests").to_str().unwrap()] {
        let new = ["tests/test_b.py:2 always-true-assert", "tests/test_c.py:2 discarded-check"];
        assert_eq!(project.findings(&["--since", "HEAD", folder]), new);
    }
}

#[test]
fn a_refused_file_or_one_outside_a_sparse_checkout_has_lost_no_test() {
    let project = committed(&[("a/test_a.py", FAULTY), ("b/test_b.py", CALLER)]);
    project.write("b/test_b.py", format!("{CALLER}    assert f()\n"));
    git(&project, &["commit", "--quiet", "--all", "-mEdit"]);
    git(&project, &["sparse-checkout", "set", "a"]);
    project.write("a/test_a.py", b"\xff\xfed\0e\0f\0");
    assert_eq!(project.json(&["--since", "HEAD~"])["stopped_tests"], json!([]));
}

#[test]
fn to_take_out_a_setting_affects_the_files_that_it_covered() {
    for setting in ["ignore = ['always-true-assert']", "exclude = ['test_a.py']"] {
        let table = format!("[tool.testvet]\n{setting}\n");
        let project = committed(&[("test_a.py", FAULTY), ("pyproject.toml", &table)]);
        project.write("pyproject.toml", "");
        let found = project.findings(&["--force-exclude", "--affected", "pyproject.toml"]);
        assert_eq!(found, ["test_a.py:2 always-true-assert"], "{setting}");
    }
}

#[test]
fn a_baseline_keeps_its_entries_while_a_helper_is_broken() {
    let project = Project::new(&[("tests/test_b.py", CALLER), ("tests/helpers.py", LEAK)]);
    project.run(&["check", "--write-baseline", "accepted.json"]);
    let accepted = project.read("accepted.json");
    assert_has(&accepted, "leaked-environment");
    for broken in [LEAK.replace("enter()", "enter(").as_bytes(), b"\xff\xfed\0e\0f\0"] {
        project.write("tests/helpers.py", broken);
        project.run(&["check", "--baseline", "accepted.json", "--prune-baseline"]);
        assert_eq!(project.read("accepted.json"), accepted);
    }
}

#[test]
fn the_baseline_of_a_folder_s_own_configuration_is_pruned() {
    let project = Project::new(&[("a/test_a.py", FAULTY)]);
    project.run(&["check", "--write-baseline", "a/accepted.json"]);
    project.write("a/testvet.toml", "baseline = 'accepted.json'");
    project.write("a/test_a.py", "");
    let outcome = project.run(&["check", "a", "--prune-baseline"]);
    assert_has(&outcome.stderr, "Dropped 1 finding from a/accepted.json");
}

#[test]
fn a_folder_that_moves_with_its_configuration_brings_nothing_new() {
    let opt_in = "def test_a(x):\n    if x.a:\n        assert x.b\n";
    let project = committed(&[
        ("old/tests/test_a.py", opt_in),
        ("old/testvet.toml", "extend-select = ['conditional-checks']\n"),
        ("old/shop/tests/test_b.py", FAULTY),
        ("old/shop/support/__init__.py", ""),
        ("old/shop/testvet.toml", "helper-paths = ['support']\n"),
    ]);
    git(&project, &["mv", "old", "new"]);
    assert_eq!(
        project.findings(&[]),
        [
            "new/shop/tests/test_b.py:2 always-true-assert",
            "new/tests/test_a.py:1 conditional-checks"
        ]
    );
    assert_eq!(project.findings(&["--since", "HEAD"]), [""; 0]);
}

#[test]
fn what_a_merge_under_way_brings_from_the_base_is_not_new() {
    let project = committed(&[("tests/test_b.py", "")]);
    git(&project, &["branch", "feature"]);
    git(&project, &["checkout", "--quiet", "-b", "base"]);
    project.write("tests/test_a.py", FAULTY);
    git(&project, &["add", "--all"]);
    git(&project, &["commit", "--quiet", "-mFaulty"]);
    git(&project, &["checkout", "--quiet", "feature"]);
    git(&project, &["merge", "--quiet", "--no-commit", "--no-ff", "base"]);
    assert_eq!(project.findings(&[]), ["tests/test_a.py:2 always-true-assert"]);
    assert_eq!(project.findings(&["--since", "base"]), [""; 0]);
}

#[test]
fn a_hook_in_a_subfolder_takes_no_outer_test_for_deleted() {
    let other = "def test_b(x):\n    assert x\n";
    let project = committed(&[("shop/tests/test_a.py", FAULTY), ("tests/test_b.py", other)]);
    let mut command = project.command(&["check", "--since", "HEAD", "--output-format", "json"]);
    // git sets this for the hooks of a linked worktree.
    command.current_dir(project.path("shop")).env("GIT_DIR", project.path(".git"));
    let report = finish(&mut command, "").json();
    assert_eq!((&report["findings"], &report["stopped_tests"]), (&json!([]), &json!([])));
}

#[test]
fn pruning_keeps_the_entries_of_files_that_a_sparse_checkout_leaves_out() {
    let project = committed(&[("shop/tests/test_a.py", FAULTY), ("tests/test_a.py", FAULTY)]);
    project.run(&["check", "--write-baseline", "accepted.json"]);
    let whole = project.read("accepted.json");
    git(&project, &["sparse-checkout", "set", "shop"]);
    assert!(!project.path("tests").exists());
    assert_eq!(
        project.run(&["check", "--baseline", "accepted.json", "--prune-baseline"]).status,
        0
    );
    assert_eq!(project.read("accepted.json"), whole);
}
