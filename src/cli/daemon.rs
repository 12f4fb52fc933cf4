//! `greenkeep daemon`: the scheduled run on a timer of its own, where there is neither cron nor systemd.

use std::time::Duration;

use anyhow::Result;
use clap::Args;
use jiff::{SignedDuration, Timestamp};

use super::push::{self, Limits};
use super::run::Work;
use super::{Exit, Global, logging};
use crate::base::process;

#[derive(Args)]
pub struct DaemonArgs {
    /// Minutes from the start of one run to the start of the next
    #[arg(long, value_name = "MINUTES", default_value_t = 60, value_parser = clap::value_parser!(u16).range(1..))]
    interval: u16,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    work: Work,
}

/// Each firing reads the config anew, and no failure ends it. Only a signal does.
pub fn daemon(args: &DaemonArgs, global: &Global) -> Result<Exit> {
    loop {
        let next = Timestamp::now() + SignedDuration::from_mins(args.interval.into());
        if let Err(error) = push::push(&[], &args.limits, &args.work, global) {
            Exit::after(&error);
        }
        logging::finish();
        // By the wall clock, which goes on while a laptop sleeps.
        while Timestamp::now() < next || process::check_interrupted().is_err() {
            if process::sleep(Duration::from_secs(1)).is_err() {
                return Ok(Exit::Done);
            }
        }
    }
}
