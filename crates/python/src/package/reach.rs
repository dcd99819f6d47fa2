//! Which of the package's code a test may reach.
//!
//! The search goes backwards, by words: from a function to the definitions that spell its name, and
//! so on, until it meets a word that the test spells. So it parses little, and
//! whatever it can't bound "may" be reached.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use super::Package;
use crate::project::is_used;
use crate::pytest::{Hook, Subject};
use crate::source::words::Context;
use crate::source::{Source, first_word, words};
use crate::syntax::{Definition, Field, Kind, Node};
use crate::truth::Truth;

/// With more names or more files than this on the way to some code, anything may lead there.
const MAX_NAMES: usize = 40;
const MAX_FILES: usize = 30;
/// Of a test's helpers, this many are read.
const MAX_HELPERS: usize = 50;

/// The test code that runs along with some code.
pub(super) struct Surrounding<'a> {
    pub(super) code: Vec<Node<'a>>,
    /// For a test, the fixtures and set-up methods that it gets.
    fixtures: Option<Vec<Definition<'a>>>,
    /// It is a conftest's or a helper's, so any test may run with it.
    pub(super) is_shared: bool,
}

impl<'a> Surrounding<'a> {
    /// False for code in another test, or in a helper or fixture that this one doesn't use.
    pub(super) fn may_run(&self, code: Node<'a>) -> bool {
        let function = Definition::headed_by(code.top_level()).filter(|it| !it.is_class());
        let Some((fixtures, function)) = self.fixtures.as_ref().zip(function) else { return true };
        Hook::scope_of(function.name()).is_some()
            || fixtures.iter().any(|it| *it == function || it.spells(function.name()))
            || code.ancestors().any(|it| self.code.contains(&it))
    }

    pub(super) fn spells(&self, word: &[u8]) -> bool {
        let is_in = |code: &Node| is_used(code.module(), word, code.range());
        self.code.iter().any(is_in)
    }
}

/// How the code at some offset gets to run.
enum Way {
    /// Through one of these names.
    Named(Vec<Vec<u8>>),
    /// It is a base of this class, which code may also find without its name.
    Derived(Vec<u8>),
    /// It runs when its module is imported, or a decorator has handed it on.
    Any,
}

/// Whether a decorator hands its function to no other code. `@rpc.method("name")` does.
fn is_inert(decorator: &[u8]) -> bool {
    let name = decorator.split_str("(").next().unwrap_or(decorator);
    name.ends_with(b"cache")
        || ["method", "property", "contextmanager"].iter().any(|end| decorator.ends_with_str(end))
}

fn way_to(source: &Source, offset: usize) -> Way {
    let (mut names, mut is_in_function) = (Vec::new(), false);
    for line in source.headers_around(offset).into_iter().rev() {
        let mut header = words(source.code_of(line)).skip_while(|&word| word == b"async");
        let (Some(keyword @ (b"def" | b"class")), Some(name)) = (header.next(), header.next())
        else {
            continue;
        };
        if keyword == b"class" {
            if source.logical_line_at(offset) == Some(line) {
                return Way::Derived(name.to_vec());
            }
            names = vec![name.to_vec()];
            continue;
        }
        is_in_function = true;
        let decorators =
            (0..line).rev().map(|it| source.code_of(it)).take_while(|it| it.starts_with(b"@"));
        if names.is_empty() && !decorators.into_iter().all(is_inert) {
            return Way::Any;
        }
        // Python or a base class may call a method of any object of its class.
        names.push(name.to_vec());
        break;
    }
    names.retain(|name| !name.starts_with(b"__"));
    if is_in_function { Way::Named(names) } else { Way::Any }
}

