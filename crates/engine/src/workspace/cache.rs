//! Results kept between runs.
//!
//! One file holds the results under one set of settings, and is named by their digest. Each result
//! comes with what its check read, and is used only while all of that is the same. A cache that
//! can't be read or written is as good as none.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, SystemTime};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use testvet_python::{Digest, Files, Question, Reads, digest_of, lock};

use crate::check::checked::Checked;
use crate::problem::Problem;

/// No other file in the folder is ever touched.
const SUFFIX: &str = ".testvet-cache";
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_UNUSED: Duration = DAY.saturating_mul(30);
/// Of all the files in the folder.
const MAX_BYTES: u64 = 256 << 20;

type Read = (Question, Digest);

#[derive(Default, Serialize, Deserialize)]
struct Table {
    /// Each once, since most checks share most of theirs.
    reads: Vec<Read>,
    entries: BTreeMap<Key, Entry>,
}

/// A file, and whether the result is for an earlier commit. Either of a file's results may hold.
type Key = (OsString, bool);

#[derive(Serialize, Deserialize)]
struct Entry {
    /// Indices into the table's.
    reads: Vec<u32>,
    /// It is decoded only if it is used.
    result: Vec<u8>,
}

#[derive(Default)]
struct TableWriter {
    indices: FxHashMap<Read, u32>,
    table: Table,
}

impl TableWriter {
    fn add(&mut self, key: Key, reads: impl Iterator<Item = Read>, result: Vec<u8>) {
        let index_of = |read| {
            *self.indices.entry(read).or_insert_with_key(|read| {
                self.table.reads.push(read.clone());
                self.table.reads.len() as u32 - 1
            })
        };
        let reads = reads.map(index_of).collect();
        self.table.entries.insert(key, Entry { reads, result });
    }
}

pub(super) struct Cache {
    path: PathBuf,
    is_past: bool,
    stored: Table,
    /// For each stored read, whether its answer is still the same.
    holds: Vec<OnceLock<bool>>,
    added: Mutex<TableWriter>,
}

fn read_table(path: &Path) -> Option<Table> {
    // Opening a pipe would wait for ever.
    path.metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_BYTES)?;
    let bytes = std::fs::read(path).ok()?;
    let (checksum, body) = bytes.split_first_chunk()?;
    if Digest::from_le_bytes(*checksum) == digest_of(body) {
        postcard::from_bytes(body).ok()
    } else {
        None
    }
}

/// Another run may be reading or writing it, so it is replaced whole.
fn write_table(path: &Path, table: &Table) -> Option<()> {
    let (folder, body) = (path.parent()?, postcard::to_stdvec(table).ok()?);
    std::fs::create_dir_all(folder).ok()?;
    let mut file = tempfile::Builder::new().suffix(SUFFIX).tempfile_in(folder).ok()?;
    file.write_all(&[&digest_of(&body[..]).to_le_bytes()[..], &body].concat()).ok()?;
    file.persist(path).ok().map(drop)
}

impl Cache {
    pub(super) fn open(folder: &Path, settings: Digest, is_past: bool) -> Self {
        let path = folder.join(format!("{settings:016x}{SUFFIX}"));
        let stored = read_table(&path).unwrap_or_default();
        let holds = stored.reads.iter().map(|_| OnceLock::new()).collect();
        Self { path, is_past, stored, holds, added: Mutex::default() }
    }

    pub(super) fn get(&self, file: &Path, files: &Files) -> Option<Result<Checked, Problem>> {
        let stored = |is_past| self.stored.entries.get(&(file.into(), is_past));
        [false, true].into_iter().filter_map(stored).find_map(|entry| self.result_of(entry, files))
    }

    fn result_of(&self, entry: &Entry, files: &Files) -> Option<Result<Checked, Problem>> {
        for &index in &entry.reads {
            let (question, answer) = self.stored.reads.get(index as usize)?;
            if !self.holds[index as usize].get_or_init(|| files.answer(question) == *answer) {
                return None;
            }
        }
        postcard::from_bytes(&entry.result).ok()
    }

    pub(super) fn put(&self, file: &Path, result: &Result<Checked, Problem>, reads: Reads) {
        if let Ok(result) = postcard::to_stdvec(result) {
            lock(&self.added).add((file.into(), self.is_past), reads.into_iter(), result);
        }
    }

    pub(super) fn save(&self) {
        let mut writer = std::mem::take(&mut *lock(&self.added));
        if writer.table.entries.is_empty() {
            mark_as_used(&self.path);
            return;
        }
        for (file, entry) in &self.stored.entries {
            if !writer.table.entries.contains_key(file) && Path::new(&file.0).exists() {
                let reads =
                    entry.reads.iter().map(|&index| self.stored.reads[index as usize].clone());
                writer.add(file.clone(), reads, entry.result.clone());
            }
        }
        write_table(&self.path, &writer.table);
        if let Some(folder) = self.path.parent() {
            prune(folder, MAX_BYTES);
        }
    }
}

fn age(metadata: &std::fs::Metadata) -> Duration {
    metadata.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
}

fn mark_as_used(path: &Path) -> Option<()> {
    path.metadata().ok().filter(|it| it.is_file() && age(it) > DAY)?;
    std::fs::File::options().append(true).open(path).ok()?.set_modified(SystemTime::now()).ok()
}

/// Deletes the files that have long been unused, and the oldest of those that take too much room.
fn prune(folder: &Path, max_bytes: u64) {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let own = entries.filter(|it| it.file_name().as_encoded_bytes().ends_with(SUFFIX.as_bytes()));
    let mut files: Vec<_> = own.filter_map(|it| Some((it.metadata().ok()?, it.path()))).collect();
    files.sort_by_cached_key(|(metadata, _)| age(metadata));
    let mut bytes = 0;
    for (metadata, path) in files {
        bytes += metadata.len();
        if bytes > max_bytes || age(&metadata) > MAX_UNUSED {
            let _ = std::fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pruning_takes_the_oldest_of_its_own_files() {
        let folder = tempfile::tempdir().unwrap();
        let names = ["a.testvet-cache", "b.testvet-cache", "c.testvet-cache", "notes.txt"];
        for (name, days) in names.into_iter().zip([1, 2, 40, 40]) {
            let mut file = std::fs::File::create(folder.path().join(name)).unwrap();
            file.write_all(b"12345").unwrap();
            file.set_modified(SystemTime::now() - DAY * days).unwrap();
        }
        let left = || names.map(|name| folder.path().join(name).exists());
        prune(folder.path(), 100);
        assert_eq!(left(), [true, true, false, true]);
        prune(folder.path(), 7);
        assert_eq!(left(), [true, false, false, true]);
    }
}
