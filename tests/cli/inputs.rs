//! Awkward, oversized and invalid files. An ordinary file beside each must keep its finding.

use crate::support::{IMPORT, Project, UNCAPPED, assert_has, listed};

const CALL: &str = "DeviceMemoryResource(dev, {})";

fn in_test(before: &str) -> String {
    format!("{IMPORT}def test_pool(dev):\n{before}    {CALL}\n")
}

fn beside_a_plain_file(source: &[u8]) -> Project {
    let project = Project::new(&[("test_plain.py", UNCAPPED)]);
    project.write("test_odd.py", source);
    project
}

/// The file has exactly one finding, at the call, whether or not everything is parsed.
#[track_caller]
fn assert_read(source: impl AsRef<[u8]>) {
    let text = String::from_utf8_lossy(source.as_ref()).replace("\r\n", "\n").replace('\r', "\n");
    let (line, column) = (1..)
        .zip(text.lines())
        .find_map(|(number, line)| Some((number, line[..line.find(CALL)?].chars().count() + 1)))
        .unwrap();
    let project = beside_a_plain_file(source.as_ref());
    let report = project.json(&["--exhaustive"]);
    let shown: String = text.chars().take(300).collect();
    assert_eq!(
        listed(&report),
        [format!("test_odd.py:{line} uncapped-pool"), "test_plain.py:3 uncapped-pool".into()],
        "{shown}{}",
        report["errors"]
    );
    assert_eq!(report["findings"][0]["column"], column, "{shown}");
    assert_has(&project.run(&["check"]).stdout, &format!("test_odd.py:{line}:{column}"));
}

#[track_caller]
fn assert_refused(source: impl AsRef<[u8]>, reason: &str) {
    let project = beside_a_plain_file(source.as_ref());
    project.assert_refused(&["check"], &["test_odd.py", reason]);
    assert_eq!(listed(&project.json(&[])), ["test_plain.py:3 uncapped-pool"]);
}

#[test]
fn however_the_file_is_saved() {
    let plain = in_test("    x = 'é'  # é\n");
    assert_read(format!("\u{feff}{plain}"));
    assert_read(plain.replace('\n', "\r\n"));
    assert_read(plain.replace('\n', "\r"));
    assert_read(plain.replace("    ", "\t"));
    assert_read(plain.trim_end());
    assert_read(plain.replace("def", "\x0c\ndef"));
    assert_read(
        format!("# coding: latin-1\n{plain}")
            .chars()
            .map(|character| character as u8)
            .collect::<Vec<_>>(),
    );
}

#[test]
fn a_bom_does_not_hide_the_first_line_from_a_rule() {
    let code = "\u{feff}import pandas\n\ndef test_rows(a, b):\n    a.equals(b)\n";
    let report = Project::new(&[("test_rows.py", code)]).json(&[]);
    assert_eq!(listed(&report), ["test_rows.py:4 discarded-check"]);
}

#[test]
fn valid_python_that_the_grammar_rejects() {
    for code in [
        "x = (1 +\n2)",
        "x = (1 +\n# note\n    2)",
        "x = 1 + \\\n2",
        "class A:\n        @a\n# note\n        @b\n        def f(self): pass",
        "x = f\"{dev[\"#\"]}\"; y = \"\"\"\ndef test_not_code():\n\"\"\"",
        "x = f'{dev:=10} {dev!r:>{w}} {\n1  # note\n}' t'{dev}'",
        "def f(): return *[1], 2",
        "for x in *(1,), *[2]: pass",
        "x = dev[*(1, 2)]",
        "def f[T = int, *U = *tuple[int]](x): pass",
        "class A[T = int]: pass",
        "type A[T = int] = list[T]",
        "x = {**a for a in b}, [*f(a) for a in b], (*(a) for a in b)",
        "try: pass\n    except A, B: pass",
        "try: pass\n    except* (A, B): pass",
        "print >> dev, 1",
        "größe = match = type = 1",
    ] {
        assert_read(in_test(&format!("    {code}\n")));
    }
    assert_read(format!("lazy import os\nlazy {UNCAPPED}"));
}

#[test]
fn valid_python_that_the_grammar_misreads() {
    for code in [
        "x = [*CALL.peers]",
        "x = *a.b(), *CALL",
        "f(1, *CALL)",
        "type(dev).pool = CALL",
        "with a if dev else CALL as x: pass",
        "x = '😀', f'{CALL}'",
    ] {
        assert_read(format!("{IMPORT}def test_pool(dev):\n    {}\n", code.replace("CALL", CALL)));
    }
}

#[test]
fn long_code() {
    assert_read(in_test(&format!("    x = 1\n{}", "    # note\n".repeat(20_000))));
    assert_read(format!(
        "{IMPORT}def test_pool(dev):\n    x = '{}'; {CALL}\n",
        "a".repeat(100_000)
    ));
    assert_read(in_test(&"    x = f(1)\n".repeat(20_000)));
    assert_read(in_test(&"    if dev.a:\n        x = 1\n    else:\n        x = 2\n".repeat(2_000)));
    assert_read(in_test(&format!(
        "    if dev: pass\n{}",
        (0..2_000).map(|n| format!("    elif dev == {n}: x = {n}\n")).collect::<String>()
    )));
    assert_read(in_test(&format!("    x = {}\n", ["a"; 2_000].join("+"))));
}

