//! Tests that repeat an earlier one.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Suite;
use crate::project::digest_of;
use crate::syntax::{Definition, Field, Kind, Node};

/// The tokens of a function, without its name and docstring. The size of each block tells apart
/// what differs only by indentation.
fn tokens(function: Definition<'_>) -> impl Iterator<Item = (&[u8], usize)> {
    let (node, body) = (function.node(), function.node().child(Field::Body));
    let is_text = |it: &Node| {
        it.kind() == Kind::ExpressionStatement
            && it.first_child().is_some_and(|it| it.kind() == Kind::String)
    };
    let statements = body.into_iter().flat_map(Node::children).skip_while(is_text);
    let header = node
        .tokens()
        .filter(|it| !matches!(it.field(), Field::Name | Field::Body | Field::ReturnType));
    let parts = function.decorators().chain(header).chain(statements);
    parts.flat_map(|part| {
        let blocks = part.descendants().filter(|it| it.kind() == Kind::Block);
        part.leaves().map(|it| (it.text(), 0)).chain(blocks.map(|it| (&b""[..], it.size())))
    })
}

impl<'a> Suite<'a> {
    /// The first test in the same block that differs only in its name and docstring.
    pub fn earlier_twin(&self, test: Definition<'a>) -> Option<Definition<'a>> {
        let block = test.node().decorated().parent()?;
        self.known.twins.get(block.key(), || Rc::new(self.twins_in(block))).get(&test).copied()
    }

    fn twins_in(&self, block: Node<'a>) -> FxHashMap<Definition<'a>, Definition<'a>> {
        let (mut firsts, mut twins) = (FxHashMap::default(), FxHashMap::default());
        let functions = block.children().filter_map(Definition::headed_by);
        for test in functions.filter(|&it| !it.is_class() && self.has_tests(it)) {
            let first = *firsts.entry(digest_of(tokens(test).collect::<Vec<_>>())).or_insert(test);
            if first.name() != test.name() {
                twins.insert(test, first);
            }
        }
        twins
    }
}
