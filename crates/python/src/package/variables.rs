//! The environment variables that the package takes out as it reads them.

use super::Package;
use crate::source::words::Context;
use crate::syntax::{Definition, Field, Kind, Node};

impl<'a> Package<'_, 'a> {
    /// A function that may remove a variable, in a module that the checked file imports. Its key has
    /// to be that name, or be known to start as that does.
    pub(crate) fn remover_of(self, variable: &[u8]) -> Option<Definition<'a>> {
        let project = self.resolver.project;
        project.library_imported_by(self.resolver.checked).iter().find_map(|source| {
            let may_remove = |offset: &usize| {
                let mut words =
                    crate::source::words(&source.text()[source.logical_span_at(*offset)]);
                words.any(|it| matches!(it, b"pop" | b"del"))
            };
            let tables = source.occurrences(b"environ").filter(|it| it.context == Context::Code);
            tables.map(|it| it.offset()).filter(may_remove).find_map(|offset| {
                let key = removed_key(project.module(source.path())?.token_at(offset))?;
                Definition::around(key).filter(|&it| self.may_be_key(key, it, variable))
            })
        })
    }

    fn may_be_key(self, key: Node<'a>, function: Definition<'a>, variable: &[u8]) -> bool {
        if let Some(whole) = self.infer().text_of(key) {
            return whole == variable;
        }
        let starts = std::iter::successors(Some(key), |&it| first_part(it));
        let start = starts.filter_map(|it| self.infer().text_of(it)).find(|it| !it.is_empty());
        start.map_or_else(
            || self.picks_by_prefix(function, variable),
            |it| variable.starts_with(&it),
        )
    }

    /// Whether some code runs only for keys with a known prefix, which this one lacks.
    pub(crate) fn passes_over(self, removal: Node<'a>, key: &[u8]) -> bool {
        let filter_of = |outer: Node<'a>| match outer.parent()? {
            branch if outer.field() == Field::Consequence => branch.child(Field::Condition),
            rounds if outer.field() == Field::Body && rounds.kind() == Kind::ForStatement => {
                rounds.child(Field::Right)?.children_of_kind(Kind::IfClause).next()?.first_child()
            }
            _ => None,
        };
        let inside = removal.ancestors().take_while(|it| !it.kind().is_function());
        inside.filter_map(filter_of).any(|filter| {
            let asked = filter.child(Field::Function).and_then(|it| it.child(Field::Object));
            asked.is_some_and(|it| removal.descendants().any(|own| own.is_spelt_as(it)))
                && self
                    .prefixes_in(filter)
                    .is_some_and(|all| !all.iter().any(|it| key.starts_with(it)))
        })
    }

    /// What a call of `startswith` is given, if that is known.
    fn prefixes_in(self, call: Node<'a>) -> Option<Vec<Vec<u8>>> {
        call.child(Field::Function).filter(|it| it.text().ends_with(b".startswith"))?;
        let given = call.argument("", Some(0))?;
        self.resolver.strings(given).or_else(|| Some(vec![self.infer().text_of(given)?]))
    }

    /// Whether a function picks its keys with `startswith`, and would pick this one.
    pub(crate) fn picks_by_prefix(self, function: Definition<'a>, key: &[u8]) -> bool {
        let is_negated = |it: &Node| it.is_child_of(Kind::NotOperator);
        let calls = function.node().descendants().filter(|it| !is_negated(it));
        calls.filter_map(|it| self.prefixes_in(it)).flatten().any(|it| key.starts_with(&it))
    }
}

/// The `key` in `environ.pop(key)` or `del environ[key]`, given the word `environ`.
fn removed_key(word: Node) -> Option<Node> {
    let table = word.parent().filter(|_| word.field() == Field::Attribute).unwrap_or(word);
    let outer = table.parent()?;
    match outer.child(Field::Attribute) {
        Some(method) => {
            outer.parent().filter(|_| method.text() == b"pop")?.argument("key", Some(0))
        }
        None => outer
            .child(Field::Subscript)
            .filter(|_| outer.statement().is_some_and(|it| it.kind() == Kind::DeleteStatement)),
    }
}

/// What a sum or an f-string starts with.
fn first_part(text: Node) -> Option<Node> {
    match text.kind() {
        Kind::BinaryOperator if text.child(Field::Operator)?.text() == b"+" => {
            text.child(Field::Left)
        }
        Kind::String => text
            .children()
            .find(|it| matches!(it.kind(), Kind::StringContent | Kind::Interpolation)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use crate::pytest::testing::with_suite;

    #[test]
    fn a_key_is_known_whole_or_by_its_start() {
        let library = "import os\nfrom names import PREFIX\n\
            def whole(): os.environ.pop('TOKEN')\n\
            def added(name): os.environ.pop(PREFIX + name.upper() + 'X', None)\n\
            def formatted(name): del os.environ[f'DB_{name}']\n\
            def picked():\n for it in os.environ:\n  if it.startswith('OLD_'): os.environ.pop(it)\n\
            def any_key(name): os.environ.pop(name)\n\
            def reads(other): other.pop(os.environ['HOME'])";
        let files = [
            ("tests/test_a.py", "import shop"),
            ("shop.py", library),
            ("names.py", "PREFIX = 'SHOP_'"),
        ];
        with_suite(&files, |suite| {
            let variables = ["TOKEN", "SHOP_MODE", "DB_HOST", "OLD_MODE", "TOKENS", "HOME"];
            let found = variables.map(|it| suite.package().remover_of(it.as_bytes()));
            let names = found.map(|it| it.map_or("", |it| str::from_utf8(it.name()).unwrap()));
            assert_eq!(names, ["whole", "added", "formatted", "picked", "", ""]);
        });
    }
}
