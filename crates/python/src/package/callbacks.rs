//! What a function of the project does with a callback.

use super::Package;
use crate::syntax::{Field, Kind, Node};

impl<'a> Package<'_, 'a> {
    /// Where the callee calls an argument, if it does nothing else with it but ask whether it is there.
    pub fn calls_of(self, argument: Node<'a>) -> Option<Vec<Node<'a>>> {
        let given =
            argument.parent().filter(|it| it.kind() == Kind::KeywordArgument).unwrap_or(argument);
        let list = given.parent().filter(|it| it.kind() == Kind::ArgumentList)?;
        let function = self
            .definition_of(list.parent()?.child(Field::Function)?)
            .filter(|it| !it.is_class())?;
        let mut parameters =
            function.parameters().into_iter().skip(usize::from(function.takes_self()));
        let parameter = match given.child(Field::Name).filter(|_| given != argument) {
            Some(keyword) => parameters.find(|it| it.name.text() == keyword.text())?,
            None => parameters.nth(list.children().position(|it| it == given)?)?,
        };
        let body = function.node().child(Field::Body)?;
        let mut calls = Vec::new();
        for name in
            body.descendants().filter(|it| it.is_read() && it.text() == parameter.name.text())
        {
            let parent = name.parent()?;
            let is_asked = name.field() == Field::Condition
                || matches!(parent.kind(), Kind::ComparisonOperator | Kind::NotOperator);
            match name.field() {
                Field::Function => calls.push(parent),
                _ if is_asked => {}
                _ => return None,
            }
        }
        Some(calls)
    }
}
