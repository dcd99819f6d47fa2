//! Reads the text of a comment.

use std::borrow::Cow;

use bstr::ByteSlice;
use testvet_python::is_word_byte;

/// `testvet: ignore[a, b]`, or the same with `ignore-file`.
pub(super) struct Directive {
    /// In lower case. There are none if the comment is malformed.
    pub(super) ids: Vec<String>,
    pub(super) is_for_file: bool,
}

/// A comment without the no-break spaces that one pasted from a web page may have.
pub(super) fn plain(comment: &[u8]) -> Cow<'_, [u8]> {
    if comment.is_ascii() { comment.into() } else { comment.replace("\u{a0}", " ").into() }
}

/// One comment may hold several tools' notes, each after its own `#`.
pub(super) fn notes(comment: &[u8]) -> impl Iterator<Item = &[u8]> {
    comment.split(|&byte| byte == b'#').skip(1)
}

fn after<'t>(text: &'t [u8], word: &str) -> Option<&'t [u8]> {
    let (start, rest) = text.trim_ascii_start().split_at_checked(word.len())?;
    if start.eq_ignore_ascii_case(word.as_bytes()) { Some(rest) } else { None }
}

pub(super) fn has_marker(note: &[u8], marker: &str) -> bool {
    let Some(rest) = after(note, marker) else { return false };
    rest.first().is_none_or(|&next| !is_word_byte(next) && next != b'-')
}

pub(super) fn directive(note: &[u8]) -> Option<Directive> {
    let rest = after(after(after(note, "testvet")?, ":")?, "ignore")?;
    let for_file = after(rest, "-file");
    let mut ids = Vec::new();
    if let Some(bracketed) = after(for_file.unwrap_or(rest), "[")
        && let Some((list, _)) = bracketed.split_once_str("]")
    {
        ids.extend(list.split_str(",").map(|id| id.trim_ascii().to_str_lossy().to_lowercase()));
        ids.retain(|id| !id.is_empty());
    }
    Some(Directive { ids, is_for_file: for_file.is_some() })
}
