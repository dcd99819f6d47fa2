//! The check of one file: judge its sites, and word and suppress the findings.
//!
//! What a file gives depends on the rest of its suite, but never on which other files are checked.

pub(crate) mod baseline;
pub(crate) mod checked;
pub(crate) mod finding;
pub(crate) mod fix;
mod hit;
mod judge;
mod merge;
mod rule_set;
pub(crate) mod suppress;
mod wording;

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use testvet_python::{Effort, Files, Module, Node, Refusal, Suite};

use self::finding::Finding;
use self::judge::{Failure, Judge};
pub(crate) use self::rule_set::RuleSet;
use self::suppress::{Suppression, Suppressions};
use crate::problem::{Problem, suggestion};
use crate::query::Stop;
use crate::rule::{Rule, UNPARSED_CODE, UNUSED_SUPPRESSION};

pub(crate) struct Check<'a> {
    pub(crate) rules: &'a RuleSet,
    /// The rules that apply to this file.
    pub(crate) enabled: FixedBitSet,
    /// The id of every rule that is loaded, selected or not.
    pub(crate) known_ids: Vec<&'a str>,
    pub(crate) project: &'a Files,
    pub(crate) is_exhaustive: bool,
}

impl Check<'_> {
    pub(crate) fn run(&self, module: &Module) -> Result<Vec<Finding>, Problem> {
        let (effort, rules) = (Effort::default(), &self.rules.rules);
        let suite = Suite::new(self.project, module, &effort);
        let judge = Judge::new(suite.clone(), self.rules, self.is_exhaustive);
        let hits = judge.hits(&self.enabled).map_err(|failure| self.explain(module, failure))?;
        let found = hits.iter().map(|hit| (hit, wording::finding(&rules[hit.rule], hit, &suite)));
        let mut found = merge::by_group(found.collect(), rules, module);
        merge::drop_yielding(&mut found, rules);

        let mut suppressions = Suppressions::find(module, rules);
        let mut findings = BTreeMap::new();
        let found = found.into_iter().map(|(hit, finding)| (hit.value.as_ref(), finding));
        // Hidden hits go first, so that another route to the same place is still reported.
        for (value, finding) in found.chain(self.unparsed(module).into_iter().map(|it| (None, it)))
        {
            if !suppressions.hide(&finding) {
                let span = &finding.location.range;
                findings
                    .entry((span.start, span.end, finding.rule.clone(), value))
                    .or_insert(finding);
            }
        }
        let mut findings: Vec<_> = findings.into_values().collect();
        for finding in &mut findings {
            finding.suppression = suppress::edit_for(module, finding);
        }
        findings.extend(self.unused(module, &mut suppressions));
        findings.sort_by_key(|finding| finding.location.range.start);
        Ok(findings)
    }

    fn enabled_rule(&self, id: &str) -> Option<&Rule> {
        let rule = self.rules.position(id).filter(|&rule| self.enabled.contains(rule))?;
        Some(&self.rules.rules[rule])
    }

    fn explain(&self, module: &Module, Failure { stop, rule }: Failure) -> Problem {
        let problem = |message| Problem::in_file(module.path(), message);
        match (stop, rule.map(|rule| &self.rules.rules[rule].id)) {
            (Stop::Refused(refusal @ Refusal::TooMuchEffort), Some(id)) => {
                problem(format!("{refusal}, in the predicates of the rule `{id}`"))
            }
            (Stop::Refused(refusal), _) => problem(refusal.to_string()),
            (Stop::SlowPattern, id) => {
                let id = id.map_or("", String::as_str);
                let help = "siblings that are not anchored with `.` are tried in every combination";
                problem(format!(
                    "a pattern of the rule `{id}` passed the limit on steps or matches"
                ))
                .with_help(help.to_owned())
            }
        }
    }

    fn unparsed(&self, module: &Module) -> Vec<Finding> {
        let Some(rule) = self.enabled_rule(UNPARSED_CODE) else { return Vec::new() };
        let errors = module.parsed().filter_map(Node::first_error);
        errors
            .map(|error| {
                Finding::new(rule, module, error.range(), rule.message.plain(), rule.help.plain())
            })
            .collect()
    }

    fn unused(&self, module: &Module, suppressions: &mut Suppressions) -> Vec<Finding> {
        let Some(rule) = self.enabled_rule(UNUSED_SUPPRESSION) else { return Vec::new() };
        let mut reasons = BTreeMap::<_, Vec<_>>::new();
        for Suppression { rule: id, comment, .. } in suppressions.unused() {
            let reason = match id.as_str() {
                "" => "it names no rule in brackets".to_owned(),
                _ if !self.known_ids.contains(&id.as_str()) => {
                    format!(
                        "there is no rule `{id}`{}",
                        suggestion(id, &self.known_ids)
                            .map(|hint| format!("; {hint}"))
                            .unwrap_or_default()
                    )
                }
                _ if id == UNUSED_SUPPRESSION || self.enabled_rule(id).is_none() => continue,
                _ => format!("`{id}` finds nothing here"),
            };
            reasons.entry((comment.start, comment.end)).or_default().push(reason);
        }
        let finding = |((start, end), reasons): (_, Vec<String>)| {
            Finding::new(
                rule,
                module,
                start..end,
                format!("{}: {}", rule.message.plain(), reasons.join(", and ")),
                rule.help.plain(),
            )
        };
        reasons.into_iter().map(finding).filter(|finding| !suppressions.hide(finding)).collect()
    }
}
