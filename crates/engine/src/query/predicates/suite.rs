//! Predicates about how pytest sees a definition.

use bstr::ByteSlice;
use testvet_python::{Definition, Node, Reach, Reason, Suite, Supplier, Truth, Verdict};

use super::{
    Arguments, Binding, Capture, Compiled, Judge, Kind, Needs, decides, kind, of_code, searches,
};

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
const REACHES: [(&str, Reach); 5] = [
    ("function", Reach::Function),
    ("fixtures", Reach::Fixtures),
    ("file", Reach::File),
    ("suite", Reach::Suite),
    ("package", Reach::Package),
];
const SUPPLIERS: [&str; 5] = ["itself", "fixture", "parameter", "patch", "unknown"];

pub(super) const KINDS: &[Kind] = &[
    kind("collected", DEFINITION, Needs::File, |it| {
        of_definition(it.capture()?, |suite, definition| {
            has_verdict(suite, definition, |it| it == Verdict::Collected)
        })
    }),
    kind("collected-as", "@definition \"prefix\"", Needs::File, |arguments| {
        let (subject, prefixes) = (arguments.capture()?, arguments.strings()?);
        of_definition(subject, move |suite, definition| {
            prefixes.iter().any(|it| suite.is_collected_as(definition, it.as_bytes())).into()
        })
    }),
    kind("has-member", "@definition \"name\"...", Needs::Syntax, |arguments| {
        let (subject, names) = (arguments.capture()?, arguments.strings()?);
        of_class(subject, move |suite, class| suite.has_member(class, &names))
    }),
    kind("in-test-module", "", Needs::File, |_| {
        Ok(decides(|solver, _| solver.suite.is_test_module()))
    }),
    kind("has-namesake", "", Needs::File, |_| {
        Ok(decides(|solver, _| solver.suite.resolver.project.has_namesake().into()))
    }),
    kind("passed-over", "@definition \"reason\"...", Needs::File, |arguments| {
        let (subject, reasons) = (arguments.capture()?, arguments.choices(&REASONS)?);
        of_definition(subject, move |suite, definition| {
            let is_wanted =
                |verdict| matches!(verdict, Verdict::PassedOver(it) if reasons.contains(&it));
            has_verdict(suite, definition, is_wanted)
        })
    }),
    kind("has-tests", DEFINITION, Needs::File, |it| {
        of_definition(it.capture()?, |suite, definition| suite.has_tests(definition).into())
    }),
    kind("overrides", DEFINITION, Needs::Syntax, |it| {
        of_definition(it.capture()?, |suite, definition| suite.overrides(definition))
    }),
    kind("inherits", "@definition \"name\"...", Needs::Syntax, |arguments| {
        let (subject, names) = (arguments.capture()?, arguments.names()?);
        of_class(subject, move |suite, class| suite.inherits(class, &names))
    }),
    kind("parent", "@definition [@new]", Needs::Syntax, |it| {
        gives_code(it, |_, definition| Some(definition.parent()?.node().name()))
    }),
    kind("replaced-by", "@definition [@new]", Needs::Syntax, |it| {
        gives_code(it, |suite, definition| {
            let code = |it: Definition| it.node().decorated().tidy_text().replace("'", "\"");
            let later = suite.replacement(definition).filter(|&it| code(it) != code(definition))?;
            Some(later.node().name())
        })
    }),
    kind("repeats", "@definition [@new]", Needs::File, |it| {
        gives_code(it, |suite, test| Some(suite.earlier_twin(test)?.node().name()))
    }),
    kind("knows-its-name", DEFINITION, Needs::File, |it| {
        of_definition(it.capture()?, |suite, test| suite.knows_its_name(test).into())
    }),
    kind("for-every-test", DEFINITION, Needs::File, |it| {
        of_definition(it.capture()?, |suite, fixture| suite.is_for_every_test(fixture).into())
    }),
    kind("pytest-option", "\"option\"...", Needs::File, |arguments| {
        let options = arguments.strings()?;
        Ok(decides(move |solver, _| options.iter().any(|it| solver.suite.has_option(it)).into()))
    }),
    kind("fails-on-warning", "\"class\"...", Needs::File, |arguments| {
        let classes = arguments.strings()?;
        Ok(decides(move |solver, _| {
            classes.iter().any(|it| solver.suite.fails_on_warning(it)).into()
        }))
    }),
    kind(
        "mentioned",
        "@name \"function\"|\"fixtures\"|\"file\"|\"suite\"|\"package\"...",
        Needs::Syntax,
        |arguments| {
            let (subject, reaches) = (arguments.capture()?, arguments.choices(&REACHES)?);
            Ok(of_code(subject, move |suite, node| {
                Truth::any(&reaches, |&it| suite.is_mentioned(node, it))
            }))
        },
    ),
    kind("conftest-spells", "\"word\"...", Needs::File, |it| {
        any_word(it, |suite, word| suite.conftest_spells(word))
    }),
    kind("project-spells", "\"word\"...", Needs::File, |it| {
        any_word(it, |suite, word| suite.project_spells(word))
    }),
    kind("supplied-by", "@parameter \"supplier\"... [@new]", Needs::File, supplied_by),
    kind("path", "\"regex\"", Needs::File, |arguments| {
        let regexes = arguments.regexes()?;
        Ok(decides(move |solver, _| regexes.is_match(&solver.suite.path_in_project()).into()))
    }),
    kind("file-mentioned", "", Needs::File, |_| {
        Ok(decides(|solver, _| solver.suite.is_file_mentioned().into()))
    }),
];

