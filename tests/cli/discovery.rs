//! Which files are checked.

use crate::support::{Project, UNCAPPED, assert_has, finish, listed};

fn paths(project: &Project, arguments: &[&str]) -> Vec<String> {
    project
        .findings(arguments)
        .iter()
        .map(|found| found.split_once(':').unwrap().0.to_owned())
        .collect()
}

const GIVEN: [&str; 6] =
    ["a_test.py", "conftest.py", "extra/e.py", "pkg/test/deep/er.py", "test_a.py", "tests/util.py"];
const LEFT_OUT: [&str; 6] = [
    "pkg/lib.py",
    "built/test_a.py",
    "env/lib/test_a.py",
    ".tox/test_a.py",
    "tests/old/test_a.py",
    "tests/notes.txt",
];

fn tree() -> Project {
    let project = Project::new(&[
        (".gitignore", "built/"),
        ("env/pyvenv.cfg", ""),
        ("testvet.toml", "include = ['extra']\nexclude = ['tests/old/']"),
    ]);
    for name in GIVEN.iter().chain(&LEFT_OUT) {
        project.write(name, UNCAPPED);
    }
    project
}

#[test]
fn a_folder_gives_its_test_tree() {
    assert_eq!(paths(&tree(), &[]), GIVEN);
}

#[test]
fn a_named_file_is_checked_unless_force_exclude_filters_it() {
    let project = tree();
    assert_eq!(paths(&project, &LEFT_OUT[..5]).len(), 5);
    assert_eq!(paths(&project, &[&["--force-exclude"], &GIVEN[..], &LEFT_OUT].concat()), GIVEN);
    let outcome = project.run(&["check", "--force-exclude", "pkg/lib.py"]);
    assert_eq!(outcome.status, 0);
    assert_has(&outcome.stderr, "No files were checked");
}

#[test]
fn a_tests_folder_above_the_project_does_not_count() {
    let project = Project::new(&[
        ("tests/app/.git/HEAD", ""),
        ("tests/app/lib.py", UNCAPPED),
        ("tests/app/test_a.py", UNCAPPED),
    ]);
    assert_eq!(paths(&project, &["tests/app"]), ["tests/app/test_a.py"]);
}

#[test]
fn a_sample_project_inside_a_tests_folder_is_part_of_it() {
    let project = Project::new(&[("tests/sample/setup.py", UNCAPPED)]);
    assert_eq!(paths(&project, &[]), ["tests/sample/setup.py"]);
    std::fs::remove_dir(project.path(".git")).unwrap();
    assert_eq!(paths(&project, &[]), ["tests/sample/setup.py"]);
}

#[test]
fn a_file_named_twice_is_checked_once() {
    let project = Project::new(&[("tests/test_a.py", UNCAPPED)]);
    assert_eq!(
        paths(&project, &["tests", "./tests/../tests/test_a.py", "tests/test_a.py", "."]),
        ["tests/test_a.py"]
    );
}

#[test]
fn what_cannot_be_checked_is_named_and_the_rest_goes_on() {
    let project =
        Project::new(&[("test_a.py", UNCAPPED), ("test_b.pyx", ""), ("test_c.ipynb", "{}")]);
    let arguments =
        ["check", "test_a.py", "test_b.pyx", "test_c.ipynb", "test_d.py", "--exit-zero"];
    project.assert_refused(
        &arguments,
        &[
            "test_b.pyx: this is Cython",
            "test_c.ipynb: this is a notebook",
            "test_d.py: cannot read",
        ],
    );
    assert_has(&project.run(&arguments).stdout, "uncapped-pool");
}

#[test]
fn standard_input_stands_in_for_its_file() {
    let project = Project::new(&[(
        "tests/conftest.py",
        "import pytest\n@pytest.fixture\ndef options():\n    return {}\n",
    )]);
    let code = UNCAPPED.replace("(dev)", "(dev, options)").replace("{}", "options");
    let outcome = finish(
        &mut project.command(&[
            "check",
            "--output-format=json",
            "--stdin-filename=tests/test_new.py",
            "-",
        ]),
        &code,
    );
    assert_eq!(listed(&outcome.json()), ["tests/test_new.py:3 uncapped-pool"]);
    project.assert_refused(&["check", "-"], &["--stdin-filename"]);
}

#[cfg(unix)]
#[test]
fn links_and_odd_files_get_a_result_or_a_message() {
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::symlink;

    let project =
        Project::new(&[("tests/test_a.py", UNCAPPED), ("tests/test_ b\n\u{1b}[2J.py", UNCAPPED)]);
    symlink(".", project.path("tests/loop")).unwrap();
    symlink("test_a.py", project.path("tests/test_link.py")).unwrap();
    symlink("nowhere", project.path("tests/unrelated")).unwrap();
    assert_eq!(paths(&project, &[]), ["tests/test_ b\n\u{1b}[2J.py", "tests/test_a.py"]);
    // Some file systems refuse a name that isn't UTF-8.
    if std::fs::write(
        project.path("tests").join(std::ffi::OsStr::from_bytes(b"test_\xff.py")),
        UNCAPPED,
    )
    .is_ok()
    {
        assert_eq!(paths(&project, &[]).len(), 3);
    }
    symlink("nowhere", project.path("tests/test_broken.py")).unwrap();
    symlink("test_self.py", project.path("tests/test_self.py")).unwrap();
    symlink("/dev/null", project.path("tests/test_device.py")).unwrap();
    project.assert_refused(
        &["check"],
        &[
            "test_broken.py: cannot read",
            "test_self.py: cannot read",
            "test_device.py: cannot read",
        ],
    );
}

