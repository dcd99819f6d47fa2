//! Builds a file's tree from the trees of its statements' [outlines](super::outline).
//!
//! Tests repeat themselves: over nine tenths of a suite's code has an outline that was met before.
//! So tree-sitter parses each outline once, and its tree is copied wherever that outline recurs.
//! At anything unusual, such as a mistake, this gives up, and the file is parsed as a whole.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::{LazyLock, Mutex};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::broken::{blocks_of, end_of_statement};
use super::outline::{Inner, Outline};
use super::parse::{FlatNode, is_top_level, parse_sound};
use super::{Field, Kind};
use crate::limits::{MAX_TREE_DEPTH, deeper};
use crate::source::Source;
use crate::source::tokens::{Token, tokens};

/// The outlines are forgotten when there are this many, which take some 20 MB.
const MAX_OUTLINES: usize = 20_000;

type Trees<T> = FxHashMap<Box<[u8]>, T>;

fn remembered<T: Clone>(trees: &mut Trees<T>, outline: &[u8], tree: T) -> T {
    if trees.len() == MAX_OUTLINES {
        trees.clear();
    }
    trees.entry(outline.into()).or_insert(tree).clone()
}

fn tree_of(outline: &[u8]) -> Option<Rc<[FlatNode]>> {
    static SHARED: LazyLock<Mutex<Trees<Vec<FlatNode>>>> = LazyLock::new(Mutex::default);
    thread_local! {
        /// Copies, since a lock for every statement would keep the threads waiting.
        static OWN: RefCell<Trees<Rc<[FlatNode]>>> = RefCell::default();
    }
    if let Some(known) = OWN.with_borrow(|own| own.get(outline).cloned()) {
        return Some(known);
    }
    let shared = SHARED.lock().ok()?.get(outline).cloned();
    let tree = shared.or_else(|| {
        let tree = parse_sound(outline)?;
        Some(remembered(&mut *SHARED.lock().ok()?, outline, tree))
    })?;
    Some(OWN.with_borrow_mut(|own| remembered(own, outline, tree.into())))
}

/// The nodes that a parse of the whole input would give.
pub(super) fn assemble(source: &Source, input: &[u8]) -> Option<Vec<FlatNode>> {
    let lines = source.logical_lines();
    if !is_evenly_indented(source) {
        return None;
    }
    let (mut all, mut line_starts) = (Vec::with_capacity(input.len() / 6), vec![0]);
    for line in lines {
        let start = line.range().start;
        all.extend(tokens(&input[line.range()]).map(|it| Token { start: start + it.start, ..it }));
        line_starts.push(all.len());
    }
    let mut nodes = Vec::with_capacity(2 * all.len());
    let (start, end) = (all.first()?.start as u32, source.text().len() as u32);
    nodes.push(FlatNode { start, end, ..tree_of(b"x\n")?[0] });
    let mut assembly = Assembly { source, input, tokens: &all, line_starts, nodes };
    assembly.statements(0..lines.len(), Slot { node: assembly.nodes[0], room: MAX_TREE_DEPTH })?;
    assembly.nodes[0].after = assembly.nodes.len() as u32;
    Some(assembly.nodes)
}

/// Whether the lines of each block start with the same blanks, so that their depth is beyond doubt.
fn is_evenly_indented(source: &Source) -> bool {
    let mut indents = vec![&b""[..]];
    source.logical_lines().iter().all(|line| {
        let before = &source.text()[..line.range().start];
        let length = before.iter().rev().take_while(|it| matches!(it, b' ' | b'\t')).count();
        let (own, depth) = (&before[before.len() - length..], usize::from(line.depth));
        indents.resize(depth + 1, own);
        indents[depth] == own
    })
}

/// The texts before and after a part of a statement, and the kind of node that then holds it.
type Setting = (&'static [u8], &'static [u8], Kind);

const IN_A_LIST: Setting = (b"[", b"]\n", Kind::List);

fn setting_of_items(list: Kind) -> Option<Setting> {
    Some(match list {
        Kind::List | Kind::Tuple | Kind::Set => IN_A_LIST,
        Kind::ListPattern | Kind::TuplePattern => (b"x,[", b"]=x\n", Kind::ListPattern),
        Kind::ArgumentList => (b"x(x,", b")\n", list),
        Kind::Dictionary => (b"{", b"}\n", list),
        Kind::Parameters => (b"def x(", b"):x\n", list),
        Kind::ImportFromStatement => (b"from x import(", b")\n", list),
        _ => return None,
    })
}

/// Where a piece goes.
#[derive(Clone, Copy)]
struct Slot {
    /// The node that it replaces, which has its parent and its field.
    node: FlatNode,
    /// How much deeper the tree may surely get.
    room: usize,
}

struct Assembly<'t> {
    source: &'t Source,
    input: &'t [u8],
    tokens: &'t [Token<'t>],
    /// The index of each logical line's first token.
    line_starts: Vec<usize>,
    nodes: Vec<FlatNode>,
}

impl<'t> Assembly<'t> {
    fn statements(&mut self, lines: Range<usize>, slot: Slot) -> Option<()> {
        let mut first = lines.start;
        while first < lines.end {
            let own = first..end_of_statement(self.source, first);
            first = own.end;
            let outline = self.outline_of(own);
            let tree = tree_of(&outline.text)?;
            self.copy(&tree, 1..tree.len(), &outline, slot)?;
        }
        Some(())
    }

