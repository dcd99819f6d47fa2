//! The tests of the checked file, under the names that pytest gives them.

use super::{Reason, Subject, Suite, Verdict};
use crate::project::Meaning;
use crate::syntax::{Definition, Field, Kind, Node};

/// Classes nest no deeper than this, unless one holds itself.
const MAX_NESTING: usize = 8;

/// A test, or something that looks like one and is passed over.
pub struct Listed<'a> {
    /// Its classes and its own name.
    pub names: Vec<&'a [u8]>,
    pub verdict: Verdict,
    /// Absent if the test is made by a call, or passed over.
    pub subject: Option<Subject<'a>>,
}

impl<'a> Suite<'a> {
    /// In source order, with inherited and imported tests where they come in.
    pub fn list(&self) -> Vec<Listed<'a>> {
        let module = self.resolver.checked;
        let mut listed = Vec::new();
        if self.file_verdict() == Verdict::Collected && !self.module_opts_out(module) {
            let mut names = self.resolver.names_in(module);
            names.sort_by_key(|name| module.root().mentions(name).next().map(|it| it.0.index()));
            for name in names {
                // Only a name that could be a test or a class is worth a look into the library.
                let may_count =
                    name[0].is_ascii_uppercase() || self.settings().collects_function(name);
                let meaning = if may_count {
                    self.resolver.global_in_project(module, name)
                } else {
                    self.resolver.global(module, name)
                };
                let Some(meaning) = meaning else { continue };
                let is_imported =
                    matches!(meaning, Meaning::Definition(it) if it.module() != module);
                if self.settings().collects_imported_tests || !is_imported {
                    self.list_member(vec![name], meaning, None, &mut listed);
                }
            }
        }
        for definition in Definition::all_in(module).filter(|&it| self.has_tests(it)) {
            let verdict = self.verdict(definition);
            let is_with_its_class =
                definition.class().is_some_and(|it| self.verdict(it) != Verdict::Collected);
            if verdict != Verdict::Collected
                && (!is_with_its_class || verdict == Verdict::PassedOver(Reason::Shadowed))
            {
                let names = module.definitions_around(definition.node().name().range().start);
                listed.push(Listed { names, verdict, subject: None });
            }
        }
        listed
    }

    fn list_member(
        &self,
        names: Vec<&'a [u8]>,
        meaning: Meaning<'a>,
        class: Option<Definition<'a>>,
        listed: &mut Vec<Listed<'a>>,
    ) {
        let name = names[names.len() - 1];
        match meaning {
            Meaning::Definition(it)
                if self.verdict_under_name(it, name, class) != Verdict::Collected => {}
            Meaning::Definition(it) if it.node().has_decorator(b"property") => {}
            Meaning::Definition(function) if !function.is_class() => {
                let subject = Some(Subject { function, class });
                listed.push(Listed { names, verdict: Verdict::Collected, subject });
            }
            // unittest doesn't look for classes in a class.
            Meaning::Definition(_) if class.is_some_and(|it| self.is_unittest(it).is_yes()) => {}
            Meaning::Definition(inner) if names.len() < MAX_NESTING => {
                let members = self.member_names(inner).into_iter();
                let mut members: Vec<_> =
                    members.filter_map(|it| Some((it, self.member(inner, it)?))).collect();
                members.sort_by_key(|(_, meaning)| match meaning {
                    Meaning::Definition(it) => Some((it.class() == Some(inner), it.node().index())),
                    _ => None,
                });
                for (member, meaning) in members {
                    let names = [&names[..], &[member]].concat();
                    self.list_member(names, meaning, Some(inner), listed);
                }
            }
            Meaning::Value(value)
                if self.is_test_name(name, class) && self.makes_function(value) =>
            {
                listed.push(Listed { names, verdict: Verdict::Collected, subject: None });
            }
            _ => {}
        }
    }

    /// Whether an expression gives a function, as `make_test(1)` and `mark(test_a)` do.
    fn makes_function(&self, value: Node<'a>) -> bool {
        let Some(callee) = value.child(Field::Function) else {
            return value.kind() == Kind::Lambda;
        };
        let wraps_function = value.argument("func", Some(0)).is_some_and(|wrapped| {
            matches!(self.resolver.meaning(wrapped), Meaning::Definition(it) if !it.is_class())
        });
        match self.resolver.meaning(callee) {
            _ if wraps_function => true,
            Meaning::Definition(maker) if !maker.is_class() => {
                maker.node().descendants().skip(1).any(|it| it.kind().is_definition())
            }
            _ => false,
        }
    }
}
