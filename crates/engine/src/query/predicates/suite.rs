//! Predicates about how pytest sees a definition. None of them needs its body to be parsed.

use testvet_python::internal::{Definition, Reach, Reason, Suite, Supplier, Truth, Verdict};
use testvet_python::words;

use super::text::words_in;
use super::{Arguments, Compiled, Hint, Kind, Needs, Span, of_outline};

const DEFINITION: &str = "@definition";
const REASONS: [(&str, Reason); 10] = [
    ("ignored", Reason::Ignored),
    ("nested", Reason::Nested),
    ("fixture", Reason::Fixture),
    ("opted-out", Reason::OptedOut),
    ("abstract", Reason::Abstract),
    ("name", Reason::Name),
    ("constructor", Reason::Constructor),
    ("shadowed", Reason::Shadowed),
    ("class", Reason::Class),
    ("file", Reason::File),
];
const REACHES: [(&str, Reach); 4] = [
    ("function", Reach::Function),
    ("fixtures", Reach::Fixtures),
    ("file", Reach::File),
    ("suite", Reach::Suite),
];
const SUPPLIERS: [(&str, &str); 5] = [
    ("itself", "itself"),
    ("fixture", "fixture"),
    ("parameter", "parameter"),
    ("patch", "patch"),
    ("unknown", "unknown"),
];

pub(super) const KINDS: &[Kind] = &[
    Kind {
        name: "collected",
        usage: DEFINITION,
        needs: Needs::File,
        compile: |it| {
            of_definition(it.capture()?, |suite, definition| {
                has_verdict(suite, definition, |it| it == Verdict::Collected)
            })
        },
    },
    Kind {
        name: "collected-as",
        usage: "@definition \"prefix\"",
        needs: Needs::File,
        compile: |arguments| {
            let (subject, prefixes) = (arguments.capture()?, arguments.strings()?);
            of_definition(subject, move |suite, definition| {
                prefixes.iter().any(|it| suite.is_collected_as(definition, it.as_bytes())).into()
            })
        },
    },
    Kind {
        name: "has-member",
        usage: "@definition \"name\"...",
        needs: Needs::Syntax,
        compile: |arguments| {
            let (subject, names) = (arguments.capture()?, arguments.strings()?);
            of_definition(subject, move |suite, definition| {
                let class =
                    if definition.is_class() { Some(definition) } else { definition.class() };
                class.map_or(Truth::No, |class| suite.has_member(class, &names))
            })
        },
    },
    Kind {
        name: "in-test-module",
        usage: "",
        needs: Needs::File,
        compile: |_| Ok(of_outline(&[], None, |suite, _| (suite.is_test_module(), None))),
    },
    Kind {
        name: "passed-over",
        usage: "@definition \"reason\"...",
        needs: Needs::File,
        compile: |arguments| {
            let (subject, reasons) = (arguments.capture()?, arguments.choices(&REASONS)?);
            of_definition(subject, move |suite, definition| {
                if !reasons.iter().any(|&it| suite.may_be_passed_over(definition, it)) {
                    return Truth::No;
                }
                let is_wanted =
                    |verdict| matches!(verdict, Verdict::PassedOver(it) if reasons.contains(&it));
                has_verdict(suite, definition, is_wanted)
            })
        },
    },
    Kind {
        name: "has-tests",
        usage: DEFINITION,
        needs: Needs::File,
        compile: |it| {
            of_definition(it.capture()?, |suite, definition| suite.has_tests(definition).into())
        },
    },
    Kind {
        name: "overrides",
        usage: DEFINITION,
        needs: Needs::Syntax,
        compile: |it| of_definition(it.capture()?, |suite, definition| suite.overrides(definition)),
    },
    Kind {
        name: "inherits",
        usage: "@definition \"name\"...",
        needs: Needs::Syntax,
        compile: |arguments| {
            let (subject, names) = (arguments.capture()?, arguments.names()?);
            of_definition(subject, move |suite, definition| {
                let class =
                    if definition.is_class() { Some(definition) } else { definition.class() };
                class.map_or(Truth::No, |class| suite.inherits(class, &names))
            })
        },
    },
    Kind {
        name: "parent",
        usage: "@definition [@new]",
        needs: Needs::Syntax,
        compile: |it| gives_definition(it, |_, definition| definition.parent()),
    },
    Kind {
        name: "replaced-by",
        usage: "@definition [@new]",
        needs: Needs::Syntax,
        compile: |it| {
            gives_definition(it, |suite, definition| {
                suite.replacement(definition).filter(|it| !it.is_spelt_as(definition))
            })
        },
    },
    Kind {
        name: "mentioned",
        usage: "@name \"function\"|\"fixtures\"|\"file\"|\"suite\"...",
        needs: Needs::Syntax,
        compile: |arguments| {
            let (subject, reaches) = (arguments.capture()?, arguments.choices(&REACHES)?);
            Ok(of_outline(&[subject], None, move |suite, spans| {
                let Span { module, range } = &spans[0];
                let name =
                    range.start..range.start + words(spans[0].text()).next().map_or(0, <[u8]>::len);
                (
                    Truth::any(&reaches, |&reach| suite.is_mentioned(module, name.clone(), reach)),
                    None,
                )
            }))
        },
    },
    Kind {
        name: "supplied-by",
        usage: "@parameter \"supplier\"... [@new]",
        needs: Needs::File,
        compile: supplied_by,
    },
    Kind {
        name: "path",
        usage: "\"regex\"",
        needs: Needs::File,
        compile: |arguments| {
            let regexes = arguments.regexes()?;
            Ok(of_outline(&[], None, move |suite, _| {
                (regexes.is_match(&suite.path_in_project()).into(), None)
            }))
        },
    },
    Kind {
        name: "file-mentioned",
        usage: "",
        needs: Needs::File,
        compile: |_| Ok(of_outline(&[], None, |suite, _| (suite.is_file_mentioned().into(), None))),
    },
];

