//! Every reason for which a pull request that the gate passed is left to a person, each with its remedy.

pub const PERSON_PUSHED: &str = "a person pushed to its branch, so it is theirs to merge";
pub const CHANGE_ASKED: &str = "a person asked for a change, so it is theirs to merge";

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum HandOver {
    #[error("{PERSON_PUSHED}")]
    PersonPushed,
    #[error("{CHANGE_ASKED}")]
    ChangeAsked,
    #[error("{CHANGE_ASKED}; greenkeep cannot revise it now: {0}")]
    RevisionPutOff(String),
    #[error("{CHANGE_ASKED}; greenkeep has {0}: see its last comment")]
    ReviewAnswered(&'static str),
    #[error("a person made it a draft or changed its base")]
    Repurposed,
    #[error("a person closed its plan issue")]
    PlanClosed,
    #[error("the merge queue dropped it")]
    DroppedFromQueue,
    #[error("CI fails, as it does without this change: {0}")]
    BaseFails(String),
    #[error("CI gave no result: {0}")]
    NoCiResult(String),
    #[error("after a day, CI has not started: {0}")]
    JobsNeverStarted(String),
    /// What it has waited for.
    #[error("after a day, {0}")]
    WaitedADay(String),
    #[error("it needs an approval")]
    NeedsApproval,
    #[error("the forge refuses to merge it: {0}")]
    Refused(String),
    /// Its verdict is out of date, and its finding is not workable now.
    #[error("{reason}")]
    Stale { reason: String, remedy: Option<String> },
}

impl HandOver {
    pub fn remedy(&self) -> String {
        let usual = match self {
            Self::PersonPushed | Self::Repurposed => "merge it or close it yourself",
            Self::ChangeAsked | Self::RevisionPutOff(_) => {
                "wait for a later run to revise it, or change and merge it yourself"
            }
            Self::ReviewAnswered(_) => "review it again, then merge it, or close it to say no",
            Self::PlanClosed => "close this too to say no, or reopen the issue to have it merged",
            Self::DroppedFromQueue => "see why in the merge queue, then add it again or close it",
            Self::BaseFails(_) => "make CI pass on the default branch; greenkeep then tests this again",
            Self::NoCiResult(_) => "run CI again; greenkeep merges it once CI passes",
            // Only an administrator's token is told that they are off.
            Self::JobsNeverStarted(_) => {
                "Actions may be off: if so, merge this one by hand, and the next will not wait"
            }
            Self::WaitedADay(_) => "check that CI runs for this branch, or merge it by hand",
            Self::NeedsApproval => "approve it; greenkeep merges it after that",
            Self::Refused(_) => "check the branch's protection and the token's rights, or merge it by hand",
            Self::Stale { remedy: Some(remedy), .. } => remedy,
            Self::Stale { remedy: None, .. } => "wait for the next run, or merge or close it yourself",
        };
        usual.to_owned()
    }
}
