//! Which fixture a name refers to, through classes, the module and the conftest chain.

use std::rc::Rc;

use super::Entry;
use crate::flow::{Arguments, Atom, Run, Symbol, SymbolId, Value};
use crate::semantic::Context;
use crate::source::pieces::Piece;
use crate::source::words;
use crate::syntax::Module;
use crate::syntax::{Field, Kind, Node};

/// The setup functions that pytest and unittest call by name, in the order that they run.
const MODULE_SETUP: [&[u8]; 3] = [b"setup_module", b"setUpModule", b"setup_function"];
const CLASS_SETUP: [&[u8]; 5] =
    [b"setup_class", b"setUpClass", b"setup_method", b"setUp", b"asyncSetUp"];
const TEARDOWN: [&[u8]; 8] = [
    b"teardown_module",
    b"tearDownModule",
    b"teardown_function",
    b"teardown_class",
    b"tearDownClass",
    b"teardown_method",
    b"tearDown",
    b"asyncTearDown",
];

pub(super) fn is_xunit_setup(name: &[u8]) -> bool {
    MODULE_SETUP.contains(&name) || CLASS_SETUP.contains(&name) || TEARDOWN.contains(&name)
}

impl Context<'_> {
    /// Whether a piece may affect tests that never name it: a setup function, an automatic fixture or `pytestmark`.
    pub fn applies_unasked(self, module: &Module, piece: &Piece) -> bool {
        let (name, head) = (module.piece_name(piece), module.piece_head(piece));
        let settings = &self.project.folder_of(module.path()).pytest;
        is_xunit_setup(name)
            || head.starts_with(b"pytestmark")
            || settings.usefixtures.iter().any(|used| used.as_bytes() == name)
            || words(if name.is_empty() { module.piece_text(piece) } else { head })
                .any(|word| word == b"autouse")
    }
}

/// A place that offers fixtures.
#[derive(Clone, Copy)]
pub(super) enum Level<'a> {
    Class(SymbolId),
    Module(&'a Module),
}

#[derive(Clone)]
pub(super) struct Fixture<'a> {
    pub(super) name: Rc<[u8]>,
    pub(super) function: SymbolId,
    pub(super) node: Node<'a>,
    pub(super) is_autouse: bool,
    pub(super) params: Option<Value<'a>>,
}

