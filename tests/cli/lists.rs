//! An entry that a project adds to a list has its effect. A rule's examples can't show that, as they
//! run with the built-in entries only.

use crate::support::Project;

const HEADER: &str = "import os, sys, pytest, lib\nfrom unittest.mock import Mock, patch\n\
    from cuda.core import DeviceMemoryResource\n";

/// Whether a rule reports some code without the entries, and with them.
#[track_caller]
fn reports(entries: &str, rule: &str, code: &str) -> [bool; 2] {
    ["", entries].map(|names| {
        let (test, config) = (format!("{HEADER}{code}\n"), format!("[names]\n{names}\n"));
        let project = Project::new(&[("test_a.py", &test), ("testvet.toml", &config)]);
        !project.findings(&["--select", rule]).is_empty()
    })
}

#[test]
fn an_entry_makes_a_finding() {
    for (entries, rule, body) in [
        ("environment = ['lib.env']", "leaked-environment", "lib.env['A'] = '1'"),
        ("process-state = ['lib.routes']", "leaked-process-state", "lib.routes.append('a')"),
        ("process-setters = ['lib.set_zone']", "leaked-process-state", "lib.set_zone('CET')"),
        ("directory-changers = ['lib.cd']", "leaked-process-state", "lib.cd('a')"),
        ("mock-makers = ['lib.Double']", "leaked-mock", "os.getpid = lib.Double()"),
        ("patchers = ['lib.swap']", "unstopped-patch", "lib.swap('os.getpid').start()"),
        (
            "monkeypatch-makers = ['lib.Patches']",
            "unstopped-patch",
            "lib.Patches().setenv('A', '1')",
        ),
        (
            "inert-wrappers = ['lib.quiet']",
            "leaked-environment",
            "with lib.quiet(): os.environ['A'] = '1'",
        ),
        (
            "raises = ['lib.fails']",
            "dead-assert-in-raises",
            "with lib.fails(OSError): lib.go(); assert lib.done",
        ),
        (
            "assertions = ['lib.same']",
            "dead-assert-in-raises",
            "with pytest.raises(OSError): lib.go(); lib.same(1, 2)",
        ),
        ("truth-assertions = ['lib.ensure']", "always-true-assert", "lib.ensure('done')"),
        (
            "pool-users = ['lib.use']",
            "unclosed-pool",
            "lib.use(DeviceMemoryResource(0, {'max_size': 1}))",
        ),
        ("environment-writers = ['lib.load_env']", "thread-unsafe-write", "lib.load_env()"),
        ("thread-unsafe-calls = ['lib.seed']", "thread-unsafe-call", "lib.seed(1)"),
    ] {
        assert_eq!(
            reports(entries, rule, &format!("def test_a():\n    {body}")),
            [false, true],
            "{entries}"
        );
    }
}

#[test]
fn an_entry_ends_a_finding() {
    for (entries, rule, body) in [
        ("restored-by-pytest = ['lib.hook']", "leaked-mock", "lib.hook = Mock()"),
        (
            "process-resetters = ['sys.reset']",
            "leaked-process-state",
            "sys.setswitchinterval(1); sys.reset()",
        ),
        ("warns = ['lib.alerts']", "discarded-check", "with lib.alerts(): lib.size() == 1"),
        (
            "error-watchers = ['lib.strict']",
            "discarded-check",
            "with lib.strict(): lib.size() == 1",
        ),
        ("per-thread-objects = ['lib.state']", "thread-unsafe-write", "lib.state.user = 1"),
        (
            "per-thread-objects = ['lib.state']",
            "thread-unsafe-call",
            "with patch.object(lib.state, 'user'): pass",
        ),
    ] {
        let code = format!("def test_a():\n    {body}");
        assert_eq!(reports(entries, rule, &code), [true, false], "{entries}");
    }
}

#[test]
fn a_name_among_regexes_is_blamed_on_the_configuration() {
    let project =
        Project::new(&[("test_a.py", ""), ("testvet.toml", "[names]\nalready-so = ['*.Gone']")]);
    project.assert_refused(&["check"], &["testvet.toml:2", "invalid regex"]);
}
