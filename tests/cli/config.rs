//! Configuration and rule selection.

use crate::support::{Project, UNCAPPED, finish, listed};

const THREE: &str = "import os\nfrom cuda.core import PinnedMemoryResource as P\n\
    def test_a():\n    P({})\n    assert (x for x in [])\n    os.unsetenv('A')\n    P()\n";

fn rules(config: &str, arguments: &[&str]) -> Vec<String> {
    let found = Project::new(&[("testvet.toml", config), ("test_a.py", THREE)]).findings(arguments);
    let mut rules: Vec<_> =
        found.iter().map(|line| line.split_once(' ').unwrap().1.to_owned()).collect();
    rules.dedup();
    rules
}

#[test]
fn selection_works_as_ruffs_does() {
    assert_eq!(rules("", &[]), ["uncapped-pool", "always-true-assert"]);
    assert_eq!(rules("", &["--select", "CUDA"]), ["uncapped-pool"]);
    assert_eq!(rules("", &["--select", "unguarded-pool-setup"]), ["unguarded-pool-setup"]);
    assert_eq!(
        rules("", &["--extend-select", "threads", "--ignore", "cuda,cannot-fail"]),
        ["thread-unsafe-call"]
    );
    assert_eq!(rules("select = ['uncapped-pool']\nignore = ['cuda']", &[]), ["uncapped-pool"]);
    assert_eq!(rules("ignore = ['uncapped-pool']", &["--select", "cuda"]), ["uncapped-pool"]);
    assert_eq!(
        rules("select = ['threads']", &["--isolated"]),
        ["uncapped-pool", "always-true-assert"]
    );
    assert!(rules("", &["--select", "all"]).contains(&"unguarded-pool-setup".to_owned()));
}

#[test]
fn the_nearest_file_applies_and_anchors_its_globs() {
    let project = Project::new(&[
        (
            "pyproject.toml",
            "[tool.testvet]\nexclude = ['old']\nper-file-ignores = { 'a/test_quiet*' = ['cuda'] }",
        ),
        ("a/pyproject.toml", "[project]\nname = 'no-table-for-testvet'"),
        ("a/test_quiet.py", UNCAPPED),
        ("a/old/test_a.py", UNCAPPED),
        ("old/test_a.py", UNCAPPED),
        ("b/testvet.toml", "ignore = ['uncapped-pool']"),
        ("b/test_b.py", UNCAPPED),
    ]);
    assert_eq!(project.findings(&[]), ["a/old/test_a.py:3 uncapped-pool"]);
    let from_inside = finish(
        project.command(&["check", "--output-format", "json"]).current_dir(project.path("a")),
        "",
    );
    assert_eq!(listed(&from_inside.json()), ["old/test_a.py:3 uncapped-pool"]);
    assert!(project.findings(&["--config", "b/testvet.toml"]).is_empty());
}

#[test]
fn a_bom_crlf_and_capitals_make_no_difference() {
    assert_eq!(rules("\u{feff}select = [\r\n\t'Uncapped-Pool',\r\n]\r\n", &[]), ["uncapped-pool"]);
    let project = Project::new(&[
        ("pytest.ini", "\u{feff}[pytest]\r\npython_files =\r\n\r\n\tcheck_*.py\r\n"),
        ("check_a.py", UNCAPPED),
    ]);
    assert_eq!(project.findings(&[]), ["check_a.py:3 uncapped-pool"]);
}

#[test]
fn pytests_settings_are_read_from_each_of_its_files() {
    for (name, text) in [
        ("pytest.toml", "[pytest]\npython_files = ['check_*.py']"),
        ("pyproject.toml", "[tool.pytest.ini_options]\npython_files = 'a_*.py check_*.py'"),
        ("pyproject.toml", "[tool.pytest]\npython_files = ['check_*.py']"),
        (
            "tox.ini",
            "[tox]\nenvlist = a\n[testenv]\ncommands =\n    pytest {posargs}\n[pytest]\n\
                python_files = check_*.py",
        ),
        ("setup.cfg", "[tool:pytest]\npython_files = check_*.py"),
    ] {
        let project =
            Project::new(&[(name, text), ("check_a.py", UNCAPPED), ("test_b.py", UNCAPPED)]);
        assert_eq!(project.findings(&[]), ["check_a.py:3 uncapped-pool"], "{name}");
    }
}

