//! Predicates about one value.

use regex_syntax::hir::{Hir, HirKind};
use testvet_python::internal::{Trace, Truth, WordPattern};
use testvet_python::{Fact, NamePattern, Provenance, words};

use super::text::words_in;
use super::{Arguments, Compiled, Hint, Kind, Needs, decides, of_value};
use crate::query::{NameUse, regexes};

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
        compile: |it| {
            by_name(it, NameUse::Is, |trace, value, names| trace.resolves_to(value, names))
        },
    },
    Kind {
        name: "includes",
        usage: NAMES,
        needs: Needs::Values,
        compile: |arguments| {
            by_name(arguments, NameUse::Holds, |trace, value, names| {
                Truth::any(trace.elements(value), |element| trace.resolves_to(element, names))
            })
        },
    },
    Kind {
        name: "instance-of",
        usage: NAMES,
        needs: Needs::Values,
        compile: |it| {
            by_name(it, NameUse::From, |trace, value, names| trace.is_instance_of(value, names))
        },
    },
    Kind {
        name: "derived-from",
        usage: NAMES,
        needs: Needs::Values,
        compile: |it| {
            by_name(it, NameUse::From, |trace, value, names| trace.is_derived_from(value, names))
        },
    },
    Kind {
        name: "comes-from",
        usage: "@capture \"place\"...",
        needs: Needs::Values,
        compile: |arguments| {
            let (subject, places) = (arguments.capture()?, arguments.choices(&PLACES)?);
            let judge = of_value(subject, move |trace, value| {
                trace.provenance(value).map(|it| places.contains(&it)).into()
            });
            Ok((judge, Hint::Nothing))
        },
    },
    Kind {
        name: "imported",
        usage: "@capture",
        needs: Needs::Values,
        compile: |arguments| {
            let subject = arguments.capture()?;
            Ok((
                of_value(subject, |trace, value| trace.is_imported(value)),
                Hint::Imported(subject),
            ))
        },
    },
    Kind {
        name: "equals",
        usage: "@capture CONSTANT",
        needs: Needs::Values,
        compile: |arguments| {
            let (subject, constants) = (arguments.capture()?, arguments.constants()?);
            let judge = of_value(subject, move |trace, value| {
                Truth::any(&constants, |it| trace.equals(value, it))
            });
            Ok((judge, Hint::Nothing))
        },
    },
    Kind {
        name: "truthy",
        usage: "@capture",
        needs: Needs::Values,
        compile: |it| {
            Ok((of_value(it.capture()?, |trace, value| trace.is_truthy(value)), Hint::Nothing))
        },
    },
    Kind {
        name: "text-matches",
        usage: "@capture \"regex\"",
        needs: Needs::Values,
        compile: |arguments| {
            let (subject, regexes) = (arguments.capture()?, arguments.regexes()?);
            let hint = Hint::Text(
                regexes.patterns.iter().map(|it| Vec::from_iter(required_word(it))).collect(),
            );
            let judge = of_value(subject, move |trace, value| {
                trace
                    .known_text(value)
                    .map(|text| text.is_some_and(|it| regexes.is_match(&it)))
                    .into()
            });
            Ok((judge, hint))
        },
    },
    Kind {
        name: "starts-program",
        usage: "@capture \"program\"...",
        needs: Needs::Values,
        compile: |arguments| {
            let (subject, programs) = (arguments.capture()?, arguments.strings()?);
            let hint = Hint::Text(programs.iter().map(|program| words_in(program)).collect());
            Ok((
                of_value(subject, move |trace, value| trace.starts_program(value, &programs)),
                hint,
            ))
        },
    },
    Kind {
        name: "same",
        usage: "@capture @other",
        needs: Needs::Values,
        compile: |arguments| {
            let (left, right) = (arguments.capture()?, arguments.capture()?);
            let judge = decides(move |solver, bindings| {
                solver.any_value(bindings[left.0], |solver, left| {
                    solver.any_value(bindings[right.0], |solver, right| {
                        solver.trace.is_same(left, right)
                    })
                })
            });
            Ok((judge, Hint::Nothing))
        },
    },
    Kind {
        name: "escapes",
        usage: "@capture [\"name\"...]",
        needs: Needs::Run,
        compile: |arguments| {
            let (subject, known) =
                (arguments.capture()?, arguments.optional_names()?.unwrap_or_default());
            Ok((of_value(subject, move |trace, value| trace.escapes(value, &known)), Hint::Nothing))
        },
    },
];

fn by_name(
    arguments: &mut Arguments,
    usage: NameUse,
    test: for<'a> fn(&mut Trace<'a>, Fact<'a>, &[NamePattern]) -> Truth,
) -> Compiled {
    let (subject, names) = (arguments.capture()?, arguments.names()?);
    let hint = Hint::Names(subject, usage, names.clone());
    Ok((of_value(subject, move |trace, value| test(trace, value, &names)), hint))
}

/// The longest run of word characters that every match of a regex has, if that is long enough.
fn required_word(regex: &str) -> Option<WordPattern> {
    fn literals(hir: &Hir) -> Vec<&[u8]> {
        match hir.kind() {
            HirKind::Literal(literal) => vec![&literal.0],
            HirKind::Capture(group) => literals(&group.sub),
            HirKind::Concat(parts) => parts.iter().flat_map(literals).collect(),
            _ => Vec::new(),
        }
    }
    let hir = regexes::parse(regex)?;
    let runs = literals(&hir)
        .into_iter()
        .flat_map(words)
        .filter(|word| word.len() >= 4 && !word.iter().any(u8::is_ascii_digit));
    Some(WordPattern::Glob(vec![
        Box::default(),
        runs.max_by_key(|word| word.len())?.into(),
        Box::default(),
    ]))
}
