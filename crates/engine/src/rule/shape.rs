//! The part of a pattern that tree-sitter matches.

use tree_sitter::QueryErrorKind;

use super::syntax::{Mistake, Token};
use crate::problem::suggestion;

/// A capture with this prefix holds a node that must have the kind that follows it.
pub(crate) const KIND_CHECK: &str = "is.";

/// What tree-sitter is given. Captures are numbered, so that rules which match the same syntax share one.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    pub(crate) text: String,
    pub(crate) spans_definitions: bool,
}

/// Kinds that the grammar allows in so many places that tree-sitter takes about a millisecond to compile each use as a parent.
const COSTLY_PARENTS: [&str; 6] =
    ["attribute", "block", "call", "comparison_operator", "expression_statement", "not_operator"];

/// Joins a shape's words, with a wildcard in place of each costly inner parent. Its kind is checked after the match.
pub(super) fn quick_to_compile(words: &[String]) -> String {
    // With a quantifier, tree-sitter keeps only the longest match, which the wildcard could change.
    let is_quantified = words.iter().any(|word| matches!(word.as_str(), "*" | "+" | "?"));
    let mut replaced: Vec<Option<&str>> = Vec::new();
    let mut text = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let is_inner_parent = replaced.len() > 1
            && words[index - 1] == "("
            && words.get(index + 1).is_some_and(|next| next != ")");
        match word.as_str() {
            "(" => replaced.push(None),
            ")" => {
                let check = replaced.pop().flatten().map(|kind| format!(" @{KIND_CHECK}{kind}"));
                text.push(format!("){}", check.unwrap_or_default()));
                continue;
            }
            kind if is_inner_parent && !is_quantified && COSTLY_PARENTS.contains(&kind) => {
                replaced.pop();
                replaced.push(Some(kind));
                text.push("_".to_owned());
                continue;
            }
            _ => {}
        }
        text.push(word.clone());
    }
    text.join(" ")
}

/// Has tree-sitter check a shape, and points to the token that it objects to.
pub(super) fn check(words: &[String], tokens: &[Token]) -> Result<(), Mistake> {
    let language = testvet_python::language();
    let Err(error) = tree_sitter::Query::new(&language, &words.join(" ")) else { return Ok(()) };
    let mut end = 0;
    let index = words.iter().position(|word| {
        end += word.len() + 1;
        end > error.offset + 1
    });
    let token = &tokens[index.unwrap_or(tokens.len() - 1)];
    let name = token.text.trim_matches(['!', ':']);
    let kinds =
        (0..language.node_kind_count() as u16).filter(|&id| language.node_kind_is_named(id));
    let fields =
        (1..=language.field_count() as u16).filter_map(|id| language.field_name_for_id(id));
    let see_tree =
        || Some("`testvet tree FILE` shows the kinds and fields in some code".to_owned());
    let (message, help) = match error.kind {
        QueryErrorKind::NodeType => (
            format!("unknown node kind `{name}`"),
            suggestion(name, kinds.filter_map(|id| language.node_kind_for_id(id))),
        ),
        QueryErrorKind::Field => (format!("unknown field `{name}`"), suggestion(name, fields)),
        QueryErrorKind::Structure => {
            ("Python's grammar never has this here, so the pattern can't match".to_owned(), None)
        }
        _ => ("the pattern's syntax is wrong here".to_owned(), None),
    };
    Err(Mistake::new(&token.span, message).with_help(help.or_else(see_tree)))
}
