//! A function's parameters.

use super::{Field, Kind, Node};

/// A parameter in a function's definition.
pub(crate) struct Parameter<'a> {
    pub(crate) name: Node<'a>,
    pub(crate) default: Option<Node<'a>>,
    pub(crate) kind: ParameterKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ParameterKind {
    Positional(usize),
    KeywordOnly,
    OtherPositional(usize),
    OtherKeywords,
}

pub(crate) fn parameters(function: Node<'_>) -> Vec<Parameter<'_>> {
    let mut parameters = Vec::new();
    let mut is_keyword_only = false;
    for node in function.child(Field::Parameters).into_iter().flat_map(Node::children) {
        let bare = if node.kind() == Kind::TypedParameter {
            node.first_child().unwrap_or(node)
        } else {
            node.name()
        };
        let kind = match bare.kind() {
            Kind::Identifier if is_keyword_only => Some(ParameterKind::KeywordOnly),
            Kind::Identifier => Some(ParameterKind::Positional(parameters.len())),
            Kind::ListSplatPattern => Some(ParameterKind::OtherPositional(parameters.len())),
            Kind::DictionarySplatPattern => Some(ParameterKind::OtherKeywords),
            _ => None,
        };
        is_keyword_only |= matches!(bare.kind(), Kind::ListSplatPattern | Kind::KeywordSeparator);
        let name = bare.first_child().unwrap_or(bare);
        parameters.extend(kind.map(|kind| Parameter {
            name,
            default: node.child(Field::Value),
            kind,
        }));
    }
    parameters
}
