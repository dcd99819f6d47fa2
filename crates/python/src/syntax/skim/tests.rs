//! Whatever a skim claims must be true of the parsed tree.

use std::path::{Path, PathBuf};

use super::Skim;
use crate::syntax::grammar::GrammarNode;
use crate::syntax::{Field, Kind, Module, Node};

/// Annotations and type parameters, which a skim leaves out.
fn is_left_out(node: Node) -> bool {
    node.field() == Field::Other && node.field_id().is_some()
}

fn compare(skim: Skim, node: Node, complain: &mut impl FnMut(&str, Node)) {
    let Some(kind) = skim.kind else { return };

    if kind != node.kind_id().kind() || skim.range().start != node.range().start {
        return complain(&format!("taken for {kind:?}"), node);
    }
    let Some(children) = skim.children() else { return };
    let parsed: Vec<_> = node.children().filter(|&child| !is_left_out(child)).collect();
    if !children.iter().map(|child| child.field).eq(parsed.iter().map(|child| child.field())) {
        return complain("other children", node);
    }
    for (child, node) in children.into_iter().zip(parsed) {
        crate::limits::deeper(|| compare(child, node, complain));
    }
}

fn disagreements(module: &Module) -> Vec<String> {
    let mut found = Vec::new();
    let mut complain = |what: &str, node: Node| {
        let line = module.position(node.range().start).line;
        found.push(format!("{}:{line}: {:?}: {what}", module.path().display(), node.kind()));
    };
    if module.whole_syntax().has_error() {
        return found;
    }
    for node in module.whole_syntax().descendants() {
        if node.kind() != Kind::Call && !Skim::is_statement_part(node.kind()) {
            continue;
        }
        let line = module.logical_line_at(node.range().start).unwrap();
        let mut skims = Vec::new();
        if node.kind() == Kind::Call {
            Skim::of_line(module, line).each_call(|call| skims.push(call));
        } else {
            Skim::each_statement_part(module, line, |part| skims.push(part));
        }
        let stands_for_it = |skim: &Skim| match skim.kind {
            Some(Kind::Call) => skim.range() == node.range(),

            Some(kind) => kind == node.kind() && skim.range().start == node.range().start,
            None => skim.range().contains(&node.range().start),
        };
        match skims.into_iter().find(stands_for_it) {
            Some(skim) => compare(skim, node, &mut complain),
            None => complain("not found", node),
        }
    }
    found
}

#[test]
fn agrees_with_the_parser_on_awkward_code() {
    let module = Module::of(include_str!("sample.py.txt"));
    assert!(!module.whole_syntax().has_error());
    assert_eq!(disagreements(&module), [""; 0]);
}

fn python_files(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { python_files(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "py")).collect()
}

/// `TESTVET_SAMPLES` names another folder of Python to try.
#[test]
fn agrees_with_the_parser_on_the_labelled_cases() {
    let cases = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/cases");
    let files = python_files(Path::new(&std::env::var("TESTVET_SAMPLES").unwrap_or(cases.into())));
    let read = |path: &PathBuf| Module::new(path.clone(), std::fs::read(path).ok()?).ok();
    let found: Vec<_> = files.iter().filter_map(read).flat_map(|it| disagreements(&it)).collect();
    assert!(!files.is_empty() && found.is_empty(), "{}", found.join("\n"));
}
