//! Predicates about what is written where.

use testvet_python::Fact;
use testvet_python::{Trace, Truth};

use super::{
    Arguments, Binding, Bindings, Capture, Compiled, Kind, Needs, Requirement, Solver, decides,
    kind, searches,
};
use crate::query::tokens::Mistake;

pub(super) const KINDS: &[Kind] = &[
    kind("writes", "@capture @place [@value]", Needs::Step, writes),
    kind("place", "@owner-or-\"name\" [@key] @new", Needs::Values, |arguments| {
        let owner = Operand::read(arguments)?;
        let key = if arguments.remaining() > 1 { Some(arguments.capture()?) } else { None };
        let gives = Some(arguments.new_capture()?);
        Ok(searches(move |solver, bindings, next| {
            Truth::any(owner.values(solver, bindings), |owner| {
                let keys = match key.map(|key| bindings.get(key)) {
                    Some(Some(key)) => solver.values(key).into_iter().map(Some).collect(),
                    Some(None) => return Truth::Unknown,
                    None => vec![None],
                };
                Truth::any(keys, |key| {
                    let place = solver.trace.place(owner, key);
                    solver.go_on_with(gives, Binding::value(place, solver.step), bindings, next)
                })
            })
        }))
    }),
    kind("within", "@place @other-or-\"name\"...", Needs::Values, |arguments| {
        let (inner, outer) = (arguments.capture()?, Operand::read(arguments)?);
        Ok(decides(move |solver, bindings| {
            let outers = outer.values(solver, bindings);
            let is_within = match outer {
                Operand::Capture(_) => Trace::is_within,
                Operand::Names(_) => Trace::is_within_named,
            };
            solver.any_value(bindings.get(inner), |solver, inner| {
                Truth::any(&outers, |&it| is_within(solver.trace, inner, it))
            })
        }))
    }),
];

/// A capture, or some dotted names.
enum Operand {
    Capture(Capture),
    Names(Vec<String>),
}

impl Operand {
    fn read(arguments: &mut Arguments) -> Result<Self, Mistake> {
        match arguments.optional_capture() {
            Some(capture) => Ok(Self::Capture(capture)),
            None => arguments.strings().map(Self::Names),
        }
    }

    fn values<'a>(
        &self,
        solver: &mut Solver<'_, 'a>,
        bindings: &Bindings<'_, 'a>,
    ) -> Vec<Fact<'a>> {
        match self {
            Self::Capture(capture) => {
                bindings.get(*capture).map(|it| solver.values(it)).unwrap_or_default()
            }
            Self::Names(names) => names.iter().map(|name| solver.trace.named(name)).collect(),
        }
    }
}

fn writes(arguments: &mut Arguments) -> Compiled {
    let site = arguments.capture()?;
    if arguments.is_site(site) {
        arguments.require(Requirement::SiteWrites);
    }
    let (place, value) = (arguments.new_capture()?, arguments.optional_new());
    Ok(searches(move |solver, bindings, next| {
        let Some(Binding { node: Some(node), near: Some(near), .. }) = bindings.get(site) else {
            return Truth::Unknown;
        };
        Truth::any(solver.trace.writes(node, near), |(written, values)| {
            solver.go_on_with(
                Some(place),
                Binding::value(written, Some(near)),
                bindings,
                &mut |solver, bindings| {
                    if value.is_none() {
                        return next(solver, bindings);
                    }
                    // A removal writes no value.
                    Truth::any(values.iter().filter(|it| !it.is_unset()), |&it| {
                        solver.go_on_with(value, Binding::value(it, Some(near)), bindings, next)
                    })
                },
            )
        })
    }))
}
