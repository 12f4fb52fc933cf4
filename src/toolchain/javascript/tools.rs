//! greenkeep's own npm packages, installed once into its cache.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::install_failure::{NPM_PATIENCE, reach_registry};
use super::node::Node;
use crate::base::failure::problem;
use crate::base::process::{Cmd, Pass};
use crate::toolchain::tools_folder;

#[derive(Clone)]
pub struct Tools {
    folder: PathBuf,
}

impl Tools {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// The `node_modules` that holds these packages, each given like `typescript@5.9.3`. `name` is one plain word.
    /// npm runs with the user's settings, away from any repository, and runs no package's scripts.
    pub fn get(&self, name: &str, packages: &[&str]) -> Result<PathBuf> {
        let install = |folder: &std::path::Path| {
            let node = Node::find()?;
            fs_err::create_dir_all(folder)?;
            fs_err::write(folder.join("package.json"), "{}\n")?;
            let npm = Cmd::new(node.npm()?)
                .pass(Pass::Home)
                .pass(Pass::Named(&["npm_config_*", "NPM_CONFIG_*"]))
                .envs(NPM_PATIENCE.map(|(name, value)| (format!("npm_config_{name}"), value)))
                .prepend_path(node.bin())
                .cwd(folder)
                .timeout(Duration::from_secs(900))
                .args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"])
                .args(["--save-exact", "--prefix"])
                .arg(folder)
                .args(packages);
            let output = reach_registry(&npm)?;
            if output.success() {
                return Ok(());
            }
            let message = format!("`npm install {}` {}", packages.join(" "), output.complaint());
            Err(problem(message, "check that your npm can install that package, and that the version exists"))
        };
        Ok(tools_folder::fill_once(&self.folder, name, packages, |_| false, install)?.join("node_modules"))
    }
}
