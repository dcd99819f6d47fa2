//! One configuration file, checked and put to work.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use globset::GlobSet;
use testvet_python::{Digest, Files, digest_of};

use super::cache::Cache;
use super::{Options, Workspace};
use crate::check::Selected;
use crate::check::baseline::Baseline;
use crate::config::additions;
use crate::config::exclusion::{Exclusion, glob_from, way_to};
use crate::config::file::Config;
use crate::config::selection::{self, Selection};
use crate::document::{Document, Text};
use crate::problem::Problem;
use crate::query::{Library, LibrarySource};
use crate::rule::{Catalog, RuleSource};

pub(super) struct Settings {
    pub(super) options: Arc<Options>,
    /// The folder that globs are anchored at.
    root: PathBuf,
    /// Every rule that is loaded, selected or not.
    pub(super) catalog: Catalog,
    pub(super) rules: Arc<Selected>,
    include: GlobSet,
    exclude: GlobSet,
    excluded_by_flags: Exclusion,
    /// With the indices of the selected rules that each turns off.
    per_file_ignores: Vec<(GlobSet, Vec<usize>)>,
    pub(super) baseline: Option<Baseline>,
    pub(super) configured_baseline: Option<PathBuf>,
    /// What the rows of the configuration name.
    pub(super) declared_names: Vec<String>,
    pub(super) files: Files,
    /// Of all that has a say in a file's result, other than what its check reads.
    pub(super) digest: Digest,
    pub(super) cache: OnceLock<Cache>,
}

impl Settings {
    pub(super) fn load(
        workspace: &Workspace,
        config: &Config,
        document: &Document,
    ) -> Result<Arc<Self>, Problem> {
        let options = &workspace.options;
        let root = document.path.parent().unwrap_or(&options.working_directory).to_owned();
        let catalog = load_catalog(workspace, config, document, &root)?;
        let selected = select_rules(workspace, config, document, &catalog)?;
        let sources = selected.sources.clone();
        let rules = workspace.shared(selected);
        if !rules.is_built_in() {
            rules.compiled()?;
        }
        let per_file_ignores = per_file_ignores(config, document, &root, &sources)?;
        let helper_paths = config.helper_paths.iter().map(|path| existing(path, document, &root));
        let files = Files::new(
            options.working_directory.clone(),
            helper_paths.collect::<Result<_, _>>()?,
            config.max_file_size,
            options.overlay.clone(),
            workspace.shelf.clone(),
        );
        let configured_baseline =
            config.baseline.as_ref().map(|it| path_clean::clean(root.join(it)));
        let uses_baseline = !options.ignores_baseline && workspace.query.is_none();
        let baseline =
            options.baseline.clone().or(configured_baseline.clone()).filter(|_| uses_baseline);
        let exclude = if options.exclude.is_some() { &[][..] } else { &config.exclude };
        let flags = options.exclude.iter().flatten().chain(&options.extend_exclude);
        let ids: Vec<_> = catalog.rules.iter().map(|it| (it.id(), it.pack())).collect();
        let digest =
            digest_of((options.build, &options.working_directory, document, rules.digest, ids));
        Ok(Arc::new(Self {
            options: options.clone(),
            include: globs(&config.include, document, &root)?,
            exclude: globs(exclude, document, &root)?,
            excluded_by_flags: Exclusion::new(flags, &options.working_directory)?,
            per_file_ignores,
            baseline: baseline
                .map(|path| Baseline::read(&path, &options.working_directory))
                .transpose()?,
            configured_baseline,
            declared_names: config.rows().plain_names().cloned().collect(),
            files: files.without(options.absent.clone()),
            digest,
            cache: OnceLock::new(),
            root,
            catalog,
            rules,
        }))
    }

    /// Whether a glob matches the path or a folder that it is in.
    fn covers(&self, globs: &GlobSet, path: &Path) -> bool {
        !globs.is_empty() && way_to(path, &self.root).any(|it| globs.is_match(it))
    }

    pub(super) fn check_pytest_settings(&self, folder: &Path) -> Result<(), Problem> {
        match self.files.settings_error(folder) {
            Some((file, why)) => {
                Err(Problem::in_file(&file, format!("cannot read pytest's settings: {why}")))
            }
            None => Ok(()),
        }
    }

    pub(super) fn excludes(&self, path: &Path) -> bool {
        self.covers(&self.exclude, path) || self.excluded_by_flags.covers(path)
    }

    /// A glob such as `data/*` covers the folder too, since it matches all that is in it.
    pub(super) fn excludes_folder(&self, folder: &Path) -> bool {
        let inside = way_to(folder, &self.root).next().map(|it| it.join(""));
        self.excludes(folder) || inside.is_some_and(|it| self.exclude.is_match(it))
    }