impl<'a> Run<'a> {
    /// The places that offer fixtures to an entry, closest first.
    pub(super) fn levels(&mut self, entry: Entry<'a>) -> Vec<Level<'a>> {
        let mut levels = Vec::new();
        for class in std::iter::successors(entry.class, |class| class.owning_class()) {
            let class = self.definition(class, None);
            levels.extend(
                self.hierarchy(class).iter().filter_map(|base| base.symbol()).map(Level::Class),
            );
        }
        let own = entry.class.unwrap_or(entry.node).module();
        let conftests = self
            .context
            .conftests(own)
            .into_iter()
            .filter(|conftest| conftest.path() != own.path());
        let modules: Vec<_> = [own].into_iter().chain(conftests).collect();
        let plugins: Vec<_> =
            modules.iter().flat_map(|module| self.context.plugins(module)).collect();
        levels.extend(modules.into_iter().chain(plugins).map(Level::Module));
        levels
    }

    /// The arguments of the function's `pytest.fixture` decorator, if it has one.
    pub(super) fn fixture_decorator(&mut self, function: Node<'a>) -> Option<Rc<Arguments<'a>>> {
        function.decorators().find_map(|decorator| {
            // Only evaluate the arguments of the decorator that matters: `parametrize` lists can be huge.
            let callee = decorator
                .child(Field::Function)
                .filter(|_| decorator.kind() == Kind::Call)
                .unwrap_or(decorator);
            let callee = self.aside(|run| run.evaluate(callee)).only()?;
            let (callee, arguments) = match self.symbols.of(callee)? {
                Symbol::Result { callee, arguments } => (*callee, arguments.clone()),
                _ => (callee, Rc::default()),
            };
            self.name_of(callee)
                .parts
                .last()
                .filter(|name| matches!(&***name, b"fixture" | b"yield_fixture"))?;
            let value = self.aside(|run| run.evaluate(decorator));
            match value.only().and_then(|atom| self.symbols.of(atom)) {
                Some(Symbol::Result { arguments, .. }) => Some(arguments.clone()),
                _ => Some(arguments),
            }
        })
    }

    pub(super) fn as_fixture(&mut self, atom: Atom, bound_name: &[u8]) -> Option<Fixture<'a>> {
        let &Symbol::Function { node, .. } = self.symbols.of(atom)? else { return None };
        let arguments = self.fixture_decorator(node)?;
        let mut keyword = |name: &str| {
            self.pick(&arguments, &[name], None).filter(|value| value.only() != Some(Atom::Unset))
        };
        let (name, autouse, params) = (keyword("name"), keyword("autouse"), keyword("params"));
        Some(Fixture {
            name: name.and_then(|name| self.exact_text(&name)).unwrap_or_else(|| bound_name.into()),
            function: atom.symbol()?,
            node,
            is_autouse: autouse.is_some_and(|autouse| self.truth(&autouse) == Some(true)),
            params,
        })
    }

    fn fixture_bound_to(&mut self, level: Level<'a>, name: &[u8]) -> Option<Fixture<'a>> {
        let value = match level {
            Level::Class(class) => self.own_member(Atom::Symbol(class), name),
            Level::Module(module) => self.module_member(module, name, usize::MAX),
        };
        value?.atoms().find_map(|atom| self.as_fixture(atom, name))
    }

    /// The fixtures of a level that are automatic, or go by another name than their function's.
    pub(super) fn special_fixtures(&mut self, level: Level<'a>) -> Vec<Fixture<'a>> {
        let functions_in = |node: Node<'a>| {
            node.descendants()
                .filter(|inner| inner.kind() == Kind::FunctionDefinition)
                .map(|inner| inner.name().text())
        };
        let declared = |module: &'a Module, class: Option<usize>| {
            let pieces = module.members_of(class).filter(|(_, piece)| {
                let is_function = piece.kind == crate::PieceKind::Function;
                let head =
                    if is_function { module.piece_head(piece) } else { module.piece_text(piece) };
                words(head).any(|word| word.ends_with(b"fixture"))
                    && words(head).any(|word| matches!(word, b"autouse" | b"name"))
            });
            pieces.flat_map(move |(piece, _)| functions_in(module.syntax(piece)))
        };
        let names: Vec<&[u8]> = match level {
            Level::Class(class) => match *self.symbols.get(class) {
                Symbol::Class { node, .. } if node.class_piece().is_some() => {
                    declared(node.module(), node.class_piece()).collect()
                }
                Symbol::Class { node, .. } => functions_in(node).collect(),
                _ => Vec::new(),
            },
            Level::Module(module) => {
                let imported =
                    module.imports().filter(|import| import.member.is_some()).flat_map(|import| {
                        let source = self.context.imported_module(module, &import);
                        let offered = source.into_iter().flat_map(|source| declared(source, None));
                        offered.filter(move |&name| import.is_star() || import.member == Some(name))
                    });
                declared(module, None).chain(imported).collect()
            }
        };
        names.into_iter().filter_map(|name| self.fixture_bound_to(level, name)).collect()
    }

    /// The closest fixture with this name that is not one of `overriding`, which asked for the one that they override.
    pub(super) fn find_fixture(
        &mut self,
        levels: &[(Level<'a>, Vec<Fixture<'a>>)],
        name: &[u8],
        overriding: &[SymbolId],
    ) -> Option<Fixture<'a>> {
        levels.iter().find_map(|(level, special)| {
            let found = special
                .iter()
                .find(|fixture| *fixture.name == *name)
                .cloned()
                .or_else(|| self.fixture_bound_to(*level, name));
            found
                .filter(|fixture| *fixture.name == *name && !overriding.contains(&fixture.function))
        })
    }

    /// The xunit-style setup functions that run before a test.
    pub(super) fn xunit_setup(&mut self, entry: Entry<'a>) -> Vec<Fixture<'a>> {
        let module = entry.class.unwrap_or(entry.node).module();
        let for_module =
            MODULE_SETUP.iter().filter(|&&name| entry.class.is_none() || name != b"setup_function");
        let mut found: Vec<_> =
            for_module.map(|&name| (name, self.module_member(module, name, usize::MAX))).collect();
        if let Some(class) = entry.class.map(|class| self.definition(class, None)) {
            found.extend(CLASS_SETUP.map(|name| (name, self.inherited_member(class, name))));
        }
        let as_fixture = |(name, value): (&[u8], Option<Value<'a>>)| {
            let function = value?.only_symbol()?;
            let &Symbol::Function { node, .. } = self.symbols.get(function) else { return None };
            Some(Fixture { name: name.into(), function, node, is_autouse: true, params: None })
        };
        found.into_iter().filter_map(as_fixture).collect()
    }
}
