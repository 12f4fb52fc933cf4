//! `greenkeep verify`.

mod branch;
mod checks;

use anyhow::{Context, Result};
use clap::Args;

use super::{Exit, Global, output};
use crate::git::Source;
use crate::work::Verdict;
use branch::Branch;

#[derive(Args)]
pub struct VerifyArgs {
    /// The branch whose policy applies
    #[arg(long, value_name = "BRANCH")]
    base: String,
    /// The name of the checked-out branch [default: what CI or git says]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
}

pub fn verify(args: &VerifyArgs, global: &Global) -> Result<Exit> {
    let source = Source::resolve(".")?;
    let folder = source.folder.as_deref().context("this folder is not a git checkout")?;
    let name = args.branch.clone().map_or_else(|| branch::checked_out(folder), Ok)?;
    let name =
        ["refs/heads/", "origin/"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(&name);
    let report = if name.starts_with(checks::PREFIX) {
        checks::judge(&Branch::read(&source, folder, name, &args.base)?)
    } else {
        checks::not_ours(name)
    };
    if global.json {
        output::print_json(&report)?
    } else {
        output::print(&output::checks(report.checks()))?
    }
    Ok(if report.verdict() == Verdict::Merge { Exit::Done } else { Exit::Refused })
}
