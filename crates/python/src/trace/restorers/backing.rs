//! Objects of the project that keep what they are given somewhere else.
//!
//! ```python
//! monkeypatch.setattr(service, "_client", None)
//! service.client = Mock()      # its setter writes `_client`, which is put back
//!
//! registry["db"] = Mock()      # `__setitem__` writes into `_items`
//! registry.reset()             # which this replaces
//! ```

use super::Search;
use super::calls::removes_something;
use crate::heap::shared::Part;
use crate::project::Sought;
use crate::syntax::Definition;
use crate::trace::Cause;

impl<'a> Search<'_, 'a> {
    /// Whether the test may put the change back through another attribute, or a method, of its owner.
    pub(super) fn by_its_owner(&mut self) -> bool {
        let [owner @ .., key] = &self.address.clone()[..] else { return false };
        let suite = self.trace.run.suite.clone();
        let name = self.trace.run.heap.name_of_address(owner);
        let Some(class) = suite.package().class_named(&name) else { return false };
        let is_entry = self.trace.node(self.change().step).assigns_an_item();
        let key = match key {
            Part::Name(key) if !is_entry => self.trace.run.heap.symbols.text(*key),
            _ => b"__setitem__"[..].into(),
        };
        let others = self.other_names_for(class, &key);
        let modules = suite.modules_around(suite.resolver.checked);
        let is_assigned =
            |name: &&&[u8]| modules.iter().any(|it| Sought::AssignmentInProject.is_in(it, name));
        if let Some(other) = others.iter().find(is_assigned) {
            return self.trace.doubts(Cause::Write, other);
        }
        (is_entry || !others.is_empty()) && self.calls_a_tidier(&others)
    }

    /// The attributes that a member's setter writes, and the properties whose setters write it.
    fn other_names_for(&self, class: Definition<'a>, member: &[u8]) -> Vec<&'a [u8]> {
        let suite = &self.trace.run.suite;
        let mut names = Vec::new();
        for method in suite.methods_of(class) {
            let is_property = method.node().has_decorator(b"setter");
            if !is_property && !matches!(method.name(), b"__setitem__" | b"__setattr__") {
                continue;
            }
            let stores = suite.package().stores_of(method);
            let mut own = stores.into_iter().filter_map(|it| it.strip_prefix(b"self."));
            if method.name() == member || method.name() == b"__setattr__" {
                names.extend(own);
            } else if is_property && own.any(|it| it == member) {
                names.push(method.name());
            }
        }
        names.retain(|it| *it != member);
        names
    }

    /// Whether a method of the owner that is called later, or entered around the change, removes
    /// something or replaces one of those attributes.
    fn calls_a_tidier(&mut self, others: &[&[u8]]) -> bool {
        let later = &self.trace.run.ledger.unseen_calls[self.change().calls_before..];
        let mut callees: Vec<_> = later.iter().map(|it| it.callee).collect();
        callees.extend(self.change().wrappers.iter().map(|&it| self.maker_of(it)));
        callees.into_iter().any(|callee| {
            let method = self.is_of_owner(callee).then(|| self.definition_of(callee)).flatten();
            method.and_then(Definition::of).is_some_and(|method| {
                let mut assigned =
                    method.node().descendants().filter_map(|it| it.assigned_attribute());
                !method.is_class()
                    && (removes_something(method)
                        || assigned.any(|(_, name)| others.contains(&name)))
                    && self.doubts(Cause::Call, callee)
            })
        })
    }
}
