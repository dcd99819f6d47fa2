//! What a name in a header or at the top of a module refers to.

use bstr::ByteSlice;
use smallvec::SmallVec;

use super::helpers::IMPORTING_CALLS;
use super::names::{NamePattern, QualifiedName, is_builtin};
use super::{Imported, Project};
use crate::limits::{Budget, MAX_NAME_CHAIN, deeper};
use crate::source::Import;
use crate::syntax::{Definition, Field, Kind, Module, Node, NodeKey};

/// Resolves names for the check of one file.
#[derive(Clone, Copy)]
pub struct Resolver<'a> {
    pub project: &'a Project<'a>,
    pub checked: &'a Module,
    pub budget: &'a Budget,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Meaning<'a> {
    Definition(Definition<'a>),
    /// A module, or something in one that is not read.
    Imported(Imported),
    /// An expression that is no mere name, such as a call or a literal.
    Value(Node<'a>),
    Unknown,
}

impl<'a> Meaning<'a> {
    pub(crate) fn definition(self) -> Option<Definition<'a>> {
        if let Self::Definition(found) = self { Some(found) } else { None }
    }

    pub(crate) fn value(self) -> Option<Node<'a>> {
        if let Self::Value(found) = self { Some(found) } else { None }
    }

    /// The dotted name of something that is not read.
    pub(crate) fn path(&self) -> &[u8] {
        match self {
            Self::Imported(imported) => &imported.path,
            _ => b"",
        }
    }
}

