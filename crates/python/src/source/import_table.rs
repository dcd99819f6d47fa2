//! Every import of a file, read once.

use std::ops::Range;

use super::Source;
use super::imports::{self, Import};

/// Some bytes of the file.
type Span = Range<u32>;

/// An [`Import`] that doesn't borrow the text.
struct Stored {
    line: u32,
    level: u32,
    /// Indices into the table's `parts`.
    module: Range<u32>,
    member: Option<Span>,
    alias: Option<Span>,
    bound_name: Span,
}

#[derive(Default)]
pub(super) struct ImportTable {
    /// In source order.
    all: Vec<Stored>,
    parts: Vec<Span>,
    /// Indices into `all`, by line and then by the name that is bound.
    by_name: Vec<u32>,
}

impl ImportTable {
    pub(super) fn new(source: &Source) -> Self {
        let mut table = Self::default();
        for line in (0..source.lines.len()).filter(|&line| source.may_import(line)) {
            let text = &source.text[source.lines[line].range()];
            let later = source.later_statements(&source.lines[line]).into_iter();
            for statement in [text].into_iter().chain(later.map(|it| &text[it])) {
                for import in imports::read(statement) {
                    table.add(&source.text, line, &import);
                }
            }
        }
        table.by_name = (0..table.all.len() as u32).collect();
        table.by_name.sort_by_key(|&index| table.all[index as usize].key(source));
        table
    }

    fn add(&mut self, text: &[u8], line: usize, import: &Import) {
        let span = |part: &[u8]| {
            let start = part.as_ptr().addr() - text.as_ptr().addr();
            start as u32..(start + part.len()) as u32
        };
        let first = self.parts.len() as u32;
        self.parts.extend(import.module.iter().map(|part| span(part)));
        self.all.push(Stored {
            line: line as u32,
            level: import.level as u32,
            module: first..self.parts.len() as u32,
            member: import.member.map(span),
            alias: import.alias.map(span),
            // Broken code may import no name at all.
            bound_name: if import.bound_name().is_empty() {
                0..0
            } else {
                span(import.bound_name())
            },
        });
    }
}

impl Stored {
    fn key<'s>(&self, source: &'s Source) -> (usize, &'s [u8]) {
        (self.line as usize, source.spanned(&self.bound_name))
    }
}

impl Source {
    fn spanned(&self, span: &Span) -> &[u8] {
        &self.text[span.start as usize..span.end as usize]
    }

    fn restored(&self, import: &Stored) -> Import<'_> {
        let Range { start, end } = import.module;
        let parts = &self.import_table().parts[start as usize..end as usize];
        Import {
            level: import.level as usize,
            module: parts.iter().map(|part| self.spanned(part)).collect(),
            member: import.member.as_ref().map(|it| self.spanned(it)),
            alias: import.alias.as_ref().map(|it| self.spanned(it)),
        }
    }

    /// Every import in the file, at any depth.
    pub(crate) fn imports(&self) -> impl Iterator<Item = Import<'_>> {
        self.imports_on(0..self.lines.len())
    }

    /// The imports on some logical lines.
    pub(crate) fn imports_on(&self, lines: Range<usize>) -> impl Iterator<Item = Import<'_>> {
        let all = &self.import_table().all;
        let later = &all[all.partition_point(|it| (it.line as usize) < lines.start)..];
        later
            .iter()
            .take_while(move |it| (it.line as usize) < lines.end)
            .map(|it| self.restored(it))
    }

    /// The imports on a line that bind a name, in source order.
    pub(crate) fn imports_binding<'s>(
        &'s self,
        line: usize,
        name: &[u8],
    ) -> impl Iterator<Item = Import<'s>> {
        let table = self.import_table();
        let stored = |&index: &u32| &table.all[index as usize];
        let first = table.by_name.partition_point(|it| stored(it).key(self) < (line, name));
        let later = table.by_name[first..].iter().map(stored);
        later.take_while(move |it| it.key(self) == (line, name)).map(|it| self.restored(it))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imports_are_found_by_line_and_name() {
        let source = Source::of("import z, a.b\nif x: from ..p import b as z, c; import q as z");
        let z: Vec<_> = source.imports_binding(1, b"z").collect();
        assert_eq!(
            z,
            [imports::read(b"from ..p import b as z"), imports::read(b"import q as z")].concat()
        );
        assert_eq!(source.imports_on(0..1).collect::<Vec<_>>(), imports::read(b"import z, a.b"));
        assert_eq!(source.imports().count(), 5);
    }
}
