//! The TOML files that hold rules and configuration.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use testvet_python::Overlay;

use crate::location::Location;
use crate::problem::{Problem, suggestion};

/// A string from a TOML file, with where it is.
pub(crate) type Text = toml::Spanned<String>;

/// A TOML file that a user wrote, kept so that problems can point into it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Document {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
}

/// Rule and configuration files are written by hand.
const MAX_DOCUMENT_SIZE: u64 = 1 << 20;

/// Where rules and configuration are read from.
#[derive(Clone, Copy)]
pub(crate) enum Texts<'t> {
    Disk,
    /// The disk, less some files and with others.
    Overlaid {
        overlay: &'t Overlay,
        absent: &'t HashSet<PathBuf>,
    },
}

impl Texts<'_> {
    pub(crate) fn has(self, path: &Path) -> bool {
        match self {
            Self::Disk => path.is_file(),
            Self::Overlaid { overlay, absent } => {
                overlay.contains_key(path) || !absent.contains(path) && path.is_file()
            }
        }
    }

    /// Empty if it can't be read.
    pub(crate) fn bytes(self, path: &Path) -> Vec<u8> {
        match self {
            Self::Overlaid { overlay, .. } if overlay.contains_key(path) => overlay[path].clone(),
            _ => std::fs::read(path).unwrap_or_default(),
        }
    }

    pub(crate) fn read(self, path: &Path) -> Result<Document, Problem> {
        if let Self::Overlaid { overlay, .. } = self
            && let Some(text) = overlay.get(path)
        {
            return Ok(Document::new(path.to_owned(), &String::from_utf8_lossy(text)));
        }
        Document::read(path)
    }
}

impl Document {
    /// Every run loads the built-in files, most of which is examples. Those come last.
    pub(crate) fn without_examples(&self) -> Self {
        let end = bstr::ByteSlice::find(self.text.as_bytes(), "\n[[example]]");
        Self::new(self.path.clone(), &self.text[..end.unwrap_or(self.text.len())])
    }

    pub(crate) fn new(path: PathBuf, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        // Every run loads the built-in files, and a search for one byte is much the quicker.
        let text = if text.contains('\r') { text.replace("\r\n", "\n") } else { text.to_owned() };
        Self { path, text }
    }

    fn read(path: &Path) -> Result<Self, Problem> {
        let unreadable = |error| Problem::in_file(path, format!("cannot read the file: {error}"));
        if path.metadata().map_err(unreadable)?.len() > MAX_DOCUMENT_SIZE {
            return Err(Problem::in_file(
                path,
                format!("the file is larger than the limit of {MAX_DOCUMENT_SIZE} bytes"),
            ));
        }
        let bytes = std::fs::read(path).map_err(unreadable)?;
        let text = str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0'));
        let text = text.ok_or_else(|| {
            Problem::in_file(path, "the file is not UTF-8, which TOML requires; save it as UTF-8")
        })?;
        Ok(Self::new(path.to_owned(), text))
    }

    pub(crate) fn parse<T: serde::de::DeserializeOwned>(&self) -> Result<T, Problem> {
        toml::from_str(&self.text).map_err(|error| {
            // serde says "unknown field `a`, expected one of `b`, `c`".
            let mut names = error.message().split('`').skip(1).step_by(2);
            let is_unknown = error.message().starts_with("unknown");
            let help = match names.next() {
                Some(wrong) if is_unknown => suggestion(wrong, names),
                _ if error.message() == "invalid type: map, expected a sequence" => {
                    Some("a table that may be repeated has double brackets: `[[name]]`".to_owned())
                }
                _ => None,
            };
            let message = error
                .message()
                .replace("unknown field", "unknown key")
                .replace("missing field", "missing key");
            self.problem(error.span().unwrap_or_default(), message).with_help(help)
        })
    }

    pub(crate) fn location(&self, span: Range<usize>) -> Location {
        Location::in_text(&self.path, self.text.as_bytes(), span)
    }

    pub(crate) fn problem(&self, span: Range<usize>, message: impl ToString) -> Problem {
        Problem::new(message).at(self.location(span))
    }

    /// A problem at the first string of the file that its message quotes, if there is one.
    pub(crate) fn problem_with_string(&self, message: String) -> Problem {
        let span_of = |text: &str| {
            let found =
                ['"', '\''].iter().find_map(|it| self.text.find(&format!("{it}{text}{it}")))?;
            Some(found..found + text.len() + 2)
        };
        match message.split('`').skip(1).step_by(2).find_map(span_of) {
            Some(span) => self.problem(span, message),
            None => Problem::in_file(&self.path, message),
        }
    }

    /// Where a part of a string's value is in the file. With escapes in it, that is the whole
    /// string.
    pub(crate) fn span_within(&self, string: &Text, part: Range<usize>) -> Range<usize> {
        let whole = string.span();
        match self.text.get(whole.clone()).and_then(|written| written.find(string.get_ref())) {
            Some(quotes) => whole.start + quotes + part.start..whole.start + quotes + part.end,
            None => whole,
        }
    }
}