/// One question, which may lead through many modules.
struct Search<'a> {
    resolver: Resolver<'a>,
    enters_library: bool,
    /// The bindings and the modules' stars that it has been through. This ends cycles.
    visited: SmallVec<[(NodeKey, &'a [u8]); 4]>,
}

impl<'a> Resolver<'a> {
    /// The module itself, if it is a helper of the checked file.
    pub(crate) fn enter(self, imported: &Imported) -> Option<&'a Module> {
        let file = imported.place.as_ref()?.file()?;
        if self.project.is_followed(file) { self.project.module(file) } else { None }
    }

    /// The conftests that apply to a file, nearest first.
    pub(crate) fn conftests(self, module: &Module) -> Vec<&'a Module> {
        let paths = &self.project.surroundings(module.path()).conftests;
        paths.iter().filter_map(|path| self.project.module(path)).collect()
    }

    /// The `__init__.py` of each package that a file is in, nearest first.
    pub(crate) fn packages_around(self, module: &Module) -> Vec<&'a Module> {
        let count = self.project.surroundings(module.path()).packages;
        let folders = module.path().ancestors().skip(1).take(count);
        folders.filter_map(|it| self.project.module(&it.join("__init__.py"))).collect()
    }

    /// The modules that a module imports `*` from, in order.
    pub(crate) fn star_sources(self, module: &Module) -> Vec<Imported> {
        module.star_imports().filter_map(|it| self.project.imported(module.path(), it)).collect()
    }

    /// What `import *` is known to give a name: what a module of the project has, or else Python's own
    /// library, if that is the only source. Any other module may well hand on names from elsewhere.
    pub(crate) fn starred_import(self, module: &Module, name: &[u8]) -> Option<Imported> {
        let sources = self.star_sources(module);
        if let [only] = &sources[..]
            && only.is_standard()
        {
            return Some(self.project.submodule(only, name));
        }
        sources.iter().rev().find_map(|source| {
            let file =
                self.project.module_of(source).filter(|it| Exports::of(it).may_have(name))?;
            match self.global_in_project(file, self.project.keep(name))? {
                Meaning::Definition(_) => Some(self.project.submodule(source, name)),
                Meaning::Imported(handed_on) => Some(handed_on),
                _ => None,
            }
        })
    }

    fn search(self, enters_library: bool) -> Search<'a> {
        Search { resolver: self, enters_library, visited: SmallVec::new() }
    }

    pub(crate) fn meaning(self, expression: Node<'a>) -> Meaning<'a> {
        self.search(false).expression(expression)
    }

    /// The same, reading the project's own library too.
    pub(crate) fn meaning_in_project(self, expression: Node<'a>) -> Meaning<'a> {
        self.search(true).expression(expression)
    }

    pub(crate) fn attribute_in_project(self, owner: Meaning<'a>, name: &'a [u8]) -> Meaning<'a> {
        self.search(true).attribute(owner, name)
    }

    /// Whether a name fits a pattern, as it is spelt or as the project's package also exports it.
    pub(crate) fn is_any_of(self, name: &QualifiedName, patterns: &[NamePattern]) -> bool {
        name.is_any_of(patterns) || self.is_exported_as(name, patterns)
    }

    /// Whether a pattern spells another way to the same definition in the project's package, as
    /// `shop.connect` may to `shop.db.connect`.
    pub(crate) fn is_exported_as(self, name: &QualifiedName, patterns: &[NamePattern]) -> bool {
        let mut others = patterns.iter().filter_map(|it| it.other_way_to(name));
        // A method of an object has no definition here, but the object has.
        let owner = &name.parts[..name.parts.len().saturating_sub(1)];
        others.any(|other| {
            self.is_one_object(&other, &name.parts)
                || self.is_one_object(&other[..other.len() - 1], owner)
        })
    }

    /// Whether two dotted names lead to one module, definition or value in the project's package.
    pub(crate) fn is_one_object(
        self,
        one: &[impl AsRef<[u8]>],
        other: &[impl AsRef<[u8]>],
    ) -> bool {
        one.first().is_some_and(|it| self.project.is_own_package(it.as_ref()))
            && self.object_at(one).is_some_and(|it| Some(it) == self.object_at(other))
    }

    /// The name from outside the project that one of its modules has imported, as `shop.config.environ` is.
    pub(crate) fn imported_at(self, parts: &[impl AsRef<[u8]>]) -> Option<Vec<u8>> {
        parts.first().filter(|it| self.project.is_own_package(it.as_ref()))?;
        match self.meaning_at(parts)? {
            Meaning::Imported(found) if found.place.is_none() => Some(found.path),
            _ => None,
        }
    }

    /// The module, definition or value of the project that the parts of a dotted name lead to.
    fn object_at(self, parts: &[impl AsRef<[u8]>]) -> Option<Meaning<'a>> {
        self.meaning_at(parts).filter(|it| match it {
            Meaning::Imported(module) => module.place.is_some(),
            other => *other != Meaning::Unknown,
        })
    }

    fn meaning_at(self, parts: &[impl AsRef<[u8]>]) -> Option<Meaning<'a>> {
        let (top, members) = parts.split_first()?;
        let mut found = Meaning::Imported(self.project.named(self.checked.path(), top.as_ref())?);
        for member in members {
            found = self.attribute_in_project(found, self.project.keep(member.as_ref()));
        }
        Some(found)
    }

    /// What a name in an import statement is bound to.
    pub(crate) fn import_in_project(self, binder: Node<'a>) -> Option<Meaning<'a>> {
        self.search(true).import(binder)
    }

    /// What a function's variable is, if an import binds it.
    pub(crate) fn imported_locally(self, name: Node<'a>) -> Option<Meaning<'a>> {
        self.search(false).import(name.local_binders().next()?)
    }

    /// A name in a module once that has been imported.
    pub(crate) fn global(self, module: &'a Module, name: &'a [u8]) -> Option<Meaning<'a>> {
        self.search(false).global(module, name, usize::MAX)
    }

    pub(crate) fn global_in_project(
        self,
        module: &'a Module,
        name: &'a [u8],
    ) -> Option<Meaning<'a>> {
        self.search(true).global(module, name, usize::MAX)
    }

    /// A name that a class's own body binds.
    pub(crate) fn own_member(self, class: Definition<'a>, name: &'a [u8]) -> Option<Meaning<'a>> {
        self.search(false).bound(class.node(), name, usize::MAX)
    }

    /// What a decorator or mark calls, and the innermost call that gives it arguments.
    pub(crate) fn callee(self, expression: Node<'a>) -> (Meaning<'a>, Option<Node<'a>>) {
        let (mut meaning, mut call) = (self.meaning(expression), None);
        for _ in 0..MAX_NAME_CHAIN {
            let Meaning::Value(value) = meaning else { break };
            let Some(function) = value.child(Field::Function) else { break };
            (meaning, call) = (self.meaning(function), Some(value));
        }
        (meaning, call)
    }

    /// The literal that an expression is, or names.
    pub(crate) fn literal(self, expression: Node<'a>) -> Option<Node<'a>> {
        self.meaning(expression).value()
    }

    /// The strings in a literal string, or in a list or tuple of them.
    pub(crate) fn strings(self, expression: Node<'a>) -> Option<Vec<Vec<u8>>> {
        let value = self.literal(expression)?;
        if value.kind().is_list_or_tuple() {
            return value.children().map(|item| self.literal(item)?.string()).collect();
        }
        Some(vec![value.string()?])
    }

    /// A module, and then the helpers that it gets to by `import *`, at any distance.
    pub(crate) fn with_starred_helpers(self, module: &'a Module) -> Vec<&'a Module> {
        let mut modules = vec![module];
        let mut done = 0;
        while let Some(&importer) = modules.get(done) {
            for source in self.star_sources(importer).iter().filter_map(|it| self.enter(it)) {
                if !modules.contains(&source) {
                    modules.push(source);
                }
            }
            done += 1;
        }
        modules
    }

    /// The names that a module has once it is imported, sorted.
    pub(crate) fn names_in(self, module: &'a Module) -> Vec<&'a [u8]> {
        let mut names: Vec<_> = module.root().bound_names().collect();
        for &source in &self.with_starred_helpers(module)[1..] {
            let exports = Exports::of(source);
            names.extend(source.root().bound_names().filter(|name| exports.may_have(name)));
        }
        names.sort_unstable();
        names.dedup();
        names
    }
}

/// Which of its names a module gives to `import *`.
pub(crate) enum Exports<'a> {
    /// It has no `__all__`.
    Public,
    /// Its `__all__` is this list of strings.
    Listed(Node<'a>),
    /// Its `__all__` is computed.
    Unknown,
}

impl<'a> Exports<'a> {
    pub(crate) fn of(module: &'a Module) -> Self {
        if !module.root().binds(b"__all__") {
            return Self::Public;
        }
        let mentions: Vec<_> = module.root().mentions(b"__all__").collect();
        let [(only, true)] = mentions[..] else { return Self::Unknown };
        let is_written_out = |list: &Node| {
            list.kind().is_list_or_tuple()
                && list.children().all(|it| it.verbatim_string().is_some())
        };
        only.assigned_value().filter(is_written_out).map_or(Self::Unknown, Self::Listed)
    }

    pub(crate) fn may_have(&self, name: &[u8]) -> bool {
        match self {
            Self::Public => !name.starts_with(b"_"),
            Self::Listed(list) => list.children().any(|it| it.verbatim_string() == Some(name)),
            Self::Unknown => true,
        }
    }
}

/// As `sys.version_info < (3, 8)` is.
fn is_for_old_versions(condition: Node) -> bool {
    let parts: Vec<_> = condition.tokens().map(Node::text).collect();
    matches!(parts[..], [left, b"<" | b"<=", _] if left.contains_str("version_info"))
}

impl<'a> Search<'a> {
    fn is_first_visit(&mut self, node: Node, name: &'a [u8]) -> bool {
        let key = (node.key(), name);
        if self.visited.len() >= 16 * MAX_NAME_CHAIN || self.visited.contains(&key) {
            return false;
        }
        self.visited.push(key);
        true
    }

    fn enter(&self, imported: &Imported) -> Option<&'a Module> {
        if !self.enters_library {
            return self.resolver.enter(imported);
        }
        self.resolver.project.module_of(imported)
    }

    fn expression(&mut self, expression: Node<'a>) -> Meaning<'a> {
        let expression = expression.without_parentheses();
        if expression.kind() == Kind::Identifier {
            return self.name(expression);
        }
        if let Some((owner, name)) =
            expression.child(Field::Object).zip(expression.child(Field::Attribute))
        {
            let owner = deeper(|| self.expression(owner));
            // As in `send = _client.send`, which takes the class of `_client` to work out.
            if self.enters_library && matches!(owner, Meaning::Value(_)) {
                return Meaning::Value(expression);
            }
            return self.attribute(owner, name.text());
        }
        self.imported_by(expression).map_or(Meaning::Value(expression), Meaning::Imported)
    }

    /// The module that `pytest.importorskip("name")` and its kin give.
    fn imported_by(&self, call: Node<'a>) -> Option<Imported> {
        let callee = call.child(Field::Function)?;
        if !IMPORTING_CALLS.contains(&callee.last_name()) {
            return None;
        }
        let name = call.argument("", Some(0))?.string()?;
        self.resolver.project.named(call.module().path(), &name)
    }

    fn name(&mut self, identifier: Node<'a>) -> Meaning<'a> {
        let (module, name) = (identifier.module(), identifier.text());
        let line = module.logical_span_at(identifier.range().start).start;
        let statement = identifier.statement();
        // Statements may share a line.
        let start = statement.map_or(line, |it| it.range().start.max(line));
        let scope = statement.and_then(|it| Definition::of(it.scope()));
        if let Some(class) = scope.filter(|it| it.is_class())
            && let Some(member) = self.bound(class.node(), name, start)
        {
            return member;
        }
        let is_in_function = scope.is_some_and(|it| !it.is_class() || it.is_local());
        let before = if is_in_function { usize::MAX } else { start };
        self.global(module, name, before).unwrap_or_else(|| {
            // A name with no binding that can be seen stands for itself.
            let path = if is_builtin(name) { [b"builtins.", name].concat() } else { name.to_vec() };
            Meaning::Imported(Imported { path, place: None })
        })
    }

    fn global(&mut self, module: &'a Module, name: &'a [u8], before: usize) -> Option<Meaning<'a>> {
        if module.star_imports().next().is_none() {
            return self.bound(module.root(), name, before);
        }
        // An `import *` below the module's own binding replaces that.
        let own = module.root().binders(name).map(|it| it.range().start).rfind(|&it| it < before);
        let has_a_say = |star: &&Import| own.is_none_or(|it| (it..before).contains(&star.offset));
        let stars: Vec<_> = module.star_imports().filter(has_a_say).collect();
        self.starred(module, &stars, name).or_else(|| self.bound(module.root(), name, before))
    }

    /// A name as the last of a module's `import *` to have it gives it.
    fn starred(
        &mut self,
        module: &Module,
        stars: &[&Import],
        name: &'a [u8],
    ) -> Option<Meaning<'a>> {
        if stars.is_empty() || !self.is_first_visit(module.root(), name) {
            return None;
        }
        stars.iter().rev().find_map(|star| {
            let source = self.resolver.project.imported(module.path(), star)?;
            let source = self.enter(&source).filter(|it| Exports::of(it).may_have(name))?;
            deeper(|| self.global(source, name, usize::MAX))
        })
    }

    /// What the code before an offset leaves a name of a module or class bound to.
    fn bound(&mut self, scope: Node<'a>, name: &'a [u8], before: usize) -> Option<Meaning<'a>> {
        let mut binders = scope.binders(name).rev().filter(|it| it.range().start < before);
        let mut chosen = binders.next()?;
        let is_from_import = |it: &Node| it.import().is_some_and(|it| it.member.is_some());
        // Of `try: import a` and `except: a = None`, the first is what usually happens.
        for earlier in binders {
            if !chosen.is_conditional()
                || !earlier.is_conditional()
                || earlier.is_for_type_checkers()
            {
                break;
            }
            match earlier.statement()?.parent()?.parent()?.child(Field::Condition) {
                Some(it) if is_for_old_versions(it) => continue,
                // The package may offer another function on another platform.
                Some(_) if self.enters_library && [earlier, chosen].iter().all(is_from_import) => {
                    return Some(Meaning::Unknown);
                }
                _ => chosen = earlier,
            }
        }
        if let Some(definition) = chosen.parent().and_then(Definition::of) {
            return Some(Meaning::Definition(definition));
        }
        if !self.is_first_visit(chosen, name) {
            return None;
        }
        Some(deeper(|| match chosen.assigned_value() {
            Some(value) => self.expression(value),
            None => self.import(chosen).unwrap_or(Meaning::Unknown),
        }))
    }

    fn import(&mut self, binder: Node<'a>) -> Option<Meaning<'a>> {
        let import = binder.import()?;
        let source =
            Meaning::Imported(self.resolver.project.imported(binder.module().path(), import)?);
        Some(match &import.member {
            Some(member) => self.attribute(source, member),
            None => source,
        })
    }

    fn attribute(&mut self, owner: Meaning<'a>, name: &'a [u8]) -> Meaning<'a> {
        match owner {
            Meaning::Imported(owner) => {
                let member = self.enter(&owner).and_then(|it| self.global(it, name, usize::MAX));
                member.unwrap_or_else(|| {
                    Meaning::Imported(self.resolver.project.submodule(&owner, name))
                })
            }
            Meaning::Definition(class) if class.is_class() => {
                self.bound(class.node(), name, usize::MAX).unwrap_or(Meaning::Unknown)
            }
            _ => Meaning::Unknown,
        }
    }
}
