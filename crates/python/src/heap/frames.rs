//! The activations of functions, which hold their variables.

use super::Heap;
use super::store::Cell;
use super::symbols::SymbolId;
use crate::syntax::{Kind, Node};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FrameId(pub(crate) u32);

impl FrameId {
    /// Where an entry's decorators are evaluated.
    pub(crate) const FIRST: Self = Self(0);
}

/// One activation of a function, or a scratch space for code outside any.
#[derive(Clone, Copy, Default)]
pub(crate) struct Frame<'a> {
    pub(crate) function: Option<Node<'a>>,
    /// The frame that the function was defined in.
    pub(crate) closure: Option<FrameId>,
    /// The step that called it.
    pub(crate) caller: Option<StepId>,
    /// For a fixture, the name by which the entry asks for it.
    pub(crate) request: Option<Node<'a>>,
    pub(crate) depth: usize,
    pub(crate) on_yield: OnYield,
}

/// What a `yield` does in one activation.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum OnYield {
    /// Something that can't be seen sends it on, as in a coroutine of Twisted's.
    #[default]
    Continue,
    /// It stops there, as a fixture or context manager does.
    Suspend(SymbolId),
    /// It is iterated: its user goes on from each `yield`, and it is followed to its end as well.
    Fork,
}

/// Steps are numbered in the order that they start.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct StepId(pub(crate) u32);

impl<'a> Heap<'a> {
    pub(crate) fn frame(&self, id: FrameId) -> &Frame<'a> {
        &self.frames[id.0 as usize]
    }

    pub(crate) fn add_frame(&mut self, frame: Frame<'a>) -> FrameId {
        self.store.is_private.push(frame.function.is_some_and(|it| !it.may_outlive_its_call()));
        self.frames.push(frame);
        FrameId(self.frames.len() as u32 - 1)
    }

    /// The cell of a scope's variable, as it is seen from a frame.
    pub(crate) fn variable_in(
        &mut self,
        from: FrameId,
        scope: Option<Node<'a>>,
        name: &[u8],
    ) -> Cell {
        let frame = scope.and_then(|scope| self.activation(scope, Some(from))).unwrap_or(from);
        Cell::Variable(frame, scope.map_or(0, Node::index), self.symbols.text_id(name))
    }

    /// The frame that holds a scope's variables, as seen from another. Classes and comprehensions
    /// share their function's.
    pub(crate) fn activation(&self, scope: Node<'a>, from: Option<FrameId>) -> Option<FrameId> {
        let function = [scope]
            .into_iter()
            .chain(scope.enclosing_scopes())
            .find(|scope| scope.kind().is_function());
        std::iter::successors(from, |&frame| self.frame(frame).closure)
            .find(|&frame| self.frame(frame).function == function)
    }
}

/// The scope whose variables in the store a name belongs to. The members of a module or top-level
/// class are not among those.
pub(crate) fn local_scope<'a>(node: Node<'a>, name: &[u8]) -> Option<Node<'a>> {
    let scope = node.scope_binding(name)?;
    if scope.kind() == Kind::ClassDefinition && scope.is_top_level() { None } else { Some(scope) }
}
