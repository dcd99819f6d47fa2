//! A parsed run of logical lines, as a flat tree.
//!
//! It has offsets into the real source and finds a parent in constant time, which tree-sitter's own
//! tree can't. That tree is dropped, and made again if anything asks for it.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::OnceLock;

use tree_sitter::{Parser, Tree};

use super::grammar::{FieldId, KindId};
use super::repair::{STAR_STAND_IN, parser_input};
use super::scopes::Scopes;
use super::{Field, Kind, language};
use crate::limits::MAX_TREE_DEPTH;
use crate::source::Source;

pub(super) struct Unit {
    /// What the parser was given.
    input: Vec<u8>,
    tree: OnceLock<Tree>,
    /// The offset in the file of the tree's first byte.
    pub(super) base: usize,
    /// In preorder. Only the root, if the tree is too deep.
    pub(super) nodes: Vec<FlatNode>,
    pub(super) piece: Option<usize>,
    pub(super) is_too_deep: bool,
    pub(super) scopes: OnceLock<Scopes>,
}

#[derive(Clone, Copy)]
pub(super) struct FlatNode {
    pub(super) start: u32,
    pub(super) end: u32,
    pub(super) parent: u32,
    /// The index past its last descendant.
    pub(super) after: u32,
    pub(super) kind_id: KindId,
    pub(super) field_id: Option<FieldId>,
    pub(super) kind: Kind,
    pub(super) field: Field,
    pub(super) is_named: bool,
    pub(super) has_error: bool,
}

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::new({
        let mut parser = Parser::new();
        parser.set_language(&language()).expect("the grammar fits this version of tree-sitter");
        parser
    });
}

fn run_parser(input: &[u8]) -> Tree {
    PARSER.with_borrow_mut(|parser| parser.parse(input, None)).expect("nothing cancels the parser")
}

impl Unit {
    pub(super) fn parse(source: &Source, lines: Range<usize>, piece: Option<usize>) -> Self {
        let (base, input) = if lines.is_empty() {
            (0, Vec::new())
        } else {
            (source.span_of_lines(lines.clone()).start, parser_input(source, lines))
        };
        let (tree, scopes) = Default::default();
        let mut unit =
            Self { input, tree, base, nodes: Vec::new(), piece, is_too_deep: false, scopes };
        unit.flatten(&source.text);
        // `[*a.b()]` may come out as a call on `(*a).b`. Only the tree shows which were misread.
        let misread: Vec<_> =
            unit.nodes.iter().filter(|node| unit.is_misread_splat(node)).copied().collect();
        if !misread.is_empty() {
            for node in misread {
                unit.input[node.start as usize - base] = STAR_STAND_IN;
            }
            unit.flatten(&source.text);
        }
        unit
    }

    pub(super) fn tree(&self) -> &Tree {
        self.tree.get_or_init(|| run_parser(&self.input))
    }

    fn is_misread_splat(&self, node: &FlatNode) -> bool {
        let parent = &self.nodes[node.parent as usize];
        node.kind == Kind::ListSplat
            && parent.start == node.start
            && matches!(parent.kind, Kind::Call | Kind::Attribute | Kind::Subscript)
            && node.field != Field::Subscript
    }

    fn flatten(&mut self, text: &[u8]) {
        let tree = run_parser(&self.input);
        let has_errors = tree.root_node().has_error();
        let offset = |at: usize| (self.base + at).min(text.len()) as u32;
        let nodes = &mut self.nodes;
        *nodes = Vec::with_capacity(tree.root_node().descendant_count());
        let mut ancestors: Vec<u32> = Vec::new();
        let mut cursor = tree.walk();
        'walk: loop {
            let node = cursor.node();
            let (kind_id, field_id) = (KindId(node.kind_id()), cursor.field_id().map(FieldId));
            let start = offset(node.start_byte());
            let kind = match kind_id.kind() {
                Kind::UnaryOperator if text[start as usize] == b'*' => Kind::ListSplat,
                kind => kind,
            };
            let parent = ancestors.last().copied().unwrap_or(0);
            ancestors.push(nodes.len() as u32);
            nodes.push(FlatNode {
                start,
                end: offset(node.end_byte()),
                parent,
                after: 0,
                kind_id,
                field_id,
                kind,
                field: field_id.map_or(Field::Other, FieldId::field),
                is_named: node.is_named(),
                has_error: has_errors && node.has_error(),
            });
            if ancestors.len() > MAX_TREE_DEPTH {
                nodes.truncate(1);
                nodes[0].after = 1;
                self.is_too_deep = true;
                return;
            }
            if cursor.goto_first_child() {
                continue;
            }
            while let Some(finished) = ancestors.pop() {
                nodes[finished as usize].after = nodes.len() as u32;
                if cursor.goto_next_sibling() {
                    continue 'walk;
                }
                cursor.goto_parent();
            }
            return;
        }
    }
}
