//! Decides, without parsing, which rules each piece of a file could matter to.
//!
//! All of it follows from the rules' queries. A pattern first `needs` some words, and is then tried
//! on a skim of the piece by the `screen`. What a helper has is carried to its users, for the rules
//! that follow calls. Marking too much costs time; marking too little would lose a finding.

mod guards;
mod needs;
mod screen;
mod written;

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use testvet_python::Module;
use testvet_python::internal::{Carried, Clues, Exports, Givers, Reading, SiteSet, Suite, Tags};

use self::guards::Guards;
use self::needs::{Deriver, InVariable, Lexicon, Need, each_positive};
use self::screen::{Listing, Screen, listing_for};
use self::written::Written;
use crate::query::Hint;
use crate::rule::{Report, Rule};

/// What has to be parsed, and for which rules.
#[derive(Default)]
pub(crate) struct Marked {
    pub(crate) pieces: BTreeMap<usize, FixedBitSet>,
    /// The rules that don't follow calls, and have a pattern that spans definitions.
    pub(crate) whole_file: FixedBitSet,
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
        }
    }
}

/// One pattern of a rule's main query.
struct Trigger {
    rule: usize,
    pattern: usize,
    need: Need,
    listing: Option<Listing>,
    /// For a rule that follows calls, the bit of a site that is spelt out.
    spelt: SiteSet,
    /// The bits of those that rest on a variable.
    assumptions: Vec<Assumption>,
    /// A site in a fixture counts for its tests.
    looks_into_fixtures: bool,
}

struct Assumption {
    bit: SiteSet,
    wanted: InVariable,
}

impl Trigger {
    fn is_met_by(&self, carried: &Carried) -> bool {
        let holds = |it: &Assumption| carried.sites & it.bit != 0 && it.wanted.is_met_by(carried);
        (carried.sites & self.spelt != 0 || self.assumptions.iter().any(holds))
            && self.need.is_met_by(carried.words, Tags::default())
    }
}

pub(crate) struct Triggers {
    lexicon: Lexicon,
    written: Written,
    lexical: Vec<Trigger>,
    following: Vec<Trigger>,
}

impl Triggers {
    pub(crate) fn new(rules: &[Rule]) -> Self {
        let (written, lexical, following) = Default::default();
        let mut triggers = Self { lexicon: Lexicon::new(), written, lexical, following };
        // With more kinds of site than bits, some share one, which only marks too much.
        let mut bits = (0..SiteSet::BITS).cycle().map(|index| 1 << index);
        for (index, rule) in rules.iter().enumerate() {
            for pattern in 0..rule.queries.main.len() {
                triggers.add(index, rule, pattern, &mut || bits.next().unwrap_or(1));
            }
        }
        triggers
    }

    fn add(
        &mut self,
        index: usize,
        rule: &Rule,
        pattern: usize,
        next_bit: &mut impl FnMut() -> SiteSet,
    ) {
        let own = &rule.queries.main[pattern];
        let (mut assumptions, mut names) = (Vec::<Assumption>::new(), Clues::NONE);
        each_positive(&own.predicates, &mut |predicate| {
            self.lexicon.add(predicate);
            let wanted = match (&predicate.hint, self.lexicon.names_of(predicate)) {
                (Hint::Imported(_), _) => [InVariable::IMPORT; 2],
                (_, Some(own)) => {
                    names |= own.keys;
                    [own.in_variable, own.in_written_variable]
                }
                _ => return,
            };
            for wanted in wanted {
                if rule.follows_calls && assumptions.iter().all(|it| it.wanted != wanted) {
                    assumptions.push(Assumption { bit: next_bit(), wanted });
                }
            }
        });
        let derived = Deriver::need(
            &mut self.lexicon,
            rule.follows_calls,
            own,
            rule.queries.capture_names.len(),
        );
        let is_in_test =
            own.predicates.iter().any(|it| !it.is_negated && matches!(it.hint, Hint::InTest));
        let trigger = Trigger {
            rule: index,
            pattern,
            need: Need::all(vec![
                derived,
                self.written.add(rule, names, &mut self.lexicon.vocabulary),
            ]),
            listing: listing_for(own),
            spelt: if rule.follows_calls { next_bit() } else { 0 },
            assumptions,
            looks_into_fixtures: matches!(rule.report, Report::Site | Report::Test) && !is_in_test,
        };
        if rule.follows_calls { &mut self.following } else { &mut self.lexical }.push(trigger);
    }

