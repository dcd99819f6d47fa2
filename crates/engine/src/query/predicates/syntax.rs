//! Predicates about what kind of code a capture is, and where it stands.

use testvet_python::{KindId, Node, Truth, language};

use super::{Arguments, Binding, Capture, Compiled, Kind, Needs, kind, of_code, of_two, searches};

pub(super) const KINDS: &[Kind] = &[
    kind("kind", "@capture \"kind\"...", Needs::Syntax, of_kind),
    kind("before", "@capture @other", Needs::Syntax, |it| {
        of_two(it, |_, one, other| {
            if !one.is_in(other.module()) {
                return Truth::Unknown;
            }
            (one.range().end <= other.range().start).into()
        })
    }),
    kind("used-alike", "@parameter @other", Needs::Syntax, |it| {
        of_two(it, |_, one, other| one.is_used_like(other).into())
    }),
    kind("earlier", "@capture @new", Needs::Syntax, |it| {
        gives_each(it.capture()?, it, |node| {
            let mut earlier: Vec<_> = siblings(node).take_while(|&it| it != node).collect();
            earlier.reverse();
            earlier
        })
    }),
    kind("later", "@capture @new", Needs::Syntax, |it| {
        gives_each(it.capture()?, it, |node| {
            siblings(node).filter(|it| it.index() > node.index()).collect()
        })
    }),
    kind("given", "@call \"keyword\"... POSITION @new", Needs::Syntax, |arguments| {
        let (call, keywords) = (arguments.capture()?, arguments.strings()?);
        let position = arguments.position();
        gives_each(call, arguments, move |call| {
            Vec::from_iter(keywords.iter().find_map(|it| call.argument(it, position)))
        })
    }),
    kind("always-true", "@capture @new", Needs::Syntax, |it| {
        gives_each(it.capture()?, it, |node| Vec::from_iter(node.always_true_part()))
    }),
];

fn siblings(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.parent().into_iter().flat_map(Node::children)
}

fn of_kind(arguments: &mut Arguments) -> Compiled {
    let subject = arguments.capture()?;
    let kinds = arguments.each_string("kind of node", |name| {
        Some(KindId(language().id_for_node_kind(name, true))).filter(|it| it.0 != 0)
    })?;
    let is_one = move |node: Node| kinds.contains(&node.without_parentheses().kind_id());
    let own = is_one.clone();
    arguments.sift(subject, move |node, _| own(node));
    Ok(of_code(subject, move |_, node| is_one(node).into()))
}

/// A predicate that binds a capture to each of some nodes in turn.
fn gives_each(
    subject: Capture,
    arguments: &mut Arguments,
    find: impl for<'a> Fn(Node<'a>) -> Vec<Node<'a>> + Send + Sync + 'static,
) -> Compiled {
    let gives = Some(arguments.new_capture()?);
    Ok(searches(move |solver, bindings, next| {
        let Some(Binding { node: Some(node), near, .. }) = bindings.get(subject) else {
            return Truth::Unknown;
        };
        let found = find(node);
        solver.budget().spend(found.len() / 16);
        Truth::any(found, |it| solver.go_on_with(gives, Binding::code(it, near), bindings, next))
    }))
}
