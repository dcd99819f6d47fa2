//! What keeps a collected test from running, by syntax alone.

use super::marks::WrittenMark;
use super::{Subject, Suite};
use crate::syntax::{Field, Kind, Node};

/// The hooks in which a project turns a mark of its own into a skip.
const MARK_HOOKS: [&[u8]; 2] = [b"pytest_collection_modifyitems", b"pytest_runtest_setup"];

fn always_skips(mark: &WrittenMark) -> bool {
    let argument = |keyword, position| mark.call?.argument(keyword, position);
    match &mark.name[..] {
        b"skip" => true,
        b"skipif" => argument("condition", Some(0)).is_none_or(|it| it.kind() == Kind::True),
        b"xfail" => {
            argument("run", None).is_some_and(|it| it.kind() == Kind::False)
                && argument("condition", Some(0)).is_none()
        }
        b"parametrize" => argument("argvalues", Some(1))
            .is_some_and(|it| it.kind().is_list_or_tuple() && it.first_child().is_none()),
        _ => false,
    }
}

impl<'a> Suite<'a> {
    /// Whether a mark, a decorator or a statement of the test or its set-up skips it without a
    /// condition.
    pub fn is_always_skipped(&self, test: Subject<'a>) -> bool {
        let path_of = |code| self.resolver.callee(code).0.path().to_vec();
        // pytest heeds this decorator on no other class. A subclass inherits what it sets.
        let classes = test.classes().filter(|&it| !self.is_unittest(it).is_no());
        let classes = classes.flat_map(|it| self.ancestry(it).classes.clone());
        let mut decorators =
            [test.function].into_iter().chain(classes).flat_map(|it| it.decorators());
        let setup = self.setup(test, &self.requests(test));
        let functions = setup.functions().chain([test.function]);
        let bodies = functions.filter_map(|it| it.node().child(Field::Body));
        let mut calls = bodies.chain([test.module().root()]).flat_map(first_calls);
        self.written_marks(test).iter().any(always_skips)
            || decorators.any(|it| path_of(it) == b"unittest.skip")
            || calls.any(|it| {
                it.text() == b"self.skipTest"
                    || it.text().ends_with(b"skip") && path_of(it) == b"pytest.skip"
            })
    }

    /// Whether a hook of the project reads one of a test's marks, in a file that has one of some words.
    pub fn has_mark_for_a_hook(&self, test: Subject<'a>, words: &[String]) -> bool {
        self.modules_around(self.resolver.checked).iter().any(|module| {
            let hooks = MARK_HOOKS.iter().flat_map(|it| module.root().binders(it));
            hooks.filter_map(Node::parent).any(|hook| {
                let is_read = |mark: &WrittenMark| {
                    hook.descendants().any(|it| it.string().is_some_and(|it| it == mark.name))
                };
                words
                    .iter()
                    .any(|it| crate::source::words(it.as_bytes()).all(|it| module.spells(it)))
                    && self.written_marks(test).iter().any(is_read)
            })
        })
    }
}

/// What a block calls as statements, before it may have returned or yielded.
fn first_calls(block: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let leaves = |statement: &Node| {
        let mut own = statement.descendants_outside(|it| it.kind().is_function());
        !statement.kind().is_function()
            && own.any(|it| matches!(it.kind(), Kind::ReturnStatement | Kind::Yield))
    };
    let statements = block.children().take_while(move |it| !leaves(it));
    let expressions = statements.filter(|it| it.kind() == Kind::ExpressionStatement);
    expressions.filter_map(|it| it.first_child()?.child(Field::Function))
}
