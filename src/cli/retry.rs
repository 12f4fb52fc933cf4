//! `greenkeep retry` and `greenkeep ignore`: the owner's word on one finding.

use anyhow::Result;
use clap::Args;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde_json::json;

use super::{Exit, Global, output};
use crate::base::failure::usage;
use crate::config::Paths;
use crate::state::State;

#[derive(Args)]
pub struct RetryArgs {
    /// A finding's id, or the start of one
    id: String,
}

#[derive(Args)]
pub struct IgnoreArgs {
    /// A finding's id, or the start of one
    id: String,
    /// The day from which it is worked again, such as 2027-03-01 [default: never]
    #[arg(long, value_name = "DATE")]
    until: Option<Date>,
}

pub fn retry(args: &RetryArgs, global: &Global) -> Result<Exit> {
    let id = State::open(&Paths::discover()?.database())?.retry(&args.id)?;
    output::answer(
        global,
        &json!({"id": id}),
        &format!("The next run may work on {id} again, with all its attempts."),
    )
}

pub fn ignore(args: &IgnoreArgs, global: &Global) -> Result<Exit> {
    let until = args.until.map(|day| day.to_zoned_datetime(TimeZone::system())).transpose()?;
    if let Some(until) = until.as_ref().filter(|until| until.timestamp() <= jiff::Timestamp::now()) {
        return Err(usage(
            format!("{} is not in the future", until.date()),
            "name a later day, or leave out --until",
        ));
    }
    let state = State::open(&Paths::discover()?.database())?;
    let id = state.ignore(&args.id, until.map(|until| until.timestamp()))?;
    let span = args.until.map(|day| format!(" until {day}")).unwrap_or_default();
    let fate =
        state.open_pull_for(&id)?.map(|pull| format!("\n{}", pull.fate_if_ignored())).unwrap_or_default();
    let words = format!("{id} is ignored{span}. `greenkeep retry {id}` takes that back.{fate}");
    output::answer(global, &json!({"id": id, "until": args.until}), &words)
}
