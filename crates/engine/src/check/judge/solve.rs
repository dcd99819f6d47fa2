//! Searches for one way to satisfy a pattern's predicates, in three-valued logic.
//!
//! Each predicate calls `next` once for each way that it holds, so a capture that it binds is tried with
//! every possible value.

use rustc_hash::FxHashMap;
use testvet_python::{Assumption, Context, Fact, Kind, Node, NodeKey, Role, Run, StepId};

use super::{Route, route};
use crate::check::sites::{Match, Sites};
use crate::rule::predicate::{Part, Predicate, SourceTest, Test, ValueTest};
use crate::rule::query::{Capture, Pattern};
use crate::rule::set::RuleSet;
use crate::rule::{Report, Rule};

/// `None` is "can't tell", which never makes a finding.
pub(super) type Truth = Option<bool>;

#[derive(Clone, Copy)]
pub(super) struct Binding<'a> {
    /// The captured code or, for a value, where it was written.
    pub(super) node: Option<Node<'a>>,
    /// A step in the activation that the code belongs to.
    pub(super) near: Option<StepId>,
    /// Set if a predicate bound the capture to a value.
    pub(super) value: Option<Fact<'a>>,
}

pub(super) type Bindings<'a> = [Option<Binding<'a>>];

pub(super) type Next<'n, 's, 'a> = &'n mut dyn FnMut(&mut Solver<'s, 'a>, &Bindings<'a>) -> Truth;

/// The same entry, followed under each assumption that a rule has made.
#[derive(Default)]
pub(super) struct Assumed<'a> {
    runs: FxHashMap<Assumption, Run<'a>>,
    /// The case that each run last followed, and its steps by node.
    followed: FxHashMap<Assumption, (usize, FxHashMap<NodeKey, Vec<StepId>>)>,
}

pub(super) struct Solver<'s, 'a> {
    pub(super) context: Context<'a>,
    pub(super) rules: &'a RuleSet,
    pub(super) rule: usize,
    pub(super) sites: &'s mut Sites<'a>,
    pub(super) run: &'s mut Run<'a>,
    pub(super) assumed: &'s mut Assumed<'a>,
    /// The step at which the main query's site is judged.
    pub(super) step: Option<StepId>,
}

/// "Some", in three-valued logic. Stops at the first that holds.
pub(super) fn any<T>(
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> Truth,
) -> Truth {
    let mut answer = Some(false);
    for item in items {
        match test(item) {
            Some(true) => return Some(true),
            other => answer = answer.and(other),
        }
    }
    answer
}

