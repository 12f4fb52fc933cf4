//! Every reason for which a finding waits, each with its remedy.

use jiff::civil::Date;

use super::{Finding, Remedy, Step};

/// Ends a remedy whose step is not enough without a model.
pub const THEN_A_MODEL: &str = "; only a model can then write the fix";

/// Why a finding is not worked now. The text completes "not workable: …".
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum WhyNot {
    #[error("the tests fail before any change")]
    RedBaseline,
    #[error("the project's tests cannot be run")]
    NoBaseline,
    #[error("the repository has no tests to prove a fix")]
    NoTests,
    #[error("no test runs line {0}")]
    NotCovered(u32),
    #[error("importing the module runs all its code, so a test would have nothing to call")]
    NothingToCall,
    #[error("the only fix that could be proven would change nothing, so no model is asked")]
    NothingToGain,
    #[error("the policy forbids changes to {0}")]
    ForbiddenPath(String),
    #[error("it needs a model, and {0}")]
    NeedsModel(NoModel),
    /// The gate held its fix, and only tests are lacking.
    #[error("waiting for better tests: {0}")]
    WeakTests(String),
    /// The gate held its fix for a reason that no test can change.
    #[error("not proven safe: {0}")]
    Unproven(String),
    /// A check of its bump could not run, such as the audit.
    #[error("not proven safe: {0}")]
    Unchecked(String),
    /// The project only installs or runs with a workaround, so its tests say nothing of its own pins.
    #[error("not proven safe: {0}")]
    NotAsDeclared(String),
    #[error("it is pinned in no lock file or manifest that greenkeep can update")]
    NotInLock,
    /// A file that pins it cannot be read or rewritten.
    #[error("{0}")]
    UnusableLock(String),
    #[error("no release fixes it yet")]
    NoFixYet,
    /// There may be a release with the fix, and the project cannot take it.
    #[error("{0}")]
    NoRelease(String),
    #[error("{version} is younger than `min_release_age_days` ({days})")]
    TooYoung { version: String, days: u32 },
    #[error("the package index does not say how old the release is")]
    UnknownAge,
    /// An agent's variables are not set.
    #[error("{reason}")]
    Lacking { reason: String, hint: String },
    #[error("parked: {reason}")]
    Parked { reason: String, until: Option<Date> },
    #[error("{}", .0.reason)]
    Unwanted(Refusal),
    #[error("its pull request is open: {0}")]
    Published(String),
    #[error("its fix has merged, and this checkout lacks it: {0}")]
    Merged(String),
    /// A later run will get to it.
    #[error("{0}")]
    NotNow(Delay),
}

/// Why no model can be asked. The text completes "it needs a model, and …".
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NoModel {
    #[error("{0}")]
    NotSetUp(String),
    #[error("it is unavailable: {0}")]
    Outage(String),
    #[error("{0} is 0")]
    CapIsZero(&'static str),
    #[error("{0}")]
    DayIsSpent(String),
    #[error("the openai backend cannot edit files")]
    CannotEdit,
}

/// A person ignored, declined or reverted the finding, or one that it may be.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    pub reason: String,
    /// The id for which `greenkeep retry` takes it back. `None` for a revert, which is final.
    pub retry: Option<String>,
}

/// A limit on how much one run does.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Delay {
    #[error("this repository is not due for more work yet")]
    HadItsTurn,
    /// The address of a pull request that is in flight.
    #[error("{0} goes first")]
    Behind(String),
    #[error(
        "two findings were parked in one run, so greenkeep starts no new work here until {0} or its next commit"
    )]
    Resting(Date),
    #[error("too many pull requests wait for you: {0}")]
    Crowded(String),
    #[error("today's budget is spent")]
    BudgetSpent,
}

