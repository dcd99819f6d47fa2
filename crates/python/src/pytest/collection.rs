//! Whether pytest collects a definition and, if not, why.

use rustc_hash::FxHashMap;

use super::{Subject, Suite};
use crate::project::Meaning;
use crate::project::names::QualifiedName;
use crate::source::words::Context;
use crate::syntax::{Definition, Field, Kind, Module, Node};
use crate::truth::Truth;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Verdict {
    Collected,
    PassedOver(Reason),
    /// A hook, a decorator or a base that can't be seen has a say.
    #[default]
    Unknown,
}

/// The first of these that applies is the one given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    /// pytest is told to ignore the path.
    Ignored,
    /// It is defined inside a function.
    Nested,
    /// It is a fixture, or a set-up or teardown function.
    Fixture,
    /// `__test__` is false, or it is defined only when its file is run as a script.
    OptedOut,
    Abstract,
    /// It matches no pattern for test names.
    Name,
    /// The class has `__init__` or `__new__`.
    Constructor,
    /// A later definition takes its name.
    Shadowed,
    /// No class that has it is collected, or it is a class in a `TestCase`.
    Class,
    /// Its file's name matches no pattern for test files.
    File,
}

const ITEM_HOOKS: [&[u8]; 2] = [b"pytest_pycollect_makeitem", b"load_tests"];

fn truth_of(value: Option<Meaning>) -> Option<Truth> {
    Some(match value?.value().map(Node::kind) {
        Some(Kind::True) => Truth::Yes,
        Some(Kind::False | Kind::None) => Truth::No,
        _ => Truth::Unknown,
    })
}

/// Whether code is the block of `if __name__ == "__main__":`.
fn is_only_for_a_script(block: Node) -> bool {
    if block.field() != Field::Consequence {
        return false;
    }
    let Some(condition) = block.parent().and_then(|it| it.child(Field::Condition)) else {
        return false;
    };
    let words: Vec<_> = crate::source::words(condition.text()).collect();
    condition.tokens().any(|it| it.text() == b"==")
        && matches!(words[..], [b"__name__", b"__main__"] | [b"__main__", b"__name__"])
}

/// Whether the last that its module or class does with a definition is `del`, as with a shared base.
fn is_deleted(definition: Definition) -> bool {
    let last = definition.node().scope().mentions(definition.name()).next_back();
    last.is_some_and(|(name, binds)| {
        binds
            && !name.is_conditional()
            && name.statement().is_some_and(|it| it.kind() == Kind::DeleteStatement)
    })
}

impl<'a> Suite<'a> {
    /// Whether pytest collects a definition of the checked file where it stands, or through a
    /// class of that file.
    pub fn verdict(&self, definition: Definition<'a>) -> Verdict {
        match (self.verdict_in_file(definition), self.file_verdict()) {
            (_, ignored @ Verdict::PassedOver(Reason::Ignored)) => ignored,
            (Verdict::Collected, file) => file,
            (Verdict::PassedOver(Reason::Name | Reason::Constructor | Reason::Shadowed), _)
                if self.may_be_ignored_by_hook() =>
            {
                Verdict::Unknown
            }
            (own, _) => own,
        }
    }

    fn verdict_in_file(&self, definition: Definition<'a>) -> Verdict {
        self.known.verdicts.get(definition, || self.find_verdict(definition))
    }

    fn find_verdict(&self, definition: Definition<'a>) -> Verdict {
        if definition.is_local() {
            return Verdict::PassedOver(Reason::Nested);
        }
        if self.module_opts_out(definition.module()) || is_deleted(definition) {
            return Verdict::PassedOver(Reason::OptedOut);
        }
        let own = match self.own_verdict(definition, definition.class()) {
            Verdict::PassedOver(Reason::Name) if self.may_be_renamed(definition) => {
                Verdict::Unknown
            }
            Verdict::PassedOver(Reason::Constructor) if self.has_hook(&ITEM_HOOKS) => {
                Verdict::Unknown
            }
            Verdict::PassedOver(Reason::Name) if !self.runs_as(definition).is_empty() => {
                Verdict::Collected
            }
            own => own,
        };
        if own != Verdict::Collected {
            return own;
        }
        if self.replacement(definition).is_some() {
            return Verdict::PassedOver(Reason::Shadowed);
        }
        let Some(class) = definition.class() else { return Verdict::Collected };
        match self.verdict_in_file(class) {
            Verdict::Collected => Verdict::Collected,
            _ if !self.runs_as(definition).is_empty() => Verdict::Collected,
            Verdict::Unknown => Verdict::Unknown,
            Verdict::PassedOver(_) => Verdict::PassedOver(Reason::Class),
        }
    }

