//! Marks, from decorators, classes, bases, modules and parameter sets.

use super::Planner;
use bstr::ByteSlice;
use std::rc::Rc;

use super::Entry;
use crate::heap::{Arguments, Atom, Symbol, Value};
use crate::interpret::Interpreter;
use crate::interpret::control::Jump;
use crate::syntax::{Field, Kind, Node};

#[derive(Clone)]
pub(crate) struct Mark<'a> {
    pub(crate) name: Rc<[u8]>,
    pub(super) arguments: Rc<Arguments<'a>>,
    /// False if it is applied on some paths only.
    pub(super) is_certain: bool,
    /// The mark itself, as a value.
    pub(crate) atom: Atom,
}

impl<'a> Interpreter<'a> {
    /// What a decorator calls, if that can't be seen. Its arguments, often long, then say nothing
    /// about what it is.
    pub(super) fn foreign_decorator(&mut self, decorator: Node<'a>) -> Option<Atom> {
        let callee = self.evaluate_written(decorator.child(Field::Function)?).only()?;
        let is_foreign = self.heap.is_dotted_name(callee);
        is_foreign.then_some(callee)
    }

    pub(crate) fn spells_the_assumption(&self, code: &[u8]) -> bool {
        let mut attributes = self.assumption.iter().flat_map(|it| &it.attributes);
        attributes.any(|it| crate::source::words(code).any(|word| word == it.as_bytes()))
    }

    /// A decorator or a call from the project's package is not followed, and may skip on what is assumed.
    pub(crate) fn note_unseen_skip(&mut self, code: Node<'a>) {
        let home = self.assumption.as_ref().and_then(|_| self.suite.package().home_of(code));
        let is_skipping = |text: &[u8]| text.contains_str("pytest") && text.contains_str("skip");
        if home.is_some_and(|it| is_skipping(it.text()) && self.spells_the_assumption(it.text())) {
            self.set_doubt(true);
            self.doubtful_ends += 1;
        }
    }
}

