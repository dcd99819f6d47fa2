//! Predicates about the test or fixture in which a site is judged.

use std::sync::Arc;

use testvet_python::internal::{FixtureScope, Moment, Trace, Truth, Unseen};
use testvet_python::{Assumption, NamePattern, Node};

use super::{Arguments, Binding, Compiled, Hint, Kind, Needs, decides, searches};
use crate::query::Extent;

const PHASES: [(&str, &[Moment]); 5] = [
    ("import", &[Moment::Import]),
    ("fixture", &[Moment::Setup, Moment::Teardown]),
    ("setup", &[Moment::Setup]),
    ("test", &[Moment::Test]),
    ("teardown", &[Moment::Teardown]),
];
const UNSEEN: [(&str, Unseen); 4] = [
    ("fixture", Unseen::Fixture),
    ("base", Unseen::Base),
    ("decorator", Unseen::Decorator),
    ("manager", Unseen::Manager),
];

pub(super) const KINDS: &[Kind] = &[
    Kind { name: "has-mark", usage: "\"mark\"... [@new]", needs: Needs::Run, compile: has_mark },
    Kind {
        name: "parallel",
        usage: "",
        needs: Needs::Run,
        compile: |_| Ok((decides(|solver, _| solver.trace.runs_in_parallel()), Hint::Nothing)),
    },
    Kind {
        name: "phase",
        usage: "[@capture] \"phase\"...",
        needs: Needs::Run,
        compile: |arguments| {
            let (subject, moments) =
                (arguments.optional_capture(), arguments.choices(&PHASES)?.concat());
            let hint = if subject.is_none() && moments == [Moment::Test] {
                Hint::InTest
            } else {
                Hint::Nothing
            };
            let judge = decides(move |solver, bindings| {
                let step = subject.map_or(solver.step, |subject| bindings[subject.0]?.near);
                step.and_then(|step| solver.trace.moment(step))
                    .map(|it| moments.contains(&it))
                    .into()
            });
            Ok((judge, hint))
        },
    },
    Kind {
        name: "scope",
        usage: "[@capture] \"scope\"...",
        needs: Needs::Run,
        compile: |arguments| {
            let (subject, scopes) =
                (arguments.optional_capture(), arguments.choices(&FixtureScope::NAMES)?);
            let judge = decides(move |solver, bindings| {
                let step = subject.map_or(solver.step, |subject| bindings[subject.0]?.near);
                step.and_then(|step| solver.trace.scope(step)).map(|it| scopes.contains(&it)).into()
            });
            Ok((judge, Hint::Nothing))
        },
    },
    Kind {
        name: "reachable-when",
        usage: "\"attribute\"... CONSTANT",
        needs: Needs::Run,
        compile: |arguments| {
            let (attributes, values) = (arguments.strings_but_last(1)?, arguments.constants()?);
            let assume = |value| Assumption { attributes: attributes.clone(), value: Some(value) };
            let assumptions: Vec<_> = values.into_iter().map(assume).collect();
            let judge = decides(move |solver, _| {
                Truth::any(&assumptions, |assumption| match solver.reached_under(assumption) {
                    Some(Truth::No) => Truth::No,
                    Some(Truth::Yes) if solver.has_whole_context() => Truth::Yes,
                    _ => Truth::Unknown,
                })
            });
            Ok((judge, Hint::Nothing))
        },
    },
    Kind {
        name: "depends-on",
        usage: "\"attribute\"...",
        needs: Needs::Run,
        compile: |arguments| {
            let assumption = Assumption { attributes: arguments.strings()?, value: None };
            let judge = decides(move |solver, _| match solver.reached_under(&assumption) {
                Some(Truth::Unknown) => Truth::Yes,
                Some(Truth::Yes) if solver.has_whole_context() => Truth::No,
                // Or it never runs, whatever the attribute is, as under an unconditional skip.
                _ => Truth::Unknown,
            });
            Ok((judge, Hint::Nothing))
        },
    },
    Kind {
        name: "has-unseen",
        usage: "\"fixture\"|\"base\"|\"decorator\"|\"manager\" [\"name\"...]",
        needs: Needs::Run,
        compile: |arguments| {
            let (kinds, known) =
                (arguments.choice(&UNSEEN)?, arguments.optional_names()?.unwrap_or_default());
            let hint = match kinds[..] {
                [Unseen::Fixture] => of_entry(&known, |it, known| it.has_unseen_fixture(known)),
                [Unseen::Base] => of_entry(&known, |it, known| it.has_unseen_base(known)),
                _ => Hint::Nothing,
            };
            let judge = decides(move |solver, _| match solver.step {
                Some(step) => {
                    Truth::any(&kinds, |&kind| solver.trace.has_unseen(step, kind, &known))
                }
                None => Truth::Unknown,
            });
            Ok((judge, hint))
        },
    },
    Kind {
        name: "decorator",
        usage: "@function @new",
        needs: Needs::Syntax,
        compile: |arguments| {
            let (function, gives) = (arguments.capture()?, Some(arguments.new_capture()?));
            let judge = searches(move |solver, bindings, next| {
                let Some(Binding { node: Some(node), near, .. }) = bindings[function.0] else {
                    return Truth::Unknown;
                };
                let definition = if node.field() == testvet_python::Field::Name {
                    node.parent()
                } else {
                    Some(node)
                };
                let decorators: Vec<Node> =
                    definition.map(|it| solver.trace.decorators(it)).unwrap_or_default();
                Truth::any(decorators, |it| {
                    solver.go_on_with(gives, Binding::code(it, near), bindings, next)
                })
            });
            Ok((judge, Hint::Decorator { of: function }))
        },
    },
];

fn of_entry(names: &Arc<[NamePattern]>, test: fn(&Trace, &[NamePattern]) -> Truth) -> Hint {
    let names = names.clone();
    Hint::OfEntry(Box::new(move |trace| test(trace, &names)))
}

fn has_mark(arguments: &mut Arguments) -> Compiled {
    let (names, gives) = (arguments.strings()?, arguments.optional_new());
    let judge = searches(move |solver, bindings, next| {
        let Some(marks) = solver.trace.marks(&names) else {
            return if solver.extent == Extent::Entry { Truth::No } else { Truth::Unknown };
        };
        Truth::any(marks, |(mark, applies)| match applies {
            Truth::Yes => {
                solver.go_on_with(gives, Binding::value(mark, solver.step), bindings, next)
            }
            other => other,
        })
    });
    Ok((judge, Hint::Nothing))
}
