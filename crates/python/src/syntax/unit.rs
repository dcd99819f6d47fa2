//! A parsed run of logical lines: tree-sitter's tree for queries, and a flat copy for the analysis.
//!
//! The copy has offsets into the real source and finds a parent in constant time, which tree-sitter can't.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::OnceLock;

use tree_sitter::{Parser, Tree};

use super::repair::{STAR_STAND_IN, parser_input};
use super::scopes::Scopes;
use super::{Field, Kind, language};
use crate::limits::MAX_TREE_DEPTH;
use crate::syntax::Module;

pub(crate) struct Unit {
    pub(super) tree: Tree,
    /// The offset in the file of the tree's first byte.
    pub(super) base: usize,
    /// In preorder. Only the root, if the tree is too deep.
    pub(super) nodes: Vec<Entry>,
    pub(super) piece: Option<usize>,
    pub(super) is_too_deep: bool,
    pub(super) scopes: OnceLock<Scopes>,
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) start: u32,
    pub(super) end: u32,
    pub(super) parent: u32,
    /// The index past its last descendant.
    pub(super) after: u32,
    pub(super) grammar_kind: u16,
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

impl Unit {
    pub(crate) fn parse(module: &Module, lines: Range<usize>, piece: Option<usize>) -> Self {
        let (base, mut input) = match lines.is_empty() {
            true => (0, Vec::new()),
            false => (module.span_of_lines(lines.clone()).start, parser_input(module, lines)),
        };
        let unit = Self::from_input(module, &input, base, piece);
        // `[*a.b()]` may come out as a call on `(*a).b`. Only the tree shows which stars were misread.
        let misread: Vec<_> =
            unit.nodes.iter().filter(|entry| unit.is_misread_splat(entry)).collect();
        if misread.is_empty() {
            return unit;
        }
        for entry in misread {
            input[entry.start as usize - base] = STAR_STAND_IN;
        }
        Self::from_input(module, &input, base, piece)
    }

    fn is_misread_splat(&self, entry: &Entry) -> bool {
        let parent = &self.nodes[entry.parent as usize];
        entry.kind == Kind::ListSplat
            && parent.start == entry.start
            && matches!(parent.kind, Kind::Call | Kind::Attribute | Kind::Subscript)
            && entry.field != Field::Subscript
    }

    fn from_input(module: &Module, input: &[u8], base: usize, piece: Option<usize>) -> Self {
        let tree = PARSER
            .with_borrow_mut(|parser| parser.parse(input, None))
            .expect("nothing cancels the parser");
        let text = module.text();
        let has_errors = tree.root_node().has_error();
        let mut nodes: Vec<Entry> = Vec::with_capacity(tree.root_node().descendant_count());
        let mut ancestors: Vec<u32> = Vec::new();
        let mut cursor = tree.walk();
        let is_too_deep = 'walk: loop {
            let node = cursor.node();
            let offset = |at: usize| (base + at).min(text.len()) as u32;
            let start = offset(node.start_byte());
            let kind = match Kind::of(node) {
                Kind::UnaryOperator if text[start as usize] == b'*' => Kind::ListSplat,
                kind => kind,
            };
            let parent = ancestors.last().copied().unwrap_or(0);
            ancestors.push(nodes.len() as u32);
            nodes.push(Entry {
                start,
                end: offset(node.end_byte()),
                parent,
                after: 0,
                grammar_kind: node.kind_id(),
                kind,
                field: Field::of(&cursor),
                is_named: node.is_named(),
                has_error: has_errors && node.has_error(),
            });
            if ancestors.len() > MAX_TREE_DEPTH {
                nodes.truncate(1);
                nodes[0].after = 1;
                break true;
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
            break false;
        };
        drop(cursor);
        Self { tree, base, nodes, piece, is_too_deep, scopes: OnceLock::new() }
    }
}
