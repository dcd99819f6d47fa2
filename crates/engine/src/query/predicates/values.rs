//! Predicates about one value.

use std::sync::Arc;

use testvet_python::{Fact, NamePattern, Provenance, Trace, Truth};

use super::{
    Arguments, Capture, Code, Compiled, Kind, Needs, Requirement, decides, kind, of_value,
};
use crate::query::tokens::Mistake;

const NAMES: &str = "@capture \"name\"...";
const PLACES: [(&str, Provenance); 4] = [
    ("test-tree", Provenance::TestTree),
    ("standard-library", Provenance::StandardLibrary),
    ("own-package", Provenance::OwnPackage),
    ("elsewhere", Provenance::Elsewhere),
];

pub(super) const KINDS: &[Kind] = &[
    kind("resolves-to", NAMES, Needs::Values, |arguments| {
        let (subject, names) = named(arguments)?;
        if arguments.code(subject) == Some(Code::Callee) {
            arguments.require(Requirement::CalleeName(names.clone()));
        }
        Ok(of_value(subject, move |trace, value| trace.resolves_to(value, &names)))
    }),
    kind("includes", NAMES, Needs::Values, |arguments| {
        by_name(arguments, |trace, value, names| {
            Truth::any(trace.elements(value), |element| trace.resolves_to(element, names))
        })
    }),
    kind("instance-of", NAMES, Needs::Values, |it| {
        by_name(it, |trace, value, names| trace.is_instance_of(value, names))
    }),
    kind("derived-from", NAMES, Needs::Values, |it| {
        by_name(it, |trace, value, names| trace.is_derived_from(value, names))
    }),
    kind("comes-from", "@capture \"place\"...", Needs::Values, |arguments| {
        let (subject, places) = (arguments.capture()?, arguments.choices(&PLACES)?);
        Ok(of_value(subject, move |trace, value| {
            trace.provenance(value).map(|it| places.contains(&it)).into()
        }))
    }),
    kind("imported", "@capture", Needs::Values, |arguments| {
        let subject = arguments.capture()?;
        Ok(of_value(subject, |trace, value| trace.is_imported(value)))
    }),
    kind("equals", "@capture CONSTANT", Needs::Values, |arguments| {
        let (subject, constants) = (arguments.capture()?, arguments.constants()?);
        Ok(of_value(subject, move |trace, value| {
            Truth::any(&constants, |it| trace.equals(value, it))
        }))
    }),
    kind("truthy", "@capture", Needs::Values, |it| {
        Ok(of_value(it.capture()?, |trace, value| trace.is_truthy(value)))
    }),
    kind("text-matches", "@capture \"regex\"", Needs::Values, |arguments| {
        let (subject, regexes) = (arguments.capture()?, arguments.regexes()?);
        Ok(of_value(subject, move |trace, value| {
            trace.known_text(value).map(|text| text.is_some_and(|it| regexes.is_match(&it))).into()
        }))
    }),
    kind("starts-program", "@capture \"program\"...", Needs::Values, |arguments| {
        let (subject, programs) = (arguments.capture()?, arguments.strings()?);
        let words = programs.iter().flat_map(|it| testvet_python::words(it.as_bytes()));
        let words: Arc<[_]> = words.map(|it| String::from_utf8_lossy(it).into_owned()).collect();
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
    }),
    kind("same", "@capture @other", Needs::Values, |arguments| {
        let (left, right) = (arguments.capture()?, arguments.capture()?);
        Ok(decides(move |solver, bindings| {
            solver.any_value(bindings.get(left), |solver, left| {
                solver.any_value(bindings.get(right), |solver, right| {
                    solver.trace.is_same(left, right)
                })
            })
        }))
    }),
    kind("escapes", "@capture [\"name\"...]", Needs::Run, |arguments| {
        let (subject, known) =
            (arguments.capture()?, arguments.optional_names()?.unwrap_or_default());
        Ok(of_value(subject, move |trace, value| trace.escapes(value, &known)))
    }),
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
