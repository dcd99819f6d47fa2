//! Which modules hold their own copy of a name, which replacing the original doesn't change.
//!
//! ```python
//! from shop.rates import current_rate    # in shop/prices.py: a copy
//! rates.current_rate()                   # anywhere: a look-up, which sees the replacement
//! ```

use std::cell::Cell;
use std::sync::Arc;

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use super::Package;
use super::import_order::runs_at_import;
use super::look_ups::may_reimport;
use super::reach::Surrounding;
use crate::project::{Imported, Meaning, Sought};
use crate::source::words::Context;
use crate::source::{Import, Source, first_word};
use crate::syntax::{Definition, Field, Kind, Module, Node};
use crate::truth::Truth;

/// A name that more files than this spell is too common to tell who uses it.
const MAX_FILES: usize = 60;

/// Names of Python's own library, each with the functions there that look it up.
const USED_THROUGH: [(&str, &[&str]); 29] = [
    ("sys.argv", &["parse_args", "parse_known_args"]),
    ("sys.exit", &["parse_args", "parse_known_args"]),
    ("sys.stdin", &["input", "fileinput"]),
    ("sys.stdout", &["print", "pprint", "parse_args"]),
    ("sys.stderr", &["parse_args", "print_exc", "logging", "warnings"]),
    ("time.time", &["logging", "today"]),
    ("os.mkdir", &["makedirs", "mkdtemp", "TemporaryDirectory"]),
    ("os.rename", &["move", "renames", "Path"]),
    ("os.replace", &["Path", "with_name", "with_suffix"]),
    ("os.rmdir", &["rmtree", "removedirs", "Path"]),
    ("os.unlink", &["rmtree", "move", "Path", "TemporaryDirectory", "NamedTemporaryFile"]),
    ("os.chmod", &["copy", "copy2", "copymode", "copystat", "Path"]),
    ("os.access", &["which"]),
    ("socket.gethostname", &["getfqdn"]),
    ("os.listdir", &["iterdir"]),
    ("os.scandir", &["iterdir", "glob", "rglob", "walk"]),
    ("os.urandom", &["uuid4"]),
    ("json.loads", &["load"]),
    ("os.path.expanduser", &["home"]),
    ("subprocess.Popen", &["run", "call", "check_call", "check_output"]),
    ("subprocess.run", &["check_output"]),
    ("subprocess.call", &["check_call"]),
    ("os.environ", &["getenv", "expandvars", "expanduser"]),
    ("os.stat", &["exists", "isfile", "isdir", "getsize", "getmtime", "is_file", "is_dir", "Path"]),
    ("socket.socket", &["create_connection", "create_server"]),
    ("socket.getaddrinfo", &["create_connection", "urlopen", "HTTPConnection", "HTTPSConnection"]),
    ("tempfile.gettempdir", &["mkdtemp", "mkstemp", "NamedTemporaryFile", "TemporaryDirectory"]),
    ("shutil.rmtree", &["TemporaryDirectory"]),
    ("os.getcwd", &["abspath", "relpath", "cwd"]),
];

/// A module that took its own copy of a name.
pub struct Importer<'a> {
    /// The name in its `from` import.
    pub binder: Node<'a>,
    /// Its dotted name.
    pub module: String,
    /// No other module that the test may reach has a copy, and a patch of this one would work.
    pub is_the_one_to_patch: bool,
    /// A function on which all this rests, if it is not known whether the test reaches that.
    pub in_doubt: Option<Definition<'a>>,
}

/// Whether some test code leads to a look-up of a name.
enum LookUp<'a> {
    Reached,
    /// There is one in this function, and the search for a way there passed a bound.
    InDoubt(Definition<'a>),
    NotReached,
}

/// A name in a module, which a test replaces.
pub(super) struct Original<'s, 'a> {
    pub(super) package: Package<'s, 'a>,
    pub(super) owner: Imported,
    pub(super) name: &'a [u8],
    /// The code that names it in the test.
    pub(super) site: Node<'a>,
}

