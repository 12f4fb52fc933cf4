//! What the owner can do about something that waits.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::Verdict;

/// The kind of step that unblocks a finding, a pull request or a repository. Ordered by what to do first.
///
/// The names are stored in `state.db` and in markers, and printed in JSON.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    FixSetup,
    FixTests,
    Review,
    SetUpModel,
    AddTests,
    ChangeSetting,
    Retry,
    FixByHand,
    /// A later run gets to it.
    Wait,
    /// The owner said no, or a fix would gain nothing.
    Nothing,
}

impl Step {
    /// For a heading over everything that this step would unblock.
    pub fn words(self) -> &'static str {
        match self {
            Self::FixSetup => "repair the setup",
            Self::FixTests => "make the tests pass",
            Self::Review => "review the open pull requests",
            Self::SetUpModel => "set up a model",
            Self::AddTests => "add tests",
            Self::ChangeSetting => "change a setting",
            Self::Retry => "retry or ignore what is parked",
            Self::FixByHand => "fix by hand, or ignore",
            Self::Wait => "wait for a later run",
            Self::Nothing => "nothing to do",
        }
    }

    pub fn needs_owner(self) -> bool {
        !matches!(self, Self::Wait | Self::Nothing)
    }

    pub fn remedy(self, text: impl Into<String>) -> Remedy {
        Remedy { step: self, text: text.into() }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remedy {
    pub step: Step,
    /// What to do in this one case. It reads like an error's hint: lower case, with no full stop.
    pub text: String,
}

impl Remedy {
    pub fn for_parked(id: &str, until: Option<Date>) -> Self {
        match until {
            Some(day) => {
                Step::Wait.remedy(format!("greenkeep tries again on {day}, or after `greenkeep retry {id}`"))
            }
            None => Step::Retry.remedy(format!(
                "fix it by hand, run `greenkeep retry {id}` for new attempts, or run `greenkeep ignore {id}`"
            )),
        }
    }

    /// For a pull request that greenkeep will not merge.
    pub fn for_pull(verdict: Verdict) -> Self {
        Step::Review.remedy(if verdict >= Verdict::Propose {
            "review the pull request, then merge it, or close it to say no"
        } else {
            "check by hand what was not proven, then merge the draft, or close it to say no"
        })
    }
}
