//! JavaScript and TypeScript projects, with the real Node and the real package managers.

mod gate;
mod install;
mod lint;
mod mixed;
mod packages;
mod runners;
mod static_checks;
mod written_tests;

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Greenkeep, Repo, peer};

/// greenkeep, with the Node of `.ci/peers`. A scenario that uses it is `#[ignore]`.
pub fn with_node() -> Greenkeep {
    Greenkeep::new().first_on_path(peer("GREENKEEP_TEST_NODE"))
}

/// An npm project of ES modules with no lock, whose `package.json` also has these fields.
pub fn npm_project(fields: Value) -> Repo {
    let mut manifest = json!({"name": "sample", "version": "1.0.0", "type": "module"});
    manifest.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    Repo::named("sample")
        .file(".gitignore", "node_modules\n")
        .file("package.json", &format!("{manifest:#}\n"))
}

/// The same with a `package-lock.json` from the real npm.
pub fn locked_npm_project(fields: Value) -> Repo {
    let repo = npm_project(fields);
    run_with_node(
        repo.root(),
        "npm install --package-lock-only --ignore-scripts --prefer-offline --no-audit",
    );
    repo.commit("Lock the packages");
    repo
}

/// Runs a command line that must succeed, and returns what it printed.
pub fn run_with_node(folder: &Path, line: &str) -> String {
    let given = std::env::var_os("PATH").unwrap();
    let path = [peer("GREENKEEP_TEST_NODE")].into_iter().chain(std::env::split_paths(&given));
    let output = Command::new("sh")
        .args(["-c", line])
        .current_dir(folder)
        .env("PATH", std::env::join_paths(path).unwrap())
        .output()
        .unwrap();
    let said =
        format!("{}{}", String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{line}: {said}");
    said
}
