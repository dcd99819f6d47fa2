//! Python's scopes: which module, function, class or comprehension each name belongs to, and what
//! binds it there.

use std::sync::atomic::{AtomicU32, Ordering};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Field, Kind, Module, Node};
use crate::source::Import;

/// The scopes of one module. Nodes are named by their indices.
#[derive(Default)]
pub(super) struct Scopes {
    /// For each node, the scope that it is evaluated in.
    scope_of: Vec<u32>,
    /// For each identifier that was asked about, the scope that binds it or else the module, plus 1.
    bound_in: Vec<AtomicU32>,
    names: FxHashMap<Box<[u8]>, Name>,
    /// For the module and each class, the identifiers that bind a name in it.
    members: FxHashMap<u32, Vec<u32>>,
    generators: FxHashSet<u32>,
    /// The scopes that have a function or class in them, at any depth.
    enclosing: FxHashSet<u32>,
    pub(super) definitions: Vec<u32>,
}

#[derive(Default)]
struct Name {
    /// By scope, and then in source order.
    mentions: Vec<Mention>,
    is_declared_global: bool,
    is_changed_by_a_function: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Mention {
    scope: u32,
    identifier: u32,
    /// If not, a statement of a module or class reads the name, and may change its object.
    binds: bool,
}

fn has_members(scope: Node) -> bool {
    matches!(scope.kind(), Kind::Module | Kind::ClassDefinition)
}

impl Scopes {
    pub(super) fn new(module: &Module) -> Self {
        let mut scopes = Self { scope_of: vec![0; module.nodes.len()], ..Self::default() };
        scopes.bound_in.resize_with(module.nodes.len(), AtomicU32::default);
        let mut declarations = Vec::new();
        for node in module.root().descendants().skip(1) {
            let scope = node.at(scopes.find_scope(node));
            scopes.scope_of[node.index as usize] = scope.index;
            if node.kind().is_function() || node.kind().is_definition() {
                let outer = |&inner: &u32| (inner != 0).then(|| scopes.scope_of[inner as usize]);
                scopes.enclosing.extend(std::iter::successors(Some(scope.index), outer));
            }
            match node.kind() {
                Kind::Identifier => scopes.add_identifier(node, scope),
                Kind::Yield => drop(scopes.generators.insert(scope.index)),
                Kind::FunctionDefinition | Kind::ClassDefinition => {
                    scopes.definitions.push(node.index)
                }
                Kind::GlobalStatement | Kind::NonlocalStatement => declarations.push(node),
                Kind::ImportStatement | Kind::ImportFromStatement => {
                    for import in module.imports_in(node.range()).iter().filter(|it| !it.is_star())
                    {
                        scopes.add(module.token_at(import.offset), scope, true);
                    }
                }
                _ if has_members(scope) && node.is_statement() => scopes.add_reads(node, scope),
                _ => {}
            }
        }
        // Inner functions first, so that a chain of `nonlocal` reaches the owner of the name.
        for declaration in declarations.into_iter().rev() {
            for name in declaration.children() {
                scopes.move_outward(name, declaration.kind());
            }
        }
        for name in scopes.names.values_mut() {
            name.mentions.sort_unstable();
        }
        scopes
    }

    fn name_mut(&mut self, name: &[u8]) -> &mut Name {
        if !self.names.contains_key(name) {
            self.names.insert(name.into(), Name::default());
        }
        self.names.get_mut(name).expect("it was just added")
    }

    fn add(&mut self, identifier: Node, scope: Node, binds: bool) {
        let mention = Mention { scope: scope.index, identifier: identifier.index, binds };
        self.name_mut(identifier.text()).mentions.push(mention);
        if binds && has_members(scope) {
            self.members.entry(scope.index).or_default().push(identifier.index);
        }
    }

    fn add_identifier(&mut self, identifier: Node, mut scope: Node) {
        let Some(parent) = identifier.parent() else { return };
        if identifier.is_target() {
            // `:=` binds outside a comprehension.
            while identifier.field() == Field::Name && scope.kind().is_comprehension() {
                scope = scope.at(self.scope_of[scope.index as usize]);
            }
            let is_only_annotated =
                parent.kind() == Kind::Assignment && parent.child(Field::Right).is_none();
            if !(is_only_annotated && has_members(scope)) {
                self.add(identifier, scope, true);
            }
        } else if matches!(parent.kind(), Kind::Attribute | Kind::Subscript)
            && scope.kind() == Kind::FunctionDefinition
        {
            let start = identifier.range().start;
            if parent.ancestors().take_while(|it| it.range().start == start).any(Node::is_statement)
            {
                self.name_mut(identifier.text()).is_changed_by_a_function = true;
            }
        }
    }

