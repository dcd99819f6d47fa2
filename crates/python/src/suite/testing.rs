//! A small project in a temporary folder, for tests.

use std::sync::Arc;

use super::Suite;
use crate::limits::Effort;
use crate::semantic::{Definition, Files};

/// Calls `test` with the model for the first of some files.
pub(crate) fn with_suite<T>(files: &[(&str, &str)], test: impl FnOnce(Suite) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [&[(".git/HEAD", "")], files].concat() {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let all = Files::new(folder.path().to_owned(), Vec::new(), u32::MAX, Arc::default());
    let checked = all.read(&folder.path().join(files[0].0)).unwrap();
    test(Suite::new(&all, &checked, &Effort::default()))
}

/// The first definition with this name in the checked file.
pub(crate) fn definition<'a>(suite: &Suite<'a>, name: &str) -> Definition<'a> {
    Definition::all_in(suite.resolver.checked).find(|it| it.name() == name.as_bytes()).unwrap()
}
