//! What a check returns.

use std::ops::Range;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use testvet_python::{Digest, Module, Position, Source, digest_of, words};

use crate::location::Location;
use crate::rule::{Rule, Severity};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Finding {
    pub rule: String,
    pub severity: Severity,
    pub message: String,
    pub help: String,
    /// Always in the checked file.
    pub location: Location,
    /// The chain that leads to the site, and where the values in it were built.
    pub related: Vec<Related>,
    /// The line of another file that has the mistake, to which the checks of many files may lead.
    pub shared_site: Option<Location>,
    pub fix: Option<Fix>,
    /// An edit that hides this finding with a comment.
    pub suppression: Option<Edit>,
    pub(crate) identity: Identity,
    /// Of the body of its definition, by which it is recognised under another name, or else of itself.
    pub(crate) body: Digest,
    /// Tells it from an identical one in its function.
    pub(crate) line_above: Digest,
    /// Of each site that it stands for. One call of a helper may lead to several.
    pub(crate) sites: Vec<Digest>,
    /// The findings that it stands for too. A change may have brought only one of those.
    pub(crate) merged: Vec<Finding>,
    /// Any like it in its file would be merged with it, so which of them is shown depends on the others.
    pub(crate) is_of_a_group: bool,
    /// Its site's value in words, for a query that asks for that. Each value gets a finding.
    #[serde(skip)]
    pub(crate) value: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Related {
    pub message: String,
    pub location: Location,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Fix {
    pub title: String,
    pub is_safe: bool,
    /// In source order, all in the checked file.
    pub edits: Vec<Edit>,
    /// The name that it gives a definition, which no other fix of the same pass may take.
    pub(crate) defines: Option<Vec<u8>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    pub start: Position,
    pub end: Position,
    pub text: Vec<u8>,
    pub(crate) range: Range<usize>,
    /// It only adds or removes lines, so another such edit may touch it.
    pub(crate) is_of_whole_lines: bool,
}

impl Edit {
    pub(crate) fn new(source: &Source, range: Range<usize>, text: Vec<u8>) -> Self {
        let (start, end) = (source.position(range.start), source.position(range.end));
        Self { start, end, text, range, is_of_whole_lines: false }
    }

    pub(crate) fn of_whole_lines(self) -> Self {
        Self { is_of_whole_lines: true, ..self }
    }
}

/// What a finding is recognised by once its lines have moved. Baselines store it, so it must never
/// change.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Identity {
    /// The definitions around it, such as `TestPool.test_size`.
    pub(crate) scope: String,
    /// Its code, without anything that a formatter changes.
    pub(crate) code: String,
}

/// Longer code is cut to this many bytes, and followed by its hash.
const MAX_CODE: usize = 100;

impl Identity {
    fn new(module: &Module, range: Range<usize>) -> Self {
        let scope = module.definitions_around(range.start).join(&b'.').to_str_lossy().into_owned();
        let mut code = module.without_comments(range);
        code.retain(|&byte| !byte.is_ascii_whitespace() && byte != b'\\');
        let mut code =
            code.replace(",)", ")").replace(",]", "]").replace(",}", "}").replace("'", "\"");
        if code.len() > MAX_CODE {
            let hash = sha1_smol::Sha1::from(&code).hexdigest();
            code = [&code[..MAX_CODE], b"#", &hash.as_bytes()[..8]].concat();
        }
        Self { scope, code: code.to_str_lossy().into_owned() }
    }

    /// A formatter puts brackets around a value that it wraps, and takes them away again.
    pub(crate) fn differs_only_in_brackets(&self, other: &Self) -> bool {
        let starts = [self, other].map(|it| &it.code.as_bytes()[..it.code.len().min(MAX_CODE)]);
        let [one, another] = starts.map(|it| it.replace("(", "").replace(")", ""));
        let is_cut = self.code.len().max(other.code.len()) > MAX_CODE;
        if starts[0] == starts[1] {
            return false;
        }
        // Of long code, only the start can be compared.
        if is_cut { one.starts_with(&another) || another.starts_with(&one) } else { one == another }
    }
}

/// The same for code whatever its layout.
pub(super) fn digest_of_words(code: &[u8]) -> Digest {
    let operators = code.iter().filter(|it| b"=!<>+-*/%&|^~".contains(it));
    digest_of((Vec::from_iter(words(code)), Vec::from_iter(operators)))
}

impl Finding {
    pub(crate) fn new(
        rule: &Rule,
        module: &Module,
        range: Range<usize>,
        message: String,
        help: String,
    ) -> Self {
        let code = &module.text()[range.clone()];
        let line_above = module.logical_line_at(range.start).and_then(|it| it.checked_sub(1));
        let above = line_above.map_or(0..0, |it| module.logical_lines()[it].range());
        Self {
            rule: rule.id.clone(),
            severity: rule.severity,
            message,
            help,
            identity: Identity::new(module, range.clone()),
            body: digest_of_words(module.body_around(range.start).map_or(code, |it| it.text())),
            line_above: digest_of_words(&module.text()[above]),
            sites: vec![digest_of_words(code)],
            location: Location::in_module(module, range),
            related: Vec::new(),
            shared_site: None,
            merged: Vec::new(),
            is_of_a_group: false,
            value: None,
            fix: None,
            suppression: None,
        }
    }

    /// Whether an entry for another test of its file, which may be gone, was about the same mistake.
    pub(crate) fn takes_over_from(&self, other: &Identity) -> bool {
        let is_alike = |own: &Identity| match self.shared_site {
            // Each test may give the helper other arguments.
            Some(_) => own.code.split('(').next() == other.code.split('(').next(),
            None => own.code == other.code,
        };
        [self].into_iter().chain(&self.merged).any(|it| is_alike(&it.identity))
    }

    /// The same for this finding wherever its lines move in its file. Identical defects in one
    /// function share it.
    pub fn fingerprint(&self) -> String {
        sha1_smol::Sha1::from([&*self.rule, &self.identity.scope, &self.identity.code].join("\n"))
            .hexdigest()
    }
}
