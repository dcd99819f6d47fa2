//! The check of one file: find triggers, judge, suppress, and word the findings.

pub(crate) mod baseline;
pub(crate) mod finding;
pub(crate) mod fix;
mod judge;
mod sites;
mod suppress;

use std::collections::BTreeMap;

use bstr::ByteSlice;
use fixedbitset::FixedBitSet;
use testvet_python::{Context, Effort, Module, Node, Project};

use crate::check::finding::{Finding, Related};
use crate::check::judge::Hit;
use crate::check::sites::Stop;
use crate::check::suppress::Suppression;
use crate::location::Location;
use crate::problem::{Problem, suggestion};
use crate::rule::query::Capture;
use crate::rule::set::RuleSet;
use crate::rule::template::Template;
use crate::rule::{UNPARSED_CODE, UNUSED_SUPPRESSION};
use crate::triggers::Helpers;

/// Code that a message quotes is cut to this many characters.
const MAX_QUOTE: usize = 60;

pub(crate) struct Check<'a> {
    pub(crate) rules: &'a RuleSet,
    /// The rules that apply to this file.
    pub(crate) enabled: FixedBitSet,
    /// The id of every rule that is loaded, selected or not.
    pub(crate) known_ids: Vec<&'a str>,
    pub(crate) project: &'a Project,
    pub(crate) helpers: &'a Helpers,
    pub(crate) is_exhaustive: bool,
}

impl Check<'_> {
    pub(crate) fn run(&self, module: &Module) -> Result<Vec<Finding>, Problem> {
        let effort = Effort::default();
        let context = Context { project: self.project, checked: module, effort: &effort };
        let mut triggered = match self.is_exhaustive {
            true => (0..module.pieces().len()).map(|piece| (piece, self.enabled.clone())).collect(),
            false => self.rules.triggers.rules_by_piece(context, self.helpers),
        };
        triggered.values_mut().for_each(|rules| rules.intersect_with(&self.enabled));
        triggered.retain(|_, rules| !rules.is_clear());
        let hits = judge::hits(context, self.rules, &triggered)
            .map_err(|stop| self.explain(module, stop))?;

        let mut suppressions = suppress::find(module, &self.rules.rules);
        let mut findings = BTreeMap::new();
        // Hidden hits go first, so that another route to the same place is still reported.
        for finding in
            hits.iter().map(|hit| self.finding(context, hit)).chain(self.unparsed(module))
        {
            if !suppress::hide(&mut suppressions, &finding) {
                findings
                    .entry((
                        finding.location.range.start,
                        finding.location.range.end,
                        finding.rule.clone(),
                    ))
                    .or_insert(finding);
            }
        }
        let mut findings: Vec<_> = findings.into_values().collect();
        findings
            .iter_mut()
            .for_each(|finding| finding.suppression = suppress::edit_for(module, finding));
        findings.extend(self.unused(module, &mut suppressions));
        findings.sort_by_key(|finding| finding.location.range.start);
        Ok(findings)
    }

    fn enabled_rule(&self, id: &str) -> Option<&crate::rule::Rule> {
        self.rules
            .position(id)
            .filter(|&rule| self.enabled.contains(rule))
            .map(|rule| &self.rules.rules[rule])
    }

    fn explain(&self, module: &Module, stop: Stop) -> Problem {
        let id = |rule: &usize| format!("`{}`", self.rules.rules[*rule].id);
        let message = match stop {
            Stop::Refused(refusal) => refusal.to_string(),
            Stop::SlowPredicates { rule } => {
                format!(
                    "{}, in the predicates of the rule {}",
                    testvet_python::Refusal::TooMuchEffort,
                    id(&rule)
                )
            }
            Stop::SlowQuery { rules } => {
                let ids = rules.iter().map(id).collect::<Vec<_>>().join(", ");
                let problem = Problem::in_file(
                    module.path(),
                    format!(
                        "a pattern of the rule {ids} passed the limit on a query's time or matches"
                    ),
                );
                return problem.with_help(
                    "siblings that are not anchored with `.` are tried in every combination"
                        .to_owned(),
                );
            }
        };
        Problem::in_file(module.path(), message)
    }

    fn finding<'a>(&self, context: Context<'a>, hit: &Hit<'a>) -> Finding {
        let rule = &self.rules.rules[hit.rule];
        let place = hit.place(self.rules, context);
        let words = |template: &Template| {
            let fill = |slot| Some(hit.slot(slot).map(quote).unwrap_or_default().into_bytes());
            template.render(fill).unwrap_or_default().to_str_lossy().into_owned()
        };
        let label = |capture| {
            rule.related
                .iter()
                .find(|(labelled, _)| *labelled == capture)
                .map(|(_, label)| label.clone())
        };
        let values = rule.related.iter().filter(|(capture, _)| *capture != Capture::SITE);
        let values =
            values.filter_map(|(capture, label)| Some((hit.captures[capture.0]?, label.clone())));
        let chain = hit.callers.iter().map(|caller| {
            let name = if caller.function.name() == caller.function {
                "a lambda".to_owned()
            } else {
                format!("`{}`", quote(caller.function.name()))
            };
            match caller.step {
                Some(_) => (caller.node, format!("this calls {name}")),
                None => (caller.function.name(), format!("through the fixture {name}")),
            }
        });
        let site = (hit.site, label(Capture::SITE).unwrap_or_else(|| "it gets here".to_owned()));
        let related = values.chain(chain).chain([site]).filter(|(node, _)| *node != place);
        Finding {
            related: related
                .map(|(node, message)| Related { message, location: Location::of(node) })
                .collect(),
            fix: crate::check::fix::for_hit(rule, hit, context.checked),
            ..Finding::new(
                rule,
                context.checked,
                place.range(),
                words(&rule.message),
                words(&rule.help),
            )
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

    fn unused(&self, module: &Module, suppressions: &mut [Suppression]) -> Vec<Finding> {
        let Some(rule) = self.enabled_rule(UNUSED_SUPPRESSION) else { return Vec::new() };
        let mut reasons = BTreeMap::<_, Vec<_>>::new();
        for Suppression { rule: id, comment, .. } in
            suppressions.iter().filter(|suppression| !suppression.is_used)
        {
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
        reasons
            .into_iter()
            .map(finding)
            .filter(|finding| !suppress::hide(suppressions, finding))
            .collect()
    }
}

/// Some code on one short line.
fn quote(node: Node) -> String {
    let range = node.range();
    let code =
        node.module().without_comments(range.start..range.end.min(range.start + 20 * MAX_QUOTE));
    let line = code.to_str_lossy().split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(MAX_QUOTE) {
        Some((cut, _)) => format!("{}...", &line[..cut]),
        None => line,
    }
}