#[test]
fn each_mistake_is_named_with_its_place() {
    for (config, parts) in [
        (
            "\nselct = []",
            &["testvet.toml:2:1", "unknown key `selct`", "did you mean `select`?"][..],
        ),
        ("rule_paths = []", &["did you mean `rule-paths`?"]),
        ("ignore = ['uncaped-pool']", &["testvet.toml:1:11", "did you mean `uncapped-pool`?"]),
        ("select = 'cuda'", &["testvet.toml:1:10", "expected a sequence"]),
        (
            "[names]\nthread-unsafe-call = []",
            &["testvet.toml:2:1", "did you mean `thread-unsafe-calls`?"],
        ),
        (
            "[names]\nthread-unsafe-calls = ['os.chdir()']",
            &["testvet.toml:2:24", "not a Python name"],
        ),
        ("[values]\npool-size = 1", &["did you mean `pool-cap`?"]),
        ("exclude = ['a[']", &["testvet.toml:1:12", "invalid glob"]),
        ("rule-paths = ['nowhere']", &["`nowhere` doesn't exist"]),
        ("helper-paths = ['nowhere']", &["`nowhere` doesn't exist"]),
        ("baseline = 'nowhere.json'", &["nowhere.json", "cannot read the baseline"]),
        ("select = [", &["testvet.toml:1:"]),
        ("s\0e\0", &["not UTF-8"]),
    ] {
        Project::new(&[("testvet.toml", config), ("test_a.py", UNCAPPED)])
            .assert_refused(&["check"], parts);
    }
    let project = Project::new(&[("test_a.py", UNCAPPED)]);
    project.assert_refused(&["check", "--select", "cudaa"], &["did you mean `cuda`?"]);
    project.assert_refused(&["check", "--config", "nowhere.toml"], &["nowhere.toml"]);
    project.assert_refused(&["check", "--no-such-flag"], &["--no-such-flag"]);
    project.write("pytest.toml", "[pytest");
    project.assert_refused(&["check"], &["pytest.toml", "pytest's settings"]);
}

#[test]
fn a_broken_configuration_stops_only_its_own_files() {
    let project = Project::new(&[
        ("a/testvet.toml", "oops"),
        ("a/test_a.py", UNCAPPED),
        ("a/test_b.py", UNCAPPED),
        ("test_c.py", UNCAPPED),
    ]);
    let report = project.json(&[]);
    assert_eq!(listed(&report), ["test_c.py:3 uncapped-pool"]);
    assert_eq!(report["errors"].as_array().unwrap().len(), 1);
    assert_eq!(report["errors"][0]["path"], "a/testvet.toml");
}

#[test]
fn a_misspelt_table_is_named_and_another_tools_is_not() {
    let check = |table: &str| {
        let text = format!("[project]\nname = 'uses-testvet'\n[{table}]\nignore = ['cuda']");
        let project = Project::new(&[("pyproject.toml", &text), ("test_a.py", UNCAPPED)]);
        finish(&mut project.command(&["check"]), "").stderr.contains("pyproject.toml:3:")
    };
    for table in ["tool.TestVet", "tool.test-vet", "tool.testvett", "tools.testvet", "testvet"] {
        assert!(check(table), "{table}");
    }
    assert!(!check("tool.testnet") && !check("tool.testvet"));
}

#[test]
fn another_tool_s_template_in_pyproject_hides_no_setting() {
    let table =
        "[tool.testvet]\nexclude = ['test_a.py']\n[tool.notes]\nbody = '{% if a %}{% endif %}'";
    let project = Project::new(&[("test_a.py", UNCAPPED), ("pyproject.toml", table)]);
    assert_eq!(project.findings(&[]), [""; 0]);
}

#[test]
fn a_folder_is_excluded_however_its_path_is_written() {
    let project =
        Project::new(&[("tests/data/test_a.py", UNCAPPED), ("tests/test_b.py", UNCAPPED)]);
    let left = ["tests/test_b.py:3 uncapped-pool"];
    assert_eq!(project.findings(&["--exclude", "data/"]), left);
    let whole = project.path("tests/data").display().to_string();
    for (file, glob) in
        [("a.toml", &*whole), ("a.toml", "/tests/data/"), ("ci/a.toml", "../tests/data")]
    {
        project.write(file, format!("exclude = ['{glob}', '.*']"));
        assert_eq!(project.findings(&["--config", file]), left, "{glob}");
    }
}
