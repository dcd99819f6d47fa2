//! `--fix` and `--diff`.

use crate::support::{IMPORT, Project, UNCAPPED, assert_has, finish};

const FIX_ALL: [&str; 3] = ["check", "--fix", "--unsafe-fixes"];
const MARK: &str = "@pytest.mark.thread_unsafe(reason=\"starts cuda-gdb\")";

/// The file after fixing, which must leave no finding and be final.
#[track_caller]
fn fixed(code: &[u8]) -> Vec<u8> {
    let project = Project::new(&[("testvet.toml", "[values]\npool-cap = 4096")]);
    project.write("test_a.py", code);
    let read = || std::fs::read(project.path("test_a.py")).unwrap();
    assert_eq!(project.run(&FIX_ALL).status, 0);
    let once = read();
    project.run(&FIX_ALL);
    assert_eq!(read(), once);
    once
}

#[track_caller]
fn assert_fixed(before: &str, after: &str) {
    assert_eq!(String::from_utf8(fixed(before.as_bytes())).unwrap(), after);
}

#[test]
fn a_cap_goes_where_the_options_are_built() {
    let head = "from cuda.core import PinnedMemoryResource as P, \
        PinnedMemoryResourceOptions as O\n\
        from cuda.bindings import driver as d\n";
    for (before, after) in [
        ("P({})", "P({\"max_size\": 4096})"),
        ("P(dict(a=1,))", "P(dict(a=1, max_size=4096,))"),
        ("o = O()\nP(o), P(o)", "o = O(max_size=4096)\nP(o), P(o)"),
        ("P(O(\n    a=1,  # note\n))", "P(O(\n    a=1,  # note\n    max_size=4096,\n))"),
        ("NONE = 0\nP(O(max_size=NONE))", "NONE = 0\nP(O(max_size=4096))"),
        ("def h(**k): P(k)\nh(a=1)", "def h(**k): P(k)\nh(a=1, max_size=4096)"),
        (
            "p = d.CUmemPoolProps()  # note\nd.cuMemPoolCreate(p)",
            "p = d.CUmemPoolProps()  # note\np.maxSize = 4096\nd.cuMemPoolCreate(p)",
        ),
        (
            "p = d.CUmemPoolProps(); d.cuMemPoolCreate(p)",
            "p = d.CUmemPoolProps(); p.maxSize = 4096; d.cuMemPoolCreate(p)",
        ),
    ] {
        assert_fixed(&format!("{head}{before}"), &format!("{head}{after}"));
    }
}

#[test]
fn the_mark_brings_one_import_and_keeps_the_files_layout() {
    let before = "\u{feff}'''Doc.'''\r\nfrom __future__ import annotations\r\nimport os\r\n\
        class TestA:\r\n\t@other\r\n\tdef test_a(self): os.system('cuda-gdb')\r\n\
        \tasync def test_b(self): os.system('cuda-gdb')";
    let after = before
        .replace("import os\r\n", "import os\r\nimport pytest\r\n")
        .replace("\t@other", &format!("\t{MARK}\r\n\t@other"))
        .replace("\tasync", &format!("\t{MARK}\r\n\tasync"));
    assert_fixed(before, &after);
    let bare = "def test_a():\n    import os\n    os.system('cuda-gdb')\n";
    assert_fixed(
        &format!("#!/usr/bin/env python\n{bare}"),
        &format!("#!/usr/bin/env python\nimport pytest\n{MARK}\n{bare}"),
    );
}

#[test]
fn bytes_that_are_not_utf8_are_kept() {
    let with_head = |code: &str| [b"# coding: latin-1\n# caf\xe9\n", code.as_bytes()].concat();
    assert_eq!(
        fixed(&with_head(UNCAPPED)),
        with_head(&UNCAPPED.replace("{}", "{\"max_size\": 4096}"))
    );
}