    pub(super) fn module_opts_out(&self, module: &'a Module) -> bool {
        truth_of(self.resolver.global(module, b"__test__")) == Some(Truth::No)
    }

    /// The verdict by the definition's own name and attributes, as a member of `class`.
    pub(super) fn own_verdict(
        &self,
        definition: Definition<'a>,
        class: Option<Definition<'a>>,
    ) -> Verdict {
        self.verdict_under_name(definition, definition.name(), class)
    }

    pub(super) fn verdict_under_name(
        &self,
        definition: Definition<'a>,
        name: &[u8],
        class: Option<Definition<'a>>,
    ) -> Verdict {
        let declared = self.declared_as_test(definition);
        if !definition.is_class() && (self.is_fixture(definition) || super::hooks::is_hook(name)) {
            return Verdict::PassedOver(Reason::Fixture);
        }
        if definition.node().ancestors().any(is_only_for_a_script) {
            return Verdict::PassedOver(Reason::OptedOut);
        }
        match declared {
            Some(Truth::No) => return Verdict::PassedOver(Reason::OptedOut),
            Some(Truth::Unknown) => return Verdict::Unknown,
            _ => {}
        }
        if !definition.is_class() {
            let is_named = declared.is_some() || self.is_test_name(name, class);
            return if is_named { Verdict::Collected } else { Verdict::PassedOver(Reason::Name) };
        }
        if definition.class().is_some_and(|outer| self.is_unittest(outer).is_yes()) {
            return Verdict::PassedOver(Reason::Class);
        }
        if self.is_abstract(definition) {
            return Verdict::PassedOver(Reason::Abstract);
        }
        let is_named = declared.is_some() || self.settings().collects_class(name);
        match self.is_unittest(definition) {
            Truth::Yes => Verdict::Collected,
            _ if is_named && !self.has_constructor(definition) => Verdict::Collected,
            Truth::Unknown => Verdict::Unknown,
            Truth::No if is_named => Verdict::PassedOver(Reason::Constructor),
            Truth::No => Verdict::PassedOver(Reason::Name),
        }
    }

    /// Whether it would be collected with something put before its name, which is still free.
    pub fn is_collected_as(&self, definition: Definition<'a>, prefix: &[u8]) -> bool {
        let name = [prefix, definition.name()].concat();
        let around = definition.class().map_or_else(|| self.file_verdict(), |it| self.verdict(it));
        !definition.is_local()
            && !matches!(around, Verdict::PassedOver(_))
            && definition.node().scope().mentions(&name).next().is_none()
            && self.verdict_under_name(definition, &name, definition.class()) == Verdict::Collected
    }

    /// unittest has its own naming, and takes `runTest` from a class with no other test.
    pub(super) fn is_test_name(&self, name: &[u8], class: Option<Definition<'a>>) -> bool {
        let is_plain = self.settings().collects_function(name);
        if is_plain == name.starts_with(b"test") && name != b"runTest" {
            return is_plain;
        }
        match class.filter(|&class| self.is_unittest(class).is_yes()) {
            Some(class) if name == b"runTest" => {
                !self.member_names(class).iter().any(|other| other.starts_with(b"test"))
            }
            Some(_) => name.starts_with(b"test"),
            None => is_plain,
        }
    }

