//! The marks that a test's headers spell out. The interpreter also finds those that are computed.

use bstr::ByteSlice;

use super::{Requests, Subject, Suite};
use crate::limits::MAX_NAME_CHAIN;
use crate::project::Meaning;
use crate::syntax::{Definition, Kind, Node};

pub(super) struct WrittenMark<'a> {
    pub(super) name: Vec<u8>,
    pub(super) call: Option<Node<'a>>,
}

impl<'a> WrittenMark<'a> {
    fn named(path: &[u8], call: Option<Node<'a>>) -> Option<Self> {
        let path = path.strip_prefix(b"pytest.").unwrap_or(path);
        Some(Self { name: path.strip_prefix(b"mark.")?.split_str(".").next()?.to_vec(), call })
    }
}

/// The names in one `parametrize` mark.
pub(super) struct Parametrized<'a> {
    pub(super) call: Node<'a>,
    /// `None` if they are computed.
    pub(super) names: Option<Vec<Vec<u8>>>,
    /// Those that go to a fixture of the same name.
    pub(super) indirect: Vec<Vec<u8>>,
}

impl<'a> Suite<'a> {
    fn written_mark(&self, expression: Node<'a>) -> Option<WrittenMark<'a>> {
        let (callee, call) = self.resolver.callee(expression);
        WrittenMark::named(callee.path(), call)
    }

    /// The marks in a `pytestmark` variable.
    fn listed_marks(&self, variable: Option<Meaning<'a>>, depth: usize) -> Vec<WrittenMark<'a>> {
        let value = match variable {
            Some(Meaning::Value(value)) => value,
            Some(Meaning::Imported(bare)) => {
                return Vec::from_iter(WrittenMark::named(&bare.path, None));
            }
            _ => return Vec::new(),
        };
        match value.kind() {
            Kind::List | Kind::Tuple | Kind::BinaryOperator | Kind::ListSplat => {
                // Lists may be built from one another.
                let has_budget = depth < MAX_NAME_CHAIN && self.resolver.budget.spend(1);
                let parts = value.children().filter(|_| has_budget);
                let marks = |it| self.listed_marks(Some(self.resolver.meaning(it)), depth + 1);
                parts.flat_map(marks).collect()
            }
            _ => Vec::from_iter(self.written_mark(value)),
        }
    }

    /// Closest first.
    pub(super) fn written_marks(&self, test: Subject<'a>) -> Vec<WrittenMark<'a>> {
        let decorating =
            |it: Definition<'a>| it.decorators_outward().filter_map(|it| self.written_mark(it));
        let mut marks: Vec<_> = decorating(test.function).collect();
        for class in test.classes() {
            for &base in self.ancestry(class).classes.iter().rev() {
                marks.extend(self.listed_marks(self.resolver.own_member(base, b"pytestmark"), 0));
                marks.extend(decorating(base));
            }
        }
        marks.extend(self.listed_marks(self.resolver.global(test.module(), b"pytestmark"), 0));
        marks
    }

    pub(super) fn parametrized(&self, mark: &WrittenMark<'a>) -> Option<Parametrized<'a>> {
        if mark.name != b"parametrize" {
            return None;
        }
        let call = mark.call?;
        let texts = call.argument("argnames", Some(0)).and_then(|it| self.resolver.strings(it));
        let names: Option<Vec<_>> = texts.map(|texts| {
            texts.iter().flat_map(|it| crate::source::words(it)).map(<[u8]>::to_vec).collect()
        });
        let indirect = match call.argument("indirect", Some(2)) {
            Some(flag) if flag.kind() != Kind::False => {
                self.resolver.strings(flag).or(names.clone())
            }
            _ => None,
        };
        Some(Parametrized { call, names, indirect: indirect.unwrap_or_default() })
    }

    /// What a test asks for, by its written marks and its arguments.
    pub(crate) fn requests(&self, test: Subject<'a>) -> Requests {
        let mut requests = Requests::default();
        for mark in self.written_marks(test) {
            if let Some(Parametrized { names, indirect, .. }) = self.parametrized(&mark) {
                let direct = names.into_iter().flatten().filter(|name| !indirect.contains(name));
                requests.direct.extend(direct.map(Into::into));
            } else if let (b"usefixtures", Some(call)) = (&mark.name[..], mark.call) {
                let arguments = (0..).map_while(|position| call.argument("", Some(position)));
                let unpacked =
                    |it: Node<'a>| it.first_child().filter(|_| it.kind() == Kind::ListSplat);
                let arguments = arguments.map(|it| unpacked(it).unwrap_or(it));
                let names = arguments.filter_map(|it| self.resolver.strings(it)).flatten();
                requests.asked.extend(names.map(Into::into));
            }
        }
        requests.asked.extend(self.asked_by(test).iter().map(|&name| name.into()));
        requests
    }

    /// Whether a decorator, other than pytest's and Python's own, may do anything with it.
    pub fn has_unseen_decorator(&self, definition: Definition<'a>) -> bool {
        definition.decorators().any(|it| self.is_unseen_decorator(it))
    }

    pub(super) fn is_unseen_decorator(&self, decorator: Node<'a>) -> bool {
        match self.resolver.callee(decorator).0 {
            Meaning::Imported(callee) => {
                let module = crate::source::first_word(&callee.path);
                !callee.is_standard() && !matches!(module, b"pytest" | b"mock")
            }
            _ => true,
        }
    }
}