#[test]
fn unsafe_fixes_need_their_flag_and_diff_writes_nothing() {
    let project = Project::new(&[("test_a.py", UNCAPPED)]);
    assert_eq!(project.run(&["check", "--fix"]).status, 1);
    assert_eq!(project.run(&["check", "--diff"]).status, 0);
    let outcome = project.run(&["check", "--diff", "--unsafe-fixes", "--fix"]);
    assert_eq!(outcome.status, 1);
    assert_has(&outcome.stdout, "--- test_a.py\n+++ test_a.py\n");
    assert_has(
        &outcome.stdout,
        "+    DeviceMemoryResource(dev, {\"max_size\": 2 * 1024 * 1024})\n",
    );
    assert_eq!(project.read("test_a.py"), UNCAPPED);
}

#[test]
fn a_fix_that_would_not_parse_is_not_offered_and_the_others_are() {
    let code = format!("{UNCAPPED}    assert (x for x in dev)\n");
    let project =
        Project::new(&[("test_a.py", &code), ("testvet.toml", "[values]\npool-cap = '2 MiB'")]);
    assert_eq!(project.run(&FIX_ALL).status, 1);
    assert_eq!(project.read("test_a.py"), code.replace("assert (", "assert all("));
}

#[test]
fn a_fix_never_reaches_into_another_file() {
    let code = format!("{IMPORT}from helpers import OPTIONS\nDeviceMemoryResource(0, OPTIONS)\n");
    let project =
        Project::new(&[("tests/test_a.py", &code), ("tests/helpers.py", "OPTIONS = {}\n")]);
    assert_eq!(project.run(&FIX_ALL).status, 1);
    assert_eq!(
        (project.read("tests/test_a.py"), project.read("tests/helpers.py")),
        (code, "OPTIONS = {}\n".into())
    );
}

#[test]
fn standard_input_is_fixed_to_standard_output() {
    let project = Project::new(&[("test_a.py", "on_disk = 1\n")]);
    let outcome =
        finish(project.command(&FIX_ALL).args(["--stdin-filename", "test_a.py"]), UNCAPPED);
    assert_eq!(
        (outcome.status, outcome.stdout),
        (0, UNCAPPED.replace("{}", "{\"max_size\": 2 * 1024 * 1024}"))
    );
    assert_eq!(project.read("test_a.py"), "on_disk = 1\n");
}

#[cfg(unix)]
#[test]
fn a_fix_writes_through_a_symlink_and_keeps_the_mode() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let project = Project::new(&[("real.py", UNCAPPED)]);
    std::fs::set_permissions(project.path("real.py"), PermissionsExt::from_mode(0o751)).unwrap();
    symlink("real.py", project.path("test_link.py")).unwrap();
    assert_eq!(project.run(&FIX_ALL).status, 0);
    assert!(project.path("test_link.py").is_symlink());
    assert_has(&project.read("real.py"), "max_size");
    assert_eq!(project.path("real.py").metadata().unwrap().permissions().mode() & 0o777, 0o751);
}

#[test]
fn a_fix_that_never_settles_changes_nothing() {
    let rule = "id = 'grow'\nsummary = ''\nmessage = ''\nquery = '(list)'\n\
        [[fix]]\ntitle = ''\nreplace = '({site})'";
    let project = Project::new(&[
        ("testvet.toml", "rule-paths = ['grow.toml']"),
        ("grow.toml", rule),
        ("test_a.py", "x = []\n"),
    ]);
    project.assert_refused(&FIX_ALL, &["never settle", "`grow`"]);
    assert_eq!(project.read("test_a.py"), "x = []\n");
}

#[test]
fn a_fix_keeps_tokens_apart_and_stays_in_an_f_string() {
    let test = |body: &str| format!("{IMPORT}def test_a(xs):\n    {body}\n");
    assert_fixed(&test("assert(x for x in xs)"), &test("assert all(x for x in xs)"));
    assert_fixed(
        &test("print(f\"{DeviceMemoryResource(xs, {})}\")"),
        &test("print(f\"{DeviceMemoryResource(xs, {'max_size': 4096})}\")"),
    );
}