pub(super) fn of_definition(
    subject: Capture,
    test: impl for<'a> Fn(&Suite<'a>, Definition<'a>) -> Truth + Send + Sync + 'static,
) -> Compiled {
    Ok(of_code(subject, move |suite, code| {
        Definition::headed_by(code).map_or(Truth::No, |it| test(suite, it))
    }))
}

/// A predicate about a class, which may be given by one of its members.
fn of_class(
    subject: Capture,
    test: impl for<'a> Fn(&Suite<'a>, Definition<'a>) -> Truth + Send + Sync + 'static,
) -> Compiled {
    of_definition(subject, move |suite, definition| {
        let class = if definition.is_class() { Some(definition) } else { definition.class() };
        class.map_or(Truth::No, |class| test(suite, class))
    })
}

/// A predicate that holds if `find` gives `Some`, and binds a capture to any code in that.
fn finds_code(
    subject: Capture,
    gives: Option<Capture>,
    find: impl for<'a> Fn(&Suite<'a>, Node<'a>) -> Option<Option<Node<'a>>> + Send + Sync + 'static,
) -> Judge {
    searches(move |solver, bindings, next| {
        let Some(code) = bindings.get(subject).and_then(|it| it.node) else {
            return Truth::Unknown;
        };
        match find(solver.suite, code) {
            Some(Some(found)) => {
                solver.go_on_with(gives, Binding::code(found, None), bindings, next)
            }
            found => solver.go_on(found.is_some().into(), bindings, next),
        }
    })
}

/// A predicate that takes words, and holds if one of them is found.
pub(super) fn any_word(
    arguments: &mut Arguments,
    is_found: fn(&testvet_python::Suite, &[u8]) -> bool,
) -> Compiled {
    let words = arguments.strings()?;
    Ok(decides(move |solver, _| {
        let suite = solver.suite;
        let answer = || words.iter().any(|it| is_found(suite, it.as_bytes()));
        solver.sites.once(suite.resolver.checked, &words, answer).into()
    }))
}

/// A predicate that finds some code, given a definition.
pub(super) fn gives_code(
    arguments: &mut Arguments,
    find: for<'a> fn(&Suite<'a>, Definition<'a>) -> Option<Node<'a>>,
) -> Compiled {
    let (subject, gives) = (arguments.capture()?, arguments.optional_new());
    Ok(finds_code(subject, gives, move |suite, code| {
        Some(Some(find(suite, Definition::headed_by(code)?)?))
    }))
}

/// Outside the checked file, only a function's own definitions have a verdict.
fn has_verdict<'a>(
    suite: &Suite<'a>,
    definition: Definition<'a>,
    test: impl Fn(Verdict) -> bool,
) -> Truth {
    if !std::ptr::eq(definition.module(), suite.resolver.checked) && !definition.is_local() {
        return Truth::Unknown;
    }
    match suite.verdict(definition) {
        Verdict::Unknown => Truth::Unknown,
        verdict => test(verdict).into(),
    }
}

fn supplied_by(arguments: &mut Arguments) -> Compiled {
    let (subject, wanted, gives) = (
        arguments.capture()?,
        arguments.choices(&SUPPLIERS.map(|it| (it, it)))?,
        arguments.optional_new(),
    );
    Ok(finds_code(subject, gives, move |suite, parameter| {
        let function = Definition::headed_by(parameter)?;
        // It may have been captured with its type or its default.
        let name = parameter.leaves().next()?;
        let supplier = match wanted[..] {
            // This one needs no look at marks and fixtures.
            ["patch"] => Supplier::Patch(suite.injected(function, name)?),
            _ => suite.supplier(function, name)?,
        };
        let (name, call) = match supplier {
            Supplier::Itself => ("itself", None),
            Supplier::Fixture => ("fixture", None),
            Supplier::Parameter(call) => ("parameter", Some(call)),
            Supplier::Patch(call) => ("patch", Some(call)),
            Supplier::Unknown => ("unknown", None),
        };
        if wanted.contains(&name) { Some(call) } else { None }
    }))
}