    /// Whether a Python file is one that a folder gives.
    pub(super) fn includes(&self, path: &Path) -> bool {
        (self.files.is_checked(path) || self.covers(&self.include, path)) && !self.excludes(path)
    }

    /// The indices of the selected rules that apply to a file.
    pub(super) fn enabled_for(&self, path: &Path) -> Vec<usize> {
        let ignores = self.per_file_ignores.iter().filter(|(globs, _)| self.covers(globs, path));
        let ignored: Vec<_> = ignores.flat_map(|(_, rules)| rules).collect();
        (0..self.rules.sources.len()).filter(|rule| !ignored.contains(&rule)).collect()
    }
}

fn existing(path: &Text, document: &Document, root: &Path) -> Result<PathBuf, Problem> {
    let absolute = path_clean::clean(root.join(path.get_ref()));
    if !absolute.exists() {
        return Err(document.problem(path.span(), format!("`{}` doesn't exist", path.get_ref())));
    }
    Ok(absolute)
}

/// The built-in rules and libraries, and the project's.
fn load_catalog(
    workspace: &Workspace,
    config: &Config,
    document: &Document,
    root: &Path,
) -> Result<Catalog, Problem> {
    let mut catalog = workspace.built_in()?;
    for path in &config.rule_paths {
        let found = Catalog::read(&existing(path, document, root)?, workspace.rule_texts())?;
        if found.is_empty() {
            let message = format!("`{}` holds no `.toml` rule file", path.get_ref());
            return Err(document.problem(path.span(), message));
        }
        catalog.add(found)?;
    }
    if !config.rows().is_empty() {
        catalog.libraries.push(Arc::new(LibrarySource::of_rows(document.clone(), config.rows())));
    }
    Ok(catalog)
}

/// The rules that the configuration and the command line leave on.
fn select_rules(
    workspace: &Workspace,
    config: &Config,
    document: &Document,
    catalog: &Catalog,
) -> Result<Selected, Problem> {
    let lists = [&config.extend_select, &config.ignore].into_iter().chain(&config.select);
    for selector in lists.chain(config.per_file_ignores.values()).flatten() {
        selection::check(selector.get_ref(), &catalog.rules)
            .map_err(|problem| problem.at(document.location(selector.span())))?;
    }
    catalog.refuse_unasked_kinds()?;
    let additions = additions(config, document, catalog)?;
    let library = Library::new(catalog.libraries.clone(), &additions.names)?;
    let plain = |texts: &[Text]| texts.iter().map(|text| text.get_ref().clone()).collect();
    let configured = Selection {
        select: config.select.as_deref().map(plain),
        extend_select: plain(&config.extend_select),
        ignore: plain(&config.ignore),
    };
    let mut selected = Vec::new();
    for source in &catalog.rules {
        let is_configured = configured.applied_to(source, source.is_default());
        if workspace.options.selection.applied_to(source, is_configured) {
            selected.push(source.clone());
        } else if !source.is_built_in {
            // A project's rule is checked at load even while it is off.
            source.compile(&additions, &library)?;
        }
    }
    if let Some(query) = &workspace.query {
        selected = vec![query.clone()];
    }
    Ok(Selected::new(selected, additions, library))
}

fn per_file_ignores(
    config: &Config,
    document: &Document,
    root: &Path,
    selected: &[Arc<RuleSource>],
) -> Result<Vec<(GlobSet, Vec<usize>)>, Problem> {
    let mut all = Vec::new();
    for (glob, selectors) in &config.per_file_ignores {
        let is_named = |&rule: &usize| {
            selectors.iter().any(|it| selection::names(it.get_ref(), &selected[rule]))
        };
        let rules = (0..selected.len()).filter(is_named).collect();
        all.push((globs(std::slice::from_ref(glob), document, root)?, rules));
    }
    Ok(all)
}

fn globs(patterns: &[Text], document: &Document, root: &Path) -> Result<GlobSet, Problem> {
    let compile = |pattern: &Text| {
        // As in `.gitignore`, a leading slash stands for the root, unless the whole root is spelt out.
        let written = Path::new(pattern.get_ref());
        let relative = written.strip_prefix(root).unwrap_or(written).to_string_lossy();
        glob_from(root, relative.trim_start_matches('/')).map_err(|error| {
            document.problem(pattern.span(), format!("invalid glob: {}", error.kind()))
        })
    };
    let globs = patterns.iter().map(compile).collect::<Result<Vec<_>, _>>()?;
    GlobSet::new(globs).map_err(|error| Problem::in_file(&document.path, error))
}
