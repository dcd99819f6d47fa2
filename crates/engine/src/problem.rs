//! Something that could not be done.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::location::Location;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub message: String,
    pub help: Option<String>,
    /// The file that it concerns, as an absolute path.
    pub path: Option<PathBuf>,
    pub location: Option<Box<Location>>,
}

impl Problem {
    pub fn new(message: impl ToString) -> Self {
        Self { message: message.to_string(), help: None, path: None, location: None }
    }

    pub fn in_file(path: &Path, message: impl ToString) -> Self {
        Self { path: Some(path.to_owned()), ..Self::new(message) }
    }

    /// The same problem, at a place.
    pub(crate) fn at(self, location: Location) -> Self {
        Self { path: Some(location.path.clone()), location: Some(Box::new(location)), ..self }
    }

    pub fn with_help(self, help: impl Into<Option<String>>) -> Self {
        Self { help: help.into(), ..self }
    }
}

/// "Did you mean", for the candidate that is nearest to a wrong name, if any is near.
pub(crate) fn suggestion<S: AsRef<str>>(
    wrong: &str,
    candidates: impl IntoIterator<Item = S>,
) -> Option<String> {
    let wrong: String = wrong.to_lowercase().chars().take(100).collect();
    let scored = candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&wrong, candidate.as_ref()), candidate));
    let (_, nearest) =
        scored.filter(|(score, _)| *score > 0.75).max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(format!("did you mean `{}`?", nearest.as_ref()))
}
