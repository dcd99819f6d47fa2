//! Which of one module's pieces and names lead to which.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::carried::{Carried, Link};
use super::heirs::is_named_as_test;
use super::reach::Imports;
use crate::semantic::Definition;
use crate::source::Source;
use crate::source::bindings::Usage;
use crate::source::lexemes::WordId;
use crate::source::pieces::PieceKind;
use crate::source::tag::Tag;
use crate::suite::{Hook, Suite};
use crate::syntax::Module;

/// The vertex of what applies to every test of the module.
pub(super) const EVERYWHERE: usize = 0;

/// A name has this many vertices in a row: one for all who use it, and then those below.
pub(super) const VERTICES_A_NAME: usize = 4;
/// All that the tests which a class passes on could reach.
const HEIRS: usize = 1;
/// The part of that which is in reach of any one of them.
const HEIRS_SHARED: usize = 2;
/// The methods of that name, which a variable of the same name has nothing to do with.
pub(super) const METHODS: usize = 3;

pub(super) struct Exported<'a> {
    pub(super) name: Cow<'a, [u8]>,
    pub(super) first_vertex: usize,
    /// It is no fixture or member, so only an import gets at it.
    pub(super) needs_import: bool,
}

/// One module's pieces and names. A class piece's vertex holds what all of its members share.
pub(super) struct Graph<'a> {
    pub(super) module: &'a Module,
    pub(super) carried: Vec<Carried>,
    edges: Vec<(u32, u32, Link)>,
    /// For each word that anything flows to, its first vertex.
    pub(super) words: FxHashMap<WordId, usize>,
    /// For each class piece, the vertex of all that its inherited tests could reach. The next one
    /// has what they share.
    pub(super) classes: FxHashMap<usize, usize>,
    /// By the address of another module and a piece, the vertex of a method that is inherited here.
    pub(super) inherited: FxHashMap<(usize, usize), usize>,
    pub(super) exported: Vec<Exported<'a>>,
}

impl<'a> Graph<'a> {
    pub(super) fn new(
        suite: &Suite<'a>,
        module: &'a Module,
        own: &[Carried],
        imports: &Imports,
    ) -> Self {
        let (edges, words, classes, inherited, exported) = Default::default();
        // Most pieces define one name, and use about one more.
        let mut carried = Vec::with_capacity((1 + 2 * VERTICES_A_NAME) * (1 + own.len()));
        carried.push(Carried::default());
        carried.extend_from_slice(own);
        let mut graph = Self { module, carried, edges, words, classes, inherited, exported };
        graph.carried[EVERYWHERE] = imports.everywhere();
        let source = &module.source;
        for word in source.lexemes().words() {
            for (offset, carried) in imports.named(source.spelling(word)) {
                let vertex = graph.word(word);
                graph.carried[vertex + offset].add(carried);
            }
        }
        graph.link_aliases();
        graph.link_definitions(suite);
        graph.link_uses();
        graph.note_calls_of_tests();
        graph
    }

    pub(super) fn vertices(&mut self, count: usize) -> usize {
        self.carried.resize(self.carried.len() + count, Carried::default());
        self.carried.len() - count
    }

    fn word(&mut self, word: WordId) -> usize {
        match self.words.get(&word) {
            Some(&vertex) => vertex,
            None => {
                let vertex = self.vertices(VERTICES_A_NAME);
                *self.words.entry(word).or_insert(vertex)
            }
        }
    }

    pub(super) fn link(&mut self, from: usize, to: usize, link: Link) {
        self.edges.push((from as u32, to as u32, link));
    }

    /// The vertex that decides whether a piece is followed.
    pub(super) fn entry(&self, piece: usize) -> usize {
        self.classes.get(&piece).copied().unwrap_or(1 + piece)
    }

    /// The vertex of what any one test of a class could reach, besides its own code.
    pub(super) fn shared(&self, class: usize) -> usize {
        self.entry(class) + 1
    }

    /// Gives a name its vertices, whether or not the module spells it as a word.
    fn define(&mut self, name: impl Into<Cow<'a, [u8]>>, needs_import: bool) -> usize {
        let name = name.into();
        let vertex = match self.module.source.find_word(&name) {
            Some(word) => self.word(word),
            None => self.vertices(VERTICES_A_NAME),
        };
        self.exported.push(Exported { name, first_vertex: vertex, needs_import });
        vertex
    }