impl<'s, 'a> Package<'s, 'a> {
    /// The module whose copy of a name the code under test uses, if nothing that the test surely reaches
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
    fn modules_near(self) -> &'s [Arc<Source>] {
        self.known.near_modules.get_or_init(|| self.find_modules_near())
    }

    fn find_modules_near(self) -> Vec<Arc<Source>> {
        let (project, checked) = (self.resolver.project, self.resolver.checked);
        let taken: FxHashSet<_> =
            checked.imports().iter().filter_map(|it| it.member.as_deref()).collect();
        let is_wanted = |it: &&Import| it.member.is_some() && taken.contains(it.bound_name());
        let mut sources = project.library_imported_by(checked);
        let mut done = 0;
        while let Some(source) = sources.get(done).cloned() {
            for path in project.files_loaded_by(&source, source.imports().iter().filter(is_wanted))
            {
                if sources.iter().all(|it| it.path().as_os_str() != path.as_os_str()) {
                    sources.extend(project.source(&path));
                }
            }
            done += 1;
        }
        sources
    }

    /// Whether one of those modules has a word. That parses none of them.
    pub fn imports_spell(self, word: &[u8]) -> bool {
        self.modules_near().iter().any(|it| it.spells(word))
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
        let patched = self.package.under_patch(&tests, self.site);
        let patched = patched.as_ref().unwrap_or(&tests);
        if self.is_handled_by(&tests)
            || self.is_used_by_other_tests(&tests)
            || self.may_be_read_through_globals()
            || self.is_looked_up_at_import(&users)
            || users.iter().any(|it| self.takes_owner_as_a_value(it))
        {
            return None;
        }
        let widely = self.package.with_its_inputs(&tests);
        let may_see_the_patch = match self.reach_of_look_ups(&users, &widely) {
            LookUp::Reached => return None,
            LookUp::InDoubt(function) => Some(function),
            LookUp::NotReached => None,
        };
        let is_near = |source: &&Arc<Source>| {
            near.as_ref().is_none_or(|near| near.iter().any(|it| it.path() == source.path()))
        };
        let copiers = users.iter().filter(is_near).filter(|it| has_copy(it));
        let binders = copiers.filter_map(|it| self.copy_in(project.module(it.path())?));
        let (mut holders, may_use_the_copy) = self.copies_in_use(binders, &users, patched)?;
        // A module that is first imported under the patch gets the replacement.
        let late = self.not_yet_imported(holders.clone());
        holders.retain(|it| !late.contains(it));
        if self.imports_late(late, &holders)
            || !holders.iter().all(|&it| self.keeps_the_original(it, &tests))
        {
            return None;
        }
        let imported_by_test = project.library_imported_by(self.site.module());
        // Of several holders, the one that the test has most to do with is named.
        let closeness = |binder: &Node| {
            let is_imported = imported_by_test.iter().any(|it| it.path() == binder.module().path());
            let definitions = Definition::all_in(binder.module());
            let spelt = definitions.filter(|it| tests.spells(it.name())).count();
            let prefix = [&self.package.dotted_name_of(binder.module())[..], b"."].concat();
            let is_patched_too = self.site.top_level().text().contains_str(prefix);
            (is_patched_too, is_imported && spelt > 0, spelt)
        };
        let binder = holders.iter().copied().rev().max_by_key(closeness)?;
        let name = self.name_for_the_test(binder.module());
        let is_the_one_to_patch =
            name.is_some() && holders.len() == 1 && self.can_be_patched(binder);
        let module = name.unwrap_or_else(|| self.package.dotted_name_of(binder.module()));
        Some(Importer {
            binder,
            module: module.to_str_lossy().into_owned(),
            is_the_one_to_patch,
            in_doubt: may_see_the_patch.or(may_use_the_copy),
        })
    }

    fn reach_of_look_ups(&self, users: &[Arc<Source>], tests: &Surrounding<'a>) -> LookUp<'a> {
        let possible = Cell::new(None);
        let is_sure = self.is_looked_up(users, &|code| {
            let answer = self.package.leads_to(tests, code.module(), code.range().start);
            if answer == Truth::Unknown && possible.get().is_none() {
                possible.set(Definition::around(*code));
            }
            answer.is_yes()
        });
        match possible.get() {
            _ if is_sure => LookUp::Reached,
            Some(function) => LookUp::InDoubt(function),
            None => LookUp::NotReached,
        }
    }

    /// The copies that some test code surely gets to use. With none, one that it may, and the function that uses that.
    fn copies_in_use(
        &self,
        binders: impl Iterator<Item = Node<'a>>,
        users: &[Arc<Source>],
        tests: &Surrounding<'a>,
    ) -> Option<(Vec<Node<'a>>, Option<Definition<'a>>)> {
        let (mut sure, mut possible) = (Vec::new(), None);
        for binder in binders {
            match self.copy_at(binder).map(|copy| copy.reach_of_look_ups(users, tests)) {
                Some(LookUp::Reached) => sure.push(binder),
                Some(LookUp::InDoubt(user)) if possible.is_none() => {
                    possible = Some((vec![binder], Some(user)));
                }
                _ => {}
            }
        }
        if sure.is_empty() { possible } else { Some((sure, None)) }
    }

    /// Those of the holders that nothing shows to be loaded when the patch starts.
    fn not_yet_imported(&self, mut late: Vec<Node<'a>>) -> Vec<Node<'a>> {
        let strike_off = |source: &Source, late: &mut Vec<Node>| {
            late.retain(|it| it.module().path() != source.path());
            late.is_empty()
        };
        self.package.find_imported_before(self.site, |it| strike_off(it, &mut late));
        if let Some(tests) = late.first().and_then(|it| self.tests_loaded_first(it.module())) {
            let first = vec![tests.path().into()];
            self.package.find_loaded(first, |_, _| true, |it| strike_off(it, &mut late));
        }
        late
    }

    /// For a patch in a conftest's fixture, a test file whose imports take their copies before it.
    fn tests_loaded_first(&self, holder: &Module) -> Option<Arc<Source>> {
        // The tests may be handed a mocked class's object.
        if self.owner.place.is_none() || self.name[0].is_ascii_uppercase() {
            return None;
        }
        let stem = holder.path().file_stem()?.as_encoded_bytes();
        let tests = self.package.file_served_by(self.site, stem)?;
        // They may also patch the copy too, or import it afresh.
        (!tests.spells(self.name) && !may_reimport(&tests)).then_some(tests)
    }

    /// A holder's name as the test would import it, which only its other imports can tell where a
    /// folder has no `__init__.py`.
    fn name_for_the_test(&self, holder: &Module) -> Option<Vec<u8>> {
        let (project, test) = (self.package.resolver.project, self.site.module());
        let (parts, first) = project.dotted_path(holder.path());
        let roots =
            std::iter::once(&self.owner.path).chain(test.imports().iter().map(|it| &it.module));
        let starts = roots.filter_map(|it| parts.iter().rposition(|part| *part == first_word(it)));
        starts.chain([first]).map(|start| parts[start..].join(&b'.')).find(|name| {
            let found = project.named(test.path(), name).and_then(|it| project.source_of(&it));
            found.is_some_and(|it| it.path() == holder.path())
        })
    }

    /// False if its module needs a copy to be a class, or its package hides that module behind
    /// something of the same name, as after `from .greet import greet`.
    fn can_be_patched(&self, binder: Node<'a>) -> bool {
        let (project, holder) = (self.package.resolver.project, binder.module());
        let is_a_type = |word: Node| {
            let mut around = word.ancestors().skip(1).filter(|it| it.kind() != Kind::Tuple);
            around.next().is_some_and(|it| {
                let callee = it.parent().and_then(|it| it.child(Field::Function));
                matches!(it.kind(), Kind::ExceptClause | Kind::AsPattern)
                    || callee.is_some_and(|it| matches!(it.text(), b"isinstance" | b"issubclass"))
            })
        };
        let stem = holder.path().file_stem().unwrap_or_default().as_encoded_bytes();
        let is_hidden =
            project.source(&holder.path().with_file_name("__init__.py")).is_some_and(|it| {
                it.imports().iter().any(|it| it.bound_name() == stem && it.module.ends_with(stem))
            });
        !is_hidden && !holder.root().tokens_with(binder.text()).any(is_a_type)
    }

    /// Whether the test, or a function beside one of the holders, imports one of the late ones. One
    /// that no file imports is loaded by its name, as a plugin is.
    fn imports_late(&self, late: Vec<Node<'a>>, holders: &[Node<'a>]) -> bool {
        if late.is_empty() {
            return false;
        }
        let project = self.package.resolver.project;
        let test = self.site.top_level();
        let mut importers = holders.iter().map(|it| it.module().root()).chain([test]);
        let is_loaded_by_name = |holder: &Node<'a>| {
            let (path, name) =
                (holder.module().path(), self.package.dotted_name_of(holder.module()));
            !project.is_in_other_file(path, &name, Sought::ImportInProject)
        };
        let imports_one = |code: Node<'a>| {
            let loaded =
                project.files_loaded_by(code.module(), code.module().imports_in(code.range()));
            late.iter().any(|it| loaded.iter().any(|path| **path == *it.module().path()))
        };
        late.iter().any(is_loaded_by_name) || importers.any(imports_one)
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

    /// A copy, as a name of its own module that others may look up there, as through a package.
    fn copy_at(&self, binder: Node<'a>) -> Option<Self> {
        let (project, holder) = (self.package.resolver.project, binder.module());
        let owner = project.named(holder.path(), &self.package.dotted_name_of(holder))?;
        Some(Original { owner, name: binder.text(), ..*self })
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

    /// The name in another module's top-level `from` import of the same object.
    fn copy_in(&self, module: &'a Module) -> Option<Node<'a>> {
        let resolver = self.package.resolver;
        if resolver.project.source_of(&self.owner).is_some_and(|it| it.path() == module.path()) {
            return None;
        }
        let original =
            resolver.attribute_in_project(Meaning::Imported(self.owner.clone()), self.name);
        let imports = module.imports().iter().filter(|it| it.member.as_deref() == Some(self.name));
        let mut binders = imports
            .filter(|it| runs_at_import(module, it.offset))
            .map(|it| module.token_at(it.offset));
        let is_known = original != Meaning::Unknown;
        binders.find(|&it| is_known && resolver.import_in_project(it).as_ref() == Some(&original))
    }
}
