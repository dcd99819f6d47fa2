//! Why a line has a finding, or has none.

use std::cell::RefCell;
use std::path::PathBuf;

use testvet_python::{Doubt, Node, Role, StepId, Truth};

use super::{Context, Judge, Sought};
use crate::check::finding::Finding;
use crate::location::Location;
use crate::query::pattern::Match;

/// What became of one match of one pattern.
#[derive(Clone, PartialEq)]
pub struct Explanation {
    pub rule: String,
    /// The test or fixture that it was judged in.
    pub entry: Option<String>,
    pub is_in_test: bool,
    /// How many of the pattern's predicates held.
    pub passed: usize,
    /// The first that didn't. With none, the rule has a hit.
    pub stopped_by: Option<String>,
    pub is_unknown: bool,
    pub doubt: Option<Doubt>,
    /// The code behind that answer.
    pub remark: Option<(String, Option<Location>)>,
}

pub(crate) struct Explaining {
    pub(crate) path: PathBuf,
    pub(crate) line: u32,
    pub(crate) found: RefCell<Explained>,
}

#[derive(Default)]
pub struct Explained {
    pub matches: Vec<Explanation>,
    /// The file's findings that are not shown, each with what hides it.
    pub hidden: Vec<(Finding, &'static str)>,
}

impl Explaining {
    pub(crate) fn new(path: PathBuf, line: u32) -> Self {
        Self { path, line, found: RefCell::default() }
    }

    fn is_on_line(&self, node: Node) -> bool {
        let line_at = |offset| node.module().position(offset).line;
        let span = node.module().logical_span_at(node.range().start);
        node.module().path() == self.path
            && (line_at(span.start)..=line_at(span.end)).contains(&self.line)
    }
}

impl<'a> Judge<'a> {
    /// Notes how far a match gets, if it is on the line, or a call or a test there leads to it.
    pub(super) fn explain(
        &mut self,
        Sought { rule, pattern }: Sought,
        found: &Match<'a>,
        context: &mut Context<'a>,
        step: Option<StepId>,
    ) {
        let Some(explaining) = self.explaining else { return };
        let Context { trace, assumed } = context;
        let callers = step.map(|step| trace.callers(step)).unwrap_or_default();
        let entry = trace.entry().filter(|it| it.role != Role::Import);
        let calls = callers.iter().filter(|it| it.step.is_some()).map(|it| it.node);
        let mut places = calls.chain([found.site()]).chain(entry.map(|it| it.node.name()));
        if !places.any(|it| explaining.is_on_line(it)) {
            return;
        }
        let mut solver = self.solver(rule, trace, assumed, step);
        let (mut passed, mut answer) = (0, Truth::Yes);
        while passed < pattern.predicates.len() && answer.is_yes() {
            (solver.trace.doubt, solver.trace.remark) = (None, None);
            answer = solver.holds_up_to(passed + 1, pattern, found);
            passed += usize::from(answer.is_yes());
        }
        let explanation = Explanation {
            rule: self.rules[rule].id.clone(),
            entry: entry.map(|it| String::from_utf8_lossy(it.node.name().text()).into()),
            is_in_test: entry.is_some_and(|it| it.role == Role::Test),
            passed,
            stopped_by: pattern.predicates.get(passed).map(|it| it.text.clone()),
            is_unknown: answer == Truth::Unknown,
            doubt: trace.doubt.take(),
            remark: trace.remark.take().map(|it| (it.text, it.node.map(Location::of))),
        };
        let all = &mut explaining.found.borrow_mut().matches;
        if !all.contains(&explanation) {
            all.push(explanation);
        }
    }
}
