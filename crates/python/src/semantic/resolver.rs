//! What a name in a header or at the top of a module refers to.

use std::path::Path;

use super::names::is_builtin;
use super::{Definition, Files, IMPORTING_CALLS, Imported};
use crate::limits::{Effort, MAX_NAME_CHAIN};
use crate::source::bindings::{Mention, Usage};
use crate::syntax::{Field, Kind, Module, Skim};

/// The files as the check of one of them sees them.
#[derive(Clone, Copy)]
pub struct Resolver<'a> {
    pub files: &'a Files,
    pub checked: &'a Module,
    pub effort: &'a Effort,
}

#[derive(Clone)]
pub(crate) enum Meaning<'a> {
    Definition(Definition<'a>),
    /// A module, or something in one that is not read.
    Imported(Imported),
    /// An expression that is no mere name, such as a call or a literal.
    Value(Skim<'a>),
    Unknown,
}

impl Meaning<'_> {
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
    visited: Vec<(usize, usize, &'a [u8])>,
}

impl<'a> Resolver<'a> {
    pub fn module(self, path: &Path) -> Option<&'a Module> {
        if path.as_os_str() == self.checked.path().as_os_str() {
            return Some(self.checked);
        }
        self.files.module(path)
    }

    /// The module itself, if it belongs to the test suite.
    pub(crate) fn enter(self, imported: &Imported) -> Option<&'a Module> {
        self.module(imported.place.as_ref()?.file_in_suite()?)
    }

    /// The conftests that apply to a file, nearest first.
    pub(crate) fn conftests(self, module: &Module) -> Vec<&'a Module> {
        let folder = self.files.folder_of(module.path());
        folder.conftests.iter().filter_map(|path| self.module(path)).collect()
    }

    /// The modules that a module imports `*` from, in order.
    pub(crate) fn star_sources(self, module: &Module) -> Vec<Imported> {
        let lines = module.source.bindings().stars.iter();
        let stars = lines.flat_map(|&line| module.source.imports_binding(line, b"*"));
        stars.filter_map(|import| self.files.imported(module.path(), &import)).collect()
    }

    fn search(self, enters_library: bool) -> Search<'a> {
        Search { resolver: self, enters_library, visited: Vec::new() }
    }

    pub(crate) fn meaning(self, expression: Skim<'a>) -> Meaning<'a> {
        self.search(false).expression(expression)
    }

    /// The same, reading the project's own library too.
    pub(crate) fn meaning_in_project(self, expression: Skim<'a>) -> Meaning<'a> {
        self.search(true).expression(expression)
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
        let mentions = class.module.source.mentions(Some(class.id), name);
        self.search(false).bound(class.module, mentions, usize::MAX)
    }

    /// What a decorator or mark calls, and the innermost call that gives it arguments.
    pub(crate) fn callee(self, expression: Skim<'a>) -> (Meaning<'a>, Option<Skim<'a>>) {
        let (mut meaning, mut call) = (self.meaning(expression), None);
        for _ in 0..MAX_NAME_CHAIN {
            let Meaning::Value(value) = meaning else { break };
            let Some(function) = value.child(Field::Function) else { break };
            (meaning, call) = (self.meaning(function), Some(value));
        }
        (meaning, call)
    }

    /// The literal that an expression is, or names.
    pub(crate) fn literal(self, expression: Skim<'a>) -> Option<Skim<'a>> {
        match self.meaning(expression) {
            Meaning::Value(value) => Some(value),
            _ => None,
        }
    }

    /// The strings in a literal string, or in a list or tuple of them.
    pub(crate) fn strings(self, expression: Skim<'a>) -> Option<Vec<Vec<u8>>> {
        let value = self.literal(expression)?;
        if value.is(Kind::List) || value.is(Kind::Tuple) {
            return value
                .children()?
                .into_iter()
                .map(|item| self.literal(item)?.string())
                .collect();
        }
        Some(vec![value.string()?])
    }

    /// The names that a module has once it is imported, sorted.
    pub(crate) fn names_in(self, module: &'a Module) -> Vec<&'a [u8]> {
        let own_names = |module: &'a Module| {
            let bound =
                module.source.bindings().in_scope(None).iter().filter(|it| it.usage.binds());
            bound.map(|mention| module.source.spelling(mention.word))
        };
        let mut names: Vec<_> = own_names(module).collect();
        let mut modules = vec![module];
        let mut done = 0;
        while let Some(&importer) = modules.get(done) {
            for source in self.star_sources(importer).iter().filter_map(|it| self.enter(it)) {
                if !modules.iter().any(|&known| std::ptr::eq(known, source)) {
                    modules.push(source);
                    let listed = self.exports(source);
                    names.extend(own_names(source).filter(|name| match &listed {
                        Some(listed) => listed.iter().any(|it| it == name),
                        None => !name.starts_with(b"_"),
                    }));
                }
            }
            done += 1;
        }
        names.sort_unstable();
        names.dedup();
        names
    }

    /// A module's `__all__`, if that is one plain list.
    fn exports(self, module: &'a Module) -> Option<Vec<Vec<u8>>> {
        let [mention] = module.source.mentions(None, b"__all__") else { return None };
        self.strings(assigned_value(module, mention)?)
    }
}

/// The value in `name = value`.
pub(crate) fn assigned_value<'a>(module: &'a Module, mention: &Mention) -> Option<Skim<'a>> {
    let Usage::Assigns { value: (start, end) } = mention.usage else { return None };
    Some(Skim::of_line(module, mention.line).expression_or_list(start as usize..end as usize))
}

