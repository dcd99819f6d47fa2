//! Any bytes as a rule file: it is loaded and, if that works, run on its own examples.

#![no_main]

use std::io::Write;

use testvet_engine::{Options, Workspace};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(text).unwrap();
    let _ = Workspace::new(Options::default()).test_rules(&[file.path().to_owned()]);
});
