//! Marks, from decorators, classes, bases, modules and parameter sets.

use std::rc::Rc;

use super::Entry;
use crate::flow::{Arguments, Atom, Run, Symbol, Value};
use crate::syntax::Node;

#[derive(Clone)]
pub(super) struct Mark<'a> {
    pub(super) name: Rc<[u8]>,
    pub(super) arguments: Rc<Arguments<'a>>,
    /// False if it is applied on some paths only.
    pub(super) is_certain: bool,
}

impl<'a> Run<'a> {
    /// The marks of a test, closest first.
    pub(super) fn marks_of(&mut self, entry: Entry<'a>) -> Vec<Mark<'a>> {
        let mut marks = self.decorator_marks(entry.node);
        for class in std::iter::successors(entry.class, |class| class.owning_class()) {
            let class = self.definition(class, None);
            for &base in self.hierarchy(class).iter() {
                if let Some(&Symbol::Class { node, .. }) = self.symbols.of(base) {
                    marks.extend(self.decorator_marks(node));
                    marks.extend(
                        self.own_member(base, b"pytestmark")
                            .map(|value| self.marks_in(&value))
                            .unwrap_or_default(),
                    );
                }
            }
        }
        let module = entry.class.unwrap_or(entry.node).module();
        marks.extend(
            self.module_member(module, b"pytestmark", usize::MAX)
                .map(|value| self.marks_in(&value))
                .unwrap_or_default(),
        );
        marks
    }

    fn decorator_marks(&mut self, definition: Node<'a>) -> Vec<Mark<'a>> {
        let mut marks = Vec::new();
        for decorator in definition.decorators().collect::<Vec<_>>().into_iter().rev() {
            let value = self.aside(|run| run.evaluate(decorator));
            marks.extend(self.marks_in(&value));
            // A project's own decorator may apply marks to what it is given.
            if let Some(function) = value
                .only()
                .filter(|&atom| matches!(self.symbols.of(atom), Some(Symbol::Function { .. })))
            {
                let arguments = Rc::new(Arguments::of(vec![Value::unknown()]));
                let results =
                    self.results_of(|run| drop(run.invoke(function, &arguments, decorator)));
                marks.extend(
                    results.iter().flat_map(|result| self.marks_in(result)).collect::<Vec<_>>(),
                );
            }
        }
        marks
    }

    /// The marks in a value, which may be one mark or a list of them.
    pub(super) fn marks_in(&mut self, value: &Value<'a>) -> Vec<Mark<'a>> {
        let mut marks = Vec::new();
        for atom in value.atoms() {
            let versions = self.versions_of_items(atom);
            let is_certain = value.only().is_some() && versions.len() <= 1;
            let items = if versions.is_empty() { vec![atom.into()] } else { versions.concat() };
            for item in items {
                let found = item.atoms().filter_map(|atom| self.mark(atom)).collect::<Vec<_>>();
                marks.extend(
                    found.into_iter().map(|mark| Mark {
                        is_certain: is_certain && item.only().is_some(),
                        ..mark
                    }),
                );
            }
        }
        marks
    }

    fn mark(&mut self, atom: Atom) -> Option<Mark<'a>> {
        let (callee, arguments) = match self.symbols.of(atom)? {
            Symbol::Result { callee, arguments } => (*callee, arguments.clone()),
            _ => (atom, Rc::default()),
        };
        let name = self.name_of(callee);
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
        Some(Mark { name: name.into(), arguments, is_certain: true })
    }

    /// Applies a skip mark to the current path, under the run's assumption.
    pub(super) fn apply_skip(&mut self, mark: &Mark<'a>) {
        let skips_when = match &*mark.name {
            b"skip" if mark.is_certain => return self.end_path(),
            b"skipif" => true,
            b"skipUnless" => false,
            _ => return,
        };
        let Some(condition) = self.pick(&mark.arguments, &["condition"], Some(0)) else { return };
        // pytest evaluates a condition that is given as a string.
        if let Some(code) = self.exact_text(&condition) {
            let mut attributes =
                self.assumption.iter().flat_map(|assumption| &assumption.attributes);
            if attributes.any(|attribute| {
                crate::source::words(&code).any(|word| word == attribute.as_bytes())
            }) {
                self.set_doubt(true);
            }
            return;
        }
        match self.truth(&condition) {
            Some(holds) if holds == skips_when => self.end_path(),
            None if self.is_assumed(&condition) => self.set_doubt(true),
            _ => {}
        }
    }
}