impl WhyNot {
    pub fn remedy(&self, finding: &Finding) -> Remedy {
        let id = &finding.id;
        let or_ignore = format!("or run `greenkeep ignore {id}`");
        let path = finding.path.as_deref().unwrap_or("the code");
        let then = if finding.lacks_linter_fix() { THEN_A_MODEL } else { "" };
        match self {
            Self::RedBaseline => Step::FixTests.remedy("make the tests pass on the default branch"),
            Self::NoBaseline => Step::FixSetup
                .remedy("get the project to install and its tests to start; `greenkeep run` shows the error"),
            // A test that ran the line would fail.
            Self::NoTests | Self::NotCovered(_) if finding.is_likely_crash => {
                Step::FixByHand.remedy(format!("fix {} by hand, {or_ignore}", finding.location()))
            }
            Self::NoTests => {
                Step::AddTests.remedy(format!("add a test that runs {}{then}", finding.location()))
            }
            Self::NotCovered(line) => {
                Step::AddTests.remedy(format!("add a test that runs {path}:{line}{then}"))
            }
            Self::WeakTests(_) if finding.kind.is_bump() => {
                Step::AddTests.remedy("add a test that uses the package, or update it by hand")
            }
            Self::WeakTests(_) => Step::AddTests.remedy(format!(
                "add a test that checks the result of {}; greenkeep tries again when any test changes",
                finding.location()
            )),
            Self::NothingToCall => {
                Step::FixByHand.remedy(format!("move the code of {path} into functions, {or_ignore}"))
            }
            Self::NothingToGain => Step::Nothing.remedy(format!("leave it as it is, {or_ignore}")),
            Self::ForbiddenPath(path) => Step::ChangeSetting
                .remedy(format!("make the change by hand, or, if you listed {path} in `forbidden_paths`, take it out")),
            Self::NeedsModel(why) => why.remedy(),
            Self::Unproven(_) | Self::NotInLock | Self::NoRelease(_) if finding.kind.is_bump() => {
                Step::FixByHand.remedy(format!("update the package by hand, {or_ignore}"))
            }
            Self::Unproven(_) | Self::NotInLock | Self::NoRelease(_) => {
                Step::FixByHand.remedy(format!("make the change by hand, {or_ignore}"))
            }
            Self::Unchecked(_) => Step::Wait
                .remedy(format!("greenkeep tries again in a week, or after `greenkeep retry {id}`")),
            Self::NotAsDeclared(_) => Step::FixSetup
                .remedy("make the project install and pass its tests as it is declared, or update it by hand"),
            Self::UnusableLock(_) => {
                Step::FixSetup.remedy("repair or regenerate that file, or update the package by hand")
            }
            Self::NoFixYet => Step::FixByHand.remedy(format!(
                "check whether the advisory affects you; then replace the package, wait for a release, {or_ignore}"
            )),
            Self::TooYoung { .. } => {
                Step::Wait.remedy("wait until the release is old enough, or lower `min_release_age_days`")
            }
            Self::UnknownAge => Step::ChangeSetting
                .remedy("set `min_release_age_days = 0` in the config to take releases of any age"),
            Self::Lacking { hint, .. } => Step::ChangeSetting.remedy(hint),
            Self::Parked { until, .. } => Remedy::for_parked(id, *until),
            Self::Unwanted(refusal) => refusal.remedy(),
            Self::Published(url) => Step::Wait.remedy(format!("see {url}, which says what it waits for")),
            Self::Merged(_) => Step::Nothing.remedy("run `git pull` in the checkout"),
            Self::NotNow(delay) => delay.remedy(),
        }
    }
}

impl NoModel {
    fn remedy(&self) -> Remedy {
        match self {
            Self::NotSetUp(_) => Step::SetUpModel.remedy(
                "install Claude Code and log in, or set `backend = \"openai\"` under [model] in the config",
            ),
            Self::Outage(_) => Step::Wait.remedy("the next run asks the model again"),
            Self::CapIsZero(cap) => {
                Step::SetUpModel.remedy(format!("raise `{cap}` under [model] in the config"))
            }
            Self::DayIsSpent(_) => {
                Step::Wait.remedy("wait until tomorrow, or raise that cap under [model] in the config")
            }
            Self::CannotEdit => Step::SetUpModel
                .remedy("install Claude Code, and set `backend = \"claude\"` under [model] in the config"),
        }
    }
}

impl Refusal {
    pub fn remedy(&self) -> Remedy {
        Step::Nothing.remedy(match &self.retry {
            Some(id) => format!("if you want the fix after all, run `greenkeep retry {id}`"),
            None => "if you want the fix after all, revert the revert".to_owned(),
        })
    }
}

impl Delay {
    pub fn remedy(&self) -> Remedy {
        match self {
            Self::HadItsTurn => Step::Wait.remedy("wait for the next run"),
            Self::Behind(_) => Step::Wait.remedy("wait until that pull request has merged"),
            Self::Resting(_) => Step::Wait.remedy("wait, push a commit, or retry one of the parked findings"),
            Self::Crowded(_) => {
                Step::Review.remedy("merge or close the pull requests that wait, or raise `max_open_prs`")
            }
            Self::BudgetSpent => Step::Wait.remedy(
                "wait until tomorrow, or allow more merges for the whole day with `--budget N`; `greenkeep status` counts today's",
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::work::{Kind, Subject};

    #[test]
    fn no_test_is_asked_for_on_a_line_that_would_crash() {
        let mut finding = Finding::new("repo", Kind::Lint, "F821", &[], Subject::Published);
        assert_eq!(WhyNot::NotCovered(3).remedy(&finding).step, Step::AddTests);
        finding.is_likely_crash = true;
        assert_eq!(WhyNot::NotCovered(3).remedy(&finding).step, Step::FixByHand);
    }
}
