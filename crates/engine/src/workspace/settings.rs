//! One configuration file, checked and put to work.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use globset::{Glob, GlobSet};
use testvet_python::{Digest, Files, Project, Reads, digest_of, lock};

use crate::check::baseline::Baseline;
use crate::check::checked::Checked;
use crate::check::judge::explain::Explaining;
use crate::check::{Check, Selected};
use crate::config::additions;
use crate::config::exclusion::Exclusion;
use crate::config::file::Config;
use crate::config::selection::{self, Selection};
use crate::document::{Document, Text};
use crate::problem::Problem;
use crate::query::{Library, LibrarySource};
use crate::rule::{Catalog, RuleInfo, RuleSource};
use crate::workspace::Workspace;
use crate::workspace::cache::Cache;

pub(crate) struct Settings {
    /// The folder that globs are anchored at.
    root: PathBuf,
    /// Every rule that is loaded, selected or not.
    pub(crate) catalog: Catalog,
    pub(crate) rules: Arc<Selected>,
    include: GlobSet,
    exclude: GlobSet,
    excluded_by_flags: Exclusion,
    /// With the indices of the selected rules that each turns off.
    per_file_ignores: Vec<(GlobSet, Vec<usize>)>,
    baseline: Option<Baseline>,
    pub(crate) configured_baseline: Option<PathBuf>,
    /// What the rows of the configuration name.
    pub(crate) declared_names: Vec<String>,
    pub(crate) files: Files,
    is_exhaustive: bool,
    lists_tests: bool,
    /// Of all that has a say in a file's result, other than what its check reads.
    pub(crate) digest: Digest,
    cache_folder: Option<PathBuf>,
    is_past: bool,
    cache: OnceLock<Cache>,
}

fn plain(texts: &[Text]) -> Vec<String> {
    texts.iter().map(|text| text.get_ref().clone()).collect()
}

