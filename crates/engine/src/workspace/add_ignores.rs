//! `--add-ignore`, for one file.

use std::path::Path;

use bstr::ByteSlice;
use testvet_python::Source;

use super::Workspace;
use super::checking::contain_panic;
use crate::Finding;
use crate::check::fix::write_fixed;
use crate::check::suppress::with_comments;
use crate::problem::Problem;

impl Workspace {
    /// Writes comments that hide some findings of a file, and returns how many they hide.
    pub fn add_ignores(&self, path: &Path, reported: &[Finding]) -> Result<usize, Problem> {
        contain_panic(path, || {
            let read = self.settings_for(path)?.files.read(path);
            let source = read.map_err(|refusal| Problem::in_file(path, refusal))?;
            // The findings have to be of this very text, whatever has happened to the file since.
            let checked =
                self.with_texts([(path.to_owned(), source.text().to_vec())].into()).check(path)?;
            let mut findings = reported.to_vec();
            findings.retain(|wanted| {
                let mut all = checked.findings.iter().flat_map(|it| it.merged.iter().chain([it]));
                all.any(|it| it.rule == wanted.rule && it.location == wanted.location)
            });
            let (text, count) = with_comments(&source, &findings);
            if count == 0 {
                return Ok(0);
            }
            if source.text().lines().any(|it| it.starts_with(b"<<<<<<< ")) && checked.has_mistakes {
                return Err(Problem::in_file(
                    path,
                    "no comment was added, as it has a merge conflict",
                ));
            }
            // A string that is never closed would take a comment in.
            match Source::new(path.to_owned(), text) {
                Ok(commented) if code_of(&commented) == code_of(&source) => {
                    write_fixed(path, source.text(), commented.text())?;
                    Ok(count)
                }
                _ => Err(Problem::in_file(
                    path,
                    "no comment was added, as one would change the code",
                )),
            }
        })
    }
}

fn code_of(source: &Source) -> Vec<u8> {
    let mut code = source.without_comments(0..source.text().len());
    code.retain(|&byte| !matches!(byte, b' ' | b'\t' | b'\x0c'));
    code
}
