//! Keeps the base commit's report between runs, since the repository's own linter needs an install.

use std::path::PathBuf;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::oxlint;
use super::program::Report;
use crate::base::text;
use crate::toolchain::Environment;
use crate::toolchain::javascript::JavaScript;

/// A linter that no lock pins may have a new release by then.
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(Serialize, Deserialize)]
struct Entry {
    key: String,
    made_at: Timestamp,
    report: Report,
}

pub fn load(javascript: &JavaScript) -> Result<Option<Report>> {
    let key = key(javascript)?;
    let entry =
        fs_err::read(file(javascript)).ok().and_then(|json| serde_json::from_slice::<Entry>(&json).ok());
    let is_current =
        |entry: &Entry| entry.key == key && Timestamp::now().duration_since(entry.made_at) < KEPT_FOR;
    Ok(entry.filter(is_current).map(|entry| entry.report))
}

pub fn store(javascript: &JavaScript, report: &Report) -> Result<()> {
    let entry = Entry { key: key(javascript)?, made_at: Timestamp::now(), report: report.clone() };
    Ok(fs_err::write(file(javascript), serde_json::to_vec(&entry)?)?)
}

fn key(javascript: &JavaScript) -> Result<String> {
    let own = [env!("CARGO_PKG_VERSION"), oxlint::PINNED, oxlint::PINNED_SETTINGS];
    Ok(text::short_hash(own.into_iter().chain([&*javascript.context.checkout.tree, &javascript.stamp()?])))
}

fn file(javascript: &JavaScript) -> PathBuf {
    let context = &javascript.context;
    let name = format!("lint-{}.json", text::short_hash([&context.folder.root]));
    context.paths.repo_cache(&context.checkout.source.slug()).join(name)
}
