//! Findings don't depend on layout, and fixes leave code that parses.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::cases::{CASES, case};
use crate::support::Project;

/// A way to write the same program differently.
#[derive(Debug, Clone)]
struct Layout {
    line_end: &'static str,
    indent: &'static str,
    /// Cycled through: what to put before each line, and after each comma in brackets.
    fillers: Vec<&'static str>,
    wraps_brackets: bool,
    renames_locals: bool,
    has_bom: bool,
}

fn layouts() -> impl Strategy<Value = Layout> {
    let filler = prop::sample::select(vec![
        "",
        "",
        "\n",
        "# note ( ' \"\n",
        "        # assert x, y == 1\n \t\n",
        "\x0c\n",
    ]);
    let line_end = prop::sample::select(vec!["\n", "\r\n", "\r"]);
    let indent = prop::sample::select(vec![" ", "  ", "\t", "        "]);
    (line_end, indent, prop::collection::vec(filler, 1..8), any::<[bool; 3]>()).prop_map(
        |(line_end, indent, fillers, [wraps_brackets, renames_locals, has_bom])| Layout {
            line_end,
            indent,
            fillers,
            wraps_brackets,
            renames_locals,
            has_bom,
        },
    )
}

/// Names that the cases use only for local variables.
const LOCALS: [&str; 7] = ["props", "tool", "gate", "ran", "base", "caught", "supported"];

impl Layout {
    /// Returns the new text and, for each of its lines, the line that it came from.
    fn apply(&self, code: &str) -> (String, Vec<usize>) {
        let mut fillers = self.fillers.iter().cycle();
        let (mut text, mut origins) =
            (String::from(if self.has_bom { "\u{feff}" } else { "" }), Vec::new());
        for (index, line) in code.lines().enumerate() {
            let content = line.trim_start();
            let mut new = self.indent.repeat((line.len() - content.len()) / 4) + content;
            // With no string or comment in it, a line's brackets are easy to find.
            if self.wraps_brackets && !content.contains(['"', '\'', '#']) {
                new = new.replace('(', &format!("(\n{}", fillers.next().unwrap()));
            }
            if self.renames_locals
                && !content.starts_with(['"', '#'])
                && !content.contains("import ")
                && !content.contains("base.M")
            {
                let runs = new
                    .as_bytes()
                    .chunk_by(|a, b| is_word(*a) == is_word(*b))
                    .map(|run| str::from_utf8(run).unwrap());
                new = runs
                    .map(|run| {
                        if LOCALS.contains(&run) {
                            format!("größe_{run}")
                        } else {
                            run.to_owned()
                        }
                    })
                    .collect();
            }
            let new = format!("{}{new}\n", fillers.next().unwrap());
            origins.extend(new.matches('\n').map(|_| index + 1));
            text += &new.replace('\n', self.line_end);
        }
        (text, origins)
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn laid_out(name: &str, layout: &Layout) -> (Project, impl Fn(&str) -> String + use<>) {
    let project = case(name);
    let mut origins = std::collections::HashMap::new();
    for file in project.python_files() {
        let (text, lines) = layout.apply(&project.read(&file));
        project.write(&file, text);
        origins.insert(file, lines);
    }
    let as_it_was = move |finding: &str| {
        let [path, line, rule] = finding.split([':', ' ']).collect::<Vec<_>>()[..] else {
            panic!("{finding}")
        };
        format!("{path}:{} {rule}", origins[path][line.parse::<usize>().unwrap() - 1])
    };
    (project, as_it_was)
}

const ALL: [&str; 2] = ["--select", "all"];

fn names() -> impl Strategy<Value = &'static str> {
    prop::sample::select(&CASES[..])
}

proptest! {
    #![proptest_config(Config {
        cases: 24,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 32,
        ..Config::default()
    })]

    #[test]
    fn findings_do_not_depend_on_layout(name in names(), layout in layouts()) {
        let (project, as_it_was) = laid_out(name, &layout);
        let found: Vec<_> = project.findings(&ALL).iter().map(|it| as_it_was(it)).collect();
        prop_assert_eq!(found, case(name).findings(&ALL));
    }

    #[test]
    fn fixes_leave_code_that_parses_and_are_final(name in names(), layout in layouts()) {
        let (project, _) = laid_out(name, &layout);
        let contents = || Vec::from_iter(project.python_files().iter().map(|it| project.read(it)));
        let fix = [&ALL[..], &["--fix", "--unsafe-fixes", "--exhaustive"]].concat();
        let before = contents();
        // A dropped fix would be an error, which `findings` doesn't allow.
        prop_assert!(!project.findings(&fix).iter().any(|it| it.ends_with("unparsed-code")));
        let once = contents();
        prop_assert_ne!(&once, &before);
        project.findings(&fix);
        prop_assert_eq!(contents(), once);
    }
}
