//! Suppression comments.

use crate::support::{Project, assert_has};

/// The findings in some code that follows one line of imports, as `line rule`.
fn found(code: &str, arguments: &[&str]) -> Vec<String> {
    let code = format!("from cuda.core import PinnedMemoryResource as P\n{code}");
    let findings = Project::new(&[("test_a.py", &code)]).findings(arguments);
    findings.iter().map(|finding| finding.trim_start_matches("test_a.py:").to_owned()).collect()
}

#[test]
fn a_comment_covers_its_statement_or_block_and_no_more() {
    for code in [
        "P({})  # noqa: E501  # TestVet: Ignore[ Uncapped-Pool ]\n",
        "P({})  #\u{a0}testvet:\u{a0}ignore[uncapped-pool]\n",
        "# testvet: ignore[uncapped-pool] -- why\n# more words\nP({})\n",
        "x = [\n  # testvet: ignore[uncapped-pool]\n  P({}),\n]\n",
        "@a  # testvet: ignore[uncapped-pool]\n@b\ndef test_a():\n    if x:\n        P({})\n",
        "# testvet: ignore[uncapped-pool]\nclass TestA:\n    def test_a(self):\n        P({})\n",
        "def helper(o):\n    P(o)  # testvet: ignore[uncapped-pool]\ndef test_a():\n    \
            helper({})\n",
    ] {
        let next_line = code.lines().count() + 2;
        assert_eq!(
            found(&format!("{code}P({{}})\n"), &[]),
            [format!("{next_line} uncapped-pool")],
            "{code}"
        );
    }
    assert!(found("P({})\n# testvet: ignore-file[uncapped-pool] -- why\n", &[]).is_empty());
}

#[test]
fn a_comment_that_hides_nothing_is_reported_if_its_rule_ran() {
    let code =
        "P()  # testvet: ignore[uncapped-pool]\nP()  # uncapped-pool-ok: markers never are\n";
    assert_eq!(found(code, &[]), ["2 unused-suppression"]);
    assert_eq!(found(code, &["--select", "cuda"]), ["2 unused-suppression"]);
    assert!(found(code, &["--select", "cannot-fail"]).is_empty());
    assert!(found(code, &["--ignore", "unused-suppression"]).is_empty());
}

#[test]
fn a_mistyped_comment_says_what_is_wrong() {
    let project = Project::new(&[(
        "test_a.py",
        "x = 1  # testvet: ignore[uncaped-pool]\ny = 1  # testvet: ignore\nz = 1  # testvet: ignore[leaks]\n",
    )]);
    let output = project.run(&["check"]).stdout;
    assert_has(&output, "did you mean `uncapped-pool`?");
    assert_has(&output, "names no rule in brackets");
    assert_has(&output, "`leaks` is a pack");
}

#[test]
fn thousands_of_comments_each_hide_their_own_finding() {
    let hidden = "P({})  # testvet: ignore[uncapped-pool]\n".repeat(2000);
    let code = format!("{hidden}P({{}})\nP()  # testvet: ignore[uncapped-pool]\n{hidden}");
    assert_eq!(found(&code, &[]), ["2002 uncapped-pool", "2003 unused-suppression"]);
}

#[test]
fn add_ignore_hides_each_finding_and_leaves_the_code_alone() {
    // `@` stands for the new comment, and `+` for a rule added to an old one.
    for marked in [
        "P({})@\nP()\n",
        "P({}); P({})@",
        "def test_a():\r\n\tP({})@  \r\n",
        "P({})  # noqa: E501@\n",
        "P({})  # C:\\@\n",
        "x = [\n    P({}),@\n    P({}),\n]\n",
        "x = P({}), \"\"\"a\nb\"\"\"@\n",
        "x = P({}), \\\n    1@\n",
        "x = P({}), 'a\\\nb'@\n",
        "P({}), P({'max_size': 0})  # testvet: ignore[zero-max-size+] -- why\n",
    ] {
        let marked = format!("\u{feff}from cuda.core import PinnedMemoryResource as P\n{marked}");
        let project = Project::new(&[("test_a.py", &marked.replace(['@', '+'], ""))]);
        let expected = marked
            .replace('@', "  # testvet: ignore[uncapped-pool]")
            .replace('+', ", uncapped-pool");
        for said in [" in 1 file.", "for 0 findings"] {
            let outcome = project.run(&["check", "--select", "cuda", "--add-ignore"]);
            assert_eq!((outcome.status, &project.read("test_a.py")), (0, &expected));
            assert_has(&outcome.stderr, said);
        }
        assert_eq!(project.findings(&["--select", "cuda"]), [""; 0], "{marked}");
    }
}

#[test]
fn add_ignore_leaves_an_unused_comment_to_be_removed() {
    let code = "x = 1  # testvet: ignore[uncapped-pool]\n";
    let project = Project::new(&[("test_a.py", code)]);
    assert_has(&project.run(&["check", "--add-ignore"]).stderr, "1 finding got no comment");
    assert_eq!(project.read("test_a.py"), code);
    project.assert_refused(&["check", "--add-ignore", "--fix"], &["cannot be used with"]);
}

#[test]
fn a_comment_counts_at_a_related_place_in_another_file_but_ignore_file_does_not() {
    let test = "from unittest import mock\nfrom shop.prices import price\ndef test_a():\n    \
        with mock.patch('shop.rates.rate'):\n        assert price() == 1\n";
    let project = Project::new(&[
        ("tests/test_a.py", test),
        ("shop/__init__.py", ""),
        ("shop/rates.py", "def rate(): return 1\n"),
    ]);
    for (directive, count) in [("ignore", 0), ("ignore-file", 1)] {
        let import =
            format!("from shop.rates import rate  # testvet: {directive}[ineffective-patch]");
        project.write("shop/prices.py", format!("{import}\ndef price(): return rate()\n"));
        assert_eq!(project.findings(&[]).len(), count, "{directive}");
    }
}

#[test]
fn no_comment_is_called_unused_while_its_file_does_not_parse() {
    let test = "def test_a():\n    x == (4 +)  # testvet: ignore[discarded-check]\n";
    assert_eq!(Project::new(&[("test_a.py", test)]).findings(&[]), ["test_a.py:2 unparsed-code"]);
}
