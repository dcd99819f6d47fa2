//! Carries clues and sites from a definition to every piece that mentions its name, across files.
//!
//! Names are compared as words, with no regard to scope. That can only carry too much.

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::Path;
use std::sync::{Arc, Mutex, RwLock};

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Clues;
use crate::semantic::{Definition, lock};
use crate::source::bindings::Usage;
use crate::source::lexemes::WordId;
use crate::source::pieces::PieceKind;
use crate::source::tag::Tag;
use crate::suite::{Hook, Suite};
use crate::syntax::Module;

/// One bit for each kind of site that the engine tells apart.
pub type SiteSet = u128;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Carried {
    pub words: Clues,
    /// The clues of what is handed on as a value.
    pub passed: Clues,
    /// The sites of all rules.
    pub sites: SiteSet,
    /// Those of them that also count for a test when they are in its fixture.
    pub fixture_sites: SiteSet,
}

impl Carried {
    pub const ANYTHING: Self =
        Self { words: Clues::ALL, passed: Clues::ALL, sites: 0, fixture_sites: 0 };

    /// Any words, and an import that is handed on.
    pub const USUAL: Self =
        Self { words: Clues::ALL, passed: Clues::IMPORTED, sites: 0, fixture_sites: 0 };

    /// Returns whether anything was new.
    pub fn add(&mut self, other: Self) -> bool {
        let before = *self;
        self.words |= other.words;
        self.passed |= other.passed;
        self.sites |= other.sites;
        self.fixture_sites |= other.fixture_sites;
        *self != before
    }

    fn through(self, link: Link) -> Self {
        match link {
            Link::Use => self,
            Link::Unasked if self.fixture_sites == 0 => Self::default(),
            Link::Fixture | Link::Unasked => Self { sites: self.fixture_sites, ..self },
        }
    }
}

impl FromIterator<Self> for Carried {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        let mut all = Self::default();
        for part in parts {
            all.add(part);
        }
        all
    }
}

#[derive(Clone, Copy)]
enum Link {
    Use,
    Fixture,
    /// A fixture that runs without being asked for, and whose values reach no test.
    Unasked,
}

/// What a name of a helper carries to those who use it, and to the classes that inherit from it.
type Export = [Carried; 2];

/// What the suite's helpers and conftests carry. Each is worked out once, when first reached.
#[derive(Default)]
pub struct Exports {
    /// Held while helpers are added.
    ids: Mutex<FxHashMap<OsString, usize>>,
    known: RwLock<Known>,
}

#[derive(Default)]
struct Known {
    paths: Vec<Arc<Path>>,
    own_sites: Vec<Arc<[SiteSet]>>,
    /// For each helper, itself and all that it uses, at any distance.
    reached: Vec<FixedBitSet>,
    everywhere: Vec<Carried>,
    by_name: FxHashMap<Box<[u8]>, SmallVec<[(usize, Export); 1]>>,
}

/// Each with the sites in the own code of its pieces.
type Helpers<'a> = Vec<(&'a Module, Arc<[SiteSet]>)>;

/// Gives what each piece of a module has in its own text.
pub type Own<'o, 'a> = &'o dyn Fn(&'a Module) -> Vec<Carried>;

impl Exports {
    /// What reaches each piece of the checked file. `own` is what its pieces have themselves, and
    /// `more` says what else they have, given what has reached them by then and from which modules.
    pub fn carry<'a>(
        &self,
        suite: &Suite<'a>,
        own: &[Carried],
        of_helper: Own<'_, 'a>,
        more: &mut dyn FnMut(&[Carried], Helpers<'a>) -> Vec<Carried>,
    ) -> Vec<Carried> {
        let module = suite.resolver.checked;
        let used = self.load(suite, suite.resolver.files.first_used_by(module), of_helper);
        let known = self.known.read().unwrap_or_else(std::sync::PoisonError::into_inner);
        let reached = used.iter().fold(FixedBitSet::new(), |all, &id| &all | &known.reached[id]);
        let mut graph = Graph::new(suite, module, own, &known, &reached);
        let helper = |id: usize| {
            Some((suite.resolver.module(&known.paths[id])?, known.own_sites[id].clone()))
        };
        let helpers = reached.ones().filter_map(helper).collect();
        drop(known);
        let by_piece = |graph: &mut Graph| -> Vec<_> {
            graph.spread();
            (0..own.len()).map(|piece| graph.carried[graph.entry(piece)]).collect()
        };
        let first = by_piece(&mut graph);
        let mut is_new = false;
        for (piece, added) in more(&first, helpers).into_iter().enumerate() {
            is_new |= graph.carried[1 + piece].add(added);
        }
        if is_new { by_piece(&mut graph) } else { first }
    }

