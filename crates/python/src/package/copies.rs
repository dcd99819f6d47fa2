//! Which modules hold their own copy of a name, which replacing the original doesn't change.
//!
//! ```python
//! from shop.rates import current_rate    # in shop/prices.py: a copy
//! rates.current_rate()                   # anywhere: a look-up, which sees the replacement
//! ```

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use super::Package;
use super::reach::Surrounding;
use super::referent::Referent;
use crate::project::{Imported, Meaning, Sought};
use crate::source::words::Context;
use crate::source::{Import, Source};
use crate::syntax::{Definition, Field, Kind, Module, Node};

/// A name that more files than this spell is too common to tell who uses it.
const MAX_FILES: usize = 60;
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

/// Names of Python's own library, each with the functions there that look it up.
const USED_THROUGH: [(&str, &[&str]); 5] = [
    ("subprocess.Popen", &["run", "call", "check_call", "check_output"]),
    ("subprocess.run", &["check_output"]),
    ("subprocess.call", &["check_call"]),
    ("os.environ", &["getenv", "expandvars", "expanduser"]),
    ("os.getcwd", &["abspath", "relpath", "cwd"]),
];

/// A module that took its own copy of a name.
pub struct Importer<'a> {
    /// The name in its `from` import.
    pub binder: Node<'a>,
    /// Its dotted name.
    pub module: String,
    /// No other module that the test may reach has a copy.
    pub is_alone: bool,
}

/// A name in a module, which a test replaces.
struct Original<'s, 'a> {
    package: Package<'s, 'a>,
    owner: Imported,
    name: &'a [u8],
    /// The code that names it in the test.
    site: Node<'a>,
}

impl<'a> Package<'_, 'a> {
    /// The module whose copy of a name the code under test uses, if nothing that the test may reach
    /// looks the name up anew. `target` is a dotted string, or a module with `name` as a string.
    pub fn importer_of(self, target: Node<'a>, name: Option<Node<'a>>) -> Option<Importer<'a>> {
        let keyword = name.filter(|it| it.field() == Field::Name).map(|it| it.text().to_vec());
        let text = keyword.or_else(|| self.infer().text_of(name.unwrap_or(target)))?;
        let (owner, last) = match name {
            Some(_) => (self.owner_named(target)?, &text[..]),
            None => text.rsplit_once_str(".").map(|(owner, last)| (owner.to_vec(), last))?,
        };
        let owner = self.module_named(&owner)?;
        let (name, site) = (self.resolver.project.keep(last), name.unwrap_or(target));
        Original { package: self, owner, name, site }.importer()
    }

    /// The modules that the checked file imports from the package, and those that they take the
    /// same names from.
    fn modules_near(self) -> Rc<[Arc<Source>]> {
        self.suite
            .near_modules()
            .get_or_init(|| {
                let (project, checked) = (self.resolver.project, self.resolver.checked);
                let is_wanted = |import: &&Import| {
                    import.member.is_some()
                        && checked
                            .imports()
                            .iter()
                            .any(|it| it.member.as_deref() == Some(import.bound_name()))
                };
                let mut sources = project.library_imported_by(checked);
                let mut done = 0;
                while let Some(source) = sources.get(done).cloned() {
                    for path in
                        project.files_loaded_by(&source, source.imports().iter().filter(is_wanted))
                    {
                        if sources.iter().all(|it| it.path() != &*path) {
                            sources.extend(project.source(&path));
                        }
                    }
                    done += 1;
                }
                sources.into()
            })
            .clone()
    }

    /// The dotted name of a patch's owner, which is a string or something imported.
    fn owner_named(self, code: Node<'a>) -> Option<Vec<u8>> {
        self.infer().text_of(code).or_else(|| self.path_of(code))
    }

    /// The dotted name by which test code gets to something that it imports.
    pub(super) fn path_of(self, code: Node<'a>) -> Option<Vec<u8>> {
        if let Some((owner, name)) = code.child(Field::Object).zip(code.child(Field::Attribute)) {
            return Some([&self.path_of(owner)?[..], b".", name.text()].concat());
        }
        let is_local = code.scope_binding(code.text()).is_some();
        match if is_local {
            self.resolver.imported_locally(code)?
        } else {
            self.resolver.meaning(code)
        } {
            Meaning::Imported(found) => Some(found.path),
            _ => None,
        }
    }

    /// The module that a dotted name leads to, through packages and plain imports. Most patches
    /// end here, so this parses nothing.
    pub(super) fn module_named(self, dotted: &[u8]) -> Option<Imported> {
        let (project, mut parts) = (self.resolver.project, dotted.split_str("."));
        let mut module = project.named(self.resolver.checked.path(), parts.next()?)?;
        for part in parts {
            let inner = project.submodule(&module, part);
            module = match project.source_of(&module).filter(|_| inner.place.is_none()) {
                Some(source) => {
                    let import = source.imports().iter().find(|it| it.bound_name() == part)?;
                    let outer = project.imported(source.path(), import)?;
                    let Some(member) = &import.member else {
                        module = outer;
                        continue;
                    };
                    Some(project.submodule(&outer, member)).filter(|it| it.place.is_some())?
                }
                None => inner,
            };
        }
        Some(module)
    }
}

