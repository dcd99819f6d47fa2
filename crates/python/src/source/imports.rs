//! Reads import statements from their tokens, so that a file's helpers are known before any parse.

use super::tokens::{Token, tokens};
use super::{Source, first_word};

/// One name that an import statement binds.
#[derive(Debug)]
pub(crate) struct Import {
    /// As it is written, with the leading dots of a relative import.
    pub(crate) module: Vec<u8>,
    /// What `from` takes out of the module, which may be `*`.
    pub(crate) member: Option<Vec<u8>>,
    pub(crate) alias: Option<Vec<u8>>,
    /// Where the bound name is written.
    pub(crate) offset: usize,
}

impl Import {
    pub(crate) fn bound_name(&self) -> &[u8] {
        self.alias.as_deref().or(self.member.as_deref()).unwrap_or(first_word(&self.module))
    }

    pub(crate) fn is_star(&self) -> bool {
        self.member.as_deref() == Some(b"*")
    }
}

pub(super) fn read_all(source: &Source) -> Vec<Import> {
    let keywords = memchr::memmem::find_iter(source.text(), b"import");
    let mut lines: Vec<_> = keywords.map(|at| source.logical_span_at(at)).collect();
    lines.dedup();
    let mut imports = Vec::new();
    for line in lines {
        let all: Vec<_> = tokens(&source.text()[line.clone()]).collect();
        // A line may hold several statements, as in `if a: import b; import c`.
        for statement in all.split(|it| it.depth == 0 && matches!(it.text, b":" | b";")) {
            read_statement(statement, line.start, &mut imports);
        }
    }
    imports
}

fn read_statement(statement: &[Token], line_start: usize, imports: &mut Vec<Import>) {
    let Some(keyword) = statement.iter().position(|it| it.text == b"import") else { return };
    let joined = |tokens: &[Token]| tokens.iter().flat_map(|it| it.text).copied().collect();
    let from = statement[..keyword].iter().position(|it| it.text == b"from");
    let names = statement[keyword + 1..].split(|it| matches!(it.text, b"," | b"(" | b")"));
    for name in names.filter(|name| !name.is_empty()) {
        let (path, alias) = match name {
            [path @ .., keyword, alias] if keyword.text == b"as" => (path, Some(alias)),
            path => (path, None),
        };
        imports.push(Import {
            module: joined(from.map_or(path, |from| &statement[from + 1..keyword])),
            member: from.map(|_| joined(path)),
            alias: alias.map(|it| it.text.to_vec()),
            offset: line_start + alias.unwrap_or(&name[0]).start,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(code: &str) -> Vec<String> {
        let describe = |import: &Import| {
            assert!(code.as_bytes()[import.offset..].starts_with(import.bound_name()));
            let member = import.member.as_deref().unwrap_or(b"-");
            String::from_utf8([&import.module, member, import.bound_name()].join(&b' ')).unwrap()
        };
        Source::of(code).imports().iter().map(describe).collect()
    }

    #[test]
    fn reads_every_form() {
        assert_eq!(described("import a.b, c as d; import e"), ["a.b - a", "c - d", "e - e"]);
        assert_eq!(
            described("lazy from ..a.b import (c,  # x, y\n d as e,)"),
            ["..a.b c c", "..a.b d e"]
        );
        assert_eq!(described("if x: from . import *"), [". * *"]);
        assert!(described("important = 'import a'  # import b").is_empty());
    }
}
