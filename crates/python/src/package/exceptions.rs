//! Which handler an exception gets to.

use super::Package;
use super::referent::Referent;
use crate::project::Imported;
use crate::syntax::{Field, Kind, Node};
use crate::truth::Truth;

/// Tuples of classes are looked into this deep, as one may hold itself.
const MAX_NESTING: usize = 8;

/// Each builtin or pytest exception whose base is not `Exception`, after that base.
const BASES: [(&str, &str); 14] = [
    (
        "BaseException",
        "Exception BaseExceptionGroup GeneratorExit KeyboardInterrupt SystemExit CancelledError \
        Failed Skipped",
    ),
    ("ArithmeticError", "FloatingPointError OverflowError ZeroDivisionError"),
    ("AttributeError", "FrozenInstanceError"),
    (
        "ConnectionError",
        "BrokenPipeError ConnectionAbortedError ConnectionRefusedError ConnectionResetError",
    ),
    ("ImportError", "ModuleNotFoundError"),
    ("IndentationError", "TabError"),
    ("LookupError", "IndexError KeyError"),
    ("NameError", "UnboundLocalError"),
    (
        "OSError",
        "BlockingIOError ChildProcessError ConnectionError FileExistsError FileNotFoundError \
        InterruptedError IsADirectoryError NotADirectoryError PermissionError ProcessLookupError \
        TimeoutError",
    ),
    ("RuntimeError", "NotImplementedError PythonFinalizationError RecursionError"),
    ("SyntaxError", "IndentationError"),
    ("UnicodeError", "UnicodeDecodeError UnicodeEncodeError UnicodeTranslateError"),
    ("ValueError", "JSONDecodeError UnicodeError"),
    (
        "Warning",
        "BytesWarning DeprecationWarning EncodingWarning FutureWarning ImportWarning \
        PendingDeprecationWarning ResourceWarning RuntimeWarning SyntaxWarning UnicodeWarning \
        UserWarning",
    ),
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
        match self.classes_taken_by(handler) {
            Some(classes) => Truth::any(classes, |it| self.names_a_base(it, class)),
            None => Truth::Yes,
        }
    }

    /// Whether it singles out that kind of exception: by its class, one derived from that, or a base
    /// that is narrower than `Exception`.
    pub fn expects(self, handler: Node<'a>, class: &[u8]) -> Truth {
        // A library's class can't be read, but is by custom named after its builtin base.
        let derives = |name: &[u8]| is_or_derives_from(name, class) || name.ends_with(class);
        let is_kin = |name: &[u8]| {
            derives(name)
                || is_or_derives_from(class, name)
                    && !matches!(name, b"Exception" | b"BaseException")
        };
        let is_known = |it: &Imported| {
            it.is_standard() && str::from_utf8(it.last_part()).is_ok_and(Self::knows_exception)
        };
        let classes = self.classes_taken_by(handler).into_iter().flatten();
        Truth::any(classes, |code| match self.infer().expression(code) {
            Some(Referent::Definition(own)) => {
                Truth::any(&self.suite.ancestry(own).foreign, |it| {
                    let is_derived = Truth::from(derives(it.last_part()));
                    if is_known(it) { is_derived } else { is_derived.or(Truth::Unknown) }
                })
            }
            Some(Referent::Imported(it)) if is_known(&it) => is_kin(it.last_part()).into(),
            Some(Referent::Imported(it)) if is_kin(it.last_part()) => Truth::Yes,
            // Such as `KeyError if is_strict else OSError`.
            _ if crate::source::words(code.text()).any(is_kin) => Truth::Yes,
            _ => self.names_a_base(code, class).or(Truth::Unknown),
        })
    }

    /// Whether it surely expects one of these kinds.
    pub(crate) fn expects_one_of(self, handler: Node<'a>, classes: &[&str]) -> bool {
        classes.iter().any(|it| self.expects(handler, it.as_bytes()).is_yes())
    }

    /// The code for each class that a handler takes. `None` for a bare `except`.
    fn classes_taken_by(self, handler: Node<'a>) -> Option<Vec<Node<'a>>> {
        let mut code = handler;
        while matches!(code.kind(), Kind::WithItem | Kind::AsPattern | Kind::ExceptClause) {
            code = code.first_child().filter(|it| it.kind() != Kind::Block)?;
        }
        let maker = self.held_by(code);
        let callee = maker.child(Field::Function).filter(|_| handler.kind() != Kind::ExceptClause);
        let given = match callee {
            Some(callee) if callee.last_name().ends_with(b"suppress") => {
                (0..).map_while(|at| maker.argument("", Some(at))).collect()
            }
            Some(_) => vec![maker.argument("expected_exception", Some(0)).unwrap_or(maker)],
            None => vec![code],
        };
        Some(given.into_iter().flat_map(|it| self.items_of(it, 0)).collect())
    }

    /// The items of a tuple, at any depth, or else the code itself.
    fn items_of(self, code: Node<'a>, depth: usize) -> Vec<Node<'a>> {
        let value = self.held_by(code);
        if !matches!(value.kind(), Kind::Tuple | Kind::ListSplat)
            || depth == MAX_NESTING
            || !self.resolver.budget.spend(value.size())
        {
            return vec![code.without_parentheses()];
        }
        value.children().flat_map(|it| self.items_of(it, depth + 1)).collect()
    }

    /// What a constant, or a variable that is assigned once, is given. Any other code is itself.
    fn held_by(self, code: Node<'a>) -> Node<'a> {
        let code = code.without_parentheses();
        let value = match code.kind() {
            Kind::Identifier if code.scope_binding(code.text()).is_some() => code.only_value(),
            Kind::Identifier | Kind::Attribute => self.resolver.meaning_in_project(code).value(),
            _ => None,
        };
        value.unwrap_or(code)
    }

    fn names_a_base(self, code: Node<'a>, class: &[u8]) -> Truth {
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
            let handlers = suite.resolver.checked.root().descendants_of_kind(Kind::ExceptClause);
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

    #[test]
    fn to_expect_a_kind_is_to_name_its_kin_and_not_everything() {
        let code = "import web\nfrom web import BadKeyError\nclass Gone(KeyError): pass\n\
            class NoKeyError(Exception): pass\ndef f():\n both = (OSError, Gone)\n try: pass\n\
            \x20except LookupError: pass\n except both: pass\n except BadKeyError: pass\n\
            \x20except web.Lost: pass\n except IndexError: pass\n except NoKeyError: pass\n except Exception: pass\n except: pass";
        with_suite(&[("test_a.py", code)], |suite| {
            let code = suite.resolver.checked.root().descendants();
            let handlers = code.filter(|it| it.kind() == Kind::ExceptClause);
            let found: Vec<_> =
                handlers.map(|it| suite.package().expects(it, b"KeyError")).collect();
            assert_eq!(
                found,
                [[Truth::Yes; 3].as_slice(), &[Truth::Unknown], &[Truth::No; 4]].concat()
            );
        });
    }

    #[test]
    fn builtin_exceptions_have_the_bases_that_python_gives_them() {
        for (class, base, derives) in [
            ("NotADirectoryError", "IOError", true),
            ("BrokenPipeError", "OSError", true),
            ("UnicodeDecodeError", "UnicodeError", true),
            ("UnicodeDecodeError", "ValueError", true),
            ("TabError", "SyntaxError", true),
            ("DeprecationWarning", "Warning", true),
            ("ExceptionGroup", "Exception", true),
            ("BaseExceptionGroup", "Exception", false),
            ("Failed", "Exception", false),
            ("OSError", "TimeoutError", false),
        ] {
            assert_eq!(
                super::is_or_derives_from(class.as_bytes(), base.as_bytes()),
                derives,
                "{class}"
            );
        }
    }
}