#[cfg(unix)]
#[test]
fn what_editors_and_macos_leave_beside_files_is_passed_over() {
    let project = Project::new(&[("tests/test_a.py", UNCAPPED), ("tests/._test_a.py", "\0\u{5}")]);
    std::os::unix::fs::symlink("someone@host.1234", project.path("tests/.#test_a.py")).unwrap();
    assert_eq!(paths(&project, &[]), ["tests/test_a.py"]);
    let named = ["--force-exclude", "tests/._test_a.py", "tests/.#test_a.py"];
    assert!(paths(&project, &named).is_empty());
}

#[cfg(unix)]
#[test]
fn a_fifo_with_a_settings_files_name_is_not_read() {
    let project = Project::new(&[("test_a.py", UNCAPPED)]);
    for name in ["pytest.ini", "pyproject.toml", "testvet.toml", "tox.ini", "setup.cfg"] {
        project.make_fifo(name);
    }
    assert_eq!(paths(&project, &[]), ["test_a.py"]);
}

#[test]
fn an_excluded_folder_is_excluded_whatever_configuration_it_holds() {
    let file = "template/app/tests/test_a.py";
    let project = Project::new(&[(file, UNCAPPED)]);
    for glob in ["template", "template/**", "*/app"] {
        project.write("testvet.toml", format!("exclude = ['{glob}']"));
        for nested in ["[tool.testvet]", "{% if tests %}\n[tool.testvet]"] {
            project.write("template/app/pyproject.toml", nested);
            assert!(paths(&project, &[]).is_empty(), "{glob}");
            assert!(paths(&project, &["--force-exclude", file, "template/app"]).is_empty());
        }
    }
}

#[test]
fn brackets_and_braces_are_excluded_by_putting_them_in_brackets() {
    let config = ("testvet.toml", "exclude = ['[{][{]name[}][}]', 'case[[]1[]]']");
    let files = [("{{name}}/test_a.py", UNCAPPED), ("case[1]/test_a.py", UNCAPPED)];
    let project = Project::new(&[config, files[0], files[1], ("case1/test_a.py", UNCAPPED)]);
    assert_eq!(paths(&project, &[]), ["case1/test_a.py"]);
}

#[test]
fn exclude_on_the_command_line_takes_names_and_paths_in_place_of_the_files() {
    let project = tree();
    let flags = ["--exclude", "deep,*_test.py,./test_a.py,tests/util.py"];
    assert_eq!(paths(&project, &flags), ["conftest.py", "extra/e.py", "tests/old/test_a.py"]);
    assert_eq!(paths(&project, &["--extend-exclude", "a_test.py"]), GIVEN[1..]);
    assert_eq!(paths(&project, &["--exclude", "tests", "tests/util.py"]).len(), 1);
    assert!(paths(&project, &["--exclude=tests", "--force-exclude", "tests/util.py"]).is_empty());
    project.assert_refused(&["check", "--exclude", "a[b"], &["invalid glob `a[b`"]);
}

#[test]
fn show_files_lists_what_would_be_checked() {
    let project = tree();
    let outcome = project.run(&["check", "--show-files", "--fix", "--unsafe-fixes"]);
    let shown: Vec<_> = outcome.stdout.lines().map(std::path::PathBuf::from).collect();
    assert_eq!((outcome.status, shown), (0, GIVEN.map(|name| project.path(name)).to_vec()));
    assert_eq!(project.read("test_a.py"), UNCAPPED);
}

#[test]
fn the_packages_own_fixtures_are_checked() {
    let fixture = "import os, pytest\n@pytest.fixture\ndef demo():\n    os.environ['DEMO'] = '1'\n";
    let project = Project::new(&[
        ("shop/__init__.py", ""),
        ("shop/plugin.py", fixture),
        ("shop/testing.py", fixture),
        ("shop/helpers.py", "import os\ndef demo():\n    os.environ['DEMO'] = '1'\n"),
    ]);
    let report = project.json(&[]);
    let findings = report["findings"].as_array().unwrap();
    let paths: Vec<_> = findings.iter().map(|it| it["path"].as_str().unwrap()).collect();
    assert_eq!(paths, ["shop/plugin.py", "shop/testing.py"]);
}

#[test]
fn a_sample_is_passed_over_unless_something_ties_it_to_the_suite() {
    let fault = "def check(a):\n    assert (a, 'set')\n";
    let (importing, testing) = (format!("{fault}import shop\n"), fault.replace("check", "test_it"));
    let project = Project::new(&[
        ("tests/test_format.py", "from data.named import check\n"),
        ("tests/beside.py", fault),
        ("tests/data/sample.py", fault),
        ("tests/data/named.py", fault),
        ("tests/data/importing.py", &importing),
        ("tests/data/with_a_case.py", &testing),
    ]);
    let found = project.findings(&["--select", "always-true-assert"]).join("\n");
    for name in ["beside.py", "named.py", "importing.py", "with_a_case.py"] {
        assert_has(&found, name);
    }
    assert!(!found.contains("sample.py"), "{found}");
}

#[test]
fn with_no_sign_of_a_project_the_package_lies_beside_the_tests() {
    let test = "from unittest.mock import patch\nfrom shop import prices\n\
        @patch('shop.rates.rate')\ndef test_a(rate):\n    assert prices.price()\n";
    let project = Project::new(&[
        ("tests/test_a.py", test),
        ("shop/__init__.py", ""),
        ("shop/rates.py", "def rate(): ..."),
        ("shop/prices.py", "from shop.rates import rate\ndef price():\n    return rate()"),
    ]);
    std::fs::remove_dir(project.path(".git")).unwrap();
    assert_eq!(project.findings(&[]), ["tests/test_a.py:3 ineffective-patch"]);
}
