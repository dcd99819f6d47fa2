//! Whether pytest-run-parallel 0.10 would run a test in several threads.
//!
//! The plugin reads a test's source for calls that it knows to be unsafe. This follows its reading,
//! blind spots included. Warnings, ctypes and hypothesis are left out: on current versions they run
//! in parallel.

use super::Planner;
use rustc_hash::FxHashSet;

use super::marks::Mark;
use super::{Plan, Role};
use crate::heap::{Atom, Symbol};
use crate::project::names::Root;
use crate::syntax::{Field, Kind, Node, NodeKey};
use crate::truth::Truth;

const UNSAFE_FIXTURES: [&[u8]; 6] =
    [b"monkeypatch", b"capsys", b"capsysbinary", b"capteesys", b"capfd", b"capfdbinary"];
const UNSAFE_FUNCTIONS: [&str; 3] = ["unittest.mock.*", "mock.*", "gc.collect"];
/// The plugin reads the functions that a test calls, and those that they call.
const PLUGIN_DEPTH: usize = 2;
/// The plugin's fixture that tells a test how many threads run it.
const COUNT: &[u8] = b"num_parallel_threads";

impl<'a> Planner<'_, 'a> {
    /// Only a test can tell.
    pub(crate) fn runs_in_parallel(&mut self) -> Truth {
        let Some(plan) = self.run.plan.clone().filter(|plan| plan.entry.role == Role::Test) else {
            return Truth::Unknown;
        };
        let suite = self.run.suite.clone();
        let listed = suite.settings().words("thread_unsafe_fixtures").iter().map(String::as_bytes);
        let is_off =
            |it: &Mark| *it.name == *b"thread_unsafe" || *it.name == *b"skip" && it.is_certain;
        if plan.marks(self.run.case).any(is_off)
            || UNSAFE_FIXTURES.into_iter().chain(listed).any(|name| plan.needs_fixture(name))
            || skips_itself(&plan)
            || self.plugin_finds_unsafe_code(plan.entry.node, 0, &mut FxHashSet::default())
        {
            return Truth::No;
        }
        // A decorator from the project's package may be that mark under another name.
        let unseen = self.unseen_decorators(plan.entry.node).into_iter();
        let mut homes = unseen.filter_map(|it| suite.package().home_of(it));
        if homes.any(|it| it.spells(b"thread_unsafe")) {
            return Truth::Unknown;
        }
        self.allows_several(&plan, b"force_parallel_threads").unwrap_or_else(|| {
            let limits = [&b"parallel_threads"[..], b"parallel_threads_limit"];
            Truth::all(limits, |name| self.allows_several(&plan, name).unwrap_or(Truth::Yes))
        })
    }

    /// What the closest mark of a name says, if there is one.
    fn allows_several(&mut self, plan: &Plan<'a>, name: &[u8]) -> Option<Truth> {
        let mark = plan.marks(self.run.case).find(|mark| *mark.name == *name)?;
        let count = self.run.heap.pick(&mark.arguments, &["n"], Some(0));
        Some(match count.and_then(|count| count.only()) {
            // "auto".
            Some(Atom::Text(_)) => Truth::Yes,
            count => count.and_then(Atom::integer).map(|count| count > 1).into(),
        })
    }

    fn plugin_finds_unsafe_code(
        &mut self,
        definition: Node<'a>,
        depth: usize,
        seen: &mut FxHashSet<(NodeKey, usize)>,
    ) -> bool {
        if !seen.insert((definition.key(), depth)) {
            return false;
        }
        definition.decorated().descendants().any(|node| {
            match (node.kind(), node.child(Field::Function)) {
                (Kind::Assignment, _) => {
                    node.child(Field::Left).is_some_and(|name| name.text() == b"__thread_safe__")
                        && node.child(Field::Right).is_some_and(|value| value.kind() == Kind::False)
                }
                (Kind::Call, Some(callee)) => {
                    let Some((value, is_unsafe)) = self.plugin_reads_callee(callee) else {
                        return false;
                    };
                    if is_unsafe {
                        return true;
                    }
                    let Some(&(Symbol::Function { node, .. } | Symbol::Class { node, .. })) =
                        self.run.heap.symbols.of(value)
                    else {
                        return false;
                    };
                    depth < PLUGIN_DEPTH && self.plugin_finds_unsafe_code(node, depth + 1, seen)
                }
                _ => false,
            }
        })
    }

    /// What a callee is among its module's globals, which is all that the plugin looks at, and
    /// whether it is listed.
    fn plugin_reads_callee(&mut self, callee: Node<'a>) -> Option<(Atom, bool)> {
        let owner = |node: &Node<'a>| node.child(Field::Object);
        let mut chain: Vec<_> = std::iter::successors(Some(callee), owner)
            .map(|node| node.child(Field::Attribute).unwrap_or(node))
            .collect();
        chain.reverse();
        let (first, attributes) =
            chain.split_first().filter(|(first, _)| first.kind() == Kind::Identifier)?;
        self.run.budget.spend(chain.len());
        let root = self.run.global(callee.module(), first.text(), usize::MAX);
        let root = root.only().unwrap_or(Atom::UNKNOWN);
        let root_name = self.run.heap.name_of(root);
        let real: Vec<&[u8]> = match root_name.root {
            Root::Imported => root_name.parts.iter().map(|part| &**part).collect(),
            Root::Defined(importable) => {
                root_name.parts[importable..].iter().map(|part| &**part).collect()
            }
            _ => Vec::new(),
        };
        let is_listed = |parts: &[&[u8]]| {
            let name = parts.join(&b'.');
            let listed = self.run.suite.settings().words("thread_unsafe_functions");
            UNSAFE_FUNCTIONS.into_iter().chain(listed.iter().map(String::as_str)).any(|entry| {
                let prefix = entry.strip_suffix('*');
                prefix.map_or(name == entry.as_bytes(), |it| name.starts_with(it.as_bytes()))
            })
        };
        let is_unsafe = match attributes {
            // A bare name counts only if it is a function written in Python: not a class, nor
            // `gc.collect`.
            [] => {
                is_listed(&real)
                    && real != [&b"gc"[..], b"collect"]
                    && real.last().is_some_and(|name| !name[0].is_ascii_uppercase())
            }
            _ => {
                let is_module = real != [&b"unittest"[..], b"mock", b"patch"]
                    && real != [&b"mock"[..], b"patch"];
                let through_alias = attributes.len() == 1
                    && is_module
                    && is_listed(&[&real[..], &[attributes[0].text()]].concat());
                through_alias
                    || is_listed(&chain.iter().map(|part| part.text()).collect::<Vec<_>>())
            }
        };
        let value = attributes.iter().try_fold(root, |owner, name| {
            self.run.aside(|run| run.attribute(owner, name.text())).only()
        });
        let value = match value.and_then(|value| self.run.heap.symbols.of(value)) {
            Some(&Symbol::Method { function, .. }) => Atom::Symbol(function),
            _ => value.unwrap_or(Atom::UNKNOWN),
        };
        Some((value, is_unsafe))
    }
}

