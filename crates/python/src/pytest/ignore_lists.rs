//! The paths that conftests list in `collect_ignore` and `collect_ignore_glob`.

use std::path::Path;

use glob::Pattern;

use crate::settings::{fnmatch, path_spelt_by};
use crate::syntax::{Field, Kind, Module, Node};

pub(super) const IGNORE_LISTS: [&[u8]; 2] = [b"collect_ignore", b"collect_ignore_glob"];

/// Whether a list has a file, or a folder around it. For each, only the nearest conftest that has
/// the list counts.
pub(super) fn is_listed(file: &Path, conftests: &[&Module], list: &[u8]) -> bool {
    let holders: Vec<_> = conftests.iter().filter(|it| it.root().binds(list)).collect();
    file.ancestors().any(|path| {
        let Some(folder) = path.parent() else { return false };
        let nearest = holders.iter().find(|it| folder.starts_with(folder_of(it)));
        nearest.is_some_and(|it| listed_in(it, list).iter().any(|it| it.matches_path(path)))
    })
}

fn folder_of(conftest: &Module) -> &Path {
    conftest.path().parent().unwrap_or(Path::new(""))
}

/// The paths that a conftest always puts in one of its lists.
fn listed_in(conftest: &Module, list: &[u8]) -> Vec<Pattern> {
    let folder = Pattern::escape(&folder_of(conftest).to_string_lossy());
    let mut listed = Vec::new();
    for (name, _) in conftest.root().mentions(list) {
        let Some(code) = name.statement().and_then(Node::first_child) else { continue };
        let Some(value) = code.child(Field::Right).or(code.argument("", Some(0))) else { continue };
        // A file that is only sometimes ignored runs the other times.
        if code.child(Field::Function).is_some_and(|it| it.text().ends_with(b".remove")) {
            let removed = entries(value);
            listed.retain(|it| !removed.contains(it));
        } else if !name.is_conditional() {
            listed.extend(entries(value));
        }
    }
    let pattern = |entry: Vec<u8>| {
        let mut entry = String::from_utf8_lossy(&entry).into_owned();
        if !list.ends_with(b"_glob") {
            entry = Pattern::escape(&entry);
        }
        fnmatch(&path_clean::clean(Path::new(&folder).join(entry)).to_string_lossy())
    };
    listed.into_iter().filter(|it| !it.is_empty()).map(pattern).collect()
}

fn entries(code: Node) -> Vec<Vec<u8>> {
    let is_list = code.kind().is_list_or_tuple()
        || code.child(Field::Left).is_some_and(|it| it.kind() == Kind::List);
    if is_list {
        code.children().flat_map(entries).collect()
    } else {
        Vec::from_iter(path_spelt_by(code))
    }
}
