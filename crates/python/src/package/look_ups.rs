//! The code that would see a replaced name after all, and the tests that deal with its copies.

use super::callbacks::names_a_patch;
use super::copies::Original;
use super::import_order::runs_at_import;
use super::reach::Surrounding;
use super::referent::Referent;
use crate::project::{Imported, Sought};
use crate::source::words::{Context, Occurrence};
use crate::source::{Import, Source};
use crate::syntax::{Definition, Field, Kind, Module, Node};
use bstr::ByteSlice;
use std::sync::Arc;

/// Test code that spells one of these may import a module afresh.
const REIMPORTS: [&[u8]; 7] = [
    b"reload",
    b"modules",
    b"import_module",
    b"__import__",
    b"run_module",
    b"run_path",
    b"exec_module",
];

pub(super) fn may_reimport(file: &Source) -> bool {
    REIMPORTS.iter().any(|word| file.spells(word))
}

impl<'a> Original<'_, 'a> {
    /// Whether any of some files has a look-up that counts. Only a file that may have one is parsed.
    pub(super) fn is_looked_up(
        &self,
        users: &[Arc<Source>],
        counts: &dyn Fn(&Node<'a>) -> bool,
    ) -> bool {
        let project = self.package.resolver.project;
        let owner = project.source_of(&self.owner);
        let is_owner =
            |source: &&Arc<Source>| owner.as_ref().is_some_and(|it| it.path() == source.path());
        let may_look_up = |source: &&Arc<Source>| {
            source.occurrences(self.name).any(|it| match it.context {
                Context::Docstring | Context::Prose => false,
                Context::QuotedName => true,
                Context::Code => {
                    let line = source.logical_span_at(it.offset());
                    let is_late = |import: &Import| !runs_at_import(source, import.offset);
                    it.before.trim_ascii_end().ends_with(b".")
                        || source.imports_in(line).iter().any(is_late)
                }
            })
        };
        // No test gets to a module that nothing names.
        let is_named = |source: &&Arc<Source>| {
            let name = project.dotted_path(source.path()).0.pop().unwrap_or_default();
            project.is_in_other_file(source.path(), name, Sought::UseInProject)
        };
        let others = users.iter().filter(|it| !is_owner(it)).filter(may_look_up).filter(is_named);
        let mut modules =
            users.iter().filter(is_owner).chain(others).filter_map(|it| project.module(it.path()));
        modules.any(|module| self.look_ups_in(module.root()).iter().any(counts))
    }

    /// Whether the test goes on to import a module that looks the name up as it is loaded.
    pub(super) fn is_looked_up_at_import(&self, users: &[Arc<Source>]) -> bool {
        let (project, test) = (self.package.resolver.project, self.site.module());
        let later = self.site.range().end..self.site.top_level().range().end;
        let loaded = project.files_loaded_by(test, test.imports_in(later));
        let mut users = users.iter().filter(|it| loaded.iter().any(|path| **path == *it.path()));
        users.any(|source| {
            let mut attributes = source.occurrences(self.name).filter(|it| it.is_attribute());
            attributes.any(|it| runs_at_import(source, it.offset()))
        })
    }

    /// Whether the test looks the name up itself, patches it elsewhere too, or imports afresh.
    pub(super) fn is_handled_by(&self, tests: &Surrounding<'a>) -> bool {
        let module = self.site.module();
        let classes = Definition::around(self.site)
            .and_then(|it| if it.is_class() { Some(it) } else { it.class() });
        let bases =
            classes.into_iter().flat_map(|it| self.package.suite.ancestry(it).classes.clone());
        let mut files = self.package.suite.modules_around(module)[1..].to_vec();
        for other in bases.map(Definition::module).chain(tests.code.iter().map(|it| it.module())) {
            if files.iter().all(|it| it.id() != other.id()) {
                files.push(other);
            }
        }
        let patches_another = |file: &'a Module| {
            let words = file
                .occurrences(self.name)
                .filter(|it| matches!(it.context, Context::QuotedName | Context::Code));
            let mut words = words.map(|it| file.token_at(it.offset()));
            words.any(|it| self.replaces_another(it) && tests.may_run(it))
        };
        let reimports = |file: &'a Module| {
            // Of another file's code, only a fixture or helper that reloads is sure to be about this.
            let words = if file.id() == module.id() { &REIMPORTS[..] } else { &[&b"reload"[..]] };
            let found = words.iter().flat_map(|word| file.occurrences(word));
            let mut found =
                found.filter(|it| matches!(it.context, Context::Code | Context::QuotedName));
            found.any(|it| tests.may_run(file.token_at(it.offset())))
        };
        files.into_iter().any(|file| patches_another(file) || reimports(file))
            || tests
                .code
                .iter()
                .any(|&code| !self.look_ups_in(code).is_empty() || self.hands_on_owner(code))
    }

    /// Whether the name's own module reads its variables by computed names.
    pub(super) fn may_be_read_through_globals(&self) -> bool {
        self.package.resolver.project.source_of(&self.owner).is_some_and(|source| {
            source.occurrences(b"globals").any(|word| {
                let starts_line = source.logical_span_at(word.offset()).start == word.offset();
                let rest = &source.text()[word.offset()..];
                !starts_line
                    && (rest.starts_with(b"globals()[") || rest.starts_with(b"globals().get"))
            })
        })
    }

    /// Whether the patch is made for many files, and one of them looks the name up.
    pub(super) fn is_used_by_other_tests(&self, tests: &Surrounding<'a>) -> bool {
        let look_up = [self.owner.last_part(), b".", self.name].concat();
        let project = self.package.resolver.project;
        tests.is_shared && project.is_in_other_file(project.path(), &look_up, Sought::Attribute)
    }

    /// A file's imports of the module itself.
    fn imports_of_owner<'s>(&self, source: &'s Source) -> impl Iterator<Item = &'s Import> {
        let project = self.package.resolver.project;
        source.imports().iter().filter(move |import| {
            let imported = || {
                let module = project.imported(source.path(), import)?;
                Some(
                    import
                        .member
                        .as_ref()
                        .map_or(module.clone(), |it| project.submodule(&module, it)),
                )
            };
            import.member.as_deref().unwrap_or(&import.module) == self.owner.last_part()
                && imported().is_some_and(|it| it == self.owner)
        })
    }

    /// Whether a file has the module itself as a value, through which any code may look the name up.
    pub(super) fn takes_owner_as_a_value(&self, source: &Source) -> bool {
        let is_a_value = |word: Occurrence| {
            let (line, end) =
                (source.logical_span_at(word.offset()), word.offset() + word.word.len());
            word.context == Context::Code
                && !word.is_attribute()
                && source.imports_in(line).is_empty()
                && matches!(
                    source.text()[end..].trim_ascii_start().first(),
                    Some(b',' | b')' | b']' | b'}')
                )
        };
        self.imports_of_owner(source).any(|it| source.occurrences(it.bound_name()).any(is_a_value))
    }

    /// Whether test code gives the module itself to a call that doesn't patch it.
    fn hands_on_owner(&self, code: Node<'a>) -> bool {
        let lists = code.descendants_of_kind(Kind::ArgumentList);
        let is_patch = |list: &Node| {
            list.parent().and_then(Node::first_child).is_some_and(|callee| {
                names_a_patch(callee)
                    || matches!(callee.last_name(), b"setattr" | b"delattr" | b"spy")
            })
        };
        let arguments = lists.filter(|it| !is_patch(it)).flat_map(Node::children);
        let values = arguments.map(|it| {
            it.child(Field::Value).filter(|_| it.kind() == Kind::KeywordArgument).unwrap_or(it)
        });
        let mut names = values.filter(|it| matches!(it.kind(), Kind::Identifier | Kind::Attribute));
        names.any(|it| self.package.path_of(it).is_some_and(|it| it == self.owner.path))
    }

    /// Whether a word may name what a test replaces, in some other module than the original's.
    fn replaces_another(&self, word: Node<'a>) -> bool {
        let package = self.package;
        let Some(parent) = word.parent() else { return false };
        let first_argument = |argument: Node<'a>| {
            let call = argument.ancestors().find(|it| it.kind() == Kind::Call)?;
            package.owner_named(call.argument("target", Some(0))?)
        };
        let is_piece = |it: &Node| {
            matches!(
                it.kind(),
                Kind::StringContent
                    | Kind::String
                    | Kind::ConcatenatedString
                    | Kind::BinaryOperator
            )
        };
        let owner = match (word.ancestors().take_while(is_piece).last(), parent.kind()) {
            (Some(string), _) => {
                match package.infer().text_of(string).unwrap_or_default().rsplit_once_str(".") {
                    Some((owner, _)) => Some(owner.to_vec()),
                    None => first_argument(string),
                }
            }
            (_, Kind::KeywordArgument) if word.field() == Field::Name => {
                let callee = parent.ancestors().nth(2).and_then(|it| it.child(Field::Function));
                if !callee.is_some_and(|it| it.text().ends_with(b".multiple")) {
                    return false;
                }
                first_argument(parent)
            }
            (_, Kind::Attribute)
                if word.field() == Field::Attribute
                    && parent.field() == Field::Left
                    && parent.assigned_value().is_some() =>
            {
                // A test may keep its mock under the same name.
                if parent.first_child().is_some_and(|it| matches!(it.text(), b"self" | b"cls")) {
                    return false;
                }
                parent.first_child().and_then(|it| package.path_of(it))
            }
            _ => return false,
        };
        owner.and_then(|it| package.module_named(&it)).is_none_or(|it| it != self.owner)
    }

    /// The code that would see a replacement, or may.
    fn look_ups_in(&self, code: Node<'a>) -> Vec<Node<'a>> {
        let (module, project) = (code.module(), self.package.resolver.project);
        let is_owner = project.source_of(&self.owner).is_some_and(|it| it.path() == module.path());
        let is_test_code = project.is_followed(module.path());
        let mut found = Vec::new();
        for occurrence in
            module.occurrences_in(code.range(), self.name).filter(|it| !it.is_defined())
        {
            let word = module.token_at(occurrence.offset());
            let is_look_up = match occurrence.context {
                Context::Docstring | Context::Prose => false,
                _ if word.kind() != Kind::Identifier => !is_test_code && is_loaded_by_name(word),
                _ if !is_in_function(word)
                    || word.ancestors().any(|it| it.field() == Field::Type) =>
                {
                    false
                }
                _ if word.field() == Field::Attribute => {
                    self.may_be_owner(word.parent().and_then(|it| it.child(Field::Object)))
                }
                _ if word.statement().is_some_and(|it| it.kind() == Kind::ImportFromStatement) => {
                    let imports = module.imports_in(word.statement().unwrap_or(word).range());
                    imports
                        .first()
                        .and_then(|it| project.imported(module.path(), it))
                        .is_none_or(|it| self.may_forward(&it))
                }
                _ => is_owner && word.is_read() && word.scope_binding(self.name).is_none(),
            };
            found.extend(is_look_up.then_some(word));
        }
        found
    }

    fn may_be_owner(&self, object: Option<Node<'a>>) -> bool {
        match object.and_then(|it| self.package.infer().expression(it)) {
            Some(Referent::Imported(module)) => self.may_forward(&module),
            Some(Referent::Made(_)) | None => {
                object.is_some_and(|it| may_reimport(it.module()) || self.may_be_given_owner(it))
            }
            Some(_) => false,
        }
    }

    /// Whether some statement that binds a variable has the module itself, as `source = given or rates` does.
    fn may_be_given_owner(&self, variable: Node<'a>) -> bool {
        let statements = variable.local_binders().filter_map(Node::statement);
        let mut values =
            statements.flat_map(Node::descendants).filter(|it| it.field() != Field::Object);
        values.any(|code| {
            self.imports_of_owner(code.module()).any(|it| it.bound_name() == code.text())
        })
    }

    /// Whether a module is the owner, or has a `__getattr__` that may ask the owner.
    fn may_forward(&self, module: &Imported) -> bool {
        let is_lazy = |it: &Module| it.root().binds(b"__getattr__") && !it.root().binds(self.name);
        *module == self.owner
            || self.package.resolver.project.module_of(module).is_some_and(is_lazy)
    }
}

fn is_in_function(code: Node) -> bool {
    code.ancestors().any(|it| {
        it.field() == Field::Body && it.parent().is_some_and(|it| it.kind().is_function())
    })
}

/// Whether a string's content is a dotted name, or is given to `getattr`.
fn is_loaded_by_name(content: Node) -> bool {
    let callee = content.ancestors().nth(3).and_then(|it| it.child(Field::Function));
    content.text().find_byteset(".:").is_some() || callee.is_some_and(|it| it.text() == b"getattr")
}
