//! A file's blocks, and its functions and classes at every depth.

use std::ops::Range;

use super::Source;
use super::tag::Tag;

/// Definitions are numbered in source order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct DefinitionId(u32);

impl DefinitionId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// Where a `def` or `class` statement is.
pub(crate) struct Extent {
    pub(crate) is_class: bool,
    /// Its logical lines, from its first decorator to the end of its body.
    pub(crate) lines: Range<usize>,
    pub(crate) header: usize,
    /// The lexeme of its name.
    pub(crate) name: usize,
    /// The function or class that it is in.
    pub(crate) parent: Option<DefinitionId>,
}

#[derive(Clone, Copy)]
struct Nesting {
    /// The header of the block that the line is in.
    header: Option<u32>,
    /// The first later line that is not indented under it.
    end: u32,
    scope: Option<DefinitionId>,
}

pub(crate) struct Outline {
    definitions: Vec<Extent>,
    lines: Vec<Nesting>,
}

impl Outline {
    pub(super) fn new(source: &Source) -> Self {
        let lexemes = source.lexemes();
        let count = source.lines.len();
        let mut outline = Self { definitions: Vec::new(), lines: Vec::with_capacity(count) };
        // The lines that later ones may be indented under, each with the scope of its block.
        let mut open: Vec<(usize, Option<DefinitionId>)> = Vec::new();
        let mut first_decorator = None;
        for (index, line) in source.lines.iter().enumerate() {
            while let Some((ended, _)) = open.pop_if(|it| source.lines[it.0].depth >= line.depth) {
                outline.lines[ended].end = index as u32;
            }
            let header = open.last().map(|&(header, _)| header as u32);
            let mut scope = open.last().and_then(|&(_, scope)| scope);
            outline.lines.push(Nesting { header, end: count as u32, scope });

            let own = lexemes.of_line(index);
            let keyword = own.start + usize::from(lexemes.tag(own.start) == Tag::Async);
            let (tag, name) = (lexemes.tag(keyword), keyword + 1);
            let is_named = name < own.end && lexemes.tag(name) == Tag::Name;
            if is_named && matches!(tag, Tag::Def | Tag::Class) {
                let parent = scope.replace(DefinitionId(outline.definitions.len() as u32));
                let lines = first_decorator.unwrap_or(index)..index;
                let is_class = tag == Tag::Class;
                outline.definitions.push(Extent { is_class, lines, header: index, name, parent });
            }
            first_decorator = if tag == Tag::At { first_decorator.or(Some(index)) } else { None };
            open.push((index, scope));
        }
        for definition in &mut outline.definitions {
            definition.lines.end = outline.lines[definition.header].end as usize;
        }
        outline
    }

    pub(crate) fn get(&self, id: DefinitionId) -> &Extent {
        &self.definitions[id.index()]
    }

    pub(crate) fn ids(&self) -> impl ExactSizeIterator<Item = DefinitionId> + use<> {
        (0..self.definitions.len() as u32).map(DefinitionId)
    }

    /// The definitions whose headers are among some lines.
    pub(crate) fn within(&self, lines: Range<usize>) -> impl Iterator<Item = DefinitionId> + use<> {
        let first_from = |line| self.definitions.partition_point(|it| it.header < line) as u32;
        (first_from(lines.start)..first_from(lines.end)).map(DefinitionId)
    }

    /// The definition that has this line as its header or as a decorator.
    pub(crate) fn headed_by(&self, line: usize) -> Option<DefinitionId> {
        let index = self.definitions.partition_point(|definition| definition.header < line);
        let definition = self.definitions.get(index)?;
        if definition.lines.start <= line { Some(DefinitionId(index as u32)) } else { None }
    }

    /// The innermost function or class whose indented body holds the line.
    pub(crate) fn scope_of(&self, line: usize) -> Option<DefinitionId> {
        self.lines[line].scope
    }

    pub(crate) fn header_above(&self, line: usize) -> Option<usize> {
        self.lines[line].header.map(|header| header as usize)
    }

    /// The first later line that is not indented under this one.
    pub(crate) fn end_of_block(&self, line: usize) -> usize {
        self.lines[line].end as usize
    }

    /// Whether the line is under an `if`, `try` or other block within its own scope.
    pub(crate) fn is_conditional(&self, line: usize) -> bool {
        self.header_above(line) != self.scope_of(line).map(|scope| self.get(scope).header)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn definitions_know_their_lines_and_parents() {
        let source = Source::of("class C:\n @d\n async def f():\n  def g(): x\nif a:\n def h(): y");
        let outline = source.outline();
        let describe = |id| {
            let Extent { lines, header, parent, .. } = outline.get(id);
            (lines.clone(), parent.map(DefinitionId::index), outline.is_conditional(*header))
        };
        assert_eq!(
            outline.ids().map(describe).collect::<Vec<_>>(),
            [
                (0..4, None, false),
                (1..4, Some(0), false),
                (3..4, Some(1), false),
                (5..6, None, true)
            ]
        );
    }
}
