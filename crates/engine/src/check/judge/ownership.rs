//! Which of the tests, fixtures and helpers that lead to a hit reports it.

use std::rc::Rc;

use rustc_hash::FxHashSet;
use testvet_python::{Entry, Node, Role};

use super::{Judge, is_per_entry};
use crate::check::hit::Hit;
use crate::query::{Route, route};
use crate::rule::Report;

impl<'a> Judge<'a> {
    /// Whether this entry is the one to report a hit, and not a helper or fixture on the way.
    pub(super) fn belongs_to_entry(&mut self, hit: &Hit<'a>, entry: Entry<'a>) -> bool {
        match self.rules.rules[hit.rule].report {
            Report::Test | Report::Entry | Report::Nearest => true,
            Report::Site => {
                let helpers = hit.callers.iter().enumerate().rev();
                let mut functions: Vec<_> =
                    helpers.map(|(index, it)| (it.function, &hit.callers[index + 1..])).collect();
                if !entry.node.is_in(self.suite.resolver.checked) {
                    functions.push((entry.node, &hit.callers));
                }
                !functions.into_iter().any(|(function, rest)| {
                    self.routes_alone(function, hit.rule).contains(&route(rest, hit.site))
                })
            }
        }
    }

    fn routes_alone(&mut self, function: Node<'a>, rule: usize) -> Rc<FxHashSet<Route>> {
        if let Some(known) = self.decided_alone.get(&(function.key(), rule)) {
            return known.clone();
        }
        let hits = self.along_runs(self.suite.alone(function), |other| other == rule);
        let routes = hits.iter().map(Hit::route).collect();
        self.decided_alone.entry((function.key(), rule)).or_insert(Rc::new(routes)).clone()
    }

    /// Drops a fixture's hits that none of its tests in this file has, since each of them gets
    /// another fixture that mends it.
    pub(super) fn confirmed(&mut self, mut hits: Vec<Hit<'a>>, entry: Entry<'a>) -> Vec<Hit<'a>> {
        let all = self.rules;
        let needs_test = |hit: &Hit| is_per_entry(all.rules[hit.rule].report);
        if entry.role != Role::Fixture || !hits.iter().any(needs_test) {
            return hits;
        }
        let mut doubted: Vec<_> = hits.extract_if(.., |hit| needs_test(hit)).collect();
        let mut has_tests = false;
        for test in self.suite.users_of(entry.node) {
            has_tests = true;
            self.is_confirming = true;
            let again = self.along_runs(test, |rule| doubted.iter().any(|hit| hit.rule == rule));
            self.is_confirming = false;
            let is_found = |hit: &mut Hit| {
                again.iter().any(|it| it.rule == hit.rule && it.route().ends_with(&hit.route()))
            };
            hits.extend(doubted.extract_if(.., is_found));
            if doubted.is_empty() {
                break;
            }
        }
        if !has_tests {
            hits.append(&mut doubted);
        }
        hits
    }
}
