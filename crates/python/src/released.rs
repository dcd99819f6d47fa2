//! The interface of the first release, as a front for the resolver, the suite model and the trace.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use crate::flow::pytest::Entry;
use crate::flow::{Assumption, Caller, Constant, Moment, StepId};
use crate::limits::{Effort, Refusal};
use crate::semantic::names::NamePattern;
use crate::semantic::{Files, Overlay, Resolver};
use crate::suite::{Hook, Suite, WordIndex};
use crate::syntax::{Module, Node};
use crate::trace::{Fact, Provenance, Trace};
use crate::truth::Truth;
use crate::{Piece, words};

/// Keeps each helper that a run needs, for any number of threads. All paths are absolute.
pub struct Project {
    pub(crate) files: Files,
    pub(crate) words: WordIndex,
}

impl Project {
    pub fn new(
        working_directory: PathBuf,
        helper_paths: Vec<PathBuf>,
        max_file_size: u32,
        overlay: Arc<Overlay>,
    ) -> Self {
        Self {
            files: Files::new(working_directory, helper_paths, max_file_size, overlay),
            words: WordIndex::default(),
        }
    }

    /// Reads a file afresh.
    pub fn read(&self, path: &Path) -> Result<Module, Refusal> {
        self.files.read(path)
    }

    /// Reads a helper afresh, without keeping it. If it is refused, that is remembered.
    pub fn read_helper(&self, path: &Path) -> Option<Module> {
        self.read(path).map_err(|refusal| self.files.note_refusal(path, refusal)).ok()
    }

    /// The helpers and conftests that were needed and could not be read.
    pub fn refused_helpers(&self) -> Vec<(PathBuf, Refusal)> {
        self.files.refused_helpers()
    }

    /// Whether the file holds tests by its name, is a conftest, or lies under a tests folder.
    pub fn is_in_test_tree(&self, path: &Path) -> bool {
        self.files.is_in_test_tree(path)
    }

    /// The pytest configuration file for a path, and what is wrong with it, if it can't be read.
    pub fn pytest_settings_error(&self, path: &Path) -> Option<(PathBuf, String)> {
        self.files.settings_error(path.parent().unwrap_or(path))
    }

    /// The helpers, conftests and plugins that a file uses directly.
    pub fn files_used_by(&self, module: &Module) -> Vec<Arc<Path>> {
        self.files.used_by(module)
    }
}

/// What the analysis of one file works with.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub project: &'a Project,
    pub checked: &'a Module,
    pub effort: &'a Effort,
}

impl<'a> Context<'a> {
    fn resolver(self) -> Resolver<'a> {
        Resolver { files: &self.project.files, checked: self.checked, effort: self.effort }
    }

    pub(crate) fn suite(self) -> Suite<'a> {
        Suite::new(self.resolver(), &self.project.words)
    }

    pub fn module(self, path: &Path) -> Option<&'a Module> {
        self.resolver().module(path)
    }

    /// Whether a piece may affect tests that never name it: a set-up function, an automatic fixture
    /// or `pytestmark`.
    pub fn applies_unasked(self, module: &Module, piece: &Piece) -> bool {
        let (name, head) = (module.piece_name(piece), module.piece_head(piece));
        let settings = &self.project.files.folder_of(module.path()).pytest;
        let text = if name.is_empty() { module.piece_text(piece) } else { head };
        Hook::scope_of(name).is_some()
            || head.starts_with(b"pytestmark")
            || settings.usefixtures.iter().any(|used| used.as_bytes() == name)
            || words(text).any(|word| word == b"autouse")
    }
}

/// Finds the places where a run can start.
pub struct Collector<'a>(Suite<'a>);

impl<'a> Collector<'a> {
    pub fn new(context: Context<'a>) -> Self {
        Self(context.suite())
    }

    /// The entries in one piece of the checked file, with the tests that a class inherits.
    pub fn entries(&mut self, piece: Node<'a>) -> Vec<Entry<'a>> {
        self.0.entries(piece)
    }

    /// A function of any file as a fixture or helper, without its callers.
    pub fn alone(&mut self, function: Node<'a>) -> Entry<'a> {
        self.0.alone(function)
    }
}

/// When code runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Import,
    /// Set-up or teardown.
    Fixture,
    Test,
}

/// One test, fixture, helper or module-level statement, followed for one parameter case at a time.
/// `None` always means "can't tell".
pub struct Run<'a>(Trace<'a>);

impl<'a> Run<'a> {
    /// A run that executes nothing. It resolves names on demand, and never follows a call.
    pub fn lexical(context: Context<'a>) -> Self {
        Self(Trace::lexical(context.suite()))
    }

