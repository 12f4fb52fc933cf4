//! The place where a project's code runs, and what it may reach from there.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use secrecy::ExposeSecret;

use super::ProjectFolder;
use super::index_logins::IndexLogins;
use super::packages::Lookups;
use crate::base::failure::problem;
use crate::base::mask;
use crate::base::process::{Caps, Cmd, Network, Protection, Sandbox};
use crate::config::{Paths, RepoSettings, Secrets, expand_home, read_env_file};
use crate::git::Checkout;
use crate::work::Pin;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// The package index, the owner's logins to it, and the repository's own package cache.
    Install,
    /// The variables and the network that the owner gave this repository's tests.
    Test,
    /// The network of the tests, and none of their variables: for an agent's commands.
    Agent,
    /// Loopback only, no variables and no extra writable paths: for mutants and generated tests.
    Isolated,
}

#[derive(Clone)]
pub struct ProjectContext {
    pub checkout: Rc<Checkout>,
    pub folder: ProjectFolder,
    /// greenkeep found it, and it is not the first project of the top folder or of the one that `tests` names.
    pub is_discovered: bool,
    /// The repository's, with `tests` naming this project's folder.
    pub settings: RepoSettings,
    pub paths: Paths,
    /// During a boost the linter looks at more.
    pub is_boosted: bool,
    pub lookups: Arc<Lookups>,
    /// What this run has had audited for all the repository's projects.
    pub audited: Rc<RefCell<BTreeSet<Pin>>>,
    pub index_logins: IndexLogins,
    variables: Vec<(String, String)>,
    scratch: PathBuf,
}

impl ProjectContext {
    /// The whole clone, taken as the one project that the settings describe.
    pub fn new(
        checkout: Checkout,
        settings: &RepoSettings,
        paths: &Paths,
        secrets: &Secrets,
    ) -> Result<Self> {
        let mut variables = Vec::new();
        if let Some(file) = &settings.env_file {
            let file = checkout.source.folder.clone().unwrap_or(paths.config.clone()).join(expand_home(file));
            let missing =
                || problem(format!("{} does not exist", file.display()), "create it, or remove `env_file`");
            variables = read_env_file(&file)?.ok_or_else(missing)?;
            variables.iter().for_each(|(_, value)| mask::register(value));
        }
        let named = settings.env.iter().filter_map(|name| Some((name.clone(), secrets.get(name)?)));
        variables.extend(named.map(|(name, value)| (name, value.expose_secret().to_owned())));
        Ok(Self {
            index_logins: IndexLogins::read(&settings.index_logins, secrets, &checkout)?,
            scratch: checkout.folder.join("scratch"),
            checkout: Rc::new(checkout),
            folder: ProjectFolder { root: settings.root_prefix(), ..ProjectFolder::default() },
            is_discovered: false,
            settings: settings.clone(),
            paths: paths.clone(),
            is_boosted: false,
            lookups: Arc::default(),
            audited: Rc::default(),
            variables,
        })
    }

    /// One of the clone's projects, with a scratch folder that the others cannot reach.
    pub fn for_project(&self, folder: ProjectFolder, number: usize) -> Result<Self> {
        let mut context = self.clone();
        if folder.root != self.folder.root || folder.is_second_in_folder() {
            context.is_discovered = true;
            context.settings.tests.clone_from(&folder.root);
        }
        if number > 0 {
            context.scratch = self.checkout.folder.join(format!("scratch{number}"));
        }
        context.folder = folder;
        for folder in [context.home(), context.scratch().join("tmp"), context.package_cache()] {
            fs_err::create_dir_all(folder)?;
        }
        Ok(context)
    }

    /// The same, for a part of an install that must not get the owner's `index_logins`.
    pub fn without_logins(&self) -> Self {
        Self { index_logins: IndexLogins::default(), ..self.clone() }
    }

