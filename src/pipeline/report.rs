use clap::ValueEnum;
use serde::Serialize;

use super::baseline::{ProjectSummary, Projects, Status, Summary};
use super::run::Options;
use crate::base::failure::Failure;
use crate::base::{mask, text};
use crate::work::{Finding, Kind, Outcome, Remedy, Step, Unchecked};

/// What a run saw and did in one repository. Its fields are the `--json` format.
#[derive(Debug, Default, Serialize)]
pub struct RepoReport {
    pub repo: String,
    /// Of all the projects together.
    pub baseline: Summary,
    /// Empty if none was measured.
    pub projects: Vec<ProjectSummary>,
    pub findings: Vec<Finding>,
    /// `None` when the run only lists findings.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcomes: Option<Vec<Outcome>>,
    pub notes: Vec<String>,
    /// What this run did not look at. `findings` is the whole truth only if this is empty and `error` is null.
    pub unchecked: Vec<Unchecked>,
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
    /// The kinds whose finder was started, whatever became of it.
    #[serde(skip)]
    pub attempted: Vec<Kind>,
}

impl RepoReport {
    pub fn set_baselines(&mut self, projects: &Projects) {
        self.baseline = projects.summary();
        self.projects = projects.summaries();
        for project in projects.measured() {
            for departure in project.baseline.installed.departures() {
                self.note(&projects.repository.about(project.workspace, &departure));
            }
        }
    }

    pub fn fail(&mut self, trouble: Trouble) {
        // The fixed format has only `notes` for it.
        self.note(&trouble.message);
        self.error = Some(trouble);
    }

    /// What to do about the error, if there is one.
    pub fn remedy(&self) -> Option<Remedy> {
        let trouble = self.error.as_ref()?;
        let (step, usual) = match self.baseline.status {
            _ if trouble.outage => (Step::Wait, "the next run tries again"),
            Status::Red => (Step::FixTests, "make the tests pass on the default branch"),
            _ => {
                (Step::FixSetup, "run `greenkeep doctor`, or run again with `--verbose` to see each command")
            }
        };
        Some(step.remedy(trouble.hint.as_deref().unwrap_or(usual)))
    }

    pub fn note(&mut self, note: &str) {
        if !self.notes.iter().any(|known| known == note) {
            self.notes.push(note.to_owned());
        }
    }

    /// Takes in what the finders left out, and adds the kinds that no finder was started for.
    pub fn account_for(
        &mut self,
        unchecked: Vec<Unchecked>,
        is_attempted: impl Fn(Kind) -> bool,
        options: &Options,
    ) {
        self.unchecked.clear();
        for Unchecked { kind, detail } in unchecked {
            let detail = mask::apply(&detail);
            self.note(&detail);
            self.unchecked.push(Unchecked { kind, detail });
        }
        let (attempted, mut left_out): (Vec<Kind>, Vec<Kind>) =
            Kind::value_variants().iter().partition(|kind| is_attempted(**kind));
        self.attempted = attempted;
        left_out.retain(|kind| kind.rules().is_always_found);
        let cause = if left_out.iter().any(|kind| options.wants(*kind)) { "this run" } else { "`--only`" };
        let kinds = text::list(left_out.iter().map(Kind::to_string), 8);
        let detail = format!("{cause} leaves out these findings: {kinds}");
        self.unchecked
            .extend(left_out.into_iter().map(|kind| Unchecked { kind: Some(kind), detail: detail.clone() }));
    }

    /// The notes that say neither the error nor what was not checked.
    pub fn other_notes(&self) -> impl Iterator<Item = &String> {
        self.notes.iter().filter(|note| {
            self.error.as_ref().is_none_or(|error| error.message != **note)
                && self.unchecked.iter().all(|unchecked| unchecked.detail != **note)
        })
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
