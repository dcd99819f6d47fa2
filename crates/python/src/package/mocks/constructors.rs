//! Whether a test builds a real object only to patch it, or may be checking its constructor.

use bstr::ByteSlice;

use super::{Replaced, Test, root_of};
use crate::syntax::{Field, Kind, Node};

/// Whether a mock's attribute tells how it was called.
pub(super) fn is_a_question(name: &[u8]) -> bool {
    name.starts_with(b"assert_") || name.starts_with(b"call")
}

impl<'a> Test<'_, 'a> {
    /// Whether a name is a class that is called, in a test that may be about what its constructor does:
    /// it expects an error or a warning, or has patched something else too.
    pub(super) fn may_check_the_constructor(&self, name: Node<'a>) -> bool {
        let expectations = ["raises", "warns", "assertRaises", "assertRaisesRegex", "assertWarns"];
        name.field() == Field::Function
            && name.parent().is_some_and(|it| it.field() == Field::Object)
            && (self.replaced.len() > 1
                || expectations.iter().any(|it| self.function.spells(it.as_bytes())))
            && self.package.definition_of(name).is_some_and(|it| it.is_class())
            && self.may_call_when_built(name)
    }

    /// Whether the test asks a mock how it was called.
    fn is_asked(&self, mock: Node<'a>) -> bool {
        self.function.node().descendants().any(|it| {
            it.kind() == Kind::Attribute
                && root_of(it).text() == mock.text()
                && is_a_question(it.last_name())
        })
    }

    /// Whether code is part of `name = Class("literals")` for a patched class, unless the test may be
    /// asking what the constructor has done with the mock.
    fn builds_one_of_a_patched_class(&self, code: Node<'a>) -> bool {
        let value =
            code.statement().and_then(Node::first_child).and_then(|it| it.child(Field::Right));
        let is_literal = |arguments: Node| !arguments.descendants().any(Node::is_read);
        let call = value.filter(|it| it.child(Field::Arguments).is_some_and(is_literal));
        let Some(class) = call.and_then(|it| it.child(Field::Function)) else { return false };
        let is_patched = |it: &Replaced| match &it.owner {
            Ok(owner) => owner.is_spelt_as(class),
            Err(dotted) => dotted.rsplit_str(".").next() == Some(class.last_name()),
        };
        let asks = |it: Node| it.kind() == Kind::Attribute && is_a_question(it.last_name());
        let own = || self.function.node().descendants();
        let mut before_the_call = own().take_while(|&it| !self.is_replaced(it));
        let is_asked_of_the_constructor =
            own().any(asks) && (before_the_call.any(asks) || self.may_call_when_built(class));
        self.replaced.iter().any(is_patched)
            && (self.precedes_each_mock(code) || !is_asked_of_the_constructor)
    }

    fn precedes_each_mock(&self, code: Node) -> bool {
        self.replaced.iter().all(|it| code.range().end < it.region.start)
    }

    fn may_call_when_built(&self, class: Node<'a>) -> bool {
        let class = self.package.definition_of(class);
        let init = class.and_then(|it| self.package.suite.method(it, b"__init__"));
        init.is_none_or(|it| it.node().has(Kind::Call))
    }

    /// Whether code is part of `owner = Class(...)`, where the test patches that object or its class.
    pub(super) fn builds_an_owner(&self, code: Node<'a>) -> bool {
        self.builds_one_of_a_patched_class(code) || self.builds_a_patched_object(code)
    }

    /// Whether code is part of `owner = Class(...)`, before `owner` is patched.
    fn builds_a_patched_object(&self, code: Node<'a>) -> bool {
        let target = code.statement().and_then(Node::first_child).and_then(Node::assignment_target);
        let is_later_owner = |target: Node, it: &Replaced| {
            it.owner.as_ref().is_ok_and(|owner| owner.text() == target.text())
                && target.range().end < it.region.start
        };
        // A constructor that is given a mock may be what is tested.
        let mut parts = code.statement().into_iter().flat_map(Node::descendants);
        self.precedes_each_mock(code)
            && !parts.any(|it| it.is_read() && self.holds_a_mock(it) && self.is_asked(it))
            && target
                .is_some_and(|target| self.replaced.iter().any(|it| is_later_owner(target, it)))
    }
}
