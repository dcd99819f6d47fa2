//! Predicates about the query itself.

use std::sync::Arc;

use testvet_python::internal::Truth;

use super::{Binding, Hint, Kind, Needs, decides, searches};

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
        name: "say",
        usage: "@new \"text\"",
        needs: Needs::Syntax,
        compile: |arguments| {
            let gives = Some(arguments.new_capture()?);
            let text = Arc::<str>::from(arguments.strings()?.join(", "));
            let judge = searches(move |solver, bindings, next| {
                let said = Some(solver.said.len() as u32);
                solver.said.push(text.clone());
                let binding = Binding { node: None, near: None, value: None, repeats: None, said };
                solver.go_on_with(gives, binding, bindings, next)
            });
            Ok((judge, Hint::Nothing))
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
