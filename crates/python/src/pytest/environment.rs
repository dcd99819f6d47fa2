//! The environment variables that importing the tests sets.

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use super::Suite;
use crate::syntax::{Definition, Field, Node};

impl<'a> Suite<'a> {
    /// Whether a plugin's settings or a conftest may set a variable, or a skip may ask for it.
    pub(crate) fn may_insist_on_variable(&self, name: &[u8]) -> bool {
        let checked = self.resolver.checked;
        let mut statements =
            checked.occurrences(name).map(|it| checked.token_at(it.offset()).top_level());
        self.settings().sets_variables()
            || statements.any(|it| it.text().contains_str("skip"))
            || self.conftest_spells(name)
    }

    /// Whether a conftest or a plugin of the checked file has a word.
    pub fn conftest_spells(&self, word: &[u8]) -> bool {
        self.conftests_and_plugins().any(|it| it.spells(word))
    }

    /// What a variable is given before any test runs: at the top level of the checked file, its
    /// packages, a conftest or a plugin, or when the session starts.
    pub(crate) fn variable_at_import(&self, name: &[u8]) -> &[Node<'a>] {
        let all = self.known.variables_at_import.get_or_init(|| {
            let modules = self.modules_around(self.resolver.checked);
            let packages = self.resolver.packages_around(self.resolver.checked);
            let hooks = self.conftests_and_plugins().flat_map(Definition::all_in);
            let hooks = hooks
                .filter(|it| matches!(it.name(), b"pytest_configure" | b"pytest_sessionstart"));
            let at_top = modules.iter().chain(&packages).flat_map(|it| it.top_level_statements());
            let in_hooks =
                hooks.filter_map(|it| it.node().child(Field::Body)).flat_map(Node::children);
            let statements = at_top.chain(in_hooks);
            let mut all = FxHashMap::<_, Vec<_>>::default();
            for (name, value) in statements.filter_map(variable_set_by) {
                if let Some(name) = self.resolver.literal(name).and_then(Node::string) {
                    all.entry(name).or_default().push(value);
                }
            }
            all
        });
        all.get(name).map_or(&[], Vec::as_slice)
    }
}

/// The name and the value in `os.environ[name] = value` or `os.environ.setdefault(name, value)`.
fn variable_set_by(statement: Node<'_>) -> Option<(Node<'_>, Node<'_>)> {
    let code = statement.first_child()?;
    let (name, value) = match code.child(Field::Function) {
        Some(callee) if callee.text().ends_with(b"environ.setdefault") => {
            (code.argument("key", Some(0)), code.argument("value", Some(1)))
        }
        _ => {
            let target = code.child(Field::Left)?;
            target.child(Field::Value).filter(|it| it.text().ends_with(b"environ"))?;
            (target.child(Field::Subscript), code.child(Field::Right))
        }
    };
    name.zip(value)
}
