//! Which rules are on. As in ruff, an id beats a pack, a pack beats `all`, and a later layer beats
//! an earlier one.

use std::sync::Arc;

use crate::problem::{Problem, suggestion};
use crate::rule::RuleSource;

/// Each entry is a rule's id, a pack or `all`, in any letter case.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// Replaces whatever was selected before.
    pub select: Option<Vec<String>>,
    pub extend_select: Vec<String>,
    pub ignore: Vec<String>,
}

/// How closely a selector names a rule. Later is closer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Closeness {
    All,
    Pack,
    Id,
}

fn closeness(selector: &str, rule: &RuleSource, is_selecting: bool) -> Option<Closeness> {
    let is = |name: &str| name.eq_ignore_ascii_case(selector.trim());
    if is(rule.id()) {
        Some(Closeness::Id)
    } else if rule.pack().is_some_and(is) && !(is_selecting && rule.file.opt_in) {
        Some(Closeness::Pack)
    } else if is("all") {
        Some(Closeness::All)
    } else {
        None
    }
}

pub(crate) fn names(selector: &str, rule: &RuleSource) -> bool {
    closeness(selector, rule, false).is_some()
}

/// Fails if a selector names none of these rules.
pub(crate) fn check(selector: &str, rules: &[Arc<RuleSource>]) -> Result<(), Problem> {
    if rules.iter().any(|rule| names(selector, rule)) {
        return Ok(());
    }
    let known = rules.iter().flat_map(|rule| [Some(rule.id()), rule.pack()]).flatten();
    let help = suggestion(selector, known)
        .unwrap_or_else(|| "`testvet rule` lists the rules and packs".to_owned());
    Err(Problem::new(format!("there is no rule or pack `{selector}`")).with_help(help))
}

impl Selection {
    pub(crate) fn selectors(&self) -> impl Iterator<Item = &String> {
        self.select.iter().flatten().chain(&self.extend_select).chain(&self.ignore)
    }

    pub(crate) fn applied_to(&self, rule: &RuleSource, was_on: bool) -> bool {
        let selecting = self.select.iter().flatten().chain(&self.extend_select);
        let on = selecting.filter_map(|selector| closeness(selector, rule, true)).max();
        let off = self.ignore.iter().filter_map(|selector| closeness(selector, rule, false)).max();
        match (on, off) {
            (None, None) => was_on && (self.select.is_none() || rule.is_raised_by_engine()),
            _ => on > off,
        }
    }
}