impl<'a> Planner<'_, 'a> {
    /// The marks of a test's classes and module, closest first.
    pub(super) fn outer_marks(&mut self, entry: Entry<'a>) -> Vec<Mark<'a>> {
        let mut marks = Vec::new();
        for class in std::iter::successors(entry.class, |class| class.owning_class()) {
            let class = self.run.heap.definition(class, None);
            for &base in self.run.hierarchy(class).iter() {
                if let Some(&Symbol::Class { node, .. }) = self.run.heap.symbols.of(base) {
                    marks.extend(self.decorator_marks(node));
                    let listed = self.run.own_member(base, b"pytestmark").unwrap_or_default();
                    marks.extend(self.marks_in(&listed));
                }
            }
        }
        let module = entry.class.unwrap_or(entry.node).module();
        let listed = self.run.module_member(module, b"pytestmark", usize::MAX).unwrap_or_default();
        marks.extend(self.marks_in(&listed));
        marks
    }

    pub(super) fn decorator_marks(&mut self, definition: Node<'a>) -> Vec<Mark<'a>> {
        let mut marks = Vec::new();
        for decorator in definition.decorators().collect::<Vec<_>>().into_iter().rev() {
            if self.run.foreign_decorator(decorator).is_some_and(|it| self.mark(it).is_none()) {
                continue;
            }
            let value = self.run.aside(|run| run.evaluate(decorator));
            marks.extend(self.marks_in(&value));
            // A project's own decorator may apply marks to what it is given.
            if let Some(function) = value.only().filter(|&atom| {
                matches!(self.run.heap.symbols.of(atom), Some(Symbol::Function { .. }))
            }) {
                let arguments = Rc::new(Arguments::of(vec![Value::unknown()]));
                let results =
                    self.run.results_of(|run| drop(run.invoke(function, &arguments, decorator)));
                marks.extend(results.iter().flat_map(|result| self.marks_in(result)));
            }
        }
        marks
    }

    /// The marks in a value, which may be one mark or a list of them.
    pub(super) fn marks_in(&mut self, value: &Value<'a>) -> Vec<Mark<'a>> {
        let mut marks = Vec::new();
        for atom in value.atoms() {
            let versions = self.run.heap.versions_of_items(atom);
            let is_certain = value.only().is_some() && versions.len() <= 1;
            let items = if versions.is_empty() { vec![atom.into()] } else { versions.concat() };
            for item in items {
                let is_certain = is_certain && item.only().is_some();
                let found = item.atoms().filter_map(|atom| self.mark(atom));
                marks.extend(found.map(|mark| Mark { is_certain, ..mark }));
            }
        }
        marks
    }

    fn mark(&mut self, atom: Atom) -> Option<Mark<'a>> {
        let (callee, arguments) = self.run.heap.call_behind(atom);
        let name = self.run.heap.name_of(callee);
        let parts: Vec<&[u8]> = name.parts.iter().map(|part| &**part).collect();
        let name: &[u8] = match parts.as_slice() {
            [b"pytest", b"mark", name]
            | [b"pytest", b"mark", name, b"with_args"]
            | [b"mark", name] => name,
            [b"unittest", b"skip"] => b"skip",
            [b"unittest", b"skipIf"] => b"skipif",
            [b"unittest", b"skipUnless"] => b"skipUnless",
            [b"unittest", b"expectedFailure"] => b"xfail",
            _ => return None,
        };
        Some(Mark { name: name.into(), arguments, is_certain: true, atom })
    }

    /// The conditions of a `skipif` or `xfail` mark, of which any one is enough.
    pub(super) fn conditions_of(&self, mark: &Mark<'a>) -> Vec<Value<'a>> {
        let mut conditions = mark.arguments.positional.clone();
        // unittest's second argument is the reason.
        let heap = &self.run.heap;
        if heap.top_module(heap.call_behind(mark.atom).0) == Some(b"unittest") {
            conditions.truncate(1);
        }
        let keywords = mark.arguments.keywords.iter();
        let named = keywords.filter(|(name, _)| heap.symbols.spelling(*name) == b"condition");
        conditions.extend(named.map(|(_, value)| value.clone()));
        if mark.arguments.has_more_positional || mark.arguments.has_more_keywords {
            conditions.push(Value::unknown());
        }
        conditions
    }

    /// Applies a skip mark to the current path, under the run's assumption.
    pub(super) fn apply_skip(&mut self, mark: &Mark<'a>) {
        let conditions = self.conditions_of(mark);
        match &*mark.name {
            b"skip" if !mark.is_certain => self.run.set_doubt(true),
            b"skip" => self.run.jump(Jump::Abort, &Value::default()),
            b"skipif" if mark.is_certain && conditions.is_empty() => {
                self.run.jump(Jump::Abort, &Value::default())
            }
            b"skipif" | b"skipUnless" => {
                for condition in conditions {
                    self.skip_when(&condition, *mark.name == *b"skipif");
                }
            }
            _ => {}
        }
    }

    /// A definition under an `if` of its module is only there on one side of it. A decorator may skip it too.
    pub(super) fn apply_conditions_around(&mut self, definition: Node<'a>) {
        for part in definition.ancestors() {
            // The outcome of the condition for which this side is left out.
            let left_out_when = match part.field() {
                Field::Consequence => false,
                Field::Alternative => true,
                _ => continue,
            };
            if let Some(condition) = part.parent().and_then(|it| it.child(Field::Condition)) {
                let value = self.run.evaluate_written(condition);
                if self.run.heap.exact_text(&value).is_none() {
                    self.skip_when(&value, left_out_when);
                }
            }
        }
        for decorator in self.unseen_decorators(definition) {
            self.run.note_unseen_skip(decorator);
        }
    }

    /// The decorators of a test and of its classes whose code is not followed.
    pub(super) fn unseen_decorators(&mut self, definition: Node<'a>) -> Vec<Node<'a>> {
        let is_unseen = |it: &Node<'a>| {
            let callee = self.run.evaluate_written(it.child(Field::Function).unwrap_or(*it));
            callee.atoms().all(|it| self.run.heap.is_imported(it))
        };
        let owners = definition.ancestors().filter(|it| it.kind() == Kind::ClassDefinition);
        owners.chain([definition]).flat_map(Node::decorators).filter(is_unseen).collect()
    }

    fn skip_when(&mut self, condition: &Value<'a>, outcome: bool) {
        // pytest evaluates a condition that is given as a string.
        if let Some(code) = self.run.heap.exact_text(condition) {
            if self.run.spells_the_assumption(&code) {
                self.run.set_doubt(true);
            }
            return;
        }
        match self.run.heap.truth(condition) {
            Some(holds) if holds == outcome => self.run.jump(Jump::Abort, &Value::default()),
            None if self.run.is_assumed(condition) => self.run.set_doubt(true),
            _ => {}
        }
    }
}
