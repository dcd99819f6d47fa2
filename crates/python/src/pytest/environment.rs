//! The environment variables that importing the tests sets.

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use super::Suite;
use crate::syntax::{Definition, Field, Kind, Node};

impl<'a> Suite<'a> {
    /// Whether a plugin's settings or a conftest may set a variable, or a skip may ask for it.
    pub(crate) fn may_insist_on_variable(&self, name: &[u8]) -> bool {
        let checked = self.resolver.checked;
        let mut statements = checked.root().tokens_with(name).map(Node::top_level);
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
            for (name, value) in statements.filter_map(Node::first_child).flat_map(variables_set_by)
            {
                let keyword = (name.field() == Field::Name).then(|| name.text().to_vec());
                if let Some(name) = keyword.or_else(|| self.written_out(name).string()) {
                    all.entry(name).or_default().push(self.written_out(value));
                }
            }
            all
        });
        all.get(name).map_or(&[], Vec::as_slice)
    }

    /// The value of a constant or of a variable that is bound once. Other code stands for itself.
    fn written_out(&self, code: Node<'a>) -> Node<'a> {
        code.only_value().or_else(|| self.resolver.literal(code)).unwrap_or(code)
    }
}

/// Each name with its value, in `os.environ[name] = value` or a call of its `setdefault` or `update`.
fn variables_set_by(code: Node<'_>) -> Vec<(Node<'_>, Node<'_>)> {
    let callee = code.child(Field::Function).map_or(&b""[..], Node::text);
    if callee.ends_with(b"environ.update") {
        let entries =
            code.descendants().filter(|it| matches!(it.kind(), Kind::Pair | Kind::KeywordArgument));
        return entries.filter_map(|it| it.first_child().zip(it.child(Field::Value))).collect();
    }
    if callee.ends_with(b"environ.setdefault") {
        return Vec::from_iter(code.argument("key", Some(0)).zip(code.argument("value", Some(1))));
    }
    let is_environ =
        |it: &Node| it.child(Field::Value).is_some_and(|it| it.text().ends_with(b"environ"));
    let name =
        code.assignment_target().filter(is_environ).and_then(|it| it.child(Field::Subscript));
    Vec::from_iter(name.zip(code.child(Field::Right)))
}