#[test]
fn a_fix_whose_builtin_is_hidden_is_not_offered() {
    let code = "def test_a(xs):\n    all = xs\n    assert (x for x in all)\n";
    let project = Project::new(&[("test_a.py", code)]);
    assert_eq!(project.run(&FIX_ALL).status, 1);
    assert_eq!(project.read("test_a.py"), code);
}

#[test]
fn an_import_goes_below_the_opening_and_above_a_statements_comments() {
    let test = "def test_a():\n    import os\n    os.system('cuda-gdb')\n";
    for (opening, comments) in [
        ("('''Doc.''')\nfrom __future__ import annotations\n", ""),
        ("'Doc' 'string.'; from __future__ import annotations\n", "# Why.\n"),
        ("import sys \\\n\n", ""),
        ("# Licence.\n\n", "# Why,\n# at length.\n"),
        ("#!/usr/bin/env python\n# coding: utf-8\n", "# Why.\n"),
    ] {
        assert_fixed(
            &format!("{opening}{comments}{test}"),
            &format!("{opening}import pytest\n{comments}{MARK}\n{test}"),
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_fixed_file_keeps_its_links_owner_and_attributes() {
    use std::os::unix::fs::{MetadataExt, chown};

    use rustix::fs::{XattrFlags, getxattr, setxattr};

    let names = ["test_linked.py", "test_owned.py", "test_tagged.py"];
    let project = Project::new(&names.map(|name| (name, UNCAPPED)));
    let [linked, owned, tagged] = names.map(|name| project.path(name));
    std::fs::hard_link(linked, project.path("twin.txt")).unwrap();
    // Only root can give a file away, and not every file system has attributes.
    let is_given_away = chown(&owned, Some(1234), Some(1234)).is_ok();
    let is_tagged = setxattr(&tagged, "user.tag", b"x", XattrFlags::empty()).is_ok();
    assert_eq!(project.run(&FIX_ALL).status, 0);
    assert_has(&project.read("twin.txt"), "max_size");
    assert_eq!(owned.metadata().unwrap().uid() == 1234, is_given_away);
    assert_eq!(getxattr(&tagged, "user.tag", &mut [0u8; 1][..]).is_ok(), is_tagged);
}

#[test]
fn a_fix_that_would_weaken_or_break_a_test_is_not_offered() {
    for code in [
        "def test_a(xs):\n    assert [x > 0 for x in xs]\n",
        "async def test_a(xs):\n    assert (x async for x in xs)\n",
        "async def test_a(self, xs):\n    self.assertTrue(await x for x in xs)\n",
        "import numpy as np\ndef test_a(got):\n    got == np.zeros(3)\n",
        "import numpy as np\ndef test_a(a, b):\n    not np.isclose(a, b)\n",
    ] {
        let project = Project::new(&[("test_a.py", code)]);
        assert_eq!(project.run(&["check", "--fix", "--unsafe-fixes"]).status, 1, "{code}");
        assert_eq!(project.read("test_a.py"), code);
    }
}

#[test]
fn a_diff_keeps_the_bytes_of_its_file_and_ends_a_name_with_a_space() {
    let project = Project::new(&[]);
    project
        .write("test_a b.py", b"def test_a(xs):\n    # caf\xe9\n    assert (x > 1 for x in xs)\n");
    let diff = project.command(&["check", "--diff", "--unsafe-fixes"]).output().unwrap().stdout;
    assert!(diff.starts_with(b"--- test_a b.py\t\n+++ test_a b.py\t\n@@"));
    assert!(diff.windows(4).any(|it| it == b"caf\xe9"));
}

#[test]
fn a_diff_takes_only_lf_for_a_line_end() {
    let project =
        Project::new(&[("test_a.py", "def test_a(xs):\r    assert (x > 1 for x in xs)\r")]);
    let end = "\r\n\\ No newline at end of file\n";
    assert_eq!(
        project.run(&["check", "--diff", "--unsafe-fixes"]).stdout,
        format!(
            "--- test_a.py\n+++ test_a.py\n@@ -1 +1 @@\n\
            -def test_a(xs):\r    assert (x > 1 for x in xs){end}\
            +def test_a(xs):\r    assert all(x > 1 for x in xs){end}"
        )
    );
}
