//! Decides, without parsing, which rules each piece of a file could matter to.
//!
//! All of it follows from the rules' queries. A pattern first `needs` some words, and is then tried
//! on a skim of the piece by the `screen`. What a helper has is carried to its users, for the rules
//! that follow calls. Marking too much costs time; marking too little would lose a finding.

mod guards;
mod lexicon;
mod needs;
mod screen;
mod trigger;
mod written;

use std::collections::BTreeMap;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use testvet_python::Module;
use testvet_python::internal::{
    Carried, Clues, Exports, Givers, Reached, Reading, SiteSet, Suite, Tag, Tags, lexemes_of,
};

use self::guards::Guards;
use self::lexicon::Lexicon;
use self::needs::Evidence;
use self::screen::{Screen, Sighting};
use self::trigger::{Bits, Trigger};
use self::written::Written;
use crate::rule::Rule;

/// What has to be parsed, and for which rules.
#[derive(Default)]
pub(crate) struct Marked {
    pub(crate) pieces: BTreeMap<usize, FixedBitSet>,
    /// The rules that don't follow calls, and have a pattern that spans definitions.
    pub(crate) whole_file: FixedBitSet,
    /// The sites that each piece has in its own code, unless all code counts.
    pub(crate) own_sites: Option<Arc<[SiteSet]>>,
    /// What each piece leads to, unless all code counts.
    pub(crate) reached: Option<Reached>,
}

impl Marked {
    pub(crate) fn everything(module: &Module, rules: &[Rule], enabled: &FixedBitSet) -> Self {
        let spans = |rule: &Rule| rule.queries.main.iter().any(|it| it.shape.spans_definitions);
        Self {
            pieces: (0..module.pieces().len()).map(|piece| (piece, enabled.clone())).collect(),
            whole_file: enabled
                .ones()
                .filter(|&it| !rules[it].follows_calls && spans(&rules[it]))
                .collect(),
            own_sites: None,
            reached: None,
        }
    }
}

pub(crate) struct Triggers {
    lexicon: Lexicon,
    written: Written,
    lexical: Vec<Trigger>,
    following: Vec<Trigger>,
    /// For each rule, the bits of each of its patterns.
    bits: Vec<Vec<SiteSet>>,
}

impl Triggers {
    pub(crate) fn new(rules: &[Rule]) -> Self {
        let (mut lexicon, mut written, mut bits) =
            (Lexicon::new(), Written::default(), Bits::default());
        let (mut lexical, mut following) = (Vec::new(), Vec::new());
        let mut by_rule = vec![Vec::new(); rules.len()];
        for (index, rule) in rules.iter().enumerate() {
            for pattern in 0..rule.queries.main.len() {
                let trigger =
                    Trigger::new((index, rule), pattern, &mut lexicon, &mut written, &mut bits);
                by_rule[index].push(trigger.bits());
                if rule.follows_calls { &mut following } else { &mut lexical }.push(trigger);
            }
        }
        Self { lexicon, written, lexical, following, bits: by_rule }
    }

    pub(crate) fn bits_of(&self, rule: usize) -> &[SiteSet] {
        &self.bits[rule]
    }

    /// The `quiet` pieces are left unmarked, though others may still use them.
    pub(crate) fn mark(
        &self,
        suite: &Suite,
        rules: &[Rule],
        exports: &Exports,
        enabled: &FixedBitSet,
        quiet: &FixedBitSet,
    ) -> Marked {
        let reading = Reading::new(suite, suite.resolver.checked, &self.lexicon.vocabulary);
        let words = self.words_by_piece(&reading);
        let mut pieces: Vec<_> = words.iter().copied().enumerate().collect();
        let lexical: Vec<_> = self.lexical.iter().filter(|it| enabled.contains(it.rule)).collect();
        let mut following: Vec<_> =
            self.following.iter().filter(|it| enabled.contains(it.rule)).collect();
        let mut marked = Marked::default();
        let mut screen = Screen::new(&reading, &self.lexicon, Givers::Nobody, Carried::default());
        let loud: Vec<_> = pieces.iter().copied().filter(|it| !quiet.contains(it.0)).collect();
        mark_in_place(
            &mut screen,
            &lexical,
            &loud,
            words.iter().copied().collect(),
            rules,
            &mut marked,
        );
        if following.is_empty() {
            return marked;
        }
        let is_test = |piece: usize| {
            reading.module.piece_name(&reading.module.pieces()[piece]).starts_with(b"test")
        };
        pieces.retain(|&(piece, _)| !quiet.contains(piece) || !is_test(piece));
        // The file's own sites are looked for only once its words are known to be enough.
        let own_sites = &mut |in_reach: &[Carried], modules| {
            following.retain(|trigger| in_reach.iter().any(|it| trigger.has_words(it)));
            let mut sites = vec![Carried::default(); in_reach.len()];
            let in_reach = Carried::from_iter(in_reach.iter().copied()).with_unasked();
            let mut screen =
                Screen::new(&reading, &self.lexicon, Givers::Modules(modules), in_reach);
            add_sites(&mut screen, &following, &pieces, rules, &mut sites);
            marked.own_sites = Some(sites.iter().map(|it| it.sites).collect());
            sites
        };
        let of_helper =
            |module| self.of_helper(&Reading::new(suite, module, &self.lexicon.vocabulary), rules);
        let reached = exports.carry(suite, &with_passed(&reading, &words), &of_helper, own_sites);
        for (piece, _) in loud.into_iter().filter(|it| reached.by_piece[it.0].sites != 0) {
            let carried = &reached.by_piece[piece];
            for trigger in following.iter().filter(|it| it.is_met_by(carried)) {
                marked.pieces.entry(piece).or_default().grow_and_insert(trigger.rule);
            }
        }
        marked.reached = Some(reached);
        marked
    }

