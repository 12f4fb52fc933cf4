//! What all repositories share.

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{Check, Health};
use crate::base::process::Protection;
use crate::cli::setup::runner::{Installed, Runner};
use crate::cli::setup::{quoted, short, unsaved};
use crate::config::{Backend, Config, Paths, Secrets};
use crate::fleet::LONGEST_SILENCE;
use crate::services::model::Models;
use crate::state::{State, pause};
use crate::{git, toolchain};

/// The first that heeds GIT_CONFIG_GLOBAL, which keeps the user's settings away from a clone.
const OLDEST_GIT: [u32; 2] = [2, 32];

pub fn env_file(file: &Path) -> Check {
    let Ok(_metadata) = file.metadata() else {
        return Check::ok("secrets", format!("there is no {}", short(file)));
    };
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&_metadata) & 0o077 != 0 {
        let fix = format!("run `chmod 600 {}`", quoted(&short(file)));
        return Check::failed("secrets", format!("other users may read {}", short(file)), fix);
    }
    Check::ok("secrets", format!("{} can be read only by you", short(file)))
}

pub fn tools() -> [Check; 2] {
    let install = "run `sudo apt install git`, `brew install git` or `winget install Git.Git`";
    let git = match git::plain(["--version"]).read() {
        Ok(said) => {
            let version: Vec<u32> = said.split([' ', '.']).filter_map(|part| part.parse().ok()).collect();
            if version[..] >= OLDEST_GIT[..] {
                Check::ok("git", said)
            } else {
                Check::failed(
                    "git",
                    format!("{said} is older than {}.{}", OLDEST_GIT[0], OLDEST_GIT[1]),
                    install,
                )
            }
        }
        Err(error) => Check::failed("git", format!("{error:#}"), install),
    };
    let others = toolchain::survey()
        .map_or_else(|error| Check::after("tools", &error, ""), |tools| Check::ok("tools", tools));
    [git, others]
}

pub fn sandbox() -> Check {
    match Protection::here().shortfall() {
        Some(shortfall) => Check::warning(
            "sandbox",
            shortfall,
            "run greenkeep only on code that you trust, or run it in a container",
        ),
        None => {
            let network = Protection::here().loopback.describe();
            Check::ok(
                "sandbox",
                format!("a repository's code is kept from your files and sockets, and tests get {network}"),
            )
        }
    }
}

/// greenkeep works with no model at all, but a model that cannot be reached stops each run with an outage.
pub fn model(config: &Config, secrets: &Secrets) -> Check {
    let models = match Models::new(&config.model, secrets) {
        Ok(models) => models,
        Err(error) => return Check::after("model", &error, ""),
    };
    match (models.check_login(), models.unavailable()) {
        (Ok(how), _) if cfg!(target_os = "macos") => on_macos(how, config, secrets),
        (Ok(how), _) => Check::ok("model", how),
        (Err(_), Some(why)) => Check::warning(
            "model",
            format!("{why}, so findings that need a model wait"),
            "run `npm install --global @anthropic-ai/claude-code && claude auth login`, or set `backend = \"openai\"` under [model]",
        ),
        (Err(error), None) => Check::after("model", &error, ""),
    }
}

/// There `claude` keeps its login in the Keychain, which a run from cron cannot open.
fn on_macos(how: String, config: &Config, secrets: &Secrets) -> Check {
    let logins = ["CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"];
    if config.model.backend != Backend::Claude || logins.iter().any(|name| secrets.saved(name).is_some()) {
        return Check::ok("model", how);
    }
    Check::warning(
        "model",
        format!("{how}, but a scheduled run cannot reach a login in the Keychain"),
        "run `claude setup-token`, and put its token in greenkeep's env file as CLAUDE_CODE_OAUTH_TOKEN",
    )
}

pub fn variables(paths: &Paths, config: &Config, secrets: &Secrets) -> Option<Check> {
    let names = Vec::from_iter(unsaved::variables(config, secrets)).join(", ");
    let fix = format!("run `greenkeep init` in a checkout, or add them to {}", short(&paths.env_file()));
    (!names.is_empty())
        .then(|| Check::warning("variables", format!("the hourly run lacks this shell's {names}"), fix))
}

/// The pause, the schedule and the last run.
pub fn runs(paths: &Paths, installed: Option<&Installed>, config: Option<&Path>) -> [Check; 3] {
    let paused = match pause::reason(paths) {
        Some(why) => Check::warning("pause", format!("paused: {why}"), "run `greenkeep resume`"),
        None => Check::ok("pause", "not paused"),
    };
    let schedule = match installed.map(|timer| (timer.runner, timer.other_config(paths, config))) {
        Some((_, Some((fault, remedy)))) => Check::warning("schedule", fault, remedy),
        Some((Runner::Systemd, _)) => Check::ok("schedule", "the systemd timer is enabled"),
        Some(_) => Check::ok("schedule", "your crontab runs greenkeep"),
        None => Check::warning(
            "schedule",
            "neither a systemd timer nor your crontab runs an installed greenkeep",
            "run `greenkeep init` in a checkout, unless `greenkeep daemon` or a CI job does the runs",
        ),
    };
    let is_expected = schedule.status == Health::Ok && paused.status == Health::Ok;
    let last = match last_run(paths) {
        Err(error) => Check::after("last run", &error, ""),
        Ok(None) => Check::warning("last run", "there has been no run with --push", "run `greenkeep --push`"),
        Ok(Some(at)) => {
            let when = at.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string();
            let fix = format!("run `greenkeep --push`, and read {}", short(&paths.log_file()));
            if Timestamp::now().duration_since(at) <= LONGEST_SILENCE {
                Check::ok("last run", when)
            } else if is_expected {
                Check::failed("last run", format!("no run since {when}, though one is scheduled"), fix)
            } else {
                Check::warning("last run", format!("no run since {when}"), fix)
            }
        }
    };
    [paused, schedule, last]
}

fn last_run(paths: &Paths) -> Result<Option<Timestamp>> {
    let state = State::read_only(&paths.database())?;
    let mut times = Vec::new();
    for repo in state.repos()? {
        times.extend([repo.tended_at, state.last_visit(&repo.repo)?.map(|visit| visit.finished_at)]);
    }
    Ok(times.into_iter().max().flatten())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_that_only_the_keychain_has_is_a_warning() {
        let check = |secrets: Secrets| on_macos("logged in".into(), &Config::default(), &secrets);
        assert!(check(Secrets::default()).fix.unwrap().contains("claude setup-token"));
        let saved = Secrets::from_iter([("CLAUDE_CODE_OAUTH_TOKEN".into(), "made-up".into())]);
        assert_eq!(check(saved).status, Health::Ok);
    }
}
