//! Turns a rule's fix into edits for one finding. A fix that can't apply cleanly is not offered.

use bstr::ByteSlice;
use testvet_python::{Field, Kind, Node, Suite, Truth, words};

use super::fitting::{Fitted, Part, Setting};
use super::{layout, moves, needs};
use crate::check::finding::{Edit, Fix};
use crate::check::hit::Hit;
use crate::rule::template::{Segment, Slot};
use crate::rule::{Action, FixRecipe, Rule};

pub(crate) fn for_hit<'a>(rule: &Rule, hit: &Hit<'a>, suite: &Suite<'a>) -> Option<Fix> {
    // What such a file means is not known: it may hold both sides of a merge conflict.
    if !suite.resolver.checked.mistakes().is_empty() {
        return None;
    }
    rule.fixes.iter().find_map(|recipe| follow(recipe, hit, suite))
}

fn follow<'a>(recipe: &FixRecipe, hit: &Hit<'a>, suite: &Suite<'a>) -> Option<Fix> {
    let mut target = hit.captures[recipe.at.0]?;
    let is_decorator = matches!(recipe.action, Action::Decorate);
    if is_decorator {
        target = hit.function()?;
    }
    if !target.is_in(suite.resolver.checked) {
        return None;
    }
    let mut parts = Vec::new();
    for segment in recipe.text.segments() {
        parts.push(match segment {
            // Authors write a decorator with its `@`, or without.
            Segment::Text(text) if is_decorator && parts.is_empty() => {
                Part::Literal(text.trim_start_matches('@').into())
            }
            Segment::Text(text) => Part::Literal(text.clone().into_bytes()),
            Segment::Value(text) => Part::Value(text.clone().into_bytes()),
            Segment::Slot(Slot::Test) => Part::Code(hit.function()?.name()),
            Segment::Slot(Slot::Capture(it)) => match &hit.said[it.0] {
                Some(words) => Part::Value(words.as_bytes().to_vec()),
                None => Part::Code(hit.captures[it.0]?),
            },
        });
    }
    let mut defines = None;
    let (own_edits, names) = match &recipe.action {
        Action::Replace => {
            let Fitted { text, names } = Setting::in_place_of(target)?.fit(&parts)?;
            if loses_a_comment(target, &text) {
                return None;
            }
            if let Some(definition) = moves::definition_of(target)
                && definition.name() == target
            {
                if suite.is_taken_beside(definition, &text) || suite.is_referred_to(definition) {
                    return None;
                }
                defines = Some(text.clone());
            }
            (vec![Edit::new(target.module(), target.range(), text)], names)
        }
        Action::Decorate => decorate(suite, target, &parts)?,
        Action::SetField(name) => set_field(target, name, parts)?,
        Action::SetAttribute(name) => set_attribute(target, name, &parts)?,
        Action::Dedent => {
            let definition = moves::definition_of(target)?;
            defines = Some(definition.name().text().to_vec());
            (moves::dedent(suite, definition)?, Vec::new())
        }
        Action::MoveAfter(capture) => {
            (moves::move_after(target, hit.captures[capture.0]?)?, Vec::new())
        }
    };
    let mut edits = needs::supply(suite, recipe, target, &names)?;
    edits.extend(own_edits);
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    let accepts_marks = Truth::all(&edits, |edit| accepts_marks_in(&edit.text, suite));
    if accepts_marks == Truth::No {
        return None;
    }
    let is_safe = recipe.is_safe && accepts_marks.is_yes();
    Some(Fix { title: recipe.title.clone(), is_safe, edits, defines })
}

fn loses_a_comment(replaced: Node, text: &[u8]) -> bool {
    let (module, span) = (replaced.module(), replaced.range());
    let later = &module.comments()[module.comments().partition_point(|it| it.start < span.start)..];
    let mut comments = later.iter().take_while(|it| it.start < span.end);
    comments.any(|it| !text.contains_str(module.text()[it.clone()].trim_ascii_end()))
}