impl<'a> Search<'a> {
    fn is_first_visit(&mut self, module: &Module, line: usize, name: &'a [u8]) -> bool {
        let key = (module.address(), line, name);
        if self.visited.len() >= 16 * MAX_NAME_CHAIN || self.visited.contains(&key) {
            return false;
        }
        self.visited.push(key);
        true
    }

    fn enter(&self, imported: &Imported) -> Option<&'a Module> {
        let place = imported.place.as_ref()?;
        let file = place.file.as_ref()?;
        let is_checked = file.as_os_str() == self.resolver.checked.path().as_os_str();
        if place.file_in_suite().is_some() || self.enters_library && is_checked {
            self.resolver.module(file)
        } else if self.enters_library {
            self.resolver.files.skeleton(file)
        } else {
            None
        }
    }

    fn expression(&mut self, expression: Skim<'a>) -> Meaning<'a> {
        let expression = expression.without_parentheses();
        match expression.kind {
            Some(Kind::Identifier) => self.name(expression),
            Some(Kind::Attribute) => {
                let Some(&[owner, name]) = expression.children().as_deref() else {
                    return Meaning::Unknown;
                };
                let owner = crate::limits::deeper(|| self.expression(owner));
                self.attribute(owner, name.text())
            }
            Some(_) => {
                self.imported_by(expression).map_or(Meaning::Value(expression), Meaning::Imported)
            }
            None => Meaning::Unknown,
        }
    }

    /// The module that `pytest.importorskip("name")` and its kin give.
    fn imported_by(&self, call: Skim<'a>) -> Option<Imported> {
        let callee = call.child(Field::Function)?.lexemes().end - 1;
        let name = call.module.source.lexeme_text(callee);
        IMPORTING_CALLS.iter().find(|it| it.as_bytes() == name)?;
        self.resolver.files.imported_by_call(call.module, callee)
    }

    fn name(&mut self, identifier: Skim<'a>) -> Meaning<'a> {
        let (module, line, name) = (identifier.module, identifier.line(), identifier.text());
        let scope = module.source.outline().scope_of(line);
        if scope.is_some()
            && let Some(member) = self.bound(module, module.source.mentions(scope, name), line)
        {
            return member;
        }
        let in_function = scope
            .map(|id| Definition { module, id })
            .is_some_and(|it| !it.is_class() || it.is_local());
        self.global(module, name, if in_function { usize::MAX } else { line }).unwrap_or_else(
            || {
                // A name with no binding that can be seen stands for itself.
                let path =
                    if is_builtin(name) { [b"builtins.", name].concat() } else { name.to_vec() };
                Meaning::Imported(Imported { path, place: None })
            },
        )
    }

    fn global(&mut self, module: &'a Module, name: &'a [u8], before: usize) -> Option<Meaning<'a>> {
        if let Some(own) = self.bound(module, module.source.mentions(None, name), before) {
            return Some(own);
        }
        if module.source.bindings().stars.is_empty()
            || !self.is_first_visit(module, usize::MAX, name)
        {
            return None;
        }
        self.resolver.star_sources(module).iter().rev().find_map(|source| {
            let source = self.enter(source)?;
            crate::limits::deeper(|| self.global(source, name, usize::MAX))
        })
    }

    /// What the mentions before a line leave a name bound to.
    fn bound(
        &mut self,
        module: &'a Module,
        mentions: &[Mention],
        before: usize,
    ) -> Option<Meaning<'a>> {
        let mut binders = mentions.iter().rev().filter(|it| it.usage.binds() && it.line < before);
        let mut chosen = binders.next()?;
        // Of `try: import a` and `except: a = None`, the first is what usually happens.
        let is_conditional =
            |mention: &Mention| module.source.outline().is_conditional(mention.line);
        for earlier in binders {
            if !is_conditional(chosen) || !is_conditional(earlier) {
                break;
            }
            chosen = earlier;
        }
        let name = module.source.spelling(chosen.word);
        if let Usage::Defines(id) = chosen.usage {
            return Some(Meaning::Definition(Definition { module, id }));
        }
        if !self.is_first_visit(module, chosen.line, name) {
            return None;
        }
        Some(crate::limits::deeper(|| match assigned_value(module, chosen) {
            Some(value) => self.expression(value),
            None if chosen.usage == Usage::Imports => self.import(module, chosen.line, name),
            None => Meaning::Unknown,
        }))
    }

    fn import(&mut self, module: &'a Module, line: usize, name: &[u8]) -> Meaning<'a> {
        let Some(import) = module.source.imports_binding(line, name).last() else {
            return Meaning::Unknown;
        };
        match (self.resolver.files.imported(module.path(), &import), import.member) {
            (Some(source), Some(member)) => self.attribute(Meaning::Imported(source), member),
            (Some(source), None) => Meaning::Imported(source),
            (None, _) => Meaning::Unknown,
        }
    }

    fn attribute(&mut self, owner: Meaning<'a>, name: &'a [u8]) -> Meaning<'a> {
        match owner {
            Meaning::Imported(owner) => {
                let member = self.enter(&owner).and_then(|it| self.global(it, name, usize::MAX));
                member.unwrap_or_else(|| {
                    Meaning::Imported(self.resolver.files.submodule(&owner, name))
                })
            }
            Meaning::Definition(class) if class.is_class() => {
                let mentions = class.module.source.mentions(Some(class.id), name);
                self.bound(class.module, mentions, usize::MAX).unwrap_or(Meaning::Unknown)
            }
            _ => Meaning::Unknown,
        }
    }
}
