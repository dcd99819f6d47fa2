//! Who is to blame when the check of a file runs out of steps.

use std::path::Path;

use testvet_python::{MAX_RUN_STEPS, MAX_STEPS};

use crate::problem::Problem;
use crate::rule::Rule;

/// What steps are spent on.
#[derive(Clone, Copy)]
pub(super) enum Spender {
    /// Following the tests, which all rules that follow calls share.
    Interpreter,
    Rule(usize),
}

/// The steps that each has spent since the allowance was last whole.
#[derive(Default)]
pub(super) struct Spending {
    interpreter: usize,
    rules: Vec<usize>,
}

impl Spending {
    pub(super) fn add(&mut self, spender: Spender, steps: usize) {
        match spender {
            Spender::Interpreter => self.interpreter += steps,
            Spender::Rule(rule) => {
                self.rules.resize(self.rules.len().max(rule + 1), 0);
                self.rules[rule] += steps;
            }
        }
    }

    pub(super) fn clear(&mut self) {
        self.interpreter = 0;
        self.rules.clear();
    }

    pub(super) fn largest(&self) -> Spender {
        match self.rules.iter().enumerate().max_by_key(|&(_, steps)| steps) {
            Some((rule, &steps)) if steps >= self.interpreter => Spender::Rule(rule),
            _ => Spender::Interpreter,
        }
    }
}

pub(super) struct Overrun {
    pub(super) spender: Spender,
    /// The steps ran out in the search for a pattern.
    pub(super) is_in_pattern: bool,
}

impl Overrun {
    /// The rules to give up, of those that were judged. There is at least one.
    pub(super) fn culprits(&self, mut judged: Vec<usize>, rules: &[Rule]) -> Vec<usize> {
        judged.dedup();
        let culprits: Vec<_> = match self.spender {
            Spender::Rule(rule) => vec![rule],
            Spender::Interpreter => {
                judged.iter().copied().filter(|&it| rules[it].follows_calls).collect()
            }
        };
        if culprits.is_empty() { judged } else { culprits }
    }

    pub(super) fn problem(&self, path: &Path, culprits: &[usize], rules: &[Rule]) -> Problem {
        let ids: Vec<_> = culprits.iter().map(|&rule| format!("`{}`", rules[rule].id)).collect();
        let ids = ids.join(", ");
        let limit = format!(
            "the analysis passed the limit of {MAX_STEPS} steps for a file, \
             or {MAX_RUN_STEPS} for one function"
        );
        match self.spender {
            Spender::Rule(_) if self.is_in_pattern => {
                let help = "siblings that are not anchored with `.` are tried in every combination";
                let message =
                    format!("a pattern of the rule {ids} passed the limit on steps or matches");
                Problem::in_file(path, message).with_help(help.to_owned())
            }
            Spender::Rule(_) => {
                Problem::in_file(path, format!("{limit}, in the predicates of the rule {ids}"))
            }
            Spender::Interpreter => {
                Problem::in_file(path, limit).with_help(format!("so it was not checked for {ids}"))
            }
        }
    }
}
