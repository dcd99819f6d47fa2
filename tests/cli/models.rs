//! The built-in models, and the rows that a project adds.

use crate::cases::labels;
use crate::support::{Project, assert_has, files_in, repository};

#[test]
fn each_models_examples_have_exactly_their_findings() {
    let models = repository().join("models");
    let outcome = Project::new(&[]).run(&["test", models.to_str().unwrap()]);
    assert_has(&outcome.stdout, &format!("{} passed, 0 failed", files_in(&models).len()));
}

#[test]
fn a_projects_library_is_tested_by_its_examples() {
    let library = |code: &str| {
        let row = "[[state]]\nset-by = ['shop.set_fee']";
        let text = format!("library = 'Shop.'\n{row}\n[[example]]\ncode = '''\n{code}'''\n");
        Project::new(&[("shop.toml", &text)]).run(&["test", "shop.toml"])
    };
    let change = "import shop\ndef test_a():\n    shop.set_fee(1)";
    let right = library(&format!("{change}  # expect: leaked-process-state\n"));
    assert_eq!(right.status, 0);
    assert_has(&right.stdout, "ok      shop.toml (1 example)");
    let wrong = library(&format!("{change}  # expect: leaked-mock\n"));
    assert_eq!(wrong.status, 1);
    assert_has(&wrong.stdout, "missed: this line expects a finding");
    assert_has(&wrong.stdout, "surplus: this line expects no finding");
}

#[test]
fn the_manuals_worked_examples_hold() {
    let page = std::fs::read_to_string(repository().join("docs/models.md")).unwrap();
    let block = |section: &str, language: &str| {
        Some(section.split_once(&format!("```{language}\n"))?.1.split_once("```")?.0.to_owned())
    };
    let examples: Vec<_> =
        page.split("\n## ").filter_map(|it| block(it, "toml").zip(block(it, "python"))).collect();
    assert_eq!(examples.len(), 3);
    for (rows, code) in examples {
        let project = Project::new(&[("test_a.py", &code)]);
        assert_ne!(project.findings(&[]), labels(&project), "{rows} changes nothing");
        project.write("testvet.toml", rows);
        assert_eq!(project.findings(&[]), labels(&project));
    }
}

#[test]
fn a_misspelt_kind_is_an_error() {
    let project = Project::new(&[("test_a.py", "x = 1\n")]);
    let query = r#"((assignment) @site (#leaves-changed? @site "enviroment"))"#;
    let outcome = project.run(&["query", query]);
    assert_eq!(outcome.status, 2);
    assert_has(&outcome.stderr, "no model has the kind `enviroment`");
}

#[test]
fn a_row_holds_under_each_name_that_the_package_gives_a_function() {
    let test =
        "def test_a():\n    set_currency('EUR')\ndef test_b():\n    assert connect().count()\n";
    for (declared, imported) in [("shop.core", "shop"), ("shop", "shop.core")] {
        let rows = format!(
            "[[state]]\nset-by = ['{declared}.set_currency']\n[[resource]]\nopened-by = ['{declared}.connect']"
        );
        let project = Project::new(&[
            ("testvet.toml", &rows),
            ("shop/__init__.py", "from .core import connect, set_currency"),
            ("shop/core.py", "def connect(): ...\ndef set_currency(code): ..."),
            ("shop/other.py", "def connect(): ...\ndef set_currency(code): ..."),
            ("test_a.py", &format!("from {imported} import connect, set_currency\n{test}")),
            (
                "test_c.py",
                &format!("import {imported}\ndef test_c():\n    {imported}.set_currency('EUR')"),
            ),
            ("test_b.py", &format!("from shop.other import connect, set_currency\n{test}")),
        ]);
        assert_eq!(
            project.findings(&[]),
            [
                "test_a.py:3 leaked-process-state",
                "test_a.py:5 unclosed-resource",
                "test_c.py:3 leaked-process-state"
            ]
        );
    }
}

