//! What a run leaves changed, going by its ledger.

use super::{Cause, Fact, Remark, Trace};
use crate::heap::shared::{Part, covers};
use crate::heap::{Atom, Place, StepId};
use crate::interpret::Phase;
use crate::interpret::ledger::{ATTRIBUTE, Change, Fate, Status, WayBack, fates};
use crate::project::Sought;
use crate::project::names::is_standard_module;
use crate::syntax::{Definition, Kind, Node};
use crate::truth::Truth;

/// How a test ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Passing,
    /// One of its checks fails, though it puts the place back when it passes.
    Failing,
}

/// A change that is, or may be, left in force.
pub struct Leak<'a> {
    pub is_sure: Truth,
    pub place: Fact<'a>,
    /// The same as it would be written, as far as that is known.
    pub name: String,
    /// For [`Outcome::Failing`], the check that leaves it so.
    pub check: Option<Node<'a>>,
    /// And the code that it then skips.
    pub restore: Option<Node<'a>>,
}

impl<'a> Trace<'a> {
    /// The assignments and calls that changed a shared place, which some path may leave so.
    pub fn changers(&self) -> impl Iterator<Item = Node<'a>> {
        let may_stay = |fate: &Fate| matches!(fate.status, Status::InForce | Status::MaybeUndone);
        let changes = self.run.ledger.changes.iter().enumerate();
        let own = changes.filter(move |(index, it)| {
            it.step.0 >= self.run.steps.own.start
                && !it.value.may_be_unset()
                && fates(&self.run.heap, *index).iter().any(may_stay)
        });
        own.map(|(_, change)| self.node(change.step))
    }

    /// The changes of some kinds, or of any, that the code makes and the run may leave in force.
    pub fn leaks(
        &mut self,
        node: Node<'a>,
        near: StepId,
        kinds: &[String],
        outcome: Outcome,
    ) -> Vec<Leak<'a>> {
        let step = self.step_of(node, near);
        let mut guarded = self.run.ledger.guarded.iter().filter(|_| !self.is_preview);
        if let Some((_, why)) = guarded.find(|(it, _)| Some(*it) == step) {
            self.remark_on_guard(why.clone());
        }
        let mut leaks = Vec::new();
        self.run.budget.spend(self.run.ledger.changes.len() / 8);
        for index in 0..self.run.ledger.changes.len() {
            let change = &self.run.ledger.changes[index];
            let is_wanted = kinds.iter().any(|kind| kind == change.kind)
                && !(change.is_guess && outcome == Outcome::Passing);
            if Some(change.step) != step || !is_wanted || change.value.may_be_unset() {
                continue;
            }
            let (mut is_sure, check) = self.is_left(index, outcome);
            if is_sure == Truth::Unknown && self.ignores_way_back(index) {
                is_sure = Truth::Yes;
            }
            if !self.is_preview && is_sure.is_yes() {
                is_sure = if self.follows_another(index, outcome) {
                    self.remark = Some(Remark {
                        text: "an earlier change of this place is the mistake, or set-up clears it"
                            .into(),
                        node: None,
                    });
                    Truth::No
                } else {
                    !self.may_be_restored(index, outcome)
                };
            } else if let Some(step) =
                self.run.ledger.changes[index].undone_by.filter(|_| !self.is_preview)
            {
                self.remark_on("restored", step);
            }
            if is_sure != Truth::No {
                let [check, restore] = [check, self.run.ledger.changes[index].undone_by]
                    .map(|it| Some(self.node(it?)));
                let (place, name) = (self.place_of(index), self.name_of_place(index));
                leaks.push(Leak { is_sure, place, name, check, restore });
            }
        }
        leaks
    }

    /// What the ledger says of a change. A way back on only some paths may well be the right ones.
    fn is_left(&self, index: usize, outcome: Outcome) -> (Truth, Option<StepId>) {
        let (change, all) = (&self.run.ledger.changes[index], fates(&self.run.heap, index));
        let has = |failed, status| all.contains(&Fate { status, failed });
        let is_undone = |failed| has(failed, Status::Undone) || has(failed, Status::Reset);
        let lacks_removal = change.way_back == WayBack::OldValueIfAny;
        let is_left =
            |failed| match (has(failed, Status::InForce), has(failed, Status::MaybeUndone)) {
                (true, false) if !is_undone(failed) || lacks_removal && failed.is_none() => {
                    Truth::Yes
                }
                (false, false) => Truth::No,
                _ => Truth::Unknown,
            };
        if outcome == Outcome::Passing {
            return (is_left(None), None);
        }
        // Any object's attribute may be given one value after another, for the test's own sake.
        // So is a constant that a check comes after, on any path. A whole run may know more values.
        let is_put_back = has(None, Status::Undone)
            || has(None, Status::Reset) && change.undone_by.is_some()
            || (change.kind != ATTRIBUTE || self.is_preview) && has(None, Status::MaybeUndone);
        match (0..change.checks.len()).find(|&check| is_put_back && is_left(Some(check)).is_yes()) {
            Some(check) => (Truth::Yes, Some(change.checks[check].0)),
            None => (Truth::No, None),
        }
    }

    /// Notes a doubt about the code that may have put a change back. Returns whether that is being
    /// taken to do nothing.
    fn ignores_way_back(&mut self, index: usize) -> bool {
        let is_sure = |fate: &Fate| {
            fate.failed.is_none() && matches!(fate.status, Status::Undone | Status::Reset)
        };
        let fates = fates(&self.run.heap, index);
        let has_sure_way = fates.iter().any(is_sure);
        let cause = if has_sure_way { Cause::Branch } else { Cause::Write };
        let is_left = fates.contains(&Fate::NEW);
        let Change { undone_by, last_undone_by, .. } = self.run.ledger.changes[index];
        let step = undone_by.or(last_undone_by).filter(|_| is_left || !has_sure_way);
        let function = step.and_then(|it| Definition::around(self.node(it)));
        function.is_some_and(|it| !self.doubts(cause, it.name()))
    }

    /// Whether an earlier change of the place is the mistake, or set-up clears it for each test.
    fn follows_another(&self, index: usize, outcome: Outcome) -> bool {
        let changes = &self.run.ledger.changes;
        (0..index).any(|earlier| {
            let change = &changes[earlier];
            let is_of_set_up = || {
                self.phase(change.step) == Some(Phase::Setup)
                    && self.phase(changes[index].step) == Some(Phase::Test)
            };
            let is_there = covers(&change.address, &changes[index].address);
            match change.value.may_be_unset() {
                true => {
                    is_of_set_up()
                        && (is_there.is_yes()
                            || change.resets(&changes[index])
                            || is_there == Truth::Unknown
                                && self.is_picked_by_prefix(change, &changes[index]))
                }
                false => {
                    // What set-up has added to a list is not what the test adds.
                    (is_there.is_yes()
                        || change.address == changes[index].address && !is_of_set_up()
                        || is_there == Truth::Unknown && change.patcher.is_some())
                        && [Outcome::Passing, outcome]
                            .iter()
                            .any(|&it| self.is_left(earlier, it).0 != Truth::No)
                }
            }
        })
    }

    /// Whether a removal's function picks its keys with `startswith`, and would pick a change's.
    fn is_picked_by_prefix(&self, removal: &Change<'a>, change: &Change<'a>) -> bool {
        let Some(&Part::Name(key)) = change.address.last() else { return false };
        let key = self.run.heap.symbols.spelling(key);
        let function = Definition::around(self.node(removal.step));
        function.is_some_and(|it| self.run.suite.package().picks_by_prefix(it, key))
    }

    fn place_of(&mut self, index: usize) -> Fact<'a> {
        let change = &self.run.ledger.changes[index];
        let (heap, step) = (&mut self.run.heap, self.run.steps.get(change.step));
        let mut parts = change.address.iter().map(|part| match *part {
            Part::Name(name) => Atom::Text(name),
            Part::Object(object) | Part::Constant(object) => Atom::Symbol(object),
            Part::Computed(atom) => atom,
        });
        let first = parts.next().unwrap_or(Atom::UNKNOWN);
        let place =
            parts.fold(first, |owner, key| heap.place_symbol(Place { owner, key: Some(key) }));
        Fact::new(place, step.done, Some(step.node))
    }

    fn name_of_place(&mut self, index: usize) -> String {
        let Change { address, kind, step, .. } = &self.run.ledger.changes[index];
        let is_variable = *kind == "environment" && matches!(address.last(), Some(Part::Name(_)));
        let address = address[if is_variable { address.len() - 1 } else { 0 }..].to_vec();
        let is_entry = !is_variable && self.node(*step).assigns_an_item();
        let mut name = String::new();
        for (position, &part) in address.iter().enumerate() {
            let word = match part {
                Part::Name(name) => Some(self.run.heap.symbols.text(name)),
                Part::Object(id) | Part::Constant(id) => {
                    self.run.heap.name_of(Atom::Symbol(id)).parts.last().cloned()
                }
                Part::Computed(_) => None,
            };
            let Some(word) = word.as_deref().map(String::from_utf8_lossy) else { break };
            let is_key = is_entry && position + 1 == address.len();
            name += &match part {
                _ if position == 0 => word.into(),
                Part::Name(_) if is_key => format!("[\"{word}\"]"),
                _ if is_key => format!("[{word}]"),
                _ => format!(".{word}"),
            };
        }
        name
    }

    /// The name or key by which a place is found in its owner.
    fn key_of(&self, place: Fact<'a>) -> Option<std::rc::Rc<[u8]>> {
        let crate::heap::Symbol::Place(place) = self.run.heap.symbols.of(place.atom)? else {
            return None;
        };
        self.run.heap.exact_text(&place.key?.into())
    }

    /// Where the project's own package reads a place.
    pub fn reader_of(&self, place: Fact<'a>) -> Option<Node<'a>> {
        let crate::heap::Symbol::Place(own) = self.run.heap.symbols.of(place.atom)? else {
            return None;
        };
        let owner = self.key_of(Fact { atom: own.owner, ..place });
        let owner = owner.or_else(|| self.run.heap.exact_text(&own.owner.into()));
        // A variable is also read through `getenv`.
        let owner = owner.as_deref().filter(|it| *it != b"environ");
        self.run.suite.reader_of(&self.key_of(place)?, owner)
    }

    /// Whether the project spells a place's key anywhere but in the entry's own function.
    pub fn is_spelt_elsewhere(&self, place: Fact<'a>) -> Truth {
        let (Some(key), Some(entry)) = (self.key_of(place), self.entry()) else {
            return Truth::Unknown;
        };
        if !key.iter().all(|&byte| crate::source::is_word_byte(byte)) {
            return Truth::Unknown;
        }
        let (module, own) = (entry.node.module(), entry.node.decorated().range());
        let outside = [0..own.start, own.end..module.text().len()];
        let is_only_used = |word: &[u8], how: &dyn Fn(&Node) -> bool| {
            let found = outside.iter().flat_map(|it| module.occurrences_in(it.clone(), word));
            let tokens = found.map(|it| module.token_at(it.offset()));
            tokens.filter(|it| crate::project::is_used(module, word, it.range())).all(|it| how(&it))
        };
        // A constant that only this function reads is as good as its text.
        let is_own_constant = |code: &Node| {
            let target = code.top_level().first_child().and_then(Node::assignment_target);
            target.is_some_and(|name| {
                name.kind() == Kind::Identifier
                    && is_only_used(name.text(), &|it| {
                        it.top_level().key() == name.top_level().key()
                    })
            })
        };
        let project = self.run.resolver.project;
        (!is_only_used(&key, &is_own_constant)
            || project.is_in_other_file(module.path(), &key, Sought::UseInProject))
        .into()
    }

    /// Whether the module that a place's key names is one that the suite does without: another of
    /// its files stubs it too, and the project neither holds nor requires it.
    pub fn stands_in_for_missing(&self, place: Fact<'a>) -> Truth {
        let Some(key) = self.key_of(place) else { return Truth::Unknown };
        let (project, package) = (self.run.resolver.project, crate::source::first_word(&key));
        let is_there = is_standard_module(package)
            || project.is_own_package(package)
            || project.requires(package);
        (!is_there && project.is_in_other_file(project.path(), package, Sought::Stub)).into()
    }

    /// Whether a conftest, or the code above, has surely imported the module that a place's key names.
    pub fn is_imported_before(&self, place: Fact<'a>) -> Truth {
        let both = self.key_of(place).zip(place.origin);
        both.map(|(module, site)| self.run.suite.package().is_imported_before(&module, site)).into()
    }

    /// Whether another file of the project imports the module that a place's key names.
    pub fn is_imported_elsewhere(&self, place: Fact<'a>) -> Truth {
        let (project, checked) = (self.run.resolver.project, self.run.resolver.checked);
        self.key_of(place)
            .map(|key| project.is_in_other_file(checked.path(), &key, Sought::ImportInProject))
            .into()
    }
}
