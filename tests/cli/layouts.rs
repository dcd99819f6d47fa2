//! The package, the fixtures and the jobs are found wherever a project keeps them.

use crate::support::Project;

const LEAKING: &str = "import os\ndef test_a():\n    os.environ['MODE'] = 'x'\n    assert f()\n";
const RESTORE: &str = "import os\nfrom unittest import mock\nfrom pytest import fixture\n\
    @fixture(autouse=not os.getenv('KEEP'))\ndef restore():\n    \
    with mock.patch.dict(os.environ):\n        yield\n";

#[test]
fn the_package_is_read_and_not_followed() {
    let test = "import shop\ndef test_a():\n    shop.refresh()\n    assert shop.configure()\n";
    let package =
        "import os\nasync def refresh(): pass\ndef configure(): os.environ['MODE'] = 'x'\n";
    let adds_vendor = "import sys, pathlib\n\
        sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / 'vendor'))";
    for (root, tests, others) in [
        ("packages/core/src", "tests", &[("packages/core/pyproject.toml", "")][..]),
        ("python", "tests", &[]),
        ("vendor", "tests", &[("tests/conftest.py", adds_vendor)]),
        ("backend", "backend/tests", &[("backend/conftest.py", ""), ("backend/setup.py", "")]),
        ("src", "src/tests", &[("src/conftest.py", "")]),
        ("app", "tests", &[("pytest.ini", "[pytest]\npythonpath = app"), ("shop.py", "")]),
    ] {
        let project = Project::new(others);
        project.write(&format!("{root}/shop/__init__.py"), package);
        project.write(&format!("{tests}/test_a.py"), test);
        assert_eq!(
            project.findings(&[]),
            [format!("{tests}/test_a.py:3 unawaited-call")],
            "{root}"
        );
    }
}

#[test]
fn a_folder_of_tests_does_not_hide_the_namespace_package_that_it_mirrors() {
    let project = Project::new(&[
        ("src/shop/feed.py", "async def refresh(): pass"),
        ("tests/shop/test_a.py", "from shop import feed\ndef test_a():\n    feed.refresh()\n"),
    ]);
    assert_eq!(project.findings(&[]), ["tests/shop/test_a.py:3 unawaited-call"]);
}

#[test]
fn a_fixture_counts_from_whichever_module_a_conftest_takes_it() {
    for conftest in [
        "from shop.devtools.env import restore",
        "from shop.devtools import restore",
        "from shop.devtools import *",
        "pytest_plugins = ['shop.devtools']",
        "pytest_plugins = [module(it) for it in glob('shop/**/*.py')]",
        "",
    ] {
        let project = Project::new(&[
            ("tests/test_a.py", LEAKING),
            ("tests/conftest.py", conftest),
            ("shop/__init__.py", ""),
            ("shop/devtools/__init__.py", "from .env import restore"),
            ("shop/devtools/env.py", RESTORE),
        ]);
        assert_eq!(project.findings(&[]).len(), usize::from(conftest.is_empty()), "{conftest}");
    }
}

#[test]
fn a_registered_class_counts_from_another_module() {
    let guard = "import os, pytest\nclass Guard:\n    @pytest.fixture(autouse=True)\n    \
        def restore(self):\n        yield\n        os.environ.pop('MODE', None)\n";
    let conftest = "from isolation import Guard\n\
        def pytest_configure(config): config.pluginmanager.register(Guard())";
    let project = Project::new(&[
        ("tests/test_a.py", LEAKING),
        ("tests/isolation.py", guard),
        ("tests/conftest.py", conftest),
    ]);
    assert_eq!(project.findings(&[]), [""; 0]);
}

#[test]
fn a_file_runs_if_a_job_names_it_but_not_for_a_module_of_its_name() {
    let command = "pytest tests/smoke.py";
    for (file, text, count) in [
        ("bin/check", command, 0),
        ("tests/run.sh", command, 0),
        (".github/actions/smoke/action.yml", command, 0),
        (".gitlab/ci/smoke.yml", command, 0),
        ("pyproject.toml", "[tool.tox.env.a]\ncommands = [[\n'pytest',\n'tests/smoke.py']]", 0),
        ("pyproject.toml", "[project.scripts]\nshop = 'shop.smoke:main'", 1),
        ("tests/test_a.py", "from e2e.smoke import *", 0),
        ("tests/test_a.py", "from e2e.smoke import test_a", 0),
        ("CODEOWNERS", "tests/smoke.py @team", 1),
        ("tests/test_a.py", "from tests import smoke", 0),
        ("tests/test_a.py", "from shop import smoke", 1),
    ] {
        let project =
            Project::new(&[("tests/smoke.py", "def test_a():\n    assert f()\n"), (file, text)]);
        assert_eq!(project.findings(&[]).len(), count, "{file}: {text}");
    }
}

