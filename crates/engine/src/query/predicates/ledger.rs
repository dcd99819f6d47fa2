//! Predicates about what a test leaves behind.

use testvet_python::{Outcome, Truth};

use super::{
    Arguments, Binding, Compiled, Kind, Needs, Requirement, decides, kind, of_value, searches,
};

pub(super) const KINDS: &[Kind] = &[
    kind("leaves-changed", "@capture \"kind\"... [@place]", Needs::Step, |arguments| {
        leaks(arguments, Outcome::Passing)
    }),
    kind(
        "leaves-changed-on-failure",
        "@capture \"kind\"... [@place [@check [@restore]]]",
        Needs::Step,
        |arguments| leaks(arguments, Outcome::Failing),
    ),
    kind("leaves-open", "@call \"kind\"...", Needs::Run, leaves_open),
    kind("skips-teardown", "[@new]", Needs::Run, |arguments| {
        let gives = arguments.optional_new();
        Ok(searches(move |solver, bindings, next| {
            match solver.step.and_then(|it| solver.trace.teardown_that_skips_the_way_back(it)) {
                Some(found) => {
                    solver.go_on_with(gives, Binding::code(found.name(), None), bindings, next)
                }
                None => Truth::No,
            }
        }))
    }),
    kind("read-at", "@place @new", Needs::Run, |arguments| {
        let (place, gives) = (arguments.capture()?, Some(arguments.new_capture()?));
        arguments.require(Requirement::LeavesTheSuite);
        Ok(searches(move |solver, bindings, next| {
            solver.any_value(bindings.get(place), |solver, place| {
                match solver.trace.reader_of(place) {
                    Some(node) => {
                        solver.go_on_with(gives, Binding::code(node, None), bindings, next)
                    }
                    None => Truth::Unknown,
                }
            })
        }))
    }),
    kind("spelt-elsewhere", "@place", Needs::Run, |arguments| {
        Ok(of_value(arguments.capture()?, |trace, it| trace.is_spelt_elsewhere(it)))
    }),
    kind("stands-in-for-missing", "@place", Needs::Run, |arguments| {
        Ok(of_value(arguments.capture()?, |trace, it| trace.stands_in_for_missing(it)))
    }),
    kind("imported-before", "@place", Needs::Run, |arguments| {
        Ok(of_value(arguments.capture()?, |trace, it| trace.is_imported_before(it)))
    }),
    kind("imported-elsewhere", "@place", Needs::Run, |arguments| {
        Ok(of_value(arguments.capture()?, |trace, it| trace.is_imported_elsewhere(it)))
    }),
];

fn leaks(arguments: &mut Arguments, outcome: Outcome) -> Compiled {
    let (site, kinds) = (arguments.capture()?, arguments.model_kinds()?);
    if arguments.is_site(site) {
        arguments.require(Requirement::SiteChanges);
    }
    let place = arguments.optional_new();
    let mut more = || if outcome == Outcome::Failing { arguments.optional_new() } else { None };
    let captures = [more(), more()];
    Ok(searches(move |solver, bindings, next| {
        let Some(Binding { node: Some(node), near: Some(near), .. }) = bindings.get(site) else {
            return Truth::Unknown;
        };
        Truth::any(solver.trace.leaks(node, near, &kinds, outcome), |leak| {
            if !leak.is_sure.is_yes() {
                return leak.is_sure;
            }
            let found = [leak.check, leak.restore].map(|node| Some(Binding::code(node?, None)));
            let mut bindings = bindings.copy();
            for (capture, found) in captures.into_iter().flatten().zip(&found) {
                bindings.set(capture, found.as_ref());
            }
            let said = solver.say(leak.name.into()).said;
            let found = Binding { said, ..Binding::value(leak.place, Some(near)) };
            solver.go_on_with(place, found, &bindings, next)
        })
    }))
}

fn leaves_open(arguments: &mut Arguments) -> Compiled {
    let (site, kinds) = (arguments.capture()?, arguments.model_kinds()?);
    let openers = arguments.models().openers(&kinds).into();
    arguments.require(if arguments.is_site(site) {
        Requirement::CalleeName(openers)
    } else {
        Requirement::Name(openers)
    });
    Ok(decides(move |solver, bindings| match bindings.get(site) {
        Some(Binding { node: Some(node), near: Some(near), .. }) => {
            solver.trace.leaves_open(node, near, &kinds)
        }
        _ => Truth::Unknown,
    }))
}
