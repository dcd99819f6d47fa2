//! What a change to the checked file has to know first: what a name would mean at some place, and
//! whether anything depends on a definition's name or parameters.

use super::{FixtureScope, Subject, Suite, Supplier};
use crate::project::Sought;
use crate::project::names::{QualifiedName, is_builtin};
use crate::source::Import;
use crate::source::words::Context;
use crate::syntax::{Definition, Kind, Module, Node};
use crate::truth::Truth;

const BUILT_IN_MARKS: [&str; 6] =
    ["filterwarnings", "parametrize", "skip", "skipif", "usefixtures", "xfail"];

/// Where a name would come from, if it were written at some place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Builtin,
    /// A builtin's name, which the file binds, or may through an `import *`.
    HiddenBuiltin,
    /// Another name that the file binds, or may.
    Bound,
    Unbound,
}

/// Whether code at some place can use a module by its full name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Availability {
    Imported,
    /// It can once the top of the file imports it.
    Missing,
    /// The name means something else there.
    Hidden,
}

/// The names that some code binds outside its own functions and comprehensions.
pub fn names_bound_by<'a>(code: Node<'a>) -> Vec<&'a [u8]> {
    let mut names = Vec::new();
    for node in code.descendants() {
        match node.kind() {
            Kind::ImportStatement | Kind::ImportFromStatement => {
                names.extend(node.module().imports_in(node.range()).iter().map(Import::bound_name));
            }
            Kind::Identifier if node.is_target() => {
                let scope = node.scope_binding(node.text());
                if scope.is_none_or(|scope| scope.range().start < code.range().start) {
                    names.push(node.text());
                }
            }
            _ => {}
        }
    }
    names
}

/// Whether an import is of the wanted form, `import a.b` or `from a.b import member`, and if so
/// whether it loads all of `dotted`.
fn plain_import(import: &Import, dotted: &[u8], member: Option<&[u8]>) -> Option<bool> {
    let is_another = member.is_some() && import.module != dotted;
    if import.member.as_deref() != member || import.alias.is_some() || is_another {
        return None;
    }
    Some(matches!(import.module.strip_prefix(dotted), Some([] | [b'.', ..])))
}

impl<'a> Suite<'a> {
    pub fn origin(&self, place: Node<'a>, name: &[u8]) -> Origin {
        let may_be_bound = place.scope_binding(name).is_some()
            || self.is_global(place, name)
            || self.has_unseen_stars(place.module());
        match (is_builtin(name), may_be_bound) {
            (true, false) => Origin::Builtin,
            (true, true) => Origin::HiddenBuiltin,
            (false, true) => Origin::Bound,
            (false, false) => Origin::Unbound,
        }
    }

    /// Whether an `import *` brings names from code that is not read, as numpy's brings `all`.
    fn has_unseen_stars(&self, module: &'a Module) -> bool {
        let importers = self.resolver.with_starred_helpers(module).into_iter();
        let mut sources = importers.flat_map(|it| self.resolver.star_sources(it));
        sources.any(|it| self.resolver.enter(&it).is_none())
    }

    fn is_global(&self, place: Node<'a>, name: &[u8]) -> bool {
        let module = place.module();
        module.root().binds(name)
            || module.is_declared_global(name)
            || module.star_imports().next().is_some()
                && self.resolver.names_in(module).binary_search(&name).is_ok()
    }

    pub fn availability(
        &self,
        place: Node<'a>,
        dotted: &[u8],
        member: Option<&[u8]>,
    ) -> Availability {
        let name = member.unwrap_or(crate::source::first_word(dotted));
        let (start, local) = (place.range().start, place.scope_binding(name));
        let mut is_imported = false;
        for binder in local.unwrap_or(place.module().root()).binders(name) {
            let Some(loads_all) = binder.import().and_then(|it| plain_import(it, dotted, member))
            else {
                return Availability::Hidden;
            };
            let block = binder.statement().and_then(Node::parent);
            let has_run =
                binder.range().start < start && block.is_some_and(|it| it.range().contains(&start));
            is_imported |= loads_all && has_run;
        }
        match (is_imported, local) {
            (true, _) => Availability::Imported,
            (false, Some(_)) => Availability::Hidden,
            (false, None) => Availability::Missing,
        }
    }

