//! What the repository's files say about the CI that will run on a pull request.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::ForgeKind;
use crate::config::ci::workflow_folders;
use crate::git::Checkout;
use crate::services::forge::Forge;

const GITLAB_CI: &str = ".gitlab-ci.yml";

#[rustfmt::skip]
const OTHER_CI: &[&str] = &[
    GITLAB_CI, ".circleci/", ".woodpecker", ".drone.yml", ".travis.yml", ".buildkite/", ".cirrus.yml",
    "Jenkinsfile", "azure-pipelines.yml", "appveyor.yml", ".appveyor.yml",
];

/// Whether checks will report on a pull request.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Expected {
    #[default]
    No,
    /// A filter decides, or the file may be for a service that is no longer used.
    Maybe,
    Yes,
}

#[derive(Debug, Default, PartialEq)]
pub struct Declared {
    pub expected: Expected,
    /// The jobs of the workflows that this forge runs on every pull request.
    pub jobs: BTreeSet<String>,
    /// A filter decides whether some workflow runs, or another service is configured.
    pub has_unnamed: bool,
    /// Another service is configured, and the base shows that one is at work.
    pub has_live_service: bool,
}

#[derive(Deserialize)]
struct Workflow {
    on: Value,
    #[serde(default)]
    jobs: Value,
}

/// `base` is the branch that the pull request is aimed at. `base_has_checks` shows that some service is at work.
pub fn declared(
    checkout: &Checkout,
    forge: &dyn Forge,
    base: &str,
    base_has_checks: bool,
) -> Result<Declared> {
    let files: Vec<String> = checkout.files()?.iter().cloned().collect();
    let mut declared = Declared::default();
    declared.add_other_services(&files, forge.kind(), base_has_checks);
    let workflows = workflows(&files, forge.kind());
    let disabled = forge.disabled_workflows(&workflows)?;
    for path in workflows.iter().filter(|path| !disabled.contains(path)) {
        declared.add_workflow(&checkout.read_base(path).ok().flatten().unwrap_or_default(), base);
    }
    Ok(declared)
}

/// Whether any of these files sets up CI that this forge may run.
pub fn is_configured(files: &[String], forge: ForgeKind) -> bool {
    let is_of_a_service = |path: &String| OTHER_CI.iter().any(|start| path.starts_with(start));
    files.iter().any(is_of_a_service) || !workflows(files, forge).is_empty()
}

/// The files that this forge reads as workflows.
fn workflows(files: &[String], forge: ForgeKind) -> Vec<String> {
    let exists = |folder: &&&str| files.iter().any(|path| path.starts_with(**folder));
    let Some(folder) = workflow_folders(forge).iter().find(exists) else { return Vec::new() };
    let is_workflow = |path: &&String| {
        let name = path.strip_prefix(folder).unwrap_or_default();
        !name.contains('/') && (name.ends_with(".yml") || name.ends_with(".yaml"))
    };
    files.iter().filter(is_workflow).cloned().collect()
}

impl Declared {
    fn add_other_services(&mut self, files: &[String], forge: ForgeKind, base_has_checks: bool) {
        if base_has_checks {
            self.expected = self.expected.max(Expected::Maybe);
        }
        for path in files.iter().filter(|path| OTHER_CI.iter().any(|start| path.starts_with(start))) {
            self.has_unnamed = true;
            // On another forge, GitLab's file runs only if the repository is mirrored there.
            let is_live = base_has_checks && (path != GITLAB_CI || forge == ForgeKind::GitLab);
            self.has_live_service |= is_live;
            self.expected = self.expected.max(if is_live { Expected::Yes } else { Expected::Maybe });
        }
    }

    fn add_workflow(&mut self, text: &str, base: &str) {
        let Ok(workflow) = serde_saphyr::from_str::<Workflow>(text) else {
            self.has_unnamed = true;
            self.expected = self.expected.max(Expected::Maybe);
            return;
        };
        let events = workflow.events();
        let of_events = events.iter().map(|(event, filters)| match of_event(event, filters) {
            // A forge's patterns differ a little from globs, so this is not a sure no.
            Expected::Yes if !admits_base(filters, base) => Expected::Maybe,
            expected => expected,
        });
        let expected = of_events.max().unwrap_or_default();
        self.expected = self.expected.max(expected);
        if expected != Expected::Yes {
            self.has_unnamed |= expected == Expected::Maybe || events.contains_key("workflow_run");
            return;
        }
        for (id, job) in workflow.jobs.as_object().into_iter().flatten() {
            self.jobs.insert(job["name"].as_str().unwrap_or(id).trim().to_owned());
        }
    }
}