    /// Adds the names that a statement reads, other than in its blocks and in an assigned value.
    fn add_reads(&mut self, statement: Node, scope: Node) {
        let is_left_out = |node: Node| match node.kind() {
            Kind::Block | Kind::DecoratedDefinition => true,
            Kind::Assignment => false,
            _ => {
                let parent = node.parent().map(Node::kind);
                node.field() == Field::Right
                    && matches!(parent, Some(Kind::Assignment | Kind::AugmentedAssignment))
            }
        };
        for name in statement.descendants_outside(is_left_out).filter(|it| it.is_read()) {
            let is_reached_into = name
                .ancestors()
                .any(|outer| matches!(outer.kind(), Kind::Attribute | Kind::Subscript));
            self.add(name, scope, statement.kind() == Kind::DeleteStatement && !is_reached_into);
        }
    }

    /// Applies `global` or `nonlocal` to what a function binds.
    fn move_outward(&mut self, name: Node, declaration: Kind) {
        let own = self.scope_of[name.index as usize];
        let outer =
            |&inner: &u32| if inner == 0 { None } else { Some(self.scope_of[inner as usize]) };
        let around: Vec<_> = std::iter::successors(outer(&own), outer).collect();
        let name = self.name_mut(name.text());
        name.is_declared_global |= declaration == Kind::GlobalStatement;
        if around.is_empty() {
            return;
        }
        let moved: Vec<_> = name.mentions.extract_if(.., |it| it.scope == own).collect();
        let has_it = |&scope: &u32| scope != 0 && name.mentions.iter().any(|it| it.scope == scope);
        if let (Kind::NonlocalStatement, Some(scope)) =
            (declaration, around.into_iter().find(has_it))
        {
            name.mentions.extend(moved.into_iter().map(|it| Mention { scope, ..it }));
        }
    }

    fn find_scope(&self, node: Node) -> u32 {
        let Some(parent) = node.parent() else { return 0 };
        let inherited = self.scope_of[parent.index as usize];
        let outside = self.scope_of[inherited as usize];
        match (parent.kind(), node.field()) {
            (
                Kind::FunctionDefinition | Kind::Lambda | Kind::ClassDefinition,
                Field::Body | Field::Parameters,
            ) => parent.index,
            (Kind::DefaultParameter | Kind::TypedDefaultParameter, Field::Value) => outside,
            (Kind::ForInClause, Field::Right)
                if node.at(inherited).children_of_kind(Kind::ForInClause).next()
                    == Some(parent) =>
            {
                outside
            }
            (kind, _) if kind.is_comprehension() => parent.index,
            _ => inherited,
        }
    }
}

impl Name {
    fn in_scope(&self, scope: u32) -> &[Mention] {
        let later = &self.mentions[self.mentions.partition_point(|it| it.scope < scope)..];
        &later[..later.partition_point(|it| it.scope == scope)]
    }
}

impl Module {
    /// Whether some function declares the name `global`.
    pub(crate) fn is_declared_global(&self, name: &[u8]) -> bool {
        self.scopes().names.get(name).is_some_and(|it| it.is_declared_global)
    }

    /// Whether a statement in some function starts by reaching into the name, as `name.x = 1` does.
    pub(crate) fn may_be_changed_by_a_function(&self, name: &[u8]) -> bool {
        self.scopes().names.get(name).is_some_and(|it| it.is_changed_by_a_function)
    }
}

impl<'a> Node<'a> {
    /// The module, function, class or comprehension that the node is evaluated in.
    pub(crate) fn scope(self) -> Self {
        self.at(self.module().scopes().scope_of[self.index as usize])
    }

