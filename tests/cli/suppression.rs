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
        "def helper(o):\n    P(o)  # testvet: ignore[uncapped-pool]\ndef test_a():\n    helper({})\n",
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
        "x = 1  # testvet: ignore[uncaped-pool]\ny = 1  # testvet: ignore\n",
    )]);
    let output = project.run(&["check"]).stdout;
    assert_has(&output, "did you mean `uncapped-pool`?");
    assert_has(&output, "names no rule in brackets");
}
