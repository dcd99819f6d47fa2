//! `--add-ignore`, for one file.

use std::path::Path;

use testvet_python::Module;

use super::{Workspace, contain_panic};
use crate::check::fix::write_fixed;
use crate::check::suppress::with_comments;
use crate::problem::Problem;

/// Writes comments that hide a file's findings, and returns how many findings they hide.
pub fn add_ignores(workspace: &Workspace, path: &Path) -> Result<usize, Problem> {
    contain_panic(path, || {
        let (settings, module) = workspace.read(path)?;
        let findings = workspace.check_module(&settings, &module)?.findings;
        let (text, count) = with_comments(&module, &findings);
        if count == 0 {
            return Ok(0);
        }
        // A string that is never closed would take a comment in.
        let commented = Module::new(path.to_owned(), text);
        match commented {
            Ok(commented) if code_of(&commented) == code_of(&module) => {
                write_fixed(path, module.text(), commented.text())?;
                Ok(count)
            }
            _ => Err(Problem::in_file(path, "no comment was added, as one would change the code")),
        }
    })
}

fn code_of(module: &Module) -> Vec<u8> {
    let mut code = module.without_comments(0..module.text().len());
    code.retain(|&byte| !matches!(byte, b' ' | b'\t' | b'\x0c'));
    code
}
