//! Runs the examples in rule and library files.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use testvet_python::{Files, LineIndex, Module, Overlay, Project};

use crate::check::checked::Checked;
use crate::check::fix::fix_until_stable;
use crate::check::judge::explain::{Explaining, Explanation};
use crate::check::{Check, RuleSet};
use crate::document::{Document, Text};
use crate::location::Location;
use crate::problem::Problem;
use crate::query::{Library, LibrarySource};
use crate::rule::{Additions, Catalog, Example, RuleSource};
use crate::workspace::Workspace;

const MAIN_FILE: &str = "test_example.py";

pub struct RuleTest {
    /// A rule's id, or a library file's name.
    pub id: String,
    pub examples: usize,
    pub failures: Vec<ExampleFailure>,
}

pub struct ExampleFailure {
    pub mismatch: Mismatch,
    /// In the rule file.
    pub location: Location,
}

pub enum Mismatch {
    /// No example expects a finding, so the rule could be broken and still pass.
    NothingExpected,
    /// With how far the rule's patterns got there.
    Missed(Vec<Explanation>),
    /// With the finding's message.
    Surplus(String),
    /// An `# expect:` comment or `yields-to` names no other rule, and so does nothing.
    UnknownRule(String),
    /// The example doesn't parse, so it proves nothing.
    Unparsed,
    Fixed {
        expected: String,
        actual: String,
    },
}

/// The examples of a library file. Nothing else reads them, so only a test checks their form.
#[derive(serde::Deserialize)]
struct LibraryExamples {
    #[serde(default)]
    example: Vec<Example>,
}

impl Workspace {
    /// Tests the rules and libraries in some files or folders or, with no path, all the loaded rules
    /// and the project's libraries.
    pub fn test_rules(&self, paths: &[PathBuf]) -> Result<Vec<Result<RuleTest, Problem>>, Problem> {
        let mut loaded = match self.settings_in(&self.options.working_directory) {
            Ok(settings) => settings.catalog.clone(),
            // Named files can be tested while another of the project's is broken.
            Err(_) if !paths.is_empty() => self.built_in()?,
            Err(problem) => return Err(problem),
        };
        let mut tested = if paths.is_empty() { loaded.clone() } else { Catalog::default() };
        for path in paths.iter().map(|path| self.absolute(path)) {
            let found = Catalog::read(&path, self.rule_texts())?;
            if found.is_empty() {
                return Err(Problem::in_file(&path, "there is no `.toml` rule file here"));
            }
            tested.add_libraries(found.libraries);
            tested.rules.extend(found.rules);
        }
        loaded.add_libraries(tested.libraries.clone());
        loaded.rules.retain(|own| tested.rules.iter().all(|it| it.id() != own.id()));
        let rules: Vec<_> = tested.rules.iter().chain(&loaded.rules).map(|it| &**it).collect();
        let library = Library::new(loaded.libraries, &Default::default())?;
        let of_rules = tested.rules.iter().map(|it| test_rule(it, &library, &rules));
        // A project's rules and rows may well change what the built-in models' examples give.
        let own = tested.libraries.iter().filter(|it| !it.is_built_in);
        let of_libraries = own.filter_map(|it| test_library(it, &library, &rules).transpose());
        Ok(of_rules.chain(of_libraries).collect())
    }
}

fn test_rule(
    source: &RuleSource,
    library: &Library,
    all: &[&RuleSource],
) -> Result<RuleTest, Problem> {
    let (document, examples) = (&source.document, source.examples());
    let id = source.file.id.span();
    let mut failures =
        Tester::new(document, vec![source], library)?.run_all(&examples, all, &id)?;
    let is_idle = |id: &&String| *id == source.id() || all.iter().all(|it| !has_id(it, id));
    failures.extend(source.file.yields_to.iter().filter(is_idle).map(|other| ExampleFailure {
        mismatch: Mismatch::UnknownRule(other.clone()),
        location: document.location(id.clone()),
    }));
    Ok(RuleTest { id: source.id().to_owned(), examples: examples.len(), failures })
}

