//! The packages that importing the tests replaces with stubs.
//!
//! ```python
//! sys.modules["board"] = MagicMock()
//! for name in MISSING:
//!     sys.modules.setdefault(name, MagicMock())
//! ```

use rustc_hash::FxHashSet;

use super::Suite;
use crate::project::names::is_standard_module;
use crate::source::first_word;
use crate::syntax::{Definition, Field, Node};

fn writes_a_module(code: Node) -> bool {
    let table = match code.child(Field::Function) {
        Some(method)
            if method.text().ends_with(b"setdefault") || method.text().ends_with(b"update") =>
        {
            method.child(Field::Object)
        }
        _ => code.assignment_target().and_then(|it| it.child(Field::Value)),
    };
    table.is_some_and(|it| it.last_name().ends_with(b"modules"))
}

impl Suite<'_> {
    /// Whether the checked file or a conftest names another project's package in a top-level statement
    /// that writes to `sys.modules`.
    pub(crate) fn is_stubbed(&self, package: &[u8]) -> bool {
        let stubbed = self.known.stubbed.get_or_init(|| self.packages_named_by_stubs());
        stubbed.contains(package)
            && !is_standard_module(package)
            && !self.resolver.project.is_own_package(package)
    }

    fn packages_named_by_stubs(&self) -> FxHashSet<Vec<u8>> {
        let modules = self.modules_around(self.resolver.checked);
        let statements =
            modules.iter().filter(|it| it.spells(b"modules")).flat_map(|it| it.root().children());
        let writers = statements.filter(|&it| {
            Definition::headed_by(it).is_none() && it.descendants().any(writes_a_module)
        });
        let mut packages = FxHashSet::default();
        for code in writers.flat_map(Node::descendants) {
            // A constant may hold the name, or a list of names.
            let constant = if code.is_read() { self.resolver.meaning(code).value() } else { None };
            let value = constant.unwrap_or(code);
            for name in value.children().chain([value]).filter_map(Node::string) {
                packages.insert(first_word(&name).to_vec());
            }
        }
        packages
    }
}
