//! The xunit-style set-up and teardown functions, which pytest and unittest call by their names.

use super::{FixtureScope, Suite};
use crate::project::is_used;
use crate::syntax::{Definition, Field, Module};

/// The names of a set-up function, and of the teardown that goes with it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Pair {
    setup: &'static [&'static [u8]],
    teardown: &'static [&'static [u8]],
    scope: FixtureScope,
}

pub(super) const MODULE: Pair = Pair {
    setup: &[b"setUpModule", b"setup_module"],
    teardown: &[b"tearDownModule", b"teardown_module"],
    scope: FixtureScope::Module,
};
pub(super) const FUNCTION: Pair = Pair {
    setup: &[b"setup_function"],
    teardown: &[b"teardown_function"],
    scope: FixtureScope::Function,
};
pub(super) const CLASS: Pair =
    Pair { setup: &[b"setup_class"], teardown: &[b"teardown_class"], scope: FixtureScope::Class };
pub(super) const METHOD: Pair = Pair {
    setup: &[b"setup_method"],
    teardown: &[b"teardown_method"],
    scope: FixtureScope::Function,
};
pub(super) const UNITTEST_CLASS: Pair =
    Pair { setup: &[b"setUpClass"], teardown: &[b"tearDownClass"], scope: FixtureScope::Class };
pub(super) const UNITTEST: Pair =
    Pair { setup: &[b"setUp"], teardown: &[b"tearDown"], scope: FixtureScope::Function };
pub(super) const UNITTEST_ASYNC: Pair =
    Pair { setup: &[b"asyncSetUp"], teardown: &[b"asyncTearDown"], scope: FixtureScope::Function };
const PAIRS: [Pair; 7] =
    [MODULE, FUNCTION, CLASS, METHOD, UNITTEST_CLASS, UNITTEST, UNITTEST_ASYNC];

/// Whether pytest or unittest calls a function of this name around tests.
pub(super) fn is_hook(name: &[u8]) -> bool {
    Hook::scope_of(name).is_some()
}

/// An xunit-style set-up function and its teardown. Either may be missing.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Hook<'a> {
    pub(crate) setup: Option<Definition<'a>>,
    pub(crate) teardown: Option<Definition<'a>>,
    pub(crate) scope: FixtureScope,
    /// unittest runs `tearDown` before any cleanup, whenever that was added.
    pub(crate) precedes_cleanups: bool,
}

impl Hook<'_> {
    pub(crate) fn scope_of(name: &[u8]) -> Option<FixtureScope> {
        let pair = PAIRS.iter().find(|it| it.setup.contains(&name) || it.teardown.contains(&name));
        Some(pair?.scope)
    }

    pub(crate) fn is_teardown(name: &[u8]) -> bool {
        PAIRS.iter().any(|it| it.teardown.contains(&name))
    }
}

impl<'a> Suite<'a> {
    /// The name of the hook that a function runs as: its own, or that of one which a framework calls it from.
    pub(crate) fn hook_name(&self, function: Definition<'a>) -> &'a [u8] {
        let is_called =
            function.class().is_some_and(|it| self.is_called_by_framework(function, it));
        if is_called { UNITTEST_CLASS.setup[0] } else { function.name() }
    }

    pub(crate) fn hook_scope(&self, function: Definition<'a>) -> Option<FixtureScope> {
        Hook::scope_of(self.hook_name(function))
    }

    /// The methods of a class that its framework calls from `setUpClass`.
    pub(super) fn framework_hooks(&self, class: Definition<'a>) -> impl Iterator<Item = Hook<'a>> {
        let names = self.models.class_set_ups.iter();
        let methods = names.filter_map(move |it| self.method(class, it.as_bytes()));
        methods.filter(move |&it| self.is_called_by_framework(it, class)).map(|method| Hook {
            setup: Some(method),
            teardown: None,
            scope: FixtureScope::Class,
            precedes_cleanups: false,
        })
    }

    /// Whether a method is one of the `class-set-ups`, and surely runs once, after the class's own `setUpClass`.
    fn is_called_by_framework(&self, method: Definition<'a>, class: Definition<'a>) -> bool {
        let (name, caller) = (method.name(), UNITTEST_CLASS.setup[0]);
        let keeps_the_order = |other: Definition<'a>| {
            let last = other.node().child(Field::Body).and_then(|it| it.children().last());
            let ends_in_its_base =
                last.is_some_and(|it| is_used(other.module(), caller, it.range()));
            (other.name() == name || !other.spells(name))
                && (other.name() != caller || ends_in_its_base)
        };
        self.models.class_set_ups.iter().any(|it| it.as_bytes() == name)
            && method.node().has_decorator(b"classmethod")
            && self.is_followed(method)
            && self.methods_of(class).all(keeps_the_order)
    }

    /// The teardown of a class that goes with one of its set-up methods.
    pub(crate) fn teardown_for(
        &self,
        class: Definition<'a>,
        setup: &[u8],
    ) -> Option<Definition<'a>> {
        let pair = PAIRS.iter().find(|it| it.setup.contains(&setup))?;
        let teardown = pair.teardown.iter().find_map(|name| self.method(class, name));
        teardown.filter(|&it| self.is_followed(it))
    }

    /// A class's teardown that doesn't call the one of a base in the project, and that one.
    pub(crate) fn skipped_teardown(
        &self,
        class: Definition<'a>,
    ) -> Option<(Definition<'a>, Definition<'a>)> {
        [UNITTEST, UNITTEST_ASYNC, METHOD].into_iter().find_map(|pair| {
            let own = self.teardown_for(class, pair.setup[0])?;
            let ancestry = self.ancestry(class);
            let bases = ancestry.classes.iter().skip_while(|&&it| Some(it) != own.class()).skip(1);
            let mut members = bases.filter_map(|&it| self.resolver.own_member(it, own.name()));
            let skipped = members.next()?.definition()?;
            let calls_it = is_used(own.module(), own.name(), own.node().range());
            (!calls_it).then_some((own, skipped))
        })
    }

    pub(super) fn module_hook(&self, module: &'a Module, pair: Pair) -> Option<Hook<'a>> {
        self.hook(pair, |name| self.resolver.global(module, name)?.definition())
    }

    pub(super) fn class_hook(&self, class: Definition<'a>, pair: Pair) -> Option<Hook<'a>> {
        self.hook(pair, |name| self.method(class, name).filter(|&it| self.is_followed(it)))
    }

    fn hook(
        &self,
        pair: Pair,
        find: impl Fn(&'a [u8]) -> Option<Definition<'a>>,
    ) -> Option<Hook<'a>> {
        let first = |names: &[&'a [u8]]| {
            names.iter().find_map(|name| find(name)).filter(|&it| !self.is_fixture(it))
        };
        let (setup, teardown) = (first(pair.setup), first(pair.teardown));
        if setup.is_none() && teardown.is_none() {
            return None;
        }
        let precedes_cleanups = pair == UNITTEST || pair == UNITTEST_ASYNC;
        Some(Hook { setup, teardown, scope: pair.scope, precedes_cleanups })
    }
}
