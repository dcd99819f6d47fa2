//! Fixes: working out their edits, applying them to text, and writing it back.

pub(crate) mod layout;
mod recipes;

use std::io::Write;
use std::path::Path;

use testvet_python::Module;

pub(crate) use self::recipes::for_hit;
use crate::check::finding::{Edit, Finding};
use crate::problem::Problem;

#[non_exhaustive]
pub struct Fixed {
    pub text: Vec<u8>,
    /// How many findings were fixed.
    pub count: usize,
    /// The fixes that would have broken the code.
    pub dropped: Vec<Problem>,
}

/// Applies the findings' fixes to the source that they were found in. Of two that collide, the second waits for another pass.
pub fn apply_fixes(source: &[u8], findings: &[Finding], includes_unsafe: bool) -> Fixed {
    let fixes = findings.iter().filter_map(|finding| {
        Some((finding, finding.fix.as_ref().filter(|fix| fix.is_safe || includes_unsafe)?))
    });
    let mut chosen: Vec<(&Finding, &[Edit])> = Vec::new();
    for (finding, fix) in fixes {
        let collide = |a: &Edit, b: &Edit| {
            a != b && a.range.start <= b.range.end && b.range.start <= a.range.end
        };
        if !chosen
            .iter()
            .flat_map(|(_, edits)| *edits)
            .any(|taken| fix.edits.iter().any(|edit| collide(taken, edit)))
        {
            chosen.push((finding, &fix.edits));
        }
    }
    let mut dropped = Vec::new();
    let breaks = |fixes: &[(&Finding, &[Edit])]| {
        !fixes.is_empty() && syntax_errors(&edited(source, fixes)) > syntax_errors(source)
    };
    if breaks(&chosen) {
        let (broken, sound): (Vec<_>, Vec<_>) = chosen.into_iter().partition(|&fix| breaks(&[fix]));
        chosen = sound;
        dropped.extend(broken.into_iter().map(|(finding, _)| Problem {
            location: Some(Box::new(finding.location.clone())),
            ..Problem::in_file(
                &finding.location.path,
                format!(
                    "the fix for `{}` was dropped, because the result would not parse",
                    finding.rule
                ),
            )
        }));
    }
    Fixed { text: edited(source, &chosen), count: chosen.len(), dropped }
}

fn edited(source: &[u8], fixes: &[(&Finding, &[Edit])]) -> Vec<u8> {
    let mut edits: Vec<&Edit> = fixes.iter().flat_map(|(_, edits)| *edits).collect();
    edits.sort_by_key(|edit| edit.range.start);
    edits.dedup();
    let (mut text, mut done) = (Vec::new(), 0);
    for edit in edits {
        text.extend([&source[done..edit.range.start], &edit.text].concat());
        done = edit.range.end;
    }
    [&text, &source[done..]].concat()
}

/// How many of a file's pieces don't parse.
fn syntax_errors(text: &[u8]) -> usize {
    let count = |module: Module| {
        (0..module.pieces().len()).filter(|&piece| module.syntax(piece).has_error()).count()
    };
    Module::new(Default::default(), text.to_vec()).map_or(usize::MAX, count)
}

/// Replaces a file in one step, through any symlink and with the same mode, unless it no longer holds `before`.
pub fn write_fixed(path: &Path, before: &[u8], after: &[u8]) -> Result<(), Problem> {
    let failed =
        |error: std::io::Error| Problem::in_file(path, format!("cannot write the fixes: {error}"));
    if std::fs::read(path).map_err(failed)? != before {
        return Err(Problem::in_file(
            path,
            "the fixes were dropped, because the file changed while it was being checked",
        ));
    }
    if path.metadata().map_err(failed)?.permissions().readonly() {
        return Err(Problem::in_file(path, "cannot write the fixes: the file is read-only"));
    }
    write_atomically(path, after).map_err(failed)
}

pub(crate) fn write_atomically(path: &Path, contents: &[u8]) -> std::io::Result<()> {
    // Creating it first gives a new file the usual mode, where a temporary one is private.
    let permissions =
        std::fs::File::options().create(true).append(true).open(path)?.metadata()?.permissions();
    let target = dunce::canonicalize(path)?;
    let mut temporary = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(&target))?;
    temporary.write_all(contents)?;
    temporary.as_file().set_permissions(permissions)?;
    temporary.persist(&target).map(drop).map_err(|error| error.error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_changed_meanwhile_is_left_alone() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), "newer").unwrap();
        let problem = write_fixed(file.path(), b"checked", b"fixed").unwrap_err();
        assert!(problem.message.contains("changed"), "{problem:?}");
        assert_eq!(std::fs::read(file.path()).unwrap(), b"newer");
    }
}