/// A library has no findings of its own. Its examples run with the rules that they expect, and with
/// those that report what models say.
fn test_library(
    source: &LibrarySource,
    library: &Library,
    all: &[&RuleSource],
) -> Result<Option<RuleTest>, Problem> {
    let (document, examples) =
        (&source.document, source.document.parse::<LibraryExamples>()?.example);
    let Some(first) = examples.first() else { return Ok(None) };
    let is_wanted = |rule: &&RuleSource| {
        rule.document.text.contains("(#leaves-")
            || texts(&examples).flat_map(expectations).any(|(_, id)| has_id(rule, id))
    };
    let tester = Tester::new(document, all.iter().copied().filter(is_wanted).collect(), library)?;
    let failures = tester.run_all(&examples, all, &first.code.span())?;
    let name = document.path.file_name().unwrap_or_default().to_string_lossy();
    Ok(Some(RuleTest { id: name.into_owned(), examples: examples.len(), failures }))
}

fn has_id(rule: &RuleSource, id: &str) -> bool {
    rule.id().eq_ignore_ascii_case(id)
}

/// The test code of some examples.
fn texts(examples: &[Example]) -> impl Iterator<Item = &Text> {
    examples.iter().flat_map(|example| example.files.values().chain([&example.code]))
}

/// Runs the examples of one file with some rules.
struct Tester<'r> {
    document: &'r Document,
    sources: Vec<&'r RuleSource>,
    rules: RuleSet,
}

/// A line's code, and what follows its `# expect:`.
fn split_at_expectation(line: &str) -> Option<(&str, &str)> {
    let (before, ids) = line.rsplit_once("expect:")?;
    Some((before.trim_end().strip_suffix('#')?, ids))
}

/// Each id in an example's `# expect:` comments, with its line.
fn expectations(code: &Text) -> impl Iterator<Item = (u32, &str)> {
    let lines = (1..).zip(code.get_ref().lines());
    let comments = lines.filter_map(|(number, line)| Some((number, split_at_expectation(line)?.1)));
    comments.flat_map(|(number, ids)| ids.split(',').map(move |id| (number, id.trim())))
}

fn without_expectations(code: &str) -> String {
    let mut text = String::new();
    for line in code.lines() {
        text += split_at_expectation(line).map_or(line, |(code, _)| code.trim_end());
        text += "\n";
    }
    text
}

impl<'r> Tester<'r> {
    fn new(
        document: &'r Document,
        sources: Vec<&'r RuleSource>,
        library: &Library,
    ) -> Result<Self, Problem> {
        let rules = sources.iter().map(|it| it.compile(&Additions::default(), library));
        let rules = RuleSet::new(rules.collect::<Result<_, _>>()?, library.models.clone());
        Ok(Self { document, sources, rules })
    }

    /// A failure of the examples as a whole is shown at `heading`.
    fn run_all(
        &self,
        examples: &[Example],
        known: &[&RuleSource],
        heading: &Range<usize>,
    ) -> Result<Vec<ExampleFailure>, Problem> {
        let mut failures = Vec::new();
        for example in examples {
            failures.extend(self.run(example)?);
        }
        if texts(examples).all(|code| self.expected(code).is_empty()) {
            let location = self.document.location(heading.clone());
            failures.push(ExampleFailure { mismatch: Mismatch::NothingExpected, location });
        }
        let is_unknown = |id: &str| known.iter().all(|it| !has_id(it, id));
        for code in texts(examples) {
            for (line, id) in expectations(code).filter(|(_, id)| is_unknown(id)) {
                failures.push(self.failure(Mismatch::UnknownRule(id.to_owned()), code, line));
            }
        }
        Ok(failures)
    }

    /// The line and the rule of each finding that these rules are to have.
    fn expected(&self, code: &Text) -> BTreeSet<(u32, &str)> {
        let own = |id| Some(self.sources.iter().find(|it| has_id(it, id))?.id());
        expectations(code).filter_map(|(line, id)| Some((line, own(id)?))).collect()
    }

    fn failure(&self, mismatch: Mismatch, code: &Text, line: u32) -> ExampleFailure {
        let (document, text) = (self.document, code.get_ref().as_bytes());
        let whole = LineIndex::new(text).line_range(text, line);
        let end = whole.start + text[whole.clone()].trim_ascii_end().len();
        let span = document.span_within(code, end - text[whole].trim_ascii().len()..end);
        ExampleFailure { mismatch, location: document.location(span) }
    }

