//! The class of what a call returns, an attribute holds or an annotation declares.

use std::rc::Rc;

use super::Package;
use super::referent::{Inference, Referent, agreed};
use crate::project::Meaning;
use crate::syntax::{Definition, Field, Kind, Node};

fn is_property(function: Definition) -> bool {
    function.node().has_decorator(b"property")
}

/// Whether its module goes on to say `Class.method = ...`.
fn is_replaced(method: Definition) -> bool {
    let (module, Some(class)) = (method.module(), method.class()) else { return false };
    let rest = class.node().range().end..module.text().len();
    let words = module.occurrences_in(rest, method.name()).filter(|it| it.is_attribute());
    words.filter_map(|it| module.token_at(it.offset()).parent()).any(|target| {
        target.field() == Field::Left && target.first_child().map(Node::text) == Some(class.name())
    })
}

impl<'a> Inference<'_, 'a> {
    /// An attribute as it is defined, without calling any property.
    pub(super) fn member(self, owner: Referent<'a>, name: &'a [u8]) -> Option<Referent<'a>> {
        let (suite, resolver) = (self.package.suite, self.package.resolver);
        match owner {
            Referent::Instance(class) | Referent::Definition(class)
                if class.is_class() && self.is_overridden_member(class, name) =>
            {
                None
            }
            Referent::Imported(owner) => {
                self.meaning(resolver.attribute_in_project(Meaning::Imported(owner), name))
            }
            Referent::Definition(class) if class.is_class() => {
                self.meaning(suite.member_of_class_object(class, name)?)
            }
            Referent::Instance(class) => match suite.member(class, name) {
                // An attribute of the object itself hides a method.
                Some(Meaning::Definition(member))
                    if is_property(member)
                        || self.assignments(class, name).is_none() && !is_replaced(member) =>
                {
                    Some(Referent::Definition(member))
                }
                Some(Meaning::Definition(_)) => None,
                _ => self.field(class, name),
            },
            made @ Referent::Made(_) => Some(made),
            _ => None,
        }
    }

    pub(super) fn attribute(self, owner: Referent<'a>, name: &'a [u8]) -> Option<Referent<'a>> {
        let is_instance = matches!(owner, Referent::Instance(_));
        match self.member(owner, name)? {
            Referent::Definition(getter) if is_instance && is_property(getter) => {
                self.result(getter)
            }
            found => Some(found),
        }
    }

    /// Those of the nearest class that declares or assigns `self.name`.
    fn assignments(self, class: Definition<'a>, name: &'a [u8]) -> Option<Rc<[Node<'a>]>> {
        let Package { suite, known, .. } = self.package;
        let of_class = |&it| known.assignments.get((it, name), || assignments_to(it, name).into());
        suite.ancestry(class).classes.iter().map(of_class).find(|it| !it.is_empty())
    }

    /// What they put there, `None` aside.
    fn field(self, class: Definition<'a>, name: &'a [u8]) -> Option<Referent<'a>> {
        let assignments = self.assignments(class, name)?;
        self.package.resolver.budget.spend(assignments.len());
        if let Some(declared) =
            assignments.iter().find_map(|it| self.annotation(it.child(Field::Type)?))
        {
            return Some(declared);
        }
        let values = assignments.iter().filter_map(|it| it.child(Field::Right));
        agreed(values.filter(|it| it.kind() != Kind::None).map(|it| self.expression(it)))
    }

    pub(super) fn call(self, callee: Referent<'a>) -> Option<Referent<'a>> {
        let callee = match callee {
            Referent::Definition(callee) => callee,
            Referent::Imported(maker) | Referent::Made(maker) => {
                return Some(Referent::Made(maker));
            }
            _ => return None,
        };
        if callee.is_class() {
            return Some(Referent::Instance(callee));
        }
        match (callee.node().is_generator(), callee.node().is_async()) {
            // What `with` makes of it is asked of the function.
            (true, _) => callee
                .node()
                .has_decorator(b"contextmanager")
                .then_some(Referent::Definition(callee)),
            (false, true) => Some(Referent::Coroutine(callee)),
            (false, false) => self.result(callee),
        }
    }

    /// What `with` binds.
    pub(super) fn entered(self, manager: Referent<'a>) -> Option<Referent<'a>> {
        match manager {
            Referent::Definition(generator) => self.given(generator, Kind::Yield),
            Referent::Made(_) => Some(manager),
            Referent::Instance(class) => {
                let names = [&b"__enter__"[..], b"__aenter__"];
                let method =
                    names.into_iter().find_map(|it| self.package.suite.method(class, it))?;
                let result = self.result(method)?;
                // A base's method returns `self`, which is of the subclass.
                Some(if Some(&result) == method.class().map(Referent::Instance).as_ref() {
                    manager
                } else {
                    result
                })
            }
            _ => None,
        }
    }

    /// What a function returns, once it has been awaited if need be.
    pub(super) fn result(self, function: Definition<'a>) -> Option<Referent<'a>> {
        let declared = function.node().child(Field::ReturnType).and_then(|it| self.annotation(it));
        declared.or_else(|| self.given(function, Kind::ReturnStatement))
    }

    /// What all of a function's `return`s or `yield`s give, `None` aside.
    pub(super) fn given(self, function: Definition<'a>, kind: Kind) -> Option<Referent<'a>> {
        self.package.resolver.budget.spend(function.node().size() / 8);
        let own =
            function.node().child(Field::Body)?.descendants_outside(|it| it.kind().is_function());
        let values = own.filter(|it| it.kind() == kind).filter_map(Node::first_child);
        let mut values = values.filter(|it| it.kind() != Kind::None).map(|it| self.expression(it));
        let first = values.next()??;
        values.try_fold(first, |one, other| self.either(one, other?))
    }

    /// What two referents both are. For objects of two classes, that is the nearest base of both.
    fn either(self, one: Referent<'a>, other: Referent<'a>) -> Option<Referent<'a>> {
        let (&Referent::Instance(one), &Referent::Instance(other)) = (&one, &other) else {
            return (one == other).then_some(one);
        };
        let [own, others] = [one, other].map(|it| self.package.suite.ancestry(it));
        own.classes.iter().find(|it| others.classes.contains(it)).copied().map(Referent::Instance)
    }

    /// An object of the one class that an annotation names, which may be optional or quoted.
    pub(super) fn annotation(self, code: Node<'a>) -> Option<Referent<'a>> {
        let outside_brackets =
            |text: &'a [u8]| text.split(|&byte| byte == b'[').next().unwrap_or_default();
        let text = code.text();
        let is_optional = outside_brackets(text).ends_with(b"Optional");
        let text = if is_optional { text.get(outside_brackets(text).len() + 1..)? } else { text };
        let mut options = text.split(|&byte| byte == b'|').map(outside_brackets);
        let is_none = |option: &&[u8]| crate::source::words(option).eq([b"None"]);
        let only = options.find(|it| !is_none(it)).filter(|_| options.all(|it| is_none(&it)))?;
        let mut parts = crate::source::words(only);
        let mut found = match parts.next()? {
            b"Self" => Referent::Definition(Definition::around(code)?.class()?),
            first => self
                .deeper()?
                .meaning(self.package.resolver.global_in_project(code.module(), first)?)?,
        };
        for part in parts {
            found = self.member(found, part)?;
        }
        match found {
            Referent::Definition(class) if class.is_class() => Some(Referent::Instance(class)),
            _ => None,
        }
    }
}

/// The assignments and declarations of an attribute, in a class's body and through `self`.
fn assignments_to<'a>(class: Definition<'a>, name: &[u8]) -> Vec<Node<'a>> {
    let assignment = |word: Node<'a>| {
        let target = word.parent().filter(|_| word.field() == Field::Attribute).unwrap_or(word);
        let is_own = match target.child(Field::Object) {
            Some(owner) => {
                Definition::around(owner)?.parameters().first()?.name.text() == owner.text()
            }
            None => target.scope() == class.node(),
        };
        target
            .parent()
            .filter(|it| is_own && it.kind() == Kind::Assignment && target.field() == Field::Left)
    };
    class.node().tokens_with(name).filter_map(assignment).collect()
}
