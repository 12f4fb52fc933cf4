use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Ordered from worst to best, so that `min` is the only way to combine two.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Reject,
    Shadow,
    Draft,
    Propose,
    Merge,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Reject => "reject",
            Self::Shadow => "shadow",
            Self::Draft => "draft",
            Self::Propose => "propose",
            Self::Merge => "merge",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub name: String,
    /// The best verdict that this check allows.
    pub verdict: Verdict,
    pub detail: String,
}

impl CheckResult {
    pub fn new(name: &str, verdict: Verdict, detail: impl Into<String>) -> Self {
        Self { name: name.to_owned(), verdict, detail: detail.into() }
    }
}

/// The gate's answer, with its evidence.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Judgement {
    verdict: Verdict,
    checks: Vec<CheckResult>,
}

impl Judgement {
    pub fn starting_at(verdict: Verdict) -> Self {
        Self { verdict, checks: Vec::new() }
    }

    pub fn add(&mut self, check: CheckResult) {
        self.verdict = self.verdict.min(check.verdict);
        self.checks.push(check);
    }

    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    pub fn checks(&self) -> &[CheckResult] {
        &self.checks
    }

    /// What the checks that decided the verdict said.
    pub fn reason(&self) -> String {
        let deciding = self.checks.iter().filter(|check| check.verdict == self.verdict);
        deciding.map(|check| format!("{}: {}", check.name, check.detail)).collect::<Vec<_>>().join("; ")
    }
}
