//! Reads import statements from their text, so that a file's helpers are known without parsing it.

use super::first_word;
use super::tokens::tokens;

/// One name that an import statement binds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Import<'a> {
    /// The leading dots of a relative import.
    pub(crate) level: usize,
    pub module: Vec<&'a [u8]>,
    /// What `from` takes out of the module, which may be `*`.
    pub member: Option<&'a [u8]>,
    pub alias: Option<&'a [u8]>,
}

impl<'a> Import<'a> {
    pub fn bound_name(&self) -> &'a [u8] {
        self.alias.or(self.member).or(self.module.first().copied()).unwrap_or_default()
    }

    pub fn is_star(&self) -> bool {
        self.member == Some(b"*")
    }
}

pub(crate) fn starts_import(text: &[u8]) -> bool {
    matches!(text.first(), Some(b'i' | b'f' | b'l'))
        && matches!(first_word(text), b"import" | b"from" | b"lazy")
}

/// The imports of the statement that `text` starts with; none if it is another kind of statement.
pub(crate) fn read(text: &[u8]) -> Vec<Import<'_>> {
    if !starts_import(text) {
        return Vec::new();
    }
    let words: Vec<_> =
        tokens(text).map(|token| token.text).take_while(|&word| word != b";").collect();
    let (source, names) = match words.strip_prefix(&[b"lazy".as_slice()]).unwrap_or(&words) {
        [b"import", names @ ..] => (None, names),
        [b"from", rest @ ..] => match rest.iter().position(|&word| word == b"import") {
            Some(keyword) => (Some(&rest[..keyword]), &rest[keyword + 1..]),
            None => return Vec::new(),
        },
        _ => return Vec::new(),
    };
    let level = source.map_or(0, |source| source.iter().take_while(|&&word| word == b".").count());
    let imports = names.split(|&word| word == b",").filter_map(|name| {
        let name = without_punctuation(name);
        let (path, alias) = match name.as_slice() {
            [] => return None,
            [path @ .., b"as", alias] => (path, Some(*alias)),
            path => (path, None),
        };
        Some(match source {
            Some(source) => Import {
                level,
                module: without_punctuation(source),
                member: Some(path.first()?),
                alias,
            },
            None => Import { level, module: path.to_vec(), member: None, alias },
        })
    });
    imports.collect()
}

fn without_punctuation<'a>(words: &[&'a [u8]]) -> Vec<&'a [u8]> {
    words.iter().copied().filter(|&word| !matches!(word, b"." | b"(" | b")")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_form() {
        let bound = |text: &'static str| {
            read(text.as_bytes()).iter().map(Import::bound_name).collect::<Vec<_>>()
        };
        assert_eq!(bound("import a.b, c as d; import e"), [b"a", b"d"]);
        assert_eq!(bound("lazy from ..a.b import (c,  # x, y\n d as e,)"), [b"c", b"e"]);
        assert!(bound("lazy = 1").is_empty());
        assert_eq!(
            read(b"from ..a import *"),
            [Import { level: 2, module: vec![b"a"], member: Some(b"*"), alias: None }]
        );
    }
}