impl<'a> Original<'_, 'a> {
    fn importer(&self) -> Option<Importer<'a>> {
        let project = self.package.resolver.project;
        if self.is_patched_where_it_is_used() {
            return None;
        }

        // Code that can't be seen may use another package's name, so its holder has to be near.
        let near = self.owner.place.is_none().then(|| self.package.modules_near());
        let has_copy = |source: &Arc<Source>| {
            source.imports().iter().any(|it| it.member.as_deref() == Some(self.name))
        };
        if near.as_ref().is_some_and(|near| !near.iter().any(has_copy)) {
            return None;
        }
        let users = project
            .package_files_with(self.name, MAX_FILES)
            .filter(|it| it.iter().any(has_copy))?;
        let tests = self.package.surrounding(self.site);
        let is_reached =
            |code: &Node| self.package.leads_to(&tests, code.module(), code.range().start);
        if self.is_handled_by(&tests) {
            return None;
        }
        let widely = self.package.with_its_inputs(&tests);
        let may_be_reached =
            |code: &Node| self.package.leads_to(&widely, code.module(), code.range().start);
        if self.is_looked_up(&users, &may_be_reached) {
            return None;
        }
        let is_near = |source: &&Arc<Source>| {
            near.as_ref().is_none_or(|near| near.iter().any(|it| it.path() == source.path()))
        };
        let copiers = users.iter().filter(is_near).filter(|it| has_copy(it));
        let mut holders: Vec<_> =
            copiers.filter_map(|it| self.copy_in(project.module(it.path())?)).collect();
        holders.retain(|&binder| {
            self.copy_at(binder).is_some_and(|copy| copy.is_looked_up(&users, &is_reached))
        });
        if holders.is_empty() {
            return None;
        }
        // A module that is first imported under the patch gets the replacement.
        let imported = self.imported_before(&holders);
        let late = holders.extract_if(.., |it| !imported.contains(it.module().path())).collect();
        if self.imports_late(late, &holders)
            || !holders.iter().all(|&it| self.keeps_the_original(it, &tests))
        {
            return None;
        }
        let imported_by_test = project.library_imported_by(self.site.module());
        let is_spelt = |binder: &Node| {
            let is_imported = imported_by_test.iter().any(|it| it.path() == binder.module().path());
            let definitions = Definition::all_in(binder.module());
            let spelt = definitions.filter(|it| tests.spells(it.name())).count();
            (is_imported && spelt > 0, spelt)
        };
        let binder = holders.iter().copied().rev().max_by_key(is_spelt)?;
        let module = self.dotted_name_of(binder.module()).to_str_lossy().into_owned();
        Some(Importer { binder, module, is_alone: holders.len() == 1 })
    }

    /// Whether the test, or a function beside one of the holders, imports one of the late ones.
    fn imports_late(&self, late: Vec<Node<'a>>, holders: &[Node<'a>]) -> bool {
        let project = self.package.resolver.project;
        let test = self.site.top_level();
        let mut importers = holders.iter().map(|it| it.module().root()).chain([test]);
        !late.is_empty()
            && importers.any(|code| {
                let loaded =
                    project.files_loaded_by(code.module(), code.module().imports_in(code.range()));
                late.iter().any(|it| loaded.iter().any(|path| **path == *it.module().path()))
            })
    }

    /// False if the test patches a copy under its other name, or the holder may get the replacement
    /// through Python's own library.
    fn keeps_the_original(&self, binder: Node<'a>, tests: &Surrounding<'a>) -> bool {
        let dotted = [&self.owner.path[..], b".", self.name].concat();
        let mut wrappers =
            USED_THROUGH.iter().filter(|it| it.0.as_bytes() == dotted).flat_map(|it| it.1);
        if wrappers.any(|it| binder.module().occurrences(it.as_bytes()).next().is_some()) {
            return false;
        }
        let alias = Original { owner: self.owner.clone(), name: binder.text(), ..*self };
        alias.name == self.name || !alias.is_handled_by(tests)
    }

    fn dotted_name_of(&self, module: &Module) -> Vec<u8> {
        let (parts, first) = self.package.resolver.project.dotted_path(module.path());
        parts[first..].join(&b'.')
    }

    /// A copy, as a name of its own module that others may look up there, as through a package.
    fn copy_at(&self, binder: Node<'a>) -> Option<Self> {
        let (project, holder) = (self.package.resolver.project, binder.module());
        let owner = project.named(holder.path(), &self.dotted_name_of(holder))?;
        Some(Original { owner, name: binder.text(), ..*self })
    }

    /// Whether any of some files has a look-up that counts. Only a file that may have one is parsed.
    fn is_looked_up(&self, users: &[Arc<Source>], counts: &dyn Fn(&Node<'a>) -> bool) -> bool {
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
                    let is_late = |import: &Import| !runs_at_import(source, import);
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

    /// The usual, right way to patch, which needs no search.
    fn is_patched_where_it_is_used(&self) -> bool {
        self.package.resolver.project.source_of(&self.owner).is_some_and(|source| {
            let is_imported = source.imports().iter().any(|it| it.bound_name() == self.name);
            is_imported
                && source.occurrences(self.name).filter(|it| it.context == Context::Code).count()
                    > 1
        })
    }

    /// Whether the test looks the name up itself, patches it elsewhere too, or imports afresh.
    fn is_handled_by(&self, tests: &Surrounding<'a>) -> bool {
        let module = self.site.module();
        let classes = Definition::around(self.site)
            .and_then(|it| if it.is_class() { Some(it) } else { it.class() });
        let bases =
            classes.into_iter().flat_map(|it| self.package.suite.ancestry(it).classes.clone());
        let mut files = self.package.resolver.conftests(module);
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
        let reimports = |word: &&[u8]| {
            module.occurrences(word).any(|it| {
                it.context != Context::Docstring
                    && it.context != Context::Prose
                    && tests.may_run(module.token_at(it.offset()))
            })
        };
        files.into_iter().any(patches_another)
            || REIMPORTS.iter().any(reimports)
            || tests
                .code
                .iter()
                .any(|&code| !self.look_ups_in(code).is_empty() || self.hands_on_owner(code))
    }

    /// Whether test code gives the module itself to a call that doesn't patch it.
    fn hands_on_owner(&self, code: Node<'a>) -> bool {
        let lists = code.descendants().filter(|it| it.kind() == Kind::ArgumentList);
        let is_patch = |list: &Node| {
            let words = crate::source::words(
                list.parent().and_then(Node::first_child).map_or(&[], Node::text),
            );
            words.into_iter().any(|it| matches!(it, b"patch" | b"setattr" | b"delattr" | b"spy"))
        };
        let arguments = lists.filter(|it| !is_patch(it)).flat_map(Node::children);
        let values = arguments.map(|it| {
            if it.kind() == Kind::KeywordArgument {
                it.child(Field::Value).unwrap_or(it)
            } else {
                it
            }
        });
        let mut names = values.filter(|it| matches!(it.kind(), Kind::Identifier | Kind::Attribute));
        names.any(|it| self.package.path_of(it).is_some_and(|it| it == self.owner.path))
    }

    /// Whether a word may name what a test replaces, in some other module than the original's.
    fn replaces_another(&self, word: Node<'a>) -> bool {
        let package = self.package;
        let Some(parent) = word.parent() else { return false };
        let first_argument =
            |argument: Node<'a>| package.owner_named(argument.parent()?.first_child()?);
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
                if parent.field() == Field::Left && parent.assigned_value().is_some() =>
            {
                parent.first_child().and_then(|it| package.path_of(it))
            }
            _ => return false,
        };
        owner.and_then(|it| package.module_named(&it)).is_none_or(|it| it.path != self.owner.path)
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
                _ if !is_in_function(word) => false,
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
            Some(Referent::Made(_)) | None => object.is_some_and(|it| {
                REIMPORTS.iter().any(|word| it.module().occurrences(word).next().is_some())
            }),
            Some(_) => false,
        }
    }

    /// Whether a module is the owner, or has a `__getattr__` that may ask the owner.
    fn may_forward(&self, module: &Imported) -> bool {
        let is_lazy = |it: &Module| it.root().binds(b"__getattr__") && !it.root().binds(self.name);
        // A repository may hold several projects whose modules have the same names.
        let places = module.place.as_ref().zip(self.owner.place.as_ref());
        module.path == self.owner.path && places.is_none_or(|(a, b)| a.identity == b.identity)
            || self.package.resolver.project.module_of(module).is_some_and(is_lazy)
    }

    /// The name in another module's top-level `from` import of the same object.
    fn copy_in(&self, module: &'a Module) -> Option<Node<'a>> {
        let resolver = self.package.resolver;
        if resolver.project.source_of(&self.owner).is_some_and(|it| it.path() == module.path()) {
            return None;
        }
        let original =
            resolver.attribute_in_project(Meaning::Imported(self.owner.clone()), self.name);
        let imports = module.imports().iter().filter(|it| it.member.as_deref() == Some(self.name));
        let mut binders =
            imports.filter(|it| runs_at_import(module, it)).map(|it| module.token_at(it.offset));
        binders.find(|&binder| match (resolver.import_in_project(binder), &original) {
            (Some(Meaning::Definition(copy)), Meaning::Definition(original)) => copy == *original,
            (Some(Meaning::Value(copy)), Meaning::Value(original)) => copy == *original,
            (Some(Meaning::Imported(copy)), Meaning::Imported(original)) => {
                copy.path == original.path
            }
            _ => false,
        })
    }

    /// Files that are surely imported before the site runs, as far as it takes to find the holders.
    fn imported_before(&self, holders: &[Node<'a>]) -> FxHashSet<Box<Path>> {
        let (project, module) = (self.package.resolver.project, self.site.module());
        let above = self.site.top_level().range().start..self.site.range().start;
        let mut waiting = std::collections::VecDeque::from(
            project.files_loaded_by(module, module.imports_in(above)),
        );
        waiting.push_back(module.path().into());
        waiting.extend(project.surroundings(module.path()).conftests.iter().cloned());
        let mut seen = FxHashSet::<Box<Path>>::default();
        while let Some(path) = waiting.pop_front() {
            if !seen.insert((*path).into()) {
                continue;
            }
            if holders.iter().all(|it| seen.contains(it.module().path())) {
                break;
            }
            let Some(source) = project.source(&path) else { continue };
            waiting.extend(project.files_loaded_by(
                &source,
                source.imports().iter().filter(|it| runs_at_import(&source, it)),
            ));
        }
        seen
    }
}

fn runs_at_import(source: &Source, import: &Import) -> bool {
    source.headers_around(import.offset).into_iter().all(|line| {
        !crate::source::words(source.code_of(line))
            .any(|it| matches!(it, b"def" | b"TYPE_CHECKING" | b"__main__"))
    })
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
