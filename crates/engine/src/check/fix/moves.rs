//! The fixes that move whole statements out of a block: `dedent` and `move-after`.

use std::ops::Range;

use testvet_python::{Field, Kind, Node};
use testvet_python::{Suite, names_bound_by};

use super::layout::{self, Line};
use crate::check::finding::Edit;

/// The definition that a node is, names or decorates.
pub(super) fn definition_of(node: Node<'_>) -> Option<Node<'_>> {
    let definition = match node.field() {
        Field::Name => node.parent()?,
        _ => node.child(Field::Definition).unwrap_or(node),
    };
    Some(definition).filter(|&it| is_definition(it))
}

fn is_definition(node: Node) -> bool {
    matches!(
        node.kind(),
        Kind::FunctionDefinition | Kind::ClassDefinition | Kind::DecoratedDefinition
    )
}

/// Moves a nested definition to just below the function that it is in.
pub(super) fn dedent<'a>(suite: &Suite<'a>, definition: Node<'a>) -> Option<Vec<Edit>> {
    let outer = definition.running_scope().filter(|it| it.kind() == Kind::FunctionDefinition)?;
    let (whole, name) = (definition.decorated(), definition.name().text());
    // The other definitions may be about to leave too.
    let keeps_a_statement = whole.parent()?.children().any(|it| !is_definition(it));
    let is_used = outer.descendants().any(|it| it.is_read() && it.text() == name);
    if !keeps_a_statement
        || is_used
        || suite.is_taken_beside(outer, name)
        || needs_locals(whole, outer)
        || !suits_place_beside(suite, definition, outer)
    {
        return None;
    }
    let is_at_top = layout::line_at(outer.module(), outer.range().start).indentation.is_empty();
    move_below(&[whole], outer, if is_at_top { 2 } else { 1 })
}

fn needs_locals(code: Node, function: Node) -> bool {
    code.descendants().any(|node| {
        node.is_read() && node.scope_binding(node.text()).is_some_and(|scope| scope == function)
    })
}

fn parameter_names(function: Node<'_>) -> Vec<&[u8]> {
    let parameters = function.child(Field::Parameters).into_iter().flat_map(Node::children);
    parameters.filter_map(|it| testvet_python::words(it.text()).next()).collect()
}

fn is_static(function: Node) -> bool {
    function.decorated().children().any(|it| it.text().trim_ascii() == b"@staticmethod")
}

/// A method takes `self`, a function doesn't, and unittest gives a method nothing else.
fn suits_place_beside<'a>(suite: &Suite<'a>, definition: Node<'a>, outer: Node<'a>) -> bool {
    if definition.kind() != Kind::FunctionDefinition {
        return true;
    }
    let names = parameter_names(definition);
    let takes_self = matches!(names.first().copied(), Some(b"self" | b"cls"));
    if testvet_python::Definition::of(outer).and_then(|it| it.class()).is_none() {
        return !takes_self && !is_static(definition);
    }
    let is_decorated = definition.decorated() != definition;
    takes_self != is_static(definition)
        && (names.len() == 1 || is_decorated || !suite.may_be_unittest_method(outer))
}

/// Moves the statements from `first` to the end of its block to just below `compound`.
pub(super) fn move_after<'a>(first: Node<'a>, compound: Node<'a>) -> Option<Vec<Edit>> {
    let (first, compound) = (first.statement()?, compound.statement()?);
    let statements: Vec<_> = first.parent()?.children().collect();
    let (kept, moved) = statements.split_at(statements.iter().position(|&it| it == first)?);
    if !runs_to_end_of(first, compound) || depends_on(moved, *kept.last()?) {
        return None;
    }
    move_below(moved, compound, 0)
}

/// Whether only `with` blocks lie between the two, so that the statement still runs as often, and
/// in the same order.
fn runs_to_end_of(statement: Node, compound: Node) -> bool {
    let outer = statement.ancestors().skip(1).filter(|it| it.is_statement());
    for around in outer {
        if around == compound {
            return !is_definition(compound);
        }
        let is_last = around.parent().and_then(|block| block.children().last()) == Some(around);
        if around.kind() != Kind::WithStatement || !is_last {
            break;
        }
    }
    false
}

/// Whether some statements read a name, attribute or item that an earlier one assigns.
fn depends_on(statements: &[Node], earlier: Node) -> bool {
    let names = names_bound_by(earlier);
    let is_place = |node: &Node| matches!(node.kind(), Kind::Attribute | Kind::Subscript);
    let assignments = earlier.descendants().filter(|it| it.kind() == Kind::Assignment);
    let targets = assignments.filter_map(|it| it.child(Field::Left));
    let places: Vec<_> =
        targets.flat_map(|it| it.descendants()).filter(is_place).map(Node::text).collect();
    statements.iter().flat_map(|it| it.descendants()).any(|node| {
        let is_variable = node.is_read() || node.field() == Field::Left;
        is_variable && names.contains(&node.text())
            || is_place(&node) && places.contains(&node.text())
    })
}

/// The last line of a statement, or of the comments that are indented under it.
fn last_line(statement: Node<'_>) -> Line<'_> {
    let module = statement.module();
    let depth = layout::line_at(module, statement.range().start).indentation.len();
    let mut last = layout::line_at(module, layout::logical_span(statement).end);
    while let Some(below) = layout::line_below(module, &last)
        && layout::is_comment(module, &below)
        && below.indentation.len() > depth
    {
        last = below;
    }
    last
}

/// Moves statements, with their comments, below another one and to its indentation.
fn move_below(statements: &[Node], anchor: Node, blank_lines: usize) -> Option<Vec<Edit>> {
    let (module, start) = (anchor.module(), statements.first()?.range().start);
    if layout::logical_span(statements[0]).start != start {
        return None;
    }
    let old = layout::line_at(module, start).indentation;
    let new = layout::line_at(module, anchor.range().start).indentation;
    let first = layout::with_comments_above(module, layout::line_at(module, start));
    let (last, destination) = (last_line(*statements.last()?), last_line(anchor));
    let nodes = statements.iter().flat_map(|it| it.descendants());
    let strings: Vec<Range<usize>> = nodes
        .filter(|it| it.kind() == Kind::String && it.text().iter().any(|it| b"\r\n".contains(it)))
        .map(Node::range)
        .collect();

    let mut text = destination.line_end.repeat(blank_lines + 1);
    for number in first.number..=last.number {
        let line = layout::numbered_line(module, number);
        let code = line.start + line.indentation.len();
        let is_in_string = strings.iter().any(|it| it.start < line.start && line.start < it.end);
        let starts_statement = module
            .logical_line_at(code)
            .is_some_and(|it| module.logical_lines()[it].range().start == code);
        match line.indentation.strip_prefix(old) {
            Some(rest) if !is_in_string => text.extend([new, rest].concat()),
            // It mixes tabs and spaces in another way.
            None if starts_statement => return None,
            _ => text.extend(line.indentation),
        }
        text.extend(line.content);
        if number < last.number {
            text.extend(line.line_end);
        }
    }
    let mut above = layout::line_above(module, &first)?;
    while above.content.is_empty() {
        above = layout::line_above(module, &above)?;
    }
    let end = destination.end.max(last.end);
    Some(vec![
        Edit::new(module, above.end..last.end, Vec::new()).of_whole_lines(),
        Edit::new(module, end..end, text).of_whole_lines(),
    ])
}
