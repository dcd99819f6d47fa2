//! Values as text, for a rule's author and for tests.

use bstr::ByteSlice;

use super::{Fact, Trace};
use crate::heap::store::Cell;
use crate::heap::{Atom, Symbol};
use crate::project::names::{QualifiedName, Root};

/// Containers are shown this deep.
const MAX_DEPTH: usize = 3;
const MAX_ITEMS: usize = 12;

fn dotted(name: &QualifiedName) -> String {
    let parts = name.parts.iter().map(|part| part.to_str_lossy());
    let parts: Vec<_> = match name.root {
        Root::Defined(importable) => parts.skip(importable).collect(),
        Root::Imported | Root::Unbound => parts.skip_while(|part| part == "builtins").collect(),
        Root::Unknown | Root::Nameless => ["?".into()].into_iter().chain(parts).collect(),
    };
    parts.join(".")
}

impl<'a> Trace<'a> {
    /// Alternatives are sorted and joined by `|`. `?` is unknown, and `f()` is what `f` returned.
    pub fn reveal(&mut self, facts: &[Fact<'a>]) -> String {
        self.show_all(facts, 0)
    }

    fn show_all(&mut self, facts: &[Fact<'a>], depth: usize) -> String {
        let mut shown: Vec<_> = facts.iter().map(|&fact| self.show(fact, depth)).collect();
        shown.sort();
        shown.dedup();
        shown.join(" | ")
    }

    fn show(&mut self, fact: Fact<'a>, depth: usize) -> String {
        let id = match fact.atom {
            Atom::Unset => return "unset".into(),
            Atom::None => return "None".into(),
            Atom::Bool(truth) => return if truth { "True" } else { "False" }.into(),
            Atom::Int(number) => return number.to_string(),
            Atom::Text(text) => {
                return format!(
                    "{:?}",
                    self.run.heap.symbols.text(text).replace(b"\0", "{?}").as_bstr()
                );
            }
            Atom::Exposed(_) => return "?".into(),
            Atom::Symbol(id) => id,
        };
        let inner =
            |trace: &mut Self, value| trace.show_all(&trace.facts(&value, fact.tick), depth + 1);
        match self.run.heap.symbols.get(id).clone() {
            Symbol::Float(number) => format!("{number:?}"),
            Symbol::List | Symbol::Tuple(_) | Symbol::Dict if depth == MAX_DEPTH => "...".into(),
            symbol @ (Symbol::List | Symbol::Tuple(_)) => {
                let items = self.run.heap.items_at(fact.atom, fact.tick).unwrap_or_default();
                let mut shown: Vec<_> =
                    items.known.iter().take(MAX_ITEMS).map(|it| inner(self, it.clone())).collect();
                if items.known.len() > MAX_ITEMS {
                    shown.push("...".into());
                }
                shown.extend(items.rest.map(|rest| format!("*{}", inner(self, rest))));
                let shown = shown.join(", ");
                if matches!(symbol, Symbol::List) {
                    format!("[{shown}]")
                } else {
                    format!("({shown})")
                }
            }
            Symbol::Dict => {
                let mut shown = Vec::new();
                for key in self.run.heap.symbols.record(id).keys.clone().into_iter().take(MAX_ITEMS)
                {
                    let value = self.run.heap.store.get_at(Cell::Field(id, key), fact.tick);
                    if value.only() != Some(Atom::Unset) {
                        shown.push(format!("{}: {}", inner(self, key.into()), inner(self, value)));
                    }
                }
                if self.run.heap.store.get_at(Cell::Exposure(id), fact.tick).is_exposed() {
                    shown.push("**?".into());
                }
                format!("{{{}}}", shown.join(", "))
            }
            Symbol::Generator { .. } => "generator".into(),
            Symbol::Result { .. } | Symbol::Instance { .. } => {
                format!("{}()", dotted(&self.run.heap.class_name_of(fact.atom)))
            }
            _ => dotted(&self.run.heap.name_of(fact.atom)),
        }
    }
}
