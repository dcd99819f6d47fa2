//! What a change to the checked file has to know first: what a name would mean at some place, and
//! whether anything depends on a definition's name or parameters.

use super::{FixtureScope, Subject, Suite, Supplier};
use crate::semantic::Definition;
use crate::semantic::names::is_builtin;
use crate::source::bindings::Usage;
use crate::source::imports::{self, Import};
use crate::source::tag::Tag;
use crate::syntax::{Field, Kind, Module, Node};
use crate::truth::Truth;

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

/// Whether an identifier is a variable that is read, as opposed to an attribute or a keyword.
pub fn is_read(node: Node) -> bool {
    let is_label = match node.parent().map(Node::kind) {
        Some(Kind::Attribute) => node.field() == Field::Attribute,
        Some(Kind::KeywordArgument) => node.field() == Field::Name,
        Some(Kind::DottedName | Kind::AliasedImport) => true,
        _ => false,
    };
    node.kind() == Kind::Identifier && !is_label && !node.is_target()
}

/// The function, class or comprehension that a name at this node is local to.
pub fn local_scope<'a>(node: Node<'a>, name: &[u8]) -> Option<Node<'a>> {
    node.scope_binding(name)
}

/// The names that some code binds outside its own functions and comprehensions.
pub fn names_bound_by<'a>(code: Node<'a>) -> Vec<&'a [u8]> {
    let mut names = Vec::new();
    for node in code.descendants() {
        match node.kind() {
            Kind::ImportStatement | Kind::ImportFromStatement => {
                names.extend(imports::read(node.text()).iter().map(Import::bound_name));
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

/// The function or class whose own body runs a node, through any comprehension.
pub fn running_scope(node: Node<'_>) -> Option<Node<'_>> {
    node.enclosing_scopes().find(|scope| !scope.kind().is_comprehension())
}

/// Whether `import a.b` is what binds the name, and whether it loads all of `dotted`.
fn plain_import(import: &Import, dotted: &[u8]) -> Option<bool> {
    if import.member.is_some() || import.alias.is_some() {
        return None;
    }
    let wanted: Vec<_> = dotted.split(|&byte| byte == b'.').collect();
    Some(import.module.starts_with(&wanted))
}

impl<'a> Suite<'a> {
    pub fn origin(&self, place: Node<'a>, name: &[u8]) -> Origin {
        let may_be_bound = place.scope_binding(name).is_some()
            || self.is_bound_in_class_around(place, name)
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
        let mut importers = vec![module];
        let mut done = 0;
        while let Some(&importer) = importers.get(done) {
            for source in self.resolver.star_sources(importer) {
                let Some(source) = self.resolver.enter(&source) else { return true };
                if !importers.iter().any(|&known| std::ptr::eq(known, source)) {
                    importers.push(source);
                }
            }
            done += 1;
        }
        false
    }

    fn is_global(&self, place: Node<'a>, name: &[u8]) -> bool {
        let source = &place.module().source;
        if source.mentions(None, name).iter().any(|it| it.usage.binds())
            || source.find_word(name).is_some_and(|it| source.bindings().is_declared_global(it))
        {
            return true;
        }
        !source.bindings().stars.is_empty()
            && self.resolver.names_in(place.module()).binary_search(&name).is_ok()
    }

    /// A class's members are parsed apart, so its own names are not among a piece's scopes.
    fn is_bound_in_class_around(&self, place: Node<'a>, name: &[u8]) -> bool {
        if running_scope(place).is_some() {
            return false;
        }
        let source = &place.module().source;
        let class =
            source.line_at(place.range().start).and_then(|it| source.outline().scope_of(it));
        class.is_some() && source.mentions(class, name).iter().any(|it| it.usage.binds())
    }

    pub fn availability(&self, place: Node<'a>, dotted: &[u8]) -> Availability {
        let name = crate::source::first_word(dotted);
        let (module, start) = (place.module(), place.range().start);
        // Each import of the name, with whether it has surely run by then.
        let mut found = Vec::new();
        let local = place.scope_binding(name);
        if let Some(scope) = local {
            for binder in scope.binders(name) {
                if binder.kind() != Kind::ImportStatement {
                    return Availability::Hidden;
                }
                let is_around = binder.parent().is_some_and(|it| it.range().contains(&start));
                let has_run = is_around && binder.range().start < start;
                found.extend(imports::read(binder.text()).into_iter().map(|it| (it, has_run)));
            }
        } else if self.is_bound_in_class_around(place, name) {
            return Availability::Hidden;
        } else {
            for mention in module.source.mentions(None, name).iter().filter(|it| it.usage.binds()) {
                if mention.usage != Usage::Imports {
                    return Availability::Hidden;
                }
                let line = &module.logical_lines()[mention.line];
                let is_plain =
                    line.depth == 0 && imports::starts_import(&module.text()[line.range()]);
                let has_run = is_plain && line.range().start < start;
                found.extend(module.imports_in(line).into_iter().map(|it| (it, has_run)));
            }
        }
        let mut is_imported = false;
        for (import, has_run) in found.iter().filter(|(it, _)| it.bound_name() == name) {
            match plain_import(import, dotted) {
                Some(loads_all) => is_imported |= loads_all && *has_run,
                None => return Availability::Hidden,
            }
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
        let source = &definition.module().source;
        let lexemes = source.lexemes();
        let Some(word) = source.find_word(definition.name().text()) else { return false };
        lexemes.occurrences(word).any(|at| {
            lexemes.tag(at) == Tag::Name && !matches!(lexemes.tag_before(at), Tag::Def | Tag::Class)
        })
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

    /// Whether a function's parameter of this name holds the fixture, and is never assigned to.
    pub fn holds_fixture(&self, function: Node<'a>, name: &[u8]) -> bool {
        let Some(definition) = Definition::of(function) else { return false };
        let Some(parameter) = definition.parameters().into_iter().find(|it| it.name == name) else {
            return false;
        };
        let supplier = self.supplier(definition, parameter.offset);
        function.binders(name).count() == 1
            && matches!(supplier, Some(Supplier::Fixture | Supplier::Unknown))
    }
}