    /// Whether a new definition beside this one would take a name from something else.
    pub fn is_taken_beside(&self, definition: Node<'a>, name: &[u8]) -> bool {
        let class = Definition::of(definition).and_then(Definition::class);
        match class {
            Some(class) => self.member_names(class).binary_search(&name).is_ok(),
            None => {
                is_builtin(name)
                    || definition.scope_binding(name).is_some()
                    || self.is_global(definition, name)
            }
        }
    }

    /// Whether the file uses a definition's name for anything but defining it.
    pub fn is_referred_to(&self, definition: Node<'a>) -> bool {
        let mut found = definition.module().occurrences(definition.name().text());
        found.any(|it| it.context == Context::Code && !it.is_defined())
            || super::mentions::may_be_computed(definition.module(), definition.name().text())
    }

    /// Whether a function is a method of what may be a `unittest.TestCase`.
    pub fn may_be_unittest_method(&self, function: Node<'a>) -> bool {
        let class = Definition::of(function).and_then(Definition::class);
        class.is_some_and(|class| self.is_unittest(class) != Truth::No)
    }

    /// If only pytest calls the function, and can give it a fixture of any scope: how many of its
    /// leading parameters are filled by position instead.
    pub fn positional_arguments(&self, function: Node<'a>) -> Option<usize> {
        let definition = Definition::of(function)?;
        if definition.is_local() {
            return None;
        }
        let subjects = match self.as_fixture(definition) {
            Some(fixture) if fixture.scope == Some(FixtureScope::Function) => {
                vec![Subject::of(definition)]
            }
            Some(_) => return None,
            None => {
                let subjects = self.runs_as(definition);
                let mut classes = subjects.iter().filter_map(|subject| subject.class);
                if self.has_unseen_decorator(definition)
                    || self.is_referred_to(function)
                    || self.is_used_from_outside(definition, &subjects)
                    || classes.any(|class| self.is_unittest(class) != Truth::No)
                {
                    return None;
                }
                subjects
            }
        };
        let patches = subjects.into_iter().map(|subject| self.patches(subject).len()).max()?;
        Some(usize::from(definition.takes_self()) + patches)
    }

    /// Whether another file may call a test, or inherit it.
    fn is_used_from_outside(&self, test: Definition<'a>, subjects: &[Subject<'a>]) -> bool {
        let classes = subjects.iter().filter_map(|it| it.class);
        classes.chain([test.class().unwrap_or(test)]).any(|it| {
            let project = self.resolver.project;
            project.is_in_other_file(test.module().path(), it.name(), Sought::UseFromOutside)
                || project.package_spells(it.name())
        })
    }

    /// Whether a decorator makes several tests of a function, and leaves nothing to mark above it.
    pub fn is_made_into_tests(&self, function: Node<'a>) -> bool {
        function.decorators().any(|it| {
            QualifiedName::imported(self.resolver.callee(it).0.path())
                .is_any_of(&self.models.test_makers)
        })
    }

    /// Whether a function is a fixture. One more parameter would change when other fixtures end.
    pub fn is_fixture_function(&self, function: Node<'a>) -> bool {
        Definition::of(function).is_some_and(|it| self.is_fixture(it))
    }

    /// Whether pytest's settings may make one of its own warnings an error.
    pub fn fails_on_warning(&self, class: &str) -> bool {
        self.settings().fails_on_warning(class)
    }

    /// Whether pytest takes a mark without complaint. Unknown if it may warn.
    pub fn accepts_mark(&self, name: &str) -> Truth {
        let (checked, word) = (self.resolver.checked, name.as_bytes());
        let is_known = BUILT_IN_MARKS.contains(&name)
            || self.settings().knows_mark(name)
            || Sought::Mark.is_in(checked, word)
            || self.resolver.project.is_in_other_file(checked.path(), word, Sought::Mark);
        match is_known {
            true => Truth::Yes,
            false if self.settings().refuses_unknown_marks() => Truth::No,
            false => Truth::Unknown,
        }
    }

    /// Whether a function's parameter of this name holds the fixture, and is never assigned to.
    pub fn holds_fixture(&self, function: Node<'a>, name: &[u8]) -> bool {
        let Some(definition) = Definition::of(function) else { return false };
        let Some(parameter) = definition.parameters().into_iter().find(|it| it.name.text() == name)
        else {
            return false;
        };
        let supplier = self.supplier(definition, parameter.name);
        function.binders(name).count() == 1
            && matches!(supplier, Some(Supplier::Fixture | Supplier::Unknown))
    }
}
