//! A fix that can't be shown right is not offered, and no run passes without checking.

use serde_json::Value;

use crate::support::Project;

const DEBUGGER: &str = "import subprocess\ndef test_a():\n    subprocess.run(['cuda-gdb'])\n";

/// The fix of the first finding in `test_a.py`.
fn fix_in(files: &[(&str, &str)]) -> Value {
    let report = Project::new(files).json(&["--ignore", "unparsed-code", "test_a.py"]);
    assert!(report["findings"][0].is_object(), "{report}");
    report["findings"][0]["fix"].clone()
}

#[test]
fn a_mark_is_safe_only_where_the_project_knows_it() {
    for (name, text, is_safe) in [
        ("pytest.ini", "[pytest]", Some(false)),
        ("pytest.ini", "[pytest]\naddopts = --strict-markers", None),
        ("pytest.ini", "[pytest]\nfilterwarnings = error", None),
        ("pytest.ini", "[pytest]\nfilterwarnings = ignore:an error", Some(false)),
        ("pytest.ini", "[pytest]\naddopts = --pythonwarnings=error", None),
        ("pytest.ini", "[pytest]\nstrict = true\nmarkers = slow, thread_unsafe", None),
        (
            "pytest.ini",
            "[pytest]\nstrict = true\nmarkers =\n  slow\n  thread_unsafe: alone",
            Some(true),
        ),
        ("pytest.ini", "[pytest]\naddopts = --parallel-threads=4", Some(true)),
        (
            "conftest.py",
            "def pytest_configure(c): c.addinivalue_line('markers', 'thread_unsafe')",
            Some(true),
        ),
        ("test_b.py", "import pytest\npytestmark = pytest.mark.thread_unsafe", Some(true)),
    ] {
        assert_eq!(
            fix_in(&[("test_a.py", DEBUGGER), (name, text)])["safe"].as_bool(),
            is_safe,
            "{text}"
        );
    }
}

#[test]
fn these_get_no_fix() {
    let shop = "class App:\n    @property\n    def db(self): ...\n    @db.setter\n    def db(self, it): ...\napp = App()\n";
    let smoke = "import test_a\ntest_a.test_smoke()\n";
    let heir = "import test_a\nclass TestB(test_a.TestA): pass";
    for (code, other) in [
        ("import os, pytest\n@pytest.fixture\ndef key():\n    os.environ['A'] = '1'\n", ""),
        ("import os\nclass TestA:\n    def test_a(self):\n        os.environ['A'] = '1'\n", heir),
        ("import os\ndef test_a():\n    os.environ['A'] = '1'\n", "import test_a\ntest_a.test_a()"),
        ("import os\ndef test_a(tmp_path):\n    os.chdir(\n        tmp_path  # why\n    )\n", ""),
        (
            "import os\n<<<<<<< HEAD\ndef test_a():\n    os.environ['A'] = '1'\n=======\n>>>>>>> b\n",
            "",
        ),
        (
            "import os\ndef test_a():\n    os.environ['A'] = '1'\ndef run(n): globals()['test_' + n]()\n",
            "",
        ),
        ("import numpy as np\ndef test_a(rows):\n    assert (it >= 0 for it in rows)\n", ""),
        ("def test_a():\n    def test_b(value):\n        assert value\n", ""),
        ("import shop\ndef test_a():\n    shop.app.db = lambda: 1\n", ""),
        ("import shop\ndef test_a():\n    shop.app.hook = lambda: 1\n", ""),
        ("import shop\ndef test_a():\n    shop.db = lambda: 1\n", ""),
        ("import builtins\ndef test_a():\n    builtins._ = lambda: 1\n", ""),
        ("import os\ndef test_smoke():\n    os.environ['A'] = '1'\n", ""),
        (
            "import os\ndef teardown_function():\n    os.remove('out')\ndef test_a(tmp_path):\n    os.chdir(tmp_path)\n",
            "",
        ),
        ("def test_a(mocks):\n    assert (it.assert_called() for it in mocks)\n", ""),
    ] {
        let files =
            [("test_a.py", code), ("test_b.py", other), ("shop.py", shop), ("smoke.py", smoke)];
        assert_eq!(fix_in(&files), Value::Null, "{code}");
    }
}

