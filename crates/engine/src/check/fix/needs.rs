//! The names that a fix's text needs: checks what they mean, and adds imports and parameters.

use bstr::ByteSlice;
use testvet_python::{Availability, Origin, Suite};
use testvet_python::{Field, Kind, Node};

use super::layout;
use crate::check::finding::Edit;
use crate::rule::FixRecipe;

/// The edits that give `names` their meaning at a place. `None` if one means something else there.
pub(super) fn supply<'a>(
    suite: &Suite<'a>,
    recipe: &FixRecipe,
    place: Node<'a>,
    names: &[Vec<u8>],
) -> Option<Vec<Edit>> {
    let mut edits = Vec::new();
    for wanted in &recipe.imports {
        let member = wanted.member.as_ref().map(String::as_bytes);
        match suite.availability(place, wanted.module.as_bytes(), member) {
            Availability::Imported => {}
            Availability::Missing => edits.push(import(place, &wanted.statement())?),
            Availability::Hidden => return None,
        }
    }
    if !recipe.parameters.is_empty() {
        edits.extend(parameters(suite, place, &recipe.parameters)?);
    }
    let supplied = recipe.imports.iter().map(|it| it.name()).chain(&recipe.parameters);
    let supplied: Vec<_> = supplied.filter_map(|name| name.split('.').next()).collect();
    for name in names {
        if !supplied.iter().any(|it| it.as_bytes() == name) && !is_usable(suite, place, name) {
            return None;
        }
    }
    Some(edits)
}

fn is_usable<'a>(suite: &Suite<'a>, place: Node<'a>, name: &[u8]) -> bool {
    if name == b"pytest" {
        return suite.availability(place, name, None) == Availability::Imported;
    }
    match suite.origin(place, name) {
        Origin::Builtin | Origin::Bound => true,
        Origin::HiddenBuiltin | Origin::Unbound => false,
    }
}

/// Adds an import after the file's docstring and first imports.
fn import(place: Node, statement: &str) -> Option<Edit> {
    let module = place.module();
    let mut opening = None;
    for (index, statement) in module.root().children().enumerate() {
        let span = layout::logical_span(statement);
        let first_word = testvet_python::words(statement.text()).next();
        let is_import = matches!(first_word, Some(b"import" | b"from")) && !statement.has_error();
        if !(is_import || index == 0 && is_docstring(statement)) {
            break;
        }
        if place.range().start < span.end {
            // It shares a line with them.
            return None;
        }
        opening = Some(span);
    }
    if let Some(last) = opening {
        return Some(layout::line_after(module, last, statement.as_bytes()).of_whole_lines());
    }
    let first = layout::line_at(module, module.logical_lines().first()?.range().start);
    let mut top = layout::with_comments_above(module, first);
    // These mean something only at the very top, and are about the file.
    for number in top.number..=2 {
        let line = layout::numbered_line(module, number);
        if !layout::is_comment(module, &line) {
            break;
        }
        if line.content.starts_with(b"#!") || declares_encoding(line.content) {
            top = layout::line_below(module, &line)?;
        }
    }
    let text = [statement.as_bytes(), top.line_end].concat();
    Some(Edit::new(module, top.start..top.start, text).of_whole_lines())
}

fn declares_encoding(comment: &[u8]) -> bool {
    comment.contains_str("coding:") || comment.contains_str("coding=")
}

fn is_docstring(statement: Node) -> bool {
    let value = statement.children().next().map(Node::without_parentheses);
    statement.kind() == Kind::ExpressionStatement
        && value.is_some_and(|it| matches!(it.kind(), Kind::String | Kind::ConcatenatedString))
}

/// Makes the function around a place ask for fixtures. There is no edit if it already does.
fn parameters<'a>(suite: &Suite<'a>, place: Node<'a>, names: &[String]) -> Option<Vec<Edit>> {
    let function = place.running_scope().filter(|it| it.kind() == Kind::FunctionDefinition)?;
    let by_position = suite.positional_arguments(function)?;
    let mut missing = Vec::new();
    for name in names.iter().map(String::as_bytes) {
        if place.scope_binding(name) == Some(function) && suite.holds_fixture(function, name) {
            continue;
        }
        let is_used = function.descendants().any(|it| it.is_read() && it.text() == name);
        if is_used || place.scope_binding(name).is_some() || suite.is_fixture_function(function) {
            return None;
        }
        missing.push(name);
    }
    if missing.is_empty() {
        return Some(Vec::new());
    }
    let list = function.child(Field::Parameters)?;
    let all: Vec<_> = list.children().collect();
    // pytest fills only parameters without a default, and by keyword.
    let is_required = |it: &&Node| {
        matches!(it.kind(), Kind::Identifier | Kind::TypedParameter | Kind::PositionalSeparator)
            && !it.text().starts_with(b"*")
    };
    let (before, after) = all.split_at(all.iter().take_while(is_required).count());
    let is_slash = |it: &Node| it.kind() == Kind::PositionalSeparator;
    if after.iter().any(is_slash) || before.iter().filter(|it| !is_slash(it)).count() < by_position
    {
        return None;
    }
    let (module, text) = (function.module(), missing.join(&b", "[..]));
    let Some(next) = after.first().map(|it| it.range().start) else {
        return Some(vec![super::recipes::append(list, &text)]);
    };
    let own_line = layout::line_before(module, next, &[&text[..], b","].concat());
    Some(vec![
        own_line.unwrap_or_else(|| Edit::new(module, next..next, [&text[..], b", "].concat())),
    ])
}
