//! Which of the project's functions and classes some code, or a dotted name, stands for.

use super::Package;
use super::referent::Referent;
use crate::project::names::{NamePattern, QualifiedName};
use crate::project::{Resolver, Sought};
use crate::pytest::Subject;
use crate::syntax::{Definition, Field, Node};
use crate::truth::Truth;

impl<'a> Package<'_, 'a> {
    /// The function or class that some code, or a dotted string, names.
    pub fn definition_of(self, code: Node<'a>) -> Option<Definition<'a>> {
        match self.infer().target(code)? {
            Referent::Definition(found) => Some(found),
            Referent::Instance(class) if code.field() == Field::Function => {
                self.suite.method(class, b"__call__")
            }
            _ => None,
        }
    }

    /// The same for a name that starts at one of the project's modules.
    pub(crate) fn definition_named(self, name: &QualifiedName) -> Option<Definition<'a>> {
        self.named(name)?.definition()
    }

    /// The dotted name of the module, or of the thing from outside the project, that some code gives.
    pub(crate) fn import_behind(self, code: Node<'a>) -> Option<QualifiedName> {
        match self.infer().expression(code)? {
            Referent::Imported(found) => Some(QualifiedName::imported(&found.path)),
            _ => None,
        }
    }

    /// The class of the object that a name of the project's stands for.
    pub(crate) fn class_named(self, name: &QualifiedName) -> Option<Definition<'a>> {
        self.named(name)?.class_of_instance()
    }

    /// A method of what calling one of the project's functions or classes gives.
    pub(crate) fn method_of_result(
        self,
        maker: &QualifiedName,
        name: &'a [u8],
    ) -> Option<Definition<'a>> {
        self.infer().member(self.infer().call(self.named(maker)?)?, name)?.definition()
    }

    /// For a method of an object that a module of the project makes, its name in the object's class.
    pub(crate) fn method_of_class(self, name: &QualifiedName) -> Option<QualifiedName> {
        let (method, owner) = name.parts.split_last()?;
        match self.named(&QualifiedName { parts: owner.to_vec(), ..*name })? {
            Referent::Made(class) => {
                Some(QualifiedName::imported(&[&class.path[..], b".", method].concat()))
            }
            Referent::Instance(class) => {
                let method = self.suite.method(class, self.resolver.project.keep(method))?;
                Some(QualifiedName::defined(self.resolver.project, method.node()))
            }
            _ => None,
        }
    }

    /// Whether the project only hands on a name of the standard library's.
    pub(crate) fn is_standard_name(self, name: &QualifiedName) -> bool {
        matches!(self.named(name), Some(Referent::Imported(it)) if it.place.is_none() && it.is_standard())
    }

    pub(crate) fn is_module_or_class(self, name: &QualifiedName) -> bool {
        match self.named(name) {
            Some(Referent::Imported(module)) => module.place.is_some(),
            Some(Referent::Definition(found)) => found.is_class(),
            _ => false,
        }
    }

    /// Whether a name of the project's is surely one of Python's own containers.
    pub(crate) fn is_container(self, name: &QualifiedName) -> bool {
        match self.named(name) {
            Some(Referent::Container) => true,
            Some(Referent::Made(maker)) => {
                matches!(maker.last_part(), b"list" | b"set" | b"dict")
                    || maker.path.starts_with(b"collections.")
            }
            _ => false,
        }
    }

    fn named(self, name: &QualifiedName) -> Option<Referent<'a>> {
        let Resolver { project, checked, .. } = self.resolver;
        project.named(checked.path(), name.parts.first()?)?.place?;
        self.infer().dotted(&name.parts.join(&b'.'))
    }

    /// The function or class that is the attribute of `owner` which a string names.
    pub fn member_of(self, owner: Node<'a>, name: Node<'a>) -> Option<Definition<'a>> {
        let name = self.resolver.project.keep(&name.string()?);
        self.infer().member(self.infer().expression(owner)?, name)?.definition()
    }

    pub fn class_of(self, code: Node<'a>) -> Option<Definition<'a>> {
        self.infer().expression(code)?.class_of_instance()
    }

    /// Whether code is reached from what a call of one of some names from outside the project gave.
    pub fn is_made_by(self, code: Node<'a>, names: &[NamePattern]) -> Truth {
        match self.infer().expression(code) {
            Some(Referent::Made(maker)) => QualifiedName::imported(&maker.path).matches_any(names),
            _ => Truth::Unknown,
        }
    }

    /// The fixture that gives a function's parameter its value.
    pub(super) fn fixture_for(
        self,
        function: Definition<'a>,
        parameter: Node<'a>,
    ) -> Option<Definition<'a>> {
        let suite = self.suite;
        if !suite.is_followed(function)
            || !matches!(suite.supplier(function, parameter)?, crate::Supplier::Fixture)
        {
            return None;
        }
        let levels = suite.levels(Subject::of(function));
        levels.definitions(parameter.text()).map(|it| it.function).find(|&it| it != function)
    }

    /// Whether a file other than the checked one has a name in some way.
    pub fn is_elsewhere(self, name: &[u8], sought: Sought) -> bool {
        let project = self.resolver.project;
        project.is_in_other_file(project.path(), name, sought)
    }

    /// Whether an attribute's owner lacks it, which is known only of the project's modules and classes.
    pub fn is_undefined(self, attribute: Node<'a>) -> Option<bool> {
        let name = attribute.child(Field::Attribute)?.text();
        let (is_defined, is_all_seen) = match self
            .infer()
            .expression(attribute.child(Field::Object)?)?
        {
            Referent::Imported(owner) => {
                let module = self.resolver.project.module_of(&owner)?;
                // One branch alone, such as an optional import, may not have run.
                if let [only] = module.root().binders(name).collect::<Vec<_>>()[..]
                    && only.is_conditional()
                {
                    return only.is_for_type_checkers().then_some(true);
                }
                let defines = |name| self.resolver.global_in_project(module, name).is_some();
                (defines(name), !defines(b"__getattr__") && module.star_imports().next().is_none())
            }
            Referent::Definition(class) => {
                (self.suite.member(class, name).is_some(), self.suite.ancestry(class).is_all_seen())
            }
            _ => return None,
        };
        if is_defined || is_all_seen { Some(!is_defined) } else { None }
    }
}
