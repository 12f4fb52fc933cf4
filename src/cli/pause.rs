//! `greenkeep pause` and `greenkeep resume`. They need no config, so they work when that is broken.

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::{Exit, Global, output};
use crate::config::Paths;
use crate::state::pause;

#[derive(Args)]
pub struct PauseArgs {
    /// The reason, which `status` shows while runs are paused
    reason: Vec<String>,
}

pub fn pause(args: &PauseArgs, global: &Global) -> Result<Exit> {
    let paths = Paths::discover()?;
    let given = Some(args.reason.join(" ")).filter(|reason| !reason.trim().is_empty());
    pause::pause(&paths, &given.unwrap_or_else(|| format!("paused by hand on {}", crate::state::today())))?;
    let words = "Paused. A run in progress merges nothing more. Run `greenkeep resume` to go on.";
    output::answer(global, &json!({"paused": pause::reason(&paths)}), words)
}

pub fn resume(global: &Global) -> Result<Exit> {
    let words = match pause::resume(&Paths::discover()?)? {
        Some(why) => format!("Resumed. It was paused: {why}"),
        None => "greenkeep was not paused.".to_owned(),
    };
    output::answer(global, &json!({"paused": null}), &words)
}
