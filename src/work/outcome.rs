use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Batch, CheckResult, Finding, Remedy, Step, Verdict, WhyNot};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Merged,
    Proposed,
    Drafted,
    Shadowed,
    Failed,
    Parked,
    Waiting,
}

/// What a run did about one finding, or about a batch of them.
#[derive(Debug, Clone, Serialize)]
pub struct Outcome {
    /// The first of the batch.
    pub finding: Finding,
    #[serde(rename = "findings")]
    pub batch: Batch,
    pub result: Ending,
    pub attempts: u32,
    pub reason: Option<String>,
    /// What the owner can do, unless it merged.
    pub remedy: Option<Remedy>,
    /// What holds its finding from now on, if it ended so.
    #[serde(skip)]
    pub why_not: Option<WhyNot>,
    pub url: Option<String>,
    pub diff: Option<String>,
    pub commit_message: Option<String>,
    /// The gate's evidence on the last attempt.
    pub checks: Vec<CheckResult>,
    pub cost_usd: f64,
}

impl Outcome {
    pub fn new(finding: &Finding, result: Ending) -> Self {
        Self::of_batch(&Batch::of_one(finding), result)
    }

    pub fn of_batch(batch: &Batch, result: Ending) -> Self {
        Self {
            finding: batch.first().clone(),
            batch: batch.clone(),
            result,
            attempts: 0,
            reason: None,
            remedy: None,
            why_not: None,
            url: None,
            diff: None,
            commit_message: None,
            checks: Vec::new(),
            cost_usd: 0.0,
        }
    }

    /// Gives a reason that came with no remedy the one that its ending usually has.
    pub fn ensure_remedy(&mut self) {
        if self.reason.is_none() || self.remedy.is_some() {
            return;
        }
        self.remedy = match self.result {
            Ending::Merged => None,
            Ending::Proposed | Ending::Drafted if self.url.is_none() => {
                Some(Step::Review.remedy("run with `--push` to get a pull request that you can review"))
            }
            Ending::Proposed => Some(Remedy::for_pull(Verdict::Propose)),
            Ending::Drafted => Some(Remedy::for_pull(Verdict::Draft)),
            Ending::Shadowed => Some(Step::FixByHand.remedy(
                "make the change by hand; the policy's `max_level` and `greenkeep trust` say what greenkeep may do",
            )),
            Ending::Parked => Some(Remedy::for_parked(&self.finding.id, None)),
            Ending::Failed | Ending::Waiting => Some(Step::Wait.remedy("wait for a later run to go on with it")),
        };
    }

    pub fn hold(&mut self, why_not: WhyNot) {
        self.remedy = Some(why_not.remedy(&self.finding));
        self.why_not = Some(why_not);
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Merged => "merged",
            Self::Proposed => "proposed",
            Self::Drafted => "drafted",
            Self::Shadowed => "shadowed",
            Self::Failed => "failed",
            Self::Parked => "parked",
            Self::Waiting => "waiting",
        })
    }
}
