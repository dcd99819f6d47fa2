//! The dotted names that code gets to through its imports, however those are written.

use std::sync::Arc;

use bstr::ByteSlice;

use super::Package;
use crate::project::names::{NamePattern, QualifiedName, Root};
use crate::project::{Imported, Meaning};
use crate::source::Source;
use crate::syntax::{Field, Kind, Node};

impl<'a> Node<'a> {
    /// The variables and attributes in it that end as one of some patterns does.
    pub fn names_that_may_fit(self, names: &[NamePattern]) -> impl Iterator<Item = Self> {
        let all = self.descendants().filter(|it| it.kind() == Kind::Attribute || it.is_read());
        all.filter(|code| {
            let last = code.last_name();
            names.iter().any(|it| it.may_end_in(last))
        })
    }
}

impl<'a> Package<'_, 'a> {
    /// The dotted name of a patch's owner, which is a string or something imported.
    pub(super) fn owner_named(self, code: Node<'a>) -> Option<Vec<u8>> {
        self.infer().text_of(code).or_else(|| self.path_of(code))
    }

    /// Whether code has a name or an attribute that fits one of some patterns, going by imports alone.
    pub fn uses(self, code: Node<'a>, names: &[NamePattern]) -> bool {
        self.resolver.budget.spend(code.size() / 16);
        code.names_that_may_fit(names).any(|it| {
            let fits = |root, path: &[u8]| {
                QualifiedName { root, ..QualifiedName::imported(path) }.is_any_of(names)
            };
            // `*.name` fits whatever the owner is. A lone word is from a star import.
            fits(Root::Unknown, it.last_name())
                || self.path_of(it).is_some_and(|path| {
                    fits(if path.contains(&b'.') { Root::Imported } else { Root::Unbound }, &path)
                })
        })
    }

    /// The dotted name by which test code gets to something that it imports.
    pub(super) fn path_of(self, code: Node<'a>) -> Option<Vec<u8>> {
        if let Some((owner, name)) = code.child(Field::Object).zip(code.child(Field::Attribute)) {
            return Some([&self.path_of(owner)?[..], b".", name.text()].concat());
        }
        let is_local = code.scope_binding(code.text()).is_some();
        match if is_local {
            self.resolver.imported_locally(code)?
        } else {
            self.resolver.meaning(code)
        } {
            Meaning::Imported(found) => Some(found.path),
            _ => None,
        }
    }

    pub(super) fn dotted_name_of(self, module: &crate::syntax::Module) -> Vec<u8> {
        let (parts, first) = self.resolver.project.dotted_path(module.path());
        parts[first..].join(&b'.')
    }

    /// The file of the project from which test code imports what it names or calls.
    pub(crate) fn home_of(self, code: Node<'a>) -> Option<Arc<Source>> {
        let path = self.path_of(code.child(Field::Function).unwrap_or(code))?;
        self.resolver.project.source_of(&self.module_named(path.rsplit_once_str(".")?.0)?)
    }

    /// The module that a dotted name leads to, through packages and plain imports. Most patches
    /// end here, so this parses nothing.
    pub(super) fn module_named(self, dotted: &[u8]) -> Option<Imported> {
        let (project, mut parts) = (self.resolver.project, dotted.split_str("."));
        let mut module = project.named(self.resolver.checked.path(), parts.next()?)?;
        for part in parts {
            let inner = project.submodule(&module, part);
            module = match project.source_of(&module).filter(|_| inner.place.is_none()) {
                Some(source) => {
                    let import = source.imports().iter().find(|it| it.bound_name() == part)?;
                    let outer = project.imported(source.path(), import)?;
                    let Some(member) = &import.member else {
                        module = outer;
                        continue;
                    };
                    Some(project.submodule(&outer, member)).filter(|it| it.place.is_some())?
                }
                None => inner,
            };
        }
        Some(module)
    }
}

#[cfg(test)]
mod tests {
    use crate::project::names::NamePattern;
    use crate::pytest::testing::with_suite;

    #[test]
    fn a_name_is_used_however_it_is_imported() {
        for (code, is_used) in [
            ("import re\nf(re.match)", true),
            ("import re as regex\nf(regex.match)", true),
            ("from re import match as fits\nf(fits)", true),
            ("from re import *\nf(match)", true),
            ("def g():\n from re import match\n f(match)", true),
            ("import re\nf('re.match', match=1)  # re.match", false),
            ("import other as re\nf(re.match)", false),
            ("def g(match): f(match, match.match)", false),
        ] {
            with_suite(&[("test_a.py", code)], |suite| {
                let (root, names) = (suite.resolver.checked.root(), NamePattern::new("re.match"));
                assert_eq!(suite.package().uses(root, names.as_slice()), is_used, "{code}");
            });
        }
    }
}