    /// Prepares to follow an entry. Nothing has run until [`Self::follow_case`].
    pub fn of(context: Context<'a>, entry: Entry<'a>, assumption: Option<Assumption>) -> Self {
        Self(Trace::of(context.suite(), entry, assumption))
    }

    pub fn phase(&self, step: StepId) -> Option<Phase> {
        Some(match self.0.moment(step)? {
            Moment::Import => Phase::Import,
            Moment::Setup | Moment::Teardown => Phase::Fixture,
            Moment::Test => Phase::Test,
        })
    }

    /// Whether the test has one of these marks in the current case. Only a test can tell.
    pub fn has_mark(&self, names: &[String]) -> Option<bool> {
        Truth::any(self.0.marks(names)?, |(_, applies)| applies).known()
    }

    /// The `def` or `lambda` of a function that can be seen, even inside unseen wrappers.
    pub fn definition_of(&self, fact: Fact<'a>) -> Option<Node<'a>> {
        self.0.wrapped_function(fact)
    }

    pub fn entry(&self) -> Option<Entry<'a>> {
        self.0.entry()
    }

    pub fn case(&self) -> usize {
        self.0.case()
    }

    pub fn case_count(&self) -> usize {
        self.0.case_count()
    }

    pub fn follow_case(&mut self, case: usize) {
        self.0.follow_case(case)
    }

    pub fn steps(&self) -> impl Iterator<Item = StepId> + use<> {
        self.0.steps()
    }

    pub fn node(&self, step: StepId) -> Node<'a> {
        self.0.node(step)
    }

    pub fn step_of(&mut self, node: Node<'a>, near: StepId) -> Option<StepId> {
        self.0.step_of(node, near)
    }

    pub fn callers(&self, step: StepId) -> Vec<Caller<'a>> {
        self.0.callers(step)
    }

    pub fn steps_during(&self, step: StepId) -> Vec<StepId> {
        self.0.steps_during(step)
    }

    pub fn steps_before(&self, step: StepId) -> Vec<StepId> {
        self.0.steps_before(step)
    }

    pub fn steps_after(&self, step: StepId) -> Vec<StepId> {
        self.0.steps_after(step)
    }

    pub fn is_cut_off(&self, step: StepId) -> bool {
        self.0.is_cut_off(step)
    }

    pub fn is_doubtful(&self, step: StepId) -> bool {
        self.0.is_doubtful(step)
    }

    pub fn runs_in_parallel(&mut self) -> Option<bool> {
        self.0.runs_in_parallel().known()
    }

    pub fn values(&mut self, node: Node<'a>, near: Option<StepId>) -> Vec<Fact<'a>> {
        self.0.values(node, near)
    }

    pub fn resolves_to(&mut self, fact: Fact<'a>, patterns: &[NamePattern]) -> Option<bool> {
        self.0.resolves_to(fact, patterns).known()
    }

    pub fn is_instance_of(&mut self, fact: Fact<'a>, patterns: &[NamePattern]) -> Option<bool> {
        self.0.is_instance_of(fact, patterns).known()
    }

    pub fn provenance(&self, fact: Fact<'a>) -> Option<Provenance> {
        self.0.provenance(fact)
    }

    pub fn is_imported(&self, fact: Fact<'a>) -> Option<bool> {
        self.0.is_imported(fact).known()
    }

    pub fn equals(&mut self, fact: Fact<'a>, constant: &Constant) -> Option<bool> {
        self.0.equals(fact, constant).known()
    }

    pub fn is_same(&self, left: Fact<'a>, right: Fact<'a>) -> Option<bool> {
        self.0.is_same(left, right).known()
    }

    pub fn known_text(&self, fact: Fact<'a>) -> Option<Option<Rc<[u8]>>> {
        self.0.known_text(fact)
    }

    pub fn elements(&self, fact: Fact<'a>) -> Vec<Fact<'a>> {
        self.0.elements(fact)
    }

    pub fn starts_program(&self, fact: Fact<'a>, names: &[String]) -> Option<bool> {
        self.0.starts_program(fact, names).known()
    }

    pub fn argument(
        &mut self,
        call: Node<'a>,
        near: Option<StepId>,
        names: &[String],
        position: Option<usize>,
    ) -> Option<Vec<Fact<'a>>> {
        self.0.argument(call, near, names, position)
    }

    pub fn creation_argument(
        &mut self,
        fact: Fact<'a>,
        names: &[String],
        position: Option<usize>,
    ) -> Option<Vec<Fact<'a>>> {
        self.0.creation_argument(fact, names, position)
    }

    pub fn field(
        &mut self,
        fact: Fact<'a>,
        name: &str,
        position: Option<usize>,
        trusted: &[NamePattern],
    ) -> Option<Vec<Fact<'a>>> {
        self.0.field(fact, name, position, &[trusted.into()])
    }
}