impl<'a> Package<'_, 'a> {
    /// Whether the tests that run some code may also get to a definition of the package.
    pub fn may_reach(self, code: Node<'a>, definition: Definition<'a>) -> bool {
        let start = definition.node().child(Field::Body).unwrap_or(definition.node()).range().start;
        let surrounding = self.surrounding(code);
        surrounding.spells(definition.name())
            || self.leads_to(&surrounding, definition.module(), start) != Truth::No
    }

    /// For code in a test, the test and its helpers. For any other, all the tests that it may serve.
    pub(super) fn surrounding(self, code: Node<'a>) -> Surrounding<'a> {
        let own = code.top_level();
        let function = Definition::headed_by(own).filter(|it| !it.is_class());
        let is_shared = !self.suite.is_test_module().is_yes();
        let mut code = vec![own];
        let test = function.filter(|&it| self.suite.has_tests(it)).map(Subject::of);
        let setup = test.map(|it| self.suite.setup(it, &self.suite.requests(it)));
        let fixtures = setup.map(|it| it.functions().collect());
        if test.is_none() {
            let is_import = |it: &Node| it.kind().is_import();
            code.extend(own.module().root().children().filter(|it| !is_import(it)));
        }
        Surrounding { code: self.with_helpers(code), fixtures, is_shared }
    }

    /// For a patch in a test's `with`, that block and the earlier statements that make what it uses.
    pub(super) fn under_patch(
        self,
        tests: &Surrounding<'a>,
        patch: Node<'a>,
    ) -> Option<Surrounding<'a>> {
        let is_a_test = tests.fixtures.is_some();
        if !is_a_test {
            return None;
        }
        let test = tests.code[0];
        let block = patch.statement().filter(|it| it.kind() == Kind::WithStatement)?;
        let variables = |code: Node<'a>| {
            let names = code.descendants().filter(|it| it.is_read() || it.is_target());
            names.filter(|it| it.local_binders().any(|it| it.import().is_none())).map(Node::text)
        };
        // A loop's or a block's header is not a statement of its own.
        let is_header = |it: &Node| {
            matches!(it.kind(), Kind::WithItem)
                || it.field() == Field::Right && it.is_child_of(Kind::ForStatement)
        };
        let is_earlier = |it: &Node| {
            it.range().end <= block.range().start && (it.is_statement() || is_header(it))
        };
        let earlier: Vec<_> = test.descendants().filter(is_earlier).collect();
        self.resolver.budget.spend(test.size() / 8);
        let mut used: FxHashSet<_> = variables(block).collect();
        let mut code: Vec<_> = test.children_of_kind(Kind::Decorator).chain([block]).collect();
        for &statement in earlier.iter().rev() {
            if is_header(&statement) || variables(statement).any(|it| used.contains(it)) {
                used.extend(variables(statement));
                code.push(statement);
            }
        }
        Some(Surrounding { code: self.with_helpers(code), fixtures: None, ..*tests })
    }

    fn with_helpers(self, mut code: Vec<Node<'a>>) -> Vec<Node<'a>> {
        let mut done = 0;
        while let Some(&next) = code.get(done).filter(|_| done < MAX_HELPERS) {
            self.resolver.budget.spend(next.size() / 8);
            for callee in next.descendants().filter_map(|it| it.child(Field::Function)) {
                code.extend(self.helper_named(callee).filter(|new| {
                    !code.iter().any(|it| new.ancestors().any(|outer| outer == *it))
                }));
            }
            done += 1;
        }
        code
    }

    /// The same with its set-up methods, the fixtures that it asks for and its file's constants, which may hand it code to run.
    pub(super) fn with_its_inputs(self, tests: &Surrounding<'a>) -> Surrounding<'a> {
        let is_asked_for = |it: &&Definition<'a>| {
            self.suite.as_fixture(**it).is_none_or(|it| !it.is_autouse || tests.spells(&it.name))
        };
        let fixtures = tests.fixtures.iter().flatten().filter(is_asked_for);
        let statements = tests.code[0].module().top_level_statements();
        let constants = statements.filter(|it| {
            let target = it.first_child().and_then(Node::assignment_target);
            target.is_some_and(|it| it.kind() == Kind::Identifier && tests.spells(it.text()))
        });
        let fixtures = self.with_helpers(fixtures.map(|it| it.node()).collect());
        let code = tests.code.iter().copied().chain(fixtures).chain(constants);
        Surrounding { code: code.collect(), fixtures: tests.fixtures.clone(), ..*tests }
    }

    fn helper_named(self, callee: Node<'a>) -> Option<Node<'a>> {
        let found = if callee.is_attribute_of_self() {
            self.suite.method(Definition::around(callee)?.class()?, callee.last_name())?
        } else {
            self.resolver.meaning(callee).definition()?
        };
        Some(found.node())
    }

    /// Whether test code spells a name of the file `home`. It doesn't count where it is known to
    /// mean another file's function.
    fn may_mean(self, tests: &Surrounding<'a>, name: &[u8], home: &Path) -> bool {
        let is_another = |word: Node<'a>| {
            let code = word.parent().filter(|_| word.field() == Field::Attribute).unwrap_or(word);
            let meant = Some(code)
                .filter(|it| it.field() == Field::Function)
                .and_then(|it| self.definition_of(it));
            meant.is_some_and(|it| {
                // A subclass in `home` may have its own method of that name.
                let may_be_overridden = |class: Definition| {
                    self.resolver.project.source(home).is_some_and(|it| it.spells(class.name()))
                };
                it.name() == name
                    && !it.is_local()
                    && !it.is_class()
                    && it.module().path() != home
                    && !it.class().is_some_and(may_be_overridden)
            })
        };
        tests.code.iter().any(|code| {
            let module = code.module();
            let mut words = code.tokens_with(name);
            let imports = module.imports().iter().filter(|it| it.member.as_deref() == Some(name));
            words.any(|it| is_used(module, name, it.range()) && !is_another(it))
                || imports
                    .filter_map(|it| it.alias.as_ref())
                    .any(|it| is_used(module, it, code.range()))
        })
    }

    /// Whether a file takes a name from a module other than `home` that defines it, and has no
    /// attribute so named.
    fn means_a_namesake(self, user: &Source, name: &[u8], home: &Path) -> bool {
        let project = self.resolver.project;
        let mut imports =
            user.imports().iter().filter(|it| it.member.as_deref() == Some(name)).peekable();
        let is_from_another = |import| {
            let source =
                project.imported(user.path(), import).and_then(|it| project.source_of(&it));
            source.is_some_and(|it| {
                let hands_on =
                    it.imports().iter().any(|it| it.bound_name() == name || it.is_star());
                it.path() != home && !hands_on && it.occurrences(name).any(|it| it.is_defined())
            })
        };
        user.path() != home
            && imports.peek().is_some()
            && imports.all(is_from_another)
            && !user.occurrences(name).any(|it| it.is_attribute())
    }

    /// Whether some test code may lead to the code at an offset in the package. Unknown past the bounds.
    pub(super) fn leads_to(self, tests: &Surrounding<'a>, source: &Source, offset: usize) -> Truth {
        let Way::Named(first) = way_to(source, offset) else { return Truth::Yes };
        let mut names: VecDeque<_> =
            first.into_iter().map(|it| (it, source.path().to_owned())).collect();
        let mut seen: FxHashSet<_> = names.iter().cloned().collect();
        let mut answer = Truth::No;
        while let Some((name, home)) = names.pop_front() {
            if tests.is_shared || self.may_mean(tests, &name, &home) {
                return Truth::Yes;
            }
            let Some(users) = self.resolver.project.package_files_with(&name, MAX_FILES) else {
                answer = Truth::Unknown;
                continue;
            };
            let users = users.iter().filter(|it| !self.means_a_namesake(it, &name, &home));
            for (user, offset) in users.flat_map(|it| uses_in(it, &name)) {
                let callers = match user.imports_in(offset..offset + 1) {
                    [import, ..] => Vec::from_iter(import.alias.clone()),
                    [] => match way_to(user, offset) {
                        Way::Named(callers) => callers,
                        Way::Derived(class) => {
                            answer = Truth::Unknown;
                            vec![class]
                        }
                        Way::Any => return Truth::Yes,
                    },
                };
                let callers = callers.into_iter().map(|it| (it, user.path().to_owned()));
                names.extend(callers.filter(|it| seen.insert(it.clone())));
            }
            if seen.len() > MAX_NAMES {
                let is_meant = |(name, home): &(Vec<u8>, PathBuf)| self.may_mean(tests, name, home);
                return Truth::from(names.iter().any(is_meant)).or(Truth::Unknown);
            }
        }
        answer
    }
}

/// Where a file uses a name, with an import counting at the name that it binds.
fn uses_in<'s>(source: &'s Arc<Source>, name: &[u8]) -> Vec<(&'s Arc<Source>, usize)> {
    let mut offsets = Vec::new();
    for found in source
        .occurrences(name)
        .filter(|it| matches!(it.context, Context::Code | Context::QuotedName))
    {
        let line: Range<usize> = source.logical_span_at(found.offset());
        let imports = source.imports_in(line.clone());
        if !imports.is_empty() {
            offsets.extend(
                imports.iter().filter(|it| it.member.as_deref() == Some(name)).map(|it| it.offset),
            );
        } else if !found.is_defined() && first_word(&source.text()[line]) != b"__all__" {
            offsets.push(found.offset());
        }
    }
    offsets.into_iter().map(|offset| (source, offset)).collect()
}
