//! Whether an identifier is read or bound, and what binds it. One that is bound is a *binder*.

use super::{Field, Kind, Node};
use crate::source::Import;

impl<'a> Node<'a> {
    /// For a binder, the import that it is the name of.
    pub(crate) fn import(self) -> Option<&'a Import> {
        self.module().imports_in(self.range()).first()
    }

    /// For a binder, the value in `name = value`.
    pub(crate) fn assigned_value(self) -> Option<Self> {
        let mut value = self.parent_of_kind(Kind::Assignment)?;
        while value.kind() == Kind::Assignment {
            value = value.child(Field::Right)?;
        }
        Some(value)
    }

    /// For a function's variable that is bound only once, the value in `name = value`.
    pub(crate) fn only_value(self) -> Option<Self> {
        let mut binders = self.local_binders();
        let (Some(only), None) = (binders.next(), binders.next()) else { return None };
        only.assigned_value()
    }

    /// What `target = value` or `target += value` assigns to.
    pub(crate) fn assignment_target(self) -> Option<Self> {
        let assigns = matches!(self.kind(), Kind::Assignment | Kind::AugmentedAssignment);
        self.child(Field::Left).filter(|_| assigns)
    }

    /// The owner and the name in `owner.name = value` or `setattr(owner, "name", value)`.
    pub(crate) fn assigned_attribute(self) -> Option<(Self, &'a [u8])> {
        if self.is_call_of(b"setattr") {
            return self.argument("", Some(0)).zip(self.argument("", Some(1))?.verbatim_string());
        }
        let target = self.assignment_target()?;
        Some((target.child(Field::Object)?, target.child(Field::Attribute)?.text()))
    }

    /// Whether it is `owner[key] = value`, or that with `+=`.
    pub(crate) fn assigns_an_item(self) -> bool {
        self.assignment_target().is_some_and(|it| it.kind() == Kind::Subscript)
    }

    /// The `name` in `owner.name`, or for an alias, that in `from module import name as alias`. For any
    /// other code, its whole text.
    pub fn last_name(self) -> &'a [u8] {
        if self.kind() != Kind::Identifier {
            return self.child(Field::Attribute).unwrap_or(self).text();
        }
        let is_the_import = |_: &&[u8]| self.local_binders().all(|it| it.import().is_some());
        self.module().member_imported_as(self.text()).filter(is_the_import).unwrap_or(self.text())
    }

    /// For a binder, whether it is a function's parameter.
    pub(crate) fn is_parameter(self) -> bool {
        self.ancestors().any(|it| it.field() == Field::Parameters)
    }

    /// Whether it is a variable that is read, as opposed to an attribute or a keyword.
    pub fn is_read(self) -> bool {
        let is_label = match self.parent().map(Node::kind) {
            Some(Kind::Attribute) => self.field() == Field::Attribute,
            Some(Kind::KeywordArgument) => self.field() == Field::Name,
            Some(Kind::DottedName | Kind::AliasedImport) => true,
            _ => false,
        };
        self.kind() == Kind::Identifier && !is_label && !self.is_target()
    }

    /// Whether an identifier is being bound, not read.
    pub(crate) fn is_target(self) -> bool {
        let Some(parent) = self.parent() else { return false };
        match parent.kind() {
            Kind::Assignment
            | Kind::AugmentedAssignment
            | Kind::ForStatement
            | Kind::ForInClause => self.field() == Field::Left,
            Kind::FunctionDefinition
            | Kind::ClassDefinition
            | Kind::NamedExpression
            | Kind::DefaultParameter
            | Kind::TypedDefaultParameter => self.field() == Field::Name,
            Kind::Parameters
            | Kind::LambdaParameters
            | Kind::TypedParameter
            | Kind::AsPatternTarget
            | Kind::SplatPattern => true,
            Kind::ExceptClause => self.field() == Field::Alias,
            Kind::AsPattern => parent.first_child() != Some(self),
            // A bare name in a `case` captures, unless it is the class in `Point(...)`.
            Kind::DottedName => {
                let mut around = parent.ancestors().take_while(|it| !it.is_statement());
                parent.range() == self.range()
                    && parent.parent().is_some_and(|it| it.kind() != Kind::ClassPattern)
                    && around.any(|it| it.kind() == Kind::CasePattern)
            }
            Kind::PatternList
            | Kind::TuplePattern
            | Kind::ListPattern
            | Kind::ListSplatPattern
            | Kind::DictionarySplatPattern
            | Kind::Tuple
            | Kind::List
            | Kind::ListSplat
            | Kind::ParenthesizedExpression => parent.is_target(),
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::syntax::Module;

    #[test]
    fn an_alias_has_its_members_name_unless_a_variable_hides_it() {
        let module = Module::of("from mock import patch as p\np()\ndef f(p):\n    p()\n");
        let reads = module.root().descendants().filter(|it| it.is_read());
        assert_eq!(Vec::from_iter(reads.map(|it| it.last_name())), [&b"patch"[..], b"p"]);
    }
}
