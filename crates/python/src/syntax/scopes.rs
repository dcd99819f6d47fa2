//! Python's scopes: which function, class or comprehension each name belongs to.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Field, Kind, Node};
use crate::source::imports;

/// The scopes of one tree. Its root stands for the module or class that the piece is in.
pub(super) struct Scopes {
    /// For each node, the index of the scope that it is evaluated in.
    scope_of: Vec<u32>,
    /// For each name and scope, the nodes that bind it there.
    binders: FxHashMap<Box<[u8]>, FxHashMap<u32, Vec<u32>>>,
    generators: FxHashSet<u32>,
}

impl Scopes {
    pub(super) fn new(root: Node) -> Self {
        let mut scopes = Self {
            scope_of: vec![0; root.tree_size()],
            binders: Default::default(),
            generators: Default::default(),
        };
        let mut outer_names = Vec::new();
        for node in root.descendants().skip(1) {
            let scope = scopes.find_scope(node);
            scopes.scope_of[node.index as usize] = scope;
            match node.kind() {
                Kind::Yield => {
                    scopes.generators.insert(scope);
                }
                Kind::GlobalStatement | Kind::NonlocalStatement => {
                    outer_names
                        .extend(node.children().map(|name| (name.text(), scope, node.kind())));
                }
                Kind::ImportStatement | Kind::ImportFromStatement => {
                    for import in imports::read(node.text()) {
                        scopes.bind(import.bound_name(), scope, node);
                    }
                }
                Kind::Identifier if node.is_target() => {
                    let mut scope = scope;
                    while node.field() == Field::Name && node.at(scope).kind().is_comprehension() {
                        scope = scopes.scope_of[scope as usize];
                    }
                    scopes.bind(node.text(), scope, node);
                }
                _ => {}
            }
        }
        // Inner functions first, so that a chain of `nonlocal` reaches the function that owns the
        // name.
        for (name, scope, declaration) in outer_names.into_iter().rev() {
            if scope == 0 {
                continue;
            }
            let Some(by_scope) = scopes.binders.get_mut(name) else { continue };
            let moved = by_scope.remove(&scope).unwrap_or_default();
            let outer = |&inner: &u32| {
                if inner == 0 { None } else { Some(scopes.scope_of[inner as usize]) }
            };
            let owner = std::iter::successors(outer(&scope), outer)
                .find(|owner| by_scope.contains_key(owner));
            if let (Kind::NonlocalStatement, Some(owner)) = (declaration, owner) {
                by_scope.entry(owner).or_default().extend(moved);
            }
        }
        scopes
    }

    fn bind(&mut self, name: &[u8], scope: u32, binder: Node) {
        self.binders.entry(name.into()).or_default().entry(scope).or_default().push(binder.index);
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

impl<'a> Node<'a> {
    /// The function, class or comprehension that the node is evaluated in, or else the tree's root.
    pub(crate) fn scope(self) -> Self {
        self.at(self.scopes().scope_of[self.index as usize])
    }

    /// The scopes around the node, innermost first, without the tree's root.
    pub(crate) fn enclosing_scopes(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self.scope()), |scope| Some(scope.scope()))
            .take_while(|scope| scope.index != 0)
    }

    /// For a scope, the identifiers and import statements that bind `name` in it.
    pub(crate) fn binders(self, name: &[u8]) -> impl Iterator<Item = Self> + use<'a> {
        let found = self.scopes().binders.get(name).and_then(|by_scope| by_scope.get(&self.index));
        found.into_iter().flatten().map(move |&index| self.at(index))
    }

    /// The local scope that `name` belongs to when it is used at this node.
    pub(crate) fn scope_binding(self, name: &[u8]) -> Option<Self> {
        let by_scope = self.scopes().binders.get(name)?;
        let visible = self.enclosing_scopes().enumerate();
        let mut visible = visible
            .filter(|(distance, scope)| *distance == 0 || scope.kind() != Kind::ClassDefinition);
        visible.find(|(_, scope)| by_scope.contains_key(&scope.index)).map(|(_, scope)| scope)
    }

    pub(crate) fn is_generator(self) -> bool {
        self.scopes().generators.contains(&self.index)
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