    /// The scopes around the node, innermost first, without the module.
    pub(crate) fn enclosing_scopes(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self.scope()), |scope| Some(scope.scope()))
            .take_while(|scope| scope.index != 0)
    }

    /// The function or class whose own body runs the node, through any comprehension.
    pub fn running_scope(self) -> Option<Self> {
        self.enclosing_scopes().find(|scope| !scope.kind().is_comprehension())
    }

    /// For a scope, the identifiers that spell a name there, each with whether it binds it. Only a
    /// module and a class have any that don't.
    pub(crate) fn mentions(
        self,
        name: &[u8],
    ) -> impl DoubleEndedIterator<Item = (Self, bool)> + use<'a> {
        let found = self.module().scopes().names.get(name).map(|it| it.in_scope(self.index));
        found.unwrap_or_default().iter().map(move |it| (self.at(it.identifier), it.binds))
    }

    /// For a scope, the identifiers that bind a name in it, in source order.
    pub(crate) fn binders(self, name: &[u8]) -> impl DoubleEndedIterator<Item = Self> + use<'a> {
        self.mentions(name).filter(|(_, binds)| *binds).map(|(identifier, _)| identifier)
    }

    /// For an identifier, where its variable is bound, unless that is a global.
    pub(crate) fn local_binders(self) -> impl Iterator<Item = Self> {
        let name = self.text();
        self.scope_binding(name).into_iter().flat_map(move |scope| scope.binders(name))
    }

    pub(crate) fn binds(self, name: &[u8]) -> bool {
        self.binders(name).next().is_some()
    }

    /// For a module or class, the names that it binds, once for each binding.
    pub(crate) fn bound_names(self) -> impl Iterator<Item = &'a [u8]> {
        let members = self.module().scopes().members.get(&self.index).into_iter().flatten();
        members.map(move |&index| self.at(index).text())
    }

    /// The function, class or comprehension that a name belongs to when it is used at this node.
    pub fn scope_binding(self, name: &[u8]) -> Option<Self> {
        // The answer is kept only for a node's own text, which is what is nearly always asked.
        if !std::ptr::eq(name, self.text()) {
            return self.find_scope_binding(name);
        }
        let known = &self.module().scopes().bound_in[self.index as usize];
        if known.load(Ordering::Relaxed) == 0 {
            known
                .store(self.find_scope_binding(name).map_or(0, Self::index) + 1, Ordering::Relaxed);
        }
        Some(self.at(known.load(Ordering::Relaxed) - 1)).filter(|scope| scope.index != 0)
    }

    fn find_scope_binding(self, name: &[u8]) -> Option<Self> {
        let name = self.module().scopes().names.get(name)?;
        let visible = self.enclosing_scopes().enumerate();
        let visible = visible
            .filter(|(distance, scope)| *distance == 0 || scope.kind() != Kind::ClassDefinition);
        let mut visible = visible.map(|(_, scope)| scope);
        visible.find(|scope| name.in_scope(scope.index).iter().any(|it| it.binds))
    }

    pub(crate) fn is_generator(self) -> bool {
        self.module().scopes().generators.contains(&self.index)
    }

    /// For a function, whether its variables may still be read after a call has returned.
    pub(crate) fn may_outlive_its_call(self) -> bool {
        self.is_generator()
            || self.text().starts_with(b"async")
            || self.module().scopes().enclosing.contains(&self.index)
    }

    /// For a binder, the import that it is the name of.
    pub(crate) fn import(self) -> Option<&'a Import> {
        self.module().imports_in(self.range()).first()
    }

    /// For a binder, the value in `name = value`.
    pub(crate) fn assigned_value(self) -> Option<Self> {
        let mut value = self.parent().filter(|it| it.kind() == Kind::Assignment)?;
        while value.kind() == Kind::Assignment {
            value = value.child(Field::Right)?;
        }
        Some(value)
    }

    /// For a binder, whether it is a function's parameter.
    pub(crate) fn is_parameter(self) -> bool {
        self.ancestors().any(|it| it.field() == Field::Parameters)
    }

    /// Whether it is a variable that is read, as opposed to an attribute or a keyword.
    pub fn is_read(self) -> bool {
        let is_label = match self.parent().map(Node::kind) {
            Some(Kind::Attribute) => self.field() == Field::Attribute,
            Some(Kind::KeywordArgument) => self.field() == Field::Name,
            Some(Kind::DottedName | Kind::AliasedImport) => true,
            _ => false,
        };
        self.kind() == Kind::Identifier && !is_label && !self.is_target()
    }

    /// Whether an identifier is being bound, not read.
    pub(crate) fn is_target(self) -> bool {
        let Some(parent) = self.parent() else { return false };
        match parent.kind() {
            Kind::Assignment
            | Kind::AugmentedAssignment
            | Kind::ForStatement
            | Kind::ForInClause => self.field() == Field::Left,
            Kind::FunctionDefinition
            | Kind::ClassDefinition
            | Kind::NamedExpression
            | Kind::DefaultParameter
            | Kind::TypedDefaultParameter => self.field() == Field::Name,
            Kind::Parameters
            | Kind::LambdaParameters
            | Kind::TypedParameter
            | Kind::AsPatternTarget => true,
            Kind::SplatPattern => true,
            Kind::ExceptClause => self.field() == Field::Alias,
            Kind::AsPattern => parent.first_child() != Some(self),
            Kind::DottedName => {
                parent.range() == self.range()
                    && parent
                        .ancestors()
                        .nth(1)
                        .is_some_and(|pattern| pattern.kind() != Kind::ClassPattern)
                    && parent
                        .ancestors()
                        .take_while(|node| !node.is_statement())
                        .any(|node| node.kind() == Kind::CasePattern)
            }
            Kind::PatternList
            | Kind::TuplePattern
            | Kind::ListPattern
            | Kind::ListSplatPattern
            | Kind::DictionarySplatPattern
            | Kind::Tuple
            | Kind::List
            | Kind::ListSplat
            | Kind::ParenthesizedExpression => parent.is_target(),
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_bind_a_name() {
        for (code, names) in [
            ("a = b = c", "a b"),
            ("a: int = lambda x=1: x\nb: int", "a"),
            ("a, (b, *c), d.e, f[g] = h", "a b c"),
            ("a += b == c", "a"),
            ("for a, b in (c for c in d): e = 1; del f, g.h", "a b e f"),
            ("with a as b, c as (d, e): pass", "b d e"),
            ("if (a := f(b=1)): from x import (c, d as e)", "a c e"),
            ("import a.b.c as d, e.f, g as h", "d e h"),
            ("async def a(b): c = 1", "a"),
        ] {
            let module = Module::of(code);
            let found: Vec<_> = module.root().bound_names().collect();
            assert_eq!(String::from_utf8(found.join(&b' ')).unwrap(), names, "{code}");
        }
    }
}