#[test]
fn a_long_elif_chain_keeps_every_path() {
    let chain = |last: &str| {
        let clauses: String =
            (1..20).map(|n| format!("elif dev == {n}: o['max_size'] = 1\n")).collect();
        let code = format!(
            "{IMPORT}def test_a(dev):\n o = {{}}\n if dev: return\n \
             {}{last}\n DeviceMemoryResource(dev, o)\n",
            clauses.replace('\n', "\n ")
        );
        Project::new(&[("test_a.py", &code)]).findings(&[])
    };
    assert_eq!(chain("else: pass"), ["test_a.py:25 uncapped-pool"]);
    assert!(chain("else: o['max_size'] = 2").is_empty());
}

#[test]
fn huge_values() {
    assert_read(in_test(
        "    DeviceMemoryResource(dev, {'max_size': 9 ** 9 ** 9 ** 9})\n    \
         x = 'a' * 10 ** 12, 1 << 10 ** 12\n",
    ));
    assert_read(in_test(&format!(
        "    s = 'ab'; t = (s,)\n{}",
        "    s = s + s; t = t + t; u = (u, u)\n".repeat(100)
    )));
}

#[test]
fn recursion_and_fan_out() {
    let after = |helpers: &str| format!("{}{helpers}", in_test("    h0(dev)\n"));
    assert_read(after("def h0(d):\n    h1(d); h1(d)\ndef h1(d):\n    h0(d); h0(d)\n"));
    let wide: String = (0..40)
        .map(|n| format!("def h{n}(d):\n{}", format!("    h{}(d)\n", n + 1).repeat(8)))
        .collect();
    assert_read(after(&format!("{wide}def h40(d):\n    DeviceMemoryResource(d)\n")));
    assert_read(format!(
        "import pytest\n{}class A(B): pass\nclass B(A): pass\n\
         @pytest.fixture\ndef dev(other): pass\n@pytest.fixture\ndef other(dev): pass\n",
        in_test("    A().x\n")
    ));
}

#[test]
fn import_cycles() {
    let code = format!("from a import *\nfrom a import x\n{}", in_test("    x(y)\n"));
    let project = Project::new(&[
        ("tests/test_a.py", &code),
        ("tests/a.py", "from b import x\nfrom b import *"),
        ("tests/b.py", "from a import x\nfrom a import *"),
    ]);
    assert_eq!(project.findings(&[]), ["tests/test_a.py:6 uncapped-pool"]);
}

#[test]
fn nesting_up_to_cpythons_limits_is_read_and_past_them_refused() {
    let indented = |depth| {
        format!(
            "{IMPORT}{}{}'s'; {CALL}\n",
            (0..depth).map(|level| format!("{}if x:\n", " ".repeat(level))).collect::<String>(),
            " ".repeat(depth)
        )
    };
    let bracketed =
        |depth| format!("{IMPORT}x = {}{CALL}{}\n", "(".repeat(depth), ")".repeat(depth));
    assert_read(indented(100));
    assert_read(bracketed(198));
    assert_refused(indented(600), "limit of 100 levels");
    assert_refused(bracketed(100_000), "limit of 200 levels");
    assert_refused(
        in_test(&format!("    x = {}\n", ["a"; 20_000].join("+"))),
        "limit of 10000 levels",
    );
}

#[test]
fn oversized_and_utf16_files_are_refused() {
    assert_refused(
        in_test(&format!("    x = [{}]\n", "1,".repeat(3 << 20))),
        "limit of 4194304 bytes",
    );
    assert_refused(
        UNCAPPED.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
        "UTF-16",
    );
    Project::new(&[("testvet.toml", "max-file-size = 10"), ("test_a.py", UNCAPPED)])
        .assert_refused(&["check"], &["limit of 10 bytes"]);
}

#[test]
fn too_much_analysis_is_refused() {
    let helper = format!("def h(d):\n{}", "    d()()()()\n".repeat(120));
    assert_refused(in_test(&"    h(dev)\n".repeat(5000)) + &helper, "passed the limit");
}

#[test]
fn a_helper_that_cannot_be_read_is_named() {
    let project =
        Project::new(&[("tests/test_a.py", "import helpers\n"), ("tests/helpers.py", "a\0")]);
    project.assert_refused(&["check", "tests/test_a.py"], &["tests/helpers.py", "UTF-16"]);
}

#[test]
fn an_unclosed_bracket_is_a_finding() {
    let project = beside_a_plain_file(UNCAPPED.replace("})", "").as_bytes());
    assert_has(&project.findings(&[])[0], "unparsed-code");
}

#[test]
fn a_sample_that_pytest_ignores_need_not_parse() {
    let broken = "import shop\nassert shop.total(\n";
    let project = Project::new(&[
        ("pytest.ini", "[pytest]\naddopts = --ignore tests/samples\n"),
        ("tests/samples/broken.py", broken),
        ("tests/samples/test_broken.py", broken),
    ]);
    assert_eq!(project.findings(&[]), ["tests/samples/test_broken.py:2 unparsed-code"]);
}

#[test]
fn a_message_quotes_both_ends_of_long_code() {
    let code = format!("def test_a():\n    {}.last_part == 1\n", "long_name".repeat(9));
    let output =
        Project::new(&[("test_a.py", &code)]).run(&["check", "--output-format", "concise"]);
    assert_has(&output.stdout, "`long_namelong_namelong_namelong_namelong..._name.last_part == 1`");
}

#[test]
fn a_project_template_need_not_parse() {
    let code = "from {{ name }} import run\ndef test_a():\n    assert (run(), 1)\n";
    let project = Project::new(&[("{{name}}/test_a.py", code)]);
    assert_eq!(project.findings(&[]), ["{{name}}/test_a.py:3 always-true-assert"]);
}
