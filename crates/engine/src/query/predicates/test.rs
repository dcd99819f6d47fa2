//! Predicates about the test or fixture in which a site is judged.

use testvet_python::{Assumption, Node};
use testvet_python::{FixtureScope, Phase, Truth, Unseen};

use super::{Arguments, Binding, Compiled, Kind, Needs, decides, kind, searches};
use crate::query::{Extent, Requirement};

const PHASES: [(&str, &[Phase]); 5] = [
    ("import", &[Phase::Import]),
    ("fixture", &[Phase::Setup, Phase::Teardown]),
    ("setup", &[Phase::Setup]),
    ("test", &[Phase::Test]),
    ("teardown", &[Phase::Teardown]),
];
const UNSEEN: [(&str, Unseen); 4] = [
    ("fixture", Unseen::Fixture),
    ("base", Unseen::Base),
    ("decorator", Unseen::Decorator),
    ("manager", Unseen::Manager),
];

pub(super) const KINDS: &[Kind] = &[
    kind("has-mark", "\"mark\"... [@new]", Needs::Run, has_mark),
    kind("parallel", "", Needs::Run, |arguments| {
        arguments.require(Requirement::ParallelTest);
        Ok(decides(|solver, _| solver.trace.runs_in_parallel()))
    }),
    kind("phase", "[@capture] \"phase\"...", Needs::Run, |arguments| {
        let (subject, moments) =
            (arguments.optional_capture(), arguments.choices(&PHASES)?.concat());
        Ok(decides(move |solver, bindings| {
            let step = subject.map_or(solver.step, |subject| bindings.get(subject)?.near);
            step.and_then(|step| solver.trace.phase(step)).map(|it| moments.contains(&it)).into()
        }))
    }),
    kind("scope", "[@capture] \"scope\"...", Needs::Run, |arguments| {
        let (subject, scopes) =
            (arguments.optional_capture(), arguments.choices(&FixtureScope::NAMES)?);
        Ok(decides(move |solver, bindings| {
            let step = subject.map_or(solver.step, |subject| bindings.get(subject)?.near);
            step.and_then(|step| solver.trace.scope(step)).map(|it| scopes.contains(&it)).into()
        }))
    }),
    kind("reachable-when", "\"attribute\"... CONSTANT", Needs::Run, |arguments| {
        let (attributes, values) = (arguments.strings_but_last(1)?, arguments.constants()?);
        let assume = |value| Assumption { attributes: attributes.clone(), value: Some(value) };
        let assumptions: Vec<_> = values.into_iter().map(assume).collect();
        Ok(decides(move |solver, _| {
            Truth::any(&assumptions, |assumption| match solver.reached_under(assumption) {
                Some(Truth::No) => Truth::No,
                Some(Truth::Yes) if solver.has_whole_context() => Truth::Yes,
                _ => Truth::Unknown,
            })
        }))
    }),
    kind("depends-on", "\"attribute\"...", Needs::Run, |arguments| {
        let assumption = Assumption { attributes: arguments.strings()?, value: None };
        Ok(decides(move |solver, _| match solver.reached_under(&assumption) {
            Some(Truth::Unknown) => Truth::Yes,
            Some(Truth::Yes) if solver.has_whole_context() => Truth::No,
            // Or it never runs, whatever the attribute is, as under an unconditional skip.
            _ => Truth::Unknown,
        }))
    }),
    kind(
        "has-unseen",
        "\"fixture\"|\"base\"|\"decorator\"|\"manager\" [\"name\"...]",
        Needs::Run,
        |arguments| {
            let (kinds, known) =
                (arguments.choice(&UNSEEN)?, arguments.optional_names()?.unwrap_or_default());
            Ok(decides(move |solver, _| match solver.step {
                Some(step) => {
                    Truth::any(&kinds, |&kind| solver.trace.has_unseen(step, kind, &known))
                }
                None => Truth::Unknown,
            }))
        },
    ),
    kind("decorator", "@function @new", Needs::Syntax, |arguments| {
        let (function, gives) = (arguments.capture()?, Some(arguments.new_capture()?));
        Ok(searches(move |solver, bindings, next| {
            let Some(Binding { node: Some(node), near, .. }) = bindings.get(function) else {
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
        }))
    }),
];

fn has_mark(arguments: &mut Arguments) -> Compiled {
    let (names, gives) = (arguments.strings()?, arguments.optional_new());
    let names: Vec<_> =
        names.iter().map(|it| it.trim_start_matches("pytest.mark.").into()).collect();
    Ok(searches(move |solver, bindings, next| {
        let Some(marks) = solver.trace.marks(&names) else {
            return if solver.extent == Extent::Entry { Truth::No } else { Truth::Unknown };
        };
        Truth::any(marks, |(mark, applies)| match applies {
            Truth::Yes => {
                solver.go_on_with(gives, Binding::value(mark, solver.step), bindings, next)
            }
            other => other,
        })
    }))
}