    fn link_definitions(&mut self, suite: &Suite<'a>) {
        let source = &self.module.source;
        for (index, piece) in source.pieces.iter().enumerate() {
            self.link(piece.class.map_or(EVERYWHERE, |class| 1 + class), 1 + index, Link::Use);
            if piece.kind == PieceKind::Class {
                let whole = self.vertices(2);
                self.classes.insert(index, whole);
                self.link(1 + index, self.shared(index), Link::Use);
                self.link(self.shared(index), whole, Link::Use);
            }
            if let Some(class) = piece.class {
                let is_hook = Hook::scope_of(self.module.piece_name(piece)).is_some();
                let link = if is_hook { Link::Fixture } else { Link::Use };
                self.link(self.entry(index), self.entry(class), link);
                if piece.kind != PieceKind::Function {
                    self.link(self.entry(index), self.shared(class), Link::Use);
                }
            }
        }
        for mention in source.bindings().all() {
            let (piece, name) = (source.piece_of_line(mention.line), source.spelling(mention.word));
            match mention.usage {
                // A class in a function is reached only through that function.
                _ if mention
                    .scope
                    .is_some_and(|id| Definition { module: self.module, id }.is_local()) => {}
                Usage::Imports => {}
                Usage::Defines(id) => {
                    self.link_definition(suite, Definition { module: self.module, id }, piece)
                }
                // A statement such as `NAME.append(x)` changes the name that it starts with.
                Usage::Touches
                    if source.lexemes().word_at(source.lexemes().of_line(mention.line).start)
                        != Some(mention.word) => {}
                Usage::Touches
                    if source
                        .bindings()
                        .of(None, mention.word)
                        .iter()
                        .any(|it| it.usage == Usage::Imports) => {}
                _ if name == b"pytestmark" => {
                    self.link(1 + piece, self.owner(piece), Link::Fixture)
                }
                _ => {
                    let is_fixture = suite.binds_automatic_fixture(self.module, mention)
                        || self.calls_fixture(mention.line);
                    let vertex = self.define(name, mention.scope.is_none() && !is_fixture);
                    for vertex in vertex..vertex + VERTICES_A_NAME {
                        self.link(1 + piece, vertex, Link::Use);
                    }
                    if source.pieces[piece].class.is_some()
                        || suite.binds_automatic_fixture(self.module, mention)
                    {
                        self.link(1 + piece, self.owner(piece), Link::Fixture);
                    }
                }
            }
        }
    }

    /// As in `name = pytest.fixture(function)`.
    fn calls_fixture(&self, line: usize) -> bool {
        let source = &self.module.source;
        source.lexemes().of_line(line).any(|at| source.lexeme_text(at).ends_with(b"fixture"))
    }

    /// The vertex of what the tests around a piece share.
    fn owner(&self, piece: usize) -> usize {
        self.module.source.pieces[piece].class.map_or(EVERYWHERE, |class| 1 + class)
    }

    /// Links `a` to `b` wherever the module has `a as b`.
    fn link_aliases(&mut self) {
        let (source, lexemes) = (&self.module.source, self.module.source.lexemes());
        for keyword in source.find_word(b"as").into_iter().flat_map(|it| lexemes.occurrences(it)) {
            let are_names =
                lexemes.tag_before(keyword) == Tag::Name && lexemes.tag(keyword + 1) == Tag::Name;
            if are_names
                && let Some(&from) = lexemes.word_at(keyword - 1).and_then(|it| self.words.get(&it))
            {
                let to = self.define(source.lexeme_text(keyword + 1), false);
                for offset in 0..VERTICES_A_NAME {
                    self.link(from + offset, to + offset, Link::Use);
                }
            }
        }
    }

    fn link_definition(&mut self, suite: &Suite<'a>, definition: Definition<'a>, piece: usize) {
        let (name, own, owner) = (definition.name(), 1 + piece, self.owner(piece));
        let is_in_class = owner != EVERYWHERE;
        let unasked = if is_in_class { Link::Fixture } else { Link::Unasked };
        let fixture = suite.as_fixture(definition);
        let asked = if fixture.is_some() && gives_a_function(definition) {
            Link::Use
        } else {
            Link::Fixture
        };
        if let Some(fixture) = &fixture {
            let vertex = self.define(fixture.name.to_vec(), false);
            self.link(own, vertex, asked);
            if fixture.is_autouse || suite.may_be_asked_for_elsewhere(self.module, &fixture.name) {
                self.link(own, owner, if fixture.is_autouse { unasked } else { Link::Fixture });
            }
        } else if Hook::scope_of(name).is_some() {
            self.link(own, owner, unasked);
        }
        if let Some(class) = self.module.source.pieces[piece].class
            && !is_named_as_test(name)
            && Hook::scope_of(name).is_none()
        {
            let link = if fixture.is_some() { Link::Fixture } else { Link::Use };
            self.link(own, self.shared(class), link);
        }
        let vertex = match definition.class() {
            // Making or using an object runs these, so they go by their class's name.
            Some(class) if name.starts_with(b"__") && name.ends_with(b"__") => {
                self.define(class.name(), false)
            }
            Some(_) if fixture.is_none() && !definition.is_class() => {
                self.define(name, false) + METHODS
            }
            _ => self.define(name, definition.parent().is_none() && !definition.is_class()),
        };
        self.link(own, vertex, if fixture.is_some() { asked } else { Link::Use });
        if definition.is_class() {
            self.link(self.entry(piece), vertex + HEIRS, Link::Use);
            // A class that shares its piece with other code has only that piece's vertex.
            let shared = self.classes.get(&piece).map_or(own, |_| self.shared(piece));
            self.link(shared, vertex + HEIRS_SHARED, Link::Use);
        }
    }

