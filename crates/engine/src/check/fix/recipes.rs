//! Turns a rule's fix into edits for one finding.

use testvet_python::{Field, Kind, Module, Node, PieceKind};

use super::layout;
use crate::check::finding::{Edit, Fix};
use crate::check::hit::Hit;
use crate::rule::{Action, FixRecipe, Rule};

pub(crate) fn for_hit(rule: &Rule, hit: &Hit, checked: &Module) -> Option<Fix> {
    rule.fixes.iter().find_map(|recipe| {
        let edit = main_edit(recipe, hit, checked)?;
        // The rule's text is UTF-8, and source is never transcoded.
        if !edit.text.is_ascii()
            && str::from_utf8(&edit.text).is_ok()
            && str::from_utf8(checked.text()).is_err()
        {
            return None;
        }
        let missing =
            recipe.imports.iter().filter(|name| !is_imported(checked, name, edit.range.start));
        let mut edits = missing.map(|name| import(checked, name)).collect::<Option<Vec<_>>>()?;
        edits.push(edit);
        edits.sort_by_key(|edit| edit.range.start);
        Some(Fix { title: recipe.title.clone(), is_safe: recipe.is_safe, edits })
    })
}

fn main_edit(recipe: &FixRecipe, hit: &Hit, module: &Module) -> Option<Edit> {
    let text = recipe.text.render(|slot| Some(hit.slot(slot)?.text().to_vec()))?;
    let captured = hit.captures[recipe.at.0]?;
    let target = if matches!(recipe.action, Action::Decorate) { hit.function()? } else { captured };
    if !target.is_in(module) {
        return None;
    }
    match &recipe.action {
        Action::Replace => Some(Edit::new(module, target.range(), text)),
        Action::Decorate => {
            // Outermost, where no other decorator can drop it, but a static method's wrapper takes no attributes.
            let decorators =
                target.decorated().children().filter(|child| child.kind() == Kind::Decorator);
            let is_wrapped = decorators.into_iter().any(|decorator| {
                matches!(decorator.text().trim_ascii(), b"@staticmethod" | b"@classmethod")
            });
            let below = if is_wrapped { target } else { target.decorated() };
            layout::line_before(module, below.range().start, &[b"@", &text[..]].concat())
        }
        Action::SetField(name) => {
            let (brackets, key) = match target.kind() {
                Kind::Dictionary => (target, format!("\"{name}\": ")),
                _ => (
                    target
                        .child(Field::Arguments)
                        .filter(|list| list.kind() == Kind::ArgumentList)?,
                    format!("{name}="),
                ),
            };
            // The field may be given here and removed later. In a call, `**other` may repeat it, which is an error.
            let clashes = |item: Node| {
                let written = item.child(Field::Key).or(item.child(Field::Name));
                written.is_some_and(|key| testvet_python::words(key.text()).eq([name.as_bytes()]))
                    || item.kind() == Kind::DictionarySplat && target.kind() == Kind::Call
            };
            (!brackets.children().any(clashes))
                .then(|| append(brackets, &[key.as_bytes(), &text].concat()))
        }
        Action::SetAttribute(name) => {
            let assignment = target.parent().filter(|parent| parent.kind() == Kind::Assignment)?;
            let variable = assignment
                .child(Field::Left)
                .filter(|left| matches!(left.kind(), Kind::Identifier | Kind::Attribute))?;
            let statement = [variable.text(), b".", name.as_bytes(), b" = ", &text].concat();
            let range = assignment.range();
            Some(
                match module.logical_lines()[module.logical_line_at(range.start)?].range() == range
                {
                    true => layout::line_after(module, range, &statement),
                    false => {
                        Edit::new(module, range.end..range.end, [b"; ", &statement[..]].concat())
                    }
                },
            )
        }
    }
}

/// Adds an item at the end of some brackets: on a line of its own, if the last item has one.
fn append(brackets: Node, item: &[u8]) -> Edit {
    let module = brackets.module();
    let close = brackets.range().end - 1;
    let Some(last) = brackets.children().last().map(Node::range) else {
        return Edit::new(module, close..close, item.to_vec());
    };
    let comma =
        brackets.tokens().find(|token| token.text() == b"," && token.range().start >= last.end);
    match comma
        .filter(|_| layout::starts_line(module, last.start) && layout::starts_line(module, close))
    {
        Some(comma) => {
            layout::line_after(module, last.start..comma.range().end, &[item, b","].concat())
        }
        None => Edit::new(module, last.end..last.end, [b", ", item].concat()),
    }
}

fn is_imported(module: &Module, name: &str, before: usize) -> bool {
    let lines =
        module.logical_lines().iter().filter(|line| line.depth == 0 && line.range().start < before);
    let mut imports = lines.flat_map(|line| module.imports_in(line));
    imports.any(|import| {
        import.member.is_none()
            && import.alias.is_none()
            && import.module.join(&b'.') == name.as_bytes()
    })
}

/// Adds an import after the file's docstring and first imports.
fn import(module: &Module, name: &str) -> Option<Edit> {
    let statement = format!("import {name}");
    let lines = module.logical_lines();
    let opening = module.pieces().iter().enumerate().take_while(|(index, piece)| {
        let is_docstring = || {
            *index == 0
                && module
                    .syntax(0)
                    .descendants()
                    .nth(2)
                    .is_some_and(|first| first.kind() == Kind::String)
        };
        piece.kind == PieceKind::Statement
            && piece.lines.len() == 1
            && (!module.imports_in(&lines[piece.lines.start]).is_empty() || is_docstring())
    });
    match opening.last() {
        Some((_, piece)) => {
            Some(layout::line_after(module, lines[piece.lines.start].range(), statement.as_bytes()))
        }
        None => layout::line_before(module, lines.first()?.range().start, statement.as_bytes()),
    }
}
