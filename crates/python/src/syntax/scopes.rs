//! Python's scopes: which module, function, class or comprehension each name belongs to, and what
//! binds it there.

use std::sync::atomic::{AtomicU32, Ordering};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Field, Kind, Module, Node};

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

/// A scope, then those around it, and last the module.
fn outward_from(scope: u32, scope_of: &[u32]) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(scope), |&inner| (inner != 0).then(|| scope_of[inner as usize]))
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
                scopes.enclosing.extend(outward_from(scope.index, &scopes.scope_of));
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
        let around: Vec<_> = outward_from(own, &self.scope_of).skip(1).collect();
        let name = self.name_mut(name.text());
        name.is_declared_global |= declaration == Kind::GlobalStatement;
        if around.is_empty() {
            return;
        }
        let moved: Vec<_> = name.mentions.extract_if(.., |it| it.scope == own).collect();
        let has_it = |&scope: &u32| scope != 0 && name.mentions.iter().any(|it| it.scope == scope);
        if declaration == Kind::NonlocalStatement
            && let Some(scope) = around.into_iter().find(has_it)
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
            let scope = self.find_scope_binding(name).map_or(0, Self::index);
            known.store(scope + 1, Ordering::Relaxed);
        }
        Some(self.at(known.load(Ordering::Relaxed) - 1)).filter(|scope| scope.index != 0)
    }

    fn find_scope_binding(self, name: &[u8]) -> Option<Self> {
        let name = self.module().scopes().names.get(name)?;
        // A class's members can't be seen from the scopes inside it.
        let own = self.scope();
        let mut visible =
            self.enclosing_scopes().filter(|&it| it == own || it.kind() != Kind::ClassDefinition);
        visible.find(|scope| name.in_scope(scope.index).iter().any(|it| it.binds))
    }

    pub(crate) fn is_generator(self) -> bool {
        self.module().scopes().generators.contains(&self.index)
    }

    /// For a function, whether its variables may still be read after a call has returned.
    pub(crate) fn may_outlive_its_call(self) -> bool {
        self.is_generator()
            || self.is_async()
            || self.module().scopes().enclosing.contains(&self.index)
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
