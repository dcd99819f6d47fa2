//! The record of what a check has read or looked for.

use std::ffi::OsString;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_64;

use super::Files;
use super::search::Scope;

/// Stands for a value. Two values that differ have the same one only by a rare chance.
pub type Digest = u64;

pub fn digest_of(value: impl Hash) -> Digest {
    let mut bytes = Bytes::default();
    value.hash(&mut bytes);
    bytes.finish()
}

/// An answer that many checks are given, so that its digest is worth keeping.
pub(super) struct Digested<T> {
    pub(super) value: T,
    pub(super) digest: Digest,
}

impl<T: Hash> Digested<T> {
    pub(super) fn new(value: T) -> Self {
        Self { digest: digest_of(&value), value }
    }
}

/// Hashing them all at once is far quicker than piece by piece.
#[derive(Default)]
struct Bytes(SmallVec<[u8; 512]>);

impl Hasher for Bytes {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        xxh3_64(&self.0)
    }
}

/// All that a check can ask of the disk. "There is no such file" is an answer like any other.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Question {
    Text {
        file: OsString,
    },
    /// Its role, its conftests and pytest's settings for it.
    Surroundings {
        file: OsString,
    },
    /// The files of the suite that a helper leads to.
    Leads {
        file: OsString,
    },
    OwnRunner {
        file: OsString,
    },
    NamedInJobs {
        file: OsString,
    },
    /// Where an import leads from a folder.
    Import {
        folder: OsString,
        dotted: Vec<u8>,
    },
    Submodule {
        folder: OsString,
        name: Vec<u8>,
    },
    OwnPackage {
        folder: OsString,
        name: Vec<u8>,
    },
    /// The names of a folder's Python files.
    Listing {
        folder: OsString,
    },
    /// Whether a search of the suite still goes through the file in which it found something.
    Searched {
        scope: Scope,
        file: OsString,
    },
    /// All that a search went through to find nothing.
    Suite(Scope),
}

/// Each question that a check asked, with the digest of its answer.
pub type Reads = Vec<(Question, Digest)>;

impl Files {
    /// The digest of what a check would be told now.
    pub fn answer(&self, question: &Question) -> Digest {
        match question {
            Question::Text { file } => self.digest(file.as_ref()),
            Question::Surroundings { file } => self.surroundings(file.as_ref()).digest,
            Question::Leads { file } => self.leads(file.as_ref()).digest,
            Question::OwnRunner { file } => digest_of(self.has_own_runner(file.as_ref())),
            Question::NamedInJobs { file } => digest_of(self.is_named_in_jobs(file.as_ref())),
            Question::Import { folder, dotted } => self.loaded_by(folder.as_ref(), dotted).digest,
            Question::Submodule { folder, name } => {
                digest_of(self.submodule(folder.as_ref(), name))
            }
            Question::OwnPackage { folder, name } => {
                digest_of(self.is_own_package(folder.as_ref(), name))
            }
            Question::Listing { folder } => digest_of(self.python_files_in(folder.as_ref())),
            Question::Searched { scope, file } => digest_of(self.is_searched(scope, file.as_ref())),
            Question::Suite(scope) => self.suite_digest(scope),
        }
    }
}
