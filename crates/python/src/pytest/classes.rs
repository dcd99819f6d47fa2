//! A class's bases, and what it inherits.

use std::cell::OnceCell;
use std::rc::Rc;

use bstr::ByteSlice;

use super::Suite;
use crate::limits::MAX_ANCESTORS;
use crate::project::names::{NamePattern, QualifiedName};
use crate::project::{Imported, Meaning};
use crate::syntax::{Definition, Field, Kind, Node};
use crate::truth::Truth;

/// How the names start of the standard library's usual bases that have `__init__` or `__new__`.
const BRING_A_CONSTRUCTOR: &str = "argparse. collections.Counter collections.OrderedDict collections.User \
    collections.defaultdict datetime. enum. http. io. json. logging. multiprocessing. pathlib. queue. \
    socket. socketserver. threading. types.SimpleNamespace typing.NamedTuple";

#[derive(Default)]
pub(crate) struct Ancestry<'a> {
    /// The class and its bases in the project, in the order that attributes are looked up.
    pub(crate) classes: Vec<Definition<'a>>,
    /// The bases from outside the project. One that is computed has an empty path.
    pub(crate) foreign: Vec<Imported>,
    /// The bases by which it gets into the library under test, whose code is not followed.
    library_bases: Vec<Definition<'a>>,
    /// The mixins that come after `unittest.TestCase` in that order.
    after_test_case: Vec<Definition<'a>>,
    /// It has a metaclass or a decorator that may add or rename members.
    is_altered: bool,
    is_abstract: OnceCell<bool>,
    member_names: OnceCell<Vec<&'a [u8]>>,
}

impl<'a> Ancestry<'a> {
    /// Whether `TestCase`'s own empty method, which calls no other, takes the place of a base's.
    pub(crate) fn hides(&self, base: Definition<'a>, method: &[u8]) -> bool {
        self.after_test_case.contains(&base)
            && matches!(method, b"setUp" | b"tearDown" | b"setUpClass" | b"tearDownClass")
    }

    /// Adds the next base in a class's header, with all that it inherits.
    fn add_base(&mut self, base: Definition<'a>, inherited: &Self, is_followed: bool) {
        self.place_mixins(inherited);
        // A shared base comes after all that derive from it.
        self.classes.retain(|earlier| !inherited.classes.contains(earlier));
        self.classes.extend(&inherited.classes);
        self.classes.truncate(MAX_ANCESTORS);
        if is_followed {
            self.library_bases.retain(|it| !inherited.library_bases.contains(it));
            self.library_bases.extend(&inherited.library_bases);
        } else {
            self.library_bases.push(base);
        }
        self.is_altered |= inherited.is_altered;
        for base in &inherited.foreign {
            self.add_foreign(base);
        }
    }

    fn add_unseen_base(&mut self, base: &Imported) {
        // It may derive from `TestCase`, which then comes after all bases so far.
        self.after_test_case.clear();
        self.add_foreign(base);
    }

    fn add_foreign(&mut self, base: &Imported) {
        if !self.foreign.iter().any(|known| known.path == base.path) {
            self.foreign.push(base.clone());
        }
    }

    /// Notes which classes of the next base come after `TestCase`.
    fn place_mixins(&mut self, next: &Self) {
        let is_plain = |it: &Imported| it.is_standard() && !is_named_as_test_case(it);
        let mixins = if !next.foreign.iter().all(is_plain) {
            // As with a base that can't be seen.
            self.after_test_case.clear();
            &next.after_test_case
        } else if self.foreign.iter().any(|it| it.path.ends_with(b"TestCase")) {
            &next.classes
        } else {
            return;
        };
        self.after_test_case.extend(mixins.iter().filter(|it| !self.classes.contains(it)));
    }

    /// Whether the class has no members but those that the project's code gives it.
    pub(crate) fn is_all_seen(&self) -> bool {
        self.foreign.is_empty() && !self.is_altered
    }
}

/// Whether a class that can't be seen is named as a `unittest.TestCase` would be.
fn is_named_as_test_case(base: &Imported) -> bool {
    let name = base.last_part();
    name.contains_str("Test") && !name.ends_with(b"Mixin") || name.ends_with(b"Case")
}