fn admits_base(filters: &Value, base: &str) -> bool {
    let names_base = |key: &str| match filters.get(key)? {
        Value::Array(patterns) => Some(is_selected(base, patterns)),
        pattern => Some(is_selected(base, std::slice::from_ref(pattern))),
    };
    names_base("branches") != Some(false) && names_base("branches-ignore") != Some(true)
}

/// The last pattern that matches decides, and one that starts with `!` says no.
fn is_selected(branch: &str, patterns: &[Value]) -> bool {
    let matches = |pattern: &&str| {
        let glob = globset::Glob::new(pattern.trim_start_matches('!'));
        glob.is_ok_and(|glob| glob.compile_matcher().is_match(branch))
    };
    patterns.iter().filter_map(Value::as_str).rfind(matches).is_some_and(|pattern| !pattern.starts_with('!'))
}

impl Workflow {
    /// Each with its filters.
    fn events(&self) -> BTreeMap<String, Value> {
        let unfiltered = |name: &Value| (name.as_str().unwrap_or_default().to_owned(), Value::Null);
        match &self.on {
            Value::Object(events) => events.clone().into_iter().collect(),
            Value::Array(names) => names.iter().map(unfiltered).collect(),
            name => [unfiltered(name)].into(),
        }
    }
}

fn of_event(event: &str, filters: &Value) -> Expected {
    let has = |names: &[&str]| names.iter().any(|name| filters.get(name).is_some());
    match event {
        "push" if has(&["branches", "branches-ignore", "paths", "paths-ignore"]) => Expected::Maybe,
        "push" if has(&["tags", "tags-ignore"]) => Expected::No,
        "pull_request" if has(&["paths", "paths-ignore"]) => Expected::Maybe,
        "pull_request" if has(&["types"]) && !filters["types"].to_string().contains("\"opened\"") => {
            Expected::Maybe
        }
        "push" | "pull_request" => Expected::Yes,
        "pull_request_target" => Expected::Maybe,
        _ => Expected::No,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_jobs_of_a_workflow_that_always_runs_are_named() {
        for (on, jobs, has_unnamed) in [
            ("[pull_request]", vec!["Unit tests", "lint"], false),
            ("{pull_request: {branches: [dev, 'ma*']}}", vec!["Unit tests", "lint"], false),
            ("{pull_request: {branches: [release]}}", vec![], true),
            ("{pull_request: {paths: ['**.py']}}", vec![], true),
            ("release", vec![], false),
        ] {
            let mut declared = Declared::default();
            declared.add_workflow(
                &format!("on: {on}\njobs:\n  lint: {{}}\n  test: {{name: Unit tests}}\n"),
                "main",
            );
            let jobs = jobs.into_iter().map(str::to_owned).collect();
            assert_eq!((declared.jobs, declared.has_unnamed), (jobs, has_unnamed), "{on}");
        }
    }

    #[test]
    fn a_workflows_triggers_say_whether_it_runs_for_a_pull_request() {
        for (text, expected) in [
            ("on: push", Expected::Yes),
            ("\u{feff}name: CI\r\n'on': [release, pull_request]\r\njobs: {}\r\n", Expected::Yes),
            ("on:\n  push:\n    branches: [main]\n  pull_request:\n", Expected::Yes),
            ("on:\n  pull_request:\n    paths: ['docs/**']\n", Expected::Maybe),
            ("on:\n  pull_request:\n    types: [closed]\n", Expected::Maybe),
            ("on:\n  pull_request:\n    branches: [release]\n", Expected::Maybe),
            ("on:\n  pull_request:\n    branches: ['**', '!main']\n", Expected::Maybe),
            ("on: [", Expected::Maybe),
            ("on:\n  push:\n    tags: ['v*']\n  schedule:\n    - cron: '0 0 * * *'\n", Expected::No),
        ] {
            let mut declared = Declared::default();
            declared.add_workflow(text, "main");
            assert_eq!(declared.expected, expected, "{text}");
        }
    }

    #[test]
    fn a_file_in_a_subfolder_or_for_another_forge_is_not_waited_for() {
        let files =
            [".github/workflows/ci.yml", ".github/workflows/old/ci.yml", ".gitea/workflows/a.yml", GITLAB_CI]
                .map(str::to_owned);
        assert_eq!(workflows(&files, ForgeKind::GitHub), [".github/workflows/ci.yml"]);
        assert_eq!(workflows(&files, ForgeKind::Gitea), [".gitea/workflows/a.yml"]);
        assert!(workflows(&files, ForgeKind::GitLab).is_empty());
        for (forge, expected) in [(ForgeKind::GitHub, Expected::Maybe), (ForgeKind::GitLab, Expected::Yes)] {
            let mut declared = Declared::default();
            declared.add_other_services(&files, forge, true);
            assert_eq!((declared.expected, declared.has_live_service), (expected, expected == Expected::Yes));
        }
    }
}
