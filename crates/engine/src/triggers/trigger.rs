//! What one pattern of a rule's main query takes to be worth a parse.

use testvet_python::internal::{Carried, SiteSet};

use super::lexicon::{InVariable, Lexicon};
use super::needs::{Deriver, Evidence, Need, Range, each_positive};
use super::screen::Sighting;
use super::written::Written;
use crate::query::Hint;
use crate::rule::{Report, Rule};

pub(super) struct Trigger {
    pub(super) rule: usize,
    pub(super) pattern: usize,
    /// Of the piece that the site is in.
    pub(super) own_need: Need,
    /// If the rule follows calls, of all that an entry can reach.
    pub(super) need: Need,
    /// The bit of a site that is spelt out.
    spelt: SiteSet,
    /// The bits of those that rest on a variable.
    assumptions: Vec<(InVariable, SiteSet)>,
    /// A site in a fixture counts for its tests.
    looks_into_fixtures: bool,
    /// A site counts when its module is imported, too.
    pub(super) looks_at_import: bool,
}

/// Hands out the bits of sites. With more kinds of site than bits, some share one, which only marks
/// too much.
#[derive(Default)]
pub(super) struct Bits {
    count: u32,
    /// A rule's patterns share the bit of each assumption.
    assumed: Vec<(usize, InVariable, SiteSet)>,
}

impl Bits {
    fn next(&mut self) -> SiteSet {
        self.count += 1;
        1 << (self.count % SiteSet::BITS)
    }

    fn assuming(&mut self, rule: usize, wanted: InVariable) -> SiteSet {
        if let Some(known) = self.assumed.iter().rfind(|it| (it.0, it.1) == (rule, wanted)) {
            return known.2;
        }
        let bit = self.next();
        self.assumed.push((rule, wanted, bit));
        bit
    }
}

impl Trigger {
    pub(super) fn new(
        (index, rule): (usize, &Rule),
        pattern: usize,
        lexicon: &mut Lexicon,
        written: &mut Written,
        bits: &mut Bits,
    ) -> Self {
        let (own, captures) = (&rule.queries.main[pattern], rule.queries.capture_names.len());
        let (mut assumptions, mut names) = (Vec::new(), Carried::default());
        each_positive(&own.predicates, &mut |predicate| {
            lexicon.add(predicate);
            let wanted = match (&predicate.hint, lexicon.names_of(predicate)) {
                (Hint::Imported(_), _) => [InVariable::IMPORT; 2],
                (Hint::Definition { .. }, _) => [InVariable::FUNCTION; 2],
                (Hint::Decorator { .. }, _) => [InVariable::DECORATED_CLASS; 2],
                (Hint::Writes { .. }, _) => [lexicon.writer_in_variable(); 2],
                (_, Some(own)) => {
                    names.words |= own.keys;
                    names.passed |= own.in_variable.passed;
                    [own.in_variable, own.in_written_variable]
                }
                _ => return,
            };
            for wanted in wanted {
                if rule.follows_calls && assumptions.iter().all(|&(it, _)| it != wanted) {
                    assumptions.push((wanted, bits.assuming(index, wanted)));
                }
            }
        });
        let written = written.add(rule, names, &mut lexicon.vocabulary);
        let mut derive = |range| Deriver::need(lexicon, range, own, captures);
        let (own_need, need) = if rule.follows_calls {
            (derive(Range::PieceInARun), Need::all(vec![derive(Range::Reach), written]))
        } else {
            (Need::all(vec![derive(Range::Piece), written]), Need::NOTHING)
        };
        let is_in_test =
            own.predicates.iter().any(|it| !it.is_negated && matches!(it.hint, Hint::InTest));
        Self {
            rule: index,
            pattern,
            own_need,
            need,
            spelt: if rule.follows_calls { bits.next() } else { 0 },
            assumptions,
            looks_into_fixtures: matches!(rule.report, Report::Site | Report::Test) && !is_in_test,
            looks_at_import: matches!(rule.report, Report::Site | Report::Entry) && !is_in_test,
        }
    }

    pub(super) fn bits(&self) -> SiteSet {
        self.assumptions.iter().fold(self.spelt, |all, (_, bit)| all | bit)
    }

    /// As much of what reaches an entry as matters to this rule.
    fn view_of(&self, carried: &Carried) -> Carried {
        if self.looks_into_fixtures { carried.with_unasked() } else { *carried }
    }

    /// [`Self::bits`], less those whose assumptions can't hold.
    pub(super) fn bits_given(&self, carried: &Carried) -> SiteSet {
        let carried = &self.view_of(carried);
        let possible = self.assumptions.iter().filter(|(wanted, _)| wanted.is_met_by(carried));
        possible.fold(self.spelt, |all, (_, bit)| all | bit)
    }

    /// Whether the words in reach of an entry are enough.
    pub(super) fn has_words(&self, carried: &Carried) -> bool {
        self.need.is_met_by(&Evidence { clues: self.view_of(carried).words, ..Evidence::default() })
    }

    pub(super) fn is_met_by(&self, carried: &Carried) -> bool {
        let holds = |(wanted, bit): &(InVariable, _)| {
            carried.sites & bit != 0 && wanted.is_met_by(&self.view_of(carried))
        };
        (carried.sites & self.spelt != 0 || self.assumptions.iter().any(holds))
            && self.has_words(carried)
    }

    /// Notes what a piece has in its own code.
    pub(super) fn note(&self, found: &Sighting, piece: &mut Carried) {
        let mut sites = if found.is_spelt { self.spelt } else { 0 };
        for (wanted, bit) in &self.assumptions {
            if found.by_variables.contains(wanted) {
                sites |= bit;
            }
        }
        piece.sites |= sites;
        if self.looks_into_fixtures {
            piece.fixture_sites |= sites;
        }
    }
}
