//! One Python file, parsed.

use std::ops::{Deref, Range};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use super::grammar::{KindId, KindIndex};
use super::parse::{FlatNode, Parsed, parse, parse_whole};
use super::scopes::Scopes;
use super::{Definition, Kind, Node};
use crate::limits::Refusal;
use crate::source::Source;

/// Tells apart all the modules that a process has parsed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ModuleId(u32);

pub struct Module {
    id: ModuleId,
    source: Arc<Source>,
    pub(super) nodes: Vec<FlatNode>,
    mistakes: Vec<Range<usize>>,
    scopes: OnceLock<Scopes>,
    by_kind: OnceLock<KindIndex>,
    /// It is large and seldom needed, so it is made only if anything asks for it.
    tree: OnceLock<tree_sitter::Tree>,
}

impl Deref for Module {
    type Target = Source;

    fn deref(&self) -> &Source {
        &self.source
    }
}

impl PartialEq for Module {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Module {
    pub fn new(path: PathBuf, text: Vec<u8>) -> Result<Self, Refusal> {
        Self::parse(Arc::new(Source::new(path, text)?))
    }

    pub fn parse(source: Arc<Source>) -> Result<Self, Refusal> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let Parsed { nodes, mistakes } = parse(&source)?;
        let id = ModuleId(COUNT.fetch_add(1, Ordering::Relaxed));
        let (scopes, by_kind, tree) = Default::default();
        Ok(Self { id, source, nodes, mistakes, scopes, by_kind, tree })
    }

    #[cfg(test)]
    pub(crate) fn of(text: &str) -> Self {
        Self::new(PathBuf::new(), text.into()).unwrap()
    }

    pub fn id(&self) -> ModuleId {
        self.id
    }

    pub fn root(&self) -> Node<'_> {
        Node::new(self, 0)
    }

    /// Where each statement that doesn't parse goes wrong.
    pub fn mistakes(&self) -> &[Range<usize>] {
        &self.mistakes
    }

    pub(super) fn scopes(&self) -> &Scopes {
        self.scopes.get_or_init(|| Scopes::new(self))
    }

    pub(super) fn indices_of_kind(&self, kind: KindId) -> &[u32] {
        self.by_kind.get_or_init(|| KindIndex::new(&self.nodes)).get(kind)
    }

    /// The statements of the module and of its classes, which run when it is imported. A class
    /// comes before its members.
    pub fn top_level_statements(&self) -> impl Iterator<Item = Node<'_>> {
        let all = self.root().descendants_outside(|node| !node.is_top_level());
        all.filter(|node| node.is_statement())
    }

    /// The last node to start at or before an offset, which is the token there if there is one.
    pub(crate) fn token_at(&self, offset: usize) -> Node<'_> {
        let count = self.nodes.partition_point(|node| node.start as usize <= offset);
        Node::new(self, count.saturating_sub(1) as u32)
    }

    /// The names of the definitions around an offset's logical line, outermost first.
    pub fn definitions_around(&self, offset: usize) -> Vec<&[u8]> {
        let Some(line) = self.logical_line_at(offset) else { return Vec::new() };
        let first = self.token_at(self.logical_lines()[line].range().start);
        // Stored baselines rest on this: only a top-level definition counts in its own decorators.
        let decorated = |node: Node<'_>| node.kind() == Kind::DecoratedDefinition;
        let around = first.ancestors().filter_map(|node| match node.is_top_level() {
            true if decorated(node) => Definition::headed_by(node),
            true if decorated(node.decorated()) => None,
            _ => Definition::of(node),
        });
        let mut names: Vec<_> = around.map(Definition::name).collect();
        names.reverse();
        names
    }

    /// tree-sitter's own tree. [`Self::node_for`] maps its nodes back.
    pub fn tree_sitter_root(&self) -> tree_sitter::Node<'_> {
        self.tree
            .get_or_init(|| parse_whole(self).expect("it has been parsed before").0)
            .root_node()
    }

    pub fn node_for(&self, node: tree_sitter::Node) -> Option<Node<'_>> {
        let length = self.text().len();
        let range = node.start_byte().min(length)..node.end_byte().min(length);
        let there = self.root().starting_at(range.start);
        // A statement that doesn't parse is a plain one to tree-sitter.
        let is_hidden =
            |found: Node| found.kind() == Kind::Error && node.kind() == "expression_statement";
        // And an unpacking `*` that had to be repaired is an operator.
        let is_splat =
            |found: Node| found.kind() == Kind::ListSplat && node.kind() == "unary_operator";
        // A statement also takes in a closing bracket that tree-sitter didn't see.
        let fits = |&it: &Node| {
            it.range().end >= range.end
                && (it.kind_id().0 == node.kind_id() || is_hidden(it) || is_splat(it))
        };
        there.filter(fits).min_by_key(|it| it.range().end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_top_level_definition_is_around_its_own_decorators() {
        let code = "@a\nclass A:\n @b\n def f():\n  @c\n  def g(): d\n  e\nh";
        let module = Module::of(code);
        let around = |word| module.definitions_around(code.find(word).unwrap()).join(&b'.');
        let found = ["@a", "@b", "@c", ": d", " e\n", "h"].map(around);
        assert_eq!(found, ["A", "A.f", "A.f", "A.f.g", "A.f.g", ""].map(str::as_bytes));
        assert_eq!(module.top_level_statements().count(), 3);
    }
}
