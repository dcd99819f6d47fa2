//! The built-in models, and the rows that a project adds.

use crate::cases::labels;
use crate::support::{Project, assert_has, files_in, repository};

#[test]
fn each_models_examples_have_exactly_their_findings() {
    for name in files_in(&repository().join("models")) {
        let text = std::fs::read_to_string(repository().join("models").join(&name)).unwrap();
        for example in text.parse::<toml::Table>().unwrap()["example"].as_array().unwrap() {
            let project = Project::new(&[("test_a.py", example["code"].as_str().unwrap())]);
            for (path, text) in example.get("files").iter().flat_map(|it| it.as_table().unwrap()) {
                project.write(path, text.as_str().unwrap());
            }
            let expected = labels(&project);
            assert!(!expected.is_empty(), "{name} expects nothing");
            assert_eq!(project.findings(&["--select", "leaks,unclosed-pool"]), expected, "{name}");
        }
    }
}

#[test]
fn the_manuals_worked_examples_hold() {
    let page = std::fs::read_to_string(repository().join("docs/models.md")).unwrap();
    let block = |section: &str, language: &str| {
        Some(section.split_once(&format!("```{language}\n"))?.1.split_once("```")?.0.to_owned())
    };
    let examples: Vec<_> =
        page.split("\n## ").filter_map(|it| block(it, "toml").zip(block(it, "python"))).collect();
    assert_eq!(examples.len(), 3);
    for (rows, code) in examples {
        let project = Project::new(&[("test_a.py", &code)]);
        assert_ne!(project.findings(&[]), labels(&project), "{rows} changes nothing");
        project.write("testvet.toml", rows);
        assert_eq!(project.findings(&[]), labels(&project));
    }
}

#[test]
fn a_misspelt_kind_is_an_error() {
    let project = Project::new(&[("test_a.py", "x = 1\n")]);
    let query = r#"((assignment) @site (#leaves-changed? @site "enviroment"))"#;
    let outcome = project.run(&["query", query]);
    assert_eq!(outcome.status, 2);
    assert_has(&outcome.stderr, "no model has the kind `enviroment`");
}
