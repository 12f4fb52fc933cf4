//! When each kind of finding was last looked for in a repository, and what was left out.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::State;
use super::rows::masked;
use crate::work::Kind;

const KEY: &str = "searches";

/// A kind that is absent was never looked for, so its lack of findings means nothing.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Searches {
    pub kinds: BTreeMap<Kind, Search>,
    /// One sentence for each project or language that the toolchain leaves out.
    #[serde(serialize_with = "masked")]
    pub projects: Vec<String>,
    /// The ids of the lint findings that are likely crashes.
    pub likely_crashes: BTreeSet<String>,
    /// The last run found a STOP file, and looked for nothing.
    pub is_stopped: bool,
    /// The config listed the repository at its last run. If it no longer does, the owner has taken it out.
    pub was_in_config: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Search {
    pub at: Timestamp,
    /// One sentence for each thing that it left out, with the reason.
    #[serde(default, serialize_with = "masked")]
    pub unchecked: Vec<String>,
    /// The ids of the urgent findings that only wait for their turn.
    #[serde(default)]
    pub queued: BTreeSet<String>,
}

impl State {
    pub fn searches(&self, repo: &str) -> Result<Searches> {
        Ok(self.recall(repo, KEY)?.unwrap_or_default())
    }

    pub fn save_searches(&self, repo: &str, searches: &Searches) -> Result<()> {
        self.remember(repo, KEY, searches).map(drop)
    }
}