    fn link_uses(&mut self) {
        let (source, lexemes) = (&self.module.source, self.module.source.lexemes());
        let starts: Vec<_> =
            source.pieces.iter().map(|it| lexemes.of_line(it.lines.start).start).collect();
        for (word, vertex) in self.words.clone() {
            let (mut last_piece, mut last_caller) = (usize::MAX, usize::MAX);
            for at in lexemes.occurrences(word) {
                let is_use = lexemes.tag(at) != Tag::Prose
                    && !matches!(lexemes.tag_before(at), Tag::Def | Tag::Class);
                let piece = starts.partition_point(|&start| start <= at) - 1;
                if !is_use {
                    continue;
                }
                if last_caller != piece && may_name_a_method(source, piece, at) {
                    last_caller = piece;
                    self.link(vertex + METHODS, 1 + piece, Link::Use);
                }
                if std::mem::replace(&mut last_piece, piece) == piece {
                    continue;
                }
                // A base passes on its set-up to the members, and its tests to the class.
                let is_header = source.pieces[piece].kind == PieceKind::Class;
                self.link(vertex, 1 + piece, if is_header { Link::Fixture } else { Link::Use });
                if is_header {
                    self.link(vertex, self.shared(piece), Link::Use);
                    self.link(vertex + HEIRS, self.entry(piece), Link::Use);
                    self.link(vertex + HEIRS_SHARED, self.shared(piece), Link::Use);
                    let heir = self.define(self.module.piece_name(&source.pieces[piece]), false);
                    self.link(vertex, heir, Link::Use);
                }
            }
        }
    }

    pub(super) fn spread(&mut self) {
        self.edges.sort_unstable_by_key(|&(from, ..)| from);
        let mut is_waiting = vec![false; self.carried.len()];
        let mut waiting = Vec::new();
        for edges in self.edges.chunk_by(|a, b| a.0 == b.0) {
            let from = edges[0].0 as usize;
            if !self.carried[from].is_empty() {
                is_waiting[from] = true;
                waiting.push(from);
            }
        }
        while let Some(from) = waiting.pop() {
            is_waiting[from] = false;
            let carried = self.carried[from];
            let first = self.edges.partition_point(|edge| (edge.0 as usize) < from);
            for &(_, to, link) in
                self.edges[first..].iter().take_while(|edge| edge.0 as usize == from)
            {
                let to = to as usize;
                if self.carried[to].add(carried.through(link))
                    && !std::mem::replace(&mut is_waiting[to], true)
                {
                    waiting.push(to);
                }
            }
        }
    }
}

/// In a function's body, only an attribute or a string can.
fn may_name_a_method(source: &Source, piece: usize, at: usize) -> bool {
    let (lexemes, piece) = (source.lexemes(), &source.pieces[piece]);
    lexemes.tag(at) != Tag::Name
        || lexemes.tag_before(at) == Tag::Dot
        || piece.class.is_some()
            && (piece.kind != PieceKind::Function || at < lexemes.of_line(piece.header).start)
}

/// Whether a fixture may give its tests a function, whose code then runs as theirs.
fn gives_a_function(fixture: Definition) -> bool {
    let (source, lexemes) = (&fixture.module.source, fixture.module.source.lexemes());
    let is_function = |at: usize| {
        let is_defined =
            |word| lexemes.occurrences(word).any(|it| lexemes.tag_before(it) == Tag::Def);
        let is_value = lexemes.tag(at) == Tag::Name
            && !matches!(lexemes.tag(at + 1), Tag::Parenthesis | Tag::Dot);
        let is_own_argument =
            || fixture.parameters().iter().any(|it| it.name == source.lexeme_text(at));
        lexemes.tag(at) == Tag::Lambda
            || is_value && lexemes.word_at(at).is_some_and(is_defined) && !is_own_argument()
    };
    let mut results =
        fixture.lexemes().filter(|&at| matches!(lexemes.tag(at), Tag::Return | Tag::Yield));
    results.any(|at| (at..lexemes.of_line(lexemes.line_of(at)).end).any(is_function))
}
