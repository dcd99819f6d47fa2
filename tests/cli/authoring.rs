//! A project's own rules, and the tools for writing them.

use crate::support::{Project, UNCAPPED, assert_has, repository};

pub(crate) const HEAD: &str = "id = 'mine'\nsummary = 'Mine.'\nmessage = 'found'\n";

pub(crate) fn with_rule(rule: &str, files: &[(&str, &str)]) -> Project {
    Project::new(
        &[&[("testvet.toml", "rule-paths = ['rules']"), ("rules/mine.toml", rule)], files].concat(),
    )
}

/// The lines of `code` on which a rule with this query and these tables has findings.
pub(crate) fn lines(query: &str, tables: &str, code: &str) -> Vec<u32> {
    let project =
        with_rule(&format!("{HEAD}query = '''{query}'''\n{tables}"), &[("test_a.py", code)]);
    project
        .findings(&["--select", "mine"])
        .iter()
        .map(|found| found.split([':', ' ']).nth(1).unwrap().parse().unwrap())
        .collect()
}

fn first_toml_block(page: &str) -> String {
    let page = std::fs::read_to_string(repository().join(page)).unwrap();
    page.split("```toml\n").nth(1).unwrap().split("```").next().unwrap().to_owned()
}

#[test]
fn the_built_in_rules_load_as_a_projects_would_and_pass_their_examples() {
    let outcome = Project::copy_of("rules").run(&["test", "."]);
    assert_eq!(outcome.status, 0, "{}{}", outcome.stdout, outcome.stderr);
    assert_eq!(outcome.stdout, Project::new(&[]).run(&["test"]).stdout);
}

#[test]
fn generated_files_are_current() {
    for (file, arguments) in [
        ("schemas/rule.schema.json", ["schema", "rule"]),
        ("schemas/library.schema.json", ["schema", "library"]),
        ("schemas/config.schema.json", ["schema", "config"]),
    ] {
        let stored = std::fs::read_to_string(repository().join(file)).unwrap();
        assert!(
            Project::new(&[]).run(&arguments).stdout == stored,
            "{file} is out of date; run scripts/generate.sh"
        );
    }
}

const NETWORK_SUITE: [(&str, &str); 3] = [
    ("tests/net.py", "from requests import get as fetch\ndef home():\n    return fetch('/')\n"),
    (
        "tests/conftest.py",
        "import pytest, net\n@pytest.fixture\ndef page():\n    return net.home()\n",
    ),
    (
        "tests/test_a.py",
        "import pytest\nfrom net import home\ndef test_helper():\n    home()\n\
            def test_fixture(page): pass\n@pytest.mark.network\ndef test_marked(page): pass\n",
    ),
];

#[test]
fn the_guides_rule_works_through_helpers_and_fixtures_in_other_files() {
    let rule = first_toml_block("docs/writing-rules.md");
    for rule in [rule.clone(), format!("\u{feff}{}", rule.replace('\n', "\r\n"))] {
        let project = with_rule(&rule, &NETWORK_SUITE);
        assert_eq!(
            project.findings(&[]),
            ["tests/test_a.py:3 unmarked-network-test", "tests/test_a.py:5 unmarked-network-test"]
        );
        assert_eq!(project.run(&["test", "rules"]).status, 0);
        assert_has(&project.run(&["rule", "unmarked-network-test"]).stdout, "@pytest.mark.network");
    }
}

#[test]
fn a_rule_for_another_library_takes_nine_lines() {
    let rule = r#"id = "unmarked-aws-test"
summary = "A test reaches AWS without the `aws` mark."
message = "`{test}` reaches `boto3.client` but is not marked `aws`"
report = "test"
query = '''
(call function: (_) @callee)
(#resolves-to? @callee "boto3.client")
(#not-has-mark? "aws")
'''"#;
    let project = with_rule(rule, &[]);
    for (name, code) in NETWORK_SUITE {
        project.write(
            name,
            code.replace("requests import get", "boto3 import client").replace("network", "aws"),
        );
    }
    assert_eq!(
        project.findings(&[]),
        ["tests/test_a.py:3 unmarked-aws-test", "tests/test_a.py:5 unmarked-aws-test"]
    );
}

#[test]
fn predicates_that_no_built_in_rule_uses() {
    let named = |name: &str| format!("(call function: (_) @f) (#eq? @f \"{name}\")");
    let related = |predicate: &str, code| {
        lines(
            &format!("{} (#{predicate}? @site \"b\")", named("a")),
            &format!("[queries]\nb = '{}'", named("b")),
            code,
        )
    };
    let code = "def h():\n    b()\ndef test_x():\n    a()\n    b()\n    a()\ndef test_y():\n    \
        h()\n    a()\n";
    assert_eq!(related("preceded-by", code), [6]);
    assert_eq!(related("followed-by", code), [4]);
    assert_eq!(related("runs-after", code), [6, 9]);
    let phases =
        "import pytest\na()\n@pytest.fixture\ndef f():\n    a()\ndef test_x(f):\n    a()\n";
    let in_phase = |phase| lines(&format!("{} (#phase? \"{phase}\")", named("a")), "", phases);
    assert_eq!(["import", "fixture", "test"].map(in_phase), [[2], [5], [7]]);
}

