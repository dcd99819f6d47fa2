//! What GitHub makes of the output.

use crate::support::{Project, UNCAPPED, assert_has};

#[cfg(unix)]
#[test]
fn no_concise_line_starts_a_workflow_command() {
    let project =
        Project::new(&[("::error::/test_a.py", UNCAPPED), (" ::error::/test_a.py", UNCAPPED)]);
    let output = project.run(&["check", "--output-format", "concise"]).stdout;
    assert_has(&output, "./::error::/test_a.py:3:5");
    assert!(!output.lines().any(|line| line.trim_start().starts_with("::")), "{output}");
}

#[test]
fn a_message_has_the_whole_name_of_its_test() {
    let name = format!("test_{}", "long_".repeat(30));
    let code = format!("import os\ndef {name}():\n    os.system('cuda-gdb')\n");
    let report = Project::new(&[("test_a.py", &code)]).json(&[]);
    assert_has(report["findings"][0]["message"].as_str().unwrap(), &name);
}

#[test]
fn sarif_links_related_places_doubles_braces_and_has_githubs_fingerprint() {
    let rule = "id = 'own'\nsummary = 'No {}.'\nmessage = '{site}'\n\
        query = '(dictionary (pair) @pair)'\n[related]\npair = 'the [pair]'";
    let project = Project::new(&[
        ("testvet.toml", "rule-paths = ['own.toml']"),
        ("own.toml", rule),
        ("test_a.py", "x = {0: a[1](2)}\nx = {0: a[1](2)}\n"),
    ]);
    let run = &project.run(&["check", "--output-format", "sarif"]).json()["runs"][0];
    assert_eq!(run["tool"]["driver"]["rules"][0]["shortDescription"]["text"], "No {{}}.");
    let (first, second) = (&run["results"][0], &run["results"][1]);
    assert_eq!(first["message"]["text"], "{{0: a\\[1\\](2)}}\n[the \\[pair\\]](1)");
    assert_eq!(first["relatedLocations"][0]["id"], 1);
    let hashes = [first, second].map(|it| &it["partialFingerprints"]["primaryLocationLineHash"]);
    assert!(hashes[0].is_string() && hashes[0] != hashes[1], "{hashes:?}");
}