#[test]
fn of_two_modules_with_one_name_the_one_that_python_takes_counts() {
    let test = "from app.jobs import refresh\ndef test_a():\n    refresh()\n    assert f()\n";
    let call = |method: &str, folder: &str| {
        format!(
            "import sys, pathlib\nsys.path.{method}str(pathlib.Path(__file__).parents[1] / '{folder}'))\n"
        )
    };
    for (taken, other, conftest) in [
        (".", "examples/demo", String::new()),
        ("src", "legacy", call("append(", "legacy")),
        ("api", "worker", call("insert(0, ", "worker") + &call("insert(0, ", "api")),
    ] {
        let project = Project::new(&[("tests/test_a.py", test), ("tests/conftest.py", &conftest)]);
        project.write(&format!("{taken}/app/jobs.py"), "async def refresh(): pass");
        project.write(&format!("{other}/app/jobs.py"), "def refresh(): pass");
        project.write(&format!("{other}/app/__init__.py"), "");
        project.write(&format!("{other}/pyproject.toml"), "");
        if taken != "." {
            project.write(&format!("{taken}/app/__init__.py"), "");
        }
        assert_eq!(project.findings(&[]), ["tests/test_a.py:3 unawaited-call"], "{taken}");
    }
}

#[test]
fn a_members_tests_do_not_hide_those_at_the_top() {
    let project = Project::new(&[
        ("conftest.py", "pytest_plugins = ['tests.isolation']"),
        ("tests/test_a.py", LEAKING),
        ("tests/isolation.py", RESTORE),
        ("packages/core/pyproject.toml", ""),
        ("packages/core/tests/__init__.py", ""),
    ]);
    assert_eq!(project.findings(&[]), [""; 0]);
}

#[test]
fn a_module_with_a_hook_stays_a_library_if_a_conftest_takes_something_else() {
    let core = "import os\nclass Config: pass\ndef pytest_addoption(parser): pass\n\
        def configure(): os.environ['MODE'] = 'x'\n";
    let project = Project::new(&[
        (
            "tests/test_a.py",
            "from shop.core import configure\ndef test_a():\n    assert configure()\n",
        ),
        ("tests/conftest.py", "from shop.core import Config"),
        ("shop/__init__.py", ""),
        ("shop/core.py", core),
    ]);
    assert_eq!(project.findings(&[]), [""; 0]);
}

#[test]
fn an_application_beside_a_conftest_is_not_test_code_but_its_helpers_are() {
    let setter = "import os\ndef configure():\n    os.environ['MODE'] = 'x'\n    return 1\n";
    for (top, tests, module, is_a_helper) in [
        ("", "tests", "config", false),
        ("", "tests", "pools", true),
        ("", "tests", "till_roll", false),
        ("backend/", "tests", "app.config", false),
        ("backend/", "app/users/tests", "app.config", false),
        ("backend/", "unit_tests", "config", false),
        ("backend/", "tests", "common.config", true),
        ("backend/", "smoke", "config", true),
        ("e2e/", "tests", "pages.config", true),
    ] {
        let test = format!("import {module}\ndef test_a():\n    assert {module}.configure()\n");
        let project = Project::new(&[
            (&format!("{top}conftest.py"), ""),
            (&format!("{top}main.py"), "import config"),
            ("pyproject.toml", "[project]\nname = 'till-roll'\n"),
            (&format!("{top}{tests}/test_a.py"), &test),
            (&format!("{top}{}.py", module.replace('.', "/")), setter),
        ]);
        assert_eq!(project.findings(&[]).len(), usize::from(is_a_helper), "{top}{tests} {module}");
    }
}

#[test]
fn another_app_of_a_site_is_the_projects_own_package() {
    let test = "from unittest.mock import Mock\nfrom billing import views\n\
        def test_a():\n    views.g.user = Mock()\n    views.pay = Mock()\n";
    for (top, tests) in [("", "orders"), ("backend/", "tests")] {
        let path = format!("{top}{tests}/test_a.py");
        let project = Project::new(&[
            (&path, test),
            (&format!("{top}manage.py"), ""),
            (&format!("{top}orders/__init__.py"), ""),
            (&format!("{top}billing/__init__.py"), ""),
            (&format!("{top}billing/views.py"), "from flask import g\ndef pay(): return g.user\n"),
        ]);
        assert_eq!(project.findings(&[]), [format!("{path}:5 leaked-mock")]);
    }
}
