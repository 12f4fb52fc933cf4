//! Everything that differs between kinds of work, in one table.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Verdict;

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Vulnerable,
    Lint,
    Untested,
    Outdated,
    Readiness,
    Bug,
    Ticket,
    Agent,
}

/// What a change may touch, within the policy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// The finding's file. With no finding: source files, or one test file.
    FindingFile,
    /// The files with the project's pins, which size limits do not count.
    Lock,
    NewTests,
    FindingFileAndNewTest,
    /// Whatever the policy allows.
    Policy,
    /// What the agent's brief allows.
    Brief,
}

/// What the gate needs beyond the checks that every kind must pass.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Evidence {
    /// Imports and comments are intact. The change is exact, or it ran and is known safe or has its mutants caught.
    ProvenEdit,
    LockComparison,
    StrongerTests,
    ReadyPackage,
    Reproduction,
    CategoryTests,
    AgentReport,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Review {
    Never,
    IfModelWritten,
    Always,
    /// By the hooded reviewer, then by the manager.
    Crew,
}

impl Review {
    pub fn required_checks(self) -> &'static [&'static str] {
        match self {
            Self::Never => &[],
            Self::IfModelWritten | Self::Always => &["review"],
            Self::Crew => &["hooded", "manager"],
        }
    }
}

/// A pass over a repository lands at most one change in each slot.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    Upkeep,
    Ticket,
    Agent,
}

impl Slot {
    /// How many findings one run tries in a repository.
    pub fn tries(self) -> usize {
        if self == Self::Agent { 1 } else { 10 }
    }
}

#[derive(Debug)]
pub struct KindRules {
    pub name: &'static str,
    /// Lower goes first.
    pub order: u8,
    /// The order of a finding that points at a likely bug or a security risk.
    pub serious_order: u8,
    pub slot: Slot,
    pub best: Verdict,
    /// The verdict when nothing speaks against a change, and no test speaks for it.
    pub if_untested: Verdict,
    pub scope: Scope,
    pub evidence: &'static [Evidence],
    /// The checks that make up that evidence. If one does not report, the change is a draft.
    pub checks: &'static [&'static str],
    /// In place of `checks`, for a change that has passed [`EXACT_CHECK`] or [`THROWAWAY_CHECK`].
    /// `None` if those are no proof for this kind.
    pub checks_without_tests: Option<&'static [&'static str]>,
    pub review: Review,
    pub commit_type: &'static str,
    pub max_attempts: u32,
    /// Exempt from the merge budget, from `max_open_prs` and from a repository's rest.
    pub urgent: bool,
    /// Otherwise a draft opens nothing, and waits until the tests change.
    pub opens_drafts: bool,
    pub needs_green_baseline: bool,
    /// Its finder lists it on every run, so one that is missing is gone.
    pub is_always_found: bool,
    /// A finding that only lacks evidence gets an `untested` finding aimed at it, which merges by itself.
    pub gets_tests_first: bool,
}

/// Passes a change that is the same for every value and surrounding.
pub const EXACT_CHECK: &str = "exact";

/// Passes a change for which generated inputs do all that the repository's tests would have to.
pub const THROWAWAY_CHECK: &str = "throwaway";

const CHECKS_OF_EVERY_KIND: &[&str] = &["paths", "policy", "suppressions", "lint", "tests"];

impl KindRules {
    /// All that must report before the review.
    pub fn required_checks(&self, needs_no_test: bool) -> impl Iterator<Item = &'static str> {
        let own = self.checks_without_tests.filter(|_| needs_no_test).unwrap_or(self.checks);
        CHECKS_OF_EVERY_KIND.iter().chain(own).copied()
    }
}

const UPKEEP: KindRules = KindRules {
    name: "",
    order: 0,
    serious_order: 0,
    slot: Slot::Upkeep,
    best: Verdict::Merge,
    if_untested: Verdict::Draft,
    scope: Scope::FindingFile,
    evidence: &[],
    checks: &[],
    checks_without_tests: None,
    review: Review::IfModelWritten,
    commit_type: "fix",
    max_attempts: 3,
    urgent: false,
    opens_drafts: false,
    needs_green_baseline: true,
    is_always_found: true,
    gets_tests_first: false,
};

const BUMP: KindRules = KindRules {
    scope: Scope::Lock,
    evidence: &[Evidence::LockComparison],
    checks: &["lock", "versions", "releases", "advisories", "modules", "api", "installed", "loaded"],
    review: Review::Never,
    max_attempts: 1,
    ..UPKEEP
};

impl Kind {
    pub fn is_bump(self) -> bool {
        self.rules().scope == Scope::Lock
    }

    pub fn rules(self) -> &'static KindRules {
        match self {
            Self::Vulnerable => &KindRules {
                name: "vulnerable",
                if_untested: Verdict::Propose,
                urgent: true,
                opens_drafts: true,
                ..BUMP
            },
            Self::Lint => &KindRules {
                name: "lint",
                serious_order: 1,
                order: 5,
                evidence: &[Evidence::ProvenEdit],
                checks: &[
                    "comments",
                    "imports",
                    "compiles",
                    "frozen-tests",
                    "covered",
                    "known-safe",
                    "behaviour",
                    "mutation",
                ],
                checks_without_tests: Some(&["comments", "imports", "compiles", "frozen-tests"]),
                ..UPKEEP
            },
            Self::Untested => &KindRules {
                name: "untested",
                order: 2,
                serious_order: 2,
                scope: Scope::NewTests,
                evidence: &[Evidence::StrongerTests],
                checks: &["compiles", "old-tests", "stable", "coverage", "mutation"],
                review: Review::Always,
                commit_type: "test",
                ..UPKEEP
            },
            Self::Outdated => {
                &KindRules { name: "outdated", order: 3, serious_order: 3, commit_type: "chore", ..BUMP }
            }
            Self::Readiness => &KindRules {
                name: "readiness",
                order: 4,
                serious_order: 4,
                evidence: &[Evidence::ReadyPackage],
                checks: &["readiness", "build"],
                commit_type: "docs",
                ..UPKEEP
            },
            Self::Bug => &KindRules {
                name: "bug",
                gets_tests_first: true,
                is_always_found: false,
                order: 6,
                serious_order: 6,
                scope: Scope::FindingFileAndNewTest,
                evidence: &[Evidence::Reproduction],
                checks: &["compiles", "comments", "frozen-tests", "reproduction", "stable", "mutation"],
                review: Review::Always,
                ..UPKEEP
            },
            Self::Ticket => &KindRules {
                name: "ticket",
                is_always_found: false,
                order: 7,
                serious_order: 7,
                slot: Slot::Ticket,
                best: Verdict::Propose,
                scope: Scope::Policy,
                evidence: &[Evidence::CategoryTests],
                checks: &["trust", "old-tests", "reproduction", "mutation"],
                review: Review::Crew,
                opens_drafts: true,
                ..UPKEEP
            },
            Self::Agent => &KindRules {
                name: "agent",
                is_always_found: false,
                order: 8,
                serious_order: 8,
                slot: Slot::Agent,
                best: Verdict::Propose,
                scope: Scope::Brief,
                evidence: &[Evidence::AgentReport],
                checks: &["brief", "report", "measurement"],
                review: Review::Never,
                commit_type: "chore",
                opens_drafts: true,
                needs_green_baseline: false,
                ..UPKEEP
            },
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.rules().name)
    }
}