    /// Names the settings and variables on which a test's result depends.
    pub fn stamp(&self) -> String {
        let RepoSettings { timeout_minutes, run_alone, read_paths, write_paths, network, sandbox, .. } =
            &self.settings;
        let settings = (&self.folder, timeout_minutes, run_alone, read_paths, write_paths, network, sandbox);
        let settings = (settings, &self.settings.setup);
        let confinement = (self.caps(), Protection::here());
        crate::base::text::short_hash([format!("{settings:?} {confinement:?} {:?}", self.variables)])
    }

    /// Whether the sandbox is asked to keep the tests from the network.
    pub fn is_offline(&self) -> bool {
        self.settings.sandbox && !self.settings.network
    }

    fn caps(&self) -> Caps {
        Caps {
            memory_mb: self.settings.max_memory_mb,
            disk_mb: self.settings.max_disk_mb,
            processes: self.settings.max_processes,
            is_halved: false,
        }
    }

    /// A run that was killed has not cleaned up, and many such runs would fill the disk.
    pub fn empty_temporary_folder(&self) -> Result<()> {
        let folder = self.scratch().join("tmp");
        // A test may have left a read-only folder. What stays goes with the clone.
        let _ = fs_err::remove_dir_all(&folder);
        Ok(fs_err::create_dir_all(folder)?)
    }

    /// One of those that the owner gave this repository.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.iter().rfind(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    pub fn variable_names(&self) -> impl Iterator<Item = &str> {
        self.variables.iter().map(|(name, _)| name.as_str())
    }

    /// Where commands run: the project's folder in the work tree.
    pub fn project_folder(&self) -> PathBuf {
        self.checkout.root().join(&self.folder.root).components().collect()
    }

    /// Writable by the repository's code, and gone with the clone.
    pub fn scratch(&self) -> PathBuf {
        self.scratch.clone()
    }

    pub fn home(&self) -> PathBuf {
        self.scratch().join("home")
    }

    /// Kept between runs. A build can write it, so no other repository uses it.
    pub fn package_cache(&self) -> PathBuf {
        self.paths.repo_cache(&self.checkout.source.slug()).join("packages")
    }

    pub fn sandbox(&self, access: Access) -> Sandbox {
        let settings = &self.settings;
        let hidden = self.paths.all().into_iter().chain(self.checkout.source.folder.clone());
        let mut sandbox = Sandbox::system(hidden.collect())
            .read(self.paths.tools())
            .read(&self.checkout.git.dir)
            .write(self.checkout.root())
            .write(self.scratch());
        sandbox.enabled = settings.sandbox;
        sandbox.caps = self.caps();
        sandbox.readable.extend(settings.read_paths.iter().chain(&settings.write_paths).map(expand_home));
        if access != Access::Isolated {
            sandbox.writable.extend(settings.write_paths.iter().map(expand_home));
        }
        match access {
            Access::Install => {
                self.index_logins.netrc.iter().fold(sandbox, Sandbox::read).write(self.package_cache())
            }
            Access::Test | Access::Agent if settings.network => sandbox,
            Access::Test | Access::Agent | Access::Isolated => sandbox.network(Network::LoopbackOnly),
        }
    }

    /// A command in the sandbox, with a home folder of its own. It may also read `readable`.
    pub fn command(&self, program: impl AsRef<OsStr>, access: Access, readable: &[PathBuf]) -> Cmd {
        let variables = self.variables.iter().filter(|_| access == Access::Test).cloned();
        let temporary = self.scratch().join("tmp");
        let command = match access {
            Access::Install => {
                Cmd::new(program).envs(self.index_logins.netrc.iter().map(|file| ("NETRC", file)))
            }
            _ => Cmd::new(program).without_logins(),
        };
        command
            .envs(variables)
            .envs(["HOME", "USERPROFILE"].map(|name| (name, self.home())))
            .envs(["TMPDIR", "TEMP", "TMP"].map(|name| (name, &temporary)))
            .cwd(self.project_folder())
            .timeout(self.settings.timeout())
            .sandbox(readable.iter().fold(self.sandbox(access), Sandbox::read))
    }
}