fn definition_at<'a>(span: &Span<'a>) -> Option<Definition<'a>> {
    Definition::headed_at(span.module, span.range.start)
}

fn name_of(definition: Definition) -> Span {
    Span { module: definition.module, range: definition.name_range() }
}

fn of_definition(
    subject: super::Capture,
    test: impl for<'a> Fn(&Suite<'a>, Definition<'a>) -> Truth + Send + Sync + 'static,
) -> Compiled {
    Ok(of_outline(&[subject], None, move |suite, spans| {
        (definition_at(&spans[0]).map_or(Truth::No, |it| test(suite, it)), None)
    }))
}

/// A predicate that finds another definition, and gives its name.
fn gives_definition(
    arguments: &mut Arguments,
    find: for<'a> fn(&Suite<'a>, Definition<'a>) -> Option<Definition<'a>>,
) -> Compiled {
    let (subject, gives) = (arguments.capture()?, arguments.optional_new());
    Ok(of_outline(&[subject], gives, move |suite, spans| {
        let found = definition_at(&spans[0]).and_then(|it| find(suite, it));
        (found.is_some().into(), found.map(name_of))
    }))
}

/// Outside the checked file, only a function's own definitions have a verdict.
fn has_verdict<'a>(
    suite: &Suite<'a>,
    definition: Definition<'a>,
    test: impl Fn(Verdict) -> bool,
) -> Truth {
    if !std::ptr::eq(definition.module, suite.resolver.checked) && !definition.is_local() {
        return Truth::Unknown;
    }
    match suite.verdict(definition) {
        Verdict::Unknown => Truth::Unknown,
        verdict => test(verdict).into(),
    }
}

fn supplied_by(arguments: &mut Arguments) -> Compiled {
    let (subject, wanted, gives) =
        (arguments.capture()?, arguments.choices(&SUPPLIERS)?, arguments.optional_new());
    let is_patch = wanted == ["patch"];
    let (judge, mut hint) = of_outline(&[subject], gives, move |suite, spans| {
        let offset = spans[0].range.start;
        let supplier = definition_at(&spans[0]).and_then(|function| match wanted[..] {
            // This one needs no look at marks and fixtures.
            ["patch"] => suite.injected(function, offset).map(Supplier::Patch),
            _ => suite.supplier(function, offset),
        });
        let (name, source) = match supplier {
            None => return (Truth::No, None),
            Some(Supplier::Itself) => ("itself", None),
            Some(Supplier::Fixture) => ("fixture", None),
            Some(Supplier::Parameter(call)) => ("parameter", Some(call)),
            Some(Supplier::Patch(call)) => ("patch", Some(call)),
            Some(Supplier::Unknown) => ("unknown", None),
        };
        (
            wanted.contains(&name).into(),
            source.map(|it| Span { module: it.module, range: it.range() }),
        )
    });
    if let (true, Hint::Outline { words, .. }) = (is_patch, &mut hint) {
        *words = Some(vec![words_in("patch")]);
    }
    Ok((judge, hint))
}
