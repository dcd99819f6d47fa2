//! The syntax tree that queries see, as text.

use std::fmt::Write;
use std::path::Path;

use bstr::ByteSlice;
use testvet_python::{Kind, Module};

use crate::problem::Problem;
use crate::workspace::Workspace;

impl Workspace {
    /// One named node a line, with its field, its position and, for a leaf, its text.
    pub fn syntax_tree(&self, path: &Path) -> Result<String, Problem> {
        let refused = |refusal| Problem::in_file(path, refusal);
        let source = self.settings_for(path)?.files.read(path).map_err(refused)?;
        let module = Module::parse(source.into()).map_err(refused)?;
        let mut cursor = module.tree_sitter_root().walk();
        let (mut text, mut depth) = (String::new(), 0);
        loop {
            let raw = cursor.node();
            if let Some(node) = module.node_for(raw)
                && (raw.is_named() || cursor.field_name().is_some())
            {
                let field =
                    cursor.field_name().map(|field| format!("{field}: ")).unwrap_or_default();
                let kind = if node.kind() == Kind::Error {
                    "(ERROR)".to_owned()
                } else if raw.is_named() {
                    format!("({})", raw.kind())
                } else {
                    format!("\"{}\"", raw.kind())
                };
                let (start, end) =
                    (module.position(node.range().start), module.position(node.range().end));
                let leaf = if raw.is_named() && raw.child_count() == 0 {
                    format!(" {:?}", node.text().as_bstr())
                } else {
                    String::new()
                };
                let _ = writeln!(
                    text,
                    "{:depth$}{field}{kind} {}:{}-{}:{}{leaf}",
                    "", start.line, start.column, end.line, end.column
                );
            }
            if cursor.goto_first_child() {
                depth += 2;
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return Ok(text);
                }
                depth -= 2;
            }
        }
    }
}
