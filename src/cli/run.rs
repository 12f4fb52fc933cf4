//! `greenkeep run` and `greenkeep findings`.

use anyhow::Result;
use clap::Args;

use super::push::{self, Limits};
use super::{Exit, Global, output, report};
use crate::base::failure::usage;
use crate::config::{Config, RepoSettings};
use crate::fleet::{self, Idle};
use crate::git::{Address, Source};
use crate::pipeline::report::RepoReport;
use crate::pipeline::run::Run;
use crate::services::model::Models;
use crate::state::{State, pause};
use crate::work::Kind;

#[derive(Args)]
pub struct RunArgs {
    /// A path, owner/name or git URL [default: the config's repos]
    #[arg(value_name = "REPO")]
    repos: Vec<String>,
    /// Open pull requests and merge them; with no REPO, this is the scheduled run
    #[arg(long)]
    push: bool,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    work: Work,
}

#[derive(Args)]
pub struct FindingsArgs {
    /// A path, owner/name or git URL [default: the config's repos]
    #[arg(value_name = "REPO")]
    repos: Vec<String>,
    #[command(flatten)]
    work: Work,
}

/// The options of every command that takes repositories through the pipeline.
#[derive(Args, Default)]
pub struct Work {
    /// The model that writes patches
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The model that reviews patches
    #[arg(long, value_name = "NAME")]
    review_model: Option<String>,
    /// Call no model; findings that need one wait
    #[arg(long)]
    no_model: bool,
    /// Work only on these kinds of finding
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    only: Vec<Kind>,
    /// Keep the temporary clone, and print its path
    #[arg(long)]
    keep: bool,
    /// How many repositories to work on at once
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    #[arg(skip)]
    pub agent: Option<String>,
}

impl Work {
    /// The settings, with these options laid over them.
    pub fn load(&self, global: &Global) -> Result<Run> {
        let mut run = global.load()?;
        let model = &mut run.config.model;
        model.name = self.model.clone().unwrap_or(model.name.clone());
        model.review_name = self.review_model.clone().or(model.review_name.take());
        if !self.no_model {
            run.models = Models::new(model, &run.secrets)?;
        }
        run.config.jobs = self.jobs.map(usize::from).or(run.config.jobs);
        run.options.only.clone_from(&self.only);
        if self.agent.is_some() {
            run.options.only = vec![Kind::Agent];
            run.options.agent = self.agent.clone();
        }
        run.options.keep = self.keep;
        Ok(run)
    }
}

pub fn run(args: &RunArgs, global: &Global) -> Result<Exit> {
    if args.push {
        return push::push(&args.repos, &args.limits, &args.work, global);
    }
    let mut run = args.work.load(global)?;
    if let Some(why) = pause::reason(&run.paths) {
        return print_reports(global, 0, true, |_| Ok(Some(Idle::Paused(why))));
    }
    run.state = State::read_only(&run.paths.database())?;
    let mut repos = chosen(&run.config, &args.repos)?;
    if let Some(shard) = args.limits.shard {
        repos.retain(|repo| {
            shard.has(&Source::resolve(&repo.path).map_or(repo.path.clone(), |source| source.identity))
        });
    }
    tend(&run, &repos, global)
}

pub fn findings(args: &FindingsArgs, global: &Global) -> Result<Exit> {
    let mut run = args.work.load(global)?;
    run.options.only_find = true;
    run.state = State::read_only(&run.paths.database())?;
    tend(&run, &chosen(&run.config, &args.repos)?, global)
}

/// A dry run.
pub fn tend(run: &Run, repos: &[RepoSettings], global: &Global) -> Result<Exit> {
    print_reports(global, repos.len(), true, |done| fleet::tend(run, repos, done).map(|()| None))
}

/// Prints each report as it comes, so that a large fleet's are never all in memory.
pub fn print_reports(
    global: &Global,
    repos: usize,
    is_dry: bool,
    tend: impl FnOnce(&mut dyn FnMut(RepoReport) -> Result<()>) -> Result<Option<Idle>>,
) -> Result<Exit> {
    let mut exit = Exit::Done;
    let mut is_first = true;
    if global.json {
        output::print("{\"schema\": 1, \"repos\": [")?;
    }
    let result = tend(&mut |repo| {
        let (between, words) = if global.json {
            (",", serde_json::to_string_pretty(&repo)?)
        } else {
            ("\n", report::describe(&repo, is_dry))
        };
        output::print(&format!("{}{words}", if std::mem::take(&mut is_first) { "" } else { between }))?;
        if let Some(trouble) = &repo.error {
            let hint = repo.remedy().map(|remedy| remedy.text);
            output::complain(&format!("{}: {}", repo.repo, trouble.message), hint.as_deref());
            // Among several, one that is named wrongly is that repository's problem.
            exit = exit.max(Exit::from(trouble).min(if repos > 1 { Exit::Problem } else { Exit::Usage }));
        }
        Ok(())
    });
    output::print(&match (result.as_ref().ok().and_then(Option::as_ref), global.json) {
        (Some(Idle::Paused(why)), true) => format!("], \"paused\": {}}}\n", serde_json::to_string(why)?),
        (_, true) => "]}\n".to_owned(),
        (Some(idle), false) if !global.quiet => format!("{idle}\n"),
        (_, false) => String::new(),
    })?;
    result.map(|_| exit)
}

/// The repositories that were named, each with its settings from the config, or else all that are enabled.
pub fn chosen(config: &Config, named: &[String]) -> Result<Vec<RepoSettings>> {
    if named.is_empty() && config.repos.is_empty() {
        return Err(usage(
            "no repository is named or configured",
            "try `greenkeep .` in a checkout, or `greenkeep demo`",
        ));
    }
    if named.is_empty() {
        return Ok(config.enabled_repos());
    }
    Ok(named.iter().map(|name| settings_of(config, name)).collect())
}

pub fn settings_of(config: &Config, name: &str) -> RepoSettings {
    let at_same_place = |repo: &&RepoSettings| Address::parse(&repo.path).ok() == Address::parse(name).ok();
    let identity = |path: &str| Source::resolve(path).ok().map(|source| source.identity);
    let by_identity = || {
        if config.repos.is_empty() {
            return None;
        }
        let wanted = identity(name)?;
        config.repos.iter().find(|repo| identity(&repo.path).as_ref() == Some(&wanted))
    };
    let configured = config.repos.iter().find(at_same_place).or_else(by_identity);
    RepoSettings { path: name.to_owned(), ..configured.cloned().unwrap_or_default() }
}