    /// Adds the helpers that some files lead to, and returns the ids of those files.
    fn load<'a>(
        &self,
        suite: &Suite<'a>,
        paths: Vec<Arc<Path>>,
        of_helper: Own<'_, 'a>,
    ) -> Vec<usize> {
        let mut ids = lock(&self.ids);
        let first_new = ids.len();
        let mut new: Vec<Option<&'a Module>> = Vec::new();
        let mut new_paths = Vec::new();
        let mut id_of = |path: &Arc<Path>, new: &mut Vec<_>| match ids.get(path.as_os_str()) {
            Some(&id) => id,
            None => {
                new.push(suite.resolver.files.module(path));
                new_paths.push(path.clone());
                *ids.entry(path.as_os_str().to_owned()).or_insert(first_new + new.len() - 1)
            }
        };
        let wanted: Vec<_> = paths.iter().map(|path| id_of(path, &mut new)).collect();
        let mut uses: Vec<Vec<usize>> = Vec::new();
        while let Some(&module) = new.get(uses.len()) {
            let paths = module.map(|it| suite.resolver.files.first_used_by(it)).unwrap_or_default();
            uses.push(paths.iter().map(|path| id_of(path, &mut new)).collect());
        }
        if !new.is_empty() {
            let mut known = self.known.write().unwrap_or_else(std::sync::PoisonError::into_inner);
            known.paths.append(&mut new_paths);
            known.add(suite, first_new, &new, &uses, of_helper);
        }
        wanted
    }
}

/// The new helpers, each after those that it uses, and whether some use each other.
fn used_first(first_new: usize, uses: &[Vec<usize>]) -> (Vec<usize>, bool) {
    let (mut order, mut has_cycle) = (Vec::new(), false);
    let mut is_done: Vec<Option<bool>> = vec![None; uses.len()];
    for start in 0..uses.len() {
        let mut stack = vec![(start, 0)];
        while let Some((index, next)) = stack.pop() {
            if next == 0 && is_done[index].is_some() {
                has_cycle |=
                    is_done[index] == Some(false) && stack.last().is_some_and(|it| it.0 != index);
                continue;
            }
            is_done[index] = Some(next == uses[index].len());
            match uses[index].get(next) {
                None => order.push(index),
                Some(used) => {
                    stack.push((index, next + 1));
                    stack.extend(used.checked_sub(first_new).map(|used| (used, 0)));
                }
            }
        }
    }
    (order, has_cycle)
}

impl Known {
    fn add<'a>(
        &mut self,
        suite: &Suite<'a>,
        first_new: usize,
        new: &[Option<&'a Module>],
        uses: &[Vec<usize>],
        of_helper: Own<'_, 'a>,
    ) {
        self.reached.resize(first_new + new.len(), FixedBitSet::new());
        self.everywhere.resize(first_new + new.len(), Carried::default());
        let own: Vec<_> =
            new.iter().map(|module| module.map(of_helper).unwrap_or_default()).collect();
        self.own_sites
            .extend(own.iter().map(|it: &Vec<Carried>| it.iter().map(|it| it.sites).collect()));
        let (order, has_cycle) = used_first(first_new, uses);
        loop {
            let mut has_changed = false;
            for &index in &order {
                let id = first_new + index;
                let mut reached = uses[index]
                    .iter()
                    .fold(FixedBitSet::new(), |all, &it| &all | &self.reached[it]);
                reached.grow_and_insert(id);
                has_changed |= reached.count_ones(..) != self.reached[id].count_ones(..);
                if let Some(module) = new[index] {
                    let mut graph = Graph::new(suite, module, &own[index], self, &reached);
                    graph.spread();
                    has_changed |= self.export(id, &graph);
                }
                self.reached[id] = reached;
            }
            if !has_cycle || !has_changed {
                return;
            }
        }
    }

