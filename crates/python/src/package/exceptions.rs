//! Which handler an exception gets to.

use super::Package;
use super::referent::Referent;
use crate::syntax::{Field, Kind, Node};
use crate::truth::Truth;

/// Each builtin or pytest exception whose base is not `Exception`, after that base.
const BASES: [(&str, &str); 9] = [
    (
        "BaseException",
        "Exception GeneratorExit KeyboardInterrupt SystemExit CancelledError Failed Skipped",
    ),
    ("ArithmeticError", "FloatingPointError OverflowError ZeroDivisionError"),
    (
        "ConnectionError",
        "BrokenPipeError ConnectionAbortedError ConnectionRefusedError ConnectionResetError",
    ),
    ("ImportError", "ModuleNotFoundError"),
    ("LookupError", "IndexError KeyError"),
    ("NameError", "UnboundLocalError"),
    (
        "OSError",
        "ConnectionError FileExistsError FileNotFoundError IsADirectoryError PermissionError TimeoutError",
    ),
    ("RuntimeError", "NotImplementedError RecursionError"),
    ("ValueError", "UnicodeError UnicodeDecodeError UnicodeEncodeError"),
];

fn is_or_derives_from(class: &[u8], base: &[u8]) -> bool {
    let [class, base] = [class, base].map(|name| match name {
        b"IOError" | b"EnvironmentError" | b"WindowsError" => b"OSError",
        _ => name,
    });
    let row = BASES.iter().find(|(_, derived)| derived.split(' ').any(|it| it.as_bytes() == class));
    class == base
        || class != b"BaseException"
            && is_or_derives_from(row.map_or("Exception", |it| it.0).as_bytes(), base)
}

impl<'a> Package<'_, 'a> {
    /// Whether a name is one of Python's own, or of an exception of pytest's or asyncio's.
    pub fn knows_exception(name: &str) -> bool {
        crate::project::names::is_builtin(name.as_bytes())
            || BASES[0].1.split(' ').any(|it| it == name)
    }

    /// Whether a handler, or a call such as `pytest.raises(...)`, takes an exception of a builtin class.
    pub fn catches(self, handler: Node<'a>, class: &[u8]) -> Truth {
        let mut code = handler;
        while matches!(code.kind(), Kind::WithItem | Kind::AsPattern | Kind::ExceptClause) {
            let Some(inner) = code.first_child().filter(|it| it.kind() != Kind::Block) else {
                return Truth::Yes;
            };
            code = inner;
        }
        match code.child(Field::Arguments).filter(|_| handler.kind() != Kind::ExceptClause) {
            Some(_)
                if code
                    .child(Field::Function)
                    .is_some_and(|it| it.text().ends_with(b"suppress")) =>
            {
                Truth::any((0..).map_while(|at| code.argument("", Some(at))), |it| {
                    self.names_a_base(it, class, 0)
                })
            }
            Some(_) => code
                .argument("expected_exception", Some(0))
                .map_or(Truth::Unknown, |it| self.names_a_base(it, class, 0)),
            None => self.names_a_base(code, class, 0),
        }
    }

    fn names_a_base(self, code: Node<'a>, class: &[u8], depth: usize) -> Truth {
        let code = code.without_parentheses();
        let is_global = code.kind() == Kind::Attribute
            || code.kind() == Kind::Identifier && code.scope_binding(code.text()).is_none();
        let value = Some(code)
            .filter(|_| is_global)
            .and_then(|it| self.resolver.meaning_in_project(it).value())
            .unwrap_or(code);
        if matches!(value.kind(), Kind::Tuple | Kind::ListSplat) && depth < 8 {
            return Truth::any(value.children(), |it| self.names_a_base(it, class, depth + 1));
        }
        match (code.text(), self.infer().expression(code)) {
            (text, _) if text.ends_with(b".failureException") => {
                (class == b"AssertionError").into()
            }
            (_, Some(Referent::Imported(base))) if base.path == b"pytest.fail.Exception" => {
                (class == b"Failed").into()
            }
            (_, Some(Referent::Imported(base))) => {
                (base.is_standard() && is_or_derives_from(class, base.last_part())).into()
            }
            // A builtin class derives from none of the project's.
            (_, Some(Referent::Definition(_))) => Truth::No,
            _ => Truth::Unknown,
        }
    }

    /// The nearest handler in its own function that takes an exception which some code raises.
    pub fn handler_of(self, code: Node<'a>, class: &[u8]) -> Result<Node<'a>, Truth> {
        let blocks = code
            .ancestors()
            .take_while(|it| !it.kind().is_function())
            .filter(|it| it.field() == Field::Body);
        for statement in blocks.filter_map(Node::parent) {
            let items = statement.children_of_kind(Kind::WithClause).flat_map(Node::children);
            let suppresses = |item: &Node<'a>| {
                let callee = item.first_child().and_then(|it| it.child(Field::Function));
                callee.is_some_and(|it| matches!(self.infer().expression(it), Some(Referent::Imported(it)) if it.path == b"contextlib.suppress"))
            };
            for handler in
                statement.children_of_kind(Kind::ExceptClause).chain(items.filter(suppresses))
            {
                match self.catches(handler, class) {
                    Truth::Yes => return Ok(handler),
                    Truth::Unknown => return Err(Truth::Unknown),
                    Truth::No => {}
                }
            }
        }
        Err(Truth::No)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pytest::testing::with_suite;

    #[test]
    fn a_handler_takes_derived_classes_under_any_alias() {
        let code = "Missing = LookupError\nBOTH = (OSError, Missing)\ndef f(other):\n try: pass\n\
            \x20except ValueError: pass\n except BOTH as e: pass\n except other: pass\n except: pass";
        with_suite(&[("test_a.py", code)], |suite| {
            let handlers = suite
                .resolver
                .checked
                .root()
                .descendants()
                .filter(|it| it.kind() == Kind::ExceptClause);
            let found: Vec<_> =
                handlers.map(|it| suite.package().catches(it, b"KeyError")).collect();
            assert_eq!(found, [Truth::No, Truth::Yes, Truth::Unknown, Truth::Yes]);
        });
        assert!(is_or_derives_from(b"IOError", b"EnvironmentError"));
        assert!(
            is_or_derives_from(b"Failed", b"BaseException")
                && !is_or_derives_from(b"Failed", b"Exception")
        );
    }
}
