//! What testvet's engine needs beyond the released items. None of this is public: it may change in
//! any release.

use std::ops::Range;

pub use crate::clues::{
    Bindings, Carried, Clues, Exports, Givers, Meant, Modules, Origins, Own, Pedigree, Reached,
    Reading, SiteSet, Source, Vocabulary, WordPattern,
};
pub use crate::flow::state::steps::is_anchor;
pub use crate::flow::{DEFERRING_CALLS, Moment, WRITING_CALLS};
pub use crate::refresh::{
    changes_a_search, drop_helpers_over, keep_journal, note_helpers, refresh,
};
pub use crate::semantic::{
    Definition, Dependencies, Files, IMPORTING_CALLS, Input, Journal, Outdated, Resolver,
    is_sidecar, lock,
};
pub use crate::source::lexemes::{Lexemes, WordId};
pub use crate::source::tag::{Tag, Tags};
pub use crate::suite::editing::{
    Availability, Origin, is_read, local_scope, names_bound_by, running_scope,
};
pub use crate::suite::{FixtureScope, Listed, Reach, Reason, Subject, Suite, Supplier, Verdict};
pub use crate::syntax::grammar::{FieldId, GrammarNode, KindId, NODE_TYPES};
pub use crate::syntax::{KindSet, Skim};
pub use crate::trace::{PathKind, Trace, Unseen};
pub use crate::truth::Truth;
use crate::{Context, Module, Node, Project};

pub fn suite_of(context: Context<'_>) -> Suite<'_> {
    context.suite()
}

pub fn files_of(project: &Project) -> &Files {
    &project.files
}

/// Lets a project use the modules that an earlier one read, where their text is unchanged.
pub fn reuse_modules(project: &mut Project, earlier: &Project) {
    project.files.reuse_modules_of(&earlier.files);
}

/// The innermost named node that has exactly these bytes.
pub fn node_at(module: &Module, range: Range<usize>) -> Option<Node<'_>> {
    module.node_at(range)
}

/// The index of the piece that a node is in.
pub fn piece_of(node: Node) -> usize {
    node.piece()
}

pub fn lexemes_of(module: &Module) -> &Lexemes {
    module.source.lexemes()
}

/// Runs one level of a recursion whose depth the input decides.
pub fn deeper<T>(level: impl FnOnce() -> T) -> T {
    crate::limits::deeper(level)
}
