//! Strings and paths, which keep their known parts.

use super::value::{Atom, Value};
use super::{Heap, Items};
use crate::limits::MAX_COMPUTED_LENGTH;
use crate::syntax::Node;
use crate::syntax::literal::GAP;

impl<'a> Heap<'a> {
    pub(crate) fn text(&mut self, text: &[u8]) -> Atom {
        self.budget.spend(text.len() / 64);
        Atom::Text(self.symbols.text_id(text))
    }

    /// The value as `str()` would show it, with a gap where that is unknown.
    pub(crate) fn shown(&self, atom: Atom) -> Vec<u8> {
        match atom {
            Atom::Text(text) => self.symbols.text(text).to_vec(),
            Atom::Int(number) => number.to_string().into_bytes(),
            _ => vec![GAP],
        }
    }

    /// A string that is the same, and wholly known, on every path.
    pub(crate) fn exact_text(&self, value: &Value<'a>) -> Option<std::rc::Rc<[u8]>> {
        match self.key(value)? {
            Atom::Text(text) => Some(self.symbols.text(text)),
            _ => None,
        }
    }

    pub(crate) fn joined(
        &mut self,
        parts: impl Iterator<Item = Atom>,
        separator: &[u8],
    ) -> Value<'a> {
        let mut text = Vec::new();
        for (index, part) in parts.enumerate() {
            text.extend([if index == 0 { &[] } else { separator }, &self.shown(part)].concat());
            if text.len() > MAX_COMPUTED_LENGTH {
                return self.text(&[GAP]).into();
            }
        }
        self.text(&text).into()
    }

    /// A list of strings. Any number of words could hide in a gap, so the list ends at the first.
    pub(crate) fn words_of(
        &mut self,
        words: impl Iterator<Item = Vec<u8>>,
        node: Node<'a>,
    ) -> Value<'a> {
        let mut items = Vec::new();
        for word in words {
            items.push(self.text(&word).into());
            if word.contains(&GAP) {
                let items = Items { known: items.into(), rest: Some(Value::unknown()) };
                return self.list(items, node).into();
            }
        }
        self.list(Items::exactly(items), node).into()
    }
}
