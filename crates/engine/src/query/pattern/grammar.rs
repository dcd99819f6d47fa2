//! The names of the kinds and fields in Python's grammar.

use std::ops::Range;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use testvet_python::{FieldId, KindId, language};

use crate::problem::suggestion;
use crate::query::tokens::Mistake;

static LANGUAGE: LazyLock<tree_sitter::Language> = LazyLock::new(language);

pub(super) const SEE_TREE: &str = "`testvet tree FILE` shows the kinds and fields in some code";

fn unknown(what: &str, name: &str, span: &Range<usize>, known: Vec<&str>) -> Mistake {
    let help = suggestion(name, known).unwrap_or_else(|| SEE_TREE.to_owned());
    Mistake::new(span, format!("unknown {what} `{name}`")).with_help(help)
}

pub(super) fn field(name: &str, span: &Range<usize>) -> Result<FieldId, Mistake> {
    let fields =
        (1..=LANGUAGE.field_count() as u16).filter_map(|id| LANGUAGE.field_name_for_id(id));
    LANGUAGE
        .field_id_for_name(name)
        .map(FieldId)
        .ok_or_else(|| unknown("field", name, span, fields.collect()))
}

fn kind(name: &str, is_named: bool, span: &Range<usize>) -> Result<KindId, Mistake> {
    static KINDS: LazyLock<FxHashMap<(&str, bool), KindId>> = LazyLock::new(|| {
        let visible = (0..LANGUAGE.node_kind_count() as u16)
            .filter(|&id| LANGUAGE.node_kind_is_visible(id) || LANGUAGE.node_kind_is_supertype(id));
        let names = visible
            .chain([u16::MAX])
            .map(KindId)
            .map(|id| (name_of(id), !is_token(id) || LANGUAGE.node_kind_is_supertype(id.0)));
        names.map(|it| (it, KindId(LANGUAGE.id_for_node_kind(it.0, it.1)))).collect()
    });
    if let Some(&id) = KINDS.get(&(name, is_named)) {
        return Ok(id);
    }
    let ids = (0..LANGUAGE.node_kind_count() as u16).filter(|&id| LANGUAGE.node_kind_is_named(id));
    let known = ids.filter_map(|id| LANGUAGE.node_kind_for_id(id)).collect();
    Err(unknown("node kind", name, span, known))
}

pub(super) fn named_kind(name: &str, span: &Range<usize>) -> Result<KindId, Mistake> {
    kind(name, true, span)
}

pub(super) fn token_kind(text: &str, span: &Range<usize>) -> Result<KindId, Mistake> {
    kind(text, false, span)
}

pub(super) fn supertype(name: &str) -> Option<KindId> {
    static ALL: LazyLock<Vec<(&str, KindId)>> = LazyLock::new(|| {
        LANGUAGE.supertypes().iter().map(|&id| (name_of(KindId(id)), KindId(id))).collect()
    });
    ALL.iter().find(|it| it.0 == name).map(|it| it.1)
}

pub(super) fn name_of(kind: KindId) -> &'static str {
    LANGUAGE.node_kind_for_id(kind.0).unwrap_or_default()
}

/// Whether it is a keyword or punctuation.
pub(super) fn is_token(kind: KindId) -> bool {
    !LANGUAGE.node_kind_is_named(kind.0)
}

pub(super) fn field_name(field: FieldId) -> &'static str {
    LANGUAGE.field_name_for_id(field.0.get()).unwrap_or_default()
}