fn accepts_marks_in(text: &[u8], suite: &Suite) -> Truth {
    let names = text.split_str("pytest.mark.").skip(1).filter_map(|it| words(it).next());
    Truth::all(names, |name| suite.accepts_mark(&name.to_str_lossy()))
}

/// Some edits, and the variables that their text reads.
type Insertion = (Vec<Edit>, Vec<Vec<u8>>);

fn decorate<'a>(suite: &Suite<'a>, function: Node<'a>, parts: &[Part<'a>]) -> Option<Insertion> {
    let Fitted { text, names } = Setting::between("@", "\ndef f(): pass", function).fit(parts)?;
    // Outermost, where no other decorator can drop it, but these wrappers take no attributes.
    let is_wrapped = function.decorated().children().any(|decorator| {
        matches!(decorator.text().trim_ascii(), b"@staticmethod" | b"@classmethod")
    });
    let below = if is_wrapped || suite.is_made_into_tests(function) {
        function
    } else {
        function.decorated()
    };
    let line = [b"@", &text[..]].concat();
    Some((vec![layout::line_before(function.module(), below.range().start, &line)?], names))
}

fn set_field<'a>(target: Node<'a>, name: &str, mut parts: Vec<Part<'a>>) -> Option<Insertion> {
    let (brackets, key, setting) = if target.kind() == Kind::Dictionary {
        (target, format!("\"{name}\": "), Setting::between("{", "}", target))
    } else {
        let list = target.child(Field::Arguments).filter(|it| it.kind() == Kind::ArgumentList)?;
        (list, format!("{name}="), Setting::between("f(", ")", target))
    };
    // The field may be given here and removed later. In a call, `**other` may repeat it.
    let clashes = |item: Node| {
        let written = item.child(Field::Key).or(item.child(Field::Name));
        written.is_some_and(|key| words(key.text()).eq([name.as_bytes()]))
            || item.kind() == Kind::DictionarySplat && target.kind() == Kind::Call
    };
    if brackets.children().any(clashes) {
        return None;
    }
    parts.insert(0, Part::Literal(key.into_bytes()));
    let Fitted { text, names } = setting.fit(&parts)?;
    Some((vec![append(brackets, &text)], names))
}

fn set_attribute<'a>(target: Node<'a>, name: &str, parts: &[Part<'a>]) -> Option<Insertion> {
    let mut outside = target.ancestors().skip(1);
    let assignment = outside.find(|it| it.kind() != Kind::ParenthesizedExpression)?;
    let variable = assignment.child(Field::Left)?;
    if assignment.kind() != Kind::Assignment
        || !matches!(variable.kind(), Kind::Identifier | Kind::Attribute)
    {
        return None;
    }
    let Fitted { text, names } = Setting::between("x = ", "; pass", target).fit(parts)?;
    let statement = [variable.text(), b".", name.as_bytes(), b" = ", &text].concat();
    let whole = assignment.ancestors().find(|it| it.is_statement())?;
    let (module, range) = (target.module(), whole.range());
    let edit = if layout::logical_span(whole) == range {
        layout::line_after(module, range, &statement)
    } else {
        Edit::new(module, range.end..range.end, [b"; ", &statement[..]].concat())
    };
    Some((vec![edit], names))
}

/// Adds an item at the end of some brackets: on a line of its own, if the last item has one.
pub(super) fn append(brackets: Node, item: &[u8]) -> Edit {
    let module = brackets.module();
    let close = brackets.range().end - 1;
    let Some(last) = brackets.children().last().map(Node::range) else {
        return Edit::new(module, close..close, item.to_vec());
    };
    let comma = brackets.tokens().find(|it| it.text() == b"," && it.range().start >= last.end);
    if let Some(comma) = comma
        && layout::starts_line(module, last.start)
        && layout::starts_line(module, close)
        && !layout::line_at(module, comma.range().start).content.ends_with(b"\\")
    {
        return layout::line_after(module, last.start..comma.range().end, &[item, b","].concat());
    }
    Edit::new(module, last.end..last.end, [b", ", item].concat())
}
