//! Questions about values.

use std::rc::Rc;

use super::{Trace, command};
use crate::heap::store::{Cell, Tick};
use crate::heap::{Atom, Constant, Guard, StepId, Symbol, Value};
use crate::project::names::NamePattern;
use crate::syntax::literal::GAP;
use crate::syntax::{Field, Kind, Node};
use crate::truth::Truth;

/// A chain of attributes and calls is followed back this far.
const MAX_CHAIN: usize = 32;
/// Of a longer command, only the start is read.
const MAX_COMMAND_WORDS: usize = 64;

/// One possible value of an expression, at one moment of a run.
#[derive(Clone, Copy)]
pub struct Fact<'a> {
    pub(super) atom: Atom,
    pub(super) tick: Tick,
    /// The side of a condition on which it arises.
    pub(super) guard: Option<Guard>,
    /// Where an object was built, or a constant was written.
    pub origin: Option<Node<'a>>,
}

impl<'a> Fact<'a> {
    pub(super) fn new(atom: Atom, tick: Tick, origin: Option<Node<'a>>) -> Self {
        Self { atom, tick, guard: None, origin }
    }

    /// Whether this is the path on which an argument or field was not given.
    pub fn is_unset(self) -> bool {
        self.atom == Atom::Unset
    }
}

/// Where a function, class or module comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Provenance {
    /// Its code can be seen.
    TestTree,
    StandardLibrary,
    /// The package that the checked file is in, or that its project holds.
    OwnPackage,
    Elsewhere,
}