    /// Returns whether anything was new.
    fn export(&mut self, id: usize, graph: &Graph) -> bool {
        let mut is_new = self.everywhere[id].add(graph.carried[EVERYWHERE]);
        for (name, vertices) in &graph.exported {
            let export = vertices.map(|vertex| graph.carried[vertex]);
            if export == Export::default() {
                continue;
            }
            let entries = self.by_name.entry(name[..].into()).or_default();
            let position =
                entries.iter().rposition(|(owner, _)| *owner == id).unwrap_or(entries.len());
            if position == entries.len() {
                entries.push((id, Export::default()));
            }
            for (known, found) in entries[position].1.iter_mut().zip(export) {
                is_new |= known.add(found);
            }
        }
        is_new
    }
}

/// The vertex of what applies to every test of the module.
const EVERYWHERE: usize = 0;

/// One module's pieces and names. A class piece's vertex holds what all of its members share.
struct Graph<'a> {
    module: &'a Module,
    carried: Vec<Carried>,
    edges: Vec<(u32, u32, Link)>,
    /// For each word that anything flows to, its vertex; the next one is for its heirs.
    words: FxHashMap<WordId, usize>,
    /// For each class piece, the vertex of all that its inherited tests could reach.
    classes: FxHashMap<usize, usize>,
    exported: Vec<(Cow<'a, [u8]>, [usize; 2])>,
}

impl<'a> Graph<'a> {
    fn new(
        suite: &Suite<'a>,
        module: &'a Module,
        own: &[Carried],
        known: &Known,
        reached: &FixedBitSet,
    ) -> Self {
        let (edges, words, classes, exported) = Default::default();
        let carried = [&[Carried::default()], own].concat();
        let mut graph = Self { module, carried, edges, words, classes, exported };
        for id in reached.ones() {
            graph.carried[EVERYWHERE].add(known.everywhere[id]);
        }
        let source = &module.source;
        if !reached.is_clear() {
            for word in source.lexemes().words() {
                let entries = known.by_name.get(source.spelling(word)).into_iter().flatten();
                for (_, [used, inherited]) in entries.filter(|(id, _)| reached.contains(*id)) {
                    let vertex = graph.word(word);
                    graph.carried[vertex].add(*used);
                    graph.carried[vertex + 1].add(*inherited);
                }
            }
        }
        graph.link_aliases();
        graph.link_definitions(suite);
        graph.link_uses();
        graph
    }

    fn vertices(&mut self, count: usize) -> usize {
        self.carried.resize(self.carried.len() + count, Carried::default());
        self.carried.len() - count
    }

    fn word(&mut self, word: WordId) -> usize {
        match self.words.get(&word) {
            Some(&vertex) => vertex,
            None => {
                let vertex = self.vertices(2);
                *self.words.entry(word).or_insert(vertex)
            }
        }
    }

    fn link(&mut self, from: usize, to: usize, link: Link) {
        self.edges.push((from as u32, to as u32, link));
    }

    /// The vertex that decides whether a piece is followed.
    fn entry(&self, piece: usize) -> usize {
        self.classes.get(&piece).copied().unwrap_or(1 + piece)
    }

    /// Gives a name its vertices, whether or not the module spells it as a word.
    fn define(&mut self, name: impl Into<Cow<'a, [u8]>>) -> usize {
        let name = name.into();
        let vertex = match self.module.source.find_word(&name) {
            Some(word) => self.word(word),
            None => self.vertices(2),
        };
        self.exported.push((name, [vertex, vertex + 1]));
        vertex
    }

