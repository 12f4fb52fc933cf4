//! Whether loading an installed package does anything, which decides whether its import may go or move.
//!
//! Two witnesses must agree. A trial in Node misses what a package does only in a browser, and its makers' word can
//! be wrong for years where nothing bundles it.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::JavaScript;
use crate::toolchain::Access;

const TRIAL: &str = include_str!("package_load.cjs");

impl JavaScript {
    /// Something that loading `module` may do, in any of the copies that the project's packages get.
    pub(super) fn effect_of_loading(&self, module: &str) -> Result<Option<String>> {
        if module.split('/').count() > if module.starts_with('@') { 2 } else { 1 } {
            return Ok(Some("a part of a package may add itself to the rest".to_owned()));
        }
        let mut tried = Vec::new();
        for package in &self.project.packages {
            let copy = self.installed_package(&package.folder, module);
            let Some(copy) = copy.filter(|copy| !tried.contains(copy)) else { continue };
            if let Some(doubt) = doubt_about(&copy)? {
                return Ok(Some(format!("{module} {doubt}")));
            }
            if let Some(effect) = self.effect_in_node(module, &package.folder)? {
                return Ok(Some(format!("loading {module} {effect}")));
            }
            tried.push(copy);
        }
        if tried.is_empty() {
            bail!("no such package is installed");
        }
        Ok(None)
    }

    fn effect_in_node(&self, module: &str, folder: &str) -> Result<Option<String>> {
        let node = self.node(Access::Isolated)?.cwd(self.context.checkout.root().join(folder));
        let output = node.args(["--eval", TRIAL, "--", module]).succeed()?;
        let printed = output.stdout_text();
        let report = printed.lines().last().and_then(|line| serde_json::from_str::<Vec<String>>(line).ok());
        let effects = report.context("its trial did not finish")?;
        let is_silent = printed.lines().count() == 1 && output.stderr.is_empty();
        Ok(effects.into_iter().next().or((!is_silent).then(|| "prints something".to_owned())))
    }
}

fn doubt_about(package: &Path) -> Result<Option<&'static str>> {
    let manifest: Value = serde_json::from_slice(&fs_err::read(package.join("package.json"))?)?;
    let has_peers = manifest["peerDependencies"].as_object().is_some_and(|peers| !peers.is_empty());
    Ok(if !package.iter().any(|folder| folder == "node_modules") {
        Some("is a workspace, whose build may be out of date")
    } else if manifest["sideEffects"] != false {
        Some("does not declare `\"sideEffects\": false`")
    } else {
        has_peers.then_some("may be a plugin that registers itself with its peer")
    })
}
