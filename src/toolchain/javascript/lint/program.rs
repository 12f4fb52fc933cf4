//! An installed linter or formatter, and what all of them report.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::places::Place;
use super::rules;
use crate::base::failure::problem;
use crate::base::process::{Cmd, Output, Status};
use crate::toolchain::javascript::JavaScript;
use crate::toolchain::{Access, ProjectContext};
use crate::work::Diagnostic;

/// The text of each file that is linted, by its path in the repository.
pub type Texts = BTreeMap<String, String>;

#[derive(Default, Clone, Serialize, Deserialize)]
pub struct Report {
    pub diagnostics: Vec<Diagnostic>,
    /// The files that the repository's own linter cannot parse. Its settings are the usual cause.
    pub unparsed: Vec<Diagnostic>,
    /// Each with its version.
    pub linters: BTreeSet<String>,
    /// By rule.
    pub explanations: BTreeMap<String, String>,
}

pub struct Program<'a> {
    pub context: &'a ProjectContext,
    /// `eslint 9.1.0`
    pub name: String,
    /// Isolated, since a linter's settings and plugins are the repository's code.
    pub command: Cmd,
    /// Where it starts: empty for the repository's top, or ending in a slash.
    pub folder: String,
}

impl<'a> Program<'a> {
    /// The program `name` of the package that is installed at `package`.
    pub fn new(javascript: &'a JavaScript, package: &Path, name: &str, folder: &str) -> Result<Self> {
        let manifest: Value = serde_json::from_slice(&fs_err::read(package.join("package.json"))?)
            .with_context(|| format!("cannot read the package.json of {name}"))?;
        let script = manifest["bin"].as_str().or(manifest["bin"][name].as_str());
        let script =
            package.join(script.with_context(|| format!("the package of {name} has no such program"))?);
        let context = &*javascript.context;
        Ok(Self {
            context,
            name: format!("{name} {}", manifest["version"].as_str().unwrap_or_default()),
            command: javascript.node(Access::Isolated)?.cwd(context.checkout.root().join(folder)).arg(script),
            folder: folder.to_owned(),
        })
    }

    /// Without `./`, a name could be read as an option.
    pub fn argument(&self, path: &str) -> String {
        format!("./{}", path.strip_prefix(&self.folder).unwrap_or(path))
    }

    /// The path in the repository of a file that the program names.
    pub fn path(&self, reported: &str) -> String {
        let root = self.context.checkout.root();
        match Path::new(reported).strip_prefix(root) {
            Ok(path) => path.to_string_lossy().into_owned(),
            Err(_) => format!("{}{}", self.folder, reported.trim_start_matches("./")),
        }
    }

    /// A linter exits with 1 when it has complaints. So does a Node that crashed, which leaves no report.
    pub fn report<T: serde::de::DeserializeOwned>(&self, output: &Output, json: &[u8]) -> Result<T> {
        let has_finished = matches!(output.status, Status::Exited(0 | 1));
        let report = serde_json::from_slice(json).ok().filter(|_| has_finished);
        report.ok_or_else(|| self.failure(&output.complaint()))
    }

    pub fn failure(&self, what: &str) -> anyhow::Error {
        problem(
            format!("{} {what}", self.name),
            "run the linter in a fresh clone, and correct its settings or the version of Node",
        )
    }
}

pub fn diagnostic(rule: &str, message: &str, path: &str, start: Place, end: Place) -> Diagnostic {
    let end_line = if end.1 == 1 { end.0 - 1 } else { end.0 };
    Diagnostic {
        rule: rule.to_owned(),
        message: message.to_owned(),
        path: path.to_owned(),
        line: start.0,
        end_line: end_line.max(start.0),
        column: start.1,
        serious: rules::is_serious(rule),
        fix: None,
    }
}
