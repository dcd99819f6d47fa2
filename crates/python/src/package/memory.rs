//! What a function stores, and whether what it does can depend on its earlier calls.
//!
//! ```python
//! def add(self, item):
//!     if self.is_full:               # which reads `self.items`
//!         raise Full
//!     self.items.append(item)
//! ```

use super::Package;
use crate::project::Meaning;
use crate::syntax::{Definition, Field, Kind, Node};

/// The functions that one leads to are read this deep.
const MAX_DEPTH: usize = 3;
const MUTATORS: &str =
    "add append appendleft discard extend insert pop popleft remove setdefault update";

/// What a function does with something that outlives its call, which is known by its spelling.
#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    /// It gets a value that owes nothing to the old one.
    Replace,
    Change,
}

impl<'a> Package<'_, 'a> {
    /// Whether a function, with those that it leads to, reads what an earlier call of it has stored.
    pub fn remembers(self, function: Definition<'a>) -> bool {
        let all = self.accesses_of(function);
        let is_read_in =
            |accesses: &[(&[u8], Access)], store| accesses.contains(&(store, Access::Read));
        all.iter().enumerate().any(|(index, &(store, access))| match access {
            Access::Read => false,
            Access::Replace => is_read_in(&all[..index], store),
            Access::Change => is_read_in(&all, store),
        })
    }

    /// What a function, with those that it leads to, writes to, as it is spelt: `TABLE` or `self.items`.
    pub(crate) fn stores_of(self, function: Definition<'a>) -> Vec<&'a [u8]> {
        self.accesses_of(function)
            .into_iter()
            .filter(|it| it.1 != Access::Read)
            .map(|it| it.0)
            .collect()
    }

    fn accesses_of(self, function: Definition<'a>) -> Vec<(&'a [u8], Access)> {
        let mut all = Vec::new();
        self.gather(function, 0, &mut vec![function], &mut all);
        all
    }

    /// Whether a method writes only to what its own object has, and its class makes a new one each time.
    pub(crate) fn keeps_to_its_object(self, method: Definition<'a>) -> bool {
        let Some(class) = method.class() else { return false };
        // To assign is to hide the class's default, unless that is a property.
        let is_own = |&(store, access): &(&'a [u8], Access)| {
            let member = store.strip_prefix(b"self.").map(|it| self.suite.member(class, it));
            let hides = |it: Meaning| {
                access == Access::Replace && it.value().is_some_and(|it| it.kind() != Kind::Call)
            };
            access == Access::Read || member.is_some_and(|it| it.is_none_or(hides))
        };
        let has_metaclass = class
            .node()
            .child(Field::Superclasses)
            .is_some_and(|bases| bases.children().any(|it| it.kind() == Kind::KeywordArgument));
        !has_metaclass
            && self.suite.method(class, b"__new__").is_none()
            && self.accesses_of(method).iter().all(is_own)
    }

    /// Lists a function's accesses in order, with those of what it calls in their place.
    fn gather(
        self,
        function: Definition<'a>,
        depth: usize,
        seen: &mut Vec<Definition<'a>>,
        all: &mut Vec<(&'a [u8], Access)>,
    ) {
        let Some(body) = function.node().child(Field::Body) else { return };
        if !self.resolver.budget.spend(body.size() / 4 + all.len() / 4) {
            return;
        }
        for code in body.descendants() {
            if outlives_the_call(code, function) {
                all.push((code.text(), access_to(code)));
            }
            let next = self.function_run_by(code, function).filter(|it| !seen.contains(it));
            if let Some(next) = next.filter(|_| depth < MAX_DEPTH) {
                seen.push(next);
                self.gather(next, depth + 1, seen, all);
            }
        }
    }

    /// The function that some code calls, or the property of `self` that it reads.
    fn function_run_by(self, code: Node<'a>, caller: Definition<'a>) -> Option<Definition<'a>> {
        if code.is_attribute_of_self() {
            return self.suite.method(caller.class()?, code.child(Field::Attribute)?.text());
        }
        // Only the objects that `self` holds are sure to be there at the next call too.
        let is_kept = code.kind() == Kind::Identifier || code.text().starts_with(b"self.");
        let is_called = code.field() == Field::Function && is_kept;
        is_called.then(|| self.definition_of(code)).flatten().filter(|it| !it.is_class())
    }
}

/// Whether code is a variable from outside a function, or an attribute of a parameter or of those.
fn outlives_the_call(code: Node, function: Definition) -> bool {
    let is_outer = |name: Node| name.scope_binding(name.text()) != Some(function.node());
    match code.child(Field::Object) {
        Some(owner) => {
            owner.kind() == Kind::Identifier
                && (is_outer(owner)
                    || function.parameters().iter().any(|it| it.name.text() == owner.text()))
        }
        None => {
            (code.is_read() || code.kind() == Kind::Identifier && code.is_target())
                && is_outer(code)
        }
    }
}

fn access_to(store: Node) -> Access {
    let Some(parent) = store.parent() else { return Access::Read };
    let method = parent.child(Field::Attribute).filter(|_| parent.field() == Field::Function);
    let is_mutator = |name: Node| MUTATORS.split(' ').any(|it| it.as_bytes() == name.text());
    match (parent.kind(), store.field()) {
        (Kind::Assignment, Field::Left) | (Kind::PatternList, _) => Access::Replace,
        (Kind::AugmentedAssignment, Field::Left) => Access::Change,
        (Kind::Subscript, Field::Value) if parent.field() == Field::Left => Access::Change,
        _ if method.is_some_and(is_mutator) => Access::Change,
        _ => Access::Read,
    }
}

#[cfg(test)]
mod tests {
    use crate::pytest::testing::{definition, with_suite};

    fn remembers(body: &str) -> bool {
        let code = format!(
            "class A:\n def f(self, item):\n  {body}\n @property\n def size(self): return len(self.items)"
        );
        with_suite(&[("test_a.py", &code)], |suite| {
            suite.package().remembers(definition(&suite, "f"))
        })
    }

    #[test]
    fn a_function_remembers_what_it_both_stores_and_reads() {
        assert!(remembers("self.items.append(item); check(self.size)"));
        assert!(remembers("check(item in SEEN); SEEN[item] = 1"));
        assert!(remembers("check(self.last); self.last = item"));
    }

    #[test]
    fn a_local_is_no_memory_nor_what_is_only_stored_or_just_replaced() {
        assert!(!remembers("errors = []; errors.append(item); check(errors)"));
        assert!(!remembers("check(item); self.items.append(item)"));
        assert!(!remembers("self.items = item; check(self.size)"));
    }
}
