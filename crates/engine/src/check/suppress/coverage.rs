//! The code that a comment covers, and which comments cover a place.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::ops::Range;

use bstr::ByteSlice;
use testvet_python::Source;

pub(super) struct Blocks<'m> {
    source: &'m Source,
    /// For each logical line, the lines of its statement: decorators, header and block.
    extents: OnceCell<Vec<Range<usize>>>,
}

impl<'m> Blocks<'m> {
    pub(super) fn new(source: &'m Source) -> Self {
        Self { source, extents: OnceCell::new() }
    }

    /// The statement that a comment is in or after, or else the next one.
    pub(super) fn covered_by(&self, comment: &Range<usize>) -> Range<usize> {
        let source = self.source;
        let is_on = |line: usize| {
            let gap = source.text().get(source.logical_lines()[line].range().end..comment.start);
            gap.is_none_or(|gap| gap.find_byteset("\r\n").is_none())
        };
        let line = match source.logical_line_at(comment.start) {
            Some(previous) if is_on(previous) => previous,
            Some(previous) => previous + 1,
            None => 0,
        };
        let extent = self.extents.get_or_init(|| extents(source)).get(line);
        extent.map_or(0..0, |lines| source.span_of_lines(lines.clone()))
    }
}

fn extents(source: &Source) -> Vec<Range<usize>> {
    let lines = source.logical_lines();
    let decorates_next = |line: usize| {
        source.text()[lines[line].range()].starts_with(b"@")
            && lines.get(line + 1).is_some_and(|next| next.depth == lines[line].depth)
    };
    let mut extents = vec![0..0; lines.len()];
    for line in (0..lines.len()).rev() {
        let mut end = line + 1;
        if decorates_next(line) {
            end = extents[end].end;
        }
        // Each statement of the block is stepped over whole.
        while lines.get(end).is_some_and(|inner| inner.depth > lines[line].depth) {
            end = extents[end].end;
        }
        extents[line] = line..end;
    }
    for line in 1..lines.len() {
        if decorates_next(line - 1) {
            extents[line].start = extents[line - 1].start;
        }
    }
    extents
}

/// Ranges of which any two are nested or apart, as statements are.
pub(super) struct Spans(Vec<Span>);

struct Span {
    range: Range<usize>,
    /// The index of the nearest span around it.
    outer: Option<usize>,
    was_hit: bool,
}

/// By their starts, and outer ones first.
fn order(range: &Range<usize>) -> (usize, Reverse<usize>) {
    (range.start, Reverse(range.end))
}

impl Spans {
    pub(super) fn new(mut ranges: Vec<Range<usize>>) -> Self {
        ranges.sort_by_key(order);
        ranges.dedup();
        let mut spans: Vec<Span> = Vec::new();
        for range in ranges {
            let mut outer = spans.len().checked_sub(1);
            while let Some(index) = outer
                && spans[index].range.end <= range.start
            {
                outer = spans[index].outer;
            }
            spans.push(Span { range, outer, was_hit: false });
        }
        Self(spans)
    }

    /// Whether any span holds an offset. Each one that does is marked.
    pub(super) fn hit(&mut self, offset: usize) -> bool {
        let mut is_held = false;
        let mut next = self.0.partition_point(|span| span.range.start <= offset).checked_sub(1);
        while let Some(index) = next {
            let span = &mut self.0[index];
            if span.range.contains(&offset) {
                (span.was_hit, is_held) = (true, true);
            }
            next = span.outer;
        }
        is_held
    }

    pub(super) fn was_hit(&self, range: &Range<usize>) -> bool {
        let found = self.0.binary_search_by_key(&order(range), |span| order(&span.range));
        found.is_ok_and(|index| self.0[index].was_hit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_statement_has_its_decorators_and_its_block() {
        let code = "class A:\n  @a\n  @b\n  def f():\n    if x:\n      y\n    z\n  w\n@last\n";
        let source = Source::new(Default::default(), code.into()).unwrap();
        assert_eq!(extents(&source), [0..8, 1..7, 1..7, 1..7, 4..6, 5..6, 6..7, 7..8, 8..9]);
    }

    #[test]
    fn an_offset_hits_every_span_around_it_and_no_other() {
        let ranges = [0..20, 0..5, 6..12, 7..9, 6..12, 30..40];
        let mut spans = Spans::new(ranges.to_vec());
        assert!(!spans.hit(25));
        assert!(spans.hit(10));
        assert_eq!(ranges.map(|it| spans.was_hit(&it)), [true, false, true, false, true, false]);
    }
}
