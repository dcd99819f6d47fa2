//! What holds for every file in one folder.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::{Place, Project};
use crate::settings::Settings;

type Places = Mutex<FxHashMap<Box<[u8]>, Option<Place>>>;

pub(crate) struct Folder {
    pub(super) path: PathBuf,
    pub(super) parent: Option<Arc<Folder>>,
    pub(super) is_package: bool,
    /// The top of the repository or, without one, the outermost folder with a project's files.
    pub(super) project_root: Option<PathBuf>,
    pub(super) is_under_tests: bool,
    /// Nearest first.
    pub(super) conftests: Vec<Arc<Path>>,
    pub(crate) pytest: Arc<Settings>,
    /// The modules and packages in it, as far as they were asked for.
    pub(super) children: Places,
    /// The same for top-level names imported by its files.
    pub(super) imports: Places,
}

impl Folder {
    pub(super) fn new(project: &Project, path: &Path, parent: Option<Arc<Folder>>) -> Self {
        let has = |name: &str| project.is_file(&path.join(name));
        let own_settings = Settings::in_folder(path);
        let outer_root = parent.as_ref().and_then(|parent| parent.project_root.clone());
        let is_repository = path.join(".git").exists();
        let is_checkout =
            is_repository || outer_root.is_none() && (has("pyproject.toml") || has("setup.py"));
        let is_root =
            is_checkout || outer_root.is_none() && (own_settings.is_some() || has("testvet.toml"));
        // Without a repository, the working directory is the best sign of where the project starts.
        let is_below_start =
            path.starts_with(&project.working_directory) && path != project.working_directory;
        let is_boundary = is_repository
            || outer_root.is_none()
                && !is_below_start
                && (is_root || path == project.working_directory);

        // A `tests` folder may hold its own pytest.ini, but a checkout that happens to be named so is not one.
        let is_tests = !is_checkout && (path.ends_with("tests") || path.ends_with("test"));
        let is_under_tests =
            is_tests || !is_boundary && parent.as_ref().is_some_and(|parent| parent.is_under_tests);

        // pytest looks for conftests no further up than its configuration file.
        let outer_conftests = parent
            .iter()
            .filter(|_| !is_root && own_settings.is_none())
            .flat_map(|parent| &parent.conftests);
        let own_conftest = has("conftest.py").then(|| path.join("conftest.py").into());
        Self {
            path: path.to_owned(),
            is_package: has("__init__.py"),
            project_root: if is_root { Some(path.to_owned()) } else { outer_root },
            is_under_tests,
            conftests: own_conftest.into_iter().chain(outer_conftests.cloned()).collect(),
            pytest: own_settings
                .map(Arc::new)
                .or_else(|| Some(parent.as_ref()?.pytest.clone()))
                .unwrap_or_default(),
            children: Mutex::default(),
            imports: Mutex::default(),
            parent,
        }
    }

    /// The folder itself, then its parents.
    pub(super) fn ancestors(self: &Arc<Self>) -> impl Iterator<Item = &Arc<Self>> {
        std::iter::successors(Some(self), |folder| folder.parent.as_ref())
    }

    pub(super) fn is_project_root(&self) -> bool {
        self.project_root.as_ref() == Some(&self.path)
    }

    pub(super) fn name(&self) -> &[u8] {
        self.path.file_name().unwrap_or_default().as_encoded_bytes()
    }
}