    pub(crate) fn mark(
        &self,
        suite: &Suite,
        rules: &[Rule],
        exports: &Exports,
        enabled: &FixedBitSet,
    ) -> Marked {
        let reading = Reading::new(suite, suite.resolver.checked, &self.lexicon.vocabulary);
        let words = self.words_by_piece(&reading);
        let mut marked = Marked::default();
        self.mark_lexical(&reading, &words, rules, enabled, &mut marked);
        let mut following: Vec<_> =
            self.following.iter().filter(|it| enabled.contains(it.rule)).collect();
        if following.is_empty() {
            return marked;
        }
        let of_helper = |module| {
            let reading = Reading::new(suite, module, &self.lexicon.vocabulary);
            let mut pieces = with_passed(&reading, &self.words_by_piece(&reading));
            let screen = Screen::new(&reading, &self.lexicon, Givers::Anybody, Carried::ANYTHING);
            Self::add_sites(screen, &reading, rules, &Vec::from_iter(&self.following), &mut pieces);
            pieces
        };
        // The file's own sites are looked for only once its words are known to be enough.
        let carried = exports.carry(
            suite,
            &with_passed(&reading, &words),
            &of_helper,
            &mut |pieces, modules| {
                following.retain(|trigger| {
                    pieces.iter().any(|it| trigger.need.is_met_by(it.words, Tags::default()))
                });
                let mut in_reach = Carried::default();
                for &piece in pieces {
                    in_reach.add(piece);
                }
                let mut sites = vec![Carried::default(); pieces.len()];
                let screen =
                    Screen::new(&reading, &self.lexicon, Givers::Modules(modules), in_reach);
                Self::add_sites(screen, &reading, rules, &following, &mut sites);
                sites
            },
        );
        for (piece, carried) in carried.iter().enumerate() {
            for trigger in following.iter().filter(|it| it.is_met_by(carried)) {
                marked.pieces.entry(piece).or_default().grow_and_insert(trigger.rule);
            }
        }
        marked
    }

    fn words_by_piece(&self, reading: &Reading) -> Vec<Clues> {
        let mut words: Vec<_> =
            (0..reading.module.pieces().len()).map(|it| reading.of_piece(it)).collect();
        self.written.find(reading, &mut words);
        words
    }

    fn mark_lexical<'v>(
        &'v self,
        reading: &'v Reading<'v, '_>,
        words: &[Clues],
        rules: &[Rule],
        enabled: &FixedBitSet,
        marked: &mut Marked,
    ) {
        let (module, lexemes) = (reading.module, reading.lexemes());
        let in_file = words.iter().copied().collect();
        let all_tags = lexemes.tags_of_lines(0..module.logical_lines().len());
        let triggers: Vec<_> = self
            .lexical
            .iter()
            .filter(|it| enabled.contains(it.rule) && it.need.is_met_by(in_file, all_tags))
            .collect();
        let mut screen = Screen::new(reading, &self.lexicon, Givers::Nobody, Carried::default());
        for (piece, &clues) in words.iter().enumerate() {
            screen.turn_to(piece);
            let tags = lexemes.tags_of_lines(module.pieces()[piece].lines.clone());
            for trigger in &triggers {
                let queries = &rules[trigger.rule].queries;
                let pattern = &queries.main[trigger.pattern];
                let is_whole = pattern.shape.spans_definitions;
                let is_open = if is_whole {
                    !marked.whole_file.contains(trigger.rule)
                } else {
                    trigger.need.is_met_by(clues, tags)
                };
                if is_open
                    && screen
                        .look_for(
                            pattern,
                            trigger.listing,
                            queries.capture_names.len(),
                            &mut |_| true,
                        )
                        .is_spelt
                {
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

    /// Notes the sites that each piece has in its own code.
    fn add_sites<'v, 'a>(
        mut screen: Screen<'v, 'a>,
        reading: &'v Reading<'v, 'a>,
        rules: &[Rule],
        triggers: &[&Trigger],
        pieces: &mut [Carried],
    ) {
        let mut guards = Guards::new(reading.suite);
        for (piece, carried) in pieces.iter_mut().enumerate() {
            screen.turn_to(piece);
            for trigger in triggers {
                let queries = &rules[trigger.rule].queries;
                let pattern = &queries.main[trigger.pattern];
                let is_wanted = &mut |root| guards.let_pass(queries, pattern, root);
                let found = screen.look_for(
                    pattern,
                    trigger.listing,
                    queries.capture_names.len(),
                    is_wanted,
                );
                let assumed =
                    trigger.assumptions.iter().filter(|it| found.by_variables.contains(&it.wanted));
                let sites = assumed
                    .fold(if found.is_spelt { trigger.spelt } else { 0 }, |all, it| all | it.bit);
                carried.sites |= sites;
                if trigger.looks_into_fixtures {
                    carried.fixture_sites |= sites;
                }
            }
        }
    }
}

fn with_passed(reading: &Reading, words: &[Clues]) -> Vec<Carried> {
    let carried =
        |(piece, &words)| Carried { words, passed: reading.passed_in(piece), ..Carried::default() };
    words.iter().enumerate().map(carried).collect()
}
