//! The questions that rules ask about values. `None` always means "can't tell".

use std::rc::Rc;

use super::store::{Cell, Tick};
use super::symbols::Symbol;
use super::value::{Atom, Value};
use super::{Arguments, Run, StepId};
use crate::flow::command;
use crate::semantic::names::{NamePattern, QualifiedName};
use crate::syntax::literal::GAP;
use crate::syntax::{Field, Kind, Node};

/// One possible value of an expression, at one moment of a run.
#[derive(Clone, Copy)]
pub struct Fact<'a> {
    atom: Atom,
    tick: Tick,
    /// Where an object was built, or a constant was written.
    pub origin: Option<Node<'a>>,
}

impl Fact<'_> {
    /// Whether this is the path on which an argument or field was not given.
    pub fn is_unset(self) -> bool {
        self.atom == Atom::Unset
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Constant {
    None,
    Bool(bool),
    Int(i64),
    Text(String),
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

/// "Some", in three-valued logic.
fn any(answers: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    answers
        .into_iter()
        .try_fold(Some(false), |so_far, answer| match answer {
            Some(true) => None,
            answer => Some(so_far.and(answer)),
        })
        .unwrap_or(Some(true))
}

impl<'a> Run<'a> {
    fn facts(&self, value: &Value<'a>, tick: Tick) -> Vec<Fact<'a>> {
        let built_at = |atom: Atom| self.symbols.record(atom.symbol()?).origin;
        let value = self.possible(value.clone(), tick);
        value
            .0
            .iter()
            .map(|option| Fact {
                atom: option.atom,
                tick,
                origin: built_at(option.atom).or(option.origin),
            })
            .collect()
    }

    /// The step that evaluated an expression. One that the run didn't pass is evaluated now, out of any context.
    fn step_for(&mut self, node: Node<'a>, near: Option<StepId>) -> Option<StepId> {
        if let Some(step) = near.and_then(|near| self.steps.find(node, near)) {
            return Some(step);
        }
        let node = node.in_piece()?;
        let node =
            node.child(Field::Value).filter(|_| node.kind() == Kind::WithItem).unwrap_or(node);
        if let Some(&step) = self.known.expressions.get(&node.key()) {
            return Some(step);
        }
        let step = self.evaluate_alone(node)?;
        self.known.expressions.insert(node.key(), step);
        Some(step)
    }

    /// The values that an expression may have, in the same activation as the step `near`.
    pub fn values(&mut self, node: Node<'a>, near: Option<StepId>) -> Vec<Fact<'a>> {
        let Some(step) = self.step_for(node, near) else {
            return self.facts(&Value::unknown(), Tick::default());
        };
        let step = self.steps.get(step);
        self.facts(
            &step.value,
            near.map_or(step.done, |near| step.done.max(self.steps.get(near).at)),
        )
    }

    pub fn resolves_to(&mut self, fact: Fact<'a>, patterns: &[NamePattern]) -> Option<bool> {
        matches_any(&self.name_of(fact.atom), patterns)
    }

    /// Whether the value is what a call to one of the names returned.
    pub fn is_instance_of(&mut self, fact: Fact<'a>, patterns: &[NamePattern]) -> Option<bool> {
        matches_any(&self.class_name_of(fact.atom), patterns)
    }

    pub fn provenance(&self, fact: Fact<'a>) -> Option<Provenance> {
        let callee = match self.symbols.of(fact.atom) {
            Some(Symbol::Partial { callee, .. }) => callee.only()?,
            _ => fact.atom,
        };
        Some(match (self.symbols.of(callee), self.top_module(callee)) {
            (
                Some(
                    Symbol::Function { .. }
                    | Symbol::Method { .. }
                    | Symbol::Class { .. }
                    | Symbol::Instance { .. },
                ),
                _,
            ) => Provenance::TestTree,
            _ if self.symbols.traits([callee]).is_pending => return None,
            _ if self.is_standard(callee) => Provenance::StandardLibrary,
            (_, Some(module))
                if self.context.project.is_own_package(self.context.checked.path(), &module) =>
            {
                Provenance::OwnPackage
            }
            _ => Provenance::Elsewhere,
        })
    }

    /// Whether the value is reached from an import by attributes alone, so that every thread shares it.
    pub fn is_imported(&self, fact: Fact<'a>) -> Option<bool> {
        match self.symbols.of(fact.atom) {
            Some(Symbol::Imported { path, .. }) => {
                Some(!self.symbols.text(*path).starts_with(b"builtins."))
            }
            _ if fact.atom.symbol().is_some_and(|id| self.symbols.record(id).is_imported) => {
                Some(true)
            }
            Some(Symbol::Unknown | Symbol::Attribute { .. } | Symbol::Unbound(_)) => None,
            _ => Some(false),
        }
    }

    pub(super) fn atom_of(&mut self, constant: &Constant) -> Atom {
        match constant {
            Constant::None => Atom::None,
            Constant::Bool(truth) => Atom::Bool(*truth),
            Constant::Int(number) => Atom::Int(*number),
            Constant::Text(text) => self.text(text.as_bytes()),
        }
    }

    /// Python's `==`, so `False` equals 0.
    pub fn equals(&mut self, fact: Fact<'a>, constant: &Constant) -> Option<bool> {
        let wanted = self.atom_of(constant);
        if fact.is_unset() { Some(false) } else { self.equal(fact.atom, wanted) }
    }

    pub fn is_same(&self, left: Fact<'a>, right: Fact<'a>) -> Option<bool> {
        let is_vague = |atom: Atom| matches!(self.symbols.of(atom), Some(Symbol::Unknown));
        let is_anonymous = left.atom.symbol().is_some_and(|id| id.is_anonymous());
        match left.atom == right.atom {
            true => (!is_anonymous).then_some(true),
            false => (!is_vague(left.atom) && !is_vague(right.atom)).then_some(false),
        }
    }

    /// A string's known text, with a NUL byte for each unknown part. `Some(None)` if it is no string.
    pub fn known_text(&self, fact: Fact<'a>) -> Option<Option<Rc<[u8]>>> {
        match fact.atom {
            Atom::Text(text) => Some(Some(self.symbols.text(text))),
            atom => (atom == Atom::None || self.is_an_object(atom)).then_some(None),
        }
    }

    /// The items of a tuple or list; any other value is its own only item.
    pub fn elements(&self, fact: Fact<'a>) -> Vec<Fact<'a>> {
        let Some((items, is_complete)) = self.items_at(fact.atom, fact.tick) else {
            return vec![fact];
        };
        let rest = (!is_complete).then(Value::unknown);
        items.iter().chain(&rest).flat_map(|item| self.facts(item, fact.tick)).collect()
    }

    /// The `def` or `lambda` of a function that can be seen, even inside unseen wrappers such as ctypes'.
    pub fn definition_of(&self, fact: Fact<'a>) -> Option<Node<'a>> {
        let mut atom = fact.atom;
        loop {
            match self.symbols.of(atom)? {
                Symbol::Function { node, .. } => return Some(*node),
                Symbol::Method { function, .. } => atom = Atom::Symbol(*function),
                Symbol::Partial { callee, .. } => atom = callee.only()?,
                Symbol::Result { arguments, .. } => atom = arguments.positional.first()?.only()?,
                Symbol::Attribute { of, .. } => atom = *of,
                _ => return None,
            }
        }
    }

    /// Whether a command, as a list or as a shell string, starts one of these programs.
    pub fn starts_program(&self, fact: Fact<'a>, names: &[String]) -> Option<bool> {
        let commands = match self.items_at(fact.atom, fact.tick) {
            Some((items, _)) => {
                let rest = items
                    .iter()
                    .skip(1)
                    .take(64)
                    .map(|item| self.command_word(item.only().unwrap_or(Atom::UNKNOWN)));
                let rest: Vec<_> = rest.collect();
                let firsts = items.first()?.atoms().filter(|&first| first != Atom::None);
                firsts
                    .map(|first| {
                        command::programs_in_arguments(
                            &[&[self.command_word(first)], &rest[..]].concat(),
                        )
                    })
                    .collect()
            }
            None => vec![command::programs_in_script(&self.command_word(fact.atom))],
        };
        any(commands.iter().flatten().map(|program| {
            (!program.contains(&GAP)).then(|| names.iter().any(|name| name.as_bytes() == program))
        }))
    }

    /// Unseen code that is given one name and returns the program to run, as `find_tool("x")` does, looks that name up.
    fn command_word(&self, atom: Atom) -> Vec<u8> {
        match self.symbols.of(atom) {
            Some(Symbol::Result { arguments, .. }) if arguments.positional.len() == 1 => {
                self.shown(arguments.positional[0].only().unwrap_or(Atom::UNKNOWN))
            }
            _ => self.shown(atom),
        }
    }

    pub(crate) fn pick(
        &mut self,
        arguments: &Arguments<'a>,
        names: &[impl AsRef<[u8]>],
        position: Option<usize>,
    ) -> Option<Value<'a>> {
        let names: Vec<_> = names.iter().map(|name| self.symbols.text_id(name.as_ref())).collect();
        arguments.find(&names, position)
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
        let (arguments, tick) = (self.steps.get(step).arguments.clone()?, self.steps.get(step).at);
        let value = self.pick(&arguments, names, position)?;
        Some(self.facts(&value, tick))
    }

    /// An argument of the unseen call that returned this value.
    pub fn creation_argument(
        &mut self,
        fact: Fact<'a>,
        names: &[String],
        position: Option<usize>,
    ) -> Option<Vec<Fact<'a>>> {
        let Symbol::Result { arguments, .. } = self.symbols.of(fact.atom)?.clone() else {
            return None;
        };
        let value = self.pick(&arguments, names, position)?;
        Some(self.facts(&value, fact.tick))
    }

    /// A dict's entry or an object's attribute, which until it is assigned is its constructor's argument.
    /// Calls to the `trusted` names are known to leave it alone.
    pub fn field(
        &mut self,
        fact: Fact<'a>,
        name: &str,
        position: Option<usize>,
        trusted: &[NamePattern],
    ) -> Option<Vec<Fact<'a>>> {
        let object = fact.atom.symbol()?;
        let key = self.text(name.as_bytes());
        let mut value =
            self.possible(self.store.get_at(Cell::Field(object, key), fact.tick), fact.tick);
        let mut exposure = value.clone();
        if value.may_be_unset() {
            exposure = exposure.join(
                &self.possible(self.store.get_at(Cell::Exposure(object), fact.tick), fact.tick),
            );
            let initial = match self.symbols.get(object).clone() {
                Symbol::Result { arguments, .. } => self.pick(&arguments, &[name], position)?,
                Symbol::Dict => Atom::Unset.into(),
                _ => return None,
            };
            value = value.or_else(|| initial);
        }
        for atom in exposure.atoms() {
            if let Atom::Exposed(recipient) = atom {
                matches_any(&self.name_of(Atom::Symbol(recipient)), trusted)
                    .filter(|&is_trusted| is_trusted)?;
            }
        }
        value.0.retain(|option| !matches!(option.atom, Atom::Exposed(_)));
        Some(self.facts(&value, fact.tick))
    }
}

fn matches_any(name: &QualifiedName, patterns: &[NamePattern]) -> Option<bool> {
    any(patterns.iter().map(|pattern| pattern.matches(name)))
}
