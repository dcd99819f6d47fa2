//! The check of one file: judge its sites, and word and suppress the findings.
//!
//! What a file gives depends on the rest of its suite, but never on which other files are checked.

pub(crate) mod baseline;
pub(crate) mod checked;
pub(crate) mod finding;
pub(crate) mod fix;
mod hit;
pub(crate) mod judge;
mod limits;
mod merge;
mod raised;
mod rule_set;
mod selected;
pub(crate) mod suppress;
mod wording;

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use testvet_python::{Budget, Module, Project, Subject, Suite};

use self::checked::{Checked, Test, Unjudged};
use self::finding::Finding;
use self::hit::Hit;
use self::judge::explain::Explaining;
use self::judge::{Judge, Sought};
pub(crate) use self::rule_set::RuleSet;
pub(crate) use self::selected::Selected;
use self::suppress::Suppressions;
use crate::location::Location;
use crate::problem::Problem;

pub(crate) struct Check<'a> {
    pub(crate) rules: &'a RuleSet,
    /// The indices of the rules that apply to this file.
    pub(crate) enabled: Vec<usize>,
    /// The id of every rule that is loaded, selected or not.
    pub(crate) known_ids: Vec<&'a str>,
    pub(crate) is_exhaustive: bool,
    pub(crate) lists_tests: bool,
    pub(crate) explaining: Option<&'a Explaining>,
}

impl<'r> Check<'r> {
    pub(crate) fn run(mut self, project: &Project) -> Result<Checked, Problem> {
        let refused = |refusal| Problem::in_file(project.path(), refusal);
        let (source, rules) = (project.checked_source().map_err(refused)?, &self.rules.rules);
        let mut checked = Checked { path: project.path().to_owned(), ..Checked::default() };
        let mut suppressions = Suppressions::find(source, rules);

        let all = self.patterns();
        let mut possible = all.clone();
        possible.retain(|it| it.pattern.requirement.may_be_met(project));
        // Such a string hides the rest of the file from every rule.
        let is_needed = !possible.is_empty() || all.is_empty() || source.ends_in_an_open_string();
        let skips_nothing = self.is_exhaustive || self.explaining.is_some();
        if is_needed || skips_nothing || self.lists_tests || suppressions.unused().next().is_some()
        {
            let module = project.checked_module().map_err(refused)?;
            let sought = if skips_nothing { all } else { possible };
            let mut found = self.judge_within_limits(project, module, sought, &mut checked);
            if is_needed && !project.is_set_aside() {
                found.extend(self.unparsed(module));
            }
            checked.has_mistakes = !module.mistakes().is_empty();
            checked.findings = self.shown(found, project, module, &mut suppressions);
            // A project's own rule may be about just such files.
            if !checked.findings.is_empty() && project.is_sample() {
                let is_own = |id: &str| rules.iter().any(|it| it.id == id && !it.is_built_in);
                checked.findings.retain(|it| is_own(&it.rule));
            }
            drop_settled(&mut checked, &mut suppressions);
            // So that no shortcut changes what is shown.
            if !is_needed {
                checked.test_count = None;
            }
        }

        if checked.findings.iter().any(|finding| finding.fix.is_some()) {
            checked.source = Some(source.text().to_vec());
        }
        checked.has_mistakes |= project.has_met_broken_code();
        let left_out = (0..rules.len()).filter(|rule| !self.enabled.contains(rule));
        checked.left_out = left_out.map(|rule| rules[rule].id.clone()).collect();
        for (path, refusal) in project.refused_helpers() {
            checked.problems.push(Problem::in_file(&path, refusal));
        }
        Ok(checked)
    }

