//! Any bytes as a test file: the scanner, the parser, every rule and every fix.

#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use testvet_engine::{ConfigSource, Options, Workspace, fix_until_stable};

static WORKSPACE: LazyLock<Workspace> = LazyLock::new(|| {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let packs = top.join("rules").read_dir().unwrap().map(|pack| pack.unwrap().path());
    let files = packs.chain([top.join("models")]).flat_map(|folder| folder.read_dir().unwrap());
    let mut options = Options::default();
    options.built_in_rules = files
        .map(|file| ("rule", &*std::fs::read_to_string(file.unwrap().path()).unwrap().leak()))
        .collect();
    options.config = ConfigSource::None;
    options.selection.select = Some(vec!["all".into()]);
    let workspace = Workspace::new(options);
    // Each later view then finds the rules compiled.
    workspace.rules(Path::new("/")).unwrap();
    workspace
});

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    let path = Path::new("/no-such-folder/test_fuzz.py");
    let check = |texts| Vec::from_iter(WORKSPACE.with_texts(texts).check(path));
    fix_until_stable(check([(path.to_owned(), source.to_vec())].into()), true, check);
});
