//! `greenkeep --push`.

use anyhow::Result;
use clap::Args;

use super::run::{Work, chosen, print_reports};
use super::{Exit, Global};
use crate::base::failure::Failure;
use crate::config::Paths;
use crate::fleet::{self, Idle, Shard};
use crate::state::{State, pause};

#[derive(Args)]
pub struct Limits {
    /// Merges allowed today, in place of the config's budgets
    #[arg(long, value_name = "N")]
    pub budget: Option<u32>,
    /// Split the repositories and the budget into N parts, and take only part I
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
}

/// With no repository named, this is the scheduled run. Nobody watches that one, so its failure is sent.
pub fn push(named: &[String], limits: &Limits, work: &Work, global: &Global) -> Result<Exit> {
    let paths = Paths::discover()?;
    if let Some(why) = pause::reason(&paths) {
        return print_reports(global, 0, false, |_| Ok(Some(Idle::Paused(why))));
    }
    let tend = || {
        let mut run = work.load(global)?;
        let repos = chosen(&run.config, named)?;
        run.state = State::open(&paths.database())?;
        if let Some(budget) = limits.budget {
            run.config.budget = budget;
            run.config.weekend_budget = budget;
            run.config.boost_budget = budget;
        }
        print_reports(global, repos.len(), false, |done| {
            fleet::push(&run, &repos, named.is_empty(), limits.shard, done)
        })
    };
    tend().inspect_err(|error| {
        if named.is_empty() && !error.is_interruption() {
            fleet::send_failure(&paths, error);
        }
    })
}
