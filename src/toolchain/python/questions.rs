//! What the gate asks the interpreter itself, since no reading of source text can tell.
//!
//! An installed package's import is tried, because a list of harmless packages would serve only those on it.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;

use super::Python;
use super::interpreter::Interpreter;
use super::tools::BIN;
use crate::base::process::Cmd;
use crate::base::text;
use crate::toolchain::Access;
use crate::toolchain::syntax::{ImportEffects, ImportTrial};

const LONGEST_TRIAL: Duration = Duration::from_secs(120);

/// `ast.unparse` came with this minor version.
const FIRST_THAT_REPRINTS: u64 = 9;

#[derive(Deserialize)]
#[serde(untagged)]
enum TrialAnswer {
    Loaded(ImportEffects),
    Failed { failure: String },
}

pub(super) struct Reprint {
    /// The interpreter, and the sources as JSON.
    question: (PathBuf, Vec<u8>),
    texts: Vec<Option<String>>,
}

impl Python {
    pub(super) fn run_import_trial(&self, trial: &ImportTrial) -> Result<ImportEffects> {
        let python = self.sandboxed(self.venv().join(BIN).join("python"), Access::Isolated)?;
        // With `-I` the work tree is not searched, so none of the repository's code can load.
        let python = python.args(["-I", "-B", "-c", include_str!("import_trial.py")]).timeout(LONGEST_TRIAL);
        let output = python.stdin(serde_json::to_vec(trial)?).succeed()?.stdout_text();
        // A package may print as it loads, so the answer is the last line.
        match serde_json::from_str(output.lines().last().unwrap_or_default())? {
            TrialAnswer::Loaded(effects) => Ok(effects),
            TrialAnswer::Failed { failure } => anyhow::bail!("{}", text::one_line(&failure, 200)),
        }
    }

    pub(super) fn reprint_sources(&self, sources: &[&str]) -> Result<Vec<Option<String>>> {
        let mut interpreter = self.interpreter()?;
        if interpreter.minor() < FIRST_THAT_REPRINTS {
            interpreter = Interpreter::choose(&self.tools, &[format!(">=3.{FIRST_THAT_REPRINTS}")])?;
        }
        let question = (interpreter.path.clone(), serde_json::to_vec(sources)?);
        // Several checks in a row ask about the same change.
        let mut last = self.last_reprint.borrow_mut();
        if let Some(known) = last.as_ref().filter(|known| known.question == question) {
            return Ok(known.texts.clone());
        }
        let python = Cmd::new(&interpreter.path).args(["-I", "-S", "-c", include_str!("reprint.py")]);
        let texts = serde_json::from_slice(&python.stdin(question.1.clone()).succeed()?.stdout)?;
        Ok(last.insert(Reprint { question, texts }).texts.clone())
    }
}
