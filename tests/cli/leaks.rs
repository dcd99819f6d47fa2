//! The `leaks` pack on suites with shared helpers and base classes.

use crate::support::Project;

#[test]
fn a_leak_in_another_file_is_one_finding_for_each_file_that_gets_there() {
    let helper = "import os\ndef set_a():\n    os.environ['A'] = '1'\n\
        def set_b():\n    os.environ['B'] = '1'\n";
    let tests = "from helpers import *\ndef test_1():\n    set_a()\n\
        def test_2():\n    set_a()\ndef test_3():\n    set_b()\n";
    let project =
        Project::new(&[("helpers.py", helper), ("test_a.py", tests), ("test_b.py", tests)]);
    let places = ["test_a.py:3", "test_a.py:7", "test_b.py:3", "test_b.py:7"];
    assert_eq!(project.findings(&[]), places.map(|it| format!("{it} leaked-environment")));
    let full = project.run(&["check"]).stdout;
    assert_eq!(full.matches("stays set in the environment").count(), 2, "{full}");
    assert_eq!(full.matches("test_b.py:3:5: this leads there too").count(), 1, "{full}");
    let report = project.json(&[]);
    let related = report["findings"][0]["related"].as_array().unwrap();
    assert_eq!(related.iter().map(|it| &it["line"]).collect::<Vec<_>>(), [3, 5]);
}

#[test]
fn many_patches_with_their_cleanups_stay_within_the_limit_on_steps() {
    let base = "import unittest\nfrom unittest import mock\nimport shop\n\
        class TestShop(unittest.TestCase):\n    def fake(self, name):\n        \
        patcher = mock.patch.object(shop, name)\n        patcher.start()\n        \
        self.addCleanup(patcher.stop)\n";
    let step = |n| format!("        self.fake('f{n}')\n        self.assertTrue(shop.f{n}())\n");
    let body: String = (0..40).map(step).collect();
    let tests: String = (0..5).map(|n| format!("    def test_{n}(self):\n{body}")).collect();
    let report =
        Project::new(&[("test_a.py", &(base.to_owned() + &tests))]).json(&["--select", "leaks"]);
    assert_eq!([&report["errors"], &report["findings"]], [&serde_json::json!([]); 2]);
}

#[test]
fn an_unseen_base_or_fixture_silences_only_the_rules_that_ask() {
    let code = "import os, far\nfrom cuda.core import DeviceMemoryResource as Pool\n\
        def test_a(unseen):\n    os.environ['A'] = '1'\n    Pool(0, {})\n\
        class TestB(far.Base):\n    def test_b(self):\n        os.environ['B'] = '1'\n\
        def test_c():\n    os.environ['C'] = '1'\n";
    let project = Project::new(&[("test_a.py", code)]);
    let expected = ["test_a.py:5 uncapped-pool", "test_a.py:10 leaked-environment"];
    assert_eq!(project.findings(&[]), expected);
    assert_eq!(project.findings(&["--exhaustive"]), expected);
}

#[test]
fn the_projects_own_plugin_counts_once_it_is_an_entry_point() {
    let plugin = "import os, pytest\nfrom unittest import mock\n@pytest.fixture(autouse=True)\n\
        def keep():\n    with mock.patch.dict(os.environ):\n        yield\n";
    let project = Project::new(&[
        ("pyproject.toml", "[project]\nname = 'shop'\n"),
        ("shop/__init__.py", ""),
        ("shop/hooks.py", plugin),
        ("tests/test_a.py", "import os\ndef test_a():\n    os.environ['A'] = '1'\n"),
    ]);
    assert_eq!(project.findings(&[]), ["tests/test_a.py:3 leaked-environment"]);
    project.write("pyproject.toml", "[project.entry-points.pytest11]\nshop = 'shop.hooks'\n");
    assert_eq!(project.findings(&[]), [""; 0]);
}