#[test]
fn a_row_that_could_do_nothing_is_refused() {
    for (rows, why) in [
        ("[state]\nplaces = ['a.b']", "double brackets"),
        ("[[state]]\nplaces = ['a.b']\nkind = 'proces'", "no rule asks for the kind `proces`"),
        ("[[state]]\nplaces = ['a.b']\nkind = 'resource'", "no rule asks for the kind `resource`"),
        ("[[guard]]\nfixtures = ['a']\nrestores = ['environment']", "belongs in `undoes`"),
        ("[[state]]\nset-by = ['a.b()']", "testvet.toml:2"),
        ("[[state]]\nread-by = ['a.b']", "needs `places` or `set-by`"),
        ("[[guard]]\nrestores = ['os.environ']", "needs `fixtures`, `bases` or `calls`"),
        ("[[guard]]\nfixtures = ['a']\nundoes = ['env']", "the kinds are"),
        ("[[resource]]\nopened-by = ['a.b']\nclosed-by = ['close()']", "not a method's name"),
    ] {
        let outcome = Project::new(&[("testvet.toml", rows), ("test_a.py", "")]).run(&["check"]);
        assert_eq!(outcome.status, 2, "{rows}");
        assert!(outcome.stderr.contains(why), "{}", outcome.stderr);
    }
}

#[test]
fn a_row_in_pyproject_needs_its_prefix() {
    let test = "import shop\ndef test_a():\n    shop.set_rate(1)\n";
    let rows = |prefix| format!("[tool.testvet]\n[[{prefix}state]]\nset-by = ['shop.set_rate']\n");
    let project = Project::new(&[("pyproject.toml", &rows("")), ("test_a.py", test)]);
    assert_has(&project.run(&["check"]).stderr, "`[[tool.testvet.state]]`");
    project.write("pyproject.toml", rows("tool.testvet."));
    assert_eq!(project.findings(&[]), ["test_a.py:3 leaked-process-state"]);
}

#[test]
fn a_row_may_name_a_helper_of_the_suite() {
    let rows =
        "[[resource]]\nopened-by = ['helpers.connect']\n[[state]]\nset-by = ['helpers.set_mode']";
    let test = "import helpers\ndef test_a():\n    assert helpers.connect().ping()\n\
        def test_b():\n    helpers.set_mode(1)\ndef test_c():\n    helpers.connect().close()\n";
    let project = Project::new(&[
        ("testvet.toml", rows),
        ("tests/helpers.py", "def connect():\n    return POOL.get()\ndef set_mode(mode): ..."),
        ("tests/test_a.py", test),
    ]);
    assert_eq!(
        project.findings(&[]),
        ["tests/test_a.py:3 unclosed-resource", "tests/test_a.py:5 leaked-process-state"]
    );
}

#[test]
fn setters_that_share_a_getter_change_one_state() {
    let rows = "[[state]]\nset-by = ['knobs.set_mode', 'knobs.enable']\nread-by = ['knobs.mode']";
    let test = "import knobs\ndef test_a():\n    old = knobs.mode()\n    knobs.enable(1)\n\
        \x20   knobs.set_mode(old)\ndef test_b():\n    knobs.enable(1)\n";
    let project = Project::new(&[("testvet.toml", rows), ("test_a.py", test)]);
    assert_eq!(project.findings(&[]), ["test_a.py:7 leaked-process-state"]);
}

#[test]
fn a_resource_that_is_closed_under_an_unknown_condition_is_not_judged() {
    let test = "import db\ndef test_a():\n    link = db.connect()\n    if link.is_busy():\n        link.close()\n";
    let project = Project::new(&[
        ("testvet.toml", "[[resource]]\nopened-by = ['db.connect']"),
        ("test_a.py", test),
    ]);
    let outcome = project.run(&["check", "--show-unjudged"]);
    assert_eq!(outcome.status, 0);
    assert_has(&outcome.stdout, "test_a.py:3:12: unclosed-resource");
}