#[test]
fn unknown_makes_no_finding_negated_or_not() {
    let code = "def test_x(unknown):\n    f(1)\n    f(2)\n    f(unknown)\n";
    let with = |predicate| lines(&format!("(call) (#argument? @site 0 @x) {predicate}"), "", code);
    assert_eq!(with("(#equals? @x 1)"), [2]);
    assert_eq!(with("(#not-equals? @x 1)"), [3]);
    assert_eq!(with("(#unless? (#equals? @x 1))"), [3, 4]);
}

#[test]
fn a_pattern_may_span_definitions() {
    let code = "class TestA:\n    def test_x(self): f()\n    def test_y(self): pass\n    \
        def test_x(self): pass\ndef test_x(): f()\n";
    let twice = "(class_definition body: (block (function_definition name: \
        (_) @a) (function_definition name: (_) @site))) (#eq? @a @site)";
    assert_eq!(lines(twice, "", code), [4]);
    assert_eq!(
        lines(
            "(call) (#phase? \"test\") (#inside? @site \"class\")",
            "[queries]\nclass = '(class_definition)'",
            &code.replacen("test_x", "test_w", 1)
        ),
        [2]
    );
}

#[test]
fn a_wrong_rule_fails_at_load_and_points_into_the_file() {
    for (rest, parts) in [
        ("query = '(call)'\nmesage = ''", &["mine.toml:5:1", "did you mean `message`?"][..]),
        ("", &["missing key `query`"]),
        (
            "query = '''\n(call\n  (argumnt_list))'''",
            &["mine.toml:6:4", "unknown node kind", "did you mean `argument_list`?"],
        ),
        ("query = '(call functon: (_))'", &["mine.toml:4:16", "did you mean `function`?"]),
        ("query = '(call (block))'", &["can't match"]),
        ("query = '(call'", &["never closed"]),
        ("query = '(comment)'", &["can't match", "#comment?"]),
        ("query = '(call) (#equals? @site \"$nothing\")'", &["no list `nothing`"]),
        (
            "query = '(call) (#resolve-to? @site \"a\")'",
            &["mine.toml:4:18", "did you mean `#resolves-to?`?"],
        ),
        ("query = '(call) (#resolves-to? @site)'", &["wrong arguments", "@capture \"name\"..."]),
        ("query = '(call) (#parallel? @site)'", &["mine.toml:4:29", "wrong arguments"]),
        (
            "query = '(call) @callee (#imported? @calee)'",
            &["mine.toml:4:37", "did you mean `callee`?"],
        ),
        (
            "query = '(call) (#not-argument? @site 0 @x) (#imported? @x)'",
            &["nothing binds the capture `@x`"],
        ),
        (
            "query = '(call) (#resolves-to? @site \"$cals\")'\n[names]\ncalls = []",
            &["did you mean `calls`?"],
        ),
        ("query = '(call) (#match? @site \"(\")'", &["invalid regex"]),
        (
            "query = '(call) (#is? @site \"a\")'\n[queries]\na = '(call) (#is? @site \"a\")'",
            &["mine.toml:6:25", "uses itself"],
        ),
        ("query = '(call) (#parallel?)'\nfollow-calls = false", &["follow-calls"]),
        (
            "query = '(call)'\nhelp = 'a {tset}'",
            &["mine.toml:5:11", "unknown placeholder `{tset}`"],
        ),
        ("query = '(call)'\n[[fix]]\ntitle = ''", &["exactly one of"]),
    ] {
        with_rule(&format!("{HEAD}{rest}"), &[])
            .assert_refused(&["check", "--select", "cuda"], parts);
    }
    let with_id = |id| with_rule(&format!("{}query = '(call)'", HEAD.replace("mine", id)), &[]);
    with_id("unparsed-code").assert_refused(&["check"], &["mine.toml:1:6", "duplicate id"]);
    with_id("Mine").assert_refused(&["check"], &["lower-case"]);
}

#[test]
fn a_very_slow_rule_is_stopped_and_named() {
    let code = format!("def test_a():\n{}", "    f(1)\n".repeat(3000));
    let project = with_rule(
        &format!("{HEAD}query = '(function_definition (block (_) @a (_) @b (_) @c))'"),
        &[("test_a.py", &code)],
    );
    project.assert_refused(&["check"], &["test_a.py", "`mine`"]);
    project.write("test_a.py", format!("{code}\ndef test_b():\n    assert (1, 2)\n"));
    assert_has(&project.run(&["check"]).stdout, "always-true-assert");
}

