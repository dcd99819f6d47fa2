//! Carries clues from a definition to every piece that mentions its name.
//!
//! Names are compared as words, with no regard to scope. That can only trigger too much, which costs time and never a finding.

use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use bstr::ByteSlice;
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use testvet_python::{Context, Module, PieceKind, words};

use super::{Found, Triggers, note};

/// What some modules pass on to those that use them.
#[derive(Default)]
pub(super) struct Inherited {
    names: FxHashMap<Vec<u8>, FixedBitSet>,
    /// Clues that apply without being named, as from an automatic fixture.
    everywhere: FixedBitSet,
    searcher: OnceLock<AhoCorasick>,
}

impl Inherited {
    /// Whether a file with no clue of its own could get any.
    pub(super) fn concerns(&self, module: &Module) -> bool {
        let build = || {
            AhoCorasick::builder()
                .kind(Some(AhoCorasickKind::ContiguousNFA))
                .build(self.names.keys())
                .expect("names fit in the automaton")
        };
        !self.everywhere.is_clear()
            || !self.names.is_empty() && self.searcher.get_or_init(build).is_match(module.text())
    }
}

/// Clues flow along edges between pieces, names, and one vertex for "everywhere".
struct Graph<'a> {
    clues: Vec<FixedBitSet>,
    edges: Vec<Vec<usize>>,
    names: FxHashMap<&'a [u8], usize>,
}

const EVERYWHERE: usize = 0;

impl<'a> Graph<'a> {
    fn name(&mut self, name: &'a [u8]) -> usize {
        *self.names.entry(name).or_insert_with(|| {
            self.clues.push(FixedBitSet::new());
            self.edges.push(Vec::new());
            self.clues.len() - 1
        })
    }

    fn link(&mut self, from: usize, to: usize) {
        if self.edges[from].last() != Some(&to) {
            self.edges[from].push(to);
        }
    }

    fn spread(&mut self) {
        let mut waiting: Vec<_> =
            (0..self.clues.len()).filter(|&vertex| !self.clues[vertex].is_clear()).collect();
        while let Some(from) = waiting.pop() {
            let clues = self.clues[from].clone();
            for &to in &self.edges[from] {
                if !clues.is_subset(&self.clues[to]) {
                    self.clues[to].union_with(&clues);
                    waiting.push(to);
                }
            }
        }
    }
}

impl Triggers {
    /// Adds to each module's `found` what its pieces get through names, and returns what the modules pass on.
    pub(super) fn carry(
        &self,
        context: Context,
        modules: &[&Module],
        found: &mut [Found],
        inherited: &Inherited,
    ) -> Inherited {
        let mut firsts = vec![EVERYWHERE + 1];
        modules
            .iter()
            .for_each(|module| firsts.push(firsts[firsts.len() - 1] + module.pieces().len()));
        let size = firsts[modules.len()];
        let mut graph = Graph {
            clues: vec![FixedBitSet::new(); size],
            edges: vec![Vec::new(); size],
            names: FxHashMap::default(),
        };
        graph.clues[EVERYWHERE] = inherited.everywhere.clone();
        for (name, clues) in &inherited.names {
            let vertex = graph.name(name);
            graph.clues[vertex] = clues.clone();
        }
        for ((module, &first), found) in modules.iter().zip(&firsts).zip(&*found) {
            found
                .iter()
                .for_each(|(piece, clues)| graph.clues[first + piece] = clues & &self.carried);
            self.link_imports(module, &mut graph);
            link_definitions(context, module, first, &mut graph);
        }
        for (module, &first) in modules.iter().zip(&firsts) {
            for (index, piece) in module
                .pieces()
                .iter()
                .enumerate()
                .filter(|(_, piece)| module.as_import(piece).is_none())
            {
                graph.link(EVERYWHERE, first + index);
                let own_name = module.piece_name(piece);
                for word in words(module.piece_text(piece))
                    .filter(|word| word.as_ptr() != own_name.as_ptr())
                {
                    graph
                        .names
                        .get(word)
                        .copied()
                        .into_iter()
                        .for_each(|name| graph.link(name, first + index));
                }
            }
        }
        graph.spread();
        for ((module, &first), found) in modules.iter().zip(&firsts).zip(found) {
            (0..module.pieces().len())
                .for_each(|piece| note(found, piece, graph.clues[first + piece].ones()));
        }
        let names = graph.names.iter().filter(|&(_, &vertex)| !graph.clues[vertex].is_clear());
        let names =
            names.map(|(name, &vertex)| (name.to_vec(), graph.clues[vertex].clone())).collect();
        Inherited { names, everywhere: graph.clues[EVERYWHERE].clone(), ..Inherited::default() }
    }

    /// An imported name takes the clues in its own path, not those of its neighbours in the statement.
    fn link_imports<'a>(&self, module: &'a Module, graph: &mut Graph<'a>) {
        for import in module.imports() {
            let bound = if import.is_star() { EVERYWHERE } else { graph.name(import.bound_name()) };
            for part in import.module.iter().chain(&import.member) {
                self.each_word(part, |_, clues| {
                    graph.clues[bound].union_with(&(clues & &self.carried))
                });
            }
            if let (Some(member), Some(_)) = (import.member, import.alias) {
                let original = graph.name(member);
                graph.link(original, bound);
            }
        }
    }
}

fn link_definitions<'a>(context: Context, module: &'a Module, first: usize, graph: &mut Graph<'a>) {
    for (index, piece) in
        module.pieces().iter().enumerate().filter(|(_, piece)| module.as_import(piece).is_none())
    {
        let vertex = first + index;
        let mut defined = Vec::new();
        // A statement such as `NAME.append(x)` changes the name that it starts with.
        let subject = words(module.piece_text(piece)).next();
        module.each_name_in(piece, |name, may_bind| {
            defined.extend((may_bind || Some(name) == subject).then_some(name))
        });
        let head = module.piece_head(piece);
        if head.contains_str("fixture") {
            defined.extend(words(head).skip_while(|&word| word != b"name").nth(1));
        }
        // Using a class may run any of its methods.
        let classes = std::iter::successors(piece.class, |&class| module.pieces()[class].class);
        defined.extend(classes.map(|class| module.piece_name(&module.pieces()[class])));
        for name in defined.into_iter().filter(|name| !name.starts_with(b"__")) {
            let name = graph.name(name);
            graph.link(vertex, name);
        }
        let owner = piece.class.map_or(EVERYWHERE, |class| first + class);
        if piece.kind != PieceKind::Class && context.applies_unasked(module, piece) {
            graph.link(vertex, owner);
        }
        if piece.class.is_some() {
            graph.link(owner, vertex);
        }
    }
}
