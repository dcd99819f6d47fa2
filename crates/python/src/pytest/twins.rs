//! Tests that repeat an earlier one.

use std::hash::BuildHasher;
use std::rc::Rc;

use bstr::ByteSlice;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::hooks::is_hook;
use super::{Subject, Suite};
use crate::project::digest_of;
use crate::syntax::grammar::KindId;
use crate::syntax::{Definition, Field, Kind, Node};

/// How pytest and unittest tell code which test is running.
const WAYS_TO_THE_NAME: [&str; 11] = [
    "PYTEST_CURRENT_TEST",
    "obj.__doc__",
    "node.name",
    "node.originalname",
    "node.nodeid",
    "function.__name__",
    "function.__doc__",
    "method.__name__",
    "_testMethodName",
    "_testMethodDoc",
    "self.id()",
];

/// Whether a set-up method assigns an attribute that a test spells. Any other only logs the name.
fn sets_what_is_used(hook: Definition, test: Definition) -> bool {
    let targets = hook.node().descendants().filter(|it| it.field() == Field::Left);
    targets
        .flat_map(Node::descendants)
        .filter_map(|it| it.child(Field::Attribute))
        .any(|it| test.spells(it.text()))
}

/// The statements of a function, without its docstring.
fn statements(function: Definition<'_>) -> impl Iterator<Item = Node<'_>> {
    let is_text = |it: &Node| {
        it.kind() == Kind::ExpressionStatement
            && it.first_child().is_some_and(|it| it.kind() == Kind::String)
    };
    function.node().child(Field::Body).into_iter().flat_map(Node::children).skip_while(is_text)
}

/// The nodes of a function, without its name and docstring, and without what a formatter may change.
fn tokens(function: Definition<'_>) -> impl Iterator<Item = (KindId, &[u8], usize)> {
    let node = function.node();
    let header = node.tokens().filter(|it| {
        !matches!(it.field(), Field::Name | Field::Body | Field::ReturnType) && it.text() != b"->"
    });
    let parts = function.decorators().chain(header).chain(statements(function));
    // In a subscript, a last comma makes a tuple.
    let is_layout = |it: &Node| {
        it.text() == b","
            && it.parent().is_some_and(|it| it.kind() != Kind::Subscript)
            && !it.is_named()
    };
    parts.flat_map(Node::subtree).filter(move |it| !is_layout(it)).map(|it| {
        let text = match it.kind() {
            Kind::StringContent => it.text(),
            _ if it.tokens().next().is_some() => b"",
            _ => it.text().trim_end_with(|it| it == '"' || it == '\''),
        };
        (it.kind_id(), text, it.children().count())
    })
}

impl<'a> Suite<'a> {
    /// The first test in the same block that differs only in its name and docstring.
    pub fn earlier_twin(&self, test: Definition<'a>) -> Option<Definition<'a>> {
        let block = test.node().decorated().parent()?;
        self.known.twins.get(block.key(), || Rc::new(self.twins_in(block))).get(&test).copied()
    }

    /// Whether a test's name or docstring is read by its set-up methods, the fixtures and methods that
    /// it names, or a hook that gives it parameters.
    pub fn knows_its_name(&self, test: Definition<'a>) -> bool {
        let subject = Subject::of(test);
        let setup = self.written_setup(subject);
        let fixtures = setup
            .fixtures
            .iter()
            .filter(|it| !it.is_autouse || sets_what_is_used(it.function, test));
        let fixtures = fixtures.map(|it| it.function);
        let classes = subject.classes().flat_map(|it| self.ancestry(it).classes.clone());
        let members = classes.flat_map(|it| it.node().child(Field::Body)).flat_map(Node::children);
        let methods = members.filter_map(Definition::headed_by).filter(|&it| {
            test.spells(it.name()) || is_hook(it.name()) && sets_what_is_used(it, test)
        });
        let mut around =
            fixtures.chain(methods).chain(self.generating_hooks(subject)).chain([test]);
        around.any(|it| WAYS_TO_THE_NAME.iter().any(|way| it.node().text().contains_str(way)))
    }

    fn twins_in(&self, block: Node<'a>) -> FxHashMap<Definition<'a>, Definition<'a>> {
        let (mut by_names, mut firsts, mut twins) =
            (FxHashMap::<_, Vec<_>>::default(), FxHashMap::default(), FxHashMap::default());
        let functions = block.children().filter_map(Definition::headed_by);
        for test in functions.filter(|&it| !it.is_class() && self.has_tests(it)) {
            let names =
                statements(test).flat_map(Node::subtree).filter(|it| it.kind() == Kind::Identifier);
            let sketch = names.fold(0, |sketch, it| FxBuildHasher.hash_one((sketch, it.text())));
            by_names.entry(sketch).or_default().push(test);
        }
        for test in by_names.into_values().filter(|it| it.len() > 1).flatten() {
            let first = *firsts.entry(digest_of(tokens(test).collect::<Vec<_>>())).or_insert(test);
            if first.name() != test.name() {
                twins.insert(test, first);
            }
        }
        twins
    }
}