/// Whether the test, or a fixture of it, skips or returns on the plugin's count of threads.
fn skips_itself(plan: &Plan) -> bool {
    if !plan.needs_fixture(COUNT) {
        return false;
    }
    let fixtures = plan.setup.iter().flat_map(|setup| &setup.fixtures).map(|it| it.function.node());
    let mut code = fixtures.chain([plan.entry.node]).flat_map(Node::descendants);
    code.any(|it| ends_on_the_count(it) || hands_the_count_to_a_helper(it))
}

/// As `if num_parallel_threads > 1: pytest.skip()` does.
fn ends_on_the_count(code: Node) -> bool {
    let has_word = |part: Field, wanted: &[&[u8]]| {
        code.child(part)
            .is_some_and(|it| crate::source::words(it.text()).any(|word| wanted.contains(&word)))
    };
    has_word(Field::Condition, &[COUNT])
        && has_word(Field::Consequence, &[b"skip", b"skipTest", b"SkipTest", b"xfail", b"return"])
}

/// A helper that is given the count, as a statement, is there to skip.
fn hands_the_count_to_a_helper(code: Node) -> bool {
    let Some(call) = code.first_child() else { return false };
    code.kind() == Kind::ExpressionStatement
        && call.argument("", Some(0)).is_some_and(|it| it.text() == COUNT)
        && call.child(Field::Function).is_some_and(|it| it.text() != b"print")
}
