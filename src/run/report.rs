use serde::Serialize;

use crate::baseline::Summary;
use crate::failure::Failure;
use crate::mask;
use crate::work::{Finding, Kind, Outcome};

/// What a run saw and did in one repository. Its fields are the `--json` format.
#[derive(Debug, Default, Serialize)]
pub struct RepoReport {
    pub repo: String,
    pub baseline: Summary,
    pub findings: Vec<Finding>,
    /// `None` when the run only lists findings.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcomes: Option<Vec<Outcome>>,
    pub notes: Vec<String>,
    pub error: Option<Trouble>,
    /// The PAUSE or STOP file that ended the work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub halted: Option<String>,
    /// The commit whose baseline this is.
    #[serde(skip)]
    pub head: Option<String>,
    /// The kinds of which `findings` holds every one.
    #[serde(skip)]
    pub searched: Vec<Kind>,
}

impl RepoReport {
    pub fn fail(&mut self, trouble: Trouble) {
        // The fixed format has only `notes` for it.
        self.notes.push(trouble.message.clone());
        self.error = Some(trouble);
    }
}

/// What cut the work on a repository short.
#[derive(Debug, Clone, Serialize)]
pub struct Trouble {
    pub message: String,
    pub hint: Option<String>,
    pub outage: bool,
    #[serde(skip)]
    pub is_usage: bool,
    /// The one that is down.
    #[serde(skip)]
    pub service: Option<String>,
}

impl From<&anyhow::Error> for Trouble {
    fn from(error: &anyhow::Error) -> Self {
        Self {
            message: mask::apply(&format!("{error:#}")),
            hint: error.hint().map(mask::apply),
            outage: error.outage().is_some(),
            is_usage: error.is_usage(),
            service: error.outage().map(|outage| outage.service.clone()),
        }
    }
}