    /// The kinds of site that could hold in a run which reaches no more than this.
    pub(crate) fn possible_sites(&self, carried: &Carried) -> SiteSet {
        let met = self.following.iter().filter(|trigger| trigger.is_met_by(carried));
        met.fold(0, |all, trigger| all | trigger.bits_given(carried))
    }

    fn words_by_piece(&self, reading: &Reading) -> Vec<Clues> {
        let mut words: Vec<_> =
            (0..reading.module.pieces().len()).map(|it| reading.of_piece(it)).collect();
        self.written.find(reading, &mut words);
        words
    }

    /// What each piece of a helper has in its own code, whoever uses it.
    fn of_helper<'v>(&'v self, reading: &'v Reading<'v, '_>, rules: &[Rule]) -> Vec<Carried> {
        let words = self.words_by_piece(reading);
        let mut pieces = with_passed(reading, &words);
        let mut screen = Screen::new(reading, &self.lexicon, Givers::Anybody, Carried::ANYTHING);
        add_sites(
            &mut screen,
            &Vec::from_iter(&self.following),
            &Vec::from_iter(words.into_iter().enumerate()),
            rules,
            &mut pieces,
        );
        pieces
    }
}

fn tags_of(module: &Module, piece: usize) -> Tags {
    lexemes_of(module).tags_of_lines(module.pieces()[piece].lines.clone())
}

fn tags_of_file(module: &Module) -> Tags {
    lexemes_of(module).tags_of_lines(0..module.logical_lines().len())
}

/// Marks the pieces for the rules that don't follow calls.
fn mark_in_place(
    screen: &mut Screen,
    triggers: &[&Trigger],
    pieces: &[(usize, Clues)],
    in_file: Clues,
    rules: &[Rule],
    marked: &mut Marked,
) {
    let module = screen.reading().module;
    let file = Evidence { clues: in_file, tags: tags_of_file(module), ..Evidence::default() };
    let triggers: Vec<_> = triggers.iter().filter(|it| it.own_need.is_met_by(&file)).collect();
    for &(piece, clues) in pieces {
        screen.turn_to(piece);
        let code = Evidence { clues, tags: tags_of(module, piece), ..file };
        for trigger in &triggers {
            let queries = &rules[trigger.rule].queries;
            let pattern = &queries.main[trigger.pattern];
            let is_whole = pattern.shape.spans_definitions;
            let is_open = if is_whole {
                !marked.whole_file.contains(trigger.rule)
            } else {
                trigger.own_need.is_met_by(&code)
            };
            if is_open && screen.look_for(queries, pattern, &mut |_| true).is_spelt {
                let rules = if is_whole {
                    &mut marked.whole_file
                } else {
                    marked.pieces.entry(piece).or_default()
                };
                rules.grow_and_insert(trigger.rule);
            }
        }
    }
}

/// Notes the sites that each piece has in its own code, for the rules that follow calls.
fn add_sites(
    screen: &mut Screen,
    triggers: &[&Trigger],
    pieces: &[(usize, Clues)],
    rules: &[Rule],
    sites: &mut [Carried],
) {
    let reading = screen.reading();
    let is_helper = screen.in_reach() == Carried::ANYTHING;
    let mut guards = Guards::new(reading.suite);
    let file = Evidence {
        clues: pieces.iter().map(|it| it.1).collect(),
        tags: tags_of_file(reading.module),
        in_reach: screen.in_reach(),
    };
    let is_possible = |it: &&Trigger| {
        it.own_need.is_met_by(&file)
            || rules[it.rule].queries.main[it.pattern].shape.spans_definitions
    };
    let triggers: Vec<_> = triggers.iter().copied().filter(is_possible).collect();
    for &(piece, clues) in pieces {
        let carried = &mut sites[piece];
        screen.turn_to(piece);
        let tags = tags_of(reading.module, piece);
        let code = Evidence { clues, tags, in_reach: screen.in_reach() };
        let runs_only_at_import = !tags.has_any(Tags::of(&[Tag::Def, Tag::Lambda]));
        for trigger in &triggers {
            let queries = &rules[trigger.rule].queries;
            let pattern = &queries.main[trigger.pattern];
            if runs_only_at_import && (is_helper || !trigger.looks_at_import)
                || !trigger.own_need.is_met_by(&code) && !pattern.shape.spans_definitions
            {
                continue;
            }
            // Nearly every user of a helper passes some import around, and few pass anything else
            // that a rule looks for. So a site that needs more is taken on trust.
            let usual = Evidence { in_reach: Carried::USUAL, ..code };
            let mut found = Sighting::default();
            if is_helper && !trigger.own_need.is_met_by(&usual) && !pattern.shape.spans_definitions
            {
                trigger.own_need.add_assumptions(&code, &mut found.by_variables);
                found.by_variables.retain(|it| !it.is_met_by(&Carried::USUAL));
            } else {
                let is_wanted = &mut |root| guards.let_pass(queries, pattern, root);
                found = screen.look_for(queries, pattern, is_wanted);
            }
            trigger.note(&found, carried);
        }
    }
}

fn with_passed(reading: &Reading, words: &[Clues]) -> Vec<Carried> {
    let carried =
        |(piece, &words)| Carried { words, passed: reading.passed_in(piece), ..Carried::default() };
    words.iter().enumerate().map(carried).collect()
}
