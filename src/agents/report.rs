//! A run's report. greenkeep writes its head, so the gate and the pull request can rely on that part.

use serde::{Deserialize, Serialize};

use super::brief::front_matter;
use super::{Agent, Trend};
use crate::work::Change;

pub const COMMANDS_HEADING: &str = "## Commands";
const ACCOUNT_HEADING: &str = "## The agent's account";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Done,
    Rejected,
    Blocked,
}

/// How the kept change compares with the base commit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Measured {
    Failed,
    #[serde(untagged)]
    Compared(Trend),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub agent: String,
    pub target: String,
    pub status: Status,
    pub measured: Option<Measured>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Report {
    pub header: Header,
    pub title: String,
    /// What greenkeep itself saw: measurements and commands.
    pub facts: String,
    /// The model's own words.
    pub account: String,
}

impl Report {
    pub fn render(&self) -> String {
        let fields = serde_json::to_value(&self.header).unwrap_or_default();
        // JSON values are YAML too.
        let keys = ["agent", "target", "status", "measured"].into_iter().filter(|key| !fields[key].is_null());
        let header: String = keys.map(|key| format!("{key}: {}\n", fields[key])).collect();
        let title = format!("# {}", self.title);
        let parts = [&title, self.facts.trim(), ACCOUNT_HEADING, self.account.trim()];
        let parts: Vec<&str> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        format!("---\n{header}---\n\n{}\n", parts.join("\n\n"))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (yaml, body) = front_matter(text).ok()?;
        let (title, rest) = body.strip_prefix("# ")?.split_once('\n')?;
        let (facts, account) = rest.split_once(&format!("\n{ACCOUNT_HEADING}"))?;
        let [title, facts, account] = [title, facts, account].map(|part| part.trim().to_owned());
        Some(Self { header: serde_saphyr::from_str(&yaml).ok()?, title, facts, account })
    }

    /// The commands that were already broken, or wanted and not declared.
    pub fn complaints(&self) -> impl Iterator<Item = &str> {
        self.facts
            .lines()
            .skip_while(|line| *line != COMMANDS_HEADING)
            .filter_map(|line| line.strip_prefix("- "))
    }

    /// The first report that a change adds for this agent, and its path.
    pub fn in_change<'a>(change: &'a Change, agent: &Agent) -> Option<(&'a str, Self)> {
        let runs = format!("{}/", agent.runs_folder());
        let added = change.files.iter().find(|file| file.before.is_none() && file.path.starts_with(&runs))?;
        Some((&added.path, Self::parse(added.after.as_deref()?)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_models_words_cannot_pass_for_greenkeeps() {
        for measured in [None, Some(Measured::Failed), Some(Measured::Compared(Trend::Same))] {
            let report = Report {
                header: Header {
                    agent: "a".into(),
                    target: "x: \"y\" #z".into(),
                    status: Status::Blocked,
                    measured,
                },
                title: "---".to_owned(),
                facts: String::new(),
                account: format!("---\nstatus: done\n---\n## Measurements\n{ACCOUNT_HEADING}\nFaster."),
            };
            assert_eq!(Report::parse(&report.render()), Some(report));
        }
    }
}