    fn link_definitions(&mut self, suite: &Suite<'a>) {
        let source = &self.module.source;
        for (index, piece) in source.pieces.iter().enumerate() {
            self.link(piece.class.map_or(EVERYWHERE, |class| 1 + class), 1 + index, Link::Use);
            if piece.kind == PieceKind::Class {
                let whole = self.vertices(1);
                self.classes.insert(index, whole);
                self.link(1 + index, whole, Link::Use);
            }
            if let Some(class) = piece.class {
                self.link(self.entry(index), self.entry(class), Link::Use);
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
                    let vertex = self.define(name);
                    self.link(1 + piece, vertex, Link::Use);
                    self.link(1 + piece, vertex + 1, Link::Use);
                    if source.pieces[piece].class.is_some()
                        || suite.binds_automatic_fixture(self.module, mention)
                    {
                        self.link(1 + piece, self.owner(piece), Link::Fixture);
                    }
                }
            }
        }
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
                let to = self.define(source.lexeme_text(keyword + 1));
                self.link(from, to, Link::Use);
                self.link(from + 1, to + 1, Link::Use);
            }
        }
    }

    fn link_definition(&mut self, suite: &Suite<'a>, definition: Definition<'a>, piece: usize) {
        let (name, own, owner) = (definition.name(), 1 + piece, self.owner(piece));
        let is_in_class = owner != EVERYWHERE;
        let unasked = if is_in_class { Link::Fixture } else { Link::Unasked };
        let fixture = suite.as_fixture(definition);
        if let Some(fixture) = &fixture {
            let vertex = self.define(fixture.name.to_vec());
            self.link(own, vertex, Link::Fixture);
            if fixture.is_autouse || suite.may_be_asked_for_elsewhere(self.module, &fixture.name) {
                self.link(own, owner, if fixture.is_autouse { unasked } else { Link::Fixture });
            }
        } else if Hook::scope_of(name).is_some() {
            self.link(own, owner, unasked);
        }
        let vertex = match definition.class() {
            // Making or using an object runs these, so they go by their class's name.
            Some(class) if name.starts_with(b"__") && name.ends_with(b"__") => {
                self.define(class.name())
            }
            _ => self.define(name),
        };
        self.link(own, vertex, if fixture.is_some() { Link::Fixture } else { Link::Use });
        if definition.is_class() {
            self.link(self.entry(piece), vertex + 1, Link::Use);
        }
    }

    fn link_uses(&mut self) {
        let (source, lexemes) = (&self.module.source, self.module.source.lexemes());
        let starts: Vec<_> =
            source.pieces.iter().map(|it| lexemes.of_line(it.lines.start).start).collect();
        for (word, vertex) in self.words.clone() {
            let mut last_piece = usize::MAX;
            for at in lexemes.occurrences(word) {
                let is_use = lexemes.tag(at) != Tag::Prose
                    && !matches!(lexemes.tag_before(at), Tag::Def | Tag::Class);
                let piece = starts.partition_point(|&start| start <= at) - 1;
                if !is_use || std::mem::replace(&mut last_piece, piece) == piece {
                    continue;
                }
                // A base passes on its set-up to the members, and its tests to the class.
                let is_header = source.pieces[piece].kind == PieceKind::Class;
                self.link(vertex, 1 + piece, if is_header { Link::Fixture } else { Link::Use });
                if is_header {
                    self.link(vertex, self.entry(piece), Link::Use);
                    self.link(vertex + 1, self.entry(piece), Link::Use);
                    let heir = self.define(self.module.piece_name(&source.pieces[piece]));
                    self.link(vertex, heir, Link::Use);
                }
            }
        }
    }

    fn spread(&mut self) {
        self.edges.sort_unstable_by_key(|&(from, ..)| from);
        let mut is_waiting = vec![true; self.carried.len()];
        let mut waiting: Vec<_> = (0..self.carried.len()).collect();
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