impl<'s, 'a> Solver<'s, 'a> {
    pub(super) fn rule(&self) -> &'a Rule {
        &self.rules.rules[self.rule]
    }

    /// If a match of the main query holds, the code behind each capture.
    pub(super) fn solve(&mut self, found: &Match<'a>) -> Option<Vec<Option<Node<'a>>>> {
        let queries = &self.rule().queries;
        let mut solution = None;
        let mut keep = |_: &mut Self, bindings: &Bindings<'a>| {
            solution = Some(
                bindings.iter().map(|binding| binding.and_then(|binding| binding.node)).collect(),
            );
            Some(true)
        };
        any(&queries.main, |pattern| self.pattern(pattern, found, self.step, &[], &mut keep));
        solution
    }

    pub(super) fn pattern(
        &mut self,
        pattern: &'a Pattern,
        found: &Match<'a>,
        near: Option<StepId>,
        outer: &Bindings<'a>,
        next: Next<'_, 's, 'a>,
    ) -> Truth {
        if self.rules.shapes_of[self.rule][pattern.shape] != found.shape {
            return Some(false);
        }
        let mut bindings = outer.to_vec();
        bindings.resize(self.rule().queries.capture_names.len(), None);
        pattern.captures.iter().for_each(|capture| bindings[capture.0] = None);
        for &(number, node) in &found.captures {
            bindings[pattern.captures[number].0] =
                Some(Binding { node: Some(node), near, value: None });
        }
        self.all(&pattern.predicates, &bindings, next)
    }

    fn all(
        &mut self,
        predicates: &'a [Predicate],
        bindings: &Bindings<'a>,
        next: Next<'_, 's, 'a>,
    ) -> Truth {
        let Some((first, rest)) = predicates.split_first() else { return next(self, bindings) };
        self.predicate(first, bindings, &mut |solver, bindings| solver.all(rest, bindings, next))
    }

    fn predicate(
        &mut self,
        predicate: &'a Predicate,
        bindings: &Bindings<'a>,
        next: Next<'_, 's, 'a>,
    ) -> Truth {
        if !self.context.effort.spend(1) {
            return None;
        }
        match predicate.is_negated {
            false => self.test(&predicate.test, bindings, next),
            true if self.test(&predicate.test, bindings, &mut |_, _| Some(true))? => Some(false),
            true => next(self, bindings),
        }
    }

    fn test(&mut self, test: &'a Test, bindings: &Bindings<'a>, next: Next<'_, 's, 'a>) -> Truth {
        let node = |capture: &Capture| bindings[capture.0]?.node;
        let holds = match test {
            Test::All(predicates) => return self.all(predicates, bindings, next),
            Test::Either(predicates) => {
                return any(predicates, |predicate| self.predicate(predicate, bindings, next));
            }
            Test::Related(subject, relation, query) => {
                return self.related(bindings[subject.0]?, *relation, *query, bindings, next);
            }
            Test::Argument(part) | Test::Field(part) => {
                return self.bind_part(part, matches!(test, Test::Field(_)), bindings, next);
            }
            Test::Unless(predicates) => {
                self.all(predicates, bindings, &mut |_, _| Some(true)) != Some(true)
            }
            Test::Unset(part) => any(self.parts(part, true, bindings[part.of.0]?), |values| {
                Some(values?.iter().any(|value| value.is_unset()))
            })?,
            Test::Source(subject, SourceTest::OneOf(texts)) => {
                let source = node(subject)?.text();
                texts.iter().any(|text| text.as_bytes() == source)
            }
            Test::Source(subject, SourceTest::Matches(regex)) => {
                let source = node(subject)?.text();
                self.context.effort.spend(source.len() / 64) && regex.is_match(source)
            }
            Test::SameSource(left, right) => spelling(node(left)?).eq(spelling(node(right)?)),
            Test::Value(subject, test) => {
                any(self.values(bindings[subject.0]?), |value| self.value_test(test, value))?
            }
            Test::Same(left, right) => {
                let (left, right) =
                    (self.values(bindings[left.0]?), self.values(bindings[right.0]?));
                any(left, |left| any(&right, |&right| self.run.is_same(left, right)))?
            }
            Test::ReachableWhen(assumption) => match self.reached_under(assumption)? {
                Some(is_doubtful) => (!is_doubtful && self.has_whole_context()).then_some(true)?,
                None => false,
            },
            Test::DependsOn(assumption) => match self.reached_under(assumption)? {
                Some(false) => self.has_whole_context().then_some(false)?,
                Some(true) => true,
                // It never runs, whatever the attribute is, as under an unconditional skip.
                None => return None,
            },
            Test::Phase(phases) => phases.contains(&self.run.phase(self.step?)?),
            Test::HasMark(names) => self
                .run
                .has_mark(names)
                .or((self.rule().report == Report::Entry).then_some(false))?,
            Test::Parallel => self.run.runs_in_parallel()?,
        };
        if holds { next(self, bindings) } else { Some(false) }
    }

    fn values(&mut self, binding: Binding<'a>) -> Vec<Fact<'a>> {
        match (binding.value, binding.node) {
            (Some(value), _) => vec![value],
            (None, node) => {
                node.map(|node| self.run.values(node, binding.near)).unwrap_or_default()
            }
        }
    }

    fn value_test(&mut self, test: &ValueTest, value: Fact<'a>) -> Truth {
        match test {
            ValueTest::ResolvesTo(names) => self.run.resolves_to(value, names),
            ValueTest::Includes(names) => {
                any(self.run.elements(value), |element| self.run.resolves_to(element, names))
            }
            ValueTest::InstanceOf(names) => self.run.is_instance_of(value, names),
            ValueTest::ComesFrom(places) => Some(places.contains(&self.run.provenance(value)?)),
            ValueTest::Imported => self.run.is_imported(value),
            ValueTest::Equals(constant) => self.run.equals(value, constant),
            ValueTest::TextMatches(regex) => {
                Some(self.run.known_text(value)?.is_some_and(|text| regex.is_match(&text)))
            }
            ValueTest::StartsProgram(names) => self.run.starts_program(value, names),
        }
    }

    /// For each possible value of the subject, the values of its part, if they can be told.
    fn parts(
        &mut self,
        part: &Part,
        is_field: bool,
        subject: Binding<'a>,
    ) -> Vec<Option<Vec<Fact<'a>>>> {
        if let Some(call) = subject
            .node
            .filter(|node| !is_field && subject.value.is_none() && node.kind() == Kind::Call)
        {
            return vec![self.run.argument(call, subject.near, &part.names, part.position)];
        }
        // The calls that a rule names are known to it, so handing them an object doesn't hide its fields.
        let trusted = &self.rule().queries.names;
        let values = self.values(subject).into_iter();
        let part_of = |value| match is_field {
            true => self.run.field(value, &part.names[0], part.position, trusted),
            false => self.run.creation_argument(value, &part.names, part.position),
        };
        values.map(part_of).collect()
    }

    fn bind_part(
        &mut self,
        part: &Part,
        is_field: bool,
        bindings: &Bindings<'a>,
        next: Next<'_, 's, 'a>,
    ) -> Truth {
        let subject = bindings[part.of.0]?;
        let mut bindings = bindings.to_vec();
        any(self.parts(part, is_field, subject), |values| {
            any(values?.into_iter().filter(|value| !value.is_unset()), |value| {
                if let Some(capture) = part.binds {
                    bindings[capture.0] = Some(Binding {
                        node: value.origin,
                        near: subject.near,
                        value: Some(value),
                    });
                }
                next(self, &bindings)
            })
        })
    }

    /// Whether the run holds everything that could guard the site. A helper's or fixture's users may add more.
    fn has_whole_context(&self) -> bool {
        self.rule().report == Report::Entry
            || self.run.entry().is_some_and(|entry| matches!(entry.role, Role::Test | Role::Import))
    }

    /// Follows the same case again under an assumption. If it gets to the site, says whether that is in doubt.
    fn reached_under(&mut self, assumption: &Assumption) -> Option<Option<bool>> {
        let (entry, step, case) = (self.run.entry()?, self.step?, self.run.case());
        let Assumed { runs, followed } = &mut *self.assumed;
        let other = runs
            .entry(assumption.clone())
            .or_insert_with(|| Run::of(self.context, entry, Some(assumption.clone())));
        if followed.get(assumption).is_none_or(|(last_case, _)| *last_case != case) {
            other.follow_case(case);
            let mut by_node = FxHashMap::<_, Vec<_>>::default();
            other
                .steps()
                .for_each(|step| by_node.entry(other.node(step).key()).or_default().push(step));
            followed.insert(assumption.clone(), (case, by_node));
        }
        let route_to = |run: &Run, step| -> Route { route(&run.callers(step), run.node(step)) };
        let wanted = route_to(self.run, step);
        let candidates =
            followed[assumption].1.get(&self.run.node(step).key()).map_or(&[][..], Vec::as_slice);
        self.context.effort.spend(candidates.len());
        Some(
            candidates
                .iter()
                .filter(|&&same| route_to(other, same) == wanted)
                .map(|&same| other.is_doubtful(same))
                .min(),
        )
    }
}

/// A node's tokens, which leave out its layout and comments.
fn spelling(node: Node<'_>) -> impl Iterator<Item = &[u8]> {
    node.without_parentheses().leaves().map(Node::text)
}