impl Settings {
    pub(crate) fn new(
        workspace: &Workspace,
        config: &Config,
        document: &Document,
    ) -> Result<Self, Problem> {
        let options = &workspace.options;
        let root = document.path.parent().unwrap_or(&options.working_directory).to_owned();
        let existing = |path: &Text| {
            let absolute = path_clean::clean(root.join(path.get_ref()));
            if !absolute.exists() {
                return Err(
                    document.problem(path.span(), format!("`{}` doesn't exist", path.get_ref()))
                );
            }
            Ok(absolute)
        };
        let mut catalog = workspace.built_in()?;
        for path in &config.rule_paths {
            let found = Catalog::read(&existing(path)?, workspace.rule_texts())?;
            if found.is_empty() {
                return Err(document.problem(
                    path.span(),
                    format!("`{}` holds no `.toml` rule file", path.get_ref()),
                ));
            }
            catalog.add(found)?;
        }
        if !config.rows().is_empty() {
            catalog
                .libraries
                .push(Arc::new(LibrarySource::of_rows(document.clone(), config.rows())));
        }
        let sources = &catalog.rules;
        let all_lists = [&config.extend_select, &config.ignore]
            .into_iter()
            .chain(&config.select)
            .chain(config.per_file_ignores.values());
        for selector in all_lists.flatten() {
            selection::check(selector.get_ref(), sources)
                .map_err(|problem| problem.at(document.location(selector.span())))?;
        }
        catalog.refuse_unasked_kinds()?;
        let additions = additions(config, document, &catalog)?;
        let library = Library::new(catalog.libraries.clone(), &additions.names)?;
        let selection = Selection {
            select: config.select.as_deref().map(plain),
            extend_select: plain(&config.extend_select),
            ignore: plain(&config.ignore),
        };
        let is_on = |source: &&Arc<RuleSource>| {
            options.selection.applied_to(
                source,
                selection.applied_to(source, source.file.default && !source.file.opt_in),
            )
        };
        let (mut selected, others): (Vec<_>, Vec<_>) = sources.iter().partition(is_on);
        // A project's rule is checked at load even while it is off.
        for source in others.iter().filter(|source| !source.is_built_in) {
            source.compile(&additions, &library)?;
        }
        if let Some(query) = &workspace.query {
            selected = vec![query];
        }
        let sources_on = selected.iter().map(|&it| it.clone()).collect();
        let rules = workspace.shared(Selected::new(sources_on, additions, library));
        if !rules.is_built_in() {
            rules.compiled()?;
        }

        let mut per_file_ignores = Vec::new();
        for (glob, selectors) in &config.per_file_ignores {
            let is_named = |&rule: &usize| {
                selectors
                    .iter()
                    .any(|selector| selection::names(selector.get_ref(), selected[rule]))
            };
            per_file_ignores.push((
                globs(std::slice::from_ref(glob), document)?,
                (0..selected.len()).filter(is_named).collect(),
            ));
        }
        let configured_baseline: Option<PathBuf> =
            config.baseline.as_ref().map(|path| path_clean::clean(root.join(path)));
        let uses_baseline = !options.ignores_baseline && workspace.query.is_none();
        let baseline = if uses_baseline {
            options.baseline.clone().or(configured_baseline.clone())
        } else {
            None
        };
        let helper_paths = config.helper_paths.iter().map(existing).collect::<Result<_, _>>()?;
        let exclude = if options.exclude.is_some() { &[][..] } else { &config.exclude };
        let flags = options.exclude.iter().flatten().chain(&options.extend_exclude);
        let ids: Vec<_> = sources.iter().map(|source| (source.id(), source.pack())).collect();
        Ok(Self {
            digest: digest_of((
                options.build,
                &options.working_directory,
                document,
                rules.digest,
                ids,
            )),
            is_exhaustive: options.is_exhaustive,
            lists_tests: options.lists_tests,
            // It is the reference for the cache too.
            cache_folder: options.cache_folder.clone().filter(|_| !options.is_exhaustive),
            is_past: options.is_past,
            cache: OnceLock::new(),
            include: globs(&config.include, document)?,
            exclude: globs(exclude, document)?,
            excluded_by_flags: Exclusion::new(flags, &options.working_directory)?,
            per_file_ignores,
            configured_baseline,
            declared_names: config.rows().plain_names().cloned().collect(),
            baseline: baseline
                .map(|path| Baseline::read(&path, &options.working_directory))
                .transpose()?,
            files: Files::new(
                options.working_directory.clone(),
                helper_paths,
                config.max_file_size,
                options.overlay.clone(),
                workspace.shelf.clone(),
            )
            .without(options.absent.clone()),
            root,
            catalog,
            rules,
        })
    }

    /// Whether a glob matches the path or a folder that it is in.
    fn covers(&self, globs: &GlobSet, path: &Path) -> bool {
        !globs.is_empty()
            && path.strip_prefix(&self.root).is_ok_and(|relative| {
                relative
                    .ancestors()
                    .any(|part| !part.as_os_str().is_empty() && globs.is_match(part))
            })
    }

    pub(crate) fn info(&self, source: &RuleSource) -> RuleInfo {
        let is_selected = self.rules.position(source.id()).is_some();
        RuleInfo { is_selected, ..source.info(&self.rules.additions, &lock(&self.rules.library)) }
    }

    pub(crate) fn public_queries(&self) -> Vec<(String, String)> {
        let library = lock(&self.rules.library);
        let by_name = std::collections::BTreeMap::from_iter(library.public_queries());
        let rows = by_name.into_iter().map(|(name, query)| {
            let takes = query.takes.iter().map(|it| format!(" @{it}"));
            let gives = query.gives.iter().map(|it| format!(" [@{it}]"));
            (format!("{name}{}", String::from_iter(takes.chain(gives))), query.summary.clone())
        });
        rows.collect()
    }

    pub(crate) fn check_pytest_settings(&self, folder: &Path) -> Result<(), Problem> {
        match self.files.settings_error(folder) {
            Some((file, why)) => {
                Err(Problem::in_file(&file, format!("cannot read pytest's settings: {why}")))
            }
            None => Ok(()),
        }
    }