impl<'a> Trace<'a> {
    pub(super) fn facts(&self, value: &Value<'a>, tick: Tick) -> Vec<Fact<'a>> {
        let built_at = |atom: Atom| self.run.heap.symbols.record(atom.symbol()?).origin;
        let value = self.run.heap.possible(value.clone(), tick);
        self.run.watch.note_all(value.atoms());
        let options = value.0.iter();
        options
            .map(|it| Fact {
                atom: it.atom,
                tick,
                guard: it.guard,
                origin: built_at(it.atom).or(it.origin),
            })
            .collect()
    }

    /// The step that evaluated an expression. One that the run didn't pass is evaluated now, out of
    /// any context.
    fn step_for(&mut self, mut node: Node<'a>, near: Option<StepId>) -> Option<StepId> {
        if let Some(step) = near.and_then(|near| self.step_of(node, near)) {
            return Some(step);
        }
        if node.kind() == Kind::WithItem {
            node = node.child(Field::Value)?;
        }
        if let Some(&step) = self.run.known.expressions.get(&node.key()) {
            return Some(step);
        }
        let step = self.run.evaluate_alone(node)?;
        self.run.known.expressions.insert(node.key(), step);
        Some(step)
    }

    /// The values that an expression may have, in the same activation as the step `near`.
    pub fn values(&mut self, node: Node<'a>, near: Option<StepId>) -> Vec<Fact<'a>> {
        let Some(step) = self.step_for(node, near) else {
            return self.facts(&Value::unknown(), Tick::default());
        };
        let steps = &self.run.steps;
        let done = steps.get(step).done;
        self.facts(&steps.get(step).value, near.map_or(done, |near| done.max(steps.get(near).at)))
    }

    pub fn resolves_to(&mut self, fact: Fact<'a>, patterns: &[NamePattern]) -> Truth {
        let name = self.run.heap.name_of(fact.atom);
        match name.matches_any(patterns) {
            Truth::No => self.run.resolver.is_exported_as(&name, patterns).into(),
            answer => answer,
        }
    }

    /// Whether the step is a call of something that has one of these names.
    pub fn calls_any(&mut self, step: StepId, patterns: &[NamePattern]) -> bool {
        let steps = &self.run.steps;
        // A callee is the first part of its call to be evaluated.
        let Some(callee) = steps.span(step).nth(1).map(|it| steps.get(StepId(it))) else {
            return false;
        };
        if Some(callee.node) != steps.get(step).node.child(Field::Function) {
            return true;
        }
        let callees = callee.value.clone();
        callees.atoms().any(|atom| self.run.heap.is_named(atom, patterns))
    }

    /// Whether the value is what a call to one of the names returned.
    pub fn is_instance_of(&mut self, fact: Fact<'a>, patterns: &[NamePattern]) -> Truth {
        self.run.heap.class_name_of(fact.atom).matches_any(patterns)
    }

    /// The same, or whether it is reached from such a value by attributes and calls.
    pub fn is_derived_from(&mut self, fact: Fact<'a>, patterns: &[NamePattern]) -> Truth {
        let mut atom = fact.atom;
        for _ in 0..MAX_CHAIN {
            if self.run.heap.class_name_of(atom).matches_any(patterns).is_yes() {
                return Truth::Yes;
            }
            atom = match self.run.heap.symbols.of(atom) {
                Some(&Symbol::Attribute { of, .. })
                    if !matches!(self.run.heap.symbols.of(of), Some(Symbol::Instance { .. })) =>
                {
                    of
                }
                // A function that can't be seen may return anything, but a class gives its own.
                Some(&Symbol::Result { callee, .. }) if self.run.heap.looks_like_class(callee) => {
                    return Truth::No;
                }
                Some(&Symbol::Result { callee, .. }) if !self.run.heap.is_imported(callee) => {
                    callee
                }
                Some(
                    Symbol::Unknown
                    | Symbol::Unbound(_)
                    | Symbol::Attribute { .. }
                    | Symbol::Result { .. }
                    | Symbol::Imported { .. },
                ) => break,
                _ => return Truth::No,
            };
        }
        Truth::Unknown
    }

    /// What was called to make a value; any other value stands for itself.
    pub(super) fn maker(&self, mut fact: Fact<'a>) -> Fact<'a> {
        while let Some(&Symbol::Result { callee, .. }) = self.run.heap.symbols.of(fact.atom) {
            fact.atom = callee;
        }
        fact
    }

    pub fn provenance(&self, fact: Fact<'a>) -> Option<Provenance> {
        let (run, resolver) = (&self.run, self.run.resolver);
        let callee = match run.heap.symbols.of(fact.atom) {
            Some(Symbol::Partial { callee, .. }) => callee.only()?,
            _ => fact.atom,
        };
        Some(match (run.heap.symbols.of(callee), run.heap.top_module(callee)) {
            (
                Some(Symbol::Function { .. } | Symbol::Method { .. } | Symbol::Generator { .. }),
                _,
            ) => Provenance::TestTree,
            (Some(Symbol::Class { .. } | Symbol::Instance { .. }), _) => Provenance::TestTree,
            _ if run.heap.symbols.traits([callee]).is_pending => return None,
            _ if run.heap.is_standard(callee) => Provenance::StandardLibrary,
            (_, Some(module)) if resolver.project.is_own_package(module) => Provenance::OwnPackage,
            _ => Provenance::Elsewhere,
        })
    }

    /// Whether the value is reached from an import by attributes alone, so that all code shares it.
    pub fn is_imported(&self, fact: Fact<'a>) -> Truth {
        match self.run.heap.symbols.of(fact.atom) {
            _ if self.run.heap.is_imported(fact.atom) => Truth::Yes,
            Some(Symbol::Place(place)) => self.is_imported(Fact { atom: place.owner, ..fact }),
            Some(Symbol::Unknown | Symbol::Attribute { .. } | Symbol::Unbound(_)) => Truth::Unknown,
            _ => Truth::No,
        }
    }

    /// Python's `==`, so `False` equals 0.
    pub fn equals(&mut self, fact: Fact<'a>, constant: &Constant) -> Truth {
        let wanted = self.run.heap.atom_of(constant);
        if fact.is_unset() { Truth::No } else { self.run.heap.equal(fact.atom, wanted).into() }
    }

    /// What `if value:` would decide.
    pub fn is_truthy(&self, fact: Fact<'a>) -> Truth {
        match self.run.heap.symbols.of(fact.atom) {
            // An object of a class that can't be seen may have any length or truth.
            Some(Symbol::Result { .. }) => Truth::Unknown,
            _ => self.run.heap.truth(&fact.atom.into()).into(),
        }
    }

    pub fn is_same(&self, left: Fact<'a>, right: Fact<'a>) -> Truth {
        let symbols = &self.run.heap.symbols;
        let is_vague = |atom: Atom| match symbols.of(atom) {
            Some(Symbol::Unknown) => true,
            // Once unseen code has had `self`, `self.patcher` may still be what it was before.
            Some(Symbol::Attribute { of, .. }) => {
                matches!(symbols.of(*of), Some(Symbol::Instance { .. }))
            }
            _ => false,
        };
        let is_anonymous = left.atom.symbol().is_some_and(|id| id.is_anonymous());
        match left.atom == right.atom {
            true if !is_anonymous => Truth::Yes,
            false if !is_vague(left.atom) && !is_vague(right.atom) => Truth::No,
            _ => Truth::Unknown,
        }
    }

    /// A string's known text, with a NUL byte for each unknown part. `Some(None)` if it is no
    /// string.
    pub fn known_text(&self, fact: Fact<'a>) -> Option<Option<Rc<[u8]>>> {
        match fact.atom {
            Atom::Text(text) => Some(Some(self.run.heap.symbols.text(text))),
            atom if atom == Atom::None || self.run.heap.is_an_object(atom) => Some(None),
            _ => None,
        }
    }

    /// The items of a tuple or list; any other value is its own only item.
    pub fn elements(&self, fact: Fact<'a>) -> Vec<Fact<'a>> {
        let Some(items) = self.run.heap.items_at(fact.atom, fact.tick) else { return vec![fact] };
        items.values().flat_map(|item| self.facts(item, fact.tick)).collect()
    }

    /// The `def`, `lambda` or `class` that a value is.
    pub fn definition(&self, fact: Fact<'a>) -> Option<Node<'a>> {
        match *self.run.heap.symbols.of(fact.atom)? {
            Symbol::Function { node, .. } | Symbol::Class { node, .. } => Some(node),
            Symbol::Method { function, .. } => {
                self.definition(Fact { atom: Atom::Symbol(function), ..fact })
            }
            _ => None,
        }
    }

    /// The same for a function, even inside unseen wrappers such as ctypes'.
    pub fn wrapped_function(&self, fact: Fact<'a>) -> Option<Node<'a>> {
        let mut atom = fact.atom;
        loop {
            self.run.watch.note_all([atom]);
            atom = match self.run.heap.symbols.of(atom)? {
                Symbol::Function { node, .. } => return Some(*node),
                Symbol::Method { function, .. } => Atom::Symbol(*function),
                Symbol::Partial { callee, .. } => callee.only()?,
                Symbol::Result { arguments, .. } => arguments.positional.first()?.only()?,
                Symbol::Attribute { of, .. } => *of,
                _ => return None,
            };
        }
    }

    /// Whether a command, as a list or as a shell string, starts one of these programs.
    pub fn starts_program(&self, fact: Fact<'a>, names: &[String]) -> Truth {
        let mut programs = Vec::new();
        if let Some(items) = self.run.heap.items_at(fact.atom, fact.tick) {
            let Some((first, rest)) = items.known.split_first() else { return Truth::Unknown };
            let rest = rest
                .iter()
                .take(MAX_COMMAND_WORDS)
                .map(|item| item.only().unwrap_or(Atom::UNKNOWN));
            for first in first.atoms().filter(|&first| first != Atom::None) {
                let words: Vec<_> = [first]
                    .into_iter()
                    .chain(rest.clone())
                    .map(|it| self.command_word(it))
                    .collect();
                programs.extend(command::programs_in_arguments(&words));
            }
        } else {
            programs = command::programs_in_script(&self.command_word(fact.atom));
        }
        Truth::any(&programs, |program| {
            if program.contains(&GAP) {
                Truth::Unknown
            } else {
                names.iter().any(|name| name.as_bytes() == program).into()
            }
        })
    }

    /// Unseen code that is given one name and returns the program to run, as `find_tool("x")` does,
    /// looks that name up.
    fn command_word(&self, mut atom: Atom) -> Vec<u8> {
        if let Some(Symbol::Result { arguments, .. }) = self.run.heap.symbols.of(atom)
            && let [name] = &arguments.positional[..]
        {
            atom = name.only().unwrap_or(Atom::UNKNOWN);
        }
        self.run.watch.note_all([atom]);
        self.run.heap.shown(atom)
    }

    /// An argument of a call, by keyword or position.
    pub fn argument(
        &mut self,
        call: Node<'a>,
        near: Option<StepId>,
        names: &[String],
        position: Option<usize>,
    ) -> Option<Vec<Fact<'a>>> {
        let step = self.step_for(call, near)?;
        let step = self.run.steps.get(step);
        let (arguments, tick) = (step.arguments.clone()?, step.at);
        let value = self.run.heap.pick(&arguments, names, position)?;
        Some(self.facts(&value, tick))
    }

    /// All the positional arguments of a call, as a tuple.
    pub fn positional_arguments(
        &mut self,
        call: Node<'a>,
        near: Option<StepId>,
    ) -> Option<Fact<'a>> {
        let step = self.step_for(call, near)?;
        let step = self.run.steps.get(step);
        let (arguments, tick) = (step.arguments.clone()?, step.at);
        let rest = if arguments.has_more_positional { Some(Value::unknown()) } else { None };
        let items = crate::heap::Items { known: arguments.positional.clone().into(), rest };
        Some(Fact::new(Atom::Symbol(self.run.heap.tuple(items)), tick, Some(call)))
    }

    /// An argument of the unseen call that returned this value.
    pub fn creation_argument(
        &mut self,
        fact: Fact<'a>,
        names: &[String],
        position: Option<usize>,
    ) -> Option<Vec<Fact<'a>>> {
        let Symbol::Result { arguments, .. } = self.run.heap.symbols.of(fact.atom)?.clone() else {
            return None;
        };
        let value = self.run.heap.pick(&arguments, names, position)?;
        Some(self.facts(&value, fact.tick))
    }

    /// A dict's entry or an object's attribute, which until it is assigned is its constructor's
    /// argument. Calls to the `trusted` names are known to leave it alone.
    pub fn field(
        &mut self,
        fact: Fact<'a>,
        name: &str,
        position: Option<usize>,
        trusted: &[std::sync::Arc<[NamePattern]>],
    ) -> Option<Vec<Fact<'a>>> {
        let run = &mut self.run;
        let object = fact.atom.symbol()?;
        let key = run.heap.text(name.as_bytes());
        let mut value = run
            .heap
            .possible(run.heap.store.get_at(Cell::Field(object, key), fact.tick), fact.tick)
            .under(fact.guard);
        let mut exposure = value.clone();
        if value.may_be_unset() {
            exposure = exposure.join(
                &run.heap
                    .possible(run.heap.store.get_at(Cell::Exposure(object), fact.tick), fact.tick),
            );
            let initial = match run.heap.symbols.get(object).clone() {
                Symbol::Result { arguments, .. } => run.heap.pick(&arguments, &[name], position)?,
                Symbol::Dict => Atom::Unset.into(),
                _ => return None,
            };
            value = value.or_else(|| initial);
        }
        for atom in exposure.atoms() {
            if let Atom::Exposed(recipient) = atom
                && let name = self.run.heap.name_of(Atom::Symbol(recipient))
                && !trusted.iter().any(|names| name.matches_any(names).is_yes())
                && let name = self.dotted_name(Atom::Symbol(recipient))
                && self.doubts(super::Cause::Exposure, name)
            {
                return None;
            }
        }
        value.0.retain(|option| !matches!(option.atom, Atom::Exposed(_)));
        Some(self.facts(&value, fact.tick))
    }
}
