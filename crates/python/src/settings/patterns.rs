//! The patterns with which pytest's settings pick paths and names.

use std::path::Path;

use glob::Pattern;

/// As Python's `fnmatch`: `*` crosses folders, and a malformed pattern is plain text.
pub(crate) fn fnmatch(pattern: &str) -> Pattern {
    let mut single = pattern.to_owned();
    while single.contains("**") {
        single = single.replace("**", "*");
    }
    Pattern::new(&single).or_else(|_| Pattern::new(&Pattern::escape(pattern))).unwrap_or_default()
}

/// Matches a path's last part or, if it has a `/`, the end of the path.
pub(super) struct PathPattern(pub(super) Pattern);

impl PathPattern {
    pub(super) fn new(pattern: &str) -> Self {
        let is_relative = pattern.contains('/') && !pattern.starts_with('/');
        Self(fnmatch(&if is_relative { format!("*/{pattern}") } else { pattern.to_owned() }))
    }

    pub(super) fn matches(&self, path: &Path) -> bool {
        let is_whole = self.0.as_str().contains('/');
        let text = if is_whole { path.as_os_str() } else { path.file_name().unwrap_or_default() };
        self.0.matches(&text.to_string_lossy())
    }
}

pub(super) enum NameFilter {
    Prefix(String),
    Glob(Pattern),
}

impl NameFilter {
    pub(super) fn new(text: &str) -> Self {
        let prefix = text.trim_end_matches('*');
        if prefix.contains(['*', '?', '[']) {
            Self::Glob(fnmatch(text))
        } else {
            Self::Prefix(prefix.into())
        }
    }

    pub(super) fn matches(&self, name: &[u8]) -> bool {
        match self {
            Self::Prefix(prefix) => name.starts_with(prefix.as_bytes()),
            Self::Glob(glob) => glob.matches(&String::from_utf8_lossy(name)),
        }
    }
}

/// Whether a pattern matches the path or a folder that it is in.
pub(super) fn covers(patterns: &[Pattern], path: &Path) -> bool {
    patterns.iter().any(|pattern| path.ancestors().any(|part| pattern.matches_path(part)))
}
