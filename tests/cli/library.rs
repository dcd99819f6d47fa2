//! What rules share, and who wins a name that is used twice.

use std::collections::BTreeMap;

use crate::authoring::{HEAD, lines, with_rule};
use crate::support::{Project, UNCAPPED, assert_has, files_in, repository};

const LIBRARY: &str = "library = 'Ours.'\n[names]\nconnectors = ['db.connect']\n\
    [queries.connects]\ngives = ['url']\n\
    query = '(call function: (_) @f) (#resolves-to? @f $connectors) (#argument? @site 0 @url)'";
const CODE: &str = "import db\ndb.connect('live')\ndb.connect('fake')\ndb.open('live')\n";

#[test]
fn a_project_shares_its_own_queries_and_extends_their_lists() {
    let query = "(call) @f (#is? @site connects @address) (#equals? @address \"live\")";
    let rule = format!("{HEAD}query = '{query}'");
    let project = with_rule(&rule, &[("rules/ours.toml", LIBRARY), ("test_a.py", CODE)]);
    assert_eq!(project.findings(&[]), ["test_a.py:2 mine"]);
    project.write("testvet.toml", "rule-paths = ['rules']\nnames.connectors = ['db.open']");
    assert_eq!(project.findings(&[]), ["test_a.py:2 mine", "test_a.py:4 mine"]);
}

#[test]
fn a_project_rule_uses_the_built_in_library_unless_it_has_its_own() {
    let (query, code) = ("(expression_statement) (#is? @site assertion)", "x.assertTrue(1)\nf()\n");
    assert_eq!(lines(query, "", code), [1]);
    assert_eq!(lines(query, "[queries]\nassertion = '(_) (#eq? @site \"f()\")'", code), [2]);
}

#[test]
fn a_shared_query_does_not_make_a_rule_trust_its_calls() {
    let query = "(call arguments: (argument_list (identifier) @options))
        (#not-is? @site starts-command) (#unset? @options \"size\")";
    let code = "import pexpect, far\ndef test_a():\n    o = {}\n    far.use(o)\n\
        def test_b():\n    o = {}\n    pexpect.run('a', o)\n    far.use(o)\n";
    assert_eq!(lines(query, "", code), [4]);
}

#[test]
fn a_projects_name_wins_over_a_built_in_one() {
    let rule =
        |id, pack| format!("{}pack = '{pack}'\nquery = '(dictionary)'", HEAD.replace("mine", id));
    for (id, pack, selector) in [
        ("uncapped-pool", "ours", "uncapped-pool"),
        ("mine", "uncapped-pool", "uncapped-pool"),
        ("cuda", "ours", "cuda"),
    ] {
        let project = with_rule(&rule(id, pack), &[("test_a.py", UNCAPPED)]);
        let report = project.json(&["--select", selector]);
        assert_eq!(report["findings"].as_array().unwrap().len(), 1);
        assert_eq!(report["findings"][0]["message"], "found");
        assert_has(&project.run(&["rule", id]).stdout, "It replaces the ");
    }
    let merged = with_rule(&rule("mine", "cuda"), &[("test_a.py", UNCAPPED)]);
    assert_eq!(merged.findings(&["--select", "cuda"]).len(), 2);
}

#[test]
fn a_broken_shared_query_is_an_error_even_if_unused() {
    let library = "library = 'Ours.'\n[queries.a]\nquery = '(call) (#is? @site a)'";
    Project::new(&[("testvet.toml", "rule-paths = ['r']"), ("r/ours.toml", library)])
        .assert_refused(&["check"], &["ours.toml:3", "uses itself"]);
}

#[test]
fn no_list_or_sub_query_stands_in_two_built_in_files() {
    let folder = repository().join("rules");
    let mut seen = BTreeMap::new();
    for name in files_in(&folder) {
        let file: toml::Table =
            std::fs::read_to_string(folder.join(&name)).unwrap().parse().unwrap();
        for table in ["names", "queries"].iter().filter_map(|key| file.get(*key)?.as_table()) {
            for (key, value) in table {
                let value = value.get("query").unwrap_or(value);
                let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                // A copy may have other names for its captures.
                let words = text.split_whitespace().map(|it| it.split('@').next().unwrap_or(it));
                let body = Some(words.collect::<Vec<_>>().join(" ")).filter(|it| it != "[]");
                let list = if value.is_array() { Some(format!("${key}")) } else { None };
                for identity in body.into_iter().chain(list) {
                    let other = seen.insert(identity, name.clone());
                    assert!(
                        other.as_ref().is_none_or(|it| *it == name),
                        "`{key}`: {name}, {other:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn rule_lists_a_pack() {
    let listing = Project::new(&[]).run(&["rule", "Threads"]).stdout;
    let ids: Vec<_> = listing.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(ids, ["thread-unsafe-call", "thread-unsafe-write"]);
}
