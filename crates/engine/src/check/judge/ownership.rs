//! Which of the tests, fixtures and helpers that lead to a hit reports it.

use std::rc::Rc;

use testvet_python::{Entry, Role};

use super::{Judge, Routes};
use crate::check::hit::Hit;
use crate::query::{Route, route};
use crate::rule::Report;

impl<'a> Judge<'a> {
    /// Whether this entry is the one to report a hit, and not a helper or fixture on the way.
    pub(super) fn belongs_to_entry(&mut self, hit: &Hit<'a>, entry: Entry<'a>) -> bool {
        let (suite, checked) = (self.suite.clone(), self.suite.resolver.checked);
        // Each function on the way, judged alone, with the calls that lead from it to the site.
        let called = (hit.callers.iter().enumerate())
            .map(|(index, it)| (suite.alone(it.function), &hit.callers[index + 1..]));
        let inherited = Some(entry.node).filter(|it| !it.is_in(checked));
        let others: Vec<_> = match self.rules[hit.rule].report {
            Report::Test | Report::Entry => return true,
            // A test that is inherited from another file is reported there, if it has the hit there.
            // So is set-up of another file that is called, as by `super().setUp()`, and any test.
            Report::Nearest => called
                .filter_map(|(it, rest)| match it.role {
                    Role::Fixture if !it.node.is_in(checked) => Some((it, rest)),
                    _ => Some((suite.as_own_test(it.node)?, rest)),
                })
                .chain(inherited.and_then(|it| Some((suite.as_own_test(it)?, &hit.callers[..]))))
                .collect(),
            Report::Site => {
                let itself = inherited.map(|it| (suite.alone(it), &hit.callers[..]));
                called.rev().chain(itself).collect()
            }
        };
        !others.into_iter().any(|(other, rest)| self.has_hit(other, hit, route(rest, hit.site)))
    }

    /// Whether another entry has a hit of the same rule by some route, which is as sure as this one.
    fn has_hit(&mut self, entry: Entry<'a>, hit: &Hit<'a>, route: Route) -> bool {
        let routes = self.routes_from(entry, hit.rule);
        routes.contains(&(route.clone(), false)) || routes.contains(&(route, hit.doubt.is_some()))
    }

    fn routes_from(&mut self, entry: Entry<'a>, rule: usize) -> Rc<Routes> {
        let key = (entry.role, entry.node.key(), rule);
        if let Some(known) = self.decided_alone.get(&key) {
            return known.clone();
        }
        let hits = self.along_runs(entry, |other| other == rule);
        let routes = hits.iter().map(|hit| (hit.route(), hit.doubt.is_some())).collect();
        self.decided_alone.entry(key).or_insert(Rc::new(routes)).clone()
    }

    /// Drops a fixture's hits that none of its tests in this file has, since each of them gets
    /// another fixture that mends it.
    pub(super) fn confirmed(&mut self, mut hits: Vec<Hit<'a>>, entry: Entry<'a>) -> Vec<Hit<'a>> {
        let all = self.rules;
        let needs_test = |hit: &Hit| all[hit.rule].report.is_per_entry();
        if entry.role != Role::Fixture || !hits.iter().any(needs_test) {
            return hits;
        }
        let mut doubted: Vec<_> = hits.extract_if(.., |hit| needs_test(hit)).collect();
        let (mut has_tests, mut unsure) = (false, Vec::new());
        for test in self.suite.users_of(entry.node) {
            has_tests = true;
            self.is_confirming = true;
            let again = self.along_runs(test, |rule| doubted.iter().any(|hit| hit.rule == rule));
            self.is_confirming = false;
            let (sure, others): (Vec<_>, Vec<_>) =
                again.into_iter().partition(|it| it.doubt.is_none());
            hits.extend(doubted.extract_if(.., |hit| sure.iter().any(|it| is_again(hit, it))));
            unsure.extend(others);
            if doubted.is_empty() {
                break;
            }
        }
        for mut hit in doubted {
            if let Some(again) = unsure.iter().find(|it| is_again(&hit, it)) {
                hit.doubt.clone_from(&again.doubt);
            } else if has_tests {
                continue;
            }
            hits.push(hit);
        }
        hits
    }
}

/// Whether a test's hit is the one that its fixture has alone.
fn is_again(alone: &Hit, in_test: &Hit) -> bool {
    // Each asks for a set-up method under its own name.
    let requests = alone.callers.iter().take_while(|it| it.step.is_none()).count();
    let calls = &alone.callers[requests..];
    in_test.rule == alone.rule && in_test.route().ends_with(&route(calls, alone.site))
}
