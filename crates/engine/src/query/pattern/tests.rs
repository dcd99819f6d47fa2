//! The matcher against tree-sitter's own engine, on patterns generated from real code.

use fastrand::Rng;
use testvet_python::{Budget, Module, Node, language};

use super::{Match, Matcher, Reference, Shape, put_in_order};
use crate::query::tokens::{Mistake, split};

const SAMPLES: [&str; 3] = [
    include_str!("sample.py.txt"),
    include_str!("../../../../../tests/cases/kinds/tests/test_values.py"),
    include_str!("../../../../../scripts/compare_ast.py"),
];

fn shape(text: &str) -> Result<Shape, Mistake> {
    Ok(Shape::parse(&split(text)?[0].structure)?.0)
}

fn described(mut matches: Vec<Match>) -> Vec<String> {
    put_in_order(&mut matches);
    let capture = |&(slot, node): &(super::Slot, Node)| format!("@{}={:?}", slot.0, node.range());
    matches
        .iter()
        .map(|found| found.captures.iter().map(capture).collect::<Vec<_>>().join(" "))
        .collect()
}

fn own_matches(shape: &Shape, module: &Module) -> Vec<String> {
    let mut found = Vec::new();
    Matcher::default().within(
        shape,
        module.root(),
        &Budget::default(),
        &mut |_, _| true,
        &mut |it| found.push(it),
    );
    described(found)
}

/// Writes patterns that resemble some node, so that many of them match.
struct Generator<'a> {
    rng: Rng,
    nodes: Vec<Node<'a>>,
    captures: usize,
}

impl<'a> Generator<'a> {
    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn any_node(&mut self) -> Node<'a> {
        self.nodes[self.rng.usize(..self.nodes.len())]
    }

    fn node(&mut self, node: Node<'a>, depth: usize) -> String {
        let kind = super::grammar::name_of(node.kind_id());
        if !node.is_named() {
            return if self.chance(25) { "_".to_owned() } else { format!("{kind:?}") };
        }
        let children =
            if depth < 3 && self.chance(75) { self.children(node, depth) } else { String::new() };
        // At the top, tree-sitter starts from a wildcard's first child, and then ignores the rest.
        let kind = match self.rng.u8(..100) {
            0..20 if depth > 0 || children.is_empty() => "_",
            20..24 if depth > 0 && children.is_empty() => "expression",
            _ => kind,
        };
        format!("({kind}{}{children})", if self.chance(4) { " !value" } else { "" })
    }

    fn children(&mut self, parent: Node<'a>, depth: usize) -> String {
        let mut text = String::new();
        for child in parent.tokens().take(6) {
            if self.chance(if child.is_named() { 55 } else { 12 }) {
                if self.chance(20) {
                    // Unless a node before an anchor is captured, tree-sitter may try only the
                    // first that fits, and lose matches.
                    if !text.is_empty() {
                        text += &self.capture();
                    }
                    text += " .";
                }
                text += " ";
                if let Some(field) = child.field_id()
                    && self.chance(60)
                {
                    text += &format!("{}: ", language().field_name_for_id(field.0.get()).unwrap());
                }
                text += &self.element(child, depth + 1);
            }
        }
        if !text.is_empty() && self.chance(15) { text + " ." } else { text }
    }

    fn element(&mut self, node: Node<'a>, depth: usize) -> String {
        let mut text = self.node(node, depth);
        if self.chance(15) {
            let other =
                node.next_token().filter(|next| next.is_named()).unwrap_or_else(|| self.any_node());
            text = format!("[{} {text}]", self.node(other, depth));
        }
        if depth > 0 && self.chance(15) {
            text += ["?", "*", "+"][self.rng.usize(..3)];
        }
        if self.chance(45) {
            text += &self.capture();
        }
        text
    }

    fn capture(&mut self) -> String {
        self.captures += 1;
        format!(" @c{}", self.captures)
    }

    fn pattern(&mut self) -> String {
        let node = self.any_node();
        match node.next_token() {
            Some(next) if next.is_named() && self.chance(25) => {
                let anchor = if self.chance(60) { "." } else { "" };
                format!("({} {anchor} {})", self.element(node, 0), self.element(next, 1))
            }
            _ => self.element(node, 0),
        }
    }
}

/// `TESTVET_PATTERNS` asks for more patterns.
#[test]
fn generated_patterns_match_as_in_tree_sitter() {
    let count = std::env::var("TESTVET_PATTERNS").map_or(600, |count| count.parse().unwrap());
    let modules = SAMPLES.map(|text| Module::new(Default::default(), text.into()).unwrap());
    let (mut matched, mut differences) = (0, Vec::new());
    for seed in 0..count {
        let module = &modules[seed as usize % modules.len()];
        let nodes = module.root().descendants().filter(|it| it.tokens().nth(1).is_some()).collect();
        let text = Generator { rng: Rng::with_seed(seed), nodes, captures: 0 }.pattern();
        let shape = shape(&text).unwrap_or_else(|why| panic!("{text}: {why:?}"));
        // tree-sitter refuses a pattern if any option of it is impossible.
        let Some(mut expected) = Reference::new([&shape].into_iter()).all_in(module.root()) else {
            continue;
        };
        let (expected, found) = (described(expected.remove(0)), own_matches(&shape, module));
        matched += u64::from(!expected.is_empty());
        if found != expected || !expected.is_empty() && shape.check().is_err() {
            let only = |a: &[String], b: &[String]| a.iter().find(|it| !b.contains(it)).cloned();
            differences.push(format!(
                "{seed}: {}: +{:?} -{:?}",
                shape.root,
                only(&found, &expected),
                only(&expected, &found)
            ));
        }
    }
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n"));
    assert!(matched > count / 3, "only {matched} patterns matched anything");
}

#[test]
fn an_option_with_children_does_not_hide_a_plain_one() {
    let shape = shape("(assert_statement [(call (identifier)) (attribute)])").unwrap();
    let module =
        Module::new(Default::default(), b"assert a.b\nassert a\nassert a()".into()).unwrap();
    assert_eq!(own_matches(&shape, &module), ["@0=0..10", "@0=20..30"]);
}

#[test]
fn patterns_that_cannot_match_are_refused() {
    let impossible = [
        "(comment)",
        "(call (block))",
        "(call body: (_))",
        "(call !function)",
        "(call arguments: (_) function: (_))",
        "(call function: (_) function: (_))",
        "(identifier (_))",
        "(pattern/call)",
    ];
    for text in impossible {
        assert!(shape(text).unwrap().check().is_err(), "{text}");
    }
    for text in
        ["_", "(ERROR)", "(MISSING \")\")", "(expression/identifier)", "name: (_)", "\"if\""]
    {
        assert!(shape(text).unwrap().check().is_ok(), "{text}");
    }
}