    pub(crate) fn excludes(&self, path: &Path) -> bool {
        self.covers(&self.exclude, path) || self.excluded_by_flags.covers(path)
    }

    /// A glob such as `data/*` covers the folder too, since it matches all that is in it.
    pub(crate) fn excludes_folder(&self, folder: &Path) -> bool {
        let inside = folder.strip_prefix(&self.root).map(|relative| relative.join(""));
        self.excludes(folder) || inside.is_ok_and(|it| self.exclude.is_match(it))
    }

    /// Whether a Python file is one that a folder gives.
    pub(crate) fn includes(&self, path: &Path) -> bool {
        (self.files.is_checked(path) || self.covers(&self.include, path)) && !self.excludes(path)
    }

    /// The indices of the selected rules that apply to a file.
    pub(crate) fn enabled_for(&self, path: &Path) -> Vec<usize> {
        let ignores = self.per_file_ignores.iter().filter(|(globs, _)| self.covers(globs, path));
        let ignored: Vec<_> = ignores.flat_map(|(_, rules)| rules).collect();
        (0..self.rules.sources.len()).filter(|rule| !ignored.contains(&rule)).collect()
    }

    pub(crate) fn check(&self, path: &Path) -> (Result<Checked, Problem>, Reads) {
        let project = Project::new(&self.files, path).recording();
        (self.new_check(path).and_then(|it| it.run(&project)), project.into_reads())
    }

    /// What a file's tests make of a line, if they can get to its file.
    pub(crate) fn explain(&self, path: &Path, explaining: &Explaining) -> Result<Checked, Problem> {
        let project = Project::new(&self.files, path);
        if !project.is_followed(&explaining.path) {
            return Ok(Checked::default());
        }
        Check { explaining: Some(explaining), ..self.new_check(path)? }.run(&project)
    }

    fn new_check(&self, path: &Path) -> Result<Check<'_>, Problem> {
        Ok(Check {
            rules: self.rules.compiled()?,
            enabled: self.enabled_for(path),
            known_ids: self.catalog.rules.iter().map(|source| source.id()).collect(),
            is_exhaustive: self.is_exhaustive,
            lists_tests: self.lists_tests,
            explaining: None,
        })
    }

    pub(crate) fn check_or_recall(&self, path: &Path) -> Result<Checked, Problem> {
        let Some(folder) = &self.cache_folder else {
            return self.new_check(path)?.run(&Project::new(&self.files, path));
        };
        let cache = self.cache.get_or_init(|| Cache::open(folder, self.digest, self.is_past));
        let is_enough = |result: &Result<Checked, _>| {
            !self.lists_tests || result.as_ref().is_ok_and(|it| it.tests.is_some())
        };
        cache.get(path, &self.files).filter(is_enough).unwrap_or_else(|| {
            let (result, reads) = self.check(path);
            cache.put(path, &result, reads);
            result
        })
    }

    pub(crate) fn save_cache(&self) {
        if let Some(cache) = self.cache.get()
            && !self.files.has_seen_a_change()
        {
            cache.save();
        }
    }

    /// Applies the baseline and the exclusions, which a kept result doesn't rest on.
    pub(crate) fn finish(&self, mut checked: Checked) -> Checked {
        checked.selected = Some(self.rules.clone());
        let is_excluded = |path: &PathBuf| *path != checked.path && self.excludes(path);
        checked.problems.retain(|problem| !problem.path.as_ref().is_some_and(is_excluded));
        if let Some(baseline) = &self.baseline {
            baseline.apply(&mut checked);
        }
        checked
    }
}

fn globs(patterns: &[Text], document: &Document) -> Result<GlobSet, Problem> {
    let compile = |pattern: &Text| {
        let anchored = pattern.get_ref().trim_start_matches("./").trim_matches('/');
        Glob::new(anchored).map_err(|error| {
            document.problem(pattern.span(), format!("invalid glob: {}", error.kind()))
        })
    };
    let globs = patterns.iter().map(compile).collect::<Result<Vec<_>, _>>()?;
    GlobSet::new(globs).map_err(|error| Problem::in_file(&document.path, error))
}
