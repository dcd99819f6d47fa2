//! Tells which tests, fixtures and statements of a file are worth a whole run.

use super::{LEFTOVERS_A_CASE, MAX_LEFTOVERS, Trace};
use crate::interpret::Interpreter;
use crate::interpret::run::{Entry, SharedSetup};
use crate::pytest::Suite;

/// With more rows of other tests' set-up in the ledger, it is quicker to start afresh.
const MAX_IDLE_ROWS: usize = 200;

pub struct Preview<'a> {
    trace: Trace<'a>,
    shared: SharedSetup<'a>,
    /// Sites in fixtures are looked for too.
    includes_fixtures: bool,
}

impl<'a> Preview<'a> {
    pub fn new(suite: Suite<'a>, includes_fixtures: bool) -> Self {
        let trace = Trace { is_preview: true, ..Trace::new(Interpreter::new(suite, None)) };
        Self { trace, shared: SharedSetup::default(), includes_fixtures }
    }

    /// False if `has_site` is false in each case of a test. It must be the same for all tests, and
    /// ask the trace about nothing but its steps' own values.
    pub fn finds_site(
        &mut self,
        test: Entry<'a>,
        mut has_site: impl FnMut(&mut Trace<'a>) -> bool,
    ) -> bool {
        self.begin(test);
        let run = &self.trace.run;
        if run.plan.as_ref().is_some_and(|it| it.is_part_of_its_set_up(&run.suite)) {
            return true;
        }
        for case in 0..self.trace.case_count() {
            if self.trace.is_repeat(case) {
                continue;
            }
            if self.has_grown(LEFTOVERS_A_CASE * self.trace.case_count()) {
                let watch = std::mem::take(&mut self.trace.run.watch);
                self.begin(test);
                self.trace.run.watch = watch;
            }
            let is_set_up = self.trace.run.runner().preview_case(
                case,
                &mut self.shared,
                self.includes_fixtures,
            );
            // Where set-up fails, only a whole run gets to the teardown.
            if has_site(&mut self.trace) || self.includes_fixtures && !is_set_up {
                if self.includes_fixtures {
                    self.shared.forget_last();
                }
                return true;
            }
        }
        false
    }

    fn begin(&mut self, test: Entry<'a>) {
        if self.has_grown(0) || self.shared.idle_rows() > MAX_IDLE_ROWS {
            *self = Self::new(self.trace.run.suite.clone(), self.includes_fixtures);
        }
        self.trace.run.runner().end_preview(&mut self.shared);
        let size = self.trace.run.size();
        self.trace.run.planner().plan_for(test);
        self.trace.prepared_size = self.trace.run.size() - size;
    }

    /// Whether what earlier tests left should be dropped, so that memory stays flat.
    fn has_grown(&self, allowance: usize) -> bool {
        let needed = self.shared.size.min(50 * MAX_LEFTOVERS) + self.trace.prepared_size;
        self.trace.run.size() > 2 * needed + 2 * MAX_LEFTOVERS + allowance
    }
}
