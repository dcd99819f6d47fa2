//! The arguments of a call.

use super::symbols::TextId;
use super::value::{Atom, Value};

#[derive(Clone, Default)]
pub(crate) struct Arguments<'a> {
    pub(crate) positional: Vec<Value<'a>>,
    /// An unknown `*args` follows the positional arguments.
    pub(crate) has_more_positional: bool,
    /// One that comes from `**kwargs` may be unset on some paths.
    pub(crate) keywords: Vec<(TextId, Value<'a>)>,
    pub(crate) has_more_keywords: bool,
    /// The mapping after `**` that those come from.
    pub(crate) spread: Option<Atom>,
}

impl<'a> Arguments<'a> {
    pub(crate) fn of(positional: Vec<Value<'a>>) -> Self {
        Self { positional, ..Self::default() }
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &Value<'a>> {
        self.positional.iter().chain(self.keywords.iter().map(|(_, value)| value))
    }

    /// An argument, which may be unset, or `None` if it could be hidden in `*args` or `**kwargs`.
    pub(crate) fn find(&self, names: &[TextId], position: Option<usize>) -> Option<Value<'a>> {
        let by_position = position.and_then(|position| self.positional.get(position));
        let by_name = || Some(&self.keywords.iter().rfind(|(name, _)| names.contains(name))?.1);
        let may_be_hidden = self.has_more_positional && position.is_some()
            || self.has_more_keywords && !names.is_empty();
        let value = by_position.or_else(by_name).cloned().unwrap_or(Atom::Unset.into());
        if may_be_hidden && value.may_be_unset() { None } else { Some(value) }
    }

    pub(crate) fn followed_by(&self, later: &Self) -> Self {
        let placed = if self.has_more_positional { &[] } else { &later.positional[..] };
        Self {
            positional: [&self.positional, placed].concat(),
            has_more_positional: self.has_more_positional || later.has_more_positional,
            keywords: [&self.keywords[..], &later.keywords].concat(),
            has_more_keywords: self.has_more_keywords || later.has_more_keywords,
            spread: later.spread.or(self.spread),
        }
    }
}
