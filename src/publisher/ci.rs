//! Tells "no CI" from "CI has not started", by what the repository holds.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::clone::Checkout;

const WORKFLOW_FOLDERS: [&str; 3] = [".github/workflows/", ".gitea/workflows/", ".forgejo/workflows/"];

#[rustfmt::skip]
const OTHER_CI: &[&str] = &[
    ".gitlab-ci.yml", ".circleci/", ".woodpecker", ".drone.yml", ".travis.yml", ".buildkite/", ".cirrus.yml",
    "Jenkinsfile", "azure-pipelines.yml", "appveyor.yml", ".appveyor.yml",
];

/// Whether checks will report on a pull request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Expected {
    No,
    /// A filter decides, or the file may be for a service that is no longer used.
    Maybe,
    Yes,
}

/// `base_has_checks` shows that some service is at work.
pub fn expected(checkout: &Checkout, base_has_checks: bool) -> Result<Expected> {
    let mut expected = if base_has_checks { Expected::Maybe } else { Expected::No };
    for path in checkout.files()? {
        let is_yaml = path.ends_with(".yml") || path.ends_with(".yaml");
        if is_yaml && WORKFLOW_FOLDERS.iter().any(|folder| path.starts_with(folder)) {
            let text = checkout.read_base(path).ok().flatten();
            expected = expected.max(text.map_or(Expected::Maybe, |text| of_workflow(&text)));
        } else if OTHER_CI.iter().any(|start| path.starts_with(start)) {
            expected = expected.max(if base_has_checks { Expected::Yes } else { Expected::Maybe });
        }
    }
    Ok(expected)
}

fn of_workflow(text: &str) -> Expected {
    #[derive(Deserialize)]
    struct Workflow {
        on: Value,
    }
    let Ok(workflow) = serde_saphyr::from_str::<Workflow>(text) else { return Expected::Maybe };
    let unfiltered = |name: &Value| (name.as_str().unwrap_or_default().to_owned(), Value::Null);
    let events: BTreeMap<String, Value> = match workflow.on {
        Value::Object(events) => events.into_iter().collect(),
        Value::Array(names) => names.iter().map(unfiltered).collect(),
        name => [unfiltered(&name)].into(),
    };
    events.iter().map(|(event, filters)| of_event(event, filters)).max().unwrap_or(Expected::No)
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
    fn a_workflows_triggers_say_whether_it_runs_for_a_pull_request() {
        for (text, expected) in [
            ("on: push", Expected::Yes),
            ("\u{feff}name: CI\r\n'on': [release, pull_request]\r\njobs: {}\r\n", Expected::Yes),
            ("on:\n  push:\n    branches: [main]\n  pull_request:\n", Expected::Yes),
            ("on:\n  pull_request:\n    paths: ['docs/**']\n", Expected::Maybe),
            ("on:\n  pull_request:\n    types: [closed]\n", Expected::Maybe),
            ("on: [", Expected::Maybe),
            ("on:\n  push:\n    tags: ['v*']\n  schedule:\n    - cron: '0 0 * * *'\n", Expected::No),
        ] {
            assert_eq!(of_workflow(text), expected, "{text}");
        }
    }
}
