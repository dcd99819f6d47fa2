//! A first answer to an edit inside some tests, which doesn't run the file's other tests again.
//!
//! Tests seldom bear on each other, but they can: through a `global`, say. So a draft is no more
//! than a likely answer, and a whole check has to follow it.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;
use testvet_python::{Context, Effort, Module, Node, Piece, PieceKind, Project, words};

use super::hit::Hit;

/// With fewer pieces to pass over, a whole check is quick enough.
const MIN_SAVING: usize = 64;

/// What a check may pass over, and what it learns for the next one. All are indices of pieces.
#[derive(Default)]
pub(crate) struct Shortcut {
    /// They are as they were, and had no hit.
    pub(super) quiet: FixedBitSet,
    /// They have a hit, or don't parse.
    pub(crate) loud: FixedBitSet,
}

impl Shortcut {
    /// For a check of `after`, given the pieces that were loud in the check of `before`.
    pub(crate) fn after_edit(
        project: &Project,
        (before, loud): (&Module, &FixedBitSet),
        after: &Module,
    ) -> Self {
        let (old, new) = changed_pieces(before, after);
        if before.text() == after.text()
            || !stand_apart(project, before, old.clone())
            || !stand_apart(project, after, new.clone())
        {
            return Self::default();
        }
        let mut quiet = FixedBitSet::with_capacity(after.pieces().len());
        let kept = (0..old.start).zip(0..).chain((old.end..before.pieces().len()).zip(new.end..));
        quiet.extend(kept.filter(|&(was, _)| !loud.contains(was)).map(|(_, is)| is));
        // Methods share their `self`.
        let classes: FxHashSet<_> = after.pieces()[new].iter().filter_map(|it| it.class).collect();
        for (index, piece) in after.pieces().iter().enumerate() {
            if classes.contains(&index) || piece.class.is_some_and(|it| classes.contains(&it)) {
                quiet.remove(index);
            }
        }
        Self { quiet, ..Self::default() }
    }

    /// Gives up on a shortcut that would save little.
    pub(crate) fn if_worthwhile(self) -> Self {
        if self.quiet.count_ones(..) < MIN_SAVING { Self::default() } else { self }
    }

    pub(crate) fn is_taken(&self) -> bool {
        !self.quiet.is_clear()
    }

    pub(super) fn note_loud(&mut self, module: &Module, hits: &[Hit]) {
        let entries = hits.iter().filter_map(|hit| hit.entry);
        let starts = entries.flat_map(|entry| [Some(entry.node), entry.class]).flatten();
        for node in starts
            .chain(hits.iter().map(|hit| hit.site))
            .chain(module.parsed().filter_map(Node::first_error))
        {
            if node.is_in(module)
                && let Some(line) = module.logical_line_at(node.range().start)
            {
                self.loud.grow_and_insert(module.piece_of_line(line));
            }
        }
    }
}

/// The pieces of each version that lie between those which both start and end with.
fn changed_pieces(before: &Module, after: &Module) -> (Range<usize>, Range<usize>) {
    let depth = |module: &Module, piece: &Piece| module.logical_lines()[piece.lines.start].depth;
    let is_same = |&(old, new): &(&Piece, &Piece)| {
        before.piece_text(old) == after.piece_text(new) && depth(before, old) == depth(after, new)
    };
    let (old, new) = (before.pieces(), after.pieces());
    let start = old.iter().zip(new).take_while(is_same).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(is_same).count();
    (start..old.len() - end, start..new.len() - end)
}

/// Whether each of some pieces is a test or a plain statement that the rest of its file never
/// names.
fn stand_apart(project: &Project, module: &Module, pieces: Range<usize>) -> bool {
    let context = Context { project, checked: module, effort: &Effort::default() };
    let mut names = FxHashSet::default();
    for piece in &module.pieces()[pieces.clone()] {
        let text = module.piece_text(piece);
        let is_plain = match piece.kind {
            PieceKind::Function => module.piece_name(piece).starts_with(b"test"),
            PieceKind::Statement => piece.class.is_none() && words(text).all(|it| it != b"import"),
            PieceKind::Class => false,
        };
        if !is_plain || context.applies_unasked(module, piece) {
            return false;
        }
        module.each_name_in(piece, |name, _| {
            names.insert(name);
        });
    }
    // Python and pytest read such names themselves.
    if names.iter().any(|name| name.starts_with(b"__") || name.starts_with(b"pytest")) {
        return false;
    }
    let others = module.pieces()[..pieces.start].iter().chain(&module.pieces()[pieces.end..]);
    others.flat_map(|piece| words(module.piece_text(piece))).all(|word| !names.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str = "SIZE = 1\ndef test_a(): 1\ndef test_b(): SIZE\ndef test_c(): test_b()\n\
        class TestD:\n  def test_e(self): 2\n  def test_f(self): 3\n";

    /// The quiet pieces after an edit, when `test_c` had a hit.
    fn quiet_after(old: &str, new: &str) -> Vec<usize> {
        let folder = tempfile::tempdir().unwrap();
        let module =
            |text: &str| Module::new(folder.path().join("test_a.py"), text.into()).unwrap();
        let project = Project::new(folder.path().into(), Vec::new(), 1000, Default::default());
        let (before, after) = (module(CODE), module(&CODE.replace(old, new)));
        let loud = FixedBitSet::from_iter([3]);
        Shortcut::after_edit(&project, (&before, &loud), &after).quiet.ones().collect()
    }

    #[test]
    fn an_edit_of_a_test_leaves_the_other_quiet_pieces_quiet() {
        assert_eq!(quiet_after("(): 1", "(): 0"), [0, 2, 4, 5, 6]);
        assert_eq!(quiet_after("def test_a", "new = 1\ndef test_a"), [0, 2, 3, 5, 6, 7]);
        assert_eq!(quiet_after(": 2", ": 0"), [0, 1, 2]);
    }

    #[test]
    fn an_edit_of_what_others_may_use_leaves_none() {
        for (old, new) in [
            ("SIZE = 1", "SIZE = 0"),
            ("(): SIZE", "(): 0"),
            ("TestD", "TestD(Base)"),
            ("def test_a", "def setup_function"),
            ("def test_a", "from a import *\ndef test_a"),
            ("def test_a", "__test__ = False\ndef test_a"),
        ] {
            assert!(quiet_after(old, new).is_empty(), "{new}");
        }
    }
}
