//! Predicates that bind a capture to something that a value has or is.

use testvet_python::{Fact, Kind as NodeKind};
use testvet_python::{Trace, Truth};

use super::{Arguments, Binding, Capture, Compiled, Kind, Needs, Solver, decides, kind, searches};
use crate::query::tokens::Mistake;

const NEW: &str = "@capture @new";

pub(super) const KINDS: &[Kind] = &[
    kind("argument", "@call [\"keyword\"...] [POSITION] [@new]", Needs::Values, |arguments| {
        let (of, names, position) =
            (arguments.capture()?, arguments.optional_strings()?, arguments.position());
        if names.is_none() && position.is_none() {
            return Err(arguments.wrong());
        }
        bind_part(
            Part { of, names: names.unwrap_or_default(), position, source: Source::Argument },
            arguments,
        )
    }),
    kind("field", "@object \"name\" [POSITION] [@new]", Needs::Values, |it| {
        bind_part(field(it)?, it)
    }),
    kind("unset", "@object \"name\" [POSITION]", Needs::Values, |arguments| {
        let part = field(arguments)?;
        Ok(decides(move |solver, bindings| {
            let Some(subject) = bindings.get(part.of) else { return Truth::Unknown };
            Truth::any(part.values(solver, subject), |it| {
                it.map(|it| it.iter().any(|value| value.is_unset())).into()
            })
        }))
    }),
    kind("arguments", "@call @new", Needs::Values, |arguments| {
        let (of, gives) = (arguments.capture()?, Some(arguments.new_capture()?));
        Ok(searches(move |solver, bindings, next| {
            let Some(Binding { node: Some(call), near, .. }) = bindings.get(of) else {
                return Truth::Unknown;
            };
            let Some(all) = solver.trace.positional_arguments(call, near) else {
                return Truth::Unknown;
            };
            solver.go_on_with(gives, Binding::value(all, near), bindings, next)
        }))
    }),
    kind("value", NEW, Needs::Values, |it| bind_each(it, |_, value| Some(vec![value]))),
    kind("each-value", "@capture @new PREDICATE...", Needs::Values, each_value),
    kind("item", NEW, Needs::Values, |it| {
        bind_each(it, |trace, value| Some(trace.elements(value)))
    }),
    kind("owner", NEW, Needs::Values, |it| {
        bind_each(it, |trace, value| Some(vec![trace.owner(value)?]))
    }),
    kind("definition", "@capture [@new]", Needs::Values, |arguments| {
        let (of, gives) = (arguments.capture()?, arguments.optional_new());
        Ok(searches(move |solver, bindings, next| {
            solver.any_value(bindings.get(of), |solver, value| {
                match solver.trace.definition(value) {
                    Some(node) => {
                        solver.go_on_with(gives, Binding::code(node, None), bindings, next)
                    }
                    None => Truth::No,
                }
            })
        }))
    }),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Argument,
    Field,
}

/// An argument of a call, or a field of an object.
struct Part {
    of: Capture,
    names: Vec<String>,
    position: Option<usize>,
    source: Source,
}

impl Part {
    /// For each possible value of the subject, the values of its part, if they can be told.
    fn values<'a>(
        &self,
        solver: &mut Solver<'_, 'a>,
        subject: Binding<'a>,
    ) -> Vec<Option<Vec<Fact<'a>>>> {
        if let (Source::Argument, Some(call), None) = (self.source, subject.node, subject.value)
            && call.kind() == NodeKind::Call
        {
            return vec![solver.trace.argument(call, subject.near, &self.names, self.position)];
        }
        let mut parts = Vec::new();
        for value in solver.values(subject) {
            match self.source {
                Source::Argument => {
                    parts.push(solver.trace.creation_argument(value, &self.names, self.position))
                }
                // The calls that a rule names are known to it, so they don't hide an object's
                // fields.
                Source::Field => {
                    let trusted = &solver.queries.names;
                    parts.extend(
                        self.names
                            .iter()
                            .map(|name| solver.trace.field(value, name, self.position, trusted)),
                    );
                }
            }
        }
        parts
    }
}

fn field(arguments: &mut Arguments) -> Result<Part, Mistake> {
    Ok(Part {
        of: arguments.capture()?,
        names: arguments.strings()?,
        position: arguments.position(),
        source: Source::Field,
    })
}

fn bind_part(part: Part, arguments: &mut Arguments) -> Compiled {
    let gives = arguments.optional_new();
    Ok(searches(move |solver, bindings, next| {
        let Some(subject) = bindings.get(part.of) else { return Truth::Unknown };
        Truth::any(part.values(solver, subject), |values| {
            let Some(values) = values else { return Truth::Unknown };
            Truth::any(values.into_iter().filter(|value| !value.is_unset()), |value| {
                solver.go_on_with(gives, Binding::value(value, subject.near), bindings, next)
            })
        })
    }))
}

fn each_value(arguments: &mut Arguments) -> Compiled {
    let (of, gives) = (arguments.capture()?, Some(arguments.new_capture()?));
    let nested = arguments.predicates()?;
    Ok(decides(move |solver, bindings| {
        let Some(subject) = bindings.get(of) else { return Truth::Unknown };
        Truth::all(solver.values(subject), |value| {
            solver.go_on_with(
                gives,
                Binding::value(value, subject.near),
                bindings,
                &mut |solver, it| solver.all(&nested, it, &mut |_, _| Truth::Yes),
            )
        })
    }))
}

fn bind_each(
    arguments: &mut Arguments,
    parts: for<'a> fn(&mut Trace<'a>, Fact<'a>) -> Option<Vec<Fact<'a>>>,
) -> Compiled {
    let (of, gives) = (arguments.capture()?, Some(arguments.new_capture()?));
    Ok(searches(move |solver, bindings, next| {
        let near = bindings.get(of).and_then(|subject| subject.near);
        solver.any_value(bindings.get(of), |solver, value| {
            let Some(parts) = parts(solver.trace, value) else { return Truth::Unknown };
            Truth::any(parts, |part| {
                solver.go_on_with(gives, Binding::value(part, near), bindings, next)
            })
        })
    }))
}
