//! Finds the places where a run can start: tests, fixtures, helpers and module-level code.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Settings;
use super::fixtures::is_xunit_setup;
use crate::flow::{Atom, Run, Symbol, SymbolId};
use crate::semantic::Context;
use crate::source::pieces::PieceKind;
use crate::syntax::{Field, Kind, Node};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Test,
    Fixture,
    /// Any other function. What its callers pass it is unknown.
    Helper,
    /// A piece of a module, as it runs on import.
    Import,
}

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub role: Role,
    /// The function, or the root of the piece.
    pub node: Node<'a>,
    /// The class that a method runs in, which may have inherited it.
    pub class: Option<Node<'a>>,
}

pub struct Collector<'a> {
    run: Run<'a>,
    settings: Arc<Settings>,
    holds_tests: bool,
    /// For each class, the checked file's test classes that are it or inherit from it. Found on first use.
    heirs: Option<FxHashMap<Atom, Vec<(Node<'a>, SymbolId)>>>,
}

impl<'a> Collector<'a> {
    pub fn new(context: Context<'a>) -> Self {
        let path = context.checked.path();
        let settings = context.project.folder_of(path).pytest.clone();
        Self {
            run: Run::lexical(context),
            settings,
            holds_tests: context.project.holds_tests(path),
            heirs: None,
        }
    }

    /// The entries in one piece of the checked file. For a test class, they include the tests that it inherits.
    pub fn entries(&mut self, piece: Node<'a>) -> Vec<Entry<'a>> {
        let mut entries = vec![Entry { role: Role::Import, node: piece, class: None }];
        for node in piece.descendants() {
            if node.kind() == Kind::ClassDefinition {
                entries.extend(self.inherited_tests(node));
            } else if node.kind().is_function() {
                let tests = self.tests(node);
                entries.extend(tests.is_empty().then(|| self.alone(node)));
                entries.extend(tests);
            }
        }
        entries
    }

    /// A function of any file as a fixture or helper, without its callers.
    pub fn alone(&mut self, function: Node<'a>) -> Entry<'a> {
        let is_fixture = function.kind() == Kind::FunctionDefinition
            && (is_xunit_setup(function.name().text())
                || self.run.fixture_decorator(function).is_some());
        Entry {
            role: if is_fixture { Role::Fixture } else { Role::Helper },
            node: function,
            class: function.owning_class(),
        }
    }

    fn tests(&mut self, function: Node<'a>) -> Vec<Entry<'a>> {
        let name = function.name().text();
        let is_local = function.enclosing_scopes().any(|scope| scope.kind().is_function());
        if !self.holds_tests || function.kind() == Kind::Lambda || is_local {
            return Vec::new();
        }
        let classes = match function.owning_class() {
            None if self.settings.collects_function(name) => vec![None],
            Some(owner) if self.settings.collects_function(name) || name.starts_with(b"test") => {
                let classes = self.heirs_of(owner).into_iter();
                classes
                    .filter(|&(_, class)| self.test_method(class, name) == Some(function))
                    .map(|(node, _)| Some(node))
                    .collect()
            }
            _ => Vec::new(),
        };
        let is_test = !classes.is_empty() && self.run.fixture_decorator(function).is_none();
        classes
            .into_iter()
            .filter(|_| is_test)
            .map(|class| Entry { role: Role::Test, node: function, class })
            .collect()
    }

    /// The function that pytest collects from a class under this name.
    fn test_method(&mut self, class: SymbolId, name: &[u8]) -> Option<Node<'a>> {
        let function = self.run.inherited_member(class, name)?.only()?;
        let &Symbol::Function { node, .. } = self.run.symbols.of(function)? else { return None };
        (self.settings.collects_function(name)
            || name.starts_with(b"test") && self.is_unittest(class))
        .then_some(node)
    }

    fn inherited_tests(&mut self, class_node: Node<'a>) -> Vec<Entry<'a>> {
        let class = self.run.definition(class_node, None);
        if !self.holds_tests
            || class_node.child(Field::Superclasses).is_none()
            || !self.is_test_class(class_node, class)
        {
            return Vec::new();
        }
        let hierarchy = self.run.hierarchy(class);
        let mut names: Vec<_> =
            hierarchy[1..].iter().flat_map(|&base| self.run.method_names(base)).collect();
        names.sort_unstable();
        names.dedup();
        names.retain(|name| self.settings.collects_function(name) || name.starts_with(b"test"));
        let tests: Vec<_> =
            names.into_iter().filter_map(|name| self.test_method(class, name)).collect();
        let inherited = tests.into_iter().filter(|&node| {
            node.owning_class() != Some(class_node) && self.run.fixture_decorator(node).is_none()
        });
        inherited.map(|node| Entry { role: Role::Test, node, class: Some(class_node) }).collect()
    }

    fn heirs_of(&mut self, class: Node<'a>) -> Vec<(Node<'a>, SymbolId)> {
        let heirs = self.heirs.take().unwrap_or_else(|| self.find_heirs());
        let class = Atom::Symbol(self.run.definition(class, None));
        self.heirs.insert(heirs).get(&class).cloned().unwrap_or_default()
    }

    fn find_heirs(&mut self) -> FxHashMap<Atom, Vec<(Node<'a>, SymbolId)>> {
        let module = self.run.context.checked;
        let may_hold_class = |&index: &usize| {
            let piece = &module.pieces()[index];
            let mut lines = module.logical_lines()[piece.lines.clone()].iter();
            piece.kind != PieceKind::Function
                && lines.any(|line| module.text()[line.range()].starts_with(b"class"))
        };
        let nodes = (0..module.pieces().len())
            .filter(may_hold_class)
            .flat_map(|index| module.syntax(index).descendants());
        let mut heirs = FxHashMap::<_, Vec<_>>::default();
        for node in nodes.filter(|node| node.kind() == Kind::ClassDefinition) {
            let class = self.run.definition(node, None);
            if self.is_test_class(node, class) {
                self.run
                    .hierarchy(class)
                    .iter()
                    .for_each(|&base| heirs.entry(base).or_default().push((node, class)));
            }
        }
        heirs
    }

    fn is_test_class(&mut self, node: Node<'a>, class: SymbolId) -> bool {
        if node.enclosing_scopes().any(|scope| scope.kind().is_function()) {
            return false;
        }
        let declared =
            self.run.inherited_member(class, b"__test__").and_then(|value| self.run.truth(&value));
        let is_named_so =
            declared == Some(true) || self.settings.collects_class(node.name().text());
        declared != Some(false)
            && (self.is_unittest(class)
                || is_named_so && self.run.inherited_member(class, b"__init__").is_none())
    }

    fn is_unittest(&mut self, class: SymbolId) -> bool {
        self.run.hierarchy(class).iter().any(|&base| self.run.is_test_case(base))
    }
}

impl<'a> Run<'a> {
    /// The names of the functions in a class's own body.
    fn method_names(&self, class: Atom) -> Vec<&'a [u8]> {
        let Some(&Symbol::Class { node, .. }) = self.symbols.of(class) else { return Vec::new() };
        let module = node.module();
        let Some(index) = node.class_piece() else {
            return node
                .descendants()
                .filter(|inner| inner.kind() == Kind::FunctionDefinition)
                .map(|inner| inner.name().text())
                .collect();
        };
        module
            .members_of(Some(index))
            .filter(|(_, piece)| piece.kind == PieceKind::Function)
            .map(|(_, piece)| module.piece_name(piece))
            .collect()
    }
}