#[test]
fn a_name_that_the_projects_module_lacks_is_pointed_out() {
    let warnings = |name: &str| {
        let project = Project::new(&[
            ("testvet.toml", &format!("[[state]]\nset-by = ['{name}']")),
            ("shop/__init__.py", "from shop.config import set_rate"),
            ("shop/config.py", "def set_rate(rate): ..."),
            ("tests/test_a.py", "def test_a(): pass"),
        ]);
        project.run(&["check"]).stderr
    };
    assert_has(&warnings("shop.config.set_rat"), "`shop.config` has no `set_rat`");
    assert_has(&warnings("shop.confg.set_rate"), "`shop` has no `confg`");
    for name in ["shop.config.set_rate", "shop.set_rate", "shop.set_*", "far.set_rate"] {
        assert_eq!(warnings(name), "", "{name}");
    }
}

#[test]
fn a_declared_place_is_known_under_each_name_that_the_package_exports() {
    for place in ["shop.settings", "shop.config.settings"] {
        let project = Project::new(&[
            ("testvet.toml", &format!("[[state]]\nplaces = ['{place}']")),
            ("shop/__init__.py", "from shop.config import settings"),
            ("shop/config.py", "settings = Settings()"),
            ("shop/other.py", "settings = Settings()"),
            (
                "tests/test_a.py",
                "import shop.other\ndef test_a():\n    shop.settings.a = 1\n    \
                 shop.config.settings.b = 1\n    shop.other.settings.c = 1\n",
            ),
        ]);
        let lines = [3, 4].map(|it| format!("tests/test_a.py:{it} leaked-process-state"));
        assert_eq!(project.findings(&[]), lines, "{place}");
    }
}

const SHOP: &str = "def set_rate(rate):\n    RATES['own'] = rate\nRATES = {}\n\
    class Log:\n    lines = []\n    def add(self, line):\n        self.lines.append(line)\ndef reset(): ...\ndef reset_all():\n    reset()\n\
    class Registry:\n    def register(self, name): ...\nregistry = Registry()\n\
    class Link:\n    def shut_down(self):\n        self.close()\n    def count(self): ...\n\
    def connect():\n    return Link()\ndef close_all():\n    for it in LINKS:\n        it.close()\n";

/// The lines of some tests that have a finding, under a row about `SHOP`.
fn lines_under(row: &str, tests: &str) -> Vec<String> {
    let code = format!("import pytest, shop; from unittest import mock\n{tests}");
    let files = [("testvet.toml", row), ("shop/__init__.py", SHOP), ("tests/test_a.py", &code)];
    let found = Project::new(&files).findings(&[]);
    found.iter().map(|it| it.replace("tests/test_a.py:", "")).collect()
}

#[test]
fn a_declared_state_is_put_back_by_set_up_the_package_or_a_literal() {
    let row = "[[state]]\nset-by = ['shop.set_rate']\nreset-by = ['shop.reset']";
    let test = "def test_a():\n    shop.set_rate('high')\n    assert shop.total()\n";
    let under = |fixture: &str| {
        lines_under(
            row,
            &format!("{test}@pytest.fixture(autouse=True)\ndef fresh():\n    {fixture}\n"),
        )
    };
    assert_eq!(under("shop.connect()"), ["3 leaked-process-state"]);
    assert_eq!(under("shop.reset()"), [""; 0]);
    assert_eq!(under("yield; shop.reset_all()"), [""; 0]);
    let restored = format!("{test}    shop.set_rate('low')\n");
    assert_eq!(lines_under(row, &restored), ["3 unprotected-restore"]);
    assert_eq!(
        lines_under(row, &(restored + "    assert shop.total()\n")),
        ["3 leaked-process-state"]
    );
}