    fn patterns(&self) -> Vec<Sought<'r>> {
        let mut all = Vec::new();
        for &rule in &self.enabled {
            for pattern in &self.rules.rules[rule].queries.main {
                all.push(Sought { rule, pattern });
            }
        }
        all
    }

    /// Gives up any rule that passes a limit, and starts again with the others.
    fn judge_within_limits(
        &mut self,
        project: &Project,
        module: &Module,
        mut sought: Vec<Sought<'r>>,
        checked: &mut Checked,
    ) -> Vec<Finding> {
        let rules = &self.rules.rules;
        loop {
            let budget = Budget::default();
            let suite = Suite::new(project, module, &budget).with_models(&self.rules.models);
            let judge = Judge::new(suite.clone(), self.rules, self.is_exhaustive, self.explaining);
            match judge.hits(&sought) {
                Ok(hits) => {
                    let hits = self.unaccepted(hits, &suite).into_iter();
                    let (sure, unsure): (Vec<_>, Vec<_>) = hits.partition(|it| it.doubt.is_none());
                    checked.unjudged = self.unjudged(unsure, module);
                    self.count_tests(&suite, checked);
                    return self.worded(&sure, &suite);
                }
                Err(overrun) => {
                    let given_up =
                        overrun.culprits(sought.iter().map(|it| it.rule).collect(), rules);
                    checked.problems.push(overrun.problem(module.path(), &given_up, rules));
                    sought.retain(|it| !given_up.contains(&it.rule));
                    self.enabled.retain(|rule| !given_up.contains(rule));
                }
            }
        }
    }

    /// The hits that no comment in another file hides.
    fn unaccepted<'a>(&self, mut hits: Vec<Hit<'a>>, suite: &Suite<'a>) -> Vec<Hit<'a>> {
        let (rules, mut by_module) = (&self.rules.rules, FxHashMap::default());
        hits.retain(|hit| {
            let related = rules[hit.rule].related.iter().filter_map(|it| hit.captures[it.0.0]);
            let places = hit.chain().chain(related);
            !places.filter(|node| !node.is_in(suite.resolver.checked)).any(|node| {
                let comments = by_module
                    .entry(node.module().id())
                    .or_insert_with(|| Suppressions::for_other_files(node.module(), rules));
                comments.hides_at(&rules[hit.rule].id, node.range().start)
            })
        });
        hits
    }

    /// One for each rule and site, in order.
    fn unjudged(&self, hits: Vec<Hit>, module: &Module) -> Vec<Unjudged> {
        let (mut all, mut sites) = (BTreeMap::new(), FxHashSet::default());
        for hit in hits.into_iter().filter(|hit| sites.insert((hit.rule, hit.site.key()))) {
            let rule = &self.rules.rules[hit.rule];
            let location = Location::of(hit.place(rule.report, module));
            if let Some(doubt) = hit.doubt {
                let key = (location.range.start, hit.rule);
                all.entry(key).or_insert(Unjudged { rule: rule.id.clone(), location, doubt });
            }
        }
        all.into_values().collect()
    }

    fn count_tests<'a>(&self, suite: &Suite<'a>, checked: &mut Checked) {
        let tests = suite.tests();
        checked.test_count = Some(tests.len());
        if self.lists_tests {
            let describe = |test: Subject<'a>| Test {
                name: String::from_utf8_lossy(&test.names().join(&b"::"[..])).into(),
                body: Test::digest_of_body(test.function),
                is_skipped: suite.is_always_skipped(test),
            };
            checked.tests = Some(tests.into_iter().map(describe).collect());
        }
    }

    fn worded<'a>(&self, hits: &[Hit<'a>], suite: &Suite<'a>) -> Vec<Finding> {
        let rules = &self.rules.rules;
        let found = hits.iter().map(|hit| (hit, wording::finding(&rules[hit.rule], hit, suite)));
        let mut found = merge::by_group(found.collect(), rules);
        merge::drop_yielding(&mut found, rules);
        found.into_iter().map(|(_, finding)| finding).collect()
    }

    /// The findings that no comment hides, each once and in order.
    fn shown(
        &self,
        found: Vec<Finding>,
        project: &Project,
        module: &Module,
        suppressions: &mut Suppressions,
    ) -> Vec<Finding> {
        let mut findings = BTreeMap::new();
        // Hidden ones go first, so that another route to the same place is still reported.
        for finding in found {
            if suppressions.hide(&finding) {
                if let Some(explaining) = self.explaining {
                    explaining.found.borrow_mut().hidden.push((finding, "a comment"));
                }
                continue;
            }
            let span = &finding.location.range;
            let key = (span.start, span.end, finding.rule.clone(), finding.value.clone());
            let site = finding.sites[0];
            let sites = &mut findings.entry(key).or_insert(finding).sites;
            if !sites.contains(&site) {
                sites.push(site);
            }
        }
        let mut findings: Vec<_> = findings.into_values().collect();
        for finding in &mut findings {
            finding.suppression = suppress::edit_for(module, finding);
            finding.merged.retain(|it| !suppressions.hide(it));
        }
        findings.extend(self.unused(project, module, suppressions));
        findings.sort_by_key(|finding| finding.location.range.start);
        findings
    }
}

/// A place that is reported or hidden doesn't also count as not judged.
fn drop_settled(checked: &mut Checked, suppressions: &mut Suppressions) {
    let reported: FxHashSet<_> =
        checked.findings.iter().map(|it| (&it.rule, it.location.range.start)).collect();
    checked.unjudged.retain(|it| {
        let start = it.location.range.start;
        !reported.contains(&(&it.rule, start)) && !suppressions.hides_at(&it.rule, start)
    });
}