    /// Adds an element or an item. It is parsed between two texts, as a child of some kind of node.
    fn part(
        &mut self,
        (before, after, holder): Setting,
        mut slot: Slot,
        add: impl FnOnce(&mut Outline),
    ) -> Option<()> {
        let mut outline = Outline::new(self.input, self.tokens);
        outline.filler(before);
        add(&mut outline);
        let end = outline.text.len();
        outline.filler(after);
        let tree = tree_of(&outline.text)?;
        let first = tree.iter().position(|it| it.start as usize >= before.len())?;
        let FlatNode { field, field_id, parent, after, .. } = tree[first];
        if tree[parent as usize].kind != holder || tree[first].end as usize != end {
            return None;
        }
        if field != Field::Other {
            slot.node = FlatNode { field, field_id, ..slot.node };
        }
        self.copy(&tree, first..after as usize, &outline, slot)
    }

    /// Adds the commas and the items of a list, from its first comma on, which is in the slot.
    fn rest(&mut self, range: Range<usize>, slot: Slot) -> Option<()> {
        let (tokens, list) = (self.tokens, self.nodes[slot.node.parent as usize].kind);
        let setting = setting_of_items(list)?;
        let is_comma =
            |&at: &usize| tokens[at].text == b"," && tokens[at].depth == tokens[range.start].depth;
        let mut commas = range.clone().filter(is_comma).peekable();
        while let Some(comma) = commas.next() {
            let (start, after) = (tokens[comma].start as u32, self.nodes.len() as u32 + 1);
            self.nodes.push(FlatNode { start, end: start + 1, after, ..slot.node });
            let item = comma + 1..*commas.peek().unwrap_or(&range.end);
            if item.start < range.end {
                self.part(setting, slot, |outline| outline.item(item, list == Kind::Dictionary))?;
            }
        }
        Some(())
    }

    /// Adds some nodes of an outline's tree, with what belongs in its gaps.
    fn copy(
        &mut self,
        tree: &[FlatNode],
        indices: Range<usize>,
        outline: &Outline,
        slot: Slot,
    ) -> Option<()> {
        let room = slot.room.checked_sub(tree.len())?;
        let (mut gaps, spans) = (outline.gaps.iter().peekable(), outline.spans.as_slice());
        // The copies that are still open, each with the index in `tree` at which it ends.
        let mut open = SmallVec::<[(u32, usize); 16]>::new();
        let mut index = indices.start;
        while index < indices.end {
            let mut node = tree[index];
            let gap = gaps.next_if(|(at, inner)| {
                *at == node.start as usize
                    && match inner {
                        Inner::Element(_) => node.kind == Kind::Identifier,
                        Inner::Block(_) => node.kind == Kind::ExpressionStatement,
                        Inner::Rest(_) => !node.is_named,
                    }
            });
            node.start = spans[node.start as usize][0];
            node.end = spans[node.end as usize - 1][1];
            match open.last() {
                Some(&(parent, _)) => node.parent = parent,
                None => {
                    let FlatNode { parent, field, field_id, .. } = slot.node;
                    node = FlatNode { parent, field, field_id, ..node };
                }
            }
            if let Some((_, inner)) = gap {
                deeper(|| self.fill(inner, Slot { node, room }))?;
                index = node.after as usize;
            } else {
                open.push((self.nodes.len() as u32, node.after as usize));
                node.is_top_level = is_top_level(&self.nodes[node.parent as usize], node.field);
                node.restore_splat(&self.nodes, self.source.text());
                self.nodes.push(node);
                index += 1;
            }
            while let Some(&(finished, end)) = open.last()
                && end == index
            {
                self.nodes[finished as usize].after = self.nodes.len() as u32;
                open.pop();
            }
        }
        gaps.next().is_none().then_some(())
    }

    /// Fails unless the parser took the gap for what it is: not, say, for a pattern.
    fn fill(&mut self, inner: &Inner, slot: Slot) -> Option<()> {
        use Kind::*;
        match (inner, self.nodes[slot.node.parent as usize].kind) {
            (Inner::Rest(tokens), _) => self.rest(tokens.clone(), slot),
            (Inner::Block(lines), Block) => self.statements(lines.clone(), slot),
            (
                Inner::Element(tokens),
                ArgumentList
                | KeywordArgument
                | DefaultParameter
                | ParenthesizedExpression
                | Tuple
                | List
                | Set
                | Pair,
            ) if slot.node.field != Field::Name => {
                self.part(IN_A_LIST, slot, |outline| outline.code(tokens.clone()))
            }
            _ => Option::None,
        }
    }

    /// A statement's own lines, with a gap for each block.
    fn outline_of(&self, statement: Range<usize>) -> Outline<'t> {
        let lines = self.source.logical_lines();
        let mut outline = Outline::new(self.input, self.tokens);
        outline.is_pattern = self.tokens[self.line_starts[statement.start]].text == b"match";
        let mut blocks = blocks_of(self.source, statement.clone()).into_iter().peekable();
        let mut line = statement.start;
        while line < statement.end {
            for _ in lines[statement.start].depth..lines[line].depth {
                outline.filler(b" ");
            }
            if let Some(block) = blocks.next_if(|it| it.start == line) {
                line = block.end;
                outline.gap(Inner::Block(block.clone()), self.source.span_of_lines(block));
            } else {
                outline.code(self.line_starts[line]..self.line_starts[line + 1]);
                line += 1;
            }
            // The block of a `match` starts here.
            let end = lines[line - 1].range().end;
            outline.stand_in(b'\n', end..end);
        }
        outline
    }
}

#[cfg(test)]
mod tests;