#[test]
fn test_shows_each_mismatch_in_place() {
    let example =
        "[[example]]\ncode = '''\na()  # expect: mine\nb()\nc  # expect: mine\n'''\nfixed = 'd()'";
    let project = with_rule(&format!("{HEAD}triggers = ['b']\nquery = '(call)'\n{example}"), &[]);
    let outcome = project.run(&["test", "rules/mine.toml"]);
    assert_eq!(outcome.status, 1);
    for part in ["surplus: ", "mine.toml:9:1", "missed: ", "mine.toml:10:1", "-d()\n+a()"] {
        assert_has(&outcome.stdout, part);
    }
    assert_has(
        &with_rule(&format!("{HEAD}query = '(call)'"), &[]).run(&["test"]).stdout,
        "no example has",
    );
}

#[test]
fn test_refuses_an_id_that_names_no_other_rule() {
    let example = "[[example]]\ncode = '''\na()  # expect: mine, leaked-mock\nb  #expect:mien\n'''";
    let rule = format!("{HEAD}yields-to = ['leaked-mock', 'leaks']\nquery = '(call)'\n{example}");
    let outcome = with_rule(&rule, &[]).run(&["test", "rules/mine.toml"]);
    assert_eq!(outcome.status, 1);
    assert_has(&outcome.stdout, "`mien` is the id of no other rule");
    assert_has(&outcome.stdout, "`leaks` is the id of no other rule");
    assert!(!outcome.stdout.contains("`leaked-mock` is"));
}

#[test]
fn query_tree_and_completions() {
    let project = Project::new(&[("test_a.py", UNCAPPED)]);
    let query = r#"((call function: (_) @f) (#resolves-to? @f "cuda.*"))"#;
    assert_eq!(
        project.run(&["query", query]).stdout,
        "test_a.py:3:5: DeviceMemoryResource(dev, {})\n"
    );
    project.assert_refused(&["query", "(cal)"], &["did you mean `call`?"]);
    assert_has(
        &project.run(&["tree", "test_a.py"]).stdout,
        "function: (identifier) 3:5-3:25 \"DeviceMemoryResource\"",
    );
    assert_has(&project.run(&["completions", "bash"]).stdout, "--unsafe-fixes");
}

#[test]
fn the_rest_of_tree_sitters_syntax_is_accepted() {
    let code = "f(a, b)\nf(c)\n";
    assert_eq!(lines("_ @x (#eq? @x c) (#set! priority 1)", "", code), [2]);
    assert_eq!(lines("(argument_list ((_) @x \",\"?)+) (#any-eq? @x \"b\")", "", code), [1]);
}

#[test]
fn a_query_for_repeated_names_copes_with_many_tests() {
    let tests: String =
        (0..2000).map(|n| format!("def test_{}():\n    pass\n", n % 1999)).collect();
    let query =
        "(module (function_definition name: (_) @site) (function_definition name: (_) @later))
        (#eq? @site @later)";
    assert_eq!(lines(query, "", &tests), [1]);
}

#[test]
fn a_query_shows_values() {
    let project = Project::new(&[("test_a.py", "def test_a():\n    f(2 if g() else 'x' + 'y')\n")]);
    let outcome = project.run(&["query", "--values", "(argument_list (_) @site)"]);
    assert_eq!(outcome.stdout, "test_a.py:2:7: 2 if g() else 'x' + 'y' = \"xy\" | 2\n");
}

#[test]
fn findings_that_share_a_capture_become_one() {
    let rule = format!("{HEAD}one-per = 'list'\nkeep = 'last'\nquery = '(list (_) @site) @list'");
    let report = with_rule(&rule, &[("test_a.py", "[1,\n2]\n[3]\n")]).json(&["--select", "mine"]);
    assert_eq!(crate::support::listed(&report), ["test_a.py:2 mine", "test_a.py:3 mine"]);
    assert_eq!(report["findings"][0]["related"][0]["line"], 1);
}

#[test]
fn a_rule_yields_only_to_one_that_is_on() {
    let rule =
        format!("{HEAD}yields-to = ['uncapped-pool']\nmarker = ['a', 'b']\nquery = '(call)'");
    let project = with_rule(&rule, &[("test_a.py", &format!("{UNCAPPED}f()  # b: meant\n"))]);
    assert_eq!(project.findings(&[]), ["test_a.py:3 uncapped-pool"]);
    assert_eq!(project.findings(&["--select", "mine"]), ["test_a.py:3 mine"]);
}
