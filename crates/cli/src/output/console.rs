//! Standard output and error, and text that is safe to write to them.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use miette::Severity;
use testvet_engine::{Location, Problem};

use super::Snippet;
use crate::Status;

/// Whether a character could drive a terminal or reorder the text around it.
pub(crate) fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Users' text on one line, with control characters spelt out.
pub(crate) fn clean(text: &str) -> String {
    let mut cleaned = String::with_capacity(text.len());
    for character in text.chars() {
        if is_control(character) {
            cleaned.extend(character.escape_default());
        } else {
            cleaned.push(character);
        }
    }
    cleaned
}

/// The same, keeping line ends and tabs.
pub(crate) fn clean_lines(text: &str) -> String {
    let line = |line: &str| line.split('\t').map(clean).collect::<Vec<_>>().join("\t");
    text.replace("\r\n", "\n").split('\n').map(line).collect::<Vec<_>>().join("\n")
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A path from a folder, with `/`.
pub(crate) fn relative(path: &Path, folder: &Path) -> String {
    let relative =
        pathdiff::diff_paths(path, folder).filter(|relative| !relative.as_os_str().is_empty());
    relative.as_deref().unwrap_or(path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

pub(crate) struct Console {
    pub(crate) working_directory: PathBuf,
    is_diverted: bool,
    is_quiet: bool,
    failure: Option<io::Error>,
}

impl Console {
    pub(crate) fn new(working_directory: PathBuf) -> Self {
        Self { working_directory, is_diverted: false, is_quiet: false, failure: None }
    }

    /// Sends all later output to standard error.
    pub(crate) fn divert_to_stderr(&mut self) {
        self.is_diverted = true;
    }

    /// Drops all later notes.
    pub(crate) fn be_quiet(&mut self) {
        self.is_quiet = true;
    }

    pub(crate) fn shown_path(&self, path: &Path) -> String {
        let shown = clean(&relative(path, &self.working_directory));
        // GitHub obeys a line that starts with `::`, and a path may start a line.
        if shown.trim_start().starts_with("::") { format!("./{shown}") } else { shown }
    }

    pub(crate) fn place(&self, location: &Location) -> String {
        let Location { path, start, .. } = location;
        format!("{}:{}:{}", self.shown_path(path), start.line, start.column)
    }

    /// Prints text that is already clean. Colours are dropped off a terminal and under `NO_COLOR`.
    pub(crate) fn print(&mut self, text: impl AsRef<str>) {
        let text = text.as_ref().as_bytes();
        let result = if self.is_diverted {
            anstream::stderr().write_all(text)
        } else {
            anstream::stdout().write_all(text)
        };
        self.failure = self.failure.take().or(result.err());
    }

    pub(crate) fn print_bytes(&mut self, bytes: &[u8]) {
        self.failure = self.failure.take().or(io::stdout().write_all(bytes).err());
    }

    /// Prints source exactly for a file or a pipe, and cleaned for a terminal.
    pub(crate) fn print_source(&mut self, source: &[u8]) {
        if io::stdout().is_terminal() {
            self.print(clean_lines(&String::from_utf8_lossy(source)));
        } else {
            self.print_bytes(source);
        }
    }

    /// One line on standard error, unless the run is quiet.
    pub(crate) fn note(&self, text: &str) {
        if !self.is_quiet {
            let _ = writeln!(io::stderr(), "{}", clean(text));
        }
    }

    pub(crate) fn problems(&self, problems: &[Problem]) {
        for problem in problems {
            self.problem(problem);
        }
    }

    pub(crate) fn problem(&self, problem: &Problem) {
        let path = problem
            .path
            .as_ref()
            .map(|path| format!("{}: ", self.shown_path(path)))
            .unwrap_or_default();
        let mut text = match &problem.location {
            Some(location) => Snippet {
                severity: Severity::Error,
                message: &format!("{path}{}", problem.message),
                location,
            }
            .render(self),
            None => format!("error: {path}{}\n", clean_lines(problem.message.trim_end())),
        };
        text.extend(problem.help.iter().map(|help| format!("  help: {}\n", clean(help))));
        let _ = anstream::stderr().write_all(text.as_bytes());
    }

    /// A reader that stopped early, as `head` does, is no error.
    pub(crate) fn finish(mut self, status: Status) -> Status {
        let failure = self.failure.take().or(io::stdout().flush().err());
        let Some(error) = failure.filter(|error| error.kind() != io::ErrorKind::BrokenPipe) else {
            return status;
        };
        self.problem(&Problem::new(format!("cannot write the output: {error}")));
        Status::Trouble
    }
}
