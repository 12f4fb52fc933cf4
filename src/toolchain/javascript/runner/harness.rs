//! The scripts that greenkeep hooks into a runner, and the files in which they answer.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::text;
use crate::toolchain::ProjectContext;

macro_rules! scripts {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("harness/", $name)))),*] };
}

const SCRIPTS: &[(&str, &str)] = scripts![
    "bounds.cjs",
    "clock.cjs",
    "jest-reporter.cjs",
    "jest-runner.cjs",
    "jest-sequencer.cjs",
    "mocha.cjs",
    "node-preload.cjs",
    "node-reporter.mjs",
    "node-test.cjs",
    "observe.cjs",
    "session.cjs",
    "trace.cjs",
    "vitest-reporter.mjs",
    "vitest-runner.mjs",
];

pub fn stamp() -> String {
    text::short_hash(SCRIPTS.iter().map(|(_, source)| source))
}

/// As `session.cjs` describes it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Wishes<'a> {
    pub root: &'a Path,
    pub only: Option<&'a [String]>,
    pub left_out: &'a [String],
    pub foreign_folders: Vec<&'a String>,
    pub sources: Option<Vec<&'a String>>,
    pub stops_at_failure: bool,
    pub checks_types: bool,
}

pub struct Harness {
    pub folder: PathBuf,
}

impl Harness {
    /// Always at the same path, or Jest's cache would never be hit. Runners compile nothing in `node_modules`.
    pub fn install(context: &ProjectContext) -> Result<Self> {
        let top = context.scratch().join("harness");
        if top.symlink_metadata().is_ok() {
            fs_err::remove_dir_all(&top)?;
        }
        let folder = top.join("node_modules").join("greenkeep");
        fs_err::create_dir_all(&folder)?;
        SCRIPTS.iter().try_for_each(|(name, source)| fs_err::write(folder.join(name), source))?;
        let folder = folder.canonicalize()?;
        Ok(Self { folder })
    }

    /// Readies it for the next start of a runner. The trace goes on.
    pub fn ask(&self, wishes: &Wishes) -> Result<()> {
        anyhow::ensure!(
            self.folder.canonicalize()? == self.folder,
            "the tests have moved greenkeep's scripts"
        );
        for name in ["results.jsonl", "request.json"] {
            let _ = fs_err::remove_file(self.folder.join(name));
        }
        Ok(fs_err::write(self.folder.join("request.json"), serde_json::to_vec(wishes)?)?)
    }

    /// The last line of a process that was killed may be cut short.
    pub fn records<T: DeserializeOwned>(&self, name: &str) -> Vec<T> {
        let file = Some(self.folder.join(name)).filter(|file| file.is_file() && !file.is_symlink());
        let lines = file.and_then(|file| fs_err::read(file).ok()).unwrap_or_default();
        lines.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }
}
