//! One repository of the config.

use std::sync::Arc;

use anyhow::Result;

use super::{Check, Health, policy};
use crate::base::failure::problem;
use crate::cli::setup::forge::{
    approval_conflict, check_rights, has_ci, protection_advice, protection_in_order, rule_conflict,
    workflow_scope,
};
use crate::cli::setup::{quoted, unsaved};
use crate::config::{Config, ForgeKind, Paths, RepoSettings, Secrets};
use crate::git::Source;
use crate::pipeline::baseline::LastResult;
use crate::services::forge::{self, Forge};
use crate::services::tracker::{self, Status};
use crate::state::{State, VisitResult};

pub fn examine(paths: &Paths, config: &Config, secrets: &Secrets, settings: &RepoSettings) -> Vec<Check> {
    let init = format!("run `greenkeep init {}`", quoted(&settings.path));
    let source = match Source::resolve(&settings.path) {
        Ok(source) => source,
        Err(error) => {
            return vec![Check::after("repository", &error, "or take it out of the config's `repos`")];
        }
    };
    if !settings.enabled {
        let disabled = Check::skipped("repository", "it is disabled", format!("once its tests pass, {init}"));
        return vec![disabled, suite(paths, &source, &settings.path)];
    }
    let mut checks = Vec::from_iter(policy::in_checkout(&source));
    if !settings.sandbox {
        checks.push(Check::warning("sandbox", "it is off here", "take `sandbox = false` out of the config"));
    } else if settings.network {
        checks.push(Check::ok(
            "sandbox",
            "`network = true` lets the tests reach the network and your services",
        ));
    }
    match connect(config, secrets, &source)
        .and_then(|(forge, kind)| Ok((check_rights(&*forge)?, forge, kind)))
    {
        Ok(((user, repository), forge, kind)) => {
            checks.push(Check::ok(
                "token",
                format!("{user} may push to {}, open pull requests and read CI", forge.name()),
            ));
            checks.extend(token_reaches_timers(paths, config, secrets, &source, &settings.path));
            checks.extend(match workflow_scope(&*forge) {
                Ok(found) => found.map(|(fault, remedy)| Check::warning("token", fault, remedy)),
                Err(error) => Some(Check::after("token", &error, "")),
            });
            checks.extend(policy::on_forge(paths, &source, &*forge));
            let has_ci = || has_ci(paths, &source, &*forge);
            checks.push(protection(&*forge, kind, &user, &repository.default_branch, has_ci));
            checks.push(tickets(settings, forge, repository.has_issues, secrets).map_or_else(
                |error| Check::after("tracker", &error, &format!("or {init}")),
                |detail| Check::ok("tracker", detail),
            ));
        }
        Err(error) => checks.push(Check::after("token", &error, &format!("then {init}"))),
    }
    checks.push(suite(paths, &source, &settings.path));
    let visit = State::read_only(&paths.database()).and_then(|state| state.last_visit(&source.identity));
    // The check of the suite has the newest word on a red one.
    if let Some(visit) = visit.ok().flatten().filter(|visit| visit.baseline.as_deref() != Some("red"))
        && let Some(problem) = visit.problem
    {
        let fix = format!("run `greenkeep --push {}` to see whether it is still so", quoted(&settings.path));
        let status = if visit.result == VisitResult::Outage { Health::Warning } else { Health::Failed };
        checks.push(Check { status, ..Check::warning("last run", problem, fix) });
    }
    checks
}

/// It runs no test, and tells how the suite went when another command last ran it.
fn suite(paths: &Paths, source: &Source, repo: &str) -> Check {
    let run = format!("run `greenkeep findings {}`", quoted(repo));
    match LastResult::load(paths, source) {
        None => Check::skipped("tests", "no result is known yet", run),
        Some(LastResult::Failed(why)) => Check::failed("tests", why, format!("fix that, then {run}")),
        Some(LastResult::Passed(0)) => {
            Check::warning("tests", "there is none, so only fixes that need no test can merge", "add a test")
        }
        Some(LastResult::Passed(count)) => Check::ok("tests", format!("{count} passed when they last ran")),
    }
}

fn connect(config: &Config, secrets: &Secrets, source: &Source) -> Result<(Arc<dyn Forge>, ForgeKind)> {
    let remote = source.remote.as_ref();
    let remote = remote
        .ok_or_else(|| problem("it has no `origin` on a forge", "run `git remote add origin URL` in it"))?;
    let kind = forge::locate(remote, &config.forges).map(|(settings, _)| settings.kind);
    let found = forge::connect(remote, &config.forges, secrets)?.zip(kind);
    found.ok_or_else(|| {
        problem(format!("{} is not a forge that greenkeep knows", remote.host), "it needs a [[forges]] entry")
    })
}

fn token_reaches_timers(
    paths: &Paths,
    config: &Config,
    secrets: &Secrets,
    source: &Source,
    repo: &str,
) -> Option<Check> {
    let (settings, _) = forge::locate(source.remote.as_ref()?, &config.forges)?;
    unsaved::forge_token(paths, &settings, secrets, repo)
        .map(|(fault, remedy)| Check::warning("token", fault, remedy))
}

fn protection(
    forge: &dyn Forge,
    kind: ForgeKind,
    user: &str,
    branch: &str,
    has_ci: impl FnOnce() -> Result<bool>,
) -> Check {
    let rule = match forge.protection(branch) {
        Ok(rule) => rule,
        Err(error) => return Check::after("protection", &error, ""),
    };
    if let Some((fault, remedy)) = approval_conflict(forge, kind, user, &rule) {
        // Where the token is a bot's, the owner can still approve.
        let is_owners = forge.name().split('/').nth(1).is_some_and(|owner| owner.eq_ignore_ascii_case(user));
        let status = if is_owners { Health::Failed } else { Health::Warning };
        return Check { status, ..Check::warning("protection", fault, remedy) };
    }
    if let Some((fault, remedy)) = rule_conflict(forge, kind, &rule) {
        return Check::warning("protection", fault, remedy);
    }
    // If that cannot be found out, the advice does no harm.
    match protection_in_order(&rule, branch, || has_ci().unwrap_or(true)) {
        Some(words) => Check::ok("protection", words),
        None => Check::warning(
            "protection",
            format!("{branch} is not protected"),
            protection_advice(forge, kind, branch),
        ),
    }
}

fn tickets(
    settings: &RepoSettings,
    forge: Arc<dyn Forge>,
    has_issues: bool,
    secrets: &Secrets,
) -> Result<String> {
    let wanted = settings.tracker.is_some() || has_issues;
    let Some(tracker) = tracker::connect(settings.tracker.as_ref(), Some(forge), secrets)?.filter(|_| wanted)
    else {
        return Ok("none, since the repository's issues are off".to_owned());
    };
    let user = tracker.user()?;
    let waiting = tracker.tickets(Status::Todo)?.len();
    Ok(format!("{} as {user}: {waiting} to do with the label `{}`", tracker.name(), tracker.label()))
}
