//! A site whose predicates hold, and where its finding goes.

use std::sync::Arc;

use testvet_python::{Caller, Entry, Kind, Module, Node};

use crate::query::{Route, route};
use crate::rule::Report;

pub(crate) struct Hit<'a> {
    pub(crate) rule: usize,
    /// Absent for a rule that doesn't follow calls.
    pub(crate) entry: Option<Entry<'a>>,
    pub(crate) callers: Vec<Caller<'a>>,
    pub(crate) site: Node<'a>,
    /// The code behind each of the rule's captures.
    pub(crate) captures: Vec<Option<Node<'a>>>,
    /// The words that `#say?` put in each.
    pub(crate) said: Vec<Option<Arc<str>>>,
    /// The site's value in words, for a query that asks for it.
    pub(crate) value: Option<String>,
    /// Set if it is a hit only as long as some unseen code does nothing.
    pub(crate) doubt: Option<testvet_python::Doubt>,
}

impl<'a> Hit<'a> {
    /// The function that the finding is in.
    pub(crate) fn function(&self) -> Option<Node<'a>> {
        let start = self.entry.map_or(self.site, |entry| entry.node);
        start.ancestors().find(|node| node.kind() == Kind::FunctionDefinition)
    }

    /// The calls that lead to the site, and then the site.
    pub(super) fn chain(&self) -> impl DoubleEndedIterator<Item = Node<'a>> {
        self.callers.iter().map(|caller| caller.node).chain([self.site])
    }

    pub(super) fn route(&self) -> Route {
        route(&self.callers, self.site)
    }

    /// Where the finding goes.
    pub(super) fn place(&self, report: Report, checked: &Module) -> Node<'a> {
        let Some(entry) = self.entry else { return self.site };
        let place = match report {
            Report::Test => Some(entry.node.name()),
            Report::Nearest => self.chain().rfind(|node| node.is_in(checked)),
            Report::Site | Report::Entry => self.chain().next(),
        };
        // A test that is inherited from another file is reported at the class that inherits it.
        let class = entry.class.map(Node::name);
        place.filter(|place| place.is_in(checked)).or(class).or(place).unwrap_or(self.site)
    }
}
