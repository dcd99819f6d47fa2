//! However a built-in rule's example is laid out, and whatever it calls its imports, it has the same
//! findings. Their fixes compile in CPython, remove them, and add none.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use serde_json::Value;

use crate::relayout::{Dice, with_aliases};
use crate::support::{Project, files_in, finish, repository};

const LAYOUTS: u64 = 8;
const COMPILE_EACH: &str = "import sys, warnings
warnings.simplefilter('ignore')
for name in sys.stdin.read().splitlines():
    try:
        compile(open(name, 'rb').read(), name, 'exec')
    except SyntaxError:
        print(name)";

/// The built-in rules, without the library. The engine's own have no query.
fn rules() -> Vec<toml::Table> {
    let folder = repository().join("rules");
    let read = |name: &String| std::fs::read_to_string(folder.join(name)).unwrap().parse().unwrap();
    let files: Vec<toml::Table> = files_in(&folder).iter().map(read).collect();
    files.into_iter().filter(|file| file.contains_key("query")).collect()
}

/// Writes each example as it is and in other layouts, each as a checkout of its own.
/// Returns the path of each, with that of its original.
fn write_examples(project: &Project, rule: &toml::Table, dice: &mut Dice) -> Vec<(String, String)> {
    let mut written = Vec::new();
    for (number, example) in rule["example"].as_array().unwrap().iter().enumerate() {
        let code = example["code"].as_str().unwrap();
        let folder = |layout| format!("{}/{number}-{layout}", rule["id"].as_str().unwrap());
        let path = |layout| format!("{}/tests/test_example.py", folder(layout));
        for layout in 0..=if rule.contains_key("fix") { LAYOUTS } else { LAYOUTS / 2 } {
            project.write(&format!("{}/.git", folder(layout)), "");
            for (name, text) in example.get("files").iter().flat_map(|it| it.as_table().unwrap()) {
                project.write(&format!("{}/tests/{name}", folder(layout)), text.as_str().unwrap());
            }
            for (name, text) in example.get("package").iter().flat_map(|it| it.as_table().unwrap())
            {
                project.write(&format!("{}/{name}", folder(layout)), text.as_str().unwrap());
            }
            let text = match layout {
                0 => code.to_owned(),
                1 => with_aliases(code),
                _ => dice.lay_out(code),
            };
            project.write(&path(layout), text);
            written.push((path(layout), path(0)));
        }
    }
    written
}

fn not_compiling(project: &Project, paths: &[&str]) -> BTreeSet<String> {
    let mut python = Command::new("python3");
    let outcome =
        finish(python.args(["-c", COMPILE_EACH]).current_dir(project.path("")), &paths.join("\n"));
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    outcome.stdout.lines().map(str::to_owned).collect()
}

/// For each file and rule, how many findings there are, and how many of them have a fix.
fn tally(report: &Value) -> BTreeMap<(&str, &str), (usize, usize)> {
    assert_eq!(report["errors"], serde_json::json!([]));
    let mut counts = BTreeMap::<_, (usize, usize)>::new();
    for finding in report["findings"].as_array().unwrap() {
        let key = (finding["path"].as_str().unwrap(), finding["rule"].as_str().unwrap());
        let (all, fixable) = counts.entry(key).or_default();
        *all += 1;
        *fixable += usize::from(!finding["fix"].is_null());
    }
    counts
}

#[test]
fn layout_changes_no_finding_and_fixes_compile_remove_their_findings_and_add_none() {
    let (project, rules, mut dice) = (Project::new(&[]), rules(), Dice(1));
    let mut examples = Vec::new();
    for rule in &rules {
        examples.extend(write_examples(&project, rule, &mut dice));
    }
    let mut paths: Vec<_> = examples.iter().map(|(path, _)| path.as_str()).collect();
    let texts: BTreeMap<_, _> = paths.iter().map(|&path| (path, project.read(path))).collect();
    // An example may use syntax that is newer than this Python.
    let too_new = not_compiling(&project, &paths);
    for (path, original) in examples.iter().filter(|(path, _)| too_new.contains(path)) {
        assert!(too_new.contains(original), "the layout broke {path}:\n{}", project.read(path));
    }
    paths.retain(|&path| !too_new.contains(path));

    // A check that a fix brings to life may well stand under an `if`.
    let run = |flags: &[&str]| {
        project
            .json(&[&["--select", "all", "--ignore", "conditional-checks"], flags, &paths].concat())
    };
    let (before, after) = (run(&[]), run(&["--fix", "--unsafe-fixes"]));
    let (before, after) = (tally(&before), tally(&after));
    let mut faults = BTreeMap::new();
    for (path, original) in examples.iter().filter(|it| texts.contains_key(it.0.as_str())) {
        let rule = path.split('/').next().unwrap();
        let [own, usual] = [path, original].map(|it| before.get(&(it, rule)).map_or(0, |it| it.0));
        if own != usual {
            faults.insert(path.clone(), format!("{own} findings, and {usual} as it is written"));
        }
    }
    for (key @ (path, rule), (left, _)) in &after {
        let (found, fixable) = before.get(key).copied().unwrap_or_default();
        if *left > found - fixable {
            let counts = format!("{found} `{rule}`, {fixable} with a fix, and now {left}");
            faults.insert(path.to_string(), counts);
        }
    }
    for path in not_compiling(&project, &paths) {
        faults.insert(path, "it no longer compiles".to_owned());
    }
    if let Some((path, _)) = faults.first_key_value() {
        panic!("{faults:#?}\n{}\n--- became ---\n{}", texts[path.as_str()], project.read(path));
    }
    for rule in rules.iter().filter(|rule| rule.contains_key("fix")) {
        let id = rule["id"].as_str().unwrap();
        let own = before.iter().filter(|((_, rule), (_, fixable))| *rule == id && *fixable > 0);
        assert!(own.count() > 1, "no layout of `{id}` was fixed");
    }
}
