//! The labelled projects in `tests/cases`, where `# expect: RULE` marks every true finding.

use crate::support::{Project, files_in, repository};

pub(crate) const CASES: [&str; 4] = ["founding", "more", "kinds", "parallel"];

pub(crate) fn case(name: &str) -> Project {
    Project::copy_of(&format!("tests/cases/{name}"))
}

/// Those, and each folder in the other folders there.
fn projects() -> Vec<(String, Project)> {
    let names_in = |folder: &str| -> Vec<String> {
        let entries = std::fs::read_dir(format!("tests/cases/{folder}")).unwrap();
        let folders = entries.map(Result::unwrap).filter(|entry| entry.path().is_dir());
        folders.map(|entry| entry.file_name().into_string().unwrap()).collect()
    };
    let mut names = CASES.map(str::to_owned).to_vec();
    for group in names_in("").iter().filter(|name| !CASES.contains(&name.as_str())) {
        names.extend(names_in(group).iter().map(|name| format!("{group}/{name}")));
    }
    names.into_iter().map(|name| (name.clone(), case(&name))).collect()
}

pub(crate) fn labels(project: &Project) -> Vec<String> {
    let in_file = |name: &String| {
        let text = project.read(name);
        let labelled = (1..)
            .zip(text.lines())
            .filter_map(|(number, line)| Some((number, line.split_once("# expect: ")?.1)));
        let each =
            labelled.flat_map(|(number, rules)| rules.split(", ").map(move |it| (number, it)));
        each.map(|(number, rule)| format!("{name}:{number} {rule}")).collect::<Vec<_>>()
    };
    project.python_files().iter().flat_map(in_file).collect()
}

#[test]
fn findings_are_exactly_the_labels() {
    let mut count = 0;
    for (name, project) in projects() {
        let (mut expected, mut found) = (labels(&project), project.findings(&[]));
        expected.sort();
        found.sort();
        assert_eq!(found, expected, "{name}");
        count += expected.len();
    }
    assert!(count > 100, "only {count} labels were read");
}

#[test]
fn a_file_alone_gives_what_it_gives_in_the_whole_tree() {
    for (_, project) in projects() {
        let whole = project.json(&[]);
        let checked = project.run(&["check", "--show-files"]).stdout;
        for name in project.python_files().into_iter().filter(|it| checked.contains(it.as_str())) {
            let own = whole["findings"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|finding| finding["path"] == name);
            assert_eq!(
                project.json(&[&name])["findings"],
                own.cloned().collect::<serde_json::Value>(),
                "{name}"
            );
        }
    }
}

#[test]
fn a_normal_run_finds_what_an_exhaustive_one_does() {
    for (_, project) in projects() {
        assert_eq!(
            project.json(&["--select", "all"]),
            project.json(&["--select", "all", "--exhaustive"])
        );
    }
}

#[test]
fn the_example_shop_has_the_three_mistakes_that_the_readme_shows() {
    let expected = ["12 leaked-environment", "20 fake-mock-assert", "25 ineffective-patch"];
    assert_eq!(
        Project::copy_of("examples/shop").findings(&[]),
        expected.map(|found| format!("tests/test_cart.py:{found}"))
    );
    // The README checks it where it lies, among this repository's other Python files.
    let in_place = repository().join("examples/shop");
    assert_eq!(Project::new(&[]).findings(&[in_place.to_str().unwrap()]).len(), expected.len());
}

#[test]
fn another_projects_module_of_the_same_name_hides_no_missed_patch() {
    let project = Project::new(&[]);
    for name in files_in(&repository().join("examples/shop")) {
        let text = std::fs::read(repository().join("examples/shop").join(&name)).unwrap();
        project.write(&format!("one/{name}"), text);
    }
    project.write("two/shop/__init__.py", "");
    project.write("two/shop/rates.py", "def exchange_rate(): pass\n");
    project
        .write("two/shop/bills.py", "from shop import rates\ndef total(): rates.exchange_rate()\n");
    let found = project.findings(&["--select", "mocks"]);
    assert_eq!(found, ["one/tests/test_cart.py:25 ineffective-patch"]);
}

const PRICES: [(&str, &str); 3] = [
    ("shop/__init__.py", ""),
    ("shop/rates.py", "def rate(): return 1"),
    ("shop/rules/prices.py", "from shop.rates import rate\ndef price(): return rate()"),
];