#[test]
fn a_dotted_key_also_means_the_attributes_that_it_spells() {
    let row = "[[state]]\nplaces = ['charts.options']\nset-by = ['charts.set_option']\n\
        reset-by = ['charts.reset_option']\nplace = 'charts.options.{0}'";
    let under = |change: &str, way_back: &str| {
        let start = "import charts\ndef test_a():\n    old = charts.options.axis.width";
        lines_under(row, &format!("{start}\n    {change}\n    {way_back}\n"))
    };
    let (assigned, set) = ("charts.options.axis.width = 2", "charts.set_option('axis.width', 2)");
    assert_eq!(under(assigned, "charts.reset_option('axis.width')"), [""; 0]);
    assert_eq!(under(assigned, "charts.set_option('axis.width', old)"), [""; 0]);
    assert_eq!(under(set, "charts.options.axis.width = old"), [""; 0]);
    assert_eq!(under(assigned, "charts.reset_option('axis.color')"), ["5 leaked-process-state"]);
}

#[test]
fn a_declared_method_counts_on_an_object_of_the_package() {
    let row = "[[state]]\nset-by = ['shop.Registry.register']";
    let test = "def test_a():\n    shop.registry.register('a')\n";
    assert_eq!(lines_under(row, test), ["3 leaked-process-state"]);
}

#[test]
fn a_declared_method_counts_on_a_new_object_only_if_it_writes_beyond_that() {
    let row = "[[state]]\nset-by = ['shop.Registry.register', 'shop.Log.add']";
    let test = "def test_a():\n    shop.Registry().register('a')\n    shop.Log().add('a')\n";
    assert_eq!(lines_under(row, test), ["4 leaked-process-state"]);
}

#[test]
fn a_test_may_guard_or_restore_what_a_declared_setter_writes_to() {
    let lines = |before: &str, after: &str| {
        let test =
            format!("def test_a(monkeypatch):\n    {before}\n    shop.set_rate(2)\n    {after}\n");
        lines_under("[[state]]\nset-by = ['shop.set_rate']", &test)
    };
    assert_eq!(lines("monkeypatch.setattr(shop, 'RATES', {})", ""), [""; 0]);
    assert_eq!(lines("monkeypatch.setitem(shop.RATES, 'own', 1)", ""), [""; 0]);
    assert_eq!(lines("", "shop.RATES.clear()"), [""; 0]);
    assert_eq!(lines("monkeypatch.setattr(shop, 'TAXES', {})", ""), ["4 leaked-process-state"]);
}

#[test]
fn a_declared_resource_may_be_a_mock_or_be_closed_by_the_package() {
    let lines = |tests: &str| lines_under("[[resource]]\nopened-by = ['shop.connect']", tests);
    assert_eq!(lines("def test_a():\n    shop.connect().count()\n"), ["3 unclosed-resource"]);
    for tests in [
        "def test_a():\n    shop.connect().shut_down()\n",
        "def test_a(request):\n    request.addfinalizer(shop.close_all)\n    shop.connect()\n",
        "@mock.patch('shop.connect')\ndef test_a(connect):\n    shop.connect()\n",
        "def test_a(monkeypatch):\n    monkeypatch.setattr(shop, 'connect', mock.Mock())\n    shop.connect()\n",
    ] {
        assert_eq!(lines(tests), [""; 0], "{tests}");
    }
}

/// The same for a package that exports the names of its module `core`.
fn lines_with_core(row: &str, core: &str, tests: &str) -> Vec<String> {
    let code = format!("import shop; from shop import core; from unittest import mock\n{tests}");
    let project = Project::new(&[
        ("testvet.toml", row),
        ("shop/__init__.py", "from .core import *"),
        ("shop/core.py", core),
        ("tests/test_a.py", &code),
    ]);
    project.findings(&[]).iter().map(|it| it.replace("tests/test_a.py:", "")).collect()
}

