//! Predicates about other predicates.

use testvet_python::internal::Truth;

use super::{Hint, Kind, Needs, decides, searches};

pub(super) const KINDS: &[Kind] = &[
    Kind {
        name: "all",
        usage: "PREDICATE...",
        needs: Needs::Syntax,
        compile: |arguments| {
            let nested = arguments.predicates()?;
            let hint = Hint::All(nested.clone());
            Ok((searches(move |solver, bindings, next| solver.all(&nested, bindings, next)), hint))
        },
    },
    Kind {
        name: "either",
        usage: "PREDICATE...",
        needs: Needs::Syntax,
        compile: |arguments| {
            let nested = arguments.predicates()?;
            let hint = Hint::Either(nested.clone());
            let judge = searches(move |solver, bindings, next| {
                Truth::any(nested.iter(), |option| solver.predicate(option, bindings, next))
            });
            Ok((judge, hint))
        },
    },
    Kind {
        name: "unless",
        usage: "PREDICATE...",
        needs: Needs::Syntax,
        compile: |arguments| {
            let nested = arguments.predicates()?;
            let judge = decides(move |solver, bindings| {
                (!solver.all(&nested, bindings, &mut |_, _| Truth::Yes).is_yes()).into()
            });
            Ok((judge, Hint::Nothing))
        },
    },
];
