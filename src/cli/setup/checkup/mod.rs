//! `doctor`'s checks. They only read.

mod machine;
mod policy;
mod repo;

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::{runner, short};
use crate::config::{Config, Paths, Secrets};
use crate::git::Source;
use crate::pipeline::report::Trouble;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Ok,
    /// greenkeep works, but does less or is less safe than it could be.
    Warning,
    Failed,
}

/// Its fields are the `--json` format.
#[derive(Debug, Serialize)]
pub struct Check {
    pub name: &'static str,
    /// As the config names it.
    pub repo: Option<String>,
    pub status: Health,
    pub detail: String,
    /// Always there unless the status is `ok`.
    pub fix: Option<String>,
    /// A warning that stands in for checks that were not made.
    #[serde(skip)]
    pub is_skipped: bool,
}

impl Check {
    fn ok(name: &'static str, detail: impl Into<String>) -> Self {
        Self { name, repo: None, status: Health::Ok, detail: detail.into(), fix: None, is_skipped: false }
    }

    fn warning(name: &'static str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Health::Warning, fix: Some(fix.into()), ..Self::ok(name, detail) }
    }

    fn skipped(name: &'static str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { is_skipped: true, ..Self::warning(name, detail, fix) }
    }

    fn failed(name: &'static str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Health::Failed, ..Self::warning(name, detail, fix) }
    }

    /// `then` is the command that goes with the error's own hint.
    fn after(name: &'static str, error: &anyhow::Error, then: &str) -> Self {
        let fix = match Trouble::from(error) {
            Trouble { outage: true, .. } => "check the network, then run `greenkeep doctor` again".to_owned(),
            Trouble { hint: Some(hint), .. } if then.is_empty() => hint,
            Trouble { hint: Some(hint), .. } => format!("{hint}; {then}"),
            _ if then.is_empty() => "run `greenkeep doctor -v` to see each command".to_owned(),
            _ => then.to_owned(),
        };
        Self::failed(name, Trouble::from(error).message, fix)
    }
}

/// Hands each check to `done` as it ends. What does not depend on a broken file is still checked.
pub fn examine(paths: &Paths, named: Option<&Path>, mut done: impl FnMut(Check) -> Result<()>) -> Result<()> {
    let file = named.map_or(paths.config_file(), Path::to_owned);
    let edit = |file: &Path| format!("run `$EDITOR {}`", super::quoted(&short(file)));
    let config = Config::load(paths, named);
    let secrets = Secrets::load(paths).map(Secrets::saved_first);
    done(match &config {
        Err(error) => Check::after("config", error, &edit(&file)),
        Ok(config) if config.repos.is_empty() => Check::warning(
            "config",
            format!("{} lists no repository", short(&file)),
            "run `greenkeep init` in a checkout",
        ),
        Ok(config) => {
            Check::ok("config", format!("{} lists {} to work on", short(&file), config.repos.len()))
        }
    })?;
    done(match &secrets {
        Err(error) => Check::after("secrets", error, &edit(&paths.env_file())),
        Ok(_) => machine::env_file(&paths.env_file()),
    })?;
    machine::tools().into_iter().chain([machine::sandbox()]).try_for_each(&mut done)?;
    if let (Ok(config), Ok(secrets)) = (&config, &secrets) {
        done(machine::model(config, secrets))?;
    }
    let installed = runner::installed(paths);
    machine::runs(paths, installed.as_ref(), named).into_iter().try_for_each(&mut done)?;
    let (Ok(config), Ok(secrets)) = (&config, &secrets) else { return Ok(()) };
    installed.and_then(|_| machine::variables(paths, config, secrets)).into_iter().try_for_each(&mut done)?;
    stray_focus(config).try_for_each(|name| {
        done(Check::warning("config", format!("`focus` names {name}, which is not in `repos`"), edit(&file)))
    })?;
    for (first, again) in config.repeated_repos() {
        let effect = if first.enabled && again.enabled { "only the first entry counts" } else { "it is off" };
        let detail = format!("{} and {} are one repository, so {effect}", first.path, again.path);
        done(Check::warning("config", detail, format!("keep one of them: {}", edit(&file))))?;
    }
    for settings in &config.repos {
        for check in repo::examine(paths, config, secrets, settings) {
            crate::base::process::check_interrupted()?;
            done(Check { repo: Some(settings.path.clone()), ..check })?;
        }
    }
    Ok(())
}

/// A run passes over these without a word.
fn stray_focus(config: &Config) -> impl Iterator<Item = &String> {
    let listed = config.repos.iter().filter(|_| !config.focus.is_empty());
    let sources = listed.filter_map(|repo| Source::resolve(&repo.path).ok());
    let known: Vec<String> = sources.flat_map(|source| [source.identity, source.name]).collect();
    let identity = |name: &String| Source::resolve(name).map_or(name.clone(), |source| source.identity);
    config.focus.iter().filter(move |name| !known.contains(&identity(name)))
}