#[test]
fn a_way_back_counts_under_each_name_that_the_package_exports() {
    let core = "TABLE = {}\ndef set_rate(rate): ...\ndef get_rate(): ...\n";
    for (one, other) in [("shop", "shop.core"), ("shop.core", "shop")] {
        let rows = format!(
            "[[state]]\nplaces = ['{one}.TABLE']\n[[state]]\nset-by = ['{one}.set_rate']\nread-by = ['{one}.get_rate']\n\
            [[guard]]\nfixtures = ['money']\nrestores = ['{one}.set_rate']"
        );
        let tests = format!(
            "def test_a():\n    {other}.set_rate(1)\n\
            def test_b(money):\n    {other}.set_rate(1)\n\
            def test_c():\n    old = {one}.get_rate()\n    {one}.set_rate(1)\n    {other}.set_rate(old)\n\
            def test_d():\n    with mock.patch.dict('{one}.TABLE'):\n        {other}.TABLE['a'] = 1\n"
        );
        assert_eq!(lines_with_core(&rows, core, &tests), ["3 leaked-process-state"], "{one}");
    }
}

#[test]
fn each_key_of_a_setter_is_a_place_of_its_own() {
    let row = "[[state]]\nset-by = ['shop.core.set_option']\nplace = 'shop.core.OPTIONS.{0}'";
    let core = "OPTIONS = {}\ndef set_option(key, value):\n    OPTIONS[key] = value\n";
    let test = "def test_a():\n    core.set_option('a', 1)\n    core.set_option('b', 2)\n";
    assert_eq!(
        lines_with_core(row, core, test),
        ["3 leaked-process-state", "4 leaked-process-state"]
    );
}

#[test]
fn to_hide_a_classs_default_changes_only_the_new_object() {
    let row = "[[state]]\nset-by = ['shop.core.Log.set_level', 'shop.core.Log.add']";
    let core = "class Log:\n    level = 0\n    lines = []\n    def set_level(self, n):\n        self.level = n\n\
        \x20   def add(self, line):\n        self.lines.append(line)\n";
    let test = "def test_a():\n    core.Log().set_level(1)\n    core.Log().add('a')\n";
    assert_eq!(lines_with_core(row, core, test), ["4 leaked-process-state"]);
}

#[test]
fn a_declared_method_opens_a_resource_wherever_its_object_is_made() {
    let row = "[[resource]]\nopened-by = ['shop.core.Engine.begin']";
    let core = "class Engine:\n    def begin(self): ...\nclass Race:\n    def begin(self): ...\n\
        MAIN = Engine()\nRACE = Race()\ndef make():\n    return Engine()\n";
    let test = "def test_a():\n    core.MAIN.begin()\n    core.make().begin()\n    core.RACE.begin()\n    core.MAIN.begin().close()\n";
    assert_eq!(lines_with_core(row, core, test), ["3 unclosed-resource", "4 unclosed-resource"]);
}

#[test]
fn a_row_holds_under_each_name_of_an_exported_object() {
    let code = "import shop.features\nfrom shop import flags\n\
        def test_a():\n    flags.enable('a')  # expect: leaked-process-state\n\
        def test_b():\n    shop.features.flags.enable('a')\n    flags.disable('a')\n";
    for owner in ["shop.flags", "shop.features.flags"] {
        let rows =
            format!("[[state]]\nset-by = ['{owner}.enable']\nreset-by = ['{owner}.disable']");
        let project = Project::new(&[
            ("testvet.toml", &rows),
            ("shop/__init__.py", "from .features import flags"),
            ("shop/features.py", "from library import Flags\nflags = Flags()"),
            ("test_a.py", code),
        ]);
        assert_eq!(project.findings(&[]), labels(&project), "{owner}");
    }
}

#[test]
fn a_fixture_may_be_named_with_its_plugin_and_a_function_may_close() {
    let rows = "[[guard]]\nfixtures = ['pytest_box.box']\n\
        [[resource]]\nopened-by = ['db.connect']\n[[reset]]\ncalls = ['db.disconnect']\nundoes = ['resource']";
    let code = "import os, db\n\
        def test_a(box):\n    os.environ['A'] = '1'  # expect: leaked-environment\n\
        def test_b():\n    db.disconnect(db.connect())\n\
        def test_c():\n    link = db.connect()  # expect: unclosed-resource\n    assert link.ping()\n";
    let project = Project::new(&[("testvet.toml", rows), ("test_a.py", code)]);
    assert_eq!(project.findings(&[]), labels(&project));
}