impl<'a> Suite<'a> {
    pub(crate) fn ancestry(&self, class: Definition<'a>) -> Rc<Ancestry<'a>> {
        self.known.ancestries.get(class, || Rc::new(self.find_ancestry(class)))
    }

    fn find_ancestry(&self, class: Definition<'a>) -> Ancestry<'a> {
        let has_metaclass =
            class.metaclass().is_some_and(|it| !it.last_name().ends_with(b"ABCMeta"));
        let mut found = Ancestry { is_altered: has_metaclass, ..Ancestry::default() };
        for base in class.bases() {
            match self.meaning_of_base(base) {
                Meaning::Definition(base) if base.is_class() => {
                    found.add_base(base, &self.ancestry(base), self.is_followed(base))
                }
                Meaning::Imported(base) => found.add_unseen_base(&base),
                _ => found.add_unseen_base(&Imported { path: Vec::new(), place: None }),
            }
        }
        found.classes.insert(0, class);
        found
    }

    fn meaning_of_base(&self, mut base: Node<'a>) -> Meaning<'a> {
        if base.kind() == Kind::Subscript {
            base = base.child(Field::Value).unwrap_or(base);
        }
        match self.resolver.meaning(base) {
            helper @ Meaning::Definition(_) => helper,
            _ => self.resolver.meaning_in_project(base),
        }
    }

    /// What an attribute of a class is, if the project has it.
    pub(crate) fn member(&self, class: Definition<'a>, name: &'a [u8]) -> Option<Meaning<'a>> {
        let ancestry = self.ancestry(class);
        let mut bases = ancestry.classes.iter().filter(|&&base| !ancestry.hides(base, name));
        bases.find_map(|&base| self.resolver.own_member(base, name))
    }

    /// The same for the class itself, which also has its metaclass's members.
    pub(crate) fn member_of_class_object(
        &self,
        class: Definition<'a>,
        name: &'a [u8],
    ) -> Option<Meaning<'a>> {
        self.member(class, name).or_else(|| {
            let metaclass = self.ancestry(class).classes.iter().find_map(|it| it.metaclass())?;
            self.member(self.resolver.meaning_in_project(metaclass).definition()?, name)
        })
    }

    pub(crate) fn method(&self, class: Definition<'a>, name: &'a [u8]) -> Option<Definition<'a>> {
        self.member(class, name)?.definition().filter(|it| !it.is_class())
    }

