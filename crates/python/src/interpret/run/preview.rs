//! A quick run of a test, on set-up that it shares with the other tests of its file.
//!
//! Most tests get to no site that any rule cares about, and their set-up is most of their cost. So
//! one interpreter previews them all. It runs each stage of set-up once for each chain of stages
//! that leads to it, and keeps what the stage changed. A test's body runs on top of that, and is
//! then undone. A preview has the values of a whole run, but not its paths or its earlier steps.

use super::Runner;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::cases::Passing;
use super::{Plan, Role};
use crate::heap::store::{Changes, Mark};
use crate::heap::{Atom, SymbolId, Value};
use crate::interpret::control::{Cleanup, Owner};
use crate::interpret::ledger::Length;
use crate::interpret::{Here, Interpreter, Phase};
use crate::pytest::{Stage, Subject};
use crate::syntax::{Definition, NodeKey};

/// What a set-up starts from: the entry's role and its `self`, and the parameters that fixtures are given.
type Start = (Role, Option<SymbolId>, Vec<(Rc<[u8]>, Passing, Vec<Atom>)>);

#[derive(PartialEq, Eq, Hash)]
enum Link<'a> {
    Start(Start),
    /// With the index of the state before it.
    Stage(usize, Stage<'a>),
}

/// The state after some chain of stages.
#[derive(Default)]
struct State<'a> {
    /// What the last of them wrote, and the fixtures and cleanups that it added.
    changes: Changes,
    fixture_values: Vec<(Definition<'a>, Value<'a>)>,
    cleanups: Vec<Cleanup<'a>>,
    entries: FxHashMap<NodeKey, u32>,
    has_ended: bool,
    /// How many changes and guards it added to the ledger.
    rows: usize,
}

#[derive(Default)]
pub(crate) struct SharedSetup<'a> {
    states: Vec<State<'a>>,
    by_link: FxHashMap<Link<'a>, usize>,
    /// The states that the store is in, each with the point before it.
    chain: Vec<(usize, Mark)>,
    /// Where the last test's own steps and writes start.
    body: Option<(u32, Mark, Length)>,
    /// The number of states before the last test.
    older_states: usize,
    /// How much of the interpreter's size is due to set-up.
    pub(crate) size: usize,
    /// And how many rows of its ledger.
    rows: usize,
}

impl SharedSetup<'_> {
    /// How many of the ledger's rows are those of set-up that the last test didn't have.
    pub(crate) fn idle_rows(&self) -> usize {
        self.rows - self.chain.iter().map(|&(state, _)| self.states[state].rows).sum::<usize>()
    }

    /// Has the stages that the last test was the first to run be run again, by the next that needs
    /// them.
    pub(crate) fn forget_last(&mut self) {
        if self.older_states < self.states.len() {
            self.by_link.retain(|_, state| *state < self.older_states);
        }
    }
}