#[test]
fn a_patch_is_mended_with_the_name_under_which_the_test_imports_the_holder() {
    let project = Project::new(&PRICES);
    let test = "from unittest.mock import patch\nfrom shop.rules.prices import price\n\
        @patch('shop.rates.rate')\ndef test_a(rate): assert price()\n";
    project.write("tests/test_a.py", test);
    project.run(&["check", "--fix", "--unsafe-fixes"]);
    assert!(project.read("tests/test_a.py").contains("@patch(\"shop.rules.prices.rate\")"));
}

#[test]
fn a_conftests_patch_comes_after_the_imports_of_the_files_that_get_it() {
    let findings = |test: &str| {
        let project = Project::new(&PRICES);
        let fixture = "import pytest\n@pytest.fixture\ndef fixed(monkeypatch):\n    \
            monkeypatch.setattr('shop.rates.rate', lambda: 3)\n";
        project.write("tests/conftest.py", fixture);
        project.write("tests/test_a.py", test);
        project.findings(&[])
    };
    let (import, check) = ("from shop.rules.prices import price", "assert price()");
    let early = format!("{import}\ndef test_a(fixed):\n    {check}\n");
    assert_eq!(findings(&early), ["tests/conftest.py:4 ineffective-patch"]);
    assert_eq!(findings(&format!("def test_a(fixed):\n    {import}\n    {check}\n")), [""; 0]);
}

#[test]
fn a_holder_that_only_its_name_loads_may_get_the_mock() {
    let project = Project::new(&PRICES);
    let loader = "import importlib\nfrom shop.rules.prices import price\n\
        def load(name): return importlib.import_module(name).run() + price()";
    project.write("shop/loader.py", loader);
    let test = "from unittest.mock import patch\nfrom shop.loader import load\n\
        @patch('shop.rates.rate')\ndef test_a(rate): assert load('shop.sale')\n";
    project.write("tests/test_a.py", test);
    assert_eq!(project.findings(&[]), ["tests/test_a.py:3 ineffective-patch"]);
    project.write("shop/sale.py", "from shop.rates import rate\ndef run(): return rate()");
    assert_eq!(project.findings(&[]), [""; 0]);
}

#[test]
fn the_example_for_cuda_has_three_mistakes() {
    let expected = ["14 uncapped-pool", "17 thread-unsafe-cuda-gdb", "22 always-true-assert"];
    assert_eq!(
        Project::copy_of("examples/cuda").findings(&[]),
        expected.map(|found| format!("tests/test_memory.py:{found}"))
    );
}

#[test]
fn a_librarys_own_tests_may_discard_its_checks() {
    let test = "import numpy as np\ndef test_it():\n    np.allclose(1, 1)\n";
    let project = Project::new(&[("numpy/__init__.py", ""), ("scipy/__init__.py", "")]);
    for name in ["numpy/lib/tests/test_a.py", "scipy/tests/test_b.py", "tests/test_c.py"] {
        project.write(name, test);
    }
    assert_eq!(project.findings(&[]), ["scipy/tests/test_b.py:3 discarded-check"]);
}

#[test]
fn calls_past_the_depth_bound_are_unknown_not_an_error() {
    let chain = |depth: usize| {
        let helpers: String =
            (0..depth).map(|level| format!("def h{level}(o):\n    h{}(o)\n", level + 1)).collect();
        let code = format!(
            "from cuda.core import PinnedMemoryResource as h{depth}\ndef test_it():\n    \
                h0({{}})\n{helpers}"
        );
        Project::new(&[("test_a.py", &code)]).findings(&[])
    };
    assert_eq!(chain(12), ["test_a.py:3 uncapped-pool"]);
    assert!(chain(13).is_empty());
}

#[test]
fn a_syntax_error_hides_only_its_own_statement() {
    let code = "from cuda.core import PinnedMemoryResource as P\ndef test_a():\n    P({},\n\n\
        def test_b():\n    P({})\ndef test_c():\n    x = = 1\n";
    let expected = ["3 unparsed-code", "6 uncapped-pool", "8 unparsed-code"];
    assert_eq!(
        Project::new(&[("test_a.py", code)]).findings(&[]),
        expected.map(|found| format!("test_a.py:{found}"))
    );
}
