//! What keeps a collected test from running, by syntax alone.

use bstr::ByteSlice;

use super::marks::WrittenMark;
use super::{Subject, Suite};
use crate::source::words;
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
        let setup = self.written_setup(test);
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

    /// Whether a conftest may keep a test from running on a condition that has one of some dotted names.
    pub fn may_be_skipped_by_a_hook(&self, test: Subject<'a>, names: &[String]) -> bool {
        let has_a_name = |spells: &dyn Fn(&[u8]) -> bool| {
            names.iter().any(|it| words(it.as_bytes()).all(spells))
        };
        let asks = |code: Node| {
            has_a_name(&|word| code.module().occurrences_in(code.range(), word).count() > 0)
        };
        let may_skip = |hook: Node| {
            let is_read = |mark: &WrittenMark| {
                hook.descendants().any(|it| it.string().is_some_and(|it| it == mark.name))
            };
            self.written_marks(test).iter().any(is_read) || asks(hook) && !singles_tests_out(hook)
        };
        let own = test.module().path().file_stem().unwrap_or_default().as_encoded_bytes();
        let may_ignore = |code: Node| {
            code.kind() == Kind::IfStatement
                && asks(code)
                && (code.text().contains_str("collect_ignore_glob")
                    || code.text().contains_str("collect_ignore") && code.text().contains_str(own))
        };
        self.modules_around(self.resolver.checked).iter().any(|module| {
            let hooks = MARK_HOOKS.iter().flat_map(|it| module.root().binders(it));
            has_a_name(&|word| module.spells(word))
                && (hooks.filter_map(Node::parent).any(may_skip)
                    || module.root().children().any(may_ignore))
        })
    }
}

/// Whether a hook asks anything of the tests that it is given, such as their marks or their names.
fn singles_tests_out(hook: Node) -> bool {
    let is_a_test = |name: Node| {
        name.local_binders().any(|it| it.assigned_value().is_none() && it.import().is_none())
            && name.text() != b"config"
    };
    let uses = hook
        .descendants()
        .filter(|&it| it.is_read() && it.field() != Field::Right && is_a_test(it));
    uses.filter_map(Node::parent).any(|it| !it.text().ends_with(b".add_marker"))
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
