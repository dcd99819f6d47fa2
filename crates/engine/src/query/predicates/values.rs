//! Predicates about one value.

use std::sync::Arc;

use testvet_python::{Fact, NamePattern, Provenance, Trace, Truth};

use super::{Arguments, Capture, Code, Compiled, Kind, Needs, Requirement, decides, of_value};
use crate::query::tokens::Mistake;

const NAMES: &str = "@capture \"name\"...";
const PLACES: [(&str, Provenance); 4] = [
    ("test-tree", Provenance::TestTree),
    ("standard-library", Provenance::StandardLibrary),
    ("own-package", Provenance::OwnPackage),
    ("elsewhere", Provenance::Elsewhere),
];

pub(super) const KINDS: &[Kind] = &[
    Kind {
        name: "resolves-to",
        usage: NAMES,
        needs: Needs::Values,
        compile: |arguments| {
            let (subject, names) = named(arguments)?;
            if arguments.code(subject) == Some(Code::Callee) {
                arguments.require(Requirement::CalleeName(names.clone()));
            }
            Ok(of_value(subject, move |trace, value| trace.resolves_to(value, &names)))
        },
    },
    Kind {
        name: "includes",
        usage: NAMES,
        needs: Needs::Values,
        compile: |arguments| {
            by_name(arguments, |trace, value, names| {
                Truth::any(trace.elements(value), |element| trace.resolves_to(element, names))
            })
        },
    },
    Kind {
        name: "instance-of",
        usage: NAMES,
        needs: Needs::Values,
        compile: |it| by_name(it, |trace, value, names| trace.is_instance_of(value, names)),
    },
    Kind {
        name: "derived-from",
        usage: NAMES,
        needs: Needs::Values,
        compile: |it| by_name(it, |trace, value, names| trace.is_derived_from(value, names)),
    },
    Kind {
        name: "comes-from",
        usage: "@capture \"place\"...",
        needs: Needs::Values,
        compile: |arguments| {
            let (subject, places) = (arguments.capture()?, arguments.choices(&PLACES)?);
            Ok(of_value(subject, move |trace, value| {
                trace.provenance(value).map(|it| places.contains(&it)).into()
            }))
        },
    },
    Kind {
        name: "imported",
        usage: "@capture",
        needs: Needs::Values,
        compile: |arguments| {
            let subject = arguments.capture()?;
            Ok(of_value(subject, |trace, value| trace.is_imported(value)))
        },
    },
    Kind {
        name: "equals",
        usage: "@capture CONSTANT",
        needs: Needs::Values,
        compile: |arguments| {
            let (subject, constants) = (arguments.capture()?, arguments.constants()?);
            Ok(of_value(subject, move |trace, value| {
                Truth::any(&constants, |it| trace.equals(value, it))
            }))
        },
    },
    Kind {
        name: "truthy",
        usage: "@capture",
        needs: Needs::Values,
        compile: |it| Ok(of_value(it.capture()?, |trace, value| trace.is_truthy(value))),
    },
    Kind {
        name: "text-matches",
        usage: "@capture \"regex\"",
        needs: Needs::Values,
        compile: |arguments| {
            let (subject, regexes) = (arguments.capture()?, arguments.regexes()?);
            Ok(of_value(subject, move |trace, value| {
                trace
                    .known_text(value)
                    .map(|text| text.is_some_and(|it| regexes.is_match(&it)))
                    .into()
            }))
        },
    },
    Kind {
        name: "starts-program",
        usage: "@capture \"program\"...",
        needs: Needs::Values,
        compile: |arguments| {
            let (subject, programs) = (arguments.capture()?, arguments.strings()?);
            let words = programs.iter().flat_map(|it| testvet_python::words(it.as_bytes()));
            let words: Arc<[_]> =
                words.map(|it| String::from_utf8_lossy(it).into_owned()).collect();
            arguments.require(Requirement::Word(words.clone()));
            Ok(decides(move |solver, bindings| {
                let project = solver.suite.resolver.project;
                if !words.iter().any(|it| project.may_have_word(it.as_bytes())) {
                    return Truth::Unknown;
                }
                solver.any_value(bindings.get(subject), |solver, value| {
                    solver.trace.starts_program(value, &programs)
                })
            }))
        },
    },
    Kind {
        name: "same",
        usage: "@capture @other",
        needs: Needs::Values,
        compile: |arguments| {
            let (left, right) = (arguments.capture()?, arguments.capture()?);
            Ok(decides(move |solver, bindings| {
                solver.any_value(bindings.get(left), |solver, left| {
                    solver.any_value(bindings.get(right), |solver, right| {
                        solver.trace.is_same(left, right)
                    })
                })
            }))
        },
    },
    Kind {
        name: "escapes",
        usage: "@capture [\"name\"...]",
        needs: Needs::Run,
        compile: |arguments| {
            let (subject, known) =
                (arguments.capture()?, arguments.optional_names()?.unwrap_or_default());
            Ok(of_value(subject, move |trace, value| trace.escapes(value, &known)))
        },
    },
];

/// Reads a capture, and the names that its value is tested for.
fn named(arguments: &mut Arguments) -> Result<(Capture, Arc<[NamePattern]>), Mistake> {
    let (subject, names) = (arguments.capture()?, arguments.names()?);
    if arguments.code(subject).is_some() {
        arguments.require(Requirement::Name(names.clone()));
    }
    Ok((subject, names))
}

fn by_name(
    arguments: &mut Arguments,
    test: for<'a> fn(&mut Trace<'a>, Fact<'a>, &[NamePattern]) -> Truth,
) -> Compiled {
    let (subject, names) = named(arguments)?;
    Ok(of_value(subject, move |trace, value| test(trace, value, &names)))
}