    /// The methods that a class defines or inherits in the project, sorted by name.
    pub(crate) fn methods_of(&self, class: Definition<'a>) -> impl Iterator<Item = Definition<'a>> {
        self.member_names(class).into_iter().filter_map(move |name| self.method(class, name))
    }

    /// The names that a class and its bases in the project bind, sorted.
    pub(crate) fn member_names(&self, class: Definition<'a>) -> Vec<&'a [u8]> {
        let ancestry = self.ancestry(class);
        let find = || {
            let mut names: Vec<_> =
                ancestry.classes.iter().flat_map(|it| it.node().bound_names()).collect();
            names.sort_unstable();
            names.dedup();
            names
        };
        ancestry.member_names.get_or_init(find).clone()
    }

    pub(crate) fn is_unittest(&self, class: Definition<'a>) -> Truth {
        Truth::any(&self.ancestry(class).foreign, |base| {
            let is_named = Truth::from(is_named_as_test_case(base));
            if base.is_standard() { is_named } else { is_named.or(Truth::Unknown) }
        })
    }

    /// Whether a class has a base with one of these names, at any distance.
    pub fn inherits(&self, class: Definition<'a>, names: &[NamePattern]) -> Truth {
        let ancestry = self.ancestry(class);
        let own = Truth::any(&ancestry.classes[1..], |base| {
            QualifiedName::defined(self.resolver.project, base.node()).matches_any(names)
        });
        own.or(Truth::any(&ancestry.foreign, |base| {
            let is_named = QualifiedName::imported(&base.path).matches_any(names);
            if base.is_standard() { is_named } else { is_named.or(Truth::Unknown) }
        }))
    }

    /// Whether a class has a base whose code is not followed, other than Python's own and `known`.
    pub(crate) fn has_unseen_base(&self, class: Definition<'a>, known: &[NamePattern]) -> bool {
        let ancestry = self.ancestry(class);
        let is_known = |base: &Imported| {
            base.is_standard() || QualifiedName::imported(&base.path).is_any_of(known)
        };
        let is_named = |base: &Definition<'a>| {
            QualifiedName::defined(self.resolver.project, base.node()).is_any_of(known)
        };
        !ancestry.library_bases.iter().all(is_named)
            || !ancestry.foreign.iter().all(is_known)
            || self.wraps_its_tests(class)
    }

    /// The names of all a class's bases, each with whether its code is in the project.
    pub(crate) fn base_names(&self, class: Definition<'a>) -> Vec<(QualifiedName, bool)> {
        let ancestry = self.ancestry(class);
        let own = ancestry.classes.iter().skip(1);
        let own = own.map(|it| (QualifiedName::defined(self.resolver.project, it.node()), true));
        let foreign = ancestry.foreign.iter().filter(|base| !base.is_standard());
        own.chain(foreign.map(|base| (QualifiedName::imported(&base.path), false))).collect()
    }

    /// Whether a `TestCase` overrides a method through which unittest runs each test.
    fn wraps_its_tests(&self, class: Definition<'a>) -> bool {
        let runners = [&b"run"[..], b"__call__", b"_callTestMethod"];
        self.is_unittest(class).is_yes()
            && runners.into_iter().any(|name| self.member(class, name).is_some())
    }

    /// Whether a metaclass, or a base's `__init_subclass__`, may change what the class holds.
    pub(super) fn is_altered(&self, class: Definition<'a>) -> bool {
        self.ancestry(class).is_altered || self.member(class, b"__init_subclass__").is_some()
    }

    /// Whether a method takes the place of a base's.
    pub fn overrides(&self, method: Definition<'a>) -> Truth {
        let Some(class) = method.class() else { return Truth::No };
        let ancestry = self.ancestry(class);
        let has_it =
            |base: &Definition<'a>| self.resolver.own_member(*base, method.name()).is_some();
        if ancestry.classes[1..].iter().any(has_it) {
            return Truth::Yes;
        }
        let is_known = |base: &Imported| {
            matches!(&base.path[..], b"builtins.object" | b"abc.ABC" | b"typing.Generic")
                || base.is_standard() && is_named_as_test_case(base)
        };
        if ancestry.foreign.iter().all(is_known) { Truth::No } else { Truth::Unknown }
    }

    /// Whether a class or a base in the project binds one of some names.
    pub fn has_member(&self, class: Definition<'a>, names: &[String]) -> Truth {
        let own = self.member_names(class);
        if names.iter().any(|name| own.contains(&name.as_bytes())) {
            return Truth::Yes;
        }
        if self.is_altered(class) { Truth::Unknown } else { Truth::No }
    }

    /// Whether a class has an `__init__` or `__new__` other than `object`'s.
    pub(super) fn has_constructor(&self, class: Definition<'a>) -> bool {
        let ancestry = self.ancestry(class);
        let brings_one = |base: &Imported| match base.path.strip_prefix(b"builtins.") {
            Some(name) => name != b"object",
            None => BRING_A_CONSTRUCTOR.split(' ').any(|it| base.path.starts_with(it.as_bytes())),
        };
        let writes_one = |decorator: Node<'a>| {
            let callee =
                self.resolver.meaning(decorator.child(Field::Function).unwrap_or(decorator));
            matches!(callee, Meaning::Imported(it) if it.path == b"dataclasses.dataclass")
                && decorator.argument("init", None).is_none_or(|it| it.kind() != Kind::False)
        };
        [&b"__init__"[..], b"__new__"].iter().any(|name| self.member(class, name).is_some())
            || ancestry.foreign.iter().any(brings_one)
            || ancestry.classes.iter().any(|base| base.decorators().any(writes_one))
    }

    pub(super) fn is_abstract(&self, class: Definition<'a>) -> bool {
        let ancestry = self.ancestry(class);
        let is_checked = ancestry.foreign.iter().any(|base| base.path == b"abc.ABC")
            || ancestry.classes.iter().any(|base| base.metaclass().is_some());
        let is_abstract = |name| {
            self.method(class, name).is_some_and(|it| it.node().has_decorator(b"abstractmethod"))
        };
        let find = || self.member_names(class).into_iter().any(is_abstract);
        is_checked && *ancestry.is_abstract.get_or_init(find)
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{definition, with_suite};
    use super::*;

    #[test]
    fn bases_are_found_through_reexports_of_the_library() {
        let test = "import shop, far\nclass A(shop.Base): pass\nclass B(far.Thing): pass\n\
            class C(C, dict): pass";
        let base = "import unittest as u\nclass Base(u.TestCase): pass";
        let files = [
            ("tests/test_a.py", test),
            ("shop/__init__.py", "from .b import *"),
            ("shop/b.py", base),
        ];
        with_suite(&files, |suite| {
            let answers = ["A", "B", "C"].map(|name| suite.is_unittest(definition(&suite, name)));
            assert_eq!(answers, [Truth::Yes, Truth::Unknown, Truth::Unknown]);
            assert!(suite.has_unseen_base(definition(&suite, "A"), &[]));
        });
    }
}
