//! Edits that add whole lines, with the file's own indentation and line ends.

use bstr::ByteSlice;
use testvet_python::Module;

use crate::check::finding::Edit;

/// A physical line, in parts.
struct Line<'m> {
    start: usize,
    indentation: &'m [u8],
    /// Where its line end starts.
    end: usize,
    line_end: &'m [u8],
}

fn line_at(module: &Module, offset: usize) -> Line<'_> {
    let number = module.line_index().line_of(offset);
    let ending = |number| {
        let text = &module.text()[module.line_range(number)];
        &text[text.find_byteset("\r\n").unwrap_or(text.len())..]
    };
    let range = module.line_range(number);
    let text = &module.text()[range.clone()];
    // The last line may have no line end of its own.
    let line_end = [ending(number), ending(1), b"\n"]
        .into_iter()
        .find(|ending| !ending.is_empty())
        .unwrap_or_default();
    let indentation = &text[..text.find_not_byteset(" \t\x0c").unwrap_or(text.len())];
    Line { start: range.start, indentation, end: range.end - ending(number).len(), line_end }
}

pub(crate) fn starts_line(module: &Module, offset: usize) -> bool {
    let line = line_at(module, offset);
    line.start + line.indentation.len() == offset
}

/// Adds a line above the code at `offset`, if that starts its line.
pub(crate) fn line_before(module: &Module, offset: usize, text: &[u8]) -> Option<Edit> {
    let line = line_at(module, offset);
    starts_line(module, offset).then(|| {
        Edit::new(module, line.start..line.start, [line.indentation, text, line.line_end].concat())
    })
}

/// Adds a line below some code, indented as its start is.
pub(crate) fn line_after(module: &Module, code: std::ops::Range<usize>, text: &[u8]) -> Edit {
    let (first, last) = (line_at(module, code.start), line_at(module, code.end));
    Edit::new(module, last.end..last.end, [last.line_end, first.indentation, text].concat())
}