    fn run(&self, example: &Example) -> Result<Vec<ExampleFailure>, Problem> {
        let unwritable = |error: std::io::Error| {
            Problem::new(format!("cannot write an example to a temporary folder: {error}"))
        };
        let folder = tempfile::tempdir().map_err(unwritable)?;
        // A `tests` folder in a checkout of its own, so that nothing around it has a say.
        let root = folder.path().join("tests");
        std::fs::create_dir(folder.path().join(".git")).map_err(unwritable)?;
        let mut files = vec![(root.join(MAIN_FILE), &example.code)];
        let in_tests = example.files.iter().map(|file| (&*root, file));
        let in_package = example.package.iter().map(|file| (folder.path(), file));
        for (root, (name, text)) in in_tests.chain(in_package) {
            let mut parts = Path::new(name.get_ref()).components();
            if !parts.all(|part| matches!(part, Component::Normal(_))) {
                let message = "an example's file needs a relative path without `..`";
                return Err(self.document.problem(name.span(), message));
            }
            files.push((root.join(name.get_ref()), text));
        }
        for (path, text) in &files {
            std::fs::create_dir_all(path.parent().unwrap_or(&root)).map_err(unwritable)?;
            std::fs::write(path, text.get_ref()).map_err(unwritable)?;
        }
        let mut failures = Vec::new();
        for (path, code) in &files {
            if path.starts_with(&root) && path.extension().is_some_and(|it| it == "py") {
                failures.extend(self.compare(folder.path(), path, code)?);
            }
        }
        if let Some(written) = &example.fixed {
            let expected = without_expectations(written.get_ref());
            let actual =
                without_expectations(&self.fixed(folder.path(), &files[0].0, &example.code)?);
            if actual != expected {
                failures.push(self.failure(Mismatch::Fixed { expected, actual }, written, 1));
            }
        }
        Ok(failures)
    }

    fn fixed(&self, folder: &Path, path: &Path, code: &Text) -> Result<String, Problem> {
        let checked = vec![self.check(folder, path, Overlay::new(), None)?];
        let check_again = |texts| Vec::from_iter(self.check(folder, path, texts, None));
        let change = fix_until_stable(checked, true, check_again).changes.remove(path);
        Ok(change.map_or(code.get_ref().clone(), |it| String::from_utf8_lossy(&it.after).into()))
    }

    fn compare(
        &self,
        folder: &Path,
        path: &Path,
        code: &Text,
    ) -> Result<Vec<ExampleFailure>, Problem> {
        let found = self.check(folder, path, Overlay::new(), None)?.findings;
        let has_finding =
            |line, id| found.iter().any(|it| it.location.start.line == line && it.rule == id);
        let mut failures = Vec::new();
        if !self.sources.iter().any(|it| it.is_raised_by_engine())
            && let Ok(module) = Module::new(path.to_owned(), code.get_ref().clone().into_bytes())
        {
            for mistake in module.mistakes() {
                let line = module.position(mistake.start).line;
                failures.push(self.failure(Mismatch::Unparsed, code, line));
            }
        }
        let expected = self.expected(code);
        for &(line, _) in expected.iter().filter(|&&(line, id)| !has_finding(line, id)) {
            let explaining = Explaining::new(path.to_owned(), line);
            self.check(folder, path, Overlay::new(), Some(&explaining))?;
            let mismatch = Mismatch::Missed(explaining.found.take().matches);
            failures.push(self.failure(mismatch, code, line));
        }
        for finding in found {
            let line = finding.location.start.line;
            if !expected.contains(&(line, &finding.rule)) {
                failures.push(self.failure(Mismatch::Surplus(finding.message), code, line));
            }
        }
        Ok(failures)
    }

    fn check(
        &self,
        folder: &Path,
        path: &Path,
        texts: Overlay,
        explaining: Option<&Explaining>,
    ) -> Result<Checked, Problem> {
        let files =
            Files::new(folder.to_owned(), Vec::new(), u32::MAX, texts.into(), Arc::default());
        let check = Check {
            rules: &self.rules,
            enabled: (0..self.sources.len()).collect(),
            known_ids: self.sources.iter().map(|it| it.id()).collect(),
            is_exhaustive: false,
            lists_tests: false,
            explaining,
        };
        let result = check.run(&Project::new(&files, path));
        let whole = result.and_then(|mut checked| checked.problems.pop().map_or(Ok(checked), Err));
        whole.map_err(|problem| {
            let message = format!("an example could not be checked: {}", problem.message);
            Problem::in_file(&self.document.path, message)
        })
    }
}
