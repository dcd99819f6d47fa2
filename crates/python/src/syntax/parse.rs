//! Runs tree-sitter, and makes a flat tree of what it gives.
//!
//! The flat tree finds a parent in constant time, which tree-sitter's own can't.

use std::cell::RefCell;
use std::ops::Range;

use tree_sitter::{Parser, Tree};

use super::brackets::take_in;
use super::broken::{self, Broken};
use super::grammar::{FieldId, KindId};
use super::repair::{STAR_STAND_IN, parser_input};
use super::{Field, Kind, language};
use crate::limits::{MAX_TREE_DEPTH, Refusal};
use crate::source::Source;

pub(super) struct Parsed {
    /// In preorder.
    pub(super) nodes: Vec<FlatNode>,
    pub(super) mistakes: Vec<Range<usize>>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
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
    pub(super) is_top_level: bool,
}

impl FlatNode {
    /// Takes back the repair that made an operator of an unpacking `*`, in that node or its parts.
    #[inline(always)]
    pub(super) fn restore_splat(&mut self, earlier: &[Self], text: &[u8]) {
        let id = |name, is_named| KindId(super::language().id_for_node_kind(name, is_named));
        if let Some(splat) =
            earlier.get(self.parent as usize).filter(|it| it.kind == Kind::ListSplat)
        {
            (self.field, self.field_id) = (Field::Other, None);
            if self.start == splat.start {
                self.kind_id = id("*", false);
            }
        }
        if self.kind == Kind::UnaryOperator && text[self.start as usize] == b'*' {
            (self.kind, self.kind_id) = (Kind::ListSplat, id("list_splat", true));
        }
    }
}

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::new({
        let mut parser = Parser::new();
        parser.set_language(&language()).expect("the grammar fits this version of tree-sitter");
        parser
    });
}

pub(super) fn run_parser(input: &[u8]) -> Tree {
    PARSER.with_borrow_mut(|parser| parser.parse(input, None)).expect("nothing cancels the parser")
}

pub(super) fn parse(source: &Source) -> Result<Parsed, Refusal> {
    match parse_in_pieces(source) {
        Some(nodes) => Ok(Parsed { nodes, mistakes: Vec::new() }),
        None => Ok(parse_whole(source)?.1),
    }
}

pub(super) fn parse_in_pieces(source: &Source) -> Option<Vec<FlatNode>> {
    let (input, brackets) = parser_input(source);
    let mut nodes = super::pieces::assemble(source, &input)?;
    take_in(&mut nodes, &brackets);
    Some(nodes)
}

pub(super) fn parse_whole(source: &Source) -> Result<(Tree, Parsed), Refusal> {
    let (mut input, brackets) = parser_input(source);
    let mut tree = run_parser(&input);
    let mut broken = Vec::new();
    if tree.root_node().has_error() {
        super::annotations::repair(source, &mut input);
        broken = broken::hide(source, 0..source.logical_lines().len(), &mut input);
        tree = run_parser(&input);
    }
    let mut nodes = nodes_of(&mut tree, input, source.text(), &broken)
        .map_err(|TooDeep(offset)| Refusal::TooDeep(source.line_index().line_of(offset)))?;
    take_in(&mut nodes, &brackets);
    let mut mistakes: Vec<_> = broken.into_iter().map(|it| it.mistake).collect();
    // Statements that parse alone may still not fit together.
    let length = source.text().len();
    mistakes.extend(broken::mistake_in(&tree).map(|it| it.start.min(length)..it.end.min(length)));
    Ok((tree, Parsed { nodes, mistakes }))
}

/// The nodes of some code, unless it has a mistake or an empty block.
pub(super) fn parse_sound(code: &[u8]) -> Option<Vec<FlatNode>> {
    let nodes = nodes_of(&mut run_parser(code), code.to_vec(), code, &[]).ok()?;
    nodes.iter().all(|it| !it.has_error && it.start < it.end).then_some(nodes)
}

/// With the offset at which the tree passes the limit.
struct TooDeep(usize);

fn nodes_of(
    tree: &mut Tree,
    mut input: Vec<u8>,
    text: &[u8],
    broken: &[Broken],
) -> Result<Vec<FlatNode>, TooDeep> {
    let nodes = flatten(tree, text, broken)?;
    // `[*a.b()]` may come out as a call on `(*a).b`. Only the tree shows which were misread.
    let misread: Vec<_> = nodes.iter().filter(|it| is_misread_splat(it, &nodes)).collect();
    if misread.is_empty() {
        return Ok(nodes);
    }
    for node in misread {
        input[node.start as usize] = STAR_STAND_IN;
    }
    *tree = run_parser(&input);
    flatten(tree, text, broken)
}

fn is_misread_splat(node: &FlatNode, nodes: &[FlatNode]) -> bool {
    node.kind == Kind::ListSplat && node.field != Field::Subscript && {
        let parent = &nodes[node.parent as usize];
        parent.start == node.start
            && matches!(parent.kind, Kind::Call | Kind::Attribute | Kind::Subscript)
    }
}

pub(super) fn is_top_level(parent: &FlatNode, field: Field) -> bool {
    parent.is_top_level
        && match parent.kind {
            Kind::Module | Kind::Block => true,
            Kind::DecoratedDefinition => field == Field::Definition,
            Kind::ClassDefinition => field == Field::Body,
            _ => false,
        }
}

fn flatten(tree: &Tree, text: &[u8], broken: &[Broken]) -> Result<Vec<FlatNode>, TooDeep> {
    let has_errors = tree.root_node().has_error();
    let mut nodes: Vec<FlatNode> = Vec::with_capacity(tree.root_node().descendant_count());
    let mut hidden = broken.iter().map(|it| it.statement.start).peekable();
    let mut ancestors: Vec<u32> = Vec::new();
    let mut cursor = tree.walk();
    'walk: loop {
        let node = cursor.node();
        let (mut kind_id, field_id) = (KindId(node.kind_id()), cursor.field_id().map(FieldId));
        let (start, end) = (node.start_byte().min(text.len()), node.end_byte().min(text.len()));
        let field = field_id.map_or(Field::Other, FieldId::field);
        let mut kind = kind_id.kind();
        let is_hidden = kind == Kind::ExpressionStatement && hidden.next_if_eq(&start).is_some();
        if is_hidden {
            (kind, kind_id) = (Kind::Error, KindId::ERROR);
            for &outer in &ancestors {
                nodes[outer as usize].has_error = true;
            }
        }
        let parent = ancestors.last().copied();
        ancestors.push(nodes.len() as u32);
        let mut flat = FlatNode {
            start: start as u32,
            end: end as u32,
            parent: parent.unwrap_or(0),
            after: 0,
            kind_id,
            field_id,
            kind,
            field,
            is_named: kind_id.is_named(),
            has_error: is_hidden || has_errors && node.has_error(),
            is_top_level: parent.is_none_or(|it| is_top_level(&nodes[it as usize], field)),
        };
        flat.restore_splat(&nodes, text);
        nodes.push(flat);
        if ancestors.len() > MAX_TREE_DEPTH {
            return Err(TooDeep(start));
        }
        if !is_hidden && node.child_count() > 0 && cursor.goto_first_child() {
            continue;
        }
        while let Some(finished) = ancestors.pop() {
            nodes[finished as usize].after = nodes.len() as u32;
            if cursor.goto_next_sibling() {
                continue 'walk;
            }
            cursor.goto_parent();
        }
        return Ok(nodes);
    }
}
