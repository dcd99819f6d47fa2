//! What was not judged, and `testvet explain`.

use serde_json::json;

use crate::support::{Project, assert_has};

const UNDER_A_PLUGIN: &str = "import os\ndef test_a(sandbox):\n    os.environ['MODE'] = 'demo'\n";

#[test]
fn the_lines_that_are_offered_settle_an_unjudged_place() {
    let project = Project::new(&[("test_a.py", UNDER_A_PLUGIN)]);
    let outcome = project.run(&["check", "--show-unjudged"]);
    assert_eq!(outcome.status, 0);
    assert_has(&outcome.stdout, "1 place not judged, because the fixture `sandbox` can't be seen");
    let (_, offered) = outcome.stdout.split_once("your configuration:\n").unwrap();
    let (offered, _) = offered.split_once("\n\n").unwrap();
    project.write("testvet.toml", offered);
    assert_eq!(project.findings(&[]), ["test_a.py:3 leaked-environment"]);
    project.write("testvet.toml", offered.replace("[]", "['os.environ']"));
    assert_eq!(project.json(&[]), json!({ "findings": [], "errors": [], "unjudged": [] }));
}

#[test]
fn a_teardown_that_removes_unknown_keys_leaves_the_place_unjudged() {
    let conftest = "import os, pytest, shop\n@pytest.fixture\ndef sandbox():\n    yield\n    \
        for key in shop.keys():\n        os.environ.pop(key)\n";
    let report =
        Project::new(&[("test_a.py", UNDER_A_PLUGIN), ("conftest.py", conftest)]).json(&[]);
    assert_eq!(report["findings"], json!([]));
    assert_eq!(
        [&report["unjudged"][0]["cause"], &report["unjudged"][0]["name"]],
        ["write", "sandbox"]
    );
}

#[test]
fn a_way_back_that_is_only_possible_leaves_the_place_unjudged() {
    let package = "import os\ndef run(job):\n    if job:\n        finish()\n\
        def finish():\n    os.environ.pop('MODE')\n";
    for (before, after, name) in [
        ("monkeypatch.setenv(shop.key(), 'a')", "pass", "test_a"),
        ("pass", "shop.run(None)", "shop.finish"),
    ] {
        let test = format!(
            "import os, shop\ndef test_a(monkeypatch):\n    {before}\n    os.environ['MODE'] = 'demo'\n    {after}\n"
        );
        let report =
            Project::new(&[("tests/test_a.py", &test), ("shop/__init__.py", package)]).json(&[]);
        assert_eq!(
            (&report["findings"], &report["unjudged"][0]["name"]),
            (&json!([]), &json!(name))
        );
    }
}

#[test]
fn explain_names_the_fixture_that_restores() {
    let conftest = "import os, pytest\nfrom unittest import mock\n@pytest.fixture\ndef sandbox():\n    \
        with mock.patch.dict(os.environ):\n        yield\n";
    let project = Project::new(&[("test_a.py", UNDER_A_PLUGIN), ("conftest.py", conftest)]);
    let text = project.run(&["explain", "test_a.py:3"]).stdout;
    for part in
        ["leaked-environment", "test_a", "restored by the fixture `sandbox`", "conftest.py:5"]
    {
        assert_has(&text, part);
    }
}

#[test]
fn explain_on_a_def_line_covers_what_the_test_reaches() {
    let project = Project::new(&[("test_a.py", UNDER_A_PLUGIN)]);
    let text = project.run(&["explain", "test_a.py:2"]).stdout;
    assert_has(&text, "the fixture `sandbox` can't be seen");
    project.assert_refused(&["explain", "test_a.py:999"], &["no line 999"]);
}

#[test]
fn only_a_restore_under_an_unknown_condition_is_unjudged() {
    let test = |name: &str, cleanup: &str| {
        format!(
            "def test_{name}():\n    os.environ['A'] = '1'\n    try:\n        \
            assert far.run()\n    finally:\n        {cleanup}\n"
        )
    };
    let code = [
        "import contextlib, os, far\n".to_owned(),
        test("if_all_is_well", "if far.is_well(): del os.environ['A']"),
        test("if_it_is_there", "if 'A' in os.environ: del os.environ['A']"),
        test("quietly", "with contextlib.suppress(KeyError): del os.environ['A']"),
    ];
    let report = Project::new(&[("test_a.py", &code.concat())]).json(&[]);
    assert_eq!(report["findings"], serde_json::json!([]));
    let [only] = &report["unjudged"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!([&only["cause"], &only["name"]], ["branch", "test_if_all_is_well"]);
}

#[test]
fn plain_ways_back_and_changes_to_a_copy_leave_nothing_in_doubt() {
    let code = "import os, sys, shop\ndef test_popped(tmp_path):\n    sys.path.insert(0, str(tmp_path))\n    \
        try:\n        shop.run()\n    finally:\n        sys.path.pop(0)\n\
        def test_copied():\n    os.environ['MODE'] = '1'\n    shop.run()\n";
    let package = "import os\ndef run():\n    env = os.environ.copy()\n    env.pop('MODE', None)\n";
    let project = Project::new(&[("tests/test_a.py", code), ("shop/__init__.py", package)]);
    assert_eq!(project.findings(&[]), ["tests/test_a.py:9 leaked-environment"]);
    assert!(!project.run(&["check"]).stdout.contains("not judged"));
}

#[test]
fn a_doubt_is_counted_whatever_checks_come_after_it() {
    let code = "import os\ndef tidy(keys):\n    for key in keys:\n        os.environ.pop(key, None)\n\
        def test_a(tmp_path):\n    os.environ['MODE'] = 'demo'\n    tidy(os.listdir(tmp_path))\n    assert tmp_path\n";
    let outcome = Project::new(&[("test_a.py", code)]).run(&["check", "--show-unjudged"]);
    assert_has(&outcome.stdout, "1 place not judged, because `tidy`");
}

#[test]
fn a_patch_is_unjudged_if_too_much_code_may_lead_to_the_copy() {
    let test = "from unittest import mock\nfrom shop import page_0\ndef test_a():\n    \
        with mock.patch('shop.rates.rate', return_value=2):\n        assert page_0.show() == 2\n";
    let project = Project::new(&[
        ("tests/test_a.py", test),
        ("shop/__init__.py", ""),
        ("shop/rates.py", "def rate():\n    return 1\n"),
        ("shop/cart.py", "from shop.rates import rate\ndef total():\n    return rate()\n"),
    ]);
    let page = "from shop.cart import total\ndef show():\n    return total()\n";
    project.write("shop/page_0.py", page);
    assert_eq!(project.findings(&[]), ["tests/test_a.py:4 ineffective-patch"]);
    for number in 1..40 {
        project.write(&format!("shop/page_{number}.py"), page);
    }
    let report = project.json(&[]);
    assert_eq!(report["findings"], json!([]));
    assert_eq!(
        [&report["unjudged"][0]["cause"], &report["unjudged"][0]["name"]],
        ["reach", "total"]
    );
}
