//! Predicates about assertions and exceptions, and what a test notices of them.

use testvet_python::{Claim, Node, Package, Truth, skipped_by_error};

use super::{Arguments, Binding, Compiled, Kind, Needs, kind, of_code, of_two, searches};

pub(super) const KINDS: &[Kind] = &[
    kind("claims", "@capture \"relation\"... [@left [@right]]", Needs::Syntax, claims),
    kind("always-raises", "@capture", Needs::Syntax, |it| {
        Ok(of_code(it.capture()?, |suite, code| suite.package().always_raises(code).into()))
    }),
    kind("catches", "@handler \"exception\"...", Needs::Syntax, |it| {
        of_handler(it, |package, handler, class| package.catches(handler, class))
    }),
    kind("expects", "@handler \"exception\"...", Needs::Syntax, |it| {
        of_handler(it, |package, handler, class| package.expects(handler, class))
    }),
    kind("may-raise", "@assertion @manager", Needs::Syntax, |it| {
        of_two(it, |package, code, manager| package.may_raise(code, manager).into())
    }),
    kind("caught-by", "@capture \"exception\" [@new]", Needs::Syntax, caught_by),
    kind("skipped-by-error", "@capture @try @new", Needs::Syntax, skipped),
    kind("noticed-after", "@capture @try", Needs::Syntax, |it| {
        of_two(it, |package, code, attempt| package.is_noticed(code, attempt).into())
    }),
];

/// A predicate about a handler and some exceptions. It is enough that it holds for one of them.
fn of_handler(
    arguments: &mut Arguments,
    holds: for<'a> fn(Package<'_, 'a>, Node<'a>, &[u8]) -> Truth,
) -> Compiled {
    let (handler, classes) = (arguments.capture()?, exceptions(arguments)?);
    Ok(of_code(handler, move |suite, code| {
        Truth::any(&classes, |it| holds(suite.package(), code, it.as_bytes()))
    }))
}

fn claims(arguments: &mut Arguments) -> Compiled {
    let subject = arguments.capture()?;
    let relations = arguments.choices(&Vec::from_iter(Claim::relations().map(|it| (it, it))))?;
    let (left, right) = (arguments.optional_new(), arguments.optional_new());
    Ok(searches(move |solver, bindings, next| {
        let Some(Binding { node: Some(code), near, .. }) = bindings.get(subject) else {
            return Truth::Unknown;
        };
        let Some(claim) = Claim::of(code).filter(|it| relations.contains(&it.relation)) else {
            return Truth::No;
        };
        Truth::any([Some(claim), claim.turned_round()].into_iter().flatten(), |claim| {
            let (second, mut bindings) =
                (claim.right.map(|it| Binding::code(it, near)), bindings.copy());
            if let Some(right) = right {
                bindings.set(right, second.as_ref());
            }
            solver.go_on_with(left, Binding::code(claim.left, near), &bindings, next)
        })
    }))
}

fn exceptions(arguments: &mut Arguments) -> Result<Vec<String>, crate::query::tokens::Mistake> {
    arguments.each_string("builtin exception", |it| Package::knows_exception(it).then(|| it.into()))
}

fn caught_by(arguments: &mut Arguments) -> Compiled {
    let (subject, classes, gives) =
        (arguments.capture()?, exceptions(arguments)?, arguments.optional_new());
    Ok(searches(move |solver, bindings, next| {
        let Some(Binding { node: Some(code), near, .. }) = bindings.get(subject) else {
            return Truth::Unknown;
        };
        Truth::any(&classes, |class| {
            match solver.suite.package().handler_of(code, class.as_bytes()) {
                Ok(handler) => {
                    solver.go_on_with(gives, Binding::code(handler, near), bindings, next)
                }
                Err(answer) => answer,
            }
        })
    }))
}

fn skipped(arguments: &mut Arguments) -> Compiled {
    let subjects = [arguments.capture()?, arguments.capture()?];
    let gives = Some(arguments.new_capture()?);
    Ok(searches(move |solver, bindings, next| {
        let [Some(code), Some(attempt)] = subjects.map(|it| bindings.get(it)?.node) else {
            return Truth::Unknown;
        };
        Truth::any(skipped_by_error(code, attempt), |statement| {
            solver.go_on_with(gives, Binding::code(statement, None), bindings, next)
        })
    }))
}
