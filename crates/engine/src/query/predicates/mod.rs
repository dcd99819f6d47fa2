//! The predicates. `docs/predicates.md` says what each means, and a test keeps the two in step.
//!
//! A predicate is one [`Kind`]: its `compile` reads the arguments, and returns how to judge it.

mod ledger;
mod logic;
mod outcomes;
mod package;
mod parts;
mod places;
mod relations;
mod suite;
mod syntax;
mod test;
mod text;
mod values;

use testvet_python::{Fact, Node, Package, Suite, Trace, Truth};

pub(super) use self::text::is_spelt_alike;
use super::arguments::Arguments;
use super::bindings::{Binding, Bindings};
use super::compile::{Capture, Code, Needs};
use super::requirement::Requirement;
use super::solver::{Next, Solver};
use super::tokens::{Mistake, Token};
use crate::problem::suggestion;

/// Calls `next` once for each way in which a predicate holds.
pub(super) type Judge = Box<
    dyn for<'s, 'a> Fn(&mut Solver<'s, 'a>, &Bindings<'_, 'a>, Next<'_, 's, 'a>) -> Truth
        + Send
        + Sync,
>;

type Compiled = Result<Judge, Mistake>;

pub(super) struct Kind {
    pub(super) name: &'static str,
    /// Its arguments, as error messages show them.
    pub(super) usage: &'static str,
    pub(super) needs: Needs,
    pub(super) compile: fn(&mut Arguments) -> Compiled,
}

const fn kind(
    name: &'static str,
    usage: &'static str,
    needs: Needs,
    compile: fn(&mut Arguments) -> Compiled,
) -> Kind {
    Kind { name, usage, needs, compile }
}

fn all() -> impl Iterator<Item = &'static Kind> {
    [
        logic::KINDS,
        text::KINDS,
        syntax::KINDS,
        values::KINDS,
        parts::KINDS,
        places::KINDS,
        ledger::KINDS,
        relations::KINDS,
        test::KINDS,
        suite::KINDS,
        package::KINDS,
        outcomes::KINDS,
    ]
    .into_iter()
    .flatten()
}

#[cfg(test)]
fn names() -> impl Iterator<Item = &'static str> {
    all().map(|kind| kind.name)
}

/// The predicate that a name such as `#not-eq?` stands for, and whether it is negated.
pub(super) fn find(name: &Token) -> Result<(&'static Kind, bool), Mistake> {
    let written = name.text.trim_start_matches('#');
    let plain = written.strip_prefix("not-").unwrap_or(written);
    let is_negated = plain.len() < written.len();
    let bare = plain.strip_suffix('?');
    all().find(|kind| bare == Some(kind.name)).map(|kind| (kind, is_negated)).ok_or_else(|| {
        let prefix = if is_negated { "#not-" } else { "#" };
        let help = suggestion(name.text, all().map(|kind| format!("{prefix}{}?", kind.name)));
        Mistake::new(&name.span, format!("unknown predicate `{}`", name.text)).with_help(help)
    })
}

/// A predicate that may bind captures.
fn searches(
    judge: impl for<'s, 'a> Fn(&mut Solver<'s, 'a>, &Bindings<'_, 'a>, Next<'_, 's, 'a>) -> Truth
    + Send
    + Sync
    + 'static,
) -> Judge {
    Box::new(judge)
}

/// A predicate that binds nothing.
fn decides(
    test: impl for<'a> Fn(&mut Solver<'_, 'a>, &Bindings<'_, 'a>) -> Truth + Send + Sync + 'static,
) -> Judge {
    searches(move |solver, bindings, next| {
        let holds = test(solver, bindings);
        solver.go_on(holds, bindings, next)
    })
}

/// A predicate that holds if a test does for some value of a capture.
fn of_value(
    subject: Capture,
    test: impl for<'a> Fn(&mut Trace<'a>, Fact<'a>) -> Truth + Send + Sync + 'static,
) -> Judge {
    decides(move |solver, bindings| {
        solver.any_value(bindings.get(subject), |solver, value| test(solver.trace, value))
    })
}

/// A predicate about the code of a capture, whatever its value.
fn of_code(
    subject: Capture,
    test: impl for<'a> Fn(&Suite<'a>, Node<'a>) -> Truth + Send + Sync + 'static,
) -> Judge {
    decides(move |solver, bindings| match bindings.get(subject).and_then(|it| it.node) {
        Some(node) => test(solver.suite, node),
        None => Truth::Unknown,
    })
}

/// A predicate about the code of two captures.
fn of_two(
    arguments: &mut Arguments,
    holds: for<'a> fn(Package<'_, 'a>, Node<'a>, Node<'a>) -> Truth,
) -> Compiled {
    let subjects = [arguments.capture()?, arguments.capture()?];
    Ok(decides(move |solver, bindings| match subjects.map(|it| bindings.get(it)?.node) {
        [Some(first), Some(second)] => holds(solver.suite.package(), first, second),
        _ => Truth::Unknown,
    }))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_predicate_is_documented() {
        let page = include_str!("../../../../../docs/predicates.md");
        let missing: Vec<_> =
            super::names().filter(|name| !page.contains(&format!("#{name}?"))).collect();
        assert_eq!(missing, [""; 0]);
    }
}
