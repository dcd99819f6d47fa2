//! A small project in a temporary folder, for tests.

use super::Suite;
use crate::limits::Budget;
use crate::project::{Files, Project};
use crate::syntax::Definition;

pub(crate) fn write_project(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [&[(".git/HEAD", "")], files].concat() {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

/// Calls `test` with the model for the first of some files.
pub(crate) fn with_suite<T>(files: &[(&str, &str)], test: impl FnOnce(Suite) -> T) -> T {
    let (folder, (overlay, shelf)) = (write_project(files), Default::default());
    let all = Files::new(folder.path().to_owned(), Vec::new(), u32::MAX, overlay, shelf);
    let project = Project::new(&all, &folder.path().join(files[0].0));
    test(Suite::new(&project, project.checked_module().unwrap(), &Budget::default()))
}

/// The first definition with this name in the checked file.
pub(crate) fn definition<'a>(suite: &Suite<'a>, name: &str) -> Definition<'a> {
    Definition::all_in(suite.resolver.checked).find(|it| it.name() == name.as_bytes()).unwrap()
}