#[test]
fn a_patch_is_not_moved_to_where_it_would_fail() {
    let test = "from unittest import mock\nfrom shop.greet import greet\n\
        def test_a():\n    with mock.patch('shop.clock.Time'):\n        assert greet(1)\n";
    for (package, body, has_fix) in [
        ("", "Time()", true),
        ("", "isinstance(it, (int, Time)) or Time()", false),
        ("from .greet import greet", "Time()", false),
    ] {
        let greet = format!("from .clock import Time\ndef greet(it):\n    return {body}\n");
        let fix = fix_in(&[
            ("test_a.py", test),
            ("shop/__init__.py", package),
            ("shop/clock.py", "class Time: ..."),
            ("shop/greet.py", &greet),
        ]);
        assert_eq!(fix.is_object(), has_fix, "{package} {body}");
    }
}

#[test]
fn an_unclosed_string_is_reported_under_any_selection() {
    let project = Project::new(&[("test_a.py", "x = \"\"\"\ndef test_a():\n    pass\n")]);
    assert_eq!(project.findings(&["--select", "cuda"]), ["test_a.py:1 unparsed-code"]);
    project.assert_refused(&["check", "--select", ""], &["select"]);
}

#[test]
fn a_private_sub_query_says_what_to_do_and_help_has_no_placeholder() {
    let rule = "id = 'own'\nsummary = ''\nmessage = ''\nhelp = 'Drop `{site}`.'\n\
        query = '(call) (#inside? @site \"raises-block\")'";
    let project =
        Project::new(&[("testvet.toml", "rule-paths = ['own.toml']"), ("own.toml", rule)]);
    crate::support::assert_has(&project.run(&["rule", "own"]).stdout, "Drop `...`.");
    project.write("own.toml", rule.replace("raises-block", "plain-skip"));
    project.assert_refused(&["check"], &["`plain-skip` is private", "copy it"]);
}

#[test]
fn a_templates_own_settings_fail_no_run() {
    let project = Project::new(&[
        ("{{name}}/pyproject.toml", "[tool.testvet]\nselect = {{ rules }}\n"),
        ("{{name}}/tests/test_a.py", "def test_it(x):\n    x == 1\n"),
    ]);
    assert_eq!(project.findings(&[]), ["{{name}}/tests/test_a.py:2 discarded-check"]);
}

#[test]
fn a_selection_that_ends_up_empty_is_mentioned() {
    let project = Project::new(&[("test_a.py", "x = 1\n")]);
    let is_said = |args: &[&str]| project.run(args).stderr.contains("No rule is selected");
    assert!(!is_said(&["check"]));
    assert!(is_said(&["check", "--select", "cuda", "--ignore", "cuda"]));
    project.write("testvet.toml", "select = []\n");
    assert!(is_said(&["check"]));
}

#[test]
fn no_comment_hides_a_merge_conflict() {
    let code =
        "def test_a():\n<<<<<<< HEAD\n    assert (a, 1)\n=======\n    assert b\n>>>>>>> other\n";
    let project = Project::new(&[("test_a.py", code)]);
    assert_eq!(project.run(&["check", "--add-ignore"]).status, 2);
    assert_eq!(project.read("test_a.py"), code);
}

#[test]
fn a_mark_goes_under_a_decorator_that_makes_other_tests() {
    let head = "import os, pytest\nfrom parameterized import parameterized\n\
        pytestmark = pytest.mark.parallel_threads(2)\n@parameterized.expand(['a'])\n";
    let code = format!("{head}def test_a(name):\n    os.environ[name] = '1'\n");
    let project =
        Project::new(&[("test_a.py", &code), ("pytest.ini", "[pytest]\nmarkers = thread_unsafe")]);
    project.run(&["check", "--select", "threads", "--fix"]);
    assert!(project.read("test_a.py").starts_with(&format!("{head}@pytest.mark.thread_unsafe")));
}

#[test]
fn a_file_with_two_hard_links_is_fixed_with_no_error() {
    let project = Project::new(&[("test_a.py", "def test_a():\n    f() == 4\n")]);
    std::fs::hard_link(project.path("test_a.py"), project.path("test_b.py")).unwrap();
    assert_eq!(project.run(&["check", "--fix", "--unsafe-fixes"]).status, 0);
    assert_eq!(project.read("test_b.py"), "def test_a():\n    assert f() == 4\n");
}
