use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::TrackerSettings;

/// The user's settings for one repository.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RepoSettings {
    /// A path, `owner/name` or a git URL.
    pub path: String,
    /// When false, only a run that names this repository touches it.
    pub enabled: bool,
    /// The folder to install and test in, if not the top one.
    pub tests: String,
    pub pytest_args: Vec<String>,
    /// For a stack other than Python. What is left out is detected, and an empty string turns a command off.
    pub commands: Option<CommandSettings>,
    /// A shell command that prepares the tests after each install, such as "cp config.example.py config.py".
    pub setup: Option<String>,
    /// The Python version to test with, such as "3.12".
    pub python: Option<String>,
    /// Without a lock: install no release newer than this date, such as "2026-06-01".
    #[serde(deserialize_with = "super::values::date")]
    pub exclude_newer: Option<String>,
    /// How long an install or one run of the suite may take.
    pub timeout_minutes: u64,
    /// Run this suite while no other runs, as one that needs a fixed port does.
    pub run_alone: bool,
    /// Try mutants in forks of one test process where that is possible. Otherwise each starts a new process.
    pub fork_mutants: bool,
    /// Have a model look for bugs once nothing else is left.
    pub hunt: bool,
    /// Have a model propose tickets, at most once a week.
    pub scout: bool,
    /// The folders in `agents/` that take part in a run, such as "page-speed".
    pub agents: Vec<String>,
    /// A file of variables for the tests, relative to your checkout. Mutants and generated tests never get it.
    pub env_file: Option<PathBuf>,
    /// Names of variables that the tests may see. Mutants and generated tests never do.
    pub env: Vec<String>,
    /// Names of variables that each hold a package index's address with its login. Only the install sees them.
    pub index_logins: Vec<String>,
    /// Further paths that the repository's code may read.
    pub read_paths: Vec<PathBuf>,
    /// Further paths that the repository's code may write.
    pub write_paths: Vec<PathBuf>,
    /// When true, the tests and an agent's commands reach the network and your own services. Installs always do.
    pub network: bool,
    /// The most memory for one command with all that it starts. The default is half the machine's, and at least 1024.
    pub max_memory_mb: Option<u64>,
    /// The most disk that one command may fill. The default is half the free space, and at most 32768.
    pub max_disk_mb: Option<u64>,
    /// The most processes and threads that one command may run at once. The default is 4096.
    pub max_processes: Option<u64>,
    /// When false, the repository's code runs with all your rights.
    pub sandbox: bool,
    /// Where labelled tickets come from. The default is the forge's own issues.
    pub tracker: Option<TrackerSettings>,
}

/// Command lines for the system's shell.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CommandSettings {
    pub install: Option<String>,
    pub test: Option<String>,
    pub lint: Option<String>,
}

impl Default for RepoSettings {
    fn default() -> Self {
        Self {
            path: String::new(),
            enabled: true,
            tests: String::new(),
            pytest_args: Vec::new(),
            commands: None,
            setup: None,
            python: None,
            exclude_newer: None,
            timeout_minutes: 30,
            run_alone: false,
            fork_mutants: true,
            hunt: false,
            scout: false,
            agents: Vec::new(),
            env_file: None,
            env: Vec::new(),
            index_logins: Vec::new(),
            read_paths: Vec::new(),
            write_paths: Vec::new(),
            network: false,
            max_memory_mb: None,
            max_disk_mb: None,
            max_processes: None,
            sandbox: true,
            tracker: None,
        }
    }
}

impl RepoSettings {
    pub fn at(path: &str) -> Self {
        Self { path: path.to_owned(), ..Self::default() }
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_minutes.saturating_mul(60))
    }

    /// `tests` as a prefix for paths: empty, or ending in a slash.
    pub fn root_prefix(&self) -> String {
        let folders = self.tests.split(['/', '\\']).filter(|part| !matches!(*part, "" | "."));
        folders.map(|folder| format!("{folder}/")).collect()
    }
}

#[derive(JsonSchema)]
#[schemars(untagged, rename = "Repo")]
pub enum Entry {
    Address(String),
    Table(Box<RepoSettings>),
}

pub fn entries<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<RepoSettings>, D::Error> {
    let settings = |entry| match entry {
        Entry::Address(path) => RepoSettings::at(&path),
        Entry::Table(settings) => *settings,
    };
    Ok(Vec::<Entry>::deserialize(deserializer)?.into_iter().map(settings).collect())
}

// Derived, an untagged enum would lose the unknown key and its line.
impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(EntryVisitor)
    }
}

struct EntryVisitor;

impl<'de> Visitor<'de> for EntryVisitor {
    type Value = Entry;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a path, owner/name, a git URL, or a table with `path`")
    }

    fn visit_str<E: Error>(self, address: &str) -> Result<Entry, E> {
        match address.trim() {
            "" => Err(E::custom("a repository cannot be an empty string")),
            address => Ok(Entry::Address(address.to_owned())),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Entry, A::Error> {
        let mut settings = RepoSettings::deserialize(MapAccessDeserializer::new(map))?;
        settings.path = settings.path.trim().to_owned();
        if settings.path.is_empty() {
            return Err(Error::missing_field("path"));
        }
        if settings.tests.starts_with(['/', '~'])
            || settings.root_prefix().split('/').any(|part| part == "..")
        {
            return Err(Error::custom("`tests` must be a folder inside the repository"));
        }
        if let Some(odd) = settings.env.iter().find(|name| name.contains(['=', '$', ',', ' '])) {
            // Its value would show in the line that the error quotes.
            if odd.contains('=') {
                crate::base::mask::register(odd);
            }
            return Err(Error::custom(
                "`env` lists bare names, such as \"DATABASE_URL\"; values go in `env_file`",
            ));
        }
        if let Some(odd) = settings.index_logins.iter().find(|name| name.contains([':', '@', '='])) {
            crate::base::mask::register(odd);
            return Err(Error::custom(
                "`index_logins` lists bare names, such as \"WORK_INDEX\"; values go in the `env` file",
            ));
        }
        if settings.timeout_minutes == 0 {
            return Err(Error::custom("`timeout_minutes` must be 1 or more"));
        }
        for (key, cap) in [
            ("max_memory_mb", settings.max_memory_mb),
            ("max_disk_mb", settings.max_disk_mb),
            ("max_processes", settings.max_processes),
        ] {
            if cap == Some(0) {
                return Err(Error::custom(format!(
                    "`{key}` must be 1 or more; leave it out for the default"
                )));
            }
        }
        Ok(Entry::Table(Box::new(settings)))
    }
}
