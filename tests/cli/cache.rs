//! A run with the cache gives what a run without it gives.

use std::fs;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::{Project, UNCAPPED, files_in};

const TEST: &str = "from cuda.core import PinnedMemoryResource\nfrom sizes import SIZE\n\
    import os\ndef test_pool(limit):\n    PinnedMemoryResource({'max_size': SIZE * limit})\n\
    def test_flag():\n    os.environ['FLAG'] = '1'\n\
    class Checks:\n    def test_it(self):\n        assert os\n";
const RESTORES: &str = "import os, pytest\n@pytest.fixture(autouse=True)\ndef clean():\n    \
    yield\n    os.environ.pop('FLAG', None)\n";

/// Each file that may exist, with the texts that it may have. All of them bear on the tests.
const FILES: [(&str, &[&str]); 10] = [
    ("tests/unit/test_a.py", &[TEST, UNCAPPED]),
    ("tests/test_b.py", &[TEST, "from unit.test_a import Checks\nclass TestB(Checks): pass\n"]),
    ("tests/sizes.py", &["SIZE = 0", "SIZE = 1", "from more import SIZE"]),
    ("tests/unit/sizes.py", &["SIZE = 0", "SIZE = 1"]),
    ("tests/more.py", &["SIZE = 0", "SIZE = 1"]),
    ("tests/unit/__init__.py", &[""]),
    ("tests/unit/conftest.py", &[RESTORES, "pytest_plugins = ['more']"]),
    ("tests/conftest.py", &["import pytest\n@pytest.fixture\ndef limit(): return 1\n", RESTORES]),
    ("pytest.ini", &["[pytest]\npython_classes = Checks", "[pytest]\npython_functions = no"]),
    ("testvet.toml", &["ignore = ['leaks']", "extend-select = ['threads']"]),
];

/// Gives a file one of its texts, or deletes it.
fn edit(project: &Project, file: usize, choice: usize) {
    let (name, texts) = FILES[file];
    match texts.get(choice % (texts.len() + 1)) {
        Some(text) => project.write(name, text),
        None => drop(fs::remove_file(project.path(name))),
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 6,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 16,
        ..Config::default()
    })]

    #[test]
    fn no_edit_addition_or_deletion_is_missed(
        edits in prop::collection::vec((0..FILES.len(), 0..12usize), 16),
    ) {
        let project = Project::new(&[]);
        for file in [0, 1, 2, 7] {
            edit(&project, file, 0);
        }
        project.json(&[]);
        for (file, choice) in edits {
            edit(&project, file, choice);
            prop_assert_eq!(project.json(&[]), project.json(&["--no-cache"]));
        }
    }
}

#[test]
fn a_second_run_stores_nothing_new_and_no_cache_stores_nothing() {
    let project = Project::new(&[("test_a.py", UNCAPPED)]);
    let written = || {
        let names = files_in(project.cache.path());
        let time = |name| fs::metadata(project.cache.path().join(name)).unwrap().modified();
        names.into_iter().map(|name| time(name).unwrap()).collect::<Vec<_>>()
    };
    project.findings(&["--no-cache"]);
    assert!(written().is_empty());
    let (found, first) = (project.findings(&[]), written());
    assert_eq!(first.len(), 1);
    assert_eq!((project.findings(&[]), written()), (found, first));
}

#[test]
fn a_damaged_unwritable_or_shared_cache_changes_nothing() {
    let project = Project::new(&[("test_a.py", UNCAPPED)]);
    let expected = ["test_a.py:3 uncapped-pool"];
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(project.findings(&[]), expected));
        }
    });
    let stored = project.cache.path().join(&files_in(project.cache.path())[0]);
    let whole = fs::read(&stored).unwrap();
    let renamed = whole.iter().map(|&byte| if byte == b'u' { b'v' } else { byte }).collect();
    for damaged in [Vec::new(), whole[..whole.len() / 2].to_vec(), renamed] {
        fs::write(&stored, damaged).unwrap();
        assert_eq!(project.findings(&[]), expected);
    }
    assert_eq!(project.findings(&["--cache-dir", "test_a.py/cache"]), expected);
}

#[test]
fn a_refusal_that_only_a_list_of_tests_meets_is_not_kept() {
    let project =
        crate::change::committed(&[("test_a.py", &format!("x = a{}", "+a".repeat(12_000)))]);
    let status =
        |flags: &[&str]| project.run(&[&["check", "--select", "cuda"], flags].concat()).status;
    assert_eq!([status(&["--since", "HEAD"]), status(&[])], [2, 0]);
}