    /// Its `__test__` attribute, from a class's body or from `name.__test__ = ...` after it.
    fn declared_as_test(&self, definition: Definition<'a>) -> Option<Truth> {
        for (name, _) in definition.node().scope().mentions(definition.name()).rev() {
            if let Some(target) = name.parent()
                && target.child(Field::Attribute).is_some_and(|it| it.text() == b"__test__")
                && let Some(value) = target.assigned_value()
            {
                return truth_of(Some(Meaning::Value(value)));
            }
        }
        if definition.is_class() { truth_of(self.member(definition, b"__test__")) } else { None }
    }

    /// Whether something may make a test of a definition whatever its name.
    fn may_be_renamed(&self, definition: Definition<'a>) -> bool {
        let class = if definition.is_class() { Some(definition) } else { definition.class() };
        let setting = if definition.is_class() { "python_classes" } else { "python_functions" };
        let is_inert = |decorator| {
            let callee = self.resolver.callee(decorator).0;
            QualifiedName::imported(callee.path()).is_any_of(&self.models.inert_decorators)
        };
        definition.decorators().any(|it| self.is_unseen_decorator(it) && !is_inert(it))
            || class.is_some_and(|class| self.is_altered(class))
            || self.has_hook(&ITEM_HOOKS)
            || self.may_change_setting(setting.as_bytes())
    }

    /// Whether a function is named as a test is, or a class has or inherits such a method.
    pub fn has_tests(&self, definition: Definition<'a>) -> bool {
        if !definition.is_class() {
            return self.is_test_name(definition.name(), definition.class())
                && !self.is_fixture(definition);
        }
        let names = self.member_names(definition).into_iter();
        let mut tests = names.filter(|name| self.is_test_name(name, Some(definition)));
        tests.any(|name| self.method(definition, name).is_some_and(|it| !self.is_fixture(it)))
    }