impl<'a> Runner<'_, 'a> {
    /// Takes back all that the last preview did after its set-up.
    pub(crate) fn end_preview(&mut self, shared: &mut SharedSetup<'a>) {
        if let Some((first_step, mark, length)) = shared.body.take() {
            self.run.ledger.truncate(length);
            self.run.heap.store.undo(mark);
            self.run.heap.store.keep(mark);
            self.run.steps.truncate(first_step);
        }
        self.run.here = Here::default();
        self.run.known.expressions.clear();
    }

    /// Its steps are those of the test, and of any stage that had not run before. Fixtures are torn
    /// down only if that is asked for, or the test has left a change. Returns whether the set-up can end well.
    pub(crate) fn preview_case(
        &mut self,
        case: usize,
        shared: &mut SharedSetup<'a>,
        tears_down: bool,
    ) -> bool {
        let Some(plan) = self.run.plan.clone() else { return false };
        self.end_preview(shared);
        self.run.steps.start_afresh();
        self.run.paths.clear();
        self.run.case = case;
        self.run.watch.start(&plan.axes, case);
        shared.older_states = shared.states.len();
        self.run.ledger.shared_changes = 0;
        self.set_up(&plan, shared);
        if !tears_down {
            self.run.ledger.shared_changes = self.run.ledger.changes.len();
        }
        let length = self.run.ledger.length();
        shared.body = Some((self.run.steps.next().0, self.run.heap.store.mark(), length));
        let is_set_up = self.run.here.is_live;
        let is_put_off = |it: &mut Cleanup| !tears_down && !matches!(it.owner, Owner::Stack(_));
        let mut put_off: Vec<_> = self.run.cleanups.extract_if(.., is_put_off).collect();
        self.run.here.phase = Some(Phase::Import);
        let body = |run: &mut Interpreter<'a>| {
            if plan.entry.role == Role::Import {
                return run.run_top_level(plan.entry.node);
            }
            let decorators = run.runner().active_decorators(&plan);
            match plan.entry.role {
                Role::Fixture => run.runner().call_fixture(&plan),
                _ => run.runner().call_test(&plan, &decorators),
            }
        };
        self.run.whatever_happens(body, |run| {
            if run.books().has_changes_since(length) {
                run.cleanups.splice(..0, put_off.drain(..));
            }
            run.runner().tear_down(&plan);
        });
        is_set_up
    }

    fn start_of(&self, plan: &Plan<'a>) -> Start {
        let fixtures = || plan.setup.iter().flat_map(|setup| &setup.fixtures);
        let is_asked_for = |name: &[u8]| {
            fixtures().any(|it| self.run.suite.asked_by(Subject::of(it.function)).contains(&name))
        };
        let mut parameters = Vec::new();
        for (name, passing) in plan.axes.0.iter().flat_map(|axis| &axis.names) {
            if *passing == Passing::Indirect || is_asked_for(name) {
                let value = plan.axes.parameter(self.run.case, name, *passing).unwrap_or_default();
                // The stage that reads it may not run again.
                self.run.watch.note_all(value.atoms());
                parameters.push((name.clone(), *passing, value.atoms().collect()));
            }
        }
        (plan.entry.role, plan.instance, parameters)
    }

    /// Brings the store, the fixtures and the cleanups to where the test's stages leave them.
    fn set_up(&mut self, plan: &Plan<'a>, shared: &mut SharedSetup<'a>) {
        let mut state =
            *shared.by_link.entry(Link::Start(self.start_of(plan))).or_insert_with(|| {
                shared.states.push(State::default());
                shared.states.len() - 1
            });
        self.run.fixture_values.clear();
        self.run.cleanups.clear();
        self.run.here.phase = Some(Phase::Setup);
        let is_parameter =
            |it: &&Stage| matches!(it, Stage::Fixture(name) if plan.requests.direct.contains(name));
        let stages =
            plan.setup.iter().flat_map(|setup| &setup.stages).filter(|it| !is_parameter(it));
        let mut depth = 0;
        for stage in stages {
            let link = Link::Stage(state, stage.clone());
            let known = shared.by_link.get(&link).copied();
            if known.is_none() || known != shared.chain.get(depth).map(|&(state, _)| state) {
                self.go_back_to(depth, shared);
                let mark = self.run.heap.store.mark();
                match known {
                    Some(known) => {
                        for &(slot, value) in &shared.states[known].changes {
                            self.run.heap.store.set_slot(slot, value);
                        }
                    }
                    None => self.run_new_stage(plan, link, shared),
                }
                shared.chain.push((known.unwrap_or(shared.states.len() - 1), mark));
            }
            (state, depth) = (shared.chain[depth].0, depth + 1);
            let State { fixture_values, cleanups, has_ended, .. } = &shared.states[state];
            self.run.fixture_values.extend(fixture_values.iter().cloned());
            self.run.cleanups.extend(cleanups.iter().cloned());
            self.run.here.is_live = !has_ended;
        }
        self.go_back_to(depth, shared);
        self.run.entries.clone_from(&shared.states[state].entries);
    }

    fn go_back_to(&mut self, depth: usize, shared: &mut SharedSetup<'a>) {
        if let Some(&(_, mark)) = shared.chain.get(depth) {
            self.run.heap.store.undo(mark);
            self.run.heap.store.keep(mark);
            shared.chain.truncate(depth);
        }
    }

    /// Runs a stage, and adds the state that it leaves.
    fn run_new_stage(&mut self, plan: &Plan<'a>, link: Link<'a>, shared: &mut SharedSetup<'a>) {
        let Link::Stage(before, stage) = &link else { return };
        self.run.entries.clone_from(&shared.states[*before].entries);
        let (mark, size, requests) =
            (self.run.heap.store.mark(), self.run.size(), self.run.late_requests);
        let (earlier, cleanups) = (self.run.fixture_values.clone(), self.run.cleanups.len());
        let rows_before = self.run.ledger.rows();
        self.run_stage(plan, stage);
        let rows = self.run.ledger.rows() - rows_before;
        shared.rows += rows;
        let mut added = std::mem::replace(&mut self.run.fixture_values, earlier);
        added.retain(|fixture, _| !self.run.fixture_values.contains_key(fixture));
        shared.states.push(State {
            changes: self.run.heap.store.changes_since(mark),
            fixture_values: added.into_iter().collect(),
            cleanups: self.run.cleanups.split_off(cleanups),
            entries: self.run.entries.clone(),
            has_ended: !self.run.here.is_live,
            rows,
        });
        shared.size += self.run.size() - size;
        // What `getfixturevalue` gives may depend on any parameter.
        if self.run.late_requests == requests {
            shared.by_link.insert(link, shared.states.len() - 1);
        }
    }
}
