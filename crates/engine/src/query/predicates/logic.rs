//! Predicates about the query itself.

use std::sync::Arc;

use testvet_python::Truth;

use super::{Kind, Needs, Requirement, decides, kind, searches};

pub(super) const KINDS: &[Kind] = &[
    kind("all", "PREDICATE...", Needs::Syntax, |arguments| {
        let nested = arguments.predicates()?;
        arguments.require(Requirement::all(nested.iter().map(|it| it.requirement.clone())));
        arguments.sieve = nested.first().and_then(|it| it.sieve.clone());
        Ok(searches(move |solver, bindings, next| solver.all(&nested, bindings, next)))
    }),
    kind("either", "PREDICATE...", Needs::Syntax, |arguments| {
        let nested = arguments.predicates()?;
        arguments.require(Requirement::any(nested.iter().map(|it| it.requirement.clone())));
        // A node is turned away only if every option has a sieve for it, and each turns it away.
        let sieves: Option<Vec<_>> = nested.iter().map(|it| it.sieve.clone()).collect();
        if let Some(sieves) = sieves
            && let Some(&(capture, _)) = sieves.first()
            && sieves.iter().all(|&(sifted, _)| sifted == capture)
        {
            arguments.sift(capture, move |node, sites| {
                sieves.iter().any(|(_, passes)| passes(node, sites))
            });
        }
        Ok(searches(move |solver, bindings, next| {
            Truth::any(nested.iter(), |option| solver.predicate(option, bindings, next))
        }))
    }),
    kind("maybe", "PREDICATE...", Needs::Syntax, |arguments| {
        let nested = arguments.predicates()?;
        let own = Requirement::all(nested.iter().map(|it| it.requirement.clone()));
        arguments.require(Requirement::any([own, Requirement::Nothing]));
        Ok(searches(move |solver, bindings, next| match solver.all(&nested, bindings, next) {
            Truth::Yes => Truth::Yes,
            _ => solver.go_on(Truth::Yes, bindings, next),
        }))
    }),
    kind("say", "@new \"text\"", Needs::Syntax, |arguments| {
        let gives = Some(arguments.new_capture()?);
        let text = Arc::<str>::from(arguments.strings()?.join(", "));
        Ok(searches(move |solver, bindings, next| {
            let binding = solver.say(text.clone());
            solver.go_on_with(gives, binding, bindings, next)
        }))
    }),
    kind("unless", "PREDICATE...", Needs::Syntax, |arguments| {
        let nested = arguments.predicates()?;
        Ok(decides(move |solver, bindings| {
            (!solver.all(&nested, bindings, &mut |_, _| Truth::Yes).is_yes()).into()
        }))
    }),
];
