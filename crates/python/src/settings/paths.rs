//! The paths that a conftest's code spells out.

use std::cell::Cell;

use crate::syntax::{Field, Kind, Node};

/// Variables that are built from one another could otherwise double the work at each step.
const MAX_PATH_STEPS: usize = 100;

/// The path that an expression stands for, from the conftest's folder.
pub(crate) fn path_spelt_by(code: Node) -> Option<Vec<u8>> {
    path_in(code, &Cell::new(MAX_PATH_STEPS))
}

pub(super) enum End {
    Front,
    Back,
}

/// The folder that a call such as `sys.path.insert(0, folder)` adds, and where. Any `insert` is taken
/// to be at the front.
pub(super) fn added_to_sys_path(call: Node) -> Option<(Vec<u8>, End)> {
    let (position, end) = match call.child(Field::Function)?.text() {
        b"sys.path.insert" => (1, End::Front),
        b"sys.path.append" => (0, End::Back),
        _ => return None,
    };
    Some((path_spelt_by(call.argument("", Some(position))?)?, end))
}

fn path_in(code: Node, steps_left: &Cell<usize>) -> Option<Vec<u8>> {
    steps_left.set(steps_left.get().checked_sub(1)?);
    let path = |code: Node| path_in(code, steps_left);
    let joined = |parts: Node, joint: &[u8]| {
        Some(parts.children().map(path).collect::<Option<Vec<_>>>()?.join(joint))
    };
    let above = |code: Node| Some([&path(code)?[..], b"/.."].concat());
    match code.kind() {
        Kind::Identifier if code.text() == b"__file__" => Some(b"conftest.py".to_vec()),
        Kind::Identifier => {
            let is_earlier = |it: &Node| it.top_level().index() < code.top_level().index();
            path(code.module().root().binders(code.text()).rfind(is_earlier)?.assigned_value()?)
        }
        Kind::Attribute if code.text().ends_with(b".parent") => above(code.first_child()?),
        Kind::Subscript if code.first_child()?.last_name() == b"parents" => {
            let count: u8 =
                str::from_utf8(code.child(Field::Subscript)?.text()).ok()?.parse().ok()?;
            let start = above(code.first_child()?.first_child()?)?;
            Some([start, b"/..".repeat(count.into())].concat())
        }
        Kind::ParenthesizedExpression => path(code.first_child()?),
        Kind::BinaryOperator => match code.child(Field::Operator)?.text() {
            b"/" => joined(code, b"/"),
            b"+" => joined(code, b""),
            _ => None,
        },
        Kind::Call => {
            let (callee, arguments) =
                code.child(Field::Function).zip(code.child(Field::Arguments))?;
            match callee.text().rsplit(|&it| it == b'.').next()? {
                b"join" | b"Path" | b"str" | b"abspath" | b"realpath" => joined(arguments, b"/"),
                b"dirname" => above(arguments.first_child()?),
                b"resolve" | b"absolute" | b"as_posix" => path(callee.first_child()?),
                _ => None,
            }
        }
        _ => code.string(),
    }
}