    /// The later `def` or `class` that always takes a definition's name, with no use of it between.
    pub fn replacement(&self, definition: Definition<'a>) -> Option<Definition<'a>> {
        let (own, name) = (definition.node(), definition.name());
        let (next, _) = own.scope().mentions(name).find(|it| it.0.index() > own.name().index())?;
        let later = Definition::of(next.parent()?)?;
        if next.is_conditional() && later.node().decorated().parent() != own.decorated().parent() {
            return None;
        }
        // A use in a function's body comes only after the later definition has run.
        let header_end =
            later.node().child(Field::Body).map_or(next.range().end, |it| it.range().start);
        let mut between = own.module().occurrences_in(own.range().end..header_end, name);
        let is_used = between.any(|found| {
            let word = own.module().token_at(found.offset());
            let is_in_body =
                word.enclosing_scopes().any(|it| it.kind() == Kind::FunctionDefinition);
            found.context == Context::Code && word != next && !is_in_body
        });
        if is_used { None } else { Some(later) }
    }

    /// The ways in which a function of the checked file runs as a test there.
    pub(crate) fn runs_as(&self, function: Definition<'a>) -> Vec<Subject<'a>> {
        if function.is_class() || function.is_local() {
            return Vec::new();
        }
        let is_test = |class| self.own_verdict(function, class) == Verdict::Collected;
        let Some(owner) = function.class() else {
            return if is_test(None) { vec![Subject::of(function)] } else { Vec::new() };
        };
        let subclasses = self.known.subclasses.get_or_init(|| self.find_subclasses());
        let subclasses = subclasses.get(&owner).into_iter().flatten().copied();
        let runs = |&class: &Definition<'a>| {
            is_test(Some(class)) && self.method(class, function.name()) == Some(function)
        };
        subclasses.filter(runs).map(|class| Subject { function, class: Some(class) }).collect()
    }

    /// The tests that a class of the checked file runs and doesn't define.
    pub(crate) fn inherited_tests(&self, class: Definition<'a>) -> Vec<Subject<'a>> {
        if self.ancestry(class).classes.len() == 1 || !self.is_test_class(class) {
            return Vec::new();
        }
        let methods = self.methods_of(class);
        let is_inherited_test = |&method: &Definition<'a>| {
            method.class() != Some(class)
                && self.own_verdict(method, Some(class)) == Verdict::Collected
        };
        methods
            .filter(is_inherited_test)
            .map(|function| Subject { function, class: Some(class) })
            .collect()
    }

    /// Whether a run of the checked file would run any of its functions as tests.
    pub(crate) fn holds_tests(&self) -> bool {
        let checked = self.resolver.checked;
        let find = || self.surroundings().holds_tests && !self.module_opts_out(checked);
        *self.known.holds_tests.get_or_init(find)
    }

    fn is_test_class(&self, class: Definition<'a>) -> bool {
        let mut nested = std::iter::successors(Some(class), |it| it.parent());
        nested.all(|it| it.is_class() && self.own_verdict(it, None) == Verdict::Collected)
    }

    fn find_subclasses(&self) -> FxHashMap<Definition<'a>, Vec<Definition<'a>>> {
        let mut subclasses = FxHashMap::<_, Vec<_>>::default();
        for class in Definition::all_in(self.resolver.checked).filter(|&it| self.is_test_class(it))
        {
            for &base in &self.ancestry(class).classes {
                subclasses.entry(base).or_default().push(class);
            }
        }
        subclasses
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::with_suite;
    use super::*;

    /// Each definition's header ends in a comment with its verdict.
    const VERDICTS: &str = "
import abc, pytest, unittest, far, threading
from dataclasses import dataclass
def test_twice(): pass  # PassedOver(Shadowed)
def test_twice():  # Collected
    def test_inner(): pass  # PassedOver(Nested)
def test_saved(): pass  # Collected
test_old = test_saved
def test_saved(): pass  # Collected
def test_off(): pass  # PassedOver(OptedOut)
test_off.__test__ = False
def opted_in(): pass  # Collected
opted_in.__test__ = True
@far.register
def registered(): pass  # Unknown
@pytest.fixture
def test_data(): pass  # PassedOver(Fixture)
class Mixin:  # PassedOver(Name)
    def test_inherited(self): pass  # Collected
    def test_replaced(self): pass  # PassedOver(Class)
    class TestInner: pass  # PassedOver(Class)
class Single(Mixin, unittest.TestCase):  # Collected
    def test_replaced(self): pass  # Collected
    def runTest(self): pass  # PassedOver(Name)
class TestBuilt:  # PassedOver(Constructor)
    def __new__(cls): pass  # PassedOver(Name)
class TestMapping(dict): pass  # PassedOver(Constructor)
@dataclass(frozen=True)
class TestData: pass  # PassedOver(Constructor)
class TestAbstract(abc.ABC):  # PassedOver(Abstract)
    @abc.abstractmethod
    def make(self): pass  # PassedOver(Name)
class Foreign(far.Base): pass  # Unknown
class TestWorker(threading.Thread): pass  # PassedOver(Constructor)
class Outer(unittest.TestCase):  # Collected
    class TestInner: pass  # PassedOver(Class)
if __name__ == '__main__':
    def test_by_hand(): pass  # PassedOver(OptedOut)
";

    #[test]
    fn a_star_brings_an_opt_out_only_if_it_is_exported() {
        let test = ("tests/test_a.py", "from base import *");
        for (base, is_test_module) in [
            ("__test__ = False", Truth::Yes),
            ("__test__ = False\n__all__ = ['__test__']", Truth::No),
        ] {
            let found =
                with_suite(&[test, ("tests/base.py", base)], |suite| suite.is_test_module());
            assert_eq!(found, is_test_module, "{base}");
        }
    }

    #[test]
    fn each_definition_gets_its_verdict() {
        with_suite(&[("test_a.py", VERDICTS)], |suite| {
            let found = Definition::all_in(suite.resolver.checked)
                .map(|it| format!("{:?}", suite.verdict(it)));
            let expected = VERDICTS.lines().filter_map(|line| Some(line.split_once("# ")?.1));
            assert_eq!(found.collect::<Vec<_>>(), expected.collect::<Vec<_>>());
        });
    }
}
