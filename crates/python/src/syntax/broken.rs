//! Finds the statements that don't parse, and hides them from the parser.
//!
//! tree-sitter's own recovery may swallow the definitions after a mistake. This way a mistake costs
//! only the statement that it is in.

use std::ops::Range;

use super::parse::run_parser;
use crate::source::{Source, first_word};

pub(super) struct Broken {
    pub(super) statement: Range<usize>,
    /// Where the parser first went wrong.
    pub(super) mistake: Range<usize>,
}

/// Turns each smallest statement among some lines that doesn't parse into one long name.
pub(super) fn hide(source: &Source, lines: Range<usize>, input: &mut [u8]) -> Vec<Broken> {
    let mut found = Vec::new();
    let mut first = lines.start;
    while first < lines.end {
        let own = first..end_of_statement(source, first).min(lines.end);
        let statement = source.span_of_lines(own.clone());
        first = own.end;
        if first_mistake(input, &statement).is_none() {
            continue;
        }
        let blocks = blocks_of(source, own).into_iter();
        let inner: Vec<_> = blocks.flat_map(|block| hide(source, block, input)).collect();
        match first_mistake(input, &statement) {
            Some(mistake) => {
                input[statement.clone()].fill(b'_');
                found.push(Broken { statement, mistake });
            }
            None => found.extend(inner),
        }
    }
    found
}

/// The line after a statement's decorators, blocks and clauses.
pub(super) fn end_of_statement(source: &Source, first: usize) -> usize {
    let lines = source.logical_lines();
    let continues = |&line: &usize| {
        let is_clause = || {
            matches!(first_word(source.code_of(line)), b"else" | b"elif" | b"except" | b"finally")
        };
        let is_decorated = || source.code_of(line - 1).starts_with(b"@");
        lines[line].depth > lines[first].depth
            || lines[line].depth == lines[first].depth && (is_clause() || is_decorated())
    };
    first + 1 + (first + 1..lines.len()).take_while(continues).count()
}

pub(super) fn blocks_of(source: &Source, statement: Range<usize>) -> Vec<Range<usize>> {
    let lines = source.logical_lines();
    // A `case` can't be parsed alone, but its block can.
    let is_match = first_word(source.code_of(statement.start)) == b"match";
    let outer = lines[statement.start].depth + u8::from(is_match);
    let mut blocks: Vec<Range<usize>> = Vec::new();
    for line in statement.filter(|&line| lines[line].depth > outer) {
        match blocks.last_mut() {
            Some(block) if block.end == line => block.end += 1,
            _ => blocks.push(line..line + 1),
        }
    }
    blocks
}

fn first_mistake(input: &[u8], statement: &Range<usize>) -> Option<Range<usize>> {
    let tree = run_parser(&[&input[statement.clone()], b"\n"].concat());
    let mistake = mistake_in(&tree)?;
    let in_file = |offset: usize| statement.end.min(statement.start + offset);
    Some(in_file(mistake.start)..in_file(mistake.end))
}

/// The innermost node at the first place where a tree has an error.
pub(super) fn mistake_in(tree: &tree_sitter::Tree) -> Option<Range<usize>> {
    let mut node = Some(tree.root_node()).filter(|root| root.has_error())?;
    let mut cursor = tree.walk();
    while let Some(inner) = node.children(&mut cursor).find(|child| child.has_error()) {
        node = inner;
    }
    Some(node.byte_range())
}

#[cfg(test)]
mod tests {
    use crate::syntax::{Definition, Module};

    #[test]
    fn a_mistake_costs_only_its_own_statement() {
        let module = Module::of(
            "class A:\n def a(s):\n  f(1,\n def b(s):\n  match s:\n   case 1:\n    x = = 1\n\
             @d\ndef c(:\n  y = = 2\ndef d(): pass",
        );
        let lines = module.mistakes().iter().map(|it| module.position(it.start).line);
        assert_eq!(lines.collect::<Vec<_>>(), [3, 7, 9]);
        let found = Definition::all_in(&module).map(|it| (it.name()[0], it.node().has_error()));
        let expected = [(b'A', true), (b'a', true), (b'b', true), (b'd', false)];
        assert_eq!(found.collect::<Vec<_>>(), expected);
    }
}
