//! Predicates that read the project's own package.

use testvet_python::{Cause, Definition, Node, Package, Sought, Truth};

use super::{
    Arguments, Binding, Compiled, Kind, Needs, Requirement, kind, of_code, of_two, searches,
};

pub(super) const KINDS: &[Kind] = &[
    kind("refers-to", "@capture @new", Needs::File, |it| {
        finds_definition(it, |package, code| package.definition_of(code))
    }),
    kind("class-of", "@capture @new", Needs::File, |it| {
        finds_definition(it, |package, code| package.class_of(code))
    }),
    kind("member-of", "@owner @name @new", Needs::File, member_of),
    kind("undefined", "@attribute", Needs::File, |it| {
        Ok(of_code(it.capture()?, |suite, code| suite.package().is_undefined(code).into()))
    }),
    kind("made-by", "@capture \"name\"...", Needs::File, |arguments| {
        let (subject, names) = (arguments.capture()?, arguments.names()?);
        Ok(of_code(subject, move |suite, code| suite.package().is_made_by(code, &names)))
    }),
    kind("uses", "@capture \"name\"...", Needs::Syntax, |arguments| {
        let (subject, names) = (arguments.capture()?, arguments.names()?);
        let own = names.clone();
        arguments.sift(subject, move |code, _| code.names_that_may_fit(&own).next().is_some());
        Ok(of_code(subject, move |suite, code| suite.package().uses(code, &names).into()))
    }),
    kind("elsewhere", "@name \"use\"...", Needs::File, |arguments| {
        let (name, uses) = (arguments.capture()?, arguments.choices(&Sought::OF_ATTRIBUTES)?);
        Ok(of_code(name, move |suite, name| {
            uses.iter().any(|&it| suite.package().is_elsewhere(name.text(), it)).into()
        }))
    }),
    kind("imports-spell", "\"word\"...", Needs::File, |it| {
        super::suite::any_word(it, |suite, word| suite.package().imports_spell(word))
    }),
    kind("may-reach", "@capture @definition", Needs::File, |it| {
        of_two(it, |package, from, to| {
            Definition::headed_by(to).map(|to| package.may_reach(from, to)).into()
        })
    }),
    kind("copied-by", "@target @name @import @module [@only-module]", Needs::File, copied_by),
    kind("only-calls-mocks", "@definition [@new]", Needs::File, |arguments| {
        super::suite::gives_code(arguments, |suite, test| suite.package().sole_call_of_a_mock(test))
    }),
    kind("mock-held-at", "@patch @new", Needs::File, |it| {
        finds_each(it, |package, patch| Some(package.holders_of_mock(patch)))
    }),
    kind("used-at", "@capture @new", Needs::File, |it| {
        finds_each(it, |package, code| Some(package.uses_of_value(code)))
    }),
    kind("remembers", "@definition", Needs::File, |it| {
        super::suite::of_definition(it.capture()?, |suite, function| {
            suite.package().remembers(function).into()
        })
    }),
    kind("handed-to", "@definition @argument @call", Needs::Syntax, handed_to),
    kind("passed-on-to", "@argument @new", Needs::File, |arguments| {
        arguments.require(Requirement::LeavesTheSuite);
        finds_each(arguments, |package, argument| package.passes_on(argument))
    }),
    kind("called-at", "@argument @new", Needs::File, |arguments| {
        arguments.require(Requirement::LeavesTheSuite);
        finds_each(arguments, |package, argument| package.calls_of(argument))
    }),
];

fn finds_definition(
    arguments: &mut Arguments,
    find: for<'a> fn(Package<'_, 'a>, Node<'a>) -> Option<Definition<'a>>,
) -> Compiled {
    arguments.require(Requirement::LeavesTheSuite);
    finds_each(arguments, move |package, code| Some(vec![find(package, code)?.node()]))
}

fn member_of(arguments: &mut Arguments) -> Compiled {
    let (owner, name, gives) =
        (arguments.capture()?, arguments.capture()?, Some(arguments.new_capture()?));
    arguments.require(Requirement::LeavesTheSuite);
    Ok(searches(move |solver, bindings, next| {
        let code = |capture| bindings.get(capture)?.node;
        let both = code(owner).zip(code(name));
        let found = both.and_then(|(owner, name)| solver.suite.package().member_of(owner, name));
        let Some(found) = found else { return Truth::Unknown };
        solver.go_on_with(gives, Binding::code(found.node(), None), bindings, next)
    }))
}

fn copied_by(arguments: &mut Arguments) -> Compiled {
    let (target, name) = (arguments.capture()?, arguments.capture()?);
    let (import, module, only) =
        (arguments.new_capture()?, arguments.new_capture()?, arguments.optional_new());
    arguments.require(Requirement::LeavesTheSuite);
    Ok(searches(move |solver, bindings, next| {
        let code = |capture| bindings.get(capture)?.node;
        let name = code(name).filter(|&it| Some(it) != code(target));
        let Some(found) = code(target).and_then(|it| solver.suite.package().importer_of(it, name))
        else {
            return Truth::Unknown;
        };
        if found.in_doubt.is_some_and(|it| solver.trace.doubts(Cause::Reach, it.name())) {
            return Truth::Unknown;
        }
        let (binder, words) = (Binding::code(found.binder, None), solver.say(found.module.into()));
        let mut bindings = bindings.copy();
        bindings.set(import, Some(&binder));
        bindings.set(module, Some(&words));
        solver.go_on_with(only.filter(|_| found.is_the_one_to_patch), words, &bindings, next)
    }))
}

/// A predicate that binds a capture to each piece of code that `find` gives, and is unknown with `None`.
fn finds_each(
    arguments: &mut Arguments,
    find: impl for<'a> Fn(Package<'_, 'a>, Node<'a>) -> Option<Vec<Node<'a>>> + Send + Sync + 'static,
) -> Compiled {
    let (subject, gives) = (arguments.capture()?, Some(arguments.new_capture()?));
    Ok(searches(move |solver, bindings, next| {
        match bindings.get(subject).and_then(|it| find(solver.suite.package(), it.node?)) {
            Some(all) => Truth::any(all, |code| {
                solver.go_on_with(gives, Binding::code(code, None), bindings, next)
            }),
            None => Truth::Unknown,
        }
    }))
}

fn handed_to(arguments: &mut Arguments) -> Compiled {
    let (subject, given, taker) =
        (arguments.capture()?, arguments.new_capture()?, arguments.new_capture()?);
    arguments.sift(subject, |node, _| {
        Definition::headed_by(node).is_none_or(|it| node.module().may_use(it.name()))
    });
    Ok(searches(move |solver, bindings, next| {
        let function = bindings.get(subject).and_then(|it| Definition::headed_by(it.node?));
        let Some(all) = function.and_then(|it| solver.suite.package().handovers(it)) else {
            return Truth::Unknown;
        };
        Truth::any(all, |(argument, call)| {
            let (argument, mut bindings) = (Binding::code(argument, None), bindings.copy());
            bindings.set(given, Some(&argument));
            solver.go_on_with(Some(taker), Binding::code(call, None), &bindings, next)
        })
    }))
}
