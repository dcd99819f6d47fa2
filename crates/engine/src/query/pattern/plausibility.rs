//! Checks a pattern against Python's grammar, far more quickly than compiling it would.

use std::collections::HashMap;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use testvet_python::{FieldId, Kind, NODE_TYPES};

use super::grammar::{SEE_TREE, field_name, is_token, name_of};
use super::{Element, Form, NodeTest};
use crate::query::tokens::Mistake;

/// The parser never sees these, or they are Python 2's.
const NEVER_IN_A_TREE: [&str; 5] =
    ["comment", "line_continuation", "print_statement", "exec_statement", "chevron"];

/// Every node has its fields in this order, which the grammar's own description doesn't give.
/// Fields that aren't here may come anywhere.
const FIELD_ORDER: [&[&str]; 9] = [
    &["name", "type_parameters", "parameters", "superclasses", "return_type", "body"],
    &["left", "type", "operator", "right", "body", "alternative"],
    &["condition", "consequence", "body", "alternative"],
    &["function", "arguments"],
    &["object", "attribute"],
    &["name", "type", "value", "subscript"],
    &["name", "alias"],
    &["module_name", "name"],
    &["operator", "argument"],
];

#[derive(Deserialize)]
struct NodeType {
    #[serde(rename = "type")]
    name: String,
    named: bool,
    #[serde(default)]
    fields: HashMap<String, Holds>,
    children: Option<Holds>,
    #[serde(default)]
    subtypes: Vec<NodeType>,
}

#[derive(Deserialize)]
struct Holds {
    multiple: bool,
    required: bool,
    types: Vec<NodeType>,
}

fn node_type(name: &str) -> Option<&'static NodeType> {
    static TYPES: LazyLock<FxHashMap<String, NodeType>> = LazyLock::new(|| {
        let all: Vec<NodeType> =
            serde_json::from_str(NODE_TYPES).expect("the grammar describes itself in JSON");
        all.into_iter().filter(|it| it.named).map(|it| (it.name.clone(), it)).collect()
    });
    TYPES.get(name)
}

fn impossible(element: &Element) -> Mistake {
    Mistake::new(&element.span, "Python's grammar never has this here, so the pattern can't match")
        .with_help(SEE_TREE.to_owned())
}

fn allows(types: &[NodeType], wanted: &str) -> bool {
    types.iter().any(|it| {
        it.name == wanted
            || it.named && node_type(&it.name).is_some_and(|it| allows(&it.subtypes, wanted))
    })
}

pub(super) fn check(element: &Element) -> Result<(), Mistake> {
    if let Form::Node { test: NodeTest::Kind(kind), children, absent, supertype, .. } =
        &element.form
    {
        let name = name_of(*kind);
        let is_named = !is_token(*kind);
        if is_named && NEVER_IN_A_TREE.contains(&name) {
            let message = format!("the tree has no `{name}` nodes, so the pattern can't match");
            return Err(Mistake::new(&element.span, message)
                .with_help("`#comment?` reads a statement's comments".to_owned()));
        }
        if supertype
            .and_then(|it| node_type(name_of(it)))
            .is_some_and(|it| !allows(&it.subtypes, name))
        {
            return Err(impossible(element));
        }
        if is_named && let Some(parent) = node_type(name) {
            let is_required = |field: &FieldId| {
                parent.fields.get(field_name(*field)).is_some_and(|it| it.required)
            };
            if absent.iter().any(is_required) {
                return Err(impossible(element));
            }
            check_children(parent, children)?;
        }
    }
    // What is optional, or one option of several, doesn't keep the rest from matching.
    let mut results = element.parts().iter().filter(|it| !it.quantifier.is_optional).map(check);
    match &element.form {
        Form::Choice(_) => results.reduce(|first, later| first.or(later)).unwrap_or(Ok(())),
        _ => results.try_for_each(|it| it),
    }
}

fn check_children(parent: &NodeType, children: &[Element]) -> Result<(), Mistake> {
    let mut earlier: Vec<&str> = Vec::new();
    for child in children {
        let field = child.field.map(field_name);
        if !may_hold(parent, child, field) {
            return Err(impossible(child));
        }
        let (Some(field), false) = (field, child.quantifier.is_optional) else { continue };
        let is_repeat =
            earlier.contains(&field) && parent.fields.get(field).is_some_and(|it| !it.multiple);
        let comes_first = |order: &&[&str]| {
            let position = order.iter().position(|&it| it == field);
            position
                .is_some_and(|position| order[position + 1..].iter().any(|it| earlier.contains(it)))
        };
        if is_repeat || FIELD_ORDER.iter().any(comes_first) {
            return Err(impossible(child));
        }
        earlier.push(field);
    }
    Ok(())
}

fn may_hold(parent: &NodeType, child: &Element, field: Option<&str>) -> bool {
    let places: Vec<&Holds> = match field {
        Some(field) => parent.fields.get(field).into_iter().collect(),
        None => parent.fields.values().chain(&parent.children).collect(),
    };
    match &child.form {
        // One option that can match is enough for the pattern to be of use.
        Form::Choice(options) => {
            options.iter().any(|it| may_hold(parent, it, it.field.map(field_name).or(field)))
        }
        Form::Group(parts) => parts.iter().all(|it| may_hold(parent, it, it.field.map(field_name))),
        Form::Node { test: NodeTest::Kind(kind), .. } => {
            kind.kind() == Kind::Error
                // The description leaves out keywords and punctuation that are in no field.
                || is_token(*kind) && field.is_none()
                || places.iter().any(|it| allows(&it.types, name_of(*kind)))
        }
        Form::Node { test: NodeTest::Any, .. } if field.is_none() => true,
        Form::Node { .. } => !places.is_empty(),
    }
}
