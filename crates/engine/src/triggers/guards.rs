//! The conditions of a pattern that are the same in every context, and rule a site out for good.
//!
//! A site in a helper makes every test that reaches it worth following, so it pays to parse the
//! helper and ask these first.

use testvet_python::internal::{Skim, Suite, Trace, node_at};

use crate::query::{
    Assumed, Capture, Engine, Extent, Hint, Needs, Pattern, Predicate, Queries, Sites, Solver,
};

/// The negated shared queries that ask only about the syntax around the site.
fn guards(pattern: &Pattern) -> impl Iterator<Item = &Predicate> {
    pattern.predicates.iter().filter(|predicate| {
        let Hint::Query(subject, _, calls) = &predicate.hint else { return false };
        *subject == Capture::SITE
            && predicate.is_negated
            && predicate.needs == Needs::Syntax
            && calls.iter().all(|call| call.query.frame.is_some() && call.arguments.is_empty())
    })
}

pub(super) struct Guards<'s, 'a> {
    suite: &'s Suite<'a>,
    sites: Sites<'a>,
}

impl<'s, 'a> Guards<'s, 'a> {
    pub(super) fn new(suite: &'s Suite<'a>) -> Self {
        Self { suite, sites: Sites::new(&Engine::Own, suite) }
    }

    /// Whether a pattern may still hold where its root is this code.
    pub(super) fn let_pass(
        &mut self,
        queries: &Queries,
        pattern: &Pattern,
        root: Skim<'a>,
    ) -> bool {
        if root.kind.is_none() || !pattern.shape.is_site_root || guards(pattern).next().is_none() {
            return true;
        }
        let is_root = |node: &testvet_python::Node| Some(node.kind()) == root.kind;
        let innermost = node_at(root.module, root.range());
        let same_code = innermost.iter().flat_map(|it| it.ancestors());
        let Some(site) = same_code.take_while(|it| it.range() == root.range()).find(is_root) else {
            return true;
        };
        let mut solver = Solver {
            suite: self.suite,
            queries,
            extent: Extent::Entry,
            sites: &mut self.sites,
            trace: &mut Trace::lexical(self.suite.clone()),
            assumed: &mut Assumed::default(),
            step: None,
            repeats: Vec::new(),
            said: Vec::new(),
        };
        let is_ruled_out = guards(pattern).any(|guard| solver.rules_out(guard, site));
        !is_ruled_out || self.sites.stop.is_some() || self.suite.resolver.effort.is_exhausted()
    }
}
